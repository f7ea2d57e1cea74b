//! Real traffic. The captures belong to others, so they live outside the project.

use std::path::PathBuf;

use ibpack::header::{Bth, Opcode};
use ibpack::mad::Mad;
use ibpack::packet::{Link, Packet, UdHeader};
use serde_json::json;

use crate::cli::{frames_in, ibpack};
use crate::properties::{mads, packets};
use crate::support::*;

pub fn folder() -> PathBuf {
    std::env::var_os("IBPACK_CAPTURES")
        .expect("IBPACK_CAPTURES names the folder of captures")
        .into()
}

pub fn index() -> Vec<Row> {
    tsv(folder().join("INDEX.tsv"))
}

#[test]
#[ignore = "needs IBPACK_CAPTURES"]
fn ud_packets_pack_again_and_rebuild() {
    let (rows, mut rebuilt) = (tsv(folder().join("ud-packets.tsv")), 0);
    for row in &rows {
        let (link, frame) = (Link::from_name(&row["link"]).unwrap(), unhex(&row["hex"]));
        let (header, mut buf) = (UdHeader::unpack(link, &frame).unwrap(), vec![0; frame.len()]);
        let size = header.pack_verbatim(&mut buf).unwrap();
        assert_eq!(buf[..size], frame[..size]);
        let len =
            header.pack_packet(Packet::parse(link, &frame).unwrap().payload(), &mut buf).unwrap();
        assert_eq!(buf[..len] == frame[..], row["icrc"] == "good");
        rebuilt += usize::from(row["icrc"] == "good");
    }
    assert_eq!((rows.len(), rebuilt), (99, 81));
}

#[test]
#[ignore = "needs IBPACK_CAPTURES"]
fn every_packet_parses_and_every_good_one_rebuilds() {
    let mut mads = 0;
    for row in index() {
        let mut counts = [0; 3];
        for (link, frame) in frames_in(&folder().join(&row["file"])) {
            let Ok(packet) = Packet::parse(link, &frame) else { continue };
            let icrc = packet.verify().icrc_is_right();
            counts[icrc.map_or(2, |is_right| usize::from(!is_right))] += 1;
            if icrc == Some(true) {
                assert!(packet.verify().is_good(), "{}: {}", row["file"], packet.verify());
                assert_eq!(
                    [&pack(&packets::builder_from(&packet), packet.payload()), packet.trailer()]
                        .concat(),
                    frame
                );
            }
            let bth: Bth = packet.header().unwrap();
            if bth.opcode == Opcode::UD_SEND_ONLY && bth.dest_qp <= 1 {
                let mad = Mad::from_packet(&packet).unwrap();
                assert_eq!(mads::attributes_that_pack_back(&mad).len(), 1);
                assert_eq!(mad.as_bytes(), packet.payload());
                mads += 1;
            }
        }
        assert_eq!(
            counts,
            ["icrc_good", "icrc_bad", "icrc_unknown"].map(|key| number(&row[key])),
            "{}",
            row["file"]
        );
    }
    println!("{mads} MADs");
    assert!(mads > 0);
}

#[test]
#[ignore = "needs IBPACK_CAPTURES"]
fn verify_gives_the_counts_of_the_index() {
    for row in index() {
        let [frames, packets, good, bad, unknown] =
            ["frames", "rdma", "icrc_good", "icrc_bad", "icrc_unknown"]
                .map(|key| number(&row[key]));
        let run = ibpack("verify --json", std::fs::read(folder().join(&row["file"])).unwrap());
        let mut summary = run.json().remove(0);
        let skipped = summary.as_object_mut().unwrap().remove("skipped").unwrap_or(json!({}));
        let skipped = skipped.as_object().unwrap().values().map(|count| count.as_u64().unwrap());
        assert_eq!(skipped.sum::<u64>(), frames - packets);
        assert_eq!(
            summary,
            json!({"frames": frames, "packets": packets, "good": good, "bad": bad, "unknown": unknown})
        );
        assert_eq!(run.status, i32::from(bad > 0));
    }
}

#[test]
#[ignore = "needs IBPACK_CAPTURES"]
fn restoring_a_mirrored_port_changes_no_icrc() {
    let capture = std::fs::read(folder().join("magnate3__rc-small.pcap")).unwrap();
    let fixed = ibpack("fix -o - --set udp.src_port=0xd0b3", &capture).stdout;
    let changed: Vec<u8> =
        fixed.iter().zip(&capture).filter(|(new, old)| new != old).map(|(new, _)| *new).collect();
    assert_eq!((fixed.len(), changed), (capture.len(), [0xd0, 0xb3].repeat(21)));
    assert_eq!(ibpack("verify", fixed).status, 0);
}

#[test]
#[ignore = "needs IBPACK_CAPTURES"]
fn dc_writes_have_their_length_and_dc_acks_their_syndrome() {
    let capture = std::fs::read(folder().join("magnate3__dc-small.pcap")).unwrap();
    let run = ibpack("decode --dialect dc --fields reth.dma_length,aeth.syndrome", capture);
    let count = |line| run.text().lines().filter(|it| *it == line).count();
    assert_eq!((count("8\t"), count("\t31"), run.text().lines().count()), (12, 7, 19));
}

#[test]
#[ignore = "needs IBPACK_CAPTURES"]
fn no_capture_has_a_violation_and_one_has_lost_packets_itself() {
    for row in index() {
        let run = ibpack("flows --json", std::fs::read(folder().join(&row["file"])).unwrap());
        let sum = |path| {
            run.json().iter().map(|flow| flow.pointer(path).unwrap().as_u64().unwrap()).sum::<u64>()
        };
        let found = ["/missing_psns", "/gaps/capture", "/gaps/unknown", "/gaps/network", "/resent"]
            .map(sum);
        let expected = if row["file"] == "magnate3__rocev1_test.pcap" {
            [7045, 212, 88, 0, 0]
        } else {
            [0; 5]
        };
        assert_eq!((run.status, found), (0, expected), "{}", row["file"]);
    }
}
