"""TensorBoard's tab for traces: torch-tb-profiler, with the parts replaced that do not suit a shared board.

The plugin takes a second to import, parses every trace as it starts, reads each folder only once, and fetches
its charts and its timeline from the internet. Here it is imported when its tab is opened, a folder is parsed
when it is looked at and again when it changes, and charts.js and timeline.js draw.

Usage: profiler_tab.py NAME FOLDER writes the parsed traces of one folder to standard output.
"""

from __future__ import annotations

import functools
import importlib.util
import json
import logging
import os
import pickle
import queue
import subprocess
import sys
import tempfile
import threading
import types
from pathlib import Path
from typing import Any, Callable

PACKAGE = "torch_tb_profiler"
SUFFIXES = (".pt.trace.json", ".pt.trace.json.gz")
OWN_FILES = {
    "/trace_embedding.html": "timeline.html",
    "/timeline.js": "timeline.js",
    "/charts.js": "charts.js",
}
CHART_LOADER = b"https://www.gstatic.com/charts/loader.js"
# The Diff view needs two runs at once.
KEPT_RUNS = 2
PARSE_SECONDS = 600
RETRY_SECONDS = 60


def find_runs(logdir: str) -> dict[str, tuple[tuple[str, int, int], ...]]:
    """Returns each folder that has traces, newest first, with each trace's name, size and time."""
    runs = {}
    for folder, _, names in os.walk(logdir):
        try:
            statuses = {name: os.stat(Path(folder, name)) for name in names if name.endswith(SUFFIXES)}
        except OSError:
            continue
        if statuses:
            files = sorted((name, status.st_size, status.st_mtime_ns) for name, status in statuses.items())
            runs[os.path.relpath(folder, logdir)] = tuple(files)

    def sort_key(name: str) -> tuple[str, int]:
        parent, _, number = name.rpartition("/")
        return (parent, int(number)) if number.isdecimal() else (name, 0)

    # A copy's time is not its source's, so within a job the captures' numbers decide.
    newest: dict[str, int] = {}
    for name, found in runs.items():
        newest[sort_key(name)[0]] = max(newest.get(sort_key(name)[0], 0), *(file[2] for file in found))
    return {
        name: runs[name]
        for name in sorted(runs, key=lambda name: (newest[sort_key(name)[0]], sort_key(name)))[::-1]
    }


class LocalFiles:
    """Replaces the plugin's cache of remote files, which starts a process."""

    cache_dir = tempfile.gettempdir()

    def get_remote_cache(self, path: str) -> str:
        return path

    def add_file(self, *_: str) -> None:
        pass

    def read(self, path: str) -> bytes:
        return Path(path).read_bytes()


def parse_run(name: str, folder: str) -> Any:
    """Parses one trace after another, where the plugin would hold all ranks' traces in memory at once."""
    from torch_tb_profiler.profiler import loader

    loader.logger.setLevel(logging.WARNING)
    loader.Queue = queue.Queue
    loader.Process = lambda target, args: types.SimpleNamespace(start=lambda: target(*args))
    return loader.RunLoader(name, folder, LocalFiles()).load()


def make_viewer(logdir: str) -> Any:
    from torch_tb_profiler.plugin import TorchProfilerPlugin
    from werkzeug import exceptions

    class Viewer(TorchProfilerPlugin):  # type: ignore[misc]
        def __init__(self) -> None:
            self._cache = LocalFiles()
            self._temp_dir = LocalFiles.cache_dir
            self._gpu_metrics_file_dict: dict[str, str] = {}
            self._parsing = threading.Lock()
            self._parsed = functools.lru_cache(KEPT_RUNS)(self._parse)
            self._forget_differences()

        def _forget_differences(self) -> None:
            self.diff_run_cache: dict[Any, Any] = {}
            self.diff_run_flatten_cache: dict[Any, Any] = {}

        def _parse(self, name: str, _files: object) -> Any:
            """Parses in a child process, so that a lack of memory ends the child and not the board."""
            self._forget_differences()
            command = [sys.executable, __file__, name, os.path.join(logdir, name)]
            try:
                result = subprocess.run(command, stdout=subprocess.PIPE, timeout=PARSE_SECONDS, check=True)
            except subprocess.SubprocessError:
                print(f"WARNING: cannot show the traces of {name}; give the board more memory", flush=True)
                threading.Timer(RETRY_SECONDS, self._parsed.cache_clear).start()
                return None
            return pickle.loads(result.stdout)

        def _get_run(self, name: str) -> Any:
            files = find_runs(logdir).get(name)
            with self._parsing:
                run = files and self._parsed(name, files)
            if not run:
                raise exceptions.NotFound("These traces cannot be shown; see the board's log.")
            return run

    return Viewer()


def tab_class() -> Any:
    """Returns the tab's class, or None if the plugin is not installed."""
    from tensorboard.plugins import base_plugin
    from werkzeug import exceptions, wrappers

    package = importlib.util.find_spec(PACKAGE)
    if package is None:
        return None
    static = Path(str(package.origin)).with_name("static")

    class Tab(base_plugin.TBPlugin):  # type: ignore[misc]
        plugin_name = "pytorch_profiler"

        def __init__(self, context: Any) -> None:
            self._logdir = context.logdir
            self._lock = threading.Lock()
            self._routes: dict[str, Callable[..., Any]] = {}

        def is_active(self) -> bool:
            return bool(find_runs(self._logdir))

        def frontend_metadata(self) -> Any:
            return base_plugin.FrontendMetadata(es_module_path="/index.js", disable_reload=True)

        def get_plugin_apps(self) -> dict[str, Any]:
            return {"/*": wrappers.Request.application(self._answer)}

        def _answer(self, request: Any) -> Any:
            route = request.path.partition(self.plugin_name)[2]
            headers = {"X-Content-Type-Options": "nosniff"}
            if route == "/runs":
                runs = json.dumps({"runs": list(find_runs(self._logdir)), "loading": False})
                return wrappers.Response(runs, mimetype="application/json", headers=headers)
            if route in OWN_FILES or route in ("/index.html", "/index.js"):
                file = (
                    Path(__file__).with_name(OWN_FILES[route]) if route in OWN_FILES else static / route[1:]
                )
                kind = "text/html" if file.suffix == ".html" else "text/javascript"
                content = file.read_bytes().replace(CHART_LOADER, b"charts.js")
                return wrappers.Response(content, mimetype=kind, headers=headers)
            with self._lock:
                self._routes = self._routes or make_viewer(self._logdir).get_plugin_apps()
            return self._routes.get(route, exceptions.NotFound())

    return Tab


def all_plugins() -> list[Any]:
    """Returns TensorBoard's plugins, with this tab in place of the profiler's, which stays unimported."""
    from tensorboard import default

    tab = tab_class()
    if tab is None:
        return list(default.get_plugins())
    # The plugin's page has no content security policy, of which TensorBoard would warn at each visit.
    logging.getLogger("tensorboard").addFilter(lambda record: "In 3.0" not in str(record.msg))
    stand_in = types.ModuleType(f"{PACKAGE}.plugin")
    stand_in.TorchProfilerPlugin = tab  # type: ignore[attr-defined]
    sys.modules[stand_in.__name__] = stand_in
    try:
        return list(default.get_plugins())
    finally:
        del sys.modules[stand_in.__name__]


if __name__ == "__main__":
    Path("/proc/self/oom_score_adj").write_text("1000")
    sys.setrecursionlimit(10000)
    output, sys.stdout = sys.stdout.buffer, sys.stderr
    pickle.dump(parse_run(sys.argv[1], sys.argv[2]), output)
