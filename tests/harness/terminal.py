"""Runs a command at a terminal, and answers its prompts as a person would."""

import contextlib
import os
import pty
import re
import subprocess


def at_terminal(command, answers, **options):
    """`answers` maps a pattern for a prompt to what is typed. Returns the exit code and the output."""
    ours, theirs = pty.openpty()
    process = subprocess.Popen(
        ["setsid", "--ctty", "--wait", *map(str, command)],
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        **options,
    )
    os.close(theirs)
    shown = b""
    try:
        # The read fails once the command has closed the terminal.
        with contextlib.suppress(OSError):
            while piece := os.read(ours, 65536):
                shown += piece
                line = shown.rpartition(b"\n")[2].decode(errors="replace")
                for prompt, answer in answers.items():
                    if re.search(prompt, line):
                        os.write(ours, f"{answer}\n".encode())
                        break
        return process.wait(), shown.decode().replace("\r", "")
    finally:
        process.kill()
        os.close(ours)
