"""The web UI in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from harness.browser import give_session, log_in, screenshot
from harness.cluster import PASSWORD
from harness.runs import write_run
from harness.system import wait_for
from harness.web_ui import fill_dialog, go, press, row, walk_to_a_shared_comparison


@pytest.fixture
def ui(quick_cluster, page):
    """At the list of boards, as the admin. Only refusals by the API may reach the console."""
    give_session(page, quick_cluster)
    page.goto(quick_cluster.url)
    yield page
    assert [error for error in page.errors if not error.startswith("Failed to load resource")] == []


def test_from_an_experiment_to_a_shared_comparison(cluster, runtime, page):
    cluster.add_agent("a", runtime)
    walk_to_a_shared_comparison(page, cluster.url, cluster, runtime)


def test_the_list_is_pushed_filtered_and_acted_on_in_bulk(quick_cluster, ui):
    api, logs = quick_cluster.api, quick_cluster.logs
    expect(ui.get_by_text("You have no boards yet")).to_be_visible()
    first, second = (api.launch(logs / name) for name in ("resnet", "bert"))
    api.add_user("ada").launch(logs / "hers")
    expect(row(ui, "Running")).to_have_count(2)
    expect(row(ui, "resnet")).to_contain_text("sleeps in 5 min")
    assert sum("/api/v1/tensorboards" in url for _, url in ui.responses) == 1

    press(ui, "All")
    expect(row(ui, "hers")).to_contain_text("ada")
    ui.get_by_label("Search boards").fill("BERT")
    expect(row(ui, "Running")).to_have_count(1)
    ui.reload()
    expect(row(ui, "Running")).to_have_text([re.compile("bert")])
    ui.context.grant_permissions(["clipboard-read", "clipboard-write"])
    press(ui, f"Copy link {second['name']}")
    wait_for(lambda: ui.evaluate("navigator.clipboard.readText()") == second["url"])
    ui.go_back()

    expect(row(ui, "Running")).to_have_count(2)
    ui.get_by_label("Select all on this page").check()
    tray = ui.get_by_role("region", name="Selected boards")
    press(tray, "Kill")
    fill_dialog(ui, "Kill")
    expect(row(ui, "Killed")).to_have_count(2)
    press(tray, "Restart")
    expect(row(ui, "Running")).to_have_count(2)
    assert len(first.allocations()) == 2
    press(tray, "Delete")
    fill_dialog(ui, "Delete")
    expect(ui.get_by_text("You have no boards yet")).to_be_visible()
    assert [board["username"] for board in api.boards()] == ["ada"]


def test_the_launch_form_completes_browses_and_explains(quick_cluster, ui):
    logs = quick_cluster.logs
    write_run(logs / "resnet/seed1")
    write_run(logs / "bert")
    quick_cluster.api.experiment("mnist")
    go(ui, "New board")
    path, trials, config = (
        ui.get_by_label(name, exact=True) for name in ("Folders and buckets", "Trials", "Config, in YAML")
    )

    def is_refused(control, words):
        press(ui, "Open TensorBoard")
        expect(control).to_have_accessible_description(re.compile(words))
        expect(control).to_be_focused()
        expect(ui.locator("[aria-invalid]")).to_have_count(1)

    is_refused(path, "Name a folder")
    path.fill("/etc")
    is_refused(path, "allowed")
    path.fill(f"{logs}/r")
    ui.get_by_role("option", name=f"{logs}/resnet/").click()
    ui.get_by_role("option", name=f"{logs}/resnet/seed1/").click()
    press(ui, "Add")
    press(ui, "Browse")
    press(ui, f"{logs}/")
    press(ui, "bert/")
    expect(ui.get_by_text("Has event files")).to_be_visible()
    press(ui, "Choose this folder")
    ui.get_by_role("combobox", name="Experiments").fill("mni")
    ui.get_by_role("option", name="mnist (1)").click()
    trials.fill("77")
    is_refused(trials, "77")
    trials.clear()
    ui.get_by_text("More options").click()
    config.fill("description: mine\nidle_timout: 1h")
    is_refused(config, "Line 2: .*idle_timeout")
    screenshot(ui, "launch-refused")
    config.fill("description: mine\nidle_timeout: 1h")

    ui.reload()
    press(ui, "Open TensorBoard")
    expect(ui.get_by_role("region", name="Effective config")).to_contain_text("description: mine")
    [board] = quick_cluster.api.boards()
    assert ui.url.endswith(f"/ui/boards/{board['id']}")
    assert sorted(source["name"] for source in board["sources"]) == ["bert", "mnist-1", "seed1"]


def test_trials_are_sorted_and_ticked_across_experiments(quick_cluster, ui):
    api = quick_cluster.api
    for name in ("first", "second"):
        experiment = api.experiment(name)
        for rate in (0.25, 0.5):
            trial = api.trial(experiment, name=f"{name} at {rate}", hparams={"rate": rate})
            api.report(trial, 2, [{"loss": 2}, {"loss": 1 - rate}])
    go(ui, "Experiments")
    go(ui, "first")
    expect(ui.get_by_role("img", name="loss from 2 to 0.75")).to_be_visible()
    press(ui, "loss")
    expect(row(ui, "first at")).to_have_text([re.compile("at 0.5"), re.compile("at 0.25")])
    ui.get_by_label("Select first at 0.5").check()
    go(ui, "Experiments")
    go(ui, "second")
    ui.get_by_label("Select second at 0.25").check()
    expect(ui.get_by_role("region", name="Comparison")).to_contain_text("2 trials of 2 experiments")
    press(ui, "Compare in TensorBoard")
    assert wait_for(api.boards)[0]["trialIds"] == [2, 3]


def test_numbers_are_not_rounded_away_and_no_metric_is_out_of_reach(quick_cluster, ui):
    api = quick_cluster.api
    experiment = api.experiment()
    for _ in range(50):
        api.trial(experiment)
    trial = api.trial(experiment, name="odd", hparams={"eps": 0.999999})
    api.report(trial, 3, [{"loss": loss} for loss in (-1e308, 1e308, "NaN")])
    api.report(trial, 3, **{f"m{index:02}": 123456.7 for index in range(14)}, zeta=0.999996)
    ui.goto(f"{quick_cluster.url}/ui/experiments/{experiment}")
    expect(ui.get_by_text("leaves out 4 metrics")).to_be_visible()
    press(ui, "Next")
    expect(row(ui, "odd").locator(".diverged")).to_be_visible()
    ui.get_by_label("Metric of the curves").select_option("zeta")
    for text in ("0.999996", "123456.7", "0.999999"):
        expect(row(ui, "odd").get_by_role("cell", name=text, exact=True).first).to_be_attached()


def test_the_form_and_the_button_launch_an_experiment_in_its_workspace(quick_cluster, ui):
    api = quick_cluster.api
    api.add_workspace("vision")
    api.experiment("wide", workspace="vision")
    go(ui, "New board")
    ui.get_by_role("combobox", name="Experiments").fill("wide")
    ui.keyboard.press("Enter")
    expect(ui.get_by_role("region", name="Overview")).to_contain_text("admin in vision")
    page = ui.url
    for _ in range(3):
        other = ui.context.new_page()
        other.goto(page)
        expect(other.get_by_role("region", name="Timeline")).to_contain_text("Launched")
    press(ui, "Share")
    ui.get_by_label("Works for").fill("7")
    press(ui, "Create link")
    expect(ui.get_by_text("Add a unit, as in 7d")).to_be_visible()
    ui.goto(f"{quick_cluster.url}/ui/experiments/1")
    press(ui, "Open TensorBoard")
    expect(ui.get_by_text("already shows this")).to_be_visible()


def test_a_form_outlives_a_lost_master_and_an_ended_session(quick_cluster, ui):
    session = quick_cluster.api.log_in("admin", PASSWORD)
    give_session(ui, quick_cluster, session)
    go(ui, "New board")
    ui.get_by_label("Folders and buckets").fill(str(quick_cluster.logs))
    watcher = ui.context.new_page()
    watcher.goto(quick_cluster.url)
    expect(watcher.get_by_text("You have no boards yet")).to_be_visible()

    quick_cluster.master.kill()
    expect(watcher.get_by_text("The connection to tbhub is lost")).to_be_visible()
    ui.get_by_label("Trials").press("Enter")
    expect(ui.get_by_text("cannot be reached")).to_be_visible()
    screenshot(ui, "connection-lost")
    quick_cluster.start_master()
    expect(ui.get_by_text("The connection to tbhub is lost")).to_have_count(0)

    session.post("/auth/logout")
    press(ui, "Open TensorBoard")
    expect(ui.get_by_role("dialog")).to_contain_text("Your session has ended")
    screenshot(ui, "session-ended")
    ui.get_by_label("Password").fill("wrong")
    press(ui, "Log in")
    expect(ui.get_by_text("Wrong password")).to_be_visible()
    fill_dialog(ui, "Log in", Password=PASSWORD)
    expect(ui.get_by_role("region", name="Sources")).to_contain_text(str(quick_cluster.logs))
    watcher.evaluate("dispatchEvent(new Event('focus'))")
    expect(row(watcher, "Running")).to_be_visible()


def test_an_admin_sets_a_team_up_and_a_member_keeps_their_account(quick_cluster, ui):
    api = quick_cluster.api
    go(ui, "People")
    go(ui, "Users")
    press(ui, "New user")
    fill_dialog(ui, "Save", User_name="ada", Password="their-secret")
    go(ui, "Workspaces")
    press(ui, "New workspace")
    fill_dialog(ui, "Create", Name="vision")
    press(ui, "Add a member")
    fill_dialog(ui, "Save", User="ada")
    expect(row(ui, "ada")).to_contain_text("Editor")
    go(ui, "People")
    go(ui, "Quotas")
    press(ui, "Edit the quota of ada")
    fill_dialog(ui, "Save", Live_boards="1")
    ada = api.log_in("ada", "their-secret")
    ada.launch(quick_cluster.logs, workspace="vision")
    assert ada.refusal("POST", "/tensorboards", {"sources": [str(quick_cluster.logs)]})[0] == 429
    go(ui, "Audit trail")
    ui.get_by_label("Action").select_option("Members")
    expect(ui.locator("tbody tr")).to_have_text([re.compile("member.*admin.*ada")])

    go(ui, "admin")
    press(ui, "Log out")
    log_in(ui, "their-secret", "ada")
    go(ui, "Cluster")
    expect(row(ui, "process")).to_contain_text("Connected")
    expect(ui.get_by_role("button", name="Drain a")).to_have_count(0)
    go(ui, "ada")
    press(ui, "New token")
    fill_dialog(ui, "Create token", Name="nightly")
    script = {"Authorization": f"Bearer {ui.get_by_role('textbox', name='Token').input_value()}"}
    press(ui, "Close")
    assert api.request("GET", "/me", headers=script).json()["user"]["username"] == "ada"
    press(ui, "Revoke nightly")
    fill_dialog(ui, "Revoke")
    assert api.refusal("GET", "/me", headers=script)[0] == 401
    for label in ("New password", "The same again"):
        ui.get_by_label(label).fill("another-secret")
    press(ui, "Change password")
    expect(ui.get_by_text("Your password is changed")).to_be_visible()
    api.log_in("ada", "another-secret")


def test_a_board_is_launched_and_killed_by_keyboard_alone(quick_cluster, ui):
    write_run(quick_cluster.logs / "run")

    def tab_to(control):
        expect(control).to_be_visible()
        for _ in range(30):
            if control.evaluate("element => element === document.activeElement"):
                return
            ui.keyboard.press("Tab")
        raise AssertionError(f"Tab does not reach {control}")

    tab_to(ui.get_by_role("link", name="New board").first)
    ui.keyboard.press("Enter")
    tab_to(ui.get_by_label("Folders and buckets"))
    ui.keyboard.type("/")
    for folder in (quick_cluster.logs, quick_cluster.logs / "run"):
        expect(ui.get_by_role("option", name=f"{folder}/", exact=True)).to_be_visible()
        ui.keyboard.press("ArrowDown")
        ui.keyboard.press("Enter")
    ui.keyboard.press("Enter")
    tab_to(ui.get_by_role("button", name="Kill"))
    ui.keyboard.press("Enter")
    expect(ui.get_by_role("button", name="Cancel")).to_be_focused()
    ui.keyboard.press("Shift+Tab")
    ui.keyboard.press("Enter")
    expect(ui.get_by_role("status").filter(has_text="Killed by admin")).to_be_visible()
    assert quick_cluster.api.boards()[0]["sources"][0]["uri"] == str(quick_cluster.logs / "run")
