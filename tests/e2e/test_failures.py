"""Boards and programs that cannot start say why."""

import json
import os
import shutil

import pytest

from harness.cluster import AGENT_TOKEN, PASSWORD, run_cli
from harness.runs import write_run
from harness.system import BINARY, STAND_IN_BOARD, wait_for


@pytest.mark.every_runtime
def test_bad_tensorboard_args_fail_the_board(cluster, runtime):
    cluster.add_agent("a", runtime)
    board = cluster.api.launch(cluster.logs, tensorboard_args=["--no_such_flag"])
    held = board.view("data/runs")
    assert held.status_code == 410 and "unrecognized arguments: --no_such_flag" in held.text
    assert board.ended() == "failed"
    assert board.task()["endTime"] is not None


def test_a_start_that_hangs_fails_by_the_deadline_with_its_last_lines(make_cluster, folder):
    cluster = make_cluster(task_container_defaults={"start_timeout": "1s"})
    python = folder / "hanging"
    python.write_text("#!/usr/bin/python3\nimport signal\nprint('warming up', flush=True)\nsignal.pause()\n")
    python.chmod(0o755)
    cluster.add_agent(python=str(python))
    board = cluster.api.launch(cluster.logs)
    assert board.ended() == "failed"
    assert "not ready within 1s" in board["exitMessage"] and "warming up" in board["exitMessage"]
    assert cluster.containers() == {}


def test_an_unreadable_path_is_named_with_the_user_id(cluster, folder):
    user = 65534 if os.geteuid() == 0 else os.geteuid()
    os.chown(folder, user, -1)
    private = write_run(cluster.logs / "private")
    private.chmod(0)
    cluster.add_agent(
        user=user, binary=shutil.copy(BINARY, folder), python=shutil.copy(STAND_IN_BOARD, folder)
    )
    board = cluster.api.launch(private).running()
    assert f"user ID {user} cannot read '{private}'" in board.warnings[0]
    assert board.sources()[0]["state"] == "error"
    private.chmod(0o755)
    wait_for(lambda: board.sources()[0]["state"] == "ok")


@pytest.mark.parametrize("program", ["master", "agent", "dev"])
def test_a_wrong_config_stops_the_start(folder, program):
    (folder / "bad.yaml").write_text(
        "# mine\nlog:\n  levle: info\n" + ("master_host: m\n" if program == "agent" else "")
    )
    result = run_cli(folder, program, "--config", folder / "bad.yaml")
    assert result.returncode == 1
    assert f"{folder}/bad.yaml:3: log: unknown key 'levle'; did you mean 'level'?" in result.stderr


def test_a_newer_schema_is_refused(cluster, postgres):
    cluster.master.stop()
    postgres.sql(cluster.config["db"]["name"], "INSERT INTO schema_migrations (version) VALUES (999)")
    cluster.master.start()
    assert "schema version 999" in cluster.master.failure()


def test_an_agent_that_is_refused_says_why(cluster):
    assert "wrong agent token" in cluster.start_agent("x", security={"agent_token": "guess"}).failure()
    assert "no resource pool 'gpu'" in cluster.start_agent("y", resource_pool="gpu").failure()
    assert "cannot use Docker" in cluster.start_agent("z", "docker", docker_socket="/nonexistent").failure()
    assert cluster.api.get("/agents")["agents"] == []


def test_an_agents_id_is_bound_to_its_key_until_an_admin_forgets_it(cluster):
    first = cluster.add_agent("a")
    assert "belongs to another key" in cluster.start_agent("other", agent_id="a").failure()
    assert "stop it first" in cluster.cli("agent", "forget", "a").stderr
    first.stop()
    wait_for(lambda: cluster.cli("agent", "forget", "a").returncode == 0)
    cluster.agents["other"].start()
    wait_for(lambda: cluster.is_connected("a"))


def test_json_logs_are_one_object_to_a_line_and_hold_no_secret(make_cluster):
    cluster = make_cluster(log={"format": "json"})
    agent = cluster.add_agent(python=str(STAND_IN_BOARD), log={"format": "json", "level": "warn"})
    cluster.api.launch(cluster.logs / 'a"b\nc', resources={"agent": "a"}).running()
    cluster.api.raw("GET", "/login?ticket=ticket-secret")
    agent.stop()
    cluster.master.stop()
    lines = [json.loads(line) for line in cluster.master.log().splitlines()]
    assert {"debug", "info"} <= {line["level"] for line in lines}
    assert lines[-1]["message"] == "the master has stopped"
    assert all(json.loads(line)["message"].startswith("unsafe: ") for line in agent.log().splitlines())
    for secret in (AGENT_TOKEN, PASSWORD, cluster.api.token, "-secret"):
        assert secret not in cluster.master.log()
