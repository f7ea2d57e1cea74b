"""Compares packets with one another, or with a golden file."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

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
    """One packet that is missing, has been added or has changed. `str` of it is its part of a report."""

    expected: int | None
    """Its index among the expected packets, unless it has been added."""
    actual: int | None
    """Its index among the actual packets, unless it is missing."""
    differences: tuple[Difference, ...]
    _text: str = field(repr=False)

    def __str__(self) -> str:
        return self._text


def diff(
    expected: Frames,
    actual: Frames,
    *,
    ignore: str | Iterable[str] = (),
    relative: str | Iterable[str] = (),
    by_flow: bool = False,
    link: str | None = None,
    dialect: Dialect | str | None = None,
    table: Table | str | None = None,
) -> list[Change]:
    """Aligns two packets or sequences of packets, and gives what differs.

    `ignore` passes over fields, headers or "payload", and over the checksums that follow from them. `relative`
    compares fields, such as "bth.psn", as a distance from their flow's first value. `by_flow` compares each
    flow on its own, however they interleave. `link` and `dialect` are otherwise those of the first packet.
    With `table`, the two sides are packed records of that table and not packets.
    """
    found = changes(expected, actual, (ignore, relative, bool(by_flow), link, dialect, table))
    return [Change(old, new, tuple(map(Difference._make, fields)), text) for old, new, fields, text in found]


def assert_same(
    expected: Frames,
    actual: Frames,
    *,
    ignore: str | Iterable[str] = (),
    relative: str | Iterable[str] = (),
    by_flow: bool = False,
    link: str | None = None,
    dialect: Dialect | str | None = None,
    table: Table | str | None = None,
) -> None:
    """Raises AssertionError with the fields that differ, unless `diff` finds nothing."""
    found = diff(
        expected, actual, ignore=ignore, relative=relative, by_flow=by_flow, link=link, dialect=dialect, table=table
    )
    if found:
        raise AssertionError("\n".join(["they differ (expected -> actual)", *map(str, found)]))


def assert_golden(
    path: Path,
    actual: Frames,
    *,
    ignore: str | Iterable[str] = (),
    relative: str | Iterable[str] = (),
    by_flow: bool = False,
    link: str | None = None,
    dialect: Dialect | str | None = None,
    table: Table | str | None = None,
    bless: bool | None = None,
) -> None:
    """Raises AssertionError with the fields that differ, unless the packets match a golden file.

    The file can also be a capture or hex. With IBPACK_BLESS=1 in the environment, or with `bless`, a golden
    file that is missing or differs is written. The other keywords are those of `diff`.
    """
    report = check_golden(path, actual, (ignore, relative, bool(by_flow), link, dialect, table), bless)
    if report:
        raise AssertionError(report)
