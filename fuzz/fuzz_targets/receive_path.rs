//! A harness for a receive path of your own. Replace `Receiver` with yours.
#![no_main]

use ibpack::header::{Bth, Opcode, Reth};
use ibpack::interop::arbitrary::mutate;
use ibpack::packet::{Link, Packet};
use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};

/// Carries out RDMA WRITEs to the first half of its memory.
struct Receiver {
    memory: [u8; 512],
}

impl Receiver {
    const WRITABLE: usize = 256;

    fn receive(&mut self, frame: &[u8]) -> Option<()> {
        let packet = Packet::parse(Link::Ethernet, frame).ok()?;
        let (bth, reth): (Bth, Reth) = (packet.header().ok()?, packet.header().ok()?);
        if !packet.verify().is_good() || bth.opcode != Opcode::RC_RDMA_WRITE_ONLY {
            return None;
        }
        let target = self.memory[..Self::WRITABLE].get_mut(usize::try_from(reth.va).ok()?..)?;
        target.get_mut(..packet.payload().len())?.copy_from_slice(packet.payload());
        Some(())
    }
}

// Every input gets correct lengths and CRCs, so the fuzzer spends its time behind those checks.
fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, _seed: u32| {
    mutate(Link::Ethernet, data, size, max_size, fuzzer_mutate)
});

fuzz_target!(|frame: &[u8]| {
    let mut receiver = Receiver { memory: [0; 512] };
    let accepted = receiver.receive(frame).is_some();
    let untouched = if accepted { Receiver::WRITABLE } else { 0 };
    assert!(receiver.memory[untouched..].iter().all(|&byte| byte == 0));
});
