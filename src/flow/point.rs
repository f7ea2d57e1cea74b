//! Where each packet belongs on a chart.

use std::time::Duration;

use crate::rc::psn::Psn;

/// What a packet is to its flow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// A request that has not been seen before.
    Request,
    /// The same or a READ response, after some that are missing.
    Gap,
    /// A request that has been seen before.
    Resent,
    /// A NAK or an RNR NAK.
    Nak,
    /// A congestion notification.
    Cnp,
    /// Any other response, a datagram, a mirror's copy or a damaged packet.
    Other,
}

/// Where a packet belongs on a chart of PSNs, as far as the packets so far tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Point {
    /// The flow whose requests it belongs to or answers, as an index into what
    /// [`Flows::finish`](super::Flows::finish) gives.
    pub flow: usize,
    /// Its PSN, counted on past the wrap. A CNP has none.
    pub position: Option<i64>,
    /// What it is.
    pub event: Event,
}

/// An [`Event`], with the responses told apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sort {
    Request,
    Gap,
    Resent,
    Ack,
    Data,
    Nak,
    RnrNak,
    Cnp,
    Other,
}

/// A packet's place in the sequence of one flow.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Place {
    pub(crate) flow: usize,
    pub(crate) psn: Option<Psn>,
    pub(crate) sort: Sort,
}

/// A place that is final, which it may be only some packets later.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Mark {
    pub(crate) frame: u64,
    pub(crate) time: Option<Duration>,
    pub(crate) place: Place,
}

impl From<Place> for Point {
    #[inline]
    fn from(place: Place) -> Self {
        let event = match place.sort {
            Sort::Request => Event::Request,
            Sort::Gap => Event::Gap,
            Sort::Resent => Event::Resent,
            Sort::Nak | Sort::RnrNak => Event::Nak,
            Sort::Cnp => Event::Cnp,
            Sort::Ack | Sort::Data | Sort::Other => Event::Other,
        };
        Self { flow: place.flow, position: place.psn.map(Psn::unwrapped), event }
    }
}
