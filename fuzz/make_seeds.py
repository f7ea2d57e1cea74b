#!/usr/bin/env python3
"""Remakes fuzz/seeds from testdata."""

import json
import re
import shutil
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


def records(name: str) -> list[dict[str, Any]]:
    return [json.loads(line) for line in (TESTDATA / name).read_text().splitlines()]


def write(kind: str, name: str, data: bytes) -> None:
    (SEEDS / kind).mkdir(parents=True, exist_ok=True)
    (SEEDS / kind / name).write_bytes(data)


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
    for name in ["acme.h", "acme.jsonl"]:
        write("schema", name, (TESTDATA / "tables" / name).read_bytes())
    for capture in (TESTDATA / "hex").glob("packet.pcap*"):
        write("capture", capture.name, capture.read_bytes())
    for log in re.split(r"^== ", (TESTDATA / "logs/reports.log").read_text(), flags=re.MULTILINE)[1:]:
        write("mlx5_log", log[0], log.encode())
    for kind, folder in [("hex", "hex"), ("capture", "captures"), ("mlx5_log", "logs")]:
        for path in (TESTDATA / "inputs" / folder).iterdir():
            if path.stat().st_size < 2048 and path.suffix != ".zst":
                write(kind, path.name, path.read_bytes())
    write("hex", "golden", min((TESTDATA / "format-1").glob("*.hex"), key=lambda it: it.stat().st_size).read_bytes())
    for index, command in enumerate(COMMANDS):
        write("names", str(index), command.encode())


if __name__ == "__main__":
    main()
