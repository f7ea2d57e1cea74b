//! Standard output, and the exit status that its results have earned.
//!
//! A closed pipe is no error here. What is written to one is thrown away, so that every command goes on
//! to find its status.

use std::cell::{RefCell, RefMut};
use std::io::{self, BufWriter, Write};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::Relaxed};
use std::time::Duration;

use anstream::{AutoStream, ColorChoice};
use clap::builder::styling::Style;
use serde::Serialize;

use super::terminal;

const BUFFER: usize = 64 << 10;
/// How long an input that may have no end is still read after the output has closed.
const GRACE: Duration = Duration::from_secs(1);
/// What a shell reports for a program that a closed pipe has ended.
const UNFINISHED: u8 = 141;

/// The exit status, unless all is well. Each is worse than the one before.
#[derive(Clone, Copy)]
pub enum Status {
    /// Something that is bad, differs or could not be checked.
    Found = 1,
    Failed = 2,
}

#[derive(Default)]
struct State {
    status: AtomicU8,
    is_closed: AtomicBool,
    has_live_input: AtomicBool,
}

/// A handle to standard output. A live input keeps one, to flush the results before it waits.
#[derive(Clone)]
pub struct Stdout {
    writer: Rc<RefCell<BufWriter<Stream>>>,
    state: Arc<State>,
    colour: bool,
}

pub struct Stream {
    out: Box<dyn Write>,
    state: Arc<State>,
}

impl Stdout {
    pub fn new() -> Self {
        let colour = AutoStream::choice(&io::stdout()) != ColorChoice::Never;
        // Without colour no codes are written, so there are none to strip.
        let out: Box<dyn Write> = if colour {
            Box::new(anstream::stdout().lock())
        } else {
            Box::new(io::stdout().lock())
        };
        let state = Arc::<State>::default();
        let stream = Stream { out, state: state.clone() };
        Self {
            writer: Rc::new(RefCell::new(BufWriter::with_capacity(BUFFER, stream))),
            state,
            colour,
        }
    }

    pub fn style(&self, style: Style) -> Style {
        if self.colour { style } else { Style::new() }
    }

    /// The same output, for bytes that are no text and must not be taken for colour codes.
    pub fn raw(&self) -> Self {
        self.lock().get_mut().out = Box::new(io::stdout().lock());
        self.clone()
    }

    /// The writer itself, for many small writes.
    pub fn lock(&self) -> RefMut<'_, BufWriter<Stream>> {
        self.writer.borrow_mut()
    }

    /// Writes a record as a line of JSON.
    pub fn json(&self, record: &impl Serialize) -> io::Result<()> {
        let out = &mut *self.lock();
        serde_json::to_writer(&mut *out, record)?;
        out.write_all(b"\n")
    }

    pub fn raise(&self, status: Status) {
        self.state.status.fetch_max(status as u8, Relaxed);
    }

    pub fn status(&self) -> u8 {
        self.state.status.load(Relaxed)
    }

    /// Whether nobody reads the results any more, so that making them can be left out.
    pub fn is_closed(&self) -> bool {
        self.state.is_closed.load(Relaxed)
    }

    /// Says whether an input is being read that may have no end.
    pub fn set_live_input(&self, is_live: bool) {
        self.state.has_live_input.store(is_live, Relaxed);
    }

    /// Says something on standard error, after the results so far.
    pub fn note(&self, message: impl std::fmt::Display) {
        // If this flush fails, the next write reports the failure.
        let _ = self.lock().flush();
        terminal::note(message);
    }
}

impl Write for Stdout {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.lock().write(bytes)
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.lock().write_all(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.lock().flush()
    }
}

impl Stream {
    /// What `write` gives, or else `if_closed`.
    fn attempt<T>(
        &mut self,
        if_closed: T,
        write: impl FnOnce(&mut dyn Write) -> io::Result<T>,
    ) -> io::Result<T> {
        if self.state.is_closed.load(Relaxed) {
            return Ok(if_closed);
        }
        // Standard output holds back the start of a line, so the bar never lands within one.
        match terminal::without_bars(|| write(&mut self.out)) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => self.close(),
            result => return result,
        }
        Ok(if_closed)
    }

    /// `tcpdump -w - | ibpack decode | head` has to end, but not with a status that says all is well.
    fn close(&self) {
        self.state.is_closed.store(true, Relaxed);
        let state = self.state.clone();
        std::thread::spawn(move || {
            std::thread::sleep(GRACE);
            if state.has_live_input.load(Relaxed) {
                let status = state.status.load(Relaxed);
                std::process::exit(if status == 0 { UNFINISHED } else { status }.into());
            }
        });
    }
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.attempt(bytes.len(), |out| out.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.attempt((), |out| out.flush())
    }
}
