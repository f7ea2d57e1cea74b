"""Builds, parses, verifies and compares InfiniBand and RoCE packets.

>>> import ibpack
>>> frame = ibpack.build("rocev2-ipv4", bth__opcode="RC_SEND_ONLY", bth__psn=7, payload=b"hello")
>>> packet = ibpack.parse(frame)
>>> packet.good, packet.bth.psn, packet.payload
(True, 7, b'hello')
"""

from . import conform, rc
from ._bus import Word, frames_from_words, from_words, to_words
from ._compare import Change, Difference, assert_golden, assert_same, diff
from ._conversation import Completion, Conversation, conversation
from ._files import write
from ._flows import Flow, flows
from ._native import (
    VERSION,
    Dialect,
    Header,
    Packet,
    Prepared,
    Reader,
    Table,
    build,
    faulty_packets,
    icrc,
    large_send,
    parse,
    prepare,
    random_packets,
    read,
    segments,
    table,
    tables,
)
from ._tables import load_dialect, load_tables
from ._types import Error, Problem

__version__ = VERSION
__all__ = [
    "Change",
    "Completion",
    "Conversation",
    "Dialect",
    "Difference",
    "Error",
    "Flow",
    "Header",
    "Packet",
    "Prepared",
    "Problem",
    "Reader",
    "Table",
    "Word",
    "assert_golden",
    "assert_same",
    "build",
    "conform",
    "conversation",
    "diff",
    "faulty_packets",
    "flows",
    "frames_from_words",
    "from_words",
    "icrc",
    "large_send",
    "load_dialect",
    "load_tables",
    "parse",
    "prepare",
    "random_packets",
    "rc",
    "read",
    "segments",
    "table",
    "tables",
    "to_words",
    "write",
]
