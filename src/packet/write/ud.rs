//! All the headers of an unreliable datagram, as one struct.

use super::build::Builder;
use crate::header::{Bth, Deth, ImmDt, Ipv4, Opcode, Slot, Udp};
use crate::packet::const_offsets::Offsets;
use crate::packet::envelope::Envelope;
use crate::packet::fill::{Forced, fill_crcs_in_place};
use crate::packet::link::Link;
use crate::packet::offsets::{HeaderOffsets, WORD, end_after, pad_len};
use crate::packet::read::classify::{check_roce_v2, classify, fragment_error, with_usual_offsets};
use crate::packet::refusal::Refusal;
use crate::packet::rules::{Carrying, Derive, Rules, Verbatim, for_each_ruled_header};
use crate::packet::slices::{from, from_mut, put};
use crate::packet::walk::no_envelope;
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
// In a `Result`, the error then overlaps no part of the envelope.
#[repr(C)]
pub struct UdHeader {
    /// Immediate data. Packing chooses between the two UD opcodes by it.
    pub immdt: Option<ImmDt>,
    /// The base transport header.
    pub bth: Bth,
    /// The datagram header.
    pub deth: Deth,
    /// The headers before the BTH.
    pub envelope: Envelope,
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
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn new(mut envelope: Envelope, immediate: Option<u32>, payload_len: usize) -> Result<Self> {
        let immdt = immediate.map(|immediate| ImmDt { immediate, ..ImmDt::DEFAULT });
        let bth = derived_bth(&Bth::DEFAULT, immdt, payload_len);
        match start(&mut envelope, immdt, payload_len) {
            Ok(()) => Ok(Self { envelope, bth, deth: Deth::DEFAULT, immdt }),
            Err(refusal) => {
                Err(refusal.explain(envelope.attempt(transport_len(immdt), payload_len, 0)))
            }
        }
    }

    /// The bytes that the headers take.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn size(&self) -> usize {
        self.envelope.offsets().bth() + transport_len(self.immdt)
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
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn pack(&self, payload_len: usize, buf: &mut [u8]) -> Result<usize> {
        let written = transport_len(self.immdt);
        match self.pack_derived::<true>(payload_len, written, buf) {
            Ok(len) => Ok(len),
            Err(refusal) => {
                Err(refusal.explain(self.envelope.attempt(written, payload_len, written)))
            }
        }
    }

    /// Writes the whole packet, with its payload, pad, ICRC and VCRC, and returns its length.
    ///
    /// # Errors
    ///
    /// If the opcode is not UD, a value or a length is too wide for its field, or `buf` is short.
    pub fn pack_packet(&self, payload: &[u8], buf: &mut [u8]) -> Result<usize> {
        let (offsets, carried) = (self.envelope.offsets(), carried(self.immdt, payload.len()));
        let written = carried.wrapping_add(offsets.vcrc_size());
        let at = self.pack_derived::<false>(payload.len(), written, buf).map_err(|refusal| {
            refusal.explain(self.envelope.attempt(
                transport_len(self.immdt),
                payload.len(),
                written,
            ))
        })?;
        let frame = buf.get_mut(..offsets.bth().wrapping_add(written)).unwrap_or_default();
        let at = put(frame, at, payload);
        // The ICRC overwrites whatever of the three bytes is not pad.
        put(frame, at, &[0; WORD - 1]);
        fill_crcs_in_place(&offsets, frame, offsets.bth().wrapping_add(carried), &Forced::NONE);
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
    pub fn pack_verbatim(&self, buf: &mut [u8]) -> Result<usize> {
        let (room, written) = (buf.len(), transport_len(self.immdt));
        self.pack_with(Verbatim, || self.bth, written, buf).map_err(|refusal| {
            if room < self.size() {
                return self.envelope.offsets().first_missing(opcode(self.immdt), room);
            }
            refusal.explain(self.envelope.attempt(written, 0, written))
        })
    }

    /// Reads the headers at the start of a frame. It checks no length and no CRC: for that, use
    /// [`Packet::verify`](crate::packet::Packet::verify).
    ///
    /// # Errors
    ///
    /// If `bytes` is short, a version or a next-header field is wrong, the opcode is not UD, or
    /// `link` is neither Ethernet nor InfiniBand.
    #[doc(alias = "ib_ud_header_unpack")]
    pub fn unpack(link: Link, bytes: &[u8]) -> Result<Self> {
        with_usual_offsets!(link, bytes, |offsets| if Self::can_unpack(offsets, bytes) {
            return Self::load(offsets, bytes);
        });
        Self::unpack_unusual(link, bytes)
    }

    #[cold]
    #[inline(never)]
    fn unpack_unusual(link: Link, bytes: &[u8]) -> Result<Self> {
        let offsets = &classify(link, bytes)?;
        if Self::can_unpack(offsets, bytes) {
            return Self::load(offsets, bytes);
        }
        Err(diagnose(*offsets, bytes))
    }

    /// All the checks come before any load, so that the result is built in its place.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn can_unpack(offsets: impl Offsets, bytes: &[u8]) -> bool {
        let transport = from(bytes, offsets.bth());
        bytes.len() >= offsets.bth() + IMMEDIATE_AT
            && offsets.framing().is_some()
            && check_fixed_fields(offsets, bytes).is_ok()
            && !matches!(offsets.of(Slot::Ipv4), Some(at) if Ipv4::load(from(bytes, at)).is_fragment())
            && match Bth::opcode.load(transport) {
                Opcode::UD_SEND_ONLY => true,
                Opcode::UD_SEND_ONLY_WITH_IMMEDIATE => {
                    transport.len() >= IMMEDIATE_AT + ImmDt::SIZE
                }
                _ => false,
            }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn load(offsets: impl Offsets, bytes: &[u8]) -> Result<Self> {
        let Some(framing) = offsets.framing() else { return Err(no_envelope()) };
        let transport = from(bytes, offsets.bth());
        let immdt = if Bth::opcode.load(transport) == Opcode::UD_SEND_ONLY {
            None
        } else {
            rarely();
            Some(ImmDt::load(from(transport, IMMEDIATE_AT)))
        };
        let (bth, deth) = (Bth::load(transport), Deth::load(from(transport, Bth::SIZE)));
        Ok(Self { envelope: Envelope::load(framing, offsets, bytes), bth, deth, immdt })
    }

    /// The same headers as a [`Builder`], for what only that can do.
    ///
    /// # Errors
    ///
    /// If the opcode is not UD, or a value is too wide for its field.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn builder(&self) -> Result<Builder> {
        require_ud(self.bth.opcode).map_err(|error| error.at(self.envelope.offsets().bth()))?;
        let bth = Bth { opcode: opcode(self.immdt), ..self.bth };
        let builder = Builder::new(&self.envelope, bth)?.with(self.deth)?;
        self.immdt.map_or(Ok(builder), |immdt| builder.with(immdt))
    }

    /// Writes the headers for this much payload, if `buf` has room for `written` bytes from the BTH on.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn pack_derived<const LACKS_PAYLOAD: bool>(
        &self,
        payload_len: usize,
        written: usize,
        buf: &mut [u8],
    ) -> Result<usize, Refusal> {
        if let Err(error) = require_ud(self.bth.opcode) {
            return Err(Refusal::in_field(Slot::Bth, error));
        }
        self.pack_with(
            carrying::<LACKS_PAYLOAD>(self.immdt, payload_len)?,
            #[cfg_attr(not(debug_assertions), inline(always))]
            || derived_bth(&self.bth, self.immdt, payload_len),
            written,
            buf,
        )
    }

    /// The BTH comes from a function, so that its fields are not loaded until they are stored.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn pack_with(
        &self,
        derive: impl Derive,
        bth: impl Fn() -> Bth,
        written: usize,
        buf: &mut [u8],
    ) -> Result<usize, Refusal> {
        Refusal::check(&bth(), Slot::Bth)?;
        Refusal::check(&self.deth, Slot::Deth)?;
        let at = self.envelope.pack(derive, written, buf)?;
        let end = at.wrapping_add(IMMEDIATE_AT);
        if let Some(transport) = buf.get_mut(at..end) {
            bth().store(transport);
            self.deth.store(from_mut(transport, Bth::SIZE));
        }
        let Some(immdt) = &self.immdt else { return Ok(end) };
        immdt.store(from_mut(buf, end));
        Ok(end.wrapping_add(ImmDt::SIZE))
    }
}

/// Derives the envelope of a new datagram.
#[cfg_attr(not(debug_assertions), inline(always))]
fn start(envelope: &mut Envelope, immdt: Option<ImmDt>, payload_len: usize) -> Result<(), Refusal> {
    envelope.derive(carrying::<false>(immdt, payload_len)?)?;
    match envelope {
        Envelope::RoceV2Ipv4 { ipv4, .. } if ipv4.is_fragment() => {
            Err(Refusal::in_field(Slot::Ipv4, fragment_error(*ipv4)))
        }
        _ => Ok(()),
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
const fn derived_bth(bth: &Bth, immdt: Option<ImmDt>, payload_len: usize) -> Bth {
    let pad_count = pad_len(payload_len) as u8;
    Bth { opcode: opcode(immdt), pad_count, tver: Bth::DEFAULT.tver, ..*bth }
}

#[cfg_attr(not(debug_assertions), inline(always))]
const fn transport_len(immdt: Option<ImmDt>) -> usize {
    IMMEDIATE_AT + if immdt.is_some() { ImmDt::SIZE } else { 0 }
}

/// The bytes from the start of the BTH through the ICRC.
#[cfg_attr(not(debug_assertions), inline(always))]
const fn carried(immdt: Option<ImmDt>, payload_len: usize) -> usize {
    end_after(transport_len(immdt), payload_len)
}

/// The same in a form that cannot overflow.
#[cfg_attr(not(debug_assertions), inline(always))]
fn carrying<const LACKS_PAYLOAD: bool>(
    immdt: Option<ImmDt>,
    payload_len: usize,
) -> Result<Carrying<LACKS_PAYLOAD>, Refusal> {
    if payload_len > u16::MAX as usize {
        return Err(Refusal::too_long());
    }
    Ok(Carrying(carried(immdt, payload_len) as u32))
}

#[cfg_attr(not(debug_assertions), inline(always))]
const fn opcode(immdt: Option<ImmDt>) -> Opcode {
    match immdt {
        Some(_) => Opcode::UD_SEND_ONLY_WITH_IMMEDIATE,
        None => Opcode::UD_SEND_ONLY,
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn require_ud(opcode: Opcode) -> Result<()> {
    match opcode {
        Opcode::UD_SEND_ONLY | Opcode::UD_SEND_ONLY_WITH_IMMEDIATE => Ok(()),
        other => Err(Bth::opcode.invalid(ErrorKind::NotUd, other)),
    }
}

/// Requires a link header, and the fixed fields of every header through the BTH.
#[cfg_attr(not(debug_assertions), inline(always))]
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
