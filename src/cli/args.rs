//! The commands and their options.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum};

use crate::conversation::Fault;
use crate::header::{Framing, Mtu};
use crate::named::value;
use crate::nic::mlx5::SendQueue;
use crate::rc::{Choice, Role};

/// Decode, verify, fix, compare and build InfiniBand and RoCE packets.
#[derive(Parser)]
#[command(
    version,
    after_help = "\
An INPUT is a capture (pcap or pcapng, gzipped or not) or hex in any usual form.
Without one, or with `-`, standard input is read.

Exit status: 0 all is well; 1 a bad or unchecked packet, a violation or a difference; 2 anything else.

Examples:
  ibpack decode trace.pcap
  ibpack verify trace.pcapng.gz
  ibpack build rocev2-ipv4 bth.psn=7 --payload 68656c6c6f | ibpack decode -v
  dmesg | ibpack mlx5-log"
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Show each RDMA packet
    #[command(after_help = "\
Examples:
  ibpack decode trace.pcap
  ibpack decode trace.pcap --fields frame,bth.dest_qp,bth.psn
  tcpdump -xx -r trace.pcap | ibpack decode -v")]
    Decode(Decode),
    /// List each bad packet and why, then a summary
    #[command(after_help = "Example:\n  ibpack verify trace.pcap --json")]
    Verify(Verify),
    /// Say what each flow did: its messages, losses, resends and violations
    #[command(after_help = "Example:\n  ibpack flows trace.pcap --svg psns.svg")]
    Flows(Flows),
    /// Set fields, and repair checksums and CRCs
    #[command(after_help = "Example:\n  ibpack fix in.pcap -o out.pcap --set udp.src_port=0xc000")]
    Fix(Fix),
    /// Say which packets were added, are missing or have changed, and in which fields
    #[command(
        after_help = "Example:\n  ibpack diff good.hex trace.pcap --ignore ipv4.id,udp.src_port"
    )]
    Diff(Diff),
    /// Make packets, as hex or as a capture
    #[command(after_help = "\
A length or checksum that is assigned is written as given, even if it is wrong.

Examples:
  ibpack build rocev1 vlan.vid=100 deth.q_key=0x11111111 --payload 68656c6c6f
  ibpack build ib-local bth.opcode=RC_RDMA_WRITE_ONLY reth.r_key=0x1234 \\
      --payload-file data.bin --mtu 1024 -o write.pcap")]
    Build(Build),
    /// Make both directions of a connection from a seed, as hex or as a capture
    #[command(after_help = "\
Examples:
  ibpack generate rocev2-ipv4 --seed 7 --messages 100 --loss 0.02 -o lossy.pcap
  ibpack generate rocev2-ipv4 ipv4.dst=192.0.2.9 --responder-qp 0x99 --only requests")]
    Generate(Generate),
    /// Test a RoCE stack in either role, through a program that speaks the device protocol
    #[command(after_help = "\
The manual's page docs/conformance.md describes the protocol, and `ibpack device` speaks it.

Examples:
  ibpack conform responder -- ./my-responder
  ibpack conform requester --case retry-limit --save failures -- python3 my_requester.py")]
    Conform(Conform),
    /// Speak the device protocol in either role, as a correct stack would
    #[command(
        after_help = "Example:\n  ibpack conform responder -- ibpack device --choice coalesce-acks"
    )]
    Device(Device),
    /// List the tables, draw one, or print them in another language
    #[command(
        after_help = "Examples:\n  ibpack layouts bth\n  ibpack layouts qpc --tables mlx5_ifc.h --rust"
    )]
    Layouts(Layouts),
    /// Read one table from hex
    #[command(after_help = "Example:\n  echo 8001000000000001 | ibpack unpack deth")]
    Unpack(Unpack),
    /// Write one table as hex
    #[command(after_help = "Example:\n  ibpack pack bnxt_re.sq_sge l_key=0x1234 size=4096")]
    Pack(Pack),
    /// Explain the failed completions and the mlx5 dumps in a log
    #[command(
        after_help = "Examples:\n  dmesg | ibpack mlx5-log\n  ibpack mlx5-log job.log --json"
    )]
    Mlx5Log(Mlx5Log),
    /// Print a script that completes the commands and their options in a shell
    #[command(after_help = "\
Examples:
  source <(ibpack completions bash)
  ibpack completions fish > ~/.config/fish/completions/ibpack.fish")]
    Completions {
        /// The shell that is to read it
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
pub struct TableFiles {
    /// More layouts, from JSON Lines or a C header. May be repeated
    #[arg(long, value_name = "FILE")]
    pub tables: Vec<PathBuf>,
    /// The order of a pseudo_bit_t header that gives none: network, little-endian or dword-lsb-first
    #[arg(long, value_name = "ORDER", requires = "tables")]
    pub bit_order: Option<crate::table::Order>,
}

#[derive(Args)]
pub struct DialectOptions {
    #[command(flatten)]
    pub files: TableFiles,
    /// `mrc` for multipath RoCE, `dc` if the RD opcodes are Mellanox's DC, or a dialect's JSON file
    #[arg(long, value_name = "NAME|FILE")]
    pub dialect: Option<PathBuf>,
    /// RoCEv2 is on this port as well as on 4791, and packets are built for it. It replaces a dialect's own
    #[arg(long, value_name = "N", value_parser = narrow::<u16>)]
    pub udp_port: Option<u16>,
    /// These headers follow the BTH for that opcode. `b?a.flag` is there if that field is not 0, and
    /// `c?a.kind=2` if it has that value. May be repeated
    #[arg(long, value_name = "OPCODE=LAYOUT[?CONDITION],...")]
    pub extension: Vec<String>,
    /// A name for reserved bits of the BTH, which are one unless a width is given. May be repeated
    #[arg(long, value_name = "NAME=OFFSET[:WIDTH]")]
    pub bth_field: Vec<String>,
}

impl DialectOptions {
    /// The files that the options read.
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> + Clone {
        self.files.tables.iter().chain(self.dialect.iter().filter(|path| path.is_file()))
    }
}

fn narrow<T: TryFrom<u64>>(text: &str) -> Result<T, String> {
    let number = value::number(text).ok().and_then(|number| number.try_into().ok());
    number.ok_or_else(|| format!("it must be a number of {} bits", 8 * size_of::<T>()))
}

#[derive(Args)]
pub struct ReadOptions {
    /// What hex input starts with, if its bytes leave that in doubt. `mad` is a MAD with no packet around it
    #[arg(long, value_parser = ["ethernet", "infiniband", "ip", "bth", "sll", "sll2", "mad"])]
    pub link: Option<String>,
    #[command(flatten)]
    pub words: WordOrder,
    #[command(flatten)]
    pub dialect: DialectOptions,
}

#[derive(Args)]
pub struct WordOrder {
    /// Each word of hex is a bus word, whose lowest byte comes first on the wire
    #[arg(long)]
    pub lsb_first: bool,
}

#[derive(Args)]
pub struct Report {
    /// A capture or hex
    #[arg(default_value = "-")]
    pub input: PathBuf,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub read: ReadOptions,
}

#[derive(Args)]
pub struct Verify {
    #[command(flatten)]
    pub report: Report,
    /// Also fail for a frame that is not RDMA, or a packet that no right sender sends
    #[arg(long)]
    pub strict: bool,
    /// Accept packets that cannot be checked, as in a capture with a snap length
    #[arg(long, conflicts_with = "strict")]
    pub allow_unknown: bool,
}

#[derive(Args)]
pub struct Flows {
    #[command(flatten)]
    pub report: Report,
    /// Also draw PSN against time
    #[arg(long, value_name = "FILE")]
    pub svg: Option<PathBuf>,
    /// Only the connections that have this queue pair at either end
    #[arg(long, value_name = "N", value_parser = psn)]
    pub qp: Option<u32>,
    /// Write their packets and their CM exchange. The name gives the format: .pcap, .pcapng or .hex
    #[arg(short, long, value_name = "FILE", requires = "qp")]
    pub output: Option<PathBuf>,
    /// Take these two queue pairs for the ends of one connection
    #[arg(long, value_name = "N:M", value_parser = qp_pair, value_delimiter = ',')]
    pub pair: Vec<[u32; 2]>,
    /// Follow packets whatever their ICRC
    #[arg(long)]
    pub ignore_icrc: bool,
    /// List every flow and event, and not only the costliest
    #[arg(long)]
    pub all: bool,
    /// Show the pause frames in place of the flows
    #[arg(long, conflicts_with = "qp")]
    pub pauses: bool,
}

#[derive(Args)]
pub struct Decode {
    #[command(flatten)]
    pub report: Report,
    /// Show every field beside its bytes
    #[arg(short, long)]
    pub verbose: bool,
    /// Print these as tab-separated columns: fields, frame, time, src, dst, framing, tunnels, payload, payload_len, icrc, vcrc
    #[arg(long, value_delimiter = ',', value_name = "A,B", conflicts_with_all = ["verbose", "json"])]
    pub fields: Vec<String>,
    /// Show only the packets to this queue pair
    #[arg(long, value_name = "N", value_parser = psn)]
    pub qp: Option<u32>,
}

#[derive(Args)]
pub struct Fix {
    /// A capture or hex
    #[arg(default_value = "-")]
    pub input: PathBuf,
    /// Where to write. It may be INPUT. The name gives the format: .pcap, .pcapng or .hex, and then perhaps .gz
    #[arg(short, long)]
    pub output: PathBuf,
    /// Set a field in every packet that has it
    #[arg(long, value_name = "HEADER.FIELD=VALUE")]
    pub set: Vec<String>,
    #[command(flatten)]
    pub read: ReadOptions,
}

#[derive(Args)]
pub struct Diff {
    /// A capture or hex
    pub expected: PathBuf,
    /// A capture or hex
    pub actual: PathBuf,
    /// Pass over these fields, and the checksums that follow from them
    #[arg(long, value_delimiter = ',', value_name = "A,B")]
    pub ignore: Vec<String>,
    /// Compare these fields as a distance from their flow's first value
    #[arg(long, value_delimiter = ',', value_name = "A,B")]
    pub relative: Vec<String>,
    /// Compare each flow on its own, however they interleave
    #[arg(long)]
    pub by_flow: bool,
    /// Accept packets of which only a part can be compared, as in a capture with a snap length
    #[arg(long)]
    pub allow_unknown: bool,
    /// Print a line of JSON for each packet that differs
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub read: ReadOptions,
}

#[derive(Args)]
pub struct PacketOutput {
    /// Write a file, whose name gives its format: .pcap, .pcapng or .hex, and then perhaps .gz
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Write each packet as the beats of an AXI-Stream of this many bits
    #[arg(long, value_name = "WIDTH", value_parser = lanes)]
    pub beats: Option<NonZeroUsize>,
}

/// The bytes of a bus that has this many bits.
fn lanes(text: &str) -> Result<NonZeroUsize, &'static str> {
    let bits = value::count(text).ok().filter(|bits| bits.is_multiple_of(8) && *bits <= 8192);
    bits.and_then(|bits| NonZeroUsize::new(bits / 8))
        .ok_or("a width counts bits, and is a multiple of 8 up to 8192")
}

#[derive(Args)]
pub struct Build {
    /// The headers before the BTH
    #[arg(value_parser = named(Framing::ALL, Framing::name))]
    pub framing: Framing,
    /// Fields, and also pad, icrc and vcrc
    #[arg(value_name = "HEADER.FIELD=VALUE")]
    pub assignments: Vec<String>,
    /// The payload
    #[arg(long, value_name = "HEX")]
    pub payload: Option<String>,
    /// A file whose bytes are the payload, of at most 2 GiB
    #[arg(long, value_name = "FILE", conflicts_with = "payload")]
    pub payload_file: Option<PathBuf>,
    /// Allow a payload that the opcode forbids, or fixes at another size
    #[arg(long)]
    pub any_payload: bool,
    #[command(flatten)]
    pub output: PacketOutput,
    /// Split a message, given by its ONLY opcode, into packets of this much payload
    #[arg(long, value_name = "N", value_parser = mtu)]
    pub mtu: Option<Mtu>,
    /// Split a large send that has this template of IPoIB, IP and TCP headers
    #[arg(long, value_name = "HEX", requires = "mss")]
    pub lso_header: Option<String>,
    /// The most TCP payload in one packet of a large send
    #[arg(long, value_name = "N", requires = "lso_header", value_parser = value::count)]
    pub mss: Option<usize>,
    #[command(flatten)]
    pub dialect: DialectOptions,
}

#[derive(Args)]
pub struct Generate {
    /// The headers before the BTH
    #[arg(value_parser = named(Framing::ALL, Framing::name))]
    pub framing: Framing,
    /// Fields of the requests' headers before the BTH, and those that a dialect adds
    #[arg(value_name = "HEADER.FIELD=VALUE")]
    pub assignments: Vec<String>,
    /// The queue pair that requests go to
    #[arg(long, value_name = "N", default_value = "0x11", value_parser = psn)]
    pub responder_qp: u32,
    /// The queue pair that responses go to
    #[arg(long, value_name = "N", default_value = "0x12", value_parser = psn)]
    pub requester_qp: u32,
    /// The requester's P_Key. The responder is a full member of the same partition
    #[arg(long, value_name = "N", default_value = "0xffff", value_parser = narrow::<u16>)]
    pub p_key: u16,
    /// The key of the responder's memory
    #[arg(long, value_name = "N", default_value = "0x1234", value_parser = narrow::<u32>)]
    pub r_key: u32,
    /// The address of that memory
    #[arg(long, value_name = "N", default_value = "0x1000", value_parser = value::number)]
    pub va: u64,
    /// Its size in bytes
    #[arg(long, value_name = "N", default_value = "16384", value_parser = value::count)]
    pub memory: usize,
    /// Write the packets of one direction alone
    #[arg(long, value_name = "DIRECTION", value_parser = ["requests", "responses"])]
    pub only: Option<String>,
    /// The same seed gives the same bytes within a release
    #[arg(long, value_name = "N", default_value = "0", value_parser = value::number)]
    pub seed: u64,
    /// How many SENDs, WRITEs, READs and atomics there are
    #[arg(long, value_name = "N", default_value = "10", value_parser = value::count)]
    pub messages: usize,
    /// The most payload in one packet
    #[arg(long, value_name = "N", default_value = "1024", value_parser = mtu)]
    pub mtu: Mtu,
    /// The first request's PSN, which otherwise follows from the seed
    #[arg(long, value_name = "N", value_parser = psn)]
    pub psn: Option<u32>,
    /// The probability that a packet is lost, from 0 to 1
    #[arg(long, value_name = "P", default_value = "0", value_parser = probability)]
    pub loss: f64,
    /// The probability that a request arrives twice
    #[arg(long, value_name = "P", default_value = "0", value_parser = probability)]
    pub repeat: f64,
    /// The probability that a request is overtaken by the next
    #[arg(long, value_name = "P", default_value = "0", value_parser = probability)]
    pub reorder: f64,
    /// The probability that the responder has no receive buffer ready
    #[arg(long, value_name = "P", default_value = "0", value_parser = probability)]
    pub rnr: f64,
    /// Plant this one fault
    #[arg(long, value_name = "NAME", value_parser = named(Fault::ALL, Fault::name))]
    pub fault: Option<Fault>,
    /// Start with a CM handshake
    #[arg(long)]
    pub handshake: bool,
    /// Use UC instead of RC
    #[arg(long)]
    pub uc: bool,
    #[command(flatten)]
    pub dialect: DialectOptions,
    #[command(flatten)]
    pub output: PacketOutput,
}

#[derive(Args)]
pub struct Conform {
    /// What the device is
    #[arg(value_parser = named(&[Role::Responder, Role::Requester], Role::name))]
    pub role: Role,
    /// Run only this case. May be repeated
    #[arg(long, value_name = "NAME")]
    pub case: Vec<String>,
    /// The seed of the first random run
    #[arg(long, value_name = "N", default_value = "0", value_parser = value::number)]
    pub seed: u64,
    /// How many random runs there are on RC. UC has a quarter as many
    #[arg(long, value_name = "N", default_value = "200", value_parser = value::number)]
    pub runs: u64,
    /// List the cases, and run none
    #[arg(long)]
    pub list: bool,
    /// Print a line of JSON for each case
    #[arg(long)]
    pub json: bool,
    /// Also write a report in JUnit's XML
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    /// Write each failure to this folder as a capture
    #[arg(long, value_name = "DIR")]
    pub save: Option<PathBuf>,
    /// Cases that are known to fail, one on each line and perhaps with its rule. Only a change then fails
    #[arg(long, value_name = "FILE")]
    pub known: Option<PathBuf>,
    /// How long the device may take to answer a line
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = seconds)]
    pub timeout: Duration,
    /// The headers before the BTH
    #[arg(long, default_value = "rocev2-ipv4", value_parser = named(&[Framing::RoceV2Ipv4, Framing::RoceV2Ipv6], Framing::name))]
    pub framing: Framing,
    /// Set a field of the requests' headers before the BTH. May be repeated
    #[arg(long, value_name = "HEADER.FIELD=VALUE")]
    pub set: Vec<String>,
    /// The device's program and its arguments
    #[arg(last = true, required_unless_present = "list")]
    pub command: Vec<OsString>,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let time = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.filter(|it| !it.is_zero() && it.as_secs() <= 86_400)
        .ok_or("it must be above 0, and at most a day")
}

#[derive(Args)]
pub struct Device {
    /// Take the less usual of two legal ways. May be repeated
    #[arg(long, value_name = "NAME", value_parser = named(Choice::ALL, Choice::name))]
    pub choice: Vec<Choice>,
}

/// Takes one of `all` by its name.
fn named<T: Copy + Send + Sync>(
    all: &'static [T],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    let find = move |given: String| {
        all.iter().copied().find(|it| name(*it) == given).ok_or("not a choice")
    };
    PossibleValuesParser::new(all.iter().copied().map(name)).try_map(find)
}

fn probability(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|it| (0.0..=1.0).contains(it))
        .ok_or("a probability is a number from 0 to 1")
}

/// A PSN or a queue pair's number.
fn psn(text: &str) -> Result<u32, &'static str> {
    value::number(text)
        .ok()
        .filter(|it| it >> 24 == 0)
        .map(|it| it as u32)
        .ok_or("it must be a number of 24 bits")
}

fn qp_pair(text: &str) -> Result<[u32; 2], &'static str> {
    let (one, other) =
        text.split_once(':').ok_or("it must be two queue pairs, such as 0x11:0x12")?;
    Ok([psn(one)?, psn(other)?])
}

fn mtu(text: &str) -> Result<Mtu, crate::named::Error> {
    value::mtu(value::count(text).unwrap_or(0))
}

#[derive(Args)]
pub struct Layouts {
    /// The table to draw or to print. Without one, all of them
    pub layout: Option<String>,
    /// Print JSON Lines, as --tables reads them
    #[arg(long, group = "language")]
    pub json: bool,
    /// Print a header for C99 and C++, with the dialect's opcodes and the ICRC
    #[arg(long, group = "language")]
    pub c: bool,
    /// Print a Lua dissector for Wireshark, which reads the dialect
    #[arg(long, group = "language", conflicts_with_all = ["layout", "imported"])]
    pub wireshark: bool,
    /// Print a SystemVerilog package of packed structs, with the ICRC
    #[arg(long, group = "language")]
    pub systemverilog: bool,
    /// Print Rust's `layout!`
    #[arg(long, group = "language")]
    pub rust: bool,
    /// Leave out the built-in tables
    #[arg(long, conflicts_with = "layout")]
    pub imported: bool,
    #[command(flatten)]
    pub dialect: DialectOptions,
}

#[derive(Args)]
pub struct Unpack {
    /// A name from `ibpack layouts`
    pub layout: String,
    /// Hex
    #[arg(default_value = "-")]
    pub input: PathBuf,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub words: WordOrder,
    #[command(flatten)]
    pub files: TableFiles,
}

#[derive(Args)]
pub struct Pack {
    /// A name from `ibpack layouts`
    pub layout: String,
    /// The fields that differ from the table's defaults
    #[arg(value_name = "FIELD=VALUE")]
    pub assignments: Vec<String>,
    #[command(flatten)]
    pub files: TableFiles,
}

#[derive(Args)]
pub struct Mlx5Log {
    /// A log
    #[arg(default_value = "-")]
    pub input: PathBuf,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    /// The sort of queue that the WQEs came from, which they do not record
    #[arg(long)]
    pub queue: Option<Queue>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Queue {
    Rc,
    Uc,
    Xrc,
    Ud,
    /// UD, made for IPoIB with large sends
    UdLso,
    #[value(alias = "eth")]
    Ethernet,
}

impl From<Queue> for SendQueue {
    fn from(queue: Queue) -> Self {
        match queue {
            Queue::Rc | Queue::Uc => Self::Connected,
            Queue::Xrc => Self::Xrc,
            Queue::Ud => Self::Ud,
            Queue::UdLso => Self::UdLso,
            Queue::Ethernet => Self::Ethernet,
        }
    }
}
