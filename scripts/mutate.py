#!/usr/bin/env python3
"""Plants one fault at a time in copies of a build's sources, and counts the verdicts that gpu-tidy gives them.

No faulty mutant may be proved. But not every mutant is faulty: a barrier may be redundant, or its code not compiled. So
each one that is not found is printed with the lines around it, to be judged, and each other with its finding.
"""

import argparse
import json
import os
import random
import re
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

RACES = "gpu-shared-memory-race,gpu-global-memory-race"
CHECKS = {
    "barrier": f"{RACES},gpu-uninitialized-shared,gpu-deadlock",
    "bounds": "gpu-out-of-bounds",
    "atomic": RACES,
    "zeroing": "gpu-uninitialized-shared",
    **dict.fromkeys(("wait", "count", "phase", "arrivals"), f"{RACES},gpu-deadlock"),
}
WAITS = (
    r"[\w:]*(?:wait_prior|wait_group|wait_all|cp_async_wait|warpgroup_wait)\w*(?:<[^;]*>)?\([^;]*\)"
    r"|[\w.]+(?:consumer_wait|arrive_and_wait)\(\)|(?:cg|\w*Bar\w*)::wait\([^;]*\)"
)
WAITS_FOR_PARITY = r"wait_parity\w*|wait_barrier|mbarrier_wait|Bar\w*::wait"
# Each is a pattern for one line, and what replaces it.
EDITS = {
    "barrier": [(r"(__syncthreads\(\)|cg::sync\((cta|block)\)|\b(cta|block)\.sync\(\));", ";")],
    "bounds": [
        (r"(__shared__ [\w ]+ \w+\[)([^\]]+)\];", r"\1(\2) - 1];"),
        (r"(if \((?:GLOBAL_INDEX) <) (\w+\))", r"\1= \2"),
        (r"(if \((?:GLOBAL_INDEX) >)= (\w+\))", r"\1 \2"),
    ],
    "atomic": [(r"^(\s*)atomicAdd\(([^,]+), (.*)\);", r"\1*(\2) += \3;")],
    "zeroing": [(r"\b(?:SHARED_NAME)(\[[^=;]*\])* = 0(\.0*)?f?;", ";")],
    "wait": [(rf"^(\s*)(?:{WAITS});", r"\1;")],
    "count": [
        (r"(wait_prior|wait_group|cp_async_wait|warpgroup_wait)<([^<>]+)>", r"\1<(\2) + 1>"),
        (r"(__pipeline_wait_prior)\(([^()]+)\)", r"\1((\2) + 1)"),
    ],
    "phase": [
        (rf"((?:{WAITS_FOR_PARITY})\((?:[^;]*, )?)((?:[^,;()]|\(\))+)\)", r"\1(\2) ^ 1)"),
    ],
    "arrivals": [(r"(\b(?:init|mbarrier_init|initialize_barrier)\([^,;]*bar[^,;]*, )([^;]+)\);", r"\1(\2) + 1);")],
}


@dataclass(frozen=True)
class Source:
    """A file to change, with the build whose jobs compile it. The build's folder lies directly in the project's."""

    file: Path
    build: Path

    def lines(self) -> list[str]:
        return self.file.read_text(encoding="latin-1").split("\n")


@dataclass(frozen=True)
class Mutant:
    source: Source
    line: int
    replacement: str


def sources(build: Path, headers: list[str]) -> Iterator[Source]:
    build = build.resolve()
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file = Path(entry["directory"], entry["file"])
        if file.suffix in (".cu", ".hip"):
            yield Source(file, build)
    yield from (Source(file, build) for pattern in headers for file in sorted(build.parent.glob(pattern)))


@cache
def copy_of(build: Path, _thread: int) -> tempfile.TemporaryDirectory[str]:
    """A copy of the project for one thread. Its files are hard links, so each must be replaced and never written to."""
    project = build.parent
    folder = tempfile.TemporaryDirectory(dir=project.parent)
    history = shutil.ignore_patterns(".git")
    shutil.copytree(project, folder.name, copy_function=os.link, ignore=history, dirs_exist_ok=True)
    return folder


def database_for(source: Source, copied_project: Path) -> str:
    """A source is checked alone, which is much quicker, and a header with all the jobs that include it."""
    entries = json.loads((source.build / "compile_commands.json").read_text())
    own = [entry for entry in entries if Path(entry["directory"], entry["file"]) == source.file]
    return json.dumps(own or entries).replace(str(source.build.parent), str(copied_project))


def replace(file: Path, text: str) -> None:
    file.unlink()
    file.write_text(text, encoding="latin-1")


def mutants(source: Source, kind: str) -> Iterator[Mutant]:
    lines = source.lines()
    text = "\n".join(lines)
    names = {
        "GLOBAL_INDEX": re.findall(r"(\w+) += [^;]*blockIdx\.x[^;]*threadIdx\.x[^;]*;", text),
        "SHARED_NAME": re.findall(r"__shared__ [\w ]+ (\w+)[\[;]", text),
    }
    for pattern, replacement in EDITS[kind]:
        for placeholder, found in names.items():
            pattern = pattern.replace(placeholder, "|".join(found) or "(?!)")
        for number, line in enumerate(lines):
            if not line.lstrip().startswith(("//", "*")) and re.search(pattern, line):
                yield Mutant(source, number, re.sub(pattern, replacement, line, count=1))


@dataclass(frozen=True)
class Outcome:
    findings: frozenset[tuple[int, str]]
    # For the line of each of the file's kernels, the checks' statuses. A kernel that no job compiled has none.
    statuses: dict[int, set[str]]
    # The lines with the offered fixes applied, or None if none is offered.
    fixed: tuple[str, ...] | None


def with_fixes(text: str, findings: list[dict[str, Any]], file: str) -> tuple[str, ...] | None:
    fixes = [found["fix"] for found in findings if found.get("fix")]
    in_file = [edit for fix in fixes for edit in fix["edits"] if edit["file"] == file]
    edits = {(edit["start"], edit["end"], edit["text"]) for edit in in_file}
    for start, end, new in sorted(edits, reverse=True):
        text = text[:start] + new + text[end:]
    return tuple(text.split("\n")) if edits else None


@cache
def analyse(binary: str, source: Source, lines: tuple[str, ...], checks: str) -> Outcome | None:
    """What the checks say of a copy of the source with these lines, or None if it does not compile."""
    project = Path(copy_of(source.build, threading.get_ident()).name)
    copy = project / source.file.relative_to(source.build.parent)
    replace(copy, "\n".join(lines))
    replace(project / source.build.name / "compile_commands.json", database_for(source, project))
    command = [binary, "-p", source.build.name, str(copy), f"--checks=-*,{checks}", "--cover", "--format", "json"]
    done = subprocess.run(command, cwd=project, capture_output=True, check=False)
    replace(copy, "\n".join(source.lines()))
    if done.returncode != 0:
        return None
    report = json.loads(done.stdout)
    statuses: dict[int, set[str]] = {}
    for verdict in report["verdicts"]:
        if verdict["file"] == str(copy):
            is_compiled = not (verdict["reason"] or "").startswith("no job compiled it")
            statuses.setdefault(verdict["line"], set()).update([verdict["status"]] if is_compiled else [])
    findings = frozenset((found["line"], found["message"]) for found in report["findings"])
    return Outcome(findings, statuses, with_fixes("\n".join(lines), report["findings"], str(copy)))


def kernels_with(lines: list[str], line: int, kernels: list[int]) -> list[int]:
    """The kernel around a line, or else those that name the function around it, or else all."""

    def end_of(start: int) -> int:
        return next((number for number in range(start, len(lines)) if lines[number].startswith("}")), len(lines))

    around = [start for start in kernels if start - 1 <= line <= end_of(start - 1)]
    heads = (re.match(r"\w[^(]*?(\w+)\(", text) for text in reversed(lines[:line]))
    name = next((head[1] for head in heads if head), "")
    naming = [start for start in kernels if any(name in text for text in lines[start : end_of(start)])]
    return around or naming or kernels


def status_of(binary: str, mutant: Mutant, checks: str) -> tuple[str, str]:
    """The mutant's status, and the first finding that the unchanged source lacks."""
    lines = mutant.source.lines()
    mutated = (*lines[: mutant.line], mutant.replacement, *lines[mutant.line + 1 :])
    after = analyse(binary, mutant.source, mutated, checks)
    if after is None:
        return "not compiled", ""
    before = analyse(binary, mutant.source, tuple(lines), checks) if after.findings else None
    if new := after.findings - (before.findings if before else frozenset()):
        fixed = analyse(binary, mutant.source, after.fixed, checks) if after.fixed else None
        is_mended = fixed and len(fixed.findings) <= len(before.findings if before else ())
        return "found and mended" if is_mended else "found", "line {}: {}".format(*min(new))
    kernels = kernels_with(lines, mutant.line, list(after.statuses))
    statuses = {status for kernel in kernels for status in after.statuses[kernel]}
    if kernels and not statuses:
        return "not compiled", ""
    return "faulty before" if "found" in statuses else "proved" if statuses == {"proved"} else "undecided", ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=CHECKS)
    parser.add_argument("builds", nargs="+", type=Path, help="folders with a compile_commands.json")
    parser.add_argument("--binary", default="gpu-tidy")
    parser.add_argument("--headers", action="append", default=[], help="a pattern for headers to change too")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=30)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--context", type=int, default=8, help="lines to print around a miss")
    options = parser.parse_args()

    files = [source for build in options.builds for source in sources(build, options.headers)]
    possible = [mutant for source in files for mutant in mutants(source, options.kind)]
    drawn = random.Random(options.seed).sample(possible, min(options.count, len(possible)))
    results = []
    with ThreadPoolExecutor(options.jobs) as pool:
        statuses = pool.map(lambda mutant: status_of(options.binary, mutant, CHECKS[options.kind]), drawn)
        for mutant, (result, finding) in zip(drawn, statuses, strict=True):
            results.append(result)
            print(f"{result} {mutant.source.file}:{mutant.line + 1} {finding}".rstrip(), flush=True)
            if result in ("proved", "undecided", "faulty before"):
                lines = mutant.source.lines()
                for number in range(
                    max(mutant.line - options.context, 0), min(mutant.line + options.context + 1, len(lines))
                ):
                    print(">" if number == mutant.line else " ", lines[number])
    kinds = ("found and mended", "found", "undecided", "proved", "faulty before", "not compiled")
    print(", ".join(f"{results.count(each)} {each}" for each in kinds))


if __name__ == "__main__":
    main()
