//! Answers a packet.

use core::mem::swap;

use super::build::{Builder, BuilderIn};
use crate::header::dialect::{Dialect, DialectRef};
use crate::header::{
    Aeth, Bth, Ecn, Eth, Grh, Ipv4, Ipv6, Lrh, Opcode, Rdeth, Slot, Syndrome, TrafficClass,
};
use crate::packet::envelope::Envelope;
use crate::packet::fill::fill_udp_port;
use crate::packet::read::parse::Packet;
use crate::table::Table;
use crate::{ErrorKind, Result};

impl Envelope {
    /// The envelope of an answer: every source and destination address swapped, and the hop limit
    /// back at 64. The UDP ports, tags and traffic class stay, but a congestion mark does not. To
    /// answer a multicast packet, put your own address in place of the group's.
    #[must_use]
    pub fn reply(mut self) -> Self {
        if let Ok(lrh) = self.header_mut::<Lrh>() {
            swap(&mut lrh.slid, &mut lrh.dlid);
        }
        if let Ok(eth) = self.header_mut::<Eth>() {
            swap(&mut eth.smac, &mut eth.dmac);
        }
        if let Ok(grh) = self.header_mut::<Grh>() {
            (grh.sgid, grh.dgid, grh.hop_limit) = (grh.dgid, grh.sgid, Grh::DEFAULT.hop_limit);
        }
        if let Ok(ip) = self.header_mut::<Ipv4>() {
            (ip.src, ip.dst, ip.ttl) = (ip.dst, ip.src, Ipv4::DEFAULT.ttl);
            ip.tos = unmarked(ip.tos);
        }
        if let Ok(ip) = self.header_mut::<Ipv6>() {
            (ip.src, ip.dst, ip.hop_limit) = (ip.dst, ip.src, Ipv6::DEFAULT.hop_limit);
            ip.traffic_class = unmarked(ip.traffic_class);
        }
        self
    }
}

/// Turns ECN's "congestion experienced" back into "capable".
fn unmarked(traffic_class: u8) -> u8 {
    let mut byte = [traffic_class];
    if TrafficClass::ecn.load(&byte) == Ecn::CONGESTION_EXPERIENCED {
        TrafficClass::ecn.store(&mut byte, Ecn::ECT_0);
    }
    u8::from_be_bytes(byte)
}

impl Packet<'_> {
    /// Whether a switch has marked the packet as having met congestion, by ECN or by the BTH's `fecn`.
    #[inline]
    pub fn has_met_congestion(&self) -> bool {
        self.has_ecn_mark() || self.header().is_ok_and(|bth: Bth| bth.fecn)
    }

    /// Whether the packet's IP header has ECN's mark, "congestion experienced".
    #[inline]
    pub fn has_ecn_mark(&self) -> bool {
        let class = self
            .header()
            .map(|ip: Ipv4| ip.tos)
            .or_else(|_| self.header().map(|ip: Ipv6| ip.traffic_class));
        class.is_ok_and(|class| TrafficClass::ecn.load(&[class]) == Ecn::CONGESTION_EXPERIENCED)
    }

    /// An ACK or a NAK for this request, ready to be packed with no payload.
    ///
    /// It has the request's transport and P_Key and the [`reply`](Envelope::reply) to its envelope.
    /// If the request was parsed without its Ethernet header, the answer starts at its IP header or
    /// GRH. A request does not say which queue pair sent it, so give that as `peer_qp`.
    ///
    /// `psn` is the request's own, except that a sequence error names the PSN that was expected and
    /// the ACK of a duplicate names the latest one.
    ///
    /// # Errors
    ///
    /// If the packet is no request of a reliable transport, has no [`envelope`](Self::envelope), or
    /// is cut in its headers, or if a value is too wide for its field. If an owned dialect gives
    /// the ACK its headers, the answer has to borrow them, so call [`DialectRef::acknowledge`].
    pub fn acknowledge(
        &self,
        peer_qp: u32,
        psn: u32,
        syndrome: Syndrome,
        msn: u32,
    ) -> Result<Builder> {
        let opcode = self.acknowledgement_opcode()?;
        let lasting = self.dialect().as_static().or_else(|| {
            let is_alike = |it: &&'static Dialect| {
                self.dialect().has_headers_of(DialectRef::from(*it), opcode)
            };
            [Dialect::STANDARD, Dialect::DC, Dialect::MRC].into_iter().find(is_alike)
        });
        let dialect = lasting.ok_or(Bth::opcode.invalid(ErrorKind::OwnedDialect, opcode))?;
        let mut answer =
            DialectRef::from(dialect).acknowledge(self, peer_qp, psn, syndrome, msn)?;
        fill_udp_port(&answer.offsets, &mut answer.envelope, self.dialect().udp_port());
        Ok(answer)
    }

    fn acknowledgement_opcode(&self) -> Result<Opcode> {
        let request = self.header::<Bth>()?.opcode;
        let like = self.standard_opcode();
        let standard = like.transport().opcode(Opcode::RC_ACKNOWLEDGE);
        match self.dialect().sibling(request, standard) {
            Some(opcode) if standard.has::<Aeth>() && !like.is_response() => Ok(opcode),
            _ => {
                let error = Bth::opcode.invalid(ErrorKind::Unsupported, request);
                Err(error.at(self.bounds.offsets.bth()))
            }
        }
    }
}

impl<'d> DialectRef<'d> {
    /// Like [`Packet::acknowledge`], with an answer that borrows this dialect.
    ///
    /// # Errors
    ///
    /// As for that, except that any dialect will do.
    pub fn acknowledge(
        self,
        request: &Packet<'_>,
        peer_qp: u32,
        psn: u32,
        syndrome: Syndrome,
        msn: u32,
    ) -> Result<BuilderIn<'d>> {
        let opcode = request.acknowledgement_opcode()?;
        let bth = Bth { p_key: request.header::<Bth>()?.p_key, ..Bth::new(opcode, peer_qp, psn) };
        let mut answer = self.builder(&request.envelope()?.reply(), bth)?;
        if !request.bounds.offsets.has_eth() {
            answer = answer.without_link_header();
        }
        if self.info(opcode).offset(Slot::Rdeth).is_some() {
            answer = answer.with(request.header::<Rdeth>()?)?;
        }
        answer.with(Aeth { syndrome, msn, ..Default::default() })
    }
}
