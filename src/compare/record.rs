//! What is compared: packets or records, in the shapes in which a caller can hand them over.

use std::borrow::Cow;

use crate::frame::Frame;
use crate::inspect::Sections;
use crate::packet::{Link, OwnedDialect};
use crate::table::OwnedLayout;
use crate::tunnel::{self, Inner};

/// What the bytes on both sides are.
#[derive(Clone, Debug)]
pub(crate) enum Subject {
    Packets(OwnedDialect),
    Table(OwnedLayout),
}

impl Subject {
    pub(crate) fn find<'a>(&'a self, link: Link, bytes: &'a [u8]) -> Option<Inner<'a>> {
        let Self::Packets(dialect) = self else { return None };
        tunnel::find(dialect, link, bytes).ok()
    }

    pub(crate) fn sections<'a>(&'a self, link: Link, bytes: &'a [u8]) -> Sections<'a> {
        match (self, self.find(link, bytes)) {
            (Self::Table(table), _) => Sections::of_table(table.layout(), bytes),
            (_, Some(inner)) => inner.into(),
            (_, None) => Sections::of_frame(link, bytes),
        }
    }

    pub(crate) const fn noun(&self) -> &'static str {
        match self {
            Self::Packets(_) => "packet",
            Self::Table(_) => "record",
        }
    }
}

/// One packet or one table, with what its source knows of it.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "it is no part of the API")]
pub struct Record<'a> {
    pub bytes: Cow<'a, [u8]>,
    /// What it starts with, unless that is left to the comparison.
    pub link: Option<Link>,
    /// Its number among the frames of its file.
    pub frame: Option<u64>,
    /// Whether it was captured or dumped, so that bytes which are missing may have been there.
    pub may_be_cut: bool,
}

impl Record<'static> {
    /// A golden file records what the code produced, and so holds even a cut packet whole.
    pub(crate) fn of_frame(frame: &Frame<'_>, is_golden: bool) -> Self {
        let bytes = frame.bytes.to_vec().into();
        Self { bytes, link: frame.link.ok(), frame: Some(frame.number), may_be_cut: !is_golden }
    }
}

/// One packet or several: a slice, array or `Vec` of bytes, or of those.
///
/// Only those types implement this trait.
pub trait Produced {
    #[doc(hidden)]
    fn records(&self) -> Vec<Record<'_>>;
}

impl Produced for [u8] {
    fn records(&self) -> Vec<Record<'_>> {
        vec![Record { bytes: self.into(), link: None, frame: None, may_be_cut: false }]
    }
}

impl Produced for Record<'_> {
    fn records(&self) -> Vec<Record<'_>> {
        vec![Record { bytes: Cow::Borrowed(&self.bytes), ..*self }]
    }
}

impl<T: Produced> Produced for [T] {
    fn records(&self) -> Vec<Record<'_>> {
        self.iter().flat_map(T::records).collect()
    }
}

macro_rules! like_a_slice {
    ($([$($generics:tt)*] $Type:ty),*) => {$(
        impl<$($generics)*> Produced for $Type {
            fn records(&self) -> Vec<Record<'_>> {
                self[..].records()
            }
        }
    )*};
}

like_a_slice! {
    [] Vec<u8>, [const N: usize] [u8; N], [T: Produced] Vec<T>, [T: Produced, const N: usize] [T; N]
}

impl<T: Produced + ?Sized> Produced for &T {
    fn records(&self) -> Vec<Record<'_>> {
        (**self).records()
    }
}
