"""The page of runs, its zoom and exports, beside bare TensorBoard and tbparse. It takes 25 GB of disk."""

import dataclasses
import shutil
import subprocess
import time
from statistics import median

import psutil

from bench import running_cluster
from bench.large import ROUNDS, WARM_POOL, Subject, open_first_chart
from harness.bare import BareTensorBoard
from harness.browser import give_session, new_page, screenshot
from harness.cluster import index_children_of
from harness.large_logs import FIRST_TAG, LONG, SWEEP, LogSet
from harness.runs_page import chart_of, open_runs
from harness.system import BINARY, ROOT
from harness.uploads import environment_of

ZOOMS = 30
AWAIT_DRAWN = """async () => {
  const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  const find = (selector) => document.querySelector(selector);
  while (!find(".run") || find(".chart")?.ariaBusy !== "false") await painted();
  await painted();
}"""
TIME_KEY = """async (key) => {
  const card = document.querySelector(".chart");
  const began = performance.now();
  card.querySelector(".plot").dispatchEvent(new KeyboardEvent("keydown", { key }));
  await new Promise((drawn) =>
    new MutationObserver(() => card.ariaBusy === "false" && drawn()).observe(card, { attributes: true }));
  const took = performance.now() - began;
  await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted, 50)));
  return took;
}"""
TIME_FRAME = """
import sys, time, pandas
{imports}
began = time.perf_counter()
frame = {reading}
print(len(frame), time.perf_counter() - began)
"""
BY_PACKAGE = "tbhub.Client().board(sys.argv[1]).scalars()"
BY_TBPARSE = (
    "SummaryReader(sys.argv[1], extra_columns={'dir_name', 'wall_time'}, event_types={'scalars'}).scalars"
)


def time_page(subject, query, name):
    with new_page() as page:
        give_session(page, subject.cluster)
        subject.rest()
        began = time.perf_counter()
        page.goto(f"{subject.cluster.url}/ui/boards/{subject.board.id}/runs{query}", wait_until="commit")
        page.evaluate(AWAIT_DRAWN)
        took = time.perf_counter() - began
        screenshot(page, f"bench-runs-{name}{query.replace('?ticks=', '-')}")
        return took


def time_bare_page(subject, logdir):
    with new_page() as page:
        subject.rest()
        began = time.perf_counter()
        with BareTensorBoard(logdir) as peer:
            # Above 500 runs it ticks none, and so draws nothing.
            return open_first_chart(page, peer.loaded().api.url, began, subject.logs.runs <= 500)


def measure_page(subject, logdir, name, target):
    views = {"as it opens": ""} | ({"with all runs ticked": "?ticks=all"} if subject.logs.runs > 20 else {})
    rounds = [
        [time_bare_page(subject, logdir), *(time_page(subject, query, name) for query in views.values())]
        for _ in range(ROUNDS)
    ]
    bare, *ours = map(median, zip(*rounds))
    for view, took in zip(views, ours):
        print(
            f"{name}, {view}: {took:.2f} s, bare {bare:.1f} s ({took / bare:.3f}x; the target is {target}x)",
            flush=True,
        )


def time_frame(subject, imports, reading, *arguments):
    subject.rest()
    script = TIME_FRAME.format(imports=imports, reading=reading)
    command = [ROOT / "build/tbparse-venv/bin/python", "-c", script, *arguments]
    done = subprocess.run(
        command, env=environment_of(subject.cluster), capture_output=True, text=True, check=True
    )
    rows, seconds = done.stdout.split()
    assert int(rows) == subject.logs.runs * subject.logs.tags * subject.logs.steps
    return float(seconds)


def measure_frame(subject, logdir):
    ours = median(time_frame(subject, "import tbhub", BY_PACKAGE, subject.board.id) for _ in range(ROUNDS))
    peer = time_frame(subject, "import tensorflow; from tbparse import SummaryReader", BY_TBPARSE, logdir)
    print(
        f"SWEEP into a pandas frame: {ours:.1f} s, tbparse {peer:.0f} s "
        f"({peer / ours:.1f}x faster; the target is 20x)",
        flush=True,
    )


def time_zooms(cluster, points):
    """Returns the median milliseconds by smoothing and key."""
    logdir = LogSet(1, 1, points).write(cluster.logs / f"zoom-{points}")
    board = cluster.api.launch(logdir)
    times = {}
    for smoothing in ("0", "0.99"):
        with new_page() as page:
            open_runs(page, cluster, board, f"?smoothing={smoothing}")
            chart_of(page, FIRST_TAG)
            taken = [[page.evaluate(TIME_KEY, key) for key in "+0"] for _ in range(ZOOMS)]
            times |= {(smoothing, key): median(column) for key, column in zip("+0", zip(*taken))}
    board.act("kill")
    shutil.rmtree(logdir)
    return times


def measure_zoom(cluster):
    short, long = time_zooms(cluster, 1000), time_zooms(cluster, 10_000_000)
    for (smoothing, key), took in long.items():
        base = short[smoothing, key]
        print(
            f"Zoom {'in to a quarter' if key == '+' else 'out to all'} of 10 million points, "
            f"smoothing {smoothing}: {took:.1f} ms, of 1,000 points {base:.1f} ms "
            f"({took / base:.2f}x; the target is 3x)",
            flush=True,
        )


def measure_memory(cluster):
    logs = dataclasses.replace(LONG, steps=10 * LONG.steps)
    subject = Subject(cluster, logs.write(cluster.logs / "longer"), logs)
    subject.rest()
    subject.board.table()
    services = [psutil.Process(service.process.pid) for service in (cluster.master, subject.agent)]
    services += index_children_of(subject.agent, "data-server")

    def resident(processes):
        return sum(process.memory_info().rss for process in processes) / 1e6

    before = peak = resident(services)
    began, lines = time.perf_counter(), 0
    with psutil.Popen(
        [BINARY, "export", subject.board.id], env=environment_of(cluster), stdout=subprocess.PIPE
    ) as export:
        while piece := export.stdout.read(1 << 22):
            lines += piece.count(b"\n")
            peak = max(peak, resident([*services, export]))
    assert lines == 1 + logs.runs * logs.tags * logs.steps
    print(
        f"Exporting ten times LONG takes {time.perf_counter() - began:.0f} s, and {peak - before:.0f} MB "
        "more in the master, the agent, the data server and the command together; the target is 100 MB"
    )


def main():
    print(f"From a sleeping board, in a new Chromium; medians of {ROUNDS} interleaved rounds")
    with running_cluster() as cluster:
        cluster.add_agent(warm_pool=WARM_POOL)
        measure_zoom(cluster)
        for name, logs, target in (("SWEEP", SWEEP, 0.05), ("LONG", LONG, 0.15)):
            logdir = logs.write(cluster.logs / name)
            subject = Subject(cluster, logdir, logs)
            measure_page(subject, logdir, name, target)
            if logs is SWEEP:
                measure_frame(subject, logdir)
            subject.board.act("kill")
            shutil.rmtree(logdir)
        measure_memory(cluster)


if __name__ == "__main__":
    main()
