//! Makes a failing script smaller, one change at a time.

use super::script::{ALWAYS, Action, Peer, Script, Twist};
use crate::header::psn;
use crate::rc::Work;

/// Tries smaller and smaller scripts. `try_one` says whether a script is to be kept, or that no more are to be tried.
pub(super) fn shrink(mut best: Script, mut try_one: impl FnMut(&Script) -> Option<bool>) {
    // After a success the search goes on from the same place, and it ends after a whole round without one.
    let mut place = 0;
    let mut failures = 0;
    loop {
        let candidates = smaller(&best);
        if failures >= candidates.len() {
            return;
        }
        place %= candidates.len();
        match try_one(&candidates[place]) {
            Some(true) => {
                best = candidates[place].clone();
                failures = 0;
            }
            Some(false) => {
                place += 1;
                failures += 1;
            }
            None => return,
        }
    }
}

/// Each script that is one change away, with the larger changes first.
fn smaller(script: &Script) -> Vec<Script> {
    let mut all = Vec::new();
    for message in (0..script.messages.len()).rev() {
        let span = script.messages[message].span(script.mtu());
        all.extend(with_psns_kept(without_message(script, message), span));
    }
    for index in (0..script.steps.len()).rev() {
        let mut shorter = script.clone();
        shorter.steps.remove(index);
        all.push(shorter);
    }
    for message in 0..script.messages.len() {
        let span = script.messages[message].span(script.mtu());
        let mut cuts =
            vec![1..span - 1, 0..span - 1, 1..1 + (span - 1) / 2, 1..2, 0..1, span - 1..span];
        cuts.retain(|cut| !cut.is_empty() && cut.end <= span && cut.end - cut.start < span);
        cuts.dedup();
        for cut in cuts {
            all.extend(with_psns_kept(
                without_packets(script, message, cut.start, cut.end),
                cut.end - cut.start,
            ));
        }
    }
    for (index, step) in script.steps.iter().enumerate() {
        for action in simpler(step.action) {
            let mut plainer = script.clone();
            plainer.steps[index].action = action;
            all.push(plainer);
        }
    }
    if !script.peer.choices.contains(&crate::rc::Choice::CoalesceAcks) && !script.peer.is_eager {
        let mut choices = script.peer.choices.clone();
        choices.push(crate::rc::Choice::CoalesceAcks);
        all.extend(
            script.steps.iter().any(|it| matches!(it.action, Action::Mishap(..))).then(|| Script {
                peer: Peer { choices, ..script.peer.clone() },
                ..script.clone()
            }),
        );
    }
    if script.retry > 1
        && script.steps.iter().any(|it| matches!(it.action, Action::Mishap(_, ALWAYS)))
    {
        all.push(Script { retry: script.retry - 1, ..script.clone() });
    }
    all
}

fn simpler(action: Action) -> Vec<Action> {
    let mut all = Vec::new();
    match action {
        Action::Request { twist, asks, is_hurried } => {
            all.extend((twist != Twist::None).then_some(Action::Request {
                twist: Twist::None,
                asks,
                is_hurried,
            }));
            all.extend(asks.then_some(Action::Request { twist, asks: false, is_hurried }));
            all.extend(is_hurried.then_some(Action::Request { twist, asks, is_hurried: false }));
        }
        Action::Mishap(mishap, times @ 2..) if times != ALWAYS => {
            all.push(Action::Mishap(mishap, times - 1))
        }
        _ => {}
    }
    all
}

/// A script that has lost `count` PSNs, and the same with the PSNs after the loss as they were, for a fault at the wrap.
fn with_psns_kept(script: Script, count: i64) -> [Script; 2] {
    [script.clone(), Script { first_psn: psn::add(script.first_psn, count as u32), ..script }]
}

fn without_message(script: &Script, message: usize) -> Script {
    let mut script = script.clone();
    script.messages.remove(message);
    script.steps.retain(|step| step.message != message);
    script
        .steps
        .iter_mut()
        .filter(|step| step.message > message)
        .for_each(|step| step.message -= 1);
    script
}

fn without_packets(script: &Script, message: usize, start: i64, end: i64) -> Script {
    let mtu = script.mtu() as usize;
    let cut = |len: usize| (start as usize * mtu)..len.min(end as usize * mtu);
    let cut_len = cut(script.messages[message].data().len()).len();
    let mut script = script.clone();
    match &mut script.messages[message] {
        Work::Send { data, .. }
        | Work::SendWithInvalidate { data, .. }
        | Work::Write { data, .. } => {
            let mut bytes = data.to_vec();
            bytes.drain(cut(data.len()));
            *data = bytes.into();
        }
        Work::Read { len, .. } => *len -= cut(*len as usize).len() as u32,
        _ => {}
    }
    // The one packet of a READ, and a buffer, belong to the whole message.
    let is_read = matches!(script.messages[message], Work::Read { .. });
    script.steps.retain_mut(|step| {
        // A buffer keeps the room that it had to spare, or lacked.
        if let Action::Receive(len) = &mut step.action
            && step.message == message
        {
            *len = len.saturating_sub(cut_len);
        }
        let is_of_whole = step.index == 0 && (is_read || matches!(step.action, Action::Receive(_)));
        if step.message != message || step.index < start || is_of_whole {
            return true;
        }
        step.index -= end - start;
        step.index >= start
    });
    script
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::conform::Operations;
    use crate::conform::author::Author;
    use crate::conform::script::{Mishap, Step};
    use crate::header::{Mtu, Transport};
    use crate::rc::Choice;

    #[test]
    fn a_script_may_keep_its_later_psns_have_fewer_retries_or_fewer_acks() {
        let send = Work::Send { data: [].into(), immediate: None };
        let lost =
            Step { message: 1, index: 0, action: Action::Mishap(Mishap::LoseRequest, ALWAYS) };
        let start = Author::new(Transport::RC, Operations::ALL, &[Mtu::MTU_256]).script;
        let script =
            Script { first_psn: 7, retry: 3, messages: vec![send; 2], steps: vec![lost], ..start };
        let all = smaller(&script);
        assert!(
            all.iter().any(|it| (it.first_psn, it.messages.len(), it.steps.len()) == (8, 1, 1))
        );
        assert!(all.iter().any(|it| it.retry == 2));
        let coalesces = |it: &Script| it.peer.choices.contains(&Choice::CoalesceAcks);
        assert!(all.iter().any(coalesces));
        let eager = Script { peer: Peer { is_eager: true, ..Peer::default() }, ..script };
        assert!(!smaller(&eager).iter().any(coalesces));
    }
}
