//! Tables as C, SystemVerilog and a Wireshark dissector, each tried with the tools that read it.

mod c;
mod dialects;
mod model;
mod systemverilog;
mod tables;
mod wireshark;

use std::fs;
use std::process::Command;

use ibpack::checksum;
use ibpack::header::{Framing, Vlan};
use ibpack::packet::{Link, Packet};
use tempfile::TempDir;

use crate::support::*;

/// A folder to run tools in.
struct Scratch(TempDir);

impl Scratch {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), content).unwrap();
    }

    /// The output of a command that must go well. It is split at spaces.
    #[track_caller]
    fn run(&self, command: &str) -> String {
        let mut words = command.split_whitespace();
        let program = words.next().unwrap();
        let program =
            program.strip_prefix("./").map_or(program.into(), |it| self.0.path().join(it));
        let output =
            Command::new(program).args(words).current_dir(&self.0).output().expect(command);
        let printed = String::from_utf8_lossy(&output.stdout);
        let notes = String::from_utf8_lossy(&output.stderr);
        let is_good = output.status.success() && !notes.contains("Lua");
        assert!(is_good, "{command:.200}: {}\n{notes:.4000}\n{printed:.2000}", output.status);
        printed.into()
    }
}

/// A seeded xorshift generator.
pub struct Random(u64);

impl Random {
    fn bytes(&mut self, len: usize) -> Vec<u8> {
        let next = |_| {
            self.0 ^= self.0 << 13;
            self.0 ^= self.0 >> 7;
            self.0 ^= self.0 << 17;
            self.0.to_be_bytes()[3]
        };
        (0..len).map(next).collect()
    }
}

struct IcrcCase {
    /// As the exports name it, such as `FRAMING_IB_LOCAL`.
    framing: String,
    covered: Vec<u8>,
    /// `None` if the bytes end before the BTH does.
    icrc: Option<[u8; 4]>,
}

/// Random bytes in each framing, cut around the end of each length of headers, and the vectors of Linux.
fn icrc_cases() -> Vec<IcrcCase> {
    let case = |framing: Framing, covered: Vec<u8>, icrc| {
        let framing = format!("FRAMING_{}", framing.name().replace('-', "_").to_uppercase());
        IcrcCase { framing, covered, icrc }
    };
    let mut random = Random(25);
    let mut cases = Vec::new();
    let mut add = |framing, covered: Vec<u8>| {
        let icrc = checksum::icrc(framing, &covered).ok();
        cases.push(case(framing, covered, icrc));
    };
    for &framing in Framing::ALL {
        for len in [1, 19, 20, 39, 40, 51, 52, 59, 60, 300] {
            add(framing, random.bytes(len));
        }
        add(framing, vec![0; 80]);
    }
    for ihl in 0..16_u8 {
        for missing in [0, 1] {
            let mut covered = random.bytes(usize::from(ihl.max(5)) * 4 + 20 - missing);
            covered[0] = 0x40 | ihl;
            add(Framing::RoceV2Ipv4, covered);
        }
    }
    for vector in jsonl("ud-linux.jsonl") {
        let len = vector["payload_len"].as_u64().unwrap() as usize;
        if !(1..=8).contains(&len) {
            continue;
        }
        let framing = Framing::ALL.iter().find(|it| vector["framing"] == it.name()).unwrap();
        let link = if framing.is_native() { Link::InfiniBand } else { Link::Ethernet };
        let payload = Vec::from_iter(0..len as u8);
        let frame = [hex_in(&vector, "header"), payload, hex_in(&vector, "trailer")].concat();
        let packet = Packet::parse(link, &frame).unwrap();
        let tags = usize::from(packet.header::<Vlan>().is_ok());
        let covered =
            if framing.is_native() { 0..frame.len() - 6 } else { 14 + 4 * tags..frame.len() - 4 };
        cases.push(case(*framing, frame[covered].into(), packet.icrc()));
    }
    cases
}
