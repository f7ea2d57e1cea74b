//! Reads from a packet all that following it takes. That needs no flow, so another thread can do it.

use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;

use super::connections::MAX_FLOWS;
use super::key::{Key, Tenant};
use super::pause::PauseCounts;
use super::step::{Marks, Moment, Role, Step, Time};
use super::{cm, multipath};
#[cfg(feature = "capture")]
use crate::frame::Frame;
use crate::header::Bth;
use crate::packet::address::Address;
use crate::packet::{Packet, ProblemKind};
use crate::tunnel::Inner;

/// A packet with a BTH, and what its capture says about it.
#[derive(Debug)]
pub(crate) struct Sighting {
    pub(super) key: Key,
    pub(super) step: Step,
    pub(super) ends: [Address; 2],
    pub(super) tunnel: Option<Arc<str>>,
    pub(super) cm: Option<Box<cm::Message>>,
    pub(super) multipath: Option<Box<multipath::Message>>,
}

impl Sighting {
    pub(crate) const fn frame(&self) -> u64 {
        self.step.moment.frame
    }
}

#[derive(Debug, Default)]
pub(crate) struct Watcher {
    pub(super) ignores_icrc: bool,
    pub(super) pauses: PauseCounts,
    /// The names of the latest tenants, which would take longer to make than all the rest.
    names: HashMap<Tenant, Option<Arc<str>>>,
}

impl Watcher {
    /// `packet` is the one in the frame. A pause frame is counted.
    #[cfg(feature = "capture")]
    #[inline]
    pub(crate) fn see_frame(
        &mut self,
        frame: &Frame<'_>,
        packet: Option<&Packet<'_>>,
    ) -> Option<Sighting> {
        let Some(packet) = packet else {
            self.pauses.add(frame.number, frame.dialect.udp_port(), frame.link.ok()?, frame.bytes);
            return None;
        };
        let is_bare = packet.as_bytes().as_ptr() == frame.bytes.as_ptr();
        let inner = if is_bare { None } else { frame.inner().and_then(Result::ok) };
        self.see(frame.number, frame.time, packet, inner.as_ref(), frame.interface)
    }

    /// `interface` stands for where a host saw the packet, if the capture says.
    pub(super) fn see(
        &mut self,
        frame: u64,
        time: Option<Duration>,
        packet: &Packet<'_>,
        tunnels: Option<&Inner<'_>>,
        interface: u32,
    ) -> Option<Sighting> {
        let bth = packet.header::<Bth>().ok()?;
        let mut step = Step::of(packet, &bth, Moment { frame, time: Time::new(time) }, interface);
        let is_multipath = multipath::is_multipath(packet);
        if is_multipath {
            step.role = Role::Multipath;
        }
        if step.stamp.icrc.is_none() && !self.ignores_icrc && is_damaged(packet, &step) {
            step.role = Role::Damaged;
            step.marks = Marks::default();
        }
        let tenant = tunnels.map_or(Tenant::NONE, |inner| Tenant::of(inner, is_multipath));
        Some(Sighting {
            key: Key::of(packet, &bth).within(tenant),
            ends: Address::of(packet).unwrap_or([Address::Lid(0); 2]),
            tunnel: tunnels.and_then(|inner| self.name(tenant, inner, is_multipath)),
            cm: if step.role == Role::Unordered {
                cm::Message::of(packet).map(Box::new)
            } else {
                None
            },
            multipath: is_multipath
                .then(|| Box::new(multipath::Message::of(packet, &step, tunnels))),
            step,
        })
    }

    fn name(&mut self, tenant: Tenant, inner: &Inner<'_>, is_multipath: bool) -> Option<Arc<str>> {
        if self.names.len() > MAX_FLOWS {
            self.names.clear();
        }
        self.names
            .entry(tenant)
            .or_insert_with(|| Tenant::name(inner, is_multipath).map(Arc::from))
            .clone()
    }
}

/// Whether a packet without a right ICRC may not be what its sender made. A damaged length can make a packet
/// look cut, and then the other lengths give it away.
#[inline(never)]
fn is_damaged(packet: &Packet<'_>, step: &Step) -> bool {
    use ProblemKind::{LengthMismatch, LengthTooLong, LengthTooShort, LengthUnaligned};
    let report = packet.verify();
    if step.has_wrong_icrc {
        return !report.has_explained_icrc();
    }
    [LengthMismatch, LengthTooLong, LengthTooShort, LengthUnaligned]
        .into_iter()
        .any(|it| report.has(it))
}
