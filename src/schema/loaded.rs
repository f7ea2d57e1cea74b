//! The tables that have been read, by their names.

use std::collections::HashMap;
use std::io::Read;
use std::path::Path;
use std::sync::OnceLock;

use super::error::{Error, ErrorKind};
use super::import::{c, json};
use super::model::{Table, is_built_in, is_in_a_name};
use crate::inspect;
use crate::table::{Layout, Order, OwnedLayout};

const LARGEST_FILE: u64 = 16 << 20;

/// Tables that were read at run time. It starts empty.
#[derive(Debug, Default)]
pub struct Schema {
    tables: Vec<Loaded>,
    /// Each name's place among the tables, or why it has none.
    names: HashMap<String, Result<usize, Error>>,
    /// What a later header can build on.
    structs: c::Structs,
    /// The structs that were loaded under another name than their own.
    renamed: HashMap<String, String>,
    bit_order: Option<Order>,
}

#[derive(Debug)]
struct Loaded {
    table: Table,
    /// Made when it is first asked for, since few of a vendor's thousand structs ever are.
    layout: OnceLock<OwnedLayout>,
}

impl Schema {
    /// Gives the order of `pseudo_bit_t` in the headers that are read from now on, unless they define
    /// `PSEUDOBIT_LITTLE_ENDIAN` or `PSEUDOBIT_BIG_ENDIAN` themselves. Without it, only Mellanox's
    /// `struct x_st` has a known order.
    #[must_use]
    pub fn bit_order(self, order: impl Into<Option<Order>>) -> Self {
        Self { bit_order: order.into(), ..self }
    }

    /// Reads the tables of a file. See [`load`](Self::load).
    ///
    /// # Errors
    ///
    /// If the file cannot be read, or as for `load`.
    pub fn open(&mut self, path: impl AsRef<Path>) -> Result<Vec<String>, Error> {
        let name = path.as_ref().display().to_string();
        let file = std::fs::File::open(path);
        self.load(&name, file.map_err(|error| Error::new(ErrorKind::Io, error).within(&name))?)
    }

    /// Reads tables from JSON or a C header, which is told from the content. A header can use the
    /// structs of those that were loaded before it.
    ///
    /// It returns a note for each struct that was left out, or that has the name of a built-in table and
    /// so was loaded with the stem of `file_name` before its own.
    ///
    /// # Errors
    ///
    /// If reading fails, there is no table or more than 16 MiB, a JSON table is wrong, or a header gives
    /// no table for want of a [`bit_order`](Self::bit_order). No table has been added then.
    pub fn load(&mut self, file_name: &str, source: impl Read) -> Result<Vec<String>, Error> {
        self.read(file_name, source).map_err(|error| error.within(file_name))
    }

    fn read(&mut self, file_name: &str, source: impl Read) -> Result<Vec<String>, Error> {
        let text = read_text(source)?;
        if text.trim_start().starts_with(['{', '[']) {
            let tables = json::read(&text, |name| self.table(name).is_some());
            tables.map_err(Error::invalid)?.into_iter().for_each(|table| self.add(table));
            return Ok(Vec::new());
        }
        let found = self.structs.read(&text, self.bit_order)?;
        let stem = Path::new(file_name).file_stem().unwrap_or_default().to_string_lossy();
        let stem = stem.replace(|c| !is_in_a_name(c), "_");
        let notes = found.into_iter().filter_map(|found| self.add_struct(found, file_name, &stem));
        Ok(notes.map(|note| note.to_string()).collect())
    }

    /// The table with this name, which may be one of the built-in ones.
    ///
    /// # Errors
    ///
    /// If there is none. For a struct that was left out, the error says why.
    pub fn layout(&self, name: &str) -> Result<&Layout<'_>, Error> {
        match self.built_in(name) {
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
        match self.built_in(name) {
            Some(built_in) => Ok(built_in.into()),
            None => self.imported(name).cloned(),
        }
    }

    fn built_in(&self, name: &str) -> Option<&'static Layout<'static>> {
        inspect::layout(name).filter(|_| self.table(name).is_none())
    }

    fn imported(&self, name: &str) -> Result<&OwnedLayout, Error> {
        let missing = || Error::new(ErrorKind::NoSuchTable, format!("there is no table `{name}`"));
        let loaded = &self.tables[self.names.get(name).ok_or_else(missing)?.clone()?];
        Ok(loaded.layout.get_or_init(|| loaded.table.to_layout()))
    }

    /// The names of the tables that have been read, in order.
    pub fn names(&self) -> impl Iterator<Item = &str> + Clone {
        self.tables.iter().map(|loaded| loaded.table.name.as_str())
    }

    fn add(&mut self, table: Table) {
        self.names.insert(table.name.clone(), Ok(self.tables.len()));
        self.tables.push(Loaded { table, layout: OnceLock::new() });
    }

    fn table(&self, name: &str) -> Option<&Table> {
        self.names.get(name)?.as_ref().ok().map(|&at| &self.tables[at].table)
    }

    /// Returns what there is to say about the struct.
    fn add_struct(&mut self, found: c::Found, file_name: &str, stem: &str) -> Option<Error> {
        let c::Found { name: own, line, is_union, mut table } = found;
        if let (Ok(table), Some(earlier)) = (&table, self.table(&own))
            && table.to_layout() == earlier.to_layout()
        {
            return None;
        }
        let is_taken = |name: &str| is_built_in(name) || self.table(name).is_some();
        let name = if is_taken(&own) { format!("{stem}.{own}") } else { own.clone() };
        if is_taken(&name) {
            table = table.and(Err(Error::invalid("its name is taken")));
        }
        let place = format!("{file_name}: line {line}: `{own}`");
        match table {
            Ok(mut table) => {
                for inner in table.nested.iter_mut().filter_map(|nested| nested.table.as_mut()) {
                    if let Some(loaded_as) = self.renamed.get(inner) {
                        inner.clone_from(loaded_as);
                    }
                }
                if name != own {
                    self.renamed.insert(own.clone(), name.clone());
                }
                let note = format!("{place} is loaded as `{name}`, since its name is taken");
                let note = (name != own).then(|| Error::invalid(note));
                self.add(Table { name, ..table });
                note
            }
            Err(cause) => {
                let note = cause.within(format_args!("{place} is left out"));
                self.names.entry(name).or_insert(Err(note.clone()));
                // A union is still of use within the structs that hold it.
                (!is_union).then_some(note)
            }
        }
    }
}

pub(super) fn read_text(source: impl Read) -> Result<String, Error> {
    let mut bytes = Vec::new();
    let len = source.take(LARGEST_FILE + 1).read_to_end(&mut bytes);
    if len.map_err(|error| Error::new(ErrorKind::Io, error))? as u64 > LARGEST_FILE {
        let limit = LARGEST_FILE >> 20;
        return Err(Error::invalid(format!("a file of tables is limited to {limit} MiB")));
    }
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}
