//! Splits a message into packets of one MTU.

use core::iter::FusedIterator;

use super::{Builder, Part};
use crate::header::{Bth, Mtu, Opcode, Position, Transport, psn};
use crate::{Error, ErrorKind, Result};

const MAX_MESSAGE: usize = 1 << 31;

/// The packets of one message.
#[derive(Clone, Debug)]
pub struct Segments<'a> {
    headers: &'a Builder,
    /// The next packet, if it is not the last.
    next: Part,
    middle: Opcode,
    last: Opcode,
    /// `None` once the last packet has gone, since an empty message still has one.
    rest: Option<&'a [u8]>,
    mtu: usize,
}

/// One packet of a message.
#[derive(Clone, Copy, Debug)]
pub struct Segment<'a> {
    headers: &'a Builder,
    part: Part,
    payload: &'a [u8],
}

impl Segment<'_> {
    /// The bytes that the packet takes, through its last CRC.
    #[inline]
    pub fn packet_len(&self) -> usize {
        self.headers.part_len(self.part.opcode, self.payload.len())
    }

    /// Writes the whole packet to the start of `buf` and returns its length.
    ///
    /// # Errors
    ///
    /// If `buf` is short. Nothing is written then.
    #[inline]
    pub fn pack(&self, buf: &mut [u8]) -> Result<usize> {
        self.headers.pack_part(Some(&self.part), &[], self.payload, buf)
    }
}

impl Builder {
    /// Splits a SEND, WRITE or READ response, described by its `ONLY` opcode, into packets.
    ///
    /// Each extension header goes on the packets where it belongs, `se` and `ack_req` go on the
    /// last, PSNs count up from the BTH's, and `reth.dma_length` becomes the message's length.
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
    /// above 2<sup>31</sup> bytes, or it is a UD message above the MTU.
    pub fn segments<'a>(&'a self, message: &'a [u8], mtu: Mtu) -> Result<Segments<'a>> {
        let (mtu, opcode) = (mtu.bytes()?, self.opcode());
        let positions = [Position::First, Position::Middle, Position::Last];
        let parts = match positions.map(|position| opcode.at(position)) {
            [Some(first), Some(middle), Some(last)] => Some([first, middle, last]),
            _ if opcode.transport() == Transport::UD && !opcode.is_reserved() => None,
            _ => return Err(Bth::opcode.refuse(ErrorKind::Unsupported, opcode)),
        };
        let (kind, longest) = match parts {
            Some(_) => (ErrorKind::TooLong, MAX_MESSAGE),
            None => (ErrorKind::ExceedsMtu, mtu),
        };
        if message.len() > longest {
            return Err(Error::new(kind, &"payload").lengths(message.len(), longest));
        }
        self.check(message.len() % mtu)?;
        let [first, middle, last] = parts.filter(|_| message.len() > mtu).unwrap_or([opcode; 3]);
        let next = Part { opcode: first, psn: self.psn(), message_len: message.len() as u32 };
        Ok(Segments { headers: self, next, middle, last, rest: Some(message), mtu })
    }
}

impl<'a> Iterator for Segments<'a> {
    type Item = Segment<'a>;

    #[inline]
    fn next(&mut self) -> Option<Segment<'a>> {
        let unsent = self.rest?;
        let (payload, rest) = unsent.split_at_checked(self.mtu).unwrap_or((unsent, &[]));
        let part =
            if rest.is_empty() { Part { opcode: self.last, ..self.next } } else { self.next };
        self.rest = Some(rest).filter(|rest| !rest.is_empty());
        self.next = Part { opcode: self.middle, psn: psn::add(part.psn, 1), ..part };
        Some(Segment { headers: self.headers, part, payload })
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let left = self.rest.map_or(0, |rest| rest.len().div_ceil(self.mtu.max(1)).max(1));
        (left, Some(left))
    }
}

impl ExactSizeIterator for Segments<'_> {}
impl FusedIterator for Segments<'_> {}
