"""From a summary writer's values to the same values through the proxy."""

import os
import subprocess

import pytest
from tensorboardX import SummaryWriter

from harness.runs import link_run, write_run
from harness.system import wait_for


@pytest.mark.every_runtime
def test_values_come_back_and_new_ones_follow(cluster, runtime):
    cluster.add_agent("a", runtime)
    with SummaryWriter(str(cluster.logs / "live"), flush_secs=0.1) as writer:
        writer.add_scalar("loss", 0.5, 0)
        write_run(cluster.logs / "done")
        board = cluster.api.launch(cluster.logs)
        # Held until the board has loaded, so the first answer is whole.
        assert board.scalars("done") == [3, 2, 1]
        writer.add_scalar("loss", 0.25, 1)
        writer.flush()
        wait_for(lambda: board.scalars("live") == [0.5, 0.25])
    write_run(cluster.logs / "deep/later", [7])
    wait_for(lambda: board.scalars("deep/later") == [7])
    wait_for(lambda: [(source["state"], source["files"]) for source in board.sources()] == [("ok", 3)])

    board.act("kill")
    assert board.ended() == "killed"
    assert cluster.containers() == {}
    assert board.view("data/runs").status_code == 410
    wait_for(lambda: not cluster.allocation_folders())
    board.act("restart")
    assert board.scalars("done") == [3, 2, 1]


def test_several_sources_show_under_their_names(cluster):
    cluster.add_agent()
    write_run(cluster.logs / "a/tb/train")
    write_run(cluster.logs / "b/tb")
    write_run(cluster.logs / "größe <&> 1")
    board = cluster.api.launch(cluster.logs / "a/tb", cluster.logs / "b/tb", cluster.logs / "größe <&> 1")
    assert board.runs() == ["a/tb/train", "b/tb", "größe <&> 1"]


@pytest.mark.parametrize("arguments", [[], ["--load_fast=false"]])
def test_a_rewritten_run_shows_its_new_values(cluster, arguments):
    cluster.add_agent()
    [file] = write_run(cluster.logs / "run").iterdir()
    board = cluster.api.launch(cluster.logs, tensorboard_args=arguments)
    assert board.scalars("run") == [3, 2, 1]
    [other] = write_run(cluster.folder / "other", [9]).iterdir()
    other.replace(file)
    wait_for(lambda: board.scalars("run") == [9])
    assert len(board.allocations()) == 1


def test_a_board_is_ready_only_when_all_runs_have_loaded(cluster):
    cluster.add_agent()
    link_run(write_run(cluster.logs / "0", range(1000)), 1500)
    # A copy that takes over 3 s is shown as far as it has come, so another board makes the copy first.
    cluster.api.launch(cluster.logs).source_says("ok")
    assert len(cluster.api.launch(cluster.logs).runs()) == 1500


def test_tensorboard_args_reach_the_page_and_the_loader(cluster):
    cluster.add_agent()
    write_run(cluster.logs, range(1500))
    board = cluster.api.launch(
        cluster.logs, tensorboard_args=["--samples_per_plugin", "scalars=2000", "--window_title=mine"]
    )
    assert len(board.scalars(".")) == 1500
    assert board.view("data/environment").json()["window_title"] == "mine"


def test_a_path_that_is_not_there_yet_warns_and_waits(cluster):
    cluster.add_agent()
    board = cluster.api.launch(cluster.logs / "later")
    assert "does not exist yet" in board.warnings[0]
    assert board.runs() == []
    assert board.sources()[0]["state"] == "empty"
    write_run(cluster.logs / "later/run")
    wait_for(lambda: board.scalars("run") == [3, 2, 1])


@pytest.fixture
def two_agents(cluster, runtime):
    """Only agent b sees what the returned folder holds, at logs/disk."""
    unshare = ["unshare", "--mount"] + ([] if os.geteuid() == 0 else ["--map-root-user"])
    if subprocess.run([*unshare, "true"]).returncode != 0:
        pytest.skip("mount namespaces are not available")
    disk = cluster.folder / "disk-of-b"
    disk.mkdir()
    (cluster.logs / "disk").mkdir()
    script = 'mount --bind "$1" "$2" && shift 2 && exec "$@"'
    cluster.add_agent("a", runtime)
    cluster.add_agent("b", runtime, wrapper=[*unshare, "sh", "-c", script, "sh", disk, cluster.logs / "disk"])
    return disk


def test_a_board_goes_to_the_agent_that_sees_its_path(cluster, two_agents):
    write_run(two_agents / "x/run")
    assert not (cluster.logs / "disk/x").exists()
    for _ in range(2):
        board = cluster.api.launch(cluster.logs / "disk/x")
        assert (board["agentId"], board.warnings) == ("b", [])
    assert board.scalars("run") == [3, 2, 1]

    waiting = cluster.api.launch(cluster.logs / "disk/later").running()
    assert waiting["agentId"] == "a"
    write_run(two_agents / "later/run", [5])
    wait_for(lambda: waiting["agentId"] == "b")
    wait_for(lambda: waiting.scalars("run") == [5])


def test_the_page_is_compressed_and_static_files_keep_their_names(cluster):
    cluster.add_agent()
    board = cluster.api.launch(cluster.logs)
    page = board.view()
    assert (
        page.headers["Content-Encoding"] == "gzip" and "script-src" in page.headers["Content-Security-Policy"]
    )
    assert page.text == board.view(headers={"Accept-Encoding": "identity"}).text
    assert page.text.index("/board.js") < page.text.index("/index.js")
    assert len(board.view("index.js").content) > 1_000_000 and "<svg" in board.view("icon_bundle.svg").text
