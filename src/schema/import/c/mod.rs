//! Reads the C headers in which vendors describe their formats with one array element for each bit.

mod preprocessor;
mod syntax;

use std::collections::{HashMap, HashSet};

use self::syntax::{Body, Kind, Member, Stop};
use crate::schema::error::{Error, ErrorKind};
use crate::schema::model::{LONGEST_NAME, Nested, Row, Table, check_limits, check_name};
use crate::table::Order;

const PSEUDO_BIT: &str = "pseudo_bit_t";
const BYTES: [&str; 5] = ["u8", "__u8", "uint8_t", "u_int8_t", "char"];
const NO_ORDER: &str = "the header does not give the bit order of `pseudo_bit_t`";
/// The most fields in all the structs together. Linux's `mlx5_ifc.h` has a thirtieth of it.
const MOST_IN_ALL: usize = 1 << 19;
/// The most bytes of comments and of the names of nested structs, each as often as it is used.
const MOST_NOTED: usize = 128 << 20;

/// A struct or a union of bits.
#[derive(Debug)]
pub(in crate::schema) struct Found {
    /// The table's name, which is the tag without what its style adds.
    pub(in crate::schema) name: String,
    pub(in crate::schema) line: usize,
    /// Whether it is a union that can be read, though not as a table.
    pub(in crate::schema) is_union: bool,
    pub(in crate::schema) table: Result<Table, Error>,
}

/// The bits of a struct, which need not be whole bytes until it is used as a table.
#[derive(Clone, Debug, Default)]
struct Bits {
    width: u64,
    /// A field without a name stands for the whole of the member.
    fields: Vec<Row>,
    nested: Vec<Nested>,
    /// Its name as a table, if it has a tag.
    table: Option<String>,
}

/// What stands for a bit in a struct, and how those bits are numbered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Style {
    /// `u8`, in network order.
    Bytes,
    /// `pseudo_bit_t`, whose order depends on the macros that go with the header.
    Pseudo(Option<Order>),
}

impl Style {
    const fn order(self) -> Option<Order> {
        match self {
            Self::Bytes => Some(Order::Network),
            Self::Pseudo(order) => order,
        }
    }
}

/// The structs so far by their tags, or `None` for one that could not be read.
#[derive(Debug, Default)]
pub(in crate::schema) struct Structs {
    by_tag: HashMap<String, Option<(Style, Bits)>>,
    /// All the fields that have been made, which bounds the time and the memory.
    made: usize,
    /// The same for the bytes that describe them.
    noted: usize,
}

impl Structs {
    /// Finds every struct of bits in a header, and steps over all else. `given` is the order of
    /// `pseudo_bit_t` if the header states none.
    pub(in crate::schema) fn read(
        &mut self,
        text: &str,
        given: Option<Order>,
    ) -> Result<Vec<Found>, Error> {
        let ends = text.match_indices(if text.contains('\n') { '\n' } else { '\r' });
        let line_ends: Vec<_> = ends.map(|(at, _)| at).collect();
        let line = |rest: &str| line_ends.partition_point(|&end| end < text.len() - rest.len()) + 1;
        let stated = text.contains("PSEUDOBIT_").then(|| preprocessor::stated_order(text));
        let pseudo_order = stated.flatten().or(given);
        let mut rest = text;
        let mut found = Vec::new();
        let mut tags = HashSet::new();
        while let Ok((start, _)) = syntax::space(rest)
            && let Some((after_token, _)) = preprocessor::live_token(start)
        {
            let space = &rest[..rest.len() - start.len()];
            rest = after_token;
            let Ok((inside, (is_union, tag))) = syntax::heading(start) else { continue };
            let parsed = syntax::members(inside, 0);
            let alias = parsed.as_ref().ok().and_then(|(after, _)| typedef_name(after));
            let Some(tag) = tag.or(alias) else { continue };
            let Some(style) = self.style(tag, inside, pseudo_order) else { continue };
            let bits = match parsed {
                Ok((after, members)) => {
                    rest = after;
                    self.body(&Body { is_union, members }, tag, style)
                }
                Err(nom::Err::Error(Stop(at)) | nom::Err::Failure(Stop(at))) => {
                    Err(unreadable(at, line))
                }
                Err(nom::Err::Incomplete(_)) => Err(unreadable("", line)),
            };
            // Only the preprocessor could say which of two definitions holds.
            let bits = if tags.insert(tag) { bits } else { Err("it is defined twice".into()) };
            // A member whose type is a union is one row, which can be unpacked as any of its structs.
            let name = table_name(tag).to_owned();
            let as_member = |bits: &Bits| {
                let table = check_name(&name).ok().map(|()| name.clone());
                (
                    style,
                    if is_union { Bits::whole(bits.width) } else { Bits { table, ..bits.clone() } },
                )
            };
            for name in [Some(tag), alias].into_iter().flatten() {
                self.by_tag.insert(name.into(), bits.as_ref().ok().map(as_member));
            }
            let is_union = is_union && bits.is_ok();
            let table = match (bits, style.order()) {
                (Err(cause), _) => Err(Error::invalid(cause)),
                _ if is_union => Err(Error::invalid(
                    "it is a union, so ask for the struct of one of its members",
                )),
                (Ok(bits), Some(order)) => table(&name, order, bits).map_err(Error::invalid),
                (Ok(_), None) => Err(Error::new(ErrorKind::NoBitOrder, NO_ORDER)),
            };
            let doc = doc(syntax::heading_comment(space));
            let table = table.map(|table| Table { doc, ..table });
            found.push(Found { name, line: line(start), is_union, table });
        }
        require_any(&found).map(|()| found)
    }

    /// The style of a struct, if it is one of bits.
    fn style(&self, tag: &str, inside: &str, pseudo_order: Option<Order>) -> Option<Style> {
        // The type of the first member shows the style, and is among the first few words.
        let tokens =
            std::iter::successors(syntax::next_token(inside), |(rest, _)| syntax::next_token(rest));
        let words =
            Vec::from_iter(tokens.map(|(_, word)| word).take_while(|word| *word != "}").take(8));
        let nests =
            |suffix| tag.ends_with(suffix) && words.iter().any(|word| word.ends_with(suffix));
        let has_bytes = words.contains(&"[") && words.iter().any(|word| BYTES.contains(word));
        let of_member =
            words.iter().take(2).find_map(|word| Some(self.by_tag.get(*word)?.as_ref()?.0));
        if words.contains(&PSEUDO_BIT) || nests("_st") {
            let inherited = if let Some(Style::Pseudo(order)) = of_member { order } else { None };
            let by_name = tag.ends_with("_st").then_some(Order::DwordLsbFirst);
            Some(Style::Pseudo(pseudo_order.or(inherited).or(by_name)))
        } else if tag.starts_with("mlx5_ifc_")
            || (tag.ends_with("_bits") && has_bytes)
            || nests("_bits")
        {
            Some(Style::Bytes)
        } else if let Some(Style::Pseudo(inherited)) = of_member {
            Some(Style::Pseudo(pseudo_order.or(inherited)))
        } else {
            of_member
        }
    }

    fn body(&mut self, body: &Body<'_>, tag: &str, style: Style) -> Result<Bits, String> {
        let mut all = Bits::default();
        for Member { kind, names, comment } in &body.members {
            let inner = match kind {
                Kind::Inline(inner) => Some(self.body(inner, tag, style)?),
                Kind::Named(name) => self.named(name, tag, style)?,
            };
            let is_union = matches!(kind, Kind::Inline(Body { is_union: true, .. }));
            if let (Some(inner), []) = (&inner, &names[..]) {
                all.add(inner.clone(), body.is_union)?;
            }
            for (name, lengths) in names {
                let (element, lengths) = match (&inner, lengths.split_last()) {
                    (Some(inner), _) if is_union => (&Bits::whole(inner.width), &lengths[..]),
                    (Some(inner), _) => (inner, &lengths[..]),
                    (None, Some((width, lengths))) => (&Bits::whole(*width), lengths),
                    (None, None) => (&Bits::whole(1), &[][..]),
                };
                all.add(self.member(name, element, lengths, comment)?, body.is_union)?;
            }
        }
        Ok(all)
    }

    /// The bits of a member's type, or `None` if the type is a single bit.
    fn named(&mut self, name: &str, within: &str, style: Style) -> Result<Option<Bits>, String> {
        let is_bit = if style == Style::Bytes { BYTES.contains(&name) } else { name == PSEUDO_BIT };
        if is_bit {
            return Ok(None);
        }
        // A struct whose order is not known goes with any other of `pseudo_bit_t`.
        let goes_with = |its: Style| match (its, style) {
            (Style::Pseudo(None), Style::Pseudo(_)) | (Style::Pseudo(_), Style::Pseudo(None)) => {
                true
            }
            _ => its == style,
        };
        match self.by_tag.get(name) {
            _ if name == within => Err("it contains itself".into()),
            Some(Some((its, bits))) if goes_with(*its) => {
                self.spend(bits.fields.len(), bits.noted())?;
                Ok(self.by_tag[name].clone().map(|(_, bits)| bits))
            }
            Some(Some(_)) => Err(format!("it holds `{name}`, which has another bit order")),
            Some(None) => Err(format!("it holds `{name}`, which cannot be read")),
            None => Err(format!("it holds `{name}`, which no header so far defines as bits")),
        }
    }

    /// One member, or an array of them.
    fn member(
        &mut self,
        name: &str,
        element: &Bits,
        lengths: &[u64],
        comment: &str,
    ) -> Result<Bits, String> {
        let count = lengths.iter().fold(1_u64, |count, length| count.saturating_mul(*length));
        let width = element.width.saturating_mul(count);
        let has_fields = !is_reserved(name) && width > 0 && !element.fields.is_empty();
        let made = if has_fields { count.saturating_mul(element.fields.len() as u64) } else { 0 };
        check_limits(width, made)?;
        self.spend(made as usize, element.noted() + name.len() + comment.len())?;
        let mut nested = Vec::new();
        let mut fields = Vec::with_capacity(made as usize);
        for index in 0..if has_fields { count } else { 0 } {
            let (mut path, mut stride) = (name.to_owned(), count);
            for length in lengths.iter().take(LONGEST_NAME) {
                stride /= length;
                path += &format!("[{}]", index / stride % length);
            }
            for field in &element.fields {
                let name = if field.name.is_empty() {
                    path.clone()
                } else {
                    format!("{path}.{}", field.name)
                };
                if name.len() > LONGEST_NAME {
                    return Err(format!("a field's name is limited to {LONGEST_NAME} bytes"));
                }
                let offset = (index * element.width) as u32 + field.offset;
                let mut row = Row::new(name, offset, field.width);
                if index == 0 {
                    row.doc = if field.name.is_empty() { doc(comment) } else { field.doc.clone() };
                }
                fields.push(row);
            }
            if index == 0 && element.fields.iter().any(|field| !field.name.is_empty()) {
                nested.push(Nested {
                    name: path.clone(),
                    offset: 0,
                    width: element.width as u32,
                    table: element.table.clone(),
                    doc: doc(comment),
                });
                nested.extend(element.nested.iter().map(|inner| inner.within(&path, 0)));
            }
        }
        Ok(Bits { width, fields, nested, table: None })
    }

    fn spend(&mut self, fields: usize, noted: usize) -> Result<(), String> {
        self.noted += noted;
        self.made += fields;
        if self.made > MOST_IN_ALL {
            return Err(format!("all the structs together are limited to {MOST_IN_ALL} fields"));
        }
        if self.noted > MOST_NOTED {
            let limit = MOST_NOTED >> 20;
            return Err(format!(
                "the comments of all the structs together are limited to {limit} MiB"
            ));
        }
        Ok(())
    }
}

impl Bits {
    fn whole(width: u64) -> Self {
        Self { width, fields: vec![Row::new(String::new(), 0, width as u32)], ..Self::default() }
    }

    /// The bytes that a copy takes, beyond those of its fields.
    fn noted(&self) -> usize {
        let of_nested = |it: &Nested| {
            size_of::<Nested>()
                + it.name.len()
                + it.doc.len()
                + it.table.as_ref().map_or(0, String::len)
        };
        let docs = self.fields.iter().map(|field| field.doc.len());
        docs.chain(self.nested.iter().map(of_nested)).sum()
    }

    /// A table's rows cannot overlap, so of a union's members only the first with any fields shows.
    fn add(&mut self, member: Self, is_union: bool) -> Result<(), String> {
        let start = if is_union { 0 } else { self.width };
        self.width = self.width.max(start + member.width);
        if !is_union || self.fields.is_empty() {
            self.fields.extend(member.fields.into_iter().map(|field| field.moved(start as u32)));
            let moved = |it: Nested| Nested { offset: it.offset + start as u32, ..it };
            self.nested.extend(member.nested.into_iter().map(moved));
        }
        check_limits(self.width, self.fields.len() as u64)
    }
}

/// Refuses a header that has no struct of bits, or gives no table for want of an order.
fn require_any(found: &[Found]) -> Result<(), Error> {
    if found.is_empty() {
        return Err(Error::invalid(
            "this is not JSON, and has no struct of `u8` or `pseudo_bit_t` bits",
        ));
    }
    let lacks_order =
        |it: &&Found| it.table.as_ref().is_err_and(|it| it.kind() == ErrorKind::NoBitOrder);
    match found.iter().find(lacks_order) {
        Some(Found { line, name, .. }) if found.iter().all(|it| it.table.is_err()) => {
            Err(Error::new(ErrorKind::NoBitOrder, format!("line {line}: `{name}`: {NO_ORDER}")))
        }
        _ => Ok(()),
    }
}

fn table(
    name: &str,
    order: Order,
    Bits { width, fields, nested, .. }: Bits,
) -> Result<Table, String> {
    if width == 0 {
        return Err("it has no bits of a fixed number".into());
    } else if !width.is_multiple_of(8) {
        return Err(format!("its {width} bits are not whole bytes"));
    }
    let size = (width / 8) as u32;
    Table { nested, ..Table::new(name.into(), size, order, fields) }.checked()
}

/// The words of a comment, without the stars that frame it. A rule of dashes has none.
fn doc(comment: &str) -> String {
    if !comment.contains(char::is_alphanumeric) {
        return String::new();
    }
    let lines = comment.lines().map(|line| line.trim_start().trim_start_matches(['*', '/', '<']));
    Vec::from_iter(lines.flat_map(str::split_whitespace)).join(" ")
}

fn table_name(tag: &str) -> &str {
    let name = tag.strip_suffix("_bits").or(tag.strip_suffix("_st")).unwrap_or(tag);
    name.strip_prefix("mlx5_ifc_").unwrap_or(name)
}

/// The name after the closing brace, if there is one.
fn typedef_name(after: &str) -> Option<&str> {
    let (after, name) = syntax::identifier(syntax::attributes(after).ok()?.0).ok()?;
    syntax::space(after).ok()?.0.starts_with(';').then_some(name)
}

/// `reserved_lkey` is a field, and `reserved_at_40` and `reserved3` are none.
fn is_reserved(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let Some(rest) = ["reserved", "rsvd", "_unused"].iter().find_map(|it| name.strip_prefix(it))
    else {
        return false;
    };
    let number = rest.strip_prefix('_').unwrap_or(rest);
    let is_number =
        number.starts_with(char::is_numeric) && number.chars().all(|c| c.is_ascii_hexdigit());
    is_number
        || number.starts_with("at_")
        || number.trim_start_matches("auto").chars().all(char::is_numeric)
}

/// Says why parsing stopped at `rest`.
fn unreadable(rest: &str, line: impl Fn(&str) -> usize) -> String {
    let rest = syntax::space(rest).map_or(rest, |(rest, _)| rest);
    let Ok((_, token)) = syntax::token(rest) else { return "it has no closing brace".into() };
    let cause = match token.chars().next() {
        Some('#') => "is for the preprocessor",
        Some(first) if first.is_ascii_uppercase() => "is a macro, or is no number",
        _ => "cannot be read there",
    };
    format!("on line {}, `{}` {cause}", line(rest), token.chars().take(40).collect::<String>())
}
