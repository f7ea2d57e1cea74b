//! Which table each class and attribute id stands for, and how one goes into a datagram and out again.

use super::datagram::RECORD_UNIT;
use super::headers::data_offset;
use super::*;
use crate::packet::{Envelope, Packet};
use crate::table::{Layout, Table};
use crate::{Error, ErrorKind, Result, codes};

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
        self.require::<A>()?;
        let first = self.record_offsets(A::SIZE).next().map(|at| A::load(self.from(at)));
        first.ok_or(Error::short(A::LAYOUT.name_ref(), 0, A::SIZE))
    }

    /// Every whole record in this one datagram.
    ///
    /// Only a table response has more than one. An RMPP segment after the first has none, since
    /// records run across segments: see `Transfers`.
    ///
    /// # Errors
    ///
    /// If the datagram has another class or attribute id, or is a table with room for several records
    /// whose `attribute_offset` is too small for one.
    pub fn records<A: Attribute>(&self) -> Result<impl Iterator<Item = A> + use<A>> {
        self.require::<A>()?;
        let has_several = self.is_table() && self.records_len() >= 2 * A::SIZE;
        if let Ok(sa) = self.header::<SaHeader>()
            && has_several
            && self.record_stride() < A::SIZE
        {
            let found = sa.attribute_offset.into();
            let right = A::SIZE.div_ceil(RECORD_UNIT) as u64;
            let error = SaHeader::attribute_offset.error(ErrorKind::WrongValue, found, right);
            return Err(error.at(SaHeader::OFFSET));
        }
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

/// Declares the ids of each class, after the three that all classes have. `=> Table` gives an id its table.
macro_rules! attributes {
    (
        shared { $($Shared:ident in $home:ident = $shared_id:path,)* }
        $($(#[$doc:meta])* pub struct $Ids:ident in $class:ident {
            $($ID:ident = $id:literal $(=> $Table:ident)?,)*
        })*
    ) => {
        codes! {$(
            $(#[$doc])*
            pub struct $Ids(u16) {
                CLASS_PORT_INFO = 0x01,
                NOTICE = 0x02,
                INFORM_INFO = 0x03,
                $($ID = $id,)*
            }
        )*}
        attributes!(@tables $($Shared $home $shared_id;)* $($($($Table $class $Ids::$ID;)?)*)*);

        impl Class {
            /// The name of one of this class's attributes. The same id means different things in each.
            pub fn attribute_name(self, id: u16) -> Option<&'static str> {
                match if self.is_subnet() { Self::SUBNET } else { self } {
                    $(Self::$class => $Ids(id).name(),)*
                    _ if id <= InformInfo::ID => CmAttributeId(id).name(),
                    _ => None,
                }
            }
        }
    };
    (@tables $($Table:ident $class:ident $id:path;)*) => {
        $(impl Attribute for $Table {
            const CLASS: Class = Class::$class;
            const ID: u16 = $id.0;
        })*

        const ALL: &[(Class, u16, &Layout<'_>)] = &[$(($Table::CLASS, $Table::ID, $Table::LAYOUT)),*];
    };
}

attributes! {
    shared {
        ClassPortInfo in PERFORMANCE = PerformanceAttributeId::CLASS_PORT_INFO,
        Notice in SUBNET = SmpAttributeId::NOTICE,
        InformInfo in SUBNET_ADMINISTRATION = SaAttributeId::INFORM_INFO,
    }

    /// The attributes of subnet management.
    pub struct SmpAttributeId in SUBNET {
        NODE_DESCRIPTION = 0x10 => NodeDescription,
        NODE_INFO = 0x11 => NodeInfo,
        SWITCH_INFO = 0x12 => SwitchInfo,
        GUID_INFO = 0x14 => GuidInfo,
        PORT_INFO = 0x15 => PortInfo,
        P_KEY_TABLE = 0x16 => PKeyTable,
        SL_TO_VL = 0x17 => SlToVlMappingTable,
        VL_ARBITRATION = 0x18 => VlArbitrationTable,
        LINEAR_FORWARDING = 0x19 => LinearForwardingTable,
        RANDOM_FORWARDING = 0x1a,
        MULTICAST_FORWARDING = 0x1b => MulticastForwardingTable,
        LINK_SPEED_WIDTH_PAIRS = 0x1c,
        VENDOR_MADS_TABLE = 0x1d,
        HIERARCHY_INFO = 0x1e,
        SM_INFO = 0x20 => SmInfo,
        VENDOR_DIAG = 0x30,
        LED_INFO = 0x31,
        CABLE_INFO = 0x32,
        PORT_INFO_EXTENDED = 0x33,
    }

    /// The attributes of subnet administration.
    pub struct SaAttributeId in SUBNET_ADMINISTRATION {
        NODE_RECORD = 0x11 => NodeRecord,
        PORT_INFO_RECORD = 0x12 => PortInfoRecord,
        SL_TO_VL_RECORD = 0x13,
        SWITCH_INFO_RECORD = 0x14,
        LINEAR_FORWARDING_RECORD = 0x15,
        RANDOM_FORWARDING_RECORD = 0x16,
        MULTICAST_FORWARDING_RECORD = 0x17,
        SM_INFO_RECORD = 0x18,
        LINK_SPEED_WIDTH_PAIRS_RECORD = 0x19,
        LINK_RECORD = 0x20 => LinkRecord,
        GUID_INFO_RECORD = 0x30 => GuidInfoRecord,
        SERVICE_RECORD = 0x31 => ServiceRecord,
        P_KEY_TABLE_RECORD = 0x33,
        PATH_RECORD = 0x35 => PathRecord,
        VL_ARBITRATION_RECORD = 0x36,
        MC_MEMBER_RECORD = 0x38 => McMemberRecord,
        TRACE_RECORD = 0x39,
        MULTI_PATH_RECORD = 0x3a,
        SERVICE_ASSOCIATION_RECORD = 0x3b,
        INFORM_INFO_RECORD = 0xf3,
    }

    /// The attributes of performance management.
    pub struct PerformanceAttributeId in PERFORMANCE {
        PORT_SAMPLES_CONTROL = 0x10,
        PORT_SAMPLES_RESULT = 0x11,
        PORT_COUNTERS = 0x12 => PortCounters,
        PORT_COUNTERS_EXTENDED = 0x1d => PortCountersExtended,
        PORT_SAMPLES_RESULT_EXTENDED = 0x1e,
    }

    /// The messages of communication management.
    pub struct CmAttributeId in CM {
        REQ = 0x10 => CmReq,
        MRA = 0x11 => CmMra,
        REJ = 0x12 => CmRej,
        REP = 0x13 => CmRep,
        RTU = 0x14 => CmRtu,
        DREQ = 0x15 => CmDreq,
        DREP = 0x16 => CmDrep,
        SIDR_REQ = 0x17 => CmSidrReq,
        SIDR_REP = 0x18 => CmSidrRep,
        LAP = 0x19 => CmLap,
        APR = 0x1a => CmApr,
        SAP = 0x1b,
        SPR = 0x1c,
    }

    /// The attributes of congestion control.
    pub struct CongestionAttributeId in CONGESTION_CONTROL {
        CONGESTION_INFO = 0x11 => CongestionInfo,
        CONGESTION_KEY_INFO = 0x12 => CongestionKeyInfo,
        CONGESTION_LOG = 0x13,
        SWITCH_CONGESTION_SETTING = 0x14 => SwitchCongestionSetting,
        SWITCH_PORT_CONGESTION_SETTING = 0x15 => SwitchPortCongestionSetting,
        CA_CONGESTION_SETTING = 0x16 => CaCongestionSetting,
        CONGESTION_CONTROL_TABLE = 0x17 => CongestionControlTable,
        TIME_STAMP = 0x18 => CongestionTimeStamp,
    }
}
