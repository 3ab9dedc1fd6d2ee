"""Renaming and deleting experiments and trials, and naming an experiment in commands."""

from pathlib import Path

import pytest

from harness.jobs import board_of, shell
from harness.runs import write_run
from harness.system import STAND_IN_BOARD, wait_for

pytestmark = pytest.mark.asan_short


def output(result):
    assert result.returncode == 0, result.stderr
    return result.stdout


def sweep(cluster, *names):
    """Returns the trials of a new experiment `mnist`. Each has an event file and a reported metric."""
    experiment = cluster.api.experiment(checkpoint_storage=str(cluster.logs))
    trials = [cluster.api.trial(experiment, name=name) for name in names]
    for trial in trials:
        write_run(Path(trial["logs"]))
        cluster.api.report(trial, 1, accuracy=0.5)
    return trials


def test_an_open_board_follows_renames_and_deletions(cluster):
    cluster.add_agent()
    _, typo = sweep(cluster, "a", "tpyo")
    board = board_of(cluster.api, 1).running()
    wait_for(lambda: board.runs() == ["mnist-1/trial-1-a", "mnist-1/trial-2-tpyo"])

    output(cluster.cli("trial", "rename", 1, "best"))
    output(cluster.cli("experiment", "rename", "mnist", "digits"))
    assert cluster.cli("trial", "delete", 2, input="n\n").returncode == 1
    assert cluster.api.get("/trials/2")["trial"]["state"] == "STATE_RUNNING"
    assert f"  {typo['logs']}\n" in output(cluster.cli("trial", "delete", 2, input="y\n"))

    run = "digits-1/trial-1-best"
    wait_for(
        lambda: (
            board.charts()
            == {(run, "loss"): [(0, 3), (1, 2), (2, 1)], (run, "Determined/accuracy"): [(1, 0.5)]}
        )
    )
    assert board_of(cluster.api, 1).id == board.id and len(board.allocations()) == 1
    assert list(Path(typo["logs"]).glob("events*"))
    assert cluster.api.refusal("GET", "/trials/2")[0] == 404
    actions = [entry["action"] for entry in cluster.api.audit()]
    assert actions[-3:] == ["trial.rename", "experiment.rename", "trial.delete"]


def test_a_deletion_takes_only_the_boards_that_show_nothing_else(cluster, postgres):
    cluster.add_agent()
    api = cluster.api
    trials = sweep(cluster, "a", "b")
    elsewhere = api.trial(1, logs=str(write_run(cluster.logs / "old")))
    whole = api.launch_on(experimentIds=[1], name="whole")
    one = api.launch_on(trialIds=[1], name="one")
    two = api.launch_on(trialIds=[1, 2], name="two")
    mixed = api.launch_on(experimentIds=[1], sources=[elsewhere["logs"]], name="mixed").running()

    assert api.call("DELETE", "/trials/1") == {"deletedBoards": ["one"], "keptPaths": [trials[0]["logs"]]}
    assert one.view().status_code == 404 and two["trialIds"] == [2] and whole["trialIds"] == []

    printed = output(cluster.cli("experiment", "delete", "mnist", "--yes"))
    assert "Deleted the board whole" in printed and "Deleted the board two" in printed
    assert printed.splitlines()[-2:] == [f"  {Path(trials[1]['logs']).parents[1]}", f"  {elsewhere['logs']}"]
    assert [board["name"] for board in api.boards()] == ["mixed"]
    wait_for(lambda: mixed.runs() == ["old"] and list(cluster.containers()) == [f"{mixed.id}.1"])
    assert len(list(cluster.logs.rglob("events*"))) == 3
    assert postgres.sql(cluster.config["db"]["name"], "SELECT count(*) FROM metric_chunks").strip() == "0"


def test_jobs_follow_their_experiments_name_and_must_end_before_a_deletion(make_job_cluster):
    cluster = make_job_cluster()
    cluster.add_agent()
    api = cluster.api
    job = shell(api, "echo running; sleep 100", experiment="draft").prints("running")
    output(cluster.cli("experiment", "rename", "draft", "final"))
    assert job["experimentName"] == "final"
    assert job["name"] in output(cluster.cli("job", "list", "-e", "final"))
    assert shell(api, "true", experiment="draft").succeeded()["experimentId"] == 2

    for path in ("/experiments/1", f"/trials/{job['trialId']}"):
        code, message = api.refusal("DELETE", path)
        assert code == 400 and "cancel it first" in message
    assert "running" in job.printed()
    kept = job["output"]
    job.cancel().ended()
    output(cluster.cli("trial", "set-state", job["trialId"], "completed"))
    output(cluster.cli("experiment", "rename", "final", "last"))
    assert api.get(f"/trials/{job['trialId']}")["trial"]["state"] == "STATE_COMPLETED"
    assert kept in api.call("DELETE", "/experiments/1")["keptPaths"]
    assert [left["experimentName"] for left in api.get("/jobs")["jobs"]] == ["draft"]


def test_somebody_who_has_left_a_workspace_is_not_told_a_new_name(cluster):
    ada = cluster.api.add_user("ada")
    workspace = cluster.api.add_workspace("lab", ada="viewer")
    cluster.api.experiment(workspace="lab")
    board = ada.launch_on(experimentIds=[1], workspaceId=1)
    cluster.api.call("DELETE", f"/workspaces/{workspace}/members/ada")
    wait_for(lambda: board["asleep"])
    cluster.api.call("PATCH", "/experiments/1", {"name": "secret"})
    assert board["description"] == "experiment mnist-1"


def test_every_command_takes_an_experiments_name(cluster):
    cluster.add_agent(python=str(STAND_IN_BOARD))
    cluster.api.add_user("ada").experiment("my, sweep")
    own = cluster.api.experiment("my, sweep")
    other = cluster.api.experiment("other")
    assert output(cluster.cli("trial", "create", "my, sweep", "--name", "first")) == "1\n"
    assert "first" in output(cluster.cli("trial", "list", own))
    assert "first" in output(cluster.cli("trial", "list", "my, sweep"))
    assert "name: other" in output(cluster.cli("experiment", "config", "other"))
    output(cluster.cli("experiment", "delete-tb-files", "other", "--yes"))

    output(cluster.cli("start", "other", "-e", "my, sweep", "--name", "both", cwd=cluster.logs))
    assert cluster.api.boards()[0]["experimentIds"] == [own, other]
    output(cluster.cli("sources", "remove", "both", "other"))
    assert cluster.api.boards()[0]["experimentIds"] == [own]
    (cluster.logs / "other").mkdir()
    output(cluster.cli("start", "other", cwd=cluster.logs))
    assert cluster.api.boards()[0]["experimentIds"] == []

    assert "did you mean 'other'" in cluster.cli("trial", "list", "ohter").stderr
    assert "did you mean the experiment 'other'" in cluster.cli("start", "ohter", cwd=cluster.folder).stderr
    assert "for an ID" in cluster.cli("experiment", "rename", "other", "2024").stderr
    twin = cluster.api.experiment("other")
    refused = cluster.cli("experiment", "delete", "my, sweep", "other", "--yes")
    assert refused.returncode == 1 and f"{twin}, {other}" in refused.stderr
    output(cluster.cli("experiment", "delete", "my, sweep", "--yes"))
    assert "that of ada, give its ID, 1" in cluster.cli("experiment", "delete", "my, sweep", "--yes").stderr
    assert len(cluster.api.get("/experiments")["experiments"]) == 3


def test_a_trial_is_not_deleted_under_its_running_script(cluster):
    [trial] = sweep(cluster, "a")
    cluster.api.post(f"/trials/{trial['id']}/start", {})
    for path in ("/experiments/1", "/trials/1"):
        assert "the script of trial 1 is still running" in cluster.api.refusal("DELETE", path)[1]
    output(cluster.cli("trial", "set-state", 1, "canceled"))
    output(cluster.cli("trial", "delete", 1, "--yes"))


def test_a_board_lets_go_of_a_deleted_trials_folder(cluster):
    cluster.add_agent()
    experiment = cluster.api.experiment()
    cluster.api.trial(experiment, logs=str(cluster.logs / "typo"))
    assert cluster.cli("start", experiment).returncode == 0
    board = board_of(cluster.api, experiment)
    board.source_says("empty", "trial 1 has no logs")
    right = cluster.api.trial(experiment, logs=str(write_run(cluster.logs / "right")))
    cluster.api.call("DELETE", "/trials/1")
    assert board.source_says("ok")["uri"] == right["logs"]
    assert board_of(cluster.api, experiment).id == board.id
