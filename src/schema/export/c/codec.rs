//! A table's `pack` and `unpack`, which move whole words as one would by hand.

use std::ops::Range;

use super::names::{integer_type, members_of};
use crate::schema::members::{Record, Shape};
use crate::table::Order;

pub(super) fn functions(record: &Record<'_>, order: Order, tag: &str) -> String {
    let mut steps = Vec::new();
    add_members(&mut steps, record, "h->", 0, Nesting { order, loops: 0 });
    let mut bodies = Bodies::default();
    bodies.add(
        &steps,
        &Place { order, indent: "    ".into(), bytes: "bytes".into(), bit: String::new() },
    );
    if steps.is_empty() {
        bodies.stores = "    (void)h;\n    (void)bytes;\n".into();
        bodies.loads.clone_from(&bodies.stores);
    }
    let Bodies { checks, stores, loads } = bodies;
    format!(
        "\nstatic inline int {tag}_pack(const struct {tag} *h, uint8_t *bytes) {{\n\
         {checks}{stores}    return 0;\n}}\n\
         \nstatic inline void {tag}_unpack(struct {tag} *h, const uint8_t *bytes) {{\n{loads}}}\n"
    )
}

/// Bits are counted from the start of the table, as they are in the first turn of any loop.
enum Step {
    /// Neighbours, which together start and end on a byte.
    Integers(Vec<Integer>),
    Bytes {
        path: String,
        bits: Range<u32>,
    },
    Loop {
        index: String,
        count: u32,
        stride: u32,
        steps: Vec<Step>,
    },
}

struct Integer {
    /// The expression for its member.
    path: String,
    bits: Range<u32>,
    is_signed: bool,
}

#[derive(Clone, Copy)]
struct Nesting {
    order: Order,
    loops: usize,
}

fn add_members(
    steps: &mut Vec<Step>,
    record: &Record<'_>,
    path: &str,
    offset: u32,
    nesting: Nesting,
) {
    for (member, name) in record.members.iter().zip(members_of(record)) {
        add_shape(steps, &member.shape, format!("{path}{name}"), offset + member.offset, nesting);
    }
}

fn add_shape(
    steps: &mut Vec<Step>,
    shape: &Shape<'_>,
    path: String,
    offset: u32,
    nesting: Nesting,
) {
    let bits = offset..offset + shape.width();
    match shape {
        Shape::Integer { is_signed, .. } => {
            let integer = Integer { path, bits, is_signed: *is_signed };
            match steps.last_mut() {
                Some(Step::Integers(run)) => run.push(integer),
                _ => steps.push(Step::Integers(vec![integer])),
            }
        }
        Shape::Bytes { .. } => steps.push(Step::Bytes { path, bits }),
        Shape::Record(record) => add_members(steps, record, &format!("{path}."), offset, nesting),
        Shape::Array { len, element } => {
            let stride = element.width();
            if *len > 1 && (offset | stride).is_multiple_of(nesting.order.alignment()) {
                let index = format!("i{}", nesting.loops);
                let inside = Nesting { loops: nesting.loops + 1, ..nesting };
                let mut body = Vec::new();
                add_shape(&mut body, element, format!("{path}[{index}]"), offset, inside);
                return steps.push(Step::Loop { index, count: *len, stride, steps: body });
            }
            for index in 0..*len {
                add_shape(
                    steps,
                    element,
                    format!("{path}[{index}]"),
                    offset + index * stride,
                    nesting,
                );
            }
        }
    }
}

/// Where in the functions some steps go.
struct Place {
    order: Order,
    indent: String,
    /// The pointer that offsets count from, which moves on in a loop.
    bytes: String,
    /// The terms that move a bit offset on likewise.
    bit: String,
}

impl Place {
    fn address(&self, bit: u32) -> String {
        if bit == 0 { self.bytes.clone() } else { format!("{} + {}", self.bytes, bit / 8) }
    }

    fn line(&self, statement: &str) -> String {
        format!("{}{statement}\n", self.indent)
    }

    /// The end of the name of the function that moves a word.
    fn word_name(&self, word: &Range<u32>) -> String {
        let end = if self.order == Order::LittleEndian { "le" } else { "be" };
        format!("{end}{}", word.len())
    }
}

/// Every check comes before the first store, so that a refused struct writes nothing.
#[derive(Default)]
struct Bodies {
    checks: String,
    stores: String,
    loads: String,
}

impl Bodies {
    fn add(&mut self, steps: &[Step], place: &Place) {
        for step in steps {
            match step {
                Step::Integers(run) => self.add_integers(run, place),
                Step::Bytes { path, bits } => {
                    let address = place.address(bits.start);
                    let len = bits.len() / 8;
                    self.stores += &place.line(&format!("memcpy({address}, {path}, {len});"));
                    self.loads += &place.line(&format!("memcpy({path}, {address}, {len});"));
                }
                Step::Loop { index, count, stride, steps } => {
                    let inside = Place {
                        order: place.order,
                        indent: format!("{}    ", place.indent),
                        bytes: format!("{} + {} * {index}", place.bytes, stride / 8),
                        bit: format!("{} + {stride} * (int){index}", place.bit),
                    };
                    let mut turn = Self::default();
                    turn.add(steps, &inside);
                    let head = place.line(&format!(
                        "for (size_t {index} = 0; {index} < {count}; {index}++) {{"
                    ));
                    let repeated = |body: &str| format!("{head}{body}{}", place.line("}"));
                    if !turn.checks.is_empty() {
                        self.checks += &repeated(&turn.checks);
                    }
                    self.stores += &repeated(&turn.stores);
                    self.loads += &repeated(&turn.loads);
                }
            }
        }
    }

    fn add_integers(&mut self, run: &[Integer], place: &Place) {
        for integer in run {
            if let Some(test) = integer.misfit() {
                let refusal = format!("{}{}", integer.bits.start + 1, place.bit);
                self.checks += &place.line(&format!("if ({test}) return {refusal};"));
            }
        }
        // What the words so far hold of the integer that comes next.
        let mut terms = Vec::new();
        for word in words(run, place.order) {
            let first = run.partition_point(|integer| integer.bits.end <= word.start);
            let end = run.partition_point(|integer| integer.bits.start < word.end);
            let pieces = run[first..end].iter().map(|it| Piece::new(it, &word, place.order));
            self.add_word(&word, &Vec::from_iter(pieces.clone().map(|it| it.in_word())), place);
            // Each word is used up before the next is read, which leaves the compiler more registers.
            for piece in pieces {
                terms.push(piece.in_integer());
                if piece.integer.bits.end <= word.end {
                    self.loads += &place.line(&piece.integer.assignment(&terms.join(" | ")));
                    terms.clear();
                }
            }
        }
    }

    fn add_word(&mut self, word: &Range<u32>, parts: &[String], place: &Place) {
        let address = place.address(word.start);
        let kind = integer_type(word.len() as u32, false);
        let value = format!("({kind})({})", parts.join(&format!("\n{}    | ", place.indent)));
        let name = place.word_name(word);
        let load = if word.len() == 8 {
            self.stores += &place.line(&format!("*({address}) = {value};"));
            format!("*({address})")
        } else {
            self.stores += &place.line(&format!("ibpack_store_{name}({address}, {value});"));
            format!("ibpack_load_{name}({address})")
        };
        self.loads +=
            &place.line(&format!("const {} w{} = {load};", register(word), word.start / 8));
    }
}

/// Cuts a run into words, where it can in such a way that no integer is in two.
fn words(run: &[Integer], order: Order) -> Vec<Range<u32>> {
    let widths: &[u32] = if order == Order::DwordLsbFirst { &[32] } else { &[32, 64, 16, 8] };
    let end = run[run.len() - 1].bits.end;
    let mut words = Vec::new();
    let mut start = run[0].bits.start;
    while start < end {
        let stops =
            widths.iter().map(|width| start.saturating_add(*width)).filter(|stop| *stop <= end);
        let is_between = |stop: &u32| run.binary_search_by_key(stop, |it| it.bits.end).is_ok();
        let stop = stops.clone().find(is_between).or(stops.max()).unwrap_or(end);
        words.push(start..stop);
        start = stop;
    }
    words
}

/// The type to shift a word's bits in. Anything narrower would become a signed `int`.
fn register(word: &Range<u32>) -> &'static str {
    if word.len() > 32 { "uint64_t" } else { "uint32_t" }
}

fn ones(width: u32) -> String {
    format!("{:#x}u", u64::MAX >> (64 - width))
}

fn shifted(value: String, operator: &str, bits: u32) -> String {
    if bits == 0 { value } else { format!("({value} {operator} {bits})") }
}

impl Integer {
    fn width(&self) -> u32 {
        self.bits.end - self.bits.start
    }

    /// The test for a value that is too wide, if its member can hold one.
    fn misfit(&self) -> Option<String> {
        let width = self.width();
        let path = &self.path;
        if width >= 8 && width.is_power_of_two() {
            None
        } else if self.is_signed {
            let limit = 1_u64 << (width - 1);
            Some(format!("{path} < -{limit} || {path} >= {limit}"))
        } else {
            Some(format!("{path} > {}", ones(width)))
        }
    }

    /// The statement that gives its member the number with these bits.
    fn assignment(&self, bits: &str) -> String {
        let kind = integer_type(self.width(), self.is_signed);
        let path = &self.path;
        if self.is_signed {
            format!("{path} = ({kind})ibpack_signed({bits}, {:#x}u);", 1_u64 << (self.width() - 1))
        } else if bits.contains(" | ") {
            format!("{path} = ({kind})({bits});")
        } else {
            format!("{path} = ({kind}){bits};")
        }
    }
}

/// The bits that an integer has in one word.
struct Piece<'a> {
    integer: &'a Integer,
    word: &'a Range<u32>,
    width: u32,
    /// How many bits lie below them in the word, and in the integer.
    word_shift: u32,
    integer_shift: u32,
}

impl<'a> Piece<'a> {
    fn new(integer: &'a Integer, word: &'a Range<u32>, order: Order) -> Self {
        let start = integer.bits.start.max(word.start);
        let end = integer.bits.end.min(word.end);
        let below = |whole: &Range<u32>| {
            if order == Order::Network { whole.end - end } else { start - whole.start }
        };
        let integer_shift = below(&integer.bits);
        Self { integer, word, width: end - start, word_shift: below(word), integer_shift }
    }

    /// If the integer has higher bits, this piece is at the top of its word, and they fall off it.
    fn in_word(&self) -> String {
        let mut bits = self.integer.path.clone();
        if self.integer.is_signed {
            bits = format!("((uint64_t){bits} & {})", ones(self.integer.width()));
        }
        let lowered = shifted(bits, ">>", self.integer_shift);
        shifted(format!("({}){lowered}", register(self.word)), "<<", self.word_shift)
    }

    fn in_integer(&self) -> String {
        let mut bits = shifted(format!("w{}", self.word.start / 8), ">>", self.word_shift);
        if self.word_shift + self.width < self.word.len() as u32 {
            bits = format!("({bits} & {})", ones(self.width));
        }
        if self.integer_shift == 0 {
            bits
        } else {
            shifted(format!("(uint64_t){bits}"), "<<", self.integer_shift)
        }
    }
}
