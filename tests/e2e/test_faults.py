"""The promises of docs/reference/reliability.md, under real faults and steady use."""

import collections
import contextlib
import itertools
import os
import random
import threading
import time
import uuid
from datetime import datetime

import pytest
import requests

from harness import network
from harness.api import Board
from harness.faults import AGENT_CPUS, Site
from harness.jobs import ENDS
from harness.system import wait_for
from harness.traffic import Traffic

pytestmark = pytest.mark.tsan

# The longest outlasts the lease, a link's silence, and then an agent's time to reconnect.
SECONDS = [0.2, 0.5, 1, 1, 2, 3, 6, 11]
# Only the ranks of jobs have a `rank_state`.
ONE_ROUTED_AT_MOST = """ALTER TABLE allocations ADD EXCLUDE (task_id WITH =)
    WHERE ((state = 'RUNNING' OR hands_over) AND rank_state IS NULL) DEFERRABLE INITIALLY DEFERRED"""
NOTES_ITS_RUN = 'echo "$RANK" >>"$TBHUB_OUTPUT/runs" && exec sleep "$0"'


class Users:
    """They try one master after the other until they have an answer, as behind a load balancer."""

    def __init__(self, cluster, chance):
        self.cluster = cluster
        self.chance = chance
        self.launched = []
        self.killed = []
        # The number of ranks, by job.
        self.submitted = {}
        self.have_left = threading.Event()

    def insist(self, method, path, **options):
        deadline = time.monotonic() + 80
        for master in itertools.cycle(self.chance.sample(self.cluster.masters, 2)):
            with contextlib.suppress(requests.RequestException):
                response = master.api.raw(method, path, timeout=2, **options)
                if response.status_code != 503 or path.startswith("/proxy/"):
                    return response
            assert time.monotonic() < deadline, f"no answer to {method} {path}"
            assert not self.have_left.wait(0.05), "the test is over"

    def viewer(self, board):
        return lambda: self.insist("GET", board.path + "request").status_code

    def launch_and_maybe_kill(self):
        body = {"sources": [str(self.cluster.logs)], "config": {"idle_timeout": "2s"}}
        response = self.insist(
            "POST", "/api/v1/tensorboards", json=body, headers={"Idempotency-Key": str(uuid.uuid4())}
        )
        self.launched.append(response.json()["tensorboard"]["id"])
        if self.chance.random() < 0.5:
            victim = self.chance.choice(self.launched[-5:])
            response = self.insist("POST", f"/api/v1/tensorboards/{victim}/kill")
            self.killed.append(victim)
        return response.status_code

    def submit(self):
        """The largest jobs need two agents."""
        ranks = self.chance.choice([1, 1, 2, AGENT_CPUS + 1])
        body = {
            "experiment": "faults",
            "command": ["sh", "-c", NOTES_ITS_RUN, str(self.chance.choice([0, 1, 4]))],
            "replicas": ranks,
        }
        response = self.insist(
            "POST", "/api/v1/jobs", json=body, headers={"Idempotency-Key": str(uuid.uuid4())}
        )
        assert response.ok, response.text
        self.submitted[response.json()["job"]["id"]] = ranks
        return response.status_code


def draw_faults(site, chance, first, at_once):
    """The fault of that name, and others that have other victims."""
    faults = site.faults(chance.choice)
    drawn = {first: faults[first]}
    while len(drawn) < at_once:
        victims = [fault.victim for fault in drawn.values()]
        name = chance.choice([name for name in sorted(faults) if faults[name].victim not in victims])
        drawn[name] = faults[name]
    return drawn


def check_jobs(cluster, users, full_disks):
    """`full_disks` has the start and the end of each time that an agent's disk was full."""
    jobs = cluster.api.get("/jobs?limit=0")["jobs"]
    assert {job["id"] for job in jobs} == set(users.submitted)
    for job in jobs:
        file = cluster.logs / f"out/jobs/{job['id']}/runs"
        runs = sorted(map(int, file.read_text().split())) if file.exists() else []
        assert len(runs) == len(set(runs)), f"a rank of {job['id']} ran twice"
        if job["exitReason"] == "completed":
            assert runs == list(range(users.submitted[job["id"]]))
        elif job["exitReason"] != "agent_lost":
            began, ended = (datetime.fromisoformat(job[key]).timestamp() for key in ("submitTime", "endTime"))
            assert any(start < ended and began < end for start, end in full_disks), job["exitMessage"]
    ends = collections.Counter(job["exitReason"] for job in jobs)
    print(f"jobs {dict(ends)}")
    assert ends["completed"] > 0


@pytest.mark.timeout(3600)
@pytest.mark.parametrize(
    ("count", "at_once"),
    [
        (8, 1),
        (4, 2),
        pytest.param(200, 1, marks=pytest.mark.heavy(part="faults")),
        pytest.param(60, 2, marks=pytest.mark.heavy(part="faults")),
    ],
)
def test_the_promises_hold(folder, count, at_once):
    if not network.available():
        pytest.skip("network namespaces take root and iproute2")
    seed = int(os.environ.get("TBHUB_SEED", count))
    chance = random.Random(seed)
    with contextlib.ExitStack() as stack:
        site = Site(
            folder,
            stack,
            resource_pools=[{"pool_name": "default", "agent_reconnect_wait": "3s"}],
            jobs={"enabled": True, "output": str(folder / "logs/out")},
            task_container_defaults={"cpus": 1, "memory": "256M"},
        )
        cluster, api = site.cluster, site.cluster.api
        site.postgres.sql(cluster.config["db"]["name"], ONE_ROUTED_AT_MOST)
        watched = [api.launch(cluster.logs, idle_timeout="8s").running() for _ in range(3)]
        users = Users(cluster, random.Random(seed))
        names = sorted(site.faults(chance.choice))
        full_disks = []
        pauses = collections.defaultdict(float)

        with Traffic(*map(users.viewer, watched), interval=0.1).running() as views:
            with contextlib.ExitStack() as use:
                changes = use.enter_context(Traffic(users.launch_and_maybe_kill, interval=0.5).running())
                submissions = use.enter_context(Traffic(users.submit, interval=1.5).running())
                # After a failure or an interrupt, the users must not wait for a cluster that stays broken.
                use.push(lambda error, *_: error and users.have_left.set())
                for first in itertools.islice(itertools.cycle(chance.sample(names, len(names))), count):
                    faults = draw_faults(site, chance, first, at_once)
                    name, seconds = " and ".join(faults), chance.choice(SECONDS)
                    print(f"{time.strftime('%X')} {name} for {seconds} s", flush=True)
                    start = time.time()
                    with contextlib.ExitStack() as lasting:
                        for fault in faults.values():
                            lasting.enter_context(fault.begin())
                        time.sleep(seconds)  # the faults' length
                    if "agent disk full" in faults:
                        full_disks.append((start, time.time()))
                    wait_for(site.is_whole, timeout=60)
                    views.flows()
                    pauses[name] = max(pauses[name], views.longest_wait)
                    views.longest_wait = 0

            def leftovers():
                boards = api.boards()
                running = {board.allocations()[0]["allocationId"] for board in watched}
                agents = api.get("/agents")["agents"]
                found = {
                    "boards": {one["id"] for one in boards if one["state"] != "STATE_TERMINATED"}
                    ^ {board.id for board in watched},
                    "slots": sum(agent["boards"] + agent["jobs"]["ranks"] for agent in agents) - len(watched),
                    "containers": set(cluster.containers()) ^ running,
                    "folders": set(cluster.allocation_folders()) ^ running,
                    "jobs": [job for job in api.get("/jobs?limit=0")["jobs"] if job["state"] not in ENDS],
                    "ranks' folders": list(folder.glob("state-*/jobs/*")),
                }
                return {kind: left for kind, left in found.items() if left}

            with contextlib.suppress(AssertionError):
                wait_for(lambda: not leftovers(), timeout=60, interval=0.2)
            assert leftovers() == {}
            reasons = {one["exitReason"] for board in watched for one in board.allocations()}

        print(f"views {dict(views.outcomes)}, changes {dict(changes.outcomes)}, {len(users.killed)} kills")
        print(
            *(f"{name}: viewers waited up to {pause:.1f} s" for name, pause in sorted(pauses.items())),
            sep="\n",
        )
        assert set(views.outcomes) == set(changes.outcomes) == set(submissions.outcomes) == {200}
        check_jobs(cluster, users, full_disks)
        assert "idle" not in reasons
        ends = {board["id"]: board["exitReason"] for board in api.boards()}
        assert set(ends) == {*users.launched, *(board.id for board in watched)}
        assert {ends[board] for board in users.killed} == {"killed"}
        assert {ends[board] for board in users.launched} == {"killed", "idle"}
        assert Board(api, next(board for board in users.launched if ends[board] == "idle")).view("request").ok
