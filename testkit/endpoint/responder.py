"""An RC and UC responder. Each `self.on(name)` is a variation or a planted bug; see options.py."""

from collections import deque
from dataclasses import dataclass, replace

import wire as w
from device import FLUSHED, R_KEY, VA, Device, Words
from wire import Packet


class Refusal(Exception):
    def __init__(self, syndrome: int) -> None:
        self.syndrome = syndrome


@dataclass
class Saved:
    """A READ or an atomic, kept for its duplicates."""

    request: Packet
    span: int
    msn: int
    data: bytes


class Responder(Device):
    def __init__(self, words: Words, options: set[str]) -> None:
        super().__init__(words, options)
        self.memory = bytearray(int(words["memory"]))
        self.rnr_timer = int(words["rnr_timer"])
        self.due = int(words["psn"])
        self.msn = 0
        self.key_valid = True
        self.receives: deque[tuple[int, int]] = deque()
        self.saved: list[Saved] = []
        self.nak: int | None = None  # the NAK that has been sent for `due`
        self.message: int | None = None  # SEND or WRITE, while one is open
        self.data = b""
        self.target = Packet(w.WRITE, 0)  # the RETH of the open WRITE
        self.held: Packet | None = None  # a delayed ACK
        self.outbox: deque[tuple[Packet, int | None]] = deque()

    def post(self, words: Words) -> None:
        self.receives.append((int(words["id"]), int(words["len"])))
        if self.on("receive-rearms-nak"):
            self.nak = None
        if self.failed:
            self.flush()

    def flush(self) -> None:
        while self.receives and not self.on("leave-receives"):
            self.complete(self.receives.popleft()[0], FLUSHED)

    # Answers

    def answer(self, op: int, psn: int, syndrome: int | None = None) -> Packet:
        if syndrome is None:
            syndrome = min(len(self.receives), 4) if self.on("give-credits") else 0x1F
        return Packet(op, psn, syndrome=syndrome, msn=self.msn)

    def send(self, p: Packet, source: int | None = None) -> None:
        """Sends in order. With a `source`, the payload is fetched from there as the packet leaves."""
        if self.on("merge-into-answers") and self.held and w.distance(p.psn, self.held.psn) > 0:
            self.held = None
        self.release()
        lazy = self.on("lazy-read") or self.on("lazy-read-live") or self.on("paced-read")
        if not self.outbox and not (lazy and w.READ_FIRST <= p.op <= w.READ_ONLY):
            self.transmit(p)
            return
        if not self.outbox:
            self.later(self.latency // 3, self.drain)
        self.outbox.append((p, source))

    def drain(self) -> None:
        while self.outbox:
            p, source = self.outbox.popleft()
            if source is not None and self.on("lazy-read-live"):
                p.data = bytes(self.memory[source : source + len(p.data)])
            self.transmit(p)
            if self.outbox and self.on("paced-read"):
                self.later(self.latency // 3, self.drain)
                return

    def release(self) -> None:
        held, self.held = self.held, None
        if held:
            self.send(held)

    def acknowledge(self, psn: int) -> None:
        p = self.answer(w.ACK, psn)
        if not any(map(self.on, ["coalesce-acks", "delay-acks", "merge-into-answers"])):
            self.send(p)
            return
        if self.on("delay-acks") or self.held and w.distance(psn, self.held.psn) < 0:
            self.release()
        if not self.held:
            self.later(self.latency // 3, self.release)
        self.held = p

    def refuse(self, psn: int, syndrome: int) -> None:
        if self.on("fatal-nak-names-first") and self.message == w.WRITE:
            psn = self.target.psn
        self.send(self.answer(w.ACK, psn, syndrome))
        self.failed = not (self.on("alive-after-access-nak") and syndrome == w.ACCESS)
        if self.failed:
            self.flush()

    # Requests

    def handle(self, p: Packet) -> None:
        if w.READ_FIRST <= p.op <= w.ATOMIC_ACK:
            if self.on("response-takes-psn") and p.psn == self.due:
                self.advance(1)
            return
        if self.uc:
            self.handle_uc(p)
            return
        d = p.psn - self.due if self.on("psn-compare-no-wrap") else w.distance(p.psn, self.due)
        if self.on("half-window-is-gap") and d == -(1 << 23) or self.on("old-duplicate-is-gap") and d < -(1 << 16):
            d = 1
        if p.malformed:
            if d == 0 and self.on("refuse-malformed"):
                self.refuse(p.psn, w.INVALID)
        elif d < 0:
            self.duplicate(p)
        elif d > 0:
            self.gap(p)
        else:
            try:
                self.execute(p)
            except Refusal as refusal:
                if refusal.syndrome != w.RNR:
                    self.refuse(p.psn, refusal.syndrome)
                    return
                self.nak = w.RNR
                self.msn += self.on("rnr-counts-in-msn")
                timer = self.rnr_timer & (15 if self.on("rnr-timer-4-bits") else 31)
                self.send(self.answer(w.ACK, p.psn, w.RNR | timer))

    def handle_uc(self, p: Packet) -> None:
        if p.malformed or p.op >= w.READ:
            return
        if p.op % 6 in (w.FIRST, w.ONLY, w.ONLY_IMM):
            if self.on("uc-drops-old-psn") and w.distance(p.psn, self.due) < 0:
                return
            if self.on("uc-loses-buffer") and self.message == w.SEND:
                self.receives.popleft()
            self.message, self.due = None, p.psn
        try:
            if p.psn != self.due and not (self.on("uc-ignores-gap-before-last") and p.op == w.LAST):
                raise Refusal(w.SEQUENCE)
            self.carry(p)
            self.advance(1)
            if self.on("uc-acks") and p.ask:
                self.acknowledge(p.psn)
        except Refusal:
            self.message = None

    def gap(self, p: Packet) -> None:
        if self.on("gap-forgets-message"):
            self.message = None
        if self.on("gap-needs-ackreq") and not p.ask:
            return
        if self.nak is None or self.nak == w.RNR and self.on("nak-after-rnr") or self.on("nak-every-packet"):
            self.nak = w.SEQUENCE
            if not self.again("second-gap-silent"):
                self.send(self.answer(w.ACK, p.psn if self.on("nak-names-arrival") else self.due, w.SEQUENCE))

    def duplicate(self, p: Packet) -> None:
        if self.on("nak-again-after-duplicate") and self.nak == w.SEQUENCE:
            self.nak = None
        if p.op in (w.READ, w.COMPARE_SWAP, w.FETCH_ADD, w.FLUSH, w.ATOMIC_WRITE):
            self.repeat(p)
            return
        if self.on("duplicate-write-executed") and p.op == w.WRITE + w.ONLY and self.allowed(p, len(p.data)):
            self.store(p.va, p.data)
        if self.on("duplicate-first-resets-send") and p.op == w.SEND + w.FIRST and self.message == w.SEND:
            self.data = p.data
        if self.on("duplicate-imm-takes-buffer") and p.op == w.WRITE + w.LAST_IMM and self.receives:
            self.receives.popleft()
        if self.on("duplicate-silent-in-gap") and self.nak == w.SEQUENCE:
            return
        if self.on("duplicate-silent-in-rnr") and self.nak == w.RNR:
            return
        if p.ask or not self.on("ignore-unasked-duplicates"):
            latest = max(self.due - 1, 0) if self.on("duplicate-ack-clamped-at-wrap") else self.due - 1
            self.acknowledge(p.psn if self.on("ack-duplicates-own-psn") else latest & w.MASK)

    def repeat(self, p: Packet) -> None:
        depth = self.rd_atomic - self.on("replay-one-short")
        for saved in reversed(self.saved if self.on("answer-old") else self.saved[max(0, len(self.saved) - depth) :]):
            first = saved.request
            offset = p.psn - first.psn if self.on("resume-fails-at-wrap") else w.distance(p.psn, first.psn)
            if first.op != p.op or not 0 <= offset < saved.span:
                continue
            if p.op != w.READ:
                if self.on("duplicate-add-executed") and p.op == w.FETCH_ADD or self.again("second-replay-executed"):
                    self.atomic(p)
                self.respond(p, saved)
            elif p.length == 0 and self.on("empty-read-not-repeated"):
                pass
            elif p.length == 0 or self.allowed(p, p.length) and offset + self.span(p.length) <= saved.span:
                self.msn += self.on("repeated-read-counts")
                self.respond_read(p, saved, offset)
                if self.on("resume-overwrites-saved"):
                    saved.request, saved.span = p, self.span(p.length)
                if self.on("repeated-read-rewinds"):
                    self.due = (p.psn + self.span(p.length)) & w.MASK
            return

    def advance(self, count: int) -> None:
        self.due = (self.due + count) & w.MASK

    def allowed(self, p: Packet, length: int) -> bool:
        end = p.va + length
        if self.on("range-overflows-64"):
            end %= 1 << 64
        limit = VA + len(self.memory) + self.on("range-one-over") - self.on("last-byte-refused")
        key = p.r_key == R_KEY or self.on("key-low-byte-ignored") and p.r_key >> 8 == R_KEY >> 8
        key = key or self.on("key-high-byte-ignored") and (p.r_key ^ R_KEY) & w.MASK == 0
        key = key or self.on("swap-key-unchecked") and p.op == w.COMPARE_SWAP
        key = key and self.key_valid
        if self.on("va-top-bits-ignored"):
            return key and VA <= p.va % (1 << 48) <= limit - length
        return key and p.va >= VA and end <= limit

    def check(self, p: Packet, length: int) -> None:
        if (length or self.on("empty-read-checked") and p.op == w.READ) and not self.allowed(p, length):
            raise Refusal(w.ACCESS)

    def store(self, va: int, data: bytes) -> None:
        at = va - VA
        if 0 <= at < len(self.memory):
            self.memory[at : at + len(data)] = data[: len(self.memory) - at]

    def load(self, va: int, length: int) -> bytes:
        return bytes(self.memory[va - VA : va - VA + length]).ljust(length, b"\0")

    def execute(self, p: Packet) -> None:
        if p.op < w.READ or p.op in (w.LAST_INVALIDATE, w.ONLY_INVALIDATE):
            self.carry(p)
            self.nak = None
            self.advance(1)
            if self.on("middle-ackreq-ignored") and p.op == w.WRITE + w.MIDDLE:
                return
            if p.ask or self.on("ack-unasked"):
                self.acknowledge(p.psn)
            return
        may_interrupt = self.on("read-inside-message") and p.op == w.READ
        may_interrupt = may_interrupt or self.on("atomic-inside-message") and p.op == w.FETCH_ADD
        if self.message is not None and not may_interrupt:
            raise Refusal(w.INVALID)
        span = 1
        if p.op == w.READ:
            self.check(p, p.length)
            data, span = self.load(p.va, p.length), self.span(p.length)
        elif p.op == w.FLUSH:
            self.check(p, p.length)
            data = b""
        else:
            if p.va % (4 if self.on("atomic-aligned-to-4") else 8) or p.op == w.ATOMIC_WRITE and len(p.data) != 8:
                raise Refusal(w.INVALID)
            self.check(p, 8)
            data = self.atomic(p)
        if not (self.on("read-leaves-nak-set") and p.op == w.READ):
            self.nak = None
        self.msn += 1
        saved = Saved(p, span, self.msn, data)
        self.saved.append(saved)
        self.advance(0 if self.on("empty-read-takes-no-psn") and p.op == w.READ and not p.length else span)
        if p.op == w.READ:
            self.respond_read(p, saved, None)
        else:
            self.respond(p, saved)

    def atomic(self, p: Packet) -> bytes:
        before = self.load(p.va, 8)
        old = int.from_bytes(before, "little")
        if p.op == w.ATOMIC_WRITE:
            self.store(p.va, p.data)
            return b""
        if p.op == w.COMPARE_SWAP:
            equal = old == p.compare or self.on("compare-32-bits") and (old ^ p.compare) % (1 << 32) == 0
            new = p.value if equal else old
        elif self.on("add-loses-carry"):
            new = (old + p.value) % (1 << 32) + ((old >> 32) + (p.value >> 32) << 32)
        elif self.on("add-saturates"):
            new = min(old + p.value, (1 << 64) - 1)
        else:
            new = old + p.value
        self.store(p.va, (new % (1 << 64)).to_bytes(8, "little"))
        return before

    def respond(self, p: Packet, saved: Saved) -> None:
        answer = self.answer(w.ATOMIC_ACK if saved.data else w.READ_ONLY, p.psn)
        msn = saved.msn if self.on("replay-saved-msn") else self.msn
        self.send(replace(answer, value=int.from_bytes(saved.data, "little"), msn=msn))

    def respond_read(self, p: Packet, saved: Saved, offset: int | None) -> None:
        """`offset` is where a repeated READ resumes, in packets."""
        data = self.load(saved.request.va if self.on("resume-from-start-address") else p.va, p.length)
        if offset is not None and self.on("repeat-old-data"):
            data = saved.data[offset * self.mtu :][: p.length]
        count = self.span(p.length)
        for i in range(count):
            first = i == 0 and not (offset and self.on("continue-resumed-read"))
            last = i == count - 1
            op = (w.READ_ONLY if last else w.READ_FIRST) if first else (w.READ_LAST if last else w.READ_MIDDLE)
            answer = self.answer(op, p.psn + i)
            answer.data = data[i * self.mtu : (i + 1) * self.mtu]
            if offset is not None and self.on("replay-saved-msn"):
                answer.msn = saved.msn
            if offset is None and not last and self.on("count-read-at-end"):
                answer.msn -= 1
            self.send(answer, p.va - VA + i * self.mtu)

    def carry(self, p: Packet) -> None:
        """Takes a packet of a SEND or a WRITE."""
        op = {w.LAST_INVALIDATE: w.LAST, w.ONLY_INVALIDATE: w.ONLY}.get(p.op, p.op)
        kind, place, size = op - op % 6, op % 6, len(p.data)
        first, last = place in (w.FIRST, w.ONLY, w.ONLY_IMM), place >= w.LAST
        if self.on("last-of-other-kind") and place == w.LAST and self.message is not None:
            kind = self.message
        if self.message != (None if first else kind) and not (self.on("only-inside-message") and place == w.ONLY):
            raise Refusal(w.INVALID)
        least = 0 if first and last or last and self.on("empty-last-taken") else 1 if last else self.mtu
        if self.on("short-middle-taken") and place == w.MIDDLE:
            least = 0
        if not least <= size <= self.mtu and not (self.on("long-only-taken") and place == w.ONLY):
            raise Refusal(w.INVALID)
        data = (b"" if first else self.data) + p.data
        if kind == w.SEND:
            if not self.receives:
                raise Refusal(w.RNR)
            counted = size if self.on("overflow-per-packet") else len(data)
            if counted + self.on("exact-fit-refused") > self.receives[0][1]:
                if self.on("overflow-completes-with-error") and not self.uc:
                    self.complete(self.receives.popleft()[0], 1)
                raise Refusal(w.OPERATION if self.on("overflow-is-operation-error") else w.INVALID)
        else:
            self.write(p, first, last, len(data))
        self.data, self.message = data, None if last else kind
        if op != p.op and p.r_key == R_KEY:
            self.key_valid = False
        self.msn += last
        if last and (kind == w.SEND or p.imm is not None):
            imm = None if self.on("zero-imm-lost") and p.imm == 0 else p.imm
            length = size if self.on("write-imm-last-length") and kind == w.WRITE else len(data)
            if self.on("length-16-bits"):
                length &= 0xFFFF
            self.complete(self.receives.popleft()[0], 0, length, imm, data if kind == w.SEND else b"")

    def write(self, p: Packet, first: bool, last: bool, total: int) -> None:
        if first:
            self.target = p
            self.check(p, len(p.data) if self.on("range-first-packet-only") else p.length)
        left = self.target.length - total
        if left < 0 or last and left and not self.on("short-write-taken"):
            raise Refusal(w.INVALID)
        if not last and not left and not self.on("refuse-full-write-late"):
            raise Refusal(w.INVALID)
        va = self.target.va + total - len(p.data)
        if p.imm is not None and not self.receives:
            if self.on("rnr-advances-write") and not first:
                self.data += p.data
            raise Refusal(w.RNR)
        self.store(va, p.data + bytes(p.pad if self.on("pad-written") else 0))
