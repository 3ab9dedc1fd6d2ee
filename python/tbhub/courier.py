from __future__ import annotations

import queue
import threading
from concurrent.futures import Future
from typing import Any

from tbhub.connection import Connection

THREADS = 2


class Courier:
    """Posts batches while the next is being packed. Unlike an executor, it still works while Python exits."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.waiting: queue.SimpleQueue[tuple[str, bytes, Future[Any]] | None] = queue.SimpleQueue()
        for _ in range(THREADS):
            threading.Thread(target=self.run, name="tbhub batches", daemon=True).start()

    def post(self, path: str, body: bytes) -> Future[Any]:
        answer: Future[Any] = Future()
        self.waiting.put((path, body, answer))
        return answer

    def close(self) -> None:
        for _ in range(THREADS):
            self.waiting.put(None)

    def run(self) -> None:
        for path, body, answer in iter(self.waiting.get, None):
            try:
                answer.set_result(self.connection.request("POST", path, data=body).json())
            except Exception as error:
                answer.set_exception(error)
