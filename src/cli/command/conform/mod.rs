//! `ibpack conform`.

mod junit;
mod process;

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use serde::Serialize;

use self::process::Process;
use crate::cli::args::Conform;
use crate::cli::output::{Status, Stdout};
use crate::cli::output_file::{self, cannot_write};
use crate::cli::terminal;
use crate::conform::{Case, Error, Exchange, Failure, Finding, Outcome, Suite};
use crate::file::{Format, FrameWriter};
use crate::named::{Recipe, names};
use crate::rc::Rule;

/// Far more than a line for every case.
const LONGEST_LIST: u64 = 1 << 20;

#[derive(Serialize)]
struct Record<'a> {
    case: &'a str,
    verdict: &'a str,
    rule: Option<&'a str>,
    message: &'a str,
    packets: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    seed: Option<u64>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    known: bool,
}

#[derive(Serialize)]
struct Listed<'a> {
    case: &'a str,
    sentence: &'a str,
    rule: Option<&'a str>,
    source: Option<&'a str>,
}

pub fn run(args: &Conform, out: &mut Stdout) -> Result<()> {
    let suite = suite(args)?;
    let cases = suite.chosen().map_err(|error| explain(error, &suite))?;
    if args.list {
        return cases.iter().try_for_each(|case| list(out, case, args.json));
    }
    let junit = args.junit.as_ref().map(|path| create_junit(path, args, out)).transpose()?;
    if let Some(folder) = &args.save {
        fs::create_dir_all(folder).with_context(|| cannot_write(folder))?;
    }

    let bar = terminal::counting(cases.len());
    let mut shown = Ok(());
    let summary = suite.run_on(&mut Process::new(&args.command, args.timeout), &mut |outcome| {
        bar.inc(1);
        shown = show(out, outcome, args);
        shown.is_ok()
    });
    bar.finish_and_clear();
    shown?;
    let summary = summary?;
    if !summary.is_success() {
        out.raise(Status::Found);
    }
    if args.json {
        summary.to_string().lines().for_each(|line| out.note(line));
    } else {
        writeln!(out, "{summary}")?;
    }
    if let Some((path, mut file)) = args.junit.as_ref().zip(junit) {
        junit::write(&mut file, &summary)
            .and_then(|()| file.commit())
            .with_context(|| cannot_write(path))?;
    }
    Ok(())
}

fn suite(args: &Conform) -> Result<Suite> {
    let mut recipe = Recipe::new(args.framing);
    for text in &args.set {
        let (name, value) = names::assignment(text)?;
        recipe.set(name, value)?;
    }
    let mut suite = Suite {
        cases: args.case.clone(),
        seed: args.seed,
        runs: args.runs,
        ..Suite::new(args.role)
    };
    suite.config.envelope = recipe.envelope()?;
    suite.longest_run = suite.longest_run.max(args.timeout.saturating_mul(6));
    if let Some(path) = &args.known {
        suite.known =
            read_known(path).with_context(|| format!("cannot read {}", path.display()))?;
    }
    Ok(suite)
}

/// The lines of a file, without their comments.
fn read_known(path: &Path) -> Result<Vec<String>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(LONGEST_LIST + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= LONGEST_LIST, "a list of known failures is limited to 1 MiB");
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    let lines =
        text.split(['\n', '\r']).map(|line| line.split('#').next().unwrap_or_default().trim());
    Ok(lines.filter(|line| !line.is_empty()).map(String::from).collect())
}

fn explain(error: Error, suite: &Suite) -> anyhow::Error {
    let nearest = match &error {
        Error::UnknownCase(name) => {
            names::nearest(name, Case::all(suite.role).map(|case| case.name))
        }
        Error::UnknownRule(name) => names::nearest(name, Rule::ALL),
        _ => None,
    };
    anyhow!(
        "{error}; {}",
        nearest.map_or("see --list".into(), |it| format!("did you mean `{it}`?"))
    )
}

/// `--junit` is easily given the name of the device's own file.
fn create_junit(path: &Path, args: &Conform, out: &Stdout) -> Result<crate::file::Output> {
    ensure!(
        Format::named_by(path).is_none(),
        "{}: the report is XML, and the name says otherwise",
        cannot_write(path)
    );
    let inputs = Vec::from_iter(args.command.iter().map(Into::into).chain(args.known.clone()));
    output_file::create(path, &inputs, out)
}

fn list(out: &mut Stdout, case: &Case, json: bool) -> Result<()> {
    let source = case.rule.map(Rule::source);
    if json {
        return Ok(out.json(&Listed {
            case: case.name,
            sentence: case.sentence,
            rule: case.rule.map(Rule::name),
            source,
        })?);
    }
    let source = source.map_or(String::new(), |source| format!(" ({source})"));
    Ok(writeln!(out, "{:30} {}{source}", case.name, case.sentence)?)
}

fn show(out: &mut Stdout, outcome: &Outcome, args: &Conform) -> Result<()> {
    if outcome.is_news() {
        out.raise(Status::Found);
    }
    let case = outcome.case;
    let mut record = Record {
        case: case.name,
        verdict: outcome.verdict(),
        rule: None,
        message: case.sentence,
        packets: None,
        seed: None,
        known: outcome.is_known,
    };
    let mut repeat = String::new();
    match &outcome.finding {
        Finding::Pass => {}
        Finding::Unsupported(reason) => record.message = reason,
        Finding::Fail(failure) => {
            let Failure { message, seed, exchange, .. } = &**failure;
            record = Record {
                rule: Some(failure.rule_name()),
                message,
                packets: Some(failure.packets()),
                seed: *seed,
                ..record
            };
            if !outcome.is_known {
                repeat = format!("\n  To repeat it: {}\n", command_for(case, *seed, args));
            }
            if let Some((folder, exchange)) = args.save.as_ref().zip(exchange.as_ref()) {
                let path = folder.join(case.name).with_extension("pcap");
                save(&path, exchange, out).with_context(|| cannot_write(&path))?;
            }
        }
    }
    if args.json { out.json(&record) } else { writeln!(out, "{outcome}{repeat}") }?;
    Ok(out.flush()?)
}

fn command_for(case: &Case, seed: Option<u64>, args: &Conform) -> String {
    let mut words =
        Vec::from(["ibpack", "conform", args.role.name(), "--case", case.name].map(String::from));
    if let Some(seed) = seed {
        words.extend(["--seed".into(), seed.to_string(), "--runs".into(), "1".into()]);
    }
    if args.framing != Suite::new(args.role).config.envelope.framing() {
        words.extend(["--framing".into(), args.framing.to_string()]);
    }
    words.extend(args.set.iter().flat_map(|text| ["--set".into(), text.clone()]));
    words.push("--".into());
    words.extend(args.command.iter().map(|word| word.to_string_lossy().into()));
    terminal::printable(&shell_words::join(words))
}

fn save(path: &Path, exchange: &Exchange, out: &Stdout) -> Result<()> {
    let mut writer = FrameWriter::new(output_file::create(path, [], out)?, None)?;
    exchange
        .frames()
        .try_for_each(|(time, frame)| writer.write(Some(exchange.link()), frame, Some(time)))?;
    Ok(writer.commit(Some(exchange.link()))?)
}
