//! What our two ends do, in exchanges that were worked out by hand.

use std::time::Duration;

use ibpack::compare::assert_same;
use ibpack::header::{Framing, Mtu, Transport};
use ibpack::packet::{Link, Packet};
use ibpack::rc::{Choice, Config, End, Network, Requester, Responder, Role, Work};

use super::rules::judge;
use super::script::{Step, config, steps};
use crate::support::{assert_error, unhex};

/// The end has to do all that the script says and nothing else, and the rules have to accept that.
#[track_caller]
fn play(config: &Config, role: Role, script: &str) -> Responder {
    let mut requester = Requester::new(config).unwrap();
    let mut responder = Responder::new(config).unwrap();
    let mut now = Duration::ZERO;
    let all = steps(config, role, script).into_iter().chain([Step::Wait(Duration::ZERO)]);
    for (step, text) in all.zip(script.split(';').chain(["the end"])) {
        let is_input = !matches!(step, Step::Sent(_) | Step::Done(_));
        if is_input || matches!(step, Step::Done(_)) {
            let completion = requester.poll_completion().or_else(|| responder.poll_completion());
            assert_eq!(
                completion.as_ref(),
                if let Step::Done(done) = &step { Some(done) } else { None },
                "at {text}"
            );
        }
        let end: &mut dyn End =
            if role == Role::Requester { &mut requester } else { &mut responder };
        assert!(!is_input || end.poll_transmit(now).is_none(), "it sends more before {text}");
        match step {
            Step::Given(frame) => {
                end.handle_packet(now, &Packet::parse(Link::Ethernet, &frame).unwrap())
            }
            Step::Sent(frame) => {
                assert_same(&frame, end.poll_transmit(now).unwrap_or_else(|| panic!("no {text}")))
            }
            Step::Wait(wait) => {
                now += wait;
                end.handle_timeout(now);
            }
            Step::Post(id, work) => requester.post(id, work).unwrap(),
            Step::Receive(id, len) => responder.post_receive(id, len),
            Step::Done(_) => {}
        }
    }
    assert_eq!(judge(config, role, script, None), None);
    responder
}

#[track_caller]
fn respond(script: &str) -> Responder {
    play(&config(), Role::Responder, script)
}

#[track_caller]
fn request(script: &str) {
    play(&config(), Role::Requester, script);
}

#[test]
fn a_read_gives_what_was_written_and_can_be_resumed() {
    let zeros = "00".repeat(254);
    respond(&format!(
        "> WRITE_ONLY 0 va=0x10ff data=a1b2c3d4e5 ask; < ACK 0 msn=1;
         > READ 1 va=0x1001 total=260; < DATA_FIRST 1 msn=2 data={zeros}a1b2; < DATA_LAST 2 msn=2 data=c3d4e500;
         > READ 2 va=0x1101 total=4; < DATA_ONLY 2 msn=2 data=c3d4e500;
         > READ 3 va=0x1100 total=1; < DATA_ONLY 3 msn=3 data=b2"
    ));
}

#[test]
fn atomics_work_on_little_endian_words_and_only_once() {
    let responder = respond(
        "> WRITE_ONLY 0 va=0x1008 data=ffffffff01000000;
         > FETCH_ADD 1 va=0x1008 value=2; < OLD 1 msn=2 old=0x1ffffffff;
         > FETCH_ADD 1 va=0x1008 value=2; < OLD 1 msn=2 old=0x1ffffffff;
         > COMPARE_SWAP 2 va=0x1008 compare=1 value=9; < OLD 2 msn=3 old=0x200000001;
         > COMPARE_SWAP 3 va=0x1008 compare=0x200000001 value=0xfffffffffffffffe; < OLD 3 msn=4 old=0x200000001;
         > FETCH_ADD 1 va=0x1008 value=2;
         > FETCH_ADD 4 va=0x1008 value=0x104; < OLD 4 msn=5 old=0xfffffffffffffffe;
         > ATOMIC_WRITE 5 va=0x1010 total=8 data=0102030405060708; < DATA_ONLY 5 msn=6;
         > FLUSH 6 total=64; < DATA_ONLY 6 msn=7",
    );
    assert_eq!(responder.memory()[8..24], unhex("0201000000000000 0102030405060708"));
}

#[test]
fn a_responder_reports_a_gap_once_and_waits_for_a_buffer() {
    respond(
        "> SEND_ONLY 1; < ACK 0 nak=0x60; > SEND_ONLY 2;
         > SEND_FIRST 0 len=256; < ACK 0 nak=0x2c; > SEND_LAST 1 len=1;
         receive 5 len=300; > SEND_FIRST 0 len=256; > SEND_FIRST 0 len=256; < ACK 0;
         > SEND_LAST_WITH_IMMEDIATE 1 len=1 imm=9 ask; < ACK 1 msn=1; done 5 len=257 imm=9;
         > WRITE_FIRST 2 total=260 len=256; > WRITE_LAST_WITH_IMMEDIATE 3 len=4 imm=0; < ACK 3 msn=1 nak=0x2c;
         receive 6; > WRITE_LAST_WITH_IMMEDIATE 3 len=4 imm=0; done 6 wrote=260 imm=0",
    );
}

#[test]
fn a_fatal_nak_ends_all() {
    for (request, nak) in [
        ("WRITE_ONLY 0 va=0x13fd len=4", 0x62),
        ("WRITE_ONLY 0 va=0xfff len=4", 0x62),
        ("WRITE_FIRST 0 va=0x1300 total=257 len=256", 0x62),
        ("READ 0 key=0x1235 total=1", 0x62),
        ("READ 0 va=0xffffffffffffffff total=0x1002", 0x62),
        ("FETCH_ADD 0 va=0x1004", 0x61),
        ("WRITE_FIRST 0 total=256 len=256", 0x61),
        ("WRITE_ONLY 0 len=260", 0x61),
        ("WRITE_LAST 0 len=4", 0x61),
    ] {
        let script = format!(
            "receive 1; > {request}; < ACK 0 nak={nak}; done 1 status=5; > WRITE_ONLY 0 len=4 ask"
        );
        let responder = respond(&script);
        assert!(responder.has_failed() && responder.memory() == [0; 1024], "{request}");
    }
    respond(
        "receive 1 len=3; receive 2; > SEND_ONLY 0 len=4; < ACK 0 nak=0x61; done 1 status=1; done 2 status=5",
    );
    respond(
        "receive 1; > SEND_ONLY_WITH_INVALIDATE 0 ieth.r_key=0x1234; done 1;
         > READ 1 total=0; < DATA_ONLY 1 msn=2; > READ 2 total=1; < ACK 2 msn=2 nak=0x62",
    );
}

#[test]
fn what_is_not_for_a_responder_is_dropped() {
    for wrong in ["icrc=00000000", "bth.dest_qp=0x12", "bth.p_key=0xfffe", "bth.tver=1"] {
        assert_eq!(respond(&format!("> WRITE_ONLY 0 len=4 ask {wrong}")).memory()[0], 0);
    }
}

#[test]
fn a_requester_goes_back_for_a_nak_a_skipped_answer_and_its_timer() {
    request(
        "post 1 write len=600 imm=5; < WRITE_FIRST 0 total=600 len=256; < WRITE_MIDDLE 1 len=256;
         < WRITE_LAST_WITH_IMMEDIATE 2 len=88 imm=5 ask;
         > ACK 2 nak=0x60; < WRITE_LAST_WITH_IMMEDIATE 2 len=88 imm=5 ask; > ACK 2 nak=0x60;
         wait 999; wait 1; < WRITE_LAST_WITH_IMMEDIATE 2 len=88 imm=5 ask; > ACK 2; done 1",
    );
    request(
        "post 1 read len=260; < READ 0 total=260 ask; post 2 send; < SEND_ONLY 2 ask;
         > DATA_FIRST 0 len=256; > ACK 2; < READ 1 va=0x1100 total=4 ask; < SEND_ONLY 2 ask;
         > DATA_LAST 1 len=4; done 1 len=260; > ACK 2; done 2",
    );
    // An RNR NAK that skips an answer spends no retry, of which there is one.
    let both = "< READ 0 total=4 ask; < SEND_ONLY 1 ask";
    let refused = format!("> ACK 1 nak=0x2c; wait 640; {both}");
    request(&format!(
        "post 1 read len=4; < READ 0 total=4 ask; post 2 send; < SEND_ONLY 1 ask; {refused}; {refused}"
    ));
}

#[test]
fn a_requester_keeps_to_rd_atomic_and_gives_old_words_little_endian() {
    request(
        "post 1 add value=3; < FETCH_ADD 0 value=3 ask; post 2 swap compare=4 value=5; < COMPARE_SWAP 1 compare=4 value=5 ask;
         post 3 flush len=9; post 4 atomic data=0102030405060708; post 5 invalidate;
         > OLD 0 old=0x102; done 1 data=0201000000000000; < FLUSH 2 total=9 ask;
         > OLD 1; done 2 data=0000000000000000; < ATOMIC_WRITE 3 total=8 data=0102030405060708 ask;
         < SEND_ONLY_WITH_INVALIDATE 4 ieth.r_key=0x1234 ask;
         > DATA_ONLY 2; done 3; > DATA_ONLY 3; done 4; > ACK 4; done 5",
    );
}

#[test]
fn a_requester_fails_with_the_status_of_the_cause_and_flushes_the_rest() {
    let start = "post 1 send; < SEND_ONLY 0 ask; post 2 send; < SEND_ONLY 1 ask";
    let again = "< SEND_ONLY 0 ask; < SEND_ONLY 1 ask";
    request(&format!(
        "{start}; wait 1000; {again}; wait 1000; done 1 status=12; done 2 status=5; post 3 send; done 3 status=5"
    ));
    request(&format!(
        "{start}; > ACK 0 nak=0x2c; wait 639; wait 1; {again}; > ACK 0 nak=0x21; done 1 status=13; done 2 status=5"
    ));
    for (nak, status) in [(0x61, 9), (0x62, 10), (0x63, 11)] {
        request(&format!("{start}; > ACK 1 nak={nak}; done 1; done 2 status={status}"));
    }
}

#[test]
fn on_uc_a_broken_message_is_dropped_and_nothing_is_answered() {
    let mut config = config();
    config.transport = Transport::UC;
    let script = "receive 1 len=999; > SEND_FIRST 0 len=256; > SEND_LAST 2 len=1; > SEND_FIRST 3 len=256;
                  > SEND_ONLY 77 data=abcd ask; done 1 data=abcd; > SEND_ONLY 78; > WRITE_ONLY 79 key=1 len=4";
    assert!(!play(&config, Role::Responder, script).has_failed());
    play(
        &config,
        Role::Requester,
        "post 1 send len=257; < SEND_FIRST 0 len=256; < SEND_LAST 1 len=1; done 1; wait 9000",
    );
    let read = Work::Read { va: 0, r_key: 0, len: 0 };
    assert_error(
        Requester::new(&config).unwrap().post(1, read),
        "work: UC has only SEND and WRITE",
    );
}

#[test]
fn each_choice_is_taken_and_is_legal() {
    let read = "post 1 read len=4; < READ 0 total=4 ask";
    let scripts = [
        (Choice::CoalesceAcks, "> WRITE_ONLY 0 ask; < ACK 0 msn=1"),
        (Choice::AckUnasked, "> WRITE_ONLY 0; < ACK 0 msn=1"),
        (Choice::IgnoreUnaskedDuplicates, "> WRITE_ONLY 0; > WRITE_ONLY 0; > WRITE_ONLY 0 ask; < ACK 0 msn=1"),
        (Choice::GiveCredits, "receive 1; receive 2; > WRITE_ONLY 0 ask; < ACK 0 msn=1 nak=2"),
        (Choice::CountReadAtEnd, "> READ 0 va=0x1000 total=0; < DATA_ONLY 0 msn=1; > WRITE_FIRST 1 total=257 len=256;
          > WRITE_LAST 2 len=1; > READ 3 total=257; < DATA_FIRST 3 msn=2 len=256; < DATA_LAST 4 msn=3 len=1"),
        (Choice::AckDuplicatesOwnPsn, "> WRITE_ONLY 0; > WRITE_ONLY 1; > WRITE_ONLY 0; < ACK 0 msn=2"),
        (Choice::ContinueResumedRead, "> WRITE_FIRST 0 total=257 len=256; > WRITE_LAST 1 len=1; > READ 2 total=257;
          < DATA_FIRST 2 msn=2 len=256; < DATA_LAST 3 msn=2 len=1; > READ 3 va=0x1100 total=1; < DATA_LAST 3 msn=2 len=1"),
        (Choice::NakAfterRnr, "> SEND_ONLY 0; < ACK 0 nak=0x2c; > SEND_ONLY 1; < ACK 0 nak=0x60; > SEND_ONLY 2"),
        (Choice::RefuseFullWriteLate, "> WRITE_FIRST 0 total=256 len=256; > WRITE_LAST 1 len=1; < ACK 1 nak=0x61"),
        (Choice::OverflowIsOperationError, "receive 1; > SEND_ONLY 0 len=1; < ACK 0 nak=0x63; done 1 status=1"),
        (Choice::RefuseMalformed, "> SEND_ONLY 0 bth.opcode=0x18; < ACK 0 nak=0x61"),
        (Choice::AskEveryPacket, "post 1 send len=257; < SEND_FIRST 0 len=256 ask; < SEND_LAST 1 len=1 ask; > ACK 1; done 1"),
        (Choice::WaitForTimer, &format!("{read}; post 2 send; < SEND_ONLY 1 ask; > ACK 1; > DATA_ONLY 0 len=4; done 1 len=4; > ACK 1; done 2")),
        (Choice::CountNaks, &format!("{read}; > ACK 0 nak=0x60; < READ 0 total=4 ask; wait 1000; done 1 status=12")),
        (Choice::FailOnBadResponse, &format!("{read}; > DATA_ONLY 0 len=8; done 1 status=7")),
    ];
    assert!(scripts.iter().map(|(choice, _)| choice).eq(Choice::ALL));
    for (choice, script) in scripts {
        let mut config = config();
        config.choices = vec![choice];
        play(
            &config,
            if script.starts_with("post") { Role::Requester } else { Role::Responder },
            script,
        );
    }
}

#[test]
fn acks_that_wait_are_merged_if_that_is_chosen() {
    let mut config = config();
    config.choices = vec![Choice::CoalesceAcks];
    let mut responder = Responder::new(&config).unwrap();
    for step in
        steps(&config, Role::Responder, "> WRITE_ONLY 0 ask; > WRITE_ONLY 1 ask; < ACK 1 msn=2")
    {
        match step {
            Step::Given(frame) => responder
                .handle_packet(Duration::ZERO, &Packet::parse(Link::Ethernet, &frame).unwrap()),
            Step::Sent(frame) => {
                assert_same(&frame, responder.poll_transmit(Duration::ZERO).unwrap())
            }
            _ => unreachable!(),
        }
    }
}

#[test]
fn a_wrong_setting_is_named() {
    type Spoil = fn(&mut Config);
    let wrong: [(Spoil, &str); 6] = [
        (|it| it.rd_atomic = 0, "connection.rd_atomic: 0 is not allowed here"),
        (|it| it.retry = 8, "connection.retry"),
        (|it| it.rnr_timer = 32, "connection.rnr_timer"),
        (|it| it.responder_qp = 1 << 24, "connection.responder_qp"),
        (|it| it.memory_len = usize::MAX, "connection.memory_len"),
        (|it| it.mtu = Mtu(9), "mtu"),
    ];
    for (spoil, message) in wrong {
        let mut config = config();
        spoil(&mut config);
        for error in [Requester::new(&config).map(drop), Responder::new(&config).map(drop)] {
            assert!(error.unwrap_err().to_string().starts_with(message), "{message}");
        }
    }
}

#[test]
fn each_tap_shows_what_its_end_sent_and_what_reached_it() {
    let run = |seed| {
        let mut config = config();
        config.retry = 7;
        let mut requester = Requester::new(&config).unwrap();
        let mut responder = Responder::new(&config).unwrap();
        let mut network = Network::new(Framing::RoceV2Ipv4, seed);
        network.requests.loss = 0.3;
        network.responses.repeat = 1.0;
        [Role::Requester, Role::Responder].into_iter().for_each(|end| network.tap(end));
        requester
            .post(
                1,
                Work::Write { va: 0x1000, r_key: 0x1234, data: [1; 1024].into(), immediate: None },
            )
            .unwrap();
        while network.step(&mut requester, &mut responder) {}
        assert_eq!(responder.memory(), [1; 1024]);
        [Role::Requester, Role::Responder]
            .map(|end| Vec::from_iter(std::iter::from_fn(|| network.poll_tap(end))))
    };
    let [near, far] = run(3);
    let count = |tap: &[ibpack::rc::Tapped], from| tap.iter().filter(|it| it.from == from).count();
    assert!(count(&near, Role::Requester) > count(&far, Role::Requester));
    assert_eq!(count(&near, Role::Responder), 2 * count(&far, Role::Responder));
    assert!(near.is_sorted_by_key(|it| it.time) && far[0].time >= Duration::from_micros(10));
    assert!(run(3) == [near.clone(), far] && run(4)[0] != near);
}

#[test]
fn a_read_of_the_longest_message_lacks_access_and_a_longer_one_is_invalid() {
    respond("> READ 0 total=0x80000000; < ACK 0 nak=0x62");
    respond("> READ 0 total=0x80000001; < ACK 0 nak=0x61");
}

#[test]
fn a_requester_has_failed_once_it_is_refused() {
    let mut requester = Requester::new(&config()).unwrap();
    requester.post(1, Work::Send { data: [].into(), immediate: None }).unwrap();
    assert!(requester.poll_transmit(Duration::ZERO).is_some() && !requester.has_failed());
    let Step::Given(nak) = steps(&config(), Role::Requester, "> ACK 0 nak=0x61").remove(0) else {
        unreachable!()
    };
    requester.handle_packet(Duration::ZERO, &Packet::parse(Link::Ethernet, &nak).unwrap());
    assert!(requester.has_failed());
}

#[test]
fn a_repeated_read_that_asks_for_more_psns_than_it_had_is_dropped() {
    respond("> READ 0 total=4; < DATA_ONLY 0 msn=1 data=00000000; > READ 0 total=300");
}
