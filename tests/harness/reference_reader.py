"""The step rules of docs/reference/charts.md, written plainly, to check the data server by."""

import collections
import posixpath
import re
import struct

from tensorboardX.proto.event_pb2 import Event

Point = collections.namedtuple("Point", "tag step time value file")
Restart = collections.namedtuple("Restart", "step time")
LEAST_TRAINING = 5


class File:
    def __init__(self, content):
        self.entries = []
        self.times = []
        while len(content) >= 16 and len(content) >= 16 + (length := struct.unpack("<Q", content[:8])[0]):
            event = Event.FromString(content[12 : 12 + length])
            content = content[16 + length :]
            self.times.append(event.wall_time)
            if event.HasField("session_log"):
                self.entries.append(Restart(event.step, event.wall_time))
            for value in event.summary.value:
                self.entries.append(Point(value.tag, event.step, event.wall_time, value.simple_value, self))
        self.series = collections.defaultdict(list)
        for entry in self.entries:
            if isinstance(entry, Point):
                self.series[entry.tag].append(entry)

    def is_beside(self, other):
        def overlap(tag, field):
            ours, theirs = ([getattr(point, field) for point in file.series[tag]] for file in (self, other))
            return min(ours) <= max(theirs) and min(theirs) <= max(ours)

        return any(overlap(tag, "step") and overlap(tag, "time") for tag in self.series.keys() & other.series)


def group_by_writer(files):
    writers = []
    for file in files:
        free = next((writer for writer in writers if not any(map(file.is_beside, writer))), None)
        if free is None:
            writers.append(free := [])
        free.append(file)
    return writers


class Writer:
    def __init__(self, files):
        self.latest = collections.defaultdict(list)
        self.superseded = 0
        # A stretch is a file's records between two restarts.
        self._began_in = {}
        self._vanished = collections.defaultdict(dict)
        stretch = 0
        for file in files:
            stretch += 1
            for entry in file.entries:
                if isinstance(entry, Restart):
                    stretch += 1
                    ended = [
                        other for other in files if other is file or max(other.times, default=0) <= entry.time
                    ]
                    for tag in self.latest:
                        self._cut(tag, entry.step, ended)
                    continue
                if entry is file.series[entry.tag][0]:
                    self._cut(entry.tag, entry.step, files)
                if not self.latest[entry.tag]:
                    self._began_in[entry.tag] = stretch
                self.latest[entry.tag].append(entry)

    def _cut(self, tag, step, files):
        points = self.latest[tag]
        self.latest[tag] = kept = [point for point in points if point.step < step or point.file not in files]
        if not kept and len(points) >= LEAST_TRAINING:
            self._vanished[self._began_in[tag]][tag] = points
        else:
            self.superseded += len(points) - len(kept)

    def earlier(self):
        trainings = []
        for _, series in sorted(self._vanished.items()):
            if not trainings or trainings[-1].keys() & series:
                trainings.append({})
            trainings[-1].update(series)
        return trainings


def in_name_order(path):
    return re.sub(r"\d+", lambda digits: digits[0].zfill(30), path)


def read(contents):
    """Takes files' bytes by path. Returns steps and values by run and tag, and the superseded count."""
    folders = collections.defaultdict(list)
    for path in sorted(contents, key=in_name_order):
        folders[posixpath.dirname(path)].append(File(contents[path]))
    runs, superseded = {}, 0
    for folder, files in folders.items():
        for number, writer in enumerate(map(Writer, group_by_writer(files)), 1):
            name = folder if number == 1 else f"{folder}/[writer {number}]"
            runs[name] = writer.latest
            runs |= {f"{name}/[earlier {count}]": series for count, series in enumerate(writer.earlier(), 1)}
            superseded += writer.superseded
    charts = {
        (run, tag): [(point.step, point.value) for point in points]
        for run, series in runs.items()
        for tag, points in series.items()
        if points
    }
    return charts, superseded
