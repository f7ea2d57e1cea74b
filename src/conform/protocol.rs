//! The device protocol: commands and events as lines of text.

use std::fmt::{self, Display};
use std::net::IpAddr;
use std::str::FromStr;
use std::time::Duration;

use super::device::{Command, Event, Offer, Operations};
use crate::header::{Eth, Gid, Mac, Mtu, Transport};
use crate::packet::address::Address;
use crate::packet::{Builder, Envelope, Packet};
use crate::rc::work::ATOMIC_SIZE;
use crate::rc::{Completion, Config, Role, Status, Work};

/// The most bytes in one line.
pub(crate) const LONGEST_LINE: usize = 4 << 20;

/// ` data=…`, unless there is none.
struct Data<'a>(&'a [u8]);

impl Display for Data<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() { Ok(()) } else { write!(f, " data={}", const_hex::encode(self.0)) }
    }
}

/// ` key=value`, if there is a value.
struct Optional<T>(&'static str, Option<T>);

impl<T: Display> Display for Optional<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.1.as_ref().map_or(Ok(()), |value| write!(f, " {}={value}", self.0))
    }
}

impl Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Start(role, config) => write_start(f, *role, config),
            Self::Receive { id, len } => write!(f, "receive id={id} len={len}"),
            Self::Post { id, work } => {
                write!(f, "post id={id} {}", Posted(work))?;
                Data(work.data()).fmt(f)
            }
            Self::Packet(frame) => write!(f, "packet{}", Data(frame)),
            Self::Wait(wait) => write!(f, "wait ns={}", wait.as_nanos()),
            Self::End => f.write_str("end"),
        }
    }
}

/// The words of a `post` between its `id` and its `data`.
pub(super) struct Posted<'a>(pub(super) &'a Work);

impl Display for Posted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "op={}", Operations::of(self.0).words())?;
        let len = self.0.data().len();
        match *self.0 {
            Work::Send { immediate, .. } => write!(f, " len={len}{}", Optional("imm", immediate)),
            Work::SendWithInvalidate { r_key, .. } => write!(f, " len={len} r_key={r_key}"),
            Work::Write { va, r_key, immediate, .. } => {
                write!(f, " len={len} va={va} r_key={r_key}{}", Optional("imm", immediate))
            }
            Work::Read { va, r_key, len } | Work::Flush { va, r_key, len } => {
                write!(f, " len={len} va={va} r_key={r_key}")
            }
            Work::CompareSwap { va, r_key, compare, swap } => {
                write!(f, " len={ATOMIC_SIZE} va={va} r_key={r_key} compare={compare} value={swap}")
            }
            Work::FetchAdd { va, r_key, add } => {
                write!(f, " len={ATOMIC_SIZE} va={va} r_key={r_key} value={add}")
            }
            Work::AtomicWrite { va, r_key, .. } => write!(f, " len={len} va={va} r_key={r_key}"),
        }
    }
}

fn write_start(f: &mut fmt::Formatter<'_>, role: Role, config: &Config) -> fmt::Result {
    let Config { first_psn, rd_atomic, retry, rnr_retry, rnr_timer, memory_len, .. } = config;
    let transport = if config.is_reliable() { "rc" } else { "uc" };
    let mtu = config.mtu.bytes().unwrap_or(0);
    let p_key = config.p_key_of(role);
    let peer_qp = config.qp_of(role.peer());
    let timeout = config.timeout.as_nanos();
    write!(
        f,
        "start role={} transport={transport} mtu={mtu} psn={first_psn} peer_qp={peer_qp}",
        role.name()
    )?;
    write!(
        f,
        " p_key={p_key} rd_atomic={rd_atomic} timeout_ns={timeout} retry={retry} rnr_retry={rnr_retry}"
    )?;
    write!(f, " rnr_timer={rnr_timer} memory={memory_len}")?;
    let envelope = config.envelope_of(role);
    if let Ok(Eth { smac, dmac, .. }) = envelope.header() {
        write!(f, " mac={smac} peer_mac={dmac}")?;
    }
    let sample = Builder::new(&envelope, Default::default())
        .and_then(|it| it.to_vec(&[]))
        .unwrap_or_default();
    match Packet::parse(envelope.framing().into(), &sample).ok().as_ref().and_then(Address::of) {
        Some([own, peer]) => write!(f, " ip={own} peer_ip={peer}"),
        None => Ok(()),
    }
}

impl Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ready(Offer { qp, r_key, va, operations, timeout, latency }) => {
                write!(f, "ready qp={qp} r_key={r_key} va={va} ops={}", operations.words())?;
                Optional("timeout_ns", timeout.map(|it| it.as_nanos())).fmt(f)?;
                Optional("latency_ns", latency.map(|it| it.as_nanos())).fmt(f)
            }
            Self::Unsupported => f.write_str("unsupported"),
            Self::Packet(time, frame) => write!(f, "packet t={}{}", time.as_nanos(), Data(frame)),
            Self::Complete(time, Completion { id, status, len, immediate, data }) => {
                let immediate = Optional("imm", *immediate);
                write!(
                    f,
                    "complete t={} id={id} status={} len={len}{immediate}{}",
                    time.as_nanos(),
                    status.0,
                    Data(data)
                )
            }
            Self::Memory(memory) => write!(f, "memory{}", Data(memory)),
            Self::Ok(time) => write!(f, "ok t={}", time.as_nanos()),
        }
    }
}

/// The words of a line after its verb.
struct Words<'a>(&'a str);

impl<'a> Words<'a> {
    /// Reads a line with `read`, which is given its verb. An error quotes the line.
    fn of<T>(
        line: &'a str,
        read: impl FnOnce(&str, Self) -> Result<T, String>,
    ) -> Result<T, String> {
        let line = line.trim_start_matches('\u{feff}').trim();
        let (verb, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let read = match rest.split_whitespace().all(|word| word.contains('=')) {
            true => read(verb, Self(rest)),
            false => Err("its words are not of the form key=value".into()),
        };
        read.map_err(|cause| {
            format!("the line \"{}\" makes no sense: {cause}", format!("{line:.80}").escape_debug())
        })
    }

    fn text(&self, key: &str) -> Option<&'a str> {
        self.0.split_whitespace().find_map(|word| word.strip_prefix(key)?.strip_prefix('='))
    }

    fn optional<T: FromStr>(&self, key: &str) -> Result<Option<T>, String> {
        let wrong = |_| format!("`{key}` is not a decimal number within its range, or an address");
        self.text(key).map(|text| text.parse().map_err(wrong)).transpose()
    }

    fn get<T: FromStr>(&self, key: &str) -> Result<T, String> {
        self.optional(key)?.ok_or_else(|| format!("it has no `{key}`"))
    }

    fn time(&self, key: &str) -> Result<Duration, String> {
        self.get(key).map(Duration::from_nanos)
    }

    fn data(&self) -> Result<Vec<u8>, String> {
        const_hex::decode(self.text("data").unwrap_or_default())
            .map_err(|_| "`data` is not pairs of hex digits".into())
    }
}

impl FromStr for Event {
    type Err = String;

    fn from_str(line: &str) -> Result<Self, String> {
        Words::of(line, |verb, words| {
            match verb {
            "ready" => read_offer(&words).map(Self::Ready),
            "unsupported" => Ok(Self::Unsupported),
            "packet" => Ok(Self::Packet(words.time("t")?, words.data()?)),
            "complete" => {
                let completion = Completion {
                    id: words.get("id")?,
                    status: Status(words.get("status")?),
                    len: words.optional("len")?.unwrap_or(0),
                    immediate: words.optional("imm")?,
                    data: words.data()?,
                };
                Ok(Self::Complete(words.time("t")?, completion))
            }
            "memory" => words.data().map(Self::Memory),
            "ok" => words.time("t").map(Self::Ok),
            _ => Err("a device says ready, unsupported, packet, complete, memory or ok, and logs to standard error".into()),
        }
        })
    }
}

fn read_offer(words: &Words<'_>) -> Result<Offer, String> {
    let mut operations = Operations(0);
    for name in
        words.text("ops").ok_or("it has no `ops`")?.split(',').filter(|name| !name.is_empty())
    {
        let known = Operations::ALL.each().find(|it| it.words() == name);
        operations |= known.ok_or_else(|| format!("`ops` takes {}", Operations::ALL.words()))?;
    }
    Ok(Offer {
        qp: words.get("qp")?,
        // A requester has no memory to name.
        r_key: words.optional("r_key")?.unwrap_or(0),
        va: words.optional("va")?.unwrap_or(0),
        operations,
        timeout: words.optional("timeout_ns")?.map(Duration::from_nanos),
        latency: words.optional("latency_ns")?.map(Duration::from_nanos),
    })
}

impl FromStr for Command {
    type Err = String;

    fn from_str(line: &str) -> Result<Self, String> {
        Words::of(line, |verb, words| match verb {
            "start" => read_start(&words),
            "receive" => Ok(Self::Receive { id: words.get("id")?, len: words.get("len")? }),
            "post" => Ok(Self::Post { id: words.get("id")?, work: read_work(&words)? }),
            "packet" => words.data().map(Self::Packet),
            "wait" => words.time("ns").map(Self::Wait),
            "end" => Ok(Self::End),
            _ => Err("a command is start, receive, post, packet, wait or end".into()),
        })
    }
}

fn read_work(words: &Words<'_>) -> Result<Work, String> {
    let data = words.data()?.into();
    let immediate = words.optional("imm")?;
    let op = words.get::<String>("op")?;
    if op == "send" {
        return Ok(Work::Send { data, immediate });
    }
    let va = words.get("va")?;
    let r_key = words.get("r_key")?;
    Ok(match op.as_str() {
        "write" => Work::Write { va, r_key, data, immediate },
        "read" => Work::Read { va, r_key, len: words.get("len")? },
        "compare_swap" => Work::CompareSwap {
            va,
            r_key,
            compare: words.get("compare")?,
            swap: words.get("value")?,
        },
        "fetch_add" => Work::FetchAdd { va, r_key, add: words.get("value")? },
        _ => return Err(format!("`op` takes {}", Operations::USUAL.words())),
    })
}

fn read_start(words: &Words<'_>) -> Result<Command, String> {
    let role = [Role::Requester, Role::Responder]
        .into_iter()
        .find(|role| words.text("role") == Some(role.name()));
    let role = role.ok_or("`role` is requester or responder")?;
    let own = read_envelope(words).map_err(|cause| cause.to_string())?;
    let mut config = Config {
        transport: match words.text("transport") {
            Some("rc") => Transport::RC,
            Some("uc") => Transport::UC,
            _ => return Err("`transport` is rc or uc".into()),
        },
        mtu: Mtu::from_bytes(words.get("mtu")?).map_err(|cause| cause.to_string())?,
        first_psn: words.get("psn")?,
        p_key: words.get("p_key")?,
        rd_atomic: words.get("rd_atomic")?,
        timeout: words.time("timeout_ns")?,
        retry: words.get("retry")?,
        rnr_retry: words.get("rnr_retry")?,
        rnr_timer: words.get("rnr_timer")?,
        memory_len: words.get("memory")?,
        ..Config::new(if role == Role::Requester { own } else { own.reply() })
    };
    match role {
        Role::Requester => config.responder_qp = words.get("peer_qp")?,
        Role::Responder => config.requester_qp = words.get("peer_qp")?,
    }
    Ok(Command::Start(role, config.into()))
}

/// That of the packets which the device sends.
fn read_envelope(words: &Words<'_>) -> Result<Envelope, Box<dyn std::error::Error>> {
    let gid = |key| match words.get(key)? {
        IpAddr::V4(ip) => Ok::<_, String>(Gid(ip.to_ipv6_mapped().octets())),
        IpAddr::V6(ip) => Ok(Gid(ip.octets())),
    };
    let mut envelope = Envelope::roce_v2(gid("ip")?, gid("peer_ip")?)?;
    let eth = envelope.header_mut::<Eth>()?;
    eth.smac = words.get::<Mac>("mac")?;
    eth.dmac = words.get::<Mac>("peer_mac")?;
    Ok(envelope)
}
