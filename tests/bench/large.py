"""Launch and wake to the first chart on large logs, beside bare TensorBoard. It takes 30 GB of disk."""

import collections
import contextlib
import dataclasses
import gzip
import http.client
import json
import os
import shutil
import subprocess
import time
import urllib.parse
from statistics import median

import psutil

from bench import cpu_seconds, running_cluster, wait_for
from harness.bare import BareTensorBoard
from harness.browser import CHART, give_session, has_curve, new_page, screenshot
from harness.cluster import index_children_of, launchers_under
from harness.large_logs import FIRST_TAG, LONG, MEDIA, SPIKE, SWEEP
from harness.system import peak_memory

ROUNDS = 3
WARM_POOL = 2
SERIES = "data/plugin/timeseries/timeSeries?requests=" + urllib.parse.quote(
    json.dumps([{"plugin": "scalars", "tag": FIRST_TAG}])
)
FIRST_CHART = ("data/runs", "data/plugin/timeseries/tags", SERIES)


def time_first_chart(port, prefix, token, logs, began):
    """Seconds until the page's three requests have given every run to its end, and the spikes among them."""
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=300)) as connection:

        def attempt():
            for path in FIRST_CHART:
                headers = {"Authorization": f"Bearer {token}", "Accept-Encoding": "gzip"}
                connection.request("GET", prefix + path, headers=headers)
                body = connection.getresponse().read()
            took = time.perf_counter() - began
            chart = json.loads(gzip.decompress(body))[0]["runToSeries"].values()
            if [points[-1]["step"] for points in chart] == [logs.steps] * logs.runs:
                return took, sum(point["value"] > SPIKE for points in chart for point in points)

        return wait_for(attempt, timeout=600, interval=0.05)


class Subject:
    """A board on one set of logs, with the default settings."""

    def __init__(self, cluster, logdir, logs):
        self.cluster, self.agent, self.logs = cluster, cluster.agents["a"], logs
        self.board = None
        self.rest()
        shutil.rmtree(cluster.folder / "state-a/cache", ignore_errors=True)
        self.agent.stop()
        self.agent.start()
        self.rest()
        began = time.perf_counter()
        self.board = cluster.api.launch(logdir, idle_timeout="8s")
        self.launch_seconds, self.spikes = self.time_chart(began)

    def time_chart(self, began):
        return time_first_chart(self.cluster.port, self.board.path, self.cluster.api.token, self.logs, began)

    def rest(self):
        """Until the board sleeps, the warm pool is full and the machine is still."""
        wait_for(
            lambda: not self.cluster.containers() and len(self.cluster.warm_containers()) == WARM_POOL,
            120,
            interval=0.5,
        )
        os.sync()
        wait_for(lambda: psutil.cpu_percent(1) < 5, timeout=120)

    def time_wake(self):
        self.rest()
        return self.time_chart(time.perf_counter())[0]

    def index(self):
        [file] = self.cluster.folder.glob("state-a/cache/*/index")
        return file

    def time_indexing(self):
        """The CPU of the agent and all its parsers, from the copy to the chart."""
        self.rest()
        self.index().unlink()
        self.agent.stop()
        self.agent.start()
        self.rest()
        agent = psutil.Process(self.agent.process.pid)
        before = sum(agent.cpu_times()[:4])
        self.time_chart(time.perf_counter())
        time.sleep(1)  # for the indexers that end at once, which the agent's own count then takes in
        parsers = index_children_of(self.agent, "indexer") + index_children_of(self.agent, "data-server")
        return sum(agent.cpu_times()[:4]) - before + sum(map(cpu_seconds, parsers))

    def processes(self):
        python = launchers_under(self.cluster.folder).values()
        [ours] = [process for process in python if process.pid in self.cluster.containers().values()]
        return [
            ours,
            *index_children_of(self.agent, "indexer"),
            *index_children_of(self.agent, "data-server"),
        ]


def time_cat(logdir):
    process = subprocess.Popen(["cat", *logdir.glob("*/*")], stdout=subprocess.DEVNULL)
    return sum(os.wait4(process.pid, 0)[2][:2])


def open_first_chart(page, url, began, is_drawn):
    """Seconds until the first card has its data, or has drawn it. It returns when the page is at rest."""
    page.set_default_timeout(600_000)
    with page.expect_request_finished(lambda request: "timeSeries" in request.url):
        page.goto(url, wait_until="commit")
    page.locator("scalar-card-component").first.locator("mat-spinner").wait_for(state="detached")
    if is_drawn:
        page.locator(CHART).first.wait_for()
        wait_for(lambda: has_curve(page), timeout=120)
    took = time.perf_counter() - began
    page.wait_for_function("!document.querySelector('scalar-card-component mat-spinner')", polling=500)
    return took


def measure_in_browser(subject, logdir, name, ours, bare):
    with new_page() as page:
        subject.rest()
        began = time.perf_counter()
        with BareTensorBoard(logdir) as peer:
            # Above 500 runs it ticks none, and so draws nothing.
            bare["Chromium"].append(
                open_first_chart(page, peer.loaded().api.url, began, subject.logs.runs <= 500)
            )
            bare["memory"].append(sum(map(peak_memory, [peer.process, *peer.process.children()])))
    with new_page() as page:
        give_session(page, subject.cluster)
        subject.rest()
        ours["Chromium"].append(open_first_chart(page, subject.board["url"], time.perf_counter(), True))
        ours["memory"].append(sum(map(peak_memory, subject.processes())))
        screenshot(page, f"bench-{name}")


def measure(cluster, name, logs, targets):
    logdir = logs.write(cluster.logs / name)
    size = sum(file.stat().st_size for file in logdir.glob("*/*"))
    ours, bare, cat = collections.defaultdict(list), collections.defaultdict(list), []
    for _ in range(ROUNDS):
        subject = Subject(cluster, logdir, logs)
        ours["launch"].append(subject.launch_seconds)
        ours["wake"].append(subject.time_wake())
        ours["indexing"].append(subject.time_indexing())
        subject.rest()
        began = time.perf_counter()
        with BareTensorBoard(logdir) as peer:
            bare["indexing"].append(sum(map(cpu_seconds, peer.loaded().process.children())))
            took, bare_spikes = time_first_chart(peer.port, "/", "", logs, began)
        bare["launch"].append(took)
        bare["wake"].append(took)
        cat.append(time_cat(logdir))
        if "Chromium" in targets:
            measure_in_browser(subject, logdir, name, ours, bare)
        subject.board.act("kill")

    index = subject.index().stat().st_size
    print(f"{name}: {size / 1e6:.0f} MB, index {index / 1e6:.1f} MB ({index / size:.1%}; the target is 20%)")
    print(f"  Spikes drawn, of {10 * logs.runs}: {subject.spikes}, bare {bare_spikes}")
    units = {"indexing": f"CPU-s (cat {median(cat):.2f})", "memory": "MB"}
    for kind, target in targets.items():
        figure, peer = median(ours[kind]), median(bare[kind])
        print(
            f"  {kind}: {figure:.3f} {units.get(kind, 's')}, bare {peer:.2f} "
            f"({figure / peer:.3f}x; the target is {target}x)",
            flush=True,
        )
    shutil.rmtree(logdir)
    return median(ours["wake"])


def measure_growth(cluster, wake_on_long):
    logs = dataclasses.replace(LONG, steps=10 * LONG.steps)
    subject = Subject(cluster, logs.write(cluster.logs / "longer"), logs)
    wake = median(subject.time_wake() for _ in range(ROUNDS))
    print(
        f"Ten times LONG: launch {subject.launch_seconds:.1f} s, wake {wake:.3f} s "
        f"({wake / wake_on_long:.2f}x LONG's; the target is 2x)"
    )


def main():
    print(f"To the first chart's data, through master and gateway; medians of {ROUNDS} interleaved rounds")
    with running_cluster() as cluster:
        cluster.add_agent(warm_pool=WARM_POOL)
        measure(
            cluster,
            "SWEEP",
            SWEEP,
            {"wake": 0.05, "launch": 0.3, "indexing": 0.2, "Chromium": 0.25, "memory": 0.2},
        )
        measure(cluster, "MEDIA", MEDIA, {"wake": 0.15, "launch": 0.8})
        wake = measure(cluster, "LONG", LONG, {"wake": 0.05, "launch": 0.5, "indexing": 0.2, "Chromium": 0.6})
        measure_growth(cluster, wake)


if __name__ == "__main__":
    main()
