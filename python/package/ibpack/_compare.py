"""Compares packets with one another, or with a golden file."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ._native import Dialect, Table, changes, check_golden
from ._types import Frames, Path

# pytest then shows the caller's line as the one that failed.
__tracebackhide__ = True


class Difference(NamedTuple):
    """One field or part that differs. A side that lacks it has None."""

    name: str
    expected: str | None
    actual: str | None
    consequence: bool
    """Whether it is a length or a checksum, which follows from other differences."""


@dataclass(frozen=True)
class Change:
    """One packet that is missing, has been added, has changed or was cut. `str` of it is its part of a report."""

    expected: int | None
    """Its index among the expected packets, unless it has been added."""
    actual: int | None
    """Its index among the actual packets, unless it is missing."""
    differences: tuple[Difference, ...]
    _text: str = field(repr=False)
    unknown: str | None = None
    """Why a part of it could not be compared, as when a capture has cut it."""

    def __str__(self) -> str:
        return self._text


def diff(
    expected: Frames,
    actual: Frames,
    *,
    ignore: str | Iterable[str] = (),
    relative: str | Iterable[str] = (),
    by_flow: bool = False,
    allow_unknown: bool = False,
    link: str | None = None,
    dialect: Dialect | str | None = None,
    table: Table | str | None = None,
) -> list[Change]:
    """Aligns two packets or sequences of packets, and gives what differs.

    `ignore` passes over fields, headers or "payload", and over the checksums that follow from them. `relative`
    compares fields, such as "bth.psn", as a distance from their flow's first value. `by_flow` compares each
    flow on its own, however they interleave. A packet that its file has cut is a change, unless `allow_unknown`
    is set and what is there matches. `link` and `dialect` are otherwise those of the first packet. With `table`,
    the two sides are packed records of that table and not packets. Two empty sides raise `Error`.
    """
    return _changes(locals())


def _changes(arguments: dict[str, Any]) -> list[Change]:
    found = []
    for keys, text in changes(arguments["expected"], arguments["actual"], arguments):
        differences = tuple(Difference(**difference) for difference in keys.pop("differences"))
        found.append(Change(**keys, differences=differences, _text=text.rstrip()))
    return found


def assert_same(
    expected: Frames,
    actual: Frames,
    *,
    ignore: str | Iterable[str] = (),
    relative: str | Iterable[str] = (),
    by_flow: bool = False,
    allow_unknown: bool = False,
    link: str | None = None,
    dialect: Dialect | str | None = None,
    table: Table | str | None = None,
) -> None:
    """Raises AssertionError with the fields that differ, unless `diff` finds nothing."""
    found = _changes(locals())
    if found:
        raise AssertionError("\n".join(["they differ (expected -> actual)", *map(str, found)]))


def assert_golden(
    path: Path,
    actual: Frames,
    *,
    ignore: str | Iterable[str] = (),
    relative: str | Iterable[str] = (),
    by_flow: bool = False,
    allow_unknown: bool = False,
    link: str | None = None,
    dialect: Dialect | str | None = None,
    table: Table | str | None = None,
    bless: bool | None = None,
) -> None:
    """Raises AssertionError with the fields that differ, unless the packets match a golden file.

    The file can also be a capture or hex. With IBPACK_BLESS=1 in the environment, or with `bless`, a golden
    file that is missing or differs is written. The other keywords are those of `diff`.
    """
    report = check_golden(path, actual, locals(), bless)
    if report:
        raise AssertionError(report)
