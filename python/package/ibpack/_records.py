"""The library's records as objects. Their keys are defined once, in Rust."""

from collections import namedtuple
from typing import Any

# By their names and their keys.
_classes: dict[tuple[str, tuple[str, ...]], Any] = {}


def as_object(value: Any, name: str = "Record") -> Any:
    """A dict as a named tuple and a list as a tuple, at any depth."""
    if isinstance(value, dict):
        return _named_tuple(name, tuple(value))(*(as_object(item, key) for key, item in value.items()))
    if isinstance(value, list):
        return tuple(as_object(item, name.removesuffix("s")) for item in value)
    return value


def _named_tuple(name: str, keys: tuple[str, ...]) -> Any:
    # The class has no home in a module, where pickle would look for it.
    def reduce(record: Any) -> tuple[Any, ...]:
        return as_object, (record._asdict(), name)

    if (name, keys) not in _classes:
        members = {"__slots__": (), "__reduce__": reduce}
        _classes[name, keys] = type(name.title().replace("_", ""), (namedtuple("Fields", keys),), members)
    return _classes[name, keys]
