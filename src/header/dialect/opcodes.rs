//! What a dialect comes to for each opcode, so that a packet needs one look-up.

use super::condition::Test;
use super::definition::{Definition, Headers};
use super::refusal::Refusal;
use crate::ErrorKind;
use crate::header::opcode_info::{OpcodeInfo, STANDARD_OPCODES};
use crate::header::optional::Leeway;
use crate::header::slot::{MAX_EXTENSION_BYTES, MAX_EXTENSIONS};
use crate::header::{Bth, Dc, Opcode, Parts, Slot, Transport, part};
use crate::table::{Layout, same};

/// Opcodes that have the same conditions in the same places share them.
const MAX_CONDITIONS: usize = 128;
const WORD: usize = 4;

/// Which opcodes a list has given headers to so far.
pub(super) type Listed = [bool; 256];

#[derive(Clone, Copy)]
pub(super) struct Opcodes {
    infos: [OpcodeInfo; 256],
    tests: [Test; MAX_CONDITIONS],
    tests_used: usize,
}

impl Opcodes {
    pub(super) const fn standard() -> Self {
        Self { infos: STANDARD_OPCODES, tests: [Test::UNUSED; MAX_CONDITIONS], tests_used: 0 }
    }

    pub(super) const fn dc() -> Self {
        let mut all = Self::standard();
        let mut code = 0;
        while code < all.infos.len() {
            let (opcode, info) = (Opcode(code as u8), &mut all.infos[code]);
            if opcode.transport().0 == Transport::RD.0 && !info.is_reserved() {
                let in_rc = Transport::RC.opcode(opcode).info();
                *info = info.redefined().followed_by(Slot::Own, Dc::SIZE, 0);
                let mut slots = Slot::EXTENSIONS;
                while let [slot, rest @ ..] = slots {
                    if in_rc.offset(*slot).is_some() {
                        *info = info.followed_by(*slot, slot.size(), 0);
                    }
                    slots = rest;
                }
            }
            code += 1;
        }
        all
    }

    #[inline]
    pub(super) const fn info(&self, opcode: Opcode) -> &OpcodeInfo {
        &self.infos[opcode.0 as usize]
    }

    #[inline]
    pub(super) fn tests(&self, opcode: Opcode) -> &[Test] {
        let OpcodeInfo { first_test, tests, .. } = *self.info(opcode);
        let first = usize::from(first_test);
        self.tests.get(first..first + usize::from(tests)).unwrap_or_default()
    }

    #[inline]
    pub(super) const fn has_conditions(&self) -> bool {
        self.tests_used != 0
    }

    pub(super) const fn define<'a>(
        &mut self,
        bth: &Layout<'_>,
        mut definitions: &'a [Definition<'a>],
    ) -> Result<(), Refusal<'a>> {
        let mut listed = [false; 256];
        while let [definition, rest @ ..] = definitions {
            let opcode = definition.opcode;
            let info = &mut self.infos[opcode.0 as usize];
            match definition.like {
                Some(like) if like.info().is_standard() => *info = like.info().redefined(),
                Some(like) => return refuse(ErrorKind::Unsupported, &"like", like.0 as usize, 0),
                None => {}
            }
            if let Some(payload) = definition.payload {
                *info = info.with_payload(payload);
            }
            let headers = Headers::Conditional(definition.headers);
            if let Err(refusal) = self.list(opcode, headers, &mut listed) {
                return Err(refusal);
            }
            if let Err(refusal) = self.add_conditions(bth, definition) {
                return Err(refusal);
            }
            definitions = rest;
        }
        Ok(())
    }

    /// Gives an opcode these headers, unless it has been `listed` already.
    pub(super) const fn list<'a>(
        &mut self,
        opcode: Opcode,
        headers: Headers<'a>,
        listed: &mut Listed,
    ) -> Result<(), Refusal<'a>> {
        let code = opcode.0 as usize;
        if core::mem::replace(&mut listed[code], true) {
            return refuse(ErrorKind::Repeated, &"opcode", code, 0);
        }
        if headers.len() > MAX_EXTENSIONS {
            return refuse(ErrorKind::TooMany, &"extensions", headers.len(), MAX_EXTENSIONS);
        }
        let old = &self.infos[code];
        let mut info = old.redefined();
        let mut len = 0_usize;
        let mut index = 0;
        while let Some(table) = headers.table(index) {
            len = len.saturating_add(table.size());
            if len > MAX_EXTENSION_BYTES {
                return refuse(ErrorKind::TooLong, table.name_ref(), len, MAX_EXTENSION_BYTES);
            }
            if headers.condition(index).is_some() && !table.size().is_multiple_of(WORD) {
                return refuse(ErrorKind::PartialWord, table.name_ref(), table.size(), WORD);
            }
            let Some(slot) = slot_for(table, headers, index) else {
                return refuse(ErrorKind::NameTaken, table.name_ref(), 0, 0);
            };
            info = info.followed_by(slot, table.size(), index);
            index += 1;
        }
        if !len.is_multiple_of(WORD) {
            return refuse(ErrorKind::PartialWord, &"extensions", len, WORD);
        }
        // A leeway that had a condition goes with the headers that its condition was on.
        let mut test = old.first_test as usize;
        while test < old.first_test as usize + old.tests as usize && test < MAX_CONDITIONS {
            info.leeway = info.leeway.without(self.tests[test].target);
            test += 1;
        }
        self.infos[code] = info;
        Ok(())
    }

    /// Looks up the conditions of an opcode whose headers have been listed.
    const fn add_conditions<'a>(
        &mut self,
        bth: &Layout<'_>,
        definition: &'a Definition<'a>,
    ) -> Result<(), Refusal<'a>> {
        let headers = Headers::Conditional(definition.headers);
        let mut tests = [Test::UNUSED; MAX_CONDITIONS];
        let mut count = 0;
        let mut at = Bth::SIZE;
        let mut index = 0;
        while let Some(table) = headers.table(index)
            && count < MAX_CONDITIONS
        {
            if let Some(text) = headers.condition(index)
                && let Some(slot) = slot_for(table, headers, index)
            {
                tests[count] = match Test::parse(text, bth, headers, index) {
                    Ok(test) => test.of(Parts::header(index), slot, at, table.size()),
                    Err(kind) => return Err(Refusal::new(kind, table.name_ref()).in_field(text)),
                };
                count += 1;
            }
            at = at.wrapping_add(table.size());
            index += 1;
        }

        let info = &mut self.infos[definition.opcode.0 as usize];
        let mut left = definition.leeway;
        while let [(leeway, condition), rest @ ..] = left {
            info.leeway = info.leeway.with(Parts::leeway(*leeway));
            if let Some(text) = condition {
                if matches!(leeway, Leeway::WholeDmaLength) {
                    return refuse(ErrorKind::TooMany, &"conditions of whole_dma_length", 1, 0);
                }
                if count >= MAX_CONDITIONS {
                    return refuse(ErrorKind::TooMany, &"conditions", count, MAX_CONDITIONS);
                }
                let test = match Test::parse(text, bth, headers, headers.len()) {
                    Ok(test) => test,
                    Err(kind) => return Err(Refusal::new(kind, leeway.name_ref()).in_field(text)),
                };
                if !is_unconditional(*leeway, definition.leeway) {
                    tests[count] = test.of(Parts::leeway(*leeway), Slot::Own, 0, 0);
                    count += 1;
                }
            }
            left = rest;
        }
        match tests.split_at_checked(count) {
            Some((tests, _)) => self.store_tests(definition.opcode, tests),
            None => Ok(()),
        }
    }

    /// Points an opcode at these tests, which it adds unless another opcode has the same.
    const fn store_tests(&mut self, opcode: Opcode, new: &[Test]) -> Result<(), Refusal<'static>> {
        let mut first = 0_usize;
        let mut matched = 0;
        while matched < new.len() {
            let at = first.wrapping_add(matched);
            if at >= MAX_CONDITIONS {
                let needed = first.wrapping_add(new.len());
                return refuse(ErrorKind::TooMany, &"conditions", needed, MAX_CONDITIONS);
            }
            if at >= self.tests_used {
                self.tests[at] = new[matched];
                self.tests_used = at + 1;
            }
            if self.tests[at].is_same(&new[matched]) {
                matched += 1;
            } else {
                first = first.wrapping_add(1);
                matched = 0;
            }
        }
        let info = &mut self.infos[opcode.0 as usize];
        info.first_test = first as u8;
        info.tests = new.len() as u8;
        Ok(())
    }
}

const fn refuse<'a>(
    kind: ErrorKind,
    name: &'a &'a str,
    found: usize,
    expected: usize,
) -> Result<(), Refusal<'a>> {
    Err(Refusal::new(kind, name).lengths(found, expected))
}

const fn is_unconditional(leeway: Leeway, mut listed: &[(Leeway, Option<&str>)]) -> bool {
    while let [(other, condition), rest @ ..] = listed {
        if *other as u8 == leeway as u8 && condition.is_none() {
            return true;
        }
        listed = rest;
    }
    false
}

/// The slot that a table fills, unless its name is taken. It comes after `earlier` of the headers.
const fn slot_for(table: &Layout<'_>, headers: Headers<'_>, mut earlier: usize) -> Option<Slot> {
    let (name, mut slots) = (table.name(), Slot::ALL);
    while earlier > 0 {
        earlier -= 1;
        if matches!(headers.table(earlier), Some(other) if same(other.name(), name)) {
            return None;
        }
    }
    while let [slot, rest @ ..] = slots {
        if same(slot.name(), name) {
            let is_it = slot.extension_index().is_some() && slot.size() == table.size();
            return if is_it { Some(*slot) } else { None };
        }
        slots = rest;
    }
    if part::is_part(name) || table.size() == 0 { None } else { Some(Slot::Own) }
}
