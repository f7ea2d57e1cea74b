//! The answers of Linux's soft-RoCE to known requests.

use std::time::Duration;

use ibpack::header::{AtomicEth, Bth, Framing, Mtu, Reth, Transport};
use ibpack::packet::{Envelope, Link, Packet};
use ibpack::rc::{Config, End, Responder, Role, Rule, Rules};

use crate::cli::frames_in;
use crate::support::testdata;

const NOW: Duration = Duration::ZERO;

fn frames(name: &str) -> Vec<Vec<u8>> {
    frames_in(&testdata(&format!("linux/replays/{name}.pcap")))
        .into_iter()
        .map(|(_, frame)| frame)
        .collect()
}

fn parse(frame: &[u8]) -> Packet<'_> {
    Packet::parse(Link::Ethernet, frame).unwrap()
}

/// The queue pair and the key were Linux's choice, and the first PSN one of four.
fn config(requests: &[Vec<u8>]) -> Config {
    let first = parse(&requests[0]);
    let bth: Bth = first.header().unwrap();
    let key = |frame: &Vec<u8>| {
        parse(frame)
            .header()
            .map(|it: Reth| it.r_key)
            .or(parse(frame).header().map(|it: AtomicEth| it.r_key))
            .ok()
    };
    let mut config = Config::new(Envelope::new(Framing::RoceV2Ipv4));
    config.envelope = first.envelope().unwrap();
    config.transport = bth.opcode.transport();
    config.responder_qp = bth.dest_qp;
    config.first_psn = [0, 0xff_fff8, 0x7f_fffa, 12345]
        .into_iter()
        .min_by_key(|it: &u32| it.abs_diff(bth.psn))
        .unwrap();
    config.r_key = requests.iter().find_map(key).unwrap();
    config.mtu = Mtu::MTU_256;
    config.rd_atomic = 128;
    config
}

fn with_receives(config: &Config) -> (Responder, Rules) {
    let mut responder = Responder::new(config).unwrap();
    let mut rules = Rules::new(config, Role::Responder).unwrap();
    for id in 0..64 {
        responder.post_receive(id, 4096);
        rules.post_receive(id, 4096);
    }
    (responder, rules)
}

/// The rules that Linux's answers break. The two files do not say how they interleave, so an answer is taken
/// whenever one is owed. What breaks a rule is left out, so that the rest is judged too.
fn faults(name: &str) -> Vec<Rule> {
    let requests = frames(&format!("{name}.requests"));
    let answers = frames(&format!("{name}.rxe"));
    let mut answers = answers.iter().map(|frame| parse(frame)).peekable();
    // Our responder stands in for Linux's completions, which were not recorded.
    let (mut responder, mut rules) = with_receives(&config(&requests));
    let mut faults = Vec::new();
    for request in requests.iter().map(|frame| parse(frame)) {
        let before = rules.clone();
        rules.receives(NOW, &request);
        responder.handle_packet(NOW, &request);
        std::iter::from_fn(|| responder.poll_completion())
            .for_each(|it| drop(rules.completes(NOW, &it)));
        while rules.deadline().is_some() {
            let answer = answers.peek().unwrap_or_else(|| panic!("{name}: {:?}", rules.ends(&[])));
            let mut tried = rules.clone();
            let broken = tried.sends(NOW, answer).err().map(|breach| breach.rule);
            faults.extend(broken);
            match broken {
                None => rules = tried,
                Some(Rule::FalseRefusal) => return faults,
                Some(Rule::DuplicateIgnored) => {
                    rules = before.clone();
                    continue;
                }
                Some(_) => {}
            }
            answers.next();
        }
    }
    faults.extend(answers.filter_map(|answer| Some(rules.sends(NOW, &answer).err()?.rule)));
    faults
}

#[test]
fn the_rules_accept_linuxs_answers_and_name_its_faults() {
    for name in
        ["rc-clean-same", "rc-duplicate-ack-psn", "rc-resumed-read", "rc-wrong-total-one-mtu"]
    {
        assert_eq!(faults(name), [], "{name}");
    }
    assert_eq!(faults("rc-stale-first"), [Rule::FalseAck]);
    assert_eq!(faults("rc-zero-read-duplicate"), [Rule::DuplicateIgnored]);
    assert_eq!(faults("rc-zero-read-fatal"), [Rule::FalseRefusal]);
}

#[test]
fn our_responder_gives_linuxs_answers_where_only_one_is_right() {
    let requests = frames("rc-clean-same.requests");
    let (mut responder, _) = with_receives(&config(&requests));
    let mut ours = Vec::new();
    for request in &requests {
        responder.handle_packet(NOW, &parse(request));
        ours.extend(std::iter::from_fn(|| responder.poll_transmit(NOW).map(<[u8]>::to_vec)));
    }
    let comparison = ibpack::compare::Comparison::default().ignore(["ipv4.id", "udp.src_port"]);
    comparison.assert_same(&frames("rc-clean-same.rxe"), &ours);
}

#[test]
fn on_uc_the_message_after_an_abandoned_one_has_to_be_delivered() {
    let requests = &frames("uc-loss.requests")[..14];
    let config = config(requests);
    assert_eq!(config.transport, Transport::UC);
    let (mut responder, mut rules) = with_receives(&config);
    for request in requests {
        responder.handle_packet(NOW, &parse(request));
        rules.receives(NOW, &parse(request));
    }
    let completions = Vec::from_iter(std::iter::from_fn(|| responder.poll_completion()));
    assert_eq!(
        Vec::from_iter(completions.iter().map(|it| it.len)),
        [256 + 256 + 223, 256 + 256 + 174]
    );
    // Linux completes only the first.
    rules.completes(NOW, &completions[0]).unwrap();
    assert_eq!(rules.ends(responder.memory()).unwrap_err().rule, Rule::MissingCompletion);
}
