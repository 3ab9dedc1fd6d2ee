"""Sends an upload what it lacks of a folder."""

from __future__ import annotations

import collections
import dataclasses
import json
import os
import zlib
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from typing import Any, BinaryIO

from tbhub.courier import THREADS, Courier
from tbhub.errors import Error
from tbhub.local_logs import Stamp, is_event_file

BATCH_BYTES = 8 << 20
BATCH_PIECES = 256
MAX_CONFLICTS = 8
#: A few refused files must not hold the others back, but a full disk refuses all.
MAX_REFUSALS = 16
#: These many bytes hold a record's time and checksum, and so show that a file has been rewritten in place.
TAIL_BYTES = 64
NOTHING = (0, 0)


def read_at(file: BinaryIO, offset: int, size: int) -> bytes:
    file.seek(offset)
    return file.read(size)


def tail_before(file: BinaryIO, end: int) -> bytes:
    return read_at(file, max(0, end - TAIL_BYTES), min(end, TAIL_BYTES))


def pack(data: bytes) -> bytes:
    """Returns gzip. The gzip module cannot use the largest hash table, which saves a tenth of the time."""
    packer = zlib.compressobj(level=1, wbits=16 + zlib.MAX_WBITS, memLevel=9)
    return packer.compress(data) + packer.flush()


@dataclasses.dataclass
class SentFile:
    """Compares one local file with what the master has of it.

    Each pair is a size and the checksum of that much.
    """

    stored: tuple[int, int] = NOTHING
    partial: tuple[int, int] = NOTHING
    #: The local file is known to begin like this, as long as it has that version and the tail before that
    #: place.
    known: tuple[tuple[int, int], object, bytes] | None = None
    handled: Stamp | None = None
    conflicts: int = 0

    def take(self, answer: dict[str, Any]) -> None:
        self.stored = answer["size"], answer["crc32"]
        self.partial = answer["partialSize"], answer["partialCrc32"]

    def begins_with(self, file: BinaryIO, version: object, prefix: tuple[int, int]) -> bool:
        if self.known == (prefix, version, tail_before(file, prefix[0])):
            return True
        size = crc = 0
        while piece := read_at(file, size, min(1 << 20, prefix[0] - size)):
            size, crc = size + len(piece), zlib.crc32(piece, crc)
        self.known = (size, crc), version, tail_before(file, size)
        return (size, crc) == prefix

    def next_piece(
        self, file: BinaryIO, path: str, stamp: Stamp, may_replace: bool, room: int
    ) -> tuple[dict[str, Any], bytes] | None:
        """Returns nothing once the master has all that `stamp` covers.

        A piece that is larger than `room` comes without its bytes.
        """
        now = Stamp.of(os.fstat(file.fileno()))
        piece: dict[str, Any] = {"path": path}
        version: object = now.inode if is_event_file(path) else stamp
        if is_event_file(path):
            piece["replace"] = not self.begins_with(file, version, self.stored)
            if piece["replace"] and (self.conflicts or not may_replace):
                raise Error(
                    "it is not a continuation of what the upload has under its name; "
                    "--replace overwrites that"
                )
            offset, crc = NOTHING if piece["replace"] else self.stored
        elif now.size != stamp.size:
            raise Error("it is still being written")
        elif 0 < self.partial[0] < stamp.size and self.begins_with(file, version, self.partial):
            piece["total"], (offset, crc) = stamp.size, self.partial
        else:
            is_stored = self.stored[0] == stamp.size and self.begins_with(file, version, self.stored)
            piece["total"], (offset, crc) = stamp.size, self.stored if is_stored else NOTHING
        size = min(BATCH_BYTES, stamp.size - offset)
        if size <= 0:
            return None
        piece |= {"offset": offset, "size": size, "crc32": crc}
        if size > room:
            return piece, b""
        data = read_at(file, offset, size)
        if len(data) != size:
            raise Error("it shrank while it was being sent")
        self.known = (offset + size, zlib.crc32(data, crc)), version, tail_before(file, offset + size)
        return piece, data


class Sender:
    def __init__(self, courier: Courier, upload_id: str, root: str, may_replace: bool) -> None:
        self.courier = courier
        self.path = f"/uploads/{upload_id}/files"
        self.root = root
        self.may_replace = may_replace
        self.files: dict[str, SentFile] = collections.defaultdict(SentFile)
        after, has_more = "", True
        while has_more:
            page = courier.connection.get(self.path, after=after)
            for file in page["files"]:
                after = file["path"]
                self.files[after].take(file)
            has_more = page["hasMore"]

    def send(
        self,
        found: dict[str, Stamp],
        leave_out: Callable[[str, object], None],
        progress: Callable[[int, int], None],
    ) -> None:
        """Returns once the master has acknowledged all that can be sent.

        After an error it can be called again.
        """
        queue = collections.deque(path for path in found if self.files[path].handled != found[path])
        done, total = 0, sum(max(0, found[path].size - self.files[path].stored[0]) for path in queue)
        refusals: list[str] = []
        under_way: collections.deque[tuple[list[dict[str, Any]], Future[Any]]] = collections.deque()
        while under_way or (queue and len(refusals) < MAX_REFUSALS):
            if queue and len(refusals) < MAX_REFUSALS and len(under_way) <= THREADS:
                pieces, packed = self.fill_batch(queue, found, leave_out)
                if pieces:
                    head = json.dumps({"pieces": pieces}, ensure_ascii=False).encode()
                    under_way.append((pieces, self.courier.post(self.path, b"".join([head, b"\n", *packed]))))
                continue
            pieces, reply = under_way.popleft()
            answers = reply.result()["files"]
            for piece, answer in zip(pieces, answers):
                file = self.files[piece["path"]]
                file.take(answer)
                # A file's first piece proves nothing, because it may undo another client's.
                if piece["offset"] or not answer["stored"]:
                    file.conflicts = 0 if answer["stored"] else file.conflicts + 1
                if answer["refusal"] or file.conflicts > MAX_CONFLICTS:
                    file.conflicts = 0
                    why = answer["refusal"] or "another client keeps changing it"
                    refusals.append(f"{piece['path']} was not stored: {why}")
                    continue
                done += piece["size"] if answer["stored"] else 0
                queue.append(piece["path"])
            progress(done, total)
        if refusals:
            raise Error(refusals[0])

    def forgive(self, paths: Iterable[str]) -> None:
        """Has the next call of `send` try these files again, though they have not changed."""
        for path in paths:
            self.files[path].handled = None

    def fill_batch(
        self, queue: collections.deque[str], found: dict[str, Stamp], leave_out: Callable[[str, object], None]
    ) -> tuple[list[dict[str, Any]], list[bytes]]:
        pieces: list[dict[str, Any]] = []
        packed, room = [], BATCH_BYTES
        while queue and room and len(pieces) < BATCH_PIECES:
            path, sent, following = queue[0], self.files[queue[0]], None
            try:
                with open(os.path.join(self.root, path), "rb") as file:
                    following = sent.next_piece(file, path, found[path], self.may_replace, room)
            except FileNotFoundError:
                pass
            except (OSError, Error) as error:
                leave_out(path, error)
            if following and following[0]["size"] > room:
                break
            queue.popleft()
            if not following:
                sent.handled, sent.conflicts = found[path], 0
                continue
            piece, data = following
            room -= len(data)
            packed.append(pack(data))
            pieces.append({**piece, "packedSize": len(packed[-1])})
        return pieces, packed
