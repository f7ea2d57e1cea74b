//! One whole management datagram.

use super::headers::{PERMISSIVE_LID, data_offset};
use super::{
    Class, ClassHeader, MadHeader, Method, RmppFlags, RmppHeader, RmppType, SaHeader, SmpDr,
};
use crate::header::{Bth, Deth, Lrh, Slot, Transport};
use crate::packet::{Envelope, Packet, UdHeader};
use crate::table::{Accessor, FieldType, Table};
use crate::{Error, ErrorKind, Result};

const GENERAL_SERVICES_QP: u32 = 1;
const SUBNET_MANAGEMENT_VL: u8 = 15;
/// The unit of `sa.attribute_offset`.
pub(super) const RECORD_UNIT: usize = 8;

/// The 256 bytes of a management datagram, of any class, known or not.
#[doc(alias = "ib_mad")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Mad(pub(super) [u8; Self::SIZE]);

impl Mad {
    /// The size in bytes.
    pub const SIZE: usize = SmpDr::SIZE;
    /// The Q_Key of QP 1.
    #[doc(alias = "IB_QP1_QKEY")]
    pub const Q_KEY: u32 = 0x8001_0000;

    /// The datagram at the start of `bytes`.
    ///
    /// # Errors
    ///
    /// If there are fewer than 256.
    pub fn unpack(bytes: &[u8]) -> Result<Self> {
        let short = || Error::short(MadHeader::LAYOUT.name_ref(), bytes.len(), Self::SIZE);
        bytes.first_chunk().copied().map(Self).ok_or_else(short)
    }

    /// The datagram in a packet. It does not verify the packet.
    ///
    /// # Errors
    ///
    /// If the packet is not UD, is not for QP 0 or QP 1, or has a short payload.
    pub fn from_packet(packet: &Packet<'_>) -> Result<Self> {
        let bth: Bth = packet.header()?;
        let at = packet.offset_of(Slot::Bth).unwrap_or(0);
        if bth.opcode.transport() != Transport::UD || bth.opcode.is_reserved() {
            return Err(Bth::opcode.invalid(ErrorKind::NotUd, bth.opcode).at(at));
        }
        if bth.dest_qp > GENERAL_SERVICES_QP {
            return Err(Bth::dest_qp.invalid(ErrorKind::Unsupported, bth.dest_qp).at(at));
        }
        Self::unpack(packet.payload())
    }

    /// The UD headers for this datagram: QP 1 and its Q_Key, or QP 0 and VL 15 for subnet management.
    /// An end of a route that is directed gets the permissive LID.
    ///
    /// # Errors
    ///
    /// If this is subnet management and the framing is RoCE, or a value in `envelope` is too wide.
    pub fn ud_header(&self, envelope: &Envelope) -> Result<UdHeader> {
        let mut header = UdHeader::new(*envelope, None, Self::SIZE)?;
        if !self.class().is_subnet() {
            header.bth.dest_qp = GENERAL_SERVICES_QP;
            header.deth = Deth { q_key: Self::Q_KEY, src_qp: GENERAL_SERVICES_QP, ..Deth::ZERO };
            return Ok(header);
        }
        header.bth.dest_qp = 0;
        header.deth = Deth::ZERO;
        let lrh: &mut Lrh = header.envelope.header_mut()?;
        lrh.vl = SUBNET_MANAGEMENT_VL;
        if let Ok(route) = self.header::<SmpDr>() {
            for (lid, end) in [(&mut lrh.slid, route.dr_slid), (&mut lrh.dlid, route.dr_dlid)] {
                if end == PERMISSIVE_LID {
                    *lid = end;
                }
            }
        }
        Ok(header)
    }

    /// Writes a whole packet under [`ud_header`](Self::ud_header), and returns its length.
    ///
    /// # Errors
    ///
    /// As for that, or if `buf` is short.
    pub fn pack_packet(&self, envelope: &Envelope, buf: &mut [u8]) -> Result<usize> {
        self.ud_header(envelope)?.pack_packet(&self.0, buf)
    }

    /// All 256 bytes.
    pub const fn as_bytes(&self) -> &[u8; Self::SIZE] {
        &self.0
    }

    /// One header, such as `mad.header::<MadHeader>()`, which every class has.
    ///
    /// # Errors
    ///
    /// If the datagram's class has no such header.
    pub fn header<H: ClassHeader>(&self) -> Result<H> {
        H::unpack(self.from(self.offset_of::<H>()?))
    }

    /// Replaces one header.
    ///
    /// # Errors
    ///
    /// If the datagram's class has no such header, or a value is too wide.
    pub fn set_header<H: ClassHeader>(&mut self, header: H) -> Result<()> {
        let at = self.offset_of::<H>()?;
        let buf = self.0.get_mut(at..).unwrap_or_default();
        header.pack(buf).map(drop).map_err(|error| error.at(at))
    }

    /// Changes one field of a header, such as `MadHeader::attribute_modifier`.
    ///
    /// # Errors
    ///
    /// If the datagram's class has no such header, or the value is too wide.
    pub fn set<H: ClassHeader, T: FieldType>(
        &mut self,
        field: Accessor<H, T>,
        value: T,
    ) -> Result<()> {
        let at = self.offset_of::<H>()?;
        field.set(self.0.get_mut(at..).unwrap_or_default(), value).map_err(|error| error.at(at))
    }

    /// The bytes after the headers of the datagram's class, or after the common header if the class
    /// is not known.
    pub fn data(&self) -> &[u8] {
        self.0.get(self.data_range()).unwrap_or_default()
    }

    /// The same bytes, to change.
    pub fn data_mut(&mut self) -> &mut [u8] {
        let range = self.data_range();
        self.0.get_mut(range).unwrap_or_default()
    }

    /// The bytes from one record to the next, as the SA header gives them.
    pub(crate) fn record_stride(&self) -> usize {
        self.header().map_or(0, |sa: SaHeader| usize::from(sa.attribute_offset) * RECORD_UNIT)
    }

    pub(super) fn record_offsets(
        &self,
        size: usize,
    ) -> impl Iterator<Item = usize> + Clone + use<> {
        let start = self.data_range().start;
        let end = start.saturating_add(self.records_len());
        let stride = if self.is_table() { self.record_stride() } else { 0 };
        let step = if stride < size { Self::SIZE } else { stride };
        core::iter::successors(Some(start), move |at| at.checked_add(step))
            .take_while(move |at| at.saturating_add(size) <= end)
    }

    /// The bytes of the data in which records can start and end.
    pub(super) fn records_len(&self) -> usize {
        let room = self.data().len();
        match self.active_rmpp() {
            Some(rmpp) if rmpp.rmpp_type != RmppType::DATA || rmpp.data1 > 1 => 0,
            // The transfer's length counts the SA header. A sender may leave it at 0 if unknown.
            Some(rmpp) if self.is_table() => {
                (rmpp.data2 as usize).checked_sub(SaHeader::SIZE).map_or(room, |len| len.min(room))
            }
            _ => room,
        }
    }

    pub(super) fn is_table(&self) -> bool {
        matches!(MadHeader::method.load(&self.0), Method::GET_TABLE_RESP | Method::GET_MULTI_RESP)
    }

    pub(super) fn class(&self) -> Class {
        MadHeader::mgmt_class.load(&self.0)
    }

    pub(super) fn attribute_id(&self) -> u16 {
        MadHeader::attribute_id.load(&self.0)
    }

    /// The RMPP header, if the datagram is part of a transfer.
    pub(super) fn active_rmpp(&self) -> Option<RmppHeader> {
        self.header::<RmppHeader>().ok().filter(|rmpp| rmpp.flags.contains(RmppFlags::ACTIVE))
    }

    fn data_range(&self) -> core::ops::Range<usize> {
        match self.class() {
            class if class.is_subnet() => SmpDr::LAYOUT.span(SmpDr::data.field()),
            class => data_offset(class)..Self::SIZE,
        }
    }

    pub(super) fn from(&self, at: usize) -> &[u8] {
        self.0.get(at..).unwrap_or_default()
    }

    fn offset_of<H: ClassHeader>(&self) -> Result<usize> {
        let class = self.class();
        let absent = || MadHeader::mgmt_class.invalid(ErrorKind::Unsupported, class);
        H::is_in(class).then_some(H::OFFSET).ok_or_else(absent)
    }
}
