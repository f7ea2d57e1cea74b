//! Each problem that `verify` finds, alone and together.

use ibpack::header::*;
use ibpack::packet::{Builder, Link, Packet, ProblemKind, Verdict};

use crate::support::*;

fn report(
    framing: Framing,
    spoil: impl Fn(Builder) -> ibpack::Result<Builder>,
    payload: &[u8],
) -> String {
    let frame = pack(&spoil(sample(framing, Opcode::RC_SEND_ONLY)).unwrap(), payload);
    Packet::parse(framing.into(), &frame).unwrap().verify().to_string()
}

#[test]
fn each_problem_says_what_was_found_and_expected() {
    use Framing::*;
    macro_rules! cases {
        ($($framing:ident, $field:expr, $value:expr => $message:literal;)*) => {$(
            assert_eq!(report($framing, |builder| builder.set($field, $value), b""), $message);
        )*};
    }
    cases! {
        IbLocal, Lrh::lver, 1 => "bad: lrh.lver is 1, expected 0";
        IbLocal, Lrh::pkt_len, 5 => "bad: lrh.pkt_len is 5, expected at least 6";
        IbLocal, Lrh::pkt_len, 7 => "bad: lrh.pkt_len is 7, expected 6: the right ICRC ends the packet there";
        IbLocal, Bth::tver, 2 => "bad: bth.tver is 2, expected 0";
        IbLocal, Bth::pad_count, 1 => "bad: bth.pad_count is 1, expected at most 0";
        IbLocal, Bth::opcode, Opcode(0x15) => "bad: bth.opcode is 0x15, which is reserved";
        IbLocal, Bth::opcode, Opcode(0xe0) => "good";
        IbLocal, Bth::opcode, Opcode::RC_RDMA_READ_REQUEST => "bad: lrh.pkt_len is 6, expected at least 10";
        IbLocal, Bth::opcode, Opcode::CNP_ROCEV2 => "bad: payload is 0 bytes, expected 16 for this opcode";
        IbGlobal, Grh::pay_len, 20 => "bad: grh.pay_len is 20, expected 16 from the length before it";
        RoceV1, Grh::ip_version, 4 => "bad: grh.ip_version is 4, expected 6";
        RoceV1, Grh::next_header, IpProtocol::UDP => "bad: grh.next_header is 0x11, expected 0x1b";
        RoceV1, Grh::pay_len, 17 => "bad: grh.pay_len is 17, expected 16: the right ICRC ends the packet there; \
            grh.pay_len is 17, expected whole words such as 20";
        RoceV2Ipv4, Ipv4::version, 5 => "bad: ipv4.version is 5, expected 4";
        RoceV2Ipv4, Ipv4::ihl, 0 => "bad: ipv4.ihl is 0, expected at least 5";
        RoceV2Ipv4, Ipv4::checksum, 1 => "bad: ipv4.checksum is 0x0001, expected 0xb6bd";
        RoceV2Ipv4, Ipv4::total_length, 0xfffc => "bad: ipv4.total_length is 65532, expected 44: the right ICRC ends the packet there; \
            udp.length is 24, expected 65512 from the length before it";
        RoceV2Ipv6, Ipv6::version, 0 => "bad: ipv6.version is 0, expected 6";
    }
    let with_payload = |builder: Builder| builder.set(Bth::opcode, Opcode::RC_ACKNOWLEDGE);
    assert_eq!(
        report(IbLocal, with_payload, b"aethmore"),
        "bad: payload is 4 bytes, expected 0 for this opcode"
    );
}

#[test]
fn a_wrong_crc_is_the_only_problem_of_its_packet() {
    let (native, roce) = (
        sample(Framing::IbGlobal, Opcode::RC_SEND_ONLY),
        sample(Framing::RoceV2Ipv6, Opcode::RC_SEND_ONLY),
    );
    assert_eq!(
        problems(Link::InfiniBand, &pack(&native.set_icrc([1; 4]), b"x")),
        [ProblemKind::Icrc]
    );
    assert_eq!(
        problems(Link::InfiniBand, &pack(&native.set_vcrc([1; 2]).unwrap(), b"x")),
        [ProblemKind::Vcrc]
    );
    assert_eq!(
        problems(Link::Ethernet, &pack(&roce.set(Udp::checksum, 1).unwrap(), b"x")),
        [ProblemKind::UdpChecksum]
    );
}

#[test]
fn every_problem_is_reported_and_not_only_the_first() {
    use ProblemKind::*;
    let mut frame = pack(&sample(Framing::RoceV2Ipv4, Opcode::RC_SEND_ONLY), b"");
    [frame[14], frame[39], frame[41], frame[42], frame[43]] = [0x55, 0, 1, 0x1f, 0x31];
    let all =
        [Version, LengthMismatch, Version, ReservedOpcode, Pad, Ipv4Checksum, UdpChecksum, Icrc];
    assert_eq!(problems(Link::Ethernet, &frame), all);
}

#[test]
fn a_packet_without_its_vcrc_is_cut_though_its_icrc_is_right() {
    let frame = pack(&sample(Framing::IbLocal, Opcode::RC_SEND_ONLY), b"x");
    let report = Packet::parse(Link::InfiniBand, &frame[..frame.len() - 1]).unwrap().verify();
    assert_eq!(
        (report.verdict(), report.icrc_is_right(), report.vcrc_is_right()),
        (Verdict::Cut, Some(true), None)
    );
}
