//! A packet in one line, as tcpdump would put it.

use std::fmt::{self, Display, Formatter};
use std::net::SocketAddr;

use crate::ErrorKind;
use crate::header::{
    AckClass, Aeth, AtomicEth, Bth, Dc, Deth, Grh, Ieth, ImmDt, Ipv4, Ipv6, Lrh, Reth, Vlan, mrc,
};
use crate::mad::{
    Class, CmRej, CmRep, CmReq, CmSidrReq, Mad, MadHeader, NodeDescription, PortSpace, RdmaCm,
    RmppFlags, RmppHeader, SmpDr,
};
use crate::packet::Packet;

pub fn framing_name(packet: &Packet<'_>) -> &'static str {
    match packet.framing() {
        Some(framing) => framing.name(),
        None if has_vcrc(packet) => "ib-raw",
        None => "bth",
    }
}

pub fn has_vcrc(packet: &Packet<'_>) -> bool {
    !packet.header::<Lrh>().is_err_and(|error| error.kind() == ErrorKind::NoSuchHeader)
}

/// A packet in one line, as `ibpack decode` shows it between the frame's number and the verdict.
pub fn summary<'a>(packet: &Packet<'a>) -> impl Display + use<'a> {
    Summary(*packet)
}

/// The part of that line which is about a management datagram. It starts with a space.
pub fn mad_summary(mad: &Mad) -> impl Display {
    crate::table::display_with(|f| write_mad(f, mad))
}

struct Summary<'a>(Packet<'a>);

impl Display for Summary<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let packet = &self.0;
        f.write_str(framing_name(packet))?;
        write_addresses(f, packet)?;
        if let Ok(bth) = packet.header::<Bth>() {
            match packet.dialect().opcode_name(bth.opcode) {
                Some(name) => write!(f, " {name}")?,
                None if packet.dialect().tables(bth.opcode).next().is_some() => {
                    write!(f, " opcode {:#04x}", bth.opcode.0)?;
                }
                None => write!(f, " unknown opcode {:#04x}", bth.opcode.0)?,
            }
            let in_dc = |_| packet.header::<Dc>().map(|dc| dc.src_qp);
            match packet.header::<Deth>().map(|deth| deth.src_qp).or_else(in_dc) {
                Ok(src_qp) => write!(f, " qp {src_qp:#x} > {:#x}", bth.dest_qp)?,
                Err(_) => write!(f, " qp {:#x}", bth.dest_qp)?,
            }
            write!(f, " psn {}", bth.psn)?;
            write_extensions(f, packet)?;
            if bth.opcode.transport() == mrc::MRC_SACK.transport()
                && packet.dialect().is_multipath()
            {
                write_mrc(f, packet)?;
            }
        }
        if packet.has_ecn_mark() {
            f.write_str(" ECN-CE")?;
        }
        if packet.header().is_ok_and(|bth: Bth| bth.fecn) {
            f.write_str(" FECN")?;
        }
        write!(f, " len {}", packet.payload().len())?;
        if let Some(whole) = packet.wire_len().filter(|&whole| whole > packet.as_bytes().len()) {
            write!(f, " ({} of {whole} bytes)", packet.as_bytes().len())?;
        }
        if !packet.trailer().is_empty() {
            write!(f, " trailer {}", packet.trailer().len())?;
        }
        match Mad::from_packet(packet) {
            Ok(mad) => write_mad(f, &mad),
            Err(error)
                if error.kind() == ErrorKind::ShortBuffer
                    && error.header() == Some(MadHeader::LAYOUT.name()) =>
            {
                write!(f, " short MAD ({} of {} bytes)", error.found(), error.expected())
            }
            Err(_) => Ok(()),
        }
    }
}

fn write_addresses(f: &mut Formatter<'_>, packet: &Packet<'_>) -> fmt::Result {
    if let Ok(vlan) = packet.header::<Vlan>() {
        write!(f, " vlan {}", vlan.vid)?;
    }
    if let Ok(ip) = packet.header::<Ipv4>() {
        write!(f, " {} > {}", ip.src, ip.dst)
    } else if let Ok(ip) = packet.header::<Ipv6>() {
        write!(f, " {} > {}", ip.src, ip.dst)
    } else if let Ok(grh) = packet.header::<Grh>() {
        write!(f, " {} > {}", grh.sgid, grh.dgid)
    } else {
        packet.header::<Lrh>().map_or(Ok(()), |lrh| write!(f, " lid {} > {}", lrh.slid, lrh.dlid))
    }
}

fn write_extensions(f: &mut Formatter<'_>, packet: &Packet<'_>) -> fmt::Result {
    if let Ok(reth) = packet.header::<Reth>() {
        write!(f, " va {:#x} r_key {:#x} dma_length {}", reth.va, reth.r_key, reth.dma_length)?;
    }
    if let Ok(atomic) = packet.header::<AtomicEth>() {
        write!(f, " va {:#x} r_key {:#x}", atomic.va, atomic.r_key)?;
    }
    if let Ok(Aeth { syndrome, msn, .. }) = packet.header() {
        match (syndrome.nak_code(), syndrome.rnr_wait()) {
            (Some(code), _) => write!(f, " NAK {code}")?,
            (_, Some(wait)) => write!(f, " RNR NAK {wait:?}")?,
            _ if syndrome.class() == AckClass::ACK => f.write_str(" ACK")?,
            _ => write!(f, " syndrome {syndrome}")?,
        }
        write!(f, " msn {msn}")?;
    }
    if let Ok(immdt) = packet.header::<ImmDt>() {
        write!(f, " imm {:#x}", immdt.immediate)?;
    }
    packet.header::<Ieth>().map_or(Ok(()), |ieth| write!(f, " invalidate {:#x}", ieth.r_key))
}

fn write_mrc(f: &mut Formatter<'_>, packet: &Packet<'_>) -> fmt::Result {
    if let Ok(meth) = packet.header::<mrc::Meth>() {
        write!(f, " msn {}", meth.msn)?;
        if packet.header().is_ok_and(|bits: mrc::Bits| bits.rtx) {
            f.write_str(" resent")?;
        }
    }
    if let Ok(seth) = packet.header::<mrc::Seth>() {
        write!(f, " cack {}", seth.cack_psn)?;
        for (index, range) in seth.ranges().enumerate() {
            write!(f, "{}{}", if index == 0 { " sack " } else { "," }, range.start())?;
            if range.start() != range.end() {
                write!(f, "-{}", range.end())?;
            }
        }
    }
    if let Ok(neth) = packet.header::<mrc::Neth>() {
        write!(f, " NACK {} of psn {}", neth.reason, neth.nack_psn)?;
    }
    packet.header::<mrc::Peth>().map_or(Ok(()), |peth| write!(f, " probe {}", peth.probe_id))
}

fn write_mad(f: &mut Formatter<'_>, mad: &Mad) -> fmt::Result {
    let Ok(header) = mad.header::<MadHeader>() else { return Ok(()) };
    let MadHeader { mgmt_class: class, method, .. } = header;
    match class {
        Class::CM => f.write_str(" CM"),
        Class::SUBNET | Class::SUBNET_DIRECTED => write!(f, " SMP {method}"),
        Class::SUBNET_ADMINISTRATION => write!(f, " SA {method}"),
        _ => write!(f, " MAD class {class} {method}"),
    }?;
    match class.attribute_name(header.attribute_id) {
        Some(name) => write!(f, " {name}")?,
        None => write!(f, " attribute {:#06x}", header.attribute_id)?,
    }
    let status = mad.header::<SmpDr>().map_or(header.status, |smp| smp.status);
    if status.0 != 0 {
        write!(f, " status {status}")?;
    }
    let alone = RmppFlags::FIRST | RmppFlags::LAST;
    match mad.header::<RmppHeader>().ok().filter(|rmpp| rmpp.flags.contains(RmppFlags::ACTIVE)) {
        Some(rmpp) if !rmpp.flags.contains(alone) => {
            write!(f, " RMPP {} segment {}", rmpp.rmpp_type, rmpp.data1)?
        }
        _ => {}
    }
    if let Ok(request) = mad.attribute::<CmReq>() {
        write_service(f, request.rdma_cm(), request.service_id)?;
        write!(f, " qp {:#x}", request.local_qpn)
    } else if let Ok(request) = mad.attribute::<CmSidrReq>() {
        write_service(f, request.rdma_cm(), request.service_id)
    } else if let Ok(reply) = mad.attribute::<CmRep>() {
        write!(f, " qp {:#x}", reply.local_qpn)
    } else if let Ok(reject) = mad.attribute::<CmRej>() {
        write!(f, " reason {}", reject.reason)
    } else {
        let description = mad
            .attribute::<NodeDescription>()
            .ok()
            .filter(|node| *node != NodeDescription::default());
        description.map_or(Ok(()), |node| write!(f, " {}", node.display()))
    }
}

fn write_service(f: &mut Formatter<'_>, addresses: Option<RdmaCm>, service_id: u64) -> fmt::Result {
    match addresses.zip(PortSpace::split(service_id)) {
        Some((ip, (_, port))) => {
            write!(f, " {} -> {}", ip.source(), SocketAddr::new(ip.destination(), port))
        }
        None => write!(f, " service {service_id:#x}"),
    }
}
