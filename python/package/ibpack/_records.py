"""The library's records as objects. Their keys are defined once, in Rust."""

from collections import namedtuple
from functools import cache
from typing import Any


def as_object(value: Any, name: str = "Record") -> Any:
    """A dict as a named tuple and a list as a tuple, at any depth."""
    if isinstance(value, dict):
        return _named_tuple(name, tuple(value))(*(as_object(item, key) for key, item in value.items()))
    if isinstance(value, list):
        return tuple(as_object(item, name.removesuffix("s")) for item in value)
    return value


@cache
def _named_tuple(name: str, keys: tuple[str, ...]) -> Any:
    fields = namedtuple("Fields", keys)  # type: ignore[misc]

    # The class has no home in a module, where pickle would look for it.
    def reduce(record: Any) -> tuple[Any, ...]:
        return as_object, (record._asdict(), name)

    return type(name.title().replace("_", ""), (fields,), {"__slots__": (), "__reduce__": reduce})
