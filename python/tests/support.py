import json
import subprocess
import sys
from pathlib import Path

import pytest

import ibpack

ROOT = Path(__file__).parents[2]
DATA = ROOT / "testdata"
COMMAND = Path(sys.executable).with_name("ibpack")


def vectors(name):
    return [json.loads(line) for line in (DATA / name).read_text().splitlines()]


def command(*arguments, stdin=b""):
    return subprocess.run([COMMAND, *map(str, arguments)], input=stdin, capture_output=True, check=False)


def send(psn=7, framing="rocev2-ipv4", payload=b"hello", **fields):
    return ibpack.build(framing, bth__opcode="RC_SEND_ONLY", bth__psn=psn, payload=payload, **fields)


def fails(*parts, kind=ibpack.Error):
    """Expects an exception whose message has each of these."""
    return pytest.raises(kind, check=lambda error: all(part in str(error) for part in parts))
