//! Which UDP port RoCEv2 is on, and which tables follow the BTH for each opcode.

use core::fmt;

use super::opcode::{OpcodeInfo, STANDARD_OPCODES};
use super::{Dc, Opcode, Slot, SlotSet, Transport, Udp, part};
use crate::table::{Field, Layout, same};
use crate::{Error, ErrorKind, Result};

type Tables = &'static [&'static Layout<'static>];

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
/// Packets and builders remember their dialect, so it has to be a `static`, or be leaked.
#[derive(Clone)]
pub struct Dialect {
    udp_port: u16,
    is_dc: bool,
    extensions: &'static [(Opcode, Tables)],
    /// What the three above come to, so that a packet needs one look-up in any dialect.
    opcodes: [OpcodeInfo; 256],
}

static STANDARD: Dialect = Dialect::plain(false);
static DC: Dialect = Dialect::plain(true);

/// One of the headers that follow the BTH.
#[derive(Clone, Copy)]
pub(crate) struct Extension {
    pub(crate) slot: Slot,
    pub(crate) layout: &'static Layout<'static>,
    /// Counted from the BTH.
    pub(crate) offset: usize,
    /// What stands for it among [`OpcodeInfo::extensions`].
    pub(crate) member: SlotSet,
}

impl Dialect {
    /// The protocol as it is specified.
    pub const STANDARD: &'static Self = &STANDARD;

    /// Mellanox's DC transport. Each RD opcode has a [`Dc`] header, and then those of the same
    /// operation in RC. Only WRITEs and ACKs were checked against real traffic.
    pub const DC: &'static Self = &DC;

    /// The most bytes of extension headers that one opcode can have.
    pub const MAX_EXTENSION_BYTES: usize = 64;
    /// The most tables that those can be in.
    pub const MAX_EXTENSIONS: usize = 8;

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
    pub const fn with_extensions(&self, extensions: &'static [(Opcode, Tables)]) -> Result<Self> {
        let mut dialect = Self { udp_port: self.udp_port, extensions, ..Self::plain(self.is_dc) };
        let (mut left, mut is_listed) = (extensions, [false; 256]);
        while let [(opcode, tables), rest @ ..] = left {
            let code = opcode.0 as usize;
            if core::mem::replace(&mut is_listed[code], true) {
                return Err(Error::new(ErrorKind::Repeated, &"opcode").values(code as u64, 0));
            }
            dialect.opcodes[code] = match redefine(&dialect.opcodes[code], tables) {
                Ok(info) => info,
                Err(error) => return Err(error),
            };
            left = rest;
        }
        Ok(dialect)
    }

    /// The port that builders send to.
    #[inline]
    pub const fn udp_port(&self) -> u16 {
        self.udp_port
    }

    /// The tables that follow the BTH for an opcode, in order.
    pub fn tables(&'static self, opcode: Opcode) -> impl Iterator<Item = &'static Layout<'static>> {
        self.extensions(opcode).map(|extension| extension.layout)
    }

    #[inline]
    pub(crate) const fn info(&self, opcode: Opcode) -> &OpcodeInfo {
        &self.opcodes[opcode.0 as usize]
    }

    pub(crate) fn extensions(
        &'static self,
        opcode: Opcode,
    ) -> impl Iterator<Item = Extension> + Clone + use<> {
        let info = self.info(opcode);
        let listed = match self.extensions.iter().find(|(listed, _)| *listed == opcode) {
            Some((_, tables)) => *tables,
            None if info.is_redefined() => &[Dc::LAYOUT],
            None => &[],
        };
        let mut offset = Slot::Bth.size();
        (0..Self::MAX_EXTENSIONS).map_while(move |index| {
            let standard = Slot::EXTENSIONS.iter().find(|slot| info.offset(**slot) == Some(offset));
            let layout = listed.get(index).copied().or(standard.map(|slot| slot.layout()))?;
            let slot = standard.copied().unwrap_or(Slot::Own);
            let extension = Extension { slot, layout, offset, member: SlotSet::of(slot, index) };
            offset = offset.wrapping_add(layout.size());
            Some(extension)
        })
    }

    /// The header of this opcode that has the table's name, size and rows.
    #[cold]
    pub(crate) fn find(&'static self, opcode: Opcode, table: &Layout<'_>) -> Option<Extension> {
        let is_it = |layout: &Layout<'_>| {
            let rows = layout.fields().iter().map(Field::offset);
            (layout.name(), layout.size()) == (table.name(), table.size())
                && rows.eq(table.fields().iter().map(Field::offset))
        };
        self.extensions(opcode).find(|extension| is_it(extension.layout))
    }

    /// The tables that the dialect adds to any opcode, some of them more than once.
    pub(crate) fn own_tables(
        &'static self,
    ) -> impl Iterator<Item = &'static Layout<'static>> + Clone {
        let listed = self.extensions.iter().flat_map(|(_, tables)| tables.iter().copied());
        listed.chain(self.is_dc.then_some(Dc::LAYOUT))
    }
}

const fn redefine(info: &OpcodeInfo, tables: Tables) -> Result<OpcodeInfo> {
    if tables.len() > Dialect::MAX_EXTENSIONS {
        let error = Error::new(ErrorKind::TooMany, &"extensions");
        return Err(error.lengths(tables.len(), Dialect::MAX_EXTENSIONS));
    }
    let (mut info, mut len, mut index) = (info.redefined(), 0_usize, 0);
    while let (earlier, [table, ..]) = tables.split_at(index) {
        len = len.saturating_add(table.size());
        if len > Dialect::MAX_EXTENSION_BYTES {
            let error = Error::new(ErrorKind::TooLong, table.name_ref());
            return Err(error.lengths(len, Dialect::MAX_EXTENSION_BYTES));
        }
        match slot_for(table, earlier) {
            Some(slot) => info = info.followed_by(slot, table.size(), index),
            None => return Err(Error::new(ErrorKind::NameTaken, table.name_ref())),
        }
        index += 1;
    }
    if !len.is_multiple_of(4) {
        return Err(Error::new(ErrorKind::PartialWord, &"extensions").lengths(len, 4));
    }
    Ok(info)
}

/// The slot that a table fills, unless its name is taken.
const fn slot_for(table: &Layout<'_>, mut earlier: Tables) -> Option<Slot> {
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
