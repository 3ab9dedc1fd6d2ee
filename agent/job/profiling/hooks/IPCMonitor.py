"""Takes the place of msMonitor's module of this name, through which MindSpore asks a daemon what to trace.

MindSpore polls in a process that it forks, and reports its status from the trainer's own.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
import socket
import time
from pathlib import Path
from typing import Any

from tbhub_hooks import HEADER, StepReporter, send, socket_folder

POLL_SECONDS = 0.25
MAX_REPLY_BYTES = 4096
RUNNING, ENDED = "1", "-1"


def as_kineto_event(event: dict[str, Any]) -> dict[str, Any]:
    for key in ("ts", "dur"):
        if key in event:
            event[key] = float(event[key])
    if event.get("ph") == "X":
        event["cat"] = "cpu_op"
    return {"name": "", **event}


def publish_traces(folder: Path) -> None:
    """Writes each trace as Kineto would: as a `.tmp` file until the trace is complete."""
    for output in folder.glob("rank*_start*_stop*"):
        finished = folder / f"{output.name}.pt.trace.json"
        if finished.exists() or not output.is_dir():
            continue
        temp_file = folder / f"{finished.name}.tmp"
        temp_file.touch()
        for trace in output.glob("*/ASCEND_PROFILER_OUTPUT/trace_view.json"):
            with contextlib.suppress(ValueError):  # The trace is still being written.
                events = [as_kineto_event(event) for event in json.loads(trace.read_bytes())]
                temp_file.write_text(json.dumps({"schemaVersion": 1, "traceEvents": events}))
                temp_file.rename(finished)


class PyDynamicMonitorProxy:
    def __init__(self) -> None:
        self._reporter = StepReporter("mindspore")
        self._channel: socket.socket | None = None
        self._config = ""

    def init_dyno(self, _rank: int) -> bool:
        try:
            self._channel = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
            self._channel.bind(os.path.join(socket_folder(), f"mindspore{os.urandom(8).hex()}"))
        except OSError:
            return False
        self._channel.settimeout(POLL_SECONDS)
        return True

    def poll_dyno(self) -> str:
        """Returns a new config, or "" after a pause, without which MindSpore would spin."""
        with contextlib.suppress(Exception):
            has_begun = self._publish()
            if self._channel:
                send(self._channel, "mindspore", int(has_begun))
                config = self._channel.recv(MAX_REPLY_BYTES)[HEADER.size :].decode()
                if config and config != self._config:
                    self._config = config
                    return config
        time.sleep(POLL_SECONDS)
        return ""

    def _publish(self) -> bool:
        """Returns whether MindSpore has acted on the config."""
        named = re.search(r"^ACTIVITIES_LOG_FILE=(.*)$", self._config, re.MULTILINE)
        if not named:
            return False
        with contextlib.suppress(OSError):
            publish_traces(Path(named[1]))
            return bool(os.listdir(named[1]))
        return False

    def update_profiler_status(self, status: dict[str, str]) -> None:
        with contextlib.suppress(Exception):
            if status["profiler_status"] == ENDED:
                self._publish()
            else:
                self._reporter.report(int(status["current_step"]), status["profiler_status"] == RUNNING)

    def enable_dyno_npu_monitor(self, _options: dict[str, str]) -> None:
        """Ignores the idle config with which the agent cancels a capture."""

    def finalize_dyno(self) -> None:
        """Does nothing, because the sockets are deleted with the rank's folder."""
