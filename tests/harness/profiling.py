import gzip
import json
import shutil

from harness.jobs import submit
from harness.system import ROOT, wait_for

TRAINER_PYTHON = ROOT / "build/trainer-venv/bin/python"


def run_script(cluster, script, *arguments, python="python3", replicas=1, **request):
    """Returns once every rank trains."""
    shutil.copy(ROOT / "tests/harness/scripts" / script, cluster.code)
    command = [str(python), script, *map(str, arguments)]
    job = submit(cluster.api, *command, workDir=str(cluster.code), replicas=replicas, **request)
    return job.prints("training", replicas, timeout=120)


def small_client(cluster, *arguments, **request):
    return run_script(cluster, "kineto_client.py", *arguments, **request)


class Capture:
    def __init__(self, job, **request):
        self.api = job.api
        self.id = self.api.post(f"/jobs/{job.id}/captures", request)["capture"]["id"]
        self.path = f"/jobs/{job.id}/captures/{self.id}"
        self.run = job.run(f"/profile/{self.id}")

    def __getitem__(self, field):
        return self.api.get(self.path)["capture"][field]

    def states(self):
        return [rank["state"].removeprefix("STATE_").lower() for rank in self["ranks"]]

    def ended(self):
        wait_for(lambda: self["endTime"], timeout=90, interval=0.05)
        return self

    def failure(self, rank=0):
        assert self.ended().states()[rank] == "failed"
        return self["ranks"][rank]["message"]

    def succeeded(self):
        assert self.ended()["state"] == "STATE_SUCCEEDED", self["ranks"]
        return self

    def traces(self):
        replies = [
            self.api.raw("GET", "/api/v1" + one["path"]) for rank in self["ranks"] for one in rank["traces"]
        ]
        assert all(reply.status_code == 200 for reply in replies), [reply.text for reply in replies]
        return [json.loads(gzip.decompress(reply.content)) for reply in replies]

    def cancel(self):
        self.api.post(f"{self.path}/cancel")
        return self


def names_in(trace):
    return [event["name"] for event in trace["traceEvents"] if event.get("ph") == "X"]


def steps_in(trace):
    return sorted(int(name.split()[1]) for name in names_in(trace) if name.startswith("step "))


def viewer(board, route, **query):
    response = board.view(f"data/plugin/pytorch_profiler/{route}", params={"span": "default", **query})
    return response.json() if response.status_code == 200 else None


def operators_shown(board, capture, rank=0):
    table = viewer(board, "operation/table", run=capture.run, worker=f"rank-{rank}", group_by="Operation")
    return table and {row["name"]: row["calls"] for row in table["data"]}


def open_view(page, name):
    """Opens a view of the profiler's tab in a board's page."""
    tab = page.frame_locator("iframe").first
    tab.get_by_role("button", name="Overview").or_(tab.get_by_role("button", name="Operator")).first.click()
    tab.get_by_role("option", name=name).click()
    return tab


def open_timeline(page):
    return open_view(page, "Trace").frame_locator("iframe")
