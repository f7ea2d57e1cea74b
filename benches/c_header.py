#!/usr/bin/env python3
"""Times the header of `ibpack layouts --c` beside C written by hand, at -O2. Exits 1 if it misses the target.

Usage: benches/c_header.py PATH-TO-IBPACK. The compiler is $CC, or else cc.
"""

import os
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

TARGET = 1.2
# Where a process's data happen to lie moves its times, so each figure is the median from several.
PROCESSES = 11


class Times(NamedTuple):
    """The least nanoseconds a packet in one process."""

    generated: float
    by_hand: float


def measure(ibpack: str, folder: Path) -> dict[str, list[Times]]:
    (folder / "ibpack.h").write_bytes(subprocess.check_output([ibpack, "layouts", "--c"]))
    program = folder / "c_header"
    source = Path(__file__).with_suffix(".c")
    subprocess.run([os.environ.get("CC", "cc"), "-O2", "-I", folder, source, "-o", program], check=True)
    times: dict[str, list[Times]] = defaultdict(list)
    for _ in range(PROCESSES):
        for line in subprocess.check_output([program], text=True).splitlines():
            work, generated, by_hand = line.split("\t")
            times[work].append(Times(float(generated), float(by_hand)))
    return times


def main(ibpack: str) -> int:
    with tempfile.TemporaryDirectory() as folder:
        times = measure(ibpack, Path(folder))
    status = 0
    print(f"{'':46} {'ns':>6} {'ratio':>6}  target")
    for work, runs in times.items():
        nanoseconds = statistics.median(run.generated for run in runs)
        ratio = statistics.median(run.generated / run.by_hand for run in runs)
        print(f"{work:46} {nanoseconds:6.1f} {ratio:6.2f}  {TARGET:.2f} {'met' if ratio <= TARGET else 'MISSED'}")
        status |= ratio > TARGET
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
