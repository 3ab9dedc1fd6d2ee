from __future__ import annotations

import contextlib
import dataclasses
import html
import io
import time
import warnings
from collections.abc import Iterator, Sequence
from typing import IO, TYPE_CHECKING, Any

import urllib3.exceptions

from tbhub.connection import Connection
from tbhub.errors import Error

if TYPE_CHECKING:
    import pandas

STATISTICS = ("last", "min", "max")
BUFFER_BYTES = 1 << 18


@dataclasses.dataclass(frozen=True)
class Frame:
    """A board in a notebook's cell. Its address views that one board, and works for two hours."""

    url: str = dataclasses.field(repr=False)
    title: str
    height: int

    def _repr_html_(self) -> str:
        return (
            f'<iframe src="{html.escape(self.url)}" title="{html.escape(self.title)}" '
            'referrerpolicy="no-referrer" '
            f'style="width: 100%; height: {int(self.height)}px; border: 0"></iframe>'
        )


class Board:
    """A TensorBoard at a link that lasts."""

    def __init__(self, connection: Connection, fields: dict[str, Any]) -> None:
        self._connection = connection
        self._path = f"/tensorboards/{fields['id']}"
        self.id: str = fields["id"]
        self.name: str = fields["name"]
        self.url: str = fields["url"]

    def __repr__(self) -> str:
        return f"<Board {self.name} at {self.url}>"

    def runs(self, where: str | None = None, sort: str | None = None) -> pandas.DataFrame:
        """Returns a row for each run, with its hyperparameters and each tag's last, least and greatest value.

        The columns are `flags`, `hparams.NAME`, `TAG`, `min(TAG)` and `max(TAG)`, and the index is the run's
        name.
        """
        import pandas

        runs = self._connection.get(f"{self._path}/runs", where=where, sort=sort)["runs"]
        rows = [
            {
                "flags": " ".join(run["flags"]),
                **{f"hparams.{name}": value for name, value in run["hparams"].items()},
                **{
                    # NaN and the infinities come as text.
                    tag if statistic == "last" and tag != "flags" else f"{statistic}({tag})": float(
                        metric[statistic]
                    )
                    for tag, metric in run["metrics"].items()
                    for statistic in STATISTICS
                    if metric.get(statistic) is not None
                },
            }
            for run in runs
        ]
        return pandas.DataFrame(rows, index=pandas.Index([run["name"] for run in runs], name="run"))

    def scalars(
        self,
        tags: str | Sequence[str] = (),
        runs: str | Sequence[str] = (),
        where: str | None = None,
        superseded: bool = False,
    ) -> pandas.DataFrame:
        """Returns every point, exactly, in the columns `run`, `tag`, `step`, `wall_time` and `value`.

        `tags` and `runs` are names or globs. `superseded` adds the points that a resume replaced, and their
        column.
        """
        from tbhub.columns import read_frame

        with self._export(tags, runs, where, superseded, "columns") as stream:
            return read_frame(stream, superseded)

    @contextlib.contextmanager
    def _export(
        self,
        tags: str | Sequence[str],
        runs: str | Sequence[str],
        where: str | None,
        superseded: bool,
        form: str,
    ) -> Iterator[IO[bytes]]:
        fields = {"tag": tags or None, "run": runs or None, "where": where, "format": form}
        fields["superseded"] = str(superseded).lower()
        headers = {"Accept-Encoding": "identity"}
        with self._connection.request(
            "GET", f"{self._path}/scalars", params=fields, headers=headers, stream=True
        ) as reply:
            reply.raw.decode_content = True
            # A buffer reads once more after the last byte.
            reply.raw.auto_close = False
            try:
                yield io.BufferedReader(reply.raw, BUFFER_BYTES)
            except urllib3.exceptions.HTTPError as error:
                raise Error(f"the export broke off, and is incomplete: {error}", 0) from None

    def share(self, lifespan: str | None = None, *, view: str | None = None, description: str = "") -> str:
        """Returns a link with which anybody can view the board.

        `lifespan` is a time such as `30d`, or `forever` for a snapshot. `view` is the address of the board's
        page.
        """
        return str(
            self._connection.post(
                f"{self._path}/shares", lifespan=lifespan, view=view, description=description
            )["url"]
        )

    def show(self, *, height: int = 800, view: str | None = None) -> Frame:
        """Returns the board as a frame, which a notebook shows if it is a cell's last value."""
        return Frame(self._connection.post(f"{self._path}/frames", view=view)["url"], self.name, height)

    def snapshot(self, name: str | None = None) -> Board:
        """Returns a new board that never changes, once it has a whole copy of what this one shows."""
        made = self._connection.post(f"{self._path}/snapshots", name=name)
        path = f"/uploads/{made['tensorboard']['id']}"
        while made["state"] == "copying":
            time.sleep(0.2)
            made = self._connection.get(path)
        if made["state"] != "frozen":
            with contextlib.suppress(Error):
                self._connection.request("DELETE", path)
            raise Error(f"the snapshot has failed: {made['message']}")
        if made["message"]:
            warnings.warn(made["message"], stacklevel=2)
        return Board(self._connection, made["tensorboard"])
