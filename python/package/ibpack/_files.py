"""Opens what is to be read, and writes captures."""

import io
import os
from collections.abc import Callable
from typing import Any

from ._native import write_frames
from ._types import Error, Frames, Path, Writable, WrongTypeError


def open_source(source: Any) -> tuple[str, Callable[[int], bytes | str], Any, bool]:
    """Gives a source's name, its `read`, the file if it was opened here, and whether a read may have to wait."""
    file: Any
    own = None
    if isinstance(source, str | os.PathLike):
        file = own = open(source, "rb")  # noqa: SIM115 - the caller closes it
    elif isinstance(source, bytes | bytearray | memoryview):
        file = io.BytesIO(bytes(source))
    elif hasattr(source, "read"):
        file = source
    else:
        raise WrongTypeError(f"source: takes a path, a file object or bytes, not {type(source).__name__}")
    name = str(getattr(file, "name", "the input")).encode(errors="replace").decode()
    # `read` would wait for a pipe to fill the whole buffer.
    read = getattr(file, "read1", None) or (_lines_of(file, name) if isinstance(file, io.TextIOBase) else file.read)
    return name, read, own, not (hasattr(file, "seekable") and file.seekable())


def _lines_of(file: io.TextIOBase, name: str) -> Callable[[int], str]:
    def read(size: int) -> str:
        try:
            return file.readline(size)
        except UnicodeDecodeError as cause:
            raise Error(f'{name} was opened as text, and is none; open a capture with "rb"') from cause

    return read


def write(target: Path | Writable, frames: Frames, *, link: str | None = None) -> int:
    """Writes frames to a capture, and returns how many there were.

    `target` is a path or a binary file object. Its name gives the format: ".pcapng", ".hex" or ".txt", and
    otherwise pcap. It is compressed if the name ends in ".gz", unless the object sees to that, as one from
    `gzip.open` does. A path is replaced whole or not at all. A packet of ours or of Scapy's keeps its time, and any
    other frame comes a microsecond after the one before it. `link` is otherwise told from each frame, and only
    pcapng can hold frames of several links.
    """
    if isinstance(target, str | os.PathLike):
        return write_frames(target, None, True, frames, link)
    if not hasattr(target, "write") or isinstance(target, io.TextIOBase):
        raise WrongTypeError(f"target: takes a path or a binary file object, not {type(target).__name__}")
    is_plain = isinstance(getattr(target, "raw", target), io.FileIO)
    return write_frames(str(getattr(target, "name", "")), target.write, is_plain, frames, link)
