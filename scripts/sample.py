#!/usr/bin/env python3
"""Prints a seeded sample of each check's findings on a build, with their source, to be judged right or wrong."""

import argparse
import json
import random
import subprocess
from collections import defaultdict
from pathlib import Path
from typing import Any


def show(place: dict[str, Any], context: int) -> None:
    print(f"{place['file']}:{place['line']}: {place['message']}")
    lines = Path(place["file"]).read_text(errors="replace").split("\n")
    for number in range(max(place["line"] - context, 1), min(place["line"] + context, len(lines)) + 1):
        print(">" if number == place["line"] else " ", lines[number - 1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", help="a folder with a compile_commands.json")
    parser.add_argument("--binary", default="gpu-tidy")
    parser.add_argument("--checks", default="")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=30, help="the most findings of one check")
    parser.add_argument("--context", type=int, default=8, help="lines to print around a finding")
    options = parser.parse_args()

    command = [options.binary, "-p", options.build, f"--checks={options.checks}", "--format", "json"]
    report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)
    by_check = defaultdict(list)
    for finding in report["findings"]:
        by_check[finding["check"]].append(finding)
    for check, findings in sorted(by_check.items()):
        drawn = random.Random(options.seed).sample(findings, min(options.count, len(findings)))
        print(f"==== {check}: {len(drawn)} of {len(findings)}")
        for finding in drawn:
            print(f"---- {finding['confidence']}")
            show(finding, options.context)
            for note in finding["notes"]:
                show(note, 0)


if __name__ == "__main__":
    main()
