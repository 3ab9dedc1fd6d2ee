"""Single sign-on, against a real provider."""

import contextlib
import re
import subprocess
from urllib.parse import parse_qs, urlsplit

import pytest
import requests
from playwright.sync_api import expect

from harness import browser
from harness.api import Api
from harness.cluster import run_cli
from harness.provider import Provider
from harness.system import BINARY, clean_environment

SECRET = "client-secret"


@pytest.fixture
def provider(folder):
    with contextlib.closing(Provider(folder / "provider")) as running:
        running.add_user("ada", ["vision", "operators"])
        yield running


@pytest.fixture
def cluster(make_cluster, provider):
    oidc = {
        "provider": "Example ID",
        "idp_sso_url": provider.issuer,
        "client_id": "tbhub",
        "client_secret": SECRET,
        "allowed_domains": ["example.org"],
        "groups": [{"group": "vision", "workspace": "lab", "role": "editor"}],
        "admin_groups": ["operators"],
    }
    made = make_cluster(oidc=oidc)
    provider.add_client("tbhub", SECRET, made.url + "/oidc/callback")
    return made


def begin(cluster):
    """Returns a browser, and where it is sent."""
    session = requests.Session()
    session.trust_env = False
    return session, session.get(cluster.url + "/oidc/sso", allow_redirects=False).headers["Location"]


def sign_on(cluster, provider, name):
    session, url = begin(cluster)
    return session.get(provider.sign_on(name, url), allow_redirects=False)


def rights(cluster, answer):
    api = Api(cluster.url, answer.cookies["auth"])
    roles = {found["name"]: found["role"] for found in api.get("/workspaces")["workspaces"]}
    return api.get("/me")["user"]["admin"], roles.get("lab")


def test_groups_decide_the_roles_at_each_sign_on(cluster, provider):
    first = sign_on(cluster, provider, "ada")
    assert rights(cluster, first) == (True, "admin")
    provider.set_groups("ada", ["vision"])
    assert rights(cluster, sign_on(cluster, provider, "ada")) == rights(cluster, first) == (False, "editor")
    provider.set_groups("ada", ["others"])
    assert rights(cluster, sign_on(cluster, provider, "ada")) == (False, None)
    assert len(cluster.api.audit("actor=ada@example.org&action=user")) == 3
    assert Api(cluster.url).refusal("POST", "/auth/login", {"username": "ada@example.org"})[0] == 401

    cluster.cli("user", "deactivate", "ada@example.org")
    assert sign_on(cluster, provider, "ada").status_code == 403
    assert SECRET not in cluster.master.log() + str(cluster.api.get("/master/config"))


def test_a_missing_groups_claim_demotes_nobody(cluster, provider):
    assert rights(cluster, sign_on(cluster, provider, "ada")) == (True, "admin")
    cluster.master.stop()
    cluster.start_master(oidc={"groups_attribute_name": "absent"})
    assert rights(cluster, sign_on(cluster, provider, "ada")) == (True, "admin")
    assert "sent no claim 'absent'" in cluster.master.log()


def test_nobody_gets_an_account_unless_the_operator_has_said_who_may(cluster, provider):
    cluster.master.stop()
    del cluster.config["oidc"]["allowed_domains"]
    cluster.start_master()
    refused = sign_on(cluster, provider, "ada")
    assert refused.status_code == 403 and "oidc.allowed_domains" in refused.text
    assert len(cluster.api.get("/users")["users"]) == 1
    assert cluster.cli("user", "create", "ada@example.org", "--sso").returncode == 0
    assert "auth" in sign_on(cluster, provider, "ada").cookies

    cluster.master.stop()
    cluster.start_master(oidc={"required_groups": ["vision"]})
    provider.add_user("bob", ["vision"])
    provider.add_user("eve", ["others"])
    assert [sign_on(cluster, provider, name).status_code for name in ("bob", "eve")] == [303, 403]


def test_a_code_is_good_only_in_the_browser_that_asked_and_once(cluster, provider):
    (ours, our_url), (theirs, their_url) = begin(cluster), begin(cluster)
    callback = provider.sign_on("ada", our_url)
    assert theirs.get(callback).status_code == 403
    [our_state], [their_state] = (parse_qs(urlsplit(url).query)["state"] for url in (our_url, their_url))
    stolen = theirs.get(provider.sign_on("ada", our_url).replace(our_state, their_state))
    assert "identity provider answered" in stolen.text and "auth" not in theirs.cookies
    cookies = ours.cookies.copy()
    assert "auth" in ours.get(callback, allow_redirects=False).cookies
    assert "auth" not in Api(callback).raw("GET", "", cookies=cookies).cookies


def test_a_user_with_a_password_is_taken_over_only_if_an_admin_says_so(cluster, provider):
    local = cluster.api.add_user("ada@example.org")
    assert "belongs to another user" in sign_on(cluster, provider, "ada").text
    assert cluster.cli("user", "edit", "ada@example.org", "--sso").returncode == 0
    assert local.request("GET", "/me").status_code == 401
    assert (
        Api(cluster.url, sign_on(cluster, provider, "ada").cookies["auth"]).get("/me")["user"]["id"]
        == local.id
    )


def test_a_terminal_logs_in_by_a_link_and_a_code(cluster, provider, folder, page):
    command = [BINARY, "login", cluster.url]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=clean_environment(folder), text=True, **pipes) as terminal:
        try:
            link, code = (terminal.stderr.readline().split()[-1] for _ in range(2))
            page.goto(link + "#kept")
            browser.screenshot(page, "login-sso")
            with page.expect_request(re.compile("/api/oidc/auth")) as asked:
                page.get_by_role("link", name="Log in with Example ID").click()
            # The provider's own pages are not unpacked, so the harness plays their part.
            page = page.context.new_page()
            page.goto(provider.sign_on("ada", asked.value.url))
            assert page.url == link + "#kept"
            page.get_by_label("Code").fill("BBBB-BBBB")
            page.keyboard.press("Enter")
            expect(page.get_by_role("alert")).to_contain_text("No terminal waits")
            browser.screenshot(page, "device")
            assert terminal.poll() is None
            page.get_by_label("Code").fill(code.lower().replace("-", " "))
            page.keyboard.press("Enter")
            assert terminal.communicate(timeout=30)[0] == f"Logged in to {cluster.url} as ada@example.org\n"
        finally:
            terminal.kill()
    assert "lab" in run_cli(folder, "workspace", "list").stdout


def test_a_provider_that_is_down_leaves_passwords_working(cluster, provider):
    provider.close()
    answer = Api(cluster.url).raw("GET", "/oidc/sso", {"Accept": "text/html"})
    assert answer.status_code == 503 and provider.url in answer.text
    assert cluster.cli("login", "--user", "admin", input="admin-secret").returncode == 0
