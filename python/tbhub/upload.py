from __future__ import annotations

import atexit
import os
import socket
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

from tbhub.board import Board
from tbhub.connection import Connection
from tbhub.courier import Courier
from tbhub.errors import Error
from tbhub.local_logs import LocalLogs, Stamp
from tbhub.sender import Sender

FOLLOW_INTERVAL = 0.3
LONGEST_RETRY = 3.0
#: A refusal, such as a full quota, passes only when somebody acts.
REFUSAL_RETRY = 30.0
PROGRESS_INTERVAL = 5.0
#: The last round is given up after this many seconds without an acknowledgement, even if the master answers.
LONGEST_WAIT = 600.0


def say(text: str) -> None:
    print(f"tbhub: {text}", file=sys.stderr, flush=True)


def say_link(board: Board) -> None:
    say(f"uploading to {board.url}")


class Upload:
    """Sends a folder's logs on a thread, until `finish` or the end of a `with` block or the program.

    Nothing that goes wrong meanwhile reaches the training: it is said on standard error, and tried again.
    """

    def __init__(
        self,
        connection: Connection,
        folder: str | os.PathLike[str],
        request: dict[str, Any],
        replace: bool,
        follow: bool,
        announce: Callable[[Board], None] = say_link,
    ) -> None:
        #: The board, once the master has answered.
        self.board: Board | None = None
        #: Why the upload is incomplete, after `finish`.
        self.failure: Error | None = Error(
            "the upload is not complete; sending the folder again resumes it", 0
        )
        self._connection = connection
        self._root = os.path.abspath(os.path.expanduser(folder))
        self._request = {"origin": f"{socket.gethostname()}:{self._root}", **request}
        self._replace = replace
        self._announce = announce
        self._left_out: dict[str, str] = {}
        self._said: set[str] = set()
        self._logs = LocalLogs(self._root, self._leave_out)
        self._sender: Sender | None = None
        self._trouble = ""
        self._progressed_at = self._reported_at = time.monotonic()
        self._finishing, self._stopping = threading.Event(), threading.Event()
        if not follow:
            if not self._logs.search():
                raise Error(f"{self._root!r} is no folder with event files; check the path")
            self._finishing.set()
        self._courier = Courier(connection)
        self._thread = threading.Thread(target=self._run, name="tbhub upload", daemon=True)
        self._thread.start()
        atexit.register(self.__exit__)

    def __enter__(self) -> Upload:
        return self

    def __exit__(self, *_: object) -> None:
        if not self._stopping.is_set() and not self.finish():
            say(str(self.failure))

    def finish(self, patience: float = 30) -> bool:
        """Sends the rest, and returns whether the master has everything.

        It gives up once the master has been away for `patience` seconds.
        """
        atexit.unregister(self.__exit__)
        checked_at = self._progressed_at = time.monotonic()
        self._finishing.set()
        try:
            while self._thread.is_alive() and time.monotonic() - self._progressed_at < LONGEST_WAIT:
                self._thread.join(0.1)
                if time.monotonic() - max(checked_at, self._progressed_at) > patience:
                    if not self._is_merely_slow():
                        break
                    checked_at = time.monotonic()
        finally:
            self._stopping.set()
            self._courier.close()
        return self.failure is None

    def _is_merely_slow(self) -> bool:
        try:
            return not self._trouble and self._connection.request("GET", "/master", timeout=10).ok
        except Error:
            return False

    def _leave_out(self, path: str, why: object) -> None:
        message = self._left_out[path] = f"{os.path.join(self._root, path)!r} is left out: {why}"
        if message not in self._said:
            self._said.add(message)
            say(message)

    def _progress(self, done: int, total: int) -> None:
        if self._stopping.is_set():
            raise Error("the upload was interrupted")
        self._progressed_at = time.monotonic()
        if self._trouble == "away":
            self._trouble = ""
        if (
            self._finishing.is_set()
            and self._progressed_at - self._reported_at > PROGRESS_INTERVAL
            and done < total
        ):
            self._reported_at = self._progressed_at
            say(f"sent {done / 1e6:,.0f} of {total / 1e6:,.0f} MB")

    def _send(self, files: dict[str, Stamp]) -> Board:
        if not self.board:
            self.board = Board(
                self._connection, self._connection.post("/uploads", **self._request)["tensorboard"]
            )
            self._announce(self.board)
        self._sender = self._sender or Sender(self._courier, self.board.id, self._root, self._replace)
        self._sender.send(files, self._leave_out, self._progress)
        return self.board

    def _send_last_round(self) -> None:
        if self._sender:
            self._sender.forgive(self._left_out)
        self._left_out.clear()
        files = self._logs.search()
        self._connection.post(f"/uploads/{self._send(files).id}/finish")
        if self._left_out:
            raise Error(
                f"the upload lacks {len(self._left_out)} of the files, such as {min(self._left_out)!r}"
            )
        if not files:
            raise Error(f"{self._root!r} has no event files")

    def _run(self) -> None:
        rest = 0.0
        while not self._stopping.is_set():
            is_last = self._finishing.is_set()
            try:
                if is_last:
                    self._send_last_round()
                    self.failure = None
                    return
                self._send(self._logs.search() if self._trouble else self._logs.poll())
                rest, self._trouble = FOLLOW_INTERVAL, ""
            except Exception as caught:
                error = caught if isinstance(caught, Error) else Error(f"{type(caught).__name__}: {caught}")
                if is_last and not error.is_transient:
                    self.failure = error
                    return
                # A master that is away fails in several ways, and one line for the outage is enough.
                trouble = "away" if error.is_transient else str(error)
                if trouble != self._trouble:
                    say(f"{error}; trying again")
                self._trouble = trouble
                rest = min(2 * rest + 0.2, LONGEST_RETRY) if error.is_transient else REFUSAL_RETRY
            (self._stopping if is_last else self._finishing).wait(rest)
