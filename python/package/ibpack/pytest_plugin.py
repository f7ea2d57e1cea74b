"""The fixture `golden`, and a field diff for `assert a == b` on packets. pytest finds it by itself."""

from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path
from urllib.parse import quote

import pytest

from ._compare import assert_golden, diff
from ._native import Dialect, Packet, Table
from ._types import Error, Frames
from ._types import Path as PathLike

__tracebackhide__ = True

# The most bytes in a file's name, on the usual file systems.
_LONGEST_NAME = 255


class Golden:
    """What the fixture `golden` gives: `assert_golden`, with a path that follows from the test."""

    def __init__(self, test_file: Path, test_name: str) -> None:
        self._folder = test_file.parent
        # A parameter's id can hold anything, and no two may share a file.
        self._module = test_file.stem
        self._test = quote(test_name, safe="[]")
        self._calls = 0

    def __call__(
        self,
        actual: Frames,
        path: PathLike | None = None,
        *,
        ignore: str | Iterable[str] = (),
        relative: str | Iterable[str] = (),
        by_flow: bool = False,
        allow_unknown: bool = False,
        link: str | None = None,
        dialect: Dialect | str | None = None,
        table: Table | str | None = None,
    ) -> None:
        """Compares packets with `golden/<module>/<test>.hex` beside the test, or with a `path` from there.

        A test's second call without a path uses `<test>@2.hex`, and so on. A name that is too long for a file
        ends in a hash of the whole.
        """
        assert_golden(
            self._folder / (self._next_path() if path is None else path),
            actual,
            ignore=ignore,
            relative=relative,
            by_flow=by_flow,
            allow_unknown=allow_unknown,
            link=link,
            dialect=dialect,
            table=table,
        )

    def _next_path(self) -> str:
        self._calls += 1
        end = ".hex" if self._calls == 1 else f"@{self._calls}.hex"
        stem = self._test
        if len(stem + end) > _LONGEST_NAME:
            stem = f"{stem[:100]}-{sha256(stem.encode()).hexdigest()[:16]}"
        return f"golden/{self._module}/{stem}{end}"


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
