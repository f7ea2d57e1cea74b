//! No command loses a file, and a file holds what its name says.

use std::fs;
use std::io::Read;
use std::path::Path;
use std::time::Duration;

use ibpack::capture::{Options, Reader};
use ibpack::header::{Framing, Opcode};
use ibpack::packet::Link;
use tempfile::TempDir;

use super::{Run, frames_in, ibpack_in, write_capture};
use crate::support::*;

const PCAP: &[u8] = b"\xd4\xc3\xb2\xa1";
const PCAPNG: &[u8] = b"\x0a\x0d\x0d\x0a";

struct Folder(TempDir);

impl Folder {
    fn with(files: &[(&str, &[u8])]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        files.iter().for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
        Self(folder)
    }

    fn run(&self, arguments: &str) -> Run {
        ibpack_in(self.0.path(), arguments, "")
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    fn contents(&self) -> Vec<(String, Vec<u8>)> {
        let names = fs::read_dir(self.0.path()).unwrap().map(|it| it.unwrap().file_name());
        let mut names = Vec::from_iter(names.map(|name| name.into_string().unwrap()));
        names.sort();
        names.into_iter().map(|name| (name.clone(), self.read(&name))).collect()
    }

    #[track_caller]
    fn refuses(&self, arguments: &str, message: &str) {
        let before = self.contents();
        self.run(arguments).fails_with(message);
        assert_eq!(self.contents(), before, "{arguments}");
    }
}

fn send(framing: Framing) -> Vec<u8> {
    pack(&sample(framing, Opcode::RC_SEND_ONLY), b"hello")
}

fn capture() -> Vec<u8> {
    write_capture(Link::Ethernet, &[send(Framing::RoceV1), send(Framing::RoceV2Ipv4)])
}

fn times(path: &Path) -> Vec<Option<Duration>> {
    let mut reader = Reader::open(path, Options::default()).unwrap();
    std::iter::from_fn(|| reader.next_frame().unwrap().map(|frame| frame.time)).collect()
}

#[test]
fn a_picture_replaces_nothing_but_a_picture() {
    let log = b"an hour's work\n";
    let files =
        [("a.pcap", &capture()[..]), ("b.pcap", &capture()), ("c", &capture()), ("d.svg", log)];
    let folder = Folder::with(&files);
    folder.refuses("flows --svg a.pcap b.pcap", "the name says otherwise");
    folder.refuses("flows --svg new.pcapng b.pcap", "the name says otherwise");
    folder.refuses("flows --svg c c", "something other than a picture");
    folder.refuses("flows --svg d.svg c", "something other than a picture");
    for _ in 0..2 {
        folder.run("flows --svg e.svg c").ok();
        assert!(folder.read("e.svg").starts_with(b"<svg"));
    }
}

#[test]
fn fix_replaces_no_text_whose_form_it_cannot_keep() {
    let line = hex(&send(Framing::RoceV1));
    let memory = fs::read(testdata("inputs/hex/readmemh-8-addr.mem")).unwrap();
    let folder = Folder::with(&[
        ("job.log", format!("starting\ntx {line}\ndone\n").as_bytes()),
        ("memory", &memory),
        ("unknown.hex", format!("{}xx{}\n", &line[..40], &line[42..]).as_bytes()),
        ("plain", format!("{line}\r\n\r\n{line}\r\n").as_bytes()),
    ]);
    folder.refuses("fix job.log -o job.log", "form would be lost");
    folder.refuses("fix memory -o memory", "form would be lost");
    folder.refuses("fix plain -o job.log", "form would be lost");
    folder.refuses("fix plain -o unknown.hex", "form would be lost");
    folder.run("fix job.log -o new.hex").ok();
    folder.run("fix plain -o plain --set bth.psn=9").ok();
    assert_eq!(folder.run("decode plain --fields bth.psn").ok(), "9\n9");
}

#[test]
fn an_input_is_no_output() {
    let table =
        br#"{"name":"t","size":4,"order":"network","fields":[{"name":"a","offset":0,"width":32}]}"#;
    let folder = Folder::with(&[("data", b"hello"), ("tables", table), ("a.pcap", &capture())]);
    folder.refuses("build rocev1 --payload-file data -o ./data", "also an input");
    folder.refuses("fix a.pcap --tables tables -o tables", "also an input");
}

#[test]
fn a_name_gives_the_format() {
    let folder = Folder::with(&[("in.pcap", &capture())]);
    let path = |name: &str| folder.0.path().join(name);
    for command in ["build ib-local", "generate rocev1 --messages 2", "fix in.pcap"] {
        folder.run(&format!("{command} -o plain")).ok();
        for (name, magic) in
            [("a.pcap", &PCAP[2..]), ("a.pcapng", &PCAPNG[2..]), ("A.PCAPNG.gz", &PCAPNG[2..])]
        {
            folder.run(&format!("{command} -o {name}")).ok();
            let mut bytes = folder.read(name);
            if name.ends_with(".gz") {
                let zipped = std::mem::take(&mut bytes);
                flate2::read::GzDecoder::new(&zipped[..]).read_to_end(&mut bytes).unwrap();
            }
            assert_eq!(&bytes[2..4], magic, "{command} -o {name}");
            assert_eq!(frames_in(&path(name)), frames_in(&path("plain")));
            assert_eq!(times(&path(name)), times(&path("plain")));
        }
        folder.run(&format!("{command} -o a.hex")).ok();
        let lines = frames_in(&path("plain")).into_iter().map(|(_, bytes)| hex(&bytes) + "\n");
        assert_eq!(folder.read("a.hex"), String::from_iter(lines).into_bytes());
        for name in ["a.pcap.zst", "a.pcap.br", "a.pcap.Z"] {
            folder.refuses(&format!("{command} -o {name}"), "the only compression written is .gz");
        }
        for name in ["a.json", "a.svgz"] {
            folder.refuses(&format!("{command} -o {name}"), "written as .pcap");
        }
    }
}

#[test]
fn frames_of_two_links_are_not_stored_as_one() {
    let frames =
        [(Link::Ethernet, send(Framing::RoceV1)), (Link::InfiniBand, send(Framing::IbLocal))];
    let text = String::from_iter(frames.iter().map(|(_, bytes)| hex(bytes) + "\n\n"));
    let folder = Folder::with(&[("both.hex", text.as_bytes())]);
    folder.refuses("fix both.hex -o both.pcap", "two links");
    folder.run("fix both.hex -o both.pcapng").ok();
    assert_eq!(frames_in(&folder.0.path().join("both.pcapng")), frames);
    folder.refuses("fix both.pcapng -o both.pcap", "two links");
}
