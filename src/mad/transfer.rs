//! Puts the segments of RMPP transfers together, by the rules of the receiver in Linux's `mad_rmpp.c`.

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::headers::data_offset;
use super::{Attribute, ClassHeader, Mad, MadHeader, RmppFlags, RmppHeader, RmppType, SaHeader};
use crate::ErrorKind;
use crate::packet::Packet;
use crate::packet::address::Address;
use crate::table::Layout;

/// The bytes of a datagram after its RMPP header, which is what the header's lengths count.
const SEGMENT: usize = Mad::SIZE - RmppHeader::OFFSET - RmppHeader::SIZE;
/// A late copy of a segment is known for one until at least this many others have been given out.
const REMEMBERED: usize = 1 << 16;

/// Follows the RMPP transfers in a sequence of packets, and gives each one when it is complete.
///
/// Once segment 1 has come, the others may come in any order. A copy of a segment is passed over.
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
    open: BTreeMap<Key, Open>,
    /// The bytes of the datagrams in `open`.
    held: usize,
    /// The fingerprints of the latest segments that were given out, and of those before them. A sender
    /// resends if the last ACK is lost.
    given: [HashSet<u64>; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Key {
    transaction_id: u64,
    class: u8,
    ends: Option<[Address; 2]>,
}

/// A transfer that waits for a segment. It has none if all that came so far were of no use.
#[derive(Debug, Default)]
struct Open {
    segments: BTreeMap<u32, Box<Mad>>,
    /// How many follow one another from the first on.
    in_order: u32,
}

/// The data of a whole transfer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Transfer {
    first: Mad,
    data: Vec<u8>,
}

/// Why a segment was not taken, or why a transfer cannot be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TransferError {
    transaction_id: Option<u64>,
    cause: String,
    is_fatal: bool,
}

impl Transfers {
    /// The most bytes of datagrams that unfinished transfers may hold together.
    pub const LIMIT: usize = 64 << 20;

    /// Takes the next packet, and returns the transfer that it completes, if it does. A packet that is
    /// no RMPP segment is passed over.
    ///
    /// # Errors
    ///
    /// If the packet is a cut datagram or a damaged segment. Its transfer then still waits for the right
    /// segment. The error [is fatal](TransferError::is_fatal) if the transfer is aborted, contradicts
    /// itself or exceeds [`LIMIT`](Self::LIMIT).
    pub fn add(&mut self, packet: &Packet<'_>) -> Result<Option<Transfer>, TransferError> {
        let (mad, cut) = match Mad::from_packet(packet) {
            Ok(mad) => (mad, None),
            Err(error)
                if error.kind() == ErrorKind::ShortBuffer
                    && error.header() == Some(MadHeader::LAYOUT.name()) =>
            {
                // Its headers may still tell which transfer lacks it.
                let padded = Mad::unpack(&[packet.payload(), &[0; Mad::SIZE]].concat());
                let Ok(mad) = padded else { return Ok(None) };
                (mad, Some(error.to_string()))
            }
            Err(_) => return Ok(None),
        };
        let Some(rmpp) = mad.active_rmpp() else {
            let error = |cause| TransferError { transaction_id: None, cause, is_fatal: false };
            return cut.map(error).map_or(Ok(None), Err);
        };
        let ends = Address::of(packet);
        let key = Key { transaction_id: transaction_id(&mad), class: mad.class().0, ends };
        let has_bad_icrc = packet.verify().icrc_is_right() == Some(false);
        let damage =
            cut.or_else(|| has_bad_icrc.then(|| format!("segment {} has a bad ICRC", rmpp.data1)));
        match (rmpp.rmpp_type, damage) {
            (RmppType::DATA, damage) => self.add_segment(key, &mad, &rmpp, damage),
            (RmppType::STOP | RmppType::ABORT, Some(cause)) => Err(TransferError::of(&mad, cause)),
            // Either end can give a transfer up.
            (RmppType::STOP | RmppType::ABORT, None) => {
                let back = Key { ends: ends.map(|[src, dst]| [dst, src]), ..key };
                let open = self.remove(&key).or_else(|| self.remove(&back));
                let Some(Open { in_order, .. }) = open else { return Ok(None) };
                let RmppHeader { rmpp_type, rmpp_status, .. } = rmpp;
                let cause =
                    format!("it ended with {rmpp_type} after segment {in_order}: {rmpp_status}");
                Err(TransferError::fatal(&mad, cause))
            }
            _ => Ok(None),
        }
    }

    fn add_segment(
        &mut self,
        key: Key,
        mad: &Mad,
        rmpp: &RmppHeader,
        damage: Option<String>,
    ) -> Result<Option<Transfer>, TransferError> {
        let number = rmpp.data1;
        if number > 1 && !self.open.contains_key(&key) && self.was_given(&key, mad) {
            return Ok(None);
        }
        let fatal = |cause| TransferError::fatal(mad, cause);
        let mut open = self.remove(&key).unwrap_or_default();
        let damage = damage.or_else(|| open.misfit(mad, rmpp));
        // A window holds segment 1 alone until that has come, so any other is then sent again.
        let is_in_window = number == 1 || open.in_order > 0;
        if damage.is_none()
            && is_in_window
            && let Some(transfer) = open.insert(number, mad).map_err(fatal)?
        {
            if self.given[0].len() >= REMEMBERED {
                self.given = [HashSet::new(), std::mem::take(&mut self.given[0])];
            }
            self.given[0].extend(open.segments.values().map(|mad| fingerprint(&key, mad)));
            return Ok(Some(transfer));
        }
        if self.held + open.held() > Self::LIMIT {
            let limit = Self::LIMIT >> 20;
            let cause = format!("the unfinished transfers hold more than the limit of {limit} MiB");
            return Err(fatal(cause));
        }
        self.held += open.held();
        self.open.insert(key, open);
        damage.map_or(Ok(None), |cause| Err(TransferError::of(mad, cause)))
    }

    fn was_given(&self, key: &Key, mad: &Mad) -> bool {
        let fingerprint = fingerprint(key, mad);
        self.given.iter().any(|given| given.contains(&fingerprint))
    }

    fn remove(&mut self, key: &Key) -> Option<Open> {
        self.open.remove(key).inspect(|open| self.held -= open.held())
    }

    /// A fatal error for each transfer that still lacks a segment.
    pub fn finish(mut self) -> impl Iterator<Item = TransferError> {
        std::mem::take(&mut self.open).into_iter().filter_map(move |(key, open)| {
            let mut segments = open.segments.values();
            let is_copy = open.in_order > 0 && segments.all(|mad| self.was_given(&key, mad));
            let cause = match open.in_order {
                0 => "segment 1 is missing, or the transfer was given up".into(),
                have => format!("segment {} is missing", have + 1),
            };
            let transaction_id = Some(key.transaction_id);
            (!is_copy).then_some(TransferError { transaction_id, cause, is_fatal: true })
        })
    }
}

impl Open {
    fn held(&self) -> usize {
        self.segments.len().max(1) * Mad::SIZE
    }

    /// Why a segment cannot be one of this transfer's, if that is so.
    fn misfit(&self, mad: &Mad, rmpp: &RmppHeader) -> Option<String> {
        let RmppHeader { data1: number, flags, .. } = *rmpp;
        if flags.contains(RmppFlags::FIRST) != (number == 1) || number == 0 {
            return Some(format!("rmpp.data1 says segment {number}, and rmpp.flags are {flags}"));
        }
        let first = self.segments.get(&1)?;
        let [own, due] = [mad, first].map(Mad::attribute_id);
        (own != due).then(|| {
            format!("segment {number} has attribute {own:#06x}, and segment 1 has {due:#06x}")
        })
    }

    /// Keeps a segment, and gives the transfer if that is now whole.
    fn insert(&mut self, number: u32, mad: &Mad) -> Result<Option<Transfer>, String> {
        if self.segments.entry(number).or_insert_with(|| Box::new(*mad)).data() != mad.data() {
            return Err(format!("segment {number} came twice, with different data"));
        }
        let Some(first) = self.segments.get(&1) else { return Ok(None) };
        // A sender that does not know the length gives 0.
        let claimed = stated_len(first);
        if claimed.div_ceil(SEGMENT) > Transfers::LIMIT / Mad::SIZE {
            let limit = Transfers::LIMIT >> 20;
            return Err(format!(
                "rmpp.data2 claims {claimed} bytes, and the limit is {limit} MiB of datagrams"
            ));
        }
        while let Some(next) = self.segments.get(&(self.in_order + 1)) {
            self.in_order += 1;
            if next.active_rmpp().is_some_and(|rmpp| rmpp.flags.contains(RmppFlags::LAST)) {
                return self.join(first, next).map(Some);
            }
            if claimed != 0 && self.in_order as usize * SEGMENT >= claimed {
                return Err(format!(
                    "rmpp.data2 claimed {claimed} bytes, but segment {} is still not the last",
                    self.in_order
                ));
            }
        }
        Ok(None)
    }

    fn join(&self, first: &Mad, last: &Mad) -> Result<Transfer, String> {
        let len = stated_len(last);
        let header = data_offset(first.class()) - (Mad::SIZE - SEGMENT);
        let end = len.checked_sub(header).and_then(|len| last.data().get(..len));
        let end = end.ok_or_else(|| {
            format!(
                "rmpp.data2 of the last segment is {len}, and must be from {header} to {SEGMENT}"
            )
        })?;
        let claimed = stated_len(first);
        let total = (self.in_order as usize - 1) * SEGMENT + len;
        if claimed != 0 && claimed != total {
            return Err(format!("rmpp.data2 claimed {claimed} bytes, and {total} came"));
        }
        let full = self.segments.range(..self.in_order).map(|(_, mad)| mad.data());
        Ok(Transfer { first: *first, data: Vec::from_iter(full.chain([end])).concat() })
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
        let is_it = self.first.require::<A>();
        is_it.map_err(|error| TransferError::fatal(&self.first, error.to_string()))?;
        Ok(self.packed_records(A::LAYOUT)?.map(A::load))
    }

    /// The table of the records, if the transfer is the administrator's and there is one.
    pub(crate) fn layout(&self) -> Option<&'static Layout<'static>> {
        let layout = super::attribute::layout_of(self.first.class(), self.first.attribute_id());
        if SaHeader::is_in(self.first.class()) { layout } else { None }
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
        Err(TransferError::fatal(&self.first, cause))
    }
}

/// The length of the whole transfer in a first segment, and a last segment's own.
fn stated_len(mad: &Mad) -> usize {
    mad.active_rmpp().map_or(0, |rmpp| rmpp.data2 as usize)
}

fn transaction_id(mad: &Mad) -> u64 {
    MadHeader::transaction_id.load(mad.as_bytes())
}

fn fingerprint(key: &Key, mad: &Mad) -> u64 {
    let mut hasher = DefaultHasher::new();
    (key, mad.active_rmpp().map(|rmpp| rmpp.data1), mad.data()).hash(&mut hasher);
    hasher.finish()
}

impl TransferError {
    fn of(mad: &Mad, cause: String) -> Self {
        Self { transaction_id: Some(transaction_id(mad)), cause, is_fatal: false }
    }

    fn fatal(mad: &Mad, cause: String) -> Self {
        Self { is_fatal: true, ..Self::of(mad, cause) }
    }

    /// Which transfer it is about, unless the datagram was cut before that showed.
    pub fn transaction_id(&self) -> Option<u64> {
        self.transaction_id
    }

    /// Whether the transfer's data is lost. If not, only one packet was of no use.
    pub fn is_fatal(&self) -> bool {
        self.is_fatal
    }
}

impl fmt::Display for TransferError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.transaction_id.iter().try_for_each(|id| write!(f, "RMPP transfer {id:#x}: "))?;
        f.write_str(&self.cause)
    }
}

impl std::error::Error for TransferError {}
