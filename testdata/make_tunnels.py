#!/usr/bin/env python3
"""Remakes tunnels.jsonl with Scapy 2.8, which works out every length and checksum."""

import json
import zlib
from collections.abc import Callable
from pathlib import Path

from scapy.contrib.erspan import ERSPAN_II, ERSPAN_III, ERSPAN_PlatformSpecific
from scapy.contrib.geneve import GENEVE, GeneveOptions
from scapy.contrib.roce import BTH
from scapy.layers.inet import IP, UDP, IPOption_Router_Alert
from scapy.layers.inet6 import IPv6, IPv6ExtHdrDestOpt, IPv6ExtHdrHopByHop, IPv6ExtHdrSegmentRouting
from scapy.layers.l2 import GRE, Dot1AD, Dot1Q, Ether
from scapy.layers.vxlan import VXLAN
from scapy.packet import Packet, Raw

ETH = Ether(src="02:00:00:00:00:0a", dst="02:00:00:00:00:0b")
V4 = IP(src="198.51.100.1", dst="198.51.100.2")
V6 = IPv6(src="2001:db8::a", dst="2001:db8::b")
ROUTE = IPv6ExtHdrSegmentRouting(addresses=["2001:db8::c", "2001:db8::b"], segleft=1)


def datagram(psn: int) -> Packet:
    roce = IP(src="192.0.2.1", dst="192.0.2.2", flags="DF") / UDP(sport=0xC000, dport=4791, chksum=0)
    return roce / BTH(opcode=4, dqpn=0x11, psn=psn) / Raw(b"hello, world")


def frame(psn: int) -> Packet:
    return Raw(bytes(Ether(src="02:00:00:00:00:01", dst="02:00:00:00:00:02") / datagram(psn)))


def with_fcs(psn: int) -> Packet:
    return frame(psn) / Raw(zlib.crc32(bytes(frame(psn))).to_bytes(4, "little"))


def ip(psn: int) -> Packet:
    return Raw(bytes(datagram(psn)))


def udp(port: int) -> Packet:
    # A tunnel's source port is a hash, which can be RoCEv2's by chance.
    return UDP(sport=4791 if port == 4789 else 50000, dport=port)


ERSPAN_2 = GRE(proto=0x88BE, seqnum_present=1, sequence_number=77) / ERSPAN_II(vlan=100, session_id=5, index=9)
ERSPAN_3 = ERSPAN_III(vlan=100, session_id=5, timestamp=1234, sgt_other=3, hw=17, d=1, gra=2)
OVERLAY = udp(4789) / VXLAN(flags=8, vni=0x123456)
OPTION = GeneveOptions(classid=1, type=2, length=2, data=bytes(8))

# Each has its tunnels, a few outer fields, whether tshark 4.0 finds the packet, and the frame for a PSN.
CASES: dict[str, tuple[list[str], dict[str, int], bool, Callable[[int], Packet]]] = {
    "gre": (["gre"], {}, True, lambda n: ETH / V4 / GRE(proto=0x0800) / ip(n)),
    "gre with everything": (
        ["gre"],
        {"gre_key.key": 0xABCD, "gre_sequence.sequence": 3},
        True,
        lambda n: ETH / V4
        / GRE(proto=0x0800, chksum_present=1, key_present=1, key=0xABCD, seqnum_present=1, sequence_number=3)
        / ip(n),
    ),
    "bridged gre": (["gre"], {}, True, lambda n: ETH / V6 / GRE(proto=0x6558) / frame(n)),
    "nvgre": (["nvgre"], {}, True, lambda n: ETH / V4 / GRE(proto=0x6558, key_present=1, key=1) / frame(n)),
    "erspan1": (["erspan1"], {}, True, lambda n: ETH / V4 / GRE(proto=0x88BE) / frame(n)),
    "erspan2": (
        ["erspan2"],
        {"erspan2.version": 1, "erspan2.vlan": 100, "erspan2.session_id": 5, "erspan2.index": 9},
        True,
        lambda n: ETH / V4 / ERSPAN_2 / frame(n),
    ),
    "erspan2 with an fcs": (["erspan2"], {}, True, lambda n: ETH / V4 / ERSPAN_2 / with_fcs(n)),
    "erspan3": (
        ["erspan3"],
        {"erspan3.timestamp": 1234, "erspan3.sgt": 3, "erspan3.hardware_id": 17, "erspan3.granularity": 2},
        True,
        lambda n: ETH / V4 / GRE(proto=0x22EB, seqnum_present=1) / ERSPAN_3 / frame(n),
    ),
    "erspan3 with a subheader": (
        ["erspan3"],
        {"erspan3_platform.platform_id": 3},
        True,
        lambda n: ETH / V4 / GRE(proto=0x22EB) / ERSPAN_III(o=1) / ERSPAN_PlatformSpecific(platf_id=3) / frame(n),
    ),
    "erspan3 of ip": (["erspan3"], {}, False, lambda n: ETH / V4 / GRE(proto=0x22EB) / ERSPAN_III(ft=2) / ip(n)),
    "mellanox": (["mellanox"], {}, False, lambda n: ETH / V4 / GRE(proto=0x8949) / Raw(bytes(22)) / frame(n)),
    "vxlan": (["vxlan"], {"vxlan.vni": 0x123456}, True, lambda n: ETH / V4 / OVERLAY / frame(n)),
    "vxlan behind options": (
        ["vxlan"],
        {},
        True,
        lambda n: ETH / Dot1Q() / IP(src=V4.src, dst=V4.dst, options=IPOption_Router_Alert()) / OVERLAY / frame(n),
    ),
    "vxlan on a route": (
        ["vxlan"],
        {"srh.segments_left": 1},
        True,
        lambda n: ETH / V6 / IPv6ExtHdrHopByHop() / ROUTE / IPv6ExtHdrDestOpt() / OVERLAY / frame(n),
    ),
    "linux vxlan": (["vxlan"], {}, False, lambda n: ETH / V6 / udp(8472) / VXLAN(flags=8) / frame(n)),
    "vxlan-gpe": (
        ["vxlan-gpe"],
        {"vxlan_gpe.vni": 6},
        True,
        lambda n: ETH / V4 / udp(4790) / VXLAN(flags=0x0C, NextProtocol=1, vni=6) / ip(n),
    ),
    "geneve": (
        ["geneve"],
        {"geneve.vni": 6, "geneve.options_length": 3},
        True,
        lambda n: ETH / V4 / udp(6081) / GENEVE(vni=6, proto=0x6558, options=[OPTION]) / frame(n),
    ),
    "ipv4 in ipv4": (["ipip"], {}, True, lambda n: ETH / IP(src=V4.src, dst=V4.dst, proto=4) / ip(n)),
    "ipv4 in ipv6": (["ipip"], {}, True, lambda n: ETH / V6 / datagram(n)),
    "srv6": (["srv6"], {"srh.last_entry": 1}, True, lambda n: ETH / V6 / ROUTE / datagram(n)),
    "ethernet in ipv6": (["srv6"], {}, True, lambda n: ETH / IPv6(src=V6.src, dst=V6.dst, nh=143) / frame(n)),
    "a mirror of an overlay": (
        ["erspan2", "vxlan"],
        {"udp.dst_port": 4789, "eth[1].ethertype": 0x86DD},
        True,
        lambda n: ETH / V4 / GRE(proto=0x88BE, chksum_present=1, seqnum_present=1) / ERSPAN_II()
        / ETH / V6 / OVERLAY / frame(n),
    ),
    "three tags": ([], {"vlan.vid": 1}, True, lambda n: ETH / Dot1AD(vlan=1) / Dot1Q() / Dot1Q() / datagram(n)),
}


def main() -> None:
    with Path(__file__).with_name("tunnels.jsonl").open("w") as out:
        for name, (tunnels, outer, tshark, make) in CASES.items():
            frames = {f"psn_{psn}": bytes(make(psn)).hex() for psn in (7, 9)}
            print(json.dumps({"name": name, "tunnels": tunnels, "outer": outer, "tshark": tshark, **frames}), file=out)


if __name__ == "__main__":
    main()
