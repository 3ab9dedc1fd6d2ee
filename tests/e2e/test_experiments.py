import json
from pathlib import Path

import pytest
import yaml

from harness.api import Board
from harness.packaged import give_to_reader
from harness.runs import curve, put, write_run
from harness.system import wait_for

pytestmark = [pytest.mark.tsan, pytest.mark.asan_short]

LOSS = "Determined/loss"


@pytest.fixture
def api(cluster):
    cluster.add_agent()
    return cluster.api


def batches(values):
    return [{"loss": value} for value in values]


def test_later_trials_and_points_reach_a_running_board(cluster, api):
    experiment = api.experiment(checkpoint_storage=str(cluster.logs))
    board = api.launch_on(experimentIds=[experiment]).running()
    assert board.sources()[0]["message"] == "experiment 1 has no trials yet"

    trial = api.trial(experiment, name="wide/deep")
    api.report(trial, 2, batches([2, 1]))
    run = "mnist-1/trial-1-wide_deep"
    wait_for(lambda: board.points(run, LOSS) == [(0, 2), (1, 1)])
    api.report(trial, 2, batches([2, 1]))
    api.report(trial, 3, batches([0.5]))
    wait_for(lambda: board.scalars(run, LOSS) == [2, 1, 0.5])

    for rank in range(2):
        write_run(Path(trial["logs"]), [rank], tag=f"rank{rank}", filename_suffix=f".{rank}")
    wait_for(lambda: [board.scalars(run, f"rank{rank}") for rank in range(2)] == [[0], [1]])
    assert board.scalars(run, LOSS) == [2, 1, 0.5]


def test_a_long_series_outlives_restarts_whole(cluster, api):
    trial = api.trial(api.experiment())
    for end in range(3000, 30001, 3000):
        api.report(trial, end, batches(range(end - 3000, end)))
    config = {"tensorboard_args": ["--samples_per_plugin=scalars=100000"]}
    board = api.launch_on(trialIds=[trial["id"]], config=config).running()
    assert board.scalars("mnist-1/trial-1", LOSS) == list(range(30000))

    cluster.master.kill()
    cluster.agents["a"].kill()
    cluster.start_master()
    api.report(trial, 30001, batches([30000]))
    cluster.agents["a"].start()
    wait_for(lambda: board.scalars("mnist-1/trial-1", LOSS) == list(range(30001)))
    assert len(board.allocations()) == 1


def test_groups_never_share_a_series_and_a_twin_in_a_file_shows_once(cluster, api):
    # The SDK writes both value_loss metrics to one tag.
    written = curve([1, 2, 3], base=10, tag="Determined/value_loss") + curve(
        [3], base=900, tag="Determined/value_loss"
    )
    put(cluster.logs / "events.out.tfevents.1", written + curve(range(100), tag=LOSS))
    trial = api.trial(api.experiment(), logs=str(cluster.logs))
    for step in (1, 2, 3):
        api.report(trial, step, value_loss=10 + step)
    api.report(trial, 3, group="validation", value_loss=903, val_loss=5)
    api.report(trial, 10, loss=10)
    charts = api.launch_on(trialIds=[trial["id"]]).charts()
    assert {tag.removeprefix("Determined/"): points for (_, tag), points in charts.items()} == {
        "value_loss": [(1, 11), (2, 12), (3, 13)],
        "val_value_loss": [(3, 903)],
        "val_loss": [(3, 5)],
        "loss": [(step, step) for step in range(100)],
    }


def test_a_resumed_trial_drops_its_abandoned_validation(api):
    experiment = api.experiment()
    resumed, better = api.trial(experiment), api.trial(experiment)
    api.report(better, 110, group="validation", loss=1)
    board = api.launch_on(trialIds=[resumed["id"]])
    for steps, checks, loss in ((range(10, 101, 10), (20, 40, 80), 0.25), (range(30, 121, 10), (60, 110), 3)):
        run = api.post(f"/trials/{resumed['id']}/start", {"resume": True})["trialRunId"]
        for step in steps:
            api.report(resumed, step, run=run, loss=loss)
            if step in checks:
                api.report(resumed, step, group="validation", run=run, loss=2 if step == 20 else loss)
        wait_for(
            lambda checks=checks, loss=loss: (
                (checks[-1], loss) in board.points("mnist-1/trial-1", "Determined/val_loss")
            )
        )
    assert board.points("mnist-1/trial-1", "Determined/val_loss") == [(20, 2), (60, 3), (110, 3)]
    top = api.launch_on(experimentIds=[experiment], top={"count": 1, "metric": "loss"})
    assert top["trialIds"] == [better["id"]]


def test_only_a_resumed_trials_training_says_where_it_goes_on(api):
    trial = api.trial(api.experiment())
    for step in range(1, 7):
        api.report(trial, 100 * step, loss=1)
        api.report(trial, step, group="validation", loss=1)
    api.report(trial, 3, group="test", score=1)
    for _ in range(2):
        run = api.post(f"/trials/{trial['id']}/start", {"resume": True})["trialRunId"]
    api.report(trial, 0, group="validation", run=run, loss=2)
    api.report(trial, 500, run=run, loss=2)
    # These steps count epochs.
    api.report(trial, 5, group="validation", run=run, loss=2)
    api.report(trial, 1, run=run, rate=2)
    charts = api.launch_on(trialIds=[trial["id"]]).charts()
    assert {tag.removeprefix("Determined/"): dict(points) for (_, tag), points in charts.items()} == {
        "loss": {100: 1, 200: 1, 300: 1, 400: 1, 500: 2},
        "val_loss": {0: 2, 1: 1, 2: 1, 3: 1, 4: 1, 5: 2},
        "test_score": {3: 1},
        "rate": {1: 2},
    }


def test_ranks_that_report_one_step_cost_a_point_each(cluster, api):
    trial = api.trial(api.experiment())
    api.report(trial, 5000, batches(range(5000)))
    board = api.launch_on(trialIds=[trial["id"]]).running()
    [file] = cluster.folder.glob("state-a/allocations/*/logs/mnist-1/trial-1/*")
    with file.open("rb") as first:
        length = len(first.read())
        for step in (5000, 5001):
            for rank in (0, 1):
                api.report(trial, step, loss=rank)
                wait_for(
                    lambda step=step, rank=rank: board.points("mnist-1/trial-1", LOSS)[-1] == (step, rank)
                )
        assert 0 < len(first.read()) == file.stat().st_size - length < 300
    assert board.points("mnist-1/trial-1", LOSS)[-3:] == [(4999, 4999), (5000, 1), (5001, 1)]


def test_hyperparameters_fill_their_tab(api):
    experiment = api.experiment()
    for rate in (0.5, 0.25):
        hparams = {"lr": rate, "model": {"name": "tiny", "bias": False}}
        api.report(api.trial(experiment, hparams=hparams), 1, loss=rate)
    board = api.launch_on(experimentIds=[experiment]).running()
    request = {"allowedStatuses": ["STATUS_UNKNOWN"], "sliceSize": 10}
    groups = board.view("data/plugin/hparams/session_groups", "POST", json=request).json()["sessionGroups"]
    assert [(group["hparams"], group["metricValues"][0]["value"]) for group in groups] == [
        ({"lr": rate, "model.name": "tiny", "model.bias": False}, rate) for rate in (0.5, 0.25)
    ]


def test_the_command_registers_ranks_and_mixes(cluster, api):
    def tbhub(*arguments):
        result = cluster.cli(*arguments)
        assert result.returncode == 0, result.stderr
        return result.stdout.strip()

    def board_on(*arguments):
        return Board(api, json.loads(tbhub("start", "--json", *arguments))["tensorboard"]["id"])

    experiment = tbhub("experiment", "create", "sweep", "--storage", cluster.logs, "--label", "x")
    for loss in ("0.5", "0.25", "nan", "0.75"):
        trial = tbhub("trial", "create", experiment, "--hparam", "depth=3")
        tbhub("trial", "report", trial, "--step", 10, "--validation", f"loss={loss}", f"accuracy={loss}")
    old = tbhub("trial", "create", experiment, "--name", "old", "--logs", write_run(cluster.logs / "old"))
    assert "depth=3" in tbhub("trial", "list", experiment) and "sweep" in tbhub("experiment", "list")

    assert board_on(experiment, "--top", 2, "--by", "loss").runs() == ["sweep-1/trial-1", "sweep-1/trial-2"]
    assert board_on(experiment, "--top", 1, "--by", "accuracy").runs() == ["sweep-1/trial-4"]
    assert board_on(experiment, "--top", 1, "--by", "accuracy", "--lowest").runs() == ["sweep-1/trial-2"]
    refused = cluster.cli("start", experiment, "--top", 1, "--by", "los")
    assert "--by with one of its metrics: loss, val_accuracy, val_loss" in refused.stderr
    mixed = board_on(write_run(cluster.logs / "plain", [7]), "--trial", old)
    assert {run: mixed.scalars(run) for run in mixed.runs()} == {
        "plain": [7],
        "sweep-1/trial-5-old": [3, 2, 1],
    }


def test_others_experiments_do_not_exist_for_a_user(cluster, api):
    experiment = api.experiment(checkpoint_storage=str(cluster.logs))
    trial = api.trial(experiment)
    run = write_run(Path(trial["logs"]))
    user = api.add_user("ada")
    assert user.get("/experiments")["experiments"] == []
    for method, path, body, noun in [
        ("DELETE", "/experiments/1/tensorboard-files", None, "experiment"),
        ("POST", "/tensorboards", {"experimentIds": [1]}, "experiment"),
        ("POST", "/trials", {"experimentId": 1}, "experiment"),
        ("POST", "/tensorboards", {"trialIds": [1]}, "trial"),
        ("POST", "/trials/1/metrics", {}, "trial"),
    ]:
        assert user.refusal(method, path, body) == (404, f"there is no {noun} 1")
    assert user.raw("POST", "/task-logs", json=[{"task_id": trial["taskId"], "log": "x"}]).status_code == 404
    assert user.raw("POST", "/agent-feed", json={}).status_code == 401
    assert list(run.iterdir())


def test_deleting_never_leaves_the_experiments_folder(cluster, api):
    kept = write_run(cluster.logs / "kept")
    first, second = (api.experiment(checkpoint_storage=str(cluster.logs)) for _ in range(2))
    api.trial(first, logs=str(kept))
    run = write_run(Path(api.trial(first)["logs"]))
    (run / "link").symlink_to(kept)
    (run.parents[2] / str(second)).symlink_to(kept)
    give_to_reader(cluster.logs)
    for experiment in (first, second):
        api.call("DELETE", f"/experiments/{experiment}/tensorboard-files")
    assert list(run.parents[2].iterdir()) == [] and list(kept.iterdir())


def test_bad_registrations_name_the_cause(cluster):
    def refusal(config):
        return cluster.api.refusal("POST", "/experiments", {"config": config})

    status, message = refusal({"checkpoint_storage": "/etc"})
    assert status == 403 and "allowed_paths" in message
    escape = {"type": "shared_fs", "host_path": str(cluster.logs), "storage_path": "../out"}
    assert "inside host_path" in refusal({"checkpoint_storage": escape})[1]
    assert "config:2" in refusal("name: a\nlabls: [b]")[1]
    assert cluster.api.get("/experiments")["experiments"] == []
    request = {"experimentId": cluster.api.experiment(), "logs": "/etc"}
    assert cluster.api.refusal("POST", "/trials", request)[0] == 403


def test_a_config_is_layered_and_shown_without_secrets(make_cluster, folder):
    cluster = make_cluster(
        task_container_defaults={"environment_variables": ["SITE=here"]},
        security={"allowed_images": ["example.org/*"]},
    )
    file = folder / "board.yaml"
    file.write_bytes(
        b"\xef\xbb\xbfDescription: from the file\r\nidle_timeout: 1h\r\nresources:\r\n  priority: '9'\r\n"
        b"environment:\r\n  environment_variables: [API_TOKEN=hunter2]\r\n"
    )
    experiment = cluster.api.experiment(environment={"image": "example.org/theirs:1"})
    started = cluster.cli(
        "start", experiment, "-d", "--json", "--config-file", file, "--config", "idle_timeout=2h"
    )
    shown = cluster.cli("config", json.loads(started.stdout)["tensorboard"]["id"]).stdout
    config = yaml.safe_load(shown)
    assert (config["description"], config["idle_timeout"]) == ("from the file", "2h")
    assert config["resources"]["priority"] == 9
    assert config["environment"]["image"]["cpu"] == "example.org/theirs:1"
    assert config["environment"]["environment_variables"]["cpu"] == ["SITE=here", "API_TOKEN=********"]
    assert "hunter2" not in started.stdout + shown + cluster.master.log()

    file.write_text("description: x\nidle_timout: 1h\n")
    assert f"{file}:2" in cluster.cli("start", experiment, "--config-file", file).stderr
    forbidden = cluster.api.experiment(environment={"image": "elsewhere.example/theirs:1"})
    assert "default image" in cluster.api.launch_on(experimentIds=[forbidden]).warnings[0]


def test_only_an_admin_sets_the_environment_of_a_process(quick_cluster):
    request = {
        "sources": [str(quick_cluster.logs)],
        "config": {"environment": {"environment_variables": ["A=1"]}},
    }
    assert quick_cluster.api.add_user("ada").refusal("POST", "/tensorboards", request)[0] == 403
    quick_cluster.api.launch_on(**request).running()
