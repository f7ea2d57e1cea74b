//! Tables and dialects that are made at run time.

use ibpack::header::{Aeth, Bth, Framing, Mtu, Opcode, PacketHeader, Reth, Syndrome};
use ibpack::inspect::{self, Diff, FieldName, FieldNameIn, Ignore, Sections};
use ibpack::packet::{Builder, Dialect, Envelope, Link, OwnedDialect, Packet, Prepared};
use ibpack::table::{Field, Layout, Order, OwnedLayout, Value};
use ibpack::{ErrorKind, Result, tunnel};

ibpack::layout! {
    pub struct Probe as "probe": 4 bytes, Network {
        path: u8   = 0, 8;
        stamp: u32 = 8, 24;
    }
}
impl PacketHeader for Probe {}

const PROBE: Opcode = Opcode(0xc0);
static ACME: Dialect = match Dialect::STANDARD.with_extensions(&[
    (PROBE, &[Probe::LAYOUT]),
    (Opcode::RC_ACKNOWLEDGE, &[Aeth::LAYOUT, Probe::LAYOUT]),
]) {
    Ok(dialect) => dialect.with_udp_port(12345),
    Err(_) => panic!("the tables do not fit"),
};

fn probe() -> OwnedLayout {
    let names = ["probe", "path", "stamp"].map(String::from);
    let rows = [Field::new(&names[1], 0, 8), Field::new(&names[2], 8, 24)];
    OwnedLayout::from(&Layout::new(&names[0], 4, Order::Network, &rows).unwrap())
}

fn owned(lists: impl IntoIterator<Item = (Opcode, Vec<OwnedLayout>)>) -> OwnedDialect {
    OwnedDialect::new(&Dialect::STANDARD.with_udp_port(12345), lists).unwrap()
}

fn envelope() -> Envelope {
    Envelope::new(Framing::RoceV2Ipv4)
}

fn request() -> Vec<u8> {
    let builder = ACME.builder(&envelope(), Bth::new(Opcode::RC_SEND_ONLY, 0x11, 7));
    builder.unwrap().to_vec(b"hello").unwrap()
}

#[test]
fn a_copy_of_every_table_equals_it() {
    for layout in inspect::layouts() {
        assert_eq!(OwnedLayout::from(layout).layout(), layout);
    }
}

#[test]
fn an_owned_dialect_builds_finds_names_and_compares() -> Result<()> {
    let acme = owned([(PROBE, vec![probe()])]);
    let builder = acme.dialect().builder(&envelope(), Bth::new(PROBE, 0x11, 7))?.with_defaults();
    let frame = |path| builder.set_by_name("probe", "path", Value::Int(path))?.to_vec(b"hello");
    let frames = [frame(3)?, frame(4)?];
    assert_eq!(frames[0][36..38], 12345_u16.to_be_bytes());
    assert_eq!(frames[0][54..63], *b"\x03\0\0\0hello");

    let found = frames.each_ref().map(|frame| tunnel::find(&acme, Link::Ethernet, frame).unwrap());
    assert!(found[0].packet().verify().is_good());
    assert_eq!(found[0].packet().header::<Probe>()?.path, 3);
    let path = FieldNameIn::parse_in(&acme, "probe.path").unwrap();
    assert_eq!(path.find(&found[1].packet()).unwrap().value(), Value::Int(4));

    let [old, new] = found.map(Sections::from);
    assert!(Diff::new(&old, &new, Ignore::default()).to_string().contains("probe.path: 3 -> 4"));
    assert!(Diff::new(&old, &new, Ignore::in_dialect(&acme, &["probe.path"]).unwrap()).is_empty());
    assert_eq!(
        frame(256).unwrap_err().to_string(),
        "probe.path: 256 (0x100) does not fit in 8 bits"
    );
    Ok(())
}

#[test]
fn a_table_on_the_stack_can_be_compared() {
    let name = String::from("count");
    let rows = [Field::new(&name, 0, 8)];
    let layout = Layout::new(&name, 1, Order::Network, &rows).unwrap();
    let [old, new] = [&[1], &[2]].map(|bytes| Sections::of_table(&layout, bytes));
    assert_eq!(Diff::new(&old, &new, Ignore::default()).to_string(), "  count.count: 1 -> 2\n");
}

#[test]
fn an_owned_dialect_keeps_its_base_and_segments_as_a_static_one_does() -> Result<()> {
    let middle = Opcode::RC_RDMA_WRITE_MIDDLE;
    let more = OwnedDialect::new(&ACME, [(middle, vec![Reth::LAYOUT.into()])])?;
    assert!(more.dialect().tables(PROBE).eq([Probe::LAYOUT]));
    let write = more.dialect().builder(&envelope(), Bth::new(Opcode::RC_RDMA_WRITE_ONLY, 2, 0))?;
    let write = write.with(Reth { va: 0x1000, ..Default::default() })?;
    let frame = write.segments(&[0; 700], Mtu::MTU_256)?.nth(1).unwrap().to_vec()?;
    let reth: Reth = more.dialect().parse(Link::Ethernet, &frame)?.header()?;
    assert_eq!([reth.va, reth.dma_length.into()], [0x1100, 444]);
    Ok(())
}

#[test]
fn a_wrong_list_is_refused_by_name() {
    let refusal = |tables| OwnedDialect::new(Dialect::STANDARD, [(PROBE, tables)]).unwrap_err();
    assert_eq!(
        refusal(vec![probe(), probe()]).to_string(),
        "probe: another header or part of the packet has this name"
    );
    let twice = OwnedDialect::new(Dialect::STANDARD, [(PROBE, vec![]), (PROBE, vec![])]);
    assert_eq!(twice.unwrap_err().kind(), ErrorKind::Repeated);
}

#[test]
fn dialects_are_equal_by_what_they_say_and_cross_threads() {
    let lists = [
        (PROBE, vec![Probe::LAYOUT.into()]),
        (Opcode::RC_ACKNOWLEDGE, vec![Aeth::LAYOUT.into(), Probe::LAYOUT.into()]),
    ];
    let acme = owned(lists.clone());
    std::thread::scope(|scope| {
        scope.spawn(|| assert_eq!(acme.dialect(), &ACME));
    });
    assert_ne!(owned(lists.into_iter().take(1)), acme);
    assert_eq!(std::thread::spawn(move || acme).join().unwrap(), OwnedDialect::from(&ACME));
}

/// None of these types has a lifetime to write, and the answer outlives the request.
#[test]
fn what_comes_of_a_static_dialect_borrows_nothing() -> Result<()> {
    #[derive(Clone, Copy)]
    struct Peer {
        dialect: &'static Dialect,
        ack: Builder,
        prepared: Prepared,
        name: FieldName,
    }
    fn answer(request: &Packet<'_>) -> Result<Builder> {
        request
            .acknowledge(0x12, 7, Syndrome::ACK, 1)?
            .with(Probe { path: 9, ..Default::default() })
    }
    let ack = answer(&ACME.parse(Link::Ethernet, &request())?)?;
    let name = FieldName::parse_in(&ACME, "probe.path").unwrap();
    let peer = Peer { dialect: &ACME, ack, prepared: ack.prepare()?, name };
    let frame = peer.ack.to_vec(b"")?;
    assert_eq!(peer.prepared.to_vec(7, b"")?, frame);
    let packet = peer.dialect.parse(Link::Ethernet, &frame)?;
    assert_eq!(peer.name.find(&packet).unwrap().value(), Value::Int(9));
    Ok(())
}

#[test]
fn an_answer_borrows_an_owned_dialect_only_if_it_has_to() -> Result<()> {
    let request = request();
    let answer = |dialect: OwnedDialect| {
        dialect.dialect().parse(Link::Ethernet, &request)?.acknowledge(0x12, 7, Syndrome::ACK, 1)
    };
    let frame = answer(owned([(PROBE, vec![probe()])]))?.to_vec(b"")?;
    assert_eq!(frame[36..38], 12345_u16.to_be_bytes());
    assert_eq!(frame[54..frame.len() - 4], [0x1f, 0, 0, 1]);

    let acme = owned([(Opcode::RC_ACKNOWLEDGE, vec![Aeth::LAYOUT.into(), probe()])]);
    assert_eq!(answer(acme.clone()).unwrap_err().kind(), ErrorKind::OwnedDialect);
    let packet = acme.dialect().parse(Link::Ethernet, &request)?;
    let ack = acme.dialect().acknowledge(&packet, 0x12, 7, Syndrome::ACK, 1)?;
    let frame = ack.with(Probe { path: 9, ..Default::default() })?.to_vec(b"")?;
    assert_eq!(frame[54..frame.len() - 4], [0x1f, 0, 0, 1, 9, 0, 0, 0]);
    Ok(())
}
