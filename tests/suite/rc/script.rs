//! Exchanges in a few words. The steps have `;` between them:
//!
//! - `> SEND_ONLY 0 len=4 ask` is a packet that the end is given, and `<` is one that it sends.
//! - `post 1 write va=0x1000 len=300` and `receive 1 len=64` are work, and `done 1 status=0` its completion.
//! - `wait 500` lets that many microseconds pass.

use std::time::Duration;

use ibpack::header::{Framing, Mtu, Transport};
use ibpack::named::Recipe;
use ibpack::packet::Envelope;
use ibpack::rc::{Completion, Config, Role, Status, Work};

use crate::support::{number, unhex};

pub enum Step {
    Given(Vec<u8>),
    Sent(Vec<u8>),
    Post(u64, Work),
    Receive(u64, usize),
    Done(Completion),
    Wait(Duration),
}

/// An MTU of 256, and 1 KiB at 0x1000 with the key 0x1234. A reaction takes no time, and the timer 1 ms.
pub fn config() -> Config {
    let mut config = Config::new(Envelope::new(Framing::RoceV2Ipv4));
    config.mtu = Mtu::MTU_256;
    config.memory_len = 1024;
    config.latency = Duration::ZERO;
    config.rd_atomic = 2;
    config.retry = 1;
    config.rnr_retry = 1;
    config
}

struct Words<'a>(Vec<&'a str>);

impl Words<'_> {
    fn text(&self, key: &str) -> Option<&str> {
        self.0.iter().find_map(|word| word.strip_prefix(key)?.strip_prefix('='))
    }

    fn number(&self, key: &str) -> Option<u64> {
        self.text(key).map(number)
    }

    /// `data` is hex, and `len` stands for that many bytes of 7.
    fn data(&self) -> Vec<u8> {
        self.text("data").map_or_else(|| vec![7; self.number("len").unwrap_or(0) as usize], unhex)
    }
}

pub fn steps(config: &Config, role: Role, script: &str) -> Vec<Step> {
    let step = |text: &str| {
        let words = Words(text.split_whitespace().collect());
        let id = || number(words.0[1]);
        match words.0[0] {
            ">" => Step::Given(packet(config, role.peer(), &words)),
            "<" => Step::Sent(packet(config, role, &words)),
            "post" => Step::Post(id(), work(&words)),
            "receive" => Step::Receive(id(), words.data().len()),
            "wait" => Step::Wait(Duration::from_micros(id())),
            "done" => Step::Done(Completion {
                id: id(),
                status: Status(words.number("status").unwrap_or(0) as u8),
                len: if role == Role::Responder {
                    words.number("wrote").map_or(words.data().len(), |it| it as usize)
                } else {
                    0
                },
                immediate: words.number("imm").map(|it| it as u32),
                data: words.data(),
            }),
            other => panic!("no step starts with {other}"),
        }
    };
    script.split(';').map(step).collect()
}

fn work(words: &Words<'_>) -> Work {
    let va = words.number("va").unwrap_or(0x1000);
    let r_key = 0x1234;
    let immediate = words.number("imm").map(|it| it as u32);
    let value = words.number("value").unwrap_or(0);
    let data = words.data();
    match words.0[2] {
        "send" => Work::Send { data: data.into(), immediate },
        "invalidate" => Work::SendWithInvalidate { data: data.into(), r_key },
        "write" => Work::Write { va, r_key, data: data.into(), immediate },
        "read" => Work::Read { va, r_key, len: data.len() as u32 },
        "flush" => Work::Flush { va, r_key, len: data.len() as u32 },
        "swap" => {
            Work::CompareSwap { va, r_key, compare: words.number("compare").unwrap(), swap: value }
        }
        "add" => Work::FetchAdd { va, r_key, add: value },
        _ => Work::AtomicWrite { va, r_key, data: data.try_into().unwrap() },
    }
}

fn packet(config: &Config, from: Role, words: &Words<'_>) -> Vec<u8> {
    let name = match words.0[1] {
        "ACK" => "ACKNOWLEDGE".into(),
        "OLD" => "ATOMIC_ACKNOWLEDGE".into(),
        "READ" => "RDMA_READ_REQUEST".into(),
        name if name.starts_with("WRITE") => format!("RDMA_{name}"),
        name => name.replace("DATA", "RDMA_READ_RESPONSE"),
    };
    let name = format!("{}_{name}", if config.transport == Transport::UC { "UC" } else { "RC" });
    let mut recipe = Recipe::new(Framing::RoceV2Ipv4);
    let mut set = |field: &str, value: &str| {
        recipe.set(field, value).unwrap();
    };
    set("bth.opcode", &name);
    set("bth.psn", words.0[2]);
    if from == Role::Responder {
        let reply = [
            ("eth.dmac", "02:00:00:00:00:01"),
            ("eth.smac", "02:00:00:00:00:02"),
            ("ipv4.src", "192.0.2.2"),
            ("ipv4.dst", "192.0.2.1"),
            ("bth.dest_qp", "0x12"),
        ];
        reply.into_iter().for_each(|(field, value)| set(field, value));
    }
    let is_atomic = name.ends_with("SWAP") || name.ends_with("ADD");
    let has_reth = ["WRITE_FIRST", "WRITE_ONLY", "REQUEST", "FLUSH", "ATOMIC_WRITE"]
        .iter()
        .any(|it| name.contains(it));
    if is_atomic || has_reth {
        let header = if is_atomic { "atomiceth" } else { "reth" };
        set(&format!("{header}.va"), words.text("va").unwrap_or("0x1000"));
        set(&format!("{header}.r_key"), words.text("key").unwrap_or("0x1234"));
    }
    let shorthands = [
        ("total", "reth.dma_length"),
        ("msn", "aeth.msn"),
        ("nak", "aeth.syndrome"),
        ("imm", "immdt.immediate"),
        ("value", "atomiceth.swap_or_add"),
        ("compare", "atomiceth.compare"),
        ("old", "atomicacketh.original_data"),
    ];
    for word in &words.0[3..] {
        match word.split_once('=') {
            None => set("bth.ack_req", "1"),
            Some(("va" | "key" | "len" | "data", _)) => {}
            Some((key, value)) => {
                set(shorthands.iter().find(|it| it.0 == key).map_or(key, |it| it.1), value)
            }
        }
    }
    recipe.to_vec(&words.data()).unwrap()
}
