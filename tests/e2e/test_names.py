"""Boards' names and descriptions, and finding a board by them."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.api import Api
from harness.runs import write_run
from harness.system import wait_for

pytestmark = pytest.mark.asan_short


def start(cluster, *arguments):
    result = cluster.cli("start", "--json", "--no-wait", *arguments)
    assert result.returncode == 0, result.stderr
    return {**json.loads(result.stdout)["tensorboard"], "said": result.stderr}


def test_a_name_and_a_description_change_at_the_same_link(cluster):
    first = start(cluster, cluster.logs)
    named = start(cluster, cluster.logs, "--name", " lr sweep ", "--description", "for the paper")
    assert (named["url"], named["name"], named["description"]) == (first["url"], "lr sweep", "for the paper")
    assert f"its name was '{first['name']}'" in named["said"]
    assert cluster.cli("rename", "LR Sweep", "cafe").returncode == 0

    cluster.master.kill()
    cluster.start_master()
    plain = start(cluster, cluster.logs)
    assert (plain["url"], plain["name"], plain["description"]) == (first["url"], "cafe", "for the paper")
    assert cluster.cli("rename", "cafe", "--description", "").returncode == 0
    [board] = cluster.api.boards()
    assert (board["name"], board["description"], board["hasOwnDescription"]) == (
        "cafe",
        str(cluster.logs),
        False,
    )
    assert [entry["detail"] for entry in cluster.api.audit("action=board.rename")] == [
        f"from {first['name']}",
        "from lr sweep",
    ]
    assert cluster.cli("delete", "cafe").stdout == "Deleted cafe\n"


def test_of_several_equal_boards_a_launch_takes_the_one_that_it_names(cluster):
    older = start(cluster, cluster.logs, "--name", "a")
    start(cluster, cluster.logs, "--name", "b", "--new")
    assert start(cluster, cluster.logs, "--name", "a")["id"] == older["id"]
    cluster.cli("kill", "a")
    cluster.cli("rename", "b", "--description", "the live one")
    assert start(cluster, cluster.logs)["name"] == "b"
    assert sorted(board["name"] for board in cluster.api.boards()) == ["a", "b"]


def test_a_name_is_unique_only_among_one_users_boards(cluster):
    api = cluster.api

    def launch(number):
        request = {"sources": [f"{cluster.logs}/{number}"], "name": "Best", "reuse": True}
        return api.request("POST", "/tensorboards", request).status_code

    with ThreadPoolExecutor(6) as pool:
        assert sorted(pool.map(launch, range(6))) == [200] + [409] * 5
    [mine] = api.boards()
    other = api.launch(cluster.logs)
    code, message = api.refusal("PATCH", f"/tensorboards/{other.id}", {"name": "best", "description": "lost"})
    assert (code, other["hasOwnDescription"]) == (409, False) and "another board named 'best'" in message

    hers = api.add_user("ada").launch_on(sources=[str(cluster.logs)], name="best")
    assert mine["id"] in cluster.cli("open", "best").stdout
    assert cluster.cli("delete", "best").returncode == 0
    assert hers.id in cluster.cli("open", "best").stdout
    for command in ("delete", "kill", "share"):
        refused = cluster.cli(command, "best")
        assert refused.returncode == 1 and f"that of ada, give its ID, {hers.id}" in refused.stderr
    assert cluster.cli("kill", hers.api.launch(cluster.logs)["name"]).returncode == 0
    api.add_user("bob").launch_on(sources=[str(cluster.logs)], name="best")
    refused = cluster.cli("open", "best")
    assert refused.returncode == 1 and f"{hers.id} of ada" in refused.stderr


@pytest.mark.parametrize(
    ("name", "complaint"),
    [
        (" ", "empty"),
        ("2024", "for an ID"),
        ("0f0e1c9a-7b5d-4c3e-9a1b-2c3d4e5f6a7b", "for an ID"),
        ("-x", "for a flag"),
        ("a\nb", "control character"),
        ("x" * 201, "200 bytes"),
    ],
)
def test_a_name_that_commands_could_not_take_is_refused(cluster, name, complaint):
    board = cluster.api.launch_on(sources=[str(cluster.logs)], name="resnet50-imagenet-lr0.1-bs256-seed42")
    code, message = cluster.api.refusal("PATCH", f"/tensorboards/{board.id}", {"name": name})
    assert code == 400 and complaint in message
    assert board.id in cluster.cli("open", "resnet50-imagenet-lr0.1-bs256-seed42").stdout


def test_a_command_in_a_message_quotes_the_name(cluster):
    board = cluster.api.launch_on(sources=[str(cluster.logs)], name="it's; touch x")
    board.act("kill")
    command = r"`tbhub restart 'it'\''s; touch x'`"
    assert command in cluster.cli("open", board.id).stderr
    assert command in board.view("data/runs").json()["error"]["error"]


def test_the_list_searches_and_puts_boards_in_use_first(quick_cluster):
    cluster = quick_cluster
    for name, timeout in (("live", "1h"), ("sleeping", "1s"), ("dead", "1h")):
        start(cluster, cluster.logs / f"résumé-{name}", "--name", name, "--idle-timeout", timeout)
    cluster.cli("kill", "dead")

    def listed(*arguments):
        return [line.split()[1] for line in cluster.cli("list", *arguments).stdout.splitlines()[1:]]

    wait_for(lambda: listed("--state", "asleep") == ["sleeping"])
    assert listed() == ["live", "sleeping", "dead"]
    assert listed("résumé-", "DEAD") == ["dead"]
    assert "No board matches" in cluster.cli("list", "nothing").stderr
    assert "did you mean 'sleeping'" in cluster.cli("logs", "sleepnig").stderr


def test_tensorboard_is_told_the_name_and_the_sources_at_every_master(cluster):
    standby = cluster.add_master()
    cluster.add_agent()
    run = write_run(cluster.logs / "run")
    cluster.api.experiment()
    board = cluster.api.launch_on(sources=[str(run)], experimentIds=[1], name="mine").running()
    key = board.share()["key"]
    for url in (cluster.url, standby.url):
        for token, place in ((cluster.api.token, f"{run}, experiment mnist-1"), (key, "mine")):
            seen = board.seen_by(Api(url, token))
            environment = seen.view("data/environment").json()
            assert (environment["window_title"], environment["data_location"]) == ("mine", place)
            assert seen.view("data/logdir").json() == {"logdir": place}
    titled = cluster.api.launch(run, tensorboard_args=["--window_title", "Own"]).running()
    assert titled.view("data/environment").json()["window_title"] == "Own"
