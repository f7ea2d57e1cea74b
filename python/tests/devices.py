"""A responder in plain Python, written from the manual and without `rc.Responder`."""

from collections import deque
from collections.abc import Iterator

import ibpack
from ibpack import conform, rc

CIRCLE = 1 << 24
ACK, RNR, SEQUENCE, INVALID, ACCESS = 0x1F, 0x20, 0x60, 0x61, 0x62


class PlainResponder:
    """SENDs and WRITEs on RC. It knows nothing of time."""

    operations = ("send", "write")

    def __init__(self, config: rc.Config) -> None:
        if config.transport != "rc":
            raise conform.Unsupported
        self.config = config
        self.memory = bytearray(config.memory_len)
        self.completions: list[rc.Completion] = []
        self.receives: deque[tuple[int, int]] = deque()
        self.address = config.fields_of("responder")
        self.due = config.psn
        self.msn = 0
        self.has_refused = self.has_failed = False
        self.open: str | None = None

    def post_receive(self, id: int, length: int) -> None:
        self.receives.append((id, length))

    def is_duplicate(self, psn: int) -> bool:
        return (psn - self.due) % CIRCLE >= CIRCLE // 2

    def handle_packet(self, packet: ibpack.Packet) -> Iterator[bytes]:
        if self.has_failed or not packet.good or packet.bth.dest_qp != self.config.responder_qp:
            return
        if (packet.bth.p_key ^ self.config.p_key) & 0x7FFF or not (packet.bth.p_key | self.config.p_key) >> 15:
            return
        if not str(packet.opcode).startswith(("RC_SEND", "RC_RDMA_WRITE")):
            return
        psn = packet.bth.psn
        if self.is_duplicate(psn):
            yield self.answer(self.due - 1, ACK)
        elif psn != self.due:
            if not self.has_refused:
                yield self.answer(self.due, SEQUENCE)
            self.has_refused = True
        else:
            syndrome = self.execute(packet)
            self.has_refused = syndrome != ACK
            self.has_failed = syndrome in (INVALID, ACCESS)
            if syndrome != ACK or packet.bth.ack_req:
                yield self.answer(psn, syndrome)

    def execute(self, packet: ibpack.Packet) -> int:
        name = str(packet.opcode)
        kind = "send" if "SEND" in name else "write"
        starts = "FIRST" in name or "ONLY" in name
        ends = "LAST" in name or "ONLY" in name
        size = len(packet.payload)
        least = self.config.mtu if not ends else 0 if starts else 1
        if self.open != (None if starts else kind) or not least <= size <= self.config.mtu:
            return INVALID
        if not self.receives and (starts if kind == "send" else "immdt" in packet):
            return RNR | self.config.rnr_timer
        if starts:
            self.message = b""
        length = len(self.message) + size
        if kind == "send" and length > self.receives[0][1]:
            self.completions.append(rc.Completion(self.receives.popleft()[0], status=1))
            return INVALID
        if kind == "write":
            if starts:
                self.target = packet.reth
            total = self.target.dma_length
            start = self.target.va - self.config.va
            if length != total if ends else length >= total:
                return INVALID
            if total and (self.target.r_key != self.config.r_key or not 0 <= start <= len(self.memory) - total):
                return ACCESS
            if size:
                self.memory[start + length - size : start + length] = packet.payload
        self.message += packet.payload
        self.open = None if ends else kind
        self.due = (self.due + 1) % CIRCLE
        self.msn += ends
        immediate = packet.immdt.immediate if "immdt" in packet else None
        if ends and (kind == "send" or immediate is not None):
            data = self.message if kind == "send" else b""
            self.completions.append(rc.Completion(self.receives.popleft()[0], 0, length, immediate, data))
        return ACK

    def answer(self, psn: int, syndrome: int) -> bytes:
        fields = {"bth.opcode": "RC_ACKNOWLEDGE", "bth.psn": psn % CIRCLE, "aeth.syndrome": syndrome}
        return ibpack.build(self.config.framing, self.address | fields, aeth__msn=self.msn)
