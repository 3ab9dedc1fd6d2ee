"""Launch to first scalar, beside bare tensorboard on the same logs."""

import time
from statistics import median

from bench import ask, running_cluster, time_bare_tensorboard, write_runs
from harness import docker
from harness.api import Board
from harness.system import wait_for

ROUNDS = 9
SERIES = "data/plugin/scalars/scalars?run=0&tag=loss"


def time_tbhub(cluster, logdir, agent):
    token = cluster.api.token
    body = {"sources": [{"uri": str(logdir)}], "config": {"resources": {"agent": agent}}}
    began = time.perf_counter()
    board = Board(cluster.api, ask(cluster.port, "/api/v1/tensorboards", token, body)["tensorboard"]["id"])
    assert ask(cluster.port, board.path + SERIES, token)
    took = time.perf_counter() - began
    board.act("kill")
    wait_for(lambda: not cluster.allocation_folders())
    return took


def main():
    runtimes = ["process"]
    if docker.available():
        docker.build_images()
        runtimes.append("docker")
    with running_cluster() as cluster:
        for runtime in runtimes:
            cluster.add_agent(runtime, runtime)
        print(
            f"Launch to first scalar, median of {ROUNDS} interleaved rounds; the target is 1.5x for `process`"
        )
        for runs in (3, 100, 1000):
            logdir = write_runs(cluster.logs / str(runs), runs)
            times = {name: [] for name in ["bare", *runtimes]}
            for _ in range(ROUNDS):
                times["bare"].append(time_bare_tensorboard(logdir, lambda port: ask(port, "/" + SERIES)))
                for runtime in runtimes:
                    times[runtime].append(time_tbhub(cluster, logdir, runtime))
            bare = median(times["bare"])
            figures = [
                f"{name} {median(times[name]):.2f} s ({median(times[name]) / bare:.2f}x)" for name in runtimes
            ]
            print(f"{runs:5} runs of 1,000 points: bare {bare:.2f} s, " + ", ".join(figures), flush=True)


if __name__ == "__main__":
    main()
