//! Tests the responder in `receive_path` with every case and with random runs. A failure comes with its seed and
//! its shortest exchange. For cargo-fuzz, keep `fuzz` and replace `main` with `fuzz_target!(|data: &[u8]| fuzz(data));`.

mod receive_path;

use std::time::Duration;

use arbitrary::Unstructured;
use ibpack::conform::{Device, Operations, Suite};
use ibpack::header::Transport;
use ibpack::packet::Packet;
use ibpack::rc::{Completion, Config, End, Role};
use receive_path::Responder;

struct Tested {
    responder: Responder,
    frame: Option<Vec<u8>>,
}

impl End for Tested {
    fn handle_packet(&mut self, _now: Duration, packet: &Packet<'_>) {
        self.responder.receive(packet).expect("its answers can be built");
    }

    fn poll_transmit(&mut self, _now: Duration) -> Option<&[u8]> {
        self.frame = self.responder.answers.pop_front();
        self.frame.as_deref()
    }
}

impl Device for Tested {
    fn operations(&self) -> Operations {
        Operations::USUAL & !Operations::SEND
    }

    fn post_receive(&mut self, id: u64, _len: usize) {
        self.responder.receives.push_back(id);
    }

    fn memory(&self) -> &[u8] {
        &self.responder.memory
    }

    fn poll_completion(&mut self) -> Option<Completion> {
        self.responder.completions.pop_front()
    }
}

fn start(config: &Config) -> Option<Tested> {
    let responder = Responder::new(config).ok()?;
    (config.transport == Transport::RC).then_some(Tested { responder, frame: None })
}

fn fuzz(data: &[u8]) {
    Suite::new(Role::Responder).fuzz(&mut Unstructured::new(data), start);
}

fn main() {
    Suite::new(Role::Responder).assert(start);
    fuzz(b"any bytes at all choose a run, as a fuzzer's would");
    println!("the responder kept every rule");
}
