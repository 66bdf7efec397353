#!/usr/bin/env python3
"""Plants one fault at a time in copies of a build's sources, and counts those that gpu-tidy reports.

Not every mutant is faulty: a barrier may be redundant, or its code not compiled. So each miss is printed with the lines
around it, to be judged.
"""

import argparse
import json
import random
import re
import shlex
import subprocess
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

RACES = "gpu-shared-memory-race,gpu-global-memory-race"
CHECKS = {
    "barrier": f"{RACES},gpu-uninitialized-shared",
    "bounds": "gpu-out-of-bounds",
    "atomic": RACES,
    "zeroing": "gpu-uninitialized-shared",
}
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
}


@dataclass(frozen=True)
class Source:
    file: Path
    directory: str
    arguments: tuple[str, ...]

    def lines(self) -> list[str]:
        return self.file.read_text(encoding="latin-1").split("\n")


@dataclass(frozen=True)
class Mutant:
    source: Source
    line: int
    replacement: str


def sources(build: Path) -> Iterator[Source]:
    for entry in json.loads((build / "compile_commands.json").read_text()):
        arguments = entry.get("arguments") or shlex.split(entry["command"])
        file = Path(entry["directory"], entry["file"])
        if file.suffix in (".cu", ".hip"):
            others = tuple(word for word in arguments if Path(entry["directory"], word) != file)
            yield Source(file, entry["directory"], others)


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


def findings(binary: str, source: Source, lines: list[str], checks: str) -> set[tuple[int, str]] | None:
    """The findings in a copy of the source with these lines, or None if it does not compile."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, source.file.name)
        copy.write_text("\n".join(lines), encoding="latin-1")
        arguments = [*source.arguments, f"-I{source.file.parent}", str(copy)]
        entry = {"directory": source.directory, "file": str(copy), "arguments": arguments}
        Path(folder, "compile_commands.json").write_text(json.dumps([entry]))
        command = [binary, "-p", folder, f"--checks=-*,{checks}", "--all-targets", "--format", "json"]
        done = subprocess.run(command, capture_output=True, check=False)
    if done.returncode != 0:
        return None
    return {(found["line"], found["check"]) for found in json.loads(done.stdout)["findings"]}


def is_reported(binary: str, mutant: Mutant, checks: str) -> bool | None:
    lines = mutant.source.lines()
    after = findings(
        binary, mutant.source, [*lines[: mutant.line], mutant.replacement, *lines[mutant.line + 1 :]], checks
    )
    if not after:
        return None if after is None else False
    return bool(after - (findings(binary, mutant.source, lines, checks) or set()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=CHECKS)
    parser.add_argument("builds", nargs="+", type=Path, help="folders with a compile_commands.json")
    parser.add_argument("--binary", default="gpu-tidy")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=30)
    parser.add_argument("--context", type=int, default=8, help="lines to print around a miss")
    options = parser.parse_args()

    possible = [
        mutant for build in options.builds for source in sources(build) for mutant in mutants(source, options.kind)
    ]
    drawn = random.Random(options.seed).sample(possible, min(options.count, len(possible)))
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda mutant: is_reported(options.binary, mutant, CHECKS[options.kind]), drawn))
    for mutant, result in zip(drawn, results, strict=True):
        if result is False:
            print(f"missed {mutant.source.file}:{mutant.line + 1}")
            lines = mutant.source.lines()
            for number in range(
                max(mutant.line - options.context, 0), min(mutant.line + options.context + 1, len(lines))
            ):
                print(">" if number == mutant.line else " ", lines[number])
    print(f"{results.count(True)} reported, {results.count(False)} missed, {results.count(None)} did not compile")


if __name__ == "__main__":
    main()
