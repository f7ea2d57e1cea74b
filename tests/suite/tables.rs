//! The table engine, as another crate uses it.

use ibpack::header::{Bth, Deth, Mac};
use ibpack::table::{Field, Layout, Order, Table, Value};
use ibpack::{Error, ErrorKind, codes, flags, inspect, layout};

use crate::oracle::model;
use crate::support::*;

codes! {
    struct Verb(u8) { NOP = 0, SEND = 10 }
}

flags! {
    struct Access(u8) { READ = 1, WRITE = 2 }
}

/// The same awkward rows in each order: 64 bits across nine bytes, and runs that end mid-word.
macro_rules! awkward {
    ($($Table:ident $order:ident),*) => {$(
        layout! {
            struct $Table: 44 bytes, $order {
                flag: bool     = 0, 1;
                r#type: Verb   = 1, 4;
                wide: u64      = 5, 64;
                _              = 69, 33;
                odd: u32       = 102, 23;
                access: Access = 125, 3;
                name: [u8; 4]  = 128, 32, Text;
                forty: u64     = 160, 40;
                last: u32      = 200, 24;
                _              = 224, 96;
                end: u32       = 320, 32;
            }
        }
    )*};
}
awkward!(Big Network, Little LittleEndian, Dwords DwordLsbFirst);

macro_rules! agrees_with_the_model {
    ($Table:ident) => {
        let (order, bytes) = ($Table::LAYOUT.order(), distinct_bytes(1, 44));
        let table = $Table::unpack(&bytes).unwrap();
        let got = [
            table.flag.into(),
            table.r#type.0.into(),
            table.wide,
            table.odd.into(),
            table.forty,
            table.last.into(),
        ];
        let rows = [(0, 1), (1, 4), (5, 64), (102, 23), (160, 40), (200, 24)];
        assert_eq!(got, rows.map(|(offset, width)| model::get(order, &bytes, offset, width)));
        assert_eq!((&table.name[..], packed(table)), (&bytes[16..20], bytes.clone()));

        let (mut ours, mut expected) = (bytes.clone(), bytes);
        $Table::wide.set(&mut ours, 0x0123_4567_89ab_cdef).unwrap();
        $Table::odd.set(&mut ours, 0x5a_5a5a).unwrap();
        $Table::forty.set(&mut ours, 0xa1_a2a3_a4a5).unwrap();
        for (offset, width, value) in
            [(5, 64, 0x0123_4567_89ab_cdef), (102, 23, 0x5a_5a5a), (160, 40, 0xa1_a2a3_a4a5)]
        {
            model::set(order, &mut expected, offset, width, value);
        }
        assert_eq!((&ours, $Table::odd.get(&ours)), (&expected, Ok(0x5a_5a5a)));
    };
}

#[test]
fn each_order_agrees_with_the_bit_by_bit_model() {
    agrees_with_the_model!(Big);
    agrees_with_the_model!(Little);
    agrees_with_the_model!(Dwords);
}

#[test]
fn the_first_row_lands_where_each_order_says() {
    assert_eq!(packed(Big { flag: true, ..Default::default() })[..4], [0x80, 0, 0, 0]);
    assert_eq!(packed(Little { flag: true, ..Default::default() })[..4], [1, 0, 0, 0]);
    assert_eq!(packed(Dwords { flag: true, ..Default::default() })[..4], [0, 0, 0, 1]);
}

/// `Debug` is the one view of a struct's own fields that every table has.
fn struct_equals_run_time_values<H: Table>() {
    let bytes = distinct_bytes(2, H::SIZE);
    let debug = format!("{:?}", H::unpack(&bytes).unwrap());
    let mut rest = &debug[..];
    for (field, value) in
        H::LAYOUT.values(&bytes).unwrap().filter(|(field, _)| field.name().is_some())
    {
        let text = match value {
            Value::Int(int) if field.name().is_some_and(|name| name.ends_with(']')) => {
                int.to_string()
            }
            Value::Int(int) if field.codes().next().is_none() && field.width() == 1 => {
                format!(": {}", int == 1)
            }
            Value::Int(int) if field.format() == ibpack::table::Format::Signed => {
                format!(": {}", field.signed(int))
            }
            Value::Int(int) if field.codes().next().is_none() => format!(": {int}"),
            Value::Bytes(bytes)
                if matches!(
                    field.format(),
                    ibpack::table::Format::Bytes | ibpack::table::Format::Text
                ) =>
            {
                format!(": {bytes:?}")
            }
            _ => field.display(value).to_string(),
        };
        rest = rest
            .split_once(&text)
            .unwrap_or_else(|| panic!("{}.{field} is not {text}", H::LAYOUT.name()))
            .1;
    }
}

#[test]
fn compiled_and_run_time_paths_read_the_same_values() {
    macro_rules! each {
        ($($module:tt $($Table:ident)*;)*) => { $($(each!(@one $module $Table);)*)* };
        (@one ($($module:tt)*) $Table:ident) => { struct_equals_run_time_values::<ibpack::$($module)*::$Table>() };
    }
    ibpack::__all_tables!(each);
}

#[test]
fn rows_are_where_the_field_lists_put_them() {
    let listed: Vec<Row> = ["wire-fields.tsv", "mad-fields.tsv"]
        .into_iter()
        .flat_map(|name| tsv(testdata(name)))
        .collect();
    for layout in
        inspect::layouts().filter(|layout| !layout.name().contains('.') && layout.name() != "tcp")
    {
        // Two elements of an array show where the others are.
        let is_listed =
            |name: &&str| !name.contains('[') || name.contains("[0]") || name.contains("[1]");
        let ours = layout.fields().iter().filter_map(|field| {
            Some(format!(
                "{} {} {}",
                field.name().filter(is_listed)?,
                field.offset(),
                field.width()
            ))
        });
        let theirs = listed.iter().filter(|row| row["layout"] == layout.name());
        let theirs = theirs.map(|row| format!("{} {} {}", row["field"], row["bit"], row["width"]));
        assert_eq!(ours.collect::<Vec<_>>(), theirs.collect::<Vec<_>>(), "{}", layout.name());
    }
    assert!(listed.iter().all(|row| inspect::layout(&row["layout"]).is_some()));
}

#[test]
fn a_failed_pack_names_the_field_and_writes_nothing() {
    let mut buf = [0xaa; 12];
    let error = Bth { dest_qp: 1, psn: 1 << 24, ..Default::default() }.pack(&mut buf).unwrap_err();
    assert_eq!(error.to_string(), "bth.psn: 16777216 (0x1000000) does not fit in 24 bits");
    assert_eq!(
        (error.kind(), error.header(), error.field(), error.offset()),
        (ErrorKind::TooWide, Some("bth"), Some("psn"), 9)
    );
    assert_error(Bth::default().pack(&mut buf[..11]), "bth: needs 12 bytes, but there are only 11");
    assert_error(Bth::pad_count.set(&mut buf, 4), "bth.pad_count: 4 (0x4) does not fit in 2 bits");
    assert_error(Deth::q_key.get(&buf[..7]), "deth: needs 8 bytes, but there are only 7");
    assert_error(
        Big { r#type: Verb(16), ..Default::default() }.pack(&mut [0; 44]),
        "Big.type: 16 (0x10) does not fit in 4 bits",
    );
    assert_eq!(buf, [0xaa; 12]);
    assert!(size_of::<Error>() <= 40);
}

#[test]
fn a_wrong_run_time_table_is_an_error_with_its_row() {
    use ErrorKind::*;
    let (a, network) = (Field::new("a", 0, 8), Order::Network);
    let cases = [
        (2, network, Field::new("b", 9, 7), Gap),
        (2, network, Field::new("b", 7, 9), Overlap),
        (3, network, Field::new("b", 8, 8), WrongTotal),
        (1, network, Field::new("b", 8, 0), WrongWidth),
        (3, network, Field::of::<u8>("b", 8, 16), WrongWidth),
        (5, network, Field::of::<Mac>("b", 8, 32), WrongWidth),
        (10, network, Field::new("b", 8, 65), Misaligned),
        (2, Order::DwordLsbFirst, Field::new("b", 8, 8), Misaligned),
        (2, network, Field::new("a", 8, 8), BadName),
        (2, network, Field::new("reserved_8", 8, 8), BadName),
        (usize::MAX, network, Field::new("b", 8, u32::MAX - 7), WrongTotal),
    ];
    for (size, order, second, kind) in cases {
        let error = Layout::new("t", size, order, &[a, second]).unwrap_err();
        assert_eq!((error.kind(), error.row()), (kind, Some(1)), "{second:?}");
    }
}

#[test]
fn a_run_time_table_refuses_values_that_do_not_suit_it() {
    let rows = [Field::new("low", 0, 8), Field::of::<Mac>("mac", 8, 48)];
    let (layout, mut buf) = (Layout::new("t", 7, Order::Network, &rows).unwrap(), [0xaa; 7]);
    let mut refusal = |values: &[Value<'_>]| {
        layout.explain(layout.pack(values, &mut buf).unwrap_err()).to_string()
    };
    let (one, mac) = (Value::Int(1), Value::Bytes(&[0; 6]));
    assert_eq!(refusal(&[one]), "t: has length 1, but must have 2");
    assert_eq!(refusal(&[Value::Int(256), mac]), "t.low: 256 (0x100) does not fit in 8 bits");
    assert_eq!(refusal(&[one, Value::Bytes(&[0; 5])]), "t.mac: has length 5, but must have 6");
    assert_eq!(
        refusal(&[one, Value::Int(0)]),
        "t.mac: an integer was given for bytes, or bytes for an integer"
    );
    assert_eq!(
        refusal(&[Value::Bytes(&[]), mac]),
        "t.low: an integer was given for bytes, or bytes for an integer"
    );
    assert_eq!(buf, [0; 7], "nothing half written is left");
    assert_error(layout.get(2, &buf), "row 2: there is no such field");
}

#[test]
fn a_dump_shows_names_escapes_text_and_reveals_reserved_bits() {
    let mut bytes = packed(Big {
        r#type: Verb::SEND,
        access: Access(5),
        name: *b"a\x1b\xff\0",
        ..Default::default()
    });
    bytes[9] = 1;
    let dump = Big::LAYOUT.dump(&bytes).unwrap().to_string();
    for line in [
        "Big.type = SEND",
        "Big.access = READ|0x4",
        r#"Big.name = "a\u{1b}\xff""#,
        "Big.reserved_69 = 0x400000",
    ] {
        assert!(dump.lines().any(|shown| shown == line), "{line} is not in\n{dump}");
    }
    assert!(!dump.contains("reserved_224"));
}

/// The update syntax inside a closure once crashed the compiler, whatever the table.
#[test]
#[allow(clippy::needless_update, reason = "the update must move every field")]
fn a_closure_can_update_any_table() {
    macro_rules! update_each {
        ($($module:tt $($Table:ident)*;)*) => { $($(update_each!(@one $module $Table);)*)* };
        (@one ($($module:tt)*) $Table:ident) => {{
            use ibpack::$($module)*::$Table as Each;
            let table = Each::unpack(&distinct_bytes(1, Each::SIZE)).unwrap();
            let copy = || Each { ..table };
            assert_eq!(copy(), table);
        }};
    }
    ibpack::__all_tables!(update_each);

    let (bth, own) = (Bth { dest_qp: 0x11, ..Default::default() }, Big::default());
    let numbered = [7, 8].map(|psn| Bth { psn, ..bth });
    assert_eq!(numbered.map(|bth| (bth.dest_qp, bth.psn)), [(0x11, 7), (0x11, 8)]);
    assert_eq!([3].map(|odd| Big { odd, ..own })[0].odd, 3);
}

#[test]
fn only_a_reserved_row_goes_by_its_offset() {
    assert_eq!(Bth::LAYOUT.row("reserved_34"), Some(8));
    assert_eq!(Bth::LAYOUT.row("reserved_32"), None);
    assert_eq!(inspect::layout("mlx5.init_seg").unwrap().row("reserved_180"), None);
}
