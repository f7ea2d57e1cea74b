#!/usr/bin/env python3
"""Times the command line on captures and on text, and measures its memory. Exits non-zero on a miss.

Needs tshark and GNU time. It builds ibpack and makes its own captures. If IBPACK_EARLIER names the program
of an earlier release, the two are compared as well.
"""

import os
import random
import resource
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
IBPACK = str(Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "release/ibpack")
PACKETS = 200_000
PAYLOAD = 256
ROUNDS = 5
PCAP_HEADER = 24
RECORD_HEADER = 16
MEMORY_LIMIT_MIB = 32
TEXT_BYTES = 50_000_000
GROWTH_LIMIT = 12
TUNNEL_LIMIT = 1.3
IGNORE_LIMIT = 10
FLOWS_LIMIT = 4.5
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
    status = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=False).returncode
    assert status == 0 or (status == 1 and "diff" in command), command
    return time.perf_counter() - start


def cpu_ratio(ours: list[str], theirs: list[str]) -> float:
    """Of the least processor time that each takes, which other programs on the machine disturb the least."""

    def cpu_seconds(command: list[str]) -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        seconds(command)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    rounds = [(cpu_seconds(ours), cpu_seconds(theirs)) for _ in range(3 * ROUNDS)]
    return min(own for own, _ in rounds) / min(other for _, other in rounds)


def peak_mib(command: list[str]) -> float:
    timed = ["/usr/bin/time", "--format=%M", *command]
    run = subprocess.run(timed, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    return int(run.stderr.split()[-1]) / 1024


def captures(folder: Path) -> bool:
    capture, larger = folder / "capture.pcap", folder / "larger.pcap"
    write_capture(capture)
    data = capture.read_bytes()
    with larger.open("wb") as out:
        out.writelines([data] + [data[PCAP_HEADER:]] * 9)

    tshark = ["tshark", "-n", "-r", str(capture), "-T", "fields", *(f"-e{name}" for name in FIELDS.values())]
    ours = {250: [IBPACK, "verify"], 100: [IBPACK, "decode", "--fields", ",".join(FIELDS)]}

    def usual_seconds(command: list[str]) -> float:
        """One short run meets far more noise than tshark's long one does."""
        return statistics.median(seconds([*command, str(capture)]) for _ in range(11))

    rounds = [[seconds(tshark), *map(usual_seconds, ours.values())] for _ in range(ROUNDS)]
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
    beside_cat = [seconds([IBPACK, "verify", str(larger)]) / seconds(["cat", str(larger)]) for _ in range(ROUNDS)]
    print(f"verify takes {statistics.median(beside_cat):.2f} times as long as cat at that size (goal 1.5)")
    return all_met


def tunnels(folder: Path) -> bool:
    plain, tunnelled = folder / "plain.pcap", folder / "vxlan.pcap"
    write_capture(plain)
    data = plain.read_bytes()
    size = (len(data) - PCAP_HEADER) // PACKETS
    length = size - RECORD_HEADER + 50
    ip = struct.pack(">HH4xBB10x", 0x4500, length - 14, 64, 17)
    outer = bytes(12) + b"\x08\x00" + ip + struct.pack(">4HB7x", 50000, 4789, length - 34, 0, 8)
    before = struct.pack("<8xII", length, length) + outer
    records = (before + data[at + RECORD_HEADER : at + size] for at in range(PCAP_HEADER, len(data), size))
    tunnelled.write_bytes(data[:PCAP_HEADER] + b"".join(records))
    rounds = [[seconds([IBPACK, "verify", "--json", str(path)]) for path in (plain, tunnelled)] for _ in range(51)]
    ratio = statistics.median(within / alone for alone, within in rounds)
    print(f"verify takes {ratio:.2f} times as long within VXLAN (target {TUNNEL_LIMIT})")
    return ratio <= TUNNEL_LIMIT


def flows(folder: Path) -> bool:
    one, many, longer = folder / "one.pcap", folder / "many.pcap", folder / "longer.pcap"
    generate = [IBPACK, "generate", "rocev2-ipv4", "--mtu", "256", "--psn", "0", "-o", str(one), "--messages"]

    def records(messages: int) -> list[bytes]:
        subprocess.run([*generate, str(messages)], check=True)
        data, at, found = one.read_bytes(), PCAP_HEADER, []
        while at < len(data):
            found.append(data[at : at + RECORD_HEADER + struct.unpack_from("<I", data, at + 8)[0]])
            at += len(found[-1])
        return found

    def ratio(ours: list[str], theirs: list[str]) -> float:
        return statistics.median(seconds(ours) / seconds(theirs) for _ in range(15))

    # Five hundred connections differ in a byte of both addresses, and their packets take turns.
    script, header = records(700), one.read_bytes()[:PCAP_HEADER]
    starts = [bytes([10 + at // 250, at % 250]) for at in range(500)]
    with many.open("wb") as out:
        out.write(header)
        for it in script:
            out.write(b"".join(it[:42] + start + it[44:46] + start + it[48:] for start in starts))
    subprocess.run([IBPACK, "fix", str(many), "-o", str(many)], stderr=subprocess.DEVNULL, check=True)
    both = [IBPACK, "flows", str(many)], [IBPACK, "verify", str(many)]
    slower = ratio(*both)
    memory = peak_mib([IBPACK, "flows", str(many)])
    print(
        f"flows: {slower:.2f} times verify (target {FLOWS_LIMIT}), and {cpu_ratio(*both):.1f} in processor time;"
        f" {memory:.1f} MiB for {500 * len(script)} packets"
    )

    # Each queue pair sends two requests from a PSN of its own, and only then do the answers come.
    def queue_pairs(count: int) -> list[str]:
        path = folder / f"{count}.pcap"
        request, answer = (
            bytes.fromhex(subprocess.check_output([IBPACK, "build", "rocev2-ipv4", *fields], text=True))
            for fields in ([], ["bth.opcode=RC_ACKNOWLEDGE", "ipv4.src=192.0.2.2", "ipv4.dst=192.0.2.1"])
        )
        with path.open("wb") as out:
            out.write(header)
            for frame, step in ((request, 0), (request, 1), (answer, 1)):
                for qp in range(2, count + 2):
                    numbers = struct.pack(">II", qp, (qp * 0x9E3779 + step) % (1 << 24))
                    out.write(struct.pack("<8xII", len(frame), len(frame)) + frame[:46] + numbers + frame[54:])
        subprocess.run([IBPACK, "fix", str(path), "-o", str(path)], stderr=subprocess.DEVNULL, check=True)
        return [IBPACK, "flows", str(path)]

    growth = cpu_ratio(queue_pairs(30_000), queue_pairs(3_000))
    print(f"pairing ten times the queue pairs: {growth:.1f} times as long (target 15)")

    script = records(35_000)[:100_000]
    one.write_bytes(header + b"".join(script))
    longer.write_bytes(header + b"".join(script[:100] + script[7:8] + script[100:]))
    insertion = ratio([IBPACK, "diff", str(one), str(longer)], [IBPACK, "diff", str(one), str(one)])
    print(f"diff with one insertion: {insertion:.2f} times that of equal captures (target 3)")
    return slower <= FLOWS_LIMIT and growth <= 15 and memory < 64 and insertion <= 3


def diffs(folder: Path) -> bool:
    whole = folder / "whole.pcap"
    write_capture(whole)
    data = whole.read_bytes()
    size = (len(data) - PCAP_HEADER) // PACKETS
    records = [data[at : at + size] for at in range(PCAP_HEADER, len(data), size)]

    def diff_with_holes(count: int) -> list[str]:
        """One side lacks the first tenth of the packets, and then every twentieth."""
        kept = [it for at, it in enumerate(records[count // 10 : count]) if at % 20 != 19]
        sides = {folder / f"{count}-all.pcap": records[:count], folder / f"{count}-holes.pcap": kept}
        for path, side in sides.items():
            path.write_bytes(data[:PCAP_HEADER] + b"".join(side))
        return [IBPACK, "diff", *map(str, sides)]

    equal = [IBPACK, "diff", str(whole), str(whole)]
    holes = diff_with_holes(PACKETS)
    growth = cpu_ratio(holes, diff_with_holes(PACKETS // 10))
    print(
        f"diff with holes: {cpu_ratio(holes, equal):.1f} times that of equal captures;"
        f" ten times the packets take {growth:.1f} times as long (limit {GROWTH_LIMIT})"
    )

    other = folder / "other.pcap"
    subprocess.run([IBPACK, "fix", str(whole), "-o", str(other), "--set", "ipv4.id=7"], capture_output=True, check=True)
    ignoring = [IBPACK, "diff", "--ignore", "ipv4.id", str(whole)]
    subprocess.run([*ignoring, str(other)], check=True)
    slower = cpu_ratio([*ignoring, str(other)], [*ignoring, str(whole)])
    print(
        f"diff --ignore, where all differ in that field: {slower:.1f} times that of equal ones (target {IGNORE_LIMIT})"
    )
    return growth <= GROWTH_LIMIT and slower <= IGNORE_LIMIT


def earlier(folder: Path) -> bool:
    program = os.environ.get("IBPACK_EARLIER")
    if not program:
        print("IBPACK_EARLIER is not set, so no earlier release is compared")
        return True
    capture = folder / "capture.pcap"
    write_capture(capture)
    all_met = True
    for command in ["verify"], ["decode", "--json"]:
        ratio = cpu_ratio([IBPACK, *command, str(capture)], [program, *command, str(capture)])
        print(f"{' '.join(command)}: {ratio:.2f} times the earlier release (target 1)")
        all_met &= ratio <= 1
    dump = folder / "dump.txt"
    for name, one in text_forms().items():
        dump.write_text(one * (TEXT_BYTES // 5 // len(one)))
        ratio = cpu_ratio([IBPACK, "verify", str(dump)], [program, "verify", str(dump)])
        print(f"verify, {name}: {ratio:.2f} times the earlier release (target 1)")
        all_met &= ratio <= 1
    return all_met


def rows(frame: bytes, width: int, row: Callable[[int, bytes], str]) -> str:
    return "".join(row(at, frame[at : at + width]) + "\n" for at in range(0, len(frame), width))


def text_forms() -> dict[str, str]:
    """One packet in each kind of text. Those without a line end make one long line when repeated."""
    build = [IBPACK, "build", "rocev2-ipv4", "--payload", random.Random(1).randbytes(PAYLOAD).hex()]
    frame = bytes.fromhex(subprocess.run(build, capture_output=True, text=True, check=True).stdout)

    def shown(row: bytes) -> str:
        return "".join(chr(byte) if 32 <= byte < 127 else "." for byte in row)

    return {
        "a packet a line": frame.hex() + "\n",
        "one endless word": frame.hex(),
        "xxd -p": rows(frame, 30, lambda _, row: row.hex()),
        "xxd": rows(frame, 16, lambda at, row: f"{at:08x}: {row.hex(' ', -2):40} {shown(row)}"),
        "dmesg": rows(frame, 16, lambda at, row: f"[   5.{at:06}] rx: {at:08x}: {row.hex(' ')}"),
        "prefixed rows": rows(frame, 16, lambda at, row: f"UVM_INFO @ {at}: [PKT] {row.hex(' ')}"),
        "arrays on one line": f"{list(frame)}, ",
        "an element a line": "[\n" + rows(frame, 1, lambda _, row: f"    {row[0]:#04x},") + "]\n",
        "strings on one line": f"{frame!r}, ",
        "$readmemh of bytes": rows(frame, 1, lambda _, row: row.hex()),
        "$readmemh of words": rows(frame, 8, lambda _, row: row.ljust(8, b"\0").hex()),
    }


def text(folder: Path) -> bool:
    small, large = folder / "small.txt", folder / "large.txt"
    all_met = True
    for name, one in text_forms().items():
        count = TEXT_BYTES // 10 // len(one)
        small.write_text(one * count)
        large.write_text(one * count * 10)
        verify = [IBPACK, "verify", "--strict"]
        summary = subprocess.run([*verify, str(small)], capture_output=True, text=True, check=True).stdout
        assert f" {count} good" in summary, summary
        # Ten short runs meet as much noise as one long one.
        rounds = [
            (sum(seconds([*verify, str(small)]) for _ in range(10)) / 10, seconds([*verify, str(large)]))
            for _ in range(ROUNDS)
        ]
        growth = statistics.median(long / short for short, long in rounds)
        speed, memory = TEXT_BYTES / 1e6 / min(long for _, long in rounds), peak_mib([*verify, str(large)])
        all_met &= growth <= GROWTH_LIMIT and memory < MEMORY_LIMIT_MIB
        print(f"{name}: {speed:.0f} MB/s, {memory:.1f} MiB; ten times the text takes {growth:.1f} times as long")
    return all_met


def logs(folder: Path) -> bool:
    """A gigabyte of a training job's and a kernel's lines, with one failure in each ten megabytes."""
    rng, path = random.Random(1), folder / "job.log"
    forms = [
        "[rank{0}]: 2025-01-09 12:00:{1:02},123 INFO step {2} loss 2.{2} lr 3.0e-04 tokens/s {3}",
        "node-{0}:{2}:{2} [{1}] NCCL INFO Channel {1:02}/0 : {0}[3] -> {1}[3] [send] via NET/IB/3/GDRDMA",
        "[{2}.{3:06}] pcieport 0000:00:{1:02x}.0: AER: Corrected error received, status {3:08x} mask 0x{2:016x}",
        "Jan  9 12:00:{1:02} node-{0} systemd[1]: session-{2}.scope: Deactivated successfully.",
    ]
    numbers = (512, 60, 10**5, 10**6)
    lines = (rng.choice(forms).format(*map(rng.randrange, numbers)) + "\n" for _ in range(110_000))
    failure = (ROOT / "testdata/inputs/logs/nccl-line-as-heading.log").read_text() + "syndrome\n"
    block = "".join(lines) + failure
    with path.open("w") as out:
        out.writelines([block] * (10**9 // len(block) + 1))
    ours, grep = [IBPACK, "mlx5-log", str(path)], ["grep", "-c", "syndrome", str(path)]

    def grep_seconds() -> float:
        # grep stops at the first match if its output is /dev/null.
        start = time.perf_counter()
        subprocess.run(grep, capture_output=True, check=True)
        return time.perf_counter() - start

    rounds = [(seconds(ours), grep_seconds()) for _ in range(ROUNDS)]
    ratio, memory = statistics.median(own / theirs for own, theirs in rounds), peak_mib(ours)
    print(f"mlx5-log: {min(rounds)[0]:.2f} s, {ratio:.1f} times grep (target 5); {memory:.1f} MiB")
    return ratio <= 5 and memory < MEMORY_LIMIT_MIB


if __name__ == "__main__":
    subprocess.run(["cargo", "build", "--quiet", "--release", "--features", "cli"], cwd=ROOT, check=True)
    all_parts = (captures, tunnels, flows, diffs, earlier, text, logs)
    parts = [part for part in all_parts if part.__name__ in sys.argv[1:] or len(sys.argv) == 1]
    with tempfile.TemporaryDirectory() as scratch:
        results = [part(Path(scratch)) for part in parts]
    sys.exit(0 if all(results) else 1)
