//! `ibpack verify`.

use std::io::Write;

use anyhow::Result;
use ibpack::packet::Verdict;

use crate::Outcome;
use crate::args::Report;
use crate::input::Input;
use crate::output::{Stdout, plural};

pub fn run(args: &Report, out: &mut Stdout) -> Result<Outcome> {
    let mut input = Input::open(&args.input, args.hex.link, false)?;
    let (mut good, mut bad, mut unknown) = (0_u64, 0_u64, 0_u64);
    let read = input.for_each_packet(|number, packet| {
        let report = packet.verify();
        match report.verdict() {
            Verdict::Good => good += 1,
            Verdict::Bad => bad += 1,
            _ => unknown += 1,
        }
        if !args.json {
            report.problems().try_for_each(|problem| writeln!(out, "frame {number}: {problem}"))?;
        }
        Ok(())
    });
    // A capture that ends early still gets the summary of what came before.
    let (frames, packets) = (input.frames(), good + bad + unknown);
    if packets > 0 && args.json {
        writeln!(
            out,
            r#"{{"frames":{frames},"packets":{packets},"good":{good},"bad":{bad},"unknown":{unknown}}}"#
        )?;
    } else if packets > 0 {
        let (frames, packets) = (plural(frames, "frame"), plural(packets, "RDMA packet"));
        writeln!(out, "{frames}, {packets}: {good} good, {bad} bad, {unknown} unknown (cut)")?;
    }
    read.map(|()| if bad == 0 { Outcome::Fine } else { Outcome::Found })
}
