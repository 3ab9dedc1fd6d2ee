"""The promises of docs/reliability.md, under real faults and steady use."""

import collections
import contextlib
import itertools
import os
import random
import time
import uuid

import pytest
import requests

from harness import network
from harness.api import Board
from harness.faults import Site
from harness.system import wait_for
from harness.traffic import Traffic

pytestmark = pytest.mark.tsan

# The longest outlasts the lease, a link's silence, and then an agent's time to reconnect.
SECONDS = [0.2, 0.5, 1, 1, 2, 3, 6, 11]
ONE_ROUTED_AT_MOST = """ALTER TABLE allocations ADD EXCLUDE (task_id WITH =)
    WHERE (state = 'RUNNING' OR hands_over) DEFERRABLE INITIALLY DEFERRED"""


class Users:
    """They try one master after the other until they have an answer, as behind a load balancer."""

    def __init__(self, cluster, chance):
        self.cluster = cluster
        self.chance = chance
        self.launched = []
        self.killed = []

    def insist(self, method, path, **options):
        deadline = time.monotonic() + 80
        for master in itertools.cycle(self.chance.sample(self.cluster.masters, 2)):
            with contextlib.suppress(requests.RequestException):
                response = master.api.raw(method, path, timeout=2, **options)
                if response.status_code != 503 or path.startswith("/proxy/"):
                    return response
            assert time.monotonic() < deadline, f"no answer to {method} {path}"
            time.sleep(0.05)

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


@pytest.mark.timeout(3600)
@pytest.mark.parametrize("count", [8, pytest.param(200, marks=pytest.mark.heavy(part="faults"))])
def test_the_promises_hold(folder, count):
    if not network.available():
        pytest.skip("network namespaces take root and iproute2")
    seed = int(os.environ.get("TBHUB_SEED", count))
    chance = random.Random(seed)
    with contextlib.ExitStack() as stack:
        site = Site(folder, stack, resource_pools=[{"pool_name": "default", "agent_reconnect_wait": "3s"}])
        cluster, api = site.cluster, site.cluster.api
        site.postgres.sql(cluster.config["db"]["name"], ONE_ROUTED_AT_MOST)
        watched = [api.launch(cluster.logs, idle_timeout="8s").running() for _ in range(3)]
        users = Users(cluster, random.Random(seed))
        names = sorted(site.faults(chance.choice))
        pauses = collections.defaultdict(float)

        with Traffic(*map(users.viewer, watched), interval=0.1).running() as views:
            with Traffic(users.launch_and_maybe_kill, interval=0.5).running() as changes:
                for name in itertools.islice(itertools.cycle(chance.sample(names, len(names))), count):
                    seconds = chance.choice(SECONDS)
                    print(f"{time.strftime('%X')} {name} for {seconds} s", flush=True)
                    with site.faults(chance.choice)[name]():
                        time.sleep(seconds)  # the fault's length
                    wait_for(site.is_whole, timeout=60)
                    views.flows()
                    pauses[name] = max(pauses[name], views.longest_wait)
                    views.longest_wait = 0

            def has_converged():
                live = [board for board in api.boards() if board["state"] != "STATE_TERMINATED"]
                running = {board.allocations()[0]["allocationId"] for board in watched}
                slots = sum(agent["boards"] for agent in api.get("/agents")["agents"])
                return (
                    len(live) == slots == 3
                    and set(cluster.containers()) == set(cluster.allocation_folders()) == running
                )

            wait_for(has_converged, timeout=60, interval=0.2)
            reasons = {one["exitReason"] for board in watched for one in board.allocations()}

        print(f"views {dict(views.outcomes)}, changes {dict(changes.outcomes)}, {len(users.killed)} kills")
        print(
            *(f"{name}: viewers waited up to {pause:.1f} s" for name, pause in sorted(pauses.items())),
            sep="\n",
        )
        assert set(views.outcomes) == set(changes.outcomes) == {200}
        assert "idle" not in reasons
        ends = {board["id"]: board["exitReason"] for board in api.boards()}
        assert set(ends) == {*users.launched, *(board.id for board in watched)}
        assert {ends[board] for board in users.killed} == {"killed"}
        assert {ends[board] for board in users.launched} == {"killed", "idle"}
        assert Board(api, next(board for board in users.launched if ends[board] == "idle")).view("request").ok
