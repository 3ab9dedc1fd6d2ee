"""Gives TensorBoard's plugins the board's data. The agent's data server knows every record's place and every
scalar's value; other records are read here, from the board's tree, and converted by TensorBoard's own code.
"""

from __future__ import annotations

import base64
import contextlib
import http.client
import json
import os
import socket
import threading
import time
import urllib.parse
from typing import Any, Callable, Dict, Iterator

import hparams_columns
from tensorboard import data_compat, dataclass_compat, errors
from tensorboard.compat.proto import event_pb2, summary_pb2
from tensorboard.data import provider
from tensorboard.util import tensor_util

SCALARS = summary_pb2.DATA_CLASS_SCALAR
TENSORS = summary_pb2.DATA_CLASS_TENSOR
BLOBS = summary_pb2.DATA_CLASS_BLOB_SEQUENCE
# These plugins' records are not summaries, so the index has the position of the whole event.
EVENT_PLUGINS = ("graphs", "graph_tagged_run_metadata")
# The agent restarts a data server at once, but the agent may itself be restarting.
TIMEOUT_SECONDS = 60
REDIAL_SECONDS = 0.05

ByRunAndTag = Dict[str, Dict[str, Any]]


def convert(found: ByRunAndTag, change: Callable[[str, str, Any], Any]) -> ByRunAndTag:
    return {run: {tag: change(run, tag, item) for tag, item in tags.items()} for run, tags in found.items()}


class IndexProvider(provider.DataProvider):  # type: ignore[misc]
    def __init__(self, data_socket: str, logdir: str) -> None:
        self._socket = data_socket
        self._logdir = logdir
        self._thread = threading.local()

    @contextlib.contextmanager
    def sampling(self, is_on: bool) -> Iterator[None]:
        """Turns sampling off for a download, for which a plugin asks for the same sample as for a chart."""
        self._thread.reads_all = not is_on
        try:
            yield
        finally:
            self._thread.reads_all = False

    def _post(self, route: str, body: str) -> Any:
        connection = http.client.HTTPConnection("data-server")
        with socket.socket(socket.AF_UNIX) as connection.sock:
            connection.sock.settimeout(TIMEOUT_SECONDS)
            connection.sock.connect(self._socket)
            connection.request("POST", f"/provider/{route}", body)
            with connection.getresponse() as response:
                reply = json.load(response)
        if response.status != 200:
            raise RuntimeError(reply["error"]["error"])
        return reply

    def _ask(self, route: str, **fields: Any) -> Any:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while True:
            try:
                return self._post(route, json.dumps(fields, default=list))
            except (ConnectionError, FileNotFoundError, BlockingIOError, http.client.IncompleteRead):
                if time.monotonic() > deadline:
                    raise
            time.sleep(REDIAL_SECONDS)

    def _choose(self, route: str, data_class: int, plugin: str, chosen: Any, **fields: Any) -> ByRunAndTag:
        runs, tags = (chosen.runs, chosen.tags) if chosen else (None, None)
        found: ByRunAndTag = self._ask(
            route, **{"class": data_class}, plugin=plugin, runs=runs, tags=tags, **fields
        )
        return found

    def _list(self, data_class: int, plugin: str, chosen: Any, series_type: Any) -> ByRunAndTag:
        def describe(_run: str, _tag: str, row: list[Any]) -> Any:
            step, wall_time, blob_count, content, display_name, description = row
            return series_type(
                max_step=step,
                max_wall_time=float(wall_time),
                plugin_content=base64.b64decode(content),
                display_name=display_name,
                description=description,
                **({"max_length": blob_count} if data_class == BLOBS else {}),
            )

        return convert(self._choose("list", data_class, plugin, chosen), describe)

    def _read(self, data_class: int, plugin: str, chosen: Any, limit: int | None) -> ByRunAndTag:
        reads_all = getattr(self._thread, "reads_all", False)
        return self._choose("read", data_class, plugin, chosen, limit=None if reads_all else limit)

    def _array(self, plugin: str, tag: str, path: str, offset: int, length: int) -> Any:
        """Returns the record's tensor, or None if the record is bad or its file has just been replaced."""
        event = event_pb2.Event()
        # A record may omit the plugin that an earlier record named.
        known = {tag: summary_pb2.SummaryMetadata(plugin_data={"plugin_name": plugin})}
        with contextlib.suppress(Exception):
            with open(
                os.path.join(os.fsencode(self._logdir), urllib.parse.unquote_to_bytes(path)), "rb"
            ) as file:
                record = os.pread(file.fileno(), length, offset)
            if plugin in EVENT_PLUGINS:
                event.ParseFromString(record)
            else:
                event.summary.value.add().ParseFromString(record)
                event.summary.value[0].tag = event.summary.value[0].tag or event.summary.value[0].node_name
            [value] = dataclass_compat.migrate_event(data_compat.migrate_event(event), known)[
                -1
            ].summary.value
            if value.tag == tag:
                return tensor_util.make_ndarray(value.tensor)
        return None

    def experiment_metadata(self, ctx: Any = None, *, experiment_id: str) -> Any:
        return provider.ExperimentMetadata(data_location=self._logdir)

    def list_plugins(self, ctx: Any = None, *, experiment_id: str) -> Any:
        return self._ask("plugins")

    def list_runs(self, ctx: Any = None, *, experiment_id: str) -> list[Any]:
        return [provider.Run(name, name, float(start)) for name, start in self._ask("runs").items()]

    def list_scalars(
        self, ctx: Any = None, *, experiment_id: str, plugin_name: str, run_tag_filter: Any = None
    ) -> ByRunAndTag:
        return self._list(SCALARS, plugin_name, run_tag_filter, provider.ScalarTimeSeries)

    def list_tensors(
        self, ctx: Any = None, *, experiment_id: str, plugin_name: str, run_tag_filter: Any = None
    ) -> ByRunAndTag:
        if plugin_name != "hparams":
            return self._list(TENSORS, plugin_name, run_tag_filter, provider.TensorTimeSeries)
        every = self._list(TENSORS, plugin_name, None, provider.TensorTimeSeries)
        return hparams_columns.choose(every, run_tag_filter or provider.RunTagFilter())

    def list_blob_sequences(
        self, ctx: Any = None, *, experiment_id: str, plugin_name: str, run_tag_filter: Any = None
    ) -> ByRunAndTag:
        return self._list(BLOBS, plugin_name, run_tag_filter, provider.BlobSequenceTimeSeries)

    def read_scalars(
        self,
        ctx: Any = None,
        *,
        experiment_id: str,
        plugin_name: str,
        downsample: int | None = None,
        run_tag_filter: Any = None,
    ) -> ByRunAndTag:
        def points(_run: str, _tag: str, rows: list[Any]) -> list[Any]:
            # NaN and the infinities come as text.
            return [
                provider.ScalarDatum(step, at, float(x) if isinstance(x, str) else x) for at, step, x in rows
            ]

        return convert(self._read(SCALARS, plugin_name, run_tag_filter, downsample), points)

    def read_last_scalars(
        self, ctx: Any = None, *, experiment_id: str, plugin_name: str, run_tag_filter: Any = None
    ) -> ByRunAndTag:
        found = self.read_scalars(
            experiment_id=experiment_id, plugin_name=plugin_name, downsample=1, run_tag_filter=run_tag_filter
        )
        return convert(found, lambda _run, _tag, points: points[-1])

    def read_tensors(
        self,
        ctx: Any = None,
        *,
        experiment_id: str,
        plugin_name: str,
        downsample: int | None = None,
        run_tag_filter: Any = None,
    ) -> ByRunAndTag:
        def tensors(_run: str, tag: str, rows: list[Any]) -> list[Any]:
            arrays = ((step, at, self._array(plugin_name, tag, *place)) for at, step, *place, _ in rows)
            return [provider.TensorDatum(step, at, array) for step, at, array in arrays if array is not None]

        return convert(self._read(TENSORS, plugin_name, run_tag_filter, downsample), tensors)

    def read_blob_sequences(
        self,
        ctx: Any = None,
        *,
        experiment_id: str,
        plugin_name: str,
        downsample: int | None = None,
        run_tag_filter: Any = None,
    ) -> ByRunAndTag:
        def reference(*key: Any) -> Any:
            # The page puts a key into URLs as it is.
            return provider.BlobReference(
                base64.urlsafe_b64encode(json.dumps(key).encode()).decode().rstrip("=")
            )

        def sequences(run: str, tag: str, rows: list[Any]) -> list[Any]:
            return [
                provider.BlobSequenceDatum(
                    step,
                    at,
                    tuple(reference(plugin_name, run, tag, step, at, offset, n) for n in range(count)),
                )
                for at, step, _path, offset, _length, count in rows
            ]

        return convert(self._read(BLOBS, plugin_name, run_tag_filter, downsample), sequences)

    def read_blob(self, ctx: Any = None, *, blob_key: str) -> Any:
        """A viewer can send any key, so a key only chooses among the records that the data server names."""
        try:
            plugin, run, tag, step, at, offset, number = json.loads(base64.urlsafe_b64decode(blob_key + "=="))
            found = self._choose(
                "read", BLOBS, str(plugin), provider.RunTagFilter([run], [tag]), limit=None, step=int(step)
            )
            place = next(row[2:5] for row in found[run][tag] if (row[0], row[3]) == (at, offset))
            blob = self._array(plugin, tag, *place).reshape(-1)[number]
        except (ValueError, TypeError, LookupError, StopIteration, AttributeError):
            raise errors.NotFoundError("the logs hold no such record; load the page again") from None
        return blob
