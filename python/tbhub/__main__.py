"""The commands for machines that the `tbhub` program does not run on."""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import time

from tbhub import Board, Client, Error
from tbhub.connection import Connection
from tbhub.upload import LONGEST_WAIT, Upload

PASSED_ON = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2")


def parse(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m tbhub", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    login = commands.add_parser("login", help="log in to a master, and use it from now on")
    login.add_argument("master", nargs="?", metavar="URL")
    login.add_argument("-u", "--user", help="log in with this user's password")
    login.add_argument("--sso", action="store_true", help="log in by a code, in a browser on any machine")
    login.add_argument("--cert", metavar="FILE", help="a certificate to trust for this master")
    login.add_argument(
        "--fingerprint", default="", help="trust the cluster's own authority if it has this one"
    )
    upload = commands.add_parser(
        "upload",
        help="send a folder's logs, and print their link",
        epilog="A command after -- is run meanwhile.",
    )
    upload.add_argument("folder")
    upload.add_argument("--name", help="what the board is called; an upload of that name is added to")
    upload.add_argument("-w", "--workspace", help="let this workspace's members see it")
    upload.add_argument("-f", "--follow", action="store_true", help="keep sending until Ctrl-C")
    upload.add_argument(
        "--replace", action="store_true", help="overwrite event files that the local ones do not continue"
    )
    upload.add_argument("--json", action="store_true", help="print the board as JSON")
    export = commands.add_parser("export", help="print every point of a board's scalars")
    export.add_argument("board", help="a board's name, ID or link")
    export.add_argument("--run", action="append", default=[], metavar="GLOB")
    export.add_argument("--tag", action="append", default=[], metavar="GLOB")
    export.add_argument("--where", metavar="FILTER")
    export.add_argument("--format", choices=("csv", "jsonl"), default="csv")
    export.add_argument("--superseded", action="store_true", help="add the points that a resume replaced")
    for command in (upload, export):
        command.add_argument("-m", "--master", metavar="URL")
    return parser.parse_args(words)


def is_at_keyboard() -> bool:
    """Whether Ctrl-C reaches this program's children by itself."""
    if sys.platform == "win32":
        return True
    try:
        with open("/dev/tty") as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False


def train(command: list[str]) -> int:
    """Runs the command, passes signals on, and returns its exit code as a shell would."""
    children: list[subprocess.Popen[bytes]] = []

    def pass_on(number: int, _: object) -> None:
        name = signal.Signals(number).name
        if children and children[0].returncode is None:
            if name not in ("SIGINT", "SIGQUIT") or not is_at_keyboard():
                children[0].send_signal(number)
        elif not name.startswith("SIGUSR"):
            raise KeyboardInterrupt

    for name in PASSED_ON:
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
            signal.signal(getattr(signal, name), pass_on)
    try:
        children.append(subprocess.Popen(command, close_fds=False))
    except OSError as error:
        raise Error(f"cannot run {command[0]!r}: {error.strerror}") from None
    code = children[0].wait()
    return code if code >= 0 else 128 - code


def upload_folder(options: argparse.Namespace, training: list[str]) -> int:
    def announce(board: Board) -> None:
        fields = {"id": board.id, "name": board.name, "url": board.url}
        print(json.dumps({"tensorboard": fields}) if options.json else board.url, flush=True)

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    request = {"name": options.name, "workspace": options.workspace}
    follows = bool(training or options.follow)
    upload = Upload(
        Connection(options.master, None, None), options.folder, request, options.replace, follows, announce
    )
    code = 1
    with contextlib.suppress(KeyboardInterrupt), upload:
        if training:
            code = train(training)
        elif not follows and not upload.finish(LONGEST_WAIT):
            raise upload.failure or Error("the upload is not complete")
        while follows and not training:
            time.sleep(3600)
    return code if training else int(upload.failure is not None)


def main(words: list[str]) -> int:
    dashes = words.index("--") if "--" in words and words[0] == "upload" else len(words)
    options = parse(words[:dashes])
    if options.command == "upload":
        return upload_folder(options, words[dashes + 1 :])
    if options.command == "login":
        is_piped = options.user and not options.sso and not sys.stdin.isatty()
        password = sys.stdin.readline().rstrip("\r\n") if is_piped else None
        hub = Client(options.master, cert_file=options.cert)
        print(
            "Logged in as",
            hub.login(options.user, password, sso=options.sso, fingerprint=options.fingerprint),
        )
        return 0
    board = Client(options.master).board(options.board)
    with board._export(options.tag, options.run, options.where, options.superseded, options.format) as stream:
        shutil.copyfileobj(stream, sys.stdout.buffer)
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except Error as error:
        sys.exit(f"tbhub: {error}")
    except (KeyboardInterrupt, BrokenPipeError):
        sys.exit(1)
