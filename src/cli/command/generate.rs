//! `ibpack generate`.

use anyhow::Result;

use crate::capture::Writer;
use crate::cli::args::Generate;
use crate::cli::output::{Stdout, write_hex_line};
use crate::cli::output_file::OutputFile;
use crate::conversation::Connection;
use crate::header::Transport;
use crate::named::envelope;

pub fn run(args: &Generate, out: &mut Stdout) -> Result<()> {
    let mut connection = Connection::new(envelope(args.framing)?);
    (connection.messages, connection.mtu) = (args.messages..=args.messages, args.mtu);
    (connection.loss, connection.repeat, connection.reorder, connection.rnr) =
        (args.loss, args.repeat, args.reorder, args.rnr);
    (connection.first_psn, connection.handshake, connection.fault) =
        (args.psn, args.handshake, args.fault);
    connection.transport = if args.uc { Transport::UC } else { Transport::RC };
    let packets = connection.seeded(args.seed)?.packets;

    let Some(path) = &args.output else {
        return Ok(packets
            .iter()
            .try_for_each(|packet| write_hex_line(&mut *out.lock(), &packet.bytes))?);
    };
    let mut writer = Writer::new(OutputFile::create(path, out)?, args.framing.into())?;
    packets.iter().try_for_each(|packet| writer.write(&packet.bytes, packet.time))?;
    writer.into_inner().commit()
}
