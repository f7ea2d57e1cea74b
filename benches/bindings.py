#!/usr/bin/env python3
"""Times the Python package beside Scapy and beside `struct.pack` with `zlib.crc32`, in one process.

All three build the same RoCEv2 SEND, and parse it to its QP, PSN and payload with the ICRC checked. It also times
making many tables of one name. It needs the installed wheel and Scapy 2.8, and exits with 1 if a target is missed.
"""

import statistics
import struct
import sys
import time
import timeit
import zlib
from collections.abc import Callable

from scapy.contrib.roce import BTH
from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Ether

import ibpack

ROUNDS = 21
GROWTH_LIMIT = 12
SMAC, DMAC, SRC, DST = "02:00:00:00:00:01", "02:00:00:00:00:02", "192.0.2.1", "192.0.2.2"
ETH, ADDRESSES = bytes.fromhex("0200000000020200000000010800"), bytes([192, 0, 2, 1, 192, 0, 2, 2])
ADDRESS_SUM = sum(struct.unpack("!4H", ADDRESSES))
HEADERS = struct.Struct("!BBHHHBBH8sHHHHBBHII")
Parsed = tuple[bool, int, int, bytes]
SEND = ibpack.prepare(
    "rocev2-ipv4", eth__smac=SMAC, eth__dmac=DMAC, ipv4__src=SRC, ipv4__dst=DST, bth__opcode=4, bth__dest_qp=0x11
)


def build_prepared(payload: bytes) -> bytes:
    return SEND.pack(7, payload)


def build_ours(payload: bytes) -> bytes:
    fields = {
        "eth.smac": SMAC,
        "eth.dmac": DMAC,
        "ipv4.src": SRC,
        "ipv4.dst": DST,
        "bth.opcode": 4,
        "bth.dest_qp": 0x11,
        "bth.psn": 7,
    }
    return ibpack.build("rocev2-ipv4", fields, payload=payload)  # type: ignore[arg-type]


def build_scapy(payload: bytes) -> bytes:
    ip = Ether(src=SMAC, dst=DMAC) / IP(src=SRC, dst=DST, id=0, flags="DF") / UDP(sport=49152, dport=4791, chksum=0)
    return bytes(ip / BTH(opcode=4, dqpn=0x11, psn=7) / payload)


def build_struct(payload: bytes) -> bytes:
    """Its addresses are already bytes, and it checks no value."""
    size = 44 + len(payload)
    total = 0x4500 + size + 0x4000 + 0x4011 + ADDRESS_SUM
    checksum = ~(total + (total >> 16)) & 0xFFFF
    sent = HEADERS.pack(0x45, 0, size, 0, 0x4000, 64, 17, checksum, ADDRESSES, 49152, 4791, size - 20, 0, 4, 0, 0xFFFF, 0x11, 7)  # fmt: skip
    masked = HEADERS.pack(0x45, 255, size, 0, 0x4000, 255, 17, 0xFFFF, ADDRESSES, 49152, 4791, size - 20, 0xFFFF, 4, 0, 0xFFFF, 0xFF000011, 7)  # fmt: skip
    return ETH + sent + payload + zlib.crc32(payload, zlib.crc32(b"\xff" * 8 + masked)).to_bytes(4, "little")


def parse_ours(frame: bytes) -> Parsed:
    packet = ibpack.parse(frame)
    return packet.good, packet["bth.dest_qp"], packet["bth.psn"], packet.payload


def parse_scapy(frame: bytes) -> Parsed:
    bth = Ether(frame)[BTH]
    return bth.compute_icrc(b"") == frame[-4:], bth.dqpn, bth.psn, bytes(bth.payload)


def parse_struct(frame: bytes) -> Parsed:
    """It takes the framing for granted, and checks the ICRC alone."""
    masked = bytearray(b"\xff" * 8 + frame[14:54])
    masked[9] = masked[16] = masked[18] = masked[19] = masked[34] = masked[35] = masked[40] = 255
    (qp, psn), payload = struct.unpack_from("!II", frame, 46), frame[54:-4]
    is_right = zlib.crc32(payload, zlib.crc32(masked)) == int.from_bytes(frame[-4:], "little")
    return is_right, qp & 0xFFFFFF, psn & 0xFFFFFF, payload


def compare(name: str, contenders: list[Callable[[bytes], object]], data: bytes, target: int) -> bool:
    assert all(run(data) == contenders[0](data) for run in contenders), f"{name}: the results differ"

    def seconds(run: Callable[[bytes], object], calls: int) -> float:
        return timeit.timeit(lambda: run(data), number=calls) / calls

    rounds = [[seconds(*pair) for pair in zip(contenders, (10_000, 10, 10_000), strict=True)] for _ in range(ROUNDS)]
    micros = statistics.median(ours for ours, _, _ in rounds) * 1e6
    scapy, plain = (statistics.median(times[at] / times[0] for times in rounds) for at in (1, 2))
    print(f"{name}: {micros:.2f} µs; {scapy:.0f} times as fast as Scapy (target {target}), {plain:.2f} as struct")
    # `build` looks up names and reads addresses on every call. The code with `struct` does neither.
    return scapy >= target and (plain >= 1 or contenders[0] is build_ours)


def tables_of_one_name() -> bool:
    def seconds(count: int) -> float:
        start = time.process_time()
        # Each differs from the others, and all are kept until the end.
        tables = [ibpack.Table("probe", [(f"field_{count}_{at}", 32)]) for at in range(count)]
        taken = time.process_time() - start
        assert len(set(tables[:10])) == 10
        return taken

    growth = statistics.median(seconds(20_000) / seconds(2_000) for _ in range(5))
    print(f"ten times the tables of one name take {growth:.1f} times as long (limit {GROWTH_LIMIT})")
    return growth <= GROWTH_LIMIT


def main() -> int:
    results = [tables_of_one_name()]
    for size in 64, 1024:
        payload = bytes(at % 251 for at in range(size))
        results.append(compare(f"build {size} B", [build_ours, build_scapy, build_struct], payload, 200))
        results.append(compare(f"prepared {size} B", [build_prepared, build_scapy, build_struct], payload, 200))
        results.append(compare(f"parse {size} B", [parse_ours, parse_scapy, parse_struct], build_ours(payload), 500))
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
