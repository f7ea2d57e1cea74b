//! Times the contenders in turn, and prints each ratio beside its target and goal.
//! It exits non-zero if a target is missed.
//!
//! Any other argument keeps only the work whose name contains it. `--with-size` also builds this
//! program at `opt-level = "s"` and compares the two.

mod work;

use std::process::{Command, ExitCode};
use std::time::Instant;

use work::{PACKETS, Work};

/// Where a process's code and data happen to lie moves some ratios by a fifth, for as long as it
/// lives. The rounds are therefore shared out among several processes.
const PROCESSES: usize = 11;
const ROUNDS: usize = 31;
/// Makes this program one of those processes.
const MEASURE: &str = "--measure";
const SIZE_GOAL: f64 = 1.5;

/// Prints a line for each contender, with its nanoseconds a packet in each round.
fn measure(work: &mut Work) {
    let mut times = vec![Vec::new(); work.contenders.len()];
    for _ in 0..ROUNDS {
        for (contender, times) in work.contenders.iter_mut().zip(&mut times) {
            // An untimed pass first, so that no contender pays for the one before it.
            (contender.run)();
            let start = Instant::now();
            (contender.run)();
            times.push((start.elapsed().as_secs_f64() * 1e9 / PACKETS as f64).to_string());
        }
    }
    times.iter().for_each(|times| println!("{}", times.join(" ")));
}

/// The times of each of the `count` contenders that `filter` keeps, from all the processes.
fn collect(filter: &str, count: usize) -> Vec<Vec<f64>> {
    let mut times = vec![Vec::new(); count];
    for _ in 0..PROCESSES {
        let mut this = Command::new(std::env::current_exe().expect("this program has a path"));
        let output = this.args([MEASURE, filter]).output().expect("this program runs");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        for (line, times) in String::from_utf8_lossy(&output.stdout).lines().zip(&mut times) {
            times.extend(line.split(' ').map(|time| time.parse::<f64>().expect("a time")));
        }
    }
    times
}

fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Prints one row, and says whether it meets its target.
fn report(
    label: &str,
    nanoseconds: f64,
    ratio: f64,
    target: Option<f64>,
    goal: Option<f64>,
) -> bool {
    let judge = |limit: Option<f64>, miss| {
        limit.map_or(String::new(), |limit| {
            format!("{limit:.2} {}", if ratio <= limit { "met" } else { miss })
        })
    };
    let row = format!(
        "  {label:44} {nanoseconds:8.1} {ratio:8.2}  {:12} {}",
        judge(target, "MISSED"),
        judge(goal, "missed")
    );
    println!("{}", row.trim_end());
    target.is_none_or(|target| ratio <= target)
}

/// The time of the row `label` of the work `name` in a run of this program built for size.
fn time_at_size(name: &str, label: &str) -> f64 {
    let arguments = ["bench", "--quiet", "--profile", "size", "--bench", "ratios", "--", name];
    let output = Command::new(env!("CARGO")).args(arguments).output().expect("cargo runs");
    let text = String::from_utf8_lossy(&output.stdout);
    let row = text
        .lines()
        .skip_while(|line| *line != name)
        .find_map(|line| line.trim().strip_prefix(label));
    row.and_then(|row| row.split_whitespace().next()?.parse().ok())
        .expect("the size build prints its time")
}

fn main() -> ExitCode {
    let with_size = std::env::args().any(|argument| argument == "--with-size");
    let filter =
        std::env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    let mut all = work::all();
    all.retain(|work| work.name.contains(&filter));
    if std::env::args().any(|argument| argument == MEASURE) {
        all.iter_mut().for_each(measure);
        return ExitCode::SUCCESS;
    }
    let mut all_times =
        collect(&filter, all.iter().map(|work| work.contenders.len()).sum()).into_iter();
    println!("{:46} {:>8} {:>8}  {:12} goal", "", "ns", "ratio", "target");
    let mut all_met = true;
    for work in all {
        let times: Vec<_> = all_times.by_ref().take(work.contenders.len()).collect();
        let times_of = |name| {
            &times[work.contenders.iter().position(|contender| contender.name == name).unwrap()]
        };
        println!("{}", work.name);
        for comparison in &work.comparisons {
            let (of, over) = (times_of(comparison.of), times_of(comparison.over));
            let (label, time) =
                (format!("{} / {}", comparison.of, comparison.over), median(of.iter().copied()));
            let ratio = median(of.iter().zip(over).map(|(of, over)| of / over));
            all_met &= report(&label, time, ratio, comparison.target, comparison.goal);
            if with_size
                && matches!((comparison.of, comparison.over), ("UdHeader" | "tables", "baseline"))
            {
                let small = time_at_size(&work.name, &label);
                report(
                    &format!("{} for size / for speed", comparison.of),
                    small,
                    small / time,
                    None,
                    Some(SIZE_GOAL),
                );
            }
        }
    }
    if all_met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
