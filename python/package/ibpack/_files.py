"""Opens what is to be read, and writes captures."""

import gzip
import io
import os
import shutil
import tempfile
from collections.abc import Callable
from typing import Any

from ._native import write_pcap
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
    """Writes frames as a pcap file, and returns how many there were.

    `target` is a binary file object or a path, which is compressed if it ends in ".gz". The format is classic
    pcap whatever the name. A packet of ours or of Scapy's keeps its time, to the microsecond, and any other frame
    comes a microsecond after the one before it. `link` is otherwise that of the first frame that shows one.
    """
    if not isinstance(target, str | os.PathLike):
        if not hasattr(target, "write") or isinstance(target, io.TextIOBase):
            raise WrongTypeError(f"target: takes a path or a binary file object, not {type(target).__name__}")
        return write_pcap(target.write, frames, link)
    # The frames may be coming from the very file, or one of them may be refused.
    with tempfile.TemporaryFile() as whole:
        count = write_pcap(whole.write, frames, link)
        whole.seek(0)
        with gzip.GzipFile(target, "wb", mtime=0) if str(target).endswith(".gz") else open(target, "wb") as file:
            shutil.copyfileobj(whole, file)
    return count
