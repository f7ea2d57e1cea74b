"""An RC and UC requester. Each `self.on(name)` is a variation or a planted bug; see options.py."""

from collections import deque
from dataclasses import dataclass

import wire as w
from device import FLUSHED, Device, Words
from wire import Packet

RNR_WAITS_US = [655360, 10] + [base << shift for shift in range(15) for base in (20, 30)]
OPS = {"send": w.SEND, "write": w.WRITE, "read": w.READ, "compare_swap": w.COMPARE_SWAP, "fetch_add": w.FETCH_ADD}
BAD_RESPONSE, RETRIES_SPENT, RNR_RETRIES_SPENT = 7, 12, 13


@dataclass
class Work:
    ident: int
    request: Packet  # the whole message
    start: int
    end: int
    result: bytes = b""

    @property
    def fetches(self) -> bool:
        return self.request.op >= w.READ


class Requester(Device):
    """PSNs are unbounded here, and wrap only on the wire."""

    def __init__(self, words: Words, options: set[str]) -> None:
        super().__init__(words, options)
        self.retry, self.rnr_retry = int(words["retry"]), int(words["rnr_retry"])
        self.retries = self.rnr_retries = 0
        self.queue: deque[Work] = deque()
        # The oldest unanswered, the next to send, the first never sent, and the first not given out.
        self.oldest = self.next = self.high = self.free = int(words["psn"])
        self.window = 1 if self.on("window-1") else 3 if self.on("window-3") else 1 << 22
        self.timer = 0  # a timer is live while it has this number
        self.timing = self.resting = self.gone_back = False

    def post(self, words: Words) -> None:
        number = {key: int(value) for key, value in words.items() if value.isdigit() and key != "data"}.get
        p = Packet(OPS[words["op"]], 0, bytes.fromhex(words.get("data", "")), imm=number("imm"))
        p.va, p.r_key, p.length = number("va", 0), number("r_key", 0), number("len", 0)
        p.value, p.compare = number("value", 0), number("compare", 0)
        if self.failed:
            self.complete(number("id", 0), FLUSHED)
            return
        span = self.span(p.length) if p.op <= w.READ else 1
        if self.on("read-span-one-over") and p.op == w.READ:
            span = p.length // self.mtu + 1
        self.queue.append(Work(number("id", 0), p, self.free, self.free + span))
        self.free += span
        if self.on("post-ends-rnr-wait") and self.resting:
            self.resting = False
            self.go_back(False)
        self.pump()

    # Sending

    def packet(self, work: Work, psn: int) -> Packet:
        whole, index, resent = work.request, psn - work.start, psn < self.high
        p = Packet(**{**vars(whole), "psn": psn})
        skip = index * self.mtu
        if self.on("va-32-bits"):
            p.va &= 0xFFFFFFFF
        if whole.op == w.READ:
            p.va += 0 if self.on("resume-keeps-address") or skip and self.again("second-resume-keeps-address") else skip
            p.length -= 0 if self.on("resume-keeps-length") else skip
        elif work.fetches:
            if self.on("resend-swaps-operands") and resent and p.op == w.COMPARE_SWAP:
                p.value, p.compare = p.compare, p.value
        else:
            first, last = index == 0, psn == work.end - 1
            if self.on("resend-starts-with-first") and resent and psn == self.oldest:
                first = True
            imm = p.imm is not None and not (self.on("resend-loses-imm") and resent and not first)
            imm = imm and not (self.on("zero-imm-not-sent") and p.imm == 0)
            p.op += (w.ONLY if first else w.LAST) + imm if last else (w.FIRST if first else w.MIDDLE)
            p.data = whole.data[skip : skip + self.mtu]
            if self.on("resend-data-from-start") and resent and psn == self.oldest:
                p.data = whole.data[: len(p.data)]
        if self.on("psn-skips-zero") and psn > w.MASK:
            p.psn += 1
        return p

    def blocked(self, work: Work) -> bool:
        ahead = [other for other in self.queue if other.fetches and other.start < work.start]
        if self.on("atomics-not-counted"):
            ahead = [other for other in ahead if other.request.op == w.READ]
        if work.fetches:
            extra = self.on("one-read-too-many") or self.on("limit-off-after-resend") and self.gone_back
            return len(ahead) >= self.rd_atomic + extra
        return self.on("hold-writes") and work.request.op == w.WRITE and any(o.request.op == w.READ for o in ahead)

    def pump(self) -> None:
        if self.resting or self.failed:
            return
        burst: list[Packet] = []
        for work in self.queue:
            if work.end <= self.next:
                continue
            if self.blocked(work):
                break
            while self.next < work.end and (self.uc or self.next < self.oldest + self.window):
                p = self.packet(work, self.next)
                self.next = work.end if work.fetches else self.next + 1
                p.ask = self.on("ask-every-packet") or self.next == work.end and not self.on("ask-rarely")
                self.high = max(self.high, self.next)
                burst.append(p)
            if self.next < work.end:
                break
        if burst and not self.uc:
            burst[-1].ask = True
        for p in burst:
            p.ask = p.ask and not self.on("never-asks")
            self.transmit(p)
        if self.uc:
            while self.queue:
                self.complete(self.queue.popleft().ident, 0)
        elif self.oldest < self.high and self.timeout and (not self.timing or burst and self.on("timer-from-last-send")):
            halves = 1 if self.on("timer-half") else 10 if self.on("timer-5x") else 2
            self.start_timer(self.timeout * halves // 2)

    # Timers

    def start_timer(self, span: int) -> None:
        self.stop_timer()
        self.timing, number = True, self.timer
        if self.on("rnr-early" if self.resting else "timer-early"):
            span -= span // 10
        elif self.on("timer-late"):
            span = span * 39 // 10
        self.later(span, lambda: self.expire(number))

    def stop_timer(self) -> None:
        self.timer += 1
        self.timing = False

    def expire(self, number: int) -> None:
        if number != self.timer or self.failed or not self.resting and self.again("timer-fires-once"):
            return
        if self.resting:
            self.resting = False
            self.go_back(False)
        else:
            self.go_back(True)
        self.pump()

    def go_back(self, counted: bool) -> None:
        self.retries += counted
        limit = self.retry + self.on("one-retry-more") - self.on("one-retry-less")
        if counted and self.retries > limit and not (self.on("retry-7-unlimited") and self.retry == 7):
            self.fail(RETRIES_SPENT)
            return
        self.stop_timer()
        self.gone_back = True
        self.next = self.queue[0].start if self.on("restart-message") and self.queue else self.oldest

    def fail(self, status: int) -> None:
        self.failed = True
        while self.queue:
            work = self.queue.popleft()
            if not (self.on("unsent-not-flushed") and work.start >= self.high):
                self.complete(work.ident, status)
            status = status if self.on("flush-with-same-status") else FLUSHED

    # Answers

    def progress(self, psn: int) -> None:
        """All before `psn` is answered."""
        self.oldest, self.next = psn, max(self.next, psn)
        self.gone_back = self.resting = False
        self.stop_timer()
        if self.on("partial-ack-stops-timer"):
            self.timing = self.oldest < self.high
        anew = not self.on("retries-per-message")
        while self.queue and self.queue[0].end <= psn:
            work = self.queue.popleft()
            self.complete(work.ident, 0, data=work.result)
            anew = True
        if anew and not self.on("retries-never-reset"):
            self.retries = 0
        if anew and not self.on("rnr-retries-never-reset"):
            self.rnr_retries = 0

    def cover(self, psn: int) -> bool:
        """Acknowledges the SENDs and WRITEs before `psn`. False if an answer is missing there."""
        while self.oldest < psn:
            work = self.queue[0]
            skipped = w.READ if self.on("ack-completes-read") else w.FETCH_ADD if self.on("ack-completes-add") else None
            if work.fetches and work.request.op != skipped:
                return False
            self.progress(work.end if self.on("middle-ack-completes") else min(psn, work.end))
        return True

    def skipped(self) -> None:
        if not (self.gone_back or self.resting or self.on("wait-for-timer")):
            self.go_back(self.on("count-naks"))

    def handle(self, p: Packet) -> None:
        if self.uc or p.malformed or not w.READ_FIRST <= p.op <= w.ATOMIC_ACK or not self.queue:
            return
        d = p.psn - (self.oldest & w.MASK) if self.on("ack-compare-no-wrap") else w.distance(p.psn, self.oldest)
        psn = self.oldest + d
        if self.on("future-ack-taken") and p.op == w.ACK and p.syndrome < w.RNR:
            psn = min(psn, self.high - 1)
        if d < 0 and p.op == w.ACK:
            if self.on("stale-nak-resends") and p.syndrome == w.SEQUENCE or self.on("duplicate-ack-resends"):
                self.go_back(False)
        elif self.oldest <= psn < self.high:
            if p.op != w.ACK:
                self.response(p, psn)
            elif p.syndrome >= w.RNR and not (self.on("reserved-syndrome-acks") and p.syndrome >> 5 == 2):
                self.nak(p.syndrome, psn)
            elif self.on("zero-syndrome-dropped") and p.syndrome == 0:
                pass
            elif not self.cover(psn + 1):
                self.skipped()
        self.pump()

    def nak(self, syndrome: int, psn: int) -> None:
        if syndrome >> 5 == 2 or syndrome > w.OPERATION:
            return
        if self.on("nak-covers-own-psn") and syndrome == w.SEQUENCE:
            psn += 1
        uncovered = self.on("fatal-nak-covers-nothing") and syndrome > w.SEQUENCE
        covered = uncovered or self.cover(psn)
        if syndrome > w.SEQUENCE:
            if not covered:
                self.skipped()
            elif self.on("operation-error-as-invalid") and syndrome == w.OPERATION:
                self.fail(9)
            else:
                self.fail(9 + syndrome - w.INVALID)
        elif syndrome == w.SEQUENCE:
            if (not self.resting or self.on("nak-ends-rnr-wait")) and not self.again("second-nak-ignored"):
                self.resting = False
                self.go_back(self.on("count-naks"))
        elif not covered:
            self.skipped()
        elif not self.resting:
            self.rest(syndrome & 31)

    def rest(self, code: int) -> None:
        self.rnr_retries += 1
        self.retries += self.on("rnr-spends-retries")
        if self.retries > self.retry:
            self.fail(RETRIES_SPENT)
        elif self.rnr_retries > self.rnr_retry and (self.rnr_retry != 7 or self.on("rnr-7-limited")):
            self.fail(RETRIES_SPENT if self.on("rnr-wrong-status") else RNR_RETRIES_SPENT)
        else:
            wait = RNR_WAITS_US[code] * 1000
            if self.on("rnr-code-0-is-none") and code == 0 or self.on("rnr-code-31-wrong") and code == 31:
                wait = 1000
            self.resting = True
            self.start_timer(wait * 10 if self.on("rnr-wait-10x") else wait)

    def response(self, p: Packet, psn: int) -> None:
        work = next(work for work in self.queue if psn < work.end)
        if self.on("response-covers-nothing") and work is not self.queue[0]:
            return
        in_order = self.cover(work.start) and (psn == self.oldest or not work.fetches)
        if not in_order and not (self.on("read-gap-unnoticed") and work is self.queue[0]):
            self.skipped()
            return
        if work.request.op == w.READ:
            last = psn == work.end - 1
            size = min(self.mtu, work.request.length - (psn - work.start) * self.mtu)
            good = p.op in ((w.READ_LAST, w.READ_ONLY) if last else (w.READ_FIRST, w.READ_MIDDLE))
            good = good and (len(p.data) == size or self.on("response-length-unchecked"))
            if self.on("resumed-first-dropped") and psn > work.start and p.op in (w.READ_FIRST, w.READ_ONLY):
                return
            if self.on("resumed-middle-dropped") and psn > work.start and self.gone_back and p.op == w.READ_MIDDLE:
                return
            data = p.data + bytes(p.pad if self.on("read-keeps-pad") else 0)
        else:
            good = work.fetches and p.op == w.ATOMIC_ACK
            good = good or work.fetches and self.on("atomic-takes-read-response")
            data = p.value.to_bytes(8, "big" if self.on("atomic-result-swapped") else "little")
        if good:
            work.result += data
            self.progress(psn + 1)
        elif self.on("fail-on-bad-response"):
            self.fail(BAD_RESPONSE)
