//! Compiled and run-time tables.

use arbitrary::{Result, Unstructured};
use ibpack::ErrorKind;
use ibpack::table::{Field, Layout, Order, Table, Value};

use crate::oracle::model;

/// Any bytes survive unpack then pack, on the compiled path and on the run-time one.
pub fn round_trip<H: Table>(input: &[u8]) {
    let bytes: Vec<u8> = input.iter().copied().chain([0xa5]).cycle().take(H::SIZE).collect();
    let mut packed = vec![0x5a; H::SIZE + 1];
    assert_eq!(H::unpack(&bytes).unwrap().pack(&mut packed), Ok(H::SIZE));
    assert_eq!((&packed[..H::SIZE], packed[H::SIZE]), (&bytes[..], 0x5a), "{}", H::LAYOUT.name());
    assert_eq!(H::unpack(&bytes[1..]).unwrap_err().kind(), ErrorKind::ShortBuffer);
    agrees_with_model(H::LAYOUT, &bytes);
}

macro_rules! round_trips {
    ($($module:tt $($Table:ident)*;)*) => {
        pub const ROUND_TRIPS: &[fn(&[u8])] = &[$($(round_trips!(@one $module $Table),)*)*];
    };
    (@one ($($module:tt)*) $Table:ident) => { round_trip::<ibpack::$($module)*::$Table> };
}
ibpack::__all_tables!(round_trips);

pub fn any_table(input: &[u8]) {
    if let Some((&choice, bytes)) = input.split_first() {
        ROUND_TRIPS[usize::from(choice) % ROUND_TRIPS.len()](bytes);
    }
}

fn agrees_with_model(layout: &Layout<'_>, bytes: &[u8]) {
    let mut values = vec![Value::default(); layout.fields().len()];
    layout.unpack(bytes, &mut values).unwrap();
    for (row, (field, &value)) in layout.fields().iter().zip(&values).enumerate() {
        let (offset, width) = (field.offset(), field.width());
        let expected = if field.is_bytes() {
            Value::Bytes(&bytes[offset as usize / 8..][..width as usize / 8])
        } else {
            Value::Int(model::get(layout.order(), bytes, offset, width))
        };
        assert_eq!(
            (value, layout.get(row, bytes)),
            (expected, Ok(expected)),
            "{}.{field}",
            layout.name()
        );
    }
    let mut packed = vec![0x5a; bytes.len() + 1];
    assert_eq!(layout.pack(&values, &mut packed), Ok(bytes.len()));
    assert_eq!((&packed[..bytes.len()], packed[bytes.len()]), (bytes, 0x5a));
}

/// A table made at run time reads and writes the bits that the model does.
pub fn run_time_layout(input: &[u8]) {
    let _ = random_layout(&mut Unstructured::new(input));
}

fn random_layout(u: &mut Unstructured<'_>) -> Result<()> {
    let order = *u.choose(&[Order::Network, Order::LittleEndian, Order::DwordLsbFirst])?;
    let alignment = if order == Order::DwordLsbFirst { 32 } else { 8 };
    let names: Vec<String> = (0..24).map(|row| format!("f{row}")).collect();
    let (mut rows, mut end) = (Vec::new(), 0_u32);
    for name in &names[..u.int_in_range(1..=names.len())?] {
        if end % alignment != 0 && u.ratio(1, 4)? {
            let width = end.next_multiple_of(*u.choose(&[alignment, 64])?) - end;
            rows.push(Field::reserved(end, width));
            end += width;
        }
        if end % alignment == 0 && u.ratio(1, 3)? {
            let addresses = [
                Field::of::<[u8; 1]>(name, end, 8),
                Field::of::<[u8; 4]>(name, end, 32),
                Field::of::<[u8; 6]>(name, end, 48),
                Field::of::<[u8; 8]>(name, end, 64),
                Field::of::<[u8; 16]>(name, end, 128),
            ];
            let address = *u.choose(&addresses)?;
            if address.width() % alignment == 0 {
                rows.push(address);
                end += address.width();
                continue;
            }
        }
        let wide = end % alignment == 0 && u.ratio(1, 8)?;
        let width =
            if wide { 64 + alignment * u.int_in_range(1..=8)? } else { u.int_in_range(1..=64)? };
        rows.push(if u.ratio(1, 5)? {
            Field::reserved(end, width)
        } else {
            Field::new(name, end, width)
        });
        end += width;
    }
    if end % alignment != 0 {
        rows.push(Field::reserved(end, alignment - end % alignment));
    }
    let size = end.next_multiple_of(alignment) as usize / 8;
    let layout = Layout::new("random", size, order, &rows).unwrap();
    let (row, value): (usize, u64) = (u.choose_index(rows.len())?, u.arbitrary()?);
    let mut bytes = vec![0; size];
    u.fill_buffer(&mut bytes)?;
    agrees_with_model(&layout, &bytes);
    assert!(layout.diagram().to_string().lines().count() >= 5);

    let (offset, width) = (rows[row].offset(), rows[row].width());
    if !rows[row].is_bytes() {
        let (fitting, mut expected) = (value >> (64 - width), bytes.clone());
        assert_eq!(
            layout.set(row, &mut bytes.clone(), Value::Int(value)).is_ok(),
            width == 64 || value >> width == 0
        );
        layout.set(row, &mut bytes, Value::Int(fitting)).unwrap();
        model::set(order, &mut expected, offset, width, fitting);
        assert_eq!(bytes, expected);
    }

    // Any other place for a row breaks the table.
    let moved = u.arbitrary()?;
    rows[row] = Field::new("moved", moved, width);
    assert_eq!(
        Layout::new("random", size, order, &rows).err().and_then(|error| error.row()),
        (moved != offset).then_some(row)
    );
    Ok(())
}
