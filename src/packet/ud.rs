//! All the headers of an unreliable datagram, as one struct.

use super::build::MAX_HEADERS;
use super::envelope::{check_at, store_at};
use super::map::Map;
use super::{Builder, Envelope, Link, from};
use crate::header::{
    Bth, Deth, Framing, Grh, ImmDt, IpProtocol, Ipv4, Ipv6, Lrh, Opcode, Slot, p_key,
};
use crate::table::{Table, rarely};
use crate::{Error, ErrorKind, Result};

const IMMEDIATE_AT: usize = Bth::SIZE + Deth::SIZE;

/// The headers of a UD SEND, on any framing.
///
/// ```
/// use ibpack::header::{Framing, Lrh};
/// use ibpack::packet::{Envelope, Link, UdHeader};
///
/// let mut header = UdHeader::new(Envelope::new(Framing::IbLocal), None, 5)?;
/// header.envelope.header_mut::<Lrh>()?.dlid = 2;
/// header.bth.dest_qp = 0x12;
/// header.deth.q_key = 0x1111_1111;
///
/// let mut buf = [0; 64];
/// let len = header.pack_packet(b"hello", &mut buf)?;
/// assert_eq!(UdHeader::unpack(Link::InfiniBand, &buf[..len])?, header);
/// # Ok::<(), ibpack::Error>(())
/// ```
#[doc(alias = "ib_ud_header")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct UdHeader {
    /// The headers before the BTH.
    pub envelope: Envelope,
    /// The base transport header.
    pub bth: Bth,
    /// The datagram header.
    pub deth: Deth,
    /// Immediate data. Packing chooses between the two UD opcodes by it.
    pub immdt: Option<ImmDt>,
}

impl UdHeader {
    /// Headers for `payload_len` bytes, with the default P_Key and every derived field filled in.
    ///
    /// # Errors
    ///
    /// If the payload is too long for a length field, or a value in `envelope` is too wide.
    #[doc(alias = "ib_ud_header_init")]
    pub fn new(envelope: Envelope, immediate: Option<u32>, payload_len: usize) -> Result<Self> {
        let bth = Bth { opcode: Opcode::UD_SEND_ONLY, p_key: p_key::DEFAULT, ..Default::default() };
        let immdt = immediate.map(|immediate| ImmDt { immediate, ..Default::default() });
        let mut packed = [0; MAX_HEADERS];
        Self { envelope, bth, deth: Deth::default(), immdt }.pack(payload_len, &mut packed)?;
        Self::unpack(envelope.framing().into(), &packed)
    }

    /// The bytes that the headers take.
    #[inline]
    pub fn size(&self) -> usize {
        self.envelope.map().bth() + usize::from(self.opcode().extensions().header_len)
    }

    /// Writes the headers for `payload_len` bytes to the start of `buf`, and returns their size.
    ///
    /// Every derived field is worked out afresh, so no edit can leave one stale. The UDP checksum
    /// would cover the payload, and is written as 0.
    ///
    /// # Errors
    ///
    /// If the opcode is not UD, a value or a length is too wide for its field, or `buf` is short.
    /// Nothing is written then.
    #[doc(alias = "ib_ud_header_pack")]
    #[inline]
    pub fn pack(&self, payload_len: usize, buf: &mut [u8]) -> Result<usize> {
        self.builder()?.pack_headers(payload_len, buf)
    }

    /// Writes the whole packet, with its payload, pad, ICRC and VCRC, and returns its length.
    ///
    /// # Errors
    ///
    /// As for [`pack`](Self::pack).
    #[inline]
    pub fn pack_packet(&self, payload: &[u8], buf: &mut [u8]) -> Result<usize> {
        self.builder()?.pack(payload, buf)
    }

    /// Writes every field exactly as it stands, right or wrong, and returns the headers' size.
    ///
    /// # Errors
    ///
    /// If a value is too wide for its field or `buf` is short. Nothing is written then.
    #[inline(always)]
    pub fn pack_verbatim(&self, buf: &mut [u8]) -> Result<usize> {
        let bth_at = self.envelope.check(buf.len())?;
        let mut end = bth_at;
        check_at(&self.bth, &mut end, buf.len())?;
        check_at(&self.deth, &mut end, buf.len())?;
        if let Some(immdt) = &self.immdt {
            check_at(immdt, &mut end, buf.len())?;
        }
        let mut at = bth_at;
        self.envelope.store(buf);
        store_at(&self.bth, &mut at, buf);
        store_at(&self.deth, &mut at, buf);
        if let Some(immdt) = &self.immdt {
            store_at(immdt, &mut at, buf);
        }
        Ok(end)
    }

    /// Reads the headers at the start of a frame. It checks no length and no CRC: for that, use
    /// [`Packet::verify`](super::Packet::verify).
    ///
    /// # Errors
    ///
    /// If `bytes` is short, a version or a next-header field is wrong, the opcode is not UD, or
    /// `link` is neither Ethernet nor InfiniBand.
    #[doc(alias = "ib_ud_header_unpack")]
    #[inline]
    pub fn unpack(link: Link, bytes: &[u8]) -> Result<Self> {
        macro_rules! by_shape {
            ($map:ident, $($framing:ident $tags:literal),*) => {$(
                if $map == Map::of(Framing::$framing, $tags) {
                    #[inline(never)]
                    fn unpack(bytes: &[u8]) -> Result<UdHeader> {
                        UdHeader::unpack_as(Map::of(Framing::$framing, $tags), bytes)
                    }
                    return unpack(bytes);
                }
            )*};
        }
        // Each usual shape has its own straight-line code, with every offset a constant.
        Map::announced(
            link,
            bytes,
            #[inline(always)]
            |map| {
                by_shape!(map, IbLocal 0, IbGlobal 0, RoceV1 0, RoceV1 1);
                by_shape!(map, RoceV2Ipv4 0, RoceV2Ipv4 1, RoceV2Ipv6 0, RoceV2Ipv6 1);
                Self::unpack_unusual(map, bytes)
            },
        )
    }

    #[cold]
    fn unpack_unusual(map: Map, bytes: &[u8]) -> Result<Self> {
        Self::unpack_as(map, bytes)
    }

    /// All the checks come before any load, so that the result is built in its place.
    #[inline(always)]
    fn unpack_as(map: Map, bytes: &[u8]) -> Result<Self> {
        // Asked first, these make every later offset a constant that is known to be in bounds.
        let is_usual = bytes.len() >= map.bth() + IMMEDIATE_AT
            && (map.require_value(bytes, Ipv4::ihl, Ipv4::MIN_IHL).is_ok()
                & map.require_value(bytes, Ipv4::version, Ipv4::VERSION).is_ok());
        if let Some(framing) = map.framing()
            && is_usual
            && admit(map, bytes).is_ok()
        {
            let transport = from(bytes, map.bth());
            let immdt = match Bth::opcode.load(transport) {
                Opcode::UD_SEND_ONLY => None,
                Opcode::UD_SEND_ONLY_WITH_IMMEDIATE
                    if transport.len() >= IMMEDIATE_AT + ImmDt::SIZE =>
                {
                    rarely();
                    Some(ImmDt::load(from(transport, IMMEDIATE_AT)))
                }
                _ => return refuse(map, bytes),
            };
            let (bth, deth) = (Bth::load(transport), Deth::load(from(transport, Bth::SIZE)));
            return Ok(Self { envelope: Envelope::load(framing, &map, bytes), bth, deth, immdt });
        }
        refuse(map, bytes)
    }

    /// The same headers as a [`Builder`], for what only that can do.
    ///
    /// # Errors
    ///
    /// If the opcode is not UD, or a value is too wide for its field.
    #[inline]
    pub fn builder(&self) -> Result<Builder> {
        require_ud(self.bth.opcode).map_err(|error| error.at(self.envelope.map().bth()))?;
        let bth = Bth { opcode: self.opcode(), ..self.bth };
        let builder = Builder::new(&self.envelope, bth)?.with(self.deth)?;
        self.immdt.map_or(Ok(builder), |immdt| builder.with(immdt))
    }

    #[inline(always)]
    const fn opcode(&self) -> Opcode {
        match self.immdt {
            Some(_) => Opcode::UD_SEND_ONLY_WITH_IMMEDIATE,
            None => Opcode::UD_SEND_ONLY,
        }
    }
}

#[inline(always)]
fn require_ud(opcode: Opcode) -> Result<()> {
    match opcode {
        Opcode::UD_SEND_ONLY | Opcode::UD_SEND_ONLY_WITH_IMMEDIATE => Ok(()),
        other => Err(Bth::opcode.refuse(ErrorKind::NotUd, other)),
    }
}

/// Requires a whole envelope, and the right versions.
#[inline(always)]
fn admit(map: Map, bytes: &[u8]) -> Result<()> {
    map.confirm(bytes)?;
    let framing = Envelope::admit(&map, bytes)?;
    if !framing.is_native() && map.locate(Slot::Eth, Opcode::default()).is_none() {
        return Err(Error::new(ErrorKind::NoSuchHeader, Slot::Eth.name()));
    }
    map.require_value(bytes, Lrh::lver, 0)?;
    map.require_value(bytes, Grh::ip_version, Grh::VERSION)?;
    map.require_value(bytes, Grh::next_header, IpProtocol::BTH)?;
    map.require_value(bytes, Ipv4::version, Ipv4::VERSION)?;
    map.require_value(bytes, Ipv6::version, Ipv6::VERSION)?;
    map.require_value(bytes, Bth::tver, 0)
}

/// Asks again for the error, which lets the usual path merge its checks and build none.
#[cold]
#[inline(never)]
fn refuse(map: Map, bytes: &[u8]) -> Result<UdHeader> {
    admit(map, bytes)?;
    let opcode = bytes.get(map.bth()).map_or(Opcode::UD_SEND_ONLY, |&byte| Opcode(byte));
    require_ud(opcode).map_err(|error| error.at(map.bth()))?;
    Err(map.first_missing(opcode, bytes.len()))
}
