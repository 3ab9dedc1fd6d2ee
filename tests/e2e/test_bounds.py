import contextlib
import resource
import select
import socket

from harness.system import STAND_IN_BOARD, wait_for

MOST_HELD = 4096


def test_requests_past_the_limit_are_not_held(cluster):
    resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
    board = cluster.api.launch(cluster.logs)
    request = (
        f"GET {board.path}request HTTP/1.1\r\nAuthorization: Bearer {cluster.api.token}\r\n\r\n".encode()
    )
    answers = select.poll()
    with contextlib.ExitStack() as stack:
        clients = {}
        for _ in range(MOST_HELD + 50):
            client = stack.enter_context(socket.create_connection(("127.0.0.1", cluster.port)))
            client.sendall(request)
            clients[client.fileno()] = client
            answers.register(client, select.POLLIN)
        wait_for(lambda: len(answers.poll(0)) >= 40)
        assert len(answers.poll(0)) <= 50
        assert b"4096 requests waiting" in clients[answers.poll(0)[0][0]].recv(4096)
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
