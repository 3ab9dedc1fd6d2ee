import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import pytest

from harness.api import Api
from harness.runs import write_run
from harness.system import STAND_IN_BOARD, wait_for

pytestmark = pytest.mark.tsan


@pytest.mark.every_runtime
def test_traffic_keeps_one_board_while_its_neighbour_is_removed(make_cluster, runtime):
    cluster = make_cluster(tensorboard_timeout=3)
    cluster.add_agent("a", runtime)
    write_run(cluster.logs / "run")
    watched = cluster.api.launch(cluster.logs).running()
    idle = cluster.api.launch(cluster.logs)

    def watch_until_the_other_ends():
        assert watched.runs() == ["run"]
        # Status calls and refused requests are no activity.
        assert Api(cluster.url).raw("GET", idle.path).status_code == 401
        return idle["state"] == "STATE_TERMINATED"

    wait_for(watch_until_the_other_ends, interval=0.1)
    assert list(cluster.containers()) == [f"{watched.id}.1"]
    assert (idle["exitReason"], idle["exitStatus"]) == ("idle", "allocation exited successfully")
    [allocation] = idle.allocations()
    lifetime = datetime.fromisoformat(allocation["endTime"]) - datetime.fromisoformat(allocation["readyTime"])
    assert lifetime >= timedelta(seconds=3)
    assert watched.ended() == "idle"
    assert cluster.containers() == {}


def test_requests_wake_a_sleeping_board_once(quick_cluster):
    board = quick_cluster.api.launch(quick_cluster.logs, idle_timeout="2s")
    assert board.ended() == "idle"
    assert board.task()["endTime"] is None
    assert Api(quick_cluster.url).raw("GET", board.path).status_code == 401
    assert len(board.allocations()) == 1
    with ThreadPoolExecutor(20) as pool:
        assert set(pool.map(lambda _: board.view("request").status_code, range(20))) == {200}
    assert len(board.allocations()) == 2


def test_without_wake_on_request_an_idle_board_has_ended(make_cluster):
    cluster = make_cluster(wake_on_request=False, tensorboard_timeout="200ms")
    cluster.add_agent(python=str(STAND_IN_BOARD))
    board = cluster.api.launch(cluster.logs)
    assert board.ended() == "idle"
    assert board.task()["endTime"] is not None
    assert board.view().status_code == 410


def test_a_moving_response_is_activity(quick_cluster):
    board = quick_cluster.api.launch(quick_cluster.logs, idle_timeout="2s").running()
    with board.view("flood", stream=True) as response:
        clock = quick_cluster.api.launch(quick_cluster.logs, idle_timeout="5s")
        for _ in response.iter_content(4 << 20):
            if clock["exitReason"]:
                break
            time.sleep(0.05)  # a slow reader
    assert (clock["exitReason"], board["state"]) == ("idle", "STATE_RUNNING")


def test_max_runtime_counts_across_sleep_and_a_master_restart(quick_cluster):
    board = quick_cluster.api.launch(quick_cluster.logs, idle_timeout="2s", max_runtime="3s")
    assert board.ended() == "idle"
    quick_cluster.master.kill()
    quick_cluster.start_master()
    assert board.view("request").ok
    assert board.ended() == "expired"
    response = board.view("request")
    assert response.status_code == 410 and "max_runtime of 3s" in response.text
    board.act("restart")
    assert board.ended() == "idle"


def test_a_download_is_held_where_the_page_would_show_progress(cluster):
    board = cluster.api.launch(cluster.logs)
    as_browser = {"headers": {"Accept": "text/html"}}
    with ThreadPoolExecutor() as pool:
        download = pool.submit(board.view, "request", **as_browser)
        for _ in range(2):
            assert "is starting" in board.view(**as_browser).text
        cluster.add_agent(python=str(STAND_IN_BOARD))
        assert download.result().json()["target"] == "/request"
