"""The rules of real identity providers, web proxies and database services, on stand-ins."""

import contextlib
import uuid

import pytest
import requests

from harness.api import Api
from harness.cloud_provider import HOST, ISSUER, CloudProvider
from harness.runs import write_run
from harness.system import free_port
from harness.tls import Authority
from harness.tunnel import DatabaseTerminator
from harness.web_proxy import WebProxy

SECRET = "dummy-client-secret"
OPERATORS = str(uuid.UUID(int=1))


@pytest.fixture
def site(make_cluster, folder):
    """Makes a provider of some kind, and a master that can reach it only through HTTPS_PROXY."""
    with contextlib.ExitStack() as stack:

        def make(kind, security=None, **oidc):
            provider = stack.enter_context(contextlib.closing(CloudProvider(folder, kind, SECRET)))
            usual = {"idp_sso_url": ISSUER, "client_id": "tbhub", "client_secret": SECRET}
            cluster = make_cluster(
                oidc={**usual, "allowed_domains": ["example.org", "partner.org"], **oidc},
                security=security or {},
                variables=provider.proxy.variables,
            )
            return cluster, provider

        yield make


def sign_on(cluster, provider, email="ada@example.org", groups=()):
    with requests.Session() as browser:
        browser.trust_env = False
        url = browser.get(cluster.url + "/oidc/sso", allow_redirects=False).headers["Location"]
        return browser.get(provider.sign_on(url, email, groups), allow_redirects=False)


def api_after(cluster, answer):
    assert answer.is_redirect, answer.text
    return Api(cluster.url, answer.cookies["auth"])


def user_after(cluster, answer):
    return api_after(cluster, answer).get("/me")["user"]


@pytest.mark.parametrize("kind", ["okta", "dex", "entra"])
def test_groups_arrive_from_each_provider(site, kind):
    cluster, provider = site(kind, admin_groups=[OPERATORS])
    assert user_after(cluster, sign_on(cluster, provider, groups=[OPERATORS]))["admin"]
    assert set(provider.proxy.asked) == {f"{HOST}:443"}


def test_entra_is_asked_for_the_groups_that_do_not_fit_in_a_token(site):
    cluster, provider = site("entra", admin_groups=[OPERATORS])
    many = [str(uuid.UUID(int=number)) for number in range(2, 1500)]
    assert user_after(cluster, sign_on(cluster, provider, groups=[*many, OPERATORS]))["admin"]
    assert not user_after(cluster, sign_on(cluster, provider, groups=many))["admin"]


def test_entras_group_ids_demote_nobody_whose_rule_has_a_name(site):
    cluster, provider = site("entra", admin_groups=["operators"])
    assert user_after(cluster, sign_on(cluster, provider, groups=["operators"]))["admin"]
    assert user_after(cluster, sign_on(cluster, provider, groups=[OPERATORS] * 201))["admin"]
    assert "only their object IDs" in cluster.master.log()


def test_authentiks_unverified_addresses_count_only_if_the_operator_says_so(site):
    cluster, provider = site("authentik")
    assert "oidc.trust_unverified_email" in sign_on(cluster, provider).json()["error"]["error"]
    cluster.master.stop()
    cluster.start_master(oidc={"trust_unverified_email": True})
    provider.has_user_info = False
    assert user_after(cluster, sign_on(cluster, provider))["username"] == "ada@example.org"


def test_okta_is_asked_whether_an_address_is_verified(site):
    cluster, provider = site("okta")
    provider.is_verified = False
    assert "unverified" in sign_on(cluster, provider).json()["error"]["error"]
    provider.has_user_info = False
    assert "answered 500" in sign_on(cluster, provider).json()["error"]["error"]


def test_without_allowed_domains_only_one_domain_gets_bare_short_names(cluster):
    def short_name(name, **fields):
        user = {"username": name, **fields}
        return cluster.api.post("/users", {"user": user, "password": "dummy-password"})["user"]["shortName"]

    assert short_name("ada@example.org") == "ada"
    assert short_name("bob@partner.org") == "bob-partner.org"
    assert short_name("eve@example.org") == "eve"
    # A user of an earlier release goes by their address.
    short_name("joe@example.org", shortName="joe@example.org")
    assert short_name("Joe@example.org") == "joe-example.org"


def test_a_refusal_has_the_providers_words_but_no_secret(site):
    cluster, provider = site("okta", client_secret="an-old-secret")
    assert (
        "'invalid_client: The secret * has expired.'" in sign_on(cluster, provider).json()["error"]["error"]
    )


def test_only_the_first_domains_people_get_the_folder_of_their_name(site, folder):
    cluster, provider = site("okta", {"allowed_paths": [f"{folder}/logs/{{user}}"]})
    cluster.add_agent()
    run = write_run(cluster.logs / "ada/run")
    guest = api_after(cluster, sign_on(cluster, provider, "ada@partner.org"))
    assert guest.get("/me")["user"]["shortName"] == "ada-partner.org"
    assert guest.refusal("POST", "/tensorboards", {"sources": [str(run)]})[0] == 403
    ada = api_after(cluster, sign_on(cluster, provider, "Ada@example.org"))
    assert ada.launch(run).scalars(".") == [3, 2, 1]
    assert user_after(cluster, sign_on(cluster, provider))["shortName"] == "ada-example.org"

    assert "with the short name bob" in cluster.cli("user", "create", "bob@example.org", "--sso").stdout
    for taken in (["create", "bob", "--sso"], ["edit", "ada@partner.org", "--short-name", "admin"]):
        assert "already names the folders" in cluster.cli("user", *taken).stderr
    assert guest.refusal("PATCH", f"/users/{guest.get('/me')['user']['id']}", {"shortName": "eve"})[0] == 403
    cluster.cli("user", "edit", "ada@partner.org", "--short-name", "guest")
    cluster.master.stop()
    cluster.start_master()
    assert guest.get("/me")["user"]["shortName"] == "guest"


def test_the_command_line_follows_https_proxy(cluster, folder):
    with contextlib.closing(WebProxy(folder, ["hub.example.test"], cluster.port)) as proxy:
        variables = {**proxy.variables, "TBHUB_TOKEN": cluster.api.token}
        far = {**variables, "TBHUB_MASTER": "https://hub.example.test"}
        assert "admin" in cluster.cli("user", "list", environment=far).stdout
        assert proxy.asked == ["hub.example.test:443"]
        assert cluster.cli("list", environment={**variables, "TBHUB_MASTER": cluster.url}).returncode == 0
        closed = {**far, "HTTPS_PROXY": f"http://127.0.0.1:{free_port()}"}
        assert "HTTPS_PROXY applies" in cluster.cli("list", environment=closed).stderr
        broken = cluster.cli(
            "list", environment={**far, "HTTPS_PROXY": "http://ada:hu#sh@127.0.0.1:1"}
        ).stderr
        assert "proxy's URL" in broken and "hu#sh" not in broken


def test_an_answer_of_any_size_arrives_through_a_terminator_of_tls(cluster, folder):
    files = Authority(folder).issue()
    with contextlib.closing(DatabaseTerminator(cluster.config["db"]["port"], **files)) as terminator:
        cluster.master.stop()
        cluster.start_master(db={"port": terminator.server_address[1], "ssl_mode": "require"})
        # libpq's buffer grows for a large row, so it takes many small ones to leave a record half read.
        for count in range(1, 121):
            cluster.api.post("/workspaces", {"name": f"{count:060}"})
            assert len(cluster.api.audit("action=workspace.create&limit=1000")) == count
        cluster.master.stop()
