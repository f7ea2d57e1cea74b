"""The connected transports, RC and UC: a correct requester and responder, and the rules that any end must keep.

Nothing here does I/O or reads a clock. Times are nanoseconds from any moment that you like, and never go back.

>>> from ibpack import rc
>>> requester, responder = rc.Requester(), rc.Responder()
>>> requests = requester.post(1, rc.Write(0x1000, 0x1234, b"hello"))
>>> requester.handle_packet(responder.handle_packet(requests))
[]
>>> requester.completions[0].status, responder.memory[:5]
(0, b'hello')
"""

from ._config import Config, Setting
from ._native import End, Judge
from ._types import BytesLike, Fields, Frames
from ._work import (
    AtomicWrite,
    Breach,
    CompareSwap,
    Completion,
    FetchAdd,
    Flush,
    Read,
    Send,
    SendWithInvalidate,
    Work,
    Write,
)

__all__ = [
    "AtomicWrite",
    "Breach",
    "CompareSwap",
    "Completion",
    "Config",
    "FetchAdd",
    "Flush",
    "Read",
    "Requester",
    "Responder",
    "Rules",
    "Send",
    "SendWithInvalidate",
    "Work",
    "Write",
]


class _End:
    _role: str

    def __init__(self, base: Config | str = "rocev2-ipv4", fields: Fields | None = None, **keywords: Setting) -> None:
        self.config = Config(base, fields, **keywords)
        self.completions: list[Completion] = []
        self._end = End(self._role, vars(self.config))

    @property
    def now_ns(self) -> int:
        """Its clock, which starts at 0. `wait` moves it, and so does a `now_ns` that is given to a method."""
        return self._end.now_ns

    @property
    def has_failed(self) -> bool:
        """Whether a fatal error has ended the connection."""
        return self._end.has_failed

    def handle_packet(self, packets: Frames, now_ns: int | None = None) -> list[bytes]:
        """Takes a packet, or several that arrive together, and returns the frames that it then sends.

        One that is damaged, or is not meant for this end, is dropped.
        """
        self._advance(now_ns)
        self._end.handle_packets(packets)
        return self._react()

    def wait(self, ns: int) -> list[bytes]:
        """Lets this much time pass, or less if a timer runs out first, and returns the frames that it then sends."""
        self._end.wait(ns)
        return self._react()

    def _advance(self, now_ns: int | None) -> None:
        if now_ns is not None:
            self._end.advance(now_ns)

    def _react(self) -> list[bytes]:
        frames = self._end.frames()
        self.completions += self._end.completions()
        return frames


class Requester(_End):
    """A correct requester. It takes the arguments of `Config`, and keeps that as `config`.

    Its methods return the frames that it sends. Work that has ended is appended to the list `completions`.
    """

    _role = "requester"

    @property
    def deadline_ns(self) -> int | None:
        """When its timer or an RNR wait runs out, which only `wait` acts on. It is None if neither runs."""
        return self._end.deadline_ns

    def post(self, id: int, work: Work, now_ns: int | None = None) -> list[bytes]:
        """Adds work, whose completion will have this `id`, and returns the frames that can be sent now."""
        self._advance(now_ns)
        self._end.post(id, work)
        return self._react()


class Responder(_End):
    """A correct responder. It takes the arguments of `Config`, and keeps that as `config`.

    Its methods return the frames that it sends. Receives that have ended are appended to the list `completions`.
    """

    _role = "responder"
    operations: tuple[str, ...] = (
        "send",
        "write",
        "read",
        "compare-swap",
        "fetch-add",
        "invalidate",
        "flush",
        "atomic-write",
    )

    @property
    def memory(self) -> bytes:
        """A copy of its memory, which starts at the address `config.va`."""
        return self._end.memory

    def write_memory(self, va: int, data: BytesLike) -> None:
        """Changes its memory, as its own user would."""
        self._end.write_memory(va, data)

    def post_receive(self, id: int, length: int) -> list[bytes]:
        """Adds a buffer of `length` bytes, for one SEND or one WRITE with immediate."""
        self._end.post_receive(id, length)
        return self._react()


class Rules:
    """Judges a "requester" or a "responder", and accepts every legal behaviour. It takes the arguments of `Config`.

    Tell it all that the end is given and all that it does, in the order of their times. A method raises `Breach`
    if the end has broken a rule, and later judgements then mean nothing. Without timers, leave the times out.
    """

    def __init__(
        self, role: str, base: Config | str = "rocev2-ipv4", fields: Fields | None = None, **keywords: Setting
    ) -> None:
        self.config = Config(base, fields, **keywords)
        self._judge = Judge(role, vars(self.config))

    @property
    def deadline_ns(self) -> int | None:
        """The time by which the end has to do something more. It is None if it owes nothing."""
        return self._judge.deadline_ns

    def post(self, id: int, work: Work, now_ns: int = 0) -> None:
        """A requester was given work."""
        self._judge.post(id, work, now_ns)

    def post_receive(self, id: int, length: int) -> None:
        """A responder was given a receive buffer, which the packets that it has had before cannot use."""
        self._judge.post_receive(id, length)

    def write_memory(self, va: int, data: BytesLike) -> None:
        """A responder's own user has changed its memory."""
        self._judge.write_memory(va, data)

    def receives(self, packets: Frames, now_ns: int = 0) -> None:
        """The end was given a packet or several, which may be any at all."""
        self._judge.receives(packets, now_ns)

    def sends(self, packets: Frames, now_ns: int = 0) -> None:
        """The end has sent a packet or several."""
        self._judge.sends(packets, now_ns)

    def completes(self, completion: Completion, now_ns: int = 0) -> None:
        """The end has completed work or a receive."""
        self._judge.completes(completion, now_ns)

    def waits(self, now_ns: int) -> None:
        """The end has done nothing more until this time."""
        self._judge.waits(now_ns)

    def ends(self, memory: BytesLike = b"") -> None:
        """The end has come to rest, with this memory if it is a responder. It must owe nothing."""
        self._judge.ends(memory)
