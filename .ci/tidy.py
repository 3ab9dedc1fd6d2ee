"""Runs clang-tidy on every C++ file of a finished build, except those that passed before unchanged.

Much of its time goes into library headers, so the files of a program, or else of a target, are checked
together. They are copied into one file, because several checks pass over whatever a unity build's #include
brings in.

Usage: tidy.py CLANG_TIDY BUILD_FOLDER [FOLDER...]

With folders, it checks only the source files below them.
"""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PASSES = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "tbhub" / "tidy"
PROGRAMS = ("master", "agent", "cli")
# Holds no code of ours.
SKIPPED = ROOT / "common/http/boost_sources.cpp"


@dataclass
class Batch:
    flags: list[str] = field(default_factory=list)
    sources: list[Path] = field(default_factory=list)
    # Every file that the compiler read for them.
    inputs: set[Path] = field(default_factory=set)


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@functools.cache
def digest_of(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def read_inputs(build: Path) -> dict[Path, list[Path]]:
    """What Ninja recorded, by the file that was compiled."""
    resolve = functools.cache(lambda name: (build / name.strip()).resolve())
    blocks = output_of("ninja", "-C", build, "-t", "deps").split("\n\n")
    lists = [[resolve(line) for line in block.splitlines()[1:]] for block in blocks]
    return {files[0]: files for files in lists if files}


def batches_in(build: Path, folders: list[Path]) -> list[Batch]:
    inputs = read_inputs(build)
    batches: dict[str, Batch] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        command, _, output = entry["command"].partition(" -o ")
        files = [path for path in inputs[Path(entry["file"]).resolve()] if not path.is_relative_to(build)]
        sources = [path for path in files if path.suffix == ".cpp" and path != SKIPPED]
        if sources := [path for path in sources if any(map(path.is_relative_to, folders))]:
            top = sources[0].relative_to(ROOT).parts[0]
            batch = batches.setdefault(top if top in PROGRAMS else output.partition(".dir/")[0], Batch())
            # A file may have a macro or an include path of its own, and a repeated flag does no harm.
            batch.flags += shlex.split(command)[1:]
            batch.sources += sources
            batch.inputs.update(files)
    return sorted(batches.values(), key=lambda batch: len(batch.sources), reverse=True)


def check(tidy: str, build: Path, batch: Batch) -> bool:
    config = next(path for folder in batch.sources[0].parents if (path := folder / ".clang-tidy").exists())
    settings = [output_of(tidy, "--version"), " ".join(batch.flags).replace(str(ROOT), "")]
    digests = map(digest_of, [ROOT / ".clang-tidy", config, *sorted(batch.inputs)])
    stamp = PASSES / hashlib.sha256("\n".join([*settings, *digests]).encode()).hexdigest()
    if stamp.exists():
        return True

    lines = {
        f"{path}:{number}": line
        for path in batch.sources
        for number, line in enumerate(path.read_text().split("\n"), 1)
    }
    with tempfile.NamedTemporaryFile("w", suffix=".cpp", dir=build) as joined:
        joined.write("\n".join(lines.values()))
        joined.flush()
        flags = [*batch.flags, "-Wno-unknown-warning-option"]
        command = [tidy, "--quiet", f"--config-file={config}", joined.name, "--", *flags]
        result = subprocess.run(command, capture_output=True, text=True, cwd=build)
    if result.returncode == 0:
        stamp.touch()
        return True
    places = list(lines)
    findings = result.stdout or result.stderr
    print(re.sub(rf"{re.escape(joined.name)}:(\d+)", lambda at: places[int(at[1]) - 1], findings), flush=True)
    return False


def main(tidy: str, build: Path, folders: list[Path]) -> int:
    PASSES.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        outcomes = list(pool.map(functools.partial(check, tidy, build), batches_in(build, folders)))
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    build, *folders = (Path(argument).resolve() for argument in sys.argv[2:])
    sys.exit(main(sys.argv[1], build, folders or [ROOT]))
