//! Dialects whose headers depend on a field, in each of the ways that one can be declared.

use arbitrary::Unstructured;
use ibpack::conversation::Connection;
use ibpack::golden::Golden;
use ibpack::header::{Bth, Framing, Mtu, Opcode, Operation, PacketHeader, Reth};
use ibpack::inspect::Sections;
use ibpack::interop::arbitrary::{Fault, GeneratorIn};
use ibpack::packet::{
    Definition, Dialect, DialectRef, Envelope, Leeway, Link, OwnedDialect, Verdict,
};
use ibpack::schema::Schema;
use ibpack::table::{Field, Layout, Order};

use crate::cli::{Run, ibpack_in};
use crate::support::*;

ibpack::layout! {
    pub struct Bits as "bth": 12 bytes, Network {
        _         = 0, 64;
        _         = 64, 1;
        more: bool = 65, 1;
        _         = 66, 30;
    }
    pub struct A as "a": 4 bytes, Network {
        flag: bool = 0, 1;
        _          = 1, 7;
        kind: u8   = 8, 8;
        _          = 16, 16;
    }
    pub struct B as "b": 4 bytes, Network {
        next: i8 = 0, 8;
        _        = 8, 24;
    }
    pub struct C as "c": 8 bytes, Network {
        value: u64 = 0, 64;
    }
}
impl PacketHeader for Bits {}
impl PacketHeader for A {}
impl PacketHeader for B {}
impl PacketHeader for C {}

ibpack::dialect! {
    static ACME: Dialect::STANDARD, udp_port 12345, bth Bits;
    CHOICE = 0xc0, [A, B if "a.flag", C if "a.kind=2"];
    CHAIN = 0xc1, [B if "bth.more", ibpack::header::Reth if "b.next=-1", C], payload 0;
}

const TABLES: &str = r#"[
{"name":"a","size":4,"order":"network","fields":[{"name":"flag","offset":0,"width":1},{"name":"kind","offset":8,"width":8}]},
{"name":"b","size":4,"order":"network","fields":[{"name":"next","offset":0,"width":8,"format":"signed"}]},
{"name":"c","size":8,"order":"network","fields":[{"name":"value","offset":0,"width":64}]}]"#;

fn file() -> String {
    format!(
        r#"{{"udp_port": 12345, "bth": [{{"name": "more", "offset": 65, "width": 1}}],
"tables": {TABLES},
"opcodes": [
  {{"opcode": "0xc0", "name": "CHOICE", "headers": ["a", "b?a.flag", "c?a.kind=2"]}},
  {{"opcode": 193, "name": "CHAIN", "headers": ["b?bth.more", "reth?b.next=-1", "c"], "payload": 0}}]}}"#
    )
}

const OPTIONS: &str = "--tables tables.json --udp-port 12345 --bth-field more=65 \
    --extension 0xc0=a,b?a.flag,c?a.kind=2 --extension 0xc1=b?bth.more,reth?b.next=-1,c";

fn run(arguments: &str, stdin: &str) -> Run {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("tables.json"), TABLES).unwrap();
    std::fs::write(folder.path().join("acme.json"), file()).unwrap();
    ibpack_in(folder.path(), arguments, stdin)
}

#[test]
fn the_options_and_the_file_make_the_packets_that_the_macro_reads() {
    let cases = [
        ("bth.opcode=0xc0", "00000000", "a"),
        ("bth.opcode=0xc0 a.flag=1 b.next=5", "80000000 05000000", "a b"),
        ("bth.opcode=0xc0 c.value=7 a.kind=2", "00020000 0000000000000007", "a c"),
        ("bth.opcode=0xc0 a.kind=2 a.flag=1", "80020000 00000000 0000000000000000", "a b c"),
        ("bth.opcode=0xc0 a.kind=3", "00030000", "a"),
        // A byte of `c` lies where `b.next` would.
        ("bth.opcode=0xc1 c.value=0xff00000000000001", "ff00000000000001", "c"),
        ("bth.opcode=0xc1 bth.more=1 b.next=-2", "fe000000 0000000000000000", "b c"),
        (
            "bth.opcode=0xc1 bth.more=1 b.next=-1 reth.va=1 reth.r_key=2",
            "ff000000 0000000000000001 00000002 00000000 0000000000000000",
            "b reth c",
        ),
    ];
    for (fields, headers, names) in cases {
        let frame = run(&format!("build rocev2-ipv4 {fields} --dialect acme.json"), "").ok();
        assert_eq!(run(&format!("build rocev2-ipv4 {fields} {OPTIONS}"), "").ok(), frame);
        let frame = unhex(&frame);
        assert_eq!(frame[54..frame.len() - 4], unhex(headers));
        let packet = ACME.parse(Link::Ethernet, &frame).unwrap();
        assert!(packet.verify().is_good());
        let sections = Sections::from(packet).iter().skip(4).filter(|it| it.layout().is_some());
        assert_eq!(Vec::from_iter(sections.map(|it| it.name())).join(" "), names);
    }
    let frame = run("build rocev2-ipv4 bth.opcode=chain bth.more=1 --dialect acme.json", "").ok();
    let shown = run("decode -v --dialect acme.json", &frame).ok();
    assert!(shown.contains(" CHAIN qp") && shown.contains("bth.more = 1"), "{shown}");
    run("build rocev2-ipv4 bth.opcode=CHOICE b.next=1 --dialect acme.json", "")
        .fails_with("b: is given, but its condition on `flag` does not hold");
    run("fix - -o x.hex --set bth.more=0 --dialect acme.json", &frame)
        .fails_with("b: the new values would add or remove");
    run("fix - -o x.hex --set b.next=3 --dialect acme.json", &frame).ok();
    run("fix - -o acme.json --dialect acme.json", &frame).fails_with("acme.json");
}

#[test]
fn a_wrong_dialect_is_refused_with_its_header_and_its_cause() {
    for (options, message) in [
        (
            "--extension 0xc0=a,b?a.flog",
            "b?a.flog: neither the BTH nor a header of this opcode has such a field",
        ),
        ("--extension 0xc0=a,b?c.value", "b?c.value: neither the BTH"),
        ("--extension 0xc0=a,b?udp.length", "b?udp.length: neither the BTH"),
        ("--extension 0xc0=a,b?", "b?: neither the BTH"),
        (
            "--extension 0xc0=b?a.flag,a",
            "b?a.flag: the field must come before the header that depends on it",
        ),
        ("--extension 0xc0=a?a.flag", "a?a.flag: the field must come before"),
        ("--extension 0xc0=a,b?a.kind=256", "b?a.kind=256: a condition needs"),
        ("--extension 0xc0=a,b?a.kind=-1", "b?a.kind=-1: a condition needs"),
        ("--extension 0xc0=b,a?b.next=128", "a?b.next=128: a condition needs"),
        ("--extension 0xc0=a,b?a.kind!=2", "b?a.kind!=2: a condition needs the form"),
        ("--extension 0xc0=a,b?a.kind=", "b?a.kind=: a condition needs"),
        ("--extension 0xc0=ipoib,eth?ipoib.ethertype", "eth: 14 bytes are not whole words"),
        ("--bth-field more=64", "bth.more: must lie within reserved bits"),
        ("--bth-field more=70:3", "bth.more: must lie within reserved bits"),
        ("--bth-field more=65:0", "bth.more: must lie within reserved bits"),
        ("--bth-field more=66 --dialect mrc", "bth.more: must lie within reserved bits"),
        ("--bth-field psn=65", "bth.psn: needs a name of its own"),
        ("--bth-field more", "it must be NAME=OFFSET[:WIDTH]"),
        ("--dialect mcr", "it must be mrc, dc or a file"),
        ("--dialect tables.json", "tables.json: "),
    ] {
        run(&format!("verify --tables tables.json {options}"), "").fails_with(message);
    }
    for (old, new, message) in [
        ("\"udp_port\"", "\"udp_prot\"", "unknown field `udp_prot`"),
        ("\"udp_port\"", "\"version\"", "it has version 12345, and this release reads version 1"),
        ("\"width\":64", "\"width\":65", "line 2: table `c`"),
        ("193", "192", "opcode 0xc0: it is given twice"),
        ("193", "256", "an opcode must be a number from 0 to 255, or a name"),
        ("CHAIN", "CHOICE", "opcode 0xc1: CHOICE: another opcode has this name"),
        ("CHAIN", "rc_send_only", "another opcode has this name"),
        ("CHAIN", "\\u001b[2J", "a name cannot hold"),
        (
            "\"payload\": 0",
            "\"like\": \"0xc0\"",
            "opcode 0xc1: like: 192 (0xc0) is not allowed here",
        ),
        ("\"payload\": 0", "\"allows\": [\"trim\"]", "`trim` is none of trimming, long_udp_length"),
        ("\"payload\": 0", "\"allows\": [\"trimming?a.flag\"]", "trimming?a.flag: neither"),
        ("\"payload\": 0", "\"allows\": [\"whole_dma_length?c.value\"]", "whole_dma_length"),
    ] {
        let error = Schema::default().load_dialect("x.json", file().replace(old, new).as_bytes());
        let error = error.unwrap_err().to_string();
        assert!(error.starts_with("x.json: ") && error.contains(message), "{error}");
    }
}

#[test]
fn a_file_reads_the_same_as_windows_saves_it() {
    let load = |bytes: &[u8]| Schema::default().load_dialect("x.json", bytes).unwrap();
    let text = format!("\u{feff}{}\r\n", file().replace('\n', "\r\n"));
    let wide = Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    assert!(
        load(text.as_bytes()) == load(file().as_bytes()) && load(&wide) == load(file().as_bytes())
    );
    assert!(load(file().replace("kind=2", "kind=3").as_bytes()) != load(&wide));
}

#[test]
fn a_user_can_declare_mrc_and_build_on_it() {
    let write = |opcode, name: &str, more| {
        let leeway = if name.contains("ONLY") { "" } else { r#","whole_dma_length""# };
        format!(
            r#"{{"opcode":{opcode},"name":"MRC_RDMA_WRITE_{name}","like":"RC_RDMA_WRITE_{name}",
            "headers":["meth","tseth?bth.ts","reth"{more}],"allows":["trimming"{leeway}]}},"#
        )
    };
    let other = |opcode, name, headers| {
        format!(r#"{{"opcode":{opcode},"name":"MRC_{name}","payload":0,"headers":{headers}}},"#)
    };
    let opcodes = [
        write(0xc6, "FIRST", ""),
        write(0xc7, "MIDDLE", ""),
        write(0xc8, "LAST", ""),
        write(0xc9, "LAST_WITH_IMMEDIATE", r#","immdt""#),
        write(0xca, "ONLY", ""),
        write(0xcb, "ONLY_WITH_IMMEDIATE", r#","immdt""#),
        other(0xd8, "ENDPOINT_REQUEST", r#"["erth"]"#),
        other(0xd9, "ENDPOINT_RESPONSE", r#"["eeth"]"#),
        other(0xdc, "SACK", r#"["seth","cc_state"]"#),
        other(
            0xdd,
            "NACK",
            r#"["neth"],"allows":["long_udp_length?neth.reason=1","long_udp_length?neth.reason=2"]"#,
        ),
        other(0xde, "PROBE", r#"["peth"]"#),
    ];
    let json = format!(
        r#"{{"udp_port":4971,"bth":[{{"name":"rtx","offset":66,"width":1}},{{"name":"ts","offset":67,"width":1}}],
        "opcodes":[{}{{"opcode":209,"name":"MRC_ACKNOWLEDGE","like":17,"headers":["aeth"]}}]}}"#,
        opcodes.concat()
    );
    let own = Schema::default().load_dialect("mrc.json", json.as_bytes()).unwrap();
    let mrc = DialectRef::from(Dialect::MRC);
    let rows = |it: DialectRef<'_>| {
        Vec::from_iter(it.bth().fields().iter().map(|it| (it.to_string(), it.offset())))
    };
    assert_eq!(rows(own.dialect()), rows(mrc));
    // The file's bits have no type, so the packets are compared and not the tables.
    for seed in 0..200 {
        let bytes = distinct_bytes(seed, 300);
        let opcodes = Vec::from_iter(mrc.opcodes().filter(|it| it.0 >= 0xc0));
        let make = |it| {
            GeneratorIn::new_in(it).opcodes(&opcodes).faulty_frame(&mut Unstructured::new(&bytes))
        };
        let frame = make(mrc).unwrap().frame;
        assert_eq!(make(own.dialect()).unwrap().frame, frame);
        let verdict =
            |it: DialectRef<'_>| it.parse(frame.link, &frame.bytes).unwrap().verify().to_string();
        assert_eq!(verdict(own.dialect()), verdict(mrc));
    }

    static MORE: Dialect = match Dialect::MRC.with_extensions(&[(Opcode(0xdd), &[A::LAYOUT])]) {
        Ok(dialect) => dialect,
        Err(_) => panic!(),
    };
    let names = |opcode| Vec::from_iter(MORE.tables(Opcode(opcode)).map(Layout::name));
    assert_eq!((names(0xdd), names(0xca)), (vec!["a"], vec!["meth", "tseth", "reth"]));
    let nack =
        MORE.builder(&Envelope::new(Framing::RoceV2Ipv4), Bth::new(Opcode(0xdd), 1, 2)).unwrap();
    let nack =
        nack.with_defaults().set(ibpack::header::Udp::length, 999).unwrap().to_vec(b"").unwrap();
    assert_eq!(MORE.parse(Link::Ethernet, &nack).unwrap().verify().verdict(), Verdict::Bad);
}

#[test]
fn a_header_on_ack_req_goes_on_the_last_segment_alone() {
    let list = [(A::LAYOUT, Some("bth.ack_req"))];
    let opcodes = [0, 1, 2, 4].map(|code| Definition::new(Opcode(code), &list));
    let owned = OwnedDialect::STANDARD.with_definitions(&[], &opcodes).unwrap();
    let bth = Bth { ack_req: true, ..Bth::new(Opcode::RC_SEND_ONLY, 0x11, 0) };
    let send = owned.dialect().builder(&Envelope::new(Framing::IbLocal), bth).unwrap();
    let send = send.with(A::default()).unwrap();
    let lengths =
        send.segments(&[0; 768], Mtu::MTU_256).unwrap().map(|it| it.to_vec().unwrap().len());
    assert!(lengths.eq([282, 282, 286]));
}

#[test]
fn an_opcode_without_its_siblings_takes_one_packet_and_no_more() {
    let write = Definition::new(CHOICE, &[]).like(Opcode::RC_SEND_ONLY);
    let owned = OwnedDialect::STANDARD.with_definitions(&[], &[write]).unwrap();
    let send =
        owned.dialect().builder(&Envelope::new(Framing::IbLocal), Bth::new(CHOICE, 1, 2)).unwrap();
    assert_eq!(send.segments(&[0; 256], Mtu::MTU_256).unwrap().len(), 1);
    let error = send.segments(&[0; 257], Mtu::MTU_256).unwrap_err();
    assert_eq!((error.kind(), error.found()), (ibpack::ErrorKind::NoOpcodeLike, 0));
}

#[test]
fn the_limits_are_128_bytes_12_headers_and_128_conditions() {
    let rows = [Field::new("all", 0, 1024)];
    let large = Layout::new("large", 128, Order::Network, &rows).unwrap();
    let define =
        |definitions: &[Definition<'_>]| OwnedDialect::STANDARD.with_definitions(&[], definitions);
    let owned = define(&[Definition::new(CHOICE, &[(&large, Some("bth.se"))])]).unwrap();
    let bth = Bth { se: true, ..Bth::new(CHOICE, 1, 2) };
    let builder = owned.dialect().builder(&Envelope::new(Framing::RoceV2Ipv6), bth).unwrap();
    let frame = builder.with_defaults().to_vec(b"data").unwrap();
    let packet = owned.dialect().parse(Link::Ethernet, &frame).unwrap();
    assert_eq!(
        (frame.len(), packet.payload(), packet.verify().is_good()),
        (210, &b"data"[..], true)
    );
    let too_long = [(&large, None), (A::LAYOUT, None)];
    assert_error(
        define(&[Definition::new(CHOICE, &too_long)]),
        "a: needs 132 bytes, but at most 128 fit",
    );
    let too_many = [(A::LAYOUT, None); 13];
    assert_error(
        define(&[Definition::new(CHOICE, &too_many)]),
        "extensions: there are 13, but the limit is 12",
    );

    let texts = Vec::from_iter((0..=128).map(|kind| format!("a.kind={kind}")));
    let lists =
        Vec::from_iter(texts.iter().map(|it| [(A::LAYOUT, None), (C::LAYOUT, Some(it.as_str()))]));
    let all = Vec::from_iter(
        lists.iter().zip(0..).map(|(list, code)| Definition::new(Opcode(code), list)),
    );
    assert!(define(&all[..128]).is_ok());
    assert_error(define(&all), "conditions: there are 129, but the limit is 128");
    let leeway = [(Leeway::Trimming, Some("a.flag"))];
    assert!(
        define(&Vec::from_iter(
            (0..=255).map(|it| Definition::new(Opcode(it), &lists[0]).allows(&leeway))
        ))
        .is_ok()
    );
}

#[test]
fn the_generator_takes_each_branch_and_its_faults_stay_faults() {
    let mut shapes = std::collections::BTreeSet::new();
    for seed in 0..300 {
        let bytes = distinct_bytes(seed, 400);
        let generator = GeneratorIn::new_in(&ACME).opcodes(&[CHOICE, CHAIN]);
        let frame = generator.frame(&mut Unstructured::new(&bytes)).unwrap();
        let packet = ACME.parse(frame.link, &frame.bytes).unwrap();
        assert!(packet.verify().is_good());
        let sections = Sections::from(packet).iter().skip_while(|it| it.name() != "bth");
        shapes.insert(String::from_iter(
            sections.filter(|it| it.layout().is_some()).map(|it| it.name()),
        ));

        let generator = GeneratorIn::new_in(Dialect::MRC).framings(&[Framing::RoceV2Ipv6]);
        let generator = generator.opcodes(&[Opcode(0xca), Opcode(0xdd)]);
        let generator = generator.adjust(|it| {
            Ok(it.set_by_name("neth", "reason", ibpack::table::Value::Int(1)).unwrap_or(it))
        });
        let frame =
            generator.frame_with(Fault::LyingLength, &mut Unstructured::new(&bytes)).unwrap();
        assert_eq!(
            Dialect::MRC.parse(frame.link, &frame.bytes).unwrap().verify().verdict(),
            Verdict::Bad
        );
    }
    assert_eq!(
        Vec::from_iter(shapes),
        ["btha", "bthab", "bthabc", "bthac", "bthbc", "bthbrethc", "bthc"]
    );
}

#[test]
fn a_conversation_in_a_dialect_has_its_headers_and_the_same_course() {
    let later = [(A::LAYOUT, Some("bth.ack_req")), (Reth::LAYOUT, None)];
    let opcodes = [7, 8].map(|code| Definition::new(Opcode(code), &later));
    let owned =
        OwnedDialect::STANDARD.with_udp_port(12345).with_definitions(&[], &opcodes).unwrap();
    let mut connection = Connection::new(Envelope::new(Framing::RoceV2Ipv4));
    (connection.operations, connection.immediates) = (vec![Operation::RdmaWrite], false);
    (connection.loss, connection.messages) = (0.2, 12..=12);
    let standard = connection.seeded(3).unwrap();

    let mut sent = Vec::new();
    let keep = |packet: ibpack::conversation::Sent| {
        sent.push(packet.bytes);
        Ok::<_, ibpack::Error>(())
    };
    connection.stream_in(&owned, 3, |it| Ok(it.set(A::kind, 9).unwrap_or(it)), keep).unwrap();
    assert_eq!(sent.len(), standard.packets.len());
    // With a RETH on each, the packets can be placed in the order of their PSNs with nothing else.
    let mut writes = std::collections::BTreeMap::new();
    for frame in &sent {
        let packet = owned.dialect().parse(Link::Ethernet, frame).unwrap();
        let bth: Bth = packet.header().unwrap();
        assert!(packet.verify().is_good() && frame[36..38] == 12345_u16.to_be_bytes());
        let has_a = bth.ack_req && matches!(bth.opcode.0, 7 | 8);
        assert_eq!(packet.header().ok().map(|it: A| it.kind), has_a.then_some(9));
        if let Ok(reth) = packet.header::<Reth>() {
            writes.insert(
                ibpack::header::psn::distance(standard.first_psn, bth.psn),
                (reth.va, packet.payload()),
            );
        }
    }
    let mut memory = vec![0; connection.memory_len];
    for (va, data) in writes.into_values().filter(|(_, data)| !data.is_empty()) {
        memory[(va - connection.va) as usize..][..data.len()].copy_from_slice(data);
    }
    assert!(memory == standard.memory);

    let options =
        "--tables tables.json --bth-field more=65 --extension RC_ACKNOWLEDGE=b?bth.more,aeth";
    let made = run(&format!("generate rocev2-ipv4 bth.more=1 b.next=4 {options}"), "").ok();
    assert!(run(&format!("decode --fields b.next {options}"), &made).ok().contains('4'));
    assert!(run(&format!("flows {options}"), &made).ok().contains("complete"));
    run("generate rocev2-ipv4 --extension RC_ACKNOWLEDGE=", "")
        .fails_with("aeth: opcode 0x11 needs this header");
    run(&format!("generate rocev2-ipv4 b.next=4 {options}"), "")
        .fails_with("b.next: no packet has this header");
    for port in ["1234", "4791"] {
        let made =
            run(&format!("generate rocev2-ipv4 --udp-port 1234 udp.dst_port={port}"), "").ok();
        assert!(
            run("decode --udp-port 1234 --fields udp.dst_port", &made)
                .ok()
                .lines()
                .all(|it| it == port)
        );
    }
    run("generate rocev2-ipv4 --dialect mrc", "").fails_with("not made for MRC");
}

#[test]
fn a_golden_test_and_a_diff_name_the_field_and_the_header_that_it_brings() {
    let start =
        ACME.builder(&Envelope::new(Framing::RoceV2Ipv4), Bth::new(CHAIN, 0x11, 7)).unwrap();
    let start = start.with_defaults();
    let [old, new] =
        [false, true].map(|more| start.set(Bits::more, more).unwrap().to_vec(b"").unwrap());
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("chain.golden");
    let golden = Golden::packets(Link::Ethernet).dialect(&ACME);
    golden.clone().bless(true).check(&path, &old).unwrap();
    assert!(std::fs::read_to_string(&path).unwrap().contains("CHAIN"));
    golden.check(&path, &old).unwrap();
    let failure = golden.check(&path, &new).unwrap_err().to_string();
    assert!(failure.contains("bth.more: 0 -> 1") && failure.contains("b.next: "), "{failure}");
    assert!(!failure.contains("c.value"), "{failure}");
}
