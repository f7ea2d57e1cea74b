"""The two ends and the rules."""

import doctest
import pickle

import pytest

import ibpack
from ibpack import conform, rc
from support import fails

VA, KEY = 0x1000, 0x1234


def exchange(requester, responder, frames):
    while frames:
        frames = requester.handle_packet(responder.handle_packet(frames))


def opcodes(frames):
    return [ibpack.parse(frame).opcode for frame in frames]


@pytest.mark.parametrize("framing", ["rocev2-ipv4", "rocev2-ipv6", "rocev1", "ib-local", "ib-global"])
def test_every_operation(framing):
    config = rc.Config(framing, psn=0xFFFFFE, mtu=256)
    requester, responder = rc.Requester(config), rc.Responder(config)
    responder.write_memory(VA + 8, (40).to_bytes(8, "little"))
    for id in 7, 8, 9:
        responder.post_receive(id, 600)
    work = [
        rc.Send(b"s" * 600, immediate=5),
        rc.Write(VA + 32, KEY, b"abc", immediate=6),
        rc.FetchAdd(VA + 8, KEY, 2),
        rc.CompareSwap(VA + 8, KEY, compare=42, swap=0x0102),
        rc.AtomicWrite(VA, KEY, b"12345678"),
        rc.Flush(VA, KEY, 8),
        rc.Read(VA + 6, KEY, 5),
        rc.SendWithInvalidate(b"bye", KEY),
        rc.Read(VA, KEY, 1),
    ]
    exchange(requester, responder, [frame for id, it in enumerate(work) for frame in requester.post(id, it)])

    old = {2: b"\x28" + bytes(7), 3: b"\x2a" + bytes(7), 6: b"78\x02\x01\x00"}
    assert [(it.id, it.status, it.data) for it in requester.completions] == [
        *((id, 0, old.get(id, b"")) for id in range(8)),
        (8, 10, b""),
    ]
    assert responder.completions == [
        rc.Completion(7, 0, 600, 5, b"s" * 600),
        rc.Completion(8, 0, 3, 6),
        rc.Completion(9, 0, 3, None, b"bye"),
    ]
    assert responder.memory == (b"12345678\x02\x01" + bytes(22) + b"abc").ljust(16384, b"\0")
    assert requester.has_failed and responder.has_failed


def test_the_timer_and_its_retries():
    requester = rc.Requester(timeout_ns=5000, retry=1)
    assert requester.deadline_ns is None
    sent = requester.post(1, rc.Send(b"x"), now_ns=100)
    assert (requester.wait(4999), requester.now_ns, requester.deadline_ns) == ([], 5099, 5100)
    assert (requester.wait(10**9), requester.now_ns) == (sent, 5100)
    assert (requester.wait(10**9), requester.completions) == ([], [rc.Completion(1, 12)])
    with fails("now_ns: time cannot go back from 10100 to 3"):
        requester.handle_packet([], now_ns=3)


def test_the_settings_reach_the_packets():
    config = rc.Config("rocev2-ipv4", {"vlan.vid": 5}, ipv4__dst="192.0.2.77", responder_qp=0x99, psn=9)
    assert pickle.loads(pickle.dumps(config)) == config != rc.Config(config, psn=8)
    requester = rc.Requester(config, requester_qp=3, choices="ask-every-packet", mtu=256)
    requests = [ibpack.parse(frame) for frame in requester.post(1, rc.Write(VA, KEY, bytes(600)))]
    assert [(it.vlan.vid, it.dst, it.bth.dest_qp, it.bth.psn, it.bth.ack_req) for it in requests] == [
        (5, "192.0.2.77", 0x99, psn, 1) for psn in (9, 10, 11)
    ]
    assert len(rc.Responder(requester.config).handle_packet(requests)) == 3
    [ack] = rc.Responder(requester.config, choices=["coalesce-acks"]).handle_packet(requests)
    fields = {"bth.opcode": "RC_ACKNOWLEDGE", "bth.psn": 11, "aeth.syndrome": 0x1F, "aeth.msn": 1}
    ibpack.assert_same(ack, ibpack.build("rocev2-ipv4", requester.config.fields_of("responder") | fields))
    assert (ibpack.parse(ack).src, ibpack.parse(ack).bth.dest_qp) == ("192.0.2.77", 3)


def test_other_traffic_is_dropped():
    responder = rc.Responder()
    [frame] = rc.Requester().post(1, rc.Write(VA, KEY, b"x"))
    assert responder.handle_packet([b"", bytes(60), frame[:-1], frame[:-1] + bytes([frame[-1] ^ 1])]) == []
    assert opcodes(responder.handle_packet(bytearray(frame))) == ["RC_ACKNOWLEDGE"]


def test_a_responder_is_a_scoreboard_for_a_conversation():
    operations = ["write", "read", "flush", "atomic-write"]
    run = ibpack.conversation("rocev1", seed=3, messages=40, operations=operations, immediates=False)
    assert {it.operation for it in run.completed} == set(operations)
    responder = rc.Responder("rocev1", psn=run.first_psn)
    ibpack.assert_same(run.responses, responder.handle_packet(run.requests))
    assert responder.memory == run.memory != bytes(16384)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rc.Config(mut=256), "unknown keyword `mut`; did you mean `mtu`?"),
        (lambda: rc.Config(mtu=300), "mtu"),
        (lambda: rc.Config(retry=8), "retry"),
        (lambda: rc.Config(psn=1 << 24), "psn"),
        (lambda: rc.Config(timeout_ns=1.5), "timeout_ns: takes an int"),
        (lambda: rc.Config(choices="coalesce-ack"), "`coalesce-acks`"),
        (lambda: rc.Config(bth__psn=1), "only the headers before the BTH"),
        (lambda: rc.Config("rocev1", [1]), "fields: takes a mapping"),
        (lambda: rc.Requester().post(1, "send"), "work: takes a work request"),
        (lambda: rc.Requester().post(1, rc.Send("text")), "data: takes a bytes-like"),
        (lambda: rc.Requester().post(1, rc.Send(b"", 1 << 32)), "immediate"),
        (lambda: rc.Requester().post(1, rc.AtomicWrite(VA, KEY, b"1")), "data: takes 8 bytes, not 1"),
        (lambda: rc.Requester(transport="uc").post(1, rc.Read(VA, KEY, 1)), "UC"),
        (lambda: rc.Responder().handle_packet("text"), "packets: takes a packet"),
        (lambda: rc.Responder().write_memory(VA + 16383, b"ab"), "2 bytes at 0x4fff are not within the memory"),
        (lambda: rc.Responder().write_memory(0, b""), "not within the memory"),
        (lambda: rc.Rules("server"), "role"),
        (lambda: rc.Rules("responder").post(1, rc.Send(b"")), "only for the rules of a requester"),
    ],
)
def test_wrong_arguments(call, message):
    with fails(message):
        call()


def test_the_rules_judge_a_responder():
    [request] = rc.Requester().post(1, rc.Write(VA, KEY, b"abc", immediate=1))

    def judged():
        rules = rc.Rules("responder", latency_ns=50)
        rules.write_memory(VA + 3, b"d")
        rules.post_receive(4, 0)
        rules.receives(request, 10)
        return rules

    responder = rc.Responder()
    responder.post_receive(4, 0)
    [ack] = responder.handle_packet(request)
    rules = judged()
    rules.sends(ack, 20)
    rules.completes(rc.Completion(4, length=3, immediate=1), 20)
    assert rules.deadline_ns is None
    rules.ends(b"abcd".ljust(16384, b"\0"))

    for rule, act in [
        ("wrong_memory", lambda: rules.ends(responder.memory)),
        ("wrong_msn", lambda: judged().sends(ibpack.parse(ack).replace(aeth__msn=2), 20)),
        ("wrong_completion", lambda: judged().completes(rc.Completion(5), 20)),
        ("missing_ack", lambda: judged().waits(10**9)),
    ]:
        with pytest.raises(rc.Breach, match=f"^{rule}: ") as caught:
            act()
        assert pickle.loads(pickle.dumps(caught.value)).rule == rule


def test_the_rules_judge_a_requester():
    rules = rc.Rules("requester")
    rules.post(1, rc.Send(b"right"))
    with pytest.raises(rc.Breach, match="wrong_request"):
        rules.sends(rc.Requester().post(1, rc.Send(b"wrong")))


@pytest.mark.parametrize("module", [rc, conform])
def test_the_docstrings(module):
    assert doctest.testmod(module).failed == 0
    assert [name for name in module.__all__ if not getattr(module, name).__doc__] == []
