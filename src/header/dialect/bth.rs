//! The BTH's table as a dialect has it: with names for its opcodes, and for some reserved bits.

use super::definition::Definition;
use super::refusal::Refusal;
use crate::ErrorKind;
use crate::header::Bth;
use crate::table::{Field, Layout, Order, Table, is_free, same, same_in_any_case};

const BTH: &&str = Bth::LAYOUT.name_ref();

/// The codes of a dialect's `bth.opcode`.
#[derive(Debug)]
pub struct OpcodeNames<'a> {
    codes: [(u64, &'a str); 256],
    len: usize,
}

impl<'a> OpcodeNames<'a> {
    /// Those of the table `base`, and then those that the definitions give.
    pub const fn new(
        base: &Layout<'a>,
        mut definitions: &'a [Definition<'a>],
    ) -> Result<Self, Refusal<'a>> {
        let mut names = [None; 256];
        let mut old = if let [opcode, ..] = base.fields() { opcode.code_list() } else { &[] };
        while let [(code, name), rest @ ..] = old {
            names[*code as u8 as usize] = Some(*name);
            old = rest;
        }
        while let [definition, rest @ ..] = definitions {
            if let Some(name) = &definition.name {
                names[definition.opcode.0 as usize] = None;
                if is_among(name, &names) {
                    return Err(Refusal::new(ErrorKind::OpcodeNameTaken, name));
                }
                names[definition.opcode.0 as usize] = Some(*name);
            }
            definitions = rest;
        }
        let mut all = Self { codes: [(0, ""); 256], len: 0 };
        let mut code = 0;
        while code < names.len() {
            if let Some(name) = names[code] {
                all.codes[all.len] = (code as u64, name);
                all.len += 1;
            }
            code += 1;
        }
        Ok(all)
    }
}

const fn is_among(name: &str, mut names: &[Option<&str>]) -> bool {
    while let [other, rest @ ..] = names {
        if matches!(other, Some(other) if same_in_any_case(other, name)) {
            return true;
        }
        names = rest;
    }
    false
}

/// As many rows as there are if each reserved bit has one.
const MOST_ROWS: usize = {
    let mut rows = Bth::LAYOUT.fields();
    let mut count = 0;
    while let [row, rest @ ..] = rows {
        count += if row.name().is_some() { 1 } else { row.width() as usize };
        rows = rest;
    }
    count
};

/// The rows of a dialect's BTH.
#[derive(Debug)]
pub struct BthRows<'a> {
    rows: [Field<'a>; MOST_ROWS],
    len: usize,
}

impl<'a> BthRows<'a> {
    /// Those of the table `base`, with these opcodes and with `fields` in the place of reserved bits.
    /// Reserved rows among the `fields` play no part.
    pub const fn new(
        base: &Layout<'a>,
        mut fields: &'a [Field<'a>],
        opcodes: &'a OpcodeNames<'a>,
    ) -> Result<Self, Refusal<'a>> {
        let mut all = Self { rows: [Field::reserved(0, 1); MOST_ROWS], len: 0 };
        while all.len < base.fields().len() {
            all.rows[all.len] = base.fields()[all.len];
            all.len += 1;
        }
        let codes = opcodes.codes.split_at(opcodes.len).0;
        all.rows[0] = all.rows[0].described(all.rows[0].format(), codes);
        while let [field, rest @ ..] = fields {
            if field.name().is_some()
                && let Err(kind) = all.name(field)
            {
                return Err(Refusal::new(kind, BTH).in_field(field.name_ref()));
            }
            fields = rest;
        }
        Ok(all)
    }

    /// The same with the named rows of a table that is laid over the BTH.
    pub const fn overlaid(
        base: &Layout<'a>,
        overlay: &'a Layout<'a>,
        opcodes: &'a OpcodeNames<'a>,
    ) -> Result<Self, Refusal<'a>> {
        let is_bth = same(overlay.name(), BTH) && overlay.size() == Bth::SIZE;
        if !is_bth || !matches!(overlay.order(), Order::Network) {
            return Err(Refusal::new(ErrorKind::NotOverBth, overlay.name_ref()));
        }
        Self::new(base, overlay.fields(), opcodes)
    }

    /// Cuts a field out of the reserved row that holds it.
    const fn name(&mut self, field: &Field<'a>) -> Result<(), ErrorKind> {
        let (start, end) = (field.offset(), field.offset().saturating_add(field.width()));
        let old = Self { ..*self };
        let mut is_placed = false;
        let mut index = 0;
        self.len = 0;
        while index < old.len {
            let row = &old.rows[index];
            let row_end = row.offset() + row.width();
            match row.name() {
                Some(name) if same(name, field.name_ref()) || !is_free(field.name_ref()) => {
                    return Err(ErrorKind::BadName);
                }
                None if row.offset() <= start && start < end && end <= row_end => {
                    self.push(Field::reserved(row.offset(), start - row.offset()));
                    self.push(*field);
                    self.push(Field::reserved(end, row_end - end));
                    is_placed = true;
                }
                _ => self.push(*row),
            }
            index += 1;
        }
        if is_placed { Ok(()) } else { Err(ErrorKind::NotReserved) }
    }

    const fn push(&mut self, row: Field<'a>) {
        if row.width() > 0 {
            self.rows[self.len] = row;
            self.len += 1;
        }
    }

    /// The table.
    pub const fn layout(&self) -> Layout<'_> {
        Layout::compiled(BTH, Bth::SIZE, Order::Network, self.rows.split_at(self.len).0)
            .with_defaults(true, |buf| Bth::DEFAULT.pack(buf))
            .documented_as(Bth::LAYOUT)
    }
}

/// A table over the BTH that names nothing.
pub const NO_OVERLAY: &Layout<'_> = &Layout::compiled(BTH, Bth::SIZE, Order::Network, &[]);
