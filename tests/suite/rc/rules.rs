//! Each rule fires, and what is legal passes.

use std::collections::BTreeSet;
use std::time::Duration;

use ibpack::packet::{Link, Packet};
use ibpack::rc::{Breach, Config, Role, Rule, Rules};

use super::script::{Step, config, steps};
use crate::support::testdata;

/// The rule that the script breaks, which has to be at its last step, or else at its end with this memory.
#[track_caller]
pub fn judge(config: &Config, role: Role, script: &str, memory: Option<&[u8]>) -> Option<Rule> {
    breach(config, role, script, memory).map(|breach| breach.rule)
}

#[track_caller]
fn breach(config: &Config, role: Role, script: &str, memory: Option<&[u8]>) -> Option<Breach> {
    let mut rules = Rules::new(config, role).unwrap();
    let mut now = Duration::ZERO;
    let steps = steps(config, role, script);
    let last = steps.len() - 1;
    for (index, step) in steps.into_iter().enumerate() {
        let mut judged = Ok(());
        match step {
            Step::Given(frame) => {
                rules.receives(now, &Packet::parse(Link::Ethernet, &frame).unwrap())
            }
            Step::Sent(frame) => {
                judged = rules.sends(now, &Packet::parse(Link::Ethernet, &frame).unwrap())
            }
            Step::Post(id, work) => rules.post(now, id, work).unwrap(),
            Step::Receive(id, len) => rules.post_receive(id, len),
            Step::Done(completion) => judged = rules.completes(now, &completion),
            Step::Wait(wait) => {
                now += wait;
                judged = rules.waits(now);
            }
        }
        if let Err(breach) = judged {
            assert_eq!(index, last, "{breach}\nin {script}");
            assert!(breach.rule.binds(role) && rules.exercised().count() > 0);
            return Some(breach);
        }
    }
    rules.ends(memory?).err()
}

const ONE: &str = "post 1 send; < SEND_ONLY 0";
const TWO: &str = "post 1 send; post 2 send; < SEND_ONLY 0; < SEND_ONLY 1";
const READ: &str = "post 1 read len=300; < READ 0 total=300";

#[rustfmt::skip]
const REQUESTER: &[(&str, &str, Option<Rule>)] = &[
    ("post 1 send", "< SEND_ONLY 0 icrc=00000000", Some(Rule::BadPacket)),
    ("post 1 send", "< ACK 0", Some(Rule::BadPacket)),
    ("post 1 send", "< SEND_ONLY 0 bth.dest_qp=0x12", Some(Rule::WrongDestination)),
    ("post 1 send", "< SEND_ONLY 0 bth.p_key=1", Some(Rule::WrongDestination)),
    ("post 1 send", "< SEND_ONLY 0 ipv4.dst=192.0.2.9", Some(Rule::WrongDestination)),
    ("post 1 send", "< SEND_ONLY 0 eth.dmac=02:00:00:00:00:09", Some(Rule::WrongDestination)),
    ("post 1 send len=300", "< SEND_MIDDLE 0 len=256", Some(Rule::MissingFirst)),
    ("post 1 send len=300; < SEND_FIRST 0 len=256", "< SEND_ONLY 1 len=44", Some(Rule::MissingLast)),
    ("post 1 send len=512; < SEND_FIRST 0 len=256", "< SEND_MIDDLE 1 len=256", Some(Rule::MissingLast)),
    ("post 1 send len=300; < SEND_FIRST 0 len=256", "< WRITE_LAST 1 len=44", Some(Rule::Interleaved)),
    ("post 1 send len=300", "< SEND_FIRST 0 len=252", Some(Rule::WrongLength)),
    ("post 1 write len=300", "< WRITE_FIRST 0 total=256 len=256", Some(Rule::WrongTotal)),
    ("post 1 send len=1", "< SEND_ONLY 0 data=08", Some(Rule::WrongRequest)),
    ("post 1 send len=300", "< SEND_ONLY 0 len=256", Some(Rule::WrongRequest)),
    ("post 1 send imm=0", "< SEND_ONLY 0", Some(Rule::WrongRequest)),
    ("post 1 write len=1", "< WRITE_ONLY 0 va=0x1001 len=1", Some(Rule::WrongRequest)),
    ("post 1 write len=1", "< WRITE_ONLY 0 key=1 len=1", Some(Rule::WrongRequest)),
    ("post 1 add value=1", "< FETCH_ADD 0 value=2", Some(Rule::WrongRequest)),
    ("post 1 swap compare=1", "< COMPARE_SWAP 0", Some(Rule::WrongRequest)),
    ("post 1 read len=300", "< READ 0 total=256", Some(Rule::WrongRequest)),
    (ONE, "< SEND_ONLY 1", Some(Rule::WrongRequest)),
    ("post 1 send", "< SEND_ONLY 1", Some(Rule::SkippedPsn)),
    (READ, "post 2 send; < SEND_ONLY 1", Some(Rule::PsnReused)),
    (ONE, "wait 1000; < SEND_ONLY 0 len=1", Some(Rule::PsnReused)),
    (READ, "> DATA_FIRST 0 len=256; wait 1000; < READ 1 total=44", Some(Rule::ReadResumedWrongly)),
    (READ, "> DATA_FIRST 0 len=256; wait 1000; < READ 1 va=0x1100 total=45", Some(Rule::ReadResumedWrongly)),
    (READ, "wait 1000; < READ 0 total=0", Some(Rule::ReadResumedWrongly)),
    (READ, "wait 1000; < READ 0 key=1 total=300", Some(Rule::ReadResumedWrongly)),
    (TWO, "wait 1000; < SEND_ONLY 1", Some(Rule::WrongResendPoint)),
    (TWO, "> ACK 1 nak=0x60; < SEND_ONLY 0", Some(Rule::WrongResendPoint)),
    (TWO, "post 3 send; > ACK 0 nak=0x60; < SEND_ONLY 0; < SEND_ONLY 2", Some(Rule::WrongResendPoint)),
    (ONE, "wait 899; < SEND_ONLY 0", Some(Rule::NeedlessResend)),
    (ONE, "> ACK 0 nak=0x60; < SEND_ONLY 0; < SEND_ONLY 0", Some(Rule::NeedlessResend)),
    (ONE, "> ACK 0 nak=0x60; wait 251", Some(Rule::NakIgnored)),
    (ONE, "> ACK 0 nak=0x2c; wait 575; < SEND_ONLY 0", Some(Rule::RnrWaitIgnored)),
    (ONE, "> ACK 0 nak=0x20; wait 1000; < SEND_ONLY 0", Some(Rule::RnrWaitIgnored)),
    (TWO, "> ACK 0 nak=0x2c; > ACK 0 nak=0x60; < SEND_ONLY 0", Some(Rule::RnrWaitIgnored)),
    ("post 1 send", "wait 251", Some(Rule::Stalled)),
    (ONE, "wait 4001", Some(Rule::Stalled)),
    ("post 1 add; post 2 add; post 3 add; < FETCH_ADD 0; < FETCH_ADD 1", "< FETCH_ADD 2", Some(Rule::TooManyReads)),
    (ONE, "wait 1000; < SEND_ONLY 0; wait 1000; < SEND_ONLY 0", Some(Rule::TooManyRetries)),
    (ONE, "> ACK 0 nak=0x21; wait 10; < SEND_ONLY 0; > ACK 0 nak=0x21; wait 10; < SEND_ONLY 0", Some(Rule::TooManyRetries)),
    (ONE, "wait 1000; done 1 status=12", Some(Rule::NeedlessFailure)),
    (ONE, "> ACK 0 nak=0x21; done 1 status=13", Some(Rule::NeedlessFailure)),
    (ONE, "> ACK 0 nak=0x62; done 1 status=9", Some(Rule::NeedlessFailure)),
    (TWO, "> ACK 1 nak=0x62; done 1 status=10", Some(Rule::NeedlessFailure)),
    (ONE, "> ACK 0; done 1 status=12", Some(Rule::NeedlessFailure)),
    (ONE, "done 1 status=10", Some(Rule::NeedlessFailure)),
    (ONE, "done 1", Some(Rule::EarlyCompletion)),
    (ONE, "> ACK 0 icrc=00000000; done 1", Some(Rule::EarlyCompletion)),
    (ONE, "> ACK 1; done 1", Some(Rule::EarlyCompletion)),
    (READ, "post 2 send; < SEND_ONLY 2; > ACK 2; done 1 len=300", Some(Rule::EarlyCompletion)),
    (TWO, "> ACK 1; done 2", Some(Rule::WrongCompletion)),
    (ONE, "> ACK 0; done 1; done 1", Some(Rule::WrongCompletion)),
    ("post 1 add; < FETCH_ADD 0; > OLD 0 old=1", "done 1 data=0000000000000001", Some(Rule::WrongCompletion)),
    ("post 1 read len=1; < READ 0 total=1; > DATA_ONLY 0 len=1", "done 1 len=4", Some(Rule::WrongCompletion)),
    (READ, "> DATA_FIRST 0 len=256; > DATA_LAST 1 len=44; done 1 len=299", Some(Rule::WrongCompletion)),
    (ONE, "> ACK 0; wait 251", Some(Rule::MissingCompletion)),
    (TWO, "> ACK 0 nak=0x62; done 1 status=10; wait 251", Some(Rule::MissingCompletion)),
    (TWO, "> ACK 0 nak=0x62; done 1 status=10; done 2", Some(Rule::ActiveAfterFailure)),
    (ONE, "post 2 send; > ACK 0 nak=0x62; < SEND_ONLY 1", Some(Rule::ActiveAfterFailure)),

    (ONE, "wait 900; < SEND_ONLY 0; wait 4000; done 1 status=12", None),
    (ONE, "> ACK 0 nak=0x2c; wait 576; < SEND_ONLY 0", None),
    ("post 1 send len=300; < SEND_FIRST 0 len=256; < SEND_LAST 1 len=44", "> ACK 1 nak=0x60; < SEND_FIRST 0 len=256", None),
    (READ, "> DATA_LAST 1 len=44; < READ 0 total=256; > DATA_ONLY 0 len=256; done 1 len=300", None),
    (READ, "> DATA_FIRST 0 len=256; wait 1000; < READ 0 total=300; > DATA_LAST 1 len=44; wait 1000", None),
    (READ, "post 2 send; < SEND_ONLY 2; > ACK 0 nak=0x60; > DATA_MIDDLE 0 len=256; > DATA_LAST 1 len=44; done 1 len=300; wait 251", None),
    ("post 1 write; post 2 add", "< WRITE_ONLY 0 va=0 key=0; < FETCH_ADD 1 compare=9", None),
];

const WROTE: &str = "> WRITE_ONLY 0 len=4";

#[rustfmt::skip]
const RESPONDER: &[(&str, &str, Option<Rule>)] = &[
    (WROTE, "< ACK 0 msn=1 nak=0x40", Some(Rule::BadPacket)),
    (WROTE, "< ACK 0 msn=1 bth.dest_qp=0x11", Some(Rule::WrongDestination)),
    (WROTE, "< ACK 1 msn=1", Some(Rule::FalseAck)),
    (WROTE, "< ACK 0xfffffe msn=1", Some(Rule::FalseAck)),
    (WROTE, "< ACK 0 msn=1; > WRITE_ONLY 0 len=4 ask icrc=00000000; < ACK 0 msn=1", Some(Rule::FalseAck)),
    ("> WRITE_ONLY 0 ask", "wait 1001", Some(Rule::MissingAck)),
    ("> WRITE_ONLY 0 ask; > WRITE_ONLY 1 ask; < ACK 0 msn=1", "wait 1001", Some(Rule::MissingAck)),
    (WROTE, "> WRITE_ONLY 0 len=4 ask; wait 1001", Some(Rule::DuplicateIgnored)),
    ("> FETCH_ADD 0; < OLD 0 msn=1; > FETCH_ADD 1; < OLD 1 msn=2", "> FETCH_ADD 0; wait 1001", Some(Rule::DuplicateIgnored)),
    ("> FETCH_ADD 0; < OLD 0 msn=1", "> FETCH_ADD 0 key=1; wait 1001", Some(Rule::DuplicateIgnored)),
    ("> READ 0", "wait 1001", Some(Rule::MissingAnswer)),
    ("> READ 0; > WRITE_ONLY 1 ask", "< ACK 1 msn=2", Some(Rule::MissingAnswer)),
    (WROTE, "< DATA_ONLY 0 msn=1", Some(Rule::FalseAnswer)),
    (WROTE, "> READ 1 total=4; < DATA_ONLY 1 msn=2 len=3", Some(Rule::FalseAnswer)),
    (WROTE, "> READ 1 total=4; < DATA_LAST 1 msn=2 len=4", Some(Rule::FalseAnswer)),
    ("> READ 0 total=256; > READ 0 total=256", "< DATA_FIRST 0 msn=1 len=256", Some(Rule::FalseAnswer)),
    (WROTE, "> READ 1 total=4; < DATA_ONLY 1 msn=2 data=07070700", Some(Rule::WrongReadData)),
    ("> FETCH_ADD 0 value=1; < OLD 0 msn=1", "> FETCH_ADD 0 value=1; < OLD 0 msn=1 old=1", Some(Rule::WrongAtomicResult)),
    (WROTE, "< ACK 0 msn=0", Some(Rule::WrongMsn)),
    (WROTE, "> WRITE_ONLY 0 len=4; < ACK 0 msn=2", Some(Rule::WrongMsn)),
    ("> WRITE_ONLY 1", "wait 1001", Some(Rule::MissingSequenceNak)),
    ("> WRITE_ONLY 1", "< ACK 1 nak=0x60", Some(Rule::MissingSequenceNak)),
    ("> WRITE_ONLY 1; < ACK 0 nak=0x60", "> WRITE_ONLY 2; < ACK 0 nak=0x60", Some(Rule::FalseSequenceNak)),
    ("> SEND_ONLY 0", "< ACK 0 msn=1", Some(Rule::MissingRnrNak)),
    ("> SEND_ONLY 0", "< ACK 0 nak=0x21", Some(Rule::FalseRnrNak)),
    (WROTE, "< ACK 0 nak=0x2c", Some(Rule::FalseRnrNak)),
    ("> FETCH_ADD 0 va=0x1004", "< OLD 0 msn=1", Some(Rule::InvalidRequestTaken)),
    ("receive 1 len=3; > SEND_ONLY 0 len=4", "done 1 len=3", Some(Rule::InvalidRequestTaken)),
    ("> READ 0 va=0x1400 total=1", "< ACK 0 nak=0x61", Some(Rule::AccessNotRefused)),
    ("> WRITE_ONLY 0 key=1", "< ACK 0 nak=0x62", Some(Rule::FalseRefusal)),
    ("> SEND_ONLY 0 bth.opcode=0x18; > WRITE_ONLY 0 ask; < ACK 0 msn=1", "< ACK 0 nak=0x61", Some(Rule::FalseRefusal)),
    (WROTE, "wait 1", Some(Rule::WrongMemory)),
    ("receive 1; receive 2; > SEND_ONLY 0", "done 2", Some(Rule::WrongCompletion)),
    ("receive 1; > SEND_ONLY 0", "done 1 imm=0", Some(Rule::WrongCompletion)),
    ("receive 1 len=4; > SEND_ONLY 0 len=1", "done 1 len=4", Some(Rule::WrongCompletion)),
    ("receive 1 len=4; > SEND_ONLY 0 len=1", "done 1 data=08", Some(Rule::WrongCompletion)),
    ("receive 1 len=4; > SEND_ONLY 0 len=1", "done 1 len=1 wrote=0", Some(Rule::WrongCompletion)),
    ("receive 1", "done 1 status=5", Some(Rule::WrongCompletion)),
    ("receive 1; > SEND_ONLY 0", "wait 1001", Some(Rule::MissingCompletion)),
    ("> READ 0 key=1 total=1; < ACK 0 nak=0x62", "> WRITE_ONLY 0 ask; < ACK 0 msn=1", Some(Rule::ActiveAfterFailure)),

    ("> WRITE_ONLY 0 ask; > WRITE_ONLY 1 ask; > READ 2", "wait 1000; < DATA_ONLY 2 msn=3; wait 5000", None),
    ("> FETCH_ADD 0; < OLD 0 msn=1; > READ 1; < DATA_ONLY 1 msn=2; > READ 2; < DATA_ONLY 2 msn=3", "> FETCH_ADD 0; wait 5000", None),
    ("> READ 0 total=2; > WRITE_ONLY 1 len=4; > WRITE_ONLY 2 data=00000000", "< DATA_ONLY 0 msn=1 data=0700", None),
    ("> WRITE_FIRST 0 total=256 len=256; > WRITE_LAST 1 len=4", "< ACK 0 nak=0x61", None),
    ("> SEND_ONLY 0 bth.opcode=0x18; > WRITE_ONLY 0 len=4 ask", "< ACK 0 nak=0x61", None),
    ("> WRITE_ONLY 0; > WRITE_ONLY 2; < ACK 1 msn=1 nak=0x60; > WRITE_ONLY 0", "> WRITE_ONLY 2; < ACK 1 msn=1 nak=0x60", None),
    ("> WRITE_ONLY 1; > WRITE_ONLY 0; > WRITE_ONLY 1", "wait 5000", None),
    ("receive 1; > WRITE_ONLY_WITH_IMMEDIATE 0 data=00 imm=5", "done 1 imm=5 wrote=0", None),
    ("> WRITE_ONLY 0", "> READ 0 total=4; < ACK 0 nak=0x61 msn=1", None),
    ("> WRITE_FIRST 0 total=256 len=256 ask", "< ACK 0 nak=0x61; wait 5000", None),
    ("> READ 0; > READ 1; > READ 0", "< DATA_ONLY 0 msn=2; wait 5000", None),
];

#[test]
fn each_rule_fires_and_what_is_legal_passes() {
    let mut details = String::new();
    for (role, scripts, memory) in
        [(Role::Requester, REQUESTER, None), (Role::Responder, RESPONDER, Some(&[0; 1024][..]))]
    {
        for (start, rest, rule) in scripts {
            let script = format!("{start}; {rest}");
            let breach = breach(&config(), role, &script, memory);
            assert_eq!(breach.as_ref().map(|it| it.rule), *rule, "{script}");
            details.extend(breach.map(|it| format!("{script}\n    {}\n", it.detail)));
        }
        let fired = BTreeSet::from_iter(scripts.iter().filter_map(|it| it.2));
        assert!(fired.iter().eq(Rule::ALL.iter().filter(|rule| rule.binds(role))));
    }
    ibpack_testkit::assert_recorded("breaches.txt", &details);
}

#[test]
fn what_crosses_a_response_within_the_latency_is_no_fault() {
    let mut config = config();
    config.latency = Duration::from_micros(50);
    for (wait, rule) in [(50, None), (51, Some(Rule::WrongResendPoint))] {
        let script = format!("{ONE}; wait 1000; > ACK 0; wait {wait}; < SEND_ONLY 0");
        assert_eq!(judge(&config, Role::Requester, &script, None), rule);
    }
    // A completion shows that a response out of place was taken, and counts from then.
    for (wait, rule) in [(50, None), (51, Some(Rule::WrongResendPoint))] {
        let taken = "> DATA_MIDDLE 0 len=256; > DATA_LAST 1 len=44; wait 200; done 1 len=300";
        let script = format!("{READ}; {taken}; wait {wait}; < READ 0 total=300");
        assert_eq!(judge(&config, Role::Requester, &script, None), rule);
    }
    // Crossing an RNR NAK is no reason to send.
    assert_eq!(
        judge(&config, Role::Requester, &format!("{ONE}; > ACK 0 nak=0x2c; < SEND_ONLY 0"), None),
        Some(Rule::RnrWaitIgnored)
    );
}

#[test]
fn the_manual_has_each_rule_and_each_choice() {
    let page = std::fs::read_to_string(testdata("../docs/transport.md")).unwrap();
    for rule in Rule::ALL {
        assert!(
            page.contains(&format!("| `{rule}` | {} | `{}` |", rule.sentence(), rule.source())),
            "{rule}"
        );
    }
    assert!(
        ibpack::rc::Choice::ALL
            .iter()
            .all(|choice| page.contains(&format!("| `{}` |", choice.name())))
    );
}

#[test]
fn a_resend_that_crosses_an_answer_is_not_held_against_the_requester() {
    let mut config = config();
    config.latency = Duration::from_micros(50);
    config.rnr_retry = 7;
    let crossed = format!(
        "{TWO}; > ACK 0 nak=0x60; > ACK 0 nak=0x2c; wait 50; < SEND_ONLY 0; < SEND_ONLY 1; wait 100"
    );
    let read = "< READ 0 total=4";
    let answer = "> DATA_ONLY 0 len=4";
    for (script, expected) in [
        // The wait that the first RNR NAK began is not begun anew, and an ACK ends it.
        (format!("{crossed}; > ACK 0 nak=0x2c; wait 500; < SEND_ONLY 0"), None),
        (format!("{crossed}; > ACK 1 nak=0x60; wait 60; < SEND_ONLY 1"), None),
        (
            format!("{crossed}; > ACK 0 nak=0x2c; wait 300; < SEND_ONLY 0"),
            Some(Rule::RnrWaitIgnored),
        ),
        // Going back for a skipped answer uses up no retry of the next request.
        (
            format!(
                "post 1 read len=4; post 2 send; {read}; < SEND_ONLY 1; > ACK 1; {answer}; > ACK 1; wait 50; {read}; \
                 < SEND_ONLY 1; done 1 len=4; done 2; post 3 send; < SEND_ONLY 2; wait 1000; < SEND_ONLY 2"
            ),
            None,
        ),
    ] {
        assert_eq!(judge(&config, Role::Requester, &script, None), expected, "{script}");
    }
}

#[test]
fn a_request_that_may_be_invalid_and_lacks_access_draws_either_nak() {
    let mut config = config();
    config.latency = Duration::from_micros(50);
    config.rd_atomic = 1;
    for (requests, psn) in [
        ("> WRITE_FIRST 0 key=1 total=256 len=256", "0"),
        ("> READ 0 total=4; > READ 1 key=1 total=4; < DATA_ONLY 0 data=00000000 msn=1", "1 msn=1"),
    ] {
        let judged = |nak| {
            judge(&config, Role::Responder, &format!("{requests}; < ACK {psn} nak={nak}"), None)
        };
        assert_eq!([judged(0x61), judged(0x62)], [None, None], "{requests}");
        assert_eq!(judged(0x63), Some(Rule::AccessNotRefused), "{requests}");
    }
}

#[test]
fn a_nak_is_stale_to_a_requester_that_took_a_response_out_of_place() {
    for (taken, expected) in
        [("> DATA_MIDDLE 0 len=256;", None), ("", Some(Rule::MissingCompletion))]
    {
        let script = format!("{READ}; {taken} > ACK 0 nak=0x62; wait 500");
        assert_eq!(judge(&config(), Role::Requester, &script, None), expected, "{script}");
    }
}

#[test]
fn a_completion_gives_the_next_request_all_of_its_rnr_retries() {
    let refused = "> ACK 0 nak=0x21; wait 10; < READ 0 total=300";
    let taken = "> DATA_MIDDLE 0 len=256; > DATA_LAST 1 len=44; done 1 len=300";
    let next = "post 2 send; < SEND_ONLY 2; > ACK 2 nak=0x21; wait 10; < SEND_ONLY 2";
    let script = format!("{READ}; {refused}; {taken}; {next}");
    assert_eq!(judge(&config(), Role::Requester, &script, None), None);
}

#[test]
fn a_read_may_complete_with_any_of_its_first_sixteen_different_answers() {
    let answers = (1..=17).map(|byte| format!("> DATA_MIDDLE 0 data={byte:02x}; ").repeat(2));
    let start = format!("post 1 read len=1; < READ 0 total=1; {}", String::from_iter(answers));
    let with = |byte: u8| {
        judge(&config(), Role::Requester, &format!("{start}done 1 data={byte:02x}"), None)
    };
    assert_eq!([1, 16, 17].map(with), [None, None, Some(Rule::WrongCompletion)]);
}

#[test]
fn an_answer_that_starts_with_one_duplicates_bytes_cannot_end_with_anothers() {
    let zeros = format!("data={}", "00".repeat(256));
    let asked =
        "> WRITE_ONLY 0 va=0x1100 len=256; > READ 1 total=512; > READ 1 va=0x1100 total=512";
    let ending = |last: &str| {
        let script = format!("{asked}; < DATA_FIRST 1 msn=2 {zeros}; < DATA_LAST 2 msn=2 {last}");
        judge(&config(), Role::Responder, &script, None)
    };
    assert_eq!([ending("len=256"), ending(&zeros)], [None, Some(Rule::WrongReadData)]);
}

#[test]
fn an_answer_is_matched_with_whichever_duplicate_it_fits() {
    let zeros = "00".repeat(256);
    let answer = format!("< DATA_FIRST 0 data={zeros} msn=1; < DATA_LAST 1 data=00000000 msn=1");
    let read = "> READ 0 total=260";
    let script = format!("{read}; {answer}; > READ 0 total=516; {read}; {answer}; wait 5000");
    assert_eq!(judge(&config(), Role::Responder, &script, None), None);
}

#[test]
fn what_comes_between_two_causes_of_one_nak_may_be_written_or_not() {
    let script = "> SEND_ONLY 1 bth.opcode=0x18; > WRITE_ONLY 0 len=1; > WRITE_LAST 1 len=4; < ACK 1 nak=0x61 msn=1";
    for (first, expected) in [(0, None), (7, None), (8, Some(Rule::WrongMemory))] {
        let memory = [vec![first], vec![0; 1023]].concat();
        assert_eq!(judge(&config(), Role::Responder, script, Some(&memory)), expected);
    }
}

#[test]
fn an_rnr_nak_during_a_wait_need_not_count() {
    let tries =
        "> ACK 0 nak=0x2c; wait 640; < READ 0 total=4; < SEND_ONLY 1; > ACK 0 nak=0x2c; wait 500";
    for (before, expected) in [("> ACK 1 nak=0x2c;", None), ("", Some(Rule::MissingCompletion))] {
        let posted = "post 1 read len=4; post 2 send; < READ 0 total=4; < SEND_ONLY 1";
        let script = format!("{posted}; {before} {tries}");
        assert_eq!(judge(&config(), Role::Requester, &script, None), expected, "{script}");
    }
}
