"""Real sweeps, as a researcher goes through them in a browser."""

import re
import subprocess

import pytest
from playwright.sync_api import expect

from harness.browser import screenshot
from harness.runs_page import chart_of, coloured_pixels, open_runs, zoom_to_highest
from harness.system import ROOT, clean_environment
from harness.web_ui import press

pytestmark = [pytest.mark.heavy(part="frameworks"), pytest.mark.timeout(900)]


@pytest.mark.parametrize(
    ("framework", "metric", "rate"),
    [("lightning", "val_loss", "lr"), ("hugging-face", "eval/loss", "learning_rate")],
)
def test_the_best_run_the_diverged_one_and_a_spike_are_found(cluster, page, framework, metric, rate):
    cluster.add_agent()
    script = [ROOT / "build/frameworks-venv/bin/python", ROOT / "tests/harness/scripts/sweep.py"]
    environment = clean_environment(cluster.folder, HF_HUB_OFFLINE=1)
    subprocess.run([*script, framework, cluster.logs], cwd=cluster.folder, env=environment, check=True)

    def cells_under(title):
        titles = page.get_by_role("columnheader").all_inner_texts()
        return page.locator(f"tbody td:nth-child({[text.strip() for text in titles].index(title) + 1})")

    open_runs(page, cluster, cluster.api.launch(cluster.logs / "sweep"))
    press(page, metric)
    expect(cells_under(rate)).to_have_text(["0.1", "0.001", "0.0001", "30"])
    diverged = re.compile(r"(NaN|Infinity) at step \d+")
    expect(page.get_by_text(diverged).and_(page.locator(".badge"))).to_have_count(1)
    expect(cells_under("Run").last).to_contain_text(diverged)
    assert coloured_pixels(chart_of(page, metric)) > 100
    screenshot(page, f"sweep-{framework}")

    cluster.cli("experiment", "import", "sweep", cluster.logs / "sweep")
    [best] = cluster.api.launch_on(experimentIds=[1], top={"count": 1, "metric": metric})["trialIds"]
    assert cluster.api.get(f"/trials/{best}")["trial"]["hparams"][rate] == 0.1
    page.goto(f"{cluster.url}/ui/experiments/1")
    expect(page.get_by_text(diverged)).to_have_count(1)
    screenshot(page, f"sweep-{framework}-trials")

    if framework == "lightning":
        board = cluster.api.launch(cluster.logs / "long")
        assert board.table()["version_0"]["metrics"]["train_loss"]["count"] == 50000
        open_runs(page, cluster, board)
        chart_of(page, "train_loss")
        screenshot(page, "sweep-spike")
        assert zoom_to_highest(page, "train_loss").endswith("at step 33,333")
        screenshot(page, "sweep-spike-zoomed")
    assert page.errors == []
