//! The send path of a soft-RoCE RC requester. It sends an RDMA WRITE of five packets to the
//! responder in `receive_path` over a wire that loses the third, and goes back when a NAK comes.

#[allow(dead_code, reason = "it is sent no WRITE with immediate")]
mod receive_path;

use std::error::Error;

use ibpack::header::{AckClass, Aeth, Bth, Mtu, NakCode, Opcode, Reth, ack_timeout, psn};
use ibpack::packet::{Builder, Envelope, Link, Packet, Segments};
use ibpack::rc::Config;
use receive_path::Responder;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Close to the largest, so that the PSNs wrap within the message.
const FIRST_PSN: u32 = 0xff_fffd;
const OWN_QP: u32 = 0x22;
const TIMEOUT_CODE: u8 = 14;
const RETRY_COUNT: usize = 7;

/// Carries frames to the responder and its answers back, but loses one PSN once.
struct Wire {
    responder: Responder,
    psn_to_lose: Option<u32>,
}

impl Wire {
    /// Takes a frame in pieces, as `sendmsg` does.
    fn send(&mut self, pieces: [&[u8]; 3]) -> Result<()> {
        let frame = pieces.concat();
        let packet = Packet::parse(Link::Ethernet, &frame)?;
        let psn = packet.header::<Bth>()?.psn;
        if self.psn_to_lose.take_if(|lost| *lost == psn).is_some() {
            println!("    lost");
        } else {
            self.responder.receive(&packet)?;
        }
        Ok(())
    }
}

/// Sends every packet of a message until the last is acknowledged.
fn send_reliably(segments: &Segments<'_>, wire: &mut Wire) -> Result<()> {
    let (mut headers, mut trailer) = ([0; Builder::MAX_HEADERS], [0; Builder::MAX_TRAILER]);
    let mut acknowledged = 0;
    for _ in 0..=RETRY_COUNT {
        // Skipping takes constant time, and the payload is never copied.
        for segment in segments.clone().skip(acknowledged) {
            println!(
                "> {} PSN {:#x}, from byte {}",
                segment.opcode(),
                segment.psn(),
                segment.offset()
            );
            let (front, back) = segment.pack_apart(&mut headers, &mut trailer)?;
            wire.send([&headers[..front], segment.payload(), &trailer[..back]])?;
        }
        if wire.responder.answers.is_empty() {
            let timeout = ack_timeout(TIMEOUT_CODE)?.unwrap_or_default();
            println!("no answer: a real requester resends after {timeout:?}");
        }
        for answer in wire.responder.answers.drain(..) {
            acknowledged = acknowledged.max(read_answer(&answer)?.min(segments.len()));
        }
        if acknowledged == segments.len() {
            return Ok(());
        }
    }
    Err("the retry count is exceeded".into())
}

/// How many packets of the message an answer acknowledges. A damaged or stale one counts none.
fn read_answer(frame: &[u8]) -> Result<usize> {
    let packet = Packet::parse(Link::Ethernet, frame)?;
    if !packet.verify().is_good() || packet.header::<Bth>()?.dest_qp != OWN_QP {
        return Ok(0);
    }
    let (bth, Aeth { syndrome, .. }): (Bth, _) = (packet.header()?, packet.header()?);
    println!("< {syndrome} PSN {:#x}", bth.psn);
    let Ok(before) = usize::try_from(psn::distance(FIRST_PSN, bth.psn)) else {
        return Ok(0);
    };
    // An ACK covers its own PSN. A sequence error names the first that is missing.
    match (syndrome.class(), syndrome.nak_code()) {
        (AckClass::ACK, _) => Ok(before + 1),
        (_, Some(NakCode::PSN_SEQUENCE_ERROR)) => Ok(before),
        _ => Err(format!("the responder answered {syndrome}").into()),
    }
}

fn main() -> Result<()> {
    let message: Vec<u8> = (0..=250).cycle().take(4 * 256 + 99).collect();
    let mut config = Config::new(Envelope::roce_v2("192.0.2.1".parse()?, "192.0.2.2".parse()?)?);
    config.requester_qp = OWN_QP;
    config.first_psn = FIRST_PSN;
    config.mtu = Mtu::MTU_256;
    config.memory_len = message.len();
    let bth = Bth {
        ack_req: true,
        ..Bth::new(Opcode::RC_RDMA_WRITE_ONLY, config.responder_qp, FIRST_PSN)
    };
    let reth = Reth { va: config.va, r_key: config.r_key, ..Default::default() };
    let write = Builder::new(&config.envelope, bth)?.with(reth)?;

    let mut wire =
        Wire { responder: Responder::new(&config)?, psn_to_lose: Some(psn::add(FIRST_PSN, 2)) };
    send_reliably(&write.segments(&message, config.mtu)?, &mut wire)?;
    assert_eq!(wire.responder.memory, message);
    println!("all {} bytes arrived", message.len());
    Ok(())
}
