"""The table of runs and its charts, in a browser."""

import math
import re
import time
from pathlib import Path

import numpy
import pytest
from PIL import Image
from playwright.sync_api import expect

from harness.browser import CHART, give_session, look_at, screenshot
from harness.jobs import train
from harness.large_logs import LogSet, scalar_rows
from harness.runs import hparams, link_run, put, put_run, summary
from harness.runs_page import chart_of, coloured_pixels, names_shown, open_runs, zoom_to_highest
from harness.system import STAND_IN_BOARD, wait_for
from harness.web_ui import go, press, row

MARKUP = "<img src=x onerror=alert(1)>"


def write_sweep(root):
    """Of the twelve runs, `lr0.01-seed2` is the best, and `lr1-seed0` goes NaN at step 120."""
    random = numpy.random.default_rng(0)
    for lr, floor in {0.001: 0.6, 0.01: 0.2, 0.1: 0.4, 1: 0.9}.items():
        for seed in range(3):
            began, records = time.time() - 900 - 60 * seed, []
            for step in range(0, 300):
                loss = (floor - seed / 30 + 2 * math.exp(-step / 60)) * random.lognormal(0, 0.06)
                has_diverged = (lr, seed) == (1, 0) and step >= 120
                records.append(
                    summary(step, began + step, tag="loss", simple_value=math.nan if has_diverged else loss)
                )
                if step % 20 == 19:
                    accuracy = (1 - floor / 2 + seed / 50) * (1 - math.exp(-step / 70))
                    records.append(summary(step, began + step, tag="val/acc", simple_value=accuracy))
            put_run(
                root / f"lr{lr}-seed{seed}",
                hparams({"lr": lr, "seed": seed, "note": MARKUP}, began),
                *records,
            )
    return root


@pytest.fixture
def sweep(quick_cluster):
    return quick_cluster.api.launch(write_sweep(quick_cluster.logs))


def test_the_table_finds_the_best_run_and_its_view_is_in_the_address(quick_cluster, sweep, page):
    give_session(page, quick_cluster)
    page.goto(quick_cluster.url)
    go(page, f"Runs of {sweep['name']}")
    expect(row(page, "lr1-seed0")).to_contain_text("NaN at step 120")
    press(page, "val/acc")
    expect(names_shown(page).first).to_have_text("lr0.01-seed2")
    press(page, "loss")
    expect(names_shown(page).last).to_have_text("lr1-seed0")
    assert coloured_pixels(chart_of(page, "loss")) > 1000

    page.get_by_label("Filter", exact=True).fill("lr <")
    page.keyboard.press("Enter")
    expect(page.locator("#filter-problem")).to_contain_text("at character 5")
    page.get_by_label("Filter", exact=True).fill("lr < 0.05 and seed > 0")
    page.keyboard.press("Enter")
    expect(names_shown(page)).to_have_count(4)
    page.get_by_label("Values in the table").select_option("best")
    expect(page.get_by_role("columnheader", name="best(loss)")).to_have_attribute("aria-sort", "ascending")
    press(page, "Columns")
    page.get_by_label("Find a column").fill("note")
    page.get_by_role("dialog").get_by_label("note").check()
    press(page, "Show")
    expect(row(page, "lr0.01-seed2")).to_contain_text(MARKUP)
    page.get_by_label("Select lr0.001-seed1").uncheck()
    page.get_by_label("Log scale").check()

    table = page.get_by_role("table").inner_text()
    page.reload()
    expect(page.get_by_role("table")).to_have_text(table, use_inner_text=True)
    expect(page.get_by_text("4 runs, 3 ticked")).to_be_visible()
    expect(page.get_by_label("Log scale")).to_be_checked()
    with page.expect_download() as download:
        go(page, "Table as CSV")
    heading, best, *rest = Path(download.value.path()).read_text().splitlines()
    assert (
        heading.endswith("best(loss),best(val/acc),lr,seed,note")
        and best.startswith("lr0.01-seed2,")
        and len(rest) == 3
    )
    with page.expect_download() as download:
        go(page, "Points as CSV")
    assert len(Path(download.value.path()).read_text().splitlines()) == 1 + 3 * 315

    press(page, "lr0.01-seed2")
    expect(page.get_by_role("dialog")).to_contain_text(
        repr(sweep.table()["lr0.01-seed2"]["metrics"]["loss"]["min"])
    )
    screenshot(page, "runs-one-run")
    assert page.locator("img").count() == 0
    assert [error for error in page.errors if "400" not in error] == []


def test_the_page_looks_right_and_its_charts_group_smooth_and_save(quick_cluster, sweep, page):
    give_session(page, quick_cluster)
    address = f"{quick_cluster.url}/ui/boards/{sweep.id}/runs"
    look_at(page, f"{address}?sort=val/acc&order=desc", "runs")
    page.set_viewport_size({"width": 1600, "height": 900})
    page.get_by_label("Grouping").select_option("lr")
    page.get_by_label("Smoothing").fill("4")
    card = chart_of(page, "loss")
    expect(page.locator(".legend")).to_have_text("lr = 0.001 (3)lr = 0.01 (3)lr = 0.1 (3)lr = 1 (3)")
    card.get_by_role("application").press("l")
    expect(card.get_by_role("status")).to_contain_text(re.compile(r"lr = 0.01: mean 0\.\d+ ± .* of 3 runs"))
    assert "smoothing=0.9" in page.url
    screenshot(page, "runs-grouped")
    with page.expect_download() as download:
        press(card, "Save loss as an image")
    download.value.save_as(saved := Path(__file__).parents[2] / "build/screenshots/runs-saved.png")
    assert download.value.suggested_filename == "loss.png"
    assert len(Image.open(saved).convert("RGB").getcolors(1 << 24)) > 100

    page.emulate_media(color_scheme="light")
    for axis, words in {"relative": r"at step 0, 0 s", "wall": r"at step 0, \d+:\d\d:\d\d"}.items():
        page.goto(f"{address}?axis={axis}&log=true")
        card = chart_of(page, "loss")
        card.get_by_role("application").press("Home")
        expect(card.get_by_role("status")).to_contain_text(re.compile(words))
        screenshot(page, f"runs-{axis}")
    assert page.errors == []


def test_a_spike_of_one_step_among_50000_is_found_by_pointer_and_by_keys(quick_cluster, page):
    steps = numpy.arange(20000, 70000)
    values = numpy.random.default_rng(0).normal(1, 0.05, len(steps))
    values[steps == 53333] = 9.5
    put_run(quick_cluster.logs / "long", scalar_rows("loss", steps, steps + 1.7e9, values).tobytes())
    open_runs(page, quick_cluster, quick_cluster.api.launch(quick_cluster.logs))
    card = chart_of(page, "loss")
    box = card.locator("canvas").bounding_box()
    page.mouse.move(box["x"] + box["width"] * 0.68, box["y"] + 5)
    screenshot(page, "runs-spike")
    page.mouse.move(box["x"] + box["width"] * 0.6, box["y"] + 50)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 0.75, box["y"] + 50)
    page.mouse.up()
    expect(page).to_have_url(re.compile(r"from=[45]\d{4}&to=5\d{4}"))
    page.mouse.move(0, 0)
    assert zoom_to_highest(page, "loss") == "long: 9.5 at step 53,333"
    screenshot(page, "runs-spike-zoomed")
    page.keyboard.press("ArrowRight")
    expect(card.get_by_role("status")).to_contain_text("at step 53,334")
    page.keyboard.press("0")
    expect(page).not_to_have_url(re.compile("from="))
    assert page.errors == []


def test_the_page_follows_live_runs_from_an_empty_board(quick_cluster, page):
    open_runs(page, quick_cluster, quick_cluster.api.launch(quick_cluster.logs))
    expect(page.get_by_text("No runs yet")).to_be_visible()
    first = summary(0, 1, tag="loss", simple_value=2)
    put_run(quick_cluster.logs / "a", first)
    card = chart_of(page, "loss")
    put_run(quick_cluster.logs / "a", first, summary(1, 2, tag="loss", simple_value=math.nan))
    expect(card.get_by_role("status")).to_have_text("a: NaN at step 1")
    expect(row(page, "NaN at step 1")).to_be_visible()
    assert page.errors == []


def test_an_untouched_page_lets_its_board_sleep(make_cluster, page):
    cluster = make_cluster(untouched_tab_timeout="2s")
    cluster.add_agent(python=str(STAND_IN_BOARD))
    board = cluster.api.launch(
        put_run(cluster.logs / "a", summary(0, 1, tag="loss", simple_value=2)), idle_timeout="4s"
    )
    open_runs(page, cluster, board)
    expect(page.get_by_text("Paused, as nobody")).to_be_visible()
    assert board.ended() == "idle"
    page.keyboard.press("Shift")
    wait_for(lambda: board["state"] == "STATE_RUNNING")


@pytest.mark.parametrize("proxy", [{}, {"board_domain": "boards.localhost"}])
def test_a_guest_goes_from_tensorboard_to_the_runs_and_back_with_the_ticked_ones(make_cluster, page, proxy):
    cluster = make_cluster(proxy=proxy)
    cluster.add_agent()
    link_run(put_run(cluster.logs / "0", summary(0, 1, tag="loss", simple_value=2)), 600)
    board = cluster.api.launch(cluster.logs)
    page.goto(board.share()["url"])
    go(page, "Runs")
    expect(page.get_by_role("heading", level=1)).to_have_text(f"Runs of {board['name']}")
    expect(page.get_by_role("navigation", name="Sections")).to_have_count(0)
    page.get_by_label("Filter", exact=True).fill("run = 1 or run ~ 12")
    page.keyboard.press("Enter")
    press(page, "Tick all")
    page.get_by_label("Select 12", exact=True).uncheck()
    expect(page.get_by_text("17 runs, 16 ticked")).to_be_visible()
    with page.context.expect_page() as opened:
        press(page, "Open in TensorBoard")
    expect(opened.value.locator(CHART).first).to_be_attached()
    expect(opened.value.locator("runs-data-table tb-data-table-content-row input:checked")).to_have_count(16)
    expect(opened.value.locator("runs-data-table tb-data-table-content-row")).to_have_count(16)


def test_many_runs_and_tags_page(quick_cluster, page):
    link_run(put_run(quick_cluster.logs / "0", summary(0, 1, tag="a/loss", simple_value=2)), 10000)
    LogSet(1, 20000, 10).write(quick_cluster.logs)
    open_runs(page, quick_cluster, quick_cluster.api.launch(quick_cluster.logs), "?page=200&ticks=all")
    expect(names_shown(page).first).to_have_text("9950")
    expect(page.get_by_text("Charts 1\N{EN DASH}12 of 20,000")).to_be_visible()
    assert coloured_pixels(chart_of(page, "a/loss")) > 0
    page.get_by_label("Find tags").fill("metric_19999")
    expect(page.locator(".chart")).to_have_count(1)
    assert page.errors == []


def test_an_experiments_page_reads_its_trials_files(quick_cluster, page):
    write_sweep(quick_cluster.logs)
    quick_cluster.cli("experiment", "import", "sweep", quick_cluster.logs)
    give_session(page, quick_cluster)
    page.goto(f"{quick_cluster.url}/ui/experiments/1")
    expect(row(page, "lr1-seed0")).to_contain_text("NaN at step 120")
    press(page, "val/acc")
    expect(page.get_by_role("row").nth(1)).to_contain_text("lr0.01-seed2")
    screenshot(page, "runs-experiment")
    put_run(quick_cluster.logs / "lr1-seed1", summary(5000, 1, tag="val/acc", simple_value=0.999))
    expect(page.get_by_role("row").nth(1)).to_contain_text("lr1-seed1")
    assert quick_cluster.api.boards() == []
    press(page, "Runs and charts")
    expect(names_shown(page)).to_have_count(12)
    assert page.errors == []


def test_a_jobs_page_shows_its_metrics_and_its_nan(make_job_cluster, page):
    cluster = make_job_cluster()
    cluster.add_agent()
    job = train(cluster, "--until", "never").prints("training")
    give_session(page, cluster)
    page.goto(f"{cluster.url}/ui/jobs/{job.id}")
    expect(page.get_by_role("table", name="Metrics").get_by_role("row").last).to_have_text("loss22")
    put(
        Path(job["logs"]) / "events.out.tfevents.9",
        summary(7, time.time(), tag="val_loss", simple_value=math.nan),
    )
    expect(page.get_by_text("The metric val_loss is NaN at step 7.")).to_be_visible()
    screenshot(page, "runs-job")
    go(page, "Jobs")
    expect(row(page, job["name"])).to_contain_text("RunningNaN at step 7")
