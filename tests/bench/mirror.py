"""How soon writes show, what polling costs, and how the mirror grows with its source."""

import contextlib
import random
import shutil
import subprocess
import time
from statistics import median, quantiles

import psutil

from bench import ask, running_cluster, time_bare_tensorboard, wait_for
from bench.idle import cpu_seconds
from harness.api import Board
from harness.cluster import rclones_of
from harness.runs import events, padding
from harness.stores import ACCESS_KEY, S3, SECRET_KEY, Bucket
from harness.system import RCLONE, clean_environment, peak_memory

FILE = "events.out.tfevents.1"
SERIES = "data/plugin/scalars/scalars?tag=loss&run="


def say(text):
    print(text, flush=True)


def end(cluster, board):
    board.act("kill")
    wait_for(lambda: not cluster.allocation_folders(), timeout=120)


def write(file, content):
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("ab") as opened:
        opened.write(content)


def measure_delay(cluster, title, target, uri, append):
    append(1)
    board = cluster.api.launch(uri).running()
    path = board.path + SERIES + "run"
    delays = []
    for count in range(2, 42):
        time.sleep(random.random())  # so that writes fall anywhere in the poller's cycle
        append(count)
        began = time.perf_counter()
        wait_for(
            lambda count=count: len(ask(cluster.port, path, cluster.api.token) or ()) == count, interval=0.005
        )
        delays.append(time.perf_counter() - began)
    end(cluster, board)
    say(
        f"Write to visible, {title}; the target is {target} s at p95: "
        f"median {median(delays):.3f} s, p95 {quantiles(delays, n=20)[-1]:.3f} s"
    )


def measure_append_and_rest(cluster, bucket):
    content = events([1]) + padding(100_000_000)
    bucket.put(f"big/run/{FILE}", content)
    board = cluster.api.launch(f"{bucket.uri}/big")
    board.source_says("ok", timeout=120)
    bucket.put(f"big/run/{FILE}", content + padding(1000) + events([2], 1))
    bucket.relay.seen.clear()
    wait_for(lambda: board.scalars("run") == [1, 2], timeout=60)
    moved = sum(request["bytes"] for request in bucket.relay.seen)
    say(f"1 KB appended to 100 MB; the target is 100 KB: {moved / 1000:.1f} KB moved")
    time.sleep(60)
    bucket.relay.seen.clear()
    time.sleep(120)
    lists, reads = (len(bucket.relay.requests(kind)) / 2 for kind in ("list", "read"))
    say(
        f"Quiet, from a minute after the last change; the target is 2 and 0: "
        f"{lists} listings and {reads} reads a minute"
    )
    end(cluster, board)


def time_all_runs(cluster, uri, runs):
    token = cluster.api.token
    began = time.perf_counter()
    board = Board(
        cluster.api, ask(cluster.port, "/api/v1/tensorboards", token, {"sources": [uri]})["tensorboard"]["id"]
    )
    wait_for(lambda: ask(cluster.port, board.path + "data/runs", token), timeout=120)
    first = time.perf_counter() - began
    board.source_says("ok", timeout=300)
    wait_for(
        lambda: len(ask(cluster.port, board.path + "data/runs", token)) == runs, timeout=120, interval=0.1
    )
    return board, first, time.perf_counter() - began


def time_copy_and_bare(cluster, bucket, runs, transfers):
    copy = cluster.folder / "copy"
    remote = {"TYPE": "s3", "PROVIDER": "Other", "ENDPOINT": bucket.relay.url}
    remote.update(ACCESS_KEY_ID=ACCESS_KEY, SECRET_ACCESS_KEY=SECRET_KEY)
    variables = clean_environment(
        cluster.folder, **{f"RCLONE_CONFIG_S_{name}": value for name, value in remote.items()}
    )
    options = ["--config=", "--fast-list", "--use-server-modtime", f"--transfers={transfers}"]
    began = time.perf_counter()
    subprocess.run([RCLONE, "copy", *options, f"s:{bucket.name}/slow", copy], env=variables, check=True)
    copied = time.perf_counter() - began
    took = copied + time_bare_tensorboard(copy, lambda port: len(ask(port, "/data/runs") or ()) == runs)
    shutil.rmtree(copy)
    return took


def measure_first_sync(cluster, bucket):
    content = events([1]) + padding(98_000)
    bucket.put_all({f"slow/{index}/{FILE}": content for index in range(2000)})
    bucket.relay.latency = 0.05
    board, first, ours = time_all_runs(cluster, f"{bucket.uri}/slow", 2000)
    end(cluster, board)
    say(f"200 MB in 2,000 objects behind 50 ms; the target is 1.5x: first {first:.1f} s, all {ours:.1f} s")
    for transfers in (4, 16):
        peer = time_copy_and_bare(cluster, bucket, 2000, transfers)
        say(f"  rclone copy with {transfers} transfers, then bare: {peer:.1f} s ({ours / peer:.2f}x)")
    bucket.relay.latency = 0


def measure_scale(cluster, bucket):
    say("Files in runs of 20; the target is 100 MB for the agent, and time in step")
    for count in (2000, 20000):
        contents = {
            f"n{count}/{index // 20}/{FILE}.{index % 20:02}": events([1], index) for index in range(count)
        }
        bucket.put_all(contents)
        for key, content in contents.items():
            write(cluster.logs / key, content)
        for title, root in (("local", cluster.logs), ("S3", bucket.uri)):
            cluster.agents["a"].stop()
            agent = psutil.Process(cluster.add_agent().process.pid)
            board, _, took = time_all_runs(cluster, f"{root}/n{count}", count // 20)
            rclone = "".join(f", rclone {peak_memory(one):.0f} MB" for one in rclones_of(cluster.agents["a"]))
            say(f"  {count:6,} {title:5}: {took:5.1f} s, agent {peak_memory(agent):.0f} MB at most{rclone}")
            end(cluster, board)


def measure_large_tree(cluster):
    root = cluster.logs / "large"
    for folder in range(5000):
        path = root / f"run{folder % 200}/checkpoints/{folder}"
        path.mkdir(parents=True)
        for file in range(100):
            (path / f"{file}.bin").touch()
    for run in range(200):
        write(root / f"run{run}" / FILE, events([1]))
    board, _, took = time_all_runs(cluster, str(root), 200)
    agent = psutil.Process(cluster.agents["a"].process.pid)
    shares = []
    for _ in range(2):
        before = cpu_seconds(agent)
        time.sleep(60)
        shares.append((cpu_seconds(agent) - before) / 60)
    say(
        f"200 event files among 500,000 in 5,400 folders; the target is 2%: all runs in {took:.1f} s, "
        f"then {shares[0]:.2%} CPU in the first minute and {shares[1]:.2%} in the second"
    )
    end(cluster, board)


def main():
    with contextlib.closing(S3()) as store, contextlib.closing(Bucket(store)) as bucket:
        with running_cluster(stores=[bucket.config]) as cluster:
            cluster.add_agent()
            live = cluster.logs / "live"
            measure_delay(
                cluster, "local", 0.2, live, lambda count: write(live / "run" / FILE, events([1], count))
            )
            measure_delay(
                cluster,
                "S3",
                4,
                f"{bucket.uri}/live",
                lambda count: bucket.put(f"live/run/{FILE}", events([1] * count)),
            )
            measure_append_and_rest(cluster, bucket)
            measure_first_sync(cluster, bucket)
            measure_scale(cluster, bucket)
            measure_large_tree(cluster)


if __name__ == "__main__":
    main()
