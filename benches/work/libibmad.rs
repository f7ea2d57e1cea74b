//! A table that is made at run time, beside libibmad's fields, on PortInfo.

use std::ffi::{CStr, c_char, c_int};
use std::hint::black_box;

use ibpack::mad::PortInfo;
use ibpack::table::{Field, Layout, Order, Value};
use libloading::Library;

use super::{Work, frames};

/// The fields from the M_Key through MaxCreditHint, which both list in the same order.
const FIELDS: usize = 46;
const THEIRS: &str = "libibmad";

/// `mad_decode_field` or `mad_encode_field`. The value is 32 bits wide, or 64 if the field is.
type Codec = unsafe extern "C" fn(*mut u8, c_int, *mut u64);
type FieldName = unsafe extern "C" fn(c_int) -> *const c_char;

/// Both directions, or nothing if libibmad is not installed.
pub fn work() -> Option<[Work; 2]> {
    // SAFETY: The signatures are those of <infiniband/mad.h>, and the library is never unloaded.
    let (decode, encode, name) = unsafe {
        let library = Box::leak(Box::new(Library::new("libibmad.so.5").ok()?));
        let codec = |name: &str| *library.get::<Codec>(name.as_bytes()).unwrap();
        (
            codec("mad_decode_field"),
            codec("mad_encode_field"),
            *library.get::<FieldName>(b"mad_field_name").unwrap(),
        )
    };
    // SAFETY: The library has several hundred fields, and PortInfo is among the first hundred.
    let first = (1..100).find(|&field| unsafe { CStr::from_ptr(name(field)) } == c"Mkey").unwrap();
    // SAFETY: Each of these fields lies within PortInfo. On a little-endian host either width of
    // value starts a `u64`, and decoding does not write to the table.
    let theirs = move |codec: Codec, table: *mut u8, values: &mut [u64; FIELDS]| unsafe {
        values.iter_mut().zip(first..).for_each(|(value, field)| codec(table, field, value));
    };

    let rows = PortInfo::LAYOUT.fields().iter();
    let rows = rows.map(|row| Field::new(format!("its_{row}").leak(), row.offset(), row.width()));
    let layout =
        Layout::new("port_info", PortInfo::SIZE, Order::Network, Vec::from_iter(rows).leak());
    let layout = black_box(layout.unwrap());
    let named = (0..).zip(PortInfo::LAYOUT.fields()).filter(|(_, row)| row.name().is_some());
    let rows = &*Vec::from_iter(named.map(|(row, _)| row).take(FIELDS)).leak();

    let tables = frames(|random| random.bytes(PortInfo::SIZE));
    let mut all = Vec::from_iter(tables.iter().map(|table| {
        let mut values = [0; FIELDS];
        theirs(decode, table.as_ptr().cast_mut(), &mut values);
        let ours = rows.iter().map(|&row| layout.get(row, table).unwrap());
        assert!(ours.eq(values.map(Value::Int)), "libibmad reads PortInfo otherwise");
        let (mut by_us, mut by_them) = ([0; PortInfo::SIZE], [0; PortInfo::SIZE]);
        theirs(encode, by_them.as_mut_ptr(), &mut values);
        rows.iter()
            .zip(values)
            .for_each(|(&row, int)| layout.set(row, &mut by_us, Value::Int(int)).unwrap());
        assert_eq!(by_us, by_them);
        values
    }));
    let ints = all.clone();
    let whole = Vec::from_iter(
        tables.iter().map(|table| Vec::from_iter(layout.values(table).unwrap().map(|it| it.1))),
    );

    let (mut decoded, mut got, mut unpacked) =
        ([0; FIELDS], [Value::Int(0); FIELDS], whole[0].clone());
    let read = Work::new("read PortInfo")
        .with(THEIRS, move || {
            tables.iter().for_each(|table| {
                theirs(decode, table.as_ptr().cast_mut(), black_box(&mut decoded))
            });
        })
        .with("get for each field", move || {
            for table in tables {
                let values = black_box(&mut got).iter_mut();
                values.zip(rows).for_each(|(value, &row)| *value = layout.get(row, table).unwrap());
            }
        })
        .with("unpack", move || {
            tables.iter().for_each(|table| layout.unpack(table, black_box(&mut unpacked)).unwrap());
        })
        .compare("get for each field", THEIRS, Some(0.5), None)
        .compare("unpack", THEIRS, Some(0.5), None);

    let [mut encoded, mut set, mut packed] = [[0; PortInfo::SIZE]; 3];
    let write = Work::new("write PortInfo")
        .with(THEIRS, move || {
            all.iter_mut()
                .for_each(|values| theirs(encode, black_box(&mut encoded).as_mut_ptr(), values));
        })
        .with("set for each field", move || {
            for values in &ints {
                let table = black_box(&mut set[..]);
                rows.iter()
                    .zip(values)
                    .for_each(|(&row, &int)| layout.set(row, table, Value::Int(int)).unwrap());
            }
        })
        .with("pack", move || {
            whole
                .iter()
                .for_each(|values| _ = layout.pack(values, black_box(&mut packed[..])).unwrap());
        })
        .compare("set for each field", THEIRS, Some(0.85), Some(0.5))
        .compare("pack", THEIRS, Some(0.5), None);
    Some([read, write])
}
