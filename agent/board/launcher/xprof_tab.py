"""TensorBoard's tab for JAX and TensorFlow profiles: xprof, imported only when its tab is opened.

xprof writes its results beside a profile, and a board's logs are read-only. So it is given a folder of links
in the board's scratch folder.
"""

from __future__ import annotations

import copy
import functools
import os
import shutil
import tempfile
import threading
import urllib.parse
from pathlib import Path
from typing import Any, Callable, Dict, Tuple

PROFILES = (".xplane.pb", ".xplane.riegeli")
# xprof shows these too, but writes them itself where there is a profile.
MODULES = (".hlo_proto.pb",)
# With these, a viewer could have xprof dial any address, or read and write in any folder.
REFUSED_ROUTES = ("/capture_profile", "/generate_cache")
REFUSED_PARAMETERS = {"session_path", "run_path"}

# Each file's name, inode and size.
Files = Tuple[Tuple[str, int, int], ...]
Sessions = Dict[str, Files]


def find_sessions(logdir: str) -> Sessions:
    """Returns the files to show of each folder in a `plugins/profile`."""
    sessions = {}
    for folder, _, names in os.walk(logdir):
        if not os.path.dirname(folder).endswith("/plugins/profile"):
            continue
        shown = [name for name in names if name.endswith(PROFILES)] or [
            name for name in names if name.endswith(MODULES)
        ]
        try:
            statuses = {name: os.stat(Path(folder, name)) for name in sorted(shown)}
        except OSError:
            continue
        if statuses:
            files = tuple((name, status.st_ino, status.st_size) for name, status in statuses.items())
            sessions[os.path.relpath(folder, logdir)] = files
    return sessions


class WritableCopy:
    def __init__(self, logdir: str) -> None:
        self.folder = os.path.realpath(tempfile.mkdtemp(prefix="profiles-"))
        self._logdir = logdir
        self._sessions: Sessions = {}

    def update(self) -> None:
        """A session that has changed starts empty, since xprof's results are of the old files."""
        sessions = find_sessions(self._logdir)
        for session, files in self._sessions.items():
            if sessions.get(session) != files:
                shutil.rmtree(Path(self.folder, session), ignore_errors=True)
        for session, files in sessions.items():
            if self._sessions.get(session) != files:
                Path(self.folder, session).mkdir(parents=True, exist_ok=True)
                for name, *_ in files:
                    Path(self.folder, session, name).symlink_to(Path(self._logdir, session, name))
        self._sessions = sessions


def load_on_demand() -> None:
    """Makes xprof's loader return a light tab, which loads the real plugin at its first request."""
    from tensorboard.plugins import base_plugin
    from werkzeug import exceptions
    from xprof.profile_plugin_loader import ProfilePluginLoader

    load_plugin = ProfilePluginLoader.load
    lock = threading.Lock()
    # A reload makes a new tab, which keeps the old one's results.
    copy_of = functools.lru_cache(None)(WritableCopy)

    class Tab(base_plugin.TBPlugin):  # type: ignore[misc]
        plugin_name = "profile"

        def __init__(self, context: Any) -> None:
            self._context = context
            self._routes: dict[str, Callable[..., Any]] = {}

        def is_active(self) -> bool:
            return bool(find_sessions(self._context.logdir))

        def frontend_metadata(self) -> Any:
            return base_plugin.FrontendMetadata(es_module_path="/index.js")

        def get_plugin_apps(self) -> dict[str, Any]:
            return {"/*": self._answer}

        def _load(self) -> dict[str, Callable[..., Any]]:
            context = copy.copy(self._context)
            context.logdir = copy_of(self._context.logdir).folder
            context.hide_capture_profile_button = True
            plugin = load_plugin(ProfilePluginLoader(), context)
            routes = plugin.get_plugin_apps() if plugin else {}
            return {route: app for route, app in routes.items() if route not in REFUSED_ROUTES}

        def _answer(self, environ: Any, start_response: Any) -> Any:
            route = environ["PATH_INFO"].partition("/data/plugin/profile")[2]
            if REFUSED_PARAMETERS & urllib.parse.parse_qs(environ.get("QUERY_STRING", "")).keys():
                return exceptions.Forbidden("A board shows only its own profiles.")(environ, start_response)
            with lock:
                if route == "/runs" or not self._routes:
                    copy_of(self._context.logdir).update()
                self._routes = self._routes or self._load()
            return self._routes.get(route, exceptions.NotFound())(environ, start_response)

    ProfilePluginLoader.load = lambda _loader, context: Tab(context)
