"""Metrics, request IDs, reloading and `tbhub doctor`."""

import json
import signal

from harness.api import Api
from harness.cluster import merged, run_cli
from harness.runs import write_run
from harness.system import STAND_IN_BOARD, free_port, wait_for


def scrape(api):
    response = api.raw("GET", "/metrics")
    assert response.status_code == 200, response.text
    lines = (line.rsplit(" ", 1) for line in response.text.splitlines() if not line.startswith("#"))
    return {name.removeprefix("tbhub_"): float(value) for name, value in lines}


def reload(cluster, **changes):
    """Returns what the master logs of it."""
    before = len(cluster.master.log())
    cluster.write_config("master", merged(cluster.config, changes))
    cluster.master.process.send_signal(signal.SIGHUP)
    wait_for(lambda: cluster.master.alive() and "the config " in cluster.master.log()[before:])
    return cluster.master.log()[before:]


def test_metrics_follow_a_boards_life_and_each_master_speaks_for_itself(make_cluster, s3):
    cluster = make_cluster(stores=[s3.config], security={"metrics_token": "scraper"})
    master, port = Api(cluster.url, "scraper"), free_port()
    assert Api(cluster.url).raw("GET", "/metrics").status_code == 401
    board = cluster.api.launch(s3.uri, idle_timeout=2)
    assert scrape(master)['boards{state="queued"}'] == 1
    cluster.add_agent(python=str(STAND_IN_BOARD), metrics={"listen_address": "127.0.0.1", "port": port})
    assert board.running().view("data/runs").status_code == 200
    agent = scrape(Api(f"http://127.0.0.1:{port}"))
    assert (agent["agent_connected"], agent["agent_boards"]) == (1, 1)
    assert agent["agent_store_requests_total"] > 0 and agent["agent_mirror_lag_seconds"] < 60
    assert board.ended() == "idle"
    assert scrape(master)['boards{state="asleep"}'] == 1

    follower = cluster.add_master()
    assert board.seen_by(follower.api).view("data/runs").status_code == 200
    assert cluster.api.raw("GET", "/proxy/nothing/").status_code == 404
    expected = {
        "leader": 1,
        "culls_total": 1,
        "queue_wait_seconds_count": 2,
        'board_start_seconds_count{kind="launch"}': 1,
        'board_start_seconds_count{kind="wake"}': 1,
        'proxy_requests_total{code="2xx"}': 1,
        'proxy_requests_total{code="4xx"}': 1,
        "proxy_latency_seconds_count": 2,
        'agents{state="connected"}': 1,
    }
    assert expected.items() <= scrape(master).items()
    other = scrape(Api(follower.url, "scraper"))
    assert (other["leader"], other['proxy_requests_total{code="2xx"}']) == (0, 1)
    assert not [name for name in other if name.startswith("boards")]


def test_without_a_token_only_direct_callers_nearby_get_metrics(make_cluster):
    cluster = make_cluster(proxy={"trusted_proxies": ["127.0.0.1"]})
    assert "leader" in scrape(Api(cluster.url))
    for header in (
        {"X-Forwarded-For": "192.0.2.1"},
        {"X-Forwarded-For": "127.0.0.1"},
        {"Forwarded": "for=x"},
    ):
        assert Api(cluster.url).raw("GET", "/metrics", header).status_code == 401
    cluster.master.stop()
    cluster.start_master(security={"metrics_token": "scraper", "metrics_networks": ["127.0.0.0/8"]})
    assert "leader" in scrape(Api(cluster.url))
    assert Api(cluster.url).raw("GET", "/metrics", {"X-Forwarded-For": "127.0.0.1"}).status_code == 401


def test_a_disabled_agent_is_not_sent_to_a_store(make_cluster, s3):
    cluster = make_cluster(stores=[s3.config])
    cluster.add_agent(python=str(STAND_IN_BOARD))
    s3.put("run/file", b"")
    assert cluster.api.get(f"/folders?uri={s3.uri}")["folders"] == ["run"]
    cluster.api.post("/agents/a/disable")
    assert "no connected agent" in cluster.api.get(f"/folders?uri={s3.uri}")["problem"]


def test_the_log_and_the_doctor_name_unsafe_choices(make_cluster, folder):
    cluster = make_cluster(security={"default_task": {"user": "root"}})
    cluster.add_agent(python=str(STAND_IN_BOARD))
    configs = ["--master-config", folder / "master.yaml", "--agent-config", folder / "a.yaml"]
    said = cluster.cli("doctor", *configs).stdout
    for service, words in (
        (cluster.master, "default_task is root"),
        (cluster.agents["a"], "sets boards no limits"),
    ):
        assert words in said and words in service.log()


def test_a_refusal_has_an_id_that_the_log_has_too(cluster):
    response = cluster.api.request("POST", "/tensorboards", {"sources": [{"uri": "/etc"}]})
    request_id = response.json()["error"]["requestId"]
    assert response.headers["X-Request-Id"] == request_id
    assert [line for line in cluster.master.log().splitlines() if request_id in line and "got 403" in line]
    for given, is_kept in [("from-nginx.1", True), ('"quoted"', False), ("x" * 65, False)]:
        response = cluster.api.request("GET", "/tensorboards/nothing", headers={"X-Request-Id": given})
        assert (response.json()["error"]["requestId"] == given) == is_kept


def test_sighup_changes_the_timeout_and_the_places_of_running_boards(quick_cluster):
    cluster = quick_cluster
    kept, barred = (cluster.api.launch(write_run(cluster.logs / name, [1])).running() for name in "ab")
    assert "the config stays as it was" in reload(cluster, tensorboard_timeout="soon")
    logged = reload(cluster, security={"allowed_paths": [str(cluster.logs / "a")]}, threads=3)
    assert "these changes need a restart: threads\n" in logged
    barred.ended()
    assert kept["state"] == "STATE_RUNNING"
    assert cluster.api.refusal("POST", "/tensorboards", {"sources": [{"uri": str(cluster.logs)}]})[0] == 403

    assert "restart" not in reload(cluster, tensorboard_timeout=1)
    assert (kept.ended(), kept["exitMessage"]) == ("idle", "idle for 1s")
    agent = cluster.agents["a"]
    agent.process.send_signal(signal.SIGHUP)
    wait_for(lambda: agent.alive() and "has been reloaded" in agent.log())


def examine(cluster, *arguments):
    result = cluster.cli("doctor", "--json", *arguments)
    findings = json.loads(result.stdout)["findings"]
    assert result.returncode == any(finding["result"] == "failed" for finding in findings)
    assert all(finding["fix"] for finding in findings if finding["result"] != "ok")
    return {(finding["subject"], finding["result"]): finding["text"] for finding in findings}


def test_the_doctor_finds_what_is_wrong_and_says_how_to_fix_it(make_cluster, s3, folder):
    cluster = make_cluster(stores=[s3.config], proxy={"board_domain": "boards.localhost"})
    cluster.add_agent()
    configs = ["--master-config", folder / "master.yaml", "--agent-config", folder / "a.yaml"]
    found = examine(cluster, *configs)
    well = [
        "database",
        "schema",
        "DNS",
        "runtime",
        "gateway of agent a",
        "clock of agent a",
        "clock of the database",
    ]
    assert {(subject, "ok") for subject in [*well, f"store {s3.uri}"]} <= set(found)
    assert not [subject for subject, result in found if result == "failed"]

    cluster.add_agent("far", gateway={"advertised_host": "127.0.0.2", "listen_address": "127.0.0.1"})
    cluster.stop_agent()
    broken = {"db": {"name": "absent"}, "stores": [{**s3.config, "secret_key": "not-the-secret"}]}
    cluster.write_config("master", merged(cluster.config, broken))
    cluster.write_config(
        "a", {"master_host": f"127.0.0.1:{free_port()}", "docker_socket": str(folder / "none")}
    )
    found = examine(cluster, *configs)
    failed = {subject.split()[0] for subject, result in found if result == "failed"}
    assert failed == {"database", "store", "runtime", "master", "agent", "gateway"}
    assert "not-the-secret" not in str(found)

    cluster.write_config("a", {"master_hots": "x"})
    result = run_cli(folder, "doctor", "--agent-config", folder / "a.yaml")
    assert result.returncode == 1 and "FAILED" in result.stdout and "master_host" in result.stdout


def test_completions_come_from_the_command_line_itself(folder):
    def offers(*words):
        return run_cli(folder, "__complete", *words).stdout.split()

    assert offers("job", "l") == ["list", "logs"]
    assert offers("profile", "fit", "--d") == ["--duration", "--detach", "--download"]
    assert offers("agent", "--config", "") == offers("side") == []
