"""A cocotb testbench for acknowledger.v. With Icarus Verilog, cocotb and cocotbext-axi, `pytest` runs it."""

import itertools
from collections.abc import Iterable
from pathlib import Path
from typing import Any, SupportsBytes

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles
from cocotb_tools.runner import get_runner
from cocotbext.axi import AxiStreamBus, AxiStreamSink, AxiStreamSource

import ibpack

HERE = Path(__file__).parent


async def answers_to(dut: Any, first_psn: int, frames: Iterable[SupportsBytes]) -> list[bytes]:
    Clock(dut.clk, 4, "ns").start()
    source = AxiStreamSource(AxiStreamBus.from_prefix(dut, "s_axis"), dut.clk, dut.rst)
    sink = AxiStreamSink(AxiStreamBus.from_prefix(dut, "m_axis"), dut.clk, dut.rst)
    sink.set_pause_generator(itertools.cycle([False, False, True]))
    for end in source, sink:
        end.log.setLevel("WARNING")
    dut.first_psn.value, dut.rst.value = first_psn, 1
    await ClockCycles(dut.clk, 3)
    dut.rst.value = 0

    for frame in frames:
        await source.send(bytes(frame))
    await source.wait()
    await ClockCycles(dut.clk, 32)
    return [bytes(sink.recv_nowait()) for _ in range(sink.count())]


@cocotb.test()
async def a_lossy_connection_is_answered_across_the_wrap(dut: Any) -> None:
    run = ibpack.conversation(
        "rocev2-ipv4", seed=5, psn=0xFFFFF8, operations=["send", "write"], mtu=256, loss=0.1, repeat=0.05
    )
    answers = await answers_to(dut, run.first_psn, run.requests)

    # The golden file notices any change, and the conversation says what is right.
    ibpack.assert_golden(HERE / "answers.hex", answers)
    ibpack.assert_same(run.responses, answers)


@cocotb.test()
async def only_a_packet_with_a_right_icrc_is_answered(dut: Any) -> None:
    fields = {"bth.dest_qp": 0x11, "bth.psn": 7, "bth.ack_req": 1}
    faulty = ibpack.faulty_packets("rocev2-ipv4", fields, seed=1, count=30, fault="bad-icrc", opcodes="RC_SEND_ONLY")
    good = ibpack.build("rocev2-ipv4", fields, bth__opcode="RC_SEND_ONLY", payload=b"hello")

    [answer] = map(ibpack.parse, await answers_to(dut, 7, [*(packet for _, packet in faulty), good]))
    assert answer.good, answer
    assert (answer.opcode, answer.bth.psn, answer.aeth.msn) == ("RC_ACKNOWLEDGE", 7, 1)


def test_acknowledger(tmp_path: Path) -> None:
    runner = get_runner("icarus")
    runner.build(sources=[HERE / "acknowledger.v"], hdl_toplevel="acknowledger", build_dir=tmp_path)
    runner.test(hdl_toplevel="acknowledger", test_module=Path(__file__).stem)
