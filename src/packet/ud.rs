//! All the headers of an unreliable datagram, as one struct.

use super::build::MAX_HEADERS;
use super::envelope::{check_at, store_at, unpack_at};
use super::map::Map;
use super::{Builder, Envelope, Link};
use crate::header::{Bth, Deth, Grh, ImmDt, IpProtocol, Ipv4, Ipv6, Lrh, Opcode, p_key};
use crate::{ErrorKind, Result};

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
    /// If `bytes` is short, a version or a next-header field is wrong, or the opcode is not UD.
    #[doc(alias = "ib_ud_header_unpack")]
    #[inline(always)]
    pub fn unpack(link: Link, bytes: &[u8]) -> Result<Self> {
        let map = Map::identify(link, bytes)?;
        let envelope = Envelope::unpack(&map, bytes)?;
        require_versions(&envelope, map.network())?;

        let at = map.bth();
        let bth: Bth = unpack_at(bytes, at)?;
        let has_immediate = has_immediate(bth.opcode).map_err(|error| error.at(at))?;
        Bth::tver.require(bth.tver, 0).map_err(|error| error.at(at))?;
        let deth = unpack_at(bytes, at + Bth::SIZE)?;
        let immdt =
            if has_immediate { Some(unpack_at(bytes, at + Bth::SIZE + Deth::SIZE)?) } else { None };
        Ok(Self { envelope, bth, deth, immdt })
    }

    /// The same headers as a [`Builder`], for what only that can do.
    ///
    /// # Errors
    ///
    /// If the opcode is not UD, or a value is too wide for its field.
    #[inline]
    pub fn builder(&self) -> Result<Builder> {
        has_immediate(self.bth.opcode).map_err(|error| error.at(self.envelope.map().bth()))?;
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
fn has_immediate(opcode: Opcode) -> Result<bool> {
    match opcode {
        Opcode::UD_SEND_ONLY => Ok(false),
        Opcode::UD_SEND_ONLY_WITH_IMMEDIATE => Ok(true),
        other => Err(Bth::opcode.refuse(ErrorKind::NotUd, other)),
    }
}

#[inline(always)]
fn require_versions(envelope: &Envelope, network: usize) -> Result<()> {
    match envelope {
        Envelope::IbLocal { lrh } => Lrh::lver.require(lrh.lver, 0),
        Envelope::IbGlobal { lrh, grh } => {
            Lrh::lver.require(lrh.lver, 0)?;
            require_grh(grh).map_err(|error| error.at(Lrh::SIZE))
        }
        Envelope::RoceV1 { grh, .. } => require_grh(grh),
        Envelope::RoceV2Ipv4 { ipv4, .. } => Ipv4::version.require(ipv4.version, Ipv4::VERSION),
        Envelope::RoceV2Ipv6 { ipv6, .. } => Ipv6::version.require(ipv6.version, Ipv6::VERSION),
    }
    .map_err(|error| error.at(network))
}

#[inline(always)]
pub(super) fn require_grh(grh: &Grh) -> Result<()> {
    Grh::ip_version.require(grh.ip_version, Grh::VERSION)?;
    Grh::next_header.require(grh.next_header, IpProtocol::BTH)
}
