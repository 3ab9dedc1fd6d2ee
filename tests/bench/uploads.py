"""Uploads to MinIO beside rclone, how soon a followed write shows, and what the clients cost."""

import contextlib
import random
import socket
import socketserver
import subprocess
import time
from statistics import median, quantiles

import psutil

from bench import ask, running_cluster, wait_for
from bench.mirror import FILE, SERIES, say, write
from harness.large_logs import SWEEP
from harness.runs import events
from harness.stores import ACCESS_KEY, S3, SECRET_KEY, Bucket
from harness.system import RCLONE, clean_environment, peak_memory
from harness.tunnel import Passing
from harness.uploads import COMMANDS, board_named, start_upload, upload

ROUNDS = 3
# With 24 points of a write, all of them fit the 1,000 that a chart shows.
WRITES = 40
IDLE_SECONDS = 30


class CountingSocket(socket.socket):
    def recv(self, size):
        data = super().recv(size)
        self.relay.bytes += len(data)
        return data

    def sendall(self, data):
        self.relay.bytes += len(data)
        super().sendall(data)


class CountingRelay(Passing, socketserver.ThreadingTCPServer):
    """Counts the bytes that go either way between a client and the master."""

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0))
        self.port, self.bytes = port, 0

    def connect(self, _client):
        upstream = CountingSocket()
        upstream.relay = self
        upstream.connect(("127.0.0.1", self.port))
        return upstream


def timed(work, *arguments, **options):
    began = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - began


def measure_bulk(cluster, bucket, logdir):
    keys = {
        "ENDPOINT": bucket.store.url,
        "ACCESS_KEY_ID": ACCESS_KEY,
        "SECRET_ACCESS_KEY": SECRET_KEY,
        "PROVIDER": "Minio",
    }
    variables = clean_environment(
        cluster.folder, **{f"RCLONE_S3_{key}": value for key, value in keys.items()}
    )
    rounds = []
    for turn in range(ROUNDS):
        copy = [RCLONE, "copy", "--quiet", logdir, f":s3:{bucket.name}/peer/{turn}"]
        peer = timed(subprocess.run, copy, env=variables, check=True)
        rounds.append(
            [
                peer,
                *(timed(upload, cluster, logdir, "--name", f"{one}-{turn}", client=one) for one in COMMANDS),
            ]
        )
    peer, *ours = map(median, zip(*rounds))
    for client, took in zip(COMMANDS, ours):
        say(
            f"SWEEP by the {client}: {took:.1f} s, rclone {peer:.1f} s ({took / peer:.2f}x; the target is 2x)"
        )


def measure_following(cluster, logdir, client):
    name, run = f"following-{client}", f"live-{client}"
    write(logdir / run / FILE, events([0]))
    with contextlib.ExitStack() as stack:
        relay = stack.enter_context(contextlib.closing(CountingRelay(cluster.port)))
        variables = {"TBHUB_MASTER": f"http://127.0.0.1:{relay.server_address[1]}"}
        command = stack.enter_context(
            start_upload(cluster, logdir, "--name", name, "--follow", client=client, variables=variables)
        )
        stack.callback(command.terminate)
        board = wait_for(lambda: board_named(cluster.api, name))
        total = sum(file.stat().st_size for file in logdir.rglob("*tfevents*"))
        wait_for(lambda: cluster.api.get(f"/uploads/{board.id}")["bytes"] == total, 300, interval=0.5)
        board.table()
        delays, moved, points = [], [], 1
        for _ in range(WRITES):
            time.sleep(random.random())  # so that writes fall anywhere in the pollers' cycles
            relay.bytes, began = 0, time.perf_counter()
            write(logdir / run / FILE, events([random.random() for _ in range(24)], points))
            points += 24
            wait_for(
                lambda count=points: (
                    len(ask(cluster.port, board.path + SERIES + run, cluster.api.token) or ()) == count
                )
            )
            delays.append(time.perf_counter() - began)
            moved.append(relay.bytes)
        process = psutil.Process(command.pid)
        before = sum(process.cpu_times()[:2])
        time.sleep(IDLE_SECONDS)
        idle = (sum(process.cpu_times()[:2]) - before) / IDLE_SECONDS
        say(
            f"The {client}, following SWEEP: a write shows after {median(delays):.2f} s, and "
            f"{quantiles(delays, n=20)[-1]:.2f} s at p95 (the target is 2 s); "
            f"1 KB moves {max(moved) / 1000:.1f} KB "
            f"(10 KB); peak memory {peak_memory(process):.0f} MB (100 MB); idle {idle:.2%} of a core (1%)"
        )
    board.act("kill")


def main():
    with contextlib.closing(S3()) as store, contextlib.closing(Bucket(store)) as bucket:
        stores = [{**bucket.config, "endpoint_url": store.url}]
        with running_cluster(stores=stores, uploads={"storage": f"{bucket.uri}/kept"}) as cluster:
            cluster.add_agent()
            logdir = SWEEP.write(cluster.folder / "sweep")
            measure_bulk(cluster, bucket, logdir)
            for client in COMMANDS:
                measure_following(cluster, logdir, client)


if __name__ == "__main__":
    main()
