"""Tables of the user's own, from rows or from files."""

import json
import operator
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

from ._files import open_source
from ._native import Dialect, Table, as_int, dialect_from_json, load_layouts
from ._types import Error, Source, WrongTypeError

# The library refuses a file long before this, which keeps an endless one out of memory.
_MOST_READ = 64 << 20


def load_tables(*sources: Source, bit_order: str | None = None) -> dict[str, Table]:
    """The tables in JSON files or in C headers such as mlx5_ifc.h, by their names.

    Each source is a path, a file object or the content as bytes. A header can use the structs of those before
    it. A struct that is left out or renamed gives a warning that says why. `bit_order` is that of a header of
    `pseudo_bit_t` that gives none: "network", "little-endian" or "dword-lsb-first".
    """
    found, notes = load_layouts([_content(source) for source in sources], bit_order)
    for note in notes:
        warnings.warn(note, stacklevel=2)
    return {table.name: table for table in found}


def load_dialect(source: Source | Mapping[str, Any]) -> Dialect:
    """The dialect in a JSON file, which holds its tables too.

    The source is a path, a file object, the content as bytes, or the same as a dict.
    """
    if isinstance(source, Mapping):
        return dialect_from_json("dialect", json.dumps(dict(source), default=as_int).encode())
    return dialect_from_json(*_content(source))


def restore_dialect(name: str, content: bytes) -> Dialect:
    return dialect_from_json(name, content)


def _content(source: Source) -> tuple[str, bytes]:
    name, read, own, _ = open_source(source)
    content = bytearray()
    try:
        while len(content) < _MOST_READ and (chunk := read(1 << 20)):
            content += chunk.encode() if isinstance(chunk, str) else chunk
    finally:
        if own:
            own.close()
    return name, bytes(content)


def restore_table(text: str) -> Table:
    return load_layouts([("", text.encode())], None)[0][0]


def rows_as_json(name: str, rows: Iterable[Any], size: int | None, order: str) -> str:
    """The arguments of `Table` in the form that the library reads and checks."""
    fields = []
    end = last = 0
    for number, row in enumerate(rows, 1):
        try:
            if isinstance(row, Mapping):
                field = {"offset": end, **row}
            else:
                field = dict(zip(("name", "width") if len(row) == 2 else ("name", "offset", "width"), row, strict=True))
                field.setdefault("offset", end)
            field.update({key: operator.index(field[key]) for key in ("offset", "width")})
        except (KeyError, TypeError, ValueError):
            raise WrongTypeError(f"{name}: row {number} is not (name, width) or (name, offset, width)") from None
        if field["offset"] < 0 or field["width"] < 1:
            raise Error(f"{name}.{field.get('name')}: the offset must be at least 0, and the width at least 1")
        if isinstance(field.get("codes"), Mapping):
            field["codes"] = list(field["codes"].items())
        end = field["offset"] + field["width"]
        last = max(last, end)
        if field.get("name", "") is not None:
            fields.append(field)
    if size is None and last % 8:
        raise Error(f"{name}: the rows end at bit {last}, which is not a whole byte; add a reserved row or a size")
    if 0 < (bits := 8 * (as_int(size) or 0)) < last:
        raise Error(f"{name}: the rows end at bit {last}, and the table has {bits} bits")
    table = {"name": name, "size": last // 8 if size is None else size, "order": order, "fields": fields}
    # NumPy's numbers become plain ones. Any other value that JSON cannot hold becomes null, and is refused
    # by the library, which names its row.
    return json.dumps(table, default=as_int)
