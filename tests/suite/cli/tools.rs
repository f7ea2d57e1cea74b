//! What other tools print and take: the beats of a bus, bare MADs and the data of an SMP.

use super::{ibpack, ibpack_in};
use crate::support::*;

#[test]
fn packets_are_printed_as_beats() {
    let build = "build ib-local bth.opcode=RC_SEND_ONLY";
    let mut frame = unhex(&ibpack(build, "").ok());
    assert_eq!(frame.len(), 26);
    frame.resize(32, 0);
    frame.reverse();
    assert_eq!(
        ibpack(&format!("{build} --beats 128"), "").ok(),
        format!(
            "tdata={} tkeep=ffff tlast=0\ntdata={} tkeep=03ff tlast=1",
            hex(&frame[16..]),
            hex(&frame[..16])
        )
    );
    let generate = "generate rocev2-ipv4 --messages 3";
    let packets = ibpack(generate, "").ok().lines().count();
    assert_eq!(
        ibpack(&format!("{generate} --beats 512"), "").ok().matches("tlast=1").count(),
        packets
    );
    ibpack(&format!("{build} --beats 12"), "").fails_with("multiple of 8");
    ibpack(&format!("{build} --beats 64 -o never.pcap"), "").fails_with("beats are text");
}

fn bare_mad(fields: &str) -> String {
    let packet = ibpack(&format!("build ib-local {fields}"), "").ok();
    ibpack("decode --fields payload", packet).ok() + "\n"
}

#[test]
fn a_bare_mad_shows_nothing_that_it_does_not_hold() {
    let mad = bare_mad("node_info.vendor_id=0x2c9");
    assert_eq!(
        ibpack("decode --link mad", mad.repeat(2)).ok(),
        "1 SMP GET NODE_INFO\n2 SMP GET NODE_INFO"
    );
    let record = &ibpack("decode --link mad --json", &mad).json()[0];
    assert_eq!(
        (&record["fields"]["node_info.vendor_id"], &record["icrc"]),
        (&0x2c9.into(), &"unknown".into())
    );
    let verbose = ibpack("decode --link mad -v", &mad).ok();
    assert!(
        verbose.contains("  0000  01                       mad.base_version = 1\n"),
        "{verbose}"
    );
    for shown in [verbose, record.to_string()] {
        assert!(
            ["lrh.", "bth.", "deth.", "vcrc", "good"].iter().all(|word| !shown.contains(word)),
            "{shown}"
        );
    }
    assert_eq!(ibpack("decode --link mad --fields node_info.vendor_id", &mad).ok(), "713");
    ibpack("decode --link mad --fields bth.psn", &mad).fails_with("no packet around it");
    ibpack("decode --link mad", &mad[..500]).fails_with("256 bytes");
    ibpack("verify --link mad", &mad).fails_with("no CRC");

    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("old"), mad).unwrap();
    let run =
        ibpack_in(folder.path(), "diff --link mad old -", bare_mad("node_info.vendor_id=0x2ca"));
    assert_eq!(run.text(), "packet 1 (frames 1 and 1):\n  node_info.vendor_id: 0x2c9 -> 0x2ca\n");
}

#[test]
fn the_data_of_an_smp_is_one_attribute_and_none_of_it_is_dropped() {
    for layout in ["node_info", "switch_info", "sm_info", "sl_to_vl_table", "port_info"] {
        let data = format!("{:0<128}", "01020304");
        assert_eq!(ibpack(&format!("unpack {layout} --json"), data).json().len(), 1, "{layout}");
    }
    let record = &ibpack("unpack node_info --json", format!("{:0>128}", "07")).json()[0];
    assert_eq!(record["fields"]["reserved_320"], format!("0x{:0>48}", "07"));
    assert_eq!(ibpack("unpack sl_to_vl_table --json", "12".repeat(64)).json().len(), 8);
    ibpack("unpack bth", "00".repeat(64)).fails_with("not a whole number");
}
