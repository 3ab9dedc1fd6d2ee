"""Gigabytes of logs in seconds, with one record for each point, as PyTorch writes them."""

import dataclasses
import functools
import io
import itertools
import struct

import google_crc32c
import numpy
from PIL import Image
from tensorboardX import summary
from tensorboardX.proto.event_pb2 import Event
from tensorboardX.proto.summary_pb2 import Summary

# This tag is the first chart, in which each run has ten spikes of one step.
FIRST_TAG = "a/loss"
SPIKE = 20
BLOCK_STEPS = 16384


@dataclasses.dataclass(frozen=True)
class LogSet:
    runs: int
    tags: int
    steps: int
    has_media: bool = False

    def write(self, folder):
        for number in range(self.runs):
            (folder / f"run_{number:04}").mkdir(parents=True)
            with (folder / f"run_{number:04}/events.out.tfevents.1700000000.host").open("wb") as file:
                file.writelines(records_of_run(self, number))
        return folder


SWEEP = LogSet(1000, 10, 1000)
LONG = LogSet(4, 50, 100_000)
MEDIA = LogSet(20, 10, 1000, has_media=True)


def masked(crc):
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF


def with_checksum(content):
    return content + struct.pack("<I", masked(google_crc32c.value(content)))


def record(**fields):
    payload = Event(**fields).SerializeToString()
    return with_checksum(struct.pack("<Q", len(payload))) + with_checksum(payload)


def columns(numbers, kind):
    return numbers.astype(kind).view(numpy.uint8).reshape(len(numbers), -1)


def checksums(rows):
    """Among messages of one length, each byte changes the CRC by an amount that depends on it alone."""
    first = rows[0].tobytes()
    crcs = numpy.full(len(rows), google_crc32c.value(first), numpy.uint32)
    for place in numpy.flatnonzero((rows != rows[0]).any(axis=0)):
        crcs ^= changes_at(len(first) - place)[rows[:, place] ^ first[place]]
    return columns(masked(crcs), "<u4")


@functools.cache
def changes_at(distance_from_end):
    tail = bytes(distance_from_end - 1)
    crcs = numpy.array([google_crc32c.value(bytes([byte]) + tail) for byte in range(256)], numpy.uint32)
    return crcs ^ crcs[0]


def scalar_rows(tag, steps, times, values):
    """Returns a record in each row. All the steps must be varints of one length, and none zero."""
    sample = Event(wall_time=1, step=steps[0], summary={"value": [{"tag": tag, "simple_value": 1}]})
    rows = numpy.tile(numpy.frombuffer(sample.SerializeToString(), numpy.uint8), (len(steps), 1))
    rows[:, 1:9] = columns(times, "<f8")
    for digit in range((int(steps[0]).bit_length() + 6) // 7):
        rows[:, 10 + digit] = rows[:, 10 + digit] & 128 | steps >> 7 * digit & 127
    rows[:, -4:] = columns(values, "<f4")
    head = numpy.frombuffer(with_checksum(struct.pack("<Q", rows.shape[1])), numpy.uint8)
    return numpy.hstack([numpy.tile(head, (len(steps), 1)), rows, checksums(rows)])


def media(step, time, random):
    def event(part):
        return record(wall_time=time, step=step, summary=part)

    for tag in ("samples/input", "samples/output") if step % 4 == 0 else ():
        png = io.BytesIO()
        Image.fromarray(random.integers(256, size=(128, 128, 3), dtype="u1")).save(
            png, "png", compress_level=0
        )
        image = {"height": 128, "width": 128, "colorspace": 3, "encoded_image_string": png.getvalue()}
        yield event(Summary(value=[{"tag": tag, "image": image}]))
    for tag in ("weights/dense", "weights/head") if step % 5 == 0 else ():
        yield event(summary.histogram(tag, random.normal(size=1000), 30))
    if step % 50 == 0:
        yield event(summary.text("notes", f"**Step {step}** went well"))


def records_of_run(logs, number):
    """The run's steps count from 1."""
    random = numpy.random.default_rng(number)
    time = 1.7e9 + 60 * number
    settings = {
        "lr": 10 ** random.uniform(-5, -2),
        "batch": 16 << number % 5,
        "optimizer": ["sgd", "adam"][number % 2],
    }
    yield record(wall_time=time, file_version="brain.Event:2")
    yield record(wall_time=time, summary=summary.hparams(settings, {})[1])
    tags = [FIRST_TAG, *(f"{chr(ord('a') + tag // 5)}/metric_{tag:03}" for tag in range(1, logs.tags))]
    floor, rate = random.uniform(0.2, 1.2), random.uniform(3, 7)
    bounds = sorted({1, 128, *range(BLOCK_STEPS, logs.steps, BLOCK_STEPS), logs.steps + 1})
    for steps in itertools.starmap(numpy.arange, itertools.pairwise(bounds)):
        times = time + random.uniform(0.4, 0.6, len(steps)).cumsum()
        time = times[-1]
        trend = floor + 3 * numpy.exp(-rate * steps / logs.steps)
        blocks = []
        for count, tag in enumerate(tags, 1):
            times += random.uniform(20e-6, 50e-6, len(steps))
            values = count * trend * random.lognormal(0, 0.08, len(steps))
            values[(steps % (logs.steps // 10) == logs.steps // 20) & (tag == FIRST_TAG)] += SPIKE
            blocks.append(scalar_rows(tag, steps, times, values))
        rows = numpy.hstack(blocks)
        if not logs.has_media:
            yield rows
            continue
        for step, at, row in zip(steps, times, rows):
            yield row
            yield from media(step, at, random)
