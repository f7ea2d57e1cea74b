//! Times the contenders in turn, and prints each ratio beside its target and goal.
//! It exits non-zero if a target is missed.
//!
//! Any other argument keeps only the work whose name contains it. The program builds itself again
//! at `opt-level = "s"` and compares the two, unless it is given `--without-size`.

#[allow(dead_code, reason = "the rest serves the tests")]
#[path = "../testkit/src/oracle/mod.rs"]
mod oracle;
mod work;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;

use work::{Comparison, Over, PACKETS, Work};

/// Where a process's code and data happen to lie moves some ratios by a fifth, for as long as it
/// lives. Each ratio is therefore the median from several processes.
const PROCESSES: usize = 21;
/// A process goes through all the work several times, so that no busy spell covers all its rounds.
const PASSES: usize = 3;
const ROUNDS: usize = 6;
/// Makes this program one of those processes.
const MEASURE: &str = "--measure";

/// The least nanoseconds a packet of each contender of each piece of work, in one process.
type Times = Vec<Vec<f64>>;

fn measure(all: &mut [Work]) -> Times {
    let mut least = Vec::from_iter(all.iter().map(|work| vec![f64::MAX; work.contenders.len()]));
    for _ in 0..PASSES {
        for (work, least) in all.iter_mut().zip(&mut least) {
            for _ in 0..ROUNDS {
                for (contender, least) in work.contenders.iter_mut().zip(&mut *least) {
                    // An untimed turn first, so that no contender pays for the one before it.
                    (contender.run)();
                    let start = Instant::now();
                    (contender.run)();
                    *least = least.min(start.elapsed().as_secs_f64() * 1e9 / PACKETS as f64);
                }
            }
        }
    }
    least
}

fn measure_in(program: &Path, filter: &str) -> Times {
    let mut command = Command::new(program);
    let output = command.args([MEASURE, filter]).stderr(Stdio::inherit()).output();
    serde_json::from_slice(&output.expect("the program runs").stdout).expect("it prints its times")
}

/// Builds this program for size, with the same way to compute a VCRC.
fn build_for_size() -> PathBuf {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args("bench --no-run --profile size --bench ratios --message-format json".split(' '));
    cargo.args(cfg!(feature = "fast-vcrc").then_some("--features=fast-vcrc"));
    let output = cargo.stderr(Stdio::inherit()).output().expect("cargo runs");
    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter();
    let programs = messages.flatten().filter_map(|message: serde_json::Value| {
        Some(PathBuf::from(message.get("executable")?.as_str()?))
    });
    programs.last().expect("cargo builds the program")
}

fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Prints one row, and says whether it meets its target.
fn report(comparison: &Comparison, nanoseconds: f64, ratio: f64) -> bool {
    let Comparison { of, over, target, goal } = *comparison;
    let label = match over {
        Over::Contender(over) => format!("{of} / {over}"),
        Over::ItselfForSpeed => format!("{of} for size / for speed"),
    };
    let judge = |limit: Option<f64>, miss| {
        limit.map_or(String::new(), |limit| {
            format!("{limit:.2} {}", if ratio <= limit { "met" } else { miss })
        })
    };
    let (verdict, aim) = (judge(target, "MISSED"), judge(goal, "missed"));
    println!(
        "{}",
        format!("  {label:52} {nanoseconds:8.1} {ratio:8.2}  {verdict:12} {aim}").trim_end()
    );
    target.is_none_or(|target| ratio <= target)
}

fn main() -> ExitCode {
    let has = |flag| std::env::args().any(|argument| argument == flag);
    let filter = std::env::args().skip(1).find(|it| !it.starts_with('-')).unwrap_or_default();
    let (mut all, mut left_out) = work::all();
    all.retain(|work| work.name.contains(&filter));
    if has(MEASURE) {
        println!("{}", serde_json::json!(measure(&mut all)));
        return ExitCode::SUCCESS;
    }

    let this = std::env::current_exe().expect("this program has a path");
    let small = (!has("--without-size")).then(build_for_size);
    let (mut for_speed, mut for_size) = (Vec::new(), Vec::new());
    for _ in 0..PROCESSES {
        for_speed.push(measure_in(&this, &filter));
        for_size.extend(small.iter().map(|small| measure_in(small, &filter)));
    }

    println!("{:54} {:>8} {:>8}  {:12} goal", "", "ns", "ratio", "target");
    let mut all_met = !all.is_empty();
    for (index, work) in all.iter().enumerate() {
        println!("{}", work.name);
        let times = |processes: &[Times], name| {
            let contender = work.contenders.iter().position(|it| it.name == name).unwrap();
            Vec::from_iter(processes.iter().map(|times| times[index][contender]))
        };
        for comparison in &work.comparisons {
            let (of, over) = match comparison.over {
                Over::Contender(over) => {
                    (times(&for_speed, comparison.of), times(&for_speed, over))
                }
                Over::ItselfForSpeed if small.is_none() => continue,
                Over::ItselfForSpeed => {
                    (times(&for_size, comparison.of), times(&for_speed, comparison.of))
                }
            };
            let ratio = median(of.iter().zip(&over).map(|(of, over)| of / over));
            all_met &= report(comparison, median(of), ratio);
        }
    }
    left_out.extend(small.is_none().then_some("opt-level \"s\""));
    left_out.iter().for_each(|what| println!("LEFT OUT: {what}"));
    if all_met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
