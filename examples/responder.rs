//! Feeds the responder in `receive_path` a lossy conversation, and has the rules judge all that it does.
//! A seed can be given as the argument.

mod receive_path;

use std::error::Error;

use ibpack::conversation::{Connection, Direction};
use ibpack::header::{Aeth, Bth, Framing, Mtu, Operation};
use ibpack::packet::{Envelope, Link, Packet};
use ibpack::rc::{Role, Rules};
use receive_path::Responder;

fn show(arrow: &str, packet: &Packet) -> ibpack::Result<()> {
    let bth: Bth = packet.header()?;
    let aeth = packet
        .header()
        .map_or(String::new(), |aeth: Aeth| format!(" {} msn {}", aeth.syndrome, aeth.msn));
    println!("{arrow} {} psn {}{aeth}", bth.opcode, bth.psn);
    Ok(())
}

fn run(seed: u64) -> Result<(), Box<dyn Error>> {
    use Operation::{CompareSwap, FetchAdd, RdmaReadRequest, RdmaWrite};
    let mut connection = Connection::new(Envelope::new(Framing::RoceV2Ipv4));
    connection.operations = vec![RdmaWrite, RdmaReadRequest, CompareSwap, FetchAdd];
    connection.messages = 4..=4;
    connection.mtu = Mtu::MTU_256;
    connection.loss = 0.15;
    let conversation = connection.seeded(seed)?;

    let config = connection.config(conversation.first_psn)?;
    let mut responder = Responder::new(&config)?;
    let mut rules = Rules::new(&config, Role::Responder)?;
    for id in 0..4 {
        responder.receives.push_back(id);
        rules.post_receive(id, 0);
    }
    for sent in conversation.packets.iter().filter(|sent| sent.direction == Direction::Request) {
        let request = Packet::parse(Link::Ethernet, &sent.bytes)?;
        show("->", &request)?;
        rules.receives(sent.time, &request);
        responder.receive(&request)?;
        while let Some(frame) = responder.answers.pop_front() {
            let answer = Packet::parse(Link::Ethernet, &frame)?;
            show("<-", &answer)?;
            rules.sends(sent.time, &answer)?;
        }
        while let Some(completion) = responder.completions.pop_front() {
            rules.completes(sent.time, &completion)?;
        }
    }
    Ok(rules.ends(&responder.memory)?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let seed = std::env::args().nth(1).map_or(Ok(1), |seed| seed.parse())?;
    run(seed).map_err(|breach| format!("with seed {seed}: {breach}"))?;
    println!("the responder kept every rule");
    Ok(())
}
