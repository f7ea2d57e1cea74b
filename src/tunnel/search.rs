//! Takes layers off a frame until a packet is left.

use core::ops::Range;

use super::checksums::Right;
use super::layer::{Layer, MOST_PIECES, Peeled, Peeler, Piece};
use super::{Skipped, Tunnel};
use crate::checksum;
use crate::packet::{DialectRef, Link, Packet};

/// The most tunnels that can lie within one another.
pub const MAX_DEPTH: usize = 8;

/// An RDMA packet, and the frame around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Inner<'a> {
    frame: &'a [u8],
    outer_link: Link,
    link: Link,
    offset: usize,
    packet: Packet<'a>,
}

/// Finds the RDMA packet in a frame, behind any number of VLAN tags and up to [`MAX_DEPTH`] tunnels.
///
/// The inner frame ends where an outer length says that it does. RoCEv2 behind IPv6 extension headers
/// is found too. RoCEv2 forbids those, so that packet is bad, and its ICRC is not checked.
///
/// # Errors
///
/// What the frame holds instead.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn find<'a>(
    dialect: impl Into<DialectRef<'a>>,
    link: Link,
    frame: &'a [u8],
) -> Result<Inner<'a>, Skipped> {
    let dialect = dialect.into();
    let mut at = Place { link, range: 0..frame.len(), depth: 0 };
    loop {
        let (offset, bytes) = (at.range.start, frame.get(at.range.clone()).unwrap_or_default());
        let packet = match dialect.parse(at.link, bytes) {
            Ok(packet) => packet,
            Err(_) => match at.go_deeper(frame, dialect.udp_port())? {
                Some(len) => Packet::with_ipv6_extensions(dialect, at.link, bytes, len)
                    .ok_or(Skipped::Ipv6Extensions)?,
                None => continue,
            },
        };
        return Ok(Inner { frame, outer_link: link, link: at.link, offset, packet });
    }
}

/// What a frame and each frame within it starts with, and where, as far as layers can be taken off.
pub(crate) fn nested_frames(
    roce_port: u16,
    link: Link,
    frame: &[u8],
) -> impl Iterator<Item = (Link, usize)> {
    let mut at = Place { link, range: 0..frame.len(), depth: 0 };
    let deeper =
        move || (at.go_deeper(frame, roce_port) == Ok(None)).then_some((at.link, at.range.start));
    core::iter::once((link, 0)).chain(core::iter::from_fn(deeper))
}

/// How far into a frame the search has come.
struct Place {
    link: Link,
    range: Range<usize>,
    depth: usize,
}

impl Place {
    /// Takes a layer off. If RoCEv2 is here behind IPv6 extension headers, it gives their length instead.
    #[inline(never)]
    fn go_deeper(&mut self, frame: &[u8], roce_port: u16) -> Result<Option<usize>, Skipped> {
        match Peeler::new(frame, self.range.clone(), drop).peel(self.link, roce_port)? {
            Peeled::Ipv6Extensions(len) => Ok(Some(len)),
            Peeled::Layer(Layer { tunnel, link, range, .. }) => {
                *self =
                    Self { link, range, depth: self.depth.wrapping_add(tunnel.is_some().into()) };
                if self.depth > MAX_DEPTH { Err(Skipped::TooDeep) } else { Ok(None) }
            }
        }
    }
}

impl<'a> Inner<'a> {
    /// The packet. If it has more than two tags, its bytes start at the last two.
    #[inline]
    pub const fn packet(&self) -> Packet<'a> {
        self.packet
    }

    /// What the packet's bytes start with.
    pub const fn link(&self) -> Link {
        self.link
    }

    /// Where they start in the frame.
    pub const fn offset(&self) -> usize {
        self.offset
    }

    /// The tunnels around the packet, outermost first.
    pub fn tunnels(&self) -> impl Iterator<Item = Tunnel> + Clone + use<'a> {
        self.layers().filter_map(|(layer, _)| layer.tunnel)
    }

    /// Computes the outer checksums again in `changed`, which is a copy of the frame whose fields have
    /// been edited. A UDP checksum of 0 stays 0. A mirrored FCS stays right if it was, and so does a
    /// checksum that cannot be computed, such as that of a cut datagram.
    pub fn repair_outer(&self, changed: &mut [u8]) {
        // An outer checksum covers those within it.
        for index in (0..self.layers().fold(0_usize, |count, _| count.wrapping_add(1))).rev() {
            let Some((layer, _)) = self.layers().nth(index) else { continue };
            let had_fcs = self.frame.get(layer.range.clone()).is_some_and(checksum::has_right_fcs);
            if let Some(inner) = changed.get_mut(layer.range.clone()).filter(|_| had_fcs) {
                checksum::fill_fcs(inner);
            }
            let [old, new] =
                [self.frame, changed].map(|it| it.get(..layer.range.end).unwrap_or_default());
            let carried = layer.carrier.and_then(|carrier| carrier.carried_over(old, new));
            for (at, right) in layer.checksums(changed).chain(carried) {
                let field = changed.get_mut(at..).and_then(<[u8]>::first_chunk_mut);
                field.into_iter().for_each(|field| *field = right);
            }
        }
    }

    pub(crate) const fn frame(&self) -> &'a [u8] {
        self.frame
    }

    /// Whether a right outer checksum lies at this offset.
    pub(crate) fn has_right_checksum_at(&self, offset: usize) -> bool {
        let mut checksums = self.layers().flat_map(|(layer, _)| layer.checksums(self.frame));
        checksums.any(|(at, right)| {
            at == offset && self.frame.get(at..).is_some_and(|it| it.starts_with(&right))
        })
    }

    /// Each tunnel around the packet with its own headers, outermost first.
    pub(crate) fn tunnels_with_pieces(
        &self,
    ) -> impl Iterator<Item = (Tunnel, [Option<Piece>; MOST_PIECES])> + use<'a> {
        self.layers().filter_map(|(layer, pieces)| Some((layer.tunnel?, pieces)))
    }

    /// All that comes before the packet.
    pub(crate) fn pieces(&self) -> impl Iterator<Item = Piece> + Clone + use<'a> {
        self.layers().flat_map(|(_, pieces)| pieces).flatten()
    }

    fn layers(
        &self,
    ) -> impl Iterator<Item = (Layer, [Option<Piece>; MOST_PIECES])> + Clone + use<'a> {
        let Self { frame, outer_link, offset, packet, .. } = *self;
        let (mut link, mut range) = (outer_link, 0..frame.len());
        core::iter::from_fn(move || {
            if range.start >= offset {
                return None;
            }
            let mut pieces = [None; MOST_PIECES];
            let mut free = pieces.iter_mut();
            let keep = |piece| free.next().into_iter().for_each(|slot| *slot = Some(piece));
            let peeled =
                Peeler::new(frame, range.clone(), keep).peel(link, packet.dialect().udp_port());
            let Ok(Peeled::Layer(layer)) = peeled else { return None };
            (link, range) = (layer.link, layer.range.clone());
            Some((layer, pieces))
        })
    }
}

impl Layer {
    fn checksums(&self, frame: &[u8]) -> impl Iterator<Item = Right> + use<> {
        let datagram = frame.get(..self.range.end).unwrap_or_default();
        self.carrier.map(|carrier| carrier.checksums(datagram)).into_iter().flatten()
    }
}
