//! Reads a simulator's trace with nom: each record is a cycle count and then a packet.

use ibpack::header::{Bth, Framing};
use ibpack::interop::nom::complete::packet;
use ibpack::packet::{Builder, Envelope, Link, Packet};
use nom::multi::many1;
use nom::number::complete::le_u32;
use nom::{IResult, Parser};

fn trace(input: &[u8]) -> IResult<&[u8], Vec<(u32, Packet<'_>)>> {
    many1((le_u32, packet(Link::InfiniBand))).parse(input)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (mut file, mut buf) = (Vec::new(), [0; 64]);
    for (cycle, psn) in [(100_u32, 7), (164, 8)] {
        let builder =
            Builder::new(&Envelope::new(Framing::IbLocal), Bth { psn, ..Default::default() })?;
        let len = builder.pack(b"data", &mut buf)?;
        file.extend(cycle.to_le_bytes().iter().chain(&buf[..len]));
    }
    for (cycle, packet) in trace(&file).map_err(|error| error.to_owned())?.1 {
        println!("cycle {cycle}: PSN {}, {}", packet.header::<Bth>()?.psn, packet.verify());
    }
    Ok(())
}
