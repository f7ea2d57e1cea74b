//! Opcodes, syndromes, addresses and the small rules.

use std::time::Duration;

use ibpack::checksum;
use ibpack::header::*;

use crate::oracle::model;
use crate::support::*;

#[test]
fn all_256_opcodes_match_the_list() {
    for row in tsv(testdata("opcodes.tsv")) {
        let opcode = Opcode(number(&row["opcode"]) as u8);
        assert_eq!(opcode.name().unwrap_or("-"), row["name"]);
        assert_eq!(opcode.transport().name().unwrap_or("-"), row["transport"]);
        assert_eq!(opcode.is_reserved(), row["status"] == "reserved");
        let is = |words: &[&str]| words.iter().any(|word| row["name"].contains(word));
        assert_eq!(opcode.is_response(), is(&["RESPONSE", "ACKNOWLEDGE"]));
        assert_eq!(
            (opcode.starts_message(), opcode.ends_message()),
            (!is(&["MIDDLE", "LAST"]), !is(&["FIRST", "MIDDLE"]))
        );
        let rule = match &row["payload"][..] {
            "yes" | "-" => PayloadRule::Any,
            "no" => PayloadRule::Exactly(0),
            size => PayloadRule::Exactly(size.parse().unwrap()),
        };
        assert_eq!(
            (opcode.payload(), opcode.has::<Reth>()),
            (rule, row["headers"].contains("RETH"))
        );
    }
    assert_eq!(Opcode::defined().count(), 86);
}

#[test]
fn syndromes_give_credits_timers_and_reasons() {
    let credits = "0 1 2 3 4 6 8 12 16 24 32 48 64 96 128 192 256 384 512 768 1024 1536 2048 3072 4096 6144 8192 12288 16384 24576 32768";
    for (code, credits) in (0..).zip(credits.split(' ').map(|text| number(text) as u32)) {
        assert_eq!(
            (Syndrome(code).credits(), Syndrome::ack_with_credits(credits)),
            (Some(credits), Syndrome(code))
        );
    }
    assert_eq!([5, u32::MAX].map(Syndrome::ack_with_credits), [Syndrome(4), Syndrome(30)]);
    for (code, micros) in [(0, 655_360), (1, 10), (5, 60), (14, 1280), (25, 61_440), (31, 491_520)]
    {
        let syndrome = Syndrome::rnr_nak(code).unwrap();
        assert_eq!(
            (syndrome.0, syndrome.rnr_wait()),
            (0x20 + code, Some(Duration::from_micros(micros)))
        );
    }
    assert!(Syndrome::rnr_nak(32).is_err());
    assert_eq!(
        (Syndrome::ACK.class(), Syndrome::ACK.credits(), Syndrome::ACK.nak_code()),
        (AckClass::ACK, None, None)
    );
    assert_eq!(Syndrome(0x62).nak_code(), Some(NakCode::REMOTE_ACCESS_ERROR));
    assert_eq!((Syndrome(0x62).credits(), Syndrome(0x40).class()), (None, AckClass(2)));
}

fn gid(text: &str) -> Gid {
    text.parse().unwrap()
}

#[test]
fn a_link_local_gid_holds_the_mac_and_the_vlan() {
    let mac: Mac = "00:02:c9:12:34:56".parse().unwrap();
    let cases = [
        (None, "fe80::202:c9ff:fe12:3456"),
        (Some(0), "fe80::202:c900:12:3456"),
        (Some(100), "fe80::202:c900:6412:3456"),
        (Some(4094), "fe80::202:c90f:fe12:3456"),
    ];
    for (vlan, text) in cases {
        assert_eq!(iboe::link_local_gid(mac, vlan), Ok(gid(text)));
        assert_eq!((iboe::mac(gid(text)), iboe::vlan_id(gid(text))), (Some(mac), vlan));
    }
    assert_error(
        iboe::link_local_gid(mac, Some(0x1000)),
        "vlan.vid: 4096 (0x1000) does not fit in 12 bits",
    );
    assert_eq!(
        (iboe::mac(gid("2001:db8::6400:1")), iboe::vlan_id(gid("2001:db8::6400:1"))),
        (None, None)
    );
    for bad in ["00:02:c9:12:34", "00:02:c9:12:34:56:78", "0:2:c9:12:34:56", "+0:02:c9:12:34:56"] {
        assert!(bad.parse::<Mac>().is_err(), "{bad}");
    }
}

#[test]
fn multicast_mapped_addresses_and_priorities() {
    let mac = |text| iboe::multicast_mac(gid(text)).map(|mac| mac.to_string());
    assert_eq!(mac("ff12:401b::a1b2:c3d4").unwrap(), "33:33:a1:b2:c3:d4");
    assert_eq!(mac("239.129.2.3").unwrap(), "01:00:5e:01:02:03");
    assert_eq!(mac("ff0e::ffff:239.129.2.3").unwrap(), "33:33:ef:81:02:03");
    assert_eq!(mac("192.0.2.1"), None);
    assert_eq!(
        (gid("192.0.2.1").to_string(), gid("::ffff:192.0.2.1").to_ip().to_string()),
        ("::ffff:192.0.2.1".into(), "192.0.2.1".into())
    );
    assert_eq!([3, 11].map(iboe::sl_to_priority), [Ok(3), Ok(3)]);
    assert!(iboe::sl_to_priority(16).is_err());
    assert_eq!([0x1f, 0x68, 0xff].map(iboe::tos_to_sl), [0, 3, 7]);
}

#[test]
fn sequence_numbers_wrap_and_order() {
    assert_eq!([psn::add(0xff_fffe, 3), psn::sub(0, 2)], [1, 0xff_fffe]);
    assert_eq!([psn::distance(0xff_ffff, 1), psn::distance(1, 0xff_ffff)], [2, -2]);
    assert_eq!([psn::distance(0, 1 << 23), psn::distance(1 << 23, 0)], [-(1 << 23); 2]);
    assert_eq!([0, 1024, 1025].map(|len| psn::count(len, Mtu::MTU_1024).unwrap()), [1, 1, 2]);
    assert!(psn::count(1, Mtu(6)).is_err() && Mtu::from_bytes(1500).is_err());
}

#[test]
fn partitions_and_source_ports() {
    let pairs =
        [(0xffff, 0x7fff), (0x8001, 0x8001), (0x7fff, 0x7fff), (0x8001, 0x8002), (0x8000, 0x8000)];
    assert_eq!(pairs.map(|(a, b)| p_key::matches(a, b)), [true, true, false, false, false]);
    assert_eq!(source_port::from_flow_label(0x12345), Ok(0xe341));
    assert_eq!(source_port::flow_label_from_qpns(0xab_cdef, 0x12_3456), Ok(0xac3e3));
    assert_eq!(source_port::flow_label_from_ports(53139, 7174), 0x93ed3);
    assert!(source_port::from_flow_label(1 << 20).is_err());
}

#[test]
fn crcs_match_the_bitwise_model_at_every_length() {
    for len in (0..1100).chain([4095, 4096, 4130, 8188]) {
        let bytes = distinct_bytes(len, len);
        assert_eq!(checksum::vcrc(&bytes), model::vcrc(&bytes), "{len} bytes");
        for &framing in Framing::ALL.iter().filter(|_| len < 200) {
            let reaches_the_bth = len > 0 && len >= model::bth_offset(framing, &bytes) + 12;
            assert_eq!(
                checksum::icrc(framing, &bytes).ok(),
                reaches_the_bth.then(|| model::icrc(framing, &bytes))
            );
        }
    }
}
