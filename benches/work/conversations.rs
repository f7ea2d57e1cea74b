//! Generating a conversation, beside building the same packets from headers that are already known.

use std::hint::black_box;

use ibpack::conversation::Connection;
use ibpack::header::{Aeth, AtomicAckEth, AtomicEth, Bth, Framing, ImmDt, Reth};
use ibpack::packet::{Builder, Envelope, Link, Packet};

use super::{PACKETS, Work};

pub fn work() -> Work {
    let mut connection = Connection::new(Envelope::new(Framing::RoceV2Ipv4));
    (connection.messages, connection.loss) = (PACKETS / 4..=PACKETS / 4, 0.01);
    let sent = connection.seeded(1).unwrap().packets.leak();
    let headers = Vec::from_iter(sent.iter().map(|sent| {
        let packet = Packet::parse(Link::Ethernet, &sent.bytes).unwrap();
        (packet.envelope().unwrap(), packet.header::<Bth>().unwrap(), packet)
    }));
    let build = move || {
        Vec::from_iter(headers.iter().map(|(envelope, bth, packet)| {
            let mut builder = Builder::new(envelope, *bth).unwrap();
            macro_rules! copy {
                ($($Header:ty),*) => {$(
                    if let Ok(header) = packet.header::<$Header>() {
                        builder = builder.with(header).unwrap();
                    }
                )*};
            }
            copy!(Reth, Aeth, ImmDt, AtomicEth, AtomicAckEth);
            builder.to_vec(packet.payload()).unwrap()
        }))
    };
    assert!(build().iter().eq(sent.iter().map(|sent| &sent.bytes)));
    Work::new("generate a conversation")
        .with("building its packets", move || drop(black_box(build())))
        .with("seeded", move || drop(black_box(black_box(&connection).seeded(1))))
        .compare("seeded", "building its packets", Some(3.0), Some(2.0))
}
