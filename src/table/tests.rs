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
