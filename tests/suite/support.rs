//! Test data, and packets to start from.
#![allow(dead_code, reason = "some helpers serve only tests behind a feature")]

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use ibpack::header::*;
use ibpack::inspect::FieldName;
use ibpack::packet::{Builder, Envelope, Link, Packet, ProblemKind};
use ibpack::table::{Field, Format, Table, Value};
use serde_json::Value as Json;

pub fn testdata(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata").join(name)
}

pub fn jsonl(name: &str) -> Vec<Json> {
    json_lines(&std::fs::read_to_string(testdata(name)).unwrap())
}

pub fn json_lines(text: &str) -> Vec<Json> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub type Row = HashMap<String, String>;

pub fn tsv(path: PathBuf) -> Vec<Row> {
    let text = std::fs::read_to_string(&path)
        .unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    let mut lines = text.lines().map(|line| line.split('\t').map(String::from));
    let heading: Vec<String> = lines.next().unwrap().collect();
    lines.map(|cells| heading.iter().cloned().zip(cells).collect()).collect()
}

pub fn number(text: &str) -> u64 {
    text.strip_prefix("0x")
        .map_or_else(|| text.parse(), |digits| u64::from_str_radix(digits, 16))
        .unwrap()
}

pub fn unhex(text: &str) -> Vec<u8> {
    let digits: String = text.trim_start_matches("0x").split_whitespace().collect();
    (0..digits.len())
        .step_by(2)
        .map(|at| u8::from_str_radix(&digits[at..at + 2], 16).unwrap())
        .collect()
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

pub fn hex_in(record: &Json, key: &str) -> Vec<u8> {
    unhex(record[key].as_str().unwrap())
}

/// A value as the vector files spell it.
pub fn value_of(field: &Field<'_>, json: &Json) -> Value<'static> {
    let Some(text) = json.as_str() else { return Value::Int(json.as_u64().unwrap()) };
    let bytes = match field.format() {
        _ if !field.is_bytes() => return Value::Int(number(text)),
        _ if text.starts_with("0x") => unhex(text),
        Format::Mac => unhex(&text.replace(':', "")),
        Format::Ipv4 => text.parse::<std::net::Ipv4Addr>().unwrap().octets().into(),
        _ => text.parse::<std::net::Ipv6Addr>().unwrap().octets().into(),
    };
    Value::Bytes(bytes.leak())
}

/// Bytes that differ from one another, and from those of another seed.
pub fn distinct_bytes(seed: usize, len: usize) -> Vec<u8> {
    (0..len).map(|at| ((at + seed * 59) * 167 % 251 + 1) as u8).collect()
}

pub fn packed<H: Table>(table: H) -> Vec<u8> {
    let mut bytes = vec![0; H::SIZE];
    table.pack(&mut bytes).unwrap();
    bytes
}

pub fn pack(builder: &Builder, payload: &[u8]) -> Vec<u8> {
    let mut bytes = vec![0xee; builder.packet_len(payload.len())];
    assert_eq!(builder.pack(payload, &mut bytes), Ok(bytes.len()));
    bytes
}

/// An envelope between two stations with addresses that are kept for documentation.
pub fn envelope(framing: Framing) -> Envelope {
    let mut envelope = Envelope::new(framing);
    let [one, two] = ["2001:db8::1", "2001:db8::2"].map(|text| text.parse::<Gid>().unwrap());
    let _ = envelope.header_mut::<Lrh>().map(|lrh| (lrh.slid, lrh.dlid) = (1, 2));
    let _ = envelope
        .header_mut::<Eth>()
        .map(|eth| (eth.smac, eth.dmac) = (Mac([2, 0, 0, 0, 0, 1]), Mac([2, 0, 0, 0, 0, 2])));
    let _ = envelope.header_mut::<Grh>().map(|grh| (grh.sgid, grh.dgid) = (one, two));
    let _ = envelope.header_mut::<Ipv6>().map(|ip| (ip.src, ip.dst) = (one.into(), two.into()));
    let _ = envelope
        .header_mut::<Ipv4>()
        .map(|ip| (ip.src, ip.dst) = ([192, 0, 2, 1].into(), [192, 0, 2, 2].into()));
    envelope
}

/// The bytes of the extension header called `name` in every sample.
pub fn extension_bytes(name: &str) -> Vec<u8> {
    unhex(match name {
        "RDETH" => "00 e1e2e3",
        "DETH" => "11223344 00 000012",
        "XRCETH" => "00 a1a2a3",
        "FETH" => "000000 12",
        "RETH" => "0102030405060708 00001234 00000005",
        "AtomicETH" => "0102030405060708 00001234 2122232425262728 3132333435363738",
        "AETH" => "1f 000009",
        "AtomicAckETH" => "4142434445464748",
        "ImmDt" => "deadbeef",
        "IETH" => "00005678",
        other => panic!("no header is called {other}"),
    })
}

/// A builder with QP 0x11, PSN 7 and each extension header that the opcode needs.
pub fn sample_in(envelope: &Envelope, opcode: Opcode) -> Builder {
    fn add<H: PacketHeader>(builder: Builder, name: &str) -> Builder {
        builder.with(H::unpack(&extension_bytes(name)).unwrap()).unwrap_or(builder)
    }
    let bth = Bth { opcode, p_key: 0xffff, dest_qp: 0x11, psn: 7, ..Default::default() };
    let adders = [
        add::<Rdeth>,
        add::<Deth>,
        add::<XrcEth>,
        add::<Feth>,
        add::<Reth>,
        add::<AtomicEth>,
        add::<Aeth>,
        add::<AtomicAckEth>,
        add::<ImmDt>,
        add::<Ieth>,
    ];
    let names = "RDETH DETH XRCETH FETH RETH AtomicETH AETH AtomicAckETH ImmDt IETH".split(' ');
    adders
        .into_iter()
        .zip(names)
        .fold(Builder::new(envelope, bth).unwrap(), |builder, (add, name)| add(builder, name))
}

pub fn sample(framing: Framing, opcode: Opcode) -> Builder {
    sample_in(&envelope(framing), opcode)
}

pub fn sample_payload(opcode: Opcode) -> Vec<u8> {
    match opcode.payload() {
        PayloadRule::Exactly(len) => vec![0; len.into()],
        _ => b"hello".into(),
    }
}

pub fn problems(link: Link, frame: &[u8]) -> Vec<ProblemKind> {
    Packet::parse(link, frame).unwrap().verify().problems().map(|problem| problem.kind).collect()
}

pub fn field<'a>(packet: &Packet<'a>, name: &str) -> Option<Value<'a>> {
    FieldName::parse(name).unwrap().find(packet).map(|field| field.value())
}

#[track_caller]
pub fn assert_error<T: std::fmt::Debug>(result: ibpack::Result<T>, message: &str) {
    assert_eq!(result.unwrap_err().to_string(), message);
}
