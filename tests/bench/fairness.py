"""A quiet user beside each kind of runaway script, and beside a process that only burns as much CPU."""

import collections
import contextlib
import http.client
import itertools
import json
import math
import multiprocessing
import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil

from bench import ask, running_job_cluster, wait_for, write_runs
from harness.crowd import Crowd
from harness.jobs import submit
from harness.system import peak_memory

SECONDS = 40
LISTED_BOARDS = 5000
# Longer than it takes to replace the warm container that the last wake has used.
WAKE_INTERVAL = 4
CHART = "data/plugin/scalars/scalars?run=0&tag=loss"
# Prints 10,000 lines a second, in bursts that are its argument's seconds apart.
PRINTER = """
import sys, time
period = float(sys.argv[1])
for tick in range(10**6):
    lines = [f"step {tick}.{line} " + "loss 0.123456 " * 6 for line in range(round(10000 * period))]
    print(*lines, sep="\\n", flush=True)
    time.sleep(period - time.monotonic() % period)
"""
BURN_PERIOD = 0.01


def call(cluster, token, path, body=None):
    """Returns the status."""
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", cluster.port, timeout=120)) as connection:
        try:
            connection.request("POST" if body else "GET", path, body, {"Authorization": f"Bearer {token}"})
            response = connection.getresponse()
            response.read()
            return response.status
        except (OSError, http.client.HTTPException) as error:
            return type(error).__name__


def at_rate(per_second, action, stop, threads=64):
    """Skips a turn only while all threads are busy. Returns how often each outcome came."""
    outcomes = collections.Counter()
    free = threading.Semaphore(threads)

    def act(number):
        outcomes[action(number)] += 1
        free.release()

    with ThreadPoolExecutor(threads) as pool:
        began = time.monotonic()
        for number in itertools.count():
            if stop.wait(max(0, began + number / per_second - time.monotonic())):
                break
            if free.acquire(blocking=False):
                pool.submit(act, number)
    return outcomes


def launches(cluster, ada, stop):
    body = json.dumps({"sources": [str(cluster.logs / "runs")]})
    outcomes = at_rate(10, lambda _: call(cluster, ada.token, "/api/v1/tensorboards", body), stop)
    for status in ("queued", "live"):
        for board in ask(cluster.port, f"/api/v1/tensorboards?status={status}", ada.token)["tensorboards"]:
            ask(cluster.port, f"/api/v1/tensorboards/{board['id']}/kill", ada.token, {})
    return outcomes


def reports(cluster, ada, stop):
    path = f"/api/v1/trials/{ada.trial(ada.experiment())['id']}/metrics"

    def report(number):
        metrics = {"avgMetrics": {f"m{index}": number for index in range(20)}}
        body = {"metrics": {"stepsCompleted": number // 64, "metrics": metrics}}
        return call(cluster, ada.token, path, json.dumps(body))

    return at_rate(320, report, stop)


def streams(cluster, ada, stop):
    with Crowd(cluster) as crowd:
        at_rate(100, lambda _: crowd.send(ada, "/api/v1/tensorboards?follow=true&limit=50"), stop, threads=1)
        return collections.Counter(answer[9:12].decode() for answer in crowd.answers())


def big_lists(cluster, ada, stop):
    return at_rate(10, lambda _: call(cluster, ada.token, "/api/v1/tensorboards"), stop)


def big_bodies(cluster, ada, stop):
    trial = ada.trial(ada.experiment())
    batches = [{f"metric{index}": 0.123456 for index in range(100)}] * 1000
    report = {"metrics": {"stepsCompleted": 1000, "metrics": {"batchMetrics": batches}}}
    requests = [
        ("/task-logs", json.dumps([{"task_id": trial["taskId"], "log": "x" * 200}] * 50000)),
        ("/task-logs", "[" + "0," * 8_000_000 + "0]"),
        (f"/api/v1/trials/{trial['id']}/metrics", json.dumps(report)),
        ("/api/v1/tensorboards", json.dumps({"sources": ["/"], "config": "[" + "1," * 130_000 + "1]"})),
    ]
    return at_rate(4, lambda number: call(cluster, ada.token, *requests[number % 4]), stop)


def printing_ranks(cluster, _ada, stop, period=BURN_PERIOD):
    """An admin's, as only they may run jobs without Docker."""
    job = submit(cluster.api, "python3", "-c", PRINTER, str(period), replicas=8, cpus=0.25, memory="256M")
    stop.wait()
    return {job.cancel().ended(timeout=300): 1}


def bursting_ranks(cluster, ada, stop):
    """All eight want the cores at the same moment, which the steady peer never does."""
    return printing_ranks(cluster, ada, stop, period=0.1)


def burn(share, stop):
    while not stop.is_set():
        began, used = time.monotonic(), time.process_time()
        while time.process_time() < used + BURN_PERIOD * share:
            pass
        time.sleep(max(0, began + BURN_PERIOD - time.monotonic()))


@contextlib.contextmanager
def beside(*programs):
    """Runs each in a process of its own, which it gives an event that tells it to stop."""
    stop = multiprocessing.Event()
    processes = [multiprocessing.Process(target=program, args=[stop]) for program in programs]
    for process in processes:
        process.start()
    try:
        yield
    finally:
        stop.set()
        for process in processes:
            process.join()
    assert all(process.exitcode == 0 for process in processes)


def busy_seconds():
    times = psutil.cpu_times()
    return times.user + times.nice + times.system + times.irq + times.softirq


class QuietUser:
    def __init__(self, cluster):
        self.cluster = cluster
        self.api = cluster.api.add_user("bob")
        self.watched = self.api.launch(cluster.logs / "runs", idle_timeout="1h").running()
        self.sleeper = self.api.launch(cluster.logs / "runs", idle_timeout="500ms")
        self.failures = []

    def time_each(self, path, interval, is_ready=lambda: True):
        """Returns the 99th percentile, in milliseconds."""
        waits = []
        for end in itertools.repeat(time.monotonic() + SECONDS):
            time.sleep(interval)
            wait_for(is_ready)
            if time.monotonic() > end:
                return 1000 * sorted(waits)[math.ceil(0.99 * len(waits)) - 1]
            began = time.perf_counter()
            if (status := call(self.cluster, self.api.token, path)) != 200:
                self.failures.append((path, status))
            waits.append(time.perf_counter() - began)

    def is_asleep(self):
        reply = ask(self.cluster.port, f"/api/v1/tensorboards/{self.sleeper.id}", self.api.token)
        return reply["tensorboard"]["state"] == "STATE_TERMINATED"

    def measure(self):
        """Returns the figures for a view, a list and a wake, and the cores that the machine has used."""
        before, began = busy_seconds(), time.monotonic()
        with ThreadPoolExecutor() as pool:
            waits = [
                pool.submit(self.time_each, self.watched.path + CHART, 0.05),
                pool.submit(self.time_each, "/api/v1/tensorboards?limit=50", 0.05),
                pool.submit(self.time_each, self.sleeper.path + CHART, WAKE_INTERVAL, self.is_asleep),
            ]
        return [wait.result() for wait in waits], (busy_seconds() - before) / (time.monotonic() - began)


def add_dead_boards(cluster, ada):
    def add(_):
        reply = ask(
            cluster.port, "/api/v1/tensorboards", ada.token, {"sources": [str(cluster.logs / "runs")]}
        )
        ask(cluster.port, f"/api/v1/tensorboards/{reply['tensorboard']['id']}/kill", ada.token, {})

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(add, range(LISTED_BOARDS)))


def compare(cluster, ada, bob, runaway, cores_at_rest):
    with beside(lambda stop: print(f"{runaway.__name__}: {dict(runaway(cluster, ada, stop))}", flush=True)):
        waits, cores = bob.measure()
    wait_for(lambda: len(cluster.containers()) <= 2, timeout=120)
    burnt = max(cores - cores_at_rest, 0.01)
    count = math.ceil(burnt)
    with beside(*[lambda stop: burn(burnt / count, stop)] * count):
        peers, _ = bob.measure()
    figures = [
        f"{name} {wait:.1f} against {peer:.1f} ({wait / peer:.2f}x)"
        for name, wait, peer in zip(("view", "list", "wake"), waits, peers)
    ]
    print(f"  {burnt:.2f} cores; p99 in ms, the target is 3x: " + ", ".join(figures), flush=True)


def main(*names):
    with running_job_cluster() as cluster:
        write_runs(cluster.logs / "runs", 3)
        ada = cluster.api.add_user("ada")
        add_dead_boards(cluster, ada)
        agent = cluster.add_agent(warm_pool=2, log={"level": "info"}, jobs={"cpus": 2})
        bob = QuietUser(cluster)
        waits, cores_at_rest = bob.measure()
        print(
            f"Alone, on {os.cpu_count()} cores; p99 in ms of a view, a list and a wake:",
            *map("{:.1f}".format, waits),
        )
        for runaway in (launches, reports, streams, big_lists, big_bodies, printing_ranks, bursting_ranks):
            if runaway.__name__ in names or not names:
                compare(cluster, ada, bob, runaway, cores_at_rest)
        print(f"The quiet user's failed requests: {bob.failures}")
        print(f"The master's peak memory; the target is 512 MB: {peak_memory(cluster.master.process):.0f} MB")
        print(f"The agent's peak memory: {peak_memory(agent.process):.0f} MB")
        print(f"Links lost: {cluster.master.log().count('disconnected')}")


if __name__ == "__main__":
    main(*sys.argv[1:])
