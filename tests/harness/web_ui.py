"""Steps in the web UI."""

import re
from pathlib import Path

from playwright.sync_api import expect

from harness.api import Board
from harness.browser import CHART, has_curve, is_cyan, is_slate, log_in, screenshot
from harness.runs import write_run
from harness.system import wait_for


def press(within, name):
    within.get_by_role("button", name=name, exact=True).first.click()


def go(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()


def row(page, text):
    return page.get_by_role("row").filter(has_text=text)


def fill_dialog(page, verb, **fields):
    dialog = page.get_by_role("dialog")
    for label, value in fields.items():
        dialog.get_by_label(label.replace("_", " "), exact=True).fill(value)
    title = dialog.get_by_role("heading").inner_text()
    press(dialog, verb)
    expect(page.get_by_role("dialog", name=title, exact=True)).to_have_count(0)


def sees_both_curves(tab):
    expect(tab.locator(CHART).first).to_be_attached()
    wait_for(lambda: has_curve(tab, is_slate) and has_curve(tab, is_cyan))


def walk_to_a_shared_comparison(page, url, cluster, runtime):
    """The cluster has the one agent `a`, and nothing else yet."""
    page.goto(url)
    log_in(page)
    expect(page.get_by_text("You have no boards yet")).to_be_visible()
    go(page, "Experiments")
    press(page, "New experiment")
    fill_dialog(page, "Create", Output_path=str(cluster.logs), Name="sweep")
    expect(page.get_by_text("No trials yet")).to_be_visible()
    for name, values in {"slow": [3, 2.5, 2], "unwanted": [1, 1, 1], "fast": [3, 1, 0]}.items():
        write_run(Path(cluster.api.trial(1, name=name)["logs"]), values)
    page.get_by_label("Select slow").check()
    page.get_by_label("Select fast").check()
    with page.context.expect_page() as opened:
        press(page, "Compare in TensorBoard")
    sees_both_curves(opened.value)
    screenshot(opened.value, "comparison")
    assert opened.value.evaluate("opener") is None
    [board] = [Board(cluster.api, found["id"]) for found in cluster.api.boards()]
    assert board.runs() == ["sweep-1/trial-1-slow", "sweep-1/trial-3-fast"]
    opened.value.close()

    with page.context.expect_page() as opened:
        press(page, "Compare in TensorBoard")
    opened.value.close()
    expect(page.get_by_text("already shows this")).to_be_visible()
    go(page, board["name"])
    expect(page.get_by_role("region", name="Sources")).to_contain_text("In sync")
    expect(page.get_by_role("region", name="Timeline")).to_contain_text("Ready on a")
    expect(page.get_by_role("region", name="Memory and CPU")).to_contain_text(re.compile(r"\d MB of"))
    press(page, "Share")
    fill_dialog(page, "Create link", Name="for a reviewer")
    link = page.get_by_label("Link to").input_value()
    press(page, "Close")
    expect(page.get_by_role("region", name="Share links")).to_contain_text("for a reviewer")
    stranger = page.context.browser.new_context(ignore_https_errors=True).new_page()
    stranger.goto(link)
    sees_both_curves(stranger)

    press(page, "Kill")
    fill_dialog(page, "Kill")
    expect(page.get_by_role("log")).to_contain_text("killed by admin")
    assert board.ended() == "killed"
    assert stranger.reload().status == 410

    go(page, "Cluster")
    press(page, "Drain a")
    expect(row(page, runtime)).to_contain_text("Drained")
    waiting = cluster.api.launch(cluster.logs)
    expect(row(page, waiting["name"])).to_contain_text(waiting["waitReason"][1:])
    press(page, "Enable a")
    expect(page.get_by_text("No board is waiting")).to_be_visible()
    assert page.errors == []
