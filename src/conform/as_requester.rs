//! Plays a script against a responder.

use super::script::{Action, KEY, Script, VA};
use super::session::{Session, Stop};
use super::twist;
use crate::header::Operation;
use crate::rc::Role;
use crate::rc::psn::Psn;
use crate::rc::work::{ATOMIC_SIZE, needs_answer};

pub(super) fn play(script: &Script, session: &mut Session<'_>) -> Result<(), Stop> {
    let config = session.config().clone();
    let mut receives = 1..;
    // The READs and atomics since the responder was last at rest.
    let mut open_reads = 0;
    for step in &script.steps {
        let work = &script.messages[step.message];
        let has_answer = needs_answer(work.operation());
        match step.action {
            Action::Receive(len) => {
                // Otherwise a packet that is still on its way might use the buffer, or might not.
                session.await_rest()?;
                session.post_receive(receives.next().unwrap_or(0), len)?;
            }
            Action::Request { twist, asks, is_hurried } => {
                if has_answer && open_reads >= config.rd_atomic {
                    session.await_rest()?;
                    open_reads = 0;
                }
                let psn = Psn::new(script.first_psn) + script.offset_of(step);
                let mut request = work.request(script.transport, step.index, psn, script.mtu());
                let is_on_word = has_answer
                    && !matches!(work.operation(), Operation::RdmaReadRequest | Operation::Flush);
                let base = if is_on_word {
                    config.va.wrapping_add(config.va.wrapping_neg() % u64::from(ATOMIC_SIZE))
                } else {
                    config.va
                };
                request.target.va = request.target.va.wrapping_sub(VA).wrapping_add(base);
                request.target.r_key ^= KEY ^ config.r_key;
                request.invalidate = request.invalidate.map(|key| key ^ KEY ^ config.r_key);
                request.ack_req = asks;
                session.give(twist::frame(&config, Role::Requester, &request, twist)?)?;
                open_reads += u8::from(has_answer);
                if !is_hurried {
                    session.await_rest()?;
                    open_reads = 0;
                }
            }
            Action::Mishap(..) => {}
        }
    }
    session.await_rest()
}
