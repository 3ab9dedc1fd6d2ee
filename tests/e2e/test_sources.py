"""Sources that change, and local ones in trouble."""

import json
import os
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness.api import Board
from harness.runs import events, padding, write_run
from harness.system import RCLONE, wait_for

FILE = "events.out.tfevents.1"


def write(file, content):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content)


def start(cluster, *arguments):
    result = cluster.cli("start", "--json", *arguments, cwd=cluster.logs)
    assert result.returncode == 0, result.stderr
    return Board(cluster.api, json.loads(result.stdout)["tensorboard"]["id"])


def test_sources_are_added_filtered_and_removed_while_it_runs(cluster):
    cluster.add_agent()
    for run in ("a/train", "b/train", "b/eval"):
        write_run(cluster.logs / run)
    cluster.api.report(cluster.api.trial(cluster.api.experiment()), 1, loss=1)
    board = start(cluster, "a")

    def change(*arguments, runs):
        result = cluster.cli("sources", arguments[0], board.id[:8], *arguments[1:], cwd=cluster.logs)
        assert result.returncode == 0, result.stderr
        wait_for(lambda: board.runs() == runs)

    change("add", "b", 1, runs=["a/train", "b/eval", "b/train", "mnist-1/trial-1"])
    assert start(cluster, "b", "a", 1).id == board.id
    change("add", "b", "--exclude", "ev*", runs=["a/train", "b/train", "mnist-1/trial-1"])
    change("remove", "./a/", 1, runs=["train"])
    assert "needs a source" in cluster.cli("sources", "remove", board.id, cluster.logs / "b").stderr
    assert "has no source" in cluster.cli("sources", "remove", board.id, "typo").stderr
    assert "not allowed" in cluster.cli("sources", "add", board.id, "/etc").stderr
    assert len(board.allocations()) == 1

    cluster.master.kill()
    cluster.start_master()
    board.act("restart")
    assert board.runs() == ["train"] and board.sources()[0]["exclude"] == ["ev*"]
    assert start(cluster, "b", "--exclude", "ev*").id == board.id


def test_changes_at_the_same_time_all_count(quick_cluster):
    api = quick_cluster.api
    board = api.launch(quick_cluster.logs / "0").running()
    path = f"/tensorboards/{board.id}/sources"
    with ThreadPoolExecutor(8) as pool:
        list(
            pool.map(
                lambda index: api.post(path, {"sources": [f"{quick_cluster.logs}/{index}"]}), range(1, 9)
            )
        )
    assert sorted(source["name"] for source in board.sources()) == list("012345678")
    assert api.add_user("ada").refusal("DELETE", path + "?source=0")[0] == 404


def test_a_glob_gains_new_matches(cluster):
    cluster.add_agent()
    for run in ("sweep-1/tb", "sweep-1/other", "base/tb", "fold[1]/tb", "fold1/tb"):
        write_run(cluster.logs / run)
    board = start(cluster, "sweep-*/tb")
    assert board.runs() == ["sweep-1/tb"] and board.sources()[0]["uri"] == f"{cluster.logs}/sweep-*/tb"
    write_run(cluster.logs / "sweep-2/tb/eval")
    wait_for(lambda: board.runs() == ["sweep-1/tb", "sweep-2/tb/eval"])
    assert start(cluster, ".", "--include", "tb", "--exclude", "sweep-?", "--exclude", "fold*").runs() == [
        "base/tb"
    ]
    assert start(cluster, "fold[1]").runs() == ["tb"]
    start(cluster, "nothing*").source_says("empty", "matches the patterns")


def test_the_cache_evicts_the_least_recently_used_and_names_its_limit(cluster):
    cluster.add_agent(cache_size="5M")
    for name, size in (("a", 2), ("b", 2), ("c", 2), ("huge", 6)):
        write(cluster.logs / name / f"{FILE}.{name}", events([1]) + padding(size * 1_000_000))

    def cached():
        return sorted(path.suffix[1:] for path in cluster.folder.glob(f"state-a/cache/*/files/{FILE}*"))

    for name in "abac":
        board = cluster.api.launch(cluster.logs / name).running()
        board.act("kill")
        wait_for(lambda: len(list(cluster.folder.glob("state-a/cache/*/size"))) == len(cached()))
    assert cached() == ["a", "c"]
    board = cluster.api.launch(cluster.logs / "huge", cluster.logs / "a")
    assert board.runs() == ["a"] and cached() == ["a", "c"]
    board.source_says("error", "cache_size of 5 MiB")

    cluster.api.launch(cluster.logs / "b").running()
    crowded = cluster.api.launch(cluster.logs / "c").running()
    crowded.source_says("error", "running boards fill")
    board.act("kill")
    wait_for(lambda: crowded.scalars(".") == [1])


def test_what_one_board_leaves_out_costs_another_nothing(cluster):
    cluster.add_agent(cache_size="1M")
    write(cluster.logs / "both/small" / FILE, events([1]))
    write(cluster.logs / "both/big" / FILE, padding(800_000))
    write(cluster.logs / "other" / FILE, padding(400_000) + events([5]))
    (cluster.logs / "both/big/out").symlink_to("/etc")
    modest = start(cluster, "both")
    cluster.cli("sources", "add", modest.id, cluster.logs / "both", "--exclude", "big")
    modest.source_says("ok")
    other = start(cluster, "other")
    wait_for(lambda: other.scalars(".") == [5])

    write(cluster.logs / "both/big" / FILE, padding(2_000_000))
    start(cluster, "both").source_says("error", "cache_size of 1 MiB")
    write(cluster.logs / "both/small" / FILE, events([1, 2]))
    wait_for(lambda: modest.scalars("small") == [1, 2])
    modest.source_says("ok")


def test_a_cache_that_was_emptied_by_hand_fills_again(cluster):
    cluster.add_agent()
    for run in ("lr=1", "lr=2", "other"):
        write(cluster.logs / run / FILE, events([1]))
    board = start(cluster, "lr=*")
    shutil.rmtree(cluster.folder / "state-a/cache")
    write(cluster.logs / "lr=1" / FILE, events([1, 2]))
    wait_for(lambda: board.scalars("lr=1") == [1, 2])
    assert start(cluster, "lr=*", "--new").runs() == ["lr=1", "lr=2"]


def test_more_files_than_tensorboard_can_open(cluster):
    cluster.add_agent(wrapper=["prlimit", "--nofile=400"])
    for step in range(600):
        write(cluster.logs / f"run/{FILE}.{step:03}", events([step], step))
    board = cluster.api.launch(cluster.logs)
    assert board.scalars("run") == list(range(600))
    write(cluster.logs / f"run/{FILE}.600", events([600], 600))
    wait_for(lambda: board.scalars("run") == list(range(601)))


def test_a_full_disk_is_reported_and_corrupts_nothing(cluster):
    unshare = ["unshare", "--mount"] + ([] if os.geteuid() == 0 else ["--map-root-user"])
    if subprocess.run([*unshare, "true"]).returncode != 0:
        pytest.skip("mount namespaces are not available")
    state = cluster.folder / "state-a"
    state.mkdir()
    script = 'mount -t tmpfs -o size=8m tmpfs "$1" && shift && exec "$@"'
    agent = cluster.add_agent(wrapper=[*unshare, "sh", "-c", script, "sh", state])
    write(cluster.logs / FILE, events([1]))
    board = cluster.api.launch(cluster.logs).running()
    filler = Path(f"/proc/{agent.process.pid}/root{state}/filler")
    filler.write_bytes(bytes(7_000_000))
    with (cluster.logs / FILE).open("ab") as file:
        file.write(events([2], 1) + padding(3_000_000) + events([3], 2))
    board.source_says("error", "disk is full")
    assert board.scalars(".") in ([1], [1, 2])
    filler.unlink()
    wait_for(lambda: board.scalars(".") == [1, 2, 3])
    assert len(board.allocations()) == 1


@pytest.fixture
def network_mount(cluster):
    """A filesystem that, like NFS, tells nothing of changes on its server, and hangs when that does."""
    if not RCLONE or not os.access("/dev/fuse", os.W_OK):
        pytest.skip("FUSE is not available")
    served, mounted = cluster.folder / "served", cluster.logs / "mounted"
    served.mkdir()
    mounted.mkdir()
    options = ["--dir-cache-time=0", "--attr-timeout=0", "--config=", "--read-only"]
    server = subprocess.Popen([RCLONE, "mount", served, mounted, *options])
    wait_for(mounted.is_mount)
    yield served, mounted, server
    server.kill()
    server.wait()
    subprocess.run(["fusermount3", "-uz", mounted], check=True)


def test_a_hung_filesystem_holds_up_nothing_else(cluster, network_mount):
    served, mounted, server = network_mount
    cluster.add_agent()
    write(served / "run" / FILE, events([1]))
    write(cluster.logs / "near" / FILE, events([1]))
    board = cluster.api.launch(mounted, cluster.logs / "near").running()
    write(served / "run" / FILE, events([1, 2]))
    write(served / "next" / FILE, events([5]))
    wait_for(lambda: board.scalars("mounted/run") == [1, 2] and board.scalars("mounted/next") == [5])

    server.send_signal(signal.SIGSTOP)
    write(served / "run" / FILE, events([1, 2, 3]))
    board.source_says("error", "does not answer", timeout=60)
    write(cluster.logs / "near" / FILE, events([1, 9]))
    wait_for(lambda: board.scalars("near") == [1, 9])
    assert board.scalars("mounted/run") == [1, 2]
    assert cluster.api.launch(cluster.logs / "near").scalars(".") == [1, 9]
    server.send_signal(signal.SIGCONT)
    wait_for(lambda: board.scalars("mounted/run") == [1, 2, 3])
