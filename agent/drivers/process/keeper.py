"""Runs one rank of a job as a plain process, and outlives the agent.

Usage: keeper.py FOLDER, with the order as JSON on descriptor 3. In FOLDER it leaves the link `pid`, the
command's lines with their times in `printed`, then `printed.1` and so on, and last its exit code in `code`.
SIGTERM is passed on, and SIGUSR1 kills.
"""

from __future__ import annotations

import contextlib
import ctypes
import json
import os
import select
import signal
import stat
import sys
import time
from pathlib import Path
from typing import Any, NoReturn

LOGS = "/tmp/tensorboard"
# Python makes sockets in TMPDIR, whose paths hold only 107 bytes.
SCRATCH = "/tmp/tbhub-scratch"
SHARED_MEMORY = "/dev/shm"
MAX_LINE_BYTES = 16384
OUTPUT_FILE_BYTES = 24 << 20
WRITEBACK_BYTES = 256 << 10
PIPE_BYTES = 65536
GATHER_SECONDS = 0.01
CLONE_NEWNS, CLONE_NEWUSER = 0x20000, 0x10000000
MS_BIND, MS_REC, MS_SLAVE = 0x1000, 0x4000, 0x80000
PR_SET_PDEATHSIG, PR_SET_CHILD_SUBREAPER, PR_SET_NO_NEW_PRIVS = 1, 36, 38
SYNC_FILE_RANGE_WRITE = 2
SIGNALS = {signal.SIGTERM, signal.SIGUSR1, signal.SIGCHLD}

libc = ctypes.CDLL(None, use_errno=True)


def check(result: int) -> None:
    if result != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def mount(source: str, target: str, flags: int, tmpfs_mode: str = "") -> None:
    kind, options = (b"tmpfs", f"mode={tmpfs_mode}".encode()) if tmpfs_mode else (None, None)
    check(libc.mount(os.fsencode(source), os.fsencode(target), kind, ctypes.c_ulong(flags), options))


def have_own_mounts() -> None:
    uid, gid = os.getuid(), os.getgid()
    check(libc.unshare(CLONE_NEWNS | (CLONE_NEWUSER if uid else 0)))
    if uid:
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{uid} {uid} 1")
        Path("/proc/self/gid_map").write_text(f"{gid} {gid} 1")
    mount("none", "/", MS_REC | MS_SLAVE)


def is_closed(folder: Path, order: dict[str, Any]) -> bool:
    status = folder.stat()
    is_member = status.st_gid in [order["gid"], *order["groups"]]
    shift = 6 if status.st_uid == order["uid"] else 3 if is_member else 0
    return not status.st_mode >> shift & 1


def arrange_mounts(order: dict[str, Any], scratch: Path) -> None:
    """Mounts its logs. A folder that its user may not enter is replaced by one with only the job's paths."""
    have_own_mounts()
    opened = {Path(path): os.open(path, os.O_PATH) for path in sorted(order["paths"])}
    covered: list[Path] = []
    for path, descriptor in opened.items():
        for parent in list(path.parents)[-2::-1]:
            if not parent.exists():
                parent.mkdir()
            elif is_closed(parent, order):
                mount("none", str(parent), 0, "755")
                covered.append(parent)
        if set(covered) & set(path.parents) and not path.exists():
            path.mkdir() if stat.S_ISDIR(os.fstat(descriptor).st_mode) else path.touch()
            mount(f"/proc/self/fd/{descriptor}", str(path), MS_BIND | MS_REC)
    # MindSpore's profiler gives its shared memory the same name in every job.
    if not any(Path(SHARED_MEMORY) in (path, *path.parents) for path in opened):
        mount("none", SHARED_MEMORY, 0, "1777")
    for source, name in ((order["logs"], LOGS), (scratch, SCRATCH)):
        with contextlib.suppress(FileExistsError):
            os.mkdir(name)
        target = os.open(name, os.O_DIRECTORY | os.O_NOFOLLOW)
        mount(str(source), f"/proc/self/fd/{target}", MS_BIND)


def become_command(order: dict[str, Any], scratch: Path, output: int) -> NoReturn:
    try:
        os.dup2(output, 1)
        os.dup2(output, 2)
        os.setpgid(0, 0)
        os.umask(0o022)
        variables = dict(variable.split("=", 1) for variable in order["environment"])
        variables["TMPDIR"] = str(scratch)
        try:
            arrange_mounts(order, scratch)
            variables["TMPDIR"] = SCRATCH
        except OSError as error:
            print(f"{LOGS} is not collected here ({error}); write to $PAI_OUTPUT_TENSORBOARD", flush=True)
        if os.getuid() != order["uid"]:
            variables["HOME"] = str(scratch)
            os.setgroups(order["groups"])
            os.setgid(order["gid"])
            os.setuid(order["uid"])
        libc.prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
        libc.prctl(PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
        os.chdir(order["work_dir"] or scratch)
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, [])
        os.execvpe(order["command"][0], order["command"], variables)
    except (OSError, ValueError) as error:
        print(f"cannot run {order['command'][0]} as user ID {order['uid']}: {error}", flush=True)
    finally:
        os._exit(127)


class Output:
    """Of its files it keeps the first and the last two."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.file = path.open("ab")
        self.number = 0
        self.pending = b""
        self.micros = 0

    def feed(self, chunk: bytes) -> None:
        *lines, self.pending = (self.pending + chunk).split(b"\n")
        if len(self.pending) > MAX_LINE_BYTES:
            lines.append(self.pending)
            self.pending = b""
        # The agent resumes after a time, so no two lines share one.
        first = max(self.micros + 1, time.time_ns() // 1000)
        self.micros = first + len(lines) - 1
        # A full disk is no reason to lose the job.
        with contextlib.suppress(OSError):
            old_size = self.file.tell()
            self.file.write(b"".join([b"%d %s\n" % numbered for numbered in enumerate(lines, first)]))
            self.file.flush()
            self.start_writeback(old_size)
            if self.file.tell() >= OUTPUT_FILE_BYTES:
                self.begin_next_file()

    def start_writeback(self, old_size: int) -> None:
        """Writes out the blocks that are full, since the kernel's own bursts hold up everybody's commits."""
        begin, end = (size - size % WRITEBACK_BYTES for size in (old_size, self.file.tell()))
        if end > begin:
            offset, length = ctypes.c_int64(begin), ctypes.c_int64(end - begin)
            libc.sync_file_range(self.file.fileno(), offset, length, SYNC_FILE_RANGE_WRITE)

    def begin_next_file(self) -> None:
        full, self.file = self.file, self.path.with_suffix(f".{self.number + 1}").open("ab")
        self.number += 1
        full.close()
        self.path.with_suffix(f".{self.number - 2}").unlink(missing_ok=True)

    def close(self) -> None:
        self.feed(b"\n" if self.pending else b"")
        with contextlib.suppress(OSError):
            self.file.close()


def kill_descendants() -> None:
    """Orphans become our children, so this ends with the last of them."""
    with contextlib.suppress(ChildProcessError):
        while True:
            os.waitpid(-1, os.WNOHANG)
            for status in Path("/proc").glob("[0-9]*/stat"):
                with contextlib.suppress(OSError):
                    if int(status.read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                        os.kill(int(status.parent.name), signal.SIGKILL)
            os.wait()


def watch(child: int, printed: int, output: Output) -> int:
    signals, signalling = os.pipe2(os.O_NONBLOCK)
    for number in SIGNALS:
        signal.signal(number, lambda *_: None)
    signal.set_wakeup_fd(signalling)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, SIGNALS)
    while True:
        ready, _, _ = select.select([printed, signals], [], [])
        if printed in ready:
            output.feed(chunk := os.read(printed, PIPE_BYTES))
            # Waking for each line of a command that prints fast would take a core.
            if len(chunk) < PIPE_BYTES // 2:
                time.sleep(GATHER_SECONDS)
        for received in os.read(signals, 256) if signals in ready else b"":
            if received != signal.SIGCHLD:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(child, signal.SIGTERM if received == signal.SIGTERM else signal.SIGKILL)
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == child:
                return 128 + os.WTERMSIG(ended[1]) if os.WIFSIGNALED(ended[1]) else os.WEXITSTATUS(ended[1])


def main(folder: Path) -> None:
    with open(3, "rb") as file:
        order = json.load(file)
    scratch = folder / "tmp"
    scratch.mkdir(exist_ok=True)
    os.chown(scratch, order["uid"], -1)
    order["paths"].append(str(scratch))
    signal.pthread_sigmask(signal.SIG_BLOCK, SIGNALS)
    # This fails for a second keeper, so the command runs once.
    os.symlink(str(os.getpid()), folder / "pid")
    libc.prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    output = Output(folder / "printed")
    printed, printing = os.pipe()
    child = os.fork()
    if child == 0:
        become_command(order, scratch, printing)
    with contextlib.suppress(OSError):
        os.setpgid(child, child)
    code = watch(child, printed, output)
    kill_descendants()
    while select.select([printed], [], [], 0)[0]:
        output.feed(os.read(printed, PIPE_BYTES))
    output.close()
    (folder / "code").write_text(str(code))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
