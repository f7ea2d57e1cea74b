//! A whole dialect in one JSON file.

use std::io::Read;
use std::path::Path;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::error::{Error, ErrorKind};
use super::loaded::{Schema, read_text};
use super::model::check_name;
use crate::header::Opcode;
use crate::packet::{Definition, Dialect, Leeway, OwnedDialect};
use crate::table::{Field, Layout};

const VERSION: u32 = 1;

/// The dialects that have a name.
const BUILT_IN: [(&str, &Dialect); 3] =
    [("standard", Dialect::STANDARD), ("dc", Dialect::DC), ("mrc", Dialect::MRC)];

// A misspelt key would change a dialect in silence, so each struct refuses those that it does not know.

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a dialect")]
struct File<'a> {
    version: Option<u32>,
    base: Option<String>,
    udp_port: Option<u16>,
    #[serde(default)]
    bth: Vec<BthField>,
    #[serde(borrow)]
    tables: Option<&'a RawValue>,
    #[serde(default)]
    opcodes: Vec<OpcodeText>,
}

/// A name for reserved bits of the BTH.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a field of the BTH")]
pub(crate) struct BthField {
    pub(crate) name: String,
    pub(crate) offset: u32,
    pub(crate) width: u32,
}

/// A [`Definition`] whose names are yet to be looked up.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an opcode")]
pub(crate) struct OpcodeText {
    opcode: Code,
    name: Option<String>,
    like: Option<Code>,
    /// Each is `table` or `table?condition`, and the leeways are written alike.
    headers: Vec<String>,
    payload: Option<u8>,
    #[serde(default)]
    allows: Vec<String>,
}

#[derive(Debug, Deserialize)]
#[serde(untagged, expecting = "an opcode must be a number from 0 to 255, or a name")]
enum Code {
    Number(u8),
    Text(String),
}

impl OpcodeText {
    #[cfg(feature = "cli")]
    pub(crate) const fn new(opcode: Opcode, headers: Vec<String>) -> Self {
        let opcode = Code::Number(opcode.0);
        Self { opcode, name: None, like: None, headers, payload: None, allows: Vec::new() }
    }
}

impl Code {
    fn look_up(&self, base: &OwnedDialect) -> Result<Opcode, Error> {
        let text = match self {
            Self::Number(number) => return Ok(Opcode(*number)),
            Self::Text(text) => text.trim().to_lowercase(),
        };
        let number = match text.strip_prefix("0x") {
            Some(digits) => u8::from_str_radix(digits, 16),
            None => text.parse(),
        };
        let dialect = base.dialect();
        let is_it =
            |it: &Opcode| dialect.opcode_name(*it).is_some_and(|it| it.eq_ignore_ascii_case(&text));
        let found = number.ok().map(Opcode).or_else(|| dialect.opcodes().find(is_it));
        found.ok_or_else(|| Error::invalid(format_args!("`{text:.64}` is no opcode")))
    }
}

/// The dialect that is called `standard`, `dc` or `mrc`.
pub fn built_in_dialect(name: &str) -> Option<&'static Dialect> {
    BUILT_IN.into_iter().find(|(its, _)| its.eq_ignore_ascii_case(name)).map(|(_, dialect)| dialect)
}

impl Schema {
    /// Reads the dialect of a file. See [`load_dialect`](Self::load_dialect).
    ///
    /// # Errors
    ///
    /// If the file cannot be read, or as for `load_dialect`.
    pub fn open_dialect(&mut self, path: impl AsRef<Path>) -> Result<OwnedDialect, Error> {
        let name = path.as_ref().display().to_string();
        let file = std::fs::File::open(path);
        self.load_dialect(&name, file.map_err(|it| Error::new(ErrorKind::Io, it).within(&name))?)
    }

    /// Reads a dialect from JSON, and adds the tables that it holds. It can also use those that were
    /// loaded before it.
    ///
    /// ```
    /// use ibpack::{header::Opcode, schema::Schema};
    ///
    /// let json = r#"{
    ///     "bth": [{"name": "placed", "offset": 65, "width": 1}],
    ///     "opcodes": [{"opcode": "0xc0", "name": "ACME_WRITE", "headers": ["reth?bth.placed"]}]
    /// }"#;
    /// let acme = Schema::default().load_dialect("acme.json", json.as_bytes())?;
    /// assert_eq!(acme.dialect().opcode_name(Opcode(0xc0)), Some("ACME_WRITE"));
    /// # Ok::<(), ibpack::schema::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If reading fails, there is more than 16 MiB, or a key, a table or an opcode is wrong.
    pub fn load_dialect(
        &mut self,
        file_name: &str,
        source: impl Read,
    ) -> Result<OwnedDialect, Error> {
        let text = read_text(source).map_err(|error| error.within(file_name))?;
        let file = parse(&text).map_err(|error| error.within(file_name))?;
        if let Some(tables) = file.tables.map(RawValue::get)
            && !tables.trim_matches(|it: char| "[]".contains(it) || it.is_whitespace()).is_empty()
        {
            // Blank lines stand for what comes before, so that an error gives the file's own line.
            let before = &text[..tables.as_ptr().addr() - text.as_ptr().addr()];
            let tables = "\n".repeat(before.matches('\n').count()) + tables;
            self.load(file_name, tables.as_bytes())?;
        }
        self.dialect_of(&file).map_err(|error| error.within(file_name))
    }

    fn dialect_of(&self, file: &File<'_>) -> Result<OwnedDialect, Error> {
        let base = file.base.as_deref().map_or(Some(Dialect::STANDARD), built_in_dialect);
        let base = base.ok_or_else(|| Error::invalid("`base` must be standard, dc or mrc"))?;
        let dialect = self.extend_dialect(&base.into(), &file.bth, &file.opcodes)?;
        Ok(file.udp_port.map(|port| dialect.with_udp_port(port)).unwrap_or(dialect))
    }

    pub(crate) fn extend_dialect(
        &self,
        base: &OwnedDialect,
        bth: &[BthField],
        opcodes: &[OpcodeText],
    ) -> Result<OwnedDialect, Error> {
        let mut fields = Vec::new();
        for BthField { name, offset, width } in bth {
            check_name(name).map_err(|cause| Error::invalid(cause).within("a field of the BTH"))?;
            fields.push(Field::new(name, *offset, *width));
        }
        let mut dialect = base.with_definitions(&fields, &[]).map_err(Error::invalid)?;
        let mut is_listed = [false; 256];
        for text in opcodes {
            let opcode = text.opcode.look_up(base)?;
            let defined = match std::mem::replace(&mut is_listed[usize::from(opcode.0)], true) {
                true => Err(Error::invalid("it is given twice")),
                false => self.define(&dialect, opcode, text),
            };
            dialect = defined.map_err(|it| it.within(format_args!("opcode {:#04x}", opcode.0)))?;
        }
        Ok(dialect)
    }

    fn define(
        &self,
        base: &OwnedDialect,
        opcode: Opcode,
        text: &OpcodeText,
    ) -> Result<OwnedDialect, Error> {
        let headers: Vec<(&Layout<'_>, _)> = conditional(&text.headers, |name| self.layout(name))?;
        let leeway = conditional(&text.allows, |name| {
            let found = Leeway::VARIANTS.iter().copied().find(|it| it.name() == name);
            let all = Vec::from_iter(Leeway::VARIANTS.iter().map(|it| it.name())).join(", ");
            found.ok_or_else(|| Error::invalid(format_args!("`{name:.64}` is none of {all}")))
        })?;
        let mut definition = Definition::new(opcode, &headers).allows(&leeway);
        if let Some(name) = &text.name {
            check_name(name).map_err(Error::invalid)?;
            if !name.starts_with(char::is_alphabetic) {
                return Err(Error::invalid("its name must start with a letter"));
            }
            definition = definition.named(name);
        }
        if let Some(like) = &text.like {
            definition = definition.like(like.look_up(&OwnedDialect::STANDARD)?);
        }
        if let Some(len) = text.payload {
            definition = definition.payload(len);
        }
        base.with_definitions(&[], &[definition]).map_err(Error::invalid)
    }
}

fn parse(text: &str) -> Result<File<'_>, Error> {
    let mut json = serde_json::Deserializer::from_str(text);
    let file: File<'_> = serde_path_to_error::deserialize(&mut json).map_err(|error| {
        let cause = format!("{:.300}", error.inner().to_string());
        match error.path().iter().next() {
            Some(_) => {
                Error::invalid(cause).within(format_args!("`{:.64}`", error.path().to_string()))
            }
            None => Error::invalid(cause).within("this is no dialect"),
        }
    })?;
    json.end().map_err(|error| Error::invalid(error).within("a dialect is one JSON object"))?;
    match file.version {
        None | Some(VERSION) => Ok(file),
        Some(other) => Err(Error::invalid(format_args!(
            "it has version {other}, and this release reads version {VERSION}"
        ))),
    }
}

/// Looks up the name in each `name` or `name?condition`.
fn conditional<T>(
    texts: &[String],
    look_up: impl Fn(&str) -> Result<T, Error>,
) -> Result<Vec<(T, Option<&str>)>, Error> {
    let items = texts.iter().map(|text| match text.split_once('?') {
        Some((name, condition)) => Ok((look_up(name.trim())?, Some(condition.trim()))),
        None => Ok((look_up(text.trim())?, None)),
    });
    items.collect()
}
