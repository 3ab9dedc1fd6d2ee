"""Renaming, deleting and a board's title in Chromium, with names that are made of HTML."""

from pathlib import Path

from playwright.sync_api import expect

from harness.browser import CHART, give_session, has_curve, is_slate, screenshot
from harness.runs import write_run
from harness.system import wait_for
from harness.web_ui import fill_dialog, go, press, row

FIRST = "<img src=x onerror=alert(1)> & co"
SECOND = '"></script><b id=injected>ü</b></title>'


def is_only_text(*pages):
    for page in pages:
        assert page.locator("img[src=x], #injected").count() == 0


def test_an_open_board_has_its_name_and_leads_back_and_to_sharing(make_cluster, page):
    cluster = make_cluster(proxy={"board_domain": "boards.localhost"})
    cluster.add_agent()
    run = write_run(cluster.logs / "<i>runs")
    give_session(page, cluster)
    page.goto(cluster.url)
    go(page, "New board")
    page.get_by_label("Folders and buckets").fill(str(run))
    page.get_by_label("Name", exact=True).fill(FIRST)
    with page.context.expect_page() as opened:
        press(page, "Open TensorBoard")
    tab = opened.value
    bar = tab.get_by_role("navigation", name="tbhub")
    expect(tab.locator(CHART).first).to_be_attached()
    wait_for(lambda: has_curve(tab, is_slate))
    expect(tab).to_have_title(FIRST)
    expect(bar).to_contain_text(FIRST + str(run))
    assert tab.locator("tb-webapp").bounding_box() == {"x": 0, "y": 28, "width": 1280, "height": 772}
    assert tab.evaluate("document.documentElement.scrollHeight") == 800
    screenshot(tab, "named-board")

    press(page, "Rename")
    fill_dialog(page, "Save", Name=SECOND, Description=FIRST)
    expect(page.get_by_role("heading", level=1)).to_have_text(SECOND)
    expect(page.get_by_text(FIRST, exact=True).first).to_be_visible()
    # Coming back to the tab sends a heartbeat, which brings the name.
    tab.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    expect(tab).to_have_title(SECOND)
    tab.reload()
    expect(tab).to_have_title(SECOND)

    with page.context.expect_page() as opened:
        go(bar, "Share")
    sharing = opened.value
    fill_dialog(sharing, "Create link")
    guest = page.context.browser.new_context().new_page()
    guest.goto(sharing.get_by_label("Link to").input_value())
    expect(guest.locator(CHART).first).to_be_attached()
    expect(guest).to_have_title(SECOND)
    expect(guest.get_by_role("navigation", name="tbhub")).to_have_text(SECOND + "Runs")
    guest.get_by_role("tab", name="scalars").click()
    expect(guest.locator("#data-location")).to_contain_text(SECOND)
    assert guest.get_by_text(str(cluster.folder)).count() == 0
    screenshot(guest, "named-board-shared")

    go(bar, "← tbhub")
    expect(row(tab, SECOND)).to_contain_text("Running")
    is_only_text(page, tab, sharing, guest)
    assert len(cluster.api.boards()) == 1


def test_experiments_and_trials_are_renamed_and_deleted(quick_cluster, page):
    api = quick_cluster.api
    experiment = api.experiment(FIRST, description="two\nlines", checkpoint_storage=str(quick_cluster.logs))
    kept, unwanted = (api.trial(experiment, name=name) for name in ("kept", FIRST))
    write_run(Path(unwanted["logs"]))
    give_session(page, quick_cluster)
    page.goto(f"{quick_cluster.url}/ui/experiments/{experiment}")

    press(page, "Rename")
    fill_dialog(page, "Save", Name=SECOND)
    expect(page.get_by_role("heading", level=1)).to_have_text(SECOND)
    assert api.get("/experiments/1")["experiment"]["description"] == "two\nlines"
    press(page, "Rename kept")
    fill_dialog(page, "Save", Name=SECOND)
    expect(row(page, SECOND)).to_have_count(1)
    assert api.get(f"/trials/{kept['id']}")["trial"]["name"] == SECOND

    page.get_by_label("Select all on this page").check()
    press(page, f"Delete {FIRST}")
    expect(page.get_by_role("dialog")).to_contain_text(f"stay on disk, in {unwanted['logs']}")
    screenshot(page, "delete-trial")
    is_only_text(page)
    fill_dialog(page, "Delete")
    expect(row(page, FIRST)).to_have_count(0)
    expect(page.get_by_role("region", name="Comparison")).to_contain_text("1 trial")

    press(page, "Delete")
    expect(page.get_by_role("dialog")).to_contain_text(f"stay on disk, under {quick_cluster.logs}")
    fill_dialog(page, "Delete")
    expect(page.get_by_text("You have no experiments yet")).to_be_visible()
    expect(page.get_by_text(f"Deleted {SECOND}. Its files stay in")).to_be_visible()
    expect(page.get_by_role("region", name="Comparison")).to_have_count(0)
    is_only_text(page)
    assert list(Path(unwanted["logs"]).glob("events*"))
    assert [error for error in page.errors if not error.startswith("Failed to load resource")] == []
