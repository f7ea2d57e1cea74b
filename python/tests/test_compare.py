import shutil

import pytest

import ibpack
from support import DATA, command, fails, send

pytest_plugins = ["pytester"]


def test_a_difference_names_its_field():
    ibpack.assert_same(send(), ibpack.parse(send()))
    with fails("packet 1:\n  lrh.sl: 0 -> 3", kind=AssertionError):
        ibpack.assert_same(send(framing="ib-local"), send(framing="ib-local", lrh__sl=3))
    with fails("packet 2 is missing: RC_SEND_ONLY", kind=AssertionError):
        ibpack.assert_same([send(1), send(2), send(3)], iter([send(1), send(3)]))
    [change] = ibpack.diff(send(1), send(2))
    assert (change.expected, change.actual, change.differences[0]) == (0, 0, ("bth.psn", "1", "2", False))
    with fails("record 1:\n  deth.src_qp", kind=AssertionError):
        ibpack.assert_same(bytes(8), bytes(7) + b"\1", table="deth")


def test_ignoring_and_relative_fields():
    ibpack.assert_same(send(), send(ipv4__id=9), ignore="ipv4.id")
    assert ibpack.diff(send(), send(ipv4__id=9, icrc=0), ignore=["ipv4.id"])
    ibpack.assert_same([send(1), send(2)], [send(8), send(9)], relative="bth.psn", by_flow=True)
    assert ibpack.diff([send(1), send(2)], [send(8), send(10)], relative="bth.psn")
    with fails("did you mean `ipv4.id`?"):
        ibpack.assert_golden("none.hex", send(), ignore="ipv4.idd")
    with fails("actual: takes a packet"):
        ibpack.diff(send(), "text")


def test_each_language_checks_what_the_other_blessed(tmp_path, monkeypatch):
    monkeypatch.delenv("IBPACK_BLESS", raising=False)
    from_rust, ours = shutil.copy(DATA / "format-1/packets.hex", tmp_path), tmp_path / "new/ours.hex"
    packets = list(ibpack.read(from_rust))
    ibpack.assert_golden(from_rust, packets)
    ibpack.assert_golden(DATA / "format-1/table.hex", bytes.fromhex("1122334400000012"), table="deth")
    with fails("IBPACK_BLESS=1", kind=AssertionError):
        ibpack.assert_golden(ours, packets)
    monkeypatch.setenv("IBPACK_BLESS", "1")
    ibpack.assert_golden(ours, packets)
    assert command("diff", ours, from_rust).returncode == 0
    with fails("bth.psn", kind=AssertionError):
        ibpack.assert_golden(ours, [packets[0].replace(bth__psn=99), *packets[1:]], bless=False)


SUITE = """
import os, pytest, ibpack

@pytest.mark.parametrize("name", ["../a", ".._a"])
def test_two(golden, name):
    golden(ibpack.build("rocev1", payload=name.encode()))
    golden([ibpack.build("ib-local", bth__psn=int(os.environ["PSN"]))])

class TestIn:
    def test_one(self, golden):
        golden(ibpack.build("rocev1", bth__psn=int(os.environ["PSN"])), "named.hex", ignore="bth.psn")

def test_equal():
    assert ibpack.parse(ibpack.build("rocev1")) == ibpack.parse(ibpack.build("rocev1", bth__se=os.environ["PSN"]))
"""


@pytest.mark.filterwarnings("default")
def test_the_fixture(pytester, monkeypatch):
    pytester.makepyfile(test_suite=SUITE)
    monkeypatch.setenv("PSN", "0")
    monkeypatch.setenv("IBPACK_BLESS", "1")
    pytester.runpytest_subprocess().assert_outcomes(passed=4)
    assert len(list(pytester.path.glob("golden/test_suite/*.hex"))) == 4
    monkeypatch.delenv("IBPACK_BLESS")
    monkeypatch.setenv("PSN", "1")
    result = pytester.runpytest_subprocess()
    result.assert_outcomes(passed=1, failed=3)
    result.stdout.fnmatch_lines(["*bth.psn: 0 -> 1*", "*bth.se: 0 -> 1*"])
