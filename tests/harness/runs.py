"""Logs written by a real summary writer."""

import io
import struct
import wave

import numpy
from tensorboardX import SummaryWriter
from tensorboardX import summary as summaries
from tensorboardX.proto.event_pb2 import Event, SessionLog
from tensorboardX.proto.graph_pb2 import GraphDef
from tensorboardX.proto.summary_pb2 import Summary
from tensorboardX.record_writer import masked_crc32c


def write_run(folder, values=(3.0, 2.0, 1.0), tag="loss", **options):
    with SummaryWriter(str(folder), **options) as writer:
        for step, value in enumerate(values):
            writer.add_scalar(tag, value, step)
    return folder


def record(event):
    payload = event.SerializeToString()
    length = struct.pack("<Q", len(payload))
    return (
        length
        + struct.pack("<I", masked_crc32c(length))
        + payload
        + struct.pack("<I", masked_crc32c(payload))
    )


def events(values, first=0, tag="loss"):
    """Returns the records that a writer would append for these values."""
    return b"".join(
        record(
            Event(wall_time=1, step=step, summary=Summary(value=[Summary.Value(tag=tag, simple_value=value)]))
        )
        for step, value in enumerate(values, first)
    )


def summary(step, time, **value):
    return record(Event(wall_time=time, step=step, summary=Summary(value=[Summary.Value(**value)])))


def curve(steps, began=0, base=0, tag="loss"):
    """Returns records of one point a second. Each value is `base` plus its step."""
    return b"".join(
        summary(step, began + count, tag=tag, simple_value=base + step) for count, step in enumerate(steps)
    )


def hparams(values, time=0):
    return record(Event(wall_time=time, summary=summaries.hparams(values, {})[1]))


def text(tag, content, time=0):
    return record(Event(wall_time=time, summary=summaries.text(tag, content)))


def typed_point(step, time, tag, value, kind):
    """Returns a scalar as TensorFlow writes it. `kind` is `double` or `int64`."""
    tensor = {"dtype": f"DT_{kind.upper()}", f"{kind}_val": [value]}
    return summary(step, time, tag=tag, tensor=tensor, metadata={"plugin_data": {"plugin_name": "scalars"}})


def put_run(folder, *records):
    return put(folder / "events.out.tfevents.1", b"".join(records)).parent


def restart(step, time):
    """Returns the record that PyTorch writes for `purge_step`."""
    return record(Event(wall_time=time, step=step, session_log=SessionLog(status=SessionLog.START)))


def put(file, content):
    """Replaces the file in one step, as a sync tool does."""
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name("draft")
    draft.write_bytes(content)
    draft.replace(file)
    return file


def padding(size):
    """Returns about this many bytes of events that TensorBoard ignores."""
    return record(Event(log_message={"message": "x" * 1000})) * (size // 1000)


def link_run(run, total):
    """Gives a run siblings named 1, 2 and so on, with the same events."""
    [file] = run.iterdir()
    for index in range(1, total):
        (run.parent / str(index)).mkdir()
        (run.parent / str(index) / file.name).hardlink_to(file)


def write_everything(folder):
    """Writes one run with something for each tab."""
    random = numpy.random.default_rng(0)
    with SummaryWriter(str(folder)) as writer:
        for step in range(50):
            writer.add_scalar("loss", 1 / (1 + step), step)
            writer.add_histogram("weights", random.normal(step / 10, size=200), step)
        writer.add_image("sample", random.random((3, 32, 32)), 0)
        writer.add_text("note", "hello from the run", 0)
        writer.add_pr_curve("quality", random.integers(2, size=100), random.random(100), 0)
        writer.add_embedding(random.random((40, 5)), metadata=[f"word{i}" for i in range(40)])
        writer.add_hparams({"learning_rate": 0.125}, {"score": 0.5}, name="trial")
        writer.add_mesh(
            "shape", vertices=random.random((1, 9, 3)), colors=random.integers(255, size=(1, 9, 3))
        )
        writer.add_custom_scalars({"group": {"chart": ["Multiline", ["loss"]]}})
        add_graph_and_audio(writer)


def add_graph_and_audio(writer):
    """Builds the records directly, because the writer's own methods need a framework and a sound library."""
    sound = io.BytesIO()
    with wave.open(sound, "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(bytes(16000))
    audio = Summary.Audio(sample_rate=8000, encoded_audio_string=sound.getvalue(), content_type="audio/wav")
    graph = GraphDef(
        node=[{"name": "input", "op": "Placeholder"}, {"name": "relu", "op": "Relu", "input": ["input"]}]
    )
    writer.file_writer.add_summary(Summary(value=[Summary.Value(tag="sound", audio=audio)]), 0)
    writer.file_writer.add_event(Event(graph_def=graph.SerializeToString()))


def write_heavy_runs(folder):
    """TensorBoard's Python loader takes about 430 MiB for these, which is far from both 300 and 600."""
    with SummaryWriter(str(folder / "0")) as writer:
        writer.add_image("noise", numpy.random.default_rng(0).random((3, 1000, 1000)), 0)
    link_run(folder / "0", 60)
