"""Trials and jobs know what is in their event files."""

import math
import shutil
from pathlib import Path

import pytest

from harness.cluster import index_children_of
from harness.jobs import board_of, train
from harness.runs import curve, events, hparams, link_run, put, put_run
from harness.system import STAND_IN_BOARD, wait_for

pytestmark = [pytest.mark.tsan, pytest.mark.asan_short]


@pytest.fixture
def cluster(make_cluster):
    made = make_cluster()
    made.add_agent(python=str(STAND_IN_BOARD))
    return made


def latest(trial):
    return {name: metric["value"] for name, metric in trial["latestMetrics"].items()}


def refresh(api, experiment):
    answer = api.post(f"/experiments/{experiment}/refresh")
    assert answer["done"]
    return answer["warnings"]


def top(api, experiment, metric):
    board = api.launch_on(experimentIds=[experiment], top={"count": 1, "metric": metric})
    return [api.get(f"/trials/{trial}")["trial"]["name"] for trial in board["trialIds"]]


def test_an_import_makes_trials_that_know_their_files_with_no_board(cluster):
    api, root = cluster.api, cluster.logs / "sweep"
    runs = {
        "a": (0.1, [3, 0.5, 2], 0.5),
        "b/version_0": (0.01, [3, 0.25, 2.5], 0.25),
        "c": (1, [3, math.nan, 1], 0.75),
    }
    for name, (lr, losses, accuracy) in runs.items():
        put_run(root / name, hparams({"lr": lr}), events(losses), events([accuracy], tag="val/acc"))
    imported = cluster.cli("experiment", "import", "sweep", root)
    assert imported.stdout == "1\n" and "Added 3 trials." in imported.stderr
    trials = api.trials(1, "curve=loss")
    assert [
        (trial["hparams"], latest(trial), trial["totalBatchesProcessed"]) for trial in trials.values()
    ] == [
        ({"lr": lr}, {"loss": losses[-1], "val/acc": accuracy}, 2) for lr, losses, accuracy in runs.values()
    ]
    assert trials["a"]["curve"] == [[0, 3], [1, 0.5], [2, 2]] and trials["a"]["logs"] == str(root / "a")
    assert [trial["nonFinite"] for trial in trials.values()] == [
        None,
        None,
        {"metric": "loss", "step": 1, "value": "NaN"},
    ]
    assert list(api.trials(1, "sort=metrics.val/acc&orderBy=desc")) == ["c", "a", "b/version_0"]
    assert list(api.trials(1, "sort=hparams.lr")) == ["b/version_0", "a", "c"]
    assert api.boards() == []
    wait_for(lambda: not index_children_of(cluster.agents["a"], "data-server"))
    wait_for(lambda: not list(cluster.folder.glob("state-a/readers/*")))

    put_run(root / "d", events([0.125]))
    again = cluster.cli("experiment", "import", "sweep", root)
    assert again.stdout == "1\n" and "Added 1 trial, and found 3" in again.stderr
    assert "loss is NaN at step 1" in cluster.cli("trial", "list", "sweep").stdout
    assert (top(api, 1, "loss"), top(api, 1, "val/acc")) == (["d"], ["c"])
    put_run(root / "a", events([0]))
    assert top(api, 1, "loss") == ["a"]
    assert list(board_of(api, 1).table()) == [
        f"sweep-1/trial-{name}" for name in ("1-a", "2-b_version_0", "3-c", "4-d")
    ]
    # The import, the rankings and the board have shared one copy.
    assert len(list(cluster.folder.glob("state-a/cache/*/index"))) == 1

    cluster.stop_agent()
    assert "no connected agent can read" in refresh(api, 1)[0]
    assert latest(api.trials(1)["d"]) == {"loss": 0.125}


def test_a_trial_holds_the_runs_of_one_training(cluster):
    root = cluster.logs
    files = {
        ".": events([1]),
        "keras/train": events([1], tag="epoch_loss"),
        "keras/validation": events([2], tag="epoch_loss"),
        "torch": events([3]),
        "torch/1700000000.5": hparams({"lr": 1}) + events([4], tag="hparam/score"),
        "torch/acc_top1": events([5], tag="acc"),
        "torch/acc_top5": events([6], tag="acc"),
        "ranks/rank-0": curve([7], began=1),
        "ranks/rank-1": curve([8], began=2),
        "train_lr0.1": events([9]),
        "lora/rank_4": events([10]),
        "lora/rank_8": events([11]),
        "net/small": events([12]),
        "net/test": events([13]),
        "search": hparams({}),
        "search/run-0": events([14]),
    }
    for folder, content in files.items():
        put_run(root / folder, content)
    imported = cluster.cli("experiment", "import", "all", root)
    assert "itself are left out" in imported.stderr
    trials = cluster.api.trials(1)
    assert {name: latest(trial) for name, trial in trials.items()} == {
        "keras": {"train/epoch_loss": 1, "validation/epoch_loss": 2},
        "ranks": {"loss": 7},
        "torch": {"loss": 3, "hparam/score": 4, "acc/top1": 5, "acc/top5": 6},
        "train_lr0.1": {"loss": 9},
        "lora/rank_4": {"loss": 10},
        "lora/rank_8": {"loss": 11},
        "net/small": {"loss": 12},
        "net/test": {"loss": 13},
        "search/run-0": {"loss": 14},
    }
    assert trials["torch"]["hparams"] == {"lr": 1}
    assert refresh(cluster.api, 1) == [] and cluster.api.trials(1) == trials
    cluster.cli("experiment", "import", "one", root / "keras")
    assert {name: latest(trial) for name, trial in cluster.api.trials(2).items()} == {
        "keras": latest(trials["keras"])
    }
    cluster.cli("experiment", "import", "some", f"{root}/t*", "--exclude", "torch")
    assert list(cluster.api.trials(3)) == ["train_lr0.1"]


def test_a_failed_import_says_why_and_leaves_nothing(cluster):
    (cluster.logs / "empty").mkdir()
    for source, words in [
        (cluster.logs / "empty", "holds no files yet"),
        (cluster.logs / "absent", "does not exist"),
        ("/etc", "allowed"),
    ]:
        result = cluster.cli("experiment", "import", "sweep", source)
        assert result.returncode == 1 and words in result.stderr, result.stderr
    assert cluster.api.get("/experiments")["experiments"] == []


def test_an_import_shows_nothing_that_a_board_would_hide(cluster):
    ada, bob = (cluster.api.add_user(name) for name in ("ada", "bob"))
    cluster.api.add_workspace("lab", bob="editor")
    secret = ada.trial(ada.experiment(checkpoint_storage=str(cluster.logs / "all")))
    put_run(Path(secret["logs"]), events([42]))
    put_run(cluster.logs / "all/open", events([1]))
    (cluster.logs / "all/linked").symlink_to(put_run(cluster.logs / "elsewhere", events([2])))

    def imported(api, **fields):
        answer = api.post("/experiments/import", {"source": str(cluster.logs / "all"), **fields})
        return sorted(latest(trial)["loss"] for trial in api.trials(answer["experiment"]["id"]).values())

    assert imported(ada, experiment="hers") == [1, 2, 42]
    assert imported(bob, experiment="his") == [1, 2]
    assert imported(bob, experiment="ours", workspace="lab") == [1]


def test_only_agents_of_the_users_pools_read_for_them(make_cluster):
    cluster = make_cluster(
        resource_pools=[{"pool_name": "default"}, {"pool_name": "big", "workspaces": ["lab"]}]
    )
    cluster.add_agent(resource_pool="big", python=str(STAND_IN_BOARD))
    ada = cluster.api.add_user("ada")
    cluster.api.add_workspace("lab", ada="editor")
    request = {"experiment": "sweep", "source": str(put_run(cluster.logs / "a", events([1])))}
    assert "no connected agent" in ada.refusal("POST", "/experiments/import", request)[1]
    assert ada.post("/experiments/import", {**request, "workspace": "lab"})["added"] == 1


def test_a_trial_says_where_it_first_reported_nan_until_a_resume_drops_that(cluster):
    api = cluster.api
    trial = api.trial(api.experiment(), name="a")
    for step, loss in enumerate([1, 2, "NaN", "Infinity", 3]):
        api.report(trial, step, loss=loss)
    assert api.trials(1)["a"]["nonFinite"] == {"metric": "loss", "step": 2, "value": "NaN"}
    api.report(trial, 2, loss=1)
    assert api.trials(1)["a"]["nonFinite"] == {"metric": "loss", "step": 3, "value": "Infinity"}
    api.report(trial, 3, run=2, loss=1)
    assert api.trials(1)["a"]["nonFinite"] is None


def test_reported_and_written_metrics_show_once_each(cluster):
    api = cluster.api
    experiment = api.experiment(checkpoint_storage=str(cluster.logs))
    both, written = (
        api.trial(experiment, name=name, hparams={"opt": {"lr": 1}}) for name in ("both", "written")
    )
    api.report(both, 9, loss=0.5)
    api.report(both, 9, group="validation", value_error=4)
    copies = events([0.5], 9, "Determined/loss") + events([4], 9, "Determined/value_error")
    put_run(Path(both["logs"]), hparams({"opt.lr": 2, "seed": 7}), copies, events([0.75], 20, "acc"))
    put_run(Path(written["logs"]), events([0.25, 3], tag="Determined/loss"))
    assert refresh(api, experiment) == []
    both = api.trials(experiment)["both"]
    assert latest(both) == {"loss": 0.5, "val_value_error": 4, "acc": 0.75}
    assert (both["hparams"], both["totalBatchesProcessed"]) == ({"opt": {"lr": 1}, "seed": 7}, 20)
    assert list(api.trials(experiment, "sort=metrics.loss&orderBy=desc")) == ["written", "both"]
    assert top(api, experiment, "loss") == ["written"]

    shutil.rmtree(written["logs"])
    assert refresh(api, experiment) == [] and latest(api.trials(experiment)["written"]) == {"loss": 3}
    for folder in cluster.logs.glob("**/"):
        folder.chmod(0o777)
    api.call("DELETE", f"/experiments/{experiment}/tensorboard-files")
    assert [latest(trial) for trial in api.trials(experiment).values()] == [
        {"loss": 0.5, "val_value_error": 4},
        {},
    ]


def test_a_bucket_and_a_large_sweep_are_imported(make_cluster, s3):
    cluster = make_cluster(stores=[s3.config])
    cluster.add_agent(python=str(STAND_IN_BOARD))
    s3.put_all(
        {f"runs/{name}/events.out.tfevents.1": events([value]) for name, value in {"a": 2, "b": 1}.items()}
    )
    assert cluster.cli("experiment", "import", "stored", f"{s3.uri}/runs").stdout == "1\n"
    assert top(cluster.api, 1, "loss") == ["b"]
    link_run(put_run(cluster.logs / "0", events([1])), 2500)
    assert "Added 2500 trials" in cluster.cli("experiment", "import", "large", cluster.logs).stderr
    put_run(cluster.logs / "999", events([0.5]))
    assert top(cluster.api, 2, "loss") == ["999"]


def test_a_job_shows_its_metrics_while_it_runs_and_says_when_they_go_wrong(make_job_cluster):
    cluster = make_job_cluster()
    cluster.add_agent()
    api, go_on = cluster.api, cluster.logs / "go-on"
    job = train(cluster, "--until", str(go_on), replicas=2)
    wait_for(lambda: latest(api.trials(1)[job["name"]]) == {"loss": 2})
    assert job["state"] == "STATE_RUNNING" and job["nonFinite"] is None

    put(Path(job["logs"]) / "events.out.tfevents.9", events([1, math.nan], tag="val_loss"))
    wait_for(lambda: job["nonFinite"] == {"metric": "val_loss", "step": 1, "value": "NaN"})
    assert job["state"] == "STATE_RUNNING"
    for command in (["show", job.id], ["list"]):
        assert "val_loss is NaN at step 1" in cluster.cli("job", *command).stdout
    assert "'val_loss' is NaN at step 1" in cluster.cli("job", "logs", job.id).stderr

    api.call("PATCH", f"/trials/{job['trialId']}", {"state": "completed"})
    refresh(api, 1)
    go_on.touch()
    job.succeeded()
    wait_for(lambda: api.trials(1)[job["name"]]["latestMetrics"]["loss"] == {"step": 3, "value": 1})
    assert api.boards() == []
    cluster.master.stop()
    cluster.start_master()
    assert job["nonFinite"]["step"] == 1
