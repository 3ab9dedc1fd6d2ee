"""How soon the web UI's lists are usable when they are long."""

import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from bench import ask, running_cluster
from harness import browser

ROUNDS = 5
SMALL, LARGE = 50, 10_000


def add_rows(cluster, experiment, numbers):
    def post(path, body):
        reply = ask(cluster.port, f"/api/v1{path}", cluster.api.token, body)
        assert reply is not None
        return reply

    def add(number):
        board = post("/tensorboards", {"sources": [f"{cluster.logs}/run-{number}"]})["tensorboard"]
        post(f"/tensorboards/{board['id']}/kill", {})
        hparams = {"rate": 1 / (1 + number), "layers": number % 7}
        trial = post("/trials", {"experimentId": experiment, "hparams": hparams})["trial"]
        metrics = {"batchMetrics": [{"loss": (number % 97 + 1) / (1 + step)} for step in range(100)]}
        post(f"/trials/{trial['id']}/metrics", {"metrics": {"stepsCompleted": 100, "metrics": metrics}})

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(add, numbers))


def time_view(chromium, cluster, path, proof):
    """With an empty cache each time."""
    times = []
    for _ in range(ROUNDS):
        page = chromium.new_context().new_page()
        browser.give_session(page, cluster)
        began = time.perf_counter()
        page.goto(cluster.url + path, wait_until="commit")
        page.wait_for_function("proof => document.querySelector(proof)", arg=proof)
        times.append(time.perf_counter() - began)
        page.context.close()
    return median(times)


def main():
    with running_cluster() as cluster, browser.new_page() as page:
        experiment = cluster.api.experiment()
        views = {
            "Boards": ("/", "td.tick"),
            "Boards, searched": ("/?search=run-4", "td.tick"),
            "Trials, with curves": (f"/ui/experiments/{experiment}", ".curve"),
            "Trials, by a metric": (f"/ui/experiments/{experiment}?sort=metrics.loss", ".curve"),
        }
        times = {name: [] for name in views}
        for numbers in (range(SMALL), range(SMALL, LARGE)):
            add_rows(cluster, experiment, numbers)
            for name, view in views.items():
                times[name].append(time_view(page.context.browser, cluster, *view))
        print(f"From a cold browser to rows that can be ticked, with {LARGE:,} of them; the target is 1 s")
        for name, (small, large) in times.items():
            print(f"  {name:20} {large:.2f} s, {large / small:.2f}x the time with {SMALL}")


if __name__ == "__main__":
    main()
