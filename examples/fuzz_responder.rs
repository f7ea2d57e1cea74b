//! Checks the example responder against whole conversations. For cargo-fuzz, keep `check` and replace
//! `main` with `fuzz_target!(|data: &[u8]| { let _ = check(data); });`.

mod receive_path;

use arbitrary::{Result, Unstructured};
use ibpack::conversation::{Connection, Direction};
use ibpack::header::{Aeth, Bth, Framing, Mtu, Operation};
use ibpack::packet::{Envelope, Link, Packet};
use receive_path::{BASE_VA, MTU, PEER_QP, QP, R_KEY, Responder};

fn check(data: &[u8]) -> Result<()> {
    let u = &mut Unstructured::new(data);
    // What the receiver expects, and what it can do.
    let mut connection = Connection::new(Envelope::new(Framing::RoceV2Ipv4));
    (connection.responder_qp, connection.requester_qp) = (QP, PEER_QP);
    (connection.r_key, connection.va, connection.memory_len) = (R_KEY, BASE_VA, 2048);
    connection.mtu = Mtu::from_bytes(MTU).expect("it is an MTU");
    (connection.operations, connection.immediates) = (vec![Operation::RdmaWrite], false);
    // What may go wrong.
    (connection.loss, connection.repeat, connection.reorder) = (0.1, 0.1, 0.1);
    connection.fault = u.arbitrary()?;
    let conversation = connection.arbitrary(u).expect("the settings are right");

    let mut responder = Responder::new(connection.memory_len, conversation.first_psn);
    let (mut answers, mut right_answers, mut buf) = (Vec::new(), Vec::new(), [0; 128]);
    for packet in &conversation.packets {
        if packet.direction == Direction::Response {
            right_answers.push(meaning(&packet.bytes));
        } else if let Some(len) = responder.receive(&packet.bytes, &mut buf).unwrap() {
            answers.push(meaning(&buf[..len]));
        }
    }
    assert!(responder.memory == conversation.memory, "the memory differs");
    assert_eq!(answers, right_answers);
    Ok(())
}

/// The PSN, syndrome and MSN of an answer.
fn meaning(frame: &[u8]) -> (u32, Aeth) {
    let packet = Packet::parse(Link::Ethernet, frame).unwrap();
    (packet.header::<Bth>().unwrap().psn, packet.header().unwrap())
}

fn main() {
    let (runs, mut state) = (2000, 1_u64);
    let mut random = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        state.to_be_bytes()[0]
    };
    for _ in 0..runs {
        check(&std::array::from_fn::<_, 600, _>(|_| random())).unwrap();
    }
    println!("the responder was right in {runs} conversations");
}
