"""Reads an export in the format `columns`, which needs no number to be printed or parsed."""

from __future__ import annotations

import json
from typing import IO, Any

import numpy
import pandas

from tbhub.errors import Error

#: A block is a line of JSON, and then each of these for all of its points.
NUMBERS = {"step": "<i8", "wall_time": "<f8", "value": "<f8"}
NUMBER_BYTES = 8


def read_frame(stream: IO[bytes], has_superseded: bool) -> pandas.DataFrame:
    heads: list[dict[str, Any]] = []
    numbers = {name: bytearray() for name in NUMBERS}
    for line in stream:
        heads.append(json.loads(line))
        size = heads[-1]["count"] * NUMBER_BYTES
        for column in numbers.values():
            block = stream.read(size)
            if len(block) != size:
                raise Error("the export broke off, and is incomplete", 0)
            column += block

    counts = numpy.array([head["count"] for head in heads], int)
    columns = {
        name: pandas.Categorical([head[name] for head in heads]).repeat(counts) for name in ("run", "tag")
    }
    columns |= {name: numpy.frombuffer(numbers[name], kind) for name, kind in NUMBERS.items()}
    if has_superseded:
        columns["superseded"] = numpy.array([head["superseded"] for head in heads], bool).repeat(counts)
    return pandas.DataFrame(columns, copy=False)
