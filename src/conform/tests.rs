use std::fmt::Write;
use std::time::Duration;

use ibpack_testkit::assert_recorded;

use super::device::{Channel, Command, Event, Trouble};
use super::local::Local;
use super::*;
use crate::header::{Aeth, Bth, Opcode, Reth, Syndrome, psn};
use crate::packet::{Link, Packet, PacketMut};
use crate::rc::{Choice, Role, Status};
use crate::table::Accessor;

type Reply = Result<Vec<Event>, Trouble>;

/// Our own ends, behind something that sees and may change what passes.
struct Between<F> {
    model: Local<'static>,
    ask: F,
    abandoned: usize,
}

fn between<F: FnMut(&mut Local<'_>, &Command) -> Reply>(ask: F) -> Between<F> {
    Between { model: Local::model(&[]), ask, abandoned: 0 }
}

impl<F: FnMut(&mut Local<'_>, &Command) -> Reply> Channel for Between<F> {
    fn ask(&mut self, command: &Command) -> Reply {
        (self.ask)(&mut self.model, command)
    }

    fn abandon(&mut self) {
        self.abandoned += 1;
    }
}

fn suite(role: Role, cases: &[&str]) -> Suite {
    Suite { cases: cases.iter().map(|&it| it.into()).collect(), runs: 30, ..Suite::new(role) }
}

fn failure(suite: &Suite, channel: &mut dyn Channel) -> Failure {
    match suite.run_on(channel, &mut |_| false).unwrap().outcomes.remove(0).finding {
        Finding::Fail(failure) => *failure,
        other => panic!("{other:?}"),
    }
}

/// A case that stops bringing its situation about still passes every device, so nothing else would notice.
#[test]
fn no_case_changes_by_accident() {
    let mut table = String::from("role\tcase\tcommands\tcrc32\n");
    for role in [Role::Responder, Role::Requester] {
        let said = std::cell::RefCell::new(String::new());
        let mut device = between(|model, command| {
            writeln!(said.borrow_mut(), "{command}").unwrap();
            model.ask(command)
        });
        let mut record = |outcome: &Outcome| {
            let said = said.take();
            let count = said.lines().count();
            let crc = crc32fast::hash(said.as_bytes());
            writeln!(table, "{}\t{}\t{count}\t{crc:08x}", role.name(), outcome.case.name).is_ok()
        };
        let summary = Suite { runs: 60, ..Suite::new(role) }.run_on(&mut device, &mut record);
        assert!(summary.unwrap().outcomes.iter().all(|it| it.verdict() == "pass"));
        assert_eq!(device.abandoned, 0);
    }
    assert_recorded("conform-cases.tsv", &table);
}

/// What a fault does to one event, which it keeps if it returns true.
type Tamper = fn(&mut Event) -> bool;

fn header<H: crate::header::PacketHeader>(event: &Event) -> Option<H> {
    let Event::Packet(_, frame) = event else { return None };
    Packet::parse(Link::Ethernet, frame).ok()?.header().ok()
}

fn is(event: &Event, opcode: Opcode) -> bool {
    header(event).is_some_and(|bth: Bth| bth.opcode == opcode)
}

fn has_syndrome(event: &Event, is_it: fn(Syndrome) -> bool) -> bool {
    header(event).is_some_and(|aeth: Aeth| is_it(aeth.syndrome))
}

fn add_one<H: crate::header::PacketHeader>(event: &mut Event, field: Accessor<H, u32>) -> bool {
    if let Event::Packet(_, frame) = event
        && let Ok(header) = Packet::parse(Link::Ethernet, frame).unwrap().header::<H>()
    {
        let mut bytes = vec![0; H::SIZE];
        header.pack(&mut bytes).unwrap();
        let mut packet = PacketMut::parse(Link::Ethernet, frame).unwrap();
        packet.update(field, psn::add(field.get(&bytes).unwrap(), 1)).unwrap();
    }
    true
}

fn completed(event: &mut Event, change: fn(&mut crate::rc::Completion)) -> bool {
    if let Event::Complete(_, completion) = event {
        change(completion);
    }
    true
}

#[rustfmt::skip]
const FAULTS: &[(Role, &str, Tamper)] = &[
    (Role::Responder, "sends no sequence NAK", |it| !has_syndrome(it, |it| it == Syndrome(0x60))),
    (Role::Responder, "sends no RNR NAK", |it| !has_syndrome(it, |it| it.rnr_wait().is_some())),
    (Role::Responder, "sends no remote access NAK", |it| !has_syndrome(it, |it| it == Syndrome(0x62))),
    (Role::Responder, "sends no middle of a READ", |it| !is(it, Opcode::RC_RDMA_READ_RESPONSE_MIDDLE)),
    (Role::Responder, "counts an atomic twice", |it| !is(it, Opcode::RC_ATOMIC_ACKNOWLEDGE) || add_one(it, Aeth::msn)),
    (Role::Responder, "loses the immediate", |it| completed(it, |it| it.immediate = None)),
    (Role::Responder, "fills one MTU of a buffer", |it| completed(it, |it| it.data.truncate(256))),
    (Role::Requester, "sends no middle of a SEND", |it| !is(it, Opcode::RC_SEND_MIDDLE)),
    (Role::Requester, "has the wrong key for a long WRITE", |it| !is(it, Opcode::RC_RDMA_WRITE_FIRST) || add_one(it, Reth::r_key)),
    (Role::Requester, "skips a PSN before an atomic", |it| !is(it, Opcode::RC_FETCH_ADD) || add_one(it, Bth::psn)),
    (Role::Requester, "keeps one MTU of a READ", |it| completed(it, |it| it.data.truncate(256))),
    (Role::Requester, "reports no failure", |it| completed(it, |it| it.status = Status::SUCCESS)),
];

fn tampering(tamper: Tamper) -> impl Channel {
    between(move |model, command| {
        let mut events = model.ask(command)?;
        events.retain_mut(tamper);
        Ok(events)
    })
}

#[test]
fn each_fault_is_found_shrunk_and_explained() {
    let mut text = String::new();
    for &(role, fault, tamper) in FAULTS {
        let suite = Suite { runs: 200, ..suite(role, &["random"]) };
        let summary = suite.run_on(&mut tampering(tamper), &mut |_| true).unwrap();
        let Finding::Fail(failure) = &summary.outcomes[0].finding else { panic!("{fault}") };
        assert!(failure.rule.is_some() && !summary.is_success(), "{fault}");
        let packets = failure.packets();
        let outcome = &summary.outcomes[0];
        let role = role.name();
        writeln!(text, "A {role} that {fault}, in {packets} packets:\n{outcome}\n{summary}\n")
            .unwrap();
    }
    assert_recorded("conform-failures.txt", &text);
}

#[test]
fn a_known_failure_of_a_random_run_is_not_shrunk() {
    let (role, _, tamper) = FAULTS[0];
    let new = failure(&suite(role, &["random"]), &mut tampering(tamper));
    let again = Suite { seed: new.seed.unwrap(), runs: 1, ..suite(role, &["random"]) };
    assert_eq!(failure(&again, &mut tampering(tamper)).to_string(), new.to_string());
    let known = Suite { known: vec!["random".into()], ..again };
    assert!(failure(&known, &mut tampering(tamper)).packets() > new.packets());
}

#[test]
fn without_runs_the_random_cases_are_left_out() {
    for (runs, is_there) in [(0, false), (1, true)] {
        let cases = Suite { runs, ..Suite::new(Role::Requester) }.chosen().unwrap();
        assert_eq!(cases.iter().any(|case| case.name == "random"), is_there);
    }
}

#[test]
fn the_model_takes_the_choices_that_it_is_given() {
    for (choices, has_credits) in [(&[][..], false), (&[Choice::GiveCredits], true)] {
        let mut syndromes = Vec::new();
        let mut device = between(|model, command| {
            let events = model.ask(command)?;
            syndromes.extend(events.iter().filter_map(header).map(|aeth: Aeth| aeth.syndrome));
            Ok(events)
        });
        device.model = Local::model(choices);
        suite(Role::Responder, &["send"]).run_on(&mut device, &mut |_| true).unwrap();
        drop(device);
        assert_eq!(syndromes.iter().any(|it| *it != Syndrome::ACK), has_credits);
    }
}

#[test]
fn a_device_is_started_afresh_after_trouble_and_not_after_a_breach() {
    let send = suite(Role::Responder, &["send"]);
    let mut silent = between(|model, command| match command {
        Command::Packet(_) => model.ask(&Command::Wait(Duration::ZERO)),
        _ => model.ask(command),
    });
    assert!(failure(&send, &mut silent).rule.is_some());
    assert_eq!(silent.abandoned, 0);

    let mut crashing = between(|model, command| match command {
        Command::Packet(_) => Err(Trouble::new("it crashed")),
        _ => model.ask(command),
    });
    assert_eq!(failure(&send, &mut crashing).message, "it crashed");
    assert_eq!(crashing.abandoned, 1);
}

#[test]
fn a_run_is_limited_in_bytes_and_in_real_time() {
    let send = suite(Role::Requester, &["send"]);
    let mut flooding = between(|model, command| {
        let mut events = model.ask(command)?;
        for event in &mut events {
            if let Event::Packet(_, frame) = event {
                frame.resize((32 << 20) + 1, 0);
            }
        }
        Ok(events)
    });
    assert!(failure(&send, &mut flooding).message.starts_with("it floods"));

    let mut slow = between(|model, command| {
        std::thread::sleep(Duration::from_millis(2));
        model.ask(command)
    });
    let hurried = Suite { longest_run: Duration::from_millis(1), ..send };
    assert_eq!(failure(&hurried, &mut slow).message, "the run takes too long by the real clock");
}

#[test]
fn a_responder_has_to_show_its_memory() {
    let mut shy = tampering(|event| !matches!(event, Event::Memory(_)));
    let failure = failure(&suite(Role::Responder, &["send"]), &mut shy);
    assert_eq!(failure.message, "a responder has to answer `end` with its `memory`");
}

#[test]
fn atomics_are_aligned_although_the_memory_is_not() {
    let mut counts = [0, 0];
    let mut device = between(|model, command| {
        if let Command::Packet(frame) = command
            && let Ok(atomic) =
                Packet::parse(Link::Ethernet, frame).unwrap().header::<crate::header::AtomicEth>()
        {
            counts[usize::from(atomic.va.is_multiple_of(8))] += 1;
        }
        model.ask(command)
    });
    let mut suite = suite(Role::Responder, &["random"]);
    suite.config.va = 0x1003;
    assert!(suite.run_on(&mut device, &mut |_| true).unwrap().is_success());
    drop(device);
    assert!(counts[1] > 4 * counts[0], "{counts:?}");
}
