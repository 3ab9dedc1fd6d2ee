"""Agents that drain, break off, double or lose their Docker."""

import contextlib
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import docker
from harness.runs import write_run
from harness.system import STAND_IN_BOARD, wait_for
from harness.traffic import Traffic
from harness.tunnel import DockerDoor

pytestmark = pytest.mark.tsan


@pytest.mark.every_runtime
def test_draining_moves_a_board_with_no_failed_request(cluster, runtime):
    follower = cluster.add_master()
    cluster.add_agent("a", runtime)
    board = cluster.api.launch(write_run(cluster.logs / "run")).running()
    pinned = cluster.api.launch(cluster.logs, resources={"agent": "a"}).running()
    cluster.add_agent("b", runtime)
    viewers = [lambda api=api: tuple(board.seen_by(api).scalars(".")) for api in (cluster.api, follower.api)]
    with Traffic(*viewers, lambda: board["state"]).running() as traffic:
        cluster.api.post("/agents/a/disable", {"drain": True})
        wait_for(lambda: set(cluster.containers()) == {f"{board.id}.2", f"{pinned.id}.1"}, timeout=60)
    assert set(traffic.outcomes) == {(3, 2, 1), "STATE_RUNNING"}
    assert [(one["agentId"], one["exitReason"]) for one in board.allocations()] == [("b", ""), ("a", "moved")]


def test_a_download_finishes_on_the_agent_that_its_board_has_left(quick_cluster):
    board = quick_cluster.api.launch(quick_cluster.logs).running()
    quick_cluster.add_agent("b", python=str(STAND_IN_BOARD))
    # Far more than the sockets on the way hold, and little enough for a sanitizer's build to send in time.
    size = 1 << 28
    with board.view(f"flood?{size}", stream=True) as response:
        quick_cluster.api.post("/agents/a/disable", {"drain": True})
        wait_for(lambda: board["agentId"] == "b")
        assert sum(map(len, response.iter_content(1 << 20))) == size
    wait_for(lambda: list(quick_cluster.containers()) == [f"{board.id}.2"])


def test_a_request_follows_its_board_off_a_lost_agent(make_cluster):
    cluster = make_cluster(resource_pools=[{"pool_name": "default", "agent_reconnect_wait": "1s"}])
    lost = cluster.add_agent("a", python=str(STAND_IN_BOARD))
    board = cluster.api.launch(cluster.logs).running()
    cluster.add_agent("b", python=str(STAND_IN_BOARD))
    gate = cluster.open_folder() / "gate"
    with ThreadPoolExecutor() as pool:
        under_way = pool.submit(board.view, f"gate?{gate}", "POST", data="a chart")
        wait_for(gate.with_suffix(".reached").exists)
        lost.kill()
        gate.touch()
        assert under_way.result().text == "passed"
    assert board["agentId"] == "b"


def test_a_copy_of_an_agent_waits_and_says_why(quick_cluster):
    (quick_cluster.folder / "state-copy").mkdir()
    shutil.copy(quick_cluster.folder / "state-a/key", quick_cluster.folder / "state-copy")
    board = quick_cluster.api.launch(quick_cluster.logs).running()
    copy = quick_cluster.start_agent("copy", agent_id="a")
    wait_for(lambda: "agent a is connected already, from 127.0.0.1" in copy.log())
    assert board.view("request").ok
    assert len(board.allocations()) == 1


def test_boards_come_back_after_docker_does(cluster, images):
    path = cluster.folder / "docker.sock"
    with contextlib.closing(DockerDoor(str(path))):
        cluster.add_agent("a", "docker", docker_socket=str(path))
        running = cluster.api.launch(write_run(cluster.logs / "run")).running()
    docker.run("kill", *cluster.containers().values())
    later = cluster.api.launch(cluster.logs / "run")
    wait_for(lambda: any("Waiting for Docker on agent a" in line for line in later.log()))
    path.unlink()
    with contextlib.closing(DockerDoor(str(path))):
        # Until the agent learns that the container has gone, the old data server still answers for charts.
        wait_for(lambda: set(cluster.containers()) == {f"{running.id}.2", f"{later.id}.1"}, timeout=60)
        assert running.scalars(".") == later.scalars(".") == [3, 2, 1]
