import json
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
import yaml

from harness import network
from harness.api import Board
from harness.cluster import PASSWORD, run_cli
from harness.runs import write_run
from harness.system import BINARY, STAND_IN_BOARD, clean_environment, free_port, wait_for


def output(result):
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


def started(cluster, *arguments, **options):
    return json.loads(output(cluster.cli("start", "--json", *arguments, **options)))["tensorboard"]


def test_start_shows_progress_and_prints_only_the_link(cluster):
    cluster.add_agent()
    write_run(cluster.logs / "lr=0.1")
    write_run(cluster.logs / "b")
    result = cluster.cli("start", "lr=0.1", "mine=./b/", "--", "--window_title", "hello", cwd=cluster.logs)
    board = Board(cluster.api, cluster.api.boards()[0]["id"])
    assert output(result) == cluster.url + board.path
    assert "Placed on agent a" in result.stderr and "Ready" in result.stderr
    assert board["state"] == "STATE_RUNNING"
    assert board.runs() == ["lr=0.1", "mine"]
    assert yaml.safe_load(output(cluster.cli("config", board["name"])))["tensorboard_args"] == [
        "--window_title",
        "hello",
    ]


def test_a_number_or_a_few_characters_name_no_board(cluster, postgres):
    board = cluster.api.launch(cluster.logs, description="sweep")
    for reference in ("6", board.id[:1], board.id[:5]):
        for command in (["share"], ["delete"], ["kill"], ["job", "cancel"]):
            refused = cluster.cli(*command, reference)
            assert refused.returncode == 1 and "name or ID, which" in refused.stderr
    postgres.sql(cluster.config["db"]["name"], "ALTER TABLE experiments ALTER id RESTART WITH 123456")
    assert "no board has the name or ID" in cluster.cli("delete", 123456).stderr
    cluster.api.experiment()
    assert "123456 is the ID of an experiment" in cluster.cli("delete", 123456).stderr

    assert f"can view {board['name']} (sweep)" in cluster.cli("share", board.id[:9]).stderr
    name = board["name"]
    assert output(cluster.cli("delete", board.id[:6])) == f"Deleted {name}"


def test_the_same_command_returns_the_same_board(quick_cluster):
    cluster = quick_cluster
    with ThreadPoolExecutor(8) as pool:
        [board_id] = set(pool.map(lambda _: started(cluster, cluster.logs)["id"], range(8)))
    assert started(cluster, "--logdir", ".", cwd=cluster.logs)["id"] == board_id
    output(cluster.cli("kill", board_id))
    again = started(cluster, cluster.logs)
    assert (again["id"], again["state"]) == (board_id, "STATE_RUNNING")
    assert started(cluster, cluster.logs, "--new")["id"] != board_id
    assert len(cluster.api.boards()) == 2


def test_no_wait_returns_at_once_and_list_says_why_it_waits(cluster):
    assert started(cluster, cluster.logs, "--no-wait")["state"] == "STATE_QUEUED"
    assert "waiting for an agent to connect" in output(cluster.cli("list"))


def test_agent_pins_the_board(quick_cluster):
    quick_cluster.add_agent("b", python=str(STAND_IN_BOARD))
    assert started(quick_cluster, quick_cluster.logs, "--agent", "b")["agentId"] == "b"
    rows = [line.split()[:5] for line in output(quick_cluster.cli("agent", "list")).splitlines()[1:]]
    assert rows == [
        ["a", "connected", "default", "process", "0"],
        ["b", "connected", "default", "process", "1"],
    ]


def test_the_browser_opens_already_logged_in(quick_cluster, folder):
    opener = folder / "xdg-open"
    opener.write_text(f'#!/bin/sh\necho "$1" >>{folder}/opened\n')
    opener.chmod(0o755)
    variables = {"TBHUB_MASTER": quick_cluster.url, "TBHUB_TOKEN": quick_cluster.api.token, "PATH": folder}
    url = output(quick_cluster.cli("start", quick_cluster.logs, environment=variables))
    output(
        quick_cluster.cli(
            "start", quick_cluster.logs, "--no-browser", environment={**variables, "DISPLAY": ":0"}
        )
    )
    output(quick_cluster.cli("open", url.split("/")[-2][:6], environment={**variables, "DISPLAY": ":0"}))
    [link] = wait_for(lambda: (folder / "opened").exists() and (folder / "opened").read_text().split())
    assert quick_cluster.api.token not in link
    response = requests.get(link, allow_redirects=False)
    assert quick_cluster.url + response.headers["Location"] == url
    assert requests.get(url + "request", cookies=response.cookies).ok


def test_a_board_from_start_to_delete(quick_cluster):
    cluster = quick_cluster
    name = started(cluster, cluster.logs, "--description", "red\x1b[31m")["name"]
    assert "red\\x1b[31m" in output(cluster.cli("list"))
    assert "holds no files yet" in output(cluster.cli("sources", name))
    variables = clean_environment(cluster.folder, TBHUB_MASTER=cluster.url, TBHUB_TOKEN=cluster.api.token)
    with subprocess.Popen(
        [BINARY, "logs", "-f", "--tail", "1", name], env=variables, stdout=subprocess.PIPE, text=True
    ) as follower:
        assert follower.stdout.readline().endswith("Ready\n")
        assert cluster.cli("kill", name, "typo").returncode == 1
        assert cluster.api.boards()[0]["state"] == "STATE_RUNNING"
        assert output(cluster.cli("kill", name)) == f"Killed {name}"
        assert follower.stdout.read().endswith("killed by admin\n")
    assert follower.returncode == 0
    assert f"tbhub restart {name}" in cluster.cli("open", name).stderr
    output(cluster.cli("restart", name))
    assert json.loads(output(cluster.cli("list", "--json")))["tensorboards"][0]["state"] == "STATE_RUNNING"
    output(cluster.cli("delete", name))
    assert cluster.api.boards() == []


def test_an_ambiguous_prefix_is_refused(cluster, postgres):
    board = cluster.api.launch(cluster.logs)
    twin = board.id[:9] + str(uuid.uuid4())[9:]
    changes = json.dumps({"id": twin, "task_id": twin, "name": "twin"})
    cluster.master.stop()
    for table in ("tasks", "allocations"):
        copy = f"INSERT INTO {table} SELECT (jsonb_populate_record(t, '{changes}')).* FROM {table} t"
        postgres.sql(cluster.config["db"]["name"], copy)
    cluster.start_master()
    result = cluster.cli("kill", board.id[:9])
    assert (result.returncode, "give more of the ID" in result.stderr) == (1, True)


def test_a_saved_login_is_used_for_its_own_master_only(cluster, folder):
    assert "invalid credentials" in run_cli(folder, "login", cluster.url, input="wrong\n").stderr
    output(run_cli(folder, "login", cluster.url, input=PASSWORD + "\n"))
    assert (folder / ".local/state/tbhub/login.json").stat().st_mode & 0o777 == 0o600
    output(run_cli(folder, "list"))
    assert "tbhub login" in run_cli(folder, "list", "--master", f"localhost:{cluster.port}").stderr
    output(run_cli(folder, "logout"))
    assert "no master is known" in run_cli(folder, "list").stderr


@pytest.mark.parametrize(
    ("arguments", "code", "text"),
    [
        (["--help"], 0, "restart"),
        (["start", "--help"], 0, "Flags after -- go to TensorBoard"),
        ([], 2, "Usage"),
        (["strat"], 2, "did you mean 'start'?"),
        (["start"], 2, "a log folder, an experiment or a trial"),
        (["list", "--bogus"], 2, "--bogus"),
        (["agent"], 2, "--config"),
        (["master", "--config", "/nonexistent"], 1, "cannot open /nonexistent"),
    ],
)
def test_exit_codes_are_honest(folder, arguments, code, text):
    result = run_cli(folder, *arguments)
    assert (result.returncode, text in result.stdout + result.stderr) == (code, True), result


def test_a_master_that_is_down_is_named(folder):
    address = f"127.0.0.1:{free_port()}"
    result = run_cli(folder, "list", "--master", address)
    assert (result.returncode, address in result.stderr) == (1, True)


# On a network of its own, whose name server never answers.
WITH_SILENT_DNS = """
import socket, subprocess, sys
subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
subprocess.run(["mount", "--bind", sys.argv[1], "/etc/resolv.conf"], check=True)
server = socket.socket(type=socket.SOCK_DGRAM)
server.bind(("127.0.0.1", 53))
subprocess.run(sys.argv[2:], timeout=60)
"""


def test_a_time_limit_holds_while_dns_is_silent(folder):
    if not network.available():
        pytest.skip("needs root and iproute2")
    (folder / "resolv.conf").write_text("nameserver 127.0.0.1\noptions timeout:30 attempts:5\n")
    apart = ["unshare", "--net", "--mount", sys.executable, "-c", WITH_SILENT_DNS, folder / "resolv.conf"]
    command = [BINARY, "list", "--master", "one.invalid,two.invalid"]
    result = subprocess.run([*apart, *command], env=clean_environment(folder), capture_output=True, text=True)
    assert result.stderr.count(".invalid:8080: timed out") == 2, result.stderr
