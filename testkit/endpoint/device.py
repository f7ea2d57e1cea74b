"""What both roles share: settings, the clock, and the way in and out."""

import heapq
import ipaddress
import itertools
from collections import Counter
from collections.abc import Callable

from wire import UC, Packet, build, parse

Words = dict[str, str]
QP, R_KEY, VA = 0xABCDE, 0x89ABCDEF, 0x7F12_FFFF_FF00  # the memory crosses a multiple of 2^32
FLUSHED = 5


class Device:
    def __init__(self, words: Words, options: set[str]) -> None:
        self.on = options.__contains__
        self.uc = words["transport"] == "uc"
        self.mtu = int(words["mtu"])
        self.peer_qp = int(words["peer_qp"])
        self.p_key = int(words["p_key"])
        self.rd_atomic = int(words["rd_atomic"])
        self.timeout = int(words["timeout_ns"])
        self.macs = bytes.fromhex((words["peer_mac"] + words["mac"]).replace(":", ""))
        self.ips = ipaddress.ip_address(words["ip"]).packed + ipaddress.ip_address(words["peer_ip"]).packed
        self.latency = 1000 if self.on("small-latency") else 3_000_000 if self.on("large-latency") else 100_000
        if self.on("own-timeout") and self.timeout:
            self.timeout = max(self.timeout, 67_108_864)
        self.now = 0
        self.failed = False
        self.lines: list[str] = []
        self.agenda: list[tuple[int, int, Callable[[], None]]] = []
        self.order = itertools.count()
        self.seen: Counter[str] = Counter()

    def again(self, bug: str) -> bool:
        """Whether this bug is planted and its place is reached for at least the second time."""
        self.seen[bug] += 1
        return self.on(bug) and self.seen[bug] > 1

    def later(self, delay: int, action: Callable[[], None]) -> None:
        heapq.heappush(self.agenda, (self.now + delay, next(self.order), action))

    def wait(self, span: int, whole: bool) -> None:
        end = self.now + span
        while self.agenda and self.agenda[0][0] <= end:
            self.now, _, action = heapq.heappop(self.agenda)
            action()
            if self.lines and not whole:
                end = self.now
        self.now = end

    def span(self, length: int) -> int:
        return max(1, -(-length // self.mtu))

    def transmit(self, p: Packet) -> None:
        p.transport, p.qp, p.p_key = UC * self.uc, self.peer_qp, self.p_key
        if self.on("default-pkey-sent"):
            p.p_key = 0xFFFF
        self.lines.append(f"packet t={self.now} data={build(p, self.macs, self.ips, self.on('odd-headers')).hex()}")

    def complete(self, ident: int, status: int, length: int = 0, imm: int | None = None, data: bytes = b"") -> None:
        line = f"complete t={self.now} id={ident} status={status} len={length}"
        if imm is not None:
            line += f" imm={imm}"
        if data:
            line += f" data={data.hex()}"
        self.lines.append(line)

    def key_matches(self, p_key: int) -> bool:
        same = (p_key ^ self.p_key) & 0x7FFF == 0
        full = bool((p_key | self.p_key) & 0x8000)
        return same and full or self.on("response-pkey-unchecked")

    def arrive(self, frame: bytes) -> None:
        p = parse(frame)
        if p is None or self.failed or not self.key_matches(p.p_key):
            return
        if p.transport != UC * self.uc and not self.on("transport-unchecked"):
            return
        if not p.intact and not self.on("icrc-unchecked") and not self.on("response-icrc-unchecked"):
            return
        if p.qp == QP or self.on("qp-16-bits") and (p.qp ^ QP) & 0xFFFF == 0 or self.on("response-qp-unchecked"):
            self.handle(p)

    def handle(self, p: Packet) -> None:
        raise NotImplementedError

    def post(self, words: Words) -> None:
        raise NotImplementedError
