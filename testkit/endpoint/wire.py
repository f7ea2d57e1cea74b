"""RoCEv2 frames over IPv4 and IPv6."""

import struct
import zlib
from dataclasses import dataclass

MASK = 0xFFFFFF
UC = 0x20
SEND, WRITE, READ = 0x00, 0x06, 0x0C
# Offsets from SEND and WRITE.
FIRST, MIDDLE, LAST, LAST_IMM, ONLY, ONLY_IMM = range(6)
READ_FIRST, READ_MIDDLE, READ_LAST, READ_ONLY, ACK, ATOMIC_ACK, COMPARE_SWAP, FETCH_ADD = range(0x0D, 0x15)
LAST_INVALIDATE, ONLY_INVALIDATE, FLUSH, ATOMIC_WRITE = 0x16, 0x17, 0x1C, 0x1D
RNR, SEQUENCE, INVALID, ACCESS, OPERATION = 0x20, 0x60, 0x61, 0x62, 0x63

# The fields after the BTH, with their sizes, for each RC opcode.
Layout = list[tuple[str, int]]
RETH: Layout = [("va", 8), ("r_key", 4), ("length", 4)]
ATOMIC: Layout = [("va", 8), ("r_key", 4), ("value", 8), ("compare", 8)]
AETH: Layout = [("syndrome", 1), ("msn", 3)]
IMM: Layout = [("imm", 4)]
LAYOUTS: dict[int, Layout] = {
    0: [], 1: [], 2: [], 3: IMM, 4: [], 5: IMM,
    6: RETH, 7: [], 8: [], 9: IMM, 10: RETH, 11: RETH + IMM, READ: RETH,
    READ_FIRST: AETH, READ_MIDDLE: [], READ_LAST: AETH, READ_ONLY: AETH,
    ACK: AETH, ATOMIC_ACK: AETH + [("value", 8)], COMPARE_SWAP: ATOMIC, FETCH_ADD: ATOMIC,
    LAST_INVALIDATE: [("r_key", 4)], ONLY_INVALIDATE: [("r_key", 4)],
    FLUSH: [("value", 4)] + RETH, ATOMIC_WRITE: RETH,
}


@dataclass
class Packet:
    op: int  # without the transport's bits
    psn: int
    data: bytes = b""
    ask: bool = False
    transport: int = 0
    qp: int = 0
    p_key: int = 0
    va: int = 0
    r_key: int = 0
    length: int = 0
    value: int = 0
    compare: int = 0
    syndrome: int = 0
    msn: int = 0
    imm: int | None = None
    pad: int = 0
    intact: bool = True  # the ICRC is right
    malformed: bool = False  # a reserved opcode, or headers missing


def distance(psn: int, base: int) -> int:
    return ((psn - base + (1 << 23)) & MASK) - (1 << 23)


def icrc(datagram: bytes) -> bytes:
    masked = bytearray(datagram)
    if datagram[0] >> 4 == 4:
        variant = [1, 8, 10, 11, 26, 27, 32]
    else:
        masked[0] |= 0x0F
        variant = [1, 2, 3, 7, 46, 47, 52]
    for at in variant:
        masked[at] = 0xFF
    return zlib.crc32(b"\xff" * 8 + masked).to_bytes(4, "little")


def parse(frame: bytes) -> Packet | None:
    start = 18 if frame[12:14] == b"\x81\x00" else 14
    udp = start + (20 if frame[start - 2 : start] == b"\x08\x00" else 40)
    end = udp + int.from_bytes(frame[udp + 4 : udp + 6], "big")
    if not udp + 24 <= end <= len(frame):
        return None
    opcode, flags, p_key, qp, psn = struct.unpack_from(">BBHII", frame, udp + 8)
    p = Packet(opcode & 0x1F, psn & MASK, ask=bool(psn >> 31), transport=opcode & 0xE0, qp=qp & MASK, p_key=p_key)
    p.intact = icrc(frame[start : end - 4]) == frame[end - 4 : end]
    p.pad = flags >> 4 & 3
    at = udp + 20
    for name, size in LAYOUTS.get(p.op, []):
        setattr(p, name, int.from_bytes(frame[at : at + size], "big"))
        at += size
    p.malformed = p.op not in LAYOUTS or at + p.pad > end - 4
    p.data = frame[at : end - 4 - p.pad]
    return p


def build(p: Packet, macs: bytes, ips: bytes, odd: bool = False) -> bytes:
    """Makes a frame. `odd` gives unusual but legal values to the fields that are free."""
    pad = -len(p.data) % 4
    body = struct.pack(">BBHII", p.transport | p.op, odd << 6 | pad << 4, p.p_key, p.qp, p.ask << 31 | p.psn & MASK)
    for name, size in LAYOUTS[p.op]:
        body += (getattr(p, name) % 256**size).to_bytes(size, "big")
    body += p.data + bytes(pad)
    size = len(body) + 12
    if len(ips) == 8:
        kind = b"\x08\x00"
        ip = struct.pack(">BBHHHBBH", 0x45, 0x6A * odd, 20 + size, p.psn * odd & 0xFFFF, 0x4000, 64, 17, 0) + ips
        checksum = -sum(struct.unpack(">10H", ip)) % 0xFFFF
        ip = ip[:10] + checksum.to_bytes(2, "big") + ips
    else:
        kind = b"\x86\xdd"
        ip = struct.pack(">IHBB", 6 << 28 | 0x6A12345 * odd, size, 17, 64) + ips
    datagram = ip + struct.pack(">4H", 0xC000 + 77 * odd, 4791, size, 0) + body
    return (macs + kind + datagram + icrc(datagram)).ljust(60 * odd, b"\0")
