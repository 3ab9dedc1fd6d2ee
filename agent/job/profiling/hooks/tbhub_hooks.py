"""Tells the agent how far a trainer has come. Nothing here may raise into the trainer, or make it wait."""

from __future__ import annotations

import contextlib
import functools
import os
import re
import socket
import struct
import time
from pathlib import Path
from types import ModuleType
from typing import Any, Iterator

HEADER = struct.Struct("=Q32s")
REPORT_SECONDS = 0.25
# Before this version, Kineto's daemon mode can crash a process as it starts.
FIRST_SAFE_TORCH = (2, 7)


def socket_folder() -> str:
    return os.environ.get("KINETO_IPC_SOCKET_DIR", "")


def send(channel: socket.socket, kind: str, *fields: object) -> None:
    """Sends a datagram in Kineto's framing to the agent's socket, which Kineto polls too."""
    payload = " ".join(map(str, fields)).encode()
    address = os.path.join(socket_folder(), "dynolog")
    channel.sendto(HEADER.pack(len(payload), kind.encode()) + payload, socket.MSG_DONTWAIT, address)


class StepReporter:
    def __init__(self, counter: str) -> None:
        self._counter = counter
        self._due = 0.0

    def report(self, steps_done: int, is_tracing: bool = False) -> None:
        moment = time.monotonic()
        if moment < self._due:
            return
        if steps_done > 0:
            self._due = moment + REPORT_SECONDS
        with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            send(channel, "step", os.getpid(), self._counter, steps_done, int(moment * 1e6), int(is_tracing))


def is_safe_torch(torch: ModuleType) -> bool:
    text = Path(str(torch.__file__)).with_name("version.py").read_text()
    version = re.search(r"__version__\b.*?(\d+)\.(\d+)", text)
    return version is not None and (int(version[1]), int(version[2])) >= FIRST_SAFE_TORCH


def count_optimizer_steps() -> None:
    from torch.optim.optimizer import register_optimizer_step_post_hook

    reporter = StepReporter("torch")
    steps_done = 0

    def after_step(*_: object) -> None:
        nonlocal steps_done
        steps_done += 1
        reporter.report(steps_done)

    register_optimizer_step_post_hook(after_step)
    reporter.report(0)


def count_callback_steps(monitor_class: Any) -> None:
    """Reports the steps of a monitor that is a callback. Only a monitor driven by `step` reports its own."""
    reporter = StepReporter("mindspore-callback")
    step_end = monitor_class.step_end

    @functools.wraps(step_end)
    def end_and_report(monitor: Any, run_context: Any) -> None:
        step_end(monitor, run_context)
        with contextlib.suppress(Exception):
            reporter.report(run_context.original_args().cur_step_num, monitor._is_started)

    monitor_class.step_end = end_and_report


@contextlib.contextmanager
def around_import(module: ModuleType) -> Iterator[None]:
    is_torch = module.__name__ == "torch"
    with contextlib.suppress(Exception):
        if is_torch and not is_safe_torch(module):
            del os.environ["KINETO_USE_DAEMON"]
    yield
    with contextlib.suppress(Exception):
        if not is_torch:
            count_callback_steps(module.DynamicProfilerMonitorBase)
        elif "KINETO_USE_DAEMON" in os.environ:
            count_optimizer_steps()
