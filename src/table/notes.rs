//! What a table says beyond its rows: its docs, and the tables that it holds.
//!
//! Only exports read this. Without the feature `schema` a layout lets go of it while it is being
//! compiled, so the macros expand the same and none of it reaches the program.

/// The docs of a [`layout!`](crate::layout). `Layout` is a parameter because it holds these in turn.
#[derive(Debug)]
pub struct Notes<Layout: 'static> {
    /// The table's doc, and then the name and the doc of each named row, with a NUL between any two. As
    /// one string they need one relocation when a program starts.
    pub docs: &'static str,
    /// The type of each named row, or of its elements.
    pub types: &'static [TypeNotes<Layout>],
}

/// What the type of a row has to say.
#[derive(Debug)]
pub enum TypeNotes<Layout: 'static> {
    /// Nothing.
    Plain,
    /// The names and docs of its constants, in the form of [`Notes::docs`].
    Codes(&'static &'static str),
    /// It is a table.
    Table(&'static Layout),
}

/// The table that a file gave, whose type only `schema` knows. It is never changed.
#[cfg(feature = "schema")]
pub(crate) type Imported =
    std::panic::AssertUnwindSafe<std::sync::Arc<dyn std::any::Any + Send + Sync>>;

/// Where a layout came from, and so where its docs are.
#[cfg(feature = "schema")]
#[derive(Clone, Copy)]
pub(crate) enum Origin<'a, Layout: 'static> {
    Rows,
    Macro(&'static Notes<Layout>),
    File(&'a Imported),
}

#[cfg(feature = "schema")]
impl<Layout> core::fmt::Debug for Origin<'_, Layout> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.write_str(match self {
            Self::Rows => "Rows",
            Self::Macro(_) => "Macro",
            Self::File(_) => "File",
        })
    }
}

/// The line of text that an attribute adds to an item's doc.
///
/// An attribute that another macro has matched as `meta` cannot be taken apart. So any but a plain doc is
/// kept as its source, between two U+0001.
#[doc(hidden)]
#[macro_export]
macro_rules! __doc_line {
    (doc = $text:expr) => {
        concat!($text, "\n")
    };
    ($($other:tt)*) => {
        concat!("\u{1}", stringify!($($other)*), "\u{1}")
    };
}
