//! tshark with the Lua dissector, against `decode`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use ibpack::header::{Framing, Opcode, Udp};
use ibpack::packet::{Dialect, DialectRef, Link, OwnedDialect};
use ibpack::schema::{self, Schema};
use ibpack::table::{Format, Layout, Value};

use super::dialects::{ACME, frame, opcodes, udp_offset};
use super::{Random, Scratch, tables};
use crate::cli::{frames_in, ibpack, write_capture};
use crate::support::*;

/// Each frame's fields, by their names after `ibpack.`.
type Fields = BTreeMap<String, String>;

fn dissected(scratch: &Scratch, capture: &str) -> Vec<Fields> {
    let pdml = scratch.run(&format!("tshark -n -X lua_script:ibpack.lua -r {capture} -T pdml"));
    assert!(
        !pdml.contains("Lua Error"),
        "{}",
        pdml.lines().find(|it| it.contains("Lua Error")).unwrap()
    );
    let field = |line: &str| {
        let name = line.trim().strip_prefix("<field name=\"ibpack.")?.split('"').next()?;
        let shown = line.split_once(" show=\"")?.1.split('"').next()?;
        Some((name.into(), shown.into()))
    };
    pdml.split("<packet>").skip(1).map(|it| it.lines().filter_map(field).collect()).collect()
}

/// Whether tshark's text for a field and ours stand for the same value.
fn is_same(layout: &Layout<'_>, row: &str, theirs: &str, ours: &serde_json::Value) -> bool {
    let field = &layout.fields()[layout.row(row).unwrap()];
    let ours = ours.as_str().map_or(ours.to_string(), String::from);
    match field.format() {
        Format::Signed | Format::Mac | Format::Ipv4 => theirs == ours,
        Format::Ipv6 => {
            theirs.parse::<std::net::Ipv6Addr>().unwrap()
                == ours.parse::<std::net::Ipv6Addr>().unwrap()
        }
        _ if field.is_bytes() => unhex(&theirs.replace(':', "")) == unhex(&ours),
        _ => Value::Int(number(theirs)) == Value::Int(number(&ours)),
    }
}

/// Requires the same fields with the same values in every frame, and returns their names.
fn compare(options: &str, dialect: DialectRef<'_>, capture: &Path) -> BTreeSet<String> {
    let scratch = Scratch::new();
    scratch.write("ibpack.lua", ibpack(&format!("layouts --wireshark {options}"), "").ok());
    let all = dissected(&scratch, capture.to_str().unwrap());
    let decoded = ibpack(&format!("decode --json {options} {}", capture.display()), "").json();
    let frames = frames_in(capture);
    assert_eq!([all.len(), decoded.len()], [frames.len(); 2]);

    let tables = dialect.opcodes().flat_map(|opcode| dialect.tables(opcode));
    let network =
        ["lrh", "grh"].map(|name| -> &Layout<'_> { ibpack::inspect::layout(name).unwrap() });
    let tables: BTreeMap<_, _> =
        tables.chain([dialect.bth()]).chain(network).map(|it| (it.name(), it)).collect();
    let mut compared = BTreeSet::new();
    for ((mut theirs, ours), (link, bytes)) in all.into_iter().zip(decoded).zip(frames) {
        let place = format!("frame {}: {}", ours["frame"], hex(&bytes));
        compared.extend(theirs.keys().cloned());
        theirs.retain(|name, _| !tables.contains_key(name.as_str()));
        for (name, value) in ours["fields"].as_object().unwrap() {
            let own = tables
                .values()
                .find_map(|it| Some((it, name.strip_prefix(it.name())?.strip_prefix('.')?)));
            let Some((layout, row)) = own else { continue };
            let shown = theirs.remove(&name.replace('[', "_").replace(']', ""));
            assert!(
                shown.as_ref().is_some_and(|it| is_same(layout, row, it, value)),
                "{name} is {value}, not {shown:?}, in {place}"
            );
        }
        let packet = dialect.parse(link, &bytes).unwrap();
        let mut bytes_of = |name| theirs.remove(name).unwrap_or_default().replace(':', "");
        assert_eq!(ours["payload"], bytes_of("payload"), "{place}");
        assert_eq!(hex(packet.pad()), bytes_of("pad"), "{place}");
        assert_eq!(packet.icrc().map_or(String::new(), |it| hex(&it)), bytes_of("icrc"), "{place}");
        assert_eq!(theirs.remove("trimmed").is_some(), packet.is_trimmed(), "{place}");
        let is_cut = theirs.remove("cut").is_some();
        assert!(is_cut || packet.is_trimmed() || packet.icrc().is_some(), "{place}");
        assert_eq!(theirs, Fields::new(), "{place}");
    }
    compared
}

/// Whole packets, short ones, cut ones and some whose UDP length claims too much.
fn compare_random(
    options: &str,
    dialect: DialectRef<'_>,
    link: Link,
    rounds: usize,
) -> BTreeSet<String> {
    let mut random = Random(4971);
    let mut frames = Vec::new();
    let framings = Framing::ALL.iter().filter(|it| it.is_native() == (link == Link::InfiniBand));
    for (round, &framing) in framings.cycle().take(rounds).enumerate() {
        for opcode in opcodes(dialect) {
            let port = [dialect.udp_port(), Udp::ROCE_V2_PORT][round % 2];
            let [sort, amount] = random.bytes(2)[..] else { unreachable!() };
            let len = if sort % 8 == 0 { usize::from(amount % 12) * 4 } else { 96 };
            let mut frame = frame(framing, port, opcode, len, &mut random);
            match (sort % 8, udp_offset(framing)) {
                (1, _) => frame.truncate(frame.len() - usize::from(amount % 100)),
                (2 | 3, Some(udp)) => Udp::length.set(&mut frame[udp..], 1024).unwrap(),
                _ => {}
            }
            frames.push(frame);
        }
    }
    let scratch = Scratch::new();
    scratch.write("random.pcap", write_capture(link, &frames));
    compare(options, dialect, &scratch.0.path().join("random.pcap"))
}

#[track_caller]
fn assert_has(compared: &BTreeSet<String>, names: &str) {
    names.split_whitespace().for_each(|name| assert!(compared.contains(name), "{name}"));
}

#[test]
#[ignore = "needs tshark"]
fn mrc_agrees() {
    let compared = compare_random("--dialect mrc", Dialect::MRC.into(), Link::Ethernet, 12);
    assert_has(
        &compared,
        "bth.rtx bth.ts meth tseth seth cc_state neth peth erth eeth reth grh trimmed cut",
    );
}

#[test]
#[ignore = "needs tshark"]
fn a_users_dialect_agrees_on_roce_and_on_infiniband() {
    let acme = Schema::default().open_dialect(ACME).unwrap();
    for (link, rounds) in [(Link::Ethernet, 120), (Link::InfiniBand, 60)] {
        let compared = compare_random(&format!("--dialect {ACME}"), acme.dialect(), link, rounds);
        assert_has(&compared, "bth.lane tag.delta acme.path.hops_1.port times.key aeth immdt");
        assert_has(&compared, if link == Link::Ethernet { "trimmed ieth" } else { "lrh grh" });
    }
}

#[test]
#[ignore = "needs tshark"]
fn wiresharks_own_fields_stay_and_hostile_text_is_text() {
    let headers = tables::hostile();
    let dialect = OwnedDialect::new(Dialect::STANDARD, [(Opcode(0xc0), headers.clone())]).unwrap();
    let script = schema::wireshark(&dialect);
    assert!(script.chars().all(|c| matches!(c, '\n' | ' '..='~')));
    let scratch = Scratch::new();
    scratch.write("ibpack.lua", script);
    let own = frame(Framing::RoceV2Ipv4, Udp::ROCE_V2_PORT, Opcode(0xc0), 32, &mut Random(7));
    let standard = pack(&sample(Framing::RoceV2Ipv4, Opcode::RC_RDMA_WRITE_ONLY), b"hello");
    scratch.write("two.pcap", write_capture(Link::Ethernet, &[own, standard]));

    let shown = dissected(&scratch, "two.pcap").remove(0);
    let ours = shown.keys().filter(|name| !name.starts_with("bth")).count();
    // Each table and each row has a filter of its own, and so have the payload, the pad and the ICRC.
    let rows: usize = headers.iter().map(|it| 1 + it.layout().fields().len()).sum();
    assert_eq!(ours, rows + 2 + usize::from(shown.contains_key("pad")));
    let filter = "ibpack.bth.opcode==\"RC_RDMA_WRITE_ONLY\"&&ibpack.reth.va==0x0102030405060708";
    let tshark = format!("tshark -n -X lua_script:ibpack.lua -r two.pcap -Y {filter} -T fields");
    assert_eq!(scratch.run(&format!("{tshark} -e frame.number -e infiniband.bth.psn")), "2\t7\n");
}
