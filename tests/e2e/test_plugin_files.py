"""Profiles and embeddings, with or without event files beside them."""

import gzip
import subprocess

import pytest
from playwright.sync_api import expect

from harness import browser
from harness.cluster import launchers_under
from harness.runs import write_run
from harness.system import BOARD_PYTHON, ROOT, wait_for
from harness.xplane import write_profile

SESSION = "2026_01_01_00_00_00"
TRACES_JAX = """
import sys, jax
with jax.profiler.trace(sys.argv[1]), jax.profiler.TraceAnnotation("lab_step"):
    jax.jit(lambda x: x @ x)(jax.numpy.ones((500, 500))).block_until_ready()
"""


def has_tab(board, name):
    return board.view("data/plugins_listing").json()[name]["enabled"]


def xprof(board, route, **query):
    response = board.view(f"data/plugin/profile/{route}", params=query)
    assert response.ok, response.text
    return response


@pytest.mark.every_runtime
def test_a_profile_alone_in_one_source_gets_its_tools(cluster, runtime):
    cluster.add_agent("a", runtime)
    write_profile(cluster.logs / "jax", "first_op")
    board = cluster.api.launch(write_run(cluster.logs / "other"), cluster.logs / "jax").running()
    assert board.source_says("ok", index=1)["message"] == ""
    assert has_tab(board, "profile")
    run = f"jax/{SESSION}"
    assert xprof(board, "runs").json() == [run]
    assert {"overview_page", "trace_viewer@"} <= set(xprof(board, "run_tools", run=run).json())

    def trace():
        xprof(board, "runs")
        return xprof(board, "data", run=run, tag="trace_viewer@", host="node", resolution=8000).text

    assert "first_op" in trace()
    write_profile(cluster.logs / "jax", "another_op")
    wait_for(lambda: "another_op" in trace())
    assert [file.name for file in (cluster.logs / "jax").rglob("*.*")] == ["node.xplane.pb"]
    assert board.view("data/plugin/profile/capture_profile").status_code == 404
    assert board.view("data/plugin/profile/runs", params={"run_path": "/"}).status_code == 403


def test_xprof_is_loaded_only_when_its_tab_is_opened(cluster):
    cluster.add_agent()
    write_profile(cluster.logs, "op")
    board = cluster.api.launch(cluster.logs).running()
    [launcher] = launchers_under(cluster.folder).values()

    def has_loaded():
        return any("/xprof/" in region.path for region in launcher.memory_maps())

    assert has_tab(board, "profile") and not has_loaded()
    xprof(board, "runs")
    assert has_loaded()


def test_embeddings_alone_in_one_source_show(cluster):
    cluster.add_agent()
    words = cluster.logs / "words"
    words.mkdir()
    (words / "vectors.tsv").write_text("1\t2\n3\t4\n")
    (words / "projector_config.pbtxt").write_text(
        'embeddings { tensor_name: "w" tensor_path: "vectors.tsv" }'
    )
    board = cluster.api.launch(write_run(cluster.logs / "other"), words).running()
    assert board.source_says("ok", index=1)["message"] == ""
    wait_for(lambda: has_tab(board, "projector"))
    assert board.view("data/plugin/projector/runs").json() == ["words"]


def test_a_source_says_why_its_files_do_not_show(cluster, folder):
    python = folder / "python-without-profilers"
    hide = "import runpy, sys; sys.modules.update(xprof=None, torch_tb_profiler=None); del sys.argv[0]"
    entries = "from tensorboard import default; default.get_dynamic_plugins = list"
    run = (
        "sys.path.insert(0, sys.argv[0].rpartition('/')[0]); runpy.run_path(sys.argv[0], run_name='__main__')"
    )
    python.write_text(f'#!/bin/sh\nexec {BOARD_PYTHON} -c "{hide}; {entries}; {run}" "$@"\n')
    python.chmod(0o755)
    cluster.add_agent(python=str(python), as_root=True)
    write_profile(cluster.logs / "jax", "op")
    old = cluster.logs / "old/plugins/profile/1"
    old.mkdir(parents=True)
    (old / "node.trace.json.gz").write_bytes(gzip.compress(b"{}"))
    (write_run(cluster.logs / "torch") / "w.1.pt.trace.json").write_text("{}")
    (write_run(cluster.logs / "keras") / "projector_config.pbtxt").write_text(
        'embeddings { tensor_name: "w" }'
    )
    causes = {
        "jax": "package xprof",
        "old": "old form",
        "torch": "package torch-tb-profiler",
        "keras": "in a checkpoint",
    }
    board = cluster.api.launch(*(cluster.logs / name for name in causes))
    for index, words in enumerate(causes.values()):
        board.source_says("ok", words, index)


@pytest.mark.heavy(part="frameworks")
def test_chromium_draws_a_real_jax_trace_from_a_docker_board(cluster, images, page):
    subprocess.run([ROOT / "build/jax-venv/bin/python", "-c", TRACES_JAX, cluster.logs], check=True)
    cluster.add_agent("a", "docker")
    board = cluster.api.launch(cluster.logs).running()
    [run] = xprof(board, "runs").json()
    assert {"overview_page", "memory_viewer", "op_profile"} <= set(xprof(board, "run_tools", run=run).json())
    # xprof's page asks Google for its charts and fonts.
    page.route(lambda url: url.startswith("https:"), lambda route: route.abort())
    browser.give_session(page, cluster)
    page.goto(board["url"])
    tab = page.frame_locator("iframe")
    tab.get_by_role("combobox").filter(has_text="Overview Page").click()
    tab.get_by_role("option", name="Trace Viewer").click()
    expect(tab.frame_locator("iframe").get_by_text("/host:CPU").last).to_be_visible()
    browser.screenshot(page, "jax-trace")
