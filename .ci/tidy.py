"""Runs clang-tidy on every C++ file of a finished build, except those that passed before unchanged.

Usage: tidy.py CLANG_TIDY BUILD_FOLDER
"""

import functools
import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PASSES = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "tbhub" / "tidy"
# Holds no code of ours.
SKIPPED = ROOT / "common/http/boost_sources.cpp"


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@functools.cache
def digest_of(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def read_includes(build: Path) -> dict[Path, list[Path]]:
    """Every file that the compiler read for each source, as Ninja recorded it."""
    resolve = functools.cache(lambda name: (build / name.strip()).resolve())
    includes = {}
    for block in output_of("ninja", "-C", build, "-t", "deps").split("\n\n"):
        files = [resolve(line) for line in block.splitlines()[1:]]
        if files:
            includes[files[0]] = files
    return includes


def check(tidy: str, build: Path, source: Path, inputs: list[str]) -> bool:
    stamp = PASSES / hashlib.sha256("\n".join(inputs).encode()).hexdigest()
    if stamp.exists():
        return True
    result = subprocess.run([tidy, "--quiet", "-p", build, source], capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
        return False
    stamp.touch()
    return True


def main(tidy: str, build: Path) -> int:
    PASSES.mkdir(parents=True, exist_ok=True)
    settings = [output_of(tidy, "--version"), digest_of(ROOT / ".clang-tidy")]
    includes = read_includes(build)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        checks = []
        for entry in json.loads((build / "compile_commands.json").read_text()):
            source = Path(entry["file"]).resolve()
            if source != SKIPPED and not source.is_relative_to(build):
                command = entry["command"].replace(str(ROOT), "")
                inputs = [*settings, command, *map(digest_of, includes[source])]
                checks.append(pool.submit(check, tidy, build, source, inputs))
    return 0 if all(done.result() for done in checks) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], Path(sys.argv[2]).resolve()))
