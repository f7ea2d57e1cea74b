//! Judges a builder's headers by what its conditions have come to, and leaves out the absent ones.

use super::build::BuilderIn;
use crate::header::{Choice, Opcode, SlotSet};
use crate::packet::slices::put;
use crate::table::Layout;
use crate::{Error, ErrorKind, Result};

impl BuilderIn<'_> {
    /// Whether it has every header, and none of them can be left out.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn is_plain(&self) -> bool {
        self.missing == SlotSet::EMPTY && !(self.has_dialect && self.dialect.has_conditions())
    }

    #[inline]
    pub(super) fn chosen_end(&self, opcode: Opcode, choice: Choice) -> usize {
        self.offsets.headers_end(self.dialect.info(opcode)).wrapping_sub(choice.absent_len.into())
    }

    /// Requires every header that a packet has. In the builder's own packet, it also requires that
    /// none of those that were given is left out.
    #[inline]
    pub(super) fn check_choice(&self, opcode: Opcode, choice: Choice) -> Result<()> {
        let is_right = if opcode == self.opcode() {
            let absent = self
                .dialect
                .gaps(opcode, choice)
                .fold(SlotSet::EMPTY, |all, gap| all.with(gap.member));
            self.missing.without(absent) == SlotSet::EMPTY && !self.given.has_any(absent)
        } else {
            self.missing == SlotSet::EMPTY
        };
        if is_right { Ok(()) } else { self.check_each(opcode, choice) }
    }

    #[cold]
    fn check_each(&self, opcode: Opcode, choice: Choice) -> Result<()> {
        for header in self.dialect.extensions(opcode) {
            let own = self.dialect.find(self.opcode(), header.layout);
            if !choice.lacking.has_any(header.part) {
                if own.is_none_or(|own| self.missing.has_any(own.member)) {
                    return Err(self.missing_header(opcode, header.layout));
                }
            } else if opcode == self.opcode()
                && self.given.has_any(header.member)
                && let Some(condition) = self.dialect.conditions(opcode, header.part).next()
            {
                let error = Error::new(ErrorKind::AgainstCondition, &"");
                let source =
                    self.dialect.blame(error, opcode, condition.table, Some(condition.row));
                let error = self.dialect.blame(error, opcode, header.layout, None);
                return Err(error.in_field(source.field_ref()));
            }
        }
        Ok(())
    }

    pub(super) fn missing_header(&self, opcode: Opcode, table: &Layout<'_>) -> Error {
        let error = Error::new(ErrorKind::MissingHeader, &"").values(opcode.0.into(), 0);
        self.dialect.blame(error, opcode, table, None)
    }

    /// Copies the headers from the BTH on, without the room that the absent ones have in `spaced`.
    #[inline]
    pub(super) fn close_gaps(&self, opcode: Opcode, choice: Choice, spaced: &[u8], buf: &mut [u8]) {
        let mut start = 0;
        let mut at = 0;
        for gap in self.dialect.gaps(opcode, choice) {
            at = put(buf, at, spaced.get(start..gap.bytes.start).unwrap_or_default());
            start = gap.bytes.end;
        }
        put(buf, at, spaced.get(start..self.dialect.info(opcode).header_len()).unwrap_or_default());
    }
}
