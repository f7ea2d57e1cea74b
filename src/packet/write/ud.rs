//! All the headers of an unreliable datagram, as one struct.

use super::build::Builder;
use crate::header::{Bth, Deth, ImmDt, Ipv4, Opcode, Slot, SlotSet, Udp};
use crate::packet::const_offsets::{Offsets, with_const_offsets};
use crate::packet::envelope::Envelope;
use crate::packet::fill::{Forced, fill_crcs_in_place};
use crate::packet::link::Link;
use crate::packet::offsets::{HeaderOffsets, WORD, end_after, pad_len};
use crate::packet::read::classify::{check_roce_v2, classify, fragment_error};
use crate::packet::rules::{
    Derive, EndingAt, Rules, Verbatim, check_lengths, for_each_ruled_header,
};
use crate::packet::slices::{from, from_mut, put, require_room};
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
    /// Headers for `payload_len` bytes, with their defaults and every derived field filled in.
    /// A UDP checksum other than 0 stays, and asks [`pack_packet`](Self::pack_packet) for one.
    ///
    /// # Errors
    ///
    /// If the payload is too long for a length field, a value in `envelope` is too wide, or its
    /// IPv4 header is a fragment's.
    #[doc(alias = "ib_ud_header_init")]
    #[inline(always)]
    pub fn new(envelope: Envelope, immediate: Option<u32>, payload_len: usize) -> Result<Self> {
        let immdt = immediate.map(|immediate| ImmDt { immediate, ..Default::default() });
        let bth =
            Bth { opcode: opcode(immdt), pad_count: pad_len(payload_len) as u8, ..Bth::DEFAULT };
        let (offsets, deth) = (&envelope.offsets(), Deth::default());
        let derive = EndingAt(end_after(size(*offsets, immdt), payload_len));
        check_lengths(offsets, derive.0, SlotSet::EMPTY)?;
        envelope.check(offsets, derive)?;
        if let Envelope::RoceV2Ipv4 { ipv4, .. } = envelope
            && ipv4.is_fragment()
        {
            return Err(fragment_error(ipv4).at(offsets.network()));
        }
        Ok(Self { envelope: envelope.derived(derive), bth, deth, immdt })
    }

    /// The bytes that the headers take.
    #[inline]
    pub fn size(&self) -> usize {
        size(self.envelope.offsets(), self.immdt)
    }

    /// Writes the headers for `payload_len` bytes to the start of `buf`, and returns their size.
    ///
    /// Every derived field is worked out afresh, so no edit can leave one stale.
    ///
    /// # Errors
    ///
    /// If the opcode is not UD, a value or a length is too wide for its field, or `buf` is short.
    /// A UDP checksum other than 0 is refused too, since only [`pack_packet`](Self::pack_packet) has the
    /// payload that it covers. Nothing is written then.
    #[doc(alias = "ib_ud_header_pack")]
    #[inline(always)]
    pub fn pack(&self, payload_len: usize, buf: &mut [u8]) -> Result<usize> {
        let header = self;
        with_const_offsets!(header.envelope.offsets(), copying header, |offsets| {
            header.pack_at(offsets, payload_len, buf)
        })
    }

    #[inline(always)]
    fn pack_at<O: Offsets>(
        &self,
        offsets: O,
        payload_len: usize,
        buf: &mut [u8],
    ) -> Result<usize, O::Error> {
        let derive = self.check_derived(offsets, payload_len)?;
        if let Envelope::RoceV2Ipv4 { udp, .. } | Envelope::RoceV2Ipv6 { udp, .. } = &self.envelope
            && udp.checksum != 0
        {
            let error = || Udp::checksum.invalid(ErrorKind::NeedsPayload, udp.checksum);
            return Err(O::diagnose(|| error().at(offsets.udp())));
        }
        let buf = require_room(buf, size(*offsets, self.immdt), &"packet")?;
        self.store(offsets, derive, &self.derived_bth(offsets, payload_len), buf);
        Ok(buf.len())
    }

    /// Writes the whole packet, with its payload, pad, ICRC and VCRC, and returns its length.
    ///
    /// # Errors
    ///
    /// If the opcode is not UD, a value or a length is too wide for its field, or `buf` is short.
    pub fn pack_packet(&self, payload: &[u8], buf: &mut [u8]) -> Result<usize> {
        with_const_offsets!(self.envelope.offsets(), |at| self.pack_packet_at(at, payload, buf))
    }

    #[inline]
    fn pack_packet_at<O: Offsets>(
        &self,
        offsets: O,
        payload: &[u8],
        buf: &mut [u8],
    ) -> Result<usize, O::Error> {
        let derive @ EndingAt(end) = self.check_derived(offsets, payload.len())?;
        let frame = require_room(buf, end.wrapping_add(offsets.vcrc_size()), &"packet")?;
        self.store(offsets, derive, &self.derived_bth(offsets, payload.len()), frame);
        let at = put(frame, size(*offsets, self.immdt), payload);
        // The ICRC overwrites whatever of the three bytes is not pad.
        put(frame, at, &[0; WORD - 1]);
        fill_crcs_in_place(offsets, frame, end, &Forced::NONE);
        Ok(frame.len())
    }

    /// The whole packet, in a new vector.
    ///
    /// # Errors
    ///
    /// As for [`pack_packet`](Self::pack_packet).
    #[cfg(feature = "std")]
    pub fn to_vec(&self, payload: &[u8]) -> Result<Vec<u8>> {
        let offsets = self.envelope.offsets();
        let len = offsets.end(opcode(self.immdt).info(), payload.len()) + offsets.vcrc_size();
        crate::packet::pack_to_vec(len, |buf| self.pack_packet(payload, buf))
    }

    /// Writes every field exactly as it stands, right or wrong, and returns the headers' size. That
    /// includes a UDP checksum that is only a request for one.
    ///
    /// # Errors
    ///
    /// If a value is too wide for its field or `buf` is short. Nothing is written then.
    #[inline(always)]
    pub fn pack_verbatim(&self, buf: &mut [u8]) -> Result<usize> {
        with_const_offsets!(self.envelope.offsets(), |offsets| self.pack_verbatim_at(offsets, buf))
    }

    #[inline(always)]
    fn pack_verbatim_at<O: Offsets>(&self, offsets: O, buf: &mut [u8]) -> Result<usize, O::Error> {
        let len = size(*offsets, self.immdt);
        if buf.len() < len {
            return Err(O::diagnose(|| offsets.first_missing(opcode(self.immdt), buf.len())));
        }
        self.check(offsets, Verbatim, &self.bth)?;
        self.store(offsets, Verbatim, &self.bth, buf);
        Ok(len)
    }

    /// Reads the headers at the start of a frame. It checks no length and no CRC: for that, use
    /// [`Packet::verify`](crate::packet::Packet::verify).
    ///
    /// # Errors
    ///
    /// If `bytes` is short, a version or a next-header field is wrong, the opcode is not UD, or
    /// `link` is neither Ethernet nor InfiniBand.
    #[doc(alias = "ib_ud_header_unpack")]
    #[inline(always)]
    pub fn unpack(link: Link, bytes: &[u8]) -> Result<Self> {
        let announced = classify(link, bytes)?;
        with_const_offsets!(announced, |offsets| Self::unpack_at(offsets, bytes))
    }

    /// All the checks come before any load, so that the result is built in its place.
    #[inline]
    fn unpack_at<O: Offsets>(offsets: O, bytes: &[u8]) -> Result<Self, O::Error> {
        if let Some(framing) = offsets.framing()
            && bytes.len() >= offsets.bth() + IMMEDIATE_AT
            && check_fixed_fields(offsets, bytes).is_ok()
            && offsets.of(Slot::Ipv4).is_none_or(|at| !Ipv4::load(from(bytes, at)).is_fragment())
        {
            let transport = from(bytes, offsets.bth());
            let immdt = match Bth::opcode.load(transport) {
                Opcode::UD_SEND_ONLY => None,
                Opcode::UD_SEND_ONLY_WITH_IMMEDIATE
                    if transport.len() >= IMMEDIATE_AT + ImmDt::SIZE =>
                {
                    rarely();
                    Some(ImmDt::load(from(transport, IMMEDIATE_AT)))
                }
                _ => return Err(O::diagnose(|| diagnose(*offsets, bytes))),
            };
            let (bth, deth) = (Bth::load(transport), Deth::load(from(transport, Bth::SIZE)));
            return Ok(Self {
                envelope: Envelope::load(framing, offsets, bytes),
                bth,
                deth,
                immdt,
            });
        }
        Err(O::diagnose(|| diagnose(*offsets, bytes)))
    }

    /// The same headers as a [`Builder`], for what only that can do.
    ///
    /// # Errors
    ///
    /// If the opcode is not UD, or a value is too wide for its field.
    #[inline]
    pub fn builder(&self) -> Result<Builder> {
        require_ud(self.bth.opcode).map_err(|error| error.at(self.envelope.offsets().bth()))?;
        let bth = Bth { opcode: opcode(self.immdt), ..self.bth };
        let builder = Builder::new(&self.envelope, bth)?.with(self.deth)?;
        self.immdt.map_or(Ok(builder), |immdt| builder.with(immdt))
    }

    /// Requires that the headers can be packed for this much payload.
    #[inline(always)]
    fn check_derived<O: Offsets>(
        &self,
        offsets: O,
        payload_len: usize,
    ) -> Result<EndingAt, O::Error> {
        require_ud(self.bth.opcode).map_err(|error| error.at(offsets.bth()))?;
        let end = end_after(size(*offsets, self.immdt), payload_len);
        check_lengths(offsets, end, SlotSet::EMPTY)?;
        self.check(offsets, EndingAt(end), &self.derived_bth(offsets, payload_len))?;
        Ok(EndingAt(end))
    }

    #[inline]
    fn derived_bth(&self, offsets: impl Offsets, payload_len: usize) -> Bth {
        let mut bth =
            Bth { opcode: opcode(self.immdt), pad_count: pad_len(payload_len) as u8, ..self.bth };
        bth.chain(Slot::Bth, *offsets);
        bth
    }

    #[inline(always)]
    fn check<O: Offsets>(
        &self,
        offsets: O,
        derive: impl Derive,
        bth: &Bth,
    ) -> Result<(), O::Error> {
        self.envelope.check(offsets, derive)?;
        bth.check().map_err(|error| error.at(offsets.bth()))?;
        Ok(self.deth.check().map_err(|error| error.at(offsets.bth() + Bth::SIZE))?)
    }

    #[inline(always)]
    fn store(&self, offsets: impl Offsets, derive: impl Derive, bth: &Bth, buf: &mut [u8]) {
        // This always holds, and saying so lets the compiler drop the checks for each header.
        if buf.len() < offsets.bth() + IMMEDIATE_AT {
            return;
        }
        self.envelope.store(offsets, derive, buf);
        bth.store(from_mut(buf, offsets.bth()));
        self.deth.store(from_mut(buf, offsets.bth() + Bth::SIZE));
        if let Some(immdt) = &self.immdt {
            immdt.store(from_mut(buf, offsets.bth() + IMMEDIATE_AT));
        }
    }
}

#[inline]
const fn size(offsets: HeaderOffsets, immdt: Option<ImmDt>) -> usize {
    offsets.bth() + IMMEDIATE_AT + if immdt.is_some() { ImmDt::SIZE } else { 0 }
}

#[inline]
const fn opcode(immdt: Option<ImmDt>) -> Opcode {
    match immdt {
        Some(_) => Opcode::UD_SEND_ONLY_WITH_IMMEDIATE,
        None => Opcode::UD_SEND_ONLY,
    }
}

#[inline]
fn require_ud(opcode: Opcode) -> Result<()> {
    match opcode {
        Opcode::UD_SEND_ONLY | Opcode::UD_SEND_ONLY_WITH_IMMEDIATE => Ok(()),
        other => Err(Bth::opcode.invalid(ErrorKind::NotUd, other)),
    }
}

/// Requires a link header, and the fixed fields of every header through the BTH.
#[inline]
fn check_fixed_fields<O: Offsets>(offsets: O, bytes: &[u8]) -> Result<(), O::Error> {
    if !offsets.has_lrh() && !offsets.has_eth() {
        return Err(Error::new(ErrorKind::NoSuchHeader, Slot::Eth.name()).into());
    }
    for_each_ruled_header!(offsets, |H, at| {
        H::require_fixed(from(bytes, at)).map_err(|error| error.at(at))?;
    });
    Ok(Bth::require_fixed(from(bytes, offsets.bth())).map_err(|error| error.at(offsets.bth()))?)
}

/// Finds the first reason, in wire order, why some bytes do not unpack.
#[cold]
fn diagnose(offsets: HeaderOffsets, bytes: &[u8]) -> Error {
    let opcode = match from(bytes, offsets.bth()) {
        [] => Opcode::UD_SEND_ONLY,
        transport => Bth::opcode.load(transport),
    };
    let checks = || {
        check_roce_v2(offsets, bytes, Udp::ROCE_V2_PORT)?;
        Envelope::check_headers(offsets, bytes)?;
        check_fixed_fields(&offsets, bytes)?;
        require_ud(opcode).map_err(|error| error.at(offsets.bth()))
    };
    checks().err().unwrap_or_else(|| offsets.first_missing(opcode, bytes.len()))
}
