//! Our two ends against the rules, whatever packets they are given.

use std::time::Duration;

use arbitrary::{Result, Unstructured};
use ibpack::conform::Suite;
use ibpack::header::{
    Aeth, AtomicEth, Bth, Framing, Ieth, Mtu, Opcode, Reth, Syndrome, Transport, psn,
};
use ibpack::packet::{Builder, Envelope, Packet};
use ibpack::rc::{Choice, Config, End, Requester, Responder, Role, Rules, Work};

const MTU: usize = 256;

pub fn all(data: &[u8]) {
    let u = &mut Unstructured::new(data);
    let _ = match u.int_in_range(0..=4) {
        Ok(0) => a_random_run_passes(u),
        Ok(1 | 2) => any_packets(Role::Requester, u),
        _ => any_packets(Role::Responder, u),
    };
}

fn choices(u: &mut Unstructured<'_>) -> Result<Vec<Choice>> {
    let bits: u16 = u.arbitrary()?;
    Ok((0..)
        .zip(Choice::ALL)
        .filter(|(bit, _)| bits >> bit & 1 == 1)
        .map(|(_, choice)| *choice)
        .collect())
}

fn a_random_run_passes(u: &mut Unstructured<'_>) -> Result<()> {
    let choices = choices(u)?;
    let window = *u.choose(&[64, 1, 3])?;
    let own = |config: &Config| {
        let mut config = config.clone();
        config.choices.clone_from(&choices);
        config.window = window;
        config
    };
    match u.arbitrary()? {
        true => Suite::new(Role::Requester).fuzz(u, |config| Requester::new(&own(config)).ok()),
        false => Suite::new(Role::Responder).fuzz(u, |config| Responder::new(&own(config)).ok()),
    }
    Ok(())
}

/// Our end breaks no rule. The rules are also shown the same packets as if some other end had sent them, which they
/// may judge in any way but a panic.
fn any_packets(role: Role, u: &mut Unstructured<'_>) -> Result<()> {
    let mut config = Config::new(Envelope::new(*u.choose(Framing::ALL)?));
    config.transport = *u.choose(&[Transport::RC, Transport::RC, Transport::UC])?;
    config.first_psn = *u.choose(&[0xff_fffe, 0, 0x7f_ffff])?;
    config.mtu = Mtu::MTU_256;
    config.memory_len = 4 * MTU;
    config.rd_atomic = u.int_in_range(1..=3)?;
    config.retry = u.int_in_range(0..=7)?;
    config.rnr_retry = u.int_in_range(0..=7)?;
    config.window = u.int_in_range(1..=8)?;
    config.latency = Duration::from_micros(*u.choose(&[0, 50])?);
    config.choices = choices(u)?;
    let link = config.envelope.framing().into();
    let mut requester = Requester::new(&config).unwrap();
    let mut responder = Responder::new(&config).unwrap();
    let mut rules = Rules::new(&config, role).unwrap();
    let mut of_peer = Rules::new(&config, role.peer()).unwrap();
    let mut now = Duration::ZERO;
    let mut near = config.first_psn;
    let mut story = Vec::new();

    for id in 0..40 {
        let end: &mut dyn End =
            if role == Role::Requester { &mut requester } else { &mut responder };
        match u.int_in_range(0..=7)? {
            0 => {
                let later = now + Duration::from_micros(*u.choose(&[10, 700, 5000])?);
                now = end.poll_timeout().map_or(later, |due| due.min(later));
                end.handle_timeout(now);
                story.push(format!("{now:?}"));
            }
            1 if role == Role::Responder => {
                let len = u.int_in_range(0..=3)? * 200;
                responder.post_receive(id, len);
                rules.post_receive(id, len);
                story.push(format!("receive {len}"));
            }
            1 | 2 if role == Role::Requester => {
                let work = any_work(u)?;
                story.push(format!("post {:?}", work.operation()));
                assert_eq!(
                    requester.post(id, work.clone()).is_ok(),
                    rules.post(now, id, work).is_ok()
                );
            }
            _ => {
                let frame = any_frame(&config, role.peer(), &mut near, u)?;
                let Ok(packet) = Packet::parse(link, &frame) else { continue };
                story.push(format!("> {} {}", ibpack::named::summary(&packet), packet.verify()));
                rules.receives(now, &packet);
                end.handle_packet(now, &packet);
                let _ = of_peer.sends(now, &packet);
            }
        }
        let end: &mut dyn End =
            if role == Role::Requester { &mut requester } else { &mut responder };
        let mut judged = Ok(());
        while let Some(frame) = end.poll_transmit(now) {
            let packet = Packet::parse(link, frame).unwrap();
            story.push(format!("< {}", ibpack::named::summary(&packet)));
            judged = judged.and_then(|()| rules.sends(now, &packet));
            of_peer.receives(now, &packet);
        }
        while let Some(completion) =
            requester.poll_completion().or_else(|| responder.poll_completion())
        {
            story.push(format!("done {} {}", completion.id, completion.status));
            judged = judged.and_then(|()| rules.completes(now, &completion));
            let _ = of_peer.completes(now, &completion);
        }
        judged = judged.and_then(|()| rules.waits(now));
        if role == Role::Responder {
            judged = judged.and_then(|()| rules.ends(responder.memory()));
        }
        if let Err(breach) = judged {
            let Config { rd_atomic, retry, rnr_retry, window, latency, choices, .. } = config;
            panic!(
                "{breach}\n{rd_atomic} {retry} {rnr_retry} {window} {latency:?} {choices:?}\n{}",
                story.join("\n")
            );
        }
        if u.is_empty() {
            break;
        }
    }
    Ok(())
}

fn any_len(u: &mut Unstructured<'_>) -> Result<usize> {
    u.choose(&[4, 0, MTU, MTU, MTU + 4, 2 * MTU, 2 * MTU + 4, 8]).copied()
}

fn any_work(u: &mut Unstructured<'_>) -> Result<Work> {
    let (va, r_key) = u.arbitrary::<(u8, u8)>().map(|(va, key)| (va.into(), key.into()))?;
    let len = any_len(u)?;
    Ok(match u.int_in_range(0..=6)? {
        0 => Work::Send { data: vec![1; len].into(), immediate: u.arbitrary()? },
        1 => Work::Write { va, r_key, data: vec![2; len].into(), immediate: u.arbitrary()? },
        2 | 3 => Work::Read { va, r_key, len: len as u32 },
        4 => Work::FetchAdd { va, r_key, add: 1 },
        5 => Work::Flush { va, r_key, len: len as u32 },
        _ => Work::AtomicWrite { va, r_key, data: [3; 8] },
    })
}

/// A packet that is likely enough to make sense for a connection to get somewhere.
fn any_frame(
    config: &Config,
    from: Role,
    near: &mut u32,
    u: &mut Unstructured<'_>,
) -> Result<Vec<u8>> {
    let is_of_role = |it: &Opcode| {
        it.transport() == config.transport && it.is_response() == (from == Role::Responder)
    };
    let mut opcodes = Vec::from_iter(Opcode::defined().filter(is_of_role));
    opcodes.push(if from == Role::Responder {
        Opcode::RC_ACKNOWLEDGE
    } else {
        Opcode(u.arbitrary()?)
    });
    let opcode = *u.choose(&opcodes)?;
    *near = psn::add(*near, *u.choose(&[0, 0, 1, 1, 1, 2, u32::MAX, u32::MAX - 1])?);
    let number = if u.ratio(1, 30)? { u.int_in_range(0..=0xff_ffff)? } else { *near };
    let (envelope, qp) = match from {
        Role::Requester => (config.envelope, config.responder_qp),
        Role::Responder => (config.envelope.reply(), config.requester_qp),
    };
    let bth = Bth { ack_req: u.arbitrary()?, ..Bth::new(opcode, qp, number) };
    let mut builder = Builder::new(&envelope, bth).unwrap().with_defaults().allow_any_payload();

    let mut len =
        if opcode.ends_message() { any_len(u)? } else { *u.choose(&[MTU, MTU, MTU, MTU, 4])? };
    if let ibpack::header::PayloadRule::Exactly(exactly) = opcode.payload() {
        len = usize::from(exactly) + if u.ratio(1, 30)? { 4 } else { 0 };
    }
    let va = if u.ratio(1, 20)? {
        u.arbitrary()?
    } else {
        config.va + *u.choose(&[0, 8, 256, 512, 1020])?
    };
    let r_key = config.r_key ^ u32::from(u.ratio(1, 30)?);
    let dma_length = match u.int_in_range(0..=19)? {
        0 => u.arbitrary()?,
        _ if opcode.ends_message() && len > 0 => len as u32,
        _ => any_len(u)? as u32,
    };
    let syndrome =
        Syndrome(*u.choose(&[
            0x1f, 0x1f, 0x1f, 0x1f, 0x1f, 0x00, 0x60, 0x60, 0x21, 0x2c, 0x62, 0x64, 0x40,
        ])?);
    let (swap_or_add, compare) =
        u.arbitrary::<(u8, bool)>().map(|(value, compare)| (value.into(), compare.into()))?;
    builder = builder.with(Reth { va, r_key, dma_length, ..Default::default() }).unwrap_or(builder);
    builder = builder
        .with(AtomicEth { va, r_key, swap_or_add, compare, ..Default::default() })
        .unwrap_or(builder);
    builder = builder.with(Ieth { r_key, ..Default::default() }).unwrap_or(builder);
    builder = builder.with(Aeth { syndrome, ..Default::default() }).unwrap_or(builder);
    let mut frame = builder.to_vec(&vec![u.arbitrary()?; len]).unwrap();
    if u.ratio(1, 30)? {
        *u.choose_index(frame.len()).map(|at| &mut frame[at])? ^= 1;
    }
    Ok(frame)
}
