"""Frames as the words of a bus, such as AXI-Stream."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from typing import Any, Literal, NamedTuple, SupportsIndex

from ._native import as_bytes, as_int
from ._types import BytesLike, Error, WrongTypeError

_WIDEST = 1 << 20


class Word(NamedTuple):
    """One transfer on a bus. Bit n of `keep` says whether bits 8n to 8n+7 of `data` hold a byte of the frame."""

    data: int
    keep: int
    last: bool


def to_words(frame: BytesLike, width: int, *, byteorder: Literal["little", "big"] = "little") -> list[Word]:
    """Splits a frame into the words of a bus that is `width` bits wide.

    With "little", as on AXI-Stream, the first byte is in the lowest bits of the first word. With "big", as on
    Avalon-ST, it is in the highest. The rest of the last word is zero.
    """
    data = as_bytes("frame", frame)
    lanes = _lanes(width, byteorder)
    words = []
    for at in range(0, len(data), lanes):
        part = data[at : at + lanes]
        unused = lanes - len(part) if byteorder == "big" else 0
        keep = (1 << len(part)) - 1
        words.append(Word(int.from_bytes(part, byteorder) << 8 * unused, keep << unused, at + lanes >= len(data)))
    return words


def from_words(
    words: Iterable[Sequence[SupportsIndex]], width: int, *, byteorder: Literal["little", "big"] = "little"
) -> bytes:
    """Joins the words of one frame, each of which is `(data, keep)` or `(data, keep, last)`.

    Bytes whose bit of `keep` is 0 are left out. Where `last` is given, it must be set in the final word alone.
    """
    frame = bytearray()
    # None while the words do not say.
    has_ended: bool | None = None
    for name, kept, last in _beats(words, _lanes(width, byteorder), byteorder):
        if has_ended:
            raise Error(f"{name}: follows the last word of the frame; `frames_from_words` takes several frames")
        frame += kept
        has_ended = last
    if has_ended is False:
        raise Error("words: the final one does not have `last` set, so the frame is not whole")
    return bytes(frame)


def frames_from_words(
    words: Iterable[Sequence[SupportsIndex]], width: int, *, byteorder: Literal["little", "big"] = "little"
) -> Iterator[bytes]:
    """Splits a stream of words, each of which is `(data, keep, last)`, into frames.

    Each frame is given as soon as its last word has come. A stream that ends within a frame raises `Error`.
    """
    return _frames(_beats(words, _lanes(width, byteorder), byteorder))


def _frames(beats: Iterable[tuple[str, bytes, bool | None]]) -> Iterator[bytes]:
    frame = bytearray()
    for name, kept, last in beats:
        if last is None:
            raise WrongTypeError(f"{name}: takes (data, keep, last)")
        frame += kept
        if last:
            yield bytes(frame)
            frame.clear()
    if frame:
        raise Error(f"words: no word with `last` set ends the final {len(frame)} bytes")


def _beats(words: Iterable[Any], lanes: int, byteorder: str) -> Iterator[tuple[str, bytes, bool | None]]:
    """Each word's name in an error, the bytes that it keeps, and its `last` if it has one."""
    for index, word in enumerate(words):
        name = f"words[{index}]"
        # A row of a NumPy array is no `Sequence`.
        is_row = isinstance(word, Sized) and hasattr(word, "__getitem__") and not isinstance(word, Mapping)
        if not is_row or len(word) not in (2, 3):
            raise WrongTypeError(f"{name}: takes (data, keep) or (data, keep, last)")
        data = _bits(f"{name}.data", word[0], 8 * lanes).to_bytes(lanes, "little")
        keep = _bits(f"{name}.keep", word[1], lanes)
        kept = bytes(byte for lane, byte in enumerate(data) if keep >> lane & 1)
        last = bool(_bits(f"{name}.last", word[2], 1)) if len(word) == 3 else None
        yield name, kept if byteorder == "little" else kept[::-1], last


def _lanes(width: int, byteorder: str) -> int:
    if byteorder not in ("little", "big"):
        raise Error(f"byteorder: is {byteorder!r}, but must be 'little' or 'big'")
    lanes, rest = divmod(_bits("width", width, 64), 8)
    if rest or not 0 < lanes <= _WIDEST // 8:
        raise Error(f"width: is {width}, but counts bits and must be a multiple of 8 from 8 to {_WIDEST}")
    return lanes


def _bits(name: str, value: Any, width: int) -> int:
    number = as_int(value)
    if number is None:
        raise WrongTypeError(f"{name}: takes an int, not {type(value).__name__}")
    if number < 0 or number >> width:
        raise Error(f"{name}: {number:#x} does not fit in {width} bits")
    return number
