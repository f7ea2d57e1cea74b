"""Tests a requester or a responder against the rules of the transport, with named cases and seeded random runs.

>>> from ibpack import conform, rc
>>> conform.Suite("responder", rc.Responder, cases=["gap", "wrap"]).run().assert_success()

A device is any class that is made from an `rc.Config` for each connection, and raises `Unsupported` if it cannot
have those settings. Its methods return or yield the frames that it sends, or return None.

handle_packet(packet)     A `Packet` has arrived, which may be damaged
post_receive(id, length)  A responder is given a receive buffer
memory                    A responder's `config.memory_len` bytes, as an attribute or a method
post(id, work)            A requester is given work, such as an `rc.Write`
completions               A list to which it appends each `rc.Completion`. ibpack empties it
operations                What it can do, if not "send", "write", "read", "compare-swap" and "fetch-add". The
                          others are "invalidate", "flush" and "atomic-write"
wait(ns), now_ns          Only if it has timers or takes time: its clock, and a method that moves that by `ns`, or
                          by less if it has something to say. A frame or a completion counts from the moment at which
                          it is handed over, unless it comes as a pair of an earlier time and itself
config                    Only if it chooses its own queue pair, `r_key`, `va`, `timeout_ns` or `latency_ns`: an
                          `rc.Config` that has those
"""

import codecs
import os
import pathlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ._config import Config
from ._driver import Driver, Unsupported
from ._native import Packet, chosen_cases
from ._types import Error, Fields, Value, WrongTypeError

__all__ = ["Outcome", "Suite", "Summary", "Unsupported"]
__tracebackhide__ = True

# The settings that are the same in every connection. Each run chooses the rest.
_FIXED = ("requester_qp", "responder_qp", "p_key", "r_key", "va", "latency_ns")


@dataclass(frozen=True)
class Outcome:
    """What became of one case. `str` gives a line, and for a failure the shrunk exchange and how to repeat it."""

    case: str
    verdict: str
    """It is "pass", "fail" or "unsupported"."""
    is_news: bool
    """Whether it is a failure that is not known, or a known one that has gone."""
    _text: str = field(repr=False)
    rule: str | None = None
    """The rule that was broken, or "protocol" if the device raised an exception or made no sense."""
    message: str | None = None
    seed: int | None = None
    """That of the random run which failed."""
    packets: list[Packet | bytes] = field(default_factory=list, repr=False)
    """Both directions of the failing run, which `ibpack.write` saves as a capture."""

    def __str__(self) -> str:
        if self.verdict != "fail" or not self.is_news:
            return self._text
        random = "" if self.seed is None else f", seed={self.seed}, runs=1"
        return f'{self._text}\n  To repeat it, give the suite cases="{self.case}"{random}'


@dataclass(frozen=True)
class Summary:
    """What became of all the cases. `str` gives each outcome that is news, the counts, and what was exercised."""

    outcomes: list[Outcome] = field(repr=False)
    is_success: bool
    """Whether anything could be tested, and no outcome is news. It is also the summary's truth value."""
    _text: str = field(repr=False)

    def assert_success(self) -> None:
        """Raises an `AssertionError` with each failure, unless the run is a success."""
        if not self:
            raise AssertionError(str(self))

    def __bool__(self) -> bool:
        return self.is_success

    def __str__(self) -> str:
        return "".join(f"{outcome}\n\n" for outcome in self.outcomes if outcome.is_news) + self._text


class Suite:
    """The cases for a "requester" or a "responder". `device` is its class, or any function that makes one.

    `cases` names those to run, which are otherwise all. There are `runs` random runs on RC and a quarter as many on
    UC, with seeds from `seed` on. `known` lists the failures that are known, each as a case's name with or without
    a rule's after it, or is the `Path` of a file of these. One run may take `longest_run` seconds by the real clock.

    The framing, the fields and the keywords are those of `rc.Config`, of which only `requester_qp`, `responder_qp`,
    `p_key`, `r_key`, `va` and `latency_ns` can be given. Each run chooses the rest.
    """

    def __init__(
        self,
        role: str,
        device: Callable[[Config], object],
        framing: str = "rocev2-ipv4",
        fields: Fields | None = None,
        *,
        cases: str | Iterable[str] | None = None,
        seed: int = 0,
        runs: int = 200,
        known: str | Iterable[str] | os.PathLike[str] = (),
        longest_run: float = 60,
        **keywords: Value,
    ) -> None:
        if not callable(device):
            raise WrongTypeError(f"device: takes a class or a function that makes one, not {type(device).__name__}")
        self._device = device
        self._base = Config(framing, fields, **keywords)
        for name in keywords:
            if name in vars(self._base) and name not in _FIXED:
                raise Error(f"{name}: is chosen by each run; a device raises Unsupported for what it cannot have")
        self._settings: dict[str, Any] = {
            "role": role,
            "config": vars(self._base),
            "cases": [] if cases is None else _listed(cases),
            "seed": seed,
            "runs": runs,
            "known": _read_known(pathlib.Path(known)) if isinstance(known, os.PathLike) else _listed(known),
            "longest_run": longest_run,
        }
        if cases is not None and not self._settings["cases"]:
            raise Error("cases: is empty, so nothing would be tested")
        self.cases = chosen_cases(self._settings)
        """The names of the cases, in the order in which they run."""

    def run(self) -> Summary:
        """Runs the cases. It raises `Error` if the very first device cannot be made."""
        return self._run(self._settings)

    async def run_async(self) -> Summary:
        """The same under cocotb or asyncio, where `device` and each of its methods may be `async`."""
        return await self._drive(self._settings, is_async=True, stops_when_tested=False)

    def check(self, case: str) -> None:
        """Runs one case as a pytest test. One that is unsupported is skipped, and a known failure is an xfail.

        If every case of the suite is unsupported, each fails.
        """
        import pytest

        [outcome] = self._run({**self._settings, "cases": [case]}).outcomes
        if outcome.is_news:
            pytest.fail(str(outcome), pytrace=False)
        if outcome.verdict == "fail":
            pytest.xfail(str(outcome))
        if outcome.verdict == "unsupported":
            if not self._is_testable:
                pytest.fail(f"nothing could be tested: {outcome}", pytrace=False)
            pytest.skip(str(outcome.message))

    @cached_property
    def _is_testable(self) -> bool:
        return any(it.verdict != "unsupported" for it in self._run(self._settings, stops_when_tested=True).outcomes)

    def _run(self, settings: dict[str, Any], stops_when_tested: bool = False) -> Summary:
        try:
            self._drive(settings, is_async=False, stops_when_tested=stops_when_tested).send(None)
        except StopIteration as end:
            summary: Summary = end.value
            return summary
        raise Error("the run was suspended, although nothing in it is async")

    async def _drive(self, settings: dict[str, Any], is_async: bool, stops_when_tested: bool) -> Summary:
        record = await Driver(settings, self._device, self._base, is_async).run(stops_when_tested)
        return Summary([Outcome(**outcome) for outcome in record.pop("outcomes")], **record)


def _listed(names: object) -> object:
    """An iterator is read once and kept. What is no list of names is left for the library to refuse."""
    return list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]


def _read_known(path: pathlib.Path) -> list[str]:
    data = path.read_bytes()
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    lines = data.decode("utf-16" if is_wide else "utf-8-sig", errors="replace").splitlines()
    return [name for line in lines if (name := line.partition("#")[0].strip())]
