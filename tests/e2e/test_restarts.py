"""Killing any part loses nothing."""

import json
import os
import shutil
import signal

import psutil
import pytest

from harness import docker
from harness.api import Api, Board
from harness.cluster import Service, all_containers, containers_of, remove_containers, run_cli
from harness.runs import write_run
from harness.system import BINARY, STAND_IN_BOARD, wait_for


@pytest.mark.parametrize("victim", ["master", "agent"])
@pytest.mark.every_runtime
def test_sigkill_leaves_the_same_containers_serving(cluster, runtime, victim):
    agent = cluster.add_agent("a", runtime)
    write_run(cluster.logs / "run")
    kept = cluster.api.launch(cluster.logs).running()
    idle = cluster.api.launch(cluster.logs, idle_timeout="4s").running()
    before = cluster.containers()
    log = kept.log()

    if victim == "master":
        cluster.master.kill()
        cluster.start_master()
    else:
        cluster.stop_agent(kill=True)
        agent.start()
    assert kept.scalars("run") == [3, 2, 1]
    assert cluster.containers() == before
    write_run(cluster.logs / "later", [4])
    wait_for(lambda: kept.scalars("later") == [4])

    assert idle.ended() == "idle"
    assert cluster.containers() == {f"{kept.id}.1": before[f"{kept.id}.1"]}
    assert kept.log() == log


@pytest.mark.every_runtime
def test_kills_in_the_middle_of_starts_leave_no_duplicate_or_orphan(cluster, runtime):
    agent = cluster.add_agent("a", runtime)
    boards = []
    for state in ("STATE_PULLING", "STATE_STARTING"):
        for service in (agent, cluster.master):
            board = cluster.api.launch(cluster.logs)
            boards.append(board)
            wait_for(
                lambda board=board, state=state: board["state"] in (state, "STATE_STARTING", "STATE_RUNNING"),
                interval=0,
            )
            service.kill()
            service.start()
            cluster.wait_for_master()
            wait_for(lambda: cluster.is_connected("a"))
    for board in boards:
        board.running()
    assert set(cluster.containers()) == {f"{board.id}.1" for board in boards}


@pytest.mark.every_runtime
def test_what_happened_while_the_agent_was_down_is_settled(cluster, runtime):
    agent = cluster.add_agent("a", runtime)
    killed, deleted, crashed = (cluster.api.launch(cluster.logs) for _ in range(3))
    for board in (killed, deleted, crashed):
        board.running()
    agent.stop()
    killed.act("kill")
    cluster.api.call("DELETE", f"/tensorboards/{deleted.id}")
    container = cluster.containers()[f"{crashed.id}.1"]
    psutil.Process(container).kill() if runtime != "docker" else docker.run("kill", container)

    agent.start()
    assert killed.ended() == "killed"
    wait_for(lambda: crashed.allocations()[0]["allocationId"].endswith(".2"))
    crashed.running()
    wait_for(lambda: list(cluster.containers()) == cluster.allocation_folders() == [f"{crashed.id}.2"])


@pytest.mark.every_runtime
def test_an_agent_that_lost_its_records_removes_its_containers(cluster, runtime):
    agent = cluster.add_agent("a", runtime)
    board = cluster.api.launch(cluster.logs).running()
    agent.kill()
    shutil.rmtree(cluster.folder / "state-a/allocations")
    agent.start()
    wait_for(lambda: list(cluster.containers()) == [f"{board.id}.2"])


def test_a_silent_agents_board_moves_and_the_stale_one_is_removed(make_cluster):
    cluster = make_cluster(resource_pools=[{"pool_name": "default", "agent_reconnect_wait": "1s"}])
    frozen = cluster.add_agent("a", python=str(STAND_IN_BOARD))
    cluster.add_agent("b", python=str(STAND_IN_BOARD))
    board = cluster.api.launch(cluster.logs).running()
    frozen.process.send_signal(signal.SIGSTOP)
    wait_for(lambda: board["agentId"] == "b")
    assert "no heartbeat" in cluster.master.log()
    assert board.view("request").ok
    assert board.allocations()[1]["exitReason"] == "agent_lost"
    frozen.process.send_signal(signal.SIGCONT)
    wait_for(lambda: list(cluster.containers()) == [f"{board.id}.2"])


class Dev(Service):
    def __init__(self, folder, runtime, killed_when=None):
        self.killed_when = killed_when
        # Longer than a socket's address can be.
        self.state = folder / ("state" * 25)
        config = folder / "dev.yaml"
        config.write_text(f"task_container_defaults: {{image: '{docker.IMAGE}'}}")
        options = ["--state-dir", self.state, "--port", "0", "--runtime", runtime, "--config", config]
        super().__init__(folder, "dev", [BINARY, "dev", *options])

    def start(self):
        ready_before = self.log().count("is ready") if self.log_file.exists() else 0
        super().start()
        if self.killed_when:
            wait_for(lambda: list(self.state.glob(self.killed_when)), interval=0.002)
            self.killed_when = None
            self.kill()
            return self.start()
        wait_for(lambda: self.alive() and self.log().count("is ready") > ready_before)
        self.api = Api(**json.loads((self.state / "dev.json").read_text()))

    def kill_database(self):
        os.kill(int((self.state / "postgres/data/postmaster.pid").read_text().split()[0]), signal.SIGKILL)


@pytest.fixture
def dev(folder, runtime):
    service = Dev(folder, runtime)
    service.cluster_id = service.api.get("/master")["clusterId"]
    yield service
    service.stop()
    remove_containers(folder, service.cluster_id)


@pytest.mark.every_runtime
def test_dev_survives_sigkill_and_stops_all_that_it_started(dev, folder):
    assert (dev.state / "dev.json").stat().st_mode & 0o777 == 0o600
    write_run(folder / "runs")
    started = run_cli(folder, "start", "runs", "--json", cwd=folder)
    board = Board(dev.api, json.loads(started.stdout)["tensorboard"]["id"])
    idle = dev.api.launch(folder / "runs", idle_timeout="3s").running()
    container = containers_of(folder, dev.cluster_id)[f"{board.id}.1"]
    assert "already running" in run_cli(folder, "dev", "--state-dir", dev.state).stderr

    dev.kill()
    assert "no master is known" in run_cli(folder, "list").stderr
    dev.start()
    assert board.scalars(".") == [3, 2, 1]  # at the same URL, with the same token
    assert idle.ended() == "idle" and len(idle.allocations()) == 1
    wait_for(lambda: containers_of(folder, dev.cluster_id) == {f"{board.id}.1": container})

    children = psutil.Process(dev.process.pid).children(recursive=True)
    dev.stop(signal.SIGINT)
    assert all_containers(folder, dev.cluster_id) == {}
    assert psutil.wait_procs(children, timeout=10)[1] == []
    assert not (dev.state / "dev.json").exists()
    dev.start()
    assert board.scalars(".") == [3, 2, 1]


def test_dev_stops_its_boards_when_its_database_has_just_died(dev, folder):
    dev.api.launch(write_run(folder / "runs")).running()
    dev.kill_database()
    wait_for(lambda: "is started again" in dev.log(), interval=0.002)
    dev.stop()
    assert all_containers(folder, dev.cluster_id) == {}


@pytest.mark.parametrize("killed_when", ["postgres/draft*/base/1", "postgres/data/postmaster.pid"])
def test_dev_starts_after_a_kill_in_its_first_start_and_restarts_its_database(folder, killed_when):
    dev = Dev(folder, "process", killed_when)
    cluster_id = dev.api.get("/master")["clusterId"]
    try:
        dev.kill_database()
        wait_for(lambda: "is started again" in dev.log())
        wait_for(lambda: dev.api.request("POST", "/experiments", {"config": {"name": "after"}}).ok)
    finally:
        dev.stop()
        remove_containers(folder, cluster_id)
