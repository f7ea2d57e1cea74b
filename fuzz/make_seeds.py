#!/usr/bin/env python3
"""Remakes fuzz/seeds from testdata."""

import json
import re
import shutil
from pathlib import Path
from typing import Any

SEEDS = Path(__file__).resolve().parent / "seeds"
TESTDATA = SEEDS.parent.parent / "testdata"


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


if __name__ == "__main__":
    main()
