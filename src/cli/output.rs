//! Standard output, and the exit status that its results have earned.

use std::cell::{Cell, RefCell, RefMut};
use std::io::{self, BufWriter, Write};
use std::rc::Rc;

use anstream::{AutoStream, ColorChoice};
use clap::builder::styling::Style;

use crate::cli::{Status, terminal};

pub const BUFFER: usize = 64 << 10;

/// Writes bytes as lower-case hex with nothing between them.
pub fn write_hex(out: &mut impl Write, bytes: &[u8]) -> io::Result<()> {
    let digit = |nibble: u8| b"0123456789abcdef"[usize::from(nibble)];
    bytes.iter().try_for_each(|byte| out.write_all(&[digit(byte >> 4), digit(byte & 15)]))
}

pub fn write_hex_line(out: &mut impl Write, bytes: &[u8]) -> io::Result<()> {
    write_hex(out, bytes)?;
    out.write_all(b"\n")
}

/// A handle to standard output. A live input keeps one, to flush the results before it waits.
#[derive(Clone)]
pub struct Stdout {
    writer: Rc<RefCell<BufWriter<Stream>>>,
    status: Rc<Cell<Status>>,
    colour: bool,
}

pub struct Stream(Box<dyn Write>);

impl Stdout {
    pub fn new() -> Self {
        let colour = AutoStream::choice(&io::stdout()) != ColorChoice::Never;
        // Without colour no codes are written, so there are none to strip.
        let stream: Box<dyn Write> = if colour {
            Box::new(anstream::stdout().lock())
        } else {
            Box::new(io::stdout().lock())
        };
        let writer = Rc::new(RefCell::new(BufWriter::with_capacity(BUFFER, Stream(stream))));
        Self { writer, status: Rc::default(), colour }
    }

    pub fn style(&self, style: Style) -> Style {
        if self.colour { style } else { Style::new() }
    }

    /// The same output, for bytes that are no text and must not be taken for colour codes.
    pub fn raw(&self) -> Self {
        self.lock().get_mut().0 = Box::new(io::stdout().lock());
        self.clone()
    }

    /// The writer itself, for many small writes.
    pub fn lock(&self) -> RefMut<'_, BufWriter<Stream>> {
        self.writer.borrow_mut()
    }

    /// Call this before writing the result that earns `status`, since the pipe may have closed.
    pub fn raise(&self, status: Status) {
        self.status.set(self.status.get().max(status));
    }

    pub fn status(&self) -> Status {
        self.status.get()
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

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // Standard output holds back the start of a line, so the bar never lands within one.
        terminal::without_bars(|| self.0.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        terminal::without_bars(|| self.0.flush())
    }
}
