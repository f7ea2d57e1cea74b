//! Dialects that are made at run time.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use crate::Result;
use crate::header::Opcode;
use crate::packet::Dialect;
use crate::table::Layout;

type Tables = Vec<&'static Layout<'static>>;

/// A dialect that lives as long as the program does. Asking for the same one again takes no more memory.
pub fn new(
    is_dc: bool,
    udp_port: Option<u16>,
    extensions: Vec<(Opcode, Tables)>,
) -> Result<&'static Dialect> {
    /// A table goes by its address, since equal ones that were made at run time share it.
    type Key = (bool, Option<u16>, Vec<(u8, Vec<usize>)>);
    static KEPT: Mutex<BTreeMap<Key, &Dialect>> = Mutex::new(BTreeMap::new());

    let addresses =
        |tables: &Tables| tables.iter().map(|it| std::ptr::from_ref(*it).addr()).collect();
    let key = (
        is_dc,
        udp_port,
        extensions.iter().map(|(opcode, tables)| (opcode.0, addresses(tables))).collect(),
    );
    let mut kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(dialect) = kept.get(&key) {
        return Ok(dialect);
    }
    let base = if is_dc { Dialect::DC } else { Dialect::STANDARD };
    let extensions = extensions.into_iter().map(|(opcode, tables)| (opcode, &*tables.leak()));
    let dialect = base.with_extensions(Vec::from_iter(extensions).leak())?;
    let dialect = dialect.with_udp_port(udp_port.unwrap_or(base.udp_port()));
    Ok(kept.entry(key).or_insert(Box::leak(Box::new(dialect))))
}
