//! Reads the C headers in which vendors describe their formats with one array element for each bit.

mod syntax;

use std::collections::{BTreeSet, HashMap, HashSet};

use self::syntax::{Body, Kind, Member, Stop};
use super::owned::{LARGEST_TABLE, LONGEST_NAME, MOST_FIELDS, OwnedField, OwnedTable};
use crate::table::Order;

const PSEUDO_BIT: &str = "pseudo_bit_t";
const BYTES: [&str; 5] = ["u8", "__u8", "uint8_t", "u_int8_t", "char"];
/// The most fields in all the structs together. Linux's `mlx5_ifc.h` has a thirtieth of it.
const MOST_IN_ALL: usize = 1 << 19;

/// A struct or a union of bits.
#[derive(Debug)]
pub(super) struct Found {
    /// The table's name, which is the tag without what its style adds.
    pub(super) name: String,
    pub(super) line: usize,
    /// Whether it is a union that can be read, though not as a table.
    pub(super) is_union: bool,
    pub(super) table: Result<OwnedTable, String>,
}

/// The bits of a struct, which need not be whole bytes until it is used as a table.
#[derive(Clone, Debug, Default)]
struct Bits {
    width: u64,
    /// A field without a name stands for the whole of the member.
    fields: Vec<OwnedField>,
}

/// The structs so far by their tags, or `None` for one that could not be read.
#[derive(Debug, Default)]
pub(super) struct Structs {
    by_tag: HashMap<String, Option<(Order, Bits)>>,
    /// All the fields that have been made, which bounds the time and the memory.
    made: usize,
}

impl Structs {
    /// Finds every struct of bits in a header, and steps over all else.
    pub(super) fn read(&mut self, text: &str) -> Vec<Found> {
        let ends = text.match_indices(if text.contains('\n') { '\n' } else { '\r' });
        let line_ends: Vec<_> = ends.map(|(at, _)| at).collect();
        let line = |rest: &str| line_ends.partition_point(|&end| end < text.len() - rest.len()) + 1;
        let (mut rest, mut found) = (text, Vec::new());
        let mut tags = HashSet::new();
        while let Ok((start, _)) = syntax::space(rest)
            && let Ok((after_token, token)) = syntax::token(start)
        {
            rest = after_token;
            if directive(token) == (Some("if"), Some("0")) {
                rest = after_dead_code(rest);
            }
            let Ok((inside, (is_union, tag))) = syntax::heading(start) else { continue };
            let parsed = syntax::members(inside, 0);
            let alias = parsed.as_ref().ok().and_then(|(after, _)| typedef_name(after));
            let Some((tag, order)) =
                tag.or(alias).and_then(|tag| Some((tag, self.style(tag, inside)?)))
            else {
                continue;
            };
            let bits = match parsed {
                Ok((after, members)) => {
                    rest = after;
                    self.body(&Body { is_union, members }, tag, order)
                }
                Err(nom::Err::Error(Stop(at)) | nom::Err::Failure(Stop(at))) => {
                    Err(unreadable(at, line))
                }
                Err(nom::Err::Incomplete(_)) => Err(unreadable("", line)),
            };
            // Only the preprocessor could say which of two definitions holds.
            let bits = if tags.insert(tag) { bits } else { Err("it is defined twice".into()) };
            // A member whose type is a union is one row, which can be unpacked as any of its structs.
            let as_member = |bits: &Bits| {
                (order, if is_union { Bits::whole(bits.width) } else { bits.clone() })
            };
            for name in [Some(tag), alias].into_iter().flatten() {
                self.by_tag.insert(name.into(), bits.as_ref().ok().map(as_member));
            }
            let (name, is_union) = (table_name(tag).to_owned(), is_union && bits.is_ok());
            let table = bits.and_then(|bits| match is_union {
                true => Err("it is a union, so ask for the struct of one of its members".into()),
                false => table(&name, order, bits),
            });
            found.push(Found { name, line: line(start), is_union, table });
        }
        found
    }

    /// The bit order of a struct, if it is in one of the two styles.
    fn style(&self, tag: &str, inside: &str) -> Option<Order> {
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
            Some(Order::DwordLsbFirst)
        } else if tag.starts_with("mlx5_ifc_")
            || (tag.ends_with("_bits") && has_bytes)
            || nests("_bits")
        {
            Some(Order::Network)
        } else {
            of_member
        }
    }

    fn body(&mut self, body: &Body<'_>, tag: &str, order: Order) -> Result<Bits, String> {
        let mut all = Bits::default();
        for Member { kind, names } in &body.members {
            let inner = match kind {
                Kind::Inline(inner) => Some(self.body(inner, tag, order)?),
                Kind::Named(name) => self.named(name, tag, order)?,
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
                all.add(self.member(name, element, lengths)?, body.is_union)?;
            }
        }
        Ok(all)
    }

    /// The bits of a member's type, or `None` if the type is a single bit.
    fn named(&mut self, name: &str, within: &str, order: Order) -> Result<Option<Bits>, String> {
        if if order == Order::Network { BYTES.contains(&name) } else { name == PSEUDO_BIT } {
            return Ok(None);
        }
        match self.by_tag.get(name) {
            _ if name == within => Err("it contains itself".into()),
            Some(Some((its, bits))) if *its == order => {
                self.spend(bits.fields.len())?;
                Ok(self.by_tag[name].clone().map(|(_, bits)| bits))
            }
            Some(Some(_)) => Err(format!("it holds `{name}`, which has the other bit order")),
            Some(None) => Err(format!("it holds `{name}`, which cannot be read")),
            None => Err(format!("it holds `{name}`, which no header so far defines as bits")),
        }
    }

    /// One member, or an array of them.
    fn member(&mut self, name: &str, element: &Bits, lengths: &[u64]) -> Result<Bits, String> {
        let count = lengths.iter().fold(1_u64, |count, length| count.saturating_mul(*length));
        let width = element.width.saturating_mul(count);
        let has_fields = !is_reserved(name) && width > 0 && !element.fields.is_empty();
        let made = if has_fields { count.saturating_mul(element.fields.len() as u64) } else { 0 };
        check_limits(width, made)?;
        self.spend(made as usize)?;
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
                fields.push(OwnedField::new(
                    name,
                    (index * element.width) as u32 + field.offset,
                    field.width,
                ));
            }
        }
        Ok(Bits { width, fields })
    }

    fn spend(&mut self, fields: usize) -> Result<(), String> {
        self.made += fields;
        match self.made > MOST_IN_ALL {
            true => Err(format!("all the structs together are limited to {MOST_IN_ALL} fields")),
            false => Ok(()),
        }
    }
}

impl Bits {
    fn whole(width: u64) -> Self {
        Self { width, fields: vec![OwnedField::new(String::new(), 0, width as u32)] }
    }

    /// A table's rows cannot overlap, so of a union's members only the first with any fields shows.
    fn add(&mut self, member: Self, is_union: bool) -> Result<(), String> {
        let start = if is_union { 0 } else { self.width };
        self.width = self.width.max(start + member.width);
        if !is_union || self.fields.is_empty() {
            let moved =
                |field: OwnedField| OwnedField { offset: field.offset + start as u32, ..field };
            self.fields.extend(member.fields.into_iter().map(moved));
        }
        check_limits(self.width, self.fields.len() as u64)
    }
}

fn check_limits(width: u64, fields: u64) -> Result<(), String> {
    match (width > u64::from(LARGEST_TABLE) * 8, fields > MOST_FIELDS as u64) {
        (true, _) => Err(format!("a table is limited to {} MiB", LARGEST_TABLE >> 20)),
        (_, true) => Err(format!("a table is limited to {MOST_FIELDS} fields")),
        _ => Ok(()),
    }
}

fn table(name: &str, order: Order, bits: Bits) -> Result<OwnedTable, String> {
    super::owned::check_name(name)?;
    if bits.width == 0 {
        return Err("it has no bits of a fixed number".into());
    } else if !bits.width.is_multiple_of(8) {
        return Err(format!("its {} bits are not whole bytes", bits.width));
    }
    let (size, breaks) = ((bits.width / 8) as u32, BTreeSet::new());
    let table = OwnedTable { name: name.into(), size, order, fields: bits.fields, breaks };
    table.check().map(|()| table)
}

/// What follows the `#else` or the `#endif` of an `#if 0`.
fn after_dead_code(mut rest: &str) -> &str {
    let mut depth = 0_usize;
    while let Some((after, token)) = syntax::next_token(rest) {
        rest = after;
        match directive(token) {
            (Some("if" | "ifdef" | "ifndef"), _) => depth += 1,
            (Some("endif" | "else" | "elif"), _) if depth == 0 => break,
            (Some("endif"), _) => depth -= 1,
            _ => {}
        }
    }
    rest
}

/// The first two words of a preprocessor line.
fn directive(token: &str) -> (Option<&str>, Option<&str>) {
    let line = token.strip_prefix('#').unwrap_or_default();
    let mut words =
        line.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    (words.next(), words.next())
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
    let Some(rest) = name.strip_prefix("reserved").or(name.strip_prefix("rsvd")) else {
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
