//! `ibpack generate`.

use anyhow::Result;

use crate::cli::args::Generate;
use crate::cli::output::Stdout;
use crate::cli::packet_sink::PacketSink;
use crate::cli::tables::Tables;
use crate::conversation::{Connection, Direction};
use crate::header::Transport;
use crate::named::{Recipe, names};

pub fn run(args: &Generate, out: &mut Stdout) -> Result<()> {
    let tables = Tables::with_dialect(&args.dialect)?;
    let mut recipe = Recipe::new_in(&tables.dialect, args.framing);
    for text in &args.assignments {
        let (name, value) = names::assignment(text)?;
        recipe.set(name, value)?;
    }
    let mut additions = recipe.take_additions()?;
    let Generate {
        responder_qp,
        requester_qp,
        p_key,
        r_key,
        va,
        mtu,
        loss,
        repeat,
        reorder,
        rnr,
        handshake,
        fault,
        ..
    } = *args;
    let connection = Connection {
        transport: if args.uc { Transport::UC } else { Transport::RC },
        messages: args.messages..=args.messages,
        first_psn: args.psn,
        memory_len: args.memory,
        responder_qp,
        requester_qp,
        p_key,
        r_key,
        va,
        mtu,
        loss,
        repeat,
        reorder,
        rnr,
        handshake,
        fault,
        ..Connection::new(recipe.envelope()?)
    };
    let only = args
        .only
        .as_deref()
        .map(|it| if it == "requests" { Direction::Request } else { Direction::Response });

    let mut sink = PacketSink::new(&args.output, args.framing.into(), args.dialect.paths(), out)?;
    let adjust = |builder| Ok(additions.apply(builder));
    connection.stream_in(&tables.dialect, args.seed, adjust, |packet| {
        let is_wanted = only.is_none_or(|only| only == packet.direction) && !out.is_closed();
        if is_wanted { sink.write(&packet.bytes, Some(packet.time)) } else { Ok(()) }
    })?;
    additions.finish()?;
    sink.commit()
}
