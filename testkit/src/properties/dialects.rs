//! A user's dialect, whose headers depend on fields, beside a plain walk over the same description.

use arbitrary::{Result, Unstructured};
use ibpack::ErrorKind;
use ibpack::header::{Bth, Framing, Mtu, Opcode, Reth};
use ibpack::inspect::{self, Diff, Ignore, Sections};
use ibpack::interop::arbitrary::{Fault, GeneratorIn, mutate_in};
use ibpack::packet::{BuilderIn, Definition, DialectRef, Link, OwnedDialect, Packet, Verdict};
use ibpack::table::{Field, Layout, Order, OwnedLayout};

use crate::oracle::model;

const OPCODES: [(Opcode, Opcode); 4] = [
    (Opcode(0xe0), Opcode::RC_RDMA_WRITE_FIRST),
    (Opcode(0xe1), Opcode::RC_RDMA_WRITE_MIDDLE),
    (Opcode(0xe2), Opcode::RC_RDMA_WRITE_LAST),
    (Opcode(0xe3), Opcode::RC_RDMA_WRITE_ONLY),
];

/// A field that a header can depend on.
#[derive(Clone, Debug)]
struct Key {
    name: String,
    /// The index of its header, or `None` for the BTH.
    header: Option<usize>,
    order: Order,
    offset: u32,
    width: u32,
}

#[derive(Debug)]
struct Header {
    table: OwnedLayout,
    /// The key must have this value, or else not be 0.
    condition: Option<(Key, Option<u64>)>,
}

/// Makes a dialect from the bytes, and then packets in it.
pub fn round_trip(bytes: &[u8]) {
    let _ = check(&mut Unstructured::new(bytes));
}

fn check(u: &mut Unstructured<'_>) -> Result<()> {
    let (owned, headers) = describe(u)?;
    let dialect = owned.dialect();
    let generator = GeneratorIn::new_in(dialect).opcodes(&[OPCODES[3].0]).max_payload(700);
    let framing = *u.choose(Framing::ALL)?;
    let framings = [framing];
    let generator = generator.framings(&framings);

    let frame = generator.frame(u)?;
    let packet = dialect.parse(frame.link, &frame.bytes).unwrap();
    assert!(packet.verify().is_good(), "{}", packet.verify());
    let present = is_where_the_walk_says(&headers, &packet);

    let builder = rebuilt(dialect, &packet);
    assert_eq!(builder.to_vec(packet.payload()).unwrap(), frame.bytes);
    assert_eq!(builder.packet_len(packet.payload().len()), frame.bytes.len());
    let psn = packet.header::<Bth>().unwrap().psn;
    let prepared = builder.prepare().unwrap();
    assert_eq!(prepared.to_vec(psn, packet.payload()).unwrap(), frame.bytes);
    for (header, _) in headers.iter().zip(&present).filter(|(_, is_present)| !**is_present) {
        let layout = header.table.layout();
        let row = layout.fields().iter().find_map(Field::name).unwrap();
        // The value is the one that it has, so that only the giving is new.
        let zero = ibpack::table::Value::Int(0);
        let error = builder.set_by_name(layout.name(), row, zero).unwrap().to_vec(b"").unwrap_err();
        assert_eq!(
            (error.kind(), error.header()),
            (ErrorKind::AgainstCondition, Some(layout.name()))
        );
    }

    let mut message: Vec<u8> = Vec::new();
    for segment in builder.with_defaults().segments(packet.payload(), Mtu::MTU_256).unwrap() {
        let bytes = segment.to_vec().unwrap();
        let part = dialect.parse(frame.link, &bytes).unwrap();
        assert!(part.verify().is_good() && segment.packet_len() == bytes.len());
        is_where_the_walk_says(&headers, &part);
        message.extend(part.payload());
    }
    assert_eq!(message, packet.payload());

    if let Ok(reth) = packet.header::<Reth>() {
        let mut copy = frame.bytes.clone();
        dialect.parse_mut(frame.link, &mut copy).unwrap().update(Reth::va, !reth.va).unwrap();
        let changed = dialect.parse(frame.link, &copy).unwrap();
        assert!(changed.verify().is_good());
        let sides = [packet, changed].map(Sections::from);
        let ignore = Ignore::in_dialect(dialect, &["reth.va"]).unwrap();
        assert!(!Diff::new(&sides[0], &sides[1], Ignore::default()).is_empty());
        assert!(Diff::new(&sides[0], &sides[1], ignore).is_empty());
    }

    let fault = *u.choose(&[Fault::Cut, Fault::LyingLength, Fault::BadPad, Fault::BadIcrc])?;
    let faulty = generator.frame_with(fault, u)?;
    let packet = dialect.parse(faulty.link, &faulty.bytes).unwrap();
    let verdict = packet.verify().verdict();
    assert!(verdict != Verdict::Good && (fault != Fault::Cut || verdict == Verdict::Cut));
    is_tiled(&packet);

    let mut mutated = frame.bytes;
    let (at, new): (usize, u8) = (u.choose_index(mutated.len())?, u.arbitrary()?);
    let size = mutated.len();
    let size = mutate_in(dialect, frame.link, &mut mutated, size, size, |bytes, size, _| {
        bytes[at] = new;
        size
    });
    for link in [Link::Ethernet, Link::InfiniBand, Link::Bth] {
        dialect.parse(link, &mutated[..size]).iter().for_each(is_tiled);
    }
    Ok(())
}

fn describe(u: &mut Unstructured<'_>) -> Result<(OwnedDialect, Vec<Header>)> {
    let (reserved, room) = *u.choose(&[(34, 6), (65, 7)])?;
    let width = u.int_in_range(1..=room)?;
    let offset = reserved + u.int_in_range(0..=room - width)?;
    let in_bth = |name: &str, offset, width| Key {
        name: format!("bth.{name}"),
        header: None,
        order: Order::Network,
        offset,
        width,
    };
    let mut keys = vec![in_bth("own", offset, width), in_bth("ack_req", 64, 1)];

    let mut headers = Vec::new();
    let reth_at = u.int_in_range(0..=7)?;
    for index in 0..u.int_in_range(1..=7)? {
        let key = u.choose(&keys)?.clone();
        let condition = match u.int_in_range(0..=2)? {
            0 => None,
            1 => Some((key, None)),
            _ => {
                let value = u.arbitrary::<u64>()? >> (64 - key.width);
                Some((key, Some(value)))
            }
        };
        if index == reth_at {
            headers.push(Header { table: Reth::LAYOUT.into(), condition });
            continue;
        }
        let name = format!("t{index}");
        let order = *u.choose(&[Order::Network, Order::LittleEndian, Order::DwordLsbFirst])?;
        let bits = 32 * u.int_in_range(1..=4)?;
        let width = u.int_in_range(1..=bits.min(64))?;
        let offset = u.int_in_range(0..=bits - width)?;
        let filler = |from: u32, to: u32| {
            (from..to).step_by(32).map(move |at| Field::reserved(at, (to - at).min(32)))
        };
        let rows = filler(0, offset).chain([Field::new("key", offset, width)]);
        let rows = Vec::from_iter(rows.chain(filler(offset + width, bits)));
        let table =
            OwnedLayout::from(&Layout::new(&name, bits as usize / 8, order, &rows).unwrap());
        keys.push(Key { name: format!("{name}.key"), header: Some(index), order, offset, width });
        headers.push(Header { table, condition });
    }

    let texts = Vec::from_iter(headers.iter().map(|header| match header.condition.as_ref()? {
        (key, Some(value)) => Some(format!("{}={value:#x}", key.name)),
        (key, None) => Some(key.name.clone()),
    }));
    let list = headers.iter().zip(&texts).map(|(it, text)| (it.table.layout(), text.as_deref()));
    let list = Vec::from_iter(list);
    let definitions = OPCODES.map(|(opcode, like)| Definition::new(opcode, &list).like(like));
    let dialect =
        OwnedDialect::STANDARD.with_definitions(&[Field::new("own", offset, width)], &definitions);
    Ok((dialect.unwrap(), headers))
}

/// Gives for each header whether the packet has it.
fn is_where_the_walk_says(headers: &[Header], packet: &Packet<'_>) -> Vec<bool> {
    let mut sections = Sections::from(*packet).iter().skip_while(|it| it.name() != "bth");
    let bth = sections.next().unwrap().offset();
    let mut at = bth + Bth::SIZE;
    let mut starts: Vec<Option<usize>> = Vec::new();
    for Header { table, condition } in headers {
        let holds = condition.as_ref().is_none_or(|(key, value)| {
            key.header.map_or(Some(bth), |index| starts[index]).is_some_and(|start| {
                let found =
                    model::get(key.order, &packet.as_bytes()[start..], key.offset, key.width);
                value.map_or(found != 0, |value| found == value)
            })
        });
        starts.push(holds.then_some(at));
        if holds {
            let section = sections.next().unwrap();
            assert_eq!((section.name(), section.offset()), (table.layout().name(), at));
            at += table.layout().size();
        }
    }
    assert_eq!(packet.payload(), &packet.as_bytes()[at..][..packet.payload().len()]);
    assert!(sections.all(|section| section.layout().is_none()));
    starts.iter().map(Option::is_some).collect()
}

/// A builder that is given every field of the packet from its BTH on.
fn rebuilt<'d>(dialect: DialectRef<'d>, packet: &Packet<'_>) -> BuilderIn<'d> {
    let start = dialect.builder(&packet.envelope().unwrap(), packet.header().unwrap());
    let sections = Sections::from(*packet).iter().skip_while(|it| it.name() != "bth").skip(1);
    let mut builder = start.unwrap().with_defaults();
    for section in sections {
        for field in section.fields() {
            let name = field.field().to_string();
            builder = builder.set_by_name(section.name(), &name, field.value()).unwrap();
        }
    }
    builder
}

fn is_tiled(packet: &Packet<'_>) {
    let sections = Sections::from(*packet).iter().filter(|section| !section.is_in_payload());
    assert_eq!(Vec::from_iter(sections.map(|it| it.bytes())).concat(), packet.as_bytes());
    for field in inspect::fields(packet) {
        assert_eq!(field.name().find(packet), Some(field));
    }
}
