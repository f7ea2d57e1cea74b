//! Reading pasted text.

use arbitrary::Unstructured;
use ibpack::capture::{self, Options, Reader};
use ibpack::header::{Bth, Framing, Lrh};
use ibpack::inspect::FieldName;
use ibpack::interop::arbitrary::Generator;
use ibpack::packet::{Link, Packet, Verdict};
use ibpack::table::{Field, Layout, Order};
use ibpack::text;

use crate::forms::{FORMS, PREFIXES, STRAYS};
use crate::oracle::model;
use crate::spelling::Spelling;

pub fn all(data: &[u8]) {
    // Each input goes to one property, so that a fuzzer's runs stay quick.
    match data.split_last() {
        Some((1, data)) => bytes_read_back(data),
        Some((2, data)) => corruption_shows(data),
        Some((3, data)) => a_golden_file_is_rewritten_in_place(data),
        _ => any_text(data),
    }
}

fn records(text: &[u8], options: Options) -> Result<Vec<Vec<u8>>, (Option<u64>, String)> {
    let read = || {
        let (mut reader, mut records) = (text::Reader::new(text, options)?, Vec::new());
        while let Some(record) = reader.next_record()? {
            records.push(record.bytes.to_vec());
        }
        Ok(records)
    };
    read().map_err(|error: text::Error| (error.line(), error.to_string()))
}

/// An error names a real line and is safe to print, and the sort of line end makes no difference.
pub fn any_text(data: &[u8]) {
    let text = String::from_utf8_lossy(data).replace('\r', "");
    let frames = Options::default();
    let options =
        [frames, frames.lsb_first(true), frames.start(Link::Bth), frames.table(Bth::LAYOUT)];
    let options = options[data.len() % options.len()];
    let result = records(text.as_bytes(), options);
    match &result {
        Ok(records) => assert!(records.iter().all(|record| !record.is_empty())),
        Err((line, message)) => {
            assert!(line.unwrap_or(1) <= text.split('\n').count() as u64);
            assert!(!message.contains(char::is_control));
        }
    }
    assert_eq!(records(text.replace('\n', "\r\n").as_bytes(), options), result);
}

/// Rewriting any text ends well or is refused. What a golden file becomes holds the changed frames.
pub fn a_golden_file_is_rewritten_in_place(data: &[u8]) {
    // It gives the new text, and the frames as they were found and as they were left.
    let rewrite = |text: &[u8]| {
        let reader = Reader::new(text, Options::default()).ok().filter(|it| !it.is_capture())?;
        let (is_golden, mut out) = (reader.marker().is_some(), Vec::new());
        let (mut found, mut left) = (Vec::new(), Vec::new());
        let flip = |frame: capture::Frame<'_>, bytes: &mut [u8]| {
            found.push(frame.bytes.to_vec());
            bytes.iter_mut().rev().take(1).for_each(|byte| *byte ^= 1);
            left.push(bytes.to_vec());
            Ok::<_, capture::Error>(())
        };
        reader.rewrite(&mut out, flip).ok().filter(|()| is_golden)?;
        Some((out, found, left))
    };
    if let Some((out, found, left)) = rewrite(data) {
        let (_, read_back, _) = rewrite(&out).expect("it reads back");
        assert_eq!(read_back.len(), left.len());
        for ((read, left), found) in read_back.iter().zip(&left).zip(&found) {
            // A right FCS is kept right, which undoes a change to the last byte.
            let has_fcs =
                found.split_last_chunk().is_some_and(|(rest, it)| model::fcs(rest) == *it);
            assert!(read == left || (has_fcs && read == found));
        }
    }
}

/// Any bytes at all come back from the forms that have no prose around them.
pub fn bytes_read_back(data: &[u8]) {
    let field = [Field::new("byte", 0, 8)];
    let options = Options::default().table(&Layout::new("any", 1, Order::Network, &field).unwrap());
    let names = [
        "one line",
        "spaced",
        "xxd -p",
        "rows of 16",
        "xxd",
        "hexdump -C",
        "od",
        "tcpdump -XX",
        "Wireshark",
        "gdb",
    ];
    // In `0000  20`, nothing says whether the first word is an offset.
    let name = names[data.iter().map(|&byte| usize::from(byte)).sum::<usize>() % names.len()];
    for form in FORMS.iter().filter(|form| form.name == name && data.len() > 1) {
        let text = (form.write)(data);
        assert_eq!(
            records(text.as_bytes(), options).map(|all| all.concat()).as_deref(),
            Ok(data),
            "{text}"
        );
    }
}

/// For each frame, its packet's bytes if it is good.
fn good_packets(text: &str) -> Result<Vec<Option<Vec<u8>>>, text::Error> {
    let (mut reader, mut packets) = (Reader::new(text.as_bytes(), Options::default())?, Vec::new());
    while let Some(frame) = reader.next_frame()? {
        let good = frame.packet().filter(|packet| packet.verify().is_good());
        packets.push(good.map(|packet| frame.bytes[..packet.wire_len().unwrap()].to_vec()));
    }
    Ok(packets)
}

/// Whether `ibpack verify` would exit with 0.
fn passes(text: &str) -> bool {
    let read = || {
        let mut reader = Reader::new(text.as_bytes(), Options::default())?;
        let mut is_good = true;
        while let Some(frame) = reader.next_frame()? {
            is_good &= frame.verdict().is_none_or(|verdict| verdict == Verdict::Good);
        }
        Ok::<_, text::Error>(is_good)
    };
    read().unwrap_or(false)
}

/// A bad packet among good ones is never a pass, however it is spelt in rows of 8 bytes or more.
pub fn no_spelling_hides_a_bad_packet(data: &[u8]) {
    let u = &mut Unstructured::new(data);
    let spelling = Spelling::any(u).unwrap();
    let form = u.choose(FORMS).unwrap();
    let prefix = if form.takes_a_prefix { *u.choose(PREFIXES).unwrap() } else { PREFIXES[0] };
    let [place, bit, position]: [u16; 3] = u.arbitrary().unwrap();
    let generator = Generator::new().max_payload(*u.choose(&[0, 8, 90]).unwrap());
    let [mut bad, first, second] = [(); 3].map(|()| {
        let len = u.len().min(120);
        generator.frame(&mut Unstructured::new(u.bytes(len).unwrap())).unwrap()
    });
    let at = usize::from(place) % bad.bytes.len();
    bad.bytes[at] ^= 1 << (bit % 8);
    // Nothing covers the addresses of Ethernet, nor the fields that change in transit.
    if spelling.has_comment() || passes(&crate::forms::hex(&bad.bytes)) {
        return;
    }
    let good = |bytes: &[u8]| {
        let text = (form.write)(bytes);
        text.lines().enumerate().map(|(number, line)| prefix(number) + line + "\n").collect()
    };
    let mut parts: Vec<String> = vec![good(&first.bytes), good(&second.bytes)];
    parts.insert([1, 1, 0, 2][usize::from(position) % 4], spelling.write(&bad.bytes));
    let text = parts.concat();
    assert!(!passes(&text), "{spelling:?}\n{text}");
}

/// A few packets read back from any form, and with one of them corrupt they are never all good.
pub fn corruption_shows(data: &[u8]) {
    let u = &mut Unstructured::new(data);
    let form = u.choose(FORMS).unwrap();
    let prefix = if form.takes_a_prefix { *u.choose(PREFIXES).unwrap() } else { PREFIXES[0] };
    // Nothing tells a line number of two digits from a byte, if colons follow both.
    let is_ambiguous = form.name == "colons" && prefix(0).ends_with(":8:");
    let prefix = if is_ambiguous { PREFIXES[0] } else { prefix };
    let [victim, place, bit, damage]: [u16; 4] = u.arbitrary().unwrap();
    let strays: Vec<Option<&str>> = (0..u.int_in_range(1..=4).unwrap())
        .map(|_| u.ratio(1, 2).unwrap().then(|| *u.choose(STRAYS).unwrap()))
        // Behind a prefix this starts no comment, and its hex is accounted for as a frame.
        .map(|stray| stray.filter(|stray| prefix(0).is_empty() || !stray.starts_with("//")))
        .collect();
    let framings = *u.choose(&[&Framing::ALL[..2], &Framing::ALL[2..]]).unwrap();
    let generator = Generator::new().framings(framings).max_payload(90);
    let mut make = || {
        let len = u.len().min(150);
        generator.frame(&mut Unstructured::new(u.bytes(len).unwrap())).unwrap()
    };
    let frames: Vec<_> = strays.iter().map(|_| make()).collect();
    // Only a fuzzer finds a packet whose first line is all printable. Such a string may be prose.
    let is_printable = |byte: &u8| matches!(byte, b' '..=b'~' | b'\t' | b'\n' | b'\r');
    let may_be_prose = |bytes: &[u8]| match form.name {
        "Python" => bytes.iter().all(is_printable),
        "Python lines" => bytes.iter().take(20).all(is_printable),
        _ => false,
    };
    if frames.iter().any(|frame| may_be_prose(&frame.bytes)) {
        return;
    }
    let write = |frames: &[Vec<u8>]| {
        let parts = frames.iter().zip(&strays).map(|(frame, stray)| {
            stray.map_or(String::new(), |stray| format!("{stray}\n")) + &(form.write)(frame)
        });
        let text: String = parts.collect();
        text.lines()
            .enumerate()
            .map(|(number, line)| format!("{}{line}\n", prefix(number)))
            .collect::<String>()
    };
    let mut bytes: Vec<_> = frames.iter().map(|frame| frame.bytes.clone()).collect();
    let (text, expected) = (write(&bytes), bytes.iter().cloned().map(Some).collect::<Vec<_>>());
    assert!(
        good_packets(&text).is_ok_and(|read| read == expected),
        "{}: {:?}\n{text}",
        form.name,
        good_packets(&text).map(|read| read.iter().map(Option::is_some).collect::<Vec<_>>())
    );

    // Nothing covers an Ethernet header but its last EtherType, nor the fields that change in transit.
    let index = usize::from(victim) % frames.len();
    let packet = Packet::parse(frames[index].link, &frames[index].bytes).unwrap();
    let bth = FieldName::parse("bth.psn").unwrap().find(&packet).unwrap().table_offset();
    let frame = &mut bytes[index];
    let at = usize::from(place) % frame.len();
    match damage % 4 {
        // Zeros could take the place of what is cut from a word.
        0 if form.is_exact => {
            frame.truncate(at.max(Lrh::SIZE + Bth::SIZE + 6).min(frame.len() - 1).max(bth))
        }
        _ => frame[at] ^= 1 << (bit % 8),
    }
    if Packet::parse(frames[index].link, frame).is_ok_and(|packet| packet.verify().is_good())
        || frame.len() < 26
        || may_be_prose(frame)
    {
        return;
    }
    // Only a fuzzer finds a next frame that starts with the very bytes that were cut.
    let cut = &frames[index].bytes[frame.len()..];
    if !cut.is_empty() && frames.get(index + 1).is_some_and(|next| next.bytes.starts_with(cut)) {
        return;
    }
    let text = write(&bytes);
    assert!(
        !good_packets(&text).is_ok_and(|read| read.iter().all(Option::is_some)),
        "{}: {text}",
        form.name
    );
}
