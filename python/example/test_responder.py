"""A cocotb testbench for responder.v. With Icarus Verilog, cocotb and cocotbext-axi, `pytest` runs it."""

import itertools
from collections import deque
from pathlib import Path
from typing import Any

import cocotb
import pytest
from cocotb.clock import Clock
from cocotb.simtime import convert, get_sim_time
from cocotb.triggers import ClockCycles, RisingEdge, Timer
from cocotb_tools.runner import get_runner
from cocotbext.axi import AxiStreamBus, AxiStreamSink, AxiStreamSource

import ibpack
from ibpack import conform, rc

HERE = Path(__file__).parent
PERIOD_NS = 4
LATENCY_NS = 48 * PERIOD_NS
WORD = 32


class Bench:
    """The design as a device that ibpack can test."""

    operations = ("write",)

    def __init__(self, dut: Any) -> None:
        self.dut = dut
        self.completions: list[tuple[float, rc.Completion]] = []
        self.receives: deque[int] = deque()
        dut.rst.value = 1
        Clock(dut.clk, PERIOD_NS, "ns").start(start_high=False)
        self.source = AxiStreamSource(AxiStreamBus.from_prefix(dut, "s_axis"), dut.clk, dut.rst)
        self.sink = AxiStreamSink(AxiStreamBus.from_prefix(dut, "m_axis"), dut.clk, dut.rst)
        for end in self.source, self.sink:
            end.log.setLevel("ERROR")
        cocotb.start_soon(self.watch_completions())

    async def start(self, config: rc.Config) -> "Bench":
        """Opens a connection."""
        if config.transport != "rc" or config.mtu > 1024 or config.memory_len > WORD * len(self.dut.memory):
            raise conform.Unsupported
        dut = self.dut
        dut.qp.value = config.responder_qp
        dut.peer_qp.value = config.requester_qp
        dut.first_psn.value = config.psn
        for name in "p_key", "mtu", "rnr_timer", "r_key", "va", "memory_len":
            dut[name].value = getattr(config, name)
        dut.receives_posted.value = self.posted = 0
        dut.rst.value = 1
        await ClockCycles(dut.clk, 2)
        dut.rst.value = 0
        self.memory_len = config.memory_len
        for queue in self.sink, self.receives, self.completions:
            queue.clear()
        return self

    @property
    def now_ns(self) -> float:
        return get_sim_time("ns")

    def post_receive(self, id: int, length: int) -> None:
        self.receives.append(id)
        self.posted += 1
        self.dut.receives_posted.value = self.posted

    async def handle_packet(self, packet: ibpack.Packet) -> list[tuple[float, bytes]]:
        await self.source.send(bytes(packet))
        await self.source.wait()
        return self.sent()

    async def wait(self, ns: int) -> list[tuple[float, bytes]]:
        await Timer(ns, "ns")
        return self.sent()

    def memory(self) -> bytes:
        words = (self.dut.memory[at // WORD].value for at in range(0, self.memory_len, WORD))
        return b"".join(word.to_bytes(byteorder="little") for word in words)[: self.memory_len]

    def sent(self) -> list[tuple[float, bytes]]:
        """The frames since the last call, each with the time of its last beat."""
        frames = [self.sink.recv_nowait() for _ in range(self.sink.count())]
        return [(convert(frame.sim_time_end, "step", to="ns"), bytes(frame)) for frame in frames]

    async def watch_completions(self) -> None:
        while True:
            await RisingEdge(self.dut.done_valid)
            await RisingEdge(self.dut.clk)
            length = int(self.dut.done_length.value)
            immediate = int(self.dut.done_immediate.value)
            completion = rc.Completion(self.receives.popleft(), length=length, immediate=immediate)
            self.completions.append((self.now_ns, completion))


@cocotb.test()
async def it_keeps_the_rules(dut: Any) -> None:
    summary = await conform.Suite("responder", Bench(dut).start, latency_ns=LATENCY_NS, runs=50).run_async()
    summary.assert_success()
    cocotb.log.info("%s", summary)


@cocotb.test()
async def a_lossy_connection_is_answered_as_before(dut: Any) -> None:
    run = ibpack.conversation("rocev2-ipv4", seed=5, psn=0xFFFFF8, operations="write", mtu=256, loss=0.1, repeat=0.05)
    bench = await Bench(dut).start(rc.Config(psn=run.first_psn, mtu=256))
    bench.sink.set_pause_generator(itertools.cycle([False, True, True]))
    for id in range(len(run.completed)):
        bench.post_receive(id, 0)
    timed = [answer for request in run.requests for answer in await bench.handle_packet(request)]
    answers = [frame for _, frame in timed + await bench.wait(LATENCY_NS)]

    # The golden file notices any change, and the conversation says what is right.
    ibpack.assert_golden(HERE / "answers.hex", answers)
    ibpack.assert_same(run.responses, answers)
    assert bench.memory() == run.memory


def simulate(folder: Path, **parameters: int) -> None:
    runner = get_runner("icarus")
    runner.build(sources=[HERE / "responder.v"], hdl_toplevel="responder", parameters=parameters, build_dir=folder)
    runner.test(hdl_toplevel="responder", test_module=Path(__file__).stem)


def test_the_responder(tmp_path: Path) -> None:
    simulate(tmp_path)


def test_a_planted_bug_is_found(tmp_path: Path, capfd: pytest.CaptureFixture[str]) -> None:
    with pytest.raises(SystemExit):
        simulate(tmp_path, FORGET_WRAP=1)
    log = capfd.readouterr().out
    assert "fail gap-at-wrap" in log
    assert "missing_sequence_nak: this is a repeated ACK, and a sequence NAK for PSN 16777215 was due" in log
