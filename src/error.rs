//! The one error type.

use core::fmt;

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = core::result::Result<T, E>;

/// The cause of an [`Error`]. Each kind says what [`Error::found`] and [`Error::expected`] hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The buffer has `found` bytes and `expected` are needed.
    ShortBuffer,
    /// The value `found` is above `expected`, the most that the field holds.
    TooWide,
    /// The field holds `found` where only `expected` will do.
    WrongValue,
    /// The field holds `found`, which this operation cannot work with.
    Unsupported,
    /// A large send's template has the TCP flags `found`, which are among SYN, RST and URG.
    ForbiddenFlag,
    /// The field holds `found`, which announces some other protocol.
    NotRdma,
    /// The frame is a piece of a fragmented IP datagram.
    Fragment,
    /// The opcode `found` is not an unreliable datagram's.
    NotUd,
    /// The framing or the opcode has no such header.
    NoSuchHeader,
    /// The opcode `found` needs a header that was not given.
    MissingHeader,
    /// `found` bytes or values were given where there must be exactly `expected`.
    WrongLength,
    /// Something of `found` bytes was given where at most `expected` fit.
    TooLong,
    /// A packet would carry `found` bytes, which is more than the MTU of `expected`.
    ExceedsMtu,
    /// The table has no such row.
    NoSuchField,
    /// An integer was given for a row of bytes, or bytes for an integer.
    WrongType,
    /// A table's row starts at bit `found`, after the previous one ends at `expected`.
    Gap,
    /// A table's row starts at bit `found`, before the previous one ends at `expected`.
    Overlap,
    /// A table's rows end at bit `found` and its size is `expected` bits.
    WrongTotal,
    /// A table's row is `found` bits wide, which does not suit a type of `expected` bits.
    WrongWidth,
    /// A table's row of bytes does not start and end on a multiple of `expected` bits.
    Misaligned,
    /// A table's row has no name, a name kept for reserved rows, or another row's name.
    BadName,
    /// The field was set by hand, and this operation has to choose its value.
    Derived,
    /// The field is a checksum that covers the payload, which this operation is not given.
    NeedsPayload,
    /// A GID is a mapped IPv4 address where the field needs IPv6, or the reverse.
    WrongIpVersion,
    /// The packet starts at its BTH, and this operation needs the headers before that.
    NoEnvelope,
    /// The signed value `found`, read as an `i64`, is above `expected` or below `-expected - 1`.
    OutOfRange,
    /// A `u128` needs `found` bits, and its field has `expected`.
    TooManyBits,
    /// There are `found` of something where at most `expected` are allowed.
    TooMany,
    /// The value `found` is given twice.
    Repeated,
    /// A table has the name of another header or part of the same packet.
    NameTaken,
    /// `found` bytes are not whole words of `expected` bytes.
    PartialWord,
    /// A setting is not a number from 0 to 1.
    NotAProbability,
    /// A setting leaves nothing to choose from.
    NoChoice,
    /// An owned dialect gives the opcode `found` its headers, and the result cannot borrow them.
    OwnedDialect,
    /// The operation needs a reliable connection.
    NotOnUc,
    /// A header's condition names no field of the BTH or of its opcode's headers.
    UnknownField,
    /// A header's condition names a field that does not come before it.
    LaterField,
    /// A condition is on a row of bytes, or has a value that its field cannot have.
    BadCondition,
    /// A header was given, and the field before it that its condition names leaves it out.
    AgainstCondition,
    /// A dialect names bits of the BTH that are not reserved.
    NotReserved,
    /// A dialect's table for the BTH has another name, size or order.
    NotOverBth,
    /// A dialect gives an opcode the name of another.
    OpcodeNameTaken,
    /// The dialect has no opcode that is like the standard one `found`.
    NoOpcodeLike,
    /// The packet was trimmed, and so has no CRC.
    Trimmed,
}

/// What went wrong, in which header and field, and with what numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Error {
    // Thin pointers to the names keep the error to five words.
    header: &'static &'static str,
    field: &'static &'static str,
    found: u64,
    expected: u64,
    offset: u32,
    row: u16,
    kind: ErrorKind,
}

impl Error {
    const NO_ROW: u16 = u16::MAX;
    /// How many rows an error can tell apart.
    pub(crate) const MAX_ROWS: usize = Self::NO_ROW as usize;

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) const fn new(kind: ErrorKind, header: &'static &'static str) -> Self {
        Self { header, field: &"", found: 0, expected: 0, offset: 0, row: Self::NO_ROW, kind }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) const fn short(header: &'static &'static str, found: usize, needed: usize) -> Self {
        Self::new(ErrorKind::ShortBuffer, header).lengths(found, needed)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) const fn in_field(self, field: &'static &'static str) -> Self {
        Self { field, ..self }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) const fn in_header(self, header: &'static &'static str) -> Self {
        Self { header, ..self }
    }

    pub(crate) const fn in_row(self, row: usize) -> Self {
        Self { row: if row < Self::MAX_ROWS { row as u16 } else { Self::NO_ROW }, ..self }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) const fn values(self, found: u64, expected: u64) -> Self {
        Self { found, expected, ..self }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) const fn lengths(self, found: usize, expected: usize) -> Self {
        self.values(found as u64, expected as u64)
    }

    /// The same error, seen from a buffer that starts `bytes` earlier.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) const fn at(self, bytes: usize) -> Self {
        let bytes = if bytes > u32::MAX as usize { u32::MAX } else { bytes as u32 };
        Self { offset: self.offset.saturating_add(bytes), ..self }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) const fn field_ref(&self) -> &'static &'static str {
        self.field
    }

    /// The same error, field by field. Of one that a call has returned, the compiler then knows
    /// that it is no `Ok` in a `Result`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) const fn rebuilt(self) -> Self {
        let Self { header, field, found, expected, offset, row, kind } = self;
        Self::new(kind, header)
            .in_field(field)
            .values(found, expected)
            .at(offset as usize)
            .in_row(row as usize)
    }

    /// The cause.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub const fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The header's name, such as `bth`. It is `None` for a layout built at run time.
    pub fn header(&self) -> Option<&'static str> {
        Some(*self.header).filter(|name| !name.is_empty())
    }

    /// The field's name, if one field is at fault and its table was compiled in.
    pub fn field(&self) -> Option<&'static str> {
        Some(*self.field).filter(|name| !name.is_empty())
    }

    /// The row's index in a run-time layout, which
    /// [`Layout::explain`](crate::table::Layout::explain) turns into its name.
    pub const fn row(&self) -> Option<usize> {
        if self.row == Self::NO_ROW { None } else { Some(self.row as usize) }
    }

    /// Where the field, or else the header, starts in the buffer, in bytes.
    pub const fn offset(&self) -> usize {
        self.offset as usize
    }

    /// The offending number. See [`ErrorKind`].
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub const fn found(&self) -> u64 {
        self.found
    }

    /// The right number, or the limit. See [`ErrorKind`].
    pub const fn expected(&self) -> u64 {
        self.expected
    }

    /// Writes the part of the message that follows the names.
    pub(crate) fn write_cause(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { found, expected, offset, .. } = *self;
        match self.kind {
            ErrorKind::ShortBuffer if offset == 0 => {
                write!(f, "needs {expected} bytes, but there are only {found}")
            }
            ErrorKind::ShortBuffer => {
                write!(f, "needs {expected} bytes from byte {offset}, but there are only {found}")
            }
            ErrorKind::TooWide => {
                let bits = u64::BITS - expected.leading_zeros();
                write!(f, "{found} ({found:#x}) does not fit in {bits} bits")
            }
            ErrorKind::OutOfRange => {
                let (found, most) = (found.cast_signed(), expected.cast_signed());
                write!(f, "{found} is not in the range from {} to {most}", !most)
            }
            ErrorKind::TooManyBits => {
                write!(f, "a value of {found} bits does not fit in {expected} bits")
            }
            ErrorKind::TooMany => write!(f, "there are {found}, but the limit is {expected}"),
            ErrorKind::PartialWord => write!(f, "{found} bytes are not whole words of {expected}"),
            ErrorKind::NotAProbability => {
                f.write_str("is a probability, and so must be from 0 to 1")
            }
            ErrorKind::NotOnUc => f.write_str("UC has only SEND and WRITE"),
            ErrorKind::NoChoice => f.write_str("leaves nothing to choose from"),
            ErrorKind::OwnedDialect => write!(
                f,
                "an owned dialect gives {found:#04x} its headers, so call `DialectRef::acknowledge`"
            ),
            ErrorKind::Repeated => write!(f, "{found:#04x} is given twice"),
            ErrorKind::NameTaken
            | ErrorKind::UnknownField
            | ErrorKind::LaterField
            | ErrorKind::BadCondition
            | ErrorKind::NotReserved
            | ErrorKind::NotOverBth
            | ErrorKind::OpcodeNameTaken => f.write_str(self.kind.dialect_fault()),
            ErrorKind::BadName if self.row().is_none() => f.write_str(self.kind.table_fault()),
            ErrorKind::AgainstCondition => {
                write!(f, "is given, but its condition on `{}` does not hold", self.field)
            }
            ErrorKind::NoOpcodeLike => write!(
                f,
                "splitting needs a FIRST, a MIDDLE and a LAST, and no opcode of this transport is like {found:#04x}"
            ),
            ErrorKind::Trimmed => f.write_str("was trimmed, so it has no ICRC"),
            ErrorKind::WrongValue => write!(f, "is {found:#x}, but must be {expected:#x}"),
            ErrorKind::Unsupported if found < 10 => write!(f, "{found} is not allowed here"),
            ErrorKind::Unsupported => write!(f, "{found} ({found:#x}) is not allowed here"),
            ErrorKind::ForbiddenFlag => write!(f, "sets SYN, RST or URG ({found:#04x})"),
            ErrorKind::NotRdma => write!(f, "{found} ({found:#x}) is not RDMA traffic"),
            ErrorKind::Fragment => f.write_str("this is an IP fragment"),
            ErrorKind::NotUd => write!(f, "{found:#04x} is not a UD opcode"),
            ErrorKind::NoSuchHeader => f.write_str("this framing and opcode have no such header"),
            ErrorKind::MissingHeader => write!(f, "opcode {found:#04x} needs this header"),
            ErrorKind::WrongLength => write!(f, "has length {found}, but must have {expected}"),
            ErrorKind::TooLong => write!(f, "needs {found} bytes, but at most {expected} fit"),
            ErrorKind::ExceedsMtu => {
                write!(f, "a packet would carry {found} bytes, more than the MTU of {expected}")
            }
            ErrorKind::NoSuchField => f.write_str("there is no such field"),
            ErrorKind::WrongType => {
                f.write_str("an integer was given for bytes, or bytes for an integer")
            }
            ErrorKind::Derived => {
                f.write_str("was set explicitly, but this call has to compute it")
            }
            ErrorKind::NeedsPayload => f.write_str(
                "covers the payload, so it must be 0 when only the headers are packed; \
                 `UdHeader::pack_packet` and `Prepared::pack` compute it",
            ),
            ErrorKind::WrongIpVersion => f.write_str("the address is of the other IP version"),
            ErrorKind::NoEnvelope => f.write_str("starts at the BTH, so its envelope is not known"),
            fault => write!(f, "{} ({found} against {expected})", fault.table_fault()),
        }
    }
}

impl ErrorKind {
    /// Words for a wrong table, shared by the compiler's message and the run-time one.
    pub(crate) const fn table_fault(self) -> &'static str {
        match self {
            Self::Gap => "leaves a gap after the row before it",
            Self::Overlap => "overlaps the row before it",
            Self::WrongTotal => "does not end where the table does",
            Self::WrongWidth => "has a width that does not suit its type",
            Self::Misaligned => {
                "must start and end on a byte, or on a dword in `DwordLsbFirst` order"
            }
            Self::BadName => "needs a name of its own that is not `reserved_<number>`",
            _ => "is one row too many",
        }
    }

    /// The same for a wrong dialect.
    pub(crate) const fn dialect_fault(self) -> &'static str {
        match self {
            Self::NameTaken => "another header or part of the packet has this name",
            Self::UnknownField => "neither the BTH nor a header of this opcode has such a field",
            Self::LaterField => "the field must come before the header that depends on it",
            Self::BadCondition => {
                "a condition needs the form `table.field` or `table.field=value`, with an integer field and a value that fits it"
            }
            Self::NotReserved => "must lie within reserved bits that no other field has",
            Self::NotOverBth => "must be called `bth`, and have 12 bytes in `Network` order",
            Self::OpcodeNameTaken => "another opcode has this name",
            Self::Repeated => "is given twice",
            Self::TooMany => "are more than the limit",
            Self::TooLong => "takes the opcode's headers past their limit",
            Self::PartialWord => "must come to whole words of 4 bytes",
            Self::Unsupported => "must be an opcode that the standard defines",
            other => other.table_fault(),
        }
    }

    /// Whether the error's field is the text of a condition.
    pub(crate) const fn is_in_condition(self) -> bool {
        matches!(self, Self::UnknownField | Self::LaterField | Self::BadCondition)
    }
}

/// A copy of a name that an error can hold after its table is dropped. Each distinct name is copied
/// once, and only when an error needs it.
#[cfg(feature = "owned")]
pub(crate) fn lasting_name(name: &str) -> &'static &'static str {
    use std::collections::BTreeMap;
    use std::sync::{Mutex, PoisonError};

    static NAMES: Mutex<BTreeMap<&str, &&str>> = Mutex::new(BTreeMap::new());
    let mut names = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(kept) = names.get(name) {
        return kept;
    }
    let kept = &*Box::leak(Box::new(&*String::from(name).leak()));
    names.insert(kept, kept);
    kept
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.header(), self.field(), self.row()) {
            (Some(header), ..) if self.kind.is_in_condition() => {
                write!(f, "{header}?{}: ", self.field)
            }
            (Some(header), Some(field), _) if self.kind != ErrorKind::AgainstCondition => {
                write!(f, "{header}.{field}: ")
            }
            (Some(header), ..) => write!(f, "{header}: "),
            (None, _, Some(row)) => write!(f, "row {row}: "),
            (None, _, None) => f.write_str("layout: "),
        }?;
        self.write_cause(f)
    }
}

/// Shows the message too, since `unwrap` and `main` print this form.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}({self})", self.kind)
    }
}

impl core::error::Error for Error {}
