//! The pcapng format: sections of blocks, each of which has a type, a length and options.

use std::io::{self, Write};
use std::ops::Range;
use std::time::Duration;

use super::link::{Record, Stored};
use super::parse::{Endian, Parsed, Stop};
use crate::frame::Unsupported;

const SECTION: [u8; 4] = [0x0a, 0x0d, 0x0d, 0x0a];
const BYTE_ORDER: u32 = 0x1a2b_3c4d;

const INTERFACE: u32 = 1;
const OBSOLETE_PACKET: u32 = 2;
const SIMPLE_PACKET: u32 = 3;
const ENHANCED_PACKET: u32 = 6;
/// The blocks without a packet that Wireshark still numbers as frames: systemd's journal, sysdig's
/// events and custom blocks.
const NUMBERED: [u32; 6] = [9, 0x204, 0x216, 0x221, 0xbad, 0x4000_0bad];

const COMMENT: u16 = 1;
const PACKET_FLAGS: u16 = 2;
const PACKET_HASH: u16 = 3;
const TIME_RESOLUTION: u16 = 9;
const FCS_LENGTH: u16 = 13;
const TIME_OFFSET: u16 = 14;

const FLAGS_FCS_LENGTH: u32 = 0xf << 5;

const WORD: usize = 4;
/// A block's type and its length come before its body, and its length again after it.
const BODY_AT: usize = 2 * WORD;
const INTERFACE_OPTIONS_AT: usize = BODY_AT + 2 * WORD;
const PACKET_DATA_AT: usize = BODY_AT + 5 * WORD;
/// More interfaces than this in one section would only be a way to use up memory.
const MAX_INTERFACES: usize = 1 << 16;

/// Whether a file that starts with these bytes is pcapng.
pub(crate) fn is_at(start: &[u8]) -> bool {
    // The magic number is also two blank lines, so it takes the block's length to be sure.
    start.starts_with(&SECTION) && start.contains(&0)
}

pub(crate) fn starts_a_section(bytes: &[u8]) -> Result<bool, Stop> {
    bytes.first_chunk().map(|kind| *kind == SECTION).ok_or(Stop::Needs(WORD))
}

#[derive(Debug, Default)]
pub(crate) struct Section {
    endian: Endian,
    interfaces: Vec<Interface>,
}

#[derive(Clone, Copy, Debug)]
struct Interface {
    link_type: u16,
    snap_len: u32,
    has_fcs: bool,
    /// `None` if the resolution is too fine to count a second in.
    ticks_per_second: Option<u64>,
    offset_seconds: i64,
}

impl Section {
    #[inline]
    pub(crate) fn parse_block(&mut self, bytes: &[u8]) -> Parsed {
        let mut endian = self.endian;
        let is_section = starts_a_section(bytes)?;
        if is_section {
            endian = match Endian::Little.u32(bytes, BODY_AT)? {
                BYTE_ORDER => Endian::Little,
                magic if magic.swap_bytes() == BYTE_ORDER => Endian::Big,
                _ => return Err(Stop::Corrupt),
            };
        }
        let (kind, len) = (endian.u32(bytes, 0)?, endian.u32(bytes, WORD)? as usize);
        if len < BODY_AT + WORD {
            return Err(Stop::Corrupt);
        }
        let block = bytes.get(..len).ok_or(Stop::Needs(len))?;
        if endian.u32(block, len - WORD)? as usize != len {
            return Err(Stop::Corrupt);
        }
        if is_section {
            *self = Self { endian, interfaces: Vec::new() };
        }
        // The block is whole, so a length inside it that wants more is wrong and not a sign of a cut.
        let record = self.parse_body(kind, &block[..len - WORD]).map_err(|_| Stop::Corrupt)?;
        Ok((len, record))
    }

    #[inline]
    fn parse_body(&mut self, kind: u32, block: &[u8]) -> Result<Option<Record>, Stop> {
        let word = |index: usize| self.endian.u32(block, BODY_AT + index * WORD);
        let interface = |id: u32| self.interfaces.get(id as usize).ok_or(Stop::Corrupt);
        let (interface, start, captured, original, ticks) = match kind {
            ENHANCED_PACKET | OBSOLETE_PACKET => {
                let id = if kind == ENHANCED_PACKET {
                    word(0)?
                } else {
                    self.endian.u16(block, BODY_AT)?.into()
                };
                let ticks = u64::from(word(1)?) << 32 | u64::from(word(2)?);
                (interface(id)?, PACKET_DATA_AT, word(3)?, word(4)?, Some(ticks))
            }
            SIMPLE_PACKET => {
                let (interface, original, start) = (interface(0)?, word(0)?, BODY_AT + WORD);
                let limit = if interface.snap_len == 0 { u32::MAX } else { interface.snap_len };
                let captured = original.min(limit).min((block.len() - start) as u32);
                (interface, start, captured, original, None)
            }
            INTERFACE => return self.add_interface(block).map(|()| None),
            _ if NUMBERED.contains(&kind) => {
                return Ok(Some(Record::without_frame(Unsupported::Block(kind))));
            }
            _ => return Ok(None),
        };
        let data = start..start.saturating_add(captured as usize);
        block.get(data.clone()).ok_or(Stop::Corrupt)?;
        // A packet's own word on its FCS overrides the interface's, unless it is 0 for "not known".
        let mut options = self.options(block, data.end.next_multiple_of(WORD));
        let declares_fcs = |(code, value): (u16, Range<usize>)| {
            code == PACKET_FLAGS
                && self.endian.u32(&block[value], 0).is_ok_and(|it| it & FLAGS_FCS_LENGTH != 0)
        };
        let has_fcs = interface.has_fcs || (kind != SIMPLE_PACKET && options.any(declares_fcs));
        let stored =
            Stored { link_type: interface.link_type, has_fcs, range: data, original_len: original };
        Ok(Some(Record::of(stored, block, ticks.and_then(|ticks| interface.time(ticks)))))
    }

    fn add_interface(&mut self, block: &[u8]) -> Result<(), Stop> {
        let (link_type, snap_len) =
            (self.endian.u16(block, BODY_AT)?, self.endian.u32(block, BODY_AT + WORD)?);
        let mut interface = Interface {
            link_type,
            snap_len,
            has_fcs: false,
            ticks_per_second: Some(1_000_000),
            offset_seconds: 0,
        };
        for (code, value) in self.options(block, INTERFACE_OPTIONS_AT) {
            match (code, &block[value]) {
                (TIME_RESOLUTION, &[exponent @ ..0x80]) => {
                    interface.ticks_per_second = 10_u64.checked_pow(exponent.into())
                }
                (TIME_RESOLUTION, &[exponent]) => {
                    interface.ticks_per_second = 2_u64.checked_pow((exponent - 0x80).into())
                }
                (FCS_LENGTH, &[len]) => interface.has_fcs = len != 0,
                (TIME_OFFSET, value) => interface.offset_seconds = self.endian.i64(value, 0)?,
                _ => {}
            }
        }
        self.interfaces.push(interface);
        if self.interfaces.len() > MAX_INTERFACES { Err(Stop::Corrupt) } else { Ok(()) }
    }

    /// The code of each option from `at` on, and where its value is.
    fn options<'a>(
        &self,
        block: &'a [u8],
        mut at: usize,
    ) -> impl Iterator<Item = (u16, Range<usize>)> + use<'a> {
        let endian = self.endian;
        std::iter::from_fn(move || {
            let (code, len) =
                (endian.u16(block, at).ok()?, usize::from(endian.u16(block, at + 2).ok()?));
            let value = at + WORD..at + WORD + len;
            at = value.start + len.next_multiple_of(WORD);
            (code != 0 && value.end <= block.len()).then_some((code, value))
        })
    }

    /// Makes the hashes in a packet's block true again, after its data has changed from `old`.
    pub(crate) fn rehash(&self, block: &mut [u8], old: &[u8]) {
        let (Ok(ENHANCED_PACKET | OBSOLETE_PACKET), Ok(len)) =
            (self.endian.u32(block, 0), self.endian.u32(block, BODY_AT + 3 * WORD))
        else {
            return;
        };
        let data = PACKET_DATA_AT..PACKET_DATA_AT + len as usize;
        let options = self.options(old, data.end.next_multiple_of(WORD));
        for (_, value) in options.filter(|(code, _)| *code == PACKET_HASH) {
            let new = &block[data.clone()];
            // The first byte names the algorithm.
            let digest = match old[value.clone()] {
                [2, ref was @ ..] if was == crc32fast::hash(&old[data.clone()]).to_le_bytes() => {
                    crc32fast::hash(new).to_le_bytes().to_vec()
                }
                [2, ..] => crc32fast::hash(new).to_be_bytes().to_vec(),
                [3, ..] => md5::compute(new).to_vec(),
                [4, ..] => sha1_smol::Sha1::from(new).digest().bytes().to_vec(),
                _ => Vec::new(),
            };
            if !digest.is_empty() && digest.len() + 1 == value.len() {
                block[value.start + 1..value.end].copy_from_slice(&digest);
                continue;
            }
            // A hash of any other algorithm becomes a blank comment, since taking it out would make the section shorter.
            let code = if self.endian == Endian::Big {
                COMMENT.to_be_bytes()
            } else {
                COMMENT.to_le_bytes()
            };
            block[value.start - WORD..][..code.len()].copy_from_slice(&code);
            block[value].fill(b' ');
        }
    }
}

impl Interface {
    #[inline]
    fn time(&self, ticks: u64) -> Option<Duration> {
        let time = match self.ticks_per_second? {
            1_000_000 => Duration::from_micros(ticks),
            1_000_000_000 => Duration::from_nanos(ticks),
            rate => Duration::new(
                ticks / rate,
                (u128::from(ticks % rate) * 1_000_000_000 / u128::from(rate)) as u32,
            ),
        };
        let seconds = time.as_secs().checked_add_signed(self.offset_seconds)?;
        Some(Duration::new(seconds, time.subsec_nanos()))
    }
}

pub(super) fn write_section(out: &mut impl Write) -> io::Result<()> {
    const VERSION_1_0: u32 = 1;
    // All ones say that the section's length is not known.
    write_block(out, u32::from_le_bytes(SECTION), &[BYTE_ORDER, VERSION_1_0, !0, !0], [&[]; 2])
}

/// Its times are in nanoseconds.
pub(super) fn write_interface(
    out: &mut impl Write,
    link_type: u16,
    snap_len: u32,
    has_fcs: bool,
) -> io::Result<()> {
    let one_byte = |code: u16, value: u8| [u32::from(code) | 1 << 16, value.into()];
    let mut words = vec![link_type.into(), snap_len];
    words.extend(one_byte(TIME_RESOLUTION, 9));
    if has_fcs {
        words.extend(one_byte(FCS_LENGTH, 4));
    }
    words.push(0);
    write_block(out, INTERFACE, &words, [&[]; 2])
}

pub(super) fn write_packet(
    out: &mut impl Write,
    interface: usize,
    time: Duration,
    original_len: u32,
    pieces: [&[u8]; 2],
) -> io::Result<()> {
    let ticks = time.as_nanos();
    let len = pieces[0].len() + pieces[1].len();
    let words = [interface as u32, (ticks >> 32) as u32, ticks as u32, len as u32, original_len];
    write_block(out, ENHANCED_PACKET, &words, pieces)
}

fn write_block(out: &mut impl Write, kind: u32, words: &[u32], data: [&[u8]; 2]) -> io::Result<()> {
    let data_len = data[0].len() + data[1].len();
    let pad = &[0; WORD][..data_len.next_multiple_of(WORD) - data_len];
    let len = (BODY_AT + size_of_val(words) + data_len + pad.len() + WORD) as u32;
    [kind, len].iter().chain(words).try_for_each(|word| out.write_all(&word.to_le_bytes()))?;
    [data[0], data[1], pad, &len.to_le_bytes()].into_iter().try_for_each(|it| out.write_all(it))
}
