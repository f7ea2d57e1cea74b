//! Reading, copying and writing captures.

use std::io::Read;
use std::time::Duration;

use ibpack::capture::{Error, Options, Reader, Writer};
use ibpack::packet::Link;

type Frames = Vec<(Option<Duration>, Vec<u8>)>;

/// The frames, and whether the input ended well.
fn frames(input: impl Read) -> (Frames, bool) {
    let (Ok(mut reader), mut frames) = (Reader::new(input, Options::default()), Vec::new()) else {
        return (Vec::new(), false);
    };
    loop {
        match reader.next_frame() {
            Ok(Some(frame)) => frames.push((frame.time, frame.bytes.to_vec())),
            end => return (frames, end.is_ok()),
        }
    }
}

pub fn all(data: &[u8]) {
    let open = || Reader::new(data, Options::default()).ok().filter(Reader::is_capture);
    if let Some(reader) = open().filter(|_| !data.starts_with(b"\x1f\x8b")) {
        let (whole, mut copy) = (frames(data), Vec::new());
        let copied = reader.rewrite(&mut copy, |_, _| Ok::<_, Error>(()));
        assert!(data.starts_with(&copy) && copied.is_ok() == whole.1);
        assert_eq!(whole.1, copy.len() == data.len());
        let (head, rest) = data.split_at(usize::from(data[data.len() - 1]) % data.len());
        assert_eq!(frames(head.chain(rest)), whole);

        // A change to every frame leaves a capture of the same frames.
        let mut changed = Vec::new();
        let flip = |_: ibpack::capture::Frame<'_>, bytes: &mut [u8]| {
            bytes.iter_mut().take(1).for_each(|byte| *byte ^= 1);
            Ok::<_, Error>(())
        };
        assert_eq!(open().unwrap().rewrite(&mut changed, flip).is_ok(), whole.1);
        assert_eq!((changed.len(), frames(&changed[..]).0.len()), (copy.len(), whole.0.len()));
    }
    for link in [Link::Ethernet, Link::InfiniBand, Link::Ip] {
        let (frame, time) =
            (&data[..data.len().min(8192)], Duration::from_micros(data.len() as u64 * 999_983));
        let mut writer = Writer::new(Vec::new(), link).unwrap();
        writer.write(frame, time).unwrap();
        assert_eq!(frames(&writer.into_inner()[..]), (vec![(Some(time), frame.to_vec())], true));
    }
}
