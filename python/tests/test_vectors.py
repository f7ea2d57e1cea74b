"""Bytes that other implementations made."""

import ipaddress
import random
import struct
import zlib

import pytest
from scapy.contrib.roce import AETH, BTH
from scapy.layers.inet import IP, TCP, UDP
from scapy.layers.l2 import Dot1Q, Ether

import ibpack
from support import vectors


def test_the_ud_headers_of_linux():
    cases = vectors("ud-linux.jsonl")
    assert len(cases) == 112
    for case in cases:
        payload = bytes(at % 251 for at in range(case["payload_len"]))
        frame = bytes.fromhex(case["header"]) + payload + bytes.fromhex(case["trailer"])
        assert ibpack.build(case["framing"], case["set"], payload) == frame

        packet = ibpack.parse(frame, "infiniband" if case["framing"].startswith("ib") else "ethernet")
        assert (packet.good, packet.framing, packet.payload) == (True, case["framing"], payload)
        for name, value in case["set"].items():
            if isinstance(value, str) and not name.startswith("eth."):
                assert ipaddress.ip_address(packet[name]) == ipaddress.ip_address(value)
            else:
                assert packet[name] == value


def test_the_descriptors_of_the_drivers():
    cases = vectors("nic.jsonl")
    assert len(cases) == 228
    for case in cases:
        table, data = ibpack.table(case["layout"]), bytes.fromhex(case["hex"])
        fields = table.unpack(data)
        assert table.pack(case["fields"]) == table.pack(fields) == data
        for name, value in case["fields"].items():
            found = fields[name.replace(".", "_")]
            if isinstance(found, str):
                found = (
                    bytes.fromhex(found.replace(":", "")) if len(value) == 14 else ipaddress.ip_address(found).packed
                )
            assert value == (f"0x{found.hex()}" if isinstance(found, bytes) else found) or int(value, 16) == found


def test_tunnels_that_scapy_made():
    for case in vectors("tunnels.jsonl"):
        packet = ibpack.parse(bytes.fromhex(case["psn_7"]))
        assert (packet.tunnels, packet.bth.psn, packet.inner.tunnels) == (case["tunnels"], 7, [])
        assert {name: packet[f"outer.{name}"] for name in case["outer"]} == case["outer"]
        assert bytes(packet.replace(bth__psn=9)).hex() == case["psn_9"], case["name"]


def test_scapy_accepts_our_icrc():
    # Scapy reads one tag, and takes the bytes after a CNP's BTH for a header.
    packets = ibpack.random_packets("rocev2-ipv4", seed=1, count=150, opcodes=range(0x15), max_payload=100)
    packets = [packet for packet in packets if "vlan2" not in packet]
    assert len(packets) > 80
    for packet in packets:
        bth = Ether(bytes(packet))[BTH]
        assert (bth.compute_icrc(b""), bth.psn, bth.dqpn) == (packet.icrc, packet.bth.psn, packet.bth.dest_qp)


@pytest.mark.parametrize("seed", range(20))
def test_we_accept_scapys_icrc(seed):
    bits = random.Random(seed).getrandbits
    link = Ether(src="02:00:00:00:00:01", dst="02:00:00:00:00:02")
    outer = (link / Dot1Q(vlan=5) if seed % 2 else link) / IP(
        src="192.0.2.1", dst="192.0.2.9", tos=bits(8), id=bits(16)
    )
    rest = BTH(opcode=4, psn=seed, becn=bits(1)) / bytes(4 * seed) if seed else BTH(opcode=17) / AETH(msn=3)
    theirs = outer / UDP(sport=bits(16), dport=4791, chksum=0) / rest
    packet = ibpack.parse(theirs)
    assert (packet.good, packet.bth.psn, packet.dst) == (True, seed, "192.0.2.9")
    covered = bytes(theirs[IP])[:-4]
    assert ibpack.icrc("rocev2-ipv4", covered[:seed], bytearray(covered[seed:])) == bytes(theirs)[-4:]


def test_a_large_send_has_the_checksums_that_scapy_computes():
    template = b"\x08\0\0\0" + bytes(IP(src="192.0.2.1", dst="192.0.2.2", id=9) / TCP(seq=100, flags="A"))
    payload = random.Random(1).randbytes(2500)
    frames = ibpack.large_send("ib-local", header=template, payload=payload, mss=1000)
    assert len(frames) == 3
    for index, frame in enumerate(frames):
        ip = IP(src="192.0.2.1", dst="192.0.2.2", id=9 + index) / TCP(seq=100 + 1000 * index, flags="A")
        assert ibpack.parse(frame, "infiniband").payload[4:] == bytes(ip / payload[1000 * index :][:1000])


def test_a_mad_has_its_fields_where_linux_puts_them():
    frame = ibpack.build("rocev1", {"mad.transaction_id": 5, "cm_req.local_qpn": 0x123})
    packet = ibpack.parse(frame)
    assert packet.payload[:18] == struct.pack("!BBBBIQH", 1, 7, 2, 3, 0, 5, 0x10)
    assert packet.payload[24 + 32 :][:3] == b"\0\x01\x23"
    assert (packet.bth.dest_qp, packet.deth.q_key, packet.cm_req.local_qpn) == (1, 0x80010000, 0x123)


def test_a_native_icrc_is_zlibs_of_the_masked_packet():
    frame = ibpack.build("ib-local", bth__opcode=4, payload=b"data")
    masked = bytes([frame[0] | 0xF0]) + frame[1:12] + b"\xff" + frame[13:-6]
    assert ibpack.icrc("ib-local", frame[:-6]) == frame[-6:-2] == zlib.crc32(masked).to_bytes(4, "little")
