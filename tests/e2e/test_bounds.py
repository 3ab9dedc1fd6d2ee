from harness.crowd import Crowd
from harness.system import STAND_IN_BOARD, wait_for

MOST_HELD = 4096


def test_requests_past_the_limit_are_not_held(cluster):
    board = cluster.api.launch(cluster.logs)
    with Crowd(cluster) as crowd:
        for number in range(5):
            user = cluster.api.add_user(f"user{number}", admin=True)
            crowd.send(user, f"{board.path}request", (MOST_HELD + 54) // 5)
        wait_for(lambda: len(crowd.answers()) >= 40)
        assert len(crowd.answers()) <= 54
        assert b"4096 requests waiting" in crowd.answers()[0]
        assert board["state"] == "STATE_QUEUED"
    cluster.add_agent(python=str(STAND_IN_BOARD))
    assert board.running().view("request").ok


def test_old_logs_and_dead_boards_are_pruned_and_sleeping_ones_kept(make_cluster):
    cluster = make_cluster(retention={"logs": "2s", "dead_boards": "3s"})
    cluster.add_agent(python=str(STAND_IN_BOARD))
    api = cluster.api
    asleep = api.launch(cluster.logs, idle_timeout="300ms")
    assert asleep.ended() == "idle"
    live, dead = (api.launch(cluster.logs).running() for _ in range(2))
    live.act("restart")
    dead.act("kill")
    assert dead.ended() == "killed"
    wait_for(lambda: {board["id"] for board in api.boards()} == {asleep.id, live.id})
    wait_for(lambda: live.log() == asleep.log() == [] and len(live.allocations()) == 1)
    cluster.master.kill()
    cluster.start_master()
    assert asleep.view("request").ok
    assert live.view("request").ok
