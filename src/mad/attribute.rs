//! Which table each class and attribute id stands for.

use super::*;
use crate::Result;
use crate::packet::{Envelope, Packet};
use crate::table::{Layout, Table};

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

/// Whether an attribute of the class `home` can be sent in `class`.
pub(super) fn belongs(home: Class, id: u16, class: Class) -> bool {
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
#[cfg(feature = "cli")]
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
