"""What a requester is asked to do, what either end reports back, and what the rules raise."""

from dataclasses import dataclass
from typing import TypeAlias


@dataclass(frozen=True)
class Send:
    """Fills the responder's next receive buffer."""

    data: bytes
    immediate: int | None = None


@dataclass(frozen=True)
class SendWithInvalidate:
    """A SEND that also makes a key of the responder's invalid."""

    data: bytes
    r_key: int


@dataclass(frozen=True)
class Write:
    """Writes the responder's memory. With an immediate, it also takes a receive buffer."""

    va: int
    r_key: int
    data: bytes
    immediate: int | None = None


@dataclass(frozen=True)
class Read:
    """Reads the responder's memory. Its completion has the data."""

    va: int
    r_key: int
    length: int


@dataclass(frozen=True)
class CompareSwap:
    """Replaces a word if it equals `compare`. Its completion has the old word, little-endian."""

    va: int
    r_key: int
    compare: int
    swap: int


@dataclass(frozen=True)
class FetchAdd:
    """Adds to a word. Its completion has the old word, little-endian."""

    va: int
    r_key: int
    add: int


@dataclass(frozen=True)
class Flush:
    """Makes earlier writes to this range globally visible."""

    va: int
    r_key: int
    length: int


@dataclass(frozen=True)
class AtomicWrite:
    """Writes one aligned word of 8 bytes."""

    va: int
    r_key: int
    data: bytes


Work: TypeAlias = Send | SendWithInvalidate | Write | Read | CompareSwap | FetchAdd | Flush | AtomicWrite


@dataclass(frozen=True)
class Completion:
    """The end of a work request or of a receive."""

    id: int
    status: int = 0
    """An `ibv_wc_status`. Unless it is 0, the fields below mean nothing."""
    length: int = 0
    """That of the message which a receive took."""
    immediate: int | None = None
    data: bytes = b""
    """What a SEND or a READ brought, or an atomic's old word."""


class Breach(AssertionError):
    """An end has broken a rule. `rule` is its name, and the message says what was allowed."""

    __module__ = "ibpack.rc"

    def __init__(self, message: str, rule: str = "") -> None:
        super().__init__(message)
        self.rule = rule
