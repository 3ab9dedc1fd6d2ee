"""Paths of the checkout, and small tools for waiting on real programs."""

import os
import shutil
import socket
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("TBHUB_BINARY", ROOT / "build/release/tbhub"))
BOARD_PYTHON = ROOT / "build/venv/bin/python"
RCLONE = shutil.which(ROOT / "build/rclone/bin/rclone") or shutil.which("rclone")
STAND_IN_BOARD = ROOT / "tests/harness/stand_in_board.py"


def wait_for(condition, timeout=30, interval=0.02):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + timeout
    while True:
        value = condition()
        if value:
            return value
        assert time.monotonic() < deadline, f"still {value!r} after {timeout} s"
        time.sleep(interval)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def is_listening(port, host="127.0.0.1"):
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0


def sanitizer_options():
    return {name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")}


def clean_environment(home, **extra):
    """Without the developer's own login, display or cloud identity."""
    kept = {name: os.environ[name] for name in ("PATH", "DOCKER_HOST") if name in os.environ}
    return {
        **kept,
        **sanitizer_options(),
        "HOME": str(home),
        "AWS_EC2_METADATA_DISABLED": "true",
        **{name: str(value) for name, value in extra.items()},
    }
