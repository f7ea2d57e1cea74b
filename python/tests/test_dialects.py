import json
import pickle
import struct

import pytest

import ibpack
from support import command, fails

A = ibpack.Table("a", [("flag", 1), (None, 7), ("kind", 8), (None, 16)])
B = ibpack.Table("b", [("value", 32)])
ACME = ibpack.Dialect(
    extensions={0xC0: [A, (B, "a.kind=2"), "immdt?bth.more"], "RC_ACKNOWLEDGE": ["aeth", (B, "bth.more")]},
    bth={"more": (65, 1)},
)
FILE = {
    "bth": [{"name": "more", "offset": 65, "width": 1}],
    "tables": [json.loads(table.to_json()) for table in (A, B)],
    "opcodes": [
        {"opcode": 0xC0, "headers": ["a", "b?a.kind=2", "immdt?bth.more"]},
        {"opcode": "RC_ACKNOWLEDGE", "headers": ["aeth", "b?bth.more"]},
    ],
}


def build(dialect=ACME, **fields):
    return ibpack.build("rocev2-ipv4", bth__opcode=0xC0, payload=b"data", dialect=dialect, **fields)


def test_a_header_is_there_only_if_its_condition_holds():
    assert build()[54:-4] == bytes(4) + b"data"
    frame = build(a__kind=2, b__value=5, bth__more=1, immdt__immediate=6)
    assert frame[50] == 0x40 and frame[54:-4] == struct.pack("!xBxxII", 2, 5, 6) + b"data"
    packet = ibpack.parse(frame, dialect=ACME)
    assert (packet.good, packet.bth.more, packet.b.value, packet.payload) == (True, 1, 5, b"data")
    assert "b" not in ibpack.parse(build(bth__more=1), dialect=ACME)
    assert ibpack.parse(build(bth__more=1), dialect=ACME).replace(immdt__immediate=9).immdt.immediate == 9
    with fails("b: is given, but its condition on `kind` does not hold"):
        build(a__kind=3, b__value=5)


def test_a_prepared_packet_follows_a_condition_that_is_changed():
    send = ibpack.prepare("rocev2-ipv4", bth__opcode=0xC0, dialect=ACME)
    assert send.pack(0, b"data", a__kind=2, b__value=5) == build(a__kind=2, b__value=5)
    assert send.pack(0, b"data") == build()


def test_a_file_a_dict_and_the_arguments_give_one_dialect(tmp_path):
    path = tmp_path / "acme.json"
    path.write_text(json.dumps(FILE))
    for dialect in ibpack.load_dialect(path), ibpack.load_dialect(FILE), ibpack.Dialect(ACME), ACME:
        assert dialect == ACME and pickle.loads(pickle.dumps(dialect)) == ACME
    arguments = ["build", "rocev2-ipv4", "bth.opcode=0xc0", "a.kind=2", "--payload", b"data".hex()]
    assert command(*arguments, "--dialect", str(path)).stdout.decode().strip() == build(a__kind=2).hex()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"extensions": {0xC0: [(B, "a.kind"), A]}}, "b?a.kind: the field must come before"),
        ({"extensions": {0xC0: ["immdt?bth.more"]}}, "immdt?bth.more: neither the BTH"),
        ({"bth": {"more": (64, 1)}}, "bth.more: must lie within reserved bits"),
        ({"bth": {"more": 65}}, "an offset and a width"),
        ({"base": "mcr"}, "mrc"),
    ],
)
def test_a_wrong_dialect_says_why(arguments, message):
    with fails(message):
        ibpack.Dialect(**arguments)


def test_the_generators_follow_a_dialect():
    packets = list(ibpack.random_packets("rocev2-ipv6", seed=1, count=99, opcodes=0xC0, dialect=ACME, b__value=7))
    assert all(packet.good and ("b" in packet) == (packet.a.kind == 2) for packet in packets)
    assert {packet.b.value for packet in packets if "b" in packet} == {7}
    assert not any(packet.good for _, packet in ibpack.faulty_packets("rocev2-ipv4", seed=1, count=999, dialect="mrc"))

    run = ibpack.conversation("rocev2-ipv4", seed=1, operations="send", dialect=ACME, bth__more=1, b__value=8)
    assert {packet.b.value for packet in run.responses} == {8}
    assert ibpack.flows(run.packets)[0].outcome == "complete"
    with fails("not made for MRC"):
        ibpack.conversation("rocev2-ipv4", seed=1, dialect="mrc")


def test_multipath_roce():
    fields = {"bth.opcode": "MRC_RDMA_WRITE_ONLY", "bth.ts": 1, "reth.va": 4096}
    frames = list(ibpack.segments("rocev2-ipv4", fields, payload=bytes(600), mtu=256, dialect="mrc"))
    packets = [ibpack.parse(frame, dialect="mrc") for frame in frames]
    assert [(it.opcode, it.reth.va, it.reth.dma_length, it.udp.dst_port) for it in packets] == [
        ("MRC_RDMA_WRITE_FIRST", 4096, 600, 4971),
        ("MRC_RDMA_WRITE_MIDDLE", 4352, 600, 4971),
        ("MRC_RDMA_WRITE_LAST", 4608, 600, 4971),
    ]
    (flow,) = ibpack.flows(packets[::-1])
    assert (flow.transport, flow.messages.write, flow.mrc.paths, flow.violation_count) == ("mrc", 1, 1, 0)

    trimmed = ibpack.parse(ibpack.build("rocev2-ipv4", fields, udp__length=999, dialect="mrc"), dialect="mrc")
    assert (trimmed.verdict, [problem.kind for problem in trimmed.problems]) == ("trimmed", ["trimmed"])
    with fails('dialect="mrc"'):
        list(ibpack.read(frames[0].hex().encode()))
