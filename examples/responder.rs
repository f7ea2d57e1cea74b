//! Feeds the responder in `receive_path` a WRITE out of order, a duplicate and a stray, and prints
//! its answers.

mod receive_path;

use ibpack::Result;
use ibpack::header::{Aeth, Bth, Framing, Mtu, Opcode, Reth, Syndrome};
use ibpack::packet::{Builder, Envelope, Link, Packet};
use receive_path::{BASE_VA, MTU, QP, R_KEY, Responder};

/// The requester's side: the frames of one WRITE.
fn write_frames(psn: u32, va: u64, message: &[u8]) -> Result<Vec<Vec<u8>>> {
    let bth = Bth { ack_req: true, ..Bth::new(Opcode::RC_RDMA_WRITE_ONLY, QP, psn) };
    let reth = Reth { va, r_key: R_KEY, ..Default::default() };
    let write = Builder::new(&Envelope::new(Framing::RoceV2Ipv4), bth)?.with(reth)?;
    write.segments(message, Mtu::from_bytes(MTU)?)?.map(|segment| segment.to_vec()).collect()
}

fn main() -> Result<()> {
    let mut responder = Responder::new(1024, 0xff_fffe);
    let message: Vec<u8> = (0..=250).cycle().take(601).collect();
    let frames = write_frames(0xff_fffe, BASE_VA + 8, &message)?; // the PSNs wrap
    let stray = write_frames(1, BASE_VA + 1020, b"too far")?;

    let mut out = [0; 128];
    for (what, frame, expected) in [
        ("first", &frames[0], None),
        ("last, too early", &frames[2], Some((Syndrome::NAK_PSN_SEQUENCE_ERROR, 0xff_ffff))),
        ("middle", &frames[1], None),
        ("last", &frames[2], Some((Syndrome::ACK, 0))),
        ("duplicate", &frames[1], Some((Syndrome::ACK, 0))),
        ("out of bounds", &stray[0], Some((Syndrome::NAK_REMOTE_ACCESS_ERROR, 1))),
    ] {
        let mut answer = None;
        if let Some(len) = responder.receive(frame, &mut out)? {
            let packet = Packet::parse(Link::Ethernet, &out[..len])?;
            let (bth, aeth): (Bth, Aeth) = (packet.header()?, packet.header()?);
            println!("{what}: {}, PSN {:#x}, MSN {}", aeth.syndrome, bth.psn, aeth.msn);
            answer = Some((aeth.syndrome, bth.psn));
        }
        assert_eq!(answer, expected, "{what}");
    }
    assert_eq!(responder.memory[8..][..message.len()], message);
    Ok(())
}
