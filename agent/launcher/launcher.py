"""Runs TensorBoard for a tbhub agent, in any Python that has it. Installs nothing.

Usage: launcher.py CONTROL_FOLDER LOGDIR

It dials control.sock in the control folder, again whenever the agent restarts, and says "waiting"
or "serving". The agent answers "waiting" with {"op": "load", "args": [...]} and a listening socket,
so the board needs neither a network nor a writable folder of the host. {"op": "reload"} starts a
fresh loader, for changes that a running one would get wrong. {"op": "rehearse"} tells a launcher
that is kept warm to use the wait.
"""

from __future__ import annotations

import argparse
import array
import contextlib
import functools
import hashlib
import io
import json
import logging
import mimetypes
import os
import re
import socket
import subprocess
import sys
import tempfile
import threading
import time
import wsgiref.util
import zipfile
from typing import Any, Callable, NoReturn

import profiler_tab

MAX_MESSAGE_BYTES = 256 * 1024
REDIAL_SECONDS = 0.2
# A reload costs as much as a start, so a source that always needs one gets a tenth of the time.
REST_PER_RELOAD = 10
LEAST_REST_SECONDS = 2.0
DRAIN_SECONDS = 60.0
# The Python loader can take minutes, so after this it is shown as far as it has come.
SLOW_LOAD_SECONDS = 20.0


def fail(message: str, code: int = 1) -> NoReturn:
    """The agent reports the last line with this prefix as the cause."""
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
    return profiler_tab.all_plugins()


def data_server_binary(flags: Any) -> str | None:
    """None if TensorBoard's slower Python loader has to do."""
    if getattr(flags, "load_fast", "false") == "false":
        return None
    from tensorboard.data import server_ingester

    try:
        return str(server_ingester.get_server_binary().path)
    except server_ingester.NoDataServerError as error:
        print(f"WARNING: loading will be slow: {error}", flush=True)
        return None


def watch_python_loader() -> threading.Event:
    """Set once it has been through the logs."""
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


class Assets:
    """Serves TensorBoard's static files, all of which it would compress at every start.

    In the page, scripts and fonts get names that hold their hash. The master keeps files of such names
    for all boards, once it has checked the hash.
    """

    PREFIX = "_tbhub/assets/"
    WORKER = "chart_worker.js"

    def __init__(self) -> None:
        from tensorboard import program

        self._open = program.TensorBoard(plugins=[]).assets_zip_provider
        with self._open() as file, zipfile.ZipFile(file) as archive:
            self._names = set(archive.namelist())
        self.shared_names = functools.lru_cache(maxsize=None)(self._shared_names)
        # All that TensorBoard itself is given.
        self.page_only = self._page_only()

    def _read(self, *names: str) -> list[bytes]:
        with self._open() as file, zipfile.ZipFile(file) as archive:
            return [archive.read(name) for name in names]

    def _shared_names(self) -> dict[str, str]:
        names = [name for name in self._names if name in ("index.js", self.WORKER) or name.endswith(".woff2")]
        hashes = [hashlib.blake2b(content, digest_size=32).hexdigest() for content in self._read(*names)]
        return {name: f"{self.PREFIX}{digest}/{name}" for name, digest in zip(names, hashes)}

    def _page_only(self) -> bytes:
        small = io.BytesIO()
        with zipfile.ZipFile(small, "w") as archive:
            archive.writestr("index.html", self._read("index.html")[0])
        return small.getvalue()

    def with_shared_names(self, page: bytes) -> bytes:
        def rename(match: re.Match[bytes]) -> bytes:
            name = self.shared_names().get(match[1].decode())
            return name.encode() if name else match[0]

        page = re.sub(rb"/(font-roboto/[\w-]+\.woff2)", rename, page)
        return re.sub(rb'(?<=src=")(index\.js)[^"]*', rename, page)

    def serve(self, app: Any, environ: Any, start_response: Any) -> Any:
        """Passes on to the application what is no static file."""
        from tensorboard.backend import http_util
        from werkzeug import wrappers

        name = environ["PATH_INFO"][1:]
        if name.startswith(self.PREFIX):
            name = name[len(self.PREFIX) :].partition("/")[2]
        elif name in ("", "index.html") and environ["REQUEST_METHOD"] == "GET":
            response = wrappers.Response.from_app(app, environ)
            response.set_data(self.with_shared_names(response.get_data()))
            return response(environ, start_response)
        if name == "index.html" or name not in self._names:
            return app(environ, start_response)
        if environ["PATH_INFO"] == f"/{self.WORKER}" and "_file_hash" in environ["QUERY_STRING"]:
            # A worker must come from the page's own origin; what it imports need not.
            content = f'importScripts("{self.shared_names()[name]}");'.encode()
        else:
            [content] = self._read(name)
        media_type = mimetypes.guess_type(name)[0] or "application/octet-stream"
        return http_util.Respond(wrappers.Request(environ), content, media_type)(environ, start_response)


class DataServer:
    """TensorBoard's fast loader. TensorBoard could start it, but does not tell when it has loaded."""

    def __init__(self, binary: str, flags: Any) -> None:
        # It rounds the interval down, and spins on zero.
        interval = max(1, int(flags.reload_interval)) if flags.reload_interval > 0 else "once"
        samples = ",".join(f"{name}={count or 'all'}" for name, count in flags.samples_per_plugin.items())
        self._process = subprocess.Popen(
            [
                binary,
                f"--logdir={flags.logdir}",
                f"--reload={interval}",
                f"--samples-per-plugin={samples}",
                "--host=127.0.0.1",
                "--port=0",
                "--die-after-stdin",
                "--verbose",
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
        self._stopping = False
        self._listening = threading.Event()
        self.loaded = threading.Event()
        self.address = ""
        in_background(self._read_log)
        self._listening.wait()

    def _read_log(self) -> None:
        for line in self._process.stdout or ():
            if line.startswith("listening on "):
                self.address = line.split()[-1]
                self._listening.set()
            elif "Finished load cycle" in line:
                self.loaded.set()
            elif " INFO " not in line:
                print(line, end="", flush=True)
        code = self._process.wait()
        if not self._stopping:
            how = f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
            fail(f"TensorBoard's data server {how}", 128 - code if code < 0 else 1)

    def stop(self) -> None:
        self._stopping = True
        self._process.kill()


class Instance:
    """One TensorBoard application with its loader. It has loaded the logs when the constructor returns."""

    def __init__(self, plugins: list[Any], assets: Assets, logdir: str, args: list[str]) -> None:
        from tensorboard import program

        self._requests: set[object] = set()
        self._assets = assets
        board = program.TensorBoard(
            plugins=plugins,
            assets_zip_provider=lambda: io.BytesIO(assets.page_only),
            server_class=self._capture,
        )
        self._configure(board, logdir, args)
        binary = data_server_binary(board.flags)
        self.data_server = DataServer(binary, board.flags) if binary else None
        if self.data_server:
            board.flags.grpc_data_provider = self.data_server.address
        else:
            board.flags.load_fast = "false"
            board.flags.reload_multifile = True
            board.flags.reload_multifile_inactive_secs = -1
        loaded = self.data_server.loaded if self.data_server else watch_python_loader()
        board.launch()
        loaded.wait(None if self.data_server else SLOW_LOAD_SECONDS)

    def ask(self, path: str, query: str = "") -> None:
        environ = {"PATH_INFO": path, "SCRIPT_NAME": "", "QUERY_STRING": query}
        wsgiref.util.setup_testing_defaults(environ)
        with contextlib.suppress(Exception):
            self(environ, lambda *_: None)

    def find_active_tabs(self) -> None:
        """The projector looks for its files only after it was first asked, too late for that page."""
        self.ask("/data/plugins_listing")

    @staticmethod
    def _configure(board: Any, logdir: str, args: list[str]) -> None:
        said = io.StringIO()
        try:
            with contextlib.redirect_stderr(said), contextlib.redirect_stdout(io.StringIO()):
                board.configure(["", "--reload_interval=1", *args], logdir=logdir)
        except (SystemExit, ValueError) as error:
            cause = said.getvalue().strip().rpartition("error: ")[2] or str(error)
            fail(f"TensorBoard refused its arguments {args}: {cause}; correct tensorboard_args", 2)

    def _capture(self, app: Any, _flags: Any) -> Instance:
        """Stands in for TensorBoard's own server, with the two methods below."""
        self._app = app
        return self

    def serve_forever(self) -> None:
        pass

    def get_url(self) -> str:
        return ""

    def __call__(self, environ: Any, start_response: Any) -> Any:
        request = object()
        self._requests.add(request)
        try:
            return self._assets.serve(self._app, environ, start_response)
        finally:
            self._requests.discard(request)

    def retire(self) -> None:
        deadline = time.monotonic() + DRAIN_SECONDS
        time.sleep(0.1)  # for a request that chose this instance and has not yet called it
        while self._requests and time.monotonic() < deadline:
            time.sleep(0.1)
        if self.data_server:
            self.data_server.stop()


class Board:
    """Serves the newest instance."""

    def __init__(self, load: Callable[[], Instance], listener: int) -> None:
        from werkzeug import serving

        self._load = load
        self._instance = load()
        self.stale = threading.Event()
        # The address only names the socket's family.
        address = "unix://" + os.path.join(tempfile.gettempdir(), "unused")
        self._server = serving.make_server(address, 0, self._serve, threaded=True, fd=listener)
        # So that its end waits for the requests under way.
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
            if not self._instance.data_server:
                # The Python loader's thread cannot be stopped.
                time.sleep(LEAST_REST_SECONDS)
                # New requests wait in the socket's queue, which the agent keeps open.
                self._server.shutdown()
                self._drained.wait(DRAIN_SECONDS)
                os.execv(sys.executable, [sys.executable, *sys.argv])
            began = time.monotonic()
            old, self._instance = self._instance, self._load()
            took = time.monotonic() - began
            old.retire()
            del old
            time.sleep(max(LEAST_REST_SECONDS, took * REST_PER_RELOAD))


class Launcher:
    def __init__(self, control: str, logdir: str) -> None:
        self._control = control
        self._logdir = logdir
        self._plugins = import_plugins()
        self._assets = Assets()
        self._board: Board | None = None

    def run(self) -> None:
        folder = os.open(self._control, os.O_PATH)
        # Once its files are gone, no agent will come back for this board.
        while os.path.exists(__file__):
            with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as agent:
                with contextlib.suppress(ConnectionError, FileNotFoundError):
                    agent.connect(f"/proc/self/fd/{folder}/control.sock")
                    self._obey(agent)
            time.sleep(REDIAL_SECONDS)

    def _obey(self, agent: socket.socket) -> None:
        agent.send(b"serving" if self._board else b"waiting")
        while True:
            data, extras, _, _ = agent.recvmsg(MAX_MESSAGE_BYTES, socket.CMSG_SPACE(4))
            if not data:
                return
            message = json.loads(data)
            if message["op"] == "load":
                self._load(message["args"], array.array("i", extras[0][2])[0])
                agent.send(b"serving")
            elif message["op"] == "rehearse":
                self._rehearse()
            elif message["op"] == "reload" and self._board:
                self._board.stale.set()

    def _rehearse(self) -> None:
        """Much of TensorBoard and gRPC is imported or set up only when it is first used."""
        from werkzeug import serving  # noqa: F401

        self._assets.shared_names()
        with tempfile.TemporaryDirectory() as empty, contextlib.redirect_stdout(io.StringIO()):
            # Without the fast loader, this would leave a thread behind.
            if not data_server_binary(argparse.Namespace(load_fast="auto")):
                return
            trial = Instance(self._plugins, self._assets, empty, [])
            for path in ("/", "/data/runs", "/data/plugin/scalars/tags"):
                trial.ask(path)
            if trial.data_server:
                trial.data_server.stop()

    def _instance_with(self, args: list[str]) -> Instance:
        instance = Instance(self._plugins, self._assets, self._logdir, args)
        in_background(instance.find_active_tabs)
        return instance

    def _load(self, args: list[str], listener: int) -> None:
        try:
            self._board = Board(lambda: self._instance_with(args), listener)
        except Exception as error:
            logging.exception("TensorBoard could not start")
            fail(f"TensorBoard could not start: {error}")


def print_to_pipe(control: str) -> None:
    """In a pod, that is how the sidecar gets the log. This waits for it to listen."""
    with contextlib.suppress(FileNotFoundError):
        pipe = os.open(os.path.join(control, "output"), os.O_WRONLY)
        os.dup2(pipe, 1)
        os.dup2(pipe, 2)


if __name__ == "__main__":
    print_to_pipe(sys.argv[1])
    Launcher(sys.argv[1], sys.argv[2]).run()
