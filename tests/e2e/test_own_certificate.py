"""A master with no certificate configured, as users on other machines meet it."""

import contextlib

import pytest

from harness import browser, network
from harness.api import Api
from harness.cluster import PASSWORD, Cluster, run_cli
from harness.determined import Determined
from harness.jobs import shell, submit
from harness.runs import write_run
from harness.system import wait_for
from harness.tls import Authority, fingerprint, served_certificate


@pytest.fixture
def address():
    """One of this machine's that is not loopback, so that the master takes its callers for remote."""
    if not network.available():
        pytest.skip("needs root and iproute2")
    with contextlib.closing(network.Network()) as made:
        yield made.outside.address


def make_remote(make, address, **config):
    cluster = make(listen_address="0.0.0.0", **config)
    cluster.plain, cluster.secure = (f"{scheme}://{address}:{cluster.port}" for scheme in ("http", "https"))
    cluster.authority = cluster.folder / "ca.crt"
    cluster.authority.write_text(Api(cluster.plain).raw("GET", "/ca.crt").text)
    cluster.fingerprint = fingerprint(cluster.authority.read_text())
    return cluster


@pytest.fixture
def cluster(make_cluster, address):
    return make_remote(make_cluster, address)


def test_plain_http_from_elsewhere_is_refused_or_sent_to_tls(cluster):
    remote = Api(cluster.plain, cluster.api.token)
    for method, path in ("GET", "/api/v1/me"), ("POST", "/api/v1/auth/login"), ("GET", "/proxy/x/"):
        refusal = remote.raw(method, path, {"X-Forwarded-Proto": "https", "X-Forwarded-For": "127.0.0.1"})
        assert refusal.status_code == 426
        assert all(way in refusal.text for way in ("https://", "trusted_proxies", "allow_plain_http"))
    assert remote.raw("GET", "/metrics").status_code == 426
    assert remote.raw("GET", "/healthz").ok and remote.raw("GET", "/readyz").ok

    page = {"Accept": "text/html"}
    assert remote.raw("GET", "/login?next=/a", page).headers["Location"] == f"{cluster.secure}/login?next=/a"
    # A proxy that ends TLS would get the redirect back for ever.
    assert remote.raw("GET", "/", {**page, "X-Forwarded-Proto": "https"}).status_code == 426

    assert Api(cluster.secure, cluster.api.token, cluster.authority).get("/me")["user"]["admin"]
    assert cluster.fingerprint in cluster.master.log()
    assert "PRIVATE" not in cluster.authority.read_text() + cluster.master.log()


def test_an_operator_may_allow_plain_http_to_all_or_to_a_proxy(cluster, address):
    for change in {"proxy": {"trusted_proxies": [address]}}, {"security": {"allow_plain_http": True}}:
        assert "unsafe: security.allow_plain_http" not in cluster.master.log()
        cluster.master.stop()
        cluster.config.pop("proxy", None)
        cluster.start_master(**change)
        assert Api(cluster.plain, cluster.api.token).raw("GET", "/api/v1/me").ok
    assert "unsafe: security.allow_plain_http" in cluster.master.log()
    logged_in = run_cli(cluster.folder, "login", cluster.plain, input=PASSWORD)
    assert logged_in.returncode == 0 and "has no TLS" in logged_in.stderr


def test_a_restart_and_a_second_master_keep_the_certificate(make_cluster):
    cluster = make_cluster()
    served = served_certificate(cluster.port)
    cluster.master.stop()
    cluster.start_master()
    assert served_certificate(cluster.port) == served == served_certificate(cluster.add_master().port)


def test_login_shows_the_fingerprint_once_and_pins_it(cluster, postgres, folder):
    def log_in(*arguments, answers=""):
        return run_cli(folder, "login", cluster.plain, *arguments, input=f"{answers}{PASSWORD}\n")

    unasked = log_in()
    assert (
        unasked.returncode == 1
        and cluster.fingerprint in unasked.stderr
        and "--fingerprint" in unasked.stderr
    )
    assert "not the one that you gave" in log_in("--fingerprint", "ab" * 32).stderr
    assert not [entry for entry in cluster.api.audit() if entry["address"] != "127.0.0.1"]

    assert f"Logged in to {cluster.secure} as admin" in log_in(answers="yes\n").stdout
    again = log_in()
    assert (again.returncode, again.stderr) == (0, "")
    for master in [], ["--master", cluster.plain]:
        assert "admin" in run_cli(folder, "user", "list", *master).stdout

    cluster.master.stop()
    (folder / "other").mkdir()
    with contextlib.closing(
        Cluster(postgres, folder / "other", port=cluster.port, listen_address="0.0.0.0")
    ) as other:
        assert "not trusted" in run_cli(folder, "list").stderr
        assert "another authority than at your last login" in log_in(answers="yes\n").stderr
        theirs = fingerprint(Api(other.url).raw("GET", "/ca.crt").text)
        as_openssl_shows_it = ":".join(theirs[i : i + 2] for i in range(0, 64, 2)).upper()
        assert log_in("--fingerprint", as_openssl_shows_it).returncode == 0


def test_one_answer_pins_every_master_in_a_list(cluster, address, folder):
    second = cluster.add_master(listen_address="0.0.0.0")
    second.stop()
    both = f"{address}:{second.port},{address}:{cluster.port}"
    assert run_cli(folder, "login", both, input=f"yes\n{PASSWORD}\n").returncode == 0
    second.start()
    second.wait()
    cluster.master.stop()
    wait_for(lambda: "admin" in run_cli(folder, "user", "list").stdout)


def test_a_list_does_not_replace_a_pin(cluster, postgres, address, folder):
    assert run_cli(folder, "login", cluster.secure, input=f"yes\n{PASSWORD}\n").returncode == 0
    (folder / "other").mkdir()
    with contextlib.closing(Cluster(postgres, folder / "other", listen_address="0.0.0.0")) as other:
        run_cli(folder, "login", f"{address}:{other.port},{cluster.secure}", input=f"yes\n{PASSWORD}\n")
    assert "not trusted" not in run_cli(folder, "list", "--master", cluster.secure).stderr


def test_a_pin_gives_way_to_the_operators_certificate_only_by_consent(cluster, address, folder):
    assert run_cli(folder, "login", cluster.secure, input=f"yes\n{PASSWORD}\n").returncode == 0
    authority = Authority(folder)
    cluster.master.stop()
    cluster.start_master(security={"tls": authority.issue(names=f"IP:{address}")})

    def run(*arguments, answers=""):
        system = {"SSL_CERT_FILE": authority.cert}
        return run_cli(folder, *arguments, environment=system, input=f"{answers}{PASSWORD}\n")

    assert "run `tbhub login`" in run("list").stderr
    assert "was not accepted" in run("login").stderr
    assert "leave out --fingerprint" in run("login", "--fingerprint", cluster.fingerprint).stderr
    assert run("login", answers="yes\n").returncode == run("list").returncode == 0


def test_a_token_for_a_bare_host_is_not_sent_in_the_clear(cluster, address):
    variables = {"TBHUB_MASTER": f"{address}:{cluster.port}", "TBHUB_TOKEN": cluster.api.token}
    assert (
        f"{cluster.secure}: its certificate is not trusted"
        in cluster.cli("list", environment=variables).stderr
    )
    assert (
        cluster.cli("list", environment={**variables, "TBHUB_MASTER_CERT_FILE": cluster.authority}).returncode
        == 0
    )


def test_det_works_with_the_downloaded_authority(cluster):
    det = Determined(cluster, DET_MASTER_CERT_FILE=cluster.authority)
    det.environment["DET_MASTER"] = cluster.plain
    assert "allow_plain_http" in det.attempt("user", "login", "admin", answers=f"{PASSWORD}\n").stderr
    det.environment["DET_MASTER"] = cluster.secure
    assert "admin" in det.log_in()("user", "whoami")


def test_a_job_on_a_remote_agent_can_call_the_master(make_job_cluster, address):
    cluster = make_remote(make_job_cluster, address)
    cluster.add_agent(master_host=f"{address}:{cluster.port}")
    call = 'curl -sS --noproxy "*" --cacert "$TBHUB_MASTER_CERT_FILE" "$TBHUB_MASTER/healthz"'
    printed = shell(
        cluster.api, f'echo "$TBHUB_MASTER"; {call}; cmp "$DET_MASTER_CERT_FILE" "$TBHUB_MASTER_CERT_FILE"'
    )
    assert printed.succeeded().printed()[-2:] == [cluster.secure, '{"status":"ok"}']


def test_a_browser_that_accepts_a_boards_host_needs_no_other(make_cluster):
    cluster = make_cluster(proxy={"board_domain": "boards.localhost"})
    for name in "ab":
        write_run(cluster.logs / name)
    cluster.add_agent()
    board = cluster.api.launch(cluster.logs).running()
    with browser.new_page(ignore_https_errors=True) as page:
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(f"https://localhost:{cluster.port}{board.path}")
        browser.log_in(page)
        page.locator(browser.CHART).first.wait_for()
    hosts = {url.split("/")[2] for url in asked if url.startswith("http")}
    assert hosts == {f"localhost:{cluster.port}", f"{board.id}.boards.localhost:{cluster.port}"}
    assert any("/static/tensorboard/" in url for url in asked)


def test_a_job_in_docker_can_call_the_master_on_its_own_machine(make_job_cluster, images):
    if not network.available():
        pytest.skip("needs root and iproute2")
    cluster = make_job_cluster(listen_address="0.0.0.0")
    cluster.add_agent("a", "docker")
    call = """
import os, ssl, urllib.request
trust = ssl.create_default_context(cafile=os.environ["TBHUB_MASTER_CERT_FILE"])
print(urllib.request.urlopen(os.environ["TBHUB_MASTER"] + "/info", context=trust).status)
"""
    assert submit(cluster.api, "python3", "-c", call).succeeded().printed()[-1] == "200"
