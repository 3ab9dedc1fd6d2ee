"""Shows that the simulation finds bugs: each is planted in a copy of a source file, and linked in."""

import json
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build/release"
BUGS = {
    "a cull goes by the leader's own activity alone": (
        "board_culling.cpp",
        "// Other masters' requests",
        "return cull(step, board);  // Other masters' requests",
    ),
    "a returning agent keeps its stale containers": (
        "agents.cpp",
        "!agent.allocation_ids.contains(id)",
        "false",
    ),
    "a request wakes a killed board": (
        "board_requests.cpp",
        "!step.policy.is_asleep(board)) return;",
        "board.exit_reason == ExitReason::None) return;",
    ),
    "a move leaves the old allocation routed": (
        "board_reports.cpp",
        '"Ready");\n      end_handover(step, board);',
        '"Ready");',
    ),
    "a new leader forgets idempotency keys": (
        "restore.cpp",
        "step.state.boards_by_launch_key[one.key] = board.id",
        "{}",
    ),
}


def build_with(folder, name, right, wrong):
    source = ROOT / "master/core/scheduler" / name
    text = source.read_text()
    assert text.count(right) == 1, f"{name} no longer has {right!r} once"
    (folder / name).write_text(text.replace(right, wrong))
    commands = json.loads((BUILD / "compile_commands.json").read_text())
    # The scheduler is one unit, a list of #include lines, so a copy of that stands in for the whole library.
    [entry] = [entry for entry in commands if "/master_core_scheduler.dir/" in entry["file"]]
    (folder / "unit.cpp").write_text(Path(entry["file"]).read_text().replace(str(source), str(folder / name)))
    compiler = shlex.split(entry["command"].partition(" -o ")[0])
    subprocess.run([*compiler, "-w", "-c", folder / "unit.cpp", "-o", folder / "bug.o"], check=True)
    steps = subprocess.check_output(["ninja", "-t", "commands", "-s", "simulation"], cwd=BUILD, text=True)
    linking = steps.replace(" -o simulation ", f" {folder}/bug.o -o {folder}/simulation ")
    subprocess.run(linking, shell=True, cwd=BUILD, check=True)
    return folder / "simulation"


def main():
    missed = 0
    for bug, edit in BUGS.items():
        with tempfile.TemporaryDirectory() as folder:
            result = subprocess.run(
                [build_with(Path(folder), *edit), "0", "1000"], capture_output=True, text=True
            )
        print(f"{bug}\n  {result.stdout.splitlines()[0]}", flush=True)
        missed += result.returncode != 1
    return missed


if __name__ == "__main__":
    sys.exit(main())
