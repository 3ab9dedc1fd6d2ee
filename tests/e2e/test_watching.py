"""A person with a tab open, in Chromium."""

import pytest
from playwright.sync_api import expect

from harness.api import Api
from harness.browser import CHART, bytes_to_open, give_session, has_curve, log_in, screenshot
from harness.runs import events, write_run
from harness.system import wait_for

TIMEOUT = 4


@pytest.fixture
def cluster(make_cluster, page, request):
    made = make_cluster(**getattr(request, "param", {}))
    made.add_agent()
    give_session(page, made)
    return made


def watch(cluster, page, folder="run"):
    board = cluster.api.launch(write_run(cluster.logs / folder), idle_timeout=TIMEOUT)
    page.goto(board["url"])
    expect(page.locator(CHART).first).to_be_attached()
    return board


def set_hidden(page, hidden):
    """Playwright keeps every tab visible, so this does what the browser would."""
    page.evaluate(
        """hidden => {
          const define = (name, value) => Object.defineProperty(Document.prototype, name, {get: () => value});
          define("hidden", hidden);
          define("visibilityState", hidden ? "hidden" : "visible");
          document.dispatchEvent(new Event("visibilitychange"));
        }""",
        hidden,
    )


def refreshes(page):
    page.evaluate("0")  # lets Playwright deliver its events
    return sum(url.endswith("/data/runs") for _, url in page.responses)


def test_a_visible_tab_keeps_its_board_and_a_hidden_one_gets_it_back(cluster, page):
    board = watch(cluster, page)
    before = len(board.allocations())
    clock = cluster.api.launch(cluster.logs, idle_timeout=3 * TIMEOUT)
    assert clock.ended() == "idle"
    assert (board["state"], len(board.allocations())) == ("STATE_RUNNING", before)

    set_hidden(page, True)
    assert board.ended() == "idle"
    assert Api(cluster.url).raw("POST", board.path + "_tbhub/heartbeat").status_code == 401
    assert board["asleep"]
    write_run(cluster.logs / "run/later")
    set_hidden(page, False)
    wait_for(lambda: board["state"] == "STATE_RUNNING")
    expect(page.get_by_text("later").first).to_be_visible(timeout=45000)  # by TensorBoard's own refresh
    expect(page.get_by_role("status")).to_have_count(0)
    assert len(board.allocations()) == before + 1


@pytest.mark.parametrize("cluster", [{"untouched_tab_timeout": "1h"}], indirect=True)
def test_an_untouched_tab_pauses_until_the_next_input(cluster, page):
    page.clock.install()
    board = watch(cluster, page)
    page.clock.fast_forward("01:01:00")
    expect(page.get_by_role("status")).to_contain_text("Paused")
    screenshot(page, "paused")
    assert board.ended() == "idle"
    before = refreshes(page)
    page.clock.fast_forward("05:00")
    assert (refreshes(page), board["asleep"]) == (before, True)
    page.mouse.move(300, 300)
    wait_for(lambda: refreshes(page) > before)
    expect(page.get_by_role("status")).to_have_count(0)


def test_a_tab_whose_board_must_queue_holds_back_its_refresh(cluster, page):
    page.clock.install()
    board = watch(cluster, page)
    set_hidden(page, True)
    assert board.ended() == "idle"
    cluster.api.post("/agents/a/disable")
    page.clock.fast_forward("01:00")
    asked = []
    page.on("request", lambda request: asked.append(request.url.removeprefix(board["url"])))
    set_hidden(page, False)
    expect(page.get_by_role("status")).to_contain_text("to be enabled")
    assert set(asked) == {"_tbhub/heartbeat"}
    before = refreshes(page)
    cluster.api.post("/agents/a/enable")
    wait_for(lambda: refreshes(page) > before)


def test_a_viewers_choice_against_refreshing_stands(cluster, page):
    board = watch(cluster, page)
    page.locator("settings-button button").click()
    expect(page.get_by_label("Reload data")).to_be_checked()
    page.get_by_label("Reload data").uncheck()
    wait_for(lambda: '"autoReload":false' in page.evaluate("localStorage._tb_global_settings"))
    page.goto(board["url"])
    page.locator("settings-button button").click()
    expect(page.get_by_label("Reload data")).not_to_be_checked()


def test_a_bookmark_wakes_its_board_through_login_and_a_master_restart(cluster, page):
    board = cluster.api.launch(write_run(cluster.logs / "run"), idle_timeout=TIMEOUT)
    assert board.ended() == "idle"
    cluster.agents["a"].stop()
    cluster.master.kill()
    cluster.start_master()
    page.context.clear_cookies()
    bookmark = board["url"] + "?tagFilter=lo#timeseries"
    page.goto(bookmark)
    assert board["asleep"]
    log_in(page)
    expect(page.get_by_role("status")).to_contain_text("waiting for an agent")
    cluster.agents["a"].start()
    expect(page.locator(CHART).first).to_be_attached()
    assert page.url == bookmark


def test_an_empty_board_explains_itself_and_turns_into_charts(cluster, page):
    (cluster.logs / "weights").mkdir()
    (cluster.logs / "weights/model.pt").touch()
    board = cluster.api.launch(cluster.logs / "<b>later", cluster.logs / "weights")
    page.goto(board["url"])
    expect(page.get_by_text("<b>later' does not exist yet")).to_be_visible()
    expect(page.get_by_text("none with tfevents in its name")).to_be_visible()
    screenshot(page, "empty")
    (cluster.logs / "weights/events.out.tfevents.1").touch()
    expect(page.get_by_text("hold no summaries yet")).to_be_visible()
    (cluster.logs / "weights/events.out.tfevents.1").write_bytes(events([1, 2]))
    expect(page.locator(CHART).first).to_be_visible()
    expect(page.get_by_text("No charts yet")).to_have_count(0)


def test_a_killed_board_names_who_did_it_and_restarts_at_a_click(cluster, page):
    board = watch(cluster, page)
    board.act("kill")
    expect(page.get_by_role("status")).to_contain_text("killed by admin")
    screenshot(page, "killed-under-a-viewer")
    page.get_by_role("button", name="Details").click()
    page.get_by_role("button", name="Start it again").click()
    expect(page.locator(CHART).first).to_be_attached()


def test_a_progress_page_ends_in_the_cause_of_a_failure(cluster, page):
    cluster.api.post("/agents/a/disable")
    board = cluster.api.launch(cluster.logs, tensorboard_args=["--no_such_flag"])
    page.goto(board["url"])
    expect(page.get_by_role("status")).to_contain_text("to be enabled")
    cluster.api.post("/agents/a/enable")
    expect(page.get_by_text("unrecognized arguments: --no_such_flag")).to_be_visible()


def test_a_second_board_needs_no_script_again(cluster, page):
    write_run(cluster.logs / "a", [3, 2, 1])
    write_run(cluster.logs / "b", [1, 2, 3])
    first, second = (cluster.api.launch(cluster.logs).running() for _ in range(2))
    assert bytes_to_open(page, first["url"]) > 1_500_000
    assert bytes_to_open(page, second["url"]) < 150_000
    wait_for(lambda: screenshot(page, "second-board") or has_curve(page))
