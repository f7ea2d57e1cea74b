//! The work that both benchmarks time. Building it checks that the contenders agree.
#![allow(dead_code, reason = "only `ratios` reads the limits")]

mod baseline;
mod callers;
mod conversations;
mod crcs;
mod deriving;
mod descriptors;
mod libibmad;
mod packets;
mod peers;
mod sending;
mod stacks;
mod tight;
mod transport;

use std::hint::black_box;

use ibpack::header::{Bth, Deth, Eth, EtherType, Framing, Grh, Ipv4, Lrh, Opcode, Udp, Vlan};
use ibpack::packet::{Envelope, UdHeader, Vlans};
use ibpack::table::Table;

pub const PACKETS: usize = 1024;
/// The most that any caller may take, beside the friendly one, for the same work.
const HARDER_CALLER: f64 = 1.5;

/// Several ways to do one thing.
pub struct Work {
    pub name: String,
    pub contenders: Vec<Contender>,
    pub comparisons: Vec<Comparison>,
}

pub struct Contender {
    pub name: &'static str,
    /// Handles `PACKETS` packets.
    pub run: Box<dyn FnMut()>,
}

/// The time of one contender over another's, and the most that it should be.
pub struct Comparison {
    pub of: &'static str,
    pub over: Over,
    pub target: Option<f64>,
    pub goal: Option<f64>,
}

#[derive(Clone, Copy)]
pub enum Over {
    Contender(&'static str),
    /// The time at `opt-level = "s"` is compared with that in the release profile.
    ItselfForSpeed,
}

impl Work {
    fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), contenders: Vec::new(), comparisons: Vec::new() }
    }

    fn with(mut self, name: &'static str, run: impl FnMut() + 'static) -> Self {
        self.contenders.push(Contender { name, run: Box::new(run) });
        self
    }

    /// Adds a contender that reads each frame.
    fn reading<T>(
        self,
        name: &'static str,
        frames: Frames,
        read: impl Fn(&'static [u8]) -> T + 'static,
    ) -> Self {
        // Inlined beside `black_box`, the frame might overlap the result as far as the compiler
        // knows. It then loads every field before it stores any, and the time is that of spills.
        #[inline(never)]
        fn consume<T>(frame: &'static [u8], read: &impl Fn(&'static [u8]) -> T) {
            black_box(&read(frame));
        }
        self.with(name, move || frames.iter().for_each(|&frame| consume(frame, &read)))
    }

    /// Adds a contender that writes each value, and requires that it writes each frame's headers.
    fn writing<T: 'static, E: std::fmt::Debug>(
        self,
        name: &'static str,
        frames: Frames,
        read: impl Fn(&'static [u8]) -> T,
        write: impl Fn(&T, &mut [u8]) -> Result<usize, E> + 'static,
    ) -> Self {
        let values: Vec<T> = frames.iter().map(|frame| read(frame)).collect();
        let mut buf = Box::new(Aligned([0; 128]));
        for (value, frame) in values.iter().zip(frames) {
            let len = write(value, &mut buf.0).unwrap();
            assert!(len >= 32 && buf.0[..len] == frame[..len], "{name} disagrees");
        }
        self.with(name, move || {
            for value in &values {
                black_box(write(black_box(value), black_box(&mut buf.0[..])).is_ok());
            }
        })
    }

    fn compare(
        mut self,
        of: &'static str,
        over: &'static str,
        target: Option<f64>,
        goal: Option<f64>,
    ) -> Self {
        self.comparisons.push(Comparison { of, over: Over::Contender(over), target, goal });
        self
    }

    fn compare_at_size(mut self, of: &'static str, target: Option<f64>) -> Self {
        self.comparisons.push(Comparison { of, over: Over::ItselfForSpeed, target, goal: None });
        self
    }
}

/// Gives every contender the same place in a page.
#[repr(align(4096))]
struct Aligned<T>(T);

type Frames = &'static [&'static [u8]];

/// A seeded xorshift generator.
struct Random(u64);

impl Random {
    fn bytes(&mut self, len: usize) -> Vec<u8> {
        let mut next = || {
            self.0 ^= self.0 << 13;
            self.0 ^= self.0 >> 7;
            self.0 ^= self.0 << 17;
            (self.0 >> 32) as u8
        };
        (0..len).map(|_| next()).collect()
    }

    fn table<H: Table>(&mut self) -> H {
        H::unpack(&self.bytes(H::SIZE)).unwrap()
    }
}

/// `PACKETS` frames, end to end in memory.
fn frames(mut make: impl FnMut(&mut Random) -> Vec<u8>) -> Frames {
    let mut random = Random(0x1b_4791);
    let all = (0..PACKETS).flat_map(|_| make(&mut random)).collect::<Vec<_>>().leak();
    all.chunks(all.len() / PACKETS).collect::<Vec<_>>().leak()
}

/// Distinct UD packets: IB global, or RoCEv2 over IPv4 with a tag.
fn ud_frames(framing: Framing, payload_len: usize) -> Frames {
    frames(|random| {
        let envelope = match framing {
            Framing::IbGlobal => {
                Envelope::IbGlobal { lrh: random.table::<Lrh>(), grh: random.table::<Grh>() }
            }
            _ => Envelope::RoceV2Ipv4 {
                eth: Eth { ethertype: EtherType::VLAN, ..random.table() },
                vlans: Vlans::One(random.table::<Vlan>()),
                ipv4: Ipv4 { flags: Default::default(), fragment_offset: 0, ..random.table() },
                udp: Udp { checksum: 0, ..random.table() },
            },
        };
        let bth = Bth { opcode: Opcode::UD_SEND_ONLY, ..random.table() };
        let header = UdHeader { envelope, bth, deth: random.table::<Deth>(), immdt: None };
        let mut frame = vec![0; payload_len + 128];
        let len = header.pack_packet(&random.bytes(payload_len), &mut frame).unwrap();
        frame[..len].to_vec()
    })
}

/// The work, and what cannot be timed on this machine.
pub fn all() -> (Vec<Work>, Vec<&'static str>) {
    let libibmad = libibmad::work();
    let left_out = libibmad.is_none().then_some("libibmad, which is not installed (libibmad-dev)");
    let all = [
        callers::work(),
        sending::work(),
        stacks::work(),
        libibmad.into_iter().flatten().collect(),
        descriptors::work(),
        crcs::work(),
        packets::work(),
        vec![conversations::work(), transport::work()],
    ];
    (all.into_iter().flatten().collect(), left_out.into_iter().collect())
}
