"""The settings of a connection."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from ._native import complete_config, sample_packet
from ._types import Fields, Value, WrongTypeError

Setting: TypeAlias = Value | Iterable[str] | None


@dataclass(frozen=True, init=False)
class Config:
    """What the two ends of a connection have agreed on. Requests go one way.

    `base` is a framing, or a `Config` of which this is a changed copy. Each attribute below is also a keyword.
    The fields, given as for `build`, are those of the requests' headers before the BTH.

    transport:                   "rc", or "uc"
    psn, mtu, p_key:             0 for the first request, 1024 and 0xffff
    requester_qp, responder_qp:  0x12 and 0x11
    va, memory_len, r_key:       the responder's memory, 16 KiB of zeros at 0x1000 with the key 0x1234
    rd_atomic:                   16 READs and atomics may be open
    timeout_ns, retry:           the requester waits 1 ms for an answer, or without end if 0, and tries 7 more times
    rnr_timer, rnr_retry:        the code 12, which is 0.64 ms, and 7, which means without end
    window:                      our requester sends 64 packets while none is acknowledged
    latency_ns:                  the rules give an end 100 µs to react
    choices:                     where our ends take the less usual of two legal ways, such as "coalesce-acks"
    """

    framing: str
    fields: Fields = field(hash=False)
    transport: str
    psn: int
    mtu: int
    p_key: int
    requester_qp: int
    responder_qp: int
    va: int
    memory_len: int
    r_key: int
    rd_atomic: int
    timeout_ns: int
    retry: int
    rnr_timer: int
    rnr_retry: int
    window: int
    latency_ns: int
    choices: tuple[str, ...]

    def __init__(self, base: "Config | str" = "rocev2-ipv4", fields: Fields | None = None, **keywords: Setting) -> None:
        if not isinstance(fields, Mapping | None):
            raise WrongTypeError(f"fields: takes a mapping from names to values, not {type(fields).__name__}")
        settings: dict[str, Any] = dict(vars(base)) if isinstance(base, Config) else {"framing": base, "fields": {}}
        envelope = settings["fields"] = {**settings["fields"], **(fields or {})}
        for name, value in keywords.items():
            if "__" in name or "." in name:
                envelope[name.replace("__", ".")] = value
            else:
                settings[name] = value
        vars(self).update(settings | complete_config(settings))

    def fields_of(self, role: str) -> dict[str, Value]:
        """The fields with which `build` addresses a packet that the "requester" or the "responder" sends."""
        request = sample_packet(vars(self), "requester").fields
        own = sample_packet(vars(self), role).fields
        changed = {name: own[name] for name in own if own[name] != request[name] and not name.endswith(".checksum")}
        return {**self.fields, **changed, "bth.dest_qp": own["bth.dest_qp"], "bth.p_key": own["bth.p_key"]}
