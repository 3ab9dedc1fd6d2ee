"""Views in share links, boards in frames, and uploads in the web UI."""

import contextlib
import html
import json
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from harness.api import Api
from harness.browser import CHART, give_session, has_curve, is_slate, look_at, screenshot
from harness.runs import events, padding, put, write_everything, write_run
from harness.system import ROOT, free_port, is_listening, wait_for
from harness.uploads import board_named, environment_of, files_under, stored_files
from harness.web_ui import fill_dialog, go, press, row

DOMAINS = pytest.mark.parametrize("domain", ["", "boards.localhost"])
ASK_WHO = """(url) =>
  fetch(url + "/api/v1/me", { credentials: "include" }).then((reply) => reply.status, () => "refused")"""


class Framing(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(
            f'<iframe src="{html.escape(self.server.framed)}" width=1200 height=700></iframe>'.encode()
        )

    def log_message(self, *_):
        pass


@pytest.fixture
def site():
    """Another origin. As `localhost` it is another site too, and as 127.0.0.1 it is the master's."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Framing) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield server
        server.shutdown()


def framed(page, site, url, host="localhost"):
    site.framed = url
    page.goto(f"http://{host}:{site.server_port}/")
    return page.frames[1]


def sees_a_curve(frame):
    expect(frame.locator(CHART).first).to_be_attached()
    wait_for(lambda: has_curve(frame, is_slate))


def is_refused(frame):
    return frame.url.startswith("chrome-error:")


def stranger_in(page):
    return page.context.browser.new_context(viewport={"width": 1280, "height": 800}).new_page()


@DOMAINS
def test_a_share_link_opens_at_the_pins_and_filters_of_its_maker(make_cluster, page, domain):
    cluster = make_cluster(proxy={"board_domain": domain})
    cluster.add_agent()
    for tag in ("loss", "accuracy", "rate"):
        write_run(cluster.logs / "a", tag=tag, filename_suffix=tag)
    board = cluster.api.launch(cluster.logs)
    give_session(page, cluster)
    page.goto(board["url"] + "?smoothing=0.25")
    page.locator("metrics-tag-filter input").fill("loss|rate")
    page.locator("card-view").filter(has_text="rate").first.get_by_role("button", name="Pin").click()
    page.wait_for_url(lambda url: "pinnedCards" in url and "tagFilter" in url)
    with page.context.expect_page() as opened:
        go(page.get_by_role("navigation", name="tbhub"), "Share")
    fill_dialog(opened.value, "Create link")
    from_program = cluster.cli("share", page.url).stdout.strip()
    for link in (opened.value.get_by_label("Link to").input_value(), from_program):
        guest = stranger_in(page)
        guest.goto(link)
        expect(guest.locator("metrics-tag-filter input")).to_have_value("loss|rate")
        assert "smoothing=0.25" in guest.url and "key=" not in guest.url
        # TensorBoard hides the pinned cards while it filters tags.
        guest.locator("metrics-tag-filter input").clear()
        expect(guest.locator("metrics-pinned-view card-view")).to_contain_text(["rate"])
    sees_a_curve(guest)
    screenshot(guest, "shared-view")


def test_a_share_link_opens_at_a_view_of_the_runs(cluster, page):
    cluster.add_agent()
    for name in ("kept", "other"):
        write_run(cluster.logs / name)
    board = cluster.api.launch(cluster.logs)
    give_session(page, cluster)
    page.goto(f"{cluster.url}/ui/boards/{board.id}/runs?where=run+~+kept&log=true")
    press(page, "Share")
    fill_dialog(page, "Create link")
    guest = stranger_in(page)
    guest.goto(page.get_by_label("Link to").input_value())
    expect(guest.get_by_text("1 run, 1 ticked")).to_be_visible()
    expect(guest.get_by_label("Log scale")).to_be_checked()
    link = board.share(view='?a="<b>\r\nSet-Cookie: x&key=1#ü')["url"]
    assert link.endswith("&a=%22%3Cb%3E%0D%0ASet-Cookie:%20x#%C3%BC")
    assert (
        "4000 bytes"
        in cluster.api.refusal("POST", f"/tensorboards/{board.id}/shares", {"view": "?" + "a" * 4001})[1]
    )


@DOMAINS
def test_any_page_can_frame_a_ticket_or_a_share_link_and_neither_has_the_session(
    make_cluster, page, site, domain
):
    cluster = make_cluster(proxy={"board_domain": domain})
    cluster.add_agent()
    board = cluster.api.launch(write_run(cluster.logs / "a"))
    give_session(page, cluster)
    ticket = cluster.api.post(f"/tensorboards/{board.id}/frames")["url"]
    for url, host in (
        (ticket, "127.0.0.1"),
        (board.share(view="?smoothing=0#timeseries")["url"], "localhost"),
    ):
        frame = framed(page, site, url, host)
        sees_a_curve(frame)
        assert "/embed/" in frame.url and frame.evaluate("origin") == "null"
        assert frame.evaluate(ASK_WHO, cluster.url) == "refused"
        expect(frame.get_by_role("navigation", name="tbhub")).to_have_text(board["name"])
    assert "smoothing=0" in frame.url
    # Another program on the master's own origin is no exception.
    page.goto(f"{cluster.url}/healthz")
    with page.expect_response(lambda response: "/embed/" in response.url):
        page.evaluate("(src) => (document.body.innerHTML = `<iframe src='${src}'>`)", board["url"])
    sees_a_curve(framed(page, site, ticket))
    screenshot(page, "framed")
    for path in (board.path, "/", f"/ui/boards/{board.id}/runs", "/login"):
        assert is_refused(framed(page, site, cluster.url + path, "127.0.0.1")), path


@DOMAINS
def test_only_listed_pages_frame_a_board_that_needs_a_login(make_cluster, page, site, domain):
    cluster = make_cluster(
        proxy={"board_domain": domain, "frame_ancestors": [f"http://127.0.0.1:{site.server_port}"]}
    )
    cluster.add_agent()
    board = cluster.api.launch(write_run(cluster.logs / "a"))
    give_session(page, cluster)
    frame = framed(page, site, board["url"], "127.0.0.1")
    sees_a_curve(frame)
    assert frame.evaluate(ASK_WHO, cluster.url) == "refused"
    assert is_refused(framed(page, site, frame.url, "localhost"))
    assert is_refused(framed(page, site, cluster.url, "127.0.0.1"))


def test_a_ticket_views_one_board_and_ends_with_its_login(quick_cluster):
    ada, nobody = quick_cluster.api.add_user("ada"), Api(quick_cluster.url)
    board, other = (ada.launch(quick_cluster.logs / name).running() for name in "ab")
    path = ada.post(f"/tensorboards/{board.id}/frames")["url"].removeprefix(quick_cluster.url)
    ticket = path.split("/")[-2]
    assert nobody.raw("GET", path + "request").ok
    assert str(quick_cluster.logs) not in nobody.raw("POST", path + "_tbhub/heartbeat").text
    assert nobody.raw("GET", path.replace(board.id, other.id) + "request").status_code == 404
    assert nobody.raw("GET", path.replace(ticket, ada.token) + "request").status_code == 404
    for route in ("/api/v1/me", board.path + "request"):
        assert Api(quick_cluster.url, ticket).raw("GET", route).status_code == 401
    ada.post("/auth/logout")
    assert "has expired" in nobody.raw("GET", path + "request").text
    assert ticket not in quick_cluster.master.log() + quick_cluster.agents["a"].log()


@pytest.mark.heavy(part="frameworks")
def test_jupyterlab_shows_a_board_with_third_party_cookies_blocked(keeping, laptop, page):
    cluster = keeping()
    write_run(laptop / "runs/a")
    cell = {"cell_type": "code", "id": "a", "metadata": {}, "outputs": [], "execution_count": None}
    cell["source"] = "import tbhub\ntbhub.Client().upload('runs', name='paper').show(height=520)"
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    notebook = put(
        laptop / "n.ipynb",
        json.dumps({"cells": [cell], "metadata": kernel, "nbformat": 4, "nbformat_minor": 5}).encode(),
    )
    port = free_port()
    offline = [
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    command = [
        ROOT / "build/jupyter-venv/bin/jupyter-lab",
        "--allow-root",
        "--no-browser",
        f"--port={port}",
        "--IdentityProvider.token=t",
        *offline,
    ]
    with contextlib.ExitStack() as stack:
        lab = stack.enter_context(subprocess.Popen(command, cwd=laptop, env=environment_of(cluster)))
        stack.callback(lab.terminate)
        wait_for(lambda: is_listening(port))
        restrictions = {
            "enableThirdPartyCookieRestriction": True,
            "disableThirdPartyCookieMetadata": True,
            "disableThirdPartyCookieHeuristics": True,
        }
        page.context.new_cdp_session(page).send("Network.setCookieControls", restrictions)
        page.goto(f"http://localhost:{port}/lab/tree/n.ipynb?token=t")
        expect(page.get_by_text("| Idle")).to_be_visible()
        page.get_by_text("import tbhub").click()
        page.keyboard.press("Control+Enter")
        sees_a_curve(page.frame_locator("iframe[title=paper]"))
        screenshot(page, "jupyterlab")
        page.keyboard.press("Control+s")
        wait_for(lambda: "/embed/" in notebook.read_text())
    assert cluster.api.token not in notebook.read_text()
    assert [cookie for cookie in page.context.cookies() if cookie["domain"] == "127.0.0.1"] == []


def drop(page, folder):
    session = page.context.new_cdp_session(page)
    for kind in ("dragEnter", "dragOver", "drop"):
        data = {"items": [], "files": [str(folder)], "dragOperationsMask": 1}
        session.send("Input.dispatchDragEvent", {"type": kind, "x": 300, "y": 300, "data": data})


def test_a_folder_is_dropped_added_to_frozen_and_deleted_in_the_web_ui(keeping, laptop, page):
    cluster = keeping()
    write_everything(laptop / "all")
    growing = put(laptop / "a/tfevents", events([1]) + padding(9 << 20))
    put(laptop / "a/w.pt.trace.json", bytes(9 << 20))
    wanted = files_under(laptop)
    put(laptop / "a/model.pt", b"weights")
    give_session(page, cluster)
    page.goto(cluster.url)
    expect(page.get_by_text("You have no boards yet")).to_be_visible()
    drop(page, laptop)
    expect(page.get_by_role("dialog")).to_contain_text(f"{len(wanted)} files")
    screenshot(page, "upload-dialog")
    fill_dialog(page, "Upload", Name="paper")
    board = board_named(cluster.api, "paper")
    assert stored_files(cluster, board) == wanted

    go(page, "Uploads")
    expect(page.get_by_text(f"pip install {cluster.url}/python/tbhub-")).to_be_visible()
    put(growing, growing.read_bytes() + events([2], 1))
    with page.expect_file_chooser() as chooser:
        press(page, "Choose a folder")
    chooser.value.set_files(laptop)
    fill_dialog(page, "Upload", Name="paper")
    assert board.scalars("a") == [1, 2]
    press(page, "Snapshot")
    fill_dialog(page, "Take snapshot", Name="table-2")
    expect(page.get_by_role("heading", level=1)).to_have_text("table-2")
    look_at(page, f"{cluster.url}/ui/uploads", "uploads")
    page.set_viewport_size({"width": 1280, "height": 800})
    press(page, "Delete paper")
    expect(page.get_by_role("dialog")).to_contain_text("may be their only copy")
    fill_dialog(page, "Delete")
    expect(row(page, "uploaded")).to_have_count(0)
    assert stored_files(cluster, board) == {} and board_named(cluster.api, "table-2").scalars("a") == [1, 2]
    assert page.errors == []
