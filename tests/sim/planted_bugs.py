"""Shows that the simulation finds bugs: each is planted in a copy of a source file, and linked in.

With words as arguments, it plants only the bugs whose names hold them.
"""

import json
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build/release"
SCHEDULER = "master/core/scheduler"
LIFECYCLE = "agent/allocation/lifecycle"
# For each bug: its file, the right text, the wrong text, and words from the promise that it must break.
BUGS = {
    "a cull goes by the leader's own activity alone": (
        f"{SCHEDULER}/board_culling.cpp",
        "// Other masters' requests",
        "return cull(step, board);  // Other masters' requests",
        "never culled",
    ),
    "a returning agent keeps its stale containers": (
        f"{SCHEDULER}/agents.cpp",
        "!agent.board_allocation_ids.contains(id)",
        "false",
        "leaked",
    ),
    "a request wakes a killed board": (
        f"{SCHEDULER}/board_requests.cpp",
        "!step.policy.is_asleep(board)) return;",
        "board.exit_reason == ExitReason::None) return;",
        "stays dead",
    ),
    "a move leaves the old allocation routed": (
        f"{SCHEDULER}/board_reports.cpp",
        "end_handover(step, board);\n      schedule_culling",
        "schedule_culling",
        "one routed allocation",
    ),
    "a new leader forgets idempotency keys": (
        f"{SCHEDULER}/restore.cpp",
        "step.state.boards_by_launch_key[one.key] = board.id",
        "{}",
        "CHECK",
    ),
    "a waking board is not held to its quota": (
        f"{SCHEDULER}/board_requests.cpp",
        "require_may_run(step, board, false);",
        "",
        "quota",
    ),
    "jobs do not count against the memory quota": (
        f"{SCHEDULER}/quotas.cpp",
        "memory_of_jobs += job.spec->total_memory();",
        "",
        "quota",
    ),
    "a job is placed on CPUs that are taken": (
        f"{SCHEDULER}/job_fit.cpp",
        "space.millicpus -= agent.reserved_millicpus;",
        "",
        "overfull",
    ),
    "a rank starts before its peers are prepared": (
        f"{SCHEDULER}/job_order.cpp",
        "std::ranges::all_of(job.allocations, is_prepared)",
        "is_prepared(rank)",
        "all ranks are prepared",
    ),
    "a job succeeds with its first rank": (
        f"{SCHEDULER}/job_lifecycle.cpp",
        "std::ranges::all_of(job.allocations, is_done)",
        "true",
        "succeeds only when",
    ),
    "a prepared rank is not stored": (
        f"{SCHEDULER}/job_lifecycle.cpp",
        "rank.port = report.port;\n    step.outcome.changed_tasks.insert(job.id);",
        "rank.port = report.port;",
        "every change is stored",
    ),
    "a rank's record is not synced before its start": (
        f"{LIFECYCLE}/lifecycle.cpp",
        ".is_durable = kind_ == Kind::Rank",
        ".is_durable = false",
        "never runs twice",
    ),
    "a rank starts before its record is saved": (
        f"{LIFECYCLE}/lifecycle.cpp",
        "action::Save{.record = record_, .is_durable = kind_ == Kind::Rank},\n"
        "                action::Start{}",
        "action::Start{}, action::Save{.record = record_, .is_durable = kind_ == Kind::Rank}",
        "never runs twice",
    ),
    "a rank whose record is lost is started anew": (
        f"{LIFECYCLE}/lifecycle.cpp",
        'Record{.exit = Exit{ExitCause::Crashed, "its agent has lost its record"}}',
        "Record{}",
        "never runs twice",
    ),
    "an interrupted start is never taken up again": (
        f"{LIFECYCLE}/lifecycle.cpp",
        "return is_unstarted_ ? prepare() : watch(now);",
        "return watch(now);",
        "converges",
    ),
    "a container is removed before its exit is saved": (
        f"{LIFECYCLE}/lifecycle.cpp",
        "{action::Save{.record = record_, .is_optional = true}, action::Remove{}}",
        "{action::Remove{}, action::Save{.record = record_, .is_optional = true}}",
        "outlasts restarts",
    ),
    "a removal that failed is not retried": (
        f"{LIFECYCLE}/lifecycle.cpp",
        "if (failure_) return retry(action::Remove{}, now);",
        "",
        "leaked",
    ),
    "a rank's failed upload goes unnoticed": (
        f"{LIFECYCLE}/lifecycle.cpp",
        "if (!failure_) return report_exit();",
        "return report_exit();",
        "uploaded",
    ),
}


def build_with(folder, path, right, wrong):
    source = ROOT / path
    name = source.name
    text = source.read_text()
    assert text.count(right) == 1, f"{name} no longer has {right!r} once"
    (folder / name).write_text(text.replace(right, wrong))
    commands = json.loads((BUILD / "compile_commands.json").read_text())
    # A library is one unit, a list of #include lines, so a copy of that list stands in for all of it.
    library = str(Path(path).parent).replace("/", "_")
    [entry] = [entry for entry in commands if f"/{library}.dir/" in entry["file"]]
    (folder / "unit.cpp").write_text(Path(entry["file"]).read_text().replace(str(source), str(folder / name)))
    compiler = shlex.split(entry["command"].partition(" -o ")[0])
    subprocess.run([*compiler, "-w", "-O0", "-c", folder / "unit.cpp", "-o", folder / "bug.o"], check=True)
    steps = subprocess.check_output(["ninja", "-t", "commands", "-s", "simulation"], cwd=BUILD, text=True)
    linking = steps.replace(" -o simulation ", f" {folder}/bug.o -o {folder}/simulation ")
    subprocess.run(linking, shell=True, cwd=BUILD, check=True)
    return folder / "simulation"


def main():
    missed = 0
    for bug, (*edit, promise) in BUGS.items():
        if not all(word in bug for word in sys.argv[1:]):
            continue
        with tempfile.TemporaryDirectory() as folder:
            result = subprocess.run(
                [build_with(Path(folder), *edit), "0", "1000"], capture_output=True, text=True
            )
        is_caught = result.returncode == 1 and promise in result.stdout
        print(f"{bug}{'' if is_caught else ': MISSED'}\n  {result.stdout.splitlines()[0]}", flush=True)
        missed += not is_caught
    return missed


if __name__ == "__main__":
    sys.exit(main())
