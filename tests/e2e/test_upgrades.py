"""Masters and agents that speak different versions of the protocol."""

import contextlib
import re

import pytest

from harness.api import Api
from harness.cluster import AGENT_TOKEN
from harness.interceptor import with_the_clusters_key
from harness.jobs import shell, train
from harness.system import PROTOCOL, STAND_IN_BOARD, wait_for
from harness.tunnel import Tunnel

REFUSAL = f"the agent speaks protocol '99' and the master {PROTOCOL}; run one release on both"
BAD_GATEWAY = b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 12\r\nConnection: close\r\n\r\n<h1>502</h1>"


@pytest.fixture
def cluster(make_job_cluster):
    return make_job_cluster(resource_pools=[{"pool_name": "default", "agent_reconnect_wait": "3s"}])


@pytest.fixture
def tunnel(cluster, postgres):
    with contextlib.closing(with_the_clusters_key(cluster, postgres)) as opened:
        yield opened


@pytest.fixture
def proxy(cluster):
    with contextlib.closing(Tunnel(cluster.port)) as opened:
        yield opened


def as_other_version(head):
    return re.sub(rb"Tbhub-Protocol: \d+", b"Tbhub-Protocol: 99", head)


def outlast_the_wait(cluster):
    """Returns once an agent that left later has been given up on."""
    other = cluster.add_agent("clock")
    job = shell(cluster.api, "echo up; sleep 100", agent="clock").prints("up")
    other.kill()
    assert job.ended() == "agent_lost"


def test_a_new_agent_of_another_version_keeps_trying_and_says_why(cluster, tunnel):
    tunnel.edit = as_other_version
    agent = cluster.start_agent("a", master_host=tunnel.address)
    wait_for(lambda: agent.alive() and tunnel.connections > 5)
    assert agent.log().count(f"{REFUSAL}; trying again") == 1
    tunnel.edit = None
    wait_for(lambda: agent.alive() and cluster.is_connected("a"))


def test_an_agent_that_awaits_its_upgrade_keeps_its_job_and_board(cluster, tunnel):
    cluster.add_agent(master_host=tunnel.address)
    job = train(cluster, "--until", "go").prints("training")
    board = job.board()
    cluster.master.stop()
    tunnel.edit = as_other_version
    cluster.start_master()
    outlast_the_wait(cluster)

    assert (job["state"], board.scalars(job.run())) == ("STATE_RUNNING", [8, 4, 2])
    assert re.search(r"^a +awaiting upgrade", cluster.cli("agent", "list").stdout, re.M)
    assert "agent a: it speaks another protocol version" in cluster.cli("doctor").stdout
    assert cluster.master.log().count(f"agent a is refused: {REFUSAL}") == 1

    (cluster.code / "go").touch()
    tunnel.edit = None
    assert job.succeeded().printed()[-2:] == ["training", "done"]
    assert len(board.allocations()) == 1
    assert re.search(r"^a +connected", cluster.cli("agent", "list").stdout, re.M)


def test_an_agent_that_stops_dialling_is_lost_whoever_uses_its_name(cluster, tunnel):
    agent = cluster.add_agent(master_host=tunnel.address)
    job = train(cluster, "--until", "never").prints("training")
    tunnel.edit = as_other_version
    tunnel.cut()
    wait_for(lambda: cluster.api.get("/agents")["agents"][0]["awaitsUpgrade"])
    agent.kill()

    def is_lost():
        headers = {"Tbhub-Protocol": "99", "Tbhub-Agent-Id": "a", "Tbhub-Agent-Key": "not its key"}
        assert Api(cluster.url, AGENT_TOKEN).raw("GET", "/agent-link", headers).status_code == 403
        return job["exitReason"] == "agent_lost"

    wait_for(is_lost, interval=0.2)
    assert not cluster.api.get("/agents")["agents"][0]["awaitsUpgrade"]


def test_a_board_that_cannot_be_reached_leaves_an_agent_that_awaits_its_upgrade(cluster, tunnel):
    agent = cluster.add_agent("a", master_host=tunnel.address, python=str(STAND_IN_BOARD))
    board = cluster.api.launch(cluster.logs).running()
    cluster.add_agent("b", python=str(STAND_IN_BOARD))
    agent.stop()
    tunnel.edit = as_other_version
    agent.start()
    assert board.view("request").ok
    assert board["agentId"] == "b"
    assert "Moving: agent a is waiting for its upgrade" in board.log()


def test_a_command_waits_while_a_proxy_cannot_reach_the_master(cluster, proxy):
    cluster.add_agent()
    job = train(cluster, "--until", "go").prints("training")
    arguments = ["job", "logs", "--follow", "--master", f"http://{proxy.address}", job.id]
    with cluster.start_cli(*arguments) as command:
        assert any("training" in line for line in command.stdout)
        proxy.reply = BAD_GATEWAY
        before = proxy.cut()
        wait_for(lambda: command.poll() is not None or proxy.connections > before + 2)
        proxy.reply = None
        (cluster.code / "go").touch()
        assert ("done" in command.stdout.read(), command.wait(30)) == (True, 0)
