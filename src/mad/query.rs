//! Requests to the subnet administrator, which say by a mask which fields they mean.

use super::records::*;
use super::{Attribute, Mad, Method, NodeInfo, PortInfo, SaHeader};
use crate::table::{Accessor, Field, FieldType, Layout, Table};
use crate::{ErrorKind, Result};

/// An attribute of subnet administration, whose fields have component-mask bits.
///
/// Only this crate's tables implement this trait.
pub trait Record: Attribute {
    /// Each field's bit offset, and its mask.
    #[doc(hidden)]
    const MASKS: &'static [(u32, u64)];

    /// The bits of `sa.component_mask` that stand for a field.
    fn component_mask<T: FieldType>(field: Accessor<Self, T>) -> u64 {
        mask_within(Self::MASKS, field.field().offset(), field.field().width())
    }
}

/// The masks of all the fields that start in these bits. There are several in a nested table.
fn mask_within(masks: &[(u32, u64)], start: u32, width: u32) -> u64 {
    let within = masks.iter().filter(|(offset, _)| offset.wrapping_sub(start) < width);
    within.fold(0, |all, (_, mask)| all | mask)
}

macro_rules! component_masks {
    ($($Record:ident { $($field:ident = $first:literal $(..= $last:literal)?,)* }
        $(+ $outer:ident: $Nested:ident { $($inner:ident = $bit:literal,)* })?)*) => {
        $(impl Record for $Record {
            const MASKS: &'static [(u32, u64)] = &[
                $((Self::$field.field().offset(), (2 << [$($last,)? $first][0]) - (1 << $first)),)*
                $($((Self::$outer.field().offset() + $Nested::$inner.field().offset(), 1 << $bit),)*)?
            ];
        })*

        /// The bits of `sa.component_mask` that stand for a row of any table.
        pub(crate) fn component_mask(layout: &Layout<'_>, row: &Field<'_>) -> u64 {
            let all = [$(($Record::LAYOUT, <$Record as Record>::MASKS)),*];
            let masks = all.into_iter().find(|(own, _)| *own == layout).map_or(&[][..], |(_, masks)| masks);
            mask_within(masks, row.offset(), row.width())
        }
    };
}

// Reserved rows take bits too, so these cannot be had by counting fields.
component_masks! {
    PathRecord {
        service_id = 0..=1, dgid = 2, sgid = 3, dlid = 4, slid = 5, raw_traffic = 6,
        flow_label = 8, hop_limit = 9, traffic_class = 10, reversible = 11, num_paths = 12,
        p_key = 13, qos_class = 14, sl = 15, mtu_selector = 16, mtu = 17, rate_selector = 18,
        rate = 19, packet_life_selector = 20, packet_life = 21, preference = 22,
    }
    McMemberRecord {
        mgid = 0, port_gid = 1, q_key = 2, mlid = 3, mtu_selector = 4, mtu = 5, traffic_class = 6,
        p_key = 7, rate_selector = 8, rate = 9, packet_life_selector = 10, packet_life = 11,
        sl = 12, flow_label = 13, hop_limit = 14, scope = 15, join_state = 16, proxy_join = 17,
    }
    ServiceRecord {
        service_id = 0, service_gid = 1, service_p_key = 2, service_lease = 4,
        service_key = 5, service_name = 6, service_data = 7..=36,
    }
    GuidInfoRecord {
        lid = 0, block_num = 1, guids = 4..=11,
    }
    LinkRecord {
        from_lid = 0, from_port = 1, to_port = 2, to_lid = 3,
    }
    NodeRecord {
        lid = 0, node_description = 14,
    } + node_info: NodeInfo {
        base_version = 2, class_version = 3, node_type = 4, num_ports = 5, system_image_guid = 6,
        node_guid = 7, port_guid = 8, partition_cap = 9, device_id = 10, revision = 11,
        local_port_num = 12, vendor_id = 13,
    }
    PortInfoRecord {
        endport_lid = 0, port_num = 1, options = 2,
    } + port_info: PortInfo {
        m_key = 3, gid_prefix = 4, lid = 5, master_sm_lid = 6, capability_mask = 7, diag_code = 8,
        m_key_lease_period = 9, local_port_num = 10, link_width_enabled = 11,
        link_width_supported = 12, link_width_active = 13, link_speed_supported = 14,
        port_state = 15, port_physical_state = 16, link_down_default_state = 17,
        m_key_protect_bits = 18, lmc = 20, link_speed_active = 21, link_speed_enabled = 22,
        neighbor_mtu = 23, master_sm_sl = 24, vl_cap = 25, init_type = 26, vl_high_limit = 27,
        vl_arb_high_cap = 28, vl_arb_low_cap = 29, init_type_reply = 30, mtu_cap = 31,
        vl_stall_count = 32, hoq_life = 33, operational_vls = 34, partition_enforcement_in = 35,
        partition_enforcement_out = 36, filter_raw_in = 37, filter_raw_out = 38,
        m_key_violations = 39, p_key_violations = 40, q_key_violations = 41, guid_cap = 42,
        client_reregister = 43, mcast_p_key_trap_suppression = 44, subnet_timeout = 45,
        resp_time_value = 47, local_phy_errors = 48, overrun_errors = 49, max_credit_hint = 50,
        link_round_trip_latency = 52, capability_mask2 = 53, link_speed_ext_active = 54,
        link_speed_ext_supported = 55, link_speed_ext_enabled = 57,
    }
}

/// A record in which only the fields that were named count.
///
/// ```
/// use ibpack::mad::{Method, PathRecord, Query, SaHeader};
///
/// let query = Query::new().with(PathRecord::dlid, 7)?.with(PathRecord::num_paths, 1)?;
/// let mad = query.to_mad(Method::GET_TABLE, 0x1234)?;
/// assert_eq!(mad.header::<SaHeader>()?.component_mask, 0x1010);
/// # Ok::<(), ibpack::Error>(())
/// ```
#[doc(alias = "ib_sa_comp_mask")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Query<R> {
    record: R,
    mask: u64,
}

impl<R: Record> Query<R> {
    /// A query that matches every record.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets a field and its mask bits.
    ///
    /// # Errors
    ///
    /// If the value is too wide for the field.
    pub fn with<T: FieldType>(self, field: Accessor<R, T>, value: T) -> Result<Self> {
        let mut packed = [0; Mad::SIZE];
        self.record.pack(&mut packed)?;
        field.set(&mut packed, value)?;
        Ok(Self { record: R::load(&packed), mask: self.mask | R::component_mask(field) })
    }

    /// Sets a field of a nested table, as in `with_nested(NodeRecord::node_info, NodeInfo::port_guid, 7)`.
    ///
    /// # Errors
    ///
    /// If the value is too wide for the field.
    pub fn with_nested<N: Table + FieldType, T: FieldType>(
        self,
        table: Accessor<R, N>,
        field: Accessor<N, T>,
        value: T,
    ) -> Result<Self> {
        let (mut packed, start) = ([0; Mad::SIZE], table.field().offset());
        self.record.pack(&mut packed)?;
        field.set(packed.get_mut(start as usize / 8..).unwrap_or_default(), value)?;
        let row = field.field();
        let mask = mask_within(R::MASKS, start.wrapping_add(row.offset()), row.width());
        Ok(Self { record: R::load(&packed), mask: self.mask | mask })
    }

    /// The datagram that asks this, with a method such as `GET`, `GET_TABLE`, `SET` or `DELETE`.
    ///
    /// # Errors
    ///
    /// As for [`Mad::new`].
    pub fn to_mad(&self, method: Method, transaction_id: u64) -> Result<Mad> {
        let mut mad = Mad::new(method, transaction_id, &self.record)?;
        mad.set(SaHeader::component_mask, self.mask)?;
        Ok(mad)
    }
}

/// Writes element `index` of `array`, and returns its mask bit counted from the array's first.
fn set_element<R: Record, T: FieldType>(
    field: Accessor<R, T>,
    array: &mut [u8],
    index: usize,
    value: &[u8],
) -> Result<u64> {
    let element = array.chunks_exact_mut(value.len()).nth(index);
    element
        .ok_or_else(|| field.error(ErrorKind::Unsupported, index as u64, 0))?
        .copy_from_slice(value);
    Ok(1_u64.wrapping_shl(R::component_mask(field).trailing_zeros().wrapping_add(index as u32)))
}

impl Query<GuidInfoRecord> {
    /// Sets one of the eight GUIDs and its mask bit.
    ///
    /// # Errors
    ///
    /// If `index` is above 7.
    pub fn with_guid(mut self, index: usize, guid: u64) -> Result<Self> {
        let guids = &mut self.record.guids;
        self.mask |= set_element(GuidInfoRecord::guids, guids, index, &guid.to_be_bytes())?;
        Ok(self)
    }
}

impl Query<ServiceRecord> {
    /// Sets one element of the service data and its mask bit. The length of `value`, which is 1, 2,
    /// 4 or 8 big-endian bytes, chooses among the four arrays.
    ///
    /// # Errors
    ///
    /// If there is no such array, or it has no such element.
    pub fn with_service_data(mut self, index: usize, value: &[u8]) -> Result<Self> {
        let field = ServiceRecord::service_data;
        let mut earlier_elements = 0;
        for (array, size) in self.record.service_data.chunks_exact_mut(16).zip([1, 2, 4, 8]) {
            if size == value.len() {
                self.mask |= set_element(field, array, index, value)? << earlier_elements;
                return Ok(self);
            }
            earlier_elements += array.len() / size;
        }
        Err(field.error(ErrorKind::Unsupported, value.len() as u64, 0))
    }
}
