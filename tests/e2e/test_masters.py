"""Several masters on one database."""

import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
from playwright.sync_api import expect

from harness.api import Api
from harness.browser import CHART, failed_requests, log_in
from harness.cluster import PASSWORD
from harness.runs import write_run
from harness.system import STAND_IN_BOARD, free_port, is_listening, wait_for
from harness.tls import Authority
from harness.traffic import Traffic

pytestmark = pytest.mark.tsan


@pytest.fixture
def pair(cluster):
    """The first master leads."""
    cluster.follower = cluster.add_master()
    cluster.add_agent(python=str(STAND_IN_BOARD))
    assert [master.role() for master in cluster.masters] == ["leader", "follower"]
    return cluster


def viewing(board):
    return lambda: board.view("request").status_code


def wait_for_the_follower(pair, postgres):
    """Its own answers come from the leader. But it catches up between any two of its looks at the lease."""
    looks = set()
    latest = """
        SELECT query_start FROM pg_stat_activity
        WHERE datname = current_database() AND query LIKE 'SELECT to_jsonb(lease)%'
    """

    def has_looked_twice_more():
        looks.update(postgres.sql(pair.config["db"]["name"], latest).splitlines())
        return len(looks) > 2

    wait_for(has_looked_twice_more)


def test_a_follower_serves_everything_and_sees_its_own_writes(pair):
    api = Api(pair.follower.url).log_in("admin", PASSWORD)
    for _ in range(10):
        board = api.launch(pair.logs)
        assert board["url"].startswith(pair.follower.url)
        assert board.view("request", "POST", data="x" * 100_000).ok
        board.act("kill")
        wait_for(lambda board=board: board.view("request").status_code == 410)
        board.act("restart")
        assert board.view("request").ok
    assert "Peer" not in board.view("seen").text
    forged = {"Tbhub-Peer-Secret": "guess", "Tbhub-Peer-Client": "https 10.1.1.1"}
    assert pair.api.raw("GET", "/api/v1/me", forged).status_code == 503

    with board.view("flood", stream=True) as response, pytest.raises(requests.RequestException):
        Api(pair.url, api.token).post("/auth/logout")
        for _ in response.iter_content(4096):
            pass
    # The leader may have cut the stream before the database has told the follower.
    wait_for(lambda: board.view("request").status_code == 401)


def test_a_browser_needs_only_a_follower(make_cluster, page):
    cluster = make_cluster(proxy={"board_domain": "boards.localhost"})
    follower = cluster.add_master()
    cluster.add_agent(master_host=follower.url)
    page.goto(follower.api.launch(write_run(cluster.logs / "run")).running()["url"])
    log_in(page)
    expect(page.locator(CHART).first).to_be_attached()
    assert f".boards.localhost:{follower.port}/" in page.url
    assert failed_requests(page) == []


def test_activity_through_a_follower_counts(pair):
    watched = pair.follower.api.launch(pair.logs, idle_timeout="2s").running()
    with Traffic(viewing(watched), interval=0.2).running():
        assert pair.api.launch(pair.logs, idle_timeout="5s").ended() == "idle"
    assert len(watched.allocations()) == 1
    assert watched.ended() == "idle"
    assert watched.view("request").ok


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM, signal.SIGSTOP], ids=lambda how: how.name)
def test_no_request_fails_at_the_follower_when_the_leader_goes(pair, how):
    api = pair.follower.api
    board = api.launch(pair.logs, idle_timeout="3s").running()
    made = []

    def launch_and_kill():
        made.append(api.launch(pair.logs))
        made[-1].act("kill")
        return 200

    with Traffic(viewing(board), launch_and_kill, interval=0.05).running() as traffic:
        pair.master.process.send_signal(how)
        wait_for(lambda: pair.follower.role() == "leader")
        assert api.launch(pair.logs).view("request").ok
    assert set(traffic.outcomes) == {200}
    assert len(api.boards()) == len(made) + 2
    assert len(board.allocations()) == 1
    if how != signal.SIGSTOP:
        pair.master.process.wait(30)


def test_a_leader_that_wakes_from_a_pause_does_no_harm(pair, postgres):
    api = pair.follower.api
    ada = pair.api.add_user("ada")
    killed, watched = (api.launch(pair.logs, idle_timeout="4s").running() for _ in range(2))
    with Traffic(viewing(watched), interval=0.1).running(), ThreadPoolExecutor() as pool:
        pair.master.process.send_signal(signal.SIGSTOP)
        wait_for(lambda: pair.follower.role() == "leader")
        killed.act("kill")
        api.call("PATCH", f"/users/{ada.id}", {"active": False})
        late = pool.submit(ada.refusal, "POST", "/tokens", {})
        assert killed.ended() == "killed"
        pair.master.process.send_signal(signal.SIGCONT)
        assert late.result()[0] == 401
        wait_for(lambda: pair.master.role() == "follower")
        assert killed.seen_by(pair.api).view("request").status_code == 410
        assert list(pair.containers()) == [f"{watched.id}.1"]


def test_the_store_refuses_a_leader_whose_epoch_is_over(quick_cluster, postgres):
    board = quick_cluster.api.launch(quick_cluster.logs).running()
    database = quick_cluster.config["db"]["name"]
    quick_cluster.master.process.send_signal(signal.SIGSTOP)
    postgres.sql(database, "UPDATE lease SET epoch = epoch + 1; UPDATE tasks SET name = 'as-stored'")
    quick_cluster.master.process.send_signal(signal.SIGCONT)
    wait_for(lambda: board["name"] == "as-stored")
    assert "another master has taken over" in quick_cluster.master.log()


def test_a_master_that_is_told_to_stop_finishes_its_requests(pair):
    slow = pair.add_master(shutdown_delay="2s")
    board = slow.api.launch(pair.logs).running()
    gate = pair.open_folder() / "gate"
    with ThreadPoolExecutor() as pool:
        under_way = pool.submit(board.view, f"gate?{gate}")
        wait_for(gate.with_suffix(".reached").exists)
        slow.process.terminate()
        wait_for(lambda: slow.role() is None)
        assert board.view("request").ok
        wait_for(lambda: not is_listening(slow.port))
        gate.touch()
        assert under_way.result().text == "passed"
    assert slow.process.wait(30) == 0


def test_the_command_takes_a_list_of_masters(pair):
    both = ",".join(master.url for master in pair.masters)
    assert pair.cli("login", both, "--user", "admin", environment={}, input=PASSWORD + "\n").returncode == 0
    pair.master.kill()
    started = pair.cli("start", pair.logs, environment={})
    assert pair.follower.url in started.stdout, started.stderr
    pair.follower.kill()
    problem = pair.cli("list", environment={}).stderr
    assert all(master.url in problem for master in pair.masters)


def test_a_launch_with_a_key_is_made_once(quick_cluster):
    api, ada = quick_cluster.api, quick_cluster.api.add_user("ada")

    def launch(user, folder="a"):
        body = {"sources": [f"{quick_cluster.logs}/{folder}"]}
        return user.request("POST", "/tensorboards", body, headers={"Idempotency-Key": "nightly-7"}).json()

    with ThreadPoolExecutor(8) as pool:
        [board] = {reply["tensorboard"]["id"] for reply in pool.map(launch, [api] * 8)}
    api.post(f"/tensorboards/{board}/kill")
    quick_cluster.master.kill()
    quick_cluster.start_master()
    assert (launch(api)["tensorboard"]["id"], launch(api)["tensorboard"]["exitReason"]) == (board, "killed")
    assert "use a new key" in launch(api, "b")["error"]["error"]
    assert launch(ada)["tensorboard"]["id"] != board

    reusing = {
        "json": {"sources": [f"{quick_cluster.logs}/a"], "reuse": True},
        "headers": {"Idempotency-Key": "8"},
    }
    assert api.raw("POST", "/api/v1/tensorboards", **reusing).json()["reused"]
    api.post(f"/tensorboards/{board}/kill")
    assert api.raw("POST", "/api/v1/tensorboards", **reusing).json()["tensorboard"]["exitReason"] == "killed"


def test_a_follower_that_alone_has_lost_the_database_asks_the_leader(quick_cluster, postgres):
    database, role = quick_cluster.config["db"]["name"], f"role{quick_cluster.port}"
    postgres.sql(database, f"CREATE ROLE {role} LOGIN PASSWORD 'x'; GRANT ALL ON SCHEMA public TO {role}")
    postgres.sql(database, f"GRANT ALL ON ALL TABLES IN SCHEMA public TO {role}")
    follower = quick_cluster.add_master(db={"user": role, "password": "x"})
    session = follower.api.log_in("admin", PASSWORD)
    board = session.launch(quick_cluster.logs).running()
    assert follower.role() == "follower"

    postgres.sql(database, f"ALTER ROLE {role} NOLOGIN")
    postgres.sql(database, f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = '{role}'")
    wait_for(lambda: "open boards keep serving" in follower.log())
    wait_for(lambda: session.request("POST", f"/tensorboards/{board.id}/restart").ok)
    assert board.view("request").ok
    session.post("/auth/logout")
    assert board.view("request").status_code == 401


def test_a_follower_that_cannot_reach_the_leader_says_so(make_cluster):
    cluster = make_cluster(advertised_host="127.0.0.2")
    follower = cluster.add_master()
    wait_for(lambda: follower.role() is None)
    assert "127.0.0.2" in follower.log().partition("cannot reach the leading master")[2]
    assert follower.api.boards() == []
    assert follower.api.refusal("POST", "/tokens", {})[0] == 503


def test_a_large_write_waits_for_the_next_leader(pair):
    api = pair.follower.api
    trial = api.trial(api.experiment())
    pair.master.kill()
    api.report(trial, 20000, [{"loss": step} for step in range(20000)])
    assert api.get(f"/trials/{trial['id']}")["trial"]["latestMetrics"]["loss"]["value"] == 19999


def test_the_leaders_refusal_is_passed_on_once(make_cluster):
    cluster = make_cluster(oidc={"idp_sso_url": f"http://127.0.0.1:{free_port()}", "client_id": "tbhub"})
    assert cluster.add_master().api.raw("GET", "/oidc/sso").status_code == 503
    assert cluster.master.log().count("GET /oidc/sso") == 1


def test_masters_pass_requests_on_over_tls(make_cluster, folder):
    authority = Authority(folder)
    cluster = make_cluster(ca=authority.cert, security={"tls": authority.issue()})
    follower = cluster.add_master()
    cluster.add_agent(
        master_host=follower.url,
        python=str(STAND_IN_BOARD),
        security={"tls": {"master_cert": str(authority.cert)}},
    )
    board = follower.api.launch(cluster.logs).running()
    assert board["url"].startswith(follower.url)
    assert board.view("request").ok


@pytest.mark.parametrize("fault", ["stopped", "frozen"])
def test_boards_serve_through_a_database_outage(pair, postgres, fault):
    board = pair.api.launch(pair.logs, idle_timeout="3s").running()
    with Traffic(*(viewing(board.seen_by(master.api)) for master in pair.masters)).running() as traffic:
        wait_for_the_follower(pair, postgres)
        postgres.stop() if fault == "stopped" else postgres.signal_all(signal.SIGSTOP)
        try:
            for master in pair.masters:
                assert master.api.refusal("POST", "/tensorboards", {"sources": [str(pair.logs)]})[0] == 503
                assert master.api.refusal("POST", "/experiments", {"config": {"name": "x"}})[0] == 503
                assert master.role() is None
                assert master.api.raw("GET", "/healthz").ok
                assert board.seen_by(master.api)["state"] == "STATE_RUNNING"
            traffic.flows()
        finally:
            postgres.start() if fault == "stopped" else postgres.signal_all(signal.SIGCONT)
        wait_for(lambda: {master.role() for master in pair.masters} == {"leader", "follower"})
        assert pair.api.launch(pair.logs).view("request").ok
    assert set(traffic.outcomes) == {200}
    assert len(board.allocations()) == 1
