"""The exceptions, and the types of arguments."""

from collections.abc import Iterable, Mapping
from ipaddress import IPv4Address, IPv6Address
from os import PathLike
from typing import Protocol, SupportsBytes, SupportsIndex, TypeAlias


class Buffer(Protocol):
    def __buffer__(self, flags: int, /) -> memoryview: ...


class Readable(Protocol):
    def read(self, size: int, /) -> bytes | str: ...


class Writable(Protocol):
    def write(self, data: bytes, /) -> object: ...


BytesLike: TypeAlias = bytes | bytearray | memoryview | Buffer | SupportsBytes
Value: TypeAlias = SupportsIndex | str | BytesLike | IPv4Address | IPv6Address
Fields: TypeAlias = Mapping[str, Value]
Frames: TypeAlias = BytesLike | Iterable[BytesLike]
Path: TypeAlias = str | PathLike[str]
Source: TypeAlias = Path | Readable | bytes | bytearray | memoryview


class Error(ValueError):
    """A wrong name, value or input. The message names the header and the field."""

    __module__ = "ibpack"


class WrongTypeError(Error, TypeError):
    """An `Error` about a value of the wrong type."""


class NothingComparedError(Error, AssertionError):
    """An `Error` about a comparison of no packets with none, which fails a test as a difference would."""


class MissingKeyError(Error, KeyError):
    """An `Error` about a field that a packet does not have."""

    def __str__(self) -> str:
        # A KeyError would put the message in quotes.
        return BaseException.__str__(self)


class MissingAttributeError(Error, AttributeError):
    """An `Error` about a header or a field that was asked for as an attribute."""


class Problem(str):
    """One thing that is wrong with a packet, as a sentence. `kind` is a stable name for it, such as "icrc"."""

    __module__ = "ibpack"
    kind: str

    def __new__(cls, message: str, kind: str = "") -> "Problem":  # noqa: PYI034 - `Self` needs Python 3.11
        problem = super().__new__(cls, message)
        problem.kind = kind
        return problem
