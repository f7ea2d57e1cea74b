import dataclasses
import json
import pickle

import pytest

import ibpack
from support import command, fails, send


def test_valid_packets_follow_their_seed():
    def packets(seed):
        return list(
            ibpack.random_packets(["ib-local", "rocev2-ipv6"], seed=seed, count=300, bth__dest_qp=5, reth__r_key=6)
        )

    some = packets(1)
    assert some == packets(1) != packets(2)
    assert all(it.good and it.bth.dest_qp == 5 and it.fields.get("reth.r_key", 6) == 6 for it in some)
    assert len({it.opcode for it in some}) > 60
    assert {it.framing for it in some} == {"ib-local", "rocev2-ipv6"}


def test_every_fault_is_reached_and_none_is_good():
    pairs = list(ibpack.faulty_packets(["ib-local", "ib-global", "rocev1", "rocev2-ipv4"], seed=1, count=2000))
    assert not any(packet.good for _, packet in pairs)
    assert len({fault for fault, _ in pairs}) == 6
    with fails("only native InfiniBand has a VCRC"):
        next(ibpack.faulty_packets("rocev1", seed=1, fault="bad-vcrc"))


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"seed": -1}, "seed: -1 is negative"),
        ({"seed": 1 << 64}, "seed: the number does not fit in 64 bits"),
        ({"seed": 1, "max_payload": 1 << 40}, "max_payload"),
        ({"seed": 1, "opcodes": []}, "opcodes"),
        ({"seed": 1, "bth__opcode": 4}, "give `opcodes`"),
    ],
)
def test_wrong_settings_of_a_generator(keywords, message):
    with fails(message):
        ibpack.random_packets("rocev1", **keywords)


def test_a_conversation_and_its_flows_are_the_commands():
    run = ibpack.conversation(
        "ib-global", seed=7, messages=30, mtu=256, loss=0.05, fault="short-middle", handshake=True
    )
    arguments = "generate ib-global --seed 7 --messages 30 --mtu 256 --loss 0.05 --fault short-middle --handshake -o -"
    file = command(*arguments.split()).stdout
    assert list(ibpack.read(file)) == run.packets
    assert pickle.loads(pickle.dumps(run)) == run

    flows = ibpack.flows(run.packets)
    assert flows == ibpack.flows(file)
    for flow, line in zip(flows, command("flows", "--json", stdin=file).stdout.splitlines(), strict=True):
        theirs = json.loads(line)
        assert set(theirs) == {field.name for field in dataclasses.fields(flow)}
        assert (flow.gaps._asdict(), flow.bytes, flow.src) == (theirs["gaps"], theirs["bytes"], theirs["src"])
    assert [it.kind for flow in flows for it in flow.violations] == ["wrong_length"]


def test_a_conversation_is_for_the_users_receiver():
    run = ibpack.conversation(
        "rocev2-ipv4", seed=1, operations="send", responder_qp=0x99, psn=5, ipv4__dst="192.0.2.77"
    )
    assert {(it.dst, it.bth.dest_qp) for it in run.requests} == {("192.0.2.77", 0x99)}
    assert {it.src for it in run.responses} == {"192.0.2.77"}
    assert b"".join(it.data for it in run.completed) == b"".join(it.payload for it in run.requests)
    assert run.first_psn == run.requests[0].bth.psn == 5
    for keywords, message in [
        ({"bth__psn": 1}, "bth.psn: only the headers before the BTH"),
        ({"loss": 2}, "loss: is a probability"),
        ({"messages": 1 << 40}, "messages"),
        ({"fault": "mising-first"}, "Did you mean `missing-first`?"),
    ]:
        with fails(message):
            ibpack.conversation("rocev1", seed=1, **keywords)


def test_flows_takes_bytes():
    [flow] = ibpack.flows([send(1), send(4)])
    assert (flow.missing_psns, flow.gaps.unknown, flow.messages.send, flow.ack_latency_ns) == (2, 1, 2, None)
    with fails("packets[0]", "no RDMA packet"):
        ibpack.flows([b"short"])


def test_flows_takes_pairs_and_can_ignore_the_icrc():
    back = {"ipv4__src": "192.0.2.2", "ipv4__dst": "192.0.2.1", "bth__opcode": "RC_ACKNOWLEDGE"}
    packets = [ibpack.build("rocev2-ipv4", bth__opcode="RC_SEND_ONLY", bth__dest_qp=qp) for qp in (5, 6)]
    packets.append(ibpack.build("rocev2-ipv4", bth__dest_qp=7, **back))
    assert [flow.notes[0].kind for flow in ibpack.flows(packets)] == ["unpaired"] * 3
    assert [flow.outcome for flow in ibpack.flows(packets, pairs=[(6, 7)])] == ["open", "complete", None]
    with fails("pairs", "two queue pairs"):
        ibpack.flows(packets, pairs=[6, 7])

    damaged = bytes(packets[0])[:-4] + b"oops"
    with fails("ignore_icrc"):
        ibpack.flows([damaged])
    assert ibpack.flows([damaged], ignore_icrc=True)[0].bad_icrcs == 1
