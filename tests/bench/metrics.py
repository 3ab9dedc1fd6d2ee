"""Reported metrics: how fast they are taken, how soon they show, and a board on many trials."""

import time
from statistics import median, quantiles

from bench import ask, running_cluster, time_bare_tensorboard, wait_for, write_runs
from harness.api import Board

ROUNDS = 5
TRIALS = 1000
POINTS = 1000


def report(cluster, trial, end, count):
    metrics = {"batchMetrics": [{"loss": 1 / (1 + step)} for step in range(end - count, end)]}
    body = {"metrics": {"stepsCompleted": end, "metrics": metrics}}
    assert ask(cluster.port, f"/api/v1/trials/{trial}/metrics", cluster.api.token, body) == {}


def new_trial(cluster, experiment):
    return ask(cluster.port, "/api/v1/trials", cluster.api.token, {"experimentId": experiment})["trial"]["id"]


def series(run):
    return f"data/plugin/scalars/scalars?run={run}&tag=Determined/loss"


def measure_intake(cluster):
    print("One client, one metric, waiting for each reply; the target is 20,000 points a second")
    for count in (1, 100, 1000):
        trial = new_trial(cluster, cluster.api.experiment())
        began = time.perf_counter()
        for end in range(count, 501 * count, count):
            report(cluster, trial, end, count)
        print(
            f"  {count:5} batches a report: {500 * count / (time.perf_counter() - began):9,.0f}", flush=True
        )


def measure_delay(cluster):
    experiment = cluster.api.experiment("live")
    trial = new_trial(cluster, experiment)
    board = cluster.api.launch_on(experimentIds=[experiment]).running()
    path = board.path + series(f"live-{experiment}/trial-{trial}")
    delays = []
    for step in range(1, 41):
        time.sleep(step * 0.37 % 1)  # so that reports fall anywhere in the mirror's cycle
        began = time.perf_counter()
        report(cluster, trial, step, 1)
        wait_for(lambda step=step: len(ask(cluster.port, path, cluster.api.token) or ()) == step)
        delays.append(time.perf_counter() - began)
    board.act("kill")
    print(
        f"Report to visible; the target is 2 s: median {median(delays):.2f} s, "
        f"p95 {quantiles(delays, n=20)[-1]:.2f} s, longest {max(delays):.2f} s"
    )


def measure_launch(cluster):
    experiment = cluster.api.experiment("many")
    for _ in range(TRIALS):
        report(cluster, new_trial(cluster, experiment), POINTS, POINTS)
    token = cluster.api.token

    def has_all(port, prefix):
        return len(ask(port, prefix + "data/plugin/scalars/tags", token) or ()) == TRIALS

    logdir = write_runs(cluster.logs / "same", TRIALS, POINTS, tag="Determined/loss")
    ours, bare = [], []
    for _ in range(ROUNDS):
        began = time.perf_counter()
        reply = ask(cluster.port, "/api/v1/tensorboards", token, {"experimentIds": [experiment]})
        board = Board(cluster.api, reply["tensorboard"]["id"])
        assert has_all(cluster.port, board.path)
        ours.append(time.perf_counter() - began)
        board.act("kill")
        wait_for(lambda: not cluster.allocation_folders())
        bare.append(time_bare_tensorboard(logdir, lambda port: has_all(port, "/")))
    print(
        f"Launch to all {TRIALS:,} runs of {POINTS:,} points; the target is 3x: "
        f"{median(ours):.2f} s, bare {median(bare):.2f} s ({median(ours) / median(bare):.2f}x)"
    )


def main():
    with running_cluster() as cluster:
        cluster.add_agent()
        measure_intake(cluster)
        measure_delay(cluster)
        measure_launch(cluster)


if __name__ == "__main__":
    main()
