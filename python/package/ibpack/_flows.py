"""What each flow in a sequence of packets did."""

import os
from collections.abc import Iterable
from dataclasses import make_dataclass
from typing import Any

from ._native import Dialect, follow, read
from ._records import as_object
from ._types import BytesLike, Error, Source

# By their keys.
_classes: dict[tuple[str, ...], Any] = {}


class Flow:
    """The packets from one address to one queue pair. The attributes are the keys of `ibpack flows --json`."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _flow, (vars(self),)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"a flow has no `{name}`; it has {', '.join(vars(self))}")


def flows(
    packets: Iterable[BytesLike] | Source,
    *,
    link: str | None = None,
    dialect: Dialect | str | None = None,
    pairs: Iterable[tuple[int, int]] = (),
    ignore_icrc: bool = False,
) -> list[Flow]:
    """Follows packets, or those of a file that `read` takes, and gives each flow in the order of its first.

    Each of `pairs` is the two queue pairs of a connection, for when the packets do not show which belong together.
    With `ignore_icrc`, a packet is followed even if its ICRC is wrong for no known cause.
    """
    source: Any = packets
    if isinstance(source, str | os.PathLike | bytes | bytearray | memoryview) or hasattr(source, "read"):
        with read(source, link=link, dialect=dialect, allow_unknown=True) as reader:
            return flows(reader, pairs=pairs, ignore_icrc=ignore_icrc)
    return [_flow(keys) for keys in follow(source, link, dialect, [_pair(pair) for pair in pairs], ignore_icrc)]


def _pair(pair: Any) -> tuple[int, int]:
    match pair:
        case (int(one), int(other)) if 0 <= one < 1 << 24 and 0 <= other < 1 << 24:
            return one, other
    raise Error(f"pairs: {pair!r} is not two queue pairs of 24 bits")


def _flow(keys: dict[str, Any]) -> Any:
    names = tuple(keys)
    if names not in _classes:
        _classes[names] = make_dataclass("Flow", names, bases=(Flow,), frozen=True, namespace={"__doc__": Flow.__doc__})
    return _classes[names](*(as_object(value, key) for key, value in keys.items()))
