//! Nested tables, arrays, signed and wide integers, values in two parts, and values to start from.
//! The expected bytes are worked out by hand from the rows.

use std::string::{String, ToString};
use std::vec::Vec;

use super::{Layout, Table};
use crate::header::Mac;

crate::codes! {
    struct Verb(u8) { SEND = 2 }
}

crate::layout! {
    struct Entry as "entry": 2 bytes, Network {
        _          = 0, 1;
        verb: Verb = 1, 3 => Verb::SEND;
        delta: i16 = 4, 12;
    }

    struct Ring as "ring": 32 bytes, Network {
        version: u8       = 0, 4 => 4;
        lanes: [u8; 3]    = 4, 12, Decimal;
        head: Entry       = 16, 16;
        queue: [Entry; 2] = 32, 32;
        addr: u64         = 64, 8;
        sizes: [u16; 2]   = 72, 24, Hex;
        ..addr.lo         = 96, 32;
        peers: [Mac; 1]   = 128, 48;
        key: u128         = 176, 80;
    }

    struct Little as "little": 16 bytes, LittleEndian {
        offset: i32      = 0, 4;
        wide: u128       = 4, 100;
        bits: [bool; 4]  = 104, 4;
        ..offset.hi      = 108, 4;
        grid: [[i8; 2]; 2] = 112, 16;
    }

    struct Dwords as "dwords": 20 bytes, DwordLsbFirst {
        bytes: [u8; 4]   = 0, 32, Hex;
        halves: [u16; 2] = 32, 32;
        wide: u128       = 64, 96;
    }

    struct Outer as "outer": 33 bytes, Network {
        _          = 0, 8;
        ring: Ring = 8, 256;
    }
}

const RING: Ring = Ring {
    lanes: [1, 2, 3],
    head: Entry { delta: -2, ..Entry::DEFAULT },
    queue: [Entry { delta: 0x7ff, ..Entry::ZERO }, Entry { delta: -0x800, ..Entry::DEFAULT }],
    addr: 0xab_0102_0304,
    sizes: [0x123, 0x456],
    peers: [Mac([9, 8, 7, 6, 5, 4])],
    key: 0x1112_1314_1516_1718_191a,
    ..Ring::DEFAULT
};

fn packed<H: Table>(table: H) -> Result<String, String> {
    let mut buf = [0x5a; 40];
    let len = table.pack(&mut buf).map_err(|error| error.to_string())?;
    assert_eq!((H::unpack(&buf), buf[len]), (Ok(table), 0x5a));
    Ok(buf[..len].iter().map(|byte| std::format!("{byte:02x}")).collect())
}

fn names(layout: &Layout<'_>) -> String {
    layout.fields().iter().map(ToString::to_string).collect::<Vec<_>>().join(" ")
}

#[test]
fn every_sort_of_row_packs_and_unpacks() {
    let expected = "41232ffe07ff2800ab123456010203040908070605041112131415161718191a";
    assert_eq!(packed(RING).unwrap(), expected);
    assert_eq!(packed(Outer { ring: RING, ..Outer::ZERO }).unwrap(), std::format!("00{expected}"));

    let (wide, grid) = (0xd_0c0b_0a09_0807_0605_0403_0201, [[-1, 1], [-8, 7]]);
    let little =
        Little { offset: -0x7e, wide, bits: [true, false, false, true], grid, ..Little::ZERO };
    assert_eq!(packed(little).unwrap(), "122030405060708090a0b0c0d0891f78");

    let wide = 0x0a0a_0a0a_0b0b_0b0b_0c0c_0c0c;
    let dwords = Dwords { bytes: [1, 2, 3, 4], halves: [0x1112, 0x2122], wide, ..Dwords::ZERO };
    assert_eq!(packed(dwords).unwrap(), "04030201212211120c0c0c0c0b0b0b0b0a0a0a0a");
}

#[test]
fn a_layout_lists_every_element_and_part() {
    assert_eq!(
        names(Ring::LAYOUT),
        "version lanes[0] lanes[1] lanes[2] reserved_16 head.verb head.delta reserved_32 queue[0].verb \
         queue[0].delta reserved_48 queue[1].verb queue[1].delta addr_hi sizes[0] sizes[1] addr_lo \
         peers[0] key"
    );
    assert_eq!(
        names(Little::LAYOUT),
        "offset_lo wide_lo wide_hi bits[0] bits[1] bits[2] bits[3] offset_hi grid[0][0] grid[0][1] \
         grid[1][0] grid[1][1]"
    );
    let mut buf = [0; Ring::SIZE];
    RING.pack(&mut buf).unwrap();
    let dump = Ring::LAYOUT.dump(&buf).unwrap().to_string();
    for line in [
        "ring.head.verb = SEND\nring.head.delta = -2\n",
        "ring.sizes[1] = 0x456\n",
        "ring.peers[0] = 09:08:07:06:05:04\nring.key = 0x1112131415161718191a\n",
    ] {
        assert!(dump.contains(line), "{dump}");
    }
}

#[test]
fn a_field_changes_in_place_and_leaves_its_neighbours() {
    let mut buf = [0xff; Ring::SIZE];
    let all_ones = Ring::unpack(&buf).unwrap();
    macro_rules! each {
        ($($field:ident)*) => {$(
            Ring::$field.set(&mut buf, RING.$field).unwrap();
            assert_eq!(Ring::unpack(&buf), Ok(Ring { $field: RING.$field, ..all_ones }));
            Ring::$field.set(&mut buf, all_ones.$field).unwrap();
        )*};
    }
    each!(lanes head queue addr sizes peers key);

    let mut buf = [0; Little::SIZE];
    Little::offset.set(&mut buf, -1).unwrap();
    Little::wide.set(&mut buf, 1 << 99).unwrap();
    assert_eq!(buf, [0x0f, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x80, 0xf0, 0, 0]);
}

#[test]
fn a_value_that_does_not_fit_is_named_in_full() {
    let far = Entry { delta: -0x801, ..Entry::ZERO };
    let outer = |ring| packed(Outer { ring, ..Outer::ZERO });
    for (result, message) in [
        (packed(far), "entry.delta: -2049 is not in the range from -2048 to 2047"),
        (packed(Entry { delta: 0x800, ..far }), "entry.delta: 2048 is not in the range"),
        (
            packed(Ring { lanes: [0, 0, 16], ..RING }),
            "ring.lanes[2]: 16 (0x10) does not fit in 4 bits",
        ),
        (
            packed(Ring { addr: 1 << 40, ..RING }),
            "ring.addr: 1099511627776 (0x10000000000) does not fit in 40",
        ),
        (
            packed(Ring { key: 1 << 80, ..RING }),
            "ring.key: a value of 81 bits does not fit in 80 bits",
        ),
        (outer(Ring { queue: [Entry::ZERO, far], ..RING }), "outer.ring.queue[1].delta: -2049"),
        (outer(Ring { addr: 1 << 40, ..RING }), "outer.ring.addr_hi: "),
        (packed(Little { offset: 128, ..Little::ZERO }), "little.offset: 128 is not in the range"),
    ] {
        assert!(result.as_ref().is_err_and(|error| error.starts_with(message)), "{result:?}");
    }
}

#[test]
fn the_default_has_the_values_to_start_from_and_zero_has_none() {
    assert!(packed(Ring::default()).unwrap().starts_with("40002000200020000000"));
    assert_eq!(packed(Ring::ZERO).unwrap(), "00".repeat(Ring::SIZE));
}

#[test]
fn a_value_of_128_bits_can_be_in_two_parts() {
    crate::layout! {
        struct Split as "split": 17 bytes, Network {
            key: u128 = 0, 64;
            tag: u8   = 64, 8;
            ..key.lo  = 72, 64;
        }
    }
    let split =
        Split { key: 0x0102_0304_0506_0708_1112_1314_1516_1718, tag: 0xff, ..Split::default() };
    let bytes = [1, 2, 3, 4, 5, 6, 7, 8, 0xff, 0x11, 0x12, 0x13, 0x14, 0x15, 0x16, 0x17, 0x18];
    let mut buf = [0; 17];
    split.pack(&mut buf).unwrap();
    assert_eq!((buf, Split::unpack(&bytes)), (bytes, Ok(split)));
}

#[test]
fn an_integer_above_64_bits_is_listed_as_bytes_or_as_two_rows() {
    crate::layout! {
        struct Unaligned as "unaligned": 46 bytes, Network {
            r#type: u8       = 0, 4;
            odd: u128        = 4, 72;
            _                = 76, 4;
            short: u128      = 80, 68;
            _                = 148, 4;
            whole: u128      = 152, 72;
            pair: [u128; 2]  = 224, 144;
        }
    }
    let rows = |layout: &Layout<'_>| {
        let row = |row: &super::Field<'_>| std::format!("{row}@{}+{}", row.offset(), row.width());
        layout.fields().iter().map(row).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(
        rows(Unaligned::LAYOUT),
        "type@0+4 odd_hi@4+8 odd_lo@12+64 reserved_76@76+4 short_hi@80+4 short_lo@84+64 \
         reserved_148@148+4 whole@152+72 pair[0]@224+72 pair[1]@296+72"
    );
    assert!(rows(Little::LAYOUT).contains(" wide_lo@4+64 wide_hi@68+36 "));
    assert!(rows(Dwords::LAYOUT).ends_with(" halves[1]@48+16 wide_lo@64+64 wide_hi@128+32"));
}

#[test]
fn an_element_is_named_by_its_index_in_decimal() {
    crate::layout! {
        struct Many as "many": 13 bytes, Network {
            bit: [bool; 104] = 0, 104;
        }
    }
    for (index, row) in Many::LAYOUT.fields().iter().enumerate() {
        assert_eq!(row.to_string(), std::format!("bit[{index}]"));
    }
}

#[test]
fn reserved_bits_of_any_width_are_kept() {
    crate::layout! {
        struct Gaps as "gaps": 22 bytes, LittleEndian {
            _        = 0, 3;
            _        = 3, 64;
            used: u8 = 67, 5;
            _        = 72, 80;
            _        = 152, 24;
        }
    }
    let (bytes, mut buf): ([u8; 22], _) = (core::array::from_fn(|at| 0xf1 - at as u8), [0; 22]);
    Gaps::unpack(&bytes).unwrap().pack(&mut buf).unwrap();
    assert_eq!(buf, bytes);
}

#[test]
fn a_row_is_shown_by_its_width_unless_it_says_otherwise() {
    use super::{Field, Format, Value};
    let format = |width| Field::new("row", 0, width).format();
    let expected = [Format::Decimal, Format::Hex, Format::Hex, Format::Bytes];
    assert_eq!([16, 17, 64, 72].map(format), expected);
    let shown = |int| Field::new("row", 0, 32).display(Value::Int(int)).to_string();
    assert_eq!([9, 10].map(shown), ["9", "0xa"]);
    // An element of 12 bits is decimal, though its type of 32 bits would be hex.
    assert_eq!(Field::of::<u32>("row", 0, 32).placed(0, 12).format(), Format::Decimal);
    let values = [Value::Int(0), Value::Int(1), Value::Bytes(&[0, 0]), Value::Bytes(&[0, 1])];
    assert_eq!(values.map(|value| value.is_zero()), [true, false, true, false]);
}

#[test]
fn flags_are_named_only_when_all_their_bits_are_set() {
    let names = &[(0, "NONE"), (1, "A"), (6, "BC")];
    let shown = |value| super::display_with(move |f| super::value::write_flags(f, value, names));
    let shown = [0, 1, 2, 7, 0x13].map(|value| shown(value).to_string());
    assert_eq!(shown, ["0", "A", "0x2", "A|BC", "A|0x12"]);
}
