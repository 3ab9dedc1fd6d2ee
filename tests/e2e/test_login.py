import contextlib
import hashlib
import re
from http.client import HTTPSConnection

import pytest

from harness.api import OPENAPI, Api
from harness.cluster import PASSWORD
from harness.system import STAND_IN_BOARD, free_port
from harness.tls import trusting_anybody


def test_every_route_that_is_not_open_needs_a_session(cluster):
    for pattern, item in OPENAPI["paths"].items():
        for method, operation in item.items():
            if method == "parameters" or "security" in operation:
                continue
            for stranger in (Api(cluster.url), Api(cluster.url, "guess")):
                assert stranger.raw(method, re.sub(r"{\w+}", "1", pattern)).status_code == 401, pattern


def test_login_takes_a_password_or_determineds_hash_of_it(cluster):
    nobody = Api(cluster.url)
    hashed = hashlib.sha512(f"GubPEmmotfiK9TMD6Zdw{PASSWORD}".encode()).hexdigest()
    response = nobody.request(
        "POST", "/auth/login", {"username": "admin", "password": hashed, "isHashed": True}
    )
    assert "HttpOnly" in response.headers["Set-Cookie"]
    assert nobody.request("GET", "/me", cookies=response.cookies).json()["user"]["username"] == "admin"
    for name, password in [("admin", "wrong"), ("admin", ""), ("admin", hashed), ("determined", "")]:
        assert nobody.refusal("POST", "/auth/login", {"username": name, "password": password}) == (
            401,
            "invalid credentials",
        )


def test_the_database_holds_no_password_or_token(cluster, postgres):
    dump = postgres.run("pg_dump", cluster.config["db"]["name"])
    assert "$argon2id$" in dump
    assert PASSWORD not in dump and cluster.api.token not in dump


def test_sessions_end_at_logout_and_at_their_time(quick_cluster, postgres):
    cluster = quick_cluster
    board = cluster.api.launch(cluster.logs)
    other = cluster.api.log_in("admin", PASSWORD)
    other.post("/auth/logout")
    assert other.raw("GET", board.path).status_code == 401
    cluster.master.stop()
    postgres.sql(cluster.config["db"]["name"], "UPDATE credentials SET expires_at = now()")
    cluster.start_master()
    assert cluster.api.refusal("GET", "/me")[0] == 401


def test_without_a_configured_password_one_is_made_up(make_cluster, folder):
    cluster = make_cluster(password=None)
    file = folder / "master/admin-password"
    assert file.stat().st_mode & 0o777 == 0o600
    assert str(file) in cluster.master.log() and file.read_text().strip() not in cluster.master.log()
    assert Api(cluster.url).refusal("POST", "/auth/login", {"username": "admin"})[0] == 401


@pytest.mark.parametrize(
    ("wanted", "reached"),
    [
        ("/proxy/x/?a=b", "/proxy/x/?a=b"),
        ("//evil.example", "/"),
        ("/\\evil.example", "/"),
        ("/\t/evil.example", "/"),
        ("https://evil.example", "/"),
        ("/a\r\nX: y", "/"),
    ],
)
def test_the_login_page_leads_only_to_this_site(cluster, wanted, reached):
    form = {"username": "admin", "password": PASSWORD}
    response = Api(cluster.url).raw("POST", "/login", params={"redirect": wanted}, data=form)
    assert (response.status_code, response.headers["Location"]) == (303, reached)


def test_a_ticket_works_once_and_ends_with_its_session(cluster):
    def logs_in(ticket):
        return "auth" in Api(cluster.url).raw("GET", "/login", params={"ticket": ticket}).cookies

    once = cluster.api.post("/auth/tickets")["ticket"]
    reusable = cluster.api.post("/auth/tickets", {"reusable": True})["ticket"]
    assert [logs_in(ticket) for ticket in (once, once, reusable, reusable)] == [True, False, True, True]
    cluster.api.post("/auth/logout")
    assert not logs_in(reusable)


def test_another_origin_cannot_act_with_the_cookie(cluster):
    board = cluster.api.launch(cluster.logs)

    def kill_from(origin):
        options = {"cookies": {"auth": cluster.api.token}, "headers": {"Origin": origin}}
        return Api(cluster.url).request("POST", f"/tensorboards/{board.id}/kill", **options).status_code

    assert [kill_from(origin) for origin in ("http://127.0.0.1:1", "null", cluster.url)] == [403, 403, 200]


def test_a_user_sees_only_their_own_boards(quick_cluster):
    cluster = quick_cluster
    board = cluster.api.launch(cluster.logs).running()
    user = cluster.api.add_user("user")
    assert user.boards() == [] and user.get("/tasks")["allocationIdToSummary"] == {}
    assert user.get("/agents")["agents"][0]["containers"] == {}
    for path in (board.path, f"/api/v1/tensorboards/{board.id}", f"/api/v1/tasks/{board.id}/logs"):
        assert user.raw("GET", path).status_code == 404
    assert user.refusal("DELETE", "/agents/a")[0] == 403
    own = user.launch(cluster.logs)
    assert [listed["id"] for listed in cluster.api.boards()] == [own.id, board.id]


def test_the_gateway_takes_only_the_master(cluster):
    port = free_port()
    cluster.add_agent(python=str(STAND_IN_BOARD), gateway={"port": port})
    board = cluster.api.launch(cluster.logs).running()
    for secret in ("", "guess"):
        headers = {"Tbhub-Allocation": f"{board.id}.1", "Tbhub-Gateway-Secret": secret}
        with contextlib.closing(HTTPSConnection("127.0.0.1", port, context=trusting_anybody())) as gateway:
            gateway.request("GET", "/request", headers={**cluster.api.headers, **headers})
            assert gateway.getresponse().status == 403
