//! A dialect whose tables are compiled in.

use core::fmt;

use super::definition::{Definition, Headers};
use super::opcodes::Opcodes;
use super::refusal::Refusal;
use crate::Result;
use crate::header::slot::{MAX_EXTENSION_BYTES, MAX_EXTENSIONS};
use crate::header::{Bth, Opcode, Udp};
use crate::table::Layout;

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
/// For headers that depend on a field, names for opcodes and names for reserved bits of the BTH, see
/// [`dialect!`](crate::dialect). Packets and builders remember their dialect, so this type is for a
/// `static`. For a dialect that is made at run time, the feature `owned` has `OwnedDialect`.
#[derive(Clone)]
pub struct Dialect {
    udp_port: u16,
    pub(super) is_dc: bool,
    extensions: &'static [(Opcode, Tables<'static>)],
    definitions: &'static [Definition<'static>],
    /// The dialect that the definitions were added to.
    pub(super) base: Option<&'static Self>,
    bth: &'static Layout<'static>,
    /// What those come to.
    pub(super) opcodes: Opcodes,
}

static STANDARD: Dialect = Dialect::plain(false);
static DC: Dialect = Dialect::plain(true);

impl Dialect {
    /// The protocol as it is specified.
    pub const STANDARD: &'static Self = &STANDARD;

    /// Mellanox's DC transport. Each RD opcode has a [`Dc`](crate::header::Dc) header, and then those of the same
    /// operation in RC. Only WRITEs and ACKs were checked against real traffic.
    pub const DC: &'static Self = &DC;

    /// The most bytes of extension headers that one opcode can have.
    pub const MAX_EXTENSION_BYTES: usize = MAX_EXTENSION_BYTES;
    /// The most tables that those can be in.
    pub const MAX_EXTENSIONS: usize = MAX_EXTENSIONS;

    const fn plain(is_dc: bool) -> Self {
        Self {
            udp_port: Udp::ROCE_V2_PORT,
            is_dc,
            extensions: &[],
            definitions: &[],
            base: None,
            bth: Bth::LAYOUT,
            opcodes: if is_dc { Opcodes::dc() } else { Opcodes::standard() },
        }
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
        let mut dialect = match self.base {
            Some(base) => match base.__declare(self.bth, self.definitions) {
                Ok(dialect) => dialect,
                Err(refusal) => return Err(refusal.into_error()),
            },
            None => Self::plain(self.is_dc),
        };
        dialect.udp_port = self.udp_port;
        dialect.extensions = extensions;
        let mut listed = [false; 256];
        let mut left = extensions;
        while let [(opcode, tables), rest @ ..] = left {
            if let Err(refusal) = dialect.opcodes.list(*opcode, Headers::Plain(tables), &mut listed)
            {
                return Err(refusal.into_error());
            }
            left = rest;
        }
        Ok(dialect)
    }

    /// For the macro: the same dialect with this BTH and these opcodes.
    #[doc(hidden)]
    pub const fn __declare(
        &'static self,
        bth: &'static Layout<'static>,
        definitions: &'static [Definition<'static>],
    ) -> Result<Self, Refusal<'static>> {
        let mut dialect = Self { extensions: &[], definitions, base: Some(self), bth, ..*self };
        match dialect.opcodes.define(bth, definitions) {
            Ok(()) => Ok(dialect),
            Err(refusal) => Err(refusal),
        }
    }

    /// The table of the BTH, with the names that the dialect gives to opcodes and to reserved bits.
    #[inline]
    pub const fn bth(&self) -> &'static Layout<'static> {
        self.bth
    }

    /// The port that builders send to.
    #[inline]
    pub const fn udp_port(&self) -> u16 {
        self.udp_port
    }

    /// The opcodes that the dialect itself gives headers to. Of two lists for one, the first counts.
    pub(super) fn lists(&self) -> impl Iterator<Item = (Opcode, Headers<'static>)> + Clone + use<> {
        let plain =
            self.extensions.iter().map(|(opcode, tables)| (*opcode, Headers::Plain(tables)));
        plain.chain(self.definitions.iter().map(|it| (it.opcode, Headers::Conditional(it.headers))))
    }
}

impl PartialEq for Dialect {
    fn eq(&self, other: &Self) -> bool {
        let parts =
            |it: &Self| (it.udp_port, it.is_dc, it.extensions, it.definitions, it.base, it.bth);
        parts(self) == parts(other)
    }
}

impl Eq for Dialect {}

impl fmt::Debug for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = f.debug_struct("Dialect");
        out.field("udp_port", &self.udp_port).field("is_dc", &self.is_dc).finish_non_exhaustive()
    }
}
