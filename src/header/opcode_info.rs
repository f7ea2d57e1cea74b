//! What the table of opcodes says of each, in a form that takes one look-up.

use super::opcode::all_opcodes;
use super::optional::{Leeway, Parts};
use super::slot::MAX_EXTENSION_BYTES;
use super::{Opcode, Operation, PacketHeader, PayloadRule, Slot, SlotSet, Transport};

/// A packet's place in its message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Position {
    First,
    Middle,
    Last,
    Only,
}

macro_rules! opcode_infos {
    ($(
        $NAME:ident = $code:literal, $operation:ident, $position:ident,
        $rule:ident $(($len:literal))?, [$($Header:ident),*];
    )*) => {
        pub(super) static STANDARD_OPCODES: [OpcodeInfo; 256] = {
            let (mut table, mut code) = ([OpcodeInfo::UNKNOWN; 256], 0);
            while code < FIRST_MANUFACTURER_SPECIFIC {
                table[code as usize].is_reserved = true;
                code += 1;
            }
            $(table[$code] = OpcodeInfo::new(
                Some(Operation::$operation),
                Position::$position,
                PayloadRule::$rule $(($len))?,
                &[$(Slot::$Header),*],
            );)*
            let mut code = 0;
            while code < table.len() {
                table[code].like = Opcode(code as u8);
                code += 1;
            }
            table
        };
    };
}
all_opcodes!(opcode_infos);

/// One row of the opcode table.
#[derive(Clone, Copy, Debug)]
#[repr(align(32))]
pub(crate) struct OpcodeInfo {
    /// Where each extension header starts, counted from the BTH, or 0 if it is absent.
    offsets: [u8; Slot::EXTENSIONS.len()],
    /// The same headers as a set.
    pub(crate) extensions: SlotSet,
    header_len: u8,
    payload: PayloadRule,
    /// `None` if the opcode is reserved or a manufacturer's.
    operation: Option<Operation>,
    position: Position,
    is_reserved: bool,
    /// Whether a dialect has given the opcode its headers.
    is_redefined: bool,
    /// The standard opcode that this one acts as, which is itself unless a dialect says otherwise.
    like: Opcode,
    /// The leeways that it has, if their conditions hold.
    pub(super) leeway: Parts,
    /// Where its conditions are among those of the dialect.
    pub(super) first_test: u8,
    pub(super) tests: u8,
}

impl OpcodeInfo {
    const UNKNOWN: Self = Self::new(None, Position::Only, PayloadRule::Any, &[]);

    const fn new(
        operation: Option<Operation>,
        position: Position,
        payload: PayloadRule,
        mut headers: &[Slot],
    ) -> Self {
        let mut info = Self {
            offsets: [0; Slot::EXTENSIONS.len()],
            extensions: SlotSet::EMPTY,
            header_len: Slot::Bth.size() as u8,
            payload,
            operation,
            position,
            is_reserved: false,
            is_redefined: false,
            like: Opcode(0),
            leeway: Parts::NONE,
            first_test: 0,
            tests: 0,
        };
        while let [header, rest @ ..] = headers {
            (info, headers) = (info.followed_by(*header, header.size(), 0), rest);
        }
        assert!(info.header_len() <= Slot::Bth.size() + MAX_EXTENSION_BYTES);
        info
    }

    /// The same opcode with no extension headers yet.
    pub(super) const fn redefined(&self) -> Self {
        let Self { payload, like, leeway, .. } = *self;
        Self { payload, like, leeway, is_redefined: true, ..Self::UNKNOWN }
    }

    pub(super) const fn with_payload(self, payload: PayloadRule) -> Self {
        Self { payload, ..self }
    }

    pub(super) const fn is_standard(&self) -> bool {
        self.operation.is_some()
    }

    #[inline]
    pub(crate) const fn like(&self) -> Opcode {
        self.like
    }

    /// Whether a packet's places or its rules depend on more than its opcode.
    #[inline]
    pub(crate) const fn has_choice(&self) -> bool {
        self.tests != 0 || !self.leeway.is_empty()
    }

    /// Whether a packet has the leeway, unless a condition denies it.
    #[inline]
    pub(crate) const fn may_have(&self, leeway: Leeway) -> bool {
        self.leeway.has_any(Parts::leeway(leeway))
    }

    /// The same opcode with one more extension header, which is the one at `index`.
    pub(super) const fn followed_by(mut self, slot: Slot, size: usize, index: usize) -> Self {
        if let Some(index) = slot.extension_index()
            && index < self.offsets.len()
        {
            self.offsets[index] = self.header_len;
        }
        let extensions = self.extensions.with(SlotSet::of(slot, index));
        Self { extensions, header_len: self.header_len.wrapping_add(size as u8), ..self }
    }

    #[inline]
    pub(crate) const fn is_reserved(&self) -> bool {
        self.is_reserved
    }

    #[inline]
    pub(crate) const fn is_redefined(&self) -> bool {
        self.is_redefined
    }

    #[inline]
    pub(crate) const fn payload(&self) -> PayloadRule {
        self.payload
    }

    /// The bytes from the start of the BTH to the payload, if no header is absent.
    #[inline]
    pub(crate) const fn header_len(&self) -> usize {
        self.header_len as usize
    }

    /// Where an extension header starts, counted from the BTH, if none before it is absent.
    #[inline]
    pub(crate) const fn offset(&self, slot: Slot) -> Option<usize> {
        match slot.extension_index() {
            Some(index) if index < self.offsets.len() && self.offsets[index] != 0 => {
                Some(self.offsets[index] as usize)
            }
            _ => None,
        }
    }

    #[inline]
    const fn has(&self, slot: Slot) -> bool {
        self.extensions.contains(slot)
    }
}

const OPERATION_BITS: u32 = 5;
const FIRST_MANUFACTURER_SPECIFIC: u8 = 0xc0;

impl Opcode {
    /// Every opcode that has a name, in order.
    pub fn defined() -> impl Iterator<Item = Self> + Clone {
        (0..=u8::MAX).map(Self).filter(|opcode| opcode.operation().is_some())
    }

    /// The service that the opcode belongs to.
    #[inline]
    pub const fn transport(self) -> Transport {
        Transport(self.0 >> OPERATION_BITS)
    }

    /// What the opcode's message does, or `None` if the opcode is reserved or a manufacturer's.
    ///
    /// ```
    /// use ibpack::header::{Opcode, Operation};
    ///
    /// assert_eq!(Opcode::UC_RDMA_WRITE_MIDDLE.operation(), Some(Operation::RdmaWrite));
    /// ```
    #[inline]
    pub fn operation(self) -> Option<Operation> {
        self.info().operation
    }

    /// Whether no packet may have this opcode. Those from 0xc0 up belong to manufacturers: they
    /// have no name and are not reserved, and all that follows their BTH counts as payload.
    #[inline]
    pub fn is_reserved(self) -> bool {
        self.info().is_reserved
    }

    /// Whether a responder sends this: a READ response or an acknowledgement.
    #[inline]
    pub fn is_response(self) -> bool {
        use Operation::{Acknowledge, AtomicAcknowledge, RdmaReadResponse};
        matches!(self.operation(), Some(RdmaReadResponse | Acknowledge | AtomicAcknowledge))
    }

    /// Whether no packet of the same message comes before: the opcode is not a MIDDLE or a LAST.
    #[inline]
    pub fn starts_message(self) -> bool {
        matches!(self.info().position, Position::First | Position::Only)
    }

    /// Whether no packet of the same message follows: the opcode is not a FIRST or a MIDDLE.
    #[inline]
    pub fn ends_message(self) -> bool {
        matches!(self.info().position, Position::Last | Position::Only)
    }

    /// Whether the opcode puts the extension header `H` after the BTH.
    #[inline]
    pub fn has<H: PacketHeader>(self) -> bool {
        self.info().has(H::SLOT)
    }

    /// How much payload the opcode allows.
    #[inline]
    pub fn payload(self) -> PayloadRule {
        self.info().payload
    }

    #[inline]
    pub(crate) const fn info(self) -> &'static OpcodeInfo {
        &STANDARD_OPCODES[self.0 as usize]
    }

    /// The FIRST, MIDDLE and LAST opcodes of a longer message, if this is its ONLY opcode.
    #[inline]
    pub(crate) fn split(self) -> Option<[Self; 3]> {
        static SPLITS: [Option<[Opcode; 3]>; 256] = {
            let (mut splits, mut code) = ([None; 256], 0);
            while code < splits.len() {
                let only = Opcode(code as u8);
                if let Some(first) = only.sibling(Position::First)
                    && let Some(middle) = only.sibling(Position::Middle)
                    && let Some(last) = only.sibling(Position::Last)
                {
                    splits[code] = Some([first, middle, last]);
                }
                code += 1;
            }
            splits
        };
        SPLITS[usize::from(self.0)]
    }

    /// The opcode for `position` in a longer message that does what this ONLY opcode does.
    const fn sibling(self, position: Position) -> Option<Self> {
        let own = self.info();
        let (Some(operation), Position::Only) = (own.operation, own.position) else { return None };
        let mut low_bits = 0;
        while low_bits < 1 << OPERATION_BITS {
            let other = self.transport().opcode(Self(low_bits));
            let info = other.info();
            // An immediate or a key to invalidate goes on the last packet, and picks its opcode.
            let ends_alike = info.has(Slot::ImmDt) == own.has(Slot::ImmDt)
                && info.has(Slot::Ieth) == own.has(Slot::Ieth);
            if matches!(info.operation, Some(its) if its as u8 == operation as u8)
                && info.position as u8 == position as u8
                && (ends_alike || !matches!(position, Position::Last))
            {
                return Some(other);
            }
            low_bits += 1;
        }
        None
    }
}

impl Transport {
    /// Every opcode with these top bits.
    pub(crate) fn opcodes(self) -> impl Iterator<Item = Opcode> {
        (0..1 << OPERATION_BITS).map(move |low_bits| self.opcode(Opcode(low_bits)))
    }

    /// The opcode that means in this transport what `other` means in its own. It may be reserved.
    #[inline]
    pub(crate) const fn opcode(self, other: Opcode) -> Opcode {
        Opcode(self.0 << OPERATION_BITS | other.0 & !(u8::MAX << OPERATION_BITS))
    }
}
