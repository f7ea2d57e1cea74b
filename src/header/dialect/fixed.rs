//! A dialect whose tables are compiled in.

use core::fmt;

use crate::header::opcode_info::{OpcodeInfo, STANDARD_OPCODES};
use crate::header::slot::{MAX_EXTENSION_BYTES, MAX_EXTENSIONS};
use crate::header::{Dc, Opcode, Slot, Transport, Udp, part};
use crate::table::{Layout, same};
use crate::{Error, ErrorKind, Result};

type Tables<'a> = &'a [&'a Layout<'a>];

/// A variant of the protocol: another UDP port, or other headers after the BTH.
///
/// ```
/// use ibpack::header::{Bth, Framing, Opcode, PacketHeader};
/// use ibpack::packet::{Dialect, Envelope, Link};
///
/// ibpack::layout! {
///     pub struct Probe as "probe": 4 bytes, Network {
///         path: u8   = 0, 8;
///         stamp: u32 = 8, 24;
///     }
/// }
/// impl PacketHeader for Probe {}
///
/// const PROBE: Opcode = Opcode(0xc0);
/// static ACME: Dialect = match Dialect::STANDARD.with_extensions(&[(PROBE, &[Probe::LAYOUT])]) {
///     Ok(dialect) => dialect.with_udp_port(12345),
///     Err(_) => panic!("the tables do not fit"),
/// };
///
/// let builder = ACME.builder(&Envelope::new(Framing::RoceV2Ipv4), Bth::new(PROBE, 0x11, 7))?;
/// let frame = builder.with(Probe { path: 3, ..Default::default() })?.to_vec(b"hello")?;
///
/// let packet = ACME.parse(Link::Ethernet, &frame)?;
/// assert!(packet.verify().is_good());
/// assert_eq!((packet.header::<Probe>()?.path, packet.payload()), (3, &b"hello"[..]));
/// # Ok::<(), ibpack::Error>(())
/// ```
///
/// Packets and builders remember their dialect, so this type is for a `static`. For a dialect that is
/// made at run time, the feature `owned` has `OwnedDialect`.
#[derive(Clone)]
pub struct Dialect {
    udp_port: u16,
    pub(super) is_dc: bool,
    pub(super) extensions: &'static [(Opcode, Tables<'static>)],
    /// What the three above come to, so that a packet needs one look-up in any dialect.
    opcodes: [OpcodeInfo; 256],
}

static STANDARD: Dialect = Dialect::plain(false);
static DC: Dialect = Dialect::plain(true);

/// Why an opcode cannot have a list of tables. The error lacks its name, which may be borrowed.
pub(super) struct Refusal<'a> {
    pub(super) error: Error,
    pub(super) name: &'a &'a str,
}

impl Dialect {
    /// The protocol as it is specified.
    pub const STANDARD: &'static Self = &STANDARD;

    /// Mellanox's DC transport. Each RD opcode has a [`Dc`] header, and then those of the same
    /// operation in RC. Only WRITEs and ACKs were checked against real traffic.
    pub const DC: &'static Self = &DC;

    /// The most bytes of extension headers that one opcode can have.
    pub const MAX_EXTENSION_BYTES: usize = MAX_EXTENSION_BYTES;
    /// The most tables that those can be in.
    pub const MAX_EXTENSIONS: usize = MAX_EXTENSIONS;

    const fn plain(is_dc: bool) -> Self {
        let (mut opcodes, mut code) = (STANDARD_OPCODES, 0);
        while is_dc && code < opcodes.len() {
            let opcode = Opcode(code as u8);
            if opcode.transport().0 == Transport::RD.0 && !opcodes[code].is_reserved() {
                let in_rc = &STANDARD_OPCODES[Transport::RC.opcode(opcode).0 as usize];
                opcodes[code] = opcodes[code].redefined().followed_by(Slot::Own, Dc::SIZE, 0);
                let mut slots = Slot::EXTENSIONS;
                while let [slot, rest @ ..] = slots {
                    if in_rc.offset(*slot).is_some() {
                        opcodes[code] = opcodes[code].followed_by(*slot, slot.size(), 0);
                    }
                    slots = rest;
                }
            }
            code += 1;
        }
        Self { udp_port: Udp::ROCE_V2_PORT, is_dc, extensions: &[], opcodes }
    }

    /// The same dialect on another UDP port. Builders send to it, and parsing takes it as well as the
    /// standard one.
    #[must_use]
    pub const fn with_udp_port(&self, udp_port: u16) -> Self {
        Self { udp_port, ..*self }
    }

    /// The same dialect with these tables, and no others, after the BTH for each of these opcodes. The
    /// list replaces any earlier one.
    ///
    /// A table is one of the standard extension headers or any other. An opcode keeps its rule for the
    /// payload, and one that was reserved becomes usable.
    ///
    /// # Errors
    ///
    /// If an opcode is listed twice, or its tables are too many, too long or not whole words in all. It
    /// is also an error if a table has the name of another header or part of the packet.
    pub const fn with_extensions(
        &self,
        extensions: &'static [(Opcode, Tables<'static>)],
    ) -> Result<Self> {
        let mut dialect = Self { udp_port: self.udp_port, extensions, ..Self::plain(self.is_dc) };
        let mut is_listed = [false; 256];
        let mut left = extensions;
        while let [(opcode, tables), rest @ ..] = left {
            if let Err(refusal) = dialect.list(*opcode, tables, &mut is_listed) {
                return Err(refusal.error.in_header(refusal.name));
            }
            left = rest;
        }
        Ok(dialect)
    }

    /// The port that builders send to.
    #[inline]
    pub const fn udp_port(&self) -> u16 {
        self.udp_port
    }

    #[inline]
    pub(crate) const fn info(&self, opcode: Opcode) -> &OpcodeInfo {
        &self.opcodes[opcode.0 as usize]
    }

    /// Gives an opcode these tables, unless `is_listed` says that it was given some already.
    pub(super) const fn list<'a>(
        &mut self,
        opcode: Opcode,
        tables: Tables<'a>,
        is_listed: &mut [bool; 256],
    ) -> Result<(), Refusal<'a>> {
        let code = opcode.0 as usize;
        if core::mem::replace(&mut is_listed[code], true) {
            return refuse(ErrorKind::Repeated, &"opcode", code, 0);
        }
        if tables.len() > MAX_EXTENSIONS {
            return refuse(ErrorKind::TooMany, &"extensions", tables.len(), MAX_EXTENSIONS);
        }
        let mut info = self.opcodes[code].redefined();
        let mut len = 0_usize;
        let mut index = 0;
        while let (earlier, [table, ..]) = tables.split_at(index) {
            len = len.saturating_add(table.size());
            if len > MAX_EXTENSION_BYTES {
                return refuse(ErrorKind::TooLong, table.name_ref(), len, MAX_EXTENSION_BYTES);
            }
            let Some(slot) = slot_for(table, earlier) else {
                return refuse(ErrorKind::NameTaken, table.name_ref(), 0, 0);
            };
            info = info.followed_by(slot, table.size(), index);
            index += 1;
        }
        if !len.is_multiple_of(4) {
            return refuse(ErrorKind::PartialWord, &"extensions", len, 4);
        }
        self.opcodes[code] = info;
        Ok(())
    }
}

const fn refuse<'a>(
    kind: ErrorKind,
    name: &'a &'a str,
    found: usize,
    expected: usize,
) -> Result<(), Refusal<'a>> {
    Err(Refusal { error: Error::new(kind, &"").lengths(found, expected), name })
}

/// The slot that a table fills, unless its name is taken.
const fn slot_for(table: &Layout<'_>, mut earlier: Tables<'_>) -> Option<Slot> {
    let (name, mut slots) = (table.name(), Slot::ALL);
    while let [other, rest @ ..] = earlier {
        if same(other.name(), name) {
            return None;
        }
        earlier = rest;
    }
    while let [slot, rest @ ..] = slots {
        if same(slot.name(), name) {
            let is_it = slot.extension_index().is_some() && slot.size() == table.size();
            return if is_it { Some(*slot) } else { None };
        }
        slots = rest;
    }
    if part::is_part(name) || table.size() == 0 { None } else { Some(Slot::Own) }
}

impl PartialEq for Dialect {
    fn eq(&self, other: &Self) -> bool {
        (self.udp_port, self.is_dc, self.extensions)
            == (other.udp_port, other.is_dc, other.extensions)
    }
}

impl Eq for Dialect {}

impl fmt::Debug for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = f.debug_struct("Dialect");
        out.field("udp_port", &self.udp_port).field("is_dc", &self.is_dc).finish_non_exhaustive()
    }
}
