"""Charts and downloads say what was logged."""

import io
import math
import re
import signal
import struct

import numpy
import pytest
from PIL import Image
from tensorboardX import SummaryWriter
from tensorboardX.proto.event_pb2 import Event
from tensorboardX.proto.summary_pb2 import Summary, SummaryMetadata
from tensorboardX.proto.tensor_pb2 import TensorProto
from tensorboardX.summary import hparams

from harness.bare import BareTensorBoard
from harness.cluster import launchers_under
from harness.runs import curve, events, link_run, put, record, restart, summary, write_everything
from harness.system import wait_for

FILE = "events.out.tfevents.1"
SCALARS = SummaryMetadata(plugin_data={"plugin_name": "scalars"})


@pytest.fixture
def cluster(make_cluster):
    made = make_cluster()
    made.add_agent()
    return made


def form(**fields):
    parts = [(name, (None, value)) for name, values in fields.items() for value in values]
    return {"method": "POST", "files": parts}


def cards(*texts):
    return form(requests=[f"[{','.join(texts)}]"])


def ask_all(board, requests):
    def outcome(response):
        is_json = response.ok and "json" in response.headers["Content-Type"]
        headers = [
            response.headers.get(name) for name in ("Content-Type", "Cache-Control", "X-Content-Type-Options")
        ]
        return response.status_code, headers, response.json() if is_json else response.content

    return [(path, outcome(board.view(path, **options))) for path, options in requests]


@pytest.mark.asan_short
def test_each_native_route_answers_as_tensorboard_does(cluster):
    write_everything(cluster.logs / "all")
    odd = [0.1, math.nan, math.inf, -math.inf, -0.0, 1e-30, 3e38, 16777216]
    put(cluster.logs / 'größe "1"' / FILE, events(odd, -3) + events([1], 2**62, tag="a/b <é>"))
    put(cluster.logs / FILE, curve(range(1000), began=1.7e9 + 0.123456))
    put(cluster.logs / "silent" / FILE, record(Event(wall_time=5, file_version="brain.Event:2")))
    put(cluster.logs / "empty" / FILE, b"")
    tensor = TensorProto(dtype="DT_FLOAT", tensor_content=struct.pack("<f", 0.3))
    named = SummaryMetadata(plugin_data={"plugin_name": "scalars"}, display_name="Loss")
    put(
        cluster.logs / "tf2" / FILE,
        summary(0, 7, tag="loss", tensor=tensor, metadata=named) + summary(1, 8, tag="loss", tensor=tensor),
    )
    series, one = "data/plugin/timeseries/timeSeries", "data/plugin/scalars/scalars"
    loss = '{"plugin":"scalars","tag":"loss"}'
    native = [
        ("data/runs", {}),
        ("experiment/defaultExperimentId/data/runs", {}),
        ("data/plugin/timeseries/tags", {}),
        ("data/plugin/scalars/tags", {}),
        (series, cards(loss)),
        (series, cards(loss, '{"plugin":"scalars","tag":"a/b <é>"}', '{"plugin":"scalars","tag":"unknown"}')),
        (series, cards('{"plugin":"scalars","tag":"loss","run":"tf2"}')),
        (series, {"params": {"requests": f"[{loss}]"}}),
        (f"{one}_multirun", form(tag=["loss"], runs=["all", ".", 'größe "1"', "unknown"])),
        (f"{one}_multirun", form(tag=["loss"])),
        *(
            (one, {"params": {"run": run, "tag": "loss", "format": kind}})
            for run in (".", 'größe "1"')
            for kind in (None, "csv", "json")
        ),
    ]
    handed_on = [
        (series, cards('{"plugin":"other","tag":"loss"}')),
        (series, form(requests=["[nonsense"])),
        (series, {}),
        (f"{one}_multirun", {}),
        (f"{one}?run=unknown&tag=loss", {}),
        (f"{one}?run=all", {}),
        *(
            (f"data/plugin/{plugin}/tags", {})
            for plugin in ("images", "audio", "histograms", "pr_curves", "mesh")
        ),
        ("data/plugin/text/text?run=all&tag=note/text_summary", {}),
        ("data/plugin/pr_curves/pr_curves?run=all&tag=quality", {}),
        ("data/plugin/custom_scalars/layout", {}),
        ("data/plugin/custom_scalars/scalars?run=all&tag=loss", {}),
        ("data/plugin/graphs/graph?run=all", {}),
    ]
    with BareTensorBoard(cluster.logs) as bare:
        expected = [ask_all(bare.loaded(), requests) for requests in (native, handed_on)]
    board = cluster.api.launch(cluster.logs).running()
    assert ask_all(board, handed_on) == expected[1]
    [python] = launchers_under(cluster.folder).values()
    python.send_signal(signal.SIGSTOP)
    assert ask_all(board, native) == expected[0]


def test_a_description_is_markdown_and_never_raw_html(cluster):
    described = SummaryMetadata(
        plugin_data={"plugin_name": "scalars"}, summary_description="*mean* <script>alert(1)</script>"
    )
    tensor = TensorProto(dtype="DT_FLOAT", float_val=[1])
    put(cluster.logs / FILE, summary(0, 1, tag="loss", tensor=tensor, metadata=described))
    board = cluster.api.launch(cluster.logs)
    for plugin in ("scalars", "timeseries"):
        tags = board.view(f"data/plugin/{plugin}/tags").text
        assert "<em>mean</em>" in tags and "<script>" not in tags


@pytest.mark.asan_short
def test_a_long_series_keeps_its_spikes_and_downloads_whole(cluster):
    odd = {1234: 50, 9012: 70, 15001: 0.125, 17890: 90}
    values = [odd.get(step, 1 + step % 7 / 8) for step in range(20000)]
    values[5000:5002] = [math.nan] * 2
    put(cluster.logs / "run" / FILE, events(values))
    board = cluster.api.launch(cluster.logs)
    drawn = dict(board.chart()["run"])
    assert len(drawn) == 1000 and odd.items() <= drawn.items()
    assert drawn[5000] == "NaN" and {0, *range(19988, 20000)} <= drawn.keys()

    series = {"run": "run", "tag": "loss"}
    for route in ("scalars/scalars", "custom_scalars/download_data"):
        assert (
            len(board.view(f"data/plugin/{route}", params={**series, "format": "csv"}).text.splitlines())
            == 20001
        )
        assert len(board.view(f"data/plugin/{route}", params={**series, "format": "json"}).json()) == 20000
    for asked, count in ((30, 30), (0, 20000)):
        chosen = cluster.api.launch(cluster.logs, tensorboard_args=[f"--samples_per_plugin=scalars={asked}"])
        assert len(chosen.chart()["run"]) == len(chosen.points("run")) == count
        assert (
            len(
                chosen.view("data/plugin/custom_scalars/scalars", params=series).json()["tag_to_events"][
                    "loss"
                ]
            )
            == count
        )


def test_many_runs_share_a_charts_points(cluster):
    link_run(put(cluster.logs / "0" / FILE, curve(range(1000))).parent, 400)
    board = cluster.api.launch(cluster.logs)
    board.source_says("ok")
    assert [len(points) for points in board.chart().values()] == [250] * 400
    assert len(board.points("399")) == 1000


def test_every_step_of_images_audio_and_text_can_be_reached(cluster):
    with SummaryWriter(str(cluster.logs)) as writer:
        for step in range(120):
            writer.add_image("grey", numpy.full((3, 2, 2), step, numpy.uint8), step)
            writer.add_text("note", f"step {step}", step)
            sound = Summary.Audio(encoded_audio_string=bytes([step]), content_type="audio/wav")
            writer.file_writer.add_summary(Summary(value=[{"tag": "sound", "audio": sound}]), step)

    def listed(board, plugin, tag):
        return board.view(f"data/plugin/{plugin}/{plugin}?run=.&tag={tag}&sample=0").json()

    board = cluster.api.launch(cluster.logs)
    images, sounds = listed(board, "images", "grey"), listed(board, "audio", "sound")
    texts = listed(board, "text", "note/text_summary")
    assert len(images) == len(sounds) == len(texts) == 120
    for step in (0, 57, 119):
        picture = board.view(f"data/plugin/images/individualImage?{images[step]['query']}").content
        assert Image.open(io.BytesIO(picture)).getpixel((0, 0)) == (step,) * 3
        assert board.view(f"data/plugin/audio/individualAudio?{sounds[step]['query']}").content == bytes(
            [step]
        )
        assert f"<p>step {step}</p>" in texts[step]["text"]
    assert board.view("data/plugin/images/individualImage?blob_key=nonsense").status_code == 404
    few = cluster.api.launch(cluster.logs, tensorboard_args=["--samples_per_plugin=images=3"])
    assert [image["step"] for image in listed(few, "images", "grey")] == [0, 118, 119]


def test_wide_numbers_show_exactly(cluster):
    tensors = {
        "double": TensorProto(dtype="DT_DOUBLE", double_val=[0.1]),
        "integer": TensorProto(dtype="DT_INT64", int64_val=[2**53 + 1]),
        "vector": TensorProto(dtype="DT_FLOAT", float_val=[0.5], tensor_shape={"dim": [{"size": 1}]}),
    }
    put(
        cluster.logs / FILE,
        b"".join(summary(0, 1, tag=tag, tensor=tensors[tag], metadata=SCALARS) for tag in tensors),
    )
    board = cluster.api.launch(cluster.logs)
    assert [board.scalars(".", tag) for tag in tensors] == [[0.1], [2**53 + 1], [0.5]]


def test_the_command_counts_what_charts_leave_out(cluster):
    put(cluster.logs / "resumed" / f"{FILE}.1", curve(range(150)) + curve(range(0, 150, 20), tag="val"))
    put(cluster.logs / "resumed" / f"{FILE}.2", restart(90, 500) + curve(range(90, 95), 500))
    put(cluster.logs / "timeless" / FILE, curve([0]) + curve([1], math.nan) + curve([2]))
    board = cluster.api.launch(cluster.logs)
    assert board.scalars("resumed", "val") == [0, 20, 40, 60, 80] and board.scalars("timeless") == [0, 2]
    board.source_says("ok")
    heads, cells = (
        re.split(" {2,}", " " + line)[::-1] for line in cluster.cli("sources", board.id).stdout.splitlines()
    )
    row = dict(zip(heads[1:], cells))
    assert (row["SUPERSEDED"], row["SKIPPED"]) == ("63", "1")


def declared(settings, metrics):
    """What `add_hparams` writes."""
    parts = (record(Event(wall_time=1, summary=part)) for part in hparams(settings, metrics))
    return b"".join(parts) + b"".join(events([value], tag=tag) for tag, value in metrics.items())


def columns_of(board):
    experiment = board.view("data/plugin/hparams/experiment", "POST", json={}).json()
    return (
        [info["name"] for info in experiment["hparamInfos"]],
        [info["name"]["tag"] for info in experiment["metricInfos"]],
    )


def test_the_hparams_tab_has_the_columns_of_all_runs(cluster):
    put(cluster.logs / "mixed/a" / FILE, declared({"lr": 0.1}, {"acc": 0.5}))
    put(cluster.logs / "mixed/b" / FILE, declared({"lr": 0.2, "dropout": 0.3}, {"acc": 0.6, "f1": 0.7}))
    put(cluster.logs / "mixed/c" / FILE, declared({"lr": 0.3, "optimizer": "sgd"}, {"bleu": 0.8}))
    for run in "ab":
        put(
            cluster.logs / "lightning" / run / FILE,
            declared({"lr": 0.1}, {"hp_metric": -1}) + curve([1], tag="val_loss"),
        )
        put(cluster.logs / "alike" / run / FILE, declared({"lr": 0.1}, {"acc": 1}) + curve([1]))
    mixed, lightning, alike = (
        cluster.api.launch(cluster.logs / name) for name in ("mixed", "lightning", "alike")
    )
    columns = columns_of(mixed)
    assert tuple(map(sorted, columns)) == (["dropout", "lr", "optimizer"], ["acc", "bleu", "f1"])
    assert columns_of(lightning) == (["lr"], ["hp_metric", "val_loss"])
    assert columns_of(alike) == (["lr"], ["acc"])
    for start in (2, 3):
        mixed.act("restart")
        wait_for(lambda start=start: len(mixed.allocations()) == start)
        assert columns_of(mixed) == columns
