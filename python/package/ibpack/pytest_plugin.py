"""The fixture `golden`, and a field diff for `assert a == b` on packets. pytest finds it by itself."""

from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote

import pytest

from ._compare import assert_golden, diff
from ._native import Dialect, Packet, Table
from ._types import Error, Frames
from ._types import Path as PathLike

__tracebackhide__ = True


class Golden:
    """What the fixture `golden` gives: `assert_golden`, with a path that follows from the test."""

    def __init__(self, test_file: Path, test_name: str) -> None:
        self._folder = test_file.parent
        # A parameter's id can hold anything, and no two may share a file.
        self._stem = f"golden/{test_file.stem}/{quote(test_name, safe='[]')}"
        self._calls = 0

    def __call__(
        self,
        actual: Frames,
        path: PathLike | None = None,
        *,
        ignore: str | Iterable[str] = (),
        relative: str | Iterable[str] = (),
        by_flow: bool = False,
        link: str | None = None,
        dialect: Dialect | str | None = None,
        table: Table | str | None = None,
    ) -> None:
        """Compares packets with `golden/<module>/<test>.hex` beside the test, or with a `path` from there.

        A test's second call without a path uses `<test>@2.hex`, and so on.
        """
        if path is None:
            self._calls += 1
            path = f"{self._stem}.hex" if self._calls == 1 else f"{self._stem}@{self._calls}.hex"
        path = self._folder / path
        assert_golden(
            path, actual, ignore=ignore, relative=relative, by_flow=by_flow, link=link, dialect=dialect, table=table
        )


@pytest.fixture
def golden(request: pytest.FixtureRequest) -> Golden:
    """Call it with packets to compare them with the test's golden file. IBPACK_BLESS=1 writes the file."""
    classes = [node.name for node in request.node.listchain() if isinstance(node, pytest.Class)]
    return Golden(request.path, ".".join([*classes, request.node.name]))


def pytest_assertrepr_compare(op: str, left: object, right: object) -> list[str] | None:
    def is_packets(side: object) -> bool:
        items = side if isinstance(side, list | tuple) else [side]
        return bool(items) and all(isinstance(item, Packet) for item in items)

    if op != "==" or not is_packets(left) or not is_packets(right):
        return None
    try:
        lines = "\n".join(map(str, diff(left, right))).splitlines()  # type: ignore[arg-type]
    except Error:
        return None
    return ["the packets differ (left -> right)", *lines] if lines else None
