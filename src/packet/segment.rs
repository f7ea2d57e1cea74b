//! Splits a message into packets of one MTU.

use core::iter::FusedIterator;

use super::Builder;
use crate::header::{Bth, Mtu, Position, Transport, psn};
use crate::{Error, ErrorKind, Result};

const MAX_MESSAGE: usize = 1 << 31;

/// The packets of one message, each as its headers and its share of the payload.
#[derive(Clone, Debug)]
pub struct Segments<'a> {
    /// The headers of the next packet, if it is not the last.
    next: Builder,
    middle: Builder,
    last: Builder,
    /// `None` once the last packet has gone, since an empty message still has one.
    rest: Option<&'a [u8]>,
    mtu: usize,
    psn: u32,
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
    /// for (headers, payload) in message.segments(&[7; 2500], Mtu::MTU_1024)? {
    ///     lengths.push(headers.pack(payload, &mut buf)?);
    /// }
    /// assert_eq!(lengths, [1050, 1050, 478]);
    /// # Ok::<(), ibpack::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the opcode is not such an `ONLY` opcode, an extension header is missing, the message is
    /// above 2<sup>31</sup> bytes, or it is a UD message above the MTU.
    pub fn segments<'a>(&self, message: &'a [u8], mtu: Mtu) -> Result<Segments<'a>> {
        let (mtu, opcode, mut only) = (mtu.bytes()?, self.opcode(), *self);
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
        only.check(message.len() % mtu)?;
        only.derive_dma_length(message.len() as u32);

        let [mut next, mut middle, last] = match parts {
            Some(parts) if message.len() > mtu => parts.map(|opcode| only.recast(opcode)),
            _ => [only; 3],
        };
        for earlier in [&mut next, &mut middle] {
            Bth::se.store(earlier.bth_bytes(), false);
            Bth::ack_req.store(earlier.bth_bytes(), false);
        }
        let psn = Bth::psn.load(only.bth_bytes());
        Ok(Segments { next, middle, last, rest: Some(message), mtu, psn })
    }
}

impl<'a> Iterator for Segments<'a> {
    type Item = (Builder, &'a [u8]);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let unsent = self.rest.take()?;
        let (mut headers, payload) = match unsent.split_at_checked(self.mtu) {
            Some((payload, rest)) if !rest.is_empty() => {
                self.rest = Some(rest);
                (core::mem::replace(&mut self.next, self.middle), payload)
            }
            _ => (self.last, unsent),
        };
        Bth::psn.store(headers.bth_bytes(), self.psn);
        self.psn = psn::add(self.psn, 1);
        Some((headers, payload))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let left = self.rest.map_or(0, |rest| rest.len().div_ceil(self.mtu.max(1)).max(1));
        (left, Some(left))
    }
}

impl ExactSizeIterator for Segments<'_> {}
impl FusedIterator for Segments<'_> {}
