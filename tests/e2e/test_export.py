"""An export equals the event files, point for point. TBHUB_SEEDS tries more."""

import collections
import csv
import io
import json
import math
import os
import random
import re
import struct

import numpy
import pytest

import tbhub
from harness import reference_reader
from harness.runs import events, put, put_run, restart, summary, typed_point
from harness.system import BINARY, STAND_IN_BOARD, clean_environment, wait_for
from harness.terminal import at_terminal
from tbhub.columns import read_frame

pytestmark = [pytest.mark.tsan, pytest.mark.asan_short]
FOLDERS = ("a", "a/b", 'say "hi", é', "=cmd|x", "fold[1]")
KINDS = {"loss": "float", "line\nbreak": "float", "-f64": "double", "'count": "int64"}


@pytest.fixture
def cluster(make_cluster):
    made = make_cluster()
    made.add_agent(python=str(STAND_IN_BOARD))
    return made


def any_value(chance, kind):
    if kind == "int64":
        return chance.randrange(-(2**63), 2**63)
    if chance.random() < 0.1:
        return chance.choice([math.nan, math.inf, -math.inf, 0.0, -0.0, 1.0])
    code = {"float": "f", "double": "d"}[kind]
    return struct.unpack(code, chance.randbytes(struct.calcsize(code)))[0]


def write_any_files(chance, root):
    """Returns the files' contents, and every point in them as its folder, tag, step, time and value."""
    contents, points = {}, []
    for number in range(40):
        folder, records = chance.choice(FOLDERS), []
        step = chance.choice([0, 0, chance.randrange(-5, 60), 2**62])
        time = 1.7e9 + 100 * number - chance.choice([0, 0, 95])
        tags = chance.sample(list(KINDS), chance.randint(1, len(KINDS)))
        for _ in range(chance.choice([1, 4, 30, 300])):
            time += chance.random()
            if chance.random() < 0.01:
                step -= chance.randrange(20)
                records.append(restart(step, time))
            for tag in tags:
                kind = KINDS[tag]
                value = any_value(chance, kind)
                is_plain = kind == "float"
                records.append(
                    summary(step, time, tag=tag, simple_value=value)
                    if is_plain
                    else typed_point(step, time, tag, value, kind)
                )
                points.append((folder, tag, step, time, repr(value)))
            step += chance.choices([1, 7, 0, -4], [40, 4, 1, 1])[0]
        path = f"{folder}/events.out.tfevents.{number}"
        contents[path] = b"".join(records)
        put(root / path, contents[path])
    return contents, points


def from_csv(text):
    for row in csv.DictReader(io.StringIO(text, newline="")):
        run, tag = (row[name].removeprefix("'") for name in ("run", "tag"))
        value = int(row["value"]) if KINDS[tag] == "int64" else float(row["value"])
        yield (
            run,
            tag,
            int(row["step"]),
            float(row["wall_time"]),
            repr(value),
            row.get("superseded") == "true",
        )


def from_jsonl(text):
    for point in map(json.loads, text.splitlines()):
        value = float(point["value"]) if isinstance(point["value"], str) else point["value"]
        yield (
            point["run"],
            point["tag"],
            point["step"],
            point["wall_time"],
            repr(value),
            point.get("superseded", False),
        )


@pytest.mark.parametrize("seed", range(int(os.environ.get("TBHUB_SEEDS", 3))))
def test_an_export_equals_the_event_files(cluster, seed):
    contents, written = write_any_files(random.Random(seed), cluster.logs)
    board = cluster.api.launch(cluster.logs)
    whole = list(from_csv(cluster.cli("export", board.id, "--superseded").stdout))
    assert whole == list(
        from_jsonl(cluster.cli("export", board.id, "--superseded", "--format", "jsonl").stdout)
    )
    frame = tbhub.Client(cluster.url, cluster.api.token).board(board.id).scalars(superseded=True)
    assert [(*point[:4], repr(point[4]), point[5]) for point in frame.itertuples(index=False)] == [
        (*point[:4], repr(float(point[4])), point[5]) for point in whole
    ]
    exported = [(re.sub(r"/\[\w+ \d+]", "", run), *rest) for run, *rest, _ in whole]
    assert collections.Counter(exported) == collections.Counter(written)

    usual = list(from_csv(board.download("scalars")))
    assert usual == [point for point in whole if not point[-1]]
    steps = collections.defaultdict(list)
    for run, tag, step, *_ in usual:
        steps[run, tag].append(step)
    charts, superseded = reference_reader.read(contents)
    assert steps == {key: [step for step, _ in points] for key, points in charts.items()}
    assert len(whole) - len(usual) == superseded > 0

    for name, run in board.table().items():
        for tag, metric in run["metrics"].items():
            numbers = [
                (int(value) if KINDS[tag] == "int64" else float(value), step)
                for *key, step, _, value, _ in usual
                if key == [name, tag]
            ]
            finite = [pair for pair in numbers if math.isfinite(pair[0])]
            for extreme in (min, max):
                expected = extreme(finite, key=lambda pair: pair[0], default=(None, None))
                assert (metric[extreme.__name__], metric[extreme.__name__ + "Step"]) == expected
            assert (metric["count"], metric["lastStep"]) == (len(numbers), numbers[-1][1])


def test_runs_and_tags_are_chosen_by_name_glob_or_filter(cluster):
    for number, run in enumerate(("fold[1]", "fold1", "other")):
        put_run(cluster.logs / run, *(events([number], tag=tag) for tag in ("loss", "val/acc", "val/loss")))
    board = cluster.api.launch(cluster.logs)

    def chosen(*options):
        lines = cluster.cli("export", board.id, *options).stdout.splitlines()
        assert lines[0] == "run,tag,step,wall_time,value"
        return [" ".join(line.split(",")[:2]) for line in lines[1:]]

    assert chosen("--run", "fold[1]", "--tag", "val/*") == ["fold[1] val/acc", "fold[1] val/loss"]
    assert chosen("--run", "f*", "--tag", "loss") == ["fold1 loss", "fold[1] loss"]
    assert chosen("--where", "loss > 1", "--tag", "loss", "--tag", "*acc") == ["other loss", "other val/acc"]


def test_columns_come_in_blocks_and_a_cut_one_is_an_error(cluster):
    put_run(cluster.logs / "a", events(range(5000)))
    board = cluster.api.launch(cluster.logs)
    body = cluster.api.raw("GET", f"/api/v1/tensorboards/{board.id}/scalars?format=columns").content
    stream, counts, points = io.BytesIO(body), [], []
    for head in map(json.loads, stream):
        assert head == {"run": "a", "tag": "loss", "count": head["count"]}
        counts.append(head["count"])
        points += zip(
            *(numpy.frombuffer(stream.read(8 * counts[-1]), kind) for kind in ("<i8", "<f8", "<f8"))
        )
    assert counts == [4096, 904]
    assert points == [
        (step, time, float(value)) for _, _, step, time, value, _ in from_csv(board.download("scalars"))
    ]
    with pytest.raises(tbhub.Error, match="broke off"):
        read_frame(io.BytesIO(body[:-8]), False)


def test_names_stay_text_in_a_spreadsheet_and_at_a_terminal(cluster):
    put_run(cluster.logs / "=1+1", *(events([-1], tag=tag) for tag in ("@sum", " +1", "a;=b", "\x1b[2J")))
    board = cluster.api.launch(cluster.logs)
    lines = board.download("scalars").splitlines()[1:]
    assert lines == [f'"\'=1+1",{tag},0,1.0,-1.0' for tag in ("\x1b[2J", '"\' +1"', '"\'@sum"', '"a;=b"')]
    heading, row = csv.reader(io.StringIO(board.download("runs", format="csv")))
    assert "'@sum" in heading and row[0] == "'=1+1"
    environment = clean_environment(cluster.folder, TBHUB_MASTER=cluster.url, TBHUB_TOKEN=cluster.api.token)
    code, shown = at_terminal([BINARY, "export", board.id], {}, env=environment)
    assert code == 0 and "\x1b" not in shown and "[2J" in shown


def test_reported_metrics_come_out_exact_and_once(cluster):
    experiment = cluster.api.experiment(checkpoint_storage=str(cluster.logs))
    trial = cluster.api.trial(experiment, hparams={"model": {"depth": 2}})
    values = [0.1, 123456789.0, 0.5, 1e300]
    for step, value in enumerate(values):
        cluster.api.report(trial, step, group="validation", value_loss=value)
    # Determined's SDK writes the same points as floats, under a tag of its own.
    with numpy.errstate(over="ignore"):
        put_run(cluster.logs / trial["logs"], events(map(numpy.float32, values), tag="Determined/value_loss"))
    board = cluster.api.launch_on(experimentIds=[experiment])
    wait_for(lambda: board.sources()[0]["files"] == 2)
    points = list(map(json.loads, board.download("scalars", format="jsonl").splitlines()))
    assert [(point["tag"], point["value"]) for point in points] == [
        ("Determined/val_value_loss", value) for value in values
    ]
    assert board.table()["mnist-1/trial-1"]["hparams"] == {"model.depth": 2}
