//! `ibpack build`.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::cli::args::Build;
use crate::cli::output::Stdout;
use crate::cli::packet_sink::PacketSink;
use crate::cli::tables::Tables;
use crate::cli::terminal::note;
use crate::header::Mtu;
use crate::named::{MAX_UNSPLIT, Recipe, names};
use crate::packet::BuilderIn;
use crate::{ErrorKind, lso};

/// The longest message that there is.
const MAX_PAYLOAD: u64 = 1 << 31;

pub fn run(args: &Build, out: &mut Stdout) -> Result<()> {
    let tables = Tables::with_dialect(&args.dialect)?;
    let mut recipe = Recipe::new_in(&tables.dialect, args.framing);
    recipe.any_payload = args.any_payload;
    for text in &args.assignments {
        let (name, value) = names::assignment(text)?;
        recipe.set(name, value)?;
    }
    let given = payload(args)?;
    let payload = recipe.payload(given.as_deref())?;
    let builder = recipe.builder(&payload)?;

    let inputs = args.dialect.paths().chain(&args.payload_file);
    let mut sink = PacketSink::new(&args.output, args.framing.into(), inputs, out)?;
    each_packet(args, &builder, &payload, |packet| sink.write(packet, None))?;
    sink.commit()
}

fn payload(args: &Build) -> Result<Option<Vec<u8>>> {
    let is_split = args.mtu.is_some() || args.lso_header.is_some();
    let limit = if is_split { MAX_PAYLOAD } else { MAX_UNSPLIT as u64 };
    let read = |path: &Path| {
        read_payload(path, limit).with_context(|| format!("cannot read {}", path.display()))
    };
    let hex = args.payload.as_deref().map(|hex| hex_argument(hex).context("--payload"));
    hex.or_else(|| args.payload_file.as_deref().map(read)).transpose()
}

/// Hex of any length, in any form that an input can have.
fn hex_argument(text: &str) -> Result<Vec<u8>> {
    if matches!(text.trim(), "" | "0x") { Ok(Vec::new()) } else { Ok(crate::text::bytes(text)?) }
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

fn each_packet(
    args: &Build,
    builder: &BuilderIn<'_>,
    payload: &[u8],
    mut emit: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let mut buf = Vec::new();
    let mut pack = |len, pack: &dyn Fn(&mut [u8]) -> crate::Result<usize>| {
        buf.resize(len, 0);
        pack(&mut buf).map_err(with_hint)?;
        emit(&buf)
    };
    if let Some((header, mss)) = args.lso_header.as_ref().zip(args.mss) {
        let header = hex_argument(header).context("--lso-header")?;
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

fn with_hint(error: crate::Error) -> anyhow::Error {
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
