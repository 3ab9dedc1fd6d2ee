import json
import shutil

from harness.api import Board
from harness.cluster import merged
from harness.system import ROOT, wait_for

ENDS = ("STATE_SUCCEEDED", "STATE_FAILED", "STATE_CANCELLED")


def job_cluster(make_cluster, folder, **config):
    """Makes a cluster with jobs on. `cluster.code` holds the training script, which a job can read."""
    usual = {
        "jobs": {"enabled": True, "output": str(folder / "logs/out")},
        "task_container_defaults": {"cpus": 1, "memory": "1G"},
    }
    cluster = make_cluster(**merged(usual, config))
    cluster.code = cluster.logs / "code"
    cluster.code.mkdir()
    shutil.copy(ROOT / "tests/harness/scripts/train.py", cluster.code)
    return cluster


def submit(api, *command, experiment="sweep", **request):
    reply = api.post("/jobs", {"experiment": experiment, "command": list(command), **request})
    return Job(api, reply["job"]["id"])


def shell(api, script, **request):
    return submit(api, "sh", "-c", script, **request)


def train(cluster, *arguments, api=None, **request):
    return submit(api or cluster.api, "python3", "train.py", *arguments, workDir=str(cluster.code), **request)


def board_of(api, experiment):
    return Board(api, api.post(f"/experiments/{experiment}/tensorboard")["tensorboard"]["id"])


class Job:
    def __init__(self, api, job_id):
        self.api = api
        self.id = job_id

    def __getitem__(self, field):
        return self.api.get(f"/jobs/{self.id}")["job"][field]

    def ended(self, timeout=60):
        """Returns the exit reason."""
        wait_for(lambda: self["state"] in ENDS, timeout)
        return self["exitReason"]

    def succeeded(self, timeout=60):
        assert self.ended(timeout) == "completed", self["exitMessage"]
        return self

    def printed(self, rank=None, query=""):
        query += "" if rank is None else f"&rankIds={rank}"
        response = self.api.raw("GET", f"/api/v1/tasks/{self.id}/logs?sources=agent&{query}")
        assert response.status_code == 200, response.text
        return [json.loads(line)["result"]["log"].rstrip("\n") for line in response.text.splitlines()]

    def prints(self, line, times=1, timeout=60):
        """Waits until the job has printed the line."""
        wait_for(lambda: self.printed().count(line) >= times or self["state"] in ENDS, timeout)
        assert self.printed().count(line) >= times, self["exitMessage"]
        return self

    def variables(self, rank=0):
        """Returns the environment of a job that ran `env`."""
        return dict(line.split("=", 1) for line in self.printed(rank) if "=" in line)

    def cancel(self):
        self.api.post(f"/jobs/{self.id}/cancel")
        return self

    def run(self, suffix=""):
        """Returns the name of the job's run in the experiment's board."""
        return f"{self['experimentName']}-{self['experimentId']}/{self['name']}-{self.id[:8]}{suffix}"

    def board(self):
        return board_of(self.api, self["experimentId"]).running()
