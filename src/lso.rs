//! Large send offload as IBAL defines it: one TCP send over IPoIB, cut into UD packets.
//!
//! ```
//! use ibpack::header::{EtherType, Framing, IpProtocol, Ipoib, Ipv4, Mtu, Tcp};
//! use ibpack::lso::Request;
//! use ibpack::packet::{Envelope, UdHeader};
//!
//! let mut header = [0; 44];
//! Ipoib { ethertype: EtherType::IPV4, ..Default::default() }.pack(&mut header)?;
//! Ipv4 { protocol: IpProtocol::TCP, ..Default::default() }.pack(&mut header[4..])?;
//! Tcp::default().pack(&mut header[24..])?;
//!
//! let ud = UdHeader::new(Envelope::new(Framing::IbLocal), None, 0)?.builder()?;
//! let mut buf = [0; 2100];
//! let mut lengths = Vec::new();
//! for segment in Request::new(&header, 44, 2004)?.segments(&ud, &[0; 5000], Mtu::MTU_2048)? {
//!     lengths.push(segment.pack(&mut buf)?);
//! }
//! assert_eq!(lengths, [2082, 2082, 1070]);
//! # Ok::<(), ibpack::Error>(())
//! ```
//!
//! The rules are those that Windows sets for adapters. They were not checked against one.

use core::iter::FusedIterator;
use core::ops::Range;

use crate::checksum;
use crate::header::{
    Bth, EtherType, IpProtocol, Ipoib, Ipv4, Ipv6, Mtu, Opcode, Tcp, TcpFlags, psn,
};
use crate::packet::{BuilderIn, SegmentInfo};
use crate::table::Table;
use crate::{Error, ErrorKind, Result};

const TCP_WORD: usize = 4;
const MAX_TEMPLATE: usize =
    Ipoib::SIZE + Ipv4::MAX_SIZE + Tcp::data_offset.max() as usize * TCP_WORD;

/// A checked template of IPoIB, IP and TCP headers, and the most payload in one packet.
#[doc(alias("WR_LSO", "ib_send_wr_t"))]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Request<'a> {
    header: &'a [u8],
    mss: usize,
    is_ipv4: bool,
    /// The size of the IP header, with its options.
    ip_size: usize,
    id_mask: u16,
}

impl<'a> Request<'a> {
    /// Takes the first `hlen` bytes of `header` as the template. Its lengths and checksums may be
    /// anything.
    ///
    /// # Errors
    ///
    /// If `mss` is 0, or the template is not exactly IPoIB, IP and TCP, is a fragment, sets SYN,
    /// RST or URG, or has an urgent pointer.
    pub fn new(header: &'a [u8], hlen: usize, mss: usize) -> Result<Self> {
        let error = |kind, field| Error::new(kind, &"lso").in_field(field);
        if mss == 0 {
            return Err(error(ErrorKind::Unsupported, &"mss"));
        }
        let too_long = error(ErrorKind::TooLong, &"hlen").lengths(hlen, header.len());
        let header = header.get(..hlen).ok_or(too_long)?;
        let ethertype = Ipoib::ethertype.get(header)?;
        let ip = header.get(Ipoib::SIZE..).unwrap_or_default();
        let ip_size = match ethertype {
            EtherType::IPV4 => check_ipv4(ip),
            EtherType::IPV6 => check_ipv6(ip),
            other => return Err(Ipoib::ethertype.invalid(ErrorKind::Unsupported, other)),
        }
        .map_err(|error| error.at(Ipoib::SIZE))?;
        let tcp_at = Ipoib::SIZE + ip_size;
        let tcp_size = check_tcp(header.get(tcp_at..).unwrap_or_default())
            .map_err(|error| error.at(tcp_at))?;
        if hlen != tcp_at + tcp_size {
            return Err(error(ErrorKind::WrongLength, &"hlen").lengths(hlen, tcp_at + tcp_size));
        }
        Ok(Self { header, mss, is_ipv4: ethertype == EtherType::IPV4, ip_size, id_mask: u16::MAX })
    }

    /// Wraps the IPv4 identification at 2<sup>15</sup>, as version 2 of Windows's LSO does, and not
    /// at 2<sup>16</sup>.
    #[must_use]
    pub const fn version_2(self) -> Self {
        Self { id_mask: u16::MAX >> 1, ..self }
    }

    /// The template, which is `hlen` bytes long.
    pub const fn header(&self) -> &'a [u8] {
        self.header
    }

    /// The most TCP payload in one packet.
    pub const fn mss(&self) -> usize {
        self.mss
    }

    /// Cuts the TCP `payload` into packets under the headers `ud`, with PSNs that count up from
    /// theirs. An empty payload gives no packet.
    ///
    /// # Errors
    ///
    /// If `hlen` and `mss` together exceed the MTU, or `ud` is not a whole UD SEND Only.
    pub fn segments(
        &self,
        ud: &'a BuilderIn<'a>,
        payload: &'a [u8],
        mtu: Mtu,
    ) -> Result<Segments<'a>> {
        let (largest, mtu) = (self.header.len().saturating_add(self.mss), mtu.bytes()?);
        if largest > mtu {
            let error = Error::new(ErrorKind::ExceedsMtu, &"lso").in_field(&"mss");
            return Err(error.lengths(largest, mtu));
        }
        Bth::opcode.require(ud.opcode(), Opcode::UD_SEND_ONLY)?;
        ud.check(0)?;
        Ok(Segments {
            request: *self,
            ud,
            payload,
            left: 0..payload.len().div_ceil(self.mss.max(1)),
        })
    }

    /// Makes a copy of the template right for one share of the payload. Every sum here wraps, as
    /// its field does, and every length is below the MTU.
    fn adjust(&self, template: &mut [u8], index: usize, is_last: bool, share: &[u8]) -> Option<()> {
        let (ip, tcp) =
            template.get_mut(Ipoib::SIZE..self.header.len())?.split_at_mut_checked(self.ip_size)?;
        let tcp_len = tcp.len() + share.len();
        if self.is_ipv4 {
            Ipv4::total_length.store(ip, (self.ip_size + tcp_len) as u16);
            Ipv4::id.store(ip, Ipv4::id.load(ip).wrapping_add(index as u16) & self.id_mask);
            Ipv4::checksum.store(ip, checksum::ipv4_header(ip));
        } else {
            Ipv6::payload_length.store(ip, tcp_len as u16);
        }
        let mut header = Tcp { checksum: 0, ..Tcp::load(tcp) };
        header.seq = header.seq.wrapping_add(index.wrapping_mul(self.mss) as u32);
        if index != 0 {
            header.flags = header.flags & !TcpFlags::CWR;
        }
        if !is_last {
            header.flags = header.flags & !(TcpFlags::FIN | TcpFlags::PSH);
        }
        header.store(tcp);
        let pseudo_header = checksum::transport(ip, self.is_ipv4, IpProtocol::TCP, tcp_len);
        Tcp::checksum.store(tcp, pseudo_header.add(tcp).add(share).finish());
        Some(())
    }
}

// Each of these returns the size of its header.

fn check_ipv4(bytes: &[u8]) -> Result<usize> {
    let ip = Ipv4::unpack(bytes)?;
    Ipv4::version.require(ip.version, Ipv4::VERSION)?;
    Ipv4::ihl.require(ip.ihl, ip.ihl.max(Ipv4::MIN_IHL))?;
    Ipv4::protocol.require(ip.protocol, IpProtocol::TCP)?;
    if ip.is_fragment() {
        return Err(Ipv4::flags.invalid(ErrorKind::Fragment, ip.flags));
    }
    Ok(Ipv4::size_with_options(bytes))
}

fn check_ipv6(bytes: &[u8]) -> Result<usize> {
    let ip = Ipv6::unpack(bytes)?;
    Ipv6::version.require(ip.version, Ipv6::VERSION)?;
    Ipv6::next_header.require(ip.next_header, IpProtocol::TCP)?;
    Ok(Ipv6::SIZE)
}

fn check_tcp(bytes: &[u8]) -> Result<usize> {
    let tcp = Tcp::unpack(bytes)?;
    Tcp::data_offset.require(tcp.data_offset, tcp.data_offset.max((Tcp::SIZE / TCP_WORD) as u8))?;
    let forbidden = tcp.flags & (TcpFlags::SYN | TcpFlags::RST | TcpFlags::URG);
    if forbidden != TcpFlags::default() {
        return Err(Tcp::flags.invalid(ErrorKind::ForbiddenFlag, forbidden));
    }
    Tcp::urgent_pointer.require(tcp.urgent_pointer, 0)?;
    Ok(usize::from(tcp.data_offset) * TCP_WORD)
}

/// The packets of one large send.
#[derive(Clone, Debug)]
pub struct Segments<'a> {
    request: Request<'a>,
    ud: &'a BuilderIn<'a>,
    payload: &'a [u8],
    /// The indices of the packets that are still to come.
    left: Range<usize>,
}

impl<'a> Iterator for Segments<'a> {
    type Item = Segment<'a>;

    fn next(&mut self) -> Option<Segment<'a>> {
        self.nth(0)
    }

    fn nth(&mut self, n: usize) -> Option<Segment<'a>> {
        let (index, mss) = (self.left.nth(n)?, self.request.mss);
        let rest = self.payload.get(index.checked_mul(mss)?..)?;
        let share = rest.get(..mss).unwrap_or(rest);
        let hlen = self.request.header.len();
        let psn = psn::add(self.ud.psn(), index as u32);
        let info = self.ud.with_psn(psn);
        let mut segment = Segment { ud: self.ud, info, template: [0; MAX_TEMPLATE], hlen, share };
        segment.template.get_mut(..hlen)?.copy_from_slice(self.request.header);
        self.request.adjust(&mut segment.template, index, self.left.is_empty(), share)?;
        Some(segment)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.left.size_hint()
    }
}

impl ExactSizeIterator for Segments<'_> {}
impl FusedIterator for Segments<'_> {}

/// One packet of a large send.
#[derive(Clone, Copy, Debug)]
pub struct Segment<'a> {
    ud: &'a BuilderIn<'a>,
    info: SegmentInfo,
    template: [u8; MAX_TEMPLATE],
    hlen: usize,
    share: &'a [u8],
}

impl Segment<'_> {
    /// The bytes that the packet takes, through its last CRC.
    pub fn packet_len(&self) -> usize {
        self.ud.packet_len(self.hlen.saturating_add(self.share.len()))
    }

    /// Writes the whole packet to the start of `buf` and returns its length.
    ///
    /// # Errors
    ///
    /// If `buf` is short. Nothing is written then.
    pub fn pack(&self, buf: &mut [u8]) -> Result<usize> {
        let template = self.template.get(..self.hlen).unwrap_or_default();
        self.ud.pack_pieces(self.info, &[template, self.share], buf)
    }

    /// The whole packet, in a new vector.
    ///
    /// # Errors
    ///
    /// If the builder's pad does not suit this packet.
    #[cfg(feature = "std")]
    pub fn to_vec(&self) -> Result<Vec<u8>> {
        crate::packet::pack_to_vec(self.packet_len(), |buf| self.pack(buf))
    }
}
