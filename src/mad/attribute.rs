//! Which table each class and attribute id stands for, and how one goes into a datagram and out again.

use super::datagram::RECORD_UNIT;
use super::headers::data_offset;
use super::*;
use crate::packet::{Envelope, Packet};
use crate::table::{Layout, Table};
use crate::{Error, ErrorKind, Result};

/// A table that is the data of a management datagram.
///
/// Only this crate's tables implement this trait.
pub trait Attribute: Table {
    /// The class that [`Mad::new`] sends it in.
    const CLASS: Class;
    /// Its id in that class.
    const ID: u16;

    /// The attribute in a packet for QP 0 or QP 1. Of several records, it is the first.
    ///
    /// # Errors
    ///
    /// As for [`Mad::from_packet`] and [`Mad::attribute`].
    fn from_packet(packet: &Packet<'_>) -> Result<Self> {
        Mad::from_packet(packet)?.attribute()
    }

    /// Writes a whole packet that carries the attribute, and returns its length.
    ///
    /// # Errors
    ///
    /// As for [`Mad::new`] and [`Mad::pack_packet`].
    fn pack_packet(
        &self,
        method: Method,
        transaction_id: u64,
        envelope: &Envelope,
        buf: &mut [u8],
    ) -> Result<usize> {
        Mad::new(method, transaction_id, self)?.pack_packet(envelope, buf)
    }
}

impl Mad {
    /// A datagram that carries `attribute` in its usual class, with the versions filled in.
    ///
    /// # Errors
    ///
    /// If a value is too wide for its field.
    pub fn new<A: Attribute>(method: Method, transaction_id: u64, attribute: &A) -> Result<Self> {
        Self::in_class(A::CLASS, method, transaction_id, attribute)
    }

    /// Like [`new`](Self::new), for a directed route or another class's `ClassPortInfo`.
    ///
    /// # Errors
    ///
    /// If the class has no such attribute, or a value is too wide for its field.
    pub fn in_class<A: Attribute>(
        class: Class,
        method: Method,
        transaction_id: u64,
        attribute: &A,
    ) -> Result<Self> {
        require_class::<A>(class)?;
        let mut mad = Self::blank(class, method, transaction_id, A::ID)?;
        attribute.pack(mad.data_mut()).map_err(|error| error.at(data_offset(class)))?;
        Ok(mad)
    }

    /// The headers that a class needs, before an attribute of zeros.
    pub(crate) fn blank(
        class: Class,
        method: Method,
        transaction_id: u64,
        id: u16,
    ) -> Result<Self> {
        let mut mad = Self([0; Self::SIZE]);
        if SmpDr::is_in(class) {
            SmpDr::default().pack(&mut mad.0)?;
        }
        mad.set_header(MadHeader {
            mgmt_class: class,
            class_version: class.version(),
            method,
            transaction_id,
            attribute_id: id,
            ..Default::default()
        })?;
        if let Some(layout) = layout_of(class, id).filter(|_| SaHeader::is_in(class)) {
            let size =
                layout.size().saturating_add(if id == Notice::ID { NoticeIssuer::SIZE } else { 0 });
            let stride = SaHeader::attribute_offset.fit(size.div_ceil(RECORD_UNIT))?;
            mad.set(SaHeader::attribute_offset, stride)?;
        }
        Ok(mad)
    }

    /// The attribute, or the first of several records.
    ///
    /// # Errors
    ///
    /// If the datagram has another class or attribute id, or holds no record.
    pub fn attribute<A: Attribute>(&self) -> Result<A> {
        self.records()?.next().ok_or(Error::short(A::LAYOUT.name_ref(), 0, A::SIZE))
    }

    /// Every whole record in this one datagram.
    ///
    /// Only a table response has more than one. An RMPP segment after the first has none, since
    /// records run across segments: see `Transfers`.
    /// If `attribute_offset` is 0 or too small, only the first is read.
    ///
    /// # Errors
    ///
    /// If the datagram has another class or attribute id.
    pub fn records<A: Attribute>(&self) -> Result<impl Iterator<Item = A> + use<A>> {
        self.require::<A>()?;
        let mad = *self;
        Ok(self.record_offsets(A::SIZE).map(move |at| A::load(mad.from(at))))
    }

    pub(super) fn require<A: Attribute>(&self) -> Result<()> {
        require_class::<A>(self.class())?;
        MadHeader::attribute_id.require(self.attribute_id(), A::ID)
    }
}

fn require_class<A: Attribute>(class: Class) -> Result<()> {
    if belongs(A::CLASS, A::ID, class) {
        return Ok(());
    }
    Err(MadHeader::mgmt_class.error(ErrorKind::WrongValue, class.0.into(), A::CLASS.0.into()))
}

/// Whether an attribute of the class `home` can be sent in `class`.
fn belongs(home: Class, id: u16, class: Class) -> bool {
    if matches!(id, ClassPortInfo::ID | Notice::ID | InformInfo::ID) {
        // The other classes have these too, but where their data starts is not known.
        let is_known = class.name().is_some() && !matches!(class, Class::SNMP | Class::BOOT);
        let has_room = !class.is_subnet() || id == Notice::ID;
        return (is_known && has_room) || class.is_plain_vendor() || class.is_oui_vendor();
    }
    class == home || (class.is_subnet() && home.is_subnet())
}

/// The table of an attribute, if there is one.
pub(super) fn layout_of(class: Class, id: u16) -> Option<&'static Layout<'static>> {
    let found = ALL.iter().find(|(home, own, _)| *own == id && belongs(*home, id, class));
    found.map(|(.., layout)| *layout)
}

/// The usual class and the id of the attribute that has this table.
pub(crate) fn home_of(layout: &Layout<'_>) -> Option<(Class, u16)> {
    if layout == NoticeIssuer::LAYOUT {
        return Some((Class::SUBNET_ADMINISTRATION, Notice::ID));
    }
    let layout =
        if TRAPS.iter().any(|(.., trap)| *trap == layout) { Notice::LAYOUT } else { layout };
    ALL.iter().find(|(.., own)| *own == layout).map(|&(class, id, _)| (class, id))
}

macro_rules! attributes {
    ($($class:ident, $Ids:ident { $($Table:ident = $id:ident,)* })*) => {
        $($(impl Attribute for $Table {
            const CLASS: Class = Class::$class;
            const ID: u16 = $Ids::$id.0;
        })*)*

        const ALL: &[(Class, u16, &Layout<'_>)] = &[$($(($Table::CLASS, $Table::ID, $Table::LAYOUT),)*)*];
    };
}

attributes! {
    SUBNET, SmpAttributeId {
        NodeDescription = NODE_DESCRIPTION,
        NodeInfo = NODE_INFO,
        PortInfo = PORT_INFO,
        Notice = NOTICE,
        SmInfo = SM_INFO,
        SwitchInfo = SWITCH_INFO,
        GuidInfo = GUID_INFO,
        PKeyTable = P_KEY_TABLE,
        SlToVlMappingTable = SL_TO_VL,
        VlArbitrationTable = VL_ARBITRATION,
        LinearForwardingTable = LINEAR_FORWARDING,
        MulticastForwardingTable = MULTICAST_FORWARDING,
    }
    PERFORMANCE, PerformanceAttributeId {
        ClassPortInfo = CLASS_PORT_INFO,
        PortCounters = PORT_COUNTERS,
        PortCountersExtended = PORT_COUNTERS_EXTENDED,
    }
    SUBNET_ADMINISTRATION, SaAttributeId {
        PathRecord = PATH_RECORD,
        McMemberRecord = MC_MEMBER_RECORD,
        ServiceRecord = SERVICE_RECORD,
        GuidInfoRecord = GUID_INFO_RECORD,
        InformInfo = INFORM_INFO,
        NodeRecord = NODE_RECORD,
        PortInfoRecord = PORT_INFO_RECORD,
        LinkRecord = LINK_RECORD,
    }
    CONGESTION_CONTROL, CongestionAttributeId {
        CongestionInfo = CONGESTION_INFO,
        CongestionKeyInfo = CONGESTION_KEY_INFO,
        SwitchCongestionSetting = SWITCH_CONGESTION_SETTING,
        SwitchPortCongestionSetting = SWITCH_PORT_CONGESTION_SETTING,
        CaCongestionSetting = CA_CONGESTION_SETTING,
        CongestionControlTable = CONGESTION_CONTROL_TABLE,
        CongestionTimeStamp = TIME_STAMP,
    }
    CM, CmAttributeId {
        CmReq = REQ,
        CmMra = MRA,
        CmRej = REJ,
        CmRep = REP,
        CmRtu = RTU,
        CmDreq = DREQ,
        CmDrep = DREP,
        CmSidrReq = SIDR_REQ,
        CmSidrRep = SIDR_REP,
        CmLap = LAP,
        CmApr = APR,
    }
}
