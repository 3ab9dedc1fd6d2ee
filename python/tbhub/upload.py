from __future__ import annotations

import atexit
import os
import socket
import sys
import threading
import time
from typing import Any

from tbhub.board import Board
from tbhub.connection import Connection
from tbhub.errors import Error
from tbhub.local_logs import LocalLogs, Stamp
from tbhub.sender import Sender

FOLLOW_INTERVAL = 0.5
LONGEST_RETRY = 3.0
#: A refusal, such as a full quota, passes only when somebody acts.
REFUSAL_RETRY = 30.0
PROGRESS_INTERVAL = 5.0


def say(text: str) -> None:
    print(f"tbhub: {text}", file=sys.stderr, flush=True)


class Upload:
    """Sends a folder's logs on a thread of its own, until `finish` or the end of a `with` block.

    Nothing that goes wrong meanwhile reaches the training: it is said on standard error, and tried again.
    """

    def __init__(
        self, connection: Connection, folder: str, request: dict[str, Any], replace: bool, follow: bool
    ) -> None:
        self._connection = connection
        self._root = os.path.abspath(os.path.expanduser(folder))
        self._request = {"origin": f"{socket.gethostname()}:{self._root}", **request}
        self._replace = replace
        self._logs = LocalLogs(self._root, self._leave_out)
        self._sender: Sender | None = None
        self._progressed_at = self._reported_at = time.monotonic()
        self._finishing, self._stopping = threading.Event(), threading.Event()
        #: The board, once the master has answered.
        self.board: Board | None = None
        #: Why the upload is incomplete, after `finish`.
        self.failure: Error | None = Error(
            "the upload is not complete; sending the folder again resumes it", 0
        )
        self._left_out: dict[str, str] = {}
        if not follow:
            self._finishing.set()
        self._thread = threading.Thread(target=self._run, name="tbhub upload", daemon=True)
        self._thread.start()

    def __enter__(self) -> Upload:
        return self

    def __exit__(self, *_: object) -> None:
        self._finish_and_say()

    def _finish_at_exit(self) -> Upload:
        atexit.register(self._finish_and_say)
        return self

    def _finish_and_say(self) -> None:
        if self._thread.is_alive() and not self.finish():
            say(str(self.failure))

    def finish(self, patience: float = 30) -> bool:
        """Sends the rest, and returns whether the master has everything.

        It gives up after `patience` seconds without an acknowledgement.
        """
        atexit.unregister(self._finish_and_say)
        self._progressed_at = time.monotonic()
        self._finishing.set()
        try:
            while self._thread.is_alive() and time.monotonic() - self._progressed_at < patience:
                self._thread.join(0.1)
        finally:
            self._stopping.set()
        return self.failure is None

    def _leave_out(self, path: str, why: object) -> None:
        message = f"{os.path.join(self._root, path)!r} is left out: {why}"
        if self._left_out.get(path) != message:
            say(message)
        self._left_out[path] = message

    def _progress(self, done: int, total: int) -> None:
        if self._stopping.is_set():
            raise Error("the upload was interrupted")
        self._progressed_at = time.monotonic()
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
            say(f"uploading {self._root} to {self.board.url}")
        self._sender = self._sender or Sender(self._connection, self.board.id, self._root, self._replace)
        self._sender.send(files, self._leave_out, self._progress)
        return self.board

    def _run(self) -> None:
        rest, trouble = 0.0, ""
        while not self._stopping.is_set():
            is_last = self._finishing.is_set()
            try:
                board = self._send(self._logs.search() if is_last or trouble else self._logs.poll())
                if is_last:
                    self._connection.post(f"/uploads/{board.id}/finish")
                    self.failure = Error(next(iter(self._left_out.values()))) if self._left_out else None
                    return
                rest, trouble = FOLLOW_INTERVAL, ""
            except Exception as caught:
                error = caught if isinstance(caught, Error) else Error(f"{type(caught).__name__}: {caught}")
                if is_last and not error.is_transient:
                    self.failure = error
                    return
                # A master that is away fails in several ways, and one line for the outage is enough.
                if trouble != (trouble := "away" if error.is_transient else str(error)):
                    say(f"{error}; trying again")
                rest = min(2 * rest + 0.2, LONGEST_RETRY) if error.is_transient else REFUSAL_RETRY
            (self._stopping if is_last else self._finishing).wait(rest)
