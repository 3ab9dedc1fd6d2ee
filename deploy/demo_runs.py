"""Writes three made-up training runs to the folder given, for a first look at tbhub."""

import math
import random
import sys
import time
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.event_file_writer import EventFileWriter

STEPS = 1000


def write_run(folder: Path, learning_rate: float) -> None:
    noise = random.Random(learning_rate)
    began = time.time() - STEPS
    writer = EventFileWriter(str(folder))
    for step in range(STEPS):
        loss = 0.1 + 8 * learning_rate + 2 * math.exp(-step * learning_rate) + noise.gauss(0, 0.03)
        values = [
            Summary.Value(tag="loss", simple_value=loss),
            Summary.Value(tag="accuracy", simple_value=math.exp(-loss / 2)),
        ]
        writer.add_event(Event(wall_time=began + step, step=step, summary=Summary(value=values)))
    writer.close()


if __name__ == "__main__":
    for rate in (0.003, 0.01, 0.03):
        write_run(Path(sys.argv[1]) / f"lr={rate}", rate)
