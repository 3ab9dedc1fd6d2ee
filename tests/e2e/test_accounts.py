"""Users, tokens, share links and the audit trail."""

import contextlib
import csv
import http.client
import io
import json
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

from harness.api import Api
from harness.cluster import PASSWORD
from harness.system import STAND_IN_BOARD, wait_for

pytestmark = [pytest.mark.tsan, pytest.mark.asan_short]

NAVIGATION = {"Accept": "text/html"}


def log_in_from(cluster, address, name, password, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", cluster.port, source_address=(address, 0))
    connection.request(
        "POST", "/api/v1/auth/login", json.dumps({"username": name, "password": password}), headers
    )
    with connection.getresponse() as response:
        connection.close()
        return response


def test_a_user_from_creation_to_deactivation(quick_cluster):
    cluster = quick_cluster
    assert (
        cluster.cli("user", "create", "ada", "--display-name", "Ada", input="first-secret\n").returncode == 0
    )
    ada, elsewhere = (cluster.api.log_in("ada", "first-secret") for _ in range(2))
    own = {"TBHUB_MASTER": cluster.url, "TBHUB_TOKEN": ada.token}
    token = Api(
        cluster.url, cluster.cli("token", "create", "ci", "--for", "2d", environment=own).stdout.strip()
    )
    assert "ci" in cluster.cli("token", "list", environment=own).stdout
    board = token.launch(cluster.logs).running()
    guest = board.seen_by(Api(cluster.url, board.share()["key"]))

    assert cluster.cli("user", "change-password", environment=own, input="second-secret\n").returncode == 0
    assert [api.request("GET", "/me").status_code for api in (ada, elsewhere, token)] == [200, 401, 200]
    assert log_in_from(cluster, "127.0.0.1", "ada", "first-secret").status == 401
    assert "only your own" in cluster.cli("user", "edit", "ada", "--admin", environment=own).stderr

    assert cluster.cli("user", "deactivate", "ada").stdout == "Deactivated ada\n"
    assert board.seen_by(cluster.api).ended() == "idle"
    assert "deactivated" in board.seen_by(cluster.api).view("request").text
    assert log_in_from(cluster, "127.0.0.1", "ada", "second-secret").status == 403
    assert cluster.cli("user", "activate", "ada").returncode == 0
    assert [ada.request("GET", "/me").status_code, board.view().status_code, guest.view().status_code] == [
        401
    ] * 3
    assert board.seen_by(cluster.api.log_in("ada", "second-secret")).view("request").ok


def test_an_admins_reset_of_a_password_ends_the_users_tokens(cluster):
    ada = cluster.api.add_user("ada")
    token = Api(cluster.url, ada.post("/tokens", {"description": "ci"})["token"])
    for short in ("7 chars", "\u00e9" * 7):
        refused = cluster.cli("user", "change-password", "ada", input=short + "\n")
        assert refused.returncode == 1 and "at least 8 characters" in refused.stderr
    assert token.request("GET", "/me").ok
    assert "tokens" in cluster.cli("user", "change-password", "ada", input="8 chars!\n").stdout
    assert [api.request("GET", "/me").status_code for api in (ada, token, cluster.api)] == [401, 401, 200]


def test_tokens_and_links_expire_and_obey_the_operator(make_cluster):
    cluster = make_cluster(share_links={"max_lifetime": "1d"}, security={"token": {"max_lifespan_days": 2}})
    cluster.add_agent(python=str(STAND_IN_BOARD))
    api = cluster.api
    board = api.launch(cluster.logs).running()
    lasting = Api(cluster.url, board.share()["key"])
    for secret in (api.post("/tokens", {"lifespan": "2s"})["token"], board.share(lifespan="2s")["key"]):
        seen = board.seen_by(Api(cluster.url, secret))
        wait_for(lambda seen=seen: seen.view("request").status_code == 401)
    assert "max_lifespan_days" in api.refusal("POST", "/tokens", {"lifespan": "3d"})[1]
    assert "max_lifetime" in cluster.cli("share", board.id, "--for", "7d").stderr
    assert board.seen_by(lasting).view("request").ok

    cluster.master.stop()
    cluster.start_master(share_links={"enabled": False})
    assert "forbids" in cluster.cli("share", board.id).stderr
    assert board.seen_by(lasting).view("request").status_code == 401


@pytest.mark.parametrize("way", ["logout", "token", "share", "membership", "deactivation"])
def test_revocation_ends_open_streams(quick_cluster, way):
    cluster, admin = quick_cluster, quick_cluster.api
    ada = admin.add_user("ada")
    workspace = admin.add_workspace("lab", ada="viewer")
    board = admin.launch(cluster.logs, workspace="lab").running()
    token, share = ada.post("/tokens"), board.share()
    secret = {"token": token["token"], "share": share["key"]}.get(way, ada.token)
    requests_made = [
        f"POST {board.path}echo HTTP/1.1\r\nTransfer-Encoding: chunked",
        f"GET {board.path}upgrade HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: websocket",
        *([] if way == "share" else [f"GET /api/v1/tasks/{board.id}/logs?follow=true HTTP/1.1"]),
    ]
    streams = [socket.create_connection(("127.0.0.1", cluster.port), timeout=10) for _ in requests_made]
    for stream, head in zip(streams, requests_made):
        stream.sendall(f"{head}\r\nHost: hub\r\nAuthorization: Bearer {secret}\r\n\r\n".encode())
        assert stream.recv(12) in (b"HTTP/1.1 200", b"HTTP/1.1 101")

    {
        "logout": lambda: ada.post("/auth/logout"),
        "token": lambda: ada.call("DELETE", f"/tokens/{token['tokenId']}"),
        "share": lambda: cluster.cli("share", "revoke", board.id, share["share"]["id"]),
        "membership": lambda: admin.call("DELETE", f"/workspaces/{workspace}/members/ada"),
        "deactivation": lambda: admin.call("PATCH", f"/users/{ada.id}", {"active": False}),
    }[way]()
    assert board.seen_by(Api(cluster.url, secret)).view("request").status_code in (401, 404)
    for stream in streams:
        with stream, contextlib.suppress(ConnectionResetError):
            while stream.recv(65536):
                pass


def test_guessing_is_slowed_without_locking_the_user_out(cluster):
    browser = {"User-Agent": "Mozilla/5.0"}
    cookies = log_in_from(cluster, "127.0.0.2", "admin", PASSWORD, **browser).headers.get_all("Set-Cookie")
    [known] = [cookie.partition(";")[0] for cookie in cookies if cookie.startswith("tbhub-known")]
    with ThreadPoolExecutor(8) as pool:
        guesses = pool.map(lambda n: log_in_from(cluster, "127.0.0.2", "admin", str(n)).status, range(30))
    assert sorted(guesses) == [401] * 10 + [429] * 20
    # Unless this were refused too, the limit would tell a guesser nothing less.
    forged = {"X-Forwarded-For": "10.1.2.3"}
    assert log_in_from(cluster, "127.0.0.2", "admin", PASSWORD, **forged).status == 429
    assert log_in_from(cluster, "127.0.0.3", "admin", PASSWORD).status == 200
    assert log_in_from(cluster, "127.0.0.2", "admin", PASSWORD, Cookie=known, **browser).status == 200
    assert len(cluster.api.audit("action=login.failed")) == 10


def test_a_share_link_wakes_its_board_and_opens_nothing_else(quick_cluster):
    cluster = quick_cluster
    board = cluster.api.launch(cluster.logs, idle_timeout="1s")
    other = cluster.api.launch(cluster.logs).running()
    link = cluster.cli("share", board["name"], "--for", "7d", "--name", "reviewers").stdout.strip()
    assert board.ended() == "idle"
    with requests.Session() as guest:
        guest.trust_env = False
        assert guest.get(link).url == cluster.url + board.path
        seen = guest.get(f"{cluster.url}{board.path}seen").text
        key = link.rpartition("=")[2]
        assert key not in seen and key not in cluster.master.log()
        beat = guest.post(f"{cluster.url}{board.path}_tbhub/heartbeat", headers={"Origin": cluster.url})
        assert beat.ok and str(cluster.logs) not in beat.text
        for path in (other.path, f"/api/v1/tensorboards/{board.id}", "/api/v1/me"):
            for headers in ({"Cookie": f"tbhub-share={key}; auth={key}"}, {"Authorization": f"Bearer {key}"}):
                assert guest.get(cluster.url + path, headers=headers).status_code == 401

        board.act("kill")
        page = guest.get(link, headers=NAVIGATION)
        assert page.status_code == 410 and "<button" not in page.text and "admin" not in page.text
        [listed] = cluster.cli("share", "list", board.id).stdout.splitlines()[1:]
        assert "reviewers" in listed
        assert cluster.cli("share", "revoke", board.id, listed.split()[0]).returncode == 0
        assert "expired or was revoked" in guest.get(link, headers=NAVIGATION).text


def test_a_viewer_cannot_pass_an_experiment_on(quick_cluster):
    admin = quick_cluster.api
    ada = admin.add_user("ada")
    admin.add_workspace("lab", ada="viewer")
    admin.add_workspace("other", ada="editor")
    experiment = admin.experiment(workspace="lab")
    board = ada.launch_on(experimentIds=[experiment])
    assert board["workspaceId"] == 1
    assert ada.refusal("POST", f"/tensorboards/{board.id}/shares")[0] == 403
    status, message = ada.refusal(
        "POST", "/tensorboards", {"experimentIds": [experiment], "workspace": "other"}
    )
    assert status == 403 and "another workspace" in message
    assert admin.launch_on(experimentIds=[experiment])["workspaceName"] == "lab"


def test_the_audit_trail_tells_who_did_what_and_forgets_in_time(quick_cluster):
    cluster = quick_cluster
    ada = cluster.api.add_user("ada")
    cluster.api.add_workspace("lab", ada="editor")
    board = ada.launch(cluster.logs, workspace="lab")
    share = board.share()
    board.act("kill")
    log_in_from(cluster, "127.0.0.9", "typed-my-password", "")
    entries = cluster.api.audit()
    assert [(entry["actor"], entry["action"]) for entry in entries] == [
        ("admin", "login"),
        ("admin", "user.create"),
        ("ada", "login"),
        ("admin", "workspace.create"),
        ("admin", "member.set"),
        ("ada", "board.launch"),
        ("ada", "share.create"),
        ("ada", "board.kill"),
        ("", "login.failed"),
    ]
    assert entries[-1]["address"] == "127.0.0.9" and board.id in entries[-2]["target"]
    assert not any(secret in str(entries) for secret in ("typed-my-password", "their-secret", share["key"]))
    assert len(cluster.cli("audit", "--user", "ada", "--action", "board").stdout.splitlines()) == 3

    cluster.master.stop()
    cluster.start_master(audit={"retention": "1s"})
    wait_for(lambda: not cluster.api.audit())


def test_names_stay_text_in_pages_headers_logs_and_csv(quick_cluster):
    cluster, admin = quick_cluster, quick_cluster.api
    name = """=1+1,"<img src=x onerror='alert(1)'>"""
    broken = name + "\r\nSet-Cookie: forged=1\nforged line"
    for path, body in (
        ("/users", {"user": {"username": broken}, "password": "their-secret"}),
        ("/workspaces", {"name": broken}),
    ):
        assert admin.refusal("POST", path, body)[0] == 400
    user = admin.add_user(name, admin=True)
    admin.add_workspace(name)
    (cluster.logs / broken).mkdir()
    board = user.launch(cluster.logs / broken, workspace=name, description=broken).running()
    board.act("kill")
    user.request("POST", "/tokens", {"description": broken})
    nobody = Api(cluster.url)
    answers = [
        user.raw("GET", path, NAVIGATION)
        for path in ("/", "/device", board.path, f"/proxy/{broken}/", f"/login?redirect=/{broken}")
    ] + [
        nobody.raw("POST", "/login", data={"username": broken}),
        nobody.raw("GET", "/oidc/callback", NAVIGATION, params={"error": broken}),
    ]
    for answer in answers:
        assert "<img" not in answer.text and "forged" not in answer.cookies
    assert "&#60;img" in answers[2].text
    logs = cluster.master.log() + cluster.agents["a"].log() + cluster.cli("logs", board.id).stdout
    for text in (logs, cluster.cli("list", "--all").stdout, cluster.cli("audit").stdout):
        assert "<img" in text and "\nforged line" not in text

    rows = list(csv.DictReader(io.StringIO(cluster.cli("audit", "--csv").stdout)))
    assert len(rows) == len(admin.audit())
    assert {row["actor"] for row in rows} == {"", "admin", "'" + name}


def test_a_session_from_a_link_or_a_code_ends_with_the_token_behind_it(cluster):
    made = cluster.api.post("/tokens")
    token, nobody = Api(cluster.url, made["token"]), Api(cluster.url)
    ticket = token.post("/auth/tickets")["ticket"]
    linked = Api(cluster.url, nobody.raw("GET", f"/login?ticket={ticket}").cookies["auth"])
    device = nobody.post("/auth/device")
    assert linked.raw("POST", "/device", data={"code": device["userCode"]}).ok
    coded = Api(cluster.url, nobody.post("/auth/device/token", {"deviceCode": device["deviceCode"]})["token"])
    assert linked.get("/me") == coded.get("/me")
    cluster.api.call("DELETE", f"/tokens/{made['tokenId']}")
    assert [api.request("GET", "/me").status_code for api in (linked, coded)] == [401, 401]


def test_an_admin_cannot_lock_themselves_out(cluster):
    for arguments in (["edit", "admin", "--sso"], ["edit", "admin", "--no-admin"], ["deactivate", "admin"]):
        assert "without an admin" in cluster.cli("user", *arguments).stderr
    assert "no single sign-on" in cluster.cli("user", "create", "ada", "--sso").stderr
