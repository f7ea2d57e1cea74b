//! A device that is a program, and speaks the line protocol on its standard input and output.

use std::ffi::OsString;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{self, ChildStderr, ChildStdin, ChildStdout, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use crate::cli::interrupt::leftovers;
use crate::cli::terminal;
use crate::conform::line::{Channel, Command, Event, LONGEST_LINE, MOST_EVENTS, Trouble};

const LONGEST_REPLY: usize = 32 << 20;
/// How long a device may take to exit by itself, and its last words to arrive.
const GRACE: Duration = Duration::from_millis(500);
/// After this many hangs, the next gets only so many times as long as the slowest answer took.
const PATIENT_HANGS: u32 = 2;
const SLOWNESS: u32 = 20;

pub struct Process<'a> {
    command: &'a [OsString],
    timeout: Duration,
    running: Option<Running>,
    hangs: u32,
    slowest: Duration,
}

/// A thread does the talking, since a pipe has no timeout.
struct Running {
    lines: Sender<String>,
    /// It is closed when the device has closed its output.
    replies: Receiver<Result<Vec<Event>, String>>,
    /// It is closed when all of the device's standard error has been shown.
    notes: Receiver<()>,
}

impl<'a> Process<'a> {
    pub const fn new(command: &'a [OsString], timeout: Duration) -> Self {
        Self { command, timeout, running: None, hangs: 0, slowest: Duration::ZERO }
    }

    fn spawn(&self) -> Result<Running, Trouble> {
        let (program, arguments) =
            self.command.split_first().ok_or_else(|| Trouble::new("there is no command"))?;
        let cannot = |cause: &dyn std::fmt::Display| {
            Trouble::new(format_args!("cannot run {}: {cause}", program.display()))
        };
        let mut held = leftovers();
        let mut command = process::Command::new(program);
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let child = held.device.insert(command.spawn().map_err(|cause| cannot(&cause))?);
        let (Some(stdin), Some(stdout), Some(stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(cannot(&"it has no pipes"));
        };
        let (lines, to_say) = mpsc::channel();
        let (heard, replies) = mpsc::channel();
        let (shown, notes) = mpsc::channel();
        thread::spawn(move || talk(stdin, stdout, &to_say, &heard));
        thread::spawn(move || show_notes(stderr, shown));
        Ok(Running { lines, replies, notes })
    }

    /// Ends the device's input, gives it this long to exit, and then ends it.
    fn stop(&mut self, grace: Duration) -> Option<ExitStatus> {
        let Running { lines, notes, .. } = self.running.take()?;
        drop(lines);
        let start = Instant::now();
        let mut status = None;
        while status.is_none() && start.elapsed() < grace {
            thread::sleep(Duration::from_millis(1));
            status = leftovers().device.as_mut()?.try_wait().ok().flatten();
        }
        leftovers().end_device();
        let _ = notes.recv_timeout(GRACE);
        status
    }
}

impl Channel for Process<'_> {
    fn ask(&mut self, command: &Command) -> Result<Vec<Event>, Trouble> {
        let is_fresh = self.running.is_none();
        let running = match self.running.take() {
            Some(running) => running,
            None => self.spawn()?,
        };
        let running = self.running.insert(running);
        let mut limit = self.timeout;
        if self.hangs >= PATIENT_HANGS && !is_fresh {
            limit = limit.min((self.slowest * SLOWNESS).max(GRACE));
        }
        // A real stack takes real time to wait.
        let waiting = if let Command::Wait(wait) = command { *wait } else { Duration::ZERO };
        let line = command.to_string();
        let verb = line.split(' ').next().unwrap_or_default().to_owned();
        let start = Instant::now();
        // If the thread has ended, its end of the replies says so.
        let _ = running.lines.send(line + "\n");
        match running.replies.recv_timeout(limit.saturating_add(waiting.min(self.timeout))) {
            Ok(reply) => {
                if !is_fresh {
                    self.slowest = self.slowest.max(start.elapsed());
                }
                reply.map_err(Trouble::new)
            }
            Err(RecvTimeoutError::Timeout) => {
                self.hangs += 1;
                let message = format!(
                    "it gave no `ok` to `{verb}` within {limit:?}; it has to flush its output after each"
                );
                Err(Trouble { message, is_slow: true })
            }
            Err(RecvTimeoutError::Disconnected) => Err(match self.stop(GRACE) {
                Some(status) => {
                    Trouble::new(format_args!("it exited instead of answering `{verb}` ({status})"))
                }
                None => Trouble {
                    message: format!("it closed its output instead of answering `{verb}`"),
                    is_slow: true,
                },
            }),
        }
    }

    fn abandon(&mut self) {
        self.stop(Duration::ZERO);
    }
}

impl Drop for Process<'_> {
    fn drop(&mut self) {
        self.stop(GRACE);
    }
}

fn talk(
    mut stdin: ChildStdin,
    stdout: ChildStdout,
    lines: &Receiver<String>,
    replies: &Sender<Result<Vec<Event>, String>>,
) {
    let mut stdout = BufReader::new(stdout);
    for line in lines {
        // A device that has gone may still have said why.
        let _ = stdin.write_all(line.as_bytes());
        if read_reply(&mut stdout).is_none_or(|reply| replies.send(reply).is_err()) {
            return;
        }
    }
}

/// The events up to an `ok`, unless the output ends first.
fn read_reply(stdout: &mut impl BufRead) -> Option<Result<Vec<Event>, String>> {
    let mut events = Vec::new();
    let mut line = Vec::new();
    let mut total = 0;
    for _ in 0..MOST_EVENTS {
        line.clear();
        match stdout.take(LONGEST_LINE as u64 + 1).read_until(b'\n', &mut line).ok()? {
            0 => return None,
            len if len > LONGEST_LINE => {
                return Some(Err("it floods: a line has more than 4 MiB".into()));
            }
            len if total + len > LONGEST_REPLY => break,
            len => total += len,
        }
        if line.trim_ascii().is_empty() {
            continue;
        }
        match String::from_utf8_lossy(&line).parse() {
            Ok(event) => events.push(event),
            Err(cause) => return Some(Err(cause)),
        }
        if let Some(Event::Ok(_)) = events.last() {
            return Some(Ok(events));
        }
    }
    Some(Err(format!("it floods: there is no `ok` in {MOST_EVENTS} lines or 32 MiB")))
}

fn show_notes(stderr: ChildStderr, _until_done: Sender<()>) {
    const LONGEST_NOTE: u64 = 4096;
    let mut stderr = BufReader::new(stderr);
    let mut line = Vec::new();
    while stderr.by_ref().take(LONGEST_NOTE).read_until(b'\n', &mut line).is_ok_and(|len| len > 0) {
        terminal::quote("device", String::from_utf8_lossy(line.trim_ascii_end()));
        line.clear();
    }
}
