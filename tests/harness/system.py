"""Paths of the checkout, and small tools for waiting on real programs."""

import contextlib
import fcntl
import os
import random
import re
import shutil
import socket
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("TBHUB_BINARY", ROOT / "build/release/tbhub"))
BOARD_PYTHON = ROOT / "build/venv/bin/python"
RCLONE = shutil.which(ROOT / "build/rclone/bin/rclone") or shutil.which("rclone")
STAND_IN_BOARD = ROOT / "tests/harness/stand_in_board.py"
# With this config, the stand-in board never gets as far as serving.
LOADS_FOREVER = {"environment": {"environment_variables": ["LOADS_FOREVER=1"]}}
PROTOCOL = re.search(r"kVersion = (\d+)", (ROOT / "common/protocol/link.hpp").read_text())[1]
# These ports lie below the ephemeral range, so that none is taken while its server restarts.
PORTS = range(20000, 30000)
claims = []


def wait_for(condition, timeout=30, interval=None):
    """Returns the condition's first true value. Without an interval it backs off, to spare the cores."""
    began = time.monotonic()
    while True:
        value = condition()
        if value:
            return value
        waited = time.monotonic() - began
        assert waited < timeout, f"still {value!r} after {timeout} s"
        time.sleep(min(0.04 + waited / 4, 0.25) if interval is None else interval)


def claim(kind, choices):
    """Returns one of the choices, which no other test process gets until this process ends."""
    for choice in random.SystemRandom().sample(choices, min(len(choices), 200)):
        holder = socket.socket(socket.AF_UNIX)
        try:
            holder.bind(f"\0tbhub-test-{kind}-{choice}")
        except OSError:
            holder.close()
        else:
            claims.append(holder)
            return choice
    raise AssertionError(f"every {kind} is taken")


def free_port():
    return next(port for port in iter(lambda: claim("port", PORTS), None) if not is_listening(port))


@contextlib.contextmanager
def exclusively(name):
    """Holds a lock for which other test processes wait if they give the same name."""
    with open(f"/tmp/tbhub-test-{name}.lock", "a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def is_listening(port, host="127.0.0.1"):
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0


def peak_memory(process):
    """Returns the peak resident memory in MB."""
    with open(f"/proc/{process.pid}/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) * 1024 / 1e6


def sanitizer_options():
    return {name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")}


def clean_environment(home, **extra):
    """Returns an environment without the developer's own login, display or cloud identity."""
    kept = {name: os.environ[name] for name in ("PATH", "DOCKER_HOST") if name in os.environ}
    return {
        **kept,
        **sanitizer_options(),
        "HOME": str(home),
        "AWS_EC2_METADATA_DISABLED": "true",
        **{name: str(value) for name, value in extra.items()},
    }
