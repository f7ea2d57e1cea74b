//! A table that owns its names and rows.

use std::fmt;
use std::sync::Arc;

use self_cell::self_cell;

use super::{Field, Layout};

type Codes<'a> = Vec<(u64, &'a str)>;
type Rows<'a> = Vec<Field<'a>>;

// Each level borrows from the one before it, and all names lie end to end in the first.
self_cell!(
    struct WithCodes {
        owner: String,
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

        let codes = WithCodes::new(text, |text| {
            let mut names = &text[codes_start..];
            all_codes().map(|(value, name)| (value, take(&mut names, name))).collect()
        });
        let rows = WithRows::new(codes, |cell| {
            let mut names = &cell.borrow_owner()[source.name().len()..];
            let mut codes = cell.borrow_dependent().as_slice();
            let rows = source.fields().iter().map(|row| {
                let own_codes = codes.split_off(..row.codes.len()).unwrap_or_default();
                row.borrowing(take(&mut names, row.name), own_codes)
            });
            rows.collect()
        });
        Self(Arc::new(WithLayout::new(rows, |cell| {
            let name = &cell.borrow_owner().borrow_owner()[..source.name().len()];
            let mut copy =
                Layout::compiled(name, source.size(), source.order(), cell.borrow_dependent());
            copy.defaults = source.defaults;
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
