//! The forms in which bytes are written. Each is a small grammar that knows no other, and no packet.

mod array;
mod bare;
mod beats;
pub(super) mod dump;
mod grammar;
mod heading;
mod memory;
mod string;

pub(super) use grammar::Form;

/// A token goes to the first of these that takes it.
pub(super) fn all() -> [Box<dyn Form>; 6] {
    [
        Box::<array::Arrays>::default(),
        Box::<beats::Beats>::default(),
        Box::<memory::Addresses>::default(),
        Box::<string::Strings>::default(),
        Box::<dump::Dump>::default(),
        Box::<bare::Bare>::default(),
    ]
}
