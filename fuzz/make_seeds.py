#!/usr/bin/env python3
"""Remakes fuzz/seeds from testdata."""

import json
import re
import shutil
import struct
from pathlib import Path
from typing import Any

SEEDS = Path(__file__).resolve().parent / "seeds"
TESTDATA = SEEDS.parent.parent / "testdata"
COMMANDS = [
    "abc bth.opcode=RC_RDMA_WRITE_ONLY eth.dmac=02:00:00:00:00:01 ipv4.dst=192.0.2.9 vlan2.vid=7 icrc=0x11223344",
    "a grh.dgid=fe80::1 bth.reserved_34=1 path_record[1].dlid=9 rmpp.flags=ACTIVE|FIRST link=after-0x8915",
    " trap_129.port_num=3 smp_dr.hop_count=1 node_description.text=abc p_key_table.p_key[3]=0xffff",
    "mlx5.wqe_eth_seg mss=1400 inline_hdr=0x0102 cs_flags=L3_CSUM reserved_128=0x00",
]
DEAD_CODE = """#if 0
#ifdef OLD
#endif
#else
struct mlx5_ifc_ring_bits { u8 entry[4][0x8]; u8 tail[][0x20]; };
#endif
"""


def records(name: str) -> list[dict[str, Any]]:
    return [json.loads(line) for line in (TESTDATA / name).read_text().splitlines()]


def write(kind: str, name: str, data: bytes) -> None:
    (SEEDS / kind).mkdir(parents=True, exist_ok=True)
    (SEEDS / kind / name).write_bytes(data)


def pcapng(order: str, link: int, resolution: int, frame: bytes) -> bytes:
    """A capture with the options that a fuzzer does not find by itself: the unit of time, an offset and hashes."""

    def block(kind: int, body: bytes, options: list[tuple[int, bytes]]) -> bytes:
        for code, value in options:
            body += bytes(-len(body) % 4) + struct.pack(f"{order}HH", code, len(value)) + value
        body += bytes(-len(body) % 4)
        length = struct.pack(f"{order}I", len(body) + 12)
        return struct.pack(f"{order}I", kind) + length + body + length

    hashes = [(3, bytes([algorithm]) + bytes(size)) for algorithm, size in [(2, 4), (4, 20), (5, 4)]]
    return (
        block(0x0A0D0D0A, struct.pack(f"{order}IHHq", 0x1A2B3C4D, 1, 0, -1), [])
        + block(1, struct.pack(f"{order}HHI", link, 0, 0), [(9, bytes([resolution])), (14, bytes(8))])
        + block(6, struct.pack(f"{order}5I", 0, 1, 2, len(frame), len(frame)) + frame, hashes)
    )


def main() -> None:
    shutil.rmtree(SEEDS, ignore_errors=True)
    for report in records("field-reports.jsonl"):
        write("packets", report["id"], bytes.fromhex(report["hex"]))
    for vector in records("ud-linux.jsonl"):
        if vector["payload_len"] == 0:
            write("packets", vector["framing"], bytes.fromhex(vector["header"] + vector["trailer"]))
    for name in ["xxd-a", "xxd-i", "hexdump-C", "tcpdump-XX-v", "python-bytes", "python-colons"]:
        write("hex", name, (TESTDATA / "hex" / f"{name}.txt").read_bytes())
    for case in records("tunnels.jsonl"):
        write("tunnel", case["name"].replace(" ", "-"), bytes.fromhex(case["psn_7"]))
    for name in ["acme.h", "acme.jsonl", "nested.jsonl"]:
        write("schema", name, (TESTDATA / "tables" / name).read_bytes())
    for capture in (TESTDATA / "hex").glob("packet.pcap*"):
        write("capture", capture.name, capture.read_bytes())
    frame = bytes.fromhex(records("tunnels.jsonl")[0]["psn_7"])
    write("capture", "options.pcapng", pcapng("<", 1, 9, frame))
    write("capture", "options-sll.pcapng", pcapng(">", 113, 0x8A, bytes(2) + frame))
    write("schema", "dead-code.h", DEAD_CODE.encode())
    for log in re.split(r"^== ", (TESTDATA / "logs/reports.log").read_text(), flags=re.MULTILINE)[1:]:
        write("mlx5_log", log[0], log.encode())
    for kind, folder in [("hex", "hex"), ("capture", "captures"), ("mlx5_log", "logs")]:
        for path in (TESTDATA / "inputs" / folder).iterdir():
            if path.stat().st_size < 2048 and path.suffix != ".zst":
                write(kind, path.name, path.read_bytes())
    for golden in (TESTDATA / "format-1").glob("*.hex"):
        if golden.stat().st_size < 2048:
            # The last byte chooses the property, and this one rewrites the file.
            write("hex", f"rewrite-{golden.name}", golden.read_bytes() + b"\x03")
    write("hex", "golden", min((TESTDATA / "format-1").glob("*.hex"), key=lambda it: it.stat().st_size).read_bytes())
    for index, command in enumerate(COMMANDS):
        write("names", str(index), command.encode())


if __name__ == "__main__":
    main()
