import json

import pytest

from harness.system import STAND_IN_BOARD, wait_for

NO_SUCH_ID = "00000000-0000-4000-8000-000000000000"


def test_bad_launches_are_refused_and_leave_nothing(quick_cluster, postgres):
    cluster = quick_cluster
    (cluster.logs / "escape").symlink_to("/etc")
    (cluster.logs / "file").touch()
    good = [{"uri": str(cluster.logs)}]
    for body, status, cause in [
        ({}, 400, "sources: name at least one"),
        ([], 400, "expected a map"),
        ({"source": good}, 400, "did you mean 'sources'?"),
        ({"sources": [{"uri": 5}]}, 400, "sources[0].uri: '5' is relative"),
        ({"sources": [{"uri": "hdfs://x/y"}]}, 400, "scheme 'hdfs://'"),
        ({"sources": [{"uri": f"{cluster.logs}/a\0b"}]}, 400, "NUL"),
        ({"sources": [f"{cluster.logs}/{i}" for i in range(257)]}, 400, "up to 256 sources"),
        ({"sources": [{"uri": "/etc"}]}, 403, "'/etc' is not allowed"),
        ({"sources": [{"uri": f"{cluster.logs}/../.."}]}, 403, "is not allowed"),
        ({"sources": [{"uri": f"{cluster.logs}/escape"}]}, 403, "leads outside"),
        ({"sources": [{"uri": f"{cluster.logs}/file"}]}, 400, "name the folder"),
        ({"sources": good, "experimentIds": [7]}, 404, "experiment"),
        ({"sources": good, "config": {"tensorboard_args": ["--logdir=/etc"]}}, 400, "--logdir"),
        ({"sources": good, "config": {"environment": {"image": "other"}}}, 403, "'other' is not allowed"),
        ({"sources": good, "config": {"idle_timout": "1m"}}, 400, "did you mean 'idle_timeout'?"),
        ({"sources": good, "config": {"resources": {"priority": 0}}}, 400, "from 1 to 99"),
        ({"sources": good, "config": {"resources": {"resource_pool": "x"}}}, 400, "no resource pool 'x'"),
        ({"sources": good, "config": {"resources": {"agent": "x"}}}, 404, "no agent 'x'"),
    ]:
        refused, message = cluster.api.refusal("POST", "/tensorboards", body)
        assert (refused, cause in message) == (status, True), message
    for data, status, cause in [
        ("{", 400, "not valid JSON"),
        ("[" * 9999, 400, "nested"),
        (" " * (3 << 20), 413, "over"),
    ]:
        refused, message = cluster.api.refusal("POST", "/tensorboards", data=data)
        assert (refused, cause in message) == (status, True), message
    assert postgres.sql(cluster.config["db"]["name"], "SELECT count(*) FROM tasks") == "0"
    assert cluster.allocation_folders() == []


@pytest.mark.parametrize("board_id", [NO_SUCH_ID, "x';--"])
def test_an_unknown_id_is_a_404_that_names_it(cluster, board_id):
    for route in [
        "GET /tensorboards/{}",
        "DELETE /tensorboards/{}",
        "POST /tensorboards/{}/kill",
        "POST /tensorboards/{}/restart",
        "GET /tensorboards/{}/sources",
        "GET /tasks/{}",
        "GET /tasks/{}/logs",
    ]:
        assert cluster.api.refusal(*route.format(board_id).split()) == (
            404,
            f"there is no board '{board_id}'",
        )
    assert cluster.api.raw("GET", f"/proxy/{board_id}/").status_code == 404


def test_unknown_routes_and_bad_queries_get_the_error_shape(cluster):
    assert cluster.api.refusal("GET", "/nothing")[0] == 404
    assert cluster.api.refusal("PUT", "/tensorboards")[0] == 405
    assert cluster.api.refusal("GET", "/tensorboards?limit=-1") == (
        400,
        "limit: expected a whole number from 0 up, not '-1'",
    )


def test_lists_are_paged_newest_first(cluster):
    ids = [cluster.api.launch(cluster.logs).id for _ in range(5)][::-1]
    page = cluster.api.get("/tensorboards?offset=1&limit=3&users=admin&users=other")
    assert [board["id"] for board in page["tensorboards"]] == ids[1:4]
    assert page["pagination"] == {"startIndex": 1, "endIndex": 4, "total": 5}
    assert cluster.api.get("/tensorboards?offset=9")["tensorboards"] == []
    assert cluster.api.get("/tensorboards?users=other")["tensorboards"] == []
    assert len(cluster.api.get("/tasks")["allocationIdToSummary"]) == 5
    assert cluster.api.get("/workspaces")["workspaces"] == [cluster.api.get("/workspaces/1")["workspace"]]


def test_a_board_is_the_same_after_a_restart_of_the_master(cluster):
    config = {
        "description": "Robert'); DROP TABLE tasks; -- \n损失",
        "idle_timeout": "1h5m",
        "tensorboard_args": ["--window_title=x"],
        "environment": {"force_pull_image": True},
        "resources": {"priority": 7, "memory": "1G"},
    }
    board = cluster.api.launch(cluster.logs / "a", cluster.logs / "b", **config)
    board.act("restart")
    board.act("kill")

    def everything():
        return cluster.api.get(f"/tensorboards/{board.id}"), board.task(), board.log()

    before = everything()
    assert (before[0]["config"]["idle_timeout"], board["description"]) == ("1h5m", config["description"])
    cluster.master.kill()
    cluster.start_master()
    assert everything() == before


def test_a_queued_board_says_why_and_goes_by_priority(make_cluster):
    cluster = make_cluster(resource_pools=[{"pool_name": "default", "max_aux_containers_per_agent": 1}])
    cluster.add_agent(python=str(STAND_IN_BOARD))
    first = cluster.api.launch(cluster.logs).running()
    later = cluster.api.launch(cluster.logs)
    urgent = cluster.api.launch(cluster.logs, resources={"priority": 1})
    assert "max_aux_containers_per_agent" in later["waitReason"]
    page = later.view(headers={"Accept": "text/html"})
    assert "is starting" in page.text and "max_aux_containers_per_agent" in page.text

    cluster.api.call("DELETE", f"/tensorboards/{first.id}")
    urgent.running()
    assert later["state"] == "STATE_QUEUED"
    wait_for(lambda: cluster.allocation_folders() == [f"{urgent.id}.1"])


def test_logs_can_be_cut_filtered_and_followed(quick_cluster):
    board = quick_cluster.api.launch(quick_cluster.logs).running()
    log = board.log()
    assert (log[0], log[-1]) == ("Launched by admin", "Ready")
    assert board.log("limit=2") == log[:2]
    assert board.log("limit=2&orderBy=ORDER_BY_DESC") == log[:-3:-1]
    assert board.log("tail=2") == log[-2:]
    assert board.log("levels=LOG_LEVEL_WARNING&agentIds=a") == [f"'{quick_cluster.logs}' holds no files yet"]
    assert board.log("timestampBefore=2000-01-01T00:00:00Z") == []

    response = quick_cluster.api.raw("GET", f"/api/v1/tasks/{board.id}/logs?follow=true", stream=True)
    assert response.headers["Transfer-Encoding"] == "chunked"
    lines = (json.loads(line)["result"]["log"].strip() for line in response.iter_lines())
    assert [next(lines) for _ in log] == log
    board.act("kill")
    assert list(lines) == ["Ended: killed by admin"]


def test_a_long_log_arrives_whole_in_either_order(cluster, folder):
    python = folder / "talker"
    python.write_text("#!/bin/sh\nseq 1700\nexit 3\n")
    python.chmod(0o755)
    cluster.add_agent(python=str(python))
    board = cluster.api.launch(cluster.logs)
    assert board.ended() == "failed"
    numbers = [str(number) for number in range(1, 1701)]
    assert [line for line in board.log() if line.isdigit()] == numbers
    assert [line for line in board.log("orderBy=ORDER_BY_DESC") if line.isdigit()] == numbers[::-1]
    assert board["exitStatus"] == "TensorBoard exited with code 3"
    assert board["exitMessage"].endswith("1699\n  1700")
