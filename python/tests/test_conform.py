"""Conformance runs against devices in Python."""

import asyncio
import gc
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import ibpack
from devices import PlainResponder
from ibpack import conform, rc
from support import fails

plain = conform.Suite("responder", PlainResponder, runs=10)


class ForgetsWrap(PlainResponder):
    def is_duplicate(self, psn):
        return psn < self.due


class Later:
    """A responder that is async, and whose clock did not start with it."""

    operations = ("write",)

    def __init__(self, config, delay=30):
        self.inner = ForgetsWrap(config)
        self.completions = self.inner.completions
        self.post_receive = self.inner.post_receive
        self.now_ns = 1e6
        self.delay = delay
        self.outbox = []

    async def handle_packet(self, packet):
        await asyncio.sleep(0)
        self.outbox += [(self.now_ns + self.delay, frame) for frame in self.inner.handle_packet(packet)]

    async def wait(self, ns):
        self.now_ns += ns
        while self.outbox and self.outbox[0][0] <= self.now_ns:
            yield self.outbox.pop(0)

    async def memory(self):
        return self.inner.memory


def verdicts(summary):
    return {it.case: it.rule or it.verdict for it in summary.outcomes}


def only(device, case="gap", **settings):
    [outcome] = conform.Suite("responder", device, cases=case, **settings).run().outcomes
    return outcome


def test_a_plain_class_passes_what_it_supports():
    summary = plain.run()
    summary.assert_success()
    found = verdicts(summary)
    assert list(found) == plain.cases
    assert (found["rnr-send"], found["duplicate-atomic"], found["uc-random"]) == ("pass", "unsupported", "unsupported")
    assert list(found.values()).count("pass") > 40


@pytest.mark.parametrize(("role", "device"), [("responder", rc.Responder), ("requester", rc.Requester)])
def test_our_own_ends_pass_every_case(role, device):
    assert set(verdicts(conform.Suite(role, device, runs=4).run()).values()) == {"pass"}


def test_the_settings_and_the_devices_own_choices_are_used():
    def make(config):
        assert (config.framing, config.fields, config.requester_qp) == ("rocev2-ipv6", {"vlan.vid": 5}, 9)
        return PlainResponder(rc.Config(config, responder_qp=0x77, r_key=1, va=1 << 40))

    assert only(make, framing="rocev2-ipv6", vlan__vid=5, requester_qp=9).verdict == "pass"


def test_a_requester_whose_timer_never_runs_out_fails():
    class Asleep(rc.Requester):
        def wait(self, ns):
            return self.handle_packet([], self.now_ns + ns)

    summary = conform.Suite("requester", Asleep, cases="random", runs=20).run()
    assert verdicts(summary) == {"random": "stalled"}


def test_a_failure_is_shrunk_and_says_how_to_repeat_it(tmp_path):
    summary = conform.Suite("responder", ForgetsWrap, cases=["gap", "random"]).run()
    outcome = summary.outcomes[1]
    assert not summary
    with fails("\n* ", f'cases="random", seed={outcome.seed}, runs=1', "1 passed, 1 failed", kind=AssertionError):
        summary.assert_success()
    assert only(ForgetsWrap, "random", seed=outcome.seed, runs=1) == outcome
    assert 1 <= ibpack.write(tmp_path / "failure.pcap", outcome.packets) <= 6


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_known_failures(encoding, tmp_path):
    def run(device, known):
        return conform.Suite("responder", device, cases=["gap", "gap-at-wrap"], known=known).run()

    file = tmp_path / "known.txt"
    file.write_bytes("gap-at-wrap missing_sequence_nak # ours\r\n\r\n".encode(encoding))
    assert run(ForgetsWrap, file) and run(ForgetsWrap, "gap-at-wrap")
    assert not run(ForgetsWrap, ["gap-at-wrap wrong_msn"])
    assert "listed as a known failure" in str(run(PlainResponder, file))


def test_each_case_as_a_pytest_test(tmp_path):
    (tmp_path / "test_it.py").write_text("""
import pytest
from ibpack import conform
from test_conform import ForgetsWrap

cases = ["gap", "gap-at-wrap", "duplicate-at-wrap", "duplicate-atomic"]
suite = conform.Suite("responder", ForgetsWrap, cases=cases, known="duplicate-at-wrap")

@pytest.mark.parametrize("case", suite.cases)
def test_conformance(case):
    suite.check(case)
""")
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parent)}
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "-q"], cwd=tmp_path, env=environment, capture_output=True, text=True, check=False
    )
    assert "1 failed, 1 passed, 1 skipped, 1 xfailed" in result.stdout
    assert re.search(r"\n\* .* <- .*\n  missing_sequence_nak: ", result.stdout), result.stdout
    assert 'give the suite cases="gap-at-wrap"' in result.stdout


def test_nothing_tested_is_no_pass():
    def refuse(config):
        raise conform.Unsupported

    suite = conform.Suite("responder", refuse)
    with fails("nothing could be tested", kind=AssertionError):
        suite.run().assert_success()
    with fails("nothing could be tested", kind=pytest.fail.Exception):
        suite.check("gap")


def test_an_exception_fails_its_case_with_the_traceback():
    class Fragile(PlainResponder):
        def answer(self, psn, syndrome):
            if syndrome == 0x60:
                raise RuntimeError("no \x1b[2J gaps")
            return super().answer(psn, syndrome)

    summary = conform.Suite("responder", Fragile, cases=["gap", "wrong-key"]).run()
    assert verdicts(summary) == {"gap": "protocol", "wrong-key": "pass"}
    assert re.search(r'test_conform.py", line \d+, in answer\n.*\n.*RuntimeError: no \\x1b\[2J gaps', str(summary))
    assert "_driver.py" not in str(summary)
    with fails("the first `start`", "ZeroDivisionError", "test_conform.py"):
        only(lambda config: 1 / 0)


def test_an_exception_for_one_mtu_is_not_taken_for_a_lack():
    def make(config):
        return PlainResponder(config) if config.mtu < 4096 else {}["too large"]

    assert "KeyError: 'too large'" in only(make, "random").message


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"handle_packet": lambda *_: "text"}, "a frame: takes a bytes-like object, not str"),
        ({"handle_packet": lambda *_: 5}, "a frame: takes a bytes-like object, not int"),
        ({"handle_packet": lambda *_: iter(lambda: b"", None)}, "more than 4096 things"),
        ({"handle_packet": lambda *_: [(5, b"")]}, "only a device that has `wait`"),
        ({"post_receive": lambda self, *_: self.completions.append(1)}, "takes an rc.Completion, not int"),
        ({"wait": lambda *_: None, "now_ns": 0}, "its clock stands still"),
    ],
)
def test_a_device_that_makes_no_sense(members, message):
    outcome = only(type("Odd", (PlainResponder,), members))
    assert outcome.rule == "protocol"
    assert message in outcome.message


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"cases": "gapp"}, "did you mean `gap`?"),
        ({"cases": []}, "nothing would be tested"),
        ({"known": ["gap wrong_msm"]}, "did you mean `wrong_msn`?"),
        ({"mtu": 256}, "mtu: is chosen by each run"),
        ({"runs": -1}, "runs: -1 is negative"),
        ({"longest_run": -1}, "longest_run"),
    ],
)
def test_wrong_settings(settings, message):
    with fails(message):
        conform.Suite("responder", PlainResponder, **settings)


def test_the_async_form_keeps_the_devices_time():
    def run(device):
        suite = conform.Suite("responder", device, cases=["gap", "gap-at-wrap"], latency_ns=30)
        return verdicts(asyncio.run(suite.run_async()))

    assert run(Later) == {"gap": "pass", "gap-at-wrap": "missing_sequence_nak"}
    # These answers are handed over after their deadline, and count from the times that they come with.
    assert run(lambda config: Later(config, delay=5000))["gap"] == "pass"
    assert run(lambda config: Later(config, delay=10**9))["gap"] == "missing_sequence_nak"
    with fails("needs `await suite.run_async()`"):
        only(Later)


def engines():
    names = []
    for task in Path("/proc/self/task").iterdir():
        try:
            names.append((task / "comm").read_text())
        except OSError:
            continue
    return names.count("ibpack-conform\n")


def await_no_engine():
    # A thread that was joined can stay in the kernel's list for a moment.
    for _ in range(1000):
        if not engines():
            return
        time.sleep(0.01)
    pytest.fail("the engine's thread is still there")


@pytest.mark.skipif(sys.platform != "linux", reason="it looks for the thread in /proc")
def test_the_engine_ends_on_ctrl_c_on_cancellation_and_when_dropped(capfd):
    class Interrupted(PlainResponder):
        def handle_packet(self, packet):
            signal.raise_signal(signal.SIGINT)

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        conform.Suite("responder", Interrupted, runs=1 << 60).run()
    signal.signal(signal.SIGINT, handler)
    await_no_engine()

    suite = conform.Suite("responder", Later, cases="random", known="random", runs=1 << 60)
    with pytest.raises(asyncio.TimeoutError):
        asyncio.run(asyncio.wait_for(suite.run_async(), 0.05))
    await_no_engine()

    run = suite.run_async()
    run.send(None)
    assert engines() == 1
    del run
    gc.collect()
    await_no_engine()
    assert capfd.readouterr().err == ""
