import array
import copy
import ipaddress
import json
import pickle
import random
from types import MappingProxyType

import pytest

import ibpack
from support import command, fails, send


def test_names_values_and_text_are_the_commands():
    frame = ibpack.build("rocev2-ipv6", {"bth.opcode": "RC_RDMA_WRITE_ONLY", "reth.va": 1 << 63}, b"hi", vlan__vid=5)
    arguments = "build rocev2-ipv6 bth.opcode=10 reth.va=0x8000000000000000 vlan.vid=5 --payload 6869"
    text = command(*arguments.split()).stdout
    assert text.decode().strip() == frame.hex()
    packet, fields = ibpack.parse(frame), json.loads(command("decode", "--json", stdin=text).stdout)["fields"]
    assert list(packet.fields.items()) == list({**fields, "reth.va": 1 << 63}.items())
    assert command("decode", stdin=text).stdout.decode() == f"1 {packet}\n"
    assert repr(packet) == f"<Packet {packet}>"
    assert "\n  bth.opcode = RC_RDMA_WRITE_ONLY\n" in packet.dump()


def test_fields_are_items_and_attributes():
    packet = ibpack.parse(send())
    assert packet["bth.psn"] == packet.bth.psn == packet.bth__psn == packet.fields["bth.psn"] == 7
    assert ("bth" in packet, "bth.psn" in packet, "reth" in packet, hasattr(packet, "reth")) == (1, 1, 0, 0)
    assert {"bth", "ipv4", "payload"} <= set(dir(packet))
    assert dir(packet.udp) == ["checksum", "dst_port", "length", "src_port"]
    assert repr(packet.udp) == "<Header udp: src_port=49152, dst_port=4791, length=32, checksum=0>"
    assert packet.udp == packet.replace(bth__psn=1).udp != packet.replace(udp__src_port=1).udp
    with fails("reth.va", "no such header", kind=KeyError):
        packet["reth.va"]
    with fails("`bth.pns`", "`bth.psn`", kind=AttributeError):
        _ = packet.bth.pns
    with fails("`paylod`", "`payload`"):
        _ = packet.paylod
    with pytest.raises(AttributeError):
        packet.bth.psn = 8


def test_a_table_response_has_records_by_index():
    packet = ibpack.parse(ibpack.build("ib-local", {"path_record.dlid": 3, "path_record[1].dlid": 4}), "infiniband")
    assert [packet.path_record[index].dlid for index in (0, 1)] == [3, 4]
    with fails("path_record[2]"):
        packet.path_record[2]


@pytest.mark.parametrize(
    "value", ["192.0.2.7", ipaddress.ip_address("192.0.2.7"), 0xC0000207, b"\xc0\0\2\7", bytearray(b"\xc0\0\2\7")]
)
def test_an_address_has_many_forms(value):
    assert send(ipv4__src=value)[26:30] == b"\xc0\0\2\7"


def test_any_bytes_like_input_is_copied():
    frame = send(payload=b"sixsix")
    buffer = bytearray(frame)
    packets = [ibpack.parse(it) for it in (buffer, memoryview(buffer), array.array("H", frame), ibpack.parse(frame))]
    buffer[:] = bytes(len(buffer))
    assert all(bytes(packet) == frame and packet.good for packet in packets)
    assert ibpack.build("rocev1", MappingProxyType({"bth.psn": True})) == ibpack.build("rocev1", bth__psn=1)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"bth.psn": 1 << 24}, "bth.psn: 16777216 (0x1000000) does not fit in 24 bits"),
        ({"bth.psn": -1}, "bth.psn: -1 is negative"),
        ({"bth.psn": 1 << 64}, "does not fit in 24 bits"),
        ({"bth.psn": 1 << 200}, "does not fit"),
        ({"bth.psn": 7.0}, "bth.psn: takes an int, a str, bytes or an IP address, not float"),
        ({"bth.psn": None}, "not NoneType"),
        ({"bth.psn": b"7"}, "bth.psn: takes an integer"),
        ({"bth.pns": 7}, "did you mean `bth.psn`?"),
        ({"bth.opcode": "RC_SEND_ONYL"}, "did you mean `RC_SEND_ONLY`?"),
        ({"eth.dmac": b"short"}, "eth.dmac: takes exactly 6 bytes"),
        ({"eth.dmac": 1 << 48}, "eth.dmac: 0x1000000000000 does not fit in 6 bytes"),
        ({"ipv4.src": ipaddress.ip_address("::1")}, "ipv4.src: `::1` is not an IPv4 address"),
        ({"reth.va": 1}, "reth.va: a packet of rocev2-ipv4 with opcode UD_SEND_ONLY has no reth header"),
        ({"outer.udp.src_port": 1}, "cannot be built inside a tunnel"),
        ({"icrc": b"ab"}, "icrc: takes exactly 4 bytes"),
        ({"mad.method": 1}, "mad.mgmt_class is needed"),
        ({"cm_req.local_qpn": 1, "cm_rep.local_qpn": 1}, "has no cm_rep"),
        ({"node_info.num_ports": 1}, "rocev2-ipv4 has no subnet management"),
        ({7: 7}, "takes a str, not int"),
    ],
)
def test_a_wrong_field_is_named(fields, message):
    with fails(message):
        ibpack.build("rocev2-ipv4", fields)


def test_other_wrong_arguments():
    with fails("Did you mean `rocev2-ipv4`?"):
        ibpack.build("rocev2-ip4")
    for wrong in "text", 5, [1, 2]:
        with fails("payload: takes a bytes-like object", kind=TypeError):
            send(payload=wrong)
    for size in 70_000, 2 << 20:
        with pytest.raises(ibpack.Error):
            send(payload=bytes(size))
    with fails("eth: needs 14 bytes"):
        ibpack.parse(b"short")
    with fails("link `infiniband`"):
        ibpack.parse(send(framing="ib-local"))
    with fails("Did you mean `infiniband`?"):
        ibpack.parse(send(), "infinband")


def test_nothing_unchecked_is_good():
    frame = send()
    bad = ibpack.parse(frame[:-1] + b"?")
    assert (bad.good, bad.verdict, [problem.kind for problem in bad.problems]) == (False, "bad", ["icrc"])
    assert bad.replace() == ibpack.parse(frame)
    for packet, verdict in (ibpack.parse(frame[:-3]), "cut"), (ibpack.parse(frame[42:], "bth"), "unchecked"):
        assert (packet.good, packet.verdict, bool(packet.problems)) == (False, verdict, verdict == "cut")
        with pytest.raises(ibpack.Error):
            packet.replace(bth__psn=1)
    first = ibpack.parse(frame).replace(bth__opcode="RC_SEND_FIRST")
    assert (first.good, bool(first.strict_problems)) == (True, True)


@pytest.mark.parametrize("framing", ["ib-local", "ib-global", "rocev1", "rocev2-ipv4", "rocev2-ipv6"])
@pytest.mark.parametrize("payload", [b"", b"world", b"a longer payload"])
def test_replacing_gives_what_building_does(framing, payload):
    packet = ibpack.parse(send(framing=framing), "infiniband" if "ib" in framing else "ethernet")
    assert bytes(packet.replace({"bth.psn": 8}, payload=payload)) == send(8, framing, payload)
    assert packet.bth.psn == 7
    with fails("reth.va: this packet has no reth header"):
        packet.replace(reth__va=1)


def test_segments_stream():
    message = random.Random(1).randbytes(600)
    frames = ibpack.segments("rocev1", bth__opcode="RC_RDMA_WRITE_ONLY", bth__psn=0xFFFFFF, payload=message, mtu=256)
    packets = [ibpack.parse(next(frames)), *map(ibpack.parse, frames)]
    assert [(it.opcode[14:], it.bth.psn) for it in packets] == [("FIRST", 0xFFFFFF), ("MIDDLE", 0), ("LAST", 1)]
    assert (packets[0].reth.dma_length, b"".join(it.payload for it in packets)) == (600, message)
    with fails("mtu: an MTU is"):
        ibpack.segments("rocev1", payload=b"", mtu=1500)


def test_a_dialect_follows_its_packets_through_pickle():
    probe = ibpack.Table("probe", [("path", 8), ("stamp", 24)])
    dialect = ibpack.Dialect(udp_port=12345, extensions={0xC0: [probe, "immdt"]})
    frame = ibpack.build("rocev2-ipv4", bth__opcode=0xC0, probe__stamp=0x010203, payload=b"data", dialect=dialect)
    assert (frame[36:38], frame[54:66]) == (b"\x30\x39", b"\0\1\2\3\0\0\0\0data")
    packet = ibpack.parse(frame, dialect=dialect)
    for twin in pickle.loads(pickle.dumps(packet)), copy.deepcopy(packet):
        assert (twin, hash(twin), twin.probe.stamp, twin.good) == (packet, hash(packet), 0x010203, True)
    assert packet != ibpack.parse(send())
    assert "dc" in ibpack.parse(ibpack.build("rocev1", bth__opcode=0x4A, dialect="dc"), dialect="dc")
    with fails("udp.dst_port"):
        ibpack.parse(frame)


def test_errors_and_problems_pickle():
    problem = pickle.loads(pickle.dumps(ibpack.parse(send(icrc=0)).problems[0]))
    assert (problem.kind, type(pickle.loads(pickle.dumps(ibpack.Error("x"))))) == ("icrc", ibpack.Error)


def test_no_damage_to_a_frame_raises_anything_else():
    rng, parsed = random.Random(1), 0
    for whole in ibpack.random_packets(["ib-global", "rocev1", "rocev2-ipv4"], seed=2, count=1500, max_payload=20):
        frame = bytearray(bytes(whole)[: rng.choice([None, rng.randrange(90)])])
        for _ in range(rng.randrange(3) if frame else 0):
            frame[rng.randrange(len(frame))] = rng.getrandbits(8)
        try:
            packet = ibpack.parse(frame, whole.link)
            parsed += bool(packet.dump()) and len(packet.fields) > len(packet.strict_problems)
            packet.replace(payload=rng.randbytes(rng.randrange(9)))
        except ibpack.Error:
            continue
    assert parsed > 700


def test_a_cut_frame_has_a_problem_and_says_why_a_header_is_missing():
    frame = ibpack.build("rocev2-ipv4", bth__opcode="RC_RDMA_WRITE_ONLY", payload=b"hello")
    assert [problem.kind for problem in ibpack.parse(frame[:-1]).problems] == ["cut"]
    with pytest.raises(ibpack.Error, match="no such header; it is cut at 60 of 82 bytes"):
        ibpack.parse(frame[:60]).reth  # noqa: B018


def test_honest_mistakes_are_named():
    packet = ibpack.parse(ibpack.build("rocev2-ipv4"))
    for mistake, message in [
        (lambda: ibpack.build("rocev2-ipv4", eth__dmac="0200000001"), "takes exactly 6 bytes"),
        (lambda: ibpack.build("rocev2-ipv4", bth__psn=1 << 200), "does not fit in 24 bits"),
        (lambda: "bht" in packet, "did you mean `bth`"),
        (lambda: setattr(packet.bth, "psn", 1), r"replace\(bth__psn="),
        (lambda: ibpack.conversation("rocev2-ipv4", seed=1, mesages=3), "did you mean `messages`"),
        (lambda: ibpack.conversation("rocev2-ipv4", seed=1, responder_qp=1 << 24), "responder_qp: "),
        (lambda: ibpack.conversation("rocev2-ipv4", seed=1, udp__checksum=5), "udp.checksum"),
    ]:
        with pytest.raises(ibpack.Error, match=message):
            mistake()


def test_a_packet_keeps_its_link_and_its_trailer_and_takes_a_wrong_icrc():
    native = ibpack.parse(ibpack.build("ib-local"), "infiniband")
    assert ibpack.parse(native) == native
    assert bytes(native.replace(icrc=0x11223344)) == ibpack.build("ib-local", icrc=0x11223344)
    assert native["icrc"] == native.icrc and native["bth"]["psn"] == native.bth.psn
    longer = ibpack.parse(ibpack.build("rocev2-ipv4") + b"\xde\xad").replace(payload=b"hello")
    assert bytes(longer) == ibpack.build("rocev2-ipv4", payload=b"hello") + b"\xde\xad"
