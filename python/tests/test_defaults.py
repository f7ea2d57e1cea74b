"""Nothing passes unchecked, no value is misread, and no file is lost."""

import dataclasses
import gzip
import io
import pickle
import subprocess
import sys

import numpy as np
import pytest
from scapy.all import Ether, rdpcap

import ibpack
from support import DATA, fails, send

CASES = DATA / "cases"


def capture(frames, **options):
    file = io.BytesIO()
    ibpack.write(file, frames, **options)
    return file.getvalue()


def capture_named(name):
    file = io.BytesIO()
    file.name = name
    ibpack.write(file, [send()])
    return file.getvalue()


def python(code, folder):
    return subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, text=True, check=False)


def test_a_forgotten_dialect_is_an_error_that_names_it():
    acme = ibpack.Dialect(udp_port=12345)
    one, other = (capture([send(psn, dialect=acme)]) for psn in (1, 2))
    for allow_unknown in (False, True):
        with fails("Dialect(udp_port=12345)"):
            ibpack.assert_same(ibpack.read(one, allow_unknown=allow_unknown), ibpack.read(other))
    assert [packet.bth.psn for packet in ibpack.read(one, dialect=acme)] == [1]


def test_a_file_of_other_traffic_is_an_error_and_an_empty_one_is_not():
    with fails("iWARP"):
        list(ibpack.read(CASES / "iwarp.pcap"))
    assert list(ibpack.read(capture([]))) == []


def test_a_damaged_frame_is_not_passed_over():
    damaged = bytearray(send(2))
    damaged[12] ^= 0x40
    file = capture([send(1), damaged, send(3)])
    reader = ibpack.read(file)
    assert next(reader).bth.psn == 1
    with fails("frame 2", "allow_unknown"):
        next(reader)
    with pytest.warns(UserWarning, match="frame 2"):
        assert [packet.bth.psn for packet in ibpack.read(file, allow_unknown=True)] == [1, 3]


def test_comparing_nothing_fails(tmp_path):
    used_up = iter([send()])
    list(used_up)
    with fails("nothing to compare", kind=AssertionError):
        ibpack.assert_same(used_up, [])
    with fails("nothing to compare"):
        ibpack.diff([], [])
    with fails("nothing to compare", kind=AssertionError):
        ibpack.assert_golden(tmp_path / "a.hex", used_up, bless=True)
    assert list(tmp_path.iterdir()) == []


def test_a_cut_packet_is_compared_only_in_part():
    frame = send(payload=bytes(100))
    [cut] = ibpack.read(capture([frame[:80]]))
    assert (cut.verdict, len(cut.payload), cut.payload_len) == ("cut", 26, 100)
    [change] = ibpack.diff(frame, cut)
    assert (change.differences, change.unknown) == ((), "the actual one is cut at 80 of 158 bytes")
    ibpack.assert_same(frame, cut, allow_unknown=True)
    # Bytes that come from the code under test are all that it made.
    assert ibpack.diff(frame, frame[:80], allow_unknown=True)


def test_acks_that_are_all_off_by_one_differ():
    right, wrong = (list(ibpack.read(CASES / name)) for name in ("acks.pcap", "acks-off-by-one.pcap"))
    assert {it.name for change in ibpack.diff(right, wrong, relative="bth.psn") for it in change.differences} == {
        "bth.psn"
    }
    with fails("bth.dest_qp"):
        ibpack.diff(right, wrong, relative="bth.dest_qp")


def test_outer_headers_are_compared_unless_they_are_ignored():
    one, other = (list(ibpack.read(CASES / name)) for name in ("vni-1.pcap", "vni-2.pcap"))
    with fails("outer.vxlan.vni", kind=AssertionError):
        ibpack.assert_same(one, other)
    ibpack.assert_same(one, other, ignore="outer")
    ibpack.assert_same(one, [packet.inner for packet in other], ignore="outer")


def test_a_sender_that_omits_its_icrc_does_not_pass():
    packet = ibpack.parse(send()[:-4])
    assert not packet.good
    assert "exactly its ICRC short" in packet.problems[0]


def test_the_defaults_are_those_that_a_receiver_accepts():
    ack = ibpack.parse(ibpack.build("rocev2-ipv4", bth__opcode="RC_ACKNOWLEDGE"))
    assert (ack.ipv4.ttl, ack.bth.p_key, ack.aeth.syndrome) == (64, 0xFFFF, 0x1F)
    assert ibpack.table("aeth").pack() == bytes.fromhex("1f000000")


def test_fecn_is_not_ecn():
    marked = send(bth__fecn=1)
    assert "FECN" in str(ibpack.parse(marked)) and "ECN-CE" not in str(ibpack.parse(marked))
    [flow] = ibpack.flows([marked])
    assert (flow.ecn_marks, flow.fecn_marks) == (0, 1)


def test_a_table_takes_numpy_numbers():
    table = ibpack.Table("t", [{"name": "a", "width": np.int64(8), "codes": {"X": np.uint8(1)}}], size=np.int64(4))
    assert (table.size, table.codes("a")) == (4, {"X": 1})


def test_numpy_scalars_are_numbers():
    frame = send(np.uint32(9), bth__ack_req=np.True_, bth__se=np.array(True), ipv4__dst=np.uint32(0x0A000001))
    packet = ibpack.parse(frame)
    assert (packet.bth.psn, packet.bth.ack_req, packet.bth.se, packet.ipv4.dst) == (9, 1, 1, "10.0.0.1")
    assert ibpack.from_words([(np.uint8(7), np.True_, np.True_)], np.int64(8)) == b"\7"
    with fails("bth.psn", "float", kind=TypeError):
        send(np.float32(1))


@pytest.mark.parametrize(
    "payload",
    [np.uint32(5), np.True_, np.float64(1), np.array(5), np.array([b"a", 1], dtype=object), np.array(["a"]), 5],
)
def test_scalars_and_objects_are_no_payload(payload):
    with fails("payload", kind=TypeError):
        send(payload=payload)


def test_arrays_are_their_bytes():
    assert ibpack.parse(send(payload=np.array([5], dtype=np.uint8))).payload == b"\5"
    assert ibpack.parse(send(payload=np.arange(8, dtype=np.uint8)[::2])).payload == b"\0\2\4\6"
    rows = np.array([list(send(1)), list(send(2))], dtype=np.uint8)
    ibpack.assert_same([send(1), send(2)], rows)


def test_bytes_are_hex_and_short_rows_start_at_their_start():
    assert send(icrc="11223344")[-4:] == send(icrc="0x11223344")[-4:] == bytes.fromhex("11223344")
    route = ibpack.table("smp_dr")
    assert route.unpack(route.pack(initial_path="0x000103"))["initial_path"][:4] == b"\0\1\3\0"
    with fails("initial_path"):
        route.pack(initial_path=0x000103)
    gid = 0xFE80 << 112 | 1
    assert ibpack.parse(send(framing="rocev1", grh__sgid=gid)).grh.sgid == "fe80::1"


def test_a_name_gives_the_format(tmp_path):
    for name in ("a.pcap", "a.pcapng", "a.pcapng.gz", "a.hex"):
        ibpack.write(tmp_path / name, [send(1), send(2)])
        ibpack.assert_same([send(1), send(2)], ibpack.read(tmp_path / name))
    assert gzip.decompress((tmp_path / "a.pcapng.gz").read_bytes())[:4] == b"\n\r\r\n"
    assert [bytes(it) for it in rdpcap(str(tmp_path / "a.pcapng"))] == [send(1), send(2)]
    assert isinstance(rdpcap(str(tmp_path / "a.pcapng"))[0], Ether)
    with fails(".zst"):
        ibpack.write(tmp_path / "a.pcap.zst", [send()])
    assert not (tmp_path / "a.pcap.zst").exists()


def test_so_does_the_name_of_an_open_file(tmp_path):
    for opener in (open, gzip.open):
        with opener(tmp_path / "a.pcapng.gz", "wb") as file:
            ibpack.write(file, [send()])
        assert gzip.decompress((tmp_path / "a.pcapng.gz").read_bytes()) == capture_named("a.pcapng")
    with open(tmp_path / "a.pcap.zst", "wb") as file, fails(".zst"):
        ibpack.write(file, [send()])
    # An object that is no plain file may well be a compressor.
    assert capture_named("a.pcapng.zst")[:4] == b"\n\r\r\n"


def test_frames_of_two_links_are_not_stored_as_one(tmp_path):
    frames = [send(), send(framing="ib-local")]
    with fails("frame 2", "pcapng"):
        ibpack.write(tmp_path / "a.pcap", frames)
    ibpack.write(tmp_path / "a.pcapng", frames)
    assert [(it.link, it.good) for it in ibpack.read(tmp_path / "a.pcapng")] == [
        ("ethernet", True),
        ("infiniband", True),
    ]


@pytest.mark.parametrize("call", ["write('a.hex', frames)", "assert_golden('a.hex', frames, bless=True)"])
def test_a_full_disk_leaves_the_old_file(tmp_path, call):
    ibpack.assert_golden(tmp_path / "a.hex", send(), bless=True)
    before = (tmp_path / "a.hex").read_bytes()
    run = python(
        "import ibpack, resource\n"
        "frames = list(ibpack.random_packets('rocev2-ipv4', seed=1, count=500))\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000))\n"
        f"ibpack.{call}",
        tmp_path,
    )
    assert "File too large" in run.stderr
    assert [(it.name, it.read_bytes()) for it in tmp_path.iterdir()] == [("a.hex", before)]


def test_the_fixture_takes_long_parameters(tmp_path, monkeypatch):
    (tmp_path / "test_long.py").write_text(
        "import ibpack, pytest\n"
        "@pytest.mark.parametrize('payload', [bytes(300), bytes(301)])\n"
        "def test_it(golden, payload):\n"
        "    golden(ibpack.build('rocev1', payload=payload))\n"
        "    golden(ibpack.build('rocev1', payload=payload + b'!'))\n"
    )
    for bless in ("1", "0"):
        monkeypatch.setenv("IBPACK_BLESS", bless)
        assert python("import pytest; raise SystemExit(pytest.main([]))", tmp_path).returncode == 0
    assert len(list((tmp_path / "golden/test_long").iterdir())) == 4


def test_tables_and_dialects_are_freed(tmp_path):
    run = python(
        "import ibpack, resource\n"
        "def peak_after(ports):\n"
        "    for port in ports:\n"
        "        ibpack.Dialect(udp_port=port, extensions={0xC0: ibpack.Table('t', [(f'f{port}', 32)])})\n"
        "    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss\n"
        "first = peak_after(range(1, 100))\n"
        "print(peak_after(range(100, 2100)) - first)",
        tmp_path,
    )
    assert int(run.stdout) < 1024


def test_a_stream_of_words_is_split_into_frames():
    frames = [send(1), send(2, payload=bytes(70))]
    words = [word for frame in frames for word in ibpack.to_words(frame, 64)]
    assert list(ibpack.frames_from_words(words, 64)) == frames
    assert list(ibpack.frames_from_words(np.array(words, dtype=np.uint64), 64)) == frames
    assert list(ibpack.frames_from_words([(0x0102, 3, 0), (0x03FF, 2, 1)], 16, byteorder="big")) == [b"\1\2\3"]
    with fails("`last`"):
        list(ibpack.frames_from_words(words[:-1], 64))
    with fails("words[0]", kind=TypeError):
        list(ibpack.frames_from_words([(1, 1)], 8))


def test_a_flow_is_a_plain_value():
    [flow] = ibpack.flows([send(1), send(4)])
    assert isinstance(flow, ibpack.Flow)
    assert pickle.loads(pickle.dumps(flow)) == flow
    assert dataclasses.asdict(flow)["gaps"].unknown == 1
