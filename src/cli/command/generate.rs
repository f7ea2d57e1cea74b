//! `ibpack generate`.

use anyhow::Result;

use crate::cli::args::Generate;
use crate::cli::output::Stdout;
use crate::cli::packet_sink::PacketSink;
use crate::conversation::Connection;
use crate::header::Transport;
use crate::packet::Envelope;

pub fn run(args: &Generate, out: &mut Stdout) -> Result<()> {
    let mut connection = Connection::new(Envelope::new(args.framing));
    (connection.messages, connection.mtu) = (args.messages..=args.messages, args.mtu);
    (connection.loss, connection.repeat, connection.reorder, connection.rnr) =
        (args.loss, args.repeat, args.reorder, args.rnr);
    (connection.first_psn, connection.handshake, connection.fault) =
        (args.psn, args.handshake, args.fault);
    connection.transport = if args.uc { Transport::UC } else { Transport::RC };

    let mut sink = PacketSink::new(&args.output, args.framing.into(), [], out)?;
    connection.stream(args.seed, |packet| {
        if out.is_closed() { Ok(()) } else { sink.write(&packet.bytes, Some(packet.time)) }
    })?;
    sink.commit()
}
