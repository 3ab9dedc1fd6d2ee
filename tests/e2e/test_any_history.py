"""What a board shows depends on its files alone, whatever happened on the way. TBHUB_SEEDS tries more."""

import contextlib
import itertools
import os
import random
from pathlib import Path

import psutil
import pytest

from harness import reference_reader
from harness.cluster import index_children_of
from harness.runs import put, restart, summary
from harness.system import STAND_IN_BOARD, wait_for

pytestmark = [pytest.mark.tsan, pytest.mark.asan_short]

FOLDERS = ("a", "a/b", "c", "d")
TAGS = ("loss", "rate", "test")


class History:
    """Trainings whose bytes reach the disk in any order, and people who move their files about."""

    def __init__(self, seed, root):
        self.chance = random.Random(seed)
        self.root = root
        self.on_disk = {}
        self.unwritten = {}
        self.numbers = itertools.count(7)
        self.values = itertools.count()
        self.clock = 1000

    def training(self, began):
        chance = self.chance
        step = chance.choice([0, 0, chance.randrange(-5, 40)])
        tags = chance.sample(TAGS, chance.randint(1, len(TAGS)))
        records = [restart(step, began)] if chance.random() < 0.3 else []
        for time in range(began, began + chance.choice([1, 4, 5, 12, 40])):
            records += [summary(step, time, tag=tag, simple_value=next(self.values)) for tag in tags]
            step += chance.choices([1, 3, 0, -4], [40, 4, 1, 1])[0]
            if chance.random() < 0.01:
                step -= chance.randrange(20)
                records.append(restart(step, time))
        return b"".join(records)

    def new_path(self, folder):
        return f"{folder}/events.out.tfevents.1.host.{next(self.numbers)}"

    def start(self):
        folder = self.chance.choice(FOLDERS)
        self.clock += self.chance.choice([3, 100, 100])
        for _ in range(self.chance.choice([1, 1, 1, 2, 3])):
            self.unwritten[self.new_path(folder)] = self.training(self.clock + self.chance.randrange(3))

    def append(self):
        if not self.unwritten:
            return
        path = self.chance.choice(list(self.unwritten))
        rest = self.unwritten.pop(path)
        length = self.chance.choice([len(rest), self.chance.randrange(len(rest))])
        if length < len(rest):
            self.unwritten[path] = rest[length:]
        self.on_disk[path] = self.on_disk.get(path, b"") + rest[:length]
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        with (self.root / path).open("ab") as file:
            file.write(rest[:length])

    def meddle(self):
        if not self.on_disk:
            return
        path = self.chance.choice(list(self.on_disk))
        file, content = self.root / path, self.on_disk.pop(path)
        self.unwritten.pop(path, None)
        change = self.chance.choice(["delete", "move", "replace", "overwrite", "truncate"])
        if change == "delete":
            file.unlink()
        elif change == "move":
            path = self.new_path(self.chance.choice(FOLDERS))
            self.on_disk[path] = content
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            file.rename(self.root / path)
        elif change == "truncate":
            self.on_disk[path] = content[: self.chance.randint(0, len(content))]
            os.truncate(file, len(self.on_disk[path]))
        else:
            self.on_disk[path] = self.training(self.clock)
            (put if change == "replace" else Path.write_bytes)(file, self.on_disk[path])

    def go_on(self):
        for act in self.chance.choices([self.start, self.append, self.meddle], [2, 9, 1], k=12):
            act()


def bring_fault(fault, agent, board):
    if fault == "agent":
        agent.kill()
        agent.start()
    elif fault == "board":
        board.act("restart")
    else:
        for victim in index_children_of(agent, fault):
            with contextlib.suppress(psutil.NoSuchProcess):
                victim.kill()


@pytest.mark.parametrize("seed", range(int(os.environ.get("TBHUB_SEEDS", 2))))
def test_the_server_agrees_with_a_plain_reader(cluster, seed):
    # Scalars need no TensorBoard.
    agent = cluster.add_agent(python=str(STAND_IN_BOARD))
    history = History(seed, cluster.logs)
    board = cluster.api.launch(cluster.logs).running()

    def shown():
        # While the data server is replaced, a request may go to the stand-in, whose answer is no chart.
        with contextlib.suppress(AssertionError):
            charts = {(run, tag): points for tag in TAGS for run, points in board.chart(tag).items()}
            return charts, board.sources()[0]["superseded"]

    faults = ["agent", "board", "indexer", "data-server", None, None, None, None] * 2
    for fault in history.chance.sample(faults, len(faults)):
        history.go_on()
        if fault:
            bring_fault(fault, agent, board)
        history.go_on()
        expected = reference_reader.read(history.on_disk)
        with contextlib.suppress(AssertionError):
            wait_for(lambda expected=expected: shown() == expected)
        assert shown() == expected
    assert len(board.allocations()) == 3
    runs = " ".join(run for run, _ in expected[0])
    assert "[writer" in runs and "[earlier" in runs and expected[1] > 0
