"""One user's runaway script leaves the others their share, with no quota configured."""

import json
import signal

import psutil
import pytest

from harness.cluster import index_children_of
from harness.crowd import Crowd
from harness.runs import events, put
from harness.system import LOADS_FOREVER, STAND_IN_BOARD, peak_memory, wait_for

pytestmark = pytest.mark.tsan


@pytest.fixture
def ada(cluster):
    return cluster.api.add_user("ada")


def others_are_served(cluster):
    assert cluster.api.raw("GET", "/readyz", timeout=20).ok
    assert cluster.api.raw("GET", "/metrics", timeout=20).ok
    assert cluster.api.raw("GET", "/api/v1/tensorboards", timeout=20).ok


@pytest.mark.asan_short
def test_a_users_streams_are_bounded(cluster, ada):
    with Crowd(cluster) as crowd:
        for opened in range(100, 601, 100):
            crowd.send(ada, "/api/v1/tensorboards?follow=true", 100)
            wait_for(lambda opened=opened: len(crowd.answers()) == opened)
        assert len(crowd.answered(200)) == 500
        assert b"you have 500 streams open" in crowd.answered(429)[0]
        with cluster.api.follow("/tensorboards") as lines:
            assert next(lines)["result"]["tensorboards"] == []
    wait_for(lambda: ada.raw("GET", "/api/v1/tensorboards?follow=true", stream=True).ok)


def test_streams_do_not_share_threads_with_their_users_calls(cluster, ada, postgres):
    board = ada.launch(cluster.logs)
    with ada.follow(f"/tensorboards/{board.id}") as lines, Crowd(cluster) as crowd:
        with postgres.locked(cluster.config["db"]["name"], "LOCK experiments"):
            crowd.send(ada, "/api/v1/experiments", 501)
            wait_for(lambda: crowd.answered(429))
            board.seen_by(cluster.api).act("kill")
            assert any(line["result"]["tensorboard"]["state"] == "STATE_TERMINATED" for line in lines)
        wait_for(lambda: len(crowd.answered(200)) == 500)


def test_a_users_connections_are_bounded_and_a_share_link_has_its_own(cluster, ada):
    board = ada.launch(cluster.logs)
    link = board.share()
    with Crowd(cluster) as crowd:
        crowd.send(ada, f"{board.path}request", 1020)
        wait_for(lambda: len(crowd.answered(429)) == 20)
        assert b"you have 1000 connections in use" in crowd.answers()[0]
        others_are_served(cluster)
        as_guest = {"Authorization": f"Bearer {link['key']}"}
        assert board.view("_tbhub/heartbeat", "POST", headers=as_guest).ok


def test_idle_connections_make_room_for_new_ones(cluster):
    with Crowd(cluster) as crowd:
        for _ in range(10100):
            crowd.connect()
        others_are_served(cluster)
        wait_for(lambda: crowd.answers().count(b"") >= 100)


def test_calls_that_wait_take_only_their_users_share(cluster, ada, postgres):
    with Crowd(cluster) as crowd:
        with postgres.locked(cluster.config["db"]["name"], "LOCK experiments"):
            crowd.send(ada, "/api/v1/experiments", 520)
            wait_for(lambda: len(crowd.answered(429)) == 20)
            assert b"you have 500 API calls under way" in crowd.answers()[0]
            others_are_served(cluster)
        wait_for(lambda: len(crowd.answered(200)) == 500)


@pytest.mark.asan_short
def test_reports_wait_their_turn_and_are_not_refused(cluster, ada, postgres):
    experiment = ada.experiment()
    busy, calm = ada.trial(experiment), ada.trial(experiment)
    with Crowd(cluster) as crowd:
        with postgres.locked(
            cluster.config["db"]["name"], f"SELECT FROM trials WHERE id = {busy['id']} FOR UPDATE"
        ):
            for step in range(1100):
                report = {"metrics": {"stepsCompleted": step, "metrics": {"avgMetrics": {"loss": step}}}}
                crowd.send(
                    ada, f"/api/v1/trials/{busy['id']}/metrics", 1, "POST", json.dumps(report).encode()
                )
            others_are_served(cluster)
            ada.report(calm, 1, loss=1)
            assert crowd.answers() == []
        wait_for(lambda: len(crowd.answered(200)) == 1100, timeout=90)
    assert ada.get(f"/trials/{busy['id']}")["trial"]["latestMetrics"]["loss"]["value"] == 1099


def test_a_training_scripts_first_calls_wait_as_its_reports_do(cluster, ada, postgres):
    trial = json.dumps({"experimentId": ada.experiment()}).encode()
    with Crowd(cluster) as crowd:
        with postgres.locked(cluster.config["db"]["name"], "LOCK experiments"):
            crowd.send(ada, "/api/v1/trials", 520, "POST", trial)
            others_are_served(cluster)
        wait_for(lambda: len(crowd.answers()) == 520, timeout=90)
        assert len(crowd.answered(200)) == 520


def test_a_frozen_agent_holds_up_only_the_calls_that_ask_it(quick_cluster, ada):
    cluster = quick_cluster
    launch = json.dumps({"sources": [str(cluster.logs)]}).encode()
    cluster.agents["a"].process.send_signal(signal.SIGSTOP)
    with Crowd(cluster) as crowd:
        crowd.send(ada, "/api/v1/tensorboards", 100, "POST", launch)
        others_are_served(cluster)
        assert ada.raw("GET", "/api/v1/tensorboards").ok
        assert len(crowd.answers()) < 50
        cluster.stop_agent(kill=True)


def test_large_bodies_wait_for_room_and_leave_others_theirs(cluster, ada):
    lines = [{"task_id": cluster.api.trial(cluster.api.experiment())["taskId"], "log": "x" * 1000}] * 100
    own = [{**lines[0], "task_id": ada.trial(ada.experiment())["taskId"]}] * 100
    with Crowd(cluster) as waiting:
        with Crowd(cluster) as stalled:
            stalled.send(ada, "/task-logs", 20, "POST", length=16 << 20)
            others_are_served(cluster)
            waiting.send(ada, "/task-logs", 1, "POST", json.dumps(own).encode())
            assert cluster.api.raw("POST", "/task-logs", json=lines).ok
            assert waiting.answers() == []
        wait_for(lambda: waiting.answered(200))


@pytest.mark.unsanitized
def test_a_refused_body_costs_little_memory(cluster, ada):
    config = "[" + "1," * 950_000 + "1]"
    status, message = ada.refusal("POST", "/tensorboards", {"sources": [str(cluster.logs)], "config": config})
    assert status == 400 and "as YAML it takes up to 256 KiB" in message
    refused = ada.raw("POST", "/task-logs", data=b"[" + b"0," * 8_000_000 + b"0]")
    assert refused.status_code == 400 and "more than 500000 values" in refused.text
    assert peak_memory(cluster.master.process) < 200


def test_a_caller_who_pages_gets_a_default_page(cluster, postgres):
    experiment = cluster.api.experiment()
    cluster.api.trial(experiment)
    postgres.sql(
        cluster.config["db"]["name"],
        "INSERT INTO trials OVERRIDING SYSTEM VALUE SELECT (jsonb_populate_record(t, "
        "jsonb_build_object('id', n, 'task_id', '1.' || n))).* FROM trials t, generate_series(2, 1001) n",
    )

    def count(query):
        return len(
            cluster.api.raw("GET", f"/api/v1/experiments/{experiment}/trials?{query}").json()["trials"]
        )

    assert [count(query) for query in ("", "offset=0", "offset=1000", "offset=0&limit=0")] == [
        1001,
        1000,
        1,
        1001,
    ]


def test_a_wake_passes_anothers_queued_boards_which_one_command_ends(make_cluster):
    cluster = make_cluster(resource_pools=[{"pool_name": "default", "max_aux_containers_per_agent": 10}])
    cluster.add_agent(python=str(STAND_IN_BOARD))
    sleeper = cluster.api.launch(cluster.logs, idle_timeout="200ms")
    assert sleeper.ended() == "idle"
    ada = cluster.api.add_user("ada")
    boards = [ada.launch(cluster.logs) for _ in range(15)]
    assert sleeper.view("request").ok
    wait_for(lambda: "kept for other users" in ada.launch(cluster.logs)["waitReason"])
    assert any(
        "Waiting for other boards of its owner" in " ".join(board.running().log()) for board in boards[:9]
    )

    as_ada = {"TBHUB_MASTER": cluster.url, "TBHUB_TOKEN": ada.token}
    assert cluster.cli("kill", "--queued", environment=as_ada).stdout.count("Killed") >= 7
    assert [board["exitReason"] for board in boards] == [""] * 9 + ["killed"] * 6
    assert "None of your boards is queued" in cluster.cli("kill", "--queued", environment=as_ada).stderr
    assert cluster.cli("kill").returncode == cluster.cli("kill", "--queued", boards[0].id).returncode == 2


def test_boards_that_wait_for_their_owners_turn_do_no_work(cluster):
    agent = cluster.add_agent(python=str(STAND_IN_BOARD))
    turns = max(1, psutil.cpu_count() // 2)
    loading = [cluster.api.launch(cluster.logs, **LOADS_FOREVER) for _ in range(turns)]
    wait_for(lambda: any("Loading" in " ".join(board.log()) for board in loading))
    waiting = [cluster.api.launch(cluster.logs) for _ in range(3)]
    wait_for(lambda: all("Waiting for other boards" in " ".join(board.log()) for board in waiting))
    cluster.api.add_user("bob").launch(cluster.logs).running()
    assert 2 <= len(index_children_of(agent, "data-server")) <= turns + 1
    for board in loading:
        board.act("kill")
    assert all(board.view("request").ok for board in waiting)


def test_sources_do_not_need_a_thread_each(cluster):
    agent = cluster.add_agent(python=str(STAND_IN_BOARD))
    paths = [
        put(cluster.logs / f"r{number}/events.out.tfevents.1", events([1])).parent for number in range(150)
    ]
    board = cluster.api.launch(*paths)
    wait_for(lambda: {source["state"] for source in board.sources()} == {"ok"}, timeout=90)
    wait_for(lambda: psutil.Process(agent.process.pid).num_threads() < 80)
