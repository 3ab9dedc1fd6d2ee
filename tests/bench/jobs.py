"""How soon a job prints beside docker run, and how soon what it flushes shows in its board."""

import contextlib
import random
import subprocess
import time
from statistics import median

from bench import ask, running_job_cluster, wait_for
from harness import docker
from harness.jobs import Job, submit
from harness.stores import S3, Bucket

ROUNDS = 15
FLUSHES = 30
FLUSHER = """
import os, time
from tensorboard.summary import Writer
writer, step = Writer("/tmp/tensorboard"), 0
while True:
    while not os.path.exists(f"step{step}"):
        time.sleep(0.005)
    writer.add_scalar("loss", step, step)
    writer.flush()
    step += 1
"""


def time_docker_run():
    began = time.perf_counter()
    with subprocess.Popen(
        ["docker", "run", "--rm", docker.IMAGE, "echo", "first"], stdout=subprocess.PIPE
    ) as run:
        assert run.stdout.readline() == b"first\n"
        return time.perf_counter() - began


def time_job(cluster):
    began = time.perf_counter()
    body = {"experiment": "start", "command": ["echo", "first"]}
    job = Job(cluster.api, ask(cluster.port, "/api/v1/jobs", cluster.api.token, body)["job"]["id"])
    with cluster.api.follow(f"/tasks/{job.id}/logs") as lines:
        assert any(line["result"]["log"] == "first\n" for line in lines)
        took = time.perf_counter() - began
    job.succeeded()
    return took


def measure_start(cluster):
    peer, ours = zip(*((time_docker_run(), time_job(cluster)) for _ in range(ROUNDS)))
    print(
        f"Submit to first line: {median(ours):.3f} s, docker run {median(peer):.3f} s "
        f"({median(ours) / median(peer):.2f}x); the target is 1.3x"
    )


def measure_flushes(cluster, title, target, output):
    gates = cluster.logs / title
    gates.mkdir()
    job = submit(cluster.api, "python3", "-c", FLUSHER, experiment=title, workDir=str(gates), output=output)
    board, run = job.board(), job.run()
    (gates / "step0").touch()
    wait_for(lambda: board.scalars(run))
    delays = []
    for step in range(1, FLUSHES + 1):
        # Out of step with every poll; and some come after a long quiet, when polls have slowed down.
        time.sleep(40 if step % 15 == 0 else random.uniform(0, 2))
        began = time.perf_counter()
        (gates / f"step{step}").touch()
        wait_for(lambda step=step: step in board.scalars(run), timeout=60, interval=0.03)
        delays.append(time.perf_counter() - began)
    job.cancel().ended()
    print(
        f"Flush to visible, {title}: median {median(delays):.2f} s, "
        f"longest {max(delays):.2f} s; the target is {target} s",
        flush=True,
    )


def main():
    docker.build_images()
    with contextlib.closing(S3()) as store, contextlib.closing(Bucket(store)) as bucket:
        with running_job_cluster(stores=[bucket.config]) as cluster:
            cluster.add_agent("a", "docker")
            measure_start(cluster)
            measure_flushes(cluster, "path", 3, None)
            measure_flushes(cluster, "bucket", 5, bucket.uri)


if __name__ == "__main__":
    main()
