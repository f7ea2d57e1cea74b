//! A management datagram from the names and values of its fields.

use super::error::{Result, error, require};
use super::value::{Assignment, OwnedValue};
use crate::header::{Bth, Deth, Framing, Lrh};
use crate::mad::{
    self, Attribute, CcHeader, Class, ClassHeader, InformInfo, Mad, MadHeader, Method, Notice,
    NoticeIssuer, RdmaCm, RmppHeader, SaHeader, Smp, SmpDr,
};
use crate::packet::{BuilderIn, Envelope};
use crate::table::{Field, Layout};

/// The datagram with these fields. Unless its bytes are given, what is left out follows from the rest.
pub(super) fn build(fields: &[Assignment<'_>], given: Option<&[u8]>) -> Result<Mad> {
    let mut mad = match given {
        Some(bytes) => {
            require!(
                bytes.len() == Mad::SIZE,
                Value,
                "payload: a MAD has {} bytes, and {} were given",
                Mad::SIZE,
                bytes.len()
            );
            Mad::unpack(bytes)?
        }
        None => blank(fields)?,
    };
    // The headers say where the attribute lies, and a notice says which trap it holds, so they come first.
    let mut fields = Vec::from_iter(fields);
    fields
        .sort_by_key(|(name, _)| (!mad::is_header(name.layout()), name.layout() != Notice::LAYOUT));
    for (name, value) in fields {
        let MadHeader { mgmt_class, attribute_id, method, .. } = mad.header()?;
        let table = mad.table_mut(name.layout(), name.label().index).ok_or_else(|| {
            let label = name.label();
            error!(Packet,
                "{name}: a {method} of class {mgmt_class} and attribute {attribute_id:#06x} has no {label}, or no room for it"
            )
        })?;
        name.layout().set(name.row(), table, value.value())?;
    }
    Ok(mad)
}

fn blank(fields: &[Assignment<'_>]) -> Result<Mad> {
    let has = |layout: &Layout<'_>| fields.iter().any(|(name, _)| name.layout() == layout);
    let common = |field: &Field<'_>| {
        let is_it = |(name, _): &&Assignment<'_>| {
            [MadHeader::LAYOUT, SmpDr::LAYOUT].contains(&name.layout()) && name.field() == field
        };
        fields.iter().rfind(is_it).and_then(|(_, value)| match value {
            OwnedValue::Int(int) => Some(*int),
            _ => None,
        })
    };
    // A notice with its issuer does not fit in subnet management.
    let issuer = if has(NoticeIssuer::LAYOUT) { mad::home_of(NoticeIssuer::LAYOUT) } else { None };
    let home = issuer.or_else(|| fields.iter().find_map(|(name, _)| mad::home_of(name.layout())));
    let by_header = [
        (SmpDr::LAYOUT, Class::SUBNET_DIRECTED),
        (Smp::LAYOUT, Class::SUBNET),
        (SaHeader::LAYOUT, Class::SUBNET_ADMINISTRATION),
        (CcHeader::LAYOUT, Class::CONGESTION_CONTROL),
    ];
    let class = (common(MadHeader::mgmt_class.field()).map(|class| Class(class as u8)))
        .or(by_header.into_iter().find(|(layout, _)| has(layout)).map(|(_, class)| class))
        .or(home.map(|(class, _)| class))
        .ok_or_else(|| {
            error!(
                Packet,
                "mad.mgmt_class is needed, unless a field of an attribute shows the class"
            )
        })?;
    let id = common(MadHeader::attribute_id.field()).map(|id| id as u16).or(home.map(|(_, id)| id));
    let records = fields.iter().filter(|(name, _)| !mad::is_header(name.layout()));
    let count =
        records.clone().map(|(name, _)| name.label().index.saturating_add(1)).max().unwrap_or(0);
    let usual = match class {
        Class::SUBNET_ADMINISTRATION if id == Some(Notice::ID) => Method::REPORT,
        _ if id == Some(Notice::ID) => Method::TRAP,
        _ if id == Some(InformInfo::ID) => Method::SET,
        Class::CM => Method::SEND,
        Class::SUBNET_ADMINISTRATION if count > 1 => Method::GET_TABLE_RESP,
        _ => Method::GET,
    };
    let method = common(MadHeader::method.field()).map_or(usual, |method| Method(method as u8));

    let mut mad = Mad::blank(class, method, 0, id.unwrap_or(0))?;
    if has(RmppHeader::LAYOUT) && RmppHeader::is_in(class) {
        mad.set_header(RmppHeader::default())?;
    }
    if class == Class::SUBNET_ADMINISTRATION && method == Method::GET_TABLE_RESP {
        let len = mad.record_stride().saturating_mul(count).min(mad.data().len());
        mad.set_header(RmppHeader::alone(SaHeader::SIZE + len))?;
    } else if class == Class::SUBNET_ADMINISTRATION && !method.is_response() {
        let masks =
            records.clone().map(|(name, _)| mad::component_mask(name.layout(), name.field()));
        mad.set(SaHeader::component_mask, masks.fold(0, |all, mask| all | mask))?;
    }
    // RDMA-CM's header lies within a request, so it comes last.
    let mut tables = Vec::from_iter(records.map(|(name, _)| (name.layout(), name.label().index)));
    tables.sort_by_key(|(layout, _)| *layout == RdmaCm::LAYOUT);
    for (layout, index) in tables {
        if let Some(bytes) = mad.table_mut(layout, index) {
            layout.pack_defaults(bytes)?;
        }
    }
    if let Some(&(trap_number, ..)) = mad::TRAPS.iter().find(|(.., layout)| has(layout)) {
        Notice { trap_number, ..Default::default() }.pack(mad.data_mut())?;
    }
    Ok(mad)
}

/// Gives the headers the queue pairs, the Q_Key and the virtual lane that the datagram's class needs.
pub(super) fn address<'d>(
    builder: BuilderIn<'d>,
    framing: Framing,
    mad: &Mad,
) -> Result<BuilderIn<'d>> {
    let needed = (mad.ud_header(&Envelope::new(framing)))
        .map_err(|cause| error!(Packet, "{framing} has no subnet management: {cause}"))?;
    let mut builder = (builder.set(Bth::dest_qp, needed.bth.dest_qp)?)
        .with::<Deth>(needed.deth)
        .map_err(|cause| error!(Packet, "a MAD needs a UD opcode: {cause}"))?;
    if let Ok(lrh) = needed.envelope.header::<Lrh>() {
        builder =
            builder.set(Lrh::vl, lrh.vl)?.set(Lrh::slid, lrh.slid)?.set(Lrh::dlid, lrh.dlid)?;
    }
    Ok(builder)
}
