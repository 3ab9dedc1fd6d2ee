"""Launch and wake to first scalar, beside bare tensorboard on the same logs."""

import itertools
import subprocess
import time
from statistics import median

from bench import ask, running_cluster, time_bare_tensorboard, wait_for, write_runs
from harness import docker
from harness.api import Board
from harness.system import free_port

ROUNDS = 5
SERIES = "data/plugin/scalars/scalars?run=0&tag=loss"
NAMES = itertools.count()


def has_loaded(port, prefix, token=""):
    return ask(port, prefix + SERIES, token)


def settle(cluster, warm):
    """Until the pools are full and the machine is still."""
    wait_for(
        lambda: not cluster.containers() and len(cluster.warm_containers()) == warm, timeout=60, interval=0.5
    )
    time.sleep(3)


def time_launch(cluster, logdir, agent, **config):
    # Under a new name, so that it is not cached.
    link = cluster.logs / f"link{next(NAMES)}"
    link.symlink_to(logdir)
    body = {"sources": [{"uri": str(link)}], "config": {"resources": {"agent": agent}, **config}}
    began = time.perf_counter()
    board = Board(
        cluster.api, ask(cluster.port, "/api/v1/tensorboards", cluster.api.token, body)["tensorboard"]["id"]
    )
    assert has_loaded(cluster.port, board.path, cluster.api.token)
    return board, time.perf_counter() - began


def time_docker_run(logdir):
    port = free_port()
    command = ["tensorboard", "--logdir", "/logs", "--host", "127.0.0.1", "--port", str(port)]
    name = f"tbhub-bench-{port}"
    options = ["--rm", "--name", name, "--network", "host", "--volume", f"{logdir}:/logs:ro"]
    began = time.perf_counter()
    with subprocess.Popen(["docker", "run", *options, docker.IMAGE, *command], stderr=subprocess.DEVNULL):
        try:
            wait_for(lambda: ask(port, "/" + SERIES), timeout=60, interval=0.005)
            return time.perf_counter() - began
        finally:
            docker.run("kill", name)


def report(title, target, peer, times):
    figures = [
        f"{name} {median(values):.3f} s ({median(values) / median(peer):.2f}x)"
        for name, values in times.items()
    ]
    print(f"{title}; the target is {target}x: peer {median(peer):.3f} s, " + ", ".join(figures), flush=True)


def measure_warm(cluster, runtimes, target):
    logdir = write_runs(cluster.logs / "warm", 3)
    bare, launches, wakes = [], {name: [] for name in runtimes}, {name: [] for name in runtimes}
    for _ in range(ROUNDS):
        settle(cluster, len(runtimes))
        bare.append(time_bare_tensorboard(logdir, lambda port: has_loaded(port, "/")))
        for runtime in runtimes:
            settle(cluster, len(runtimes))
            board, took = time_launch(cluster, logdir, runtime, idle_timeout="500ms")
            launches[runtime].append(took)
            settle(cluster, len(runtimes))
            began = time.perf_counter()
            assert has_loaded(cluster.port, board.path, cluster.api.token)
            wakes[runtime].append(time.perf_counter() - began)
    report("Warm launch, 3 runs, beside bare tensorboard", target, bare, launches)
    report("Warm wake, 3 runs", target, bare, wakes)


def measure_cold(cluster, runtime, title, target, time_peer):
    logdir = write_runs(cluster.logs / f"cold-{runtime}", 3)
    cluster.add_agent(f"cold-{runtime}", runtime)
    peer, ours = [], []
    for _ in range(ROUNDS):
        peer.append(time_peer(logdir))
        board, took = time_launch(cluster, logdir, f"cold-{runtime}")
        ours.append(took)
        board.act("kill")
        wait_for(lambda: not cluster.allocation_folders())
    report(f"Cold launch, 3 runs, beside {title}", target, peer, {runtime: ours})


def main():
    runtimes = ["process", "docker"] if docker.available() else ["process"]
    print(f"To the first series of 1,000 points, median of {ROUNDS} interleaved rounds")
    with running_cluster() as cluster:
        measure_cold(
            cluster,
            "process",
            "bare tensorboard",
            1.5,
            lambda logdir: time_bare_tensorboard(logdir, lambda port: has_loaded(port, "/")),
        )
        if docker.available():
            docker.build_images()
            measure_cold(cluster, "docker", "docker run", 1.1, time_docker_run)
        for runtime in runtimes:
            cluster.add_agent(runtime, runtime, warm_pool=1)
        measure_warm(cluster, runtimes, 0.1)


if __name__ == "__main__":
    main()
