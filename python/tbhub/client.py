from __future__ import annotations

import os
import re
import warnings

from tbhub.board import Board
from tbhub.connection import Connection
from tbhub.errors import Error
from tbhub.login import log_in
from tbhub.upload import LONGEST_WAIT, Upload

UUID = re.compile("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def source_of(place: str | os.PathLike[str]) -> dict[str, object]:
    text = os.fspath(place)
    # On Windows, a path that begins with a slash is the cluster's.
    uri = text if "://" in text or text.startswith("/") else os.path.abspath(os.path.expanduser(text))
    return {"uri": uri, "glob": bool(re.search(r"[*?\[]", text)) and not os.path.exists(uri)}


class Client:
    """A user's way to one cluster.

    The master and the login come from the arguments, from `TBHUB_MASTER` and `TBHUB_TOKEN`, from the saved
    login, or from a running `tbhub dev`, in that order.
    """

    def __init__(
        self, master: str | None = None, token: str | None = None, cert_file: str | None = None
    ) -> None:
        self._connection = Connection(master, token, cert_file)

    def login(
        self,
        user: str | None = None,
        password: str | None = None,
        *,
        sso: bool = False,
        fingerprint: str = "",
    ) -> str:
        """Logs in by a password or by a code, asks for what is missing, and returns the user's name.

        The login is saved for later programs and for the `tbhub` command.
        """
        return log_in(self._connection, user, password, sso, fingerprint)

    def start(
        self,
        *sources: str | os.PathLike[str],
        name: str | None = None,
        workspace: str | None = None,
        **config: object,
    ) -> Board:
        """Returns a board on folders or buckets that the cluster can read.

        The same call returns the same board.
        """
        request = {"name": name, "workspace": workspace, "config": config, "reuse": True}
        reply = self._connection.post("/tensorboards", sources=[source_of(one) for one in sources], **request)
        for warning in reply["sourceWarnings"]:
            warnings.warn(warning, stacklevel=2)
        return Board(self._connection, reply["tensorboard"])

    def board(self, reference: str) -> Board:
        """Returns the board with this name, ID or link. Your own boards come before other people's."""
        found = UUID.search(reference) if reference.startswith("http") else UUID.fullmatch(reference.lower())
        if found:
            return Board(self._connection, self._connection.get(f"/tensorboards/{found[0]}")["tensorboard"])
        listed = self._connection.get("/tensorboards", search=reference.partition(" ")[0])["tensorboards"]
        named = [board for board in listed if board["name"].lower() == reference.lower()]
        own_id = self._connection.get("/me")["user"]["id"]
        named = [board for board in named if board["userId"] == own_id] or named
        if len(named) != 1:
            raise Error(
                f"{'several boards have' if named else 'no board has'} the name {reference!r}; give an ID",
                404,
            )
        return Board(self._connection, named[0])

    def upload(
        self,
        folder: str | os.PathLike[str],
        name: str | None = None,
        *,
        workspace: str | None = None,
        replace: bool = False,
    ) -> Board:
        """Sends what is new of a folder's logs, and returns their board once tbhub has all of them."""
        upload = Upload(
            self._connection, folder, {"name": name, "workspace": workspace}, replace, follow=False
        )
        if not upload.finish(LONGEST_WAIT) or not upload.board:
            raise upload.failure or Error("the upload is not complete")
        return upload.board

    def uploading(
        self,
        folder: str | os.PathLike[str],
        name: str | None = None,
        *,
        workspace: str | None = None,
        replace: bool = False,
    ) -> Upload:
        """Begins to send a folder's logs in the background, until the `with` block or the program ends."""
        return Upload(self._connection, folder, {"name": name, "workspace": workspace}, replace, follow=True)
