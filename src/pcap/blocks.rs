//! Streams a capture block by block, so that memory does not grow with the file.

use std::io::{self, Read};
use std::ops::Range;
use std::time::Duration;

use super::link::{ETHERNET, Record};
use super::parse::{Parsed, Stop};
use super::{classic, pcapng};
use crate::frame::{Error, ErrorKind, Result};

/// The most bytes in one record. The largest frames that Linux captures are an eighth of it.
const MAX_RECORD: usize = 4 << 20;
const READ_SIZE: usize = 128 << 10;

#[derive(Debug)]
pub(crate) enum Container {
    Unread,
    Pcap(classic::Header),
    PcapNg(pcapng::Section),
}

#[derive(Debug)]
pub(crate) struct Blocks<R> {
    source: R,
    pub(crate) container: Container,
    pub(crate) buffer: Vec<u8>,
    /// The part of `buffer` that has been read and not yet handed out.
    unread: Range<usize>,
    /// Bytes and records handed out so far.
    position: u64,
    records: u64,
}

impl<R: Read> Blocks<R> {
    pub(crate) fn new(source: R) -> Self {
        let (container, buffer) = (Container::Unread, vec![0; READ_SIZE]);
        Self { source, container, buffer, unread: 0..0, position: 0, records: 0 }
    }

    /// The place and time of the next frame, if that is Ethernet in a pcap and has been read. This
    /// commonest case stays in registers only if it has a path of its own.
    #[inline]
    pub(crate) fn next_plain_record(&mut self) -> Option<(Range<usize>, Option<Duration>)> {
        let Container::Pcap(header @ classic::Header { link_type: ETHERNET, .. }) = self.container
        else {
            return None;
        };
        let (len, record) = header.parse_record(self.buffer.get(self.unread.clone())?).ok()?;
        let (record, start) = (record?, self.advance(len, true).start);
        Some((start + record.range.start..start + len, record.time))
    }

    #[inline]
    fn advance(&mut self, len: usize, is_record: bool) -> Range<usize> {
        self.unread.start += len;
        self.position += len as u64;
        self.records += u64::from(is_record);
        self.unread.start - len..self.unread.start
    }

    /// The next block that counts as a frame, and its bytes.
    pub(crate) fn next_record(&mut self) -> Result<Option<(Record, &[u8])>> {
        while let Some((range, record)) = self.next_block()? {
            if let Some(record) = record {
                return Ok(Some((record, &self.buffer[range])));
            }
        }
        Ok(None)
    }

    /// Goes on in another buffer, to which it moves what is unread, and gives back the one it had.
    #[cfg(feature = "cli")]
    pub(crate) fn read_into(&mut self, mut buffer: Vec<u8>) -> Vec<u8> {
        let unread = &self.buffer[self.unread.clone()];
        buffer.resize(buffer.len().max(unread.len()), 0);
        buffer[..unread.len()].copy_from_slice(unread);
        self.unread = 0..unread.len();
        std::mem::replace(&mut self.buffer, buffer)
    }

    /// Gives the place and the link of each frame in the buffer, and reads only until it has one.
    #[cfg(feature = "cli")]
    pub(crate) fn each_record_read(
        &mut self,
        mut visit: impl FnMut(Range<usize>, Result<crate::packet::Link, crate::frame::Unsupported>),
    ) -> Result<()> {
        let earlier = self.records;
        loop {
            while let Some((range, _)) = self.next_plain_record() {
                visit(range, Ok(crate::packet::Link::Ethernet));
            }
            match self.parse_block() {
                Ok((len, record)) => {
                    let start = self.advance(len, record.is_some()).start;
                    if let Some(Record { range, link, .. }) = record {
                        visit(start + range.start..start + range.end, link);
                    }
                }
                Err(stop) if self.records == earlier && self.read_more(stop)? => {}
                Err(_) => return Ok(()),
            }
        }
    }

    #[inline]
    fn parse_block(&mut self) -> Parsed {
        let unread = &self.buffer[self.unread.clone()];
        match &mut self.container {
            Container::Pcap(header) => header.parse_record(unread),
            Container::PcapNg(section) => section.parse_block(unread),
            Container::Unread => self.container.start(unread),
        }
    }

    /// Where in the buffer the next block is, be it a file header, a record or any other.
    #[inline]
    pub(crate) fn next_block(&mut self) -> Result<Option<(Range<usize>, Option<Record>)>> {
        loop {
            match self.parse_block() {
                Ok((len, record)) => {
                    return Ok(Some((self.advance(len, record.is_some()), record)));
                }
                Err(stop) if self.read_more(stop)? => {}
                Err(_) => return Ok(None),
            }
        }
    }

    /// Reads once for a block that has stopped short. It returns `false` at the file's proper end.
    #[cold]
    fn read_more(&mut self, stop: Stop) -> Result<bool> {
        let (have, (position, records)) = (self.unread.len(), (self.position, self.records));
        let place = format_args!("at byte {position}, after frame {records}");
        let needed = match stop {
            Stop::Needs(needed) if needed <= MAX_RECORD => needed,
            Stop::Needs(needed) => {
                let limit = MAX_RECORD >> 20;
                return Err(ErrorKind::TooLong.error(format!(
                    "a record claims {needed} bytes {place}, and the limit is {limit} MiB"
                )));
            }
            Stop::Corrupt => return Err(Error::new(format!("the capture is corrupt {place}"))),
        };
        self.buffer.copy_within(self.unread.clone(), 0);
        self.unread = 0..have;
        if have == self.buffer.len() {
            // Growing only when full means that memory follows the bytes, and not a length field.
            self.buffer.resize(needed.min(2 * have), 0);
        }
        match self.source.read(&mut self.buffer[have..]) {
            Ok(0) if have == 0 => Ok(false),
            Ok(0) => Err(ErrorKind::Incomplete.error(format!(
                "the capture ends in the middle of a record, {have} bytes into the one {place}"
            ))),
            Ok(read) => {
                self.unread.end += read;
                Ok(true)
            }
            Err(error) if error.kind() == io::ErrorKind::Interrupted => Ok(true),
            Err(error) => {
                Err(Error::from(error).within(format_args!("the capture ends early {place}")))
            }
        }
    }
}

impl Container {
    fn start(&mut self, bytes: &[u8]) -> Parsed {
        let (container, len) = if pcapng::starts_a_section(bytes)? {
            let mut section = pcapng::Section::default();
            let (len, _) = section.parse_block(bytes)?;
            (Self::PcapNg(section), len)
        } else {
            (Self::Pcap(classic::Header::parse(bytes)?), classic::HEADER_SIZE)
        };
        *self = container;
        Ok((len, None))
    }
}
