//! Whether a request is the packet of its work that belongs to its PSN.

use super::state::Posted;
use crate::header::{Operation, Reth};
use crate::rc::fields::{Fields, target};
use crate::rc::message;
use crate::rc::psn::Psn;
use crate::rc::rules::breach::{Judgement, breach};
use crate::rc::rules::catalogue::Rule;
use crate::rc::rules::resend::is_part_of_read;
use crate::rc::work::{ATOMIC_SIZE, Work};

pub(super) fn judge(
    posted: &Posted,
    psn: Psn,
    request: &Fields<'_>,
    is_new: bool,
    mtu: u32,
) -> Judgement {
    let judged = match posted.work {
        Work::Read { va, r_key, len }
            if request.opcode.operation() == Some(Operation::RdmaReadRequest) =>
        {
            return judge_read(posted, &target(va, r_key, len), psn, &request.target, is_new, mtu);
        }
        _ => judge_place(posted, psn, request, mtu)
            .and_then(|()| judge_values(posted, psn, request, mtu)),
    };
    // Its first sending was right.
    judged.map_err(|it| {
        if is_new {
            it
        } else {
            breach!(Rule::PsnReused, "PSN {psn} was sent before: {}", it.detail)
        }
    })
}

fn judge_read(
    posted: &Posted,
    read: &Reth,
    psn: Psn,
    asked: &Reth,
    is_new: bool,
    mtu: u32,
) -> Judgement {
    let skipped = psn - posted.first;
    if is_part_of_read(read, asked, skipped, mtu)
        && (!is_new || asked.dma_length == read.dma_length)
    {
        return Ok(());
    }
    let offset = skipped as u32 * mtu;
    Err(breach!(
        if is_new { Rule::WrongRequest } else { Rule::ReadResumedWrongly },
        "from PSN {psn} on, request {} is for va {:#x} r_key {:#x} dma_length {}",
        posted.id,
        read.va.wrapping_add(offset.into()),
        read.r_key,
        read.dma_length - offset
    ))
}

fn judge_place(posted: &Posted, psn: Psn, request: &Fields<'_>, mtu: u32) -> Judgement {
    let Posted { id, first, end, .. } = *posted;
    let opcode = request.opcode;
    let rule = match (psn == first, opcode.starts_message()) {
        (true, false) => Some(Rule::MissingFirst),
        (true, true) if opcode.operation() != Some(posted.work.operation()) => {
            Some(Rule::WrongRequest)
        }
        (false, _) if opcode.operation() != Some(posted.work.operation()) => {
            Some(Rule::Interleaved)
        }
        (false, true) => Some(Rule::MissingLast),
        _ if message::check_length(opcode, request.len(), mtu).is_err() => Some(Rule::WrongLength),
        _ if psn + 1 == end && !opcode.ends_message() => Some(Rule::MissingLast),
        _ if psn + 1 < end && opcode.ends_message() => Some(Rule::WrongRequest),
        _ => None,
    };
    let Some(rule) = rule else { return Ok(()) };
    let operation = posted.work.operation();
    let len = posted.work.data().len();
    let payload = if len == 0 { String::new() } else { format!(" of {len} bytes") };
    let place = psn - first + 1;
    Err(breach!(
        rule,
        "this should be packet {place} of {} of request {id}, which is a {operation:?}{payload}",
        end - first
    ))
}

fn judge_values(posted: &Posted, psn: Psn, request: &Fields<'_>, mtu: u32) -> Judgement {
    let id = posted.id;
    let data = posted.work.data();
    let mut right = Fields::new(request.opcode, request.psn);
    match posted.work {
        Work::Send { immediate, .. } => right.immediate = immediate,
        Work::SendWithInvalidate { r_key, .. } => right.invalidate = Some(r_key),
        Work::Write { va, r_key, immediate, .. } => {
            right.target = target(va, r_key, data.len() as u32);
            right.immediate = immediate;
        }
        Work::Read { va, r_key, len } | Work::Flush { va, r_key, len } => {
            right.target = target(va, r_key, len)
        }
        Work::CompareSwap { va, r_key, compare, swap } => {
            right = Fields {
                target: target(va, r_key, ATOMIC_SIZE),
                swap_or_add: swap,
                compare,
                ..right
            };
        }
        // Nobody looks at what a FETCH ADD has for comparing.
        Work::FetchAdd { va, r_key, add } => {
            right = Fields {
                target: target(va, r_key, ATOMIC_SIZE),
                swap_or_add: add,
                compare: request.compare,
                ..right
            };
        }
        Work::AtomicWrite { va, r_key, .. } => right.target = target(va, r_key, ATOMIC_SIZE),
    }

    let is_first = psn == posted.first;
    let is_last = psn + 1 == posted.end;
    let is_addressed = is_first && right.target.dma_length > 0;
    let values = [
        ("va", is_addressed, Some(request.target.va), Some(right.target.va)),
        ("r_key", is_addressed, Some(request.target.r_key.into()), Some(right.target.r_key.into())),
        (
            "dma_length",
            is_first,
            Some(request.target.dma_length.into()),
            Some(right.target.dma_length.into()),
        ),
        ("swap_or_add", true, Some(request.swap_or_add), Some(right.swap_or_add)),
        ("compare", true, Some(request.compare), Some(right.compare)),
        ("immediate", is_last, request.immediate.map(u64::from), right.immediate.map(u64::from)),
        (
            "key to invalidate",
            is_last,
            request.invalidate.map(u64::from),
            right.invalidate.map(u64::from),
        ),
    ];
    if let Some((name, _, found, right)) =
        values.into_iter().find(|(_, counts, found, right)| *counts && found != right)
    {
        let [found, right] =
            [found, right].map(|it| it.map_or("none".into(), |it| format!("{it:#x}")));
        let rule = if name == "dma_length" { Rule::WrongTotal } else { Rule::WrongRequest };
        return Err(breach!(rule, "its {name} is {found}, and request {id} has {right}"));
    }
    let offset = (psn - posted.first) as usize * mtu as usize;
    let own = data.chunks(mtu as usize).nth((psn - posted.first) as usize).unwrap_or_default();
    match (0..own.len().max(request.payload.len()))
        .find(|at| own.get(*at) != request.payload.get(*at))
    {
        Some(at) => Err(breach!(
            Rule::WrongRequest,
            "its payload differs from byte {} of request {id} on",
            offset + at
        )),
        None => Ok(()),
    }
}
