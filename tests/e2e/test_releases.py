"""What a release stored opens whole in this build."""

import hashlib
import json
import re
import subprocess

import pytest
import yaml

from harness import releases
from harness.api import OPENAPI, Api, Board
from harness.jobs import Job
from harness.system import BINARY, ROOT, wait_for

pytestmark = pytest.mark.asan_short

each_release = pytest.mark.parametrize("version", releases.versions())


def as_far_as(old, new):
    """Returns `new` without the fields that have been added since `old`."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: as_far_as(old[key], value) for key, value in new.items() if key in old}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(as_far_as, old, new))
    return new


@pytest.fixture
def facts(version):
    return releases.facts_of(version)


@pytest.fixture
def cluster(postgres, version, facts):
    with releases.reopened(postgres, version, facts["kept_at"]) as reopened:
        yield reopened


def shows(board, points):
    expected = {(run, tag): list(map(tuple, points[run][tag])) for run in points for tag in points[run]}
    assert expected and all(expected.values())
    wait_for(lambda: {series: board.points(*series) for series in expected} == expected)
    assert board.runs() == sorted(points)


@each_release
def test_a_released_migration_is_never_edited(facts):
    released = list(facts["migrations"].items())
    assert list(releases.migration_hashes(ROOT).items())[: len(released)] == released


@each_release
def test_a_released_leader_can_still_write_while_the_masters_are_upgraded(cluster, postgres, version):
    """It writes whole rows to these tables, with null for each column that it does not know."""
    released = postgres.new_database()["name"]
    postgres.run("psql", released, "-f", releases.FOLDER / version / "database.sql")
    required = (
        "SELECT table_name || '.' || column_name FROM information_schema.columns WHERE is_nullable = 'NO' "
        "AND table_name IN ('agents', 'tasks', 'allocations', 'task_logs')"
    )
    before, now = (
        set(postgres.sql(name, required).split()) for name in (released, cluster.config["db"]["name"])
    )
    assert before and now <= before


@each_release
def test_the_api_answers_as_the_release_did(cluster, facts):
    assert cluster.id == facts["cluster"]
    for path, reply in facts["replies"].items():
        assert as_far_as(reply, releases.read(cluster, facts["tokens"]["admin"], path)) == reply, path


@each_release
def test_passwords_tokens_and_roles_count_as_before(cluster, facts):
    for name, token in [*facts["tokens"].items(), ("ada", facts["session"])]:
        assert Api(cluster.url, token).get("/me")["user"]["username"] == name
    assert Api(cluster.url, facts["revoked"]).refusal("GET", "/me")[0] == 401
    assert (
        Api(cluster.url).refusal("POST", "/auth/login", {"username": "gone", "password": "their-secret"})[0]
        == 403
    )

    bob = cluster.api.log_in("bob", "their-secret")
    [shared] = [board["id"] for board in facts["boards"] if "--workspace" in board["arguments"]]
    assert [board["id"] for board in bob.boards()] == [shared]
    assert bob.refusal("POST", f"/tensorboards/{shared}/kill")[0] == 403
    # New rows go on from the stored ones.
    assert (
        cluster.api.add_user("new").experiment()
        == len(facts["replies"]["/experiments"][0]["experiments"]) + 1
    )


@each_release
def test_boards_show_their_points_and_the_same_command_finds_them(cluster, facts):
    # With a wrong token, only the stored key lets the agent in.
    agent = releases.add_agent(cluster, security={"agent_token": "wrong"})
    ada = Api(cluster.url, facts["tokens"]["ada"])
    for kept in facts["boards"]:
        board = Board(ada, kept["id"])
        if kept["state"] == "killed":
            assert (board.view("data/runs").status_code, board["exitReason"]) == (410, "killed")
        else:
            shows(board.seen_by(Api(cluster.url, kept.get("share", ada.token))), kept["points"])
        environment = {"TBHUB_MASTER": cluster.url, "TBHUB_TOKEN": ada.token}
        started = cluster.cli("start", "--json", *kept["arguments"], environment=environment)
        assert json.loads(started.stdout)["tensorboard"]["id"] == board.id, started.stderr
        shows(board, kept["points"])
        assert not any("came back without it" in line for line in board.log())
    assert len(ada.boards()) == len(facts["boards"])
    assert not re.search(" warning (?!unsafe: )", agent.log())


@each_release
def test_jobs_keep_their_logs_traces_and_curves(cluster, facts):
    releases.add_agent(cluster)
    for kept in facts["jobs"]:
        job = Job(cluster.api, kept["id"]).succeeded()
        assert job.printed() == ["training", "done: ü"]
        trace = cluster.api.raw("GET", "/api/v1" + kept["trace"])
        assert hashlib.sha256(trace.content).hexdigest() == kept["sha256"]
        board = job.board()
        wait_for(lambda board=board, job=job: board.scalars(job.run()) == [9, 8])


def test_every_version_number_is_the_same_and_above_each_release():
    version = subprocess.check_output([BINARY, "--version"], text=True).split()[1]
    chart = yaml.safe_load((ROOT / "deploy/helm/tbhub/Chart.yaml").read_text())
    logged = re.findall(r"^## (\S+)", (ROOT / "CHANGELOG.md").read_text(), re.M)
    assert [chart["version"], chart["appVersion"], OPENAPI["info"]["version"], logged[0]] == [version] * 4
    assert sorted(logged[1:]) == releases.versions()
    for released in releases.versions():
        assert subprocess.run(["dpkg", "--compare-versions", version, "gt", released]).returncode == 0
