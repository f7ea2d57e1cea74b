//! `ibpack build`.

mod defaults;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use ibpack::capture::Writer;
use ibpack::header::{Bth, Mtu, Opcode, PayloadRule};
use ibpack::inspect::FieldName;
use ibpack::packet::Builder;
use ibpack::{ErrorKind, lso};

pub use self::defaults::envelope;
use crate::args::Build;
use crate::names;
use crate::output::{Stdout, write_hex_line};
use crate::output_file::OutputFile;
use crate::tables::Tables;
use crate::terminal::note;
use crate::values::{self, OwnedValue};

const PARTS: [&str; 3] = ["pad", "icrc", "vcrc"];
/// The longest message that there is.
const MAX_PAYLOAD: u64 = 1 << 31;
/// Far more than any length field can say, for a packet that is wrong on purpose.
const MAX_UNSPLIT: u64 = 1 << 20;

pub fn run(args: &Build, out: &mut Stdout) -> Result<()> {
    let tables = Tables::with_dialect(&args.dialect)?;
    let assignments =
        args.assignments.iter().map(|text| names::assignment(text)).collect::<Result<Vec<_>>>()?;
    let (parts, fields): (Vec<_>, Vec<_>) =
        assignments.into_iter().partition(|(name, _)| PARTS.contains(name));
    let fields = fields.into_iter().map(|(name, value)| {
        let name = tables.field(name, &PARTS)?;
        Ok((name, OwnedValue::of_field(name, value)?))
    });
    let fields = fields.collect::<Result<Vec<_>>>()?;

    let opcode = opcode(&fields)?;
    let payload = payload(args, opcode)?;
    let tags = |header: &str| fields.iter().any(|(name, _)| name.to_string().starts_with(header));
    let mut builder = defaults::builder(
        tables.dialect,
        args.framing,
        opcode,
        [tags("vlan."), tags("vlan2.")],
        payload.len(),
    )?;
    for (name, value) in &fields {
        let (field, name) = (&name.field().to_string(), name.to_string());
        let header = &name[..name.len() - field.len() - 1];
        builder = match builder.set_by_name(header, field, value.value()) {
            Err(error) if error.kind() == ErrorKind::NoSuchHeader => {
                bail!(
                    "{name}: a packet of {} with opcode {opcode} has no {header} header",
                    args.framing
                )
            }
            other => other?,
        };
    }
    for (part, value) in parts {
        builder = set_part(builder, part, value, payload.len())
            .with_context(|| format!("cannot set {part}"))?;
    }
    if args.any_payload {
        builder = builder.allow_any_payload();
    }

    match &args.output {
        None => each_packet(args, &builder, &payload, |packet| Ok(write_hex_line(out, packet)?))?,
        Some(path) => {
            let mut writer = Writer::new(OutputFile::create(path, out)?, args.framing.into())?;
            // Packets are a microsecond apart from 1970 on, so that the same call gives the same file.
            let mut times = (0..).map(Duration::from_micros);
            each_packet(args, &builder, &payload, |packet| {
                Ok(writer.write(packet, times.next().unwrap_or_default())?)
            })?;
            writer.into_inner().commit()?;
        }
    }
    Ok(())
}

fn opcode(fields: &[(FieldName, OwnedValue)]) -> Result<Opcode> {
    match fields
        .iter()
        .rfind(|(name, _)| name.layout() == Bth::LAYOUT && name.field() == Bth::opcode.field())
    {
        Some((_, OwnedValue::Int(opcode))) => Ok(Opcode((*opcode).try_into()?)),
        _ => Ok(Opcode::UD_SEND_ONLY),
    }
}

fn payload(args: &Build, opcode: Opcode) -> Result<Vec<u8>> {
    match (&args.payload, &args.payload_file, opcode.payload()) {
        (Some(hex), ..) => values::hex_argument(hex).context("--payload"),
        (_, Some(path), _) => {
            let is_split = args.mtu.is_some() || args.lso_header.is_some();
            let limit = if is_split { MAX_PAYLOAD } else { MAX_UNSPLIT };
            read_payload(path, limit).with_context(|| format!("cannot read {}", path.display()))
        }
        (.., PayloadRule::Exactly(len)) => Ok(vec![0; len.into()]),
        _ => Ok(Vec::new()),
    }
}

fn read_payload(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let (len, input): (_, Box<dyn Read>) = match path == Path::new("-") {
        true => (0, Box::new(io::stdin())),
        false => {
            File::open(path).and_then(|file| Ok((file.metadata()?.len(), Box::new(file) as _)))?
        }
    };
    let mut payload = Vec::new();
    let is_within =
        len <= limit && input.take(limit + 1).read_to_end(&mut payload)? as u64 <= limit;
    ensure!(is_within, "a payload is limited to 2 GiB, and to 1 MiB unless --mtu splits it");
    Ok(payload)
}

fn set_part(builder: Builder, part: &str, value: &str, payload_len: usize) -> Result<Builder> {
    fn array<const N: usize>(text: &str) -> Result<[u8; N]> {
        Ok(values::fixed_bytes(text, N)?.as_slice().try_into()?)
    }
    Ok(match part {
        "icrc" => builder.set_icrc(array(value)?),
        "vcrc" => builder.set_vcrc(array(value)?)?,
        _ => {
            let len = builder.packet_len(payload_len) - builder.packet_len(0) - payload_len;
            let pad = values::fixed_bytes(value, len)
                .with_context(|| format!("this payload has {len} bytes of pad"))?;
            builder.set_pad(&pad)?
        }
    })
}

fn each_packet(
    args: &Build,
    builder: &Builder,
    payload: &[u8],
    mut emit: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let mut buf = Vec::new();
    let mut pack = |len, pack: &dyn Fn(&mut [u8]) -> ibpack::Result<usize>| {
        buf.resize(len, 0);
        pack(&mut buf).map_err(with_hint)?;
        emit(&buf)
    };
    if let Some((header, mss)) = args.lso_header.as_ref().zip(args.mss) {
        let header = values::hex_argument(header).context("--lso-header")?;
        let request = lso::Request::new(&header, header.len(), mss)?;
        let mut segments = request.segments(builder, payload, args.mtu.unwrap_or(Mtu::MTU_4096))?;
        if payload.is_empty() {
            note("a large send with no payload has no packets");
        }
        return segments
            .try_for_each(|segment| pack(segment.packet_len(), &|buf| segment.pack(buf)));
    }
    let Some(mtu) = args.mtu else {
        return pack(builder.packet_len(payload.len()), &|buf| builder.pack(payload, buf));
    };
    let mut segments = builder.segments(payload, mtu).map_err(with_hint)?;
    segments.try_for_each(|segment| pack(segment.packet_len(), &|buf| segment.pack(buf)))
}

fn with_hint(error: ibpack::Error) -> anyhow::Error {
    let hint = match (error.kind(), error.header()) {
        (ErrorKind::WrongLength, Some("payload")) => {
            "the opcode fixes that; --any-payload overrides it"
        }
        (ErrorKind::TooWide, _) => "the payload is too long for one packet; --mtu splits a message",
        (ErrorKind::MissingHeader, _) => {
            "give it to the ONLY opcode too, from which each packet takes it"
        }
        (ErrorKind::Unsupported, _) => {
            "--mtu takes the ONLY opcode of a SEND, WRITE or READ response"
        }
        _ => return error.into(),
    };
    anyhow::anyhow!("{error} ({hint})")
}
