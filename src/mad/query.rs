//! Requests to the subnet administrator, which say by a mask which fields they mean.

use super::{Attribute, GuidInfoRecord, Mad, Method, SaHeader, ServiceRecord};
use crate::table::{Accessor, FieldType, Table};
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
pub(super) fn mask_within(masks: &[(u32, u64)], start: u32, width: u32) -> u64 {
    let within = masks.iter().filter(|(offset, _)| offset.wrapping_sub(start) < width);
    within.fold(0, |all, (_, mask)| all | mask)
}

macro_rules! component_masks {
    ($($Record:ident { $($field:ident = $first:literal $(..= $last:literal)?,)* }
        $(+ $outer:ident: $Nested:ident { $($inner:ident = $bit:literal,)* })?)*) => {
        $(impl $crate::mad::Record for $Record {
            const MASKS: &'static [(u32, u64)] = &[
                $((Self::$field.field().offset(), (2 << [$($last,)? $first][0]) - (1 << $first)),)*
                $($((Self::$outer.field().offset() + $Nested::$inner.field().offset(), 1 << $bit),)*)?
            ];
        })*

        /// The bits of `sa.component_mask` that stand for a row of any table.
        #[cfg(feature = "cli")]
        pub(crate) fn component_mask(layout: &$crate::table::Layout<'_>, row: &$crate::table::Field<'_>) -> u64 {
            let all = [$(($Record::LAYOUT, <$Record as $crate::mad::Record>::MASKS)),*];
            let masks = all.into_iter().find(|(own, _)| *own == layout).map_or(&[][..], |(_, masks)| masks);
            $crate::mad::query::mask_within(masks, row.offset(), row.width())
        }
    };
}
pub(super) use component_masks;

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
        let mask = mask_within(
            R::MASKS,
            start.wrapping_add(field.field().offset()),
            field.field().width(),
        );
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
