"""TensorBoard's page and its static files."""

from __future__ import annotations

import functools
import hashlib
import io
import mimetypes
import re
import zipfile
from typing import Any

TICKED_RUNS = 100
TICKING_MARK = b".runsForAllExperiments.length<="
TICKING = re.compile(
    rb"([\w$]+)=([\w$]+\.runsForAllExperiments)(\.length<=\d+);"
    rb"for\((?:let|const) ([\w$]+) of \2\)([\w$]+)\.has\(\4\.id\)\|\|\5\.set\(\4\.id,\1\)"
)
NONE_TICKED = b"The number of runs exceeds 500. New runs are unselected for performance reasons."
NEWEST_TICKED = b"Of over 500 runs, the charts show the %d newest. Tick others to see them." % TICKED_RUNS


def tick_newest_runs(script: bytes) -> bytes:
    """Above 500 runs the page would tick none and show empty charts. This ticks the last in its list.

    A link that names its runs with a filter gets them all ticked.
    """
    at = script.find(TICKING_MARK)
    found = TICKING.search(script, at - 32, at + 256) if at > 0 else None
    if not found:
        return script
    few, runs, test, run, ticks = (part.decode() for part in found.groups())
    code = (
        f"{few}={runs}{test}||/[?&]runFilter=/.test(location.search);for(let {run} of {runs})"
        f"{ticks}.has({run}.id)||{ticks}.set({run}.id,{few}||{runs}.includes({run},-{TICKED_RUNS}))"
    )
    return (script[: found.start()] + code.encode() + script[found.end() :]).replace(
        NONE_TICKED, NEWEST_TICKED
    )


class Assets:
    """Serves TensorBoard's static files, all of which TensorBoard would compress at every start.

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
        # TensorBoard itself is given only the page, so that it compresses nothing else.
        self.page_only = self._page_only()

    def _read(self, *names: str) -> list[bytes]:
        with self._open() as file, zipfile.ZipFile(file) as archive:
            return [tick_newest_runs(archive.read(n)) if n == "index.js" else archive.read(n) for n in names]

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
        """Serves a static file, and passes any other request on to the application."""
        from tensorboard.backend import http_util
        from werkzeug import wrappers

        name = environ["PATH_INFO"][1:]
        if name.startswith(self.PREFIX):
            name = name[len(self.PREFIX) :].partition("/")[2]
        elif name in ("", "index.html") and environ["REQUEST_METHOD"] == "GET":
            response = wrappers.Response.from_app(app, environ)
            response.set_data(self.with_shared_names(response.get_data()))
            return response(environ, start_response)
        elif name == "data/plugin/projector/projector_binary.html":
            # This page asks for its fonts at the root of the site, which under a path prefix is not tbhub's.
            response = wrappers.Response.from_app(app, {**environ, "HTTP_ACCEPT_ENCODING": "identity"})
            response.set_data(response.get_data().replace(b"url(/font-roboto/", b"url(../../../font-roboto/"))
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
