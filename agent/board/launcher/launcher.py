"""Runs TensorBoard for a tbhub agent, in any Python that has it. Installs nothing.

Usage: launcher.py CONTROL_FOLDER LOGDIR

The launcher dials control.sock in the control folder, again at each restart of the agent, and says "waiting"
or "serving HOW MISSING...". Each MISSING is a profiler's plugin that is not installed.
HOW is "python" under --load_fast=false, else the number of scalars in --samples_per_plugin,
else "index". The agent answers "waiting" with {"op": "load", "args": [...]} and a listening socket, so the
board needs neither a network nor a writable folder of the host. {"op": "reload"} starts a fresh application,
for files that a running one would not read again. {"op": "rehearse"} tells a launcher that is kept warm to
use the wait. The data comes from the agent's data server, at data.sock in the same folder.
"""

from __future__ import annotations

import array
import contextlib
import importlib.util
import io
import json
import logging
import mimetypes
import os
import socket
import sys
import tempfile
import threading
import time
import urllib.parse
import wsgiref.util
from typing import Any, Callable, NoReturn

import profiler_tab
import projector_tab
import xprof_tab
from page_assets import Assets

MAX_MESSAGE_BYTES = 256 * 1024
REDIAL_SECONDS = 0.2
# The least time between reloads, in case a source always needs one.
RELOAD_PAUSE_SECONDS = 2.0
DRAIN_SECONDS = 60.0
# The Python loader can take minutes, so after this long the board shows what has been loaded so far.
SLOW_LOAD_SECONDS = 20.0
# How many steps of images, audio or text a viewer can reach. TensorBoard's own limits are 10, 10 and 100.
REACHABLE_STEPS = 10000


def fail(message: str, code: int = 1) -> NoReturn:
    """Exits. The agent reports the last line that begins with "ERROR: " as the cause."""
    print(f"ERROR: {message}", file=sys.stderr, flush=True)
    os._exit(code)


def in_background(work: Callable[[], None]) -> None:
    def guarded() -> None:
        try:
            work()
        except Exception as error:
            logging.exception("the launcher failed")
            fail(f"{type(error).__name__}: {error}")

    threading.Thread(target=guarded, daemon=True).start()


def is_installed(module: str) -> bool:
    return importlib.util.find_spec(module) is not None


def missing_plugins() -> list[str]:
    # xprof had another name in its earlier releases.
    modules = {"xprof": ["xprof", "tensorboard_plugin_profile"], "torch-tb-profiler": ["torch_tb_profiler"]}
    return [package for package, names in modules.items() if not any(map(is_installed, names))]


def import_plugins() -> list[Any]:
    try:
        from absl import logging as absl_logging
        from tensorboard import default, program, version  # noqa: F401 - the slow part of a start
    except ImportError as error:
        fail(f"{sys.executable} cannot import TensorBoard ({error}); install it there")
    absl_logging.set_verbosity(absl_logging.WARNING)
    logging.getLogger("werkzeug").setLevel(logging.WARNING)
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("font/woff2", ".woff2")
    print(f"TensorBoard {version.VERSION}", flush=True)
    projector_tab.search_all_folders()
    if is_installed("xprof"):
        xprof_tab.load_on_demand()
    return profiler_tab.all_plugins()


def watch_python_loader() -> threading.Event:
    """Returns an event that is set once TensorBoard's Python loader has read all the logs."""
    from tensorboard.backend.event_processing.plugin_event_multiplexer import EventMultiplexer

    loaded = threading.Event()
    reload = EventMultiplexer.Reload

    def reload_and_tell(multiplexer: Any) -> Any:
        try:
            return reload(multiplexer)
        finally:
            loaded.set()

    EventMultiplexer.Reload = reload_and_tell
    return loaded


class Instance:
    """One TensorBoard application. It can answer from the logs when the constructor returns."""

    def __init__(
        self, plugins: list[Any], assets: Assets, data_socket: str, logdir: str, args: list[str]
    ) -> None:
        from index_provider import IndexProvider
        from tensorboard import program
        from tensorboard.backend import application

        self._assets = assets
        board = program.TensorBoard(
            plugins=plugins,
            assets_zip_provider=lambda: io.BytesIO(assets.page_only),
            server_class=self._take_app,
        )
        self._configure(board, logdir, args)
        flags = board.flags
        self._provider = IndexProvider(data_socket, logdir)
        self.uses_python_loader = flags.load_fast == "false"
        if self.uses_python_loader:
            self.loading = "python"
            flags.reload_multifile = True
            flags.reload_multifile_inactive_secs = -1
            loaded = watch_python_loader()
            board.launch()
            loaded.wait(SLOW_LOAD_SECONDS)
            return
        self.loading = str(flags.samples_per_plugin.get("scalars", "index"))
        limits = {**dict.fromkeys(("images", "audio", "text"), REACHABLE_STEPS), **flags.samples_per_plugin}
        flags.samples_per_plugin = {
            plugin: count if count > 0 else sys.maxsize for plugin, count in limits.items()
        }
        self._app = application.TensorBoardWSGIApp(
            flags, board.plugin_loaders, self._provider, board.assets_zip_provider
        )

    def ask(self, path: str, query: str = "") -> None:
        environ = {"PATH_INFO": path, "SCRIPT_NAME": "", "QUERY_STRING": query}
        wsgiref.util.setup_testing_defaults(environ)
        with contextlib.suppress(Exception):
            self(environ, lambda *_: None)

    def find_active_tabs(self) -> None:
        """Asks once ahead of the page, as the projector searches for its files only after a request."""
        self.ask("/data/plugins_listing")

    @staticmethod
    def _configure(board: Any, logdir: str, args: list[str]) -> None:
        stderr = io.StringIO()
        try:
            with contextlib.redirect_stderr(stderr), contextlib.redirect_stdout(io.StringIO()):
                board.configure(["", "--reload_interval=1", *args], logdir=logdir)
        except (SystemExit, ValueError) as error:
            cause = stderr.getvalue().strip().rpartition("error: ")[2] or str(error)
            fail(f"TensorBoard refused its arguments {args}: {cause}; correct tensorboard_args", 2)

    def _take_app(self, app: Any, _flags: Any) -> Instance:
        """Stands in for TensorBoard's own server, with the two methods below."""
        self._app = app
        return self

    def serve_forever(self) -> None:
        pass

    def get_url(self) -> str:
        return ""

    def __call__(self, environ: Any, start_response: Any) -> Any:
        is_download = "format" in urllib.parse.parse_qs(environ.get("QUERY_STRING", ""))
        with self._provider.sampling(not is_download):
            return self._assets.serve(self._app, environ, start_response)


class Board:
    """Serves the newest instance."""

    def __init__(self, load: Callable[[], Instance], listener: int) -> None:
        from werkzeug import serving

        self._load = load
        self._instance = load()
        self.loading = self._instance.loading
        self.stale = threading.Event()
        # The address only names the socket's family.
        address = "unix://" + os.path.join(tempfile.gettempdir(), "unused")
        self._server = serving.make_server(address, 0, self._serve, threaded=True, fd=listener)
        # Without daemon threads, closing the server waits for the requests under way.
        self._server.daemon_threads = False
        self._drained = threading.Event()
        os.close(listener)
        in_background(self._accept)
        in_background(self._reload_when_stale)

    def _accept(self) -> None:
        self._server.serve_forever()
        self._server.server_close()
        self._drained.set()

    def _serve(self, environ: Any, start_response: Any) -> Any:
        return self._instance(environ, start_response)

    def _reload_when_stale(self) -> None:
        while self.stale.wait():
            self.stale.clear()
            if self._instance.uses_python_loader:
                # The Python loader's thread cannot be stopped.
                time.sleep(RELOAD_PAUSE_SECONDS)
                # New requests wait in the socket's queue, which the agent keeps open.
                self._server.shutdown()
                self._drained.wait(DRAIN_SECONDS)
                os.execv(sys.executable, [sys.executable, *sys.argv])
            self._instance = self._load()
            time.sleep(RELOAD_PAUSE_SECONDS)


class Launcher:
    def __init__(self, control: str, logdir: str) -> None:
        # The path goes through the folder's descriptor, because a socket's address holds only 107 bytes.
        self._control = f"/proc/self/fd/{os.open(control, os.O_PATH)}"
        self._logdir = logdir
        self._plugins = import_plugins()
        self._missing_plugins = missing_plugins()
        self._assets = Assets()
        self._board: Board | None = None

    def run(self) -> None:
        # Once the launcher's files are gone, no agent will come back for this board.
        while os.path.exists(__file__):
            with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as agent:
                with contextlib.suppress(ConnectionError, FileNotFoundError):
                    agent.connect(f"{self._control}/control.sock")
                    self._handle_messages(agent)
            time.sleep(REDIAL_SECONDS)

    def _state(self) -> bytes:
        if self._board is None:
            return b"waiting"
        return " ".join(["serving", self._board.loading, *self._missing_plugins]).encode()

    def _handle_messages(self, agent: socket.socket) -> None:
        agent.send(self._state())
        while True:
            data, extras, _, _ = agent.recvmsg(MAX_MESSAGE_BYTES, socket.CMSG_SPACE(4))
            if not data:
                return
            message = json.loads(data)
            if message["op"] == "load":
                self._load(message["args"], array.array("i", extras[0][2])[0])
                agent.send(self._state())
            elif message["op"] == "rehearse":
                self._rehearse()
            elif message["op"] == "reload" and self._board:
                self._board.stale.set()

    def _rehearse(self) -> None:
        """Warms up the many parts of TensorBoard that are imported or set up only at their first use."""
        from werkzeug import serving  # noqa: F401

        self._assets.shared_names()
        with contextlib.redirect_stdout(io.StringIO()):
            self._instance_with([]).ask("/")

    def _instance_with(self, args: list[str]) -> Instance:
        return Instance(self._plugins, self._assets, f"{self._control}/data.sock", self._logdir, args)

    def _load(self, args: list[str], listener: int) -> None:
        def load() -> Instance:
            instance = self._instance_with(args)
            in_background(instance.find_active_tabs)
            return instance

        try:
            self._board = Board(load, listener)
        except Exception as error:
            logging.exception("TensorBoard could not start")
            fail(f"TensorBoard could not start: {error}")


def print_to_pipe(control: str) -> None:
    """In a pod, sends the output to the sidecar's pipe, and waits until the sidecar has opened it."""
    with contextlib.suppress(FileNotFoundError):
        pipe = os.open(os.path.join(control, "output"), os.O_WRONLY)
        os.dup2(pipe, 1)
        os.dup2(pipe, 2)


if __name__ == "__main__":
    print_to_pipe(sys.argv[1])
    Launcher(sys.argv[1], sys.argv[2]).run()
