//! Puts the segments of RMPP transfers together.

use std::collections::BTreeMap;
use std::fmt;

use super::datagram::require_class;
use super::headers::data_offset;
use super::{
    Attribute, Class, ClassHeader, Mad, MadHeader, RmppFlags, RmppHeader, RmppType, SaHeader,
};
use crate::ErrorKind;
use crate::packet::Packet;
use crate::packet::address::Address;
use crate::table::Layout;

/// The bytes of a datagram after its RMPP header, which is what the header's lengths count.
const SEGMENT: usize = Mad::SIZE - RmppHeader::OFFSET - RmppHeader::SIZE;

/// Follows the RMPP transfers in a sequence of packets, and gives each one when it is complete.
///
/// ```
/// use ibpack::mad::{NodeRecord, Transfers};
///
/// fn list_nodes<'a>(packets: impl Iterator<Item = ibpack::packet::Packet<'a>>) -> Result<(), Box<dyn std::error::Error>> {
///     let mut transfers = Transfers::default();
///     for packet in packets {
///         let Some(table) = transfers.add(&packet)? else { continue };
///         for node in table.records::<NodeRecord>()? {
///             println!("{} {}", node.lid, node.node_description.display());
///         }
///     }
///     transfers.finish().next().map_or(Ok(()), |unfinished| Err(unfinished.into()))
/// }
/// ```
#[derive(Debug, Default)]
pub struct Transfers {
    open: BTreeMap<Key, Transfer>,
    /// The bytes of the datagrams in `open`.
    held: usize,
}

/// The two ends, the class and the transaction id.
type Key = (Option<[Address; 2]>, u8, u64);

/// The data of a whole transfer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Transfer {
    first: Mad,
    data: Vec<u8>,
    segments: u32,
}

/// Why a segment was not taken, or why a transfer cannot be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TransferError {
    transaction_id: Option<u64>,
    cause: String,
}

impl Transfers {
    /// The most bytes of datagrams that unfinished transfers may hold together.
    pub const LIMIT: usize = 64 << 20;

    /// Takes the next packet, and returns the transfer that it completes, if it does. A packet that is
    /// no RMPP segment is passed over.
    ///
    /// # Errors
    ///
    /// If the packet is a cut datagram, or a segment that is damaged, repeated or out of order. Its
    /// transfer then still waits for the right segment. If the transfer's lengths disagree or exceed
    /// [`LIMIT`](Self::LIMIT), it is given up.
    pub fn add(&mut self, packet: &Packet<'_>) -> Result<Option<Transfer>, TransferError> {
        let mad = match Mad::from_packet(packet) {
            Ok(mad) => mad,
            Err(error)
                if error.kind() == ErrorKind::ShortBuffer
                    && error.header() == Some(MadHeader::LAYOUT.name()) =>
            {
                return Err(TransferError { transaction_id: None, cause: error.to_string() });
            }
            Err(_) => return Ok(None),
        };
        let rmpp =
            mad.header::<RmppHeader>().ok().filter(|it| it.flags.contains(RmppFlags::ACTIVE));
        let Some(rmpp) = rmpp else { return Ok(None) };
        let (ends, class, id) = (Address::of(packet), mad.class().0, transaction_id(&mad));
        match rmpp.rmpp_type {
            RmppType::DATA | RmppType::STOP | RmppType::ABORT
                if packet.verify().icrc_is_right() == Some(false) =>
            {
                Err(format!("segment {} has a bad ICRC", rmpp.data1))
            }
            RmppType::DATA => self.add_segment((ends, class, id), &mad, &rmpp),
            // Either end can give a transfer up.
            RmppType::STOP | RmppType::ABORT => {
                let back = ends.map(|[src, dst]| [dst, src]);
                match self.remove(&(ends, class, id)).or_else(|| self.remove(&(back, class, id))) {
                    Some(open) => Err(format!(
                        "it ended with {} after segment {}: {}",
                        rmpp.rmpp_type, open.segments, rmpp.rmpp_status
                    )),
                    None => Ok(None),
                }
            }
            _ => Ok(None),
        }
        .map_err(|cause| TransferError::of(&mad, cause))
    }

    fn add_segment(
        &mut self,
        key: Key,
        mad: &Mad,
        rmpp: &RmppHeader,
    ) -> Result<Option<Transfer>, String> {
        let (number, have) = (rmpp.data1, self.open.get(&key).map_or(0, |open| open.segments));
        if rmpp.flags.contains(RmppFlags::FIRST) != (number == 1) || number == 0 {
            return Err(format!(
                "rmpp.data1 says segment {number}, and rmpp.flags are {}",
                rmpp.flags
            ));
        } else if number <= have {
            return Err(format!("segment {number} is repeated"));
        } else if have == 0 && number > 1 {
            return Err(format!(
                "segment {number} came, but segment 1 is missing or the transfer has ended"
            ));
        } else if number > have + 1 {
            return Err(format!("segment {} is missing: segment {number} came next", have + 1));
        }
        let id = |mad: &Mad| MadHeader::attribute_id.load(mad.as_bytes());
        if let Some(first) =
            self.open.get(&key).map(|open| id(&open.first)).filter(|first| *first != id(mad))
        {
            return Err(format!(
                "segment {number} has attribute {:#06x}, and segment 1 has {first:#06x}",
                id(mad)
            ));
        }
        let mut transfer =
            self.remove(&key).unwrap_or(Transfer { first: *mad, data: Vec::new(), segments: 0 });
        let (claimed, limit) = (transfer.claimed_len(), Self::LIMIT >> 20);
        if claimed.div_ceil(SEGMENT) > Self::LIMIT / Mad::SIZE {
            return Err(format!(
                "rmpp.data2 claims {claimed} bytes, and the limit is {limit} MiB of datagrams"
            ));
        }
        transfer.segments = number;
        if rmpp.flags.contains(RmppFlags::LAST) {
            return transfer.end_with(mad, rmpp.data2 as usize).map(Some);
        }
        if claimed != 0 && number as usize * SEGMENT >= claimed {
            return Err(format!(
                "rmpp.data2 claimed {claimed} bytes, but segment {number} is still not the last"
            ));
        }
        if self.held + transfer.held() > Self::LIMIT {
            return Err(format!(
                "the unfinished transfers hold more than the limit of {limit} MiB"
            ));
        }
        transfer.data.extend_from_slice(mad.data());
        self.held += transfer.held();
        self.open.insert(key, transfer);
        Ok(None)
    }

    fn remove(&mut self, key: &Key) -> Option<Transfer> {
        self.open.remove(key).inspect(|transfer| self.held -= transfer.held())
    }

    /// An error for each transfer whose last segment never came.
    pub fn finish(self) -> impl Iterator<Item = TransferError> {
        self.open.into_values().map(|open| {
            TransferError::of(
                &open.first,
                format!(
                    "the segments after segment {} are missing, or came too early",
                    open.segments
                ),
            )
        })
    }
}

impl Transfer {
    /// The first segment, whose headers say what the data is.
    pub fn first(&self) -> &Mad {
        &self.first
    }

    /// The data of all segments, without the headers that each one repeats.
    pub fn data(&self) -> &[u8] {
        &self.data
    }

    /// The records of a table from the subnet administrator.
    ///
    /// # Errors
    ///
    /// If the transfer holds another attribute, if `sa.attribute_offset` is too small for a record, or
    /// if the data ends within a record.
    pub fn records<A: Attribute>(&self) -> Result<impl Iterator<Item = A>, TransferError> {
        let id = MadHeader::attribute_id.load(self.first.as_bytes());
        let is_it =
            require_class::<A>(self.first.class()).and(MadHeader::attribute_id.require(id, A::ID));
        is_it.map_err(|error| TransferError::of(&self.first, error.to_string()))?;
        Ok(self.packed_records(A::LAYOUT)?.map(A::load))
    }

    /// The table of the records, if the transfer is the administrator's and there is one.
    #[cfg(feature = "cli")]
    pub(crate) fn layout(&self) -> Option<&'static Layout<'static>> {
        let (class, id) = (self.first.class(), MadHeader::attribute_id.load(self.first.as_bytes()));
        super::attribute::layout_of(class, id).filter(|_| SaHeader::is_in(class))
    }

    pub(crate) fn packed_records<'a>(
        &'a self,
        layout: &Layout<'_>,
    ) -> Result<std::slice::Chunks<'a, u8>, TransferError> {
        let (name, size, len) = (layout.name(), layout.size(), self.data.len());
        let stride =
            if SaHeader::is_in(self.first.class()) { self.first.record_stride() } else { len };
        let cause = if len > 0 && stride < size {
            format!("sa.attribute_offset gives each record {stride} bytes, and a {name} has {size}")
        } else if (1..size).contains(&(len % stride.max(1))) {
            format!("its {len} bytes are not a whole number of records of {stride}")
        } else {
            return Ok(self.data.chunks(stride.max(1)));
        };
        Err(TransferError::of(&self.first, cause))
    }

    fn held(&self) -> usize {
        self.segments as usize * Mad::SIZE
    }

    /// The length that the first segment gave, or 0 if its sender did not know.
    fn claimed_len(&self) -> usize {
        self.first.header().map_or(0, |rmpp: RmppHeader| rmpp.data2 as usize)
    }

    /// Adds the last segment, which has `len` bytes after its RMPP header.
    fn end_with(mut self, last: &Mad, len: usize) -> Result<Self, String> {
        let header = class_header_len(self.first.class());
        let data = len.checked_sub(header).and_then(|len| last.data().get(..len));
        let data = data.ok_or(format!(
            "rmpp.data2 of the last segment is {len}, and must be from {header} to {SEGMENT}"
        ))?;
        let (claimed, total) = (self.claimed_len(), (self.segments as usize - 1) * SEGMENT + len);
        if claimed != 0 && claimed != total {
            return Err(format!("rmpp.data2 claimed {claimed} bytes, and {total} came"));
        }
        self.data.extend_from_slice(data);
        Ok(self)
    }
}

/// The bytes between the RMPP header and the data.
fn class_header_len(class: Class) -> usize {
    data_offset(class) - (Mad::SIZE - SEGMENT)
}

fn transaction_id(mad: &Mad) -> u64 {
    MadHeader::transaction_id.load(mad.as_bytes())
}

impl TransferError {
    fn of(mad: &Mad, cause: String) -> Self {
        Self { transaction_id: Some(transaction_id(mad)), cause }
    }

    /// Which transfer it is about, unless the datagram was cut.
    pub fn transaction_id(&self) -> Option<u64> {
        self.transaction_id
    }
}

impl fmt::Display for TransferError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.transaction_id.iter().try_for_each(|id| write!(f, "RMPP transfer {id:#x}: "))?;
        f.write_str(&self.cause)
    }
}

impl std::error::Error for TransferError {}
