import os
import re
import signal
import subprocess

import pytest
from playwright.sync_api import expect

from harness.browser import failed_requests, give_session, has_curve, is_slate, log_in, screenshot
from harness.cluster import launchers_under
from harness.runs import curve, put, write_everything, write_run
from harness.system import ROOT, clean_environment, wait_for

# What shows only once each tab has its data.
TABS = {
    "timeseries": "scalar-card-component line-chart",
    "scalars": "tf-scalar-card vz-line-chart2 path.line",
    "custom_scalars": "tf-custom-scalar-multi-line-chart-card vz-line-chart2 path.line",
    "images": "tf-image-loader img[src*=individualImage]",
    "audio": "tf-audio-loader audio[src*=individualAudio]",
    "graphs": "tf-graph-scene g[data-name=relu]",
    "distributions": "vz-distribution-chart path.area",
    "histograms": "vz-histogram-timeseries g.histogram",
    "text": "tf-text-loader >> text=hello from the run",
    "pr_curves": "tf-pr-curve-card vz-line-chart2 path.line",
    "hparams": "tf-hparams-table-view >> text=0.125",
    "mesh": "tf-mesh-loader canvas",
}


@pytest.mark.every_runtime
def test_a_person_logs_in_and_sees_every_tab(cluster, runtime, page):
    cluster.add_agent("a", runtime)
    write_everything(cluster.logs / "run")
    board = cluster.api.launch(cluster.logs).running()
    page.goto(board["url"][:-1] + "#scalars")
    screenshot(page, "login")
    log_in(page)
    expect(page.locator(TABS["scalars"]).first).to_be_attached()
    assert page.url.startswith(board["url"] + "#scalars")
    assert page.evaluate("document.cookie") == ""

    for tab, proof in TABS.items():
        page.evaluate(f"location.hash = '{tab}'")
        expect(page.locator(proof).first).to_be_attached()
        wait_for(lambda tab=tab: tab != "timeseries" or has_curve(page, is_slate))
        screenshot(page, tab)
    page.evaluate("location.hash = 'projector'")
    expect(page.frame_locator("iframe").frame_locator("iframe").get_by_text("Points: 40")).to_be_visible()
    expect(page.get_by_role("tab", name="projector")).to_be_attached()
    screenshot(page, "projector")
    assert failed_requests(page) == []
    assert any(status == 200 and url.endswith(".woff2") for status, url in page.responses)


def test_of_over_500_runs_the_newest_are_ticked(cluster, page):
    cluster.add_agent()
    for run in range(510):
        put(cluster.logs / f"run{run:03}/events.out.tfevents.1", curve(range(3), began=1000 + run, base=run))
    board = cluster.api.launch(cluster.logs)
    board.source_says("ok")
    give_session(page, cluster)
    page.goto(board["url"])
    expect(page.get_by_text("the charts show the 100 newest").first).to_be_visible(timeout=90000)
    rows = page.locator("scalar-card-data-table tb-data-table-content-row")
    expect(rows).to_have_count(100, timeout=90000)
    assert sorted(re.findall(r"run(\d+)", " ".join(rows.all_inner_texts()))) == [
        str(run) for run in range(410, 510)
    ]
    wait_for(lambda: has_curve(page))
    screenshot(page, "many-runs")


def test_the_masters_own_pages(cluster, page):
    write_run(cluster.logs / "run")
    board = cluster.api.launch(cluster.logs, description="<script>alert(1)</script> & friends")
    page.goto(cluster.url)
    log_in(page, "wrong")
    expect(page.get_by_role("alert")).to_have_text("Wrong user name or password.")
    screenshot(page, "login-refused")
    log_in(page)
    expect(page.get_by_text("<script>alert(1)</script> & friends")).to_be_visible()

    page.goto(board["url"] + "#scalars")
    expect(page.get_by_role("status")).to_contain_text("waiting for an agent")
    screenshot(page, "progress")
    cluster.add_agent()
    expect(page.locator(TABS["scalars"]).first).to_be_attached()

    board.act("kill")
    page.reload()
    expect(page.get_by_text("killed by admin")).to_be_visible()
    page.emulate_media(color_scheme="dark")
    screenshot(page, "ended")
    page.goto(cluster.url + "/ui/account")
    page.get_by_role("button", name="Log out").click()
    page.wait_for_url("**/login*")  # the account page has a password field too
    expect(page.get_by_label("Password")).to_be_visible()


def test_the_quickstart_prints_a_link_that_shows_charts(folder, page):
    transcript = folder / "quickstart.log"
    variables = clean_environment(os.environ["HOME"], XDG_STATE_HOME=folder)
    with transcript.open("w") as log:
        script = subprocess.Popen([ROOT / "deploy/quickstart"], env=variables, stdout=log, stderr=log)
    try:
        wait_for(lambda: script.poll() is not None or "Ctrl-C" in transcript.read_text(), timeout=120)
        page.goto(re.search(r"http://\S+ticket\S+", transcript.read_text())[0])
        expect(page.locator(TABS["timeseries"])).to_have_count(2)
        expect(page.get_by_text("lr=0.003").first).to_be_visible()
        page.wait_for_load_state("networkidle")
        screenshot(page, "quickstart")
        assert failed_requests(page) == []
    finally:
        script.send_signal(signal.SIGTERM)
        assert script.wait(60) == 0
    assert launchers_under(folder) == {}


def test_reported_metrics_and_hyperparameters_show(cluster, page):
    cluster.add_agent()
    experiment = cluster.api.experiment()
    for rate in (0.125, 0.03):
        trial = cluster.api.trial(experiment, hparams={"learning_rate": rate})
        cluster.api.report(trial, 100, [{"loss": (1 - rate) ** step} for step in range(100)])
    board = cluster.api.launch_on(experimentIds=[experiment]).running()
    page.goto(f"{cluster.url}/det/interactive/{board.id}/tensorboard/a/b/default/wait")
    log_in(page)
    expect(page.locator(TABS["timeseries"]).first).to_be_attached()
    expect(page.get_by_text("mnist-1/trial-2").first).to_be_visible()
    screenshot(page, "experiment")
    page.goto(board["url"] + "#hparams")
    expect(page.locator(TABS["hparams"]).first).to_be_attached()
    screenshot(page, "experiment-hparams")
    assert failed_requests(page) == []
