//! Gives a layout the lifetime of the program.

use std::boxed::Box;
use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};
use std::vec::Vec;

use super::{Layout, OwnedLayout};

/// The copies so far, by their names.
static KEPT: Mutex<BTreeMap<&str, Vec<&Layout<'_>>>> = Mutex::new(BTreeMap::new());

impl Layout<'_> {
    /// A copy that lives as long as the program does, as dialects and the `inspect` module need. Equal
    /// layouts share one copy, so memory grows only with the number of different ones.
    pub fn to_static(&self) -> &'static Layout<'static> {
        let mut kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(copy) = kept.get(self.name()).into_iter().flatten().find(|copy| **copy == self)
        {
            return copy;
        }
        let copy = Box::leak(Box::new(OwnedLayout::from(self))).layout();
        kept.entry(copy.name()).or_default().push(copy);
        copy
    }
}
