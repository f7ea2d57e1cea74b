import zlib

import pytest

import ibpack

WRITE = {"bth.opcode": "RC_RDMA_WRITE_ONLY", "bth.dest_qp": 0x23, "reth.r_key": 9}


@pytest.mark.parametrize("framing", ["rocev2-ipv4", "rocev2-ipv6", "rocev1", "ib-local", "ib-global"])
def test_a_prepared_packet_is_the_one_that_build_makes(framing):
    write = ibpack.prepare(framing, WRITE)
    for psn, payload in [(0, b""), (7, b"hello"), (0xFFFFFF, bytearray(1024))]:
        assert write.pack(psn, payload) == ibpack.build(framing, WRITE, payload, bth__psn=psn)


def test_a_prepared_packet_has_the_icrc_that_zlib_computes():
    frame = ibpack.prepare("rocev2-ipv4", bth__opcode="RC_SEND_ONLY").pack(0x123456, b"data")
    masked = bytearray(b"\xff" * 8 + frame[14:-4])
    for at in 9, 16, 18, 19, 34, 35, 40:
        masked[at] = 0xFF
    assert frame[51:] == b"\x12\x34\x56data" + zlib.crc32(masked).to_bytes(4, "little")


def test_fields_that_come_with_a_packet_hold_for_that_one_alone():
    write = ibpack.prepare("rocev2-ipv4", WRITE)
    moved = ibpack.parse(write.pack(1, b"data", {"bth.ack_req": True}, reth__va=0x1000))
    assert (moved.good, moved.reth.va, moved.reth.r_key, moved.reth.dma_length) == (True, 0x1000, 9, 4)
    assert moved.bth.ack_req == 1
    assert ibpack.parse(write.pack(2, b"data")).reth.va == 0


def test_an_opcode_that_fixes_its_payload_gets_zeros():
    assert ibpack.parse(ibpack.prepare("rocev2-ipv4", bth__opcode="CNP_ROCEV2").pack(0)).good


def test_prepared_headers_keep_their_dialect():
    probe = ibpack.Table("probe", [("stamp", 32)])
    send = ibpack.prepare("rocev2-ipv4", bth__opcode=0xC0, dialect=ibpack.Dialect(extensions={0xC0: [probe]}))
    assert send.pack(0, probe__stamp=0x01020304)[54:58] == b"\x01\x02\x03\x04"


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda _: ibpack.prepare("rocev1", bth__psn=1), "the PSN is given with each packet"),
        (lambda _: ibpack.prepare("rocev1", cm_req__local_qpn=1), "a MAD is a payload"),
        (lambda write: write.pack(1 << 24), "bth.psn: 16777216"),
        (lambda write: write.pack(-1), "psn: -1 is negative"),
        (lambda write: write.pack(b"data"), "psn"),
        (lambda write: write.pack(0, bth__psn=1), "the PSN is the first argument"),
        (lambda write: write.pack(0, bth__opcode=4), "each opcode is prepared by itself"),
        (lambda write: write.pack(0, aeth__msn=4), "no aeth header was prepared"),
        (lambda write: write.pack(0, vlan__vid=4), "no vlan header was prepared"),
        (lambda write: write.pack(0, bytes(70_000)), "ipv4.total_length"),
    ],
)
def test_what_cannot_be_prepared_or_packed_is_refused(attempt, message):
    with pytest.raises(ibpack.Error, match=message):
        attempt(ibpack.prepare("rocev2-ipv4", WRITE))
