"""A fault that passes leaves nothing broken, and one that lasts shows."""

import contextlib
import json
import os
import signal
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect
from websockets.exceptions import ConnectionClosed, WebSocketException
from websockets.sync.client import connect

from harness import browser, simulated_agents
from harness.faults import filled, small_disk
from harness.jobs import board_of
from harness.runs import events, padding, put
from harness.system import STAND_IN_BOARD, wait_for
from harness.tls import trusting_anybody
from harness.traffic import Traffic

WAITING_FOR_A_LOCK = (
    "SELECT count(*) FROM pg_locks WHERE NOT granted AND relation = 'metric_chunks'::regclass"
)
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="mounting needs root")


@contextlib.contextmanager
def agent_on_small_disk(cluster):
    with small_disk(cluster.folder / "state-a", "8m") as disk:
        cluster.add_agent()
        put(cluster.logs / "run/events.out.tfevents.1", events([1, 2]))
        try:
            yield disk
        finally:
            cluster.agents["a"].stop()


def test_a_board_that_works_on_a_reply_is_not_idle(quick_cluster):
    gate = quick_cluster.open_folder() / "gate"
    board = quick_cluster.api.launch(quick_cluster.logs, idle_timeout="1s")
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(board.view, f"gate?{gate}")
        wait_for(gate.with_suffix(".reached").exists)
        assert quick_cluster.api.launch(quick_cluster.logs, idle_timeout="3s").ended() == "idle"
        gate.touch()
        assert reply.result().text == "passed"
    assert len(board.allocations()) == 1


@pytest.mark.tsan
def test_requests_under_way_outlast_restarts(cluster):
    cluster.add_agent()
    put(cluster.logs / "run/events.out.tfevents.1", events(range(900)))
    board = cluster.api.launch(cluster.logs).running()
    paths = ["data/plugin/scalars/scalars?run=run&tag=loss", "data/plugins_listing"] * 2
    traffic = Traffic(*(lambda path=path: board.view(path).status_code for path in paths), interval=0)
    with traffic.running():
        for _ in range(3):
            board.act("restart")
            traffic.flows()
    assert set(traffic.outcomes) == {200}


@needs_root
def test_a_board_that_cannot_wake_on_a_full_disk_wakes_at_the_next_visit(cluster):
    with agent_on_small_disk(cluster) as disk:
        board = cluster.api.launch(cluster.logs, idle_timeout="1s")
        assert board.ended() == "idle"
        wait_for(lambda: not cluster.allocation_folders())
        with filled(disk):
            refused = board.view("data/runs")
            assert refused.status_code == 503 and "No space left on device" in refused.text
            starts = len(board.allocations())
            assert "No space left on device" in board.view("_tbhub/heartbeat", "POST").text
            assert len(board.allocations()) == starts
        assert board.scalars("run") == [1, 2]


@needs_root
def test_an_agent_starts_and_adopts_its_boards_on_a_full_disk(cluster):
    with agent_on_small_disk(cluster) as disk:
        board = cluster.api.launch(cluster.logs).running()
        cluster.stop_agent()
        with filled(disk):
            cluster.agents["a"].start()
            assert board.scalars("run") == [1, 2]
        assert len(board.allocations()) == 1


@needs_root
@pytest.mark.parametrize("source", ["", "mount", "mount/run"])
def test_a_source_that_is_unmounted_keeps_what_it_showed(cluster, source):
    cluster.add_agent()
    file = put(cluster.logs.with_name("disk") / "run/events.out.tfevents.1", events([1, 2]))
    point = cluster.logs / "mount"
    point.mkdir()

    @contextlib.contextmanager
    def mounted():
        subprocess.run(["mount", "--bind", file.parents[1], point], check=True)
        yield
        subprocess.run(["umount", "--lazy", point], check=True)

    with mounted():
        board = cluster.api.launch(cluster.logs / source)
        [run] = board.runs()
    times = set()
    for is_ended_first in (False, True):
        if is_ended_first:
            board.act("kill")
            wait_for(lambda: not cluster.allocation_folders())
            board.act("restart")
        board.view()
        times.add(board.source_says("error", "no longer mounted")["staleSince"])
        assert board.scalars(run) == [1, 2]
    assert len(times) == 1 and None not in times
    with mounted():
        board.view()
        assert board.source_says("ok")["staleSince"] is None
        file.unlink()
        wait_for(lambda: board.runs() == [])


def test_a_frozen_master_does_not_stall_an_experiments_board(cluster, postgres):
    standby = cluster.add_master()
    cluster.add_agent()
    experiment = cluster.api.experiment()
    trial = cluster.api.trial(experiment)
    board = board_of(standby.api, experiment).running()
    cluster.api.report(trial, 1, loss=1)
    wait_for(board.charts)
    database = cluster.config["db"]["name"]
    # The feed waits for this lock, and so is under way when the master freezes.
    with postgres.locked(database, "LOCK metric_chunks"):
        postgres.sql(database, "UPDATE trials SET revision = revision + 1")
        board.view()
        wait_for(lambda: postgres.sql(database, WAITING_FOR_A_LOCK) != "0")
        cluster.master.process.send_signal(signal.SIGSTOP)
    standby.api.report(trial, 2, loss=2)
    wait_for(lambda: list(board.charts().values()) == [[(1, 1), (2, 2)]], timeout=45)


def test_a_failed_submission_leaves_no_running_trial(make_job_cluster, postgres):
    cluster = make_job_cluster()
    database = cluster.config["db"]["name"]
    postgres.sql(database, "ALTER TABLE tasks ADD CHECK (kind <> 'job')")
    assert cluster.api.refusal("POST", "/jobs", {"experiment": "sweep", "command": ["true"]})[0] == 503
    wait_for(lambda: cluster.api.get("/experiments")["experiments"][0]["state"] == "STATE_ERROR")
    assert cluster.master.alive()


@contextlib.contextmanager
def faulty_link(cluster, *allocations):
    agent = simulated_agents.Agent("faulty", 1)
    tls = trusting_anybody()
    # This client loses its request if its reading thread takes a TLS 1.3 session ticket during the write.
    tls.maximum_version = ssl.TLSVersion.TLSv1_2
    options = {"additional_headers": agent.headers, "ssl": tls, "proxy": None}
    with connect(f"wss://127.0.0.1:{cluster.port}/agent-link", **options) as link:
        link.send(json.dumps({"type": "hello", "info": agent.info, "allocations": allocations}))
        yield link


@contextlib.contextmanager
def faulty_agent(cluster):
    """Yields its link and a board that it has been given."""
    board = cluster.api.launch(cluster.logs)
    with faulty_link(cluster) as link:
        assert "run" in (json.loads(text)["type"] for text in link)
        yield link, board


@pytest.mark.asan_short
def test_an_agents_absurd_values_are_stored_as_sane_ones(cluster):
    with faulty_agent(cluster) as (link, board):
        about = {"allocation_id": f"{board.id}.1"}
        lines = [{"time_us": time, "text": "a\0b"} for time in (-(2**63), 2**63 - 1)]
        link.send(json.dumps({"type": "logs", "offset": 2**63 - 1, "lines": lines, **about}))
        source = {"state": "error", "synced_at_us": 2**63 - 1, "stale_since_us": 2**63 - 1}
        link.send(json.dumps({"type": "sources", "sources": [source], **about}))
        link.send(json.dumps({"type": "report", "phase": "running", **about}))
        wait_for(lambda: board.log("sources=agent") == ["a\\x00b"] * 2)
        assert board.running()["staleSince"].startswith("20")


@pytest.mark.parametrize("harmless", [0, 50], ids=["alone", "among-others"])
def test_an_agent_whose_report_cannot_be_stored_is_shut_out(cluster, postgres, harmless):
    postgres.sql(cluster.config["db"]["name"], "ALTER TABLE allocations ADD CHECK (exit_message <> 'bad')")

    def report(link):
        about = {"type": "report", "allocation_id": f"{board.id}.1"}
        with contextlib.suppress(ConnectionClosed):
            for _ in range(harmless):
                link.send(json.dumps({"phase": "starting", **about}))
            link.send(json.dumps({"phase": "exited", "exit": {"message": "bad"}, **about}))
            list(link)

    def is_shut_out():
        # A commit of several events does not show the cause. Like any agent, this one then reports again.
        if "agent faulty has caused that" in cluster.master.log():
            return True
        with contextlib.suppress(WebSocketException), faulty_link(cluster, f"{board.id}.1") as link:
            report(link)
        return False

    with faulty_agent(cluster) as (link, board):
        report(link)
    wait_for(is_shut_out)
    assert cluster.master.log().count("the leader cannot store") <= 2
    cluster.add_agent(python=str(STAND_IN_BOARD))
    assert cluster.api.launch(cluster.logs).running().view("request").ok


def test_a_board_that_has_stopped_syncing_says_so_everywhere(cluster, page):
    cluster.add_agent(cache_size="1M")
    file = put(cluster.logs / "run/events.out.tfevents.1", events([1, 2]))
    board = cluster.api.launch(cluster.logs).running()
    assert (board["staleSince"], board["staleReason"]) == (None, "")
    with file.open("ab") as log:
        log.write(padding(2 << 20))
    since = wait_for(lambda: board["staleSince"])
    assert board.sources()[0]["lastSync"] <= since
    assert (
        " stale " in (listed := cluster.cli("list").stdout)
        and "stopped syncing" in listed
        and "cache_size" in listed
    )

    page.goto(board.share()["url"])
    notice = page.get_by_role("alert")
    expect(notice).to_contain_text("not been kept up to date since")
    assert "cache_size" not in notice.inner_text() and str(cluster.logs) not in notice.inner_text()
    browser.give_session(page, cluster)
    page.goto(cluster.url + board.path)
    expect(notice).to_contain_text("cache_size")
    expect(page.locator(browser.CHART).first).to_be_attached()
    browser.screenshot(page, "stale-board")

    interface = page.context.new_page()
    for name, path in (("list", "/"), ("page", f"/ui/boards/{board.id}")):
        interface.goto(cluster.url + path)
        expect(interface.get_by_text("Stale", exact=True)).to_be_visible()
        browser.screenshot(interface, f"stale-{name}")
    interface.close()
    assert (board["staleSince"], sum("cache_size" in line for line in board.log())) == (since, 1)
    put(file, events([1, 2, 3]))
    expect(notice).to_have_count(0)
    assert board.scalars("run") == [1, 2, 3]
