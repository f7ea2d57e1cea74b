//! The moments at which a flow lost packets or time, or ended.

use std::fmt;
use std::time::Duration;

use serde::Serialize;

use super::record;
use super::step::Moment;
use super::timeouts::Silence;
use crate::header::NakCode;
use crate::mad::{RejectReason, SidrStatus};
use crate::rc::psn::Psn;

/// The sort of an [`Incident`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum IncidentKind {
    /// The requests or the READ responses skip PSNs.
    Gap,
    /// The sender goes back, and sends packets again.
    Resend,
    /// The receiver is not ready, and the sender has to wait.
    RnrWait,
    /// A NAK ends the connection.
    FatalNak,
    /// CM or SIDR says no.
    Reject,
    /// CM ends the connection.
    Disconnect,
    /// A queue pair that was used before starts a new connection.
    Restart,
}

/// Why an [`Incident`] came about. It displays as the name that JSON gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Cause {
    /// The capture does not show it.
    Unknown,
    /// The receiver got what the capture lacks.
    Capture,
    /// The network lost the packets before the capture point, or held them up until they were asked for again.
    Network,
    /// The packets came late, and nothing was sent again.
    Reordered,
    /// A sequence NAK asked for the resend.
    Nak,
    /// An RNR NAK did.
    Rnr,
    /// An answer came before READ data or an atomic's answer that was due.
    SkippedAnswer,
    /// No answer reached the sender in time.
    Timeout,
    /// No answer to a CM message did.
    CmTimeout,
    /// The code of a fatal NAK.
    Code(NakCode),
    /// The reason in a CM REJ.
    Reason(RejectReason),
    /// The status in a SIDR_REP.
    Status(SidrStatus),
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unknown => f.write_str("unknown"),
            Self::Capture => f.write_str("capture"),
            Self::Network => f.write_str("network"),
            Self::Reordered => f.write_str("reordered"),
            Self::Nak => f.write_str("nak"),
            Self::Rnr => f.write_str("rnr"),
            Self::SkippedAnswer => f.write_str("skipped_answer"),
            Self::Timeout => f.write_str("timeout"),
            Self::CmTimeout => f.write_str("cm_timeout"),
            Self::Code(code) => code.fmt(f),
            Self::Reason(reason) => reason.fmt(f),
            Self::Status(status) => status.fmt(f),
        }
    }
}

/// One of a flow's [`events`](super::Flow::events). It displays as a sentence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Incident {
    /// What happened.
    pub kind: IncidentKind,
    /// The frame that shows it: the one after a gap, the first that is resent, the NAK or the CM message.
    pub frame: u64,
    /// The time of that frame.
    #[serde(serialize_with = "record::time")]
    pub time: Option<Duration>,
    /// The first PSN that is missing, resent or refused.
    pub psn: Option<u32>,
    /// The PSNs that are missing, or the packets that are resent.
    pub count: Option<u64>,
    /// Why it happened.
    #[serde(serialize_with = "record::optional_text")]
    pub cause: Option<Cause>,
    /// The time until a gap was filled or a wait was over, or since what is resent was sent before.
    #[serde(rename = "lost_ns", serialize_with = "record::nanos")]
    pub lost: Option<Duration>,
    /// The frame of the answer that caused a resend.
    pub answer_frame: Option<u64>,
    /// How long an RNR NAK asks the sender to wait.
    #[serde(rename = "wait_ns", serialize_with = "record::nanos")]
    pub wait: Option<Duration>,
    /// What came before a resend whose cause only the whole flow can show.
    #[serde(skip)]
    pub(super) silence: Option<Silence>,
    /// Whether what a gap lacks has come both late and as a resend.
    #[serde(skip)]
    pub(super) came_twice: bool,
}

impl Incident {
    pub(super) fn new(kind: IncidentKind, moment: Moment, psn: Option<Psn>) -> Self {
        Self {
            kind,
            frame: moment.frame,
            time: moment.time.get(),
            psn: psn.map(Psn::on_wire),
            count: None,
            cause: None,
            lost: None,
            answer_frame: None,
            wait: None,
            silence: None,
            came_twice: false,
        }
    }

    pub(super) const fn because(self, cause: Cause) -> Self {
        Self { cause: Some(cause), ..self }
    }

    /// Whether it starts or ends a connection.
    pub(crate) const fn is_milestone(&self) -> bool {
        !matches!(self.kind, IncidentKind::Gap | IncidentKind::Resend | IncidentKind::RnrWait)
    }

    /// Higher for one that a reader would rather not miss.
    pub(crate) fn cost(&self) -> impl Ord + use<> {
        (self.is_milestone(), self.lost, self.cause != Some(Cause::Capture), self.count)
    }
}

/// Keeps `most` of the incidents: the first, the last and the costliest of those between.
pub(super) fn thin(incidents: &mut Vec<Incident>, most: usize) {
    incidents.sort_by_key(|it| it.frame);
    let surplus = incidents.len().saturating_sub(most);
    let between = most / 4..incidents.len().saturating_sub(most / 4);
    let Some(candidates) = incidents.get_mut(between.clone()) else { return };
    candidates.sort_by_key(|it| std::cmp::Reverse(it.cost()));
    incidents.drain(between.end - surplus..between.end);
    incidents.sort_by_key(|it| it.frame);
}

impl fmt::Display for Incident {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let psn = self.psn.unwrap_or(0);
        let count = self.count.unwrap_or(1);
        let cause = self.cause.unwrap_or(Cause::Unknown);
        match (self.kind, cause) {
            (IncidentKind::Gap, _) => {
                match count {
                    1 => write!(f, "PSN {psn} is missing")?,
                    _ => write!(f, "{count} PSNs from {psn} are missing")?,
                }
                f.write_str(match cause {
                    Cause::Capture => " from the capture alone",
                    Cause::Network if self.came_twice => {
                        ", probably overtaken in the network, and resent"
                    }
                    Cause::Network => ", lost in the network",
                    Cause::Reordered => ", overtaken in the network",
                    _ => ", and nothing shows why",
                })
            }
            (IncidentKind::Resend, Cause::CmTimeout) => {
                f.write_str("a CM message is resent after a timeout")
            }
            (IncidentKind::Resend, _) => {
                match count {
                    1 => write!(f, "PSN {psn} is resent")?,
                    _ => write!(f, "{count} packets from PSN {psn} are resent")?,
                }
                let frame = self.answer_frame.unwrap_or(0);
                match cause {
                    Cause::Nak => write!(f, " after the sequence NAK in frame {frame}"),
                    Cause::Rnr => write!(f, " after the RNR NAK in frame {frame}"),
                    Cause::SkippedAnswer => write!(f, " after frame {frame} skipped an answer"),
                    Cause::Timeout => f.write_str(" after a timeout"),
                    _ => f.write_str(", and nothing shows why"),
                }
            }
            (IncidentKind::RnrWait, _) => {
                let wait = self.wait.unwrap_or_default();
                write!(f, "the receiver is not ready for PSN {psn}, and asks for {wait:?}")
            }
            (IncidentKind::FatalNak, _) => {
                write!(f, "the NAK {cause} for PSN {psn} ends the connection")
            }
            (IncidentKind::Reject, Cause::Reason(reason)) if reason.name().is_some() => {
                write!(f, "the connection is refused with reason {}, {reason}", reason.0)
            }
            (IncidentKind::Reject, Cause::Status(status)) => {
                write!(f, "the lookup is refused with the status {status}")
            }
            (IncidentKind::Reject, _) => write!(f, "the connection is refused with reason {cause}"),
            (IncidentKind::Disconnect, _) => f.write_str("a DREQ ends the connection"),
            (IncidentKind::Restart, _) => f.write_str("the queue pair starts a new connection"),
        }
    }
}
