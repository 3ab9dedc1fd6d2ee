"""The logins and pinned authorities on this machine, which the `tbhub` command shares."""

from __future__ import annotations

import dataclasses
import json
import os
import sys
import tempfile
from pathlib import Path


@dataclasses.dataclass
class Login:
    url: str
    token: str = dataclasses.field(repr=False)
    cert_file: str = ""


def state_folder() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "tbhub"


def pin_file(host: str, port: int) -> Path:
    return state_folder() / "authorities" / f"{host}_{port}.crt"


def write_privately(file: Path, text: str) -> None:
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=file.parent, delete=False) as draft:
        draft.write(text)
    os.replace(draft.name, file)


def save_login(login: Login) -> None:
    write_privately(state_folder() / "login.json", json.dumps(dataclasses.asdict(login)) + "\n")


def is_dev_running(folder: Path) -> bool:
    """A killed `tbhub dev` leaves its login file behind, but not its lock."""
    if sys.platform != "linux":
        return False
    import fcntl

    try:
        with open(folder / "lock", "rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def known_logins() -> list[Login]:
    """Returns the saved login, and then that of each `tbhub dev` that is running."""
    state = state_folder()
    devs = [state / "dev"]
    if (state / "last-dev").exists():
        devs.append(Path(os.fsdecode((state / "last-dev").read_bytes())))
    logins = []
    for file in [state / "login.json", *(dev / "dev.json" for dev in devs if is_dev_running(dev))]:
        try:
            saved = json.loads(file.read_bytes())
            logins.append(Login(saved["url"], saved["token"], saved.get("cert_file", "")))
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            continue
    return logins
