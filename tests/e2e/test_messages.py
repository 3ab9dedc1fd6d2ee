"""Commands that are typed wrongly, and what they say."""

import json
import subprocess
import sys

import pytest

from harness.api import Api
from harness.cluster import Service, run_cli
from harness.jobs import shell
from harness.runs import write_run
from harness.system import BINARY, STAND_IN_BOARD, clean_environment, wait_for
from harness.terminal import at_terminal


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("strat logs", "there is no command 'strat'; did you mean 'start'?"),
        ("-m localhost lsit", "there is no command 'lsit'; did you mean 'list'?"),
        ("stop x", "did you mean 'kill'?"),
        ("runs/a", "did you mean `tbhub start runs/a`?"),
        ("--logdir runs", "`tbhub start PATH`"),
        ("experiment frobnicate", "`tbhub experiment` has no command 'frobnicate'; did you mean '"),
        ("job stop x", "has no command 'stop'; did you mean 'cancel'?"),
        ("sources ad board runs", "has no command 'ad'; did you mean 'add'?"),
        ("trial", "needs one of the commands create, list"),
        ("logs", "`tbhub logs` needs BOARD (A board's name"),
        ("start x --port 6006", "leave out --port; tbhub chooses the board's address"),
        ("start x --bind_all", "tbhub chooses the board's address"),
        ("start x --nmae y", "has no flag '--nmae'; did you mean --name?"),
        ("start x --window_title=y", "TensorBoard's own flags go after --"),
        ("start x --name", "needs a value"),
        ("rename a my new name", "did not expect 'new name'; put its flag before a value, and quotes"),
        ("share revoke 3", "Usage: tbhub share revoke BOARD ID"),
        ("share board jon", "`tbhub share` did not expect 'jon'"),
        ("share board --workspace lab", "`tbhub start SOURCE --workspace NAME`"),
        ("unshare x", "did you mean 'share revoke'?"),
        ("user delete x", "did you mean 'deactivate'?"),
        ("board list", "leave it out, as in `tbhub list`"),
        ("trial rename baseline x", "trial list EXPERIMENT` shows) takes a whole number, not 'baseline'"),
        ("job run -e x python3 t.py", "the job's command goes after --"),
    ],
)
def test_bad_usage_names_the_word_and_the_way_on(folder, typed, said):
    result = run_cli(folder, *typed.split())
    assert (result.returncode, result.stdout) == (2, "") and said in result.stderr, result.stderr


def test_help_is_a_command_too(folder):
    assert (
        run_cli(folder, "help", "job", "run").stdout == run_cli(folder, "job", "run", "--help").stdout != ""
    )


def test_a_name_of_the_wrong_kind_leads_to_the_right_command(cluster):
    board = cluster.api.launch_on(experimentIds=[cluster.api.experiment("digits")], name="baselines")
    assert "`tbhub restart baselines`" in cluster.cli("start", "baselines").stderr
    assert "that is an experiment" in cluster.cli("open", "digits").stderr
    assert cluster.cli("open", board["url"]).stdout.strip() == board["url"]
    assert "as in 12h or 7d" in cluster.cli("share", "baselines", "--for", "1w").stderr
    assert "deletes the board 'baselines'" in cluster.cli("experiment", "delete", "digits", input="n").stderr
    assert "experiment 1 is named 'digits' too" in cluster.cli("experiment", "create", "digits").stderr
    assert len(cluster.api.boards()) == 1


def test_adding_a_member_again_keeps_their_role(cluster):
    cluster.api.add_user("ada")
    cluster.api.add_user("bob")
    cluster.api.add_workspace("lab", ada="viewer")
    assert cluster.cli("workspace", "add", "lab", "ada").stdout == "ada is viewer of lab\n"
    assert cluster.cli("workspace", "add", "lab", "bob").stdout == "bob is editor of lab\n"


def test_a_likely_typo_starts_nothing_unless_the_user_insists(quick_cluster):
    cluster = quick_cluster
    for run in ("logs/digits/a", "logs/run1", "logs/try-a"):
        write_run(cluster.logs / run)

    def start(*arguments):
        return cluster.cli("start", *arguments, cwd=cluster.logs)

    for typed, meant in {
        "logs/digtis": "did you mean 'logs/digits'?",
        "logs/Digits/a": "did you mean 'logs/digits/a'?",
        "x=lgos/run*": "did you mean 'logs/run*'?",
        f"{cluster.logs}/logs/digit": f"did you mean '{cluster.logs}/logs/digits'?",
        "s3:/bucket/x": "did you mean 's3://bucket/x'?",
        "gs//bucket": "did you mean 'gs://bucket'?",
        "node17:/scratch/x": "did you mean '/scratch/x'?",
        "logs/run1,logs/try-a": "spaces between several folders",
    }.items():
        result = start(typed)
        assert (result.returncode, result.stdout) == (1, ""), typed
        assert meant in result.stderr and "--allow-missing" in result.stderr, result.stderr
    assert cluster.api.boards() == []

    for arguments in (["logs/run2"], ["logs/try-b"], ["logs/next/week"], ["logs/digtis", "--allow-missing"]):
        result = start(*arguments)
        assert result.returncode == 0 and "does not exist yet; its runs will show" in result.stderr, (
            result.stderr
        )
    board = cluster.api.launch(cluster.logs / "logs/digtis")
    assert "does not exist yet" in board.warnings[0]
    assert cluster.cli("sources", "add", board.id, "logs/dgits", cwd=cluster.logs).returncode == 1


def test_start_fails_after_the_link_only_if_every_source_has_failed(make_cluster, s3):
    cluster = make_cluster(stores=[{**s3.config, "secret_key": "wrong"}])
    cluster.add_agent(python=str(STAND_IN_BOARD))
    for _ in ("new", "reused"):
        failed = cluster.cli("start", s3.uri + "/logs")
        assert (failed.returncode, failed.stdout.strip()) == (1, cluster.api.boards()[0]["url"])
        assert "key is wrong" in failed.stderr.partition("tbhub: the board has nothing to show")[2]
    mixed = cluster.cli("start", s3.uri + "/logs", write_run(cluster.logs / "run"))
    assert mixed.returncode == 0, mixed.stderr


def test_a_trial_with_missing_logs_is_warned_of_and_named_by_its_source(cluster):
    cluster.add_agent()
    experiment = cluster.api.experiment()
    right = cluster.cli("trial", "create", experiment, "--logs", write_run(cluster.logs / "digits"))
    assert "Warning" not in right.stderr
    wrong = cluster.cli("trial", "create", experiment, "--logs", cluster.logs / "digtis")
    assert (wrong.returncode, wrong.stdout) == (0, "2\n")
    assert "does not exist yet" in wrong.stderr and f"did you mean '{cluster.logs}/digits'" in wrong.stderr

    board = cluster.api.launch_on(experimentIds=[experiment]).running()
    board.source_says("error", f"trial 2 has no logs: '{cluster.logs}/digtis' does not exist")
    wait_for(lambda: any(line.startswith("Source mnist-1: trial 2") for line in board.log()))
    write_run(cluster.logs / "digtis")
    board.view()
    board.source_says("ok")


def test_top_asks_for_a_metric_and_lists_them(cluster):
    trial = cluster.api.trial(cluster.api.experiment())
    assert "has no metrics to rank by" in cluster.cli("start", 1, "--top", 3).stderr
    cluster.api.report(trial, 1, loss=1, accuracy=0.5)
    assert "give --by with one of its metrics: accuracy, loss" in cluster.cli("start", 1, "--top", 3).stderr


def test_login_asks_who_you_are_at_a_terminal(cluster):
    cluster.api.add_user("ada")
    answers = {"User name.*: $": "ada", "Password for ada.*: $": "their-secret"}
    code, shown = at_terminal([BINARY, "login", cluster.url], answers, env=clean_environment(cluster.folder))
    assert code == 0 and shown.endswith("as ada\n") and "their-secret" not in shown, shown
    assert run_cli(cluster.folder, "whoami").stdout == f"ada at {cluster.url}\n"
    assert (
        "for the user 'admin'" in run_cli(cluster.folder, "login", cluster.url, input="their-secret").stderr
    )


def test_job_show_is_a_summary_with_real_lines(make_job_cluster):
    cluster = make_job_cluster()
    cluster.add_agent()
    job = shell(cluster.api, "echo first; echo second; exit 3", params={"lr": 0.1})
    job.ended()
    lines = [" ".join(line.split()) for line in cluster.cli("job", "show", job.id).stdout.splitlines()]
    assert {"State failed, with exit code 3", "Parameters lr=0.1", "first", "second"} <= set(lines), lines
    assert "Command sh -c 'echo first; echo second; exit 3'" in lines
    assert not any("\\n" in line or line.startswith("Service account") for line in lines)


@pytest.fixture
def start_dev(folder):
    started = []

    def start(*options):
        started.append(Service(folder, f"dev{len(started)}", [BINARY, "dev", "--port", "0", *options]))
        wait_for(lambda: started[-1].alive() and "If a page asks" in started[-1].log())
        return started[-1]

    yield start
    for dev in started:
        dev.stop()


@pytest.fixture
def activated(folder):
    """The variables of a shell in which a virtual environment with a package of its own is active."""
    venv = folder / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    next(venv.glob("lib/*/site-packages")).joinpath("own_package.py").write_text("print('imported')")
    return {"VIRTUAL_ENV": venv, "PATH": f"{venv}/bin:{clean_environment(folder)['PATH']}"}


JOB = ["job", "run", "-e", "x", "--", "python3", "-c", "import own_package"]


def test_under_dev_a_job_has_the_shells_python(start_dev, folder, activated):
    start_dev()
    result = run_cli(folder, *JOB, environment=activated)
    assert (result.returncode, result.stdout) == (0, "imported\n"), result.stderr


def test_on_a_cluster_a_job_says_why_it_lacks_the_shells_python(make_job_cluster, activated):
    cluster = make_job_cluster()
    cluster.add_agent()
    result = cluster.cli(
        *JOB, environment={**activated, "TBHUB_MASTER": cluster.url, "TBHUB_TOKEN": cluster.api.token}
    )
    assert (
        result.returncode == 1 and f"cannot use the packages in {activated['VIRTUAL_ENV']}" in result.stderr
    )


def test_a_second_dev_leaves_the_commands_with_the_default_one(start_dev, folder):
    default = start_dev()
    second = start_dev("--state-dir", folder / "second")
    first_api, second_api = (
        Api(**json.loads((state / "dev.json").read_text()))
        for state in (folder / ".local/state/tbhub/dev", folder / "second")
    )
    assert f"`export TBHUB_MASTER={second_api.url}`" in second.log()

    run_cli(folder, "experiment", "create", "usual")
    run_cli(folder, "experiment", "create", "chosen", environment={"TBHUB_MASTER": second_api.url})
    assert [one["name"] for one in first_api.get("/experiments")["experiments"]] == ["usual"]
    default.stop()
    assert "chosen" in run_cli(folder, "experiment", "list").stdout
