//! The ICRC of a packet that lies in several pieces.

use super::{ICRC_SIZE, extend_icrc, icrc};
use crate::Result;
use crate::header::{Bth, Framing, Ipv4};

/// The most bytes that can come up to the end of the BTH, which holds the last masked field.
const LONGEST_START: usize = Framing::RoceV2Ipv4.network_size(Ipv4::MAX_SIZE) + Bth::SIZE;

/// An ICRC that is fed a packet in pieces, which may be cut anywhere.
///
/// Feed it the bytes that [`icrc`] takes: from the LRH, or on RoCE from the GRH or IP header,
/// through the pad.
///
/// ```
/// use ibpack::checksum::{Icrc, icrc};
/// use ibpack::header::Framing;
///
/// let (headers, payload) = ([0x11; 20], *b"data");
/// let mut crc = Icrc::new(Framing::IbLocal);
/// crc.update(&headers);
/// crc.update(&payload);
/// assert_eq!(crc.finish()?, icrc(Framing::IbLocal, &[&headers[..], &payload].concat())?);
/// # Ok::<(), ibpack::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Icrc {
    framing: Framing,
    /// The ICRC so far, once the BTH is whole. Until then, the bytes wait in `start`.
    crc: Option<u32>,
    start: [u8; LONGEST_START],
    waiting: usize,
}

impl Icrc {
    /// Starts the ICRC of one packet.
    #[inline]
    pub const fn new(framing: Framing) -> Self {
        Self { framing, crc: None, start: [0; LONGEST_START], waiting: 0 }
    }

    /// Adds the next bytes of the packet.
    pub fn update(&mut self, mut bytes: &[u8]) {
        if self.crc.is_none() {
            let free = self.start.get_mut(self.waiting..).unwrap_or_default();
            let taken = free.len().min(bytes.len());
            free.iter_mut().zip(bytes).for_each(|(kept, byte)| *kept = *byte);
            self.waiting = self.waiting.saturating_add(taken);
            self.crc = self.finish().ok().map(u32::from_le_bytes);
            bytes = bytes.get(taken..).unwrap_or_default();
        }
        self.crc = self.crc.map(|crc| extend_icrc(crc, bytes));
    }

    /// The ICRC of the bytes so far, as it goes on the wire.
    ///
    /// # Errors
    ///
    /// If the bytes end before the BTH does.
    pub fn finish(&self) -> Result<[u8; ICRC_SIZE]> {
        match self.crc {
            Some(crc) => Ok(crc.to_le_bytes()),
            None => icrc(self.framing, self.start.get(..self.waiting).unwrap_or_default()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_three_pieces_give_the_icrc_of_the_whole() {
        // A first byte of 0x4f gives an IPv4 header every option.
        for first in [0x45, 0x4f] {
            let packet: [u8; 96] = core::array::from_fn(|at| (first + at * 37) as u8);
            let cuts = (0..=96).flat_map(|end| [0, 1, end / 2, end].map(|cut| (cut.min(end), end)));
            for (&framing, (cut, end)) in
                Framing::ALL.iter().flat_map(|framing| cuts.clone().map(move |cut| (framing, cut)))
            {
                let mut crc = Icrc::new(framing);
                crc.update(&packet[..cut]);
                crc.update(&packet[cut..end]);
                assert_eq!(crc.finish(), icrc(framing, &packet[..end]));
                crc.update(&packet[end..]);
                assert_eq!(crc.finish(), icrc(framing, &packet));
            }
        }
    }
}
