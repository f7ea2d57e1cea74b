//! The hex reader on `testdata/spellings.txt`.

use ibpack::header::{Aeth, Deth, Grh, Reth};
use ibpack::packet::Link;
use ibpack::text::{self, Options, Reader};

use crate::support::{hex, testdata};

fn read(words: &str, text: &str) -> Result<Vec<String>, text::Error> {
    if words == "argument" {
        return Ok(vec![hex(&text::bytes(text.trim_end_matches('\n'))?)]);
    }
    let options = words.split(' ').fold(Options::default(), |options, word| match word {
        "frames" => options,
        "lsb-first" => options.lsb_first(true),
        "aeth" => options.table(Aeth::LAYOUT),
        "deth" => options.table(Deth::LAYOUT),
        "reth" => options.table(Reth::LAYOUT),
        "grh" => options.table(Grh::LAYOUT),
        link => options.start(Link::from_name(link).unwrap()),
    });
    let mut reader = Reader::new(text.as_bytes(), options)?;
    let mut records = Vec::new();
    while let Some(record) = reader.next_record()? {
        records.push(format!("{}:{}", record.line, hex(record.bytes)));
    }
    Ok(records)
}

#[test]
fn each_text_gives_the_bytes_that_it_was_made_from_or_is_refused_at_its_line() {
    let file = ibpack_testkit::releases::read(testdata("spellings.txt"));
    let entries = Vec::from_iter(file.split("\n=== ").skip(1));
    assert!(entries.len() > 300);
    let mut wrong = Vec::new();
    for entry in entries {
        let (options, rest) = entry.split_once('\n').unwrap();
        let (text, expected) = rest.rsplit_once("-->").unwrap();
        // Nor does it matter how an editor has saved it.
        let saved = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        for text in [text, &saved].into_iter().take(if options == "argument" { 1 } else { 2 }) {
            let found = match read(options, text) {
                Ok(records) => records.join(" "),
                Err(error) => format!("refused {:?} {}", error.kind(), error.line().unwrap_or(0)),
            };
            if found != expected.trim() {
                wrong.push(format!("=== {entry}\nfound {found}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
