"""Runs clang-tidy on every C++ file of a finished build, except those that passed before unchanged.

Most of its time goes into library headers, so files are joined into batches that read those once.
The files that a batch's failure may be due to are checked one by one, and only that counts.

Usage: tidy.py CLANG_TIDY BUILD_FOLDER
"""

import bisect
import functools
import hashlib
import itertools
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PASSES = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "tbhub" / "tidy"
# Holds no code of ours.
SKIPPED = ROOT / "common/http/boost_sources.cpp"
BATCH_SIZE = 16
# What a line at the margin declares, unless it is a member.
DECLARED = re.compile(
    r"^(?!namespace|TEST_CASE|using namespace)\w[^({=\n]*?[ *&](\w+) ?(?:final )?(?:[({=]|: )", re.M
)


@dataclass
class Source:
    path: Path
    flags: tuple[str, ...]
    stamp: Path

    @functools.cached_property
    def names(self) -> set[str]:
        return set(DECLARED.findall(self.path.read_text()))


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


def unchecked_sources(tidy: str, build: Path) -> list[Source]:
    settings = [output_of(tidy, "--version"), digest_of(ROOT / ".clang-tidy")]
    includes = read_includes(build)
    sources = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        path = Path(entry["file"]).resolve()
        if path != SKIPPED and not path.is_relative_to(build):
            inputs = [*settings, entry["command"].replace(str(ROOT), ""), *map(digest_of, includes[path])]
            flags = shlex.split(entry["command"].partition(" -o ")[0])[1:]
            stamp = PASSES / hashlib.sha256("\n".join(inputs).encode()).hexdigest()
            sources.append(Source(path, tuple(flags), stamp))
    return [source for source in sources if not source.stamp.exists()]


def batches_of(sources: list[Source]) -> list[list[Source]]:
    def may_join(one: Source, other: Source) -> bool:
        return (one.flags, one.path.parent) == (
            other.flags,
            other.path.parent,
        ) and not one.names & other.names

    # A macro would reach into the files after it, or come too late for a header.
    alone = [source for source in sources if "#define" in source.path.read_text()]
    batches: list[list[Source]] = []
    for source in (source for source in sources if source not in alone):
        fitting = (
            batch
            for batch in batches
            if len(batch) < BATCH_SIZE and all(may_join(source, other) for other in batch)
        )
        if batch := next(fitting, None):
            batch.append(source)
        else:
            batches.append([source])
    return sorted(batches, key=len, reverse=True) + [[source] for source in alone]


def suspects_in(batch: list[Source], joined: str, output: str) -> list[Source]:
    """Those that the findings lie in; or all, if one lies in a header or kept the batch from compiling."""
    places = re.findall(r"^(.+?):(\d+):\d+: error: ", output, re.M)
    if not places or "clang-diagnostic-error" in output or any(file != joined for file, _ in places):
        return batch
    ends = list(itertools.accumulate(source.path.read_text().count("\n") + 1 for source in batch))
    return [batch[index] for index in sorted({bisect.bisect_left(ends, int(line)) for _, line in places})]


def check(tidy: str, build: Path, batch: list[Source]) -> bool:
    nearest = next(
        folder / ".clang-tidy" for folder in batch[0].path.parents if (folder / ".clang-tidy").exists()
    )
    with tempfile.NamedTemporaryFile("w", suffix=".cpp", dir=build) as joined:
        joined.write("".join(f'#line 1 "{source.path}"\n{source.path.read_text()}' for source in batch))
        joined.flush()
        file = joined.name if len(batch) > 1 else str(batch[0].path)
        command = [tidy, "--quiet", f"--config-file={nearest}", file, "--", *batch[0].flags]
        result = subprocess.run(command, capture_output=True, text=True, cwd=build)
    if result.returncode != 0 and len(batch) == 1:
        print(result.stdout or result.stderr, flush=True)
        return False
    suspects = suspects_in(batch, file, result.stdout) if result.returncode != 0 else []
    for source in batch:
        if source not in suspects:
            source.stamp.touch()
    if suspects:
        first = result.stdout[:400]
        print(f"Checking {len(suspects)} files of {batch[0].path.parent} apart, after: {first}", flush=True)
    outcomes = [check(tidy, build, [source]) for source in suspects]
    return all(outcomes)


def main(tidy: str, build: Path) -> int:
    PASSES.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        batches = batches_of(unchecked_sources(tidy, build))
        outcomes = list(pool.map(functools.partial(check, tidy, build), batches))
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], Path(sys.argv[2]).resolve()))
