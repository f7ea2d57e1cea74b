//! The packets of the examples are ones that a receiver accepts.

#[allow(dead_code, reason = "its `main` prints")]
#[path = "../../examples/ud_header.rs"]
mod ud_header;

use ibpack::header::{Bth, Deth, Eth, Grh, Ipv4, Ipv6};
use ibpack::packet::{Link, Packet};

use crate::support::unhex;

/// A UD queue pair of Linux 6.12's soft-RoCE received exactly these. It dropped each with a P_Key or a Q_Key
/// of 0, a destination of zeros, another UDP port, or a wrong IP checksum, UDP checksum or ICRC.
const DELIVERED: [&str; 2] = [
    "02000000000202000000000181006064080045000040000040004011b6a9c0000201c0000202c000
     12b7002c00006530ffff00000011000000071111111100000034deadbeef68656c6c6f0000005569
     58b0",
    "02000000000202000000000186dd60000000002c114020010db80000000000000000000000012001
     0db8000000000000000000000002c00012b7002c00006530ffff0000001100000007111111110000
     0034deadbeef68656c6c6f0000004dffff6e",
];

#[test]
fn the_rocev2_frames_of_ud_header_are_those_that_soft_roce_delivered() {
    assert_eq!(ud_header::frames().unwrap()[1..], DELIVERED.map(unhex));
}

#[test]
fn each_frame_of_ud_header_has_what_a_receiver_or_a_router_checks() {
    for frame in ud_header::frames().unwrap() {
        let packet = Packet::parse(Link::Ethernet, &frame).unwrap();
        assert!(packet.verify().strict().is_good(), "{}", packet.verify().strict());
        assert_eq!(packet.payload(), b"hello");
        assert_eq!(packet.header::<Eth>().unwrap().dmac.0, [2, 0, 0, 0, 0, 2]);
        assert_eq!(packet.header::<Bth>().unwrap().p_key, 0xffff);
        assert_eq!(packet.header::<Deth>().unwrap().q_key, 0x1111_1111);
        // Linux delivers a TTL of 0 from its own link, but no router forwards one.
        let hops = [
            packet.header().map(|ip: Ipv4| ip.ttl),
            packet.header().map(|ip: Ipv6| ip.hop_limit),
            packet.header().map(|grh: Grh| grh.hop_limit),
        ];
        assert_eq!(Vec::from_iter(hops.into_iter().flatten()), [64]);
    }
}
