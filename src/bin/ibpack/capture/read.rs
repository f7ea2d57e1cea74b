//! Streams a capture block by block, so that memory does not grow with the file.

use std::io::{self, Read};

use anyhow::{Result, anyhow, bail};
use pcap_parser::nom::{Err, IResult, Needed};
use pcap_parser::{Block as NgBlock, Linktype, PcapError, pcap, pcapng};

use super::link::{Content, content};

/// The most bytes in one record. The largest frames that Linux captures are an eighth of it.
const MAX_RECORD: usize = 4 << 20;
const READ_SIZE: usize = 128 << 10;
const PCAPNG_MAGIC: [u8; 4] = [0x0a, 0x0d, 0x0d, 0x0a];

/// Whether a file that starts with these 12 bytes, or all that it has, is a capture.
pub fn is_capture(start: &[u8]) -> bool {
    match start.first_chunk::<4>() {
        // That magic number is also two blank lines, so it takes the block's length to be sure.
        Some(&PCAPNG_MAGIC) => start.contains(&0),
        Some(_) => !matches!(pcap::parse_pcap_header(start), Err(Err::Error(_) | Err::Failure(_))),
        None => false,
    }
}

/// A file header, a record or any other block, exactly as it is in the file.
pub struct Block<'a> {
    pub bytes: &'a mut [u8],
    /// `None` unless the block is a record.
    pub content: Option<Content>,
}

type Parsed<'a, T> = IResult<&'a [u8], T, PcapError<&'a [u8]>>;
type FrameParser = for<'a> fn(&'a [u8]) -> Parsed<'a, pcap::LegacyPcapBlock<'a>>;

enum Format {
    Unread,
    Pcap(FrameParser, Linktype),
    PcapNg { big_endian: bool, interfaces: Vec<Interface> },
}

struct Interface {
    linktype: Linktype,
    snaplen: u32,
}

pub struct Reader<R> {
    source: R,
    format: Format,
    buffer: Vec<u8>,
    /// The part of `buffer` that has been read and not yet handed out.
    start: usize,
    end: usize,
    /// Bytes and records handed out so far.
    position: u64,
    records: u64,
}

impl<R: Read> Reader<R> {
    pub fn new(source: R) -> Self {
        let buffer = vec![0; READ_SIZE];
        Self { source, format: Format::Unread, buffer, start: 0, end: 0, position: 0, records: 0 }
    }

    pub fn next_block(&mut self) -> Result<Option<Block<'_>>> {
        let (len, content) = loop {
            let unread = &self.buffer[self.start..self.end];
            let have = unread.len();
            let needed = match self.format.parse(unread) {
                Ok((rest, content)) => break (have - rest.len(), content),
                Err(Err::Incomplete(Needed::Size(more))) => have.saturating_add(more.get()),
                Err(Err::Incomplete(Needed::Unknown)) => have + 1,
                Err(_) => bail!("the capture is corrupt {}", self.place()),
            };
            if needed > MAX_RECORD {
                let limit = MAX_RECORD >> 20;
                bail!(
                    "a record claims {needed} bytes {}, and the limit is {limit} MiB",
                    self.place()
                );
            }
            match self.fill(needed) {
                Ok(0) if have == 0 => return Ok(None),
                Ok(0) => bail!(
                    "the capture ends in the middle of a record, {have} bytes into the one {}",
                    self.place()
                ),
                Ok(_) => {}
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => {
                    return Err(
                        anyhow!(error).context(format!("the capture ends early {}", self.place()))
                    );
                }
            }
        };
        let bytes = &mut self.buffer[self.start..self.start + len];
        self.start += len;
        self.position += len as u64;
        self.records += u64::from(content.is_some());
        Ok(Some(Block { bytes, content }))
    }

    /// Makes room for a block of `needed` bytes, and reads once.
    fn fill(&mut self, needed: usize) -> io::Result<usize> {
        self.buffer.copy_within(self.start..self.end, 0);
        (self.start, self.end) = (0, self.end - self.start);
        if self.end == self.buffer.len() {
            // Growing only when full means that memory follows the bytes, and not a length field.
            self.buffer.resize(needed.min(2 * self.end), 0);
        }
        let read = self.source.read(&mut self.buffer[self.end..])?;
        self.end += read;
        Ok(read)
    }

    fn place(&self) -> String {
        format!("at byte {}, after frame {}", self.position, self.records)
    }
}

impl Format {
    fn parse<'a>(&mut self, input: &'a [u8]) -> Parsed<'a, Option<Content>> {
        let found = |linktype, data: &[u8]| {
            Some(content(linktype, data, data.as_ptr().addr() - input.as_ptr().addr()))
        };
        match self {
            Self::Pcap(parse, linktype) => {
                parse(input).map(|(rest, record)| (rest, found(*linktype, record.data)))
            }
            _ if input.starts_with(&PCAPNG_MAGIC) => {
                let (rest, section) = pcapng::parse_sectionheaderblock(input)?;
                *self = Self::PcapNg { big_endian: section.big_endian(), interfaces: Vec::new() };
                Ok((rest, None))
            }
            Self::Unread => {
                let (rest, header) = pcap::parse_pcap_header(input)?;
                let parse: FrameParser = match (header.is_modified_format(), header.is_bigendian())
                {
                    (true, _) => pcap::parse_pcap_frame_modified,
                    (_, true) => pcap::parse_pcap_frame_be,
                    _ => pcap::parse_pcap_frame,
                };
                // The upper half can say that frames keep their FCS.
                *self = Self::Pcap(parse, Linktype(header.network.0 & 0xffff));
                Ok((rest, None))
            }
            Self::PcapNg { big_endian, interfaces } => {
                let corrupt = || Err::Failure(PcapError::HeaderNotRecognized);
                let (rest, block) = parse_ng_block(input, *big_endian)?;
                let (id, data, len) = match block {
                    Some(NgBlock::InterfaceDescription(new)) => {
                        interfaces.push(Interface { linktype: new.linktype, snaplen: new.snaplen });
                        return Ok((rest, None));
                    }
                    Some(NgBlock::EnhancedPacket(record)) => {
                        (record.if_id, record.data, record.caplen)
                    }
                    Some(NgBlock::SimplePacket(record)) => {
                        let snaplen =
                            interfaces.first().map(|first| first.snaplen).filter(|&len| len != 0);
                        (0, record.data, record.origlen.min(snaplen.unwrap_or(u32::MAX)))
                    }
                    _ => return Ok((rest, None)),
                };
                let interface = interfaces.get(id as usize).ok_or_else(corrupt)?;
                Ok((rest, found(interface.linktype, data.get(..len as usize).unwrap_or(data))))
            }
        }
    }
}

/// Takes one block, and looks inside only if it is an interface or a packet.
fn parse_ng_block(input: &[u8], big_endian: bool) -> Parsed<'_, Option<NgBlock<'_>>> {
    let (rest, outer) = if big_endian {
        pcapng::parse_unknownblock_be(input)
    } else {
        pcapng::parse_unknownblock_le(input)
    }?;
    let kind = input.first_chunk().copied().map(if big_endian {
        u32::from_be_bytes
    } else {
        u32::from_le_bytes
    });
    if outer.block_len1 != outer.block_len2 {
        return Err(Err::Failure(PcapError::HeaderNotRecognized));
    }
    if !matches!(kind, Some(pcapng::IDB_MAGIC | pcapng::EPB_MAGIC | pcapng::SPB_MAGIC)) {
        return Ok((rest, None));
    }
    // The block is whole, so a length inside it that wants more is wrong and not a sign of a cut.
    let inner =
        if big_endian { pcapng::parse_block_be(input) } else { pcapng::parse_block_le(input) };
    inner
        .map(|(rest, block)| (rest, Some(block)))
        .map_err(|_| Err::Failure(PcapError::HeaderNotRecognized))
}
