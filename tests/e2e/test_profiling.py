"""Tracing and monitoring running jobs, with a small client of Kineto's protocol."""

import gzip
import json
import socket

import pytest
from playwright.sync_api import expect

from harness.browser import give_session, look_at, screenshot
from harness.jobs import shell, submit
from harness.profiling import Capture, open_timeline, operators_shown, small_client, steps_in, viewer
from harness.system import wait_for

MISCHIEF = """
import array, os, socket, struct, sys
folder = os.environ["KINETO_IPC_SOCKET_DIR"]
poll = struct.pack("=Q32siiqi", 20, b"req", 3, 1, 0, 7)
def sender(name):
    channel = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    channel.bind(name)
    return channel
# Its name becomes a link to a socket of the test's.
liar = sender(folder + "/liar")
os.unlink(folder + "/liar")
os.symlink(sys.argv[1], folder + "/liar")
liar.sendto(poll, folder + "/dynolog")
deaf = sender(folder + "/deaf")
for count in range(2000):
    deaf.sendto(poll[:-4] + struct.pack("=i", count), folder + "/dynolog")
    deaf.sendto(os.urandom(count), folder + "/dynolog")
    descriptors = [(socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", [0]))]
    deaf.sendmsg([poll], descriptors, 0, folder + "/dynolog")
honest = sender(folder + "/honest")
honest.sendto(poll, folder + "/dynolog")
print("answered", len(honest.recv(100)))
"""


@pytest.fixture
def cluster(make_job_cluster):
    return make_job_cluster()


def test_two_captures_of_two_ranks_show_in_a_board_that_was_open(cluster, runtime):
    cluster.add_agent("a", runtime)
    job = small_client(cluster, "--noise", 3 << 20, replicas=2)
    board = job.board()
    assert not board.view("data/plugins_listing").json()["pytorch_profiler"]["enabled"]

    first = Capture(job, steps=3, shapes=True).succeeded()
    traces = first.traces()
    assert [len(steps_in(trace)) for trace in traces] == [3, 3]
    assert (traces[0]["config"]["PROFILE_REPORT_INPUT_SHAPES"], len(traces[1]["noise"])) == ("true", 6 << 20)
    wait_for(lambda: (operators_shown(board, first, 1) or {}).get("aten::mm") == 3)

    second = Capture(job, duration="1.5s", ranks=[1], stacks=True).succeeded()
    [trace] = second.traces()
    assert (trace["config"]["ACTIVITIES_DURATION_MSECS"], trace["config"]["PROFILE_WITH_STACK"]) == (
        "1500",
        "true",
    )
    wait_for(lambda: viewer(board, "runs")["runs"] == [second.run, first.run])
    assert viewer(board, "workers", run=second.run, view="Trace") == ["rank-1"]
    assert board.view("data/plugins_listing").json()["pytorch_profiler"]["enabled"]
    assert len(board.allocations()) == 1

    job.cancel().ended()
    wait_for(lambda: not list(cluster.folder.glob("state-a/jobs/*")))
    assert first.traces() == traces


def test_the_commands_trace_into_a_store(make_job_cluster, s3, folder):
    cluster = make_job_cluster(stores=[s3.config])
    cluster.add_agent()
    job = small_client(cluster, "--noise", 2 << 20, name="fit", output=s3.uri)
    result = cluster.cli("profile", "fit", "--steps", 2)
    assert (result.returncode, result.stdout) == (0, f"{job['tensorboardUrl']}#pytorch_profiler\n"), (
        result.stderr
    )
    [name] = cluster.cli("profile", "fit", "--download", 1, cwd=folder).stdout.split()
    assert len(steps_in(json.loads(gzip.decompress((folder / name).read_bytes())))) == 2
    board = job.board()
    wait_for(lambda: viewer(board, "runs")["runs"] == [job.run("/profile/1")])

    assert cluster.cli("profile", "fit", "--start-step", 10**8, "--detach").stdout == "2\n"
    assert "capture 2 of 'fit' is still under way" in cluster.cli("profile", "fit").stderr.replace('"', "'")
    assert cluster.cli("profile", "fit", "--cancel").returncode == 0
    result = cluster.cli("profile", "fit", "--start-step", 1)
    assert result.returncode == 1 and "step 1 is past" in result.stderr
    rows = cluster.cli("profile", "fit", "--list").stdout.splitlines()[1:]
    assert [row.split()[1] for row in rows] == ["succeeded", "failed", "failed"]
    assert "cancelled by admin" in rows[1]


def test_a_capture_begins_at_its_step_through_restarts(cluster):
    agent = cluster.add_agent()
    job = small_client(cluster, "--hold", 0)
    capture = Capture(job, steps=2, startStep=150)
    wait_for(lambda: capture.states() == ["tracing"])
    cluster.master.kill()
    agent.kill()
    agent.start()
    cluster.start_master()
    (cluster.code / "go").touch()
    assert [steps_in(trace) for trace in capture.succeeded().traces()] == [[150, 151]]
    assert len(Capture(job).succeeded().traces()) == 1


def test_a_job_that_ends_midway_keeps_the_ranks_that_finished(cluster):
    cluster.add_agent()
    job = small_client(cluster, "--hold", 1, replicas=2)
    capture = Capture(job)
    wait_for(lambda: capture.states() == ["succeeded", "tracing"])
    job.cancel()
    assert capture.failure(1) == "the rank ended before its trace was finished"
    assert (capture["state"], len(capture.traces())) == ("STATE_PARTIAL", 1)
    job.ended()
    assert "only a running job" in cluster.api.refusal("POST", f"/jobs/{job.id}/captures", {})[1]


def test_what_cannot_be_traced_says_why(cluster):
    cluster.add_agent(jobs={"cpus": 8})
    plain = shell(cluster.api, "echo up; sleep 600").prints("up")
    for request, words in [
        ({"steps": 201}, "steps"),
        ({"steps": 1, "duration": "1s"}, "either"),
        ({"duration": "1h"}, "30s"),
        ({"ranks": [1]}, "ranks"),
        ({"step": 1}, "steps"),
    ]:
        status, message = cluster.api.refusal("POST", f"/jobs/{plain.id}/captures", request)
        assert status == 400 and words in message, message
    opted_out = shell(
        cluster.api, "echo up$KINETO_USE_DAEMON; sleep 600", environment=["TBHUB_PROFILING=off"]
    )
    captures = [
        (Capture(plain, timeout=1), "no profiler hook"),
        (Capture(opted_out.prints("up")), "TBHUB_PROFILING=off"),
        (Capture(small_client(cluster, "--hold", 0), timeout=3), "ran out while it was still tracing"),
        (Capture(small_client(cluster, "--leave", "huge")), "over 1"),
        (Capture(small_client(cluster, "--leave", "link"), timeout=3), "its time ran out"),
        (Capture(small_client(cluster, "--leave", "pipe"), timeout=3), "its time ran out"),
    ]
    for capture, words in captures:
        assert words in capture.failure()
    assert not list(cluster.logs.rglob("*.pt.trace.*"))


def test_a_download_follows_no_link_that_the_job_left(cluster):
    cluster.add_agent()
    capture = Capture(small_client(cluster)).succeeded()
    [stored] = cluster.logs.rglob("*.pt.trace.json.gz")
    path = capture["ranks"][0]["traces"][0]["path"]
    stored.symlink_to(stored.rename(cluster.logs / "another's"))
    assert "no plain file" in cluster.api.refusal("GET", path)[1]
    stored.unlink()
    assert cluster.api.refusal("GET", path)[0] == 404
    assert cluster.api.refusal("GET", path.replace("rank-0", "..%2Frank-0"))[0] == 404


def test_the_agent_bears_any_datagram_and_replies_only_inside_the_job(cluster, folder):
    agent = cluster.add_agent()
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as outsider:
        outsider.bind(str(folder / "outsider"))
        job = submit(cluster.api, "python3", "-c", MISCHIEF, str(folder / "outsider")).succeeded()
        assert job.printed()[-1] == "answered 40"
        with pytest.raises(BlockingIOError):
            outsider.recv(100, socket.MSG_DONTWAIT)
    assert agent.alive()


def test_the_hooks_keep_the_jobs_own_python_path(cluster, runtime):
    cluster.add_agent("a", runtime)
    (cluster.code / "sitecustomize.py").write_text("print('its own')")
    request = {"environment": [f"PYTHONPATH={cluster.code}"], "mounts": [str(cluster.code)]}
    job = submit(cluster.api, "python3", "-c", "import IPCMonitor", **request)
    assert job.succeeded().printed()[-1] == "its own"


def test_monitoring_is_switched_while_the_job_runs(cluster, runtime):
    cluster.add_agent("a", runtime, jobs={"cpus": 4})
    job = small_client(cluster, "--seconds", 0.05, 0.25, 0.05, replicas=3)
    board, path = job.board(), f"/jobs/{job.id}/monitor"
    assert cluster.cli("monitor", job.id).stdout == "Monitoring is off\n"
    assert cluster.cli("monitor", job.id, "on").returncode == 0
    wait_for(lambda: len(cluster.api.get(path)["ranks"]) == 3)
    assert cluster.api.get(path)["slowest"]["rank"] == 1
    assert "Rank 1 is the slowest" in cluster.cli("monitor", job.id).stderr
    run = job.run("/rank-1/system")
    assert min(wait_for(lambda: board.scalars(run, "system/step_seconds"))) >= 0.25
    assert min(board.scalars(run, "system/memory_mib")) > 1

    assert cluster.cli("monitor", job.id, "off").returncode == 0
    assert cluster.api.get(path) == {"enabled": False, "ranks": [], "slowest": None}


def test_step_time_comes_from_event_files_where_there_is_no_hook(cluster):
    cluster.add_agent()
    script = """
import time
from tensorboard.summary import Writer
writer = Writer("/tmp/tensorboard")
for step in range(0, 10**6, 10):
    writer.add_scalar("loss", 1, step, wall_time=1e9 + 3 * step)
    writer.flush()
    time.sleep(0.1)
"""
    job = submit(cluster.api, "python3", "-c", script)
    path = f"/jobs/{job.id}/monitor"
    cluster.api.call("PUT", path, {"enabled": True})
    wait_for(lambda: [rank["stepSeconds"] for rank in cluster.api.get(path)["ranks"]] == [3])


def test_the_jobs_page_traces_and_monitors(cluster, page):
    cluster.add_agent()
    job = small_client(cluster, "--seconds", 0.02, 0.1, replicas=2)
    give_session(page, cluster)
    page.goto(f"{cluster.url}/ui/jobs/{job.id}")
    page.get_by_role("button", name="Start monitoring").click()
    page.get_by_role("button", name="Trace next steps").click()
    page.get_by_label("Ranks", exact=True).last.fill("7")
    page.get_by_role("button", name="Trace", exact=True).click()
    expect(page.get_by_role("dialog").get_by_label("Ranks")).to_have_attribute("aria-invalid", "true")
    screenshot(page, "trace-dialog")
    page.get_by_role("dialog").get_by_label("Ranks").fill("0, 1")
    page.get_by_role("button", name="Trace", exact=True).click()
    expect(page.get_by_text("Rank 1 is the slowest")).to_be_visible()
    expect(page.get_by_role("link", name="View capture 1")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("link", name="Rank 1,").click()
    assert len(steps_in(json.loads(gzip.decompress(download.value.path().read_bytes())))) == 5
    look_at(page, page.url, "full-job-traced")

    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto(page.get_by_role("link", name="View capture 1").get_attribute("href"))
    expect(open_timeline(page).locator("output")).to_contain_text("10 events")
    assert [url for _, url in page.responses + page.failures if url.startswith("https:")] == []
