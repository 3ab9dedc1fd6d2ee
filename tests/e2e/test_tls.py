import contextlib
import shutil
from pathlib import Path

import psutil
import pytest

from harness import browser
from harness.api import Api
from harness.cluster import PASSWORD, Cluster, run_cli
from harness.postgres import Postgres
from harness.runs import write_run
from harness.system import STAND_IN_BOARD, free_port, wait_for
from harness.tls import Authority, nginx, served_certificate, site_from_manual


@pytest.fixture
def authority(folder):
    return Authority(folder)


@pytest.fixture
def cluster(make_cluster, authority):
    return make_cluster(ca=authority.cert, security={"tls": authority.issue()})


def trusting(authority, **more):
    return {"python": str(STAND_IN_BOARD), "security": {"tls": {"master_cert": str(authority.cert), **more}}}


def gateway_port(agent):
    [port] = [
        c.laddr.port for c in psutil.Process(agent.process.pid).net_connections() if c.status == "LISTEN"
    ]
    return port


def test_clients_the_link_and_the_gateway_are_encrypted(cluster, authority, folder):
    agent = cluster.add_agent(**trusting(authority))
    board = cluster.api.launch(cluster.logs).running()
    assert board["url"].startswith("https://")
    body = bytes(range(256)) * 200
    assert board.view("echo", "POST", data=body).content == body
    assert len(board.view("flood", stream=True).raw.read(1 << 22)) == 1 << 22
    assert served_certificate(gateway_port(agent)) in (folder / "state-a/gateway.pem").read_text()
    assert "speaks only TLS" in Api(f"http://127.0.0.1:{gateway_port(agent)}").raw("GET", "/").text

    assert "with --cert" in run_cli(folder, "login", cluster.url, input=f"yes\n{PASSWORD}").stderr
    assert run_cli(folder, "login", cluster.url, "--cert", authority.cert, input=PASSWORD).returncode == 0
    assert board["name"] in run_cli(folder, "list").stdout


def test_an_agent_verifies_its_master(cluster, authority, folder):
    for name, settings in (
        ("unknown", {"security": {"tls": {"enabled": True}}}),
        ("other", trusting(Authority(folder, "other"))),
        ("misnamed", trusting(authority, master_cert_name="elsewhere.example.org")),
    ):
        agent = cluster.start_agent(name, **settings)
        wait_for(lambda agent=agent: "certificate" in agent.log())
    assert cluster.api.get("/agents")["agents"] == []


def test_a_new_certificate_is_taken_up_and_a_broken_one_is_not(cluster, authority, folder):
    cluster.add_agent(**trusting(authority))
    board = cluster.api.launch(cluster.logs).running()
    old, new = served_certificate(cluster.port), authority.issue("next")
    shutil.copy(new["cert"], folder / "server.crt")
    wait_for(lambda: "server.crt" in cluster.master.log())
    assert served_certificate(cluster.port) == old
    shutil.copy(new["key"], folder / "server.key")
    wait_for(lambda: served_certificate(cluster.port) == Path(new["cert"]).read_text())
    assert board.view("request").ok and len(board.allocations()) == 1


def test_one_agent_cannot_pose_as_another(cluster, authority):
    honest = cluster.add_agent(**trusting(authority))
    twin = cluster.start_agent("twin", agent_id="a", **trusting(authority))
    wait_for(lambda: "tbhub agent forget" in twin.log())
    twin.kill()

    # This one sends the master to the first one's gateway, whose certificate is not the one that it named.
    gateway = {"listen_address": "127.0.0.2", "port": free_port(), "advertised_host": "127.0.0.1"}
    honest.stop()
    cluster.add_agent(
        "a", gateway={"listen_address": "127.0.0.1", "port": gateway["port"]}, **trusting(authority)
    )
    cluster.add_agent("b", gateway=gateway, **trusting(authority))
    answer = cluster.api.launch(cluster.logs, resources={"agent": "b"}).running().view("request")
    assert answer.status_code == 502 and "certificate" in answer.text + cluster.master.log()


def test_the_databases_tls_is_used_if_offered_and_required_of_another_host(postgres, authority, folder):
    with contextlib.closing(Postgres(tls=authority.issue())) as server:
        with contextlib.closing(Cluster(server, folder)) as cluster:
            ours = "pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name = 'tbhub'"
            assert server.sql("postgres", f"SELECT bool_and(ssl) FROM {ours}") == "t"
    # This is loopback too, by a name that the master takes for another machine's.
    cluster.write_config("far", {"db": {**postgres.new_database(), "host": "::ffff:127.0.0.1"}})
    assert "set db.ssl_mode: disable" in cluster.cli("doctor", "--master-config", folder / "far.yaml").stdout


def test_behind_nginx_as_the_manual_has_it(make_cluster, authority, folder):
    port, tls = free_port(), authority.issue()
    url = f"https://localhost:{port}"
    cluster = make_cluster(proxy={"board_domain": "boards.localhost", "trusted_proxies": ["127.0.0.5/32"]})
    site = site_from_manual(folder, port, tls, f"127.0.0.1:{cluster.port}")
    for name in "ab":
        write_run(cluster.logs / name)
    with nginx(folder, port, site), browser.new_page(ignore_https_errors=True) as page:
        cluster.add_agent(master_host="127.0.0.1", master_port=port, security=trusting(authority)["security"])
        board = Api(url, cluster.api.token, authority.cert).launch(cluster.logs).running()
        assert board["url"] == url + board.path
        page.goto(board["url"])
        browser.log_in(page)
        page.locator(browser.CHART).first.wait_for()
        assert page.url.startswith(f"https://{board.id}.boards.localhost:{port}/")
        assert all(
            cookie["secure"] and cookie["name"].startswith("__Host-") for cookie in page.context.cookies()
        )

        forged = {"X-Forwarded-For": "10.9.9.9", "X-Forwarded-Host": "forged.example.org"}
        for way in (url, cluster.url):
            made = Api(way, cluster.api.token, authority.cert).request(
                "POST", f"/tensorboards/{board.id}/shares", headers=forged
            )
            assert made.json()["url"].startswith(way)
        assert (
            Api(url, ca=authority.cert).raw("GET", made.json()["url"].removeprefix(cluster.url)).is_redirect
        )
        assert Api(url, ca=authority.cert).raw("GET", "/metrics").status_code == 401
    logged = (folder / "tbhub.log").read_text()
    assert "GET /share" in logged and made.json()["key"] not in logged and "ticket=" not in logged
    assert {entry["address"] for entry in cluster.api.audit()} == {"127.0.0.1"}
