//! What a caller tells a reader.

use super::Start;
use super::guess::Guesser;
use crate::nic::Tail;
use crate::packet::{Dialect, OwnedDialect};
use crate::table::Layout;

/// What a text holds.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Contents {
    /// Frames, and what each starts with if that was given.
    Frames(Option<Start>),
    /// Whole numbers of tables of this size, with this tail.
    Tables(usize, Option<Tail>),
}

/// What the text cannot say for itself. By default it holds frames whose link is told from their bytes.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Options<D = &'static Dialect> {
    pub(crate) contents: Contents,
    pub(crate) lsb_first: bool,
    pub(crate) dialect: D,
}

impl Default for Options {
    fn default() -> Self {
        Self { contents: Contents::Frames(None), lsb_first: false, dialect: Dialect::STANDARD }
    }
}

impl<D: Into<OwnedDialect>> Options<D> {
    /// Every frame starts with this.
    pub fn start(self, start: impl Into<Start>) -> Self {
        Self { contents: Contents::Frames(Some(start.into())), ..self }
    }

    /// The text holds packed tables and no frames. A record can hold several of them.
    pub fn table(self, layout: &Layout<'_>) -> Self {
        Self { contents: Contents::Tables(layout.size(), crate::inspect::tail(layout)), ..self }
    }

    /// The packets are in this dialect, which is a `static` or an [`OwnedDialect`]. This holds for a capture too.
    pub fn dialect<E: Into<OwnedDialect>>(self, dialect: E) -> Options<E> {
        Options { contents: self.contents, lsb_first: self.lsb_first, dialect }
    }

    /// Each word of hex is a bus word, whose lowest byte comes first on the wire.
    pub fn lsb_first(self, lsb_first: bool) -> Self {
        Self { lsb_first, ..self }
    }

    pub(crate) fn into_owned(self) -> Options<OwnedDialect> {
        Options { contents: self.contents, lsb_first: self.lsb_first, dialect: self.dialect.into() }
    }
}

impl Options<OwnedDialect> {
    /// What tells the link and the length of a frame, unless the text holds tables.
    pub(crate) fn guesser(&self) -> Option<Guesser<'_>> {
        let Contents::Frames(given) = self.contents else { return None };
        Some(Guesser { dialect: self.dialect.dialect(), given })
    }
}
