"""Tracing real PyTorch and MindSpore jobs."""

import pytest
from playwright.sync_api import expect

from harness.browser import give_session, screenshot
from harness.profiling import (
    TRAINER_PYTHON,
    Capture,
    names_in,
    open_timeline,
    open_view,
    operators_shown,
    run_script,
    steps_in,
)
from harness.system import wait_for

pytestmark = pytest.mark.heavy(part="frameworks")
OPTIMIZER = "Optimizer.step#SGD.step"


@pytest.fixture
def cluster(make_job_cluster):
    cluster = make_job_cluster()
    cluster.add_agent()
    return cluster


def test_a_pytorch_job_of_two_ranks_is_traced_twice(cluster, page):
    job = run_script(cluster, "train_torch.py", python=TRAINER_PYTHON, replicas=2)
    board = job.board()
    cluster.api.call("PUT", f"/jobs/{job.id}/monitor", {"enabled": True})
    wait_for(lambda: cluster.api.get(f"/jobs/{job.id}/monitor")["slowest"])
    for steps in (3, 4):
        capture = Capture(job, steps=steps, shapes=True, stacks=steps == 4).succeeded()
        first, second = capture.traces()
        assert steps_in(first)[:steps] == steps_in(second)[:steps]
        for trace in (first, second):
            assert names_in(trace).count(OPTIMIZER) == steps
            assert {"aten::conv2d", "aten::linear", "gloo:all_reduce"} <= set(names_in(trace))
        assert any("train_torch.py" in name or "module.py" in name for name in names_in(first)) == (
            steps == 4
        )
        assert any(
            [64, 1, 28, 28] in event.get("args", {}).get("Input Dims", []) for event in first["traceEvents"]
        )
        wait_for(lambda capture=capture: "aten::conv2d" in (operators_shown(board, capture, 1) or {}))
    assert job["state"] == "STATE_RUNNING"
    assert [line for line in job.printed() if "kineto" in line.lower()] == []

    give_session(page, cluster)
    page.goto(f"{job['tensorboardUrl']}#pytorch_profiler")
    expect(page.frame_locator("iframe").first.locator("svg circle title").first).to_be_attached()
    screenshot(page, "profiler-overview")
    operators = open_view(page, "Operator")
    operators.get_by_role("searchbox").fill("conv2d")
    screenshot(page, "profiler-operators")
    expect(operators.get_by_role("cell", name="aten::conv2d")).to_be_visible()
    timeline = open_timeline(page)
    timeline.get_by_label("Find events").fill(OPTIMIZER)
    expect(timeline.locator("output")).to_contain_text("4 events")
    timeline.get_by_label("Find events").fill("")
    screenshot(page, "profiler-trace")


def test_pytorch_is_traced_from_a_step_and_for_a_time_and_bears_an_absent_agent(cluster):
    job = run_script(cluster, "train_torch.py", python=TRAINER_PYTHON)
    path = f"/jobs/{job.id}/monitor"
    cluster.api.call("PUT", path, {"enabled": True})
    [sample] = wait_for(lambda: [rank for rank in cluster.api.get(path)["ranks"] if rank["stepSeconds"]])
    start = sample["step"] + round(12 / sample["stepSeconds"])
    capture = Capture(job, steps=2, startStep=start)
    cluster.stop_agent(kill=True)
    cluster.agents["a"].start()
    assert steps_in(capture.succeeded().traces()[0])[:2] == [start, start + 1]
    assert "is past" in Capture(job, startStep=start).failure()
    assert "aten::conv2d" in names_in(Capture(job, duration="500ms").succeeded().traces()[0])


@pytest.mark.parametrize("mode", ["loop", "callback", "monitor"])
def test_a_mindspore_job_is_traced_twice(cluster, mode):
    job = run_script(cluster, "train_mindspore.py", mode, python=TRAINER_PYTHON)
    board = job.board()
    for steps in (3, 2):
        capture = Capture(job, steps=steps).succeeded()
        names = names_in(capture.traces()[0])
        assert any("MatMul" in name for name in names)
        assert len([name for name in names if name.endswith("SGD-op0")]) == steps, sorted(set(names))
        wait_for(lambda capture=capture: operators_shown(board, capture))
    assert "is past" in Capture(job, startStep=1).failure()
    assert job["state"] == "STATE_RUNNING"
