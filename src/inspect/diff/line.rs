//! The words for one difference.

use core::fmt;

use crate::header::part::PAYLOAD;
use crate::inspect::FieldNameIn;
use crate::inspect::name::Label;
use crate::packet::Problem;
use crate::table::{Format, Value};

/// Longer runs of bytes are shown by their first difference.
const SHOWN_WHOLE: usize = 16;

/// Pairs are the expected side and then the actual one.
#[derive(Clone)]
pub(crate) enum Line<'a> {
    Field(FieldNameIn<'a>, [Option<Value<'a>>; 2]),
    /// Two runs of bytes, and the first offset at which they differ.
    Run(Label<'a>, [&'a [u8]; 2], usize),
    /// A table on one side only, and whether that is the expected side.
    Presence(Label<'a>, bool),
    /// An excused checksum that has stopped being right.
    Wrong(Problem),
}

#[cfg(feature = "std")]
impl Line<'_> {
    /// The name, and the whole value of each side that has one.
    pub(crate) fn as_text(&self) -> (String, [Option<String>; 2]) {
        match *self {
            Self::Field(name, sides) => {
                (name.to_string(), sides.map(|side| Some(name.field().display(side?).to_string())))
            }
            Self::Run(label, sides, _) => (
                label.to_string(),
                sides.map(|side| (!side.is_empty()).then(|| Value::Bytes(side).to_string())),
            ),
            Self::Presence(label, expected) => {
                (label.to_string(), [expected, !expected].map(|has| has.then(|| "present".into())))
            }
            Self::Wrong(Problem { header, field, found, expected, .. }) => {
                let name = field.map_or(header.into(), |field| format!("{header}.{field}"));
                (name, [expected, found].map(|sum| Some(format!("{sum:#x}"))))
            }
        }
    }
}

impl fmt::Display for Line<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Field(name, [Some(Value::Bytes(old)), Some(Value::Bytes(new))])
                if name.field().format() == Format::Bytes && old.len() > SHOWN_WHOLE =>
            {
                let first = old.iter().zip(new).take_while(|(old, new)| old == new).count();
                write_first_difference(f, name, [old, new], first)
            }
            Self::Field(name, sides) => {
                write_sides(f, name, sides.map(|side| Some(name.field().display(side?))))
            }
            Self::Run(label, sides, first) => {
                if label.name == PAYLOAD || sides.iter().any(|side| side.len() > SHOWN_WHOLE) {
                    return write_first_difference(f, label, sides, first);
                }
                write_sides(
                    f,
                    label,
                    sides.map(|side| (!side.is_empty()).then_some(Value::Bytes(side))),
                )
            }
            Self::Presence(label, expected) => {
                write_sides(f, label, [expected, !expected].map(|has| has.then_some("present")))
            }
            Self::Wrong(problem) => write!(f, "{problem}: wrong for the actual packet"),
        }
    }
}

fn write_sides(
    f: &mut fmt::Formatter<'_>,
    name: impl fmt::Display,
    sides: [Option<impl fmt::Display>; 2],
) -> fmt::Result {
    write!(f, "{name}")?;
    sides.iter().zip([":", " ->"]).try_for_each(|(side, mark)| match side {
        Some(value) => write!(f, "{mark} {value}"),
        None => write!(f, "{mark} absent"),
    })
}

fn write_first_difference(
    f: &mut fmt::Formatter<'_>,
    name: impl fmt::Display,
    [old, new]: [&[u8]; 2],
    first: usize,
) -> fmt::Result {
    write!(f, "{name}: ")?;
    if old.len() != new.len() {
        write!(f, "{} -> {} bytes, ", old.len(), new.len())?;
    }
    let bytes = [old, new].map(|side| side.get(first..=first).map(Value::Bytes));
    write_sides(f, format_args!("first differs at offset {first}"), bytes)
}
