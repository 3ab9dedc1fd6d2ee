"""What only the sandbox runtime does. Tests that are marked `every_runtime` run boards on it too."""

import errno
import json
import os
import textwrap
from pathlib import Path

import psutil
import pytest

from harness.cluster import AGENT_TOKEN, ORDINARY_UID
from harness.runs import write_run
from harness.system import wait_for

# Python imports this before the launcher, so it runs as a board's own code does.
SITECUSTOMIZE = """
import ctypes, json, os, socket

def error_of(attempt, *arguments):
    try:
        attempt(*arguments)
    except OSError as error:
        return error.errno

def call(name, *arguments):
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*arguments) < 0:
        raise OSError(ctypes.get_errno(), name)

if "PROBE" in os.environ:
    asked = json.loads(os.environ["PROBE"])
    keyctl = {"x86_64": 250, "aarch64": 219}[os.uname().machine]
    found = {
        "interfaces": [name for _, name in socket.if_nameindex()],
        "master": error_of(socket.create_connection, ("127.0.0.1", asked["port"])),
        "processes": sorted(int(name) for name in os.listdir("/proc") if name.isdigit()),
        "visible": [path for path in asked["paths"] if os.path.exists(path)],
        "writes": {path: error_of(os.mkdir, path + "/x") for path in asked["folders"]},
        "keyring": error_of(call, "syscall", keyctl, 0, -3, 0),
        "user_namespace": error_of(call, "unshare", 0x10000000),
        "new_session": error_of(os.setsid),
        "status": [line.split() for line in open("/proc/self/status") if line[:6] in ("CapEff", "NoNewP")],
        "variables": sorted(os.environ),
    }
    print("found", json.dumps(found), flush=True)
if "EAT" in os.environ:
    eaten = b"x" * (1 << 30)
"""


def add_probing_agent(cluster, **options):
    """Its PYTHONPATH has a folder of packages, as after `module load`, and a folder of somebody's work."""
    packages, work = cluster.folder / "module/site-packages", cluster.folder / "work"
    packages.mkdir(parents=True)
    work.mkdir()
    (packages / "sitecustomize.py").write_text(textwrap.dedent(SITECUSTOMIZE))
    variables = {"PYTHONPATH": f"{packages}:{work}", "AGENTS_OWN": AGENT_TOKEN}
    return cluster.add_agent("a", "sandbox", variables=variables, **options)


def with_variables(**variables):
    return {
        "environment": {"environment_variables": [f"{name}={value}" for name, value in variables.items()]}
    }


@pytest.mark.parametrize("as_root", [False, True])
def test_a_board_is_confined(make_cluster, as_root):
    cluster = make_cluster(proxy={"board_domain": "boards.localhost"})
    agent = add_probing_agent(cluster, as_root=as_root)
    write_run(cluster.logs / "run")
    hidden = [
        cluster.logs,
        *(cluster.folder / name for name in ("a.yaml", "state-a", "work")),
        "/etc/passwd",
        "/run",
        "/sys",
    ]
    read_only = [
        "/",
        "/usr/lib",
        "/tbhub/logs",
        "/tbhub/control",
        str(cluster.folder / "module/site-packages"),
    ]
    asked = {"port": cluster.port, "paths": [str(path) for path in hidden], "folders": [*read_only, "/tmp"]}
    # Only an agent that isolates its boards takes variables from a user who is no admin.
    board = cluster.api.add_user("eve").launch(
        cluster.logs, **with_variables(PROBE=json.dumps(asked), PYTHONPATH="/tmp")
    )
    assert board.scalars("run") == [3, 2, 1]

    [line] = wait_for(lambda: [line for line in board.log() if line.startswith("found ")])
    found = json.loads(line.removeprefix("found "))
    assert "AGENTS_OWN" not in found.pop("variables")
    assert found == {
        "interfaces": ["lo"],
        "master": errno.ECONNREFUSED,
        "processes": [1, 2],
        "visible": [],
        "writes": {**dict.fromkeys(read_only, errno.EROFS), "/tmp": None},
        "keyring": errno.EPERM,
        "user_namespace": errno.EPERM,
        "new_session": errno.EPERM,
        "status": [["CapEff:", "0" * 16], ["NoNewPrivs:", "1"]],
    }

    # The user's variables neither act on the process outside the sandbox, nor show in `ps`.
    outside = psutil.Process(*cluster.containers().values())
    assert outside.environ() == {} and "PROBE" not in outside.cmdline()
    family = [outside, *outside.children(recursive=True)]
    assert len(family) == 3 and 0 not in [process.uids().real for process in family]
    assert (psutil.Process(agent.process.pid).uids().real == 0) == as_root
    board.act("kill")
    board.ended()
    assert psutil.wait_procs(family, timeout=10)[1] == []


def test_a_sandbox_whose_outer_process_was_killed_does_not_stay(cluster):
    agent = cluster.add_agent("a", "sandbox")
    board = cluster.api.launch(cluster.logs).running()
    outside = psutil.Process(*cluster.containers().values())
    inside = outside.children(recursive=True)
    agent.stop()
    # With no master to release the board, only the agent's own search can end what is left.
    cluster.master.stop()
    outside.kill()
    agent.start()
    assert psutil.wait_procs(inside, timeout=20)[1] == []
    cluster.start_master()
    wait_for(lambda: list(cluster.containers()) == [f"{board.id}.2"])


def test_a_warm_sandbox_whose_outer_process_was_killed_does_not_stay(cluster):
    agent = cluster.add_agent("a", "sandbox", warm_pool=1)
    outside = psutil.Process(*wait_for(cluster.warm_containers).values())
    inside = wait_for(lambda: len(family := outside.children(recursive=True)) == 2 and family)
    for process in inside:
        process.suspend()
    outside.kill()
    agent.stop()
    assert psutil.wait_procs(inside, timeout=20)[1] == []


def test_a_python_that_is_reached_through_links_works(cluster):
    """As in a virtual environment that uv has made from its link in ~/.local/bin."""
    venv, hop = cluster.folder / "linked", cluster.folder / "local/python3"
    (venv / "bin").mkdir(parents=True)
    hop.parent.mkdir()
    hop.symlink_to("/usr/bin/python3")
    (venv / "bin/python").symlink_to(hop)
    (venv / "lib").symlink_to(cluster.folder / "programs/venv/lib")
    (venv / "pyvenv.cfg").write_text("home = /usr/bin\n")
    cluster.add_agent("a", "sandbox", python=str(venv / "bin/python"))
    assert cluster.api.launch(write_run(cluster.logs / "run")).scalars(".") == [3, 2, 1]


@pytest.fixture
def delegated_cgroup(folder):
    """A cgroup that the agent's user owns, and the one within it in which the agent is to start."""
    own = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().splitlines())
    top = Path(f"/sys/fs/cgroup/memory{own['memory']}" if "memory" in own else "/sys/fs/cgroup") / folder.name
    top.mkdir()
    start = top
    if "memory" not in own:
        (top / "cgroup.subtree_control").write_text("+memory")
        start = top / "agent"
        start.mkdir()
    for path in (top, top / "cgroup.procs"):
        os.chown(path, ORDINARY_UID, ORDINARY_UID)
    yield top, start
    for cgroup, _, _ in os.walk(top, topdown=False):
        wait_for(lambda cgroup=cgroup: not Path(cgroup, "cgroup.procs").read_text())
        os.rmdir(cgroup)


def test_a_delegated_cgroup_limits_a_boards_memory(delegated_cgroup, cluster):
    top, start = delegated_cgroup
    join = ["sh", "-c", 'echo 0 >"$0/cgroup.procs" && exec "$@"', start]
    agent = add_probing_agent(cluster, wrapper=join)
    write_run(cluster.logs / "run")
    modest = cluster.api.launch(cluster.logs / "run")
    greedy = cluster.api.launch(cluster.logs, resources={"memory": "128M"}, **with_variables(EAT=1))
    wait_for(lambda: len(greedy.allocations()) == 2, timeout=60)
    assert greedy.ended() == "out_of_memory"
    assert "ran out of memory at its limit of 256 MiB" in greedy["exitMessage"]
    assert modest.scalars(".") == [3, 2, 1]
    assert [path.name for path in top.glob("tbhub-*")] == [f"tbhub-{modest.id}.1"]
    assert "no memory limit" not in agent.log()


def test_it_takes_no_jobs_and_says_what_it_cannot_do(make_job_cluster):
    cluster = make_job_cluster()
    agent = cluster.add_agent("a", "sandbox")
    assert "boards have no memory limit" in agent.log()
    status, message = cluster.api.refusal("POST", "/jobs", {"experiment": "sweep", "command": ["true"]})
    assert status == 400 and "no agent in pool default takes jobs" in message
    assert (
        "the sandbox runtime runs no jobs" in cluster.start_agent("b", "sandbox", jobs={"cpus": 1}).failure()
    )


def test_without_user_namespaces_it_says_how_to_turn_them_on(cluster):
    without = ["bwrap", "--unshare-user", "--disable-userns", "--dev-bind", "/", "/"]
    log = cluster.start_agent("a", "sandbox", inner_wrapper=without).failure()
    assert "user namespaces are off" in log and "sysctl -w user.max_user_namespaces" in log


def test_a_python_without_tensorboard_is_refused_at_the_start(cluster):
    log = cluster.start_agent("a", "sandbox", python="/usr/bin/python3").failure()
    assert "cannot import TensorBoard in the sandbox" in log and "No module named 'tensorboard'" in log
