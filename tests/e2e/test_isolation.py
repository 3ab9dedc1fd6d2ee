"""Boards on hosts of their own, in Chromium."""

from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from harness import browser
from harness.api import Api
from harness.runs import write_run
from harness.system import STAND_IN_BOARD, free_port, wait_for
from harness.tls import Authority

DOMAIN = "boards.localhost"
BROWSER = {"User-Agent": "Mozilla/5.0", "Accept": "text/html"}

# Runs as a board's own code, and returns what it got.
MISCHIEF = """async ({master, other, otherId, token}) => {
  const got = [];
  const settled = (element) => new Promise((done) => {
    element.onload = element.onerror = done;
    document.body.append(element);
  });
  const targets = [`${master}/api/v1/me`, `${master}/proxy/${otherId}/script`, `${other}/script`,
                   "/api/v1/me", `/proxy/${otherId}/script`];
  for (const url of targets) {
    await fetch(url, {credentials: "include"}).then((reply) => reply.ok && got.push(`read ${url}`), () => {});
    await settled(Object.assign(document.createElement("script"), {src: url}));
    if (self.loot) got.push(`ran ${url}`);
    delete self.loot;
  }
  const kill = `${master}/api/v1/tensorboards/${otherId}/kill`;
  for (const url of [kill, `${master}/logout`, `${other}/request?posted`]) {
    await fetch(url, {method: "POST", mode: "no-cors", credentials: "include"}).catch(() => {});
  }
  await settled(Object.assign(document.createElement("iframe"), {src: `${other}/request?framed`}));
  await navigator.serviceWorker.register("/script").then(() => got.push("service worker"), () => {});
  if (document.cookie) got.push(document.cookie);
  for (const name of ["auth", "__Host-auth"]) {
    for (const domain of ["", "; Domain=boards.localhost"]) {
      document.cookie = `${name}=${token}; Path=/; Secure${domain}`;
    }
  }
  await fetch("/hops");
  return got;
}"""


def own_origin(cluster, board):
    return f"{urlsplit(cluster.url).scheme}://{board.id}.{DOMAIN}:{cluster.port}"


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_hostile_board_gets_nowhere(make_cluster, folder, scheme):
    port = free_port()
    # The worst case: the master is a neighbour of the boards, so the browser sends its cookie along.
    master = f"{scheme}://hub.{DOMAIN}:{port}"
    config = {"port": port, "external_url": master, "proxy": {"board_domain": DOMAIN}}
    link = {}
    if scheme == "https":
        authority = Authority(folder)
        config.update(ca=authority.cert, security={"tls": authority.issue()})
        link = {"security": {"tls": {"master_cert": str(authority.cert)}}}
    cluster = make_cluster(**config)
    cluster.add_agent(python=str(STAND_IN_BOARD), **link)
    eve = cluster.api.add_user("eve")
    hostile, other = eve.launch(cluster.logs).running(), cluster.api.launch(cluster.logs).running()
    with browser.new_page(ignore_https_errors=True) as page:
        page.goto(master + other.path)
        browser.log_in(page)
        page.wait_for_url(own_origin(cluster, other) + "/")
        page.goto(master + hostile.path)
        assert page.url == own_origin(cluster, hostile) + "/"
        secrets = [cookie["value"] for cookie in page.context.cookies()]
        secrets += [url.split("ticket=")[1][:64] for _, url in page.responses if "ticket=" in url]
        assert len(secrets) == 6

        known = {
            "master": master,
            "other": own_origin(cluster, other),
            "otherId": other.id,
            "token": eve.token,
        }
        assert page.evaluate(MISCHIEF, known) == []
        assert other["state"] == "STATE_RUNNING"
        assert not any(word in other.view("seen").text for word in ("posted", "framed", "/script"))
        assert not any(secret in hostile.view("seen").text for secret in secrets)

        if scheme == "https":
            page.goto(f"{master}/login?ticket={eve.post('/auth/tickets')['ticket']}")
        answer = page.goto(master + "/api/v1/me")
        # Without TLS a neighbour can plant a second cookie, and then neither counts.
        assert answer.json()["user"]["username"] == "admin" if scheme == "https" else answer.status == 401


def test_a_ticket_works_once_and_a_pass_for_one_board(make_cluster):
    cluster = make_cluster(proxy={"board_domain": DOMAIN})
    cluster.add_agent(python=str(STAND_IN_BOARD))
    board, other = (cluster.api.launch(cluster.logs).running() for _ in range(2))
    session, nobody = cluster.api.log_in("admin", "admin-secret"), Api(cluster.url)

    def ticket():
        answer = nobody.raw("GET", board.path + "request?a=1", BROWSER, cookies={"auth": session.token})
        assert answer.headers["Location"].startswith(own_origin(cluster, board) + "/_tbhub/enter?")
        return answer.headers["Location"].removeprefix(own_origin(cluster, board))

    def at(board, path, cookie=""):
        return nobody.raw("GET", path, {"Host": f"{board.id}.{DOMAIN}:{cluster.port}", "Cookie": cookie})

    assert "Set-Cookie" not in at(other, ticket()).headers
    entrance = ticket()
    entered = at(board, entrance)
    assert entered.headers["Location"] == "/request?a=1"
    assert "Set-Cookie" not in at(board, entrance).headers
    cookie = entered.headers["Set-Cookie"].partition(";")[0]
    assert [at(where, "/request", cookie).status_code for where in (board, other)] == [200, 401]
    assert at(board, "/request", f"auth={session.token}").status_code == 401
    assert Api(cluster.url, cookie.partition("=")[2]).raw("GET", board.path).status_code == 401
    assert board.view("request", headers=BROWSER).ok

    cluster.master.stop()
    cluster.start_master()
    wait_for(lambda: at(board, "/request", cookie).ok)
    session.post("/auth/logout")
    assert at(board, "/request", cookie).status_code == 401


def test_tensorboard_works_at_its_own_host_for_users_and_guests(make_cluster, page):
    cluster = make_cluster(proxy={"board_domain": DOMAIN})
    cluster.add_agent()
    # Of two equal curves, either may hide the other.
    write_run(cluster.logs / "a", [3, 2, 1])
    write_run(cluster.logs / "b", [1, 2, 3])
    first, second = (cluster.api.launch(cluster.logs).running() for _ in range(2))
    problems = []
    page.on("console", lambda message: "Content Security" in message.text and problems.append(message.text))
    sizes = []
    for board in (first, second):
        sizes.append(browser.bytes_to_open(page, board.share()["url"]))
        # The script that draws it loads last, and from an address that both boards share.
        wait_for(lambda: browser.has_curve(page))
    assert page.url.startswith(own_origin(cluster, second))
    assert sizes[1] < sizes[0] / 10
    # Leaving the first board's page cuts off whatever it was still loading.
    page.failures[:] = [
        (why, url) for why, url in page.failures if "ABORTED" not in why or first.id not in url
    ]
    assert problems == browser.failed_requests(page) == []

    # A bookmark of the board's own host leads through the login, and back to the same view.
    page.context.clear_cookies()
    page.goto(own_origin(cluster, first) + "/#scalars")
    first.act("kill")
    browser.log_in(page)
    page.get_by_role("button", name="Start it again").click()
    expect(page.locator("tf-scalar-card").first).to_be_visible()
    assert page.url.startswith(own_origin(cluster, first)) and page.url.endswith("#scalars")
