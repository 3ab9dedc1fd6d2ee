"""TensorBoard without tbhub, to compare with."""

import contextlib
import subprocess
import threading

import psutil

from harness.api import Api, Board
from harness.system import BOARD_PYTHON, free_port, is_listening, wait_for

# The profiler's plugin takes a second to import, which would flatter tbhub.
WITHOUT_PROFILER = (
    "from tensorboard import default, main; default.get_dynamic_plugins = list; main.run_main()"
)


class BareTensorBoard(Board):
    """Runs TensorBoard with its fast loader."""

    def __init__(self, logdir, *arguments):
        self.port = free_port()
        super().__init__(Api(f"http://127.0.0.1:{self.port}"), "")
        self.path = "/"
        address = ["--host", "127.0.0.1", "--port", str(self.port)]
        loader = ["--load_fast=true", "--extra_data_server_flags=--verbose"]
        self.process = psutil.Popen(
            [BOARD_PYTHON, "-c", WITHOUT_PROFILER, "--logdir", logdir, *address, *loader, *arguments],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
        )
        self._has_loaded = threading.Event()
        threading.Thread(target=self._read_log, daemon=True).start()

    def _read_log(self):
        with self.process.stderr as log:
            for line in log:
                if b"Finished load cycle" in line:
                    self._has_loaded.set()

    def loaded(self):
        assert self._has_loaded.wait(600)
        wait_for(lambda: is_listening(self.port), interval=0.005)
        return self

    def __enter__(self):
        return self

    def __exit__(self, *_):
        # TensorBoard does not always obey SIGTERM.
        for member in [*self.process.children(), self.process]:
            with contextlib.suppress(psutil.NoSuchProcess):
                member.kill()
        self.process.wait()
