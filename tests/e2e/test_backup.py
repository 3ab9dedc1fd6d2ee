"""Backup and restore, by the commands in docs/operator/operations.md."""

import re
import shutil
import subprocess

import pytest

from harness.cluster import remove_containers
from harness.runs import write_run
from harness.system import ROOT, STAND_IN_BOARD, wait_for


def run_documented(program, postgres, database, folder):
    [command] = re.findall(rf"^{program} .*", (ROOT / "docs/operator/operations.md").read_text(), re.M)
    variables = {f"PG{key.upper()}": str(database[key]) for key in ("host", "port", "user", "password")}
    variables.update(PGDATABASE=database["name"], PATH=str(postgres.programs))
    subprocess.run(command, shell=True, check=True, cwd=folder, env=variables)


def dump(cluster, postgres):
    run_documented("pg_dump", postgres, cluster.config["db"], cluster.folder)


def restore(cluster, postgres):
    cluster.master.stop()
    database = postgres.new_database()
    run_documented("pg_restore", postgres, database, cluster.folder)
    cluster.start_master(db=database)


def running_and_asleep(cluster):
    running = cluster.api.launch(cluster.logs).running()
    asleep = cluster.api.launch(cluster.logs, idle_timeout="500ms")
    assert asleep.ended() == "idle"
    return running, asleep


def test_a_restore_under_a_running_agent_brings_every_board_back(cluster, postgres):
    cluster.add_agent(python=str(STAND_IN_BOARD))
    running, asleep = running_and_asleep(cluster)
    killed, restarted = (cluster.api.launch(cluster.logs).running() for _ in range(2))
    dump(cluster, postgres)

    # A dump is never of the last moment.
    later = cluster.api.launch(cluster.logs).running()
    killed.act("kill")
    restarted.act("restart")
    assert killed.ended() == "killed"
    wait_for(lambda: f"{restarted.id}.2" in cluster.containers())
    assert asleep.view("request").ok
    process = cluster.containers()[f"{running.id}.1"]

    restore(cluster, postgres)
    for board in (running, asleep, killed, restarted):
        assert board.view("request").status_code == 200
    assert cluster.containers()[f"{running.id}.1"] == process
    assert later.view().status_code == 404
    wait_for(lambda: f"{later.id}.1" not in cluster.containers())


def test_a_restore_issues_no_id_again_even_with_no_agent_to_ask(cluster, postgres):
    def begin():
        experiment = cluster.api.experiment()
        return experiment, cluster.api.trial(experiment)["id"]

    assert begin() == (1, 1)
    cluster.master.stop()
    cluster.start_master()
    assert begin() == (2, 2)
    dump(cluster, postgres)
    lost = [begin() for _ in range(3)]
    restore(cluster, postgres)
    experiment, trial = begin()
    assert experiment > lost[-1][0] and trial > lost[-1][1]
    cluster.master.stop()
    cluster.start_master()
    assert begin() == (experiment + 1, trial + 1)


@pytest.mark.parametrize("kind", ["path", "bucket"])
def test_an_id_whose_folder_exists_is_never_issued(make_cluster, s3, kind):
    cluster = make_cluster(stores=[s3.config])
    cluster.add_agent(python=str(STAND_IN_BOARD))

    def leave(folder):
        folder = f"{cluster.id}/tensorboard/experiment/{folder}"
        s3.put(f"{folder}/events.out.tfevents.1", b"") if kind == "bucket" else write_run(
            cluster.logs / folder
        )

    for folder in ("1/trial/1", "2/trial/2", "30/trial/3"):
        leave(folder)
    assert cluster.api.experiment(checkpoint_storage=s3.uri if kind == "bucket" else str(cluster.logs)) == 3
    leave("3/trial/1")
    if kind == "path":
        (cluster.logs / cluster.id / "tensorboard/experiment/3/trial/1").chmod(0o700)
    assert cluster.api.trial(3)["id"] == 2


@pytest.mark.heavy(part="faults")
def test_a_dump_alone_brings_every_board_back(cluster, postgres):
    agent = cluster.add_agent()
    write_run(cluster.logs / "run")
    boards = running_and_asleep(cluster)
    dump(cluster, postgres)

    agent.kill()
    remove_containers(cluster.folder, cluster.id)
    shutil.rmtree(cluster.folder / "state-a")
    restore(cluster, postgres)
    assert cluster.cli("agent", "forget", "a").returncode == 0
    cluster.add_agent()
    for board in boards:
        assert board.scalars("run") == [3, 2, 1]
