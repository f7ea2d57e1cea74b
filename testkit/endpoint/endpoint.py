#!/usr/bin/env python3
"""An RC and UC endpoint for `ibpack conform`, with legal variations and planted bugs.

It is written from the manual alone, and shares nothing with the model or the rules.
"""

import argparse
import sys
from functools import partial
from itertools import chain

from device import QP, R_KEY, VA, Device, Words
from options import BUGS, VARIATIONS
from requester import Requester
from responder import Responder


def start(words: Words, options: set[str]) -> Device:
    device = (Responder if words["role"] == "responder" else Requester)(words, options)
    ops = "send,write,read,compare_swap,fetch_add"
    if device.on("extra-ops") and isinstance(device, Responder):
        ops += ",invalidate,flush,atomic_write"
    device.lines.append(
        f"ready qp={QP} r_key={R_KEY} va={VA} ops={ops} timeout_ns={device.timeout} latency_ns={device.latency}"
    )
    return device


def obey(device: Device, verb: str, words: Words) -> None:
    if verb == "wait":
        span = int(words["ns"])
        device.wait(min(span, span // 2 + device.latency) if device.on("short-waits") else span, device.on("whole-waits"))
    elif verb == "end":
        if isinstance(device, Responder):
            device.lines.append(f"memory data={device.memory.hex()}")
    else:
        if device.on("ticking-clock"):
            device.wait(device.latency // 50, True)
        action = partial(device.arrive, bytes.fromhex(words["data"])) if verb == "packet" else partial(device.post, words)
        if device.on("react-at-limit"):
            device.later(device.latency, action)
        elif device.on("react-later"):
            device.later(device.latency // 4, action)
        else:
            action()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vary", action="append", default=[], choices=[*chain(*VARIATIONS.values())], metavar="NAME")
    parser.add_argument("--bug", choices=[*chain(*BUGS.values())], metavar="NAME")
    args = parser.parse_args()
    device: Device | None = None
    for line in sys.stdin:
        verb, *rest = line.split()
        words = dict(word.split("=", 1) for word in rest)
        if verb == "start":
            device = start(words, {*args.vary, args.bug})
        elif device is None:
            sys.exit(f"{verb} before start")
        else:
            obey(device, verb, words)
        print("\n".join([*device.lines, f"ok t={device.now}"]), flush=True)
        device.lines.clear()


if __name__ == "__main__":
    main()
