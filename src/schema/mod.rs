//! Tables as data: read from JSON or a vendor's C header, and written as JSON, SystemVerilog or Rust.
//!
//! ```
//! use ibpack::schema::{self, Schema};
//!
//! let header = "struct mlx5_ifc_bell_bits { u8 reserved_at_0[0x8]; u8 queue[0x18]; };";
//! let mut schema = Schema::default();
//! schema.load("acme.h", header.as_bytes())?;
//!
//! let bell = schema.layout("bell")?;
//! assert_eq!(bell.dump(&[0, 0x12, 0x34, 0x56])?.to_string(), "bell.queue = 0x123456\n");
//! assert!(schema::systemverilog([bell]).contains("logic [23:0] queue;"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod c;
mod identifier;
mod json;
mod owned;
mod rust;
mod systemverilog;

use std::collections::HashMap;
use std::fmt;
use std::io::Read;
use std::path::Path;
use std::sync::OnceLock;

pub use json::json;
pub use rust::rust;
pub use systemverilog::systemverilog;

use self::owned::OwnedTable;
use crate::header::{Slot, part};
use crate::inspect;
use crate::table::{Layout, OwnedLayout};

const LARGEST_FILE: u64 = 16 << 20;

/// Why a file or a table cannot be used. It displays as the place and the cause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(String);

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Names come from the file, and must not steer a terminal.
        f.write_str(&self.0.replace(char::is_control, "?"))
    }
}

impl std::error::Error for Error {}

/// Tables that were read at run time. It starts empty.
#[derive(Debug, Default)]
pub struct Schema {
    tables: Vec<Loaded>,
    /// Each name's place among the tables, or why it has none.
    names: HashMap<String, Result<usize, Error>>,
    /// What a later header can build on.
    structs: c::Structs,
}

#[derive(Debug)]
struct Loaded {
    table: OwnedTable,
    /// Made when it is first asked for, since few of a vendor's thousand structs ever are.
    layout: OnceLock<OwnedLayout>,
}

impl Schema {
    /// Reads the tables of a file. See [`load`](Self::load).
    ///
    /// # Errors
    ///
    /// If the file cannot be read, or as for `load`.
    pub fn open(&mut self, path: impl AsRef<Path>) -> Result<Vec<String>, Error> {
        let name = path.as_ref().display().to_string();
        let file = std::fs::File::open(path).map_err(|error| Error(format!("{name}: {error}")))?;
        self.load(&name, file)
    }

    /// Reads tables from JSON or a C header, which is told from the content. A header can use the
    /// structs of those that were loaded before it.
    ///
    /// It returns a note for each struct that was left out, or that has the name of a built-in table and
    /// so was loaded with the stem of `file_name` before its own.
    ///
    /// # Errors
    ///
    /// If reading fails, there is no table or more than 16 MiB, or a JSON table is wrong. No table has
    /// been added then.
    pub fn load(&mut self, file_name: &str, source: impl Read) -> Result<Vec<String>, Error> {
        let fail = |cause: &dyn fmt::Display| Error(format!("{file_name}: {cause}"));
        let mut bytes = Vec::new();
        if source.take(LARGEST_FILE + 1).read_to_end(&mut bytes).map_err(|error| fail(&error))?
            as u64
            > LARGEST_FILE
        {
            return Err(fail(&format_args!(
                "a file of tables is limited to {} MiB",
                LARGEST_FILE >> 20
            )));
        }
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        if text.trim_start().starts_with(['{', '[']) {
            let is_loaded = |name: &str| self.names.get(name).is_some_and(Result::is_ok);
            let tables = json::read(&text, is_loaded).map_err(|cause| fail(&cause))?;
            tables.into_iter().for_each(|table| self.add(table));
            return Ok(Vec::new());
        }
        let found = self.structs.read(&text);
        if found.is_empty() {
            return Err(fail(
                &"this is not JSON, and has no struct of `u8` or `pseudo_bit_t` bits",
            ));
        }
        let stem = Path::new(file_name).file_stem().unwrap_or_default().to_string_lossy();
        let stem = stem.replace(|c| !owned::is_in_a_name(c), "_");
        let notes = found.into_iter().filter_map(|found| self.add_struct(found, file_name, &stem));
        Ok(notes.map(|note| Error(note).to_string()).collect())
    }

    /// The table with this name, which may be one of the built-in ones.
    ///
    /// # Errors
    ///
    /// If there is none. For a struct that was left out, the error says why.
    pub fn layout(&self, name: &str) -> Result<&Layout<'_>, Error> {
        match inspect::layout(name) {
            Some(built_in) => Ok(built_in),
            None => self.imported(name).map(OwnedLayout::layout),
        }
    }

    /// The same table, to keep after the schema is dropped or to put in a dialect.
    ///
    /// # Errors
    ///
    /// As for [`layout`](Self::layout).
    pub fn owned_layout(&self, name: &str) -> Result<OwnedLayout, Error> {
        match inspect::layout(name) {
            Some(built_in) => Ok(built_in.into()),
            None => self.imported(name).cloned(),
        }
    }

    fn imported(&self, name: &str) -> Result<&OwnedLayout, Error> {
        let missing = || Error(format!("there is no table `{name}`"));
        let loaded = &self.tables[self.names.get(name).ok_or_else(missing)?.clone()?];
        Ok(loaded.layout.get_or_init(|| loaded.table.to_layout()))
    }

    /// Whether a table or a struct of this name has been read, even if it was left out.
    #[cfg(feature = "cli")]
    pub(crate) fn has(&self, name: &str) -> bool {
        self.names.contains_key(name)
    }

    /// The names of the tables that have been read, in order.
    pub fn names(&self) -> impl Iterator<Item = &str> + Clone {
        self.tables.iter().map(|loaded| loaded.table.name.as_str())
    }

    fn add(&mut self, table: OwnedTable) {
        self.names.insert(table.name.clone(), Ok(self.tables.len()));
        self.tables.push(Loaded { table, layout: OnceLock::new() });
    }

    /// Returns what there is to say about the struct.
    fn add_struct(&mut self, found: c::Found, file_name: &str, stem: &str) -> Option<String> {
        let c::Found { name: own, line, is_union, table } = found;
        let earlier =
            |name: &str| self.names.get(name)?.as_ref().ok().map(|&at| &self.tables[at].table);
        if table.as_ref().is_ok_and(|table| earlier(&own) == Some(table)) {
            return None;
        }
        let is_renamed = is_built_in(&own) || earlier(&own).is_some();
        let name = if is_renamed { format!("{stem}.{own}") } else { own.clone() };
        let is_taken = is_built_in(&name) || earlier(&name).is_some();
        match table
            .and_then(|table| if is_taken { Err("its name is taken".into()) } else { Ok(table) })
        {
            Ok(table) => {
                let note = format!(
                    "{file_name}: line {line}: `{own}` is loaded as `{name}`, since its name is taken"
                );
                self.add(OwnedTable { name, ..table });
                is_renamed.then_some(note)
            }
            Err(cause) => {
                let note = format!("{file_name}: line {line}: `{own}` is left out: {cause}");
                self.names.entry(name).or_insert(Err(Error(note.clone())));
                // A union is still of use within the structs that hold it.
                (!is_union).then_some(note)
            }
        }
    }
}

/// Whether a name is that of a built-in table, or of a part of a packet.
fn is_built_in(name: &str) -> bool {
    inspect::layout(name).is_some()
        || Slot::named(name).is_some()
        || part::is_part(name)
        || name.starts_with("outer.")
}
