"""What each flow in a sequence of packets did."""

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from ._native import Dialect, follow, read
from ._types import BytesLike, Source


class Messages(NamedTuple):
    """How many messages there were of each operation. One that was resent counts once."""

    send: int
    write: int
    read: int
    atomic: int


class Gaps(NamedTuple):
    """How many gaps the PSNs had, by whose loss they were."""

    capture: int
    network: int
    reordered: int
    unknown: int


class Latency(NamedTuple):
    """The nanoseconds from the end of a request to its answer."""

    samples: int
    min: int
    mean: int
    max: int


class FatalNak(NamedTuple):
    """The first NAK that ends a connection."""

    frame: int
    code: str


class Violation(NamedTuple):
    """One packet that breaks a rule of the protocol."""

    frame: int
    kind: str
    message: str


@dataclass(frozen=True)
class Flow:
    """The packets from one address to one queue pair. The attributes are the keys of `ibpack flows --json`."""

    src: str
    dst: str
    dest_qp: int
    transport: str
    peer_qp: int | None
    mtu: int | None
    packets: int
    requests: int
    messages: Messages
    bytes: int
    bits_per_second: int | None
    gaps: Gaps
    missing_psns: int
    resent: int
    lost_past_capture: int
    timeouts: int
    mirror_copies: int
    acks: int
    naks: int
    rnr_naks: int
    fatal_nak: FatalNak | None
    cnps: int
    ecn_marks: int
    fecn_marks: int
    bad_icrcs: int
    ack_latency_ns: Latency | None
    violation_count: int
    violations: tuple[Violation, ...]


def flows(
    packets: Iterable[BytesLike] | Source, *, link: str | None = None, dialect: Dialect | str | None = None
) -> list[Flow]:
    """Follows packets, or those of a file that `read` takes, and gives each flow in the order of its first."""
    source: Any = packets
    if isinstance(source, str | os.PathLike | bytes | bytearray | memoryview) or hasattr(source, "read"):
        with read(source, link=link, dialect=dialect) as reader:
            return flows(reader)
    return [_flow(json.loads(line)) for line in follow(source, link, dialect)]


def _flow(keys: dict[str, Any]) -> Flow:
    for key, kind in [("messages", Messages), ("gaps", Gaps), ("fatal_nak", FatalNak), ("ack_latency_ns", Latency)]:
        keys[key] = keys[key] and kind(**keys[key])
    keys["violations"] = tuple(Violation(**violation) for violation in keys["violations"])
    return Flow(**keys)
