//! What a comparison reports, and what ignoring excuses.

use ibpack::header::*;
use ibpack::inspect::{Diff, Ignore, Sections};
use ibpack::mad::{Class, Mad, MadHeader, Method, NodeInfo};
use ibpack::packet::{Builder, Link, PacketMut};

use crate::support::*;

/// The lines of the diff, with checksums' values left out.
fn lines(link: Link, old: &[u8], new: &[u8], ignore: &[&str]) -> Vec<String> {
    let (old, new) = (Sections::of_frame(link, old), Sections::of_frame(link, new));
    let diff = Diff::new(&old, &new, Ignore::in_packets(ignore).unwrap());
    assert_eq!(diff.is_empty(), diff.to_string().is_empty());
    let brief = |line: &str| match line.trim().split([':', ' ']).next().unwrap() {
        sum if (sum.ends_with("crc") || sum.ends_with("checksum")) && line.contains("wrong") => {
            format!("{sum} wrong")
        }
        sum if sum.ends_with("crc") || sum.ends_with("checksum") => sum.into(),
        _ => line.trim().into(),
    };
    diff.to_string().lines().map(brief).collect()
}

fn write() -> Builder {
    sample(Framing::RoceV2Ipv4, Opcode::RC_RDMA_WRITE_ONLY)
}

fn against_write(new: &[u8], ignore: &[&str]) -> Vec<String> {
    lines(Link::Ethernet, &pack(&write(), b"hello"), new, ignore)
}

#[test]
fn causes_come_first_and_consequences_apart() {
    let changed =
        pack(&write().set(Reth::r_key, 0x1235).unwrap().set(Ipv4::id, 0x10).unwrap(), b"hello");
    let r_key = "reth.r_key: 0x1234 -> 0x1235";
    assert_eq!(
        against_write(&changed, &[]),
        ["ipv4.id: 0 -> 0x10", r_key, "consequences:", "ipv4.checksum", "icrc"]
    );
    assert_eq!(against_write(&changed, &["ipv4.id"]), [r_key]);
    assert!(against_write(&changed, &["ipv4.id", "reth"]).is_empty());
    assert_eq!(
        against_write(&pack(&write(), b"help"), &[]),
        [
            "payload: 5 -> 4 bytes, first differs at offset 3: 0x6c -> 0x70",
            "consequences:",
            "ipv4.total_length: 68 -> 64",
            "ipv4.checksum",
            "udp.length: 48 -> 44",
            "bth.pad_count: 3 -> 0",
            "pad: 0x000000 -> absent",
            "icrc",
        ]
    );
}

#[test]
fn reserved_bits_pad_and_trailer_count() {
    let mut changed = [pack(&write().set_pad(&[0, 0, 1]).unwrap(), b"hello"), vec![0xfc]].concat();
    changed[46] = 1;
    let expected = [
        "bth.reserved_34: 0 -> 1",
        "pad: 0x000000 -> 0x000001",
        "trailer: absent -> 0xfc",
        "consequences:",
        "icrc",
    ];
    assert_eq!(against_write(&changed, &[]), expected);
    assert!(against_write(&changed, &["bth.reserved_34", "pad", "trailer"]).is_empty());
}

#[test]
fn an_excused_checksum_must_stay_right() {
    let mut stale = pack(&write(), b"hello");
    PacketMut::parse(Link::Ethernet, &mut stale).unwrap().set(Ipv4::id, 9).unwrap();
    assert_eq!(against_write(&stale, &["ipv4.id"]), ["ipv4.checksum wrong", "icrc wrong"]);
    assert!(against_write(&stale, &["ipv4.id", "ipv4.checksum", "icrc"]).is_empty());

    let bad = |builder: Builder, byte| pack(&builder.set_icrc([byte; 4]), b"hello");
    assert!(
        lines(
            Link::Ethernet,
            &bad(write(), 1),
            &bad(write().set(Ipv4::id, 9).unwrap(), 2),
            &["ipv4.id"]
        )
        .is_empty()
    );
    // The ICRC does not follow from the TTL, nor from a field that has not changed.
    assert_eq!(
        lines(
            Link::Ethernet,
            &bad(write(), 1),
            &bad(write().set(Ipv4::ttl, 9).unwrap(), 2),
            &["ipv4.ttl"]
        ),
        ["icrc"]
    );
    assert_eq!(against_write(&bad(write(), 1), &["ipv4.id"]), ["icrc"]);
}

#[test]
fn excuses_pass_through_the_icrc_to_what_covers_it() {
    let mut summed = envelope(Framing::RoceV2Ipv4);
    summed.header_mut::<Udp>().unwrap().checksum = 1;
    let summed = sample_in(&summed, Opcode::RC_RDMA_WRITE_ONLY);
    let renumbered = pack(&summed.set(Ipv4::id, 9).unwrap(), b"hello");
    assert!(lines(Link::Ethernet, &pack(&summed, b"hello"), &renumbered, &["ipv4.id"]).is_empty());
    assert_eq!(against_write(&renumbered, &["ipv4.id"]), ["udp.checksum"]);

    let native = sample(Framing::IbLocal, Opcode::RC_SEND_ONLY);
    assert!(
        lines(
            Link::InfiniBand,
            &pack(&native, b""),
            &pack(&native.set_icrc([0; 4]), b""),
            &["icrc"]
        )
        .is_empty()
    );
}

#[test]
fn a_bit_of_a_mad_is_blamed_once() {
    let frame = |num_ports, transaction_id| {
        let info = NodeInfo { num_ports, ..Default::default() };
        let mad =
            Mad::in_class(Class::SUBNET_DIRECTED, Method::GET_RESP, transaction_id, &info).unwrap();
        assert_eq!(mad.header::<MadHeader>().unwrap().attribute_id, 0x11);
        pack(
            &mad.ud_header(&envelope(Framing::IbLocal)).unwrap().builder().unwrap(),
            mad.as_bytes(),
        )
    };
    let diff = |ignore| lines(Link::InfiniBand, &frame(1, 1), &frame(2, 2), ignore);
    assert_eq!(
        diff(&[]),
        [
            "mad.transaction_id: 1 -> 2",
            "node_info.num_ports: 1 -> 2",
            "consequences:",
            "icrc",
            "vcrc"
        ]
    );
    assert!(diff(&["mad.transaction_id", "node_info.num_ports"]).is_empty());
    assert!(
        diff(&["smp_dr.transaction_id", "smp_dr.data"]).is_empty() && diff(&["payload"]).is_empty()
    );
}

#[test]
fn a_misspelt_name_is_refused() {
    for name in ["ipv4.idd", "ip.id", "psn", "bth.reserved_35", "bth[1].psn", "mlx5.av.sl", ""] {
        assert_eq!(Ignore::in_packets(&["pad", name]).unwrap_err().index, 1, "{name}");
    }
}

#[test]
fn a_run_of_up_to_sixteen_bytes_is_shown_whole() {
    let with_trailer = |len| [pack(&write(), b"hello"), vec![0xab; len]].concat();
    let shown = |len| against_write(&with_trailer(len), &[]).remove(0);
    assert!(shown(16).ends_with(&"ab".repeat(16)), "{}", shown(16));
    assert!(!shown(17).contains("abab"), "{}", shown(17));
}

#[test]
fn a_bit_just_after_a_table_or_a_field_of_a_mad_is_not_theirs() {
    let flipped = |class: Class, at: usize| {
        let mad = Mad::in_class(Class::SUBNET_DIRECTED, Method::GET_RESP, 1, &NodeInfo::default())
            .unwrap();
        let builder = mad.ud_header(&envelope(Framing::IbLocal)).unwrap().builder().unwrap();
        let mut old = mad.as_bytes().to_vec();
        MadHeader::mgmt_class.set(&mut old, class).unwrap();
        let mut new = old.clone();
        new[at] ^= 0x80;
        lines(Link::InfiniBand, &pack(&builder, &old), &pack(&builder, &new), &[]).remove(0)
    };
    assert!(flipped(Class(0x09), 24).starts_with("payload: first differs at offset 24"));
    assert!(flipped(Class::SUBNET_DIRECTED, 68).starts_with("node_info.system_image_guid: 0 ->"));
    assert!(
        flipped(Class::SUBNET_DIRECTED, 133)
            .starts_with("smp_dr.initial_path: first differs at offset 5")
    );
}
