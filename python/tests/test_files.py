import gzip
import io
import os
import pickle
import signal
import subprocess
import sys
import threading

import pytest
from scapy.layers.l2 import ARP, Ether
from scapy.utils import rdpcap, wrpcap

import ibpack
from support import COMMAND, DATA, command, fails, send

ARP_FRAME = bytes(
    Ether(src="02:00:00:00:00:01", dst="ff:ff:ff:ff:ff:ff") / ARP(hwsrc="02:00:00:00:00:01", psrc="192.0.2.1")
)


def capture(frames):
    file = io.BytesIO()
    ibpack.write(file, frames)
    return file.getvalue()


def test_scapy_reads_what_we_write_and_we_read_scapys(tmp_path):
    frames, path = [send(1), ARP_FRAME, send(2)], tmp_path / "trace.pcap"
    assert ibpack.write(path, iter(frames)) == 3
    theirs = rdpcap(str(path))
    assert list(map(bytes, theirs)) == frames
    theirs[2].time = 1_700_000_000.25
    wrpcap(str(path), theirs)
    with ibpack.read(path) as reader:
        packets = list(reader)
        assert reader.skipped == {"arp": 1}
    assert [(packet.number, packet.bth.psn) for packet in packets] == [(1, 1), (3, 2)]
    assert pickle.loads(pickle.dumps(packets[1])).time_ns == 1_700_000_000_250_000_000


@pytest.mark.parametrize("name", ["packet.pcap", "packet.pcapng", "xxd.txt", "tcpdump-xx.txt"])
def test_a_source_has_many_forms(name):
    path = DATA / "hex" / name
    data, [expected] = path.read_bytes(), ibpack.read(str(DATA / "hex/packet.txt"))
    sources = [path, data, io.BytesIO(data), gzip.compress(data)]
    for source in sources + [io.StringIO(data.decode())] if name.endswith("txt") else sources:
        assert list(ibpack.read(source)) == [expected]


def test_a_file_can_be_rewritten_in_place_and_survives_an_error(tmp_path):
    path = tmp_path / "native.pcap.gz"
    ibpack.write(path, (send(psn, "ib-local") for psn in range(3000)))
    ibpack.write(path, (packet.replace(lrh__sl=3) for packet in ibpack.read(path)))
    with fails("frames[1]", "not str"):
        ibpack.write(path, [send(), "text"])
    with fails("frame 2", "`infiniband`"):
        ibpack.write(path, [send(), next(ibpack.read(path))])
    assert [(packet.bth.psn, packet.lrh.sl) for packet in ibpack.read(path)] == [(psn, 3) for psn in range(3000)]
    assert path.read_bytes()[:2] == b"\x1f\x8b"


def test_bad_input_fails_after_what_was_good(tmp_path):
    reader = ibpack.read(capture([send(1), send(2)])[:-5])
    assert next(reader).bth.psn == 1
    with pytest.raises(ibpack.Error):
        next(reader)
    with pytest.raises(FileNotFoundError):
        ibpack.read(tmp_path / "none.pcap")
    with fails("no RDMA packet", "1 frame with EtherType ARP"):
        list(ibpack.read(ARP_FRAME.hex().encode(), link="ethernet"))


def test_a_files_own_exception_comes_through():
    class Broken:
        def read(self, _):
            raise ZeroDivisionError

        write = read

    for call in lambda: ibpack.read(Broken()), lambda: ibpack.write(Broken(), [send()] * 2000):
        with pytest.raises(ZeroDivisionError):
            call()


def test_a_pipe_is_answered_at_once_and_other_threads_run_meanwhile():
    reading, writing = os.pipe()
    got_first = threading.Event()

    def feed():
        with open(writing, "wb", buffering=0) as pipe:
            both = capture([send(1), send(2)])
            pipe.write(both[:-20])
            if got_first.wait(30):
                pipe.write(both[-20:])

    threading.Thread(target=feed).start()
    with open(reading, "rb") as pipe:
        reader = ibpack.read(pipe)
        assert next(reader).bth.psn == 1
        got_first.set()
        assert [packet.bth.psn for packet in reader] == [2]


@pytest.fixture
def ctrl_c():
    """A shell's background jobs ignore it, and their children would too."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


ENDLESS = """
import sys, ibpack
head, arp = bytes.fromhex(sys.argv[1])[:24], bytes.fromhex(sys.argv[1])[24:]
class Endless:
    read = lambda self, size, chunks=iter([head]): next(chunks, arp * 100)
reader = ibpack.read(Endless())
print(flush=True)
next(reader)
"""


def test_ctrl_c_ends_a_read_that_finds_nothing(ctrl_c):
    arguments = [sys.executable, "-c", ENDLESS, capture([ARP_FRAME]).hex()]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        child.stdout.readline()
        child.send_signal(signal.SIGINT)
        assert child.communicate(timeout=30)[1].endswith(b"KeyboardInterrupt\n")


def test_the_command_has_its_statuses_and_answers_ctrl_c(ctrl_c):
    assert command("--version").stdout.decode() == f"ibpack {ibpack.__version__}\n"
    assert [command("verify", stdin=capture([frame])).returncode for frame in (send(), send(icrc=0))] == [0, 1]
    assert command("nonsense").returncode == 2
    with subprocess.Popen([COMMAND, "decode"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        child.stdin.write(capture([send()]))
        child.stdin.flush()
        assert b"RC_SEND_ONLY" in child.stdout.readline()
        child.send_signal(signal.SIGINT)
        assert child.wait(30) == -signal.SIGINT


def test_the_link_comes_from_the_first_frame_that_shows_one(tmp_path):
    native, over_ip = ibpack.build("ib-local", payload=b"abcd"), ibpack.build("rocev2-ipv4")[14:]
    for frames in [[native[:-8], native], [over_ip]]:
        ibpack.write(tmp_path / "out.pcap", frames)
        assert [bytes(packet) for packet in ibpack.read(tmp_path / "out.pcap")] == frames
    with open(tmp_path / "out.pcap", encoding="utf-8") as text, pytest.raises(ibpack.Error, match='"rb"'):
        list(ibpack.read(text))


def test_scapy_packets_keep_their_times_and_other_traffic_is_passed_over(tmp_path):
    from scapy.layers.l2 import ARP, Ether

    frames = [Ether(dst="ff:ff:ff:ff:ff:ff") / ARP(), Ether(ibpack.build("rocev2-ipv4", bth__opcode="RC_SEND_ONLY"))]
    frames[1].time = 1700000000.5
    ibpack.write(tmp_path / "out.pcap", frames)
    assert [packet.time for packet in ibpack.read(tmp_path / "out.pcap")] == [1700000000.5]
    assert [flow.packets for flow in ibpack.flows(frames)] == [1]
