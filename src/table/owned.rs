//! A table that owns its names and rows.

use std::fmt;
use std::sync::Arc;

use self_cell::self_cell;

#[cfg(feature = "schema")]
use super::notes::{Imported, Origin};
use super::{Field, Layout};

type Codes<'a> = Vec<(u64, &'a str)>;
type Rows<'a> = Vec<Field<'a>>;

struct Kept {
    /// All the names, end to end.
    text: String,
    #[cfg(feature = "schema")]
    imported: Option<Imported>,
}

// Each level borrows from the one before it.
self_cell!(
    struct WithCodes {
        owner: Kept,
        #[covariant]
        dependent: Codes,
    }
);
self_cell!(
    struct WithRows {
        owner: WithCodes,
        #[covariant]
        dependent: Rows,
    }
);
self_cell!(
    struct WithLayout {
        owner: WithRows,
        #[covariant]
        dependent: Layout,
    }
);

/// A copy of a [`Layout`] that borrows nothing. Clones share it, and the last one frees it.
///
/// ```
/// use ibpack::table::{Field, Layout, Order, OwnedLayout};
///
/// fn counter(name: &str) -> ibpack::Result<OwnedLayout> {
///     let rows = [Field::new("count", 0, 32)];
///     Ok(OwnedLayout::from(&Layout::new(name, 4, Order::Network, &rows)?))
/// }
///
/// let drops = counter("drops")?;
/// assert_eq!(drops.layout().dump(&[0, 0, 0, 7])?.to_string(), "drops.count = 7\n");
/// # Ok::<(), ibpack::Error>(())
/// ```
#[derive(Clone)]
pub struct OwnedLayout(Arc<WithLayout>);

impl OwnedLayout {
    /// Lends the table out.
    pub fn layout(&self) -> &Layout<'_> {
        self.0.borrow_dependent()
    }
}

impl From<&Layout<'_>> for OwnedLayout {
    fn from(source: &Layout<'_>) -> Self {
        let all_codes = || source.fields().iter().flat_map(Field::codes);
        let mut text = String::from(source.name());
        text.extend(source.fields().iter().map(|row| row.name));
        let codes_start = text.len();
        text.extend(all_codes().map(|(_, name)| name));

        let kept = Kept {
            text,
            #[cfg(feature = "schema")]
            imported: match source.origin {
                Origin::File(table) => Some(std::panic::AssertUnwindSafe(Arc::clone(table))),
                _ => None,
            },
        };

        let codes = WithCodes::new(kept, |kept| {
            let mut names = &kept.text[codes_start..];
            all_codes().map(|(value, name)| (value, take(&mut names, name))).collect()
        });
        let rows = WithRows::new(codes, |cell| {
            let mut names = &cell.borrow_owner().text[source.name().len()..];
            let mut codes = cell.borrow_dependent().as_slice();
            let rows = source.fields().iter().map(|row| {
                let own_codes = codes.split_off(..row.codes.len()).unwrap_or_default();
                row.borrowing(take(&mut names, row.name), own_codes)
            });
            rows.collect()
        });
        Self(Arc::new(WithLayout::new(rows, |cell| {
            let kept = cell.borrow_owner().borrow_owner();
            let name = &kept.text[..source.name().len()];
            let mut copy =
                Layout::compiled(name, source.size(), source.order(), cell.borrow_dependent());
            copy.defaults = source.defaults;
            #[cfg(feature = "schema")]
            if let Origin::Macro(notes) = source.origin {
                copy.origin = Origin::Macro(notes);
            } else if let Some(table) = &kept.imported {
                copy.origin = Origin::File(table);
            }
            copy
        })))
    }
}

/// Takes the copy of `original` off the front of `names`.
fn take<'a>(names: &mut &'a str, original: &str) -> &'a str {
    let (name, rest) = names.split_at(original.len());
    *names = rest;
    name
}

impl PartialEq for OwnedLayout {
    fn eq(&self, other: &Self) -> bool {
        self.layout() == other.layout()
    }
}

impl Eq for OwnedLayout {}

impl fmt::Debug for OwnedLayout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.layout().fmt(f)
    }
}
