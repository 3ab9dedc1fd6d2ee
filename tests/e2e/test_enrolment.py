"""How an agent comes to know its cluster, and that it then obeys no other."""

import contextlib
import re

import pytest

from harness.api import Api
from harness.cluster import AGENT_TOKEN, Cluster
from harness.interceptor import Interceptor
from harness.system import PROTOCOL, STAND_IN_BOARD, wait_for
from harness.tls import Authority, fingerprint
from harness.tunnel import Tunnel

pytestmark = [pytest.mark.tsan, pytest.mark.asan_short]

STRANGER = "is no master of this agent's cluster"


def answer(body=b"", header=b"Server: impostor"):
    return b"HTTP/1.1 200 OK\r\n%b\r\nContent-Length: %d\r\n\r\n%b" % (header, len(body), body)


def authority_of(cluster):
    return Api(cluster.url).raw("GET", "/ca.crt").text


@pytest.fixture
def impostor(cluster, folder):
    """It has an authority of its own, which it offers, and passes all else on to the true master."""
    authority = Authority(folder, organisation="tbhub cluster authority")
    pair = folder / "impostor.pem"
    authority.issue()
    pair.write_text((folder / "server.crt").read_text() + (folder / "server.key").read_text())
    with contextlib.closing(Interceptor(cluster.port, pair)) as opened:
        opened.offer = answer(authority.cert.read_bytes())
        opened.reply = lambda head: head.startswith(b"GET /ca.crt") and opened.offer
        yield opened
        heard = b"".join(opened.heard).decode()
        assert AGENT_TOKEN not in heard and (folder / "state-a/key").read_text().strip() not in heard
        assert "/agent-link" not in heard


def test_an_impostor_cannot_pass_a_new_agents_proof_on_to_the_master(cluster, impostor, folder):
    assert "wrong agent token" in cluster.start_agent("a", master_host=impostor.address).failure()
    assert b"Tbhub-Proof" in impostor.heard[-1] and not (folder / "state-a/authority.crt").exists()


def test_an_impostor_cannot_send_a_new_agents_proof_back(cluster, impostor):
    def echo(head):
        proofs = re.search(rb"Tbhub-Proof: (\w+)", head)
        return answer(header=proofs[0]) if proofs else impostor.offer

    impostor.reply = echo
    agent = cluster.start_agent("a", master_host=impostor.address)
    wait_for(lambda: agent.alive() and STRANGER in agent.log())


def test_an_impostor_gains_nothing_by_offering_the_true_authority(cluster, impostor):
    impostor.reply = None
    agent = cluster.start_agent("a", master_host=impostor.address)
    wait_for(lambda: agent.alive() and STRANGER in agent.log())
    assert all(head.startswith(b"GET /ca.crt") for head in impostor.heard)


def test_a_made_up_token_names_the_authority_so_an_impostor_gets_no_proof(cluster, impostor, folder):
    cluster.master.stop()
    del cluster.config["security"]["agent_token"]
    cluster.start_master()
    authority = authority_of(cluster)
    token = (folder / "master/agent-token").read_text().strip()
    assert token.endswith(fingerprint(authority)) and token[:64] not in cluster.master.log()

    agent = cluster.start_agent("a", master_host=impostor.address, security={"agent_token": token})
    wait_for(lambda: agent.alive() and STRANGER in agent.log())
    assert all(head.startswith(b"GET /ca.crt") for head in impostor.heard)
    cluster.add_agent("b", security={"agent_token": token})
    cluster.add_agent("c", security={"agent_token": token[:64]})
    assert "wrong agent token" in cluster.start_agent("d", security={"agent_token": token[1:]}).failure()


def test_an_agent_stays_with_its_cluster_even_if_another_has_the_same_token(cluster, postgres, folder):
    agent = cluster.add_agent()
    assert (folder / "state-a/authority.crt").read_text() == authority_of(cluster)
    cluster.master.stop()
    (folder / "other").mkdir()
    with contextlib.closing(Cluster(postgres, folder / "other", port=cluster.port)) as other:
        wait_for(lambda: STRANGER in agent.log())
        agent.stop()
        agent.start()
        wait_for(lambda: agent.alive() and agent.log().count(STRANGER) == 2)
        assert other.api.get("/agents")["agents"] == []
        assert (
            "must be of the agent's cluster"
            in other.cli("doctor", "--agent-config", folder / "a.yaml").stdout
        )
    cluster.start_master()
    wait_for(lambda: cluster.is_connected("a"))
    assert (
        fingerprint(authority_of(cluster))
        in cluster.cli("doctor", "--agent-config", folder / "a.yaml").stdout
    )


def test_an_agent_names_a_proxy_that_passes_no_websocket(cluster):
    assert "pass on the Upgrade" in Api(cluster.url).raw("GET", "/agent-tunnel").json()["error"]["error"]
    with contextlib.closing(Tunnel(cluster.port)) as proxy:
        proxy.reply = b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n"
        agent = cluster.start_agent("a", master_host=proxy.address)
        wait_for(lambda: agent.alive() and f"WebSocket to http://{proxy.address}/agent-tunnel" in agent.log())
        proxy.reply = None
        wait_for(lambda: agent.alive() and cluster.is_connected("a"))


def test_the_message_says_how_to_move_an_agent_to_another_cluster(cluster, postgres, folder):
    cluster.add_agent().stop()
    (folder / "other").mkdir()
    with contextlib.closing(Cluster(postgres, folder / "other")) as other:
        agent = cluster.start_agent("a", master_host=f"127.0.0.1:{other.port}")
        [pin] = wait_for(lambda: re.findall(r"delete (\S+) and start", agent.log()))
        agent.stop()
        (folder / pin).unlink()
        agent.start()
        wait_for(lambda: other.is_connected("a"))


def test_an_enrolled_agent_learns_the_authority_by_its_key_alone(cluster, folder):
    cluster.add_agent()
    cluster.stop_agent()
    (folder / "state-a/authority.crt").unlink()
    cluster.add_agent(security={"agent_token": ""}, python=str(STAND_IN_BOARD))
    assert cluster.api.launch(cluster.logs).running().view("request").ok


def test_the_routes_for_agents_take_no_plain_http(cluster, folder):
    cluster.add_agent().stop()
    key = (folder / "state-a/key").read_text().strip()
    headers = {"Tbhub-Protocol": str(PROTOCOL), "Tbhub-Agent-Id": "a", "Tbhub-Agent-Key": key}
    assert "needs TLS" in Api(cluster.url).raw("GET", "/agent-link", headers).text
    assert Api(cluster.url).raw("POST", "/agent-feed", headers, json={}).status_code == 401
