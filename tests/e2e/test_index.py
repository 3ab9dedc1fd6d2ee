"""The index lasts, is made again on any doubt, and its programs can die without harm."""

import contextlib
import json
import os
import signal
import struct
from pathlib import Path

import psutil
import pytest
from tensorboardX.proto.event_pb2 import Event

from harness import docker
from harness.cluster import index_children_of, launchers_under
from harness.runs import curve, events, link_run, put, record, write_everything
from harness.system import STAND_IN_BOARD, wait_for

FILE = "events.out.tfevents.1"
POINTS = [(step, step) for step in range(900)]


def end(cluster, board):
    """Returns once the source's index is at rest."""
    board.act("kill")
    wait_for(lambda: not cluster.allocation_folders())
    [seal] = wait_for(
        lambda: [
            seal for seal in cluster.folder.glob("state-a/cache/*/index.seal") if "synced" in seal.read_text()
        ]
    )
    return seal.with_suffix("")


def reboot(cluster):
    """As far as the cache can tell."""
    cluster.agents["a"].stop()
    boot = Path("/proc/sys/kernel/random/boot_id").read_bytes().strip()
    for manifest in cluster.folder.glob("state-a/cache/*/manifest-*"):
        assert boot in manifest.read_bytes()
        manifest.write_bytes(manifest.read_bytes().replace(boot, b"earlier"))
    cluster.agents["a"].start()


@pytest.mark.asan_short
def test_nothing_is_parsed_again_after_a_sleep_or_a_reboot(quick_cluster):
    cluster = quick_cluster
    file = put(cluster.logs / FILE, curve(range(900)))
    board = cluster.api.launch(cluster.logs)
    assert board.points(".") == POINTS
    index = end(cluster, board)
    before = index.stat()
    assert before.st_size < file.stat().st_size / 3
    assert (index.parent / "size").read_text().split()[0] == str(before.st_size + file.stat().st_size)
    for interruption in (lambda _: None, reboot):
        interruption(cluster)
        board.act("restart")
        assert board.points(".") == POINTS
        assert index_children_of(cluster.agents["a"], "indexer") == []
        after = end(cluster, board).stat()
        assert (after.st_ino, after.st_mtime_ns) == (before.st_ino, before.st_mtime_ns)


@pytest.mark.asan_short
def test_an_index_in_doubt_is_made_again(quick_cluster):
    cluster = quick_cluster
    put(cluster.logs / FILE, curve(range(900)))
    board = cluster.api.launch(cluster.logs).running()
    for spoil in (
        lambda whole: whole[: len(whole) // 2],
        lambda whole: whole[:500] + b"\xff" * 8 + whole[508:],
        lambda whole: bytes(len(whole)),
        lambda whole: b"",
    ):
        index = end(cluster, board)
        cluster.agents["a"].stop()
        index.write_bytes(spoil(index.read_bytes()))
        cluster.agents["a"].start()
        board.act("restart")
        assert board.points(".") == POINTS


def test_damage_that_leaves_no_trace_is_found_by_its_checksum(quick_cluster):
    cluster = quick_cluster
    put(cluster.logs / FILE, curve(range(900)))
    board = cluster.api.launch(cluster.logs).running()
    index = end(cluster, board)
    cluster.agents["a"].stop()
    before = index.stat()
    index.write_bytes(index.read_bytes().replace(struct.pack("<f", 500), struct.pack("<f", -1)))
    os.utime(index, ns=(before.st_atime_ns, before.st_mtime_ns))
    cluster.agents["a"].start()
    board.act("restart")
    wait_for(lambda: "an index is damaged" in cluster.agents["a"].log())
    wait_for(lambda: board.points(".") == POINTS)


def test_many_sources_have_few_indexers(quick_cluster):
    cluster = quick_cluster
    folders = [put(cluster.logs / str(number) / FILE, events([number])).parent for number in range(100)]
    board = cluster.api.launch(*folders)
    wait_for(lambda: len(board.chart()) == 100)
    wait_for(lambda: 0 < len(index_children_of(cluster.agents["a"], "indexer")) <= 32, timeout=5)


@pytest.mark.unsanitized
def test_a_data_server_that_runs_out_of_memory_gets_double(quick_cluster):
    cluster = quick_cluster
    tags = [{"tag": str(number), "simple_value": 1} for number in range(1000)]
    link_run(put(cluster.logs / "0" / FILE, record(Event(summary={"value": tags}))).parent, 400)
    board = cluster.api.launch(cluster.logs, resources={"memory": "160M"})
    wait_for(lambda: len(board.allocations()) == 2)
    assert "data-server ran out of memory" in board.allocations()[1]["exitMessage"]
    wait_for(lambda: len(board.runs()) == 400)
    assert [allocation["memoryLimit"] >> 20 for allocation in board.allocations()] == [320, 160]


@pytest.mark.tsan
def test_a_dead_data_server_or_indexer_is_replaced_and_harms_no_board(cluster):
    agent = cluster.add_agent()
    files = [put(cluster.logs / name / FILE, events([1])) for name in "ab"]
    boards = [cluster.api.launch(file.parent).running() for file in files]
    for count in range(2, 9):
        for victim in index_children_of(agent, "indexer") + index_children_of(agent, "data-server")[-1:]:
            victim.kill()
        assert [board.scalars(".") for board in boards] == [list(range(1, count))] * 2
        for file, board in zip(files, boards):
            with file.open("ab") as opened:
                opened.write(events([count], count))
            wait_for(lambda board=board, count=count: board.scalars(".")[-1] == count)
    assert [len(board.allocations()) for board in boards] == [1, 1]
    assert "an unprivileged data-server was killed by signal 9" in agent.log()
    for board in boards:
        board.act("kill")
    wait_for(lambda: index_children_of(agent, "indexer") + index_children_of(agent, "data-server") == [])


def test_a_board_shows_what_is_indexed_so_far_and_outlasts_its_start_timeout(make_cluster):
    cluster = make_cluster(task_container_defaults={"start_timeout": "8s"})
    agent = cluster.add_agent(python=str(STAND_IN_BOARD))
    put(cluster.logs / "early" / FILE, events([1]))
    first = cluster.api.launch(cluster.logs).running()
    [indexer] = index_children_of(agent, "indexer")
    indexer.send_signal(signal.SIGSTOP)
    put(cluster.logs / "late" / FILE, events([2]))
    wait_for(lambda: first.sources()[0]["files"] == 2)
    board = cluster.api.launch(cluster.logs)
    assert board.runs() == ["early"]
    board.source_says("syncing", "still to be indexed")
    indexer.send_signal(signal.SIGCONT)
    board.source_says("ok")
    assert board.scalars("late") == [2]


def test_the_parsers_have_no_rights_or_secrets_and_a_board_no_port(cluster):
    agent = cluster.add_agent(variables={"AWS_SECRET_ACCESS_KEY": "dummy-secret"})
    put(cluster.logs / FILE, events([1]))
    assert cluster.api.launch(cluster.logs).scalars(".") == [1]
    parsers = index_children_of(agent, "indexer") + index_children_of(agent, "data-server")
    assert len(parsers) == 2
    for parser in parsers:
        status = Path(f"/proc/{parser.pid}/status").read_text()
        assert "Seccomp:\t2" in status and "NoNewPrivs:\t1" in status and f"CapEff:\t{0:016}" in status
        assert 0 not in parser.uids()
        # They cannot be inspected by their own user.
        with contextlib.suppress(psutil.AccessDenied):
            assert "dummy-secret" not in str(parser.environ()) and parser.net_connections("inet") == []
    [python] = launchers_under(cluster.folder).values()
    assert python.children() == [] and python.net_connections("inet") == []


def test_a_board_that_an_older_agent_started_is_restarted_at_its_link(cluster, runtime):
    agent = cluster.add_agent("a", runtime)
    put(cluster.logs / FILE, events([1]))
    board = cluster.api.launch(cluster.logs).running()
    agent.stop()
    [file] = cluster.folder.glob("state-a/allocations/*/allocation.json")
    file.write_text(
        json.dumps({key: json.loads(file.read_text())[key] for key in ("spec", "started", "ready")})
    )
    agent.start()
    assert board.scalars(".") == [1]
    assert list(cluster.containers()) == [f"{board.id}.2"]
    assert "another version of the agent" in board.allocations()[1]["exitMessage"]


@pytest.mark.timeout(600)
@pytest.mark.parametrize(
    "packages",
    [
        ["tensorboard==2.9.1", "six", "setuptools==69.5.1", "numpy==1.26.4"],
        ["tensorboard==2.14.1", "protobuf==4.25.3", "setuptools==69.5.1", "numpy==1.26.4"],
    ],
    ids=lambda packages: packages[0],
)
def test_an_image_with_an_older_tensorboard(make_cluster, images, packages):
    image = docker.image_with(*packages)
    cluster = make_cluster(security={"allowed_images": [image]})
    cluster.add_agent("a", "docker")
    write_everything(cluster.logs / "run")
    board = cluster.api.launch(cluster.logs, environment={"image": image}).running()
    assert board.view("data/environment").json()["version"] == packages[0].partition("==")[2]
    assert "the 100 newest" in board.view("index.js").text
    tabs = board.view("data/plugins_listing").json()
    assert all(
        tabs[name]["enabled"] for name in ("scalars", "images", "audio", "graphs", "text", "hparams", "mesh")
    )
    assert (
        len(board.chart()["run"])
        == len(board.view("data/plugin/histograms/histograms?run=run&tag=weights").json())
        == 50
    )
    [image] = board.view("data/plugin/images/images?run=run&tag=sample&sample=0").json()
    assert board.view(f"data/plugin/images/individualImage?{image['query']}").content.startswith(b"\x89PNG")
    assert "relu" in board.view("data/plugin/graphs/graph?run=run").text
    request = {"allowedStatuses": ["STATUS_UNKNOWN", "STATUS_SUCCESS"], "sliceSize": 10}
    [group] = board.view("data/plugin/hparams/session_groups", "POST", json=request).json()["sessionGroups"]
    assert (group["hparams"], group["metricValues"][0]["value"]) == ({"learning_rate": 0.125}, 0.5)
