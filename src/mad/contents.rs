//! All the tables that one datagram holds.

use super::attribute::layout_of;
use super::headers::data_offset;
use super::*;
use crate::table::Layout;

/// A table, its index among its like, and its offset.
type Placed = (&'static Layout<'static>, usize, usize);

impl Mad {
    /// Every table in the datagram. They can overlap.
    pub(crate) fn tables(&self) -> impl Iterator<Item = Placed> + Clone + use<> {
        let headers = [
            self.place::<MadHeader>(),
            self.place::<RmppHeader>(),
            self.place::<SaHeader>(),
            self.place::<Smp>(),
            self.place::<SmpDr>(),
            self.place::<CcHeader>(),
        ];
        let mad = *self;
        let layout = layout_of(self.class(), self.attribute_id());
        let records = layout.into_iter().flat_map(move |layout| {
            mad.record_offsets(layout.size())
                .zip(0..Self::SIZE)
                .map(move |(at, index)| (layout, index, at))
        });
        let addresses = self.rdma_cm_offset().map(|at| (RdmaCm::LAYOUT, 0, at));
        headers
            .into_iter()
            .flatten()
            .chain(records)
            .chain(addresses.into_iter().chain(self.notice_tables()))
    }

    /// The details of a trap, and then the part of a notice that only some classes have.
    fn notice_tables(&self) -> impl Iterator<Item = Placed> + Clone + use<> {
        let (class, notice) = (self.class(), self.attribute::<Notice>().ok());
        let at = data_offset(class);
        // Each class numbers its own traps, and the administrator passes on the subnet's.
        let details = notice.filter(|_| class.is_subnet() || SaHeader::is_in(class));
        let details_at = at + Notice::LAYOUT.span(Notice::data_details.field()).start;
        let details =
            details.and_then(|it| it.details_layout()).map(|layout| (layout, 0, details_at));
        let issuer = notice
            .filter(|_| !class.is_subnet())
            .map(|_| (NoticeIssuer::LAYOUT, 0, at + Notice::SIZE));
        details.into_iter().chain(issuer)
    }

    /// The bytes from one of the [`tables`](Self::tables) on. Any request has a place for RDMA-CM's header.
    pub(crate) fn table_mut(&mut self, layout: &Layout<'_>, index: usize) -> Option<&mut [u8]> {
        let addresses = self.private_data_offset().map(|at| (RdmaCm::LAYOUT, 0, at));
        let (.., at) = self.tables().chain(addresses).find(|it| (it.0, it.1) == (layout, index))?;
        self.0.get_mut(at..)
    }

    fn rdma_cm_offset(&self) -> Option<usize> {
        let in_req = self.attribute::<CmReq>().ok().and_then(|request| request.rdma_cm());
        let in_sidr = self.attribute::<CmSidrReq>().ok().and_then(|request| request.rdma_cm());
        in_req.or(in_sidr).and(self.private_data_offset())
    }

    fn private_data_offset(&self) -> Option<usize> {
        let private_data = match (self.class(), self.attribute_id()) {
            (Class::CM, CmReq::ID) => CmReq::private_data.field(),
            (Class::CM, CmSidrReq::ID) => CmSidrReq::private_data.field(),
            _ => return None,
        };
        Some(data_offset(Class::CM) + private_data.offset() as usize / 8)
    }

    fn place<H: ClassHeader>(&self) -> Option<Placed> {
        H::is_in(self.class()).then_some((H::LAYOUT, 0, H::OFFSET))
    }
}
