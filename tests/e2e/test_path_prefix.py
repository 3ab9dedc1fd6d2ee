"""tbhub under a path of another site, behind nginx."""

import contextlib
import subprocess

import pytest
import requests
from playwright.sync_api import expect

from harness import browser
from harness.api import Api
from harness.cluster import PASSWORD, run_cli
from harness.provider import Provider
from harness.runs import write_run
from harness.system import ROOT, STAND_IN_BOARD, clean_environment, free_port
from harness.tls import Authority, nginx, site_from_manual
from harness.web_ui import go, press, walk_to_a_shared_comparison

PREFIX = "/Lab/tb"


@pytest.fixture(params=["kept", "stripped"])
def make_site(request, make_cluster, folder):
    """Makes a cluster, whose `link` is its address. nginx refuses whatever lies outside the prefix."""
    with contextlib.ExitStack() as stack:

        def make(**config):
            port, authority = free_port(), Authority(folder)
            link = f"https://localhost:{port}{PREFIX}"
            proxy = {"trusted_proxies": ["127.0.0.5/32"], **config.pop("proxy", {})}
            cluster = make_cluster(external_url=link + "/", proxy=proxy, **config)
            cluster.link, cluster.cert = link, str(authority.cert)
            upstream = f"127.0.0.1:{cluster.port}"
            tls = authority.issue()
            site = site_from_manual(
                folder, port, tls, upstream + ("/" if request.param == "stripped" else "")
            )
            site = site.replace("location / {", f"location / {{ return 418; }} location {PREFIX}/ {{")
            site = site.replace("tbhub.example.org *.boards.example.org", "localhost")
            boards = site_from_manual(folder, port, tls, upstream).replace("example.org", "localhost")
            stack.enter_context(nginx(folder, port, site + boards[boards.index("server {") :]))
            cluster.add_agent(master_host=link, security={"tls": {"master_cert": cluster.cert}})
            return cluster

        yield make
    assert " 418 " not in (folder / "tbhub.log").read_text()


@pytest.mark.parametrize(
    "proxy", [{}, {"board_domain": "boards.localhost"}], ids=["one origin", "board domain"]
)
def test_the_web_uis_whole_story(make_site, proxy):
    cluster = make_site(proxy=proxy)
    with browser.new_page(ignore_https_errors=True) as page:
        walk_to_a_shared_comparison(page, cluster.link, cluster, "process")
        assert page.url == cluster.link + "/ui/cluster"
        if not proxy:
            assert {cookie["path"] for cookie in page.context.cookies()} == {PREFIX}
        page.goto(cluster.link + "/ui/audit")
        assert page.get_by_role("link", name="CSV").get_attribute("href").startswith(PREFIX + "/api/")
        go(page, "admin")
        press(page, "Log out")
        expect(page).to_have_url(cluster.link + "/login")


def test_a_boards_pages_and_redirects(make_site):
    cluster = make_site()
    run = write_run(cluster.logs / "run")
    (run / "vectors.tsv").write_text("1\t2\t3\n4\t5\t6\n7\t8\t0\n")
    (run / "projector_config.pbtxt").write_text('embeddings { tensor_path: "vectors.tsv" }')
    board = cluster.api.launch(run).running()
    assert board["url"] == cluster.link + board.path
    with browser.new_page(ignore_https_errors=True) as page:
        page.goto(board["url"].rstrip("/") + "?tagFilter=loss")
        browser.log_in(page)
        page.locator(browser.CHART).first.wait_for()
        assert page.url.startswith(board["url"] + "?tagFilter=loss")
        page.evaluate("location.hash = 'projector'")
        expect(page.frame_locator("iframe").frame_locator("iframe").get_by_text("Points: 3")).to_be_visible()
        page.evaluate("location.hash = 'timeseries'")
        board.act("kill")
        board.ended()
        page.reload()
        press(page, "Start it again")
        page.locator(browser.CHART).first.wait_for()
        page.goto(cluster.link + "/proxy/nothing/")
        go(page, "See your boards")
        expect(page.get_by_role("heading", name="Boards")).to_be_visible()


def test_a_board_gets_no_cookie_of_the_hosts_other_programs_and_redirects_within_itself(make_site):
    cluster = make_site()
    cluster.add_agent("b", python=str(STAND_IN_BOARD))
    board = cluster.api.launch(cluster.logs, resources={"agent": "b"}).running()
    outside = Api(cluster.link, cluster.api.token, cluster.cert)
    seen = outside.raw("GET", board.path + "request", headers={"Cookie": "wiki=hush", "X-Kept": "kept"}).text
    assert "kept" in seen and "hush" not in seen
    assert outside.raw("GET", board.path + "hops").headers["Location"] == f"{PREFIX}{board.path}elsewhere"


def test_clients_and_sign_on(make_site, folder):
    with contextlib.closing(Provider(folder / "provider")) as provider:
        oidc = {"idp_sso_url": provider.issuer, "client_id": "tbhub", "client_secret": "dummy-secret"}
        cluster = make_site(oidc={**oidc, "allowed_domains": ["example.org"]})
        provider.add_client("tbhub", "dummy-secret", cluster.link + "/oidc/callback")
        provider.add_user("ada")
        with requests.Session() as session:
            session.trust_env, session.verify = False, cluster.cert
            begun = session.get(cluster.link + "/oidc/sso?redirect=/ui/jobs", allow_redirects=False)
            assert (
                session.get(provider.sign_on("ada", begun.headers["Location"])).url
                == cluster.link + "/ui/jobs"
            )

    login = run_cli(folder, "login", cluster.link, "--user", "admin", "--cert", cluster.cert, input=PASSWORD)
    assert f"Logged in to {cluster.link}" in login.stdout, login.stderr
    link = run_cli(folder, "start", write_run(cluster.logs / "run"), "--login-link").stdout.strip()
    [board] = cluster.api.boards()
    entered = Api("", ca=cluster.cert).raw("GET", link)
    assert entered.headers["Location"] == PREFIX + board["serviceAddress"]

    variables = {
        "DET_MASTER": cluster.link,
        "DET_MASTER_CERT_FILE": cluster.cert,
        "DET_USER": "admin",
        "DET_PASS": PASSWORD,
    }
    det = [ROOT / "build/det-venv/bin/det", "tensorboard", "list"]
    assert board["id"] in subprocess.check_output(det, env=clean_environment(folder, **variables), text=True)
