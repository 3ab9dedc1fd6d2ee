"""What the benchmarks share."""

import contextlib
import functools
import http.client
import json
import tempfile
import time
from pathlib import Path

from harness import system
from harness.bare import BareTensorBoard
from harness.cluster import Cluster
from harness.jobs import job_cluster
from harness.postgres import Postgres
from harness.runs import link_run, write_run

# A wait that backed off would add to the times that are measured.
wait_for = functools.partial(system.wait_for, interval=0.02)


@contextlib.contextmanager
def running_cluster(**config):
    with contextlib.closing(Postgres(durable=True)) as postgres, tempfile.TemporaryDirectory() as folder:
        with contextlib.closing(
            Cluster(postgres, Path(folder).resolve(), log={"level": "info"}, **config)
        ) as cluster:
            yield cluster


@contextlib.contextmanager
def running_job_cluster(**config):
    with contextlib.closing(Postgres(durable=True)) as postgres, tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        make = functools.partial(Cluster, postgres, folder, log={"level": "info"})
        with contextlib.closing(job_cluster(make, folder, **config)) as cluster:
            yield cluster


def write_runs(folder, runs, points=1000, tag="loss"):
    link_run(write_run(folder / "0", range(points), tag), runs)
    return folder


def ask(port, path, token="", body=None):
    """The JSON reply, or None. The same light client times tbhub and its peer."""
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
        try:
            data = None if body is None else json.dumps(body)
            connection.request(
                "GET" if body is None else "POST", path, data, {"Authorization": f"Bearer {token}"}
            )
        except ConnectionRefusedError:
            return None
        response = connection.getresponse()
        return json.load(response) if response.status == 200 else None


def cpu_seconds(process):
    """Of its present threads, from the scheduler's own count, which is finer than clock ticks."""
    files = Path(f"/proc/{process.pid}/task").glob("*/schedstat")
    return sum(int(file.read_text().split()[0]) for file in files) / 1e9


def time_bare_tensorboard(logdir, is_done):
    """Seconds from exec until `is_done(port)`."""
    began = time.perf_counter()
    with BareTensorBoard(logdir) as peer:
        wait_for(lambda: is_done(peer.port), timeout=120, interval=0.005)
        return time.perf_counter() - began
