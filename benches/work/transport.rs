//! The two ends exchanging WRITEs, beside building and verifying the same packets.

use std::hint::black_box;
use std::time::Duration;

use ibpack::header::{Aeth, Bth, Framing, Mtu, Opcode, Reth};
use ibpack::packet::{Builder, Envelope, Link, Packet};
use ibpack::rc::{self, Config, End, Requester, Responder, Status};

use super::{PACKETS, Work};

pub fn work() -> Work {
    let mut config = Config::new(Envelope::new(Framing::RoceV2Ipv4));
    config.mtu = Mtu::MTU_4096;
    let Config { envelope, va, r_key, .. } = config;
    let reply = envelope.reply();
    let data = [7; 4096];
    let mut buf = vec![0; Builder::MAX_HEADERS + data.len() + Builder::MAX_TRAILER];
    let plain = move || {
        let mut pass = |builder: ibpack::Result<Builder>, payload: &[u8]| {
            let len = builder.and_then(|it| it.pack(payload, &mut buf)).unwrap();
            assert!(
                Packet::parse(Link::Ethernet, black_box(&buf[..len])).unwrap().verify().is_good()
            );
        };
        for psn in 0..PACKETS as u32 {
            let write =
                Builder::new(black_box(&envelope), Bth::new(Opcode::RC_RDMA_WRITE_ONLY, 0x11, psn));
            pass(
                write.and_then(|it| {
                    it.with(Reth { va, r_key, dma_length: 4096, ..Default::default() })
                }),
                black_box(&data),
            );
            let ack = Builder::new(black_box(&reply), Bth::new(Opcode::RC_ACKNOWLEDGE, 0x12, psn));
            pass(ack.and_then(|it| it.with(Aeth { msn: psn, ..Default::default() })), &[]);
        }
    };

    let mut requester = Requester::new(&config).unwrap();
    let mut responder = Responder::new(&config).unwrap();
    let write = rc::Work::Write { va, r_key, data: data.into(), immediate: None };
    let ends = move || {
        let now = black_box(Duration::ZERO);
        for id in 0..PACKETS as u64 {
            requester.post(id, write.clone()).unwrap();
            responder.handle_packet(
                now,
                &Packet::parse(Link::Ethernet, requester.poll_transmit(now).unwrap()).unwrap(),
            );
            requester.handle_packet(
                now,
                &Packet::parse(Link::Ethernet, responder.poll_transmit(now).unwrap()).unwrap(),
            );
            assert_eq!(requester.poll_completion().unwrap().status, Status::SUCCESS);
        }
    };
    Work::new("exchange WRITEs of 4 KiB")
        .with("building and verifying their packets", plain)
        .with("the two ends", ends)
        .compare("the two ends", "building and verifying their packets", Some(1.5), None)
}
