"""Both directions of a connection, from a seed."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from ._native import Dialect, Packet, converse
from ._types import Fields, Value


class Completion(NamedTuple):
    """A message that a correct responder has completed."""

    operation: str
    length: int
    data: bytes
    """What a SEND delivered. It is empty for other operations."""
    immediate: int | None


@dataclass(frozen=True)
class Conversation:
    """The packets of a connection as a tap at the responder sees them, and the state of a correct responder afterwards."""

    first_psn: int
    """The PSN that the responder has to expect first."""
    packets: list[Packet] = field(repr=False)
    requests: list[Packet] = field(repr=False)
    """Those of the packets that go to the responder."""
    responses: list[Packet] = field(repr=False)
    completed: list[Completion] = field(repr=False)
    memory: bytes = field(repr=False)
    """The responder's memory at the end. It starts as zeros."""
    fault: str | None


def conversation(
    framing: str,
    fields: Fields | None = None,
    *,
    seed: int,
    messages: int = 10,
    mtu: int = 1024,
    psn: int | None = None,
    transport: str = "rc",
    operations: str | Iterable[str] | None = None,
    max_len: int | None = None,
    immediates: bool = True,
    handshake: bool = False,
    loss: float = 0,
    repeat: float = 0,
    reorder: float = 0,
    rnr: float = 0,
    fault: str | None = None,
    requester_qp: int | None = None,
    responder_qp: int | None = None,
    p_key: int | None = None,
    r_key: int | None = None,
    va: int | None = None,
    memory_len: int | None = None,
    dialect: Dialect | str | None = None,
    **keywords: Value,
) -> Conversation:
    """Makes both directions of an "rc" or "uc" connection. The same arguments give what `ibpack generate` does.

    The fields, given as for `build`, are those of the requests' headers before the BTH. `operations` are
    chosen from "send", "write", "read", "compare-swap" and "fetch-add", and also from "flush" and "atomic-write"
    if you name those. A message has at most `max_len` bytes, or else four MTUs. `loss`, `repeat`, `reorder` and
    `rnr` are probabilities, and `fault` plants one fault, such as "missing-first". Unless you say otherwise,
    requests go to QP 0x11, whose memory is 16 KiB at 0x1000 with the key 0x1234, and responses go to QP 0x12.
    In a `dialect` other than MRC, the packets have its port and its headers, whose fields can be given too.
    """
    first_psn, sent, completed, memory = converse(framing, fields, keywords, seed, dict(locals()))
    return Conversation(
        first_psn,
        packets=[packet for _, packet in sent],
        requests=[packet for is_request, packet in sent if is_request],
        responses=[packet for is_request, packet in sent if not is_request],
        completed=[Completion(*completion) for completion in completed],
        memory=memory,
        fault=fault,
    )
