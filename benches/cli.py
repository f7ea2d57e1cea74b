#!/usr/bin/env python3
"""Times the command line beside tshark, and measures its memory. Exits non-zero on a miss.

Needs tshark and GNU time. It builds ibpack and makes its own captures.
"""

import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
IBPACK = str(ROOT / "target/release/ibpack")
PACKETS = 200_000
PAYLOAD = 256
ROUNDS = 3
PCAP_HEADER = 24
MEMORY_LIMIT_MIB = 32
FIELDS = {
    "ipv4.src": "ip.src",
    "udp.src_port": "udp.srcport",
    "bth.opcode": "infiniband.bth.opcode",
    "bth.dest_qp": "infiniband.bth.destqp",
    "bth.psn": "infiniband.bth.psn",
}


def write_capture(path: Path) -> None:
    """Tagged SENDs of 318 bytes a frame, and so 334 a record."""
    build = [IBPACK, "build", "rocev2-ipv4", "bth.opcode=RC_SEND_ONLY", "vlan.vid=100"]
    options = ["--mtu", str(PAYLOAD), "--payload-file", "-", "-o", str(path)]
    subprocess.run(build + options, input=random.Random(1).randbytes(PACKETS * PAYLOAD), check=True)
    # As one long message they would send tshark into a reassembly that takes minutes.
    separate = [IBPACK, "fix", str(path), "-o", str(path), "--set", "bth.opcode=RC_SEND_ONLY"]
    subprocess.run(separate, stderr=subprocess.DEVNULL, check=True)


def seconds(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def peak_mib(command: list[str]) -> float:
    timed = ["/usr/bin/time", "--format=%M", *command]
    run = subprocess.run(timed, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    return int(run.stderr.split()[-1]) / 1024


def main(folder: Path) -> bool:
    subprocess.run(["cargo", "build", "--quiet", "--release", "--features", "cli"], cwd=ROOT, check=True)
    capture, larger = folder / "capture.pcap", folder / "larger.pcap"
    write_capture(capture)
    data = capture.read_bytes()
    with larger.open("wb") as out:
        out.writelines([data] + [data[PCAP_HEADER:]] * 9)

    tshark = ["tshark", "-n", "-r", str(capture), "-T", "fields", *(f"-e{name}" for name in FIELDS.values())]
    ours = {150: [IBPACK, "verify"], 50: [IBPACK, "decode", "--fields", ",".join(FIELDS)]}
    rounds = [[seconds(tshark), *(seconds([*command, str(capture)]) for command in ours.values())] for _ in range(ROUNDS)]
    theirs, *times = (statistics.median(column) for column in zip(*rounds))
    print(f"{PACKETS} packets, {len(data) / 1e6:.0f} MB; tshark takes {theirs:.2f} s")

    all_met = True
    for (target, command), taken in zip(ours.items(), times):
        memory = peak_mib([*command, str(larger)])
        all_met &= theirs / taken >= target and memory < MEMORY_LIMIT_MIB
        print(
            f"{command[1]}: {taken * 1000:.0f} ms, {theirs / taken:.0f} times as fast (target {target});"
            f" {memory:.1f} MiB at ten times the size (limit {MEMORY_LIMIT_MIB})"
        )
    return all_met


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(0 if main(Path(scratch)) else 1)
