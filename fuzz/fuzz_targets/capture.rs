//! The capture reader: its blocks are the file, however the bytes arrive, and it reads our own.
#![no_main]

use std::io::Read;

use ibpack::packet::Link;
use ibpack_fuzz::capture::{Content, Reader, Writer, is_capture};

/// The bytes of every block, the frames, and whether the file ended well.
fn read(source: impl Read) -> (Vec<u8>, Vec<Vec<u8>>, bool) {
    let (mut reader, mut copy, mut frames) = (Reader::new(source), Vec::new(), Vec::new());
    loop {
        match reader.next_block() {
            Ok(Some(block)) => {
                copy.extend_from_slice(block.bytes);
                if let Some(Content::Frame(_, range)) = block.content {
                    frames.push(block.bytes[range].to_vec());
                }
            }
            end => return (copy, frames, end.is_ok()),
        }
    }
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if is_capture(&data[..data.len().min(12)]) {
        let (copy, frames, is_whole) = read(data);
        assert!(data.starts_with(&copy) && is_whole == (copy.len() == data.len()));
        let (head, rest) = data.split_at(usize::from(data[data.len() - 1]) % data.len());
        assert_eq!(read(head.chain(rest)), (copy, frames, is_whole));
    }
    for link in [Link::Ethernet, Link::InfiniBand] {
        let frame = &data[..data.len().min(8192)];
        let mut writer = Writer::new(Vec::new(), link).unwrap();
        writer.write(frame).unwrap();
        assert_eq!(read(&writer.into_inner()[..]).1, [frame]);
    }
});
