"""The unmodified `det` command and SDK."""

import csv
import json
import math
import subprocess
from pathlib import Path

import pytest
import yaml

from harness.api import Api, Board
from harness.determined import PROGRAMS, Determined
from harness.packaged import give_to_reader
from harness.runs import write_run
from harness.system import STAND_IN_BOARD, wait_for


@pytest.fixture
def det(cluster):
    return Determined(cluster).log_in()


def start(det, *arguments):
    det("tensorboard", "start", "--no-browser", *arguments)
    return Board(det.cluster.api, det.cluster.api.boards()[0]["id"])


def test_users(cluster, det):
    assert "admin" in det("user", "whoami")
    det("user", "create", "ada", "--password", "First-secret-1")
    assert "ada" in det("user", "list")
    det("user", "change-password", "ada", answers="Second-secret-2\n" * 2)
    det("user", "logout")
    wrong = det.attempt("user", "login", "ada", answers="First-secret-1\n")
    assert wrong.returncode == 1

    det.log_in("ada", "Second-secret-2")
    det("user", "change-password", answers="Third-secret-3\n" * 2)
    assert "ada" in det("user", "whoami")
    assert cluster.api.log_in("ada", "Third-secret-3").get("/me")["user"]["admin"] is False
    assert det.attempt("user", "create", "eve", "--password", "First-secret-1").returncode == 1
    assert det.attempt("master", "config").returncode == 1


def test_tokens_and_workspaces(cluster, det):
    token = det("token", "create", "--description", "nightly").split()[-1]
    script = Api(cluster.url, token)
    assert "nightly" in det("token", "list")
    det("token", "revoke", script.get("/tokens")["tokenInfo"][0]["id"])
    assert script.refusal("GET", "/me")[0] == 401
    det("workspace", "create", "vision")
    assert "vision" in det("workspace", "list")


def test_describing_renaming_and_deleting_an_experiment(cluster, det):
    trial = cluster.api.trial(cluster.api.experiment())
    # `det` reads 500 steps at a time, and the validation falls on the edge of a page.
    cluster.api.report(trial, 1200, [{"loss": step + 0.5} for step in range(1200)])
    cluster.api.report(trial, 499, group="validation", loss=0.25)
    cluster.api.report(trial, 7, group="inference", speed=3)
    table = det("experiment", "describe", 1, "--metrics", "--csv").partition("Workloads:\n")[2]
    rows = list(csv.DictReader(table.splitlines()))
    assert [(int(row["# of Batches"]), float(row["Training Metric: loss"])) for row in rows] == [
        (step, step + 0.5) for step in range(1200)
    ]
    assert [row["Validation Metric: loss"] for row in rows[498:501]] == ["", "0.25", ""]
    assert '"loss": 1.5' in det("trial", "describe", 1, "--metrics")

    det("experiment", "set", "name", 1, "renamed")
    det("experiment", "set", "description", 1, "described")
    experiment = cluster.api.get("/experiments/1")["experiment"]
    assert (experiment["name"], experiment["description"]) == ("renamed", "described")
    det("experiment", "delete", 1, "--yes")
    assert cluster.api.get("/experiments")["experiments"] == []


def test_a_board_from_start_to_kill(cluster, det):
    cluster.add_agent()
    storage = {"type": "shared_fs", "host_path": str(cluster.logs), "storage_path": "inner"}
    experiment = cluster.api.experiment(checkpoint_storage=storage)
    trial = cluster.api.trial(experiment, state="completed")
    assert trial["logs"] == f"{cluster.logs}/inner/{cluster.id}/tensorboard/experiment/1/trial/1"
    write_run(trial["logs"])

    det("tensorboard", "start", experiment, "-w", "Uncategorized", "--config", "description=a/b c")
    board = Board(cluster.api, cluster.api.boards()[0]["id"])
    assert board["state"] == "STATE_RUNNING" and board.scalars("mnist-1/trial-1") == [3, 2, 1]
    for _ in range(2):
        page = det.opened.read_text().strip().removeprefix(cluster.url)
        assert cluster.api.raw("GET", page).headers["Location"] == board.path
        det.opened.unlink()
        det("tensorboard", "open", board.id[:8])

    assert "a/b c" in det("tensorboard", "list", "--sort-by", "exitStatus")
    assert det("tensorboard", "list", "-a", "-q").split() == [board.id]
    assert board.id in det("tensorboard", "list", "--csv")
    assert json.loads(det("tensorboard", "list", "--json"))[0]["experimentIds"] == [experiment]
    det("tensorboard", "set", "priority", board.id, 7)
    assert yaml.safe_load(det("tensorboard", "config", board.id))["resources"]["priority"] == 7

    lines = det("tensorboard", "logs", board.id).splitlines()
    assert any("TensorBoard 2." in line for line in lines)
    assert (
        det("tensorboard", "logs", board.id, "--tail", 2).splitlines()[:2]
        == [line for line in lines if " || " in line][-2:]
    )
    assert det("tensorboard", "logs", board.id, "--head", 1).splitlines()[0] == lines[0]
    with subprocess.Popen(
        [PROGRAMS / "det", "tensorboard", "logs", "-f", board.id],
        env={**det.environment, "PYTHONUNBUFFERED": "1"},
        stdout=subprocess.PIPE,
        text=True,
    ) as follower:
        assert follower.stdout.readline().strip() == lines[0]
        det("tensorboard", "kill", board.id)
        assert "killed" in follower.stdout.read().lower()
    assert board.ended() == "killed"
    assert det.attempt("tensorboard", "open", board.id).returncode == 1


def test_experiments_and_trials_of_several_storages_share_a_board(cluster, det):
    cluster.add_agent()
    api = cluster.api
    storages = [
        {"type": "shared_fs", "host_path": f"{cluster.logs}/one"},
        {"type": "shared_fs", "host_path": f"{cluster.logs}/two"},
        {"type": "directory", "container_path": f"{cluster.logs}/three"},
    ]
    for storage in storages:
        experiment = api.experiment(checkpoint_storage=storage)
        for _ in range(2):
            trial = api.trial(experiment)
            write_run(trial["logs"], [trial["id"]])
    board = start(det, 1, 2, "--trial-ids", 4, 5)
    assert {run: board.scalars(run) for run in board.runs()} == {
        "mnist-1/trial-1": [1],
        "mnist-1/trial-2": [2],
        "mnist-2/trial-4": [4],
        "mnist-3/trial-5": [5],
    }
    assert det("experiment", "list").count("mnist") == det("experiment", "list", "-a").count("mnist") == 3

    give_to_reader(cluster.logs)
    det("experiment", "delete-tb-files", 1)
    assert list((cluster.logs / "one").glob("*/tensorboard/experiment/*")) == []
    assert len(list(cluster.logs.glob("two/**/*tfevents*"))) == 2


def test_directory_storage_is_found_through_a_bind_mount(make_cluster, folder):
    mount = {"host_path": f"{folder}/logs/usual", "container_path": "/storage", "read_only": True}
    cluster = make_cluster(task_container_defaults={"bind_mounts": [mount]})
    cluster.add_agent()
    experiment = cluster.api.experiment(
        checkpoint_storage={"type": "directory", "container_path": "/storage"}
    )
    write_run(cluster.api.trial(experiment)["logs"].replace("usual", "other"))
    file = folder / "board.yaml"
    file.write_text(yaml.safe_dump({"bind_mounts": [{**mount, "host_path": f"{folder}/logs/other"}]}))
    board = start(Determined(cluster).log_in(), experiment, "--config-file", file)
    assert board.scalars("mnist-1/trial-1") == [3, 2, 1]


def test_an_image_shows_for_every_device(make_cluster):
    cluster = make_cluster(security={"allowed_images": ["example.org/*"]})
    det = Determined(cluster).log_in()
    image = "example.org/mine:1"
    board = start(det, cluster.api.experiment(), "-d", "--config", f"environment.image={image}")
    shown = yaml.safe_load(det("tensorboard", "config", board.id))["environment"]["image"]
    assert shown == {"cpu": image, "cuda": image, "rocm": image}


def test_agents_and_the_master(cluster, det):
    cluster.add_agent(python=str(STAND_IN_BOARD))
    assert cluster.id in det("master", "info")
    config = det("master", "config")
    assert "tensorboard_timeout: 300" in config and "secret" not in config
    board = cluster.api.launch(cluster.logs).running()
    assert json.loads(det("agent", "list", "--json"))[0]["num_containers"] == 1

    assert board.id in det("agent", "disable", "--drain", "a")
    waiting = cluster.api.launch(cluster.logs)
    assert (board["state"], waiting["state"]) == ("STATE_RUNNING", "STATE_QUEUED")
    det("agent", "enable", "--all")
    waiting.running()
    det("agent", "disable", "a")
    wait_for(lambda: cluster.containers() == {})
    assert board["asleep"] and "False" in det("agent", "list")


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        (["tensorboard", "start", 7], "there is no experiment 7"),
        (["tensorboard", "start", "-t", 9], "there is no trial 9"),
        (["tensorboard", "start", 1, "--config", "resorces.priority=1"], "resources"),
        (["notebook", "list"], "tbhub does not serve GET '/api/v1/notebooks'"),
    ],
)
def test_refusals_reach_the_user(det, arguments, told):
    result = det.attempt(*arguments)
    assert result.returncode == 1 and told in result.stderr and "Traceback" not in result.stderr


@pytest.mark.parametrize("event_files", [False, True])
def test_a_detached_script_shows_each_point_once(cluster, det, event_files):
    cluster.add_agent()
    config = {"name": "demo", "hparams": {"lr": 0.5}, "checkpoint_storage": str(cluster.logs)}
    reports = [[4, 3], [math.inf, 1], [-math.inf, math.nan]]
    experiment, trial = det.train(config=config, reports=reports, event_files=event_files)
    assert bool(list(cluster.logs.glob("**/*tfevents*"))) == event_files

    board = start(det, experiment)
    [run] = board.runs()
    assert run == f"demo-{experiment}/trial-{trial}"
    assert board.points(run, "Determined/loss") == list(enumerate([4, 3, "Infinity", 1, "-Infinity", "NaN"]))
    assert board.points(run, "Determined/val_accuracy") == [(2, 0.25), (4, 0.5), (6, 0.75)]
    described = cluster.api.get(f"/experiments/{experiment}")["experiment"]
    assert described["state"] == "STATE_COMPLETED"
    assert f"[{experiment}, {trial}]" in cluster.cli("trial", "logs", trial).stdout


@pytest.mark.parametrize("event_files", [False, True])
def test_a_resumed_script_replaces_what_it_repeats(cluster, det, event_files):
    cluster.add_agent()
    config = {
        "checkpoint_storage": str(cluster.logs),
        "external_experiment_id": "team/sweep",
        "external_trial_id": "first",
    }
    ids = det.train(config=config, reports=[[9, 8], [7, 6], [5, 4]], checkpoint_at=2, event_files=event_files)
    board = start(det, ids[0])
    [run] = board.runs()
    assert board.scalars(run, "Determined/loss") == [9, 8, 7, 6, 5, 4]
    assert det.train(config=config, reports=[[1, 0]], event_files=event_files) == ids
    wait_for(lambda: board.points(run, "Determined/loss") == [(0, 9), (1, 8), (2, 1), (3, 0)])
    assert cluster.api.get(f"/trials/{ids[1]}")["trial"]["restarts"] == 1


def test_determineds_own_config_files_load(make_cluster, folder):
    cluster = make_cluster(
        checkpoint_storage={"type": "shared_fs", "host_path": f"{folder}/shared", "save_trial_best": 1},
        telemetry={"enabled": False},
        resource_manager={"type": "agent", "scheduler": {"type": "priority", "preemption": True}},
        task_container_defaults={"shm_size_bytes": 4294967296, "network_mode": "bridge"},
    )
    agent = cluster.add_agent(slot_type="auto", agent_reconnect_attempts=5)
    for service, key in ((cluster.master, "telemetry"), (agent, "slot_type")):
        [warning] = [line for line in service.log().splitlines() if "no effect" in line]
        assert key in warning
    assert Path(cluster.api.trial(cluster.api.experiment())["logs"]).is_relative_to(folder / "shared")
