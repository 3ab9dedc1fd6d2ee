"""Finds the files under a folder that a board would read."""

from __future__ import annotations

import codecs
import heapq
import os
import posixpath
import re
import stat
import time
from collections.abc import Callable
from typing import NamedTuple

MAX_WHOLE_FILE_BYTES = 2 << 30
MAX_DEPTH = 32
MAX_RECENT_FILES = 64
#: After a search, the next waits for this many times the CPU time that it took, or for two minutes.
REST_PER_SEARCH_TIME = 300
PROJECTOR_CONFIG = "projector_config.pbtxt"
ASSET = re.compile(rb"""(?:tensor|metadata|image|bookmarks)_path[: \t]*(["'])((?:\\.|(?!\1)[^\n])*)\1""")
#: Some builds for macOS lack the first.
thread_time = getattr(time, "thread_time", time.perf_counter)


class Stamp(NamedTuple):
    """Differs whenever a file has been written or replaced."""

    size: int
    modified: int
    inode: int

    @staticmethod
    def of(status: os.stat_result) -> Stamp:
        return Stamp(status.st_size, status.st_mtime_ns, status.st_ino)


def is_event_file(path: str) -> bool:
    return "tfevents" in posixpath.basename(path)


def is_log_file(path: str) -> bool:
    return (
        is_event_file(path)
        or posixpath.basename(path) == PROJECTOR_CONFIG
        or "/plugins/profile/" in f"/{path}"
        or path.endswith((".pt.trace.json", ".pt.trace.json.gz"))
    )


def projector_assets(path: str, config: bytes) -> list[str]:
    """Returns the files that a projector's config names within its own folder."""
    texts = [
        codecs.decode(text, "unicode_escape").encode("latin-1", "replace")
        for _, text in ASSET.findall(config)
    ]
    names = [text.decode(errors="surrogateescape").replace(os.sep, "/") for text in texts]
    return [
        posixpath.normpath(posixpath.join(posixpath.dirname(path), name))
        for name in names
        if name and not os.path.splitdrive(name)[0] and name[0] != "/" and ".." not in name.split("/")
    ]


def problem_with(path: str, size: int) -> str:
    if re.search("[\x00-\x1f\x7f-\x9f\ud800-\udfff]", path):
        return "its path has a control character, or is not UTF-8"
    if len(path.encode()) > 800 or max(len(name) for name in path.encode().split(b"/")) > 240:
        return "its path is over 800 bytes long, or a name in it over 240"
    if path.count("/") >= MAX_DEPTH:
        return f"it is over {MAX_DEPTH} folders deep"
    return (
        "only an event file may be over 2 GiB"
        if size > MAX_WHOLE_FILE_BYTES and not is_event_file(path)
        else ""
    )


class LocalLogs:
    """Polls, and takes a fixed share of a core however large the folder is.

    Paths have slashes on every system.
    """

    def __init__(self, root: str, leave_out: Callable[[str, object], None]) -> None:
        self.root = root
        self.leave_out = leave_out
        self.next_search = 0.0
        self.recent: list[str] = []

    def add_file(self, path: str, found: dict[str, Stamp]) -> None:
        try:
            status = os.stat(os.path.join(self.root, path))
            if path in found or not stat.S_ISREG(status.st_mode) or not status.st_size:
                return
            if problem := problem_with(path, status.st_size):
                return self.leave_out(path, problem)
            found[path] = Stamp.of(status)
            if posixpath.basename(path) == PROJECTOR_CONFIG:
                with open(os.path.join(self.root, path), "rb") as config:
                    for asset in projector_assets(path, config.read(16 << 20)):
                        self.add_file(asset, found)
        except (FileNotFoundError, NotADirectoryError):
            pass
        except (OSError, ValueError) as error:
            self.leave_out(path, error)

    def search_folder(self, folder: str, above: tuple[tuple[int, int], ...], found: dict[str, Stamp]) -> None:
        try:
            status = os.stat(os.path.join(self.root, folder))
            # A symlink may lead back to a folder above it. Some filesystems have no inodes.
            if status.st_ino and (status.st_dev, status.st_ino) in above:
                return
            if len(above) == MAX_DEPTH:
                return self.leave_out(folder, f"it is over {MAX_DEPTH} folders deep")
            with os.scandir(os.path.join(self.root, folder)) as entries:
                for entry in entries:
                    path = posixpath.join(folder, entry.name)
                    if os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():
                        self.search_folder(path, (*above, (status.st_dev, status.st_ino)), found)
                    elif is_log_file(path):
                        self.add_file(path, found)
        except FileNotFoundError:
            pass
        except OSError as error:
            self.leave_out(folder, error)

    def search(self) -> dict[str, Stamp]:
        began = thread_time()
        found: dict[str, Stamp] = {}
        self.search_folder("", (), found)
        self.recent = heapq.nlargest(
            MAX_RECENT_FILES, filter(is_event_file, found), lambda path: found[path].modified
        )
        self.next_search = time.monotonic() + min(120, (thread_time() - began) * REST_PER_SEARCH_TIME)
        return found

    def poll(self) -> dict[str, Stamp]:
        """Returns all files if a search is due, and otherwise those that were written lately."""
        if time.monotonic() >= self.next_search:
            return self.search()
        found: dict[str, Stamp] = {}
        for path in self.recent:
            self.add_file(path, found)
        return found
