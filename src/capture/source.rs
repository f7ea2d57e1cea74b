//! The bytes of an input, unzipped if need be.

use std::io::{self, Chain, Cursor, Read};

use flate2::read::MultiGzDecoder;

use crate::frame::{ErrorKind, Result};
use crate::pcap::{classic, pcapng};

/// Enough to tell every format.
const SNIFFED: u64 = 12;
const GZIP: &[u8] = b"\x1f\x8b";
/// The kinds of compression that are not read: how each starts, and the command that undoes it.
const OTHER_COMPRESSION: [(&[u8], &str, &str); 6] = [
    (b"\x28\xb5\x2f\xfd", "zstd", "zstd -dc"),
    (b"\xfd7zXZ\0", "xz", "xz -dc"),
    (b"BZh", "bzip2", "bzip2 -dc"),
    (b"\x04\x22\x4d\x18", "lz4", "lz4 -dc"),
    (b"PK\x03\x04", "zip", "unzip -p"),
    (b"7z\xbc\xaf\x27\x1c", "7-Zip", "7z x -so"),
];

/// A reader whose first bytes have been looked at.
type Peeked<R> = Chain<Cursor<Vec<u8>>, R>;

/// Gives the bytes of a reader as they are or, if they are gzipped, unzipped.
#[derive(Debug)]
pub struct Source<R>(Peeked<Encoding<Peeked<R>>>);

#[derive(Debug)]
enum Encoding<R> {
    Plain(R),
    Gzip(Box<MultiGzDecoder<R>>),
}

impl<R: Read> Source<R> {
    /// Reads the first few bytes.
    ///
    /// # Errors
    ///
    /// If reading fails, or the input is compressed with something other than gzip.
    pub fn new(input: R) -> Result<Self> {
        let input = peek(input)?;
        let source = peek(match start(&input).starts_with(GZIP) {
            true => Encoding::Gzip(Box::new(MultiGzDecoder::new(input))),
            false => Encoding::Plain(input),
        })?;
        match OTHER_COMPRESSION.iter().find(|(magic, ..)| start(&source).starts_with(magic)) {
            Some((_, name, command)) => Err(ErrorKind::Unsupported.error(format!(
                "this is compressed with {name}, and only gzip is read: pipe it through `{command}`"
            ))),
            None => Ok(Self(source)),
        }
    }

    /// Whether the bytes are pcap or pcapng.
    pub fn is_capture(&self) -> bool {
        classic::Header::is_at(start(&self.0)) || self.is_pcapng()
    }

    pub(crate) fn is_pcapng(&self) -> bool {
        pcapng::is_at(start(&self.0))
    }
}

fn peek<R: Read>(mut reader: R) -> io::Result<Peeked<R>> {
    let mut start = Vec::new();
    reader.by_ref().take(SNIFFED).read_to_end(&mut start)?;
    Ok(Cursor::new(start).chain(reader))
}

fn start<R>(peeked: &Peeked<R>) -> &[u8] {
    peeked.get_ref().0.get_ref()
}

impl<R: Read> Read for Source<R> {
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        self.0.read(buf)
    }
}

impl<R: Read> Read for Encoding<R> {
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Plain(reader) => reader.read(buf),
            Self::Gzip(reader) => reader.read(buf),
        }
    }
}
