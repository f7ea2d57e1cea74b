//! Splits a message into packets of one MTU.

use core::iter::FusedIterator;
use core::ops::Range;

use super::build::BuilderIn;
use super::pack::SegmentInfo;
use crate::header::{Bth, Mtu, Opcode, Transport, psn};
use crate::packet::rules::MAX_MESSAGE;
use crate::packet::slices::from;
use crate::{Error, ErrorKind, Result};

/// The packets of one message.
///
/// `nth` and `skip` take constant time, so a requester can go back to any PSN.
#[derive(Clone, Debug)]
pub struct Segments<'a> {
    headers: &'a BuilderIn<'a>,
    message: &'a [u8],
    mtu: usize,
    /// The FIRST, MIDDLE and LAST opcodes, or the ONLY opcode three times.
    opcodes: [Opcode; 3],
    is_rearranged: bool,
    /// The numbers of the packets that are left.
    left: Range<usize>,
}

/// One packet of a message.
#[derive(Clone, Copy, Debug)]
pub struct Segment<'a> {
    headers: &'a BuilderIn<'a>,
    info: SegmentInfo,
    offset: usize,
    payload: &'a [u8],
}

impl<'a> Segment<'a> {
    /// The packet's opcode: a FIRST, MIDDLE or LAST, or the ONLY opcode of a short message.
    #[inline]
    pub fn opcode(&self) -> Opcode {
        // A message's only packet has the byte that `Builder::set` may have changed.
        let is_only = self.info.opcode == self.headers.opcode();
        if is_only { Bth::opcode.load(&self.headers.bth) } else { self.info.opcode }
    }

    /// The packet's PSN.
    #[inline]
    pub const fn psn(&self) -> u32 {
        self.info.psn
    }

    /// Where the packet's payload starts in the message.
    #[inline]
    pub const fn offset(&self) -> usize {
        self.offset
    }

    /// The packet's share of the message.
    #[inline]
    pub const fn payload(&self) -> &'a [u8] {
        self.payload
    }

    /// The bytes that the packet takes, through its last CRC.
    #[inline]
    pub fn packet_len(&self) -> usize {
        self.headers.segment_len(self.info, self.payload.len())
    }

    /// Writes the whole packet to the start of `buf` and returns its length.
    ///
    /// # Errors
    ///
    /// If `buf` is short. Nothing is written then.
    #[inline]
    pub fn pack(&self, buf: &mut [u8]) -> Result<usize> {
        self.headers.pack_segment(self.info, self.payload, buf)
    }

    /// Writes all but the [`payload`](Self::payload). See [`BuilderIn::pack_apart`].
    ///
    /// # Errors
    ///
    /// If a buffer is short. Nothing is written then.
    #[inline]
    pub fn pack_apart(&self, headers: &mut [u8], trailer: &mut [u8]) -> Result<(usize, usize)> {
        self.headers.pack_segment_apart(self.info, &[self.payload], headers, trailer)
    }

    /// The whole packet, in a new vector.
    ///
    /// # Errors
    ///
    /// None that [`BuilderIn::segments`] has not given already.
    #[cfg(feature = "std")]
    pub fn to_vec(&self) -> Result<Vec<u8>> {
        crate::packet::pack_to_vec(self.packet_len(), |buf| self.pack(buf))
    }
}

impl BuilderIn<'_> {
    /// Splits a SEND, WRITE or READ response, described by its `ONLY` opcode, into packets.
    ///
    /// Each extension header goes on the packets where it belongs, `se` and `ack_req` go on the
    /// last, PSNs count up from the BTH's, and `reth.dma_length` becomes the message's length.
    /// Where a dialect puts a RETH on a later packet too, it has that packet's address, and the length
    /// that is left unless the dialect [says otherwise](crate::packet::Leeway::WholeDmaLength). A header
    /// with a condition goes on the packets for which that holds.
    ///
    /// ```
    /// use ibpack::header::{Bth, Framing, Mtu, Opcode};
    /// use ibpack::packet::{Builder, Envelope};
    ///
    /// let bth = Bth { opcode: Opcode::RC_SEND_ONLY, ack_req: true, ..Default::default() };
    /// let message = Builder::new(&Envelope::new(Framing::IbLocal), bth)?;
    /// let mut buf = [0; 1100];
    /// let mut lengths = Vec::new();
    /// for segment in message.segments(&[7; 2500], Mtu::MTU_1024)? {
    ///     lengths.push(segment.pack(&mut buf)?);
    /// }
    /// assert_eq!(lengths, [1050, 1050, 478]);
    /// # Ok::<(), ibpack::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the opcode is not such an `ONLY` opcode, an extension header is missing, the message is
    /// above 2<sup>31</sup> bytes, or it is a UD message above the MTU. It is also an error if
    /// [`set`](Self::set) has changed the opcode and the message takes several packets, or if a dialect
    /// lacks the FIRST, MIDDLE or LAST that it then needs.
    pub fn segments<'a>(&'a self, message: &'a [u8], mtu: Mtu) -> Result<Segments<'a>> {
        let (mtu, opcode) = (mtu.bytes()?, self.opcode());
        let like = self.info().like();
        let split = like.split();
        let (kind, longest) = match split {
            Some(_) => (ErrorKind::TooLong, MAX_MESSAGE),
            None if like.transport() == Transport::UD && !like.is_reserved() => {
                (ErrorKind::ExceedsMtu, mtu)
            }
            None => return Err(Bth::opcode.invalid(ErrorKind::Unsupported, opcode)),
        };
        if message.len() > longest {
            return Err(Error::new(kind, &"payload").lengths(message.len(), longest));
        }
        self.check(message.len() % mtu)?;
        // An empty message still has one packet.
        let count = message.len().div_ceil(mtu).max(1);
        let written = Bth::opcode.load(&self.bth);
        if count > 1 && written != opcode {
            return Err(Bth::opcode.invalid(ErrorKind::Derived, written));
        }
        let sibling = |like| {
            let found = self.dialect.sibling(opcode, like);
            found.ok_or_else(|| Bth::opcode.invalid(ErrorKind::NoOpcodeLike, like))
        };
        let opcodes = match split {
            Some([first, middle, last]) if count > 1 => {
                [sibling(first)?, sibling(middle)?, sibling(last)?]
            }
            _ => [opcode; 3],
        };
        let mut segments =
            Segments { headers: self, message, mtu, opcodes, is_rearranged: false, left: 0..count };
        if opcodes.iter().chain([&opcode]).any(|opcode| self.dialect.info(*opcode).is_redefined()) {
            segments.is_rearranged = segments.check_headers()?;
        }
        Ok(segments)
    }
}

impl<'a> Segments<'a> {
    /// Requires that the builder has every header that a FIRST, a MIDDLE or a LAST needs, and says
    /// whether any of those has another place there.
    #[cold]
    fn check_headers(&self) -> Result<bool> {
        let builder = self.headers;
        let last = self.left.end.saturating_sub(1);
        let mut is_rearranged = false;
        for number in [0, last.min(1), last] {
            let Segment { info, payload, .. } = self.segment(number);
            for header in builder.dialect.extensions(info.opcode) {
                let own = builder.dialect.find(builder.opcode(), header.layout);
                let own = own.ok_or_else(|| builder.missing_header(info.opcode, header.layout))?;
                is_rearranged |= own.offset != header.offset;
            }
            builder.check_extensions(SegmentInfo { is_rearranged, ..info }, payload.len())?;
        }
        Ok(is_rearranged)
    }

    #[inline]
    fn segment(&self, number: usize) -> Segment<'a> {
        let offset = number.wrapping_mul(self.mtu);
        let unsent = from(self.message, offset);
        let [first, middle, last] = self.opcodes;
        let (opcode, payload) = match unsent.split_at_checked(self.mtu) {
            Some((payload, [_, ..])) => (if number == 0 { first } else { middle }, payload),
            _ => (last, unsent),
        };
        let psn = psn::add(self.headers.psn(), number as u32);
        let info = SegmentInfo {
            opcode,
            psn,
            mtu: self.mtu as u16,
            is_rearranged: self.is_rearranged,
            message_len: Some(self.message.len() as u32),
        };
        Segment { headers: self.headers, info, offset, payload }
    }
}

impl<'a> Iterator for Segments<'a> {
    type Item = Segment<'a>;

    #[inline]
    fn next(&mut self) -> Option<Segment<'a>> {
        self.left.next().map(|number| self.segment(number))
    }

    #[inline]
    fn nth(&mut self, n: usize) -> Option<Segment<'a>> {
        self.left.nth(n).map(|number| self.segment(number))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.left.size_hint()
    }
}

impl ExactSizeIterator for Segments<'_> {}
impl FusedIterator for Segments<'_> {}
