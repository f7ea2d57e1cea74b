#!/usr/bin/env python3
"""Requires that `conform` passes each legal variation of the endpoint, and finds each planted bug."""

import argparse
import json
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from options import BUGS, VARIATIONS

ENDPOINT = Path(__file__).with_name("endpoint.py")
MOST_PACKETS = 24
# How many runs share a role's variations, unless each has its own.
MIXTURES = 4
# With the delays of other variations on top, a device would be slower than the latency that it gives.
ALONE = "react-at-limit"


@dataclass
class Run:
    # The length of each shrunk failure.
    packets: list[int]
    seconds: float


def conform(program: str, role: str, options: list[str], device: list[str]) -> Run:
    command = [program, "conform", role, "--json", *options, "--", sys.executable, "-S", str(ENDPOINT), *device]
    start = time.monotonic()
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    failures = [case for case in map(json.loads, done.stdout.splitlines()) if case["verdict"] == "fail"]
    is_bug = "--bug" in device
    # A crash of the endpoint would be no finding.
    wrong = [case for case in failures if not is_bug or case["rule"] == "protocol" or case["packets"] > MOST_PACKETS]
    if done.returncode != is_bug or bool(failures) != is_bug or wrong:
        sys.exit(f"{role} {' '.join(device)}: status {done.returncode}, with {wrong}\n{done.stderr}")
    return Run([case["packets"] for case in failures], time.monotonic() - start)


def check(program: str, role: str, is_whole: bool) -> None:
    names = [name for name in VARIATIONS["both"] + VARIATIONS[role] if name != ALONE]
    count = len(names) if is_whole else MIXTURES
    mixtures = [[ALONE], *(names[first::count] for first in range(count))]
    options = [] if is_whole else ["--runs", "20"]
    runs = [conform(program, role, options, [f"--vary={name}" for name in mixture]) for mixture in mixtures]
    for bug, case in BUGS[role].items():
        runs.append(conform(program, role, [] if is_whole else ["--case", case], ["--bug", bug]))
    packets = [count for run in runs for count in run.packets]
    print(
        f"{role}: {len(names) + 1} variations pass, and {len(BUGS[role])} bugs are found."
        f" The median failure has {statistics.median(packets):g} packets, and the longest {max(packets)}."
        f" The slowest run takes {max(run.seconds for run in runs):.1f} s."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the path of ibpack")
    parser.add_argument("--whole", action="store_true", help="make a default run for each variation and each bug")
    arguments = parser.parse_args()
    for each in BUGS:
        check(arguments.program, each, arguments.whole)
