"""The table of a board's runs, and the data of its charts."""

import csv
import io
import json
import math
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy
import pytest

from harness.api import Api
from harness.large_logs import LogSet
from harness.runs import curve, events, hparams, link_run, put, put_run, summary, text, typed_point
from harness.system import STAND_IN_BOARD, wait_for

pytestmark = [pytest.mark.tsan, pytest.mark.asan_short]
NAN = float("nan")


@pytest.fixture
def cluster(make_cluster):
    made = make_cluster()
    made.add_agent(python=str(STAND_IN_BOARD))
    return made


@pytest.fixture
def sweep(cluster):
    runs = {
        "v2": ({"lr": 0.1, "opt": "sgd", "width": 64}, [3, 0.5, 1], [0.25, 0.9]),
        "v10": ({"lr": 0.001, "opt": "adam", "width": "wide"}, [3, 0.25, 0.75], [0.96875, 0.9375]),
        "v3": ({"lr": 1.0, "opt": "sgd", "width": "8"}, [3, math.inf, NAN], [0.125]),
        "v4": ({"lr": 0.005, "opt": "adam", "width": True}, [3, 2, 2], []),
    }
    for name, (settings, losses, accuracies) in runs.items():
        put_run(cluster.logs / name, hparams(settings), events(losses), events(accuracies, tag="val/acc"))
    put_run(cluster.logs / "bare", events([9]))
    return cluster.api.launch(cluster.logs)


def test_a_run_has_its_settings_and_each_metrics_exact_extremes(cluster):
    big = 2**62 + 1
    put_run(
        cluster.logs / "a",
        hparams({"lr": 0.01, "batch": 32, "warm": False, "opt": "sgd"}),
        events([2, 0.1, 7, 0.1, 7, 3], first=-1),
        *(typed_point(big + step, 1700000000.25, "tokens", big + 2 * step, "int64") for step in (0, 1)),
        typed_point(5, 2, "exact", 0.1, "double"),
    )
    put_run(
        cluster.logs / "b", events([math.inf], 3, "norm"), events([1, 2, NAN, NAN], 5), events([NAN], 9, "x")
    )
    a, b = cluster.api.launch(cluster.logs).table().values()
    assert json.dumps(a["hparams"]) == '{"batch": 32, "lr": 0.01, "opt": "sgd", "warm": false}'
    tenth = float(numpy.float32(0.1))
    assert a["metrics"]["loss"] == {
        "last": 3,
        "lastStep": 4,
        "min": tenth,
        "minStep": 0,
        "max": 7,
        "maxStep": 1,
        "count": 6,
    }
    assert a["metrics"]["tokens"] == {
        "last": big + 2,
        "lastStep": big + 1,
        "min": big,
        "minStep": big,
        "max": big + 2,
        "maxStep": big + 1,
        "count": 2,
    }
    assert a["metrics"]["exact"]["last"] == 0.1
    assert (a["flags"], a["lastStep"], a["lastWrite"]) == ([], big + 1, "2023-11-14T22:13:20.250000Z")
    assert (b["flags"], b["nonFinite"]) == (["nan"], {"metric": "loss", "step": 7, "value": "NaN"})
    assert b["metrics"]["loss"] == {
        "last": "NaN",
        "lastStep": 8,
        "min": 1,
        "minStep": 5,
        "max": 2,
        "maxStep": 6,
        "nonFiniteStep": 7,
        "count": 4,
    }
    assert (b["metrics"]["x"]["min"], b["metrics"]["x"]["maxStep"]) == (None, None)


def test_a_superseded_point_is_no_runs_best(cluster):
    put(cluster.logs / "a/events.out.tfevents.1", events([5, 4, 3, 0, NAN]))
    put(cluster.logs / "a/events.out.tfevents.2", curve([3, 4], began=10))
    run = cluster.api.launch(cluster.logs).table()["a"]
    assert run["flags"] == ["superseded"]
    assert run["metrics"]["loss"] == {
        "last": 4,
        "lastStep": 4,
        "min": 3,
        "minStep": 2,
        "max": 5,
        "maxStep": 0,
        "count": 5,
    }


def test_a_trainers_arguments_are_hyperparameters(cluster):
    arguments = (
        '{"learning_rate": 5e-05, "clip": Infinity, "note": "NaN \\" NaN", "fsdp": {"on": false}, '
        '"tags": [1], "seed": 9007199254740993}'
    )
    put_run(cluster.logs / "trainer", text("args", arguments), events([1]))
    put_run(cluster.logs / "prose", text("args", "Namespace(lr=1)"), events([1]))
    put_run(cluster.logs / "keras", hparams({"units": 8}))
    put_run(cluster.logs / "keras/train", events([1]))
    put_run(cluster.logs / "torch", events([1]))
    put_run(cluster.logs / "torch/1700000000.5", hparams({"lr": 1}))
    for number in (1, 2):
        content = text("args", f'{{"try": {number}}}', 100 * number) + curve(range(9), began=100 * number)
        put(cluster.logs / f"again/events.out.tfevents.{number}", content)
    put_run(
        cluster.logs / "huge",
        text("args", json.dumps({"x" * 120000: dict.fromkeys(map(str, range(9000)), 0), "y": 1})),
    )
    assert {name: run["hparams"] for name, run in cluster.api.launch(cluster.logs).table().items()} == {
        "trainer": {
            "learning_rate": 5e-05,
            "clip": "Infinity",
            "note": 'NaN " NaN',
            "fsdp.on": False,
            "tags": "[1]",
            "seed": "9007199254740993",
        },
        "prose": {},
        "keras": {"units": 8},
        "keras/train": {"units": 8},
        "torch": {"lr": 1},
        "torch/1700000000.5": {"lr": 1},
        "again": {"try": 2},
        "again/[earlier 1]": {"try": 1},
        "huge": {"y": 1},
    }


def test_sorting_puts_the_best_first_and_hides_no_run(sweep):
    def order(**fields):
        return " ".join(sweep.table(**fields))

    assert order() == "bare v2 v3 v4 v10"
    assert order(sort="loss") == "v10 v2 v4 bare v3"
    assert order(sort="loss", order="desc") == "bare v4 v2 v10 v3"
    assert order(sort="val/acc") == "v10 v2 v3 bare v4"
    assert order(sort="min(loss)") == order(sort="best(loss)") == "v10 v2 v4 v3 bare"
    assert order(sort="width") == "v3 v2 v4 v10 bare"
    assert order(sort="width", order="desc") == "v2 v3 v4 v10 bare"
    assert order(sort="lr", offset=1, limit=2) == "v4 v2"


def test_filters(sweep):
    expected = {
        "lr < 0.01": "v4 v10",
        "lr<=1e-3": "v10",
        "val/acc > 0.9": "v10",
        "val/acc >= 0.9": "v2 v10",
        "val/acc == 0.9": "v2",
        "max(val/acc) > 0.95 or min('loss') = 0.5": "v2 v10",
        "opt = sgd and not (flags = nan || lr > 5)": "v2",
        'opt != "sgd"': "bare v4 v10",
        "width > 10": "v2",
        "width = TRUE": "v4",
        "name ~ V1 OR loss = nan": "v3 v10",
        "hparams.lr = 1 && count(loss) = 3": "v3",
    }
    assert {where: " ".join(sweep.table(where=where)) for where in expected} == expected
    assert list(sweep.table(run=["v?", "bare"], skip="v3")) == ["bare", "v2", "v4"]


def test_a_wrong_query_says_what_and_where(sweep, cluster):
    for fields, words in [
        ({"sort": "val_acc"}, "no run has the column 'val_acc'; the nearest are 'val/acc'"),
        ({"column": "min(los)"}, "no run has the tag 'los'; the nearest are 'loss', 'val/acc'"),
        ({"run": "v11"}, "no run matches 'v11'; the nearest are 'v10'"),
        ({"where": "lr <"}, "expected a value at character 5, where the filter ends"),
        ({"where": "lr 0.1"}, "expected one of < <= = != >= > ~ at character 4, before '0.1'"),
        ({"where": "opt = é loss < 1"}, "expected 'and' or 'or' at character 9, before 'loss < 1'"),
        ({"where": "loss < 0,5"}, "expected a number at character 8"),
        ({"where": "(lr < 1"}, "expected ')' at character 8"),
        ({"where": "opt = 'sgd"}, "a quote is not closed at character 7"),
        ({"where": "(" * 1000}, "nested over 32 deep"),
        ({"format": "xls"}, "format: expected one of json, csv, not 'xls'"),
    ]:
        status, message = sweep.data_refusal("runs", **fields)
        assert status == 400 and words in message, message
    assert "the nearest are 'loss'" in sweep.data_refusal("scalars", tag="lss")[1]
    assert "from must not be above to" in sweep.data_refusal("chart", tag="loss", to=1, **{"from": 2})[1]

    put_run(cluster.logs / "v5", events([0.5], tag="lr"))
    wait_for(lambda: "v5" in sweep.table())
    assert "write 'hparams.lr' or 'last(lr)'" in sweep.data_refusal("runs", where="lr < 1")[1]
    assert list(sweep.table(where="last(lr) < 1")) == ["v5"]


def test_the_command_prints_a_ranking_and_csv(sweep, cluster):
    shown = cluster.cli("runs", sweep["name"], "--sort", "val/acc", "--where", "lr > 0.0001", "-n", 3)
    heading, best, _, diverged = (line.split() for line in shown.stdout.splitlines())
    assert " ".join(heading) == "RUN val/acc max(val/acc) loss lr opt width STEP WROTE FLAGS"
    assert best[:10] == ["v10", "0.9375", "0.96875", "at", "0", "0.75", "0.001", "adam", "wide", "2"]
    assert " ".join(diverged).endswith("loss is Infinity at step 1")
    assert "The highest val/acc comes first; --lowest" in shown.stderr

    rows = list(csv.DictReader(io.StringIO(cluster.cli("runs", sweep.id, "--csv", "--sort", "loss").stdout)))
    assert [row["run"] for row in rows] == ["v10", "v2", "v4", "bare", "v3"]
    assert (rows[1]["val/acc"], rows[1]["min(loss)"], rows[1]["min_step(loss)"]) == (
        "0.8999999761581421",
        "0.5",
        "1",
    )
    assert (rows[3]["lr"], rows[4]["flags"], rows[4]["loss"]) == ("", "nan", "nan")
    narrow = cluster.cli("runs", sweep.id, "--csv", "--column", "opt", "--column", "max(loss)", "--run", "v2")
    assert (
        narrow.stdout
        == "run,flags,last_step,last_write,opt,max(loss)\nv2,,2,1970-01-01T00:00:01.000000Z,sgd,3.0\n"
    )
    wrong = cluster.cli("runs", sweep.id, "--sort", "los")
    assert wrong.returncode == 1 and "the nearest are 'loss'" in wrong.stderr


def test_a_share_link_wakes_the_board_for_its_runs_and_for_nothing_more(cluster):
    board = cluster.api.launch(put_run(cluster.logs / "a", events([1])), idle_timeout="1s").running()
    guest = Api(cluster.url, board.share()["key"])
    assert board.ended() == "idle"
    assert list(board.seen_by(guest).table()) == ["."]
    other = cluster.api.launch(cluster.logs)
    assert other.seen_by(guest).data_refusal("runs")[0] == 401
    # The summaries name paths, which a guest is not told.
    answer = board.seen_by(guest).view("summaries", headers={"Tbhub-Data": "true"})
    assert "isStale" not in answer.text
    assert (
        "sandbox"
        in guest.raw("GET", f"/api/v1/tensorboards/{board.id}/runs").headers["Content-Security-Policy"]
    )
    board.act("kill")
    assert board.data_refusal("runs")[0] == 410


def test_the_table_waits_for_all_sources_and_says_when_one_is_stale(make_cluster, s3):
    cluster = make_cluster(stores=[s3.config])
    cluster.add_agent(python=str(STAND_IN_BOARD))
    s3.put_all({f"{run}/events.out.tfevents.1": events([1]) for run in ("early", "slow")})
    gate = threading.Event()
    s3.relay.fault = lambda request: "slow" in request.path and gate.wait(60) and None
    with ThreadPoolExecutor() as pool:
        try:
            board = cluster.api.launch(s3.uri)
            table, export = pool.submit(board.table), pool.submit(board.download, "scalars")
            assert board.runs() == ["early"]
            assert board.scalars("early") == [1] and not table.done() and not export.done()
        finally:
            gate.set()
        assert list(table.result()) == ["early", "slow"] and export.result().count("\n") == 3
    assert not board.data("runs")["isStale"]
    assert cluster.api.raw("GET", f"/api/v1/tensorboards/{board.id}/runs", data=b"x").status_code == 413
    s3.relay.fault = "down"
    board.source_says("error", "unreachable")
    assert board.data("runs")["isStale"]
    assert "unreachable" in cluster.cli("export", board.id).stderr


def test_the_table_waits_for_a_trial_that_joins_a_running_board(make_cluster, s3):
    cluster = make_cluster(stores=[s3.config])
    cluster.add_agent(python=str(STAND_IN_BOARD))
    experiment = cluster.api.experiment(checkpoint_storage=s3.uri)
    first = cluster.api.trial(experiment)["logs"].removeprefix(s3.uri + "/")
    s3.put(f"{first}/events.out.tfevents.1", events([1]))
    board = cluster.api.launch_on(experimentIds=[experiment])
    assert len(board.table()) == 1
    gate, is_held = threading.Event(), threading.Event()
    s3.relay.fault = lambda request: "slow" in request.path and (is_held.set() or gate.wait(60)) and None
    with ThreadPoolExecutor() as pool:
        try:
            second = cluster.api.trial(experiment, name="late")["logs"].removeprefix(s3.uri + "/")
            s3.put(f"{second}/events.out.tfevents.slow", events([2]))
            assert is_held.wait(60)
            cluster.api.trial(experiment)
            board.source_says("syncing")
            table = pool.submit(board.table)
        finally:
            gate.set()
        assert len(table.result()) == 2


def test_a_board_on_the_python_loader_has_its_runs_too(make_cluster):
    cluster = make_cluster()
    cluster.add_agent()
    board = cluster.api.launch(
        put_run(cluster.logs / "a", events([1])), tensorboard_args=["--load_fast=false"]
    )
    assert board.table()["."]["metrics"]["loss"]["last"] == 1


def test_many_runs_and_many_tags_page(cluster):
    link_run(put_run(cluster.logs / "runs/0", events([1])), 10000)
    wide = LogSet(1, 20000, 10).write(cluster.logs / "wide")
    many = cluster.api.launch(cluster.logs / "runs").data("runs", offset=9990, limit=50, brief=True)
    assert [run["name"] for run in many["runs"]] == [str(number) for number in range(9990, 10000)]
    assert many["pagination"] == {"startIndex": 9990, "endIndex": 10000, "total": 10000}
    board = cluster.api.launch(wide)
    assert len(board.table(brief=True)["run_0000"]["metrics"]) == 3
    found = board.data("columns", kind="metric", search="METRIC_1999", limit=2)
    assert (len(found["columns"]), found["pagination"]["total"]) == (2, 11)


def smoothed(values, past):
    total = weight = 0
    for value in values:
        total, weight = total * past + value * (1 - past), weight * past + 1 - past
        yield total / weight


@pytest.mark.parametrize("is_rising", [True, False])
def test_a_charts_buckets_agree_with_a_plain_computation(cluster, is_rising):
    random = numpy.random.default_rng(1)
    steps = random.integers(1 if is_rising else -3, 9, 3000).cumsum()
    times = 1000 + random.uniform(0 if is_rising else -0.2, 1, len(steps)).cumsum()
    values = random.normal(size=len(steps))
    values[[700, 1500]] = NAN
    put_run(
        cluster.logs / "a",
        *map(typed_point, steps, times, ["loss"] * len(steps), values, ["double"] * len(steps)),
    )
    board = cluster.api.launch(cluster.logs)
    finite = ~numpy.isnan(values)
    for axis, places in {"step": steps, "wall": times, "relative": times - times[0]}.items():
        for past, (first, last) in [(0, (0, -1)), (0.9, (0, -1)), (0.99, (1000, 2000)), (0.6, (1490, 1510))]:
            low, high = sorted(float(place) for place in numpy.sort(places)[[first, last]])
            [line] = board.data(
                "chart", tag="loss", axis=axis, smoothing=past, buckets=40, to=high, **{"from": low}
            )["lines"]
            means = numpy.array(list(smoothed(values[finite], past)))
            xs, raw, at = places[finite], values[finite], steps[finite]
            numbers = numpy.minimum((xs - low) / (high - low) * 40, 39).astype(int)
            inside = (xs >= low) & (xs <= high)
            chosen = [inside & (numbers == number) for number in numpy.unique(numbers[inside])]
            if (places < low).any():
                chosen = [xs == places[places < low].max(), *chosen, xs == places[places > high].min()]
            assert [point[2:] for point in line["points"]] == [
                [
                    raw[one].min(),
                    raw[one].max(),
                    one.sum(),
                    at[one][raw[one].argmin()],
                    at[one][raw[one].argmax()],
                ]
                for one in chosen
            ]
            assert [point[1] for point in line["points"]] == pytest.approx(
                [means[one].mean() for one in chosen]
            )
            assert [step for _, step, _ in line["nonFinite"]] == list(
                steps[~finite & (places >= low) & (places <= high)]
            )


def test_each_training_in_a_folder_has_a_relative_axis_of_its_own(cluster):
    for number in (1, 2):
        put(cluster.logs / f"a/events.out.tfevents.{number}", curve(range(9), began=1000 * number))
    chart = cluster.api.launch(cluster.logs).data("chart", tag="loss", axis="relative")
    assert (len(chart["lines"]), chart["range"]) == (2, [0, 8])


def test_a_groups_line_is_the_mean_of_its_runs_wherever_they_log(cluster):
    for name, (lr, steps, base) in {
        "a": (1, [0, 10], 0),
        "b": (1, [0, 5, 10, 20], 4),
        "c": (0.5, [0], 7),
    }.items():
        put_run(cluster.logs / name, hparams({"lr": lr}), curve(steps, base=base))
    put_run(cluster.logs / "d", summary(0, 0, tag="loss", simple_value=1), events([NAN], 20))
    half, one, none = cluster.api.launch(cluster.logs).data("chart", tag="loss", group="lr")["lines"]
    assert [(line["name"], line["runs"]) for line in (half, one, none)] == [
        ("lr = 0.5", 1),
        ("lr = 1", 2),
        ("no lr", 1),
    ]
    assert none["nonFinite"] == [[20, 20, "NaN"]]
    spread = numpy.std([0, 4], ddof=1)
    expected = [[x, x + 2, x + 2 - spread, x + 2 + spread, 2] for x in (0, 5, 10)] + [[20, 24, 24, 24, 1]]
    assert one["points"] == [pytest.approx(point) for point in expected]
