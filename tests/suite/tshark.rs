//! Our fields against tshark's, wherever tshark is right.

use std::collections::HashSet;
use std::path::Path;
use std::process::Command;

use ibpack::header::*;
use ibpack::inspect::{self, FieldValue};
use ibpack::mad::*;
use ibpack::packet::{Link, Packet, Vlans};
use ibpack::table::{Format, Value};

use crate::captures;
use crate::cli::{frames_in, ibpack, ibpack_in, write_capture};
use crate::support::*;

fn is_equal(ours: &FieldValue<'_>, theirs: &str) -> bool {
    let digits = theirs.replace([':', ','], "");
    match (ours.value(), &ours.name().to_string()[..]) {
        (Value::Int(words), "ipv4.ihl") => number(theirs) == words * 4,
        (Value::Int(int), "immdt.immediate" | "ieth.r_key") => {
            theirs.split(',').all(|each| each == format!("{int:08x}"))
        }
        (Value::Int(int), name) if name.contains("[1]") && !name.starts_with("sl_to_vl") => {
            theirs.split(',').nth(1).map(number) == Some(int)
        }
        (Value::Int(int), _) => theirs.split(',').next().map(number) == Some(int),
        (Value::Bytes(bytes), _) if digits.replace("0x", "").starts_with(&hex(bytes)) => true,
        (Value::Bytes(bytes), _) => match ours.field().format() {
            Format::Ipv4 | Format::Ipv6 => {
                let first = theirs.split(',').next().unwrap();
                first.parse::<Gid>().ok()
                    == ours.field().display(ours.value()).to_string().parse().ok()
            }
            Format::Text => theirs.as_bytes() == bytes,
            _ => false,
        },
        _ => false,
    }
}

/// Compares every field that both show, and returns the names compared.
fn compare(capture: &Path) -> HashSet<String> {
    let listed =
        ["wire-fields.tsv", "mad-fields.tsv"].into_iter().flat_map(|name| tsv(testdata(name)));
    let columns: Vec<(String, String)> = listed
        .filter(|row| row["tshark"] != "-")
        .map(|row| {
            let prefix = if row.contains_key("mask") { "infiniband." } else { "" };
            (format!("{}.{}", row["layout"], row["field"]), format!("{prefix}{}", row["tshark"]))
        })
        .collect();
    let mut asked: Vec<&str> = columns.iter().map(|(_, theirs)| &theirs[..]).collect();
    asked.sort_unstable();
    asked.dedup();
    let mut tshark = Command::new("tshark");
    // A low source port would otherwise win over 4791.
    tshark.args(["-n", "--disable-protocol", "tftp", "-T", "fields", "-r"]).arg(capture);
    let output = tshark
        .args(asked.iter().flat_map(|name| ["-e", name]))
        .output()
        .expect("tshark is installed");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    let (text, frames) = (String::from_utf8_lossy(&output.stdout), frames_in(capture));
    assert_eq!(text.lines().count(), frames.len());
    let (mut compared, mut wrong) = (HashSet::new(), HashSet::new());
    for (line, (link, frame)) in text.lines().zip(&frames) {
        let Ok(packet) = Packet::parse(*link, frame) else { continue };
        let cells: Vec<&str> = line.split('\t').collect();
        // tshark takes RD for Mellanox's DC, so only its BTH lines up with ours.
        let is_rd = packet.header::<Bth>().unwrap().opcode.transport() == Transport::RD;
        for ours in inspect::fields(&packet) {
            let name = ours.name().to_string();
            let Some((_, column)) = columns.iter().find(|(listed, _)| *listed == name) else {
                continue;
            };
            let theirs = cells[asked.binary_search(&&column[..]).unwrap()];
            let is_extension = name
                .split('.')
                .next()
                .is_some_and(|header| header.ends_with("eth") && header != "eth");
            if (is_rd && is_extension) || (theirs.is_empty() && is_shown_in_other_forms(&name)) {
                continue;
            }
            if theirs.is_empty() || !is_equal(&ours, theirs) {
                wrong.insert(format!("{ours}, and tshark has {theirs:?}"));
            }
            compared.insert(name);
        }
    }
    assert!(wrong.is_empty(), "{}: {wrong:#?}", capture.display());
    compared
}

/// Fields that tshark sometimes shows under other names: addresses as IPv4, or private data as
/// the RDMA-CM header in it.
fn is_shown_in_other_forms(name: &str) -> bool {
    name.starts_with("cm_req.") && name.ends_with("_gid")
        || ["cm_req.private_data", "rdma_cm.source_ip", "rdma_cm.destination_ip"].contains(&name)
}

fn compare_frames(link: Link, frames: &[Vec<u8>]) -> HashSet<String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("built.pcap");
    std::fs::write(&path, write_capture(link, frames)).unwrap();
    compare(&path)
}

#[test]
#[ignore = "needs tshark and IBPACK_CAPTURES"]
fn captured_fields_are_equal() {
    let compared: HashSet<String> = captures::index()
        .iter()
        .flat_map(|row| compare(&captures::folder().join(&row["file"])))
        .collect();
    for name in [
        "lrh.dlid",
        "grh.sgid",
        "vlan.vid",
        "atomiceth.compare",
        "ieth.r_key",
        "cm_req.local_qpn",
        "path_record.dgid",
        "smp_dr.hop_count",
    ] {
        assert!(compared.contains(name), "{name}");
    }
}

#[test]
#[ignore = "needs tshark"]
fn built_fields_are_equal_for_the_37_opcodes_that_tshark_reads() {
    let rows = tsv(testdata("opcodes.tsv")).into_iter().filter(|row| row["tshark_4_0_17"] == "ok");
    let opcodes: Vec<Opcode> = rows.map(|row| Opcode(number(&row["opcode"]) as u8)).collect();
    assert_eq!(opcodes.len(), 37);
    for &framing in Framing::ALL {
        let tag = Vlans::One(Vlan { pcp: 5, dei: true, vid: 0x123, ..Default::default() });
        let envelope = envelope(framing).with_vlans(tag).unwrap_or(envelope(framing));
        let frames: Vec<_> = opcodes
            .iter()
            .map(|&opcode| pack(&sample_in(&envelope, opcode), &sample_payload(opcode)))
            .collect();
        assert!(
            compare_frames(framing.into(), &frames)
                .is_superset(&["reth.va", "aeth.msn", "deth.src_qp"].map(String::from).into())
        );
    }
}

#[test]
#[ignore = "needs tshark"]
fn attributes_with_distinct_values_read_back() {
    fn frame<A: Attribute>() -> Vec<u8> {
        let mut bytes = distinct_bytes(A::SIZE, A::SIZE);
        for text in A::LAYOUT.fields().iter().filter(|field| field.format() == Format::Text) {
            bytes[A::LAYOUT.span(text)].iter_mut().for_each(|byte| *byte = b'a' + *byte % 26);
        }
        let (mut buf, method) =
            ([0; 300], if A::CLASS == Class::CM { Method::SEND } else { Method::GET_RESP });
        let len = A::unpack(&bytes)
            .unwrap()
            .pack_packet(method, 0x0102_0304_0506, &envelope(Framing::IbLocal), &mut buf)
            .unwrap();
        buf[..len].to_vec()
    }
    let frames = [
        frame::<NodeDescription>,
        frame::<NodeInfo>,
        frame::<PortInfo>,
        frame::<ClassPortInfo>,
        frame::<PortCounters>,
        frame::<PortCountersExtended>,
        frame::<PathRecord>,
        frame::<McMemberRecord>,
        frame::<ServiceRecord>,
        frame::<GuidInfoRecord>,
        frame::<CmReq>,
        frame::<CmRej>,
        frame::<CmRep>,
        frame::<CmRtu>,
        frame::<CmDreq>,
        frame::<CmDrep>,
        frame::<SmInfo>,
        frame::<SwitchInfo>,
        frame::<GuidInfo>,
        frame::<PKeyTable>,
        frame::<SlToVlMappingTable>,
        frame::<VlArbitrationTable>,
        frame::<LinearForwardingTable>,
        frame::<MulticastForwardingTable>,
        frame::<Notice>,
        frame::<InformInfo>,
        frame::<NodeRecord>,
        frame::<PortInfoRecord>,
        frame::<LinkRecord>,
    ];
    let traps = [64, 128, 129, 144, 145, 256, 257, 259].map(|trap_number| {
        let notice = Notice::unpack(&distinct_bytes(Notice::SIZE, trap_number.into())).unwrap();
        let (notice, mut buf) = (Notice { is_generic: true, trap_number, ..notice }, [0; 300]);
        let len =
            notice.pack_packet(Method::TRAP, 1, &envelope(Framing::IbLocal), &mut buf).unwrap();
        buf[..len].to_vec()
    });
    let frames = Vec::from_iter(frames.map(|frame| frame()).into_iter().chain(traps));
    let compared = compare_frames(Link::InfiniBand, &frames);
    let known = tsv(testdata("mad-fields.tsv"))
        .into_iter()
        .filter(|row| row["tshark"] != "-" && !["smp_dr", "rdma_cm"].contains(&&row["layout"][..]));
    let missed: Vec<_> = known
        .map(|row| format!("{}.{}", row["layout"], row["field"]))
        .filter(|name| !compared.contains(name))
        .collect();
    assert!(missed.is_empty(), "{missed:?}");
}

#[test]
#[ignore = "needs tshark"]
fn tshark_reads_the_links_and_the_times_of_our_pcapng() {
    let folder = tempfile::tempdir().unwrap();
    let run = |arguments: &str, stdin: &str| ibpack_in(folder.path(), arguments, stdin).ok();
    let mut lines = String::new();
    for framing in Framing::ALL {
        run(&format!("build {framing} --payload 68656c6c6f -o one.pcapng.gz"), "");
        assert!(compare(&folder.path().join("one.pcapng.gz")).contains("bth.psn"));
        lines += &(run(&format!("build {framing}"), "") + "\n\n");
    }
    run("fix -o all.pcapng", &lines);
    let path = folder.path().join("all.pcapng");
    let compared = compare(&path);
    assert!(compared.contains("lrh.dlid") && compared.contains("ipv4.ttl"));

    let mut writer = ibpack::capture::Writer::pcapng(Vec::new(), Link::InfiniBand).unwrap();
    let frame = pack(&sample(Framing::IbLocal, Opcode::RC_SEND_ONLY), b"hello");
    writer.write(&frame, std::time::Duration::new(1_700_000_000, 123_456_789)).unwrap();
    std::fs::write(&path, writer.into_inner()).unwrap();
    let mut tshark = Command::new("tshark");
    let times = tshark.args(["-T", "fields", "-e", "frame.time_epoch", "-r"]).arg(&path).output();
    assert_eq!(String::from_utf8_lossy(&times.unwrap().stdout), "1700000000.123456789\n");
}

#[test]
#[ignore = "needs tshark"]
fn tshark_opens_what_build_and_fix_write() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.pcap");
    for framing in Framing::ALL {
        let built = ibpack(&format!("build {framing} --payload 68656c6c6f -o -"), "").stdout;
        for capture in [ibpack("fix -o - --set bth.psn=9", &built).stdout, built] {
            std::fs::write(&path, capture).unwrap();
            assert!(compare(&path).contains("bth.psn"));
        }
    }
    std::fs::write(
        &path,
        ibpack("fix -o - --set bth.psn=9", std::fs::read(testdata("hex/packet.pcapng")).unwrap())
            .stdout,
    )
    .unwrap();
    assert!(compare(&path).contains("bth.psn"));
}

#[test]
#[ignore = "needs tshark"]
fn tshark_finds_the_same_psn_in_each_tunnel_that_it_knows() {
    let cases = jsonl("tunnels.jsonl").into_iter().filter(|case| case["tshark"] == true);
    let frames =
        Vec::from_iter(cases.flat_map(|case| ["psn_7", "psn_9"].map(|key| hex_in(&case, key))));
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, write_capture(Link::Ethernet, &frames)).unwrap();
    let arguments = ["-n", "-T", "fields", "-e", "infiniband.bth.psn", "-r"];
    let theirs = Command::new("tshark").args(arguments).arg(file.path()).output().unwrap().stdout;
    let ours = ibpack("decode --fields bth.psn", std::fs::read(&file).unwrap());
    assert_eq!((ours.text(), frames.len()), (&*String::from_utf8(theirs).unwrap(), 40));
}
