//! The hex reader: errors name a real line, line ends do not matter, and any bytes read back.
#![no_main]

use ibpack_fuzz::hex;

/// Writes `data` as xxd and `hexdump -C` do, with a text column that may look like hex.
fn dump(data: &[u8], as_xxd: bool) -> String {
    let row = |(index, row): (usize, &[u8])| {
        let text: String = row
            .iter()
            .map(|&byte| if (32..127).contains(&byte) { byte.into() } else { '.' })
            .collect();
        let gap =
            |at: usize| if as_xxd { &" "[..at % 2] } else { &"  "[..1 + usize::from(at == 7)] };
        let digits: String =
            row.iter().enumerate().map(|(at, byte)| format!("{byte:02x}{}", gap(at))).collect();
        let offset = index * 16;
        if as_xxd {
            format!("{offset:08x}: {digits:40} {text}\n")
        } else {
            format!("{offset:08x}  {digits:49} |{text}|\n")
        }
    };
    data.chunks(16).enumerate().map(row).collect()
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let read = |text: &[u8]| hex::read(text, &|bytes| bytes.len() % 4 == 0);
    let text = hex::decode_text(data);
    let result = read(data);
    match &result {
        Ok(dump) => assert!(dump.packets().all(|packet| !packet.is_empty())),
        Err(error) => assert!(
            error.line <= text.split('\n').count() && !error.message.contains(char::is_control)
        ),
    }
    assert_eq!(read(text.replace('\n', "\r\n").as_bytes()), result);

    for text in
        [dump(data, true), dump(data, false), format!("{data:02x?}").replace(['[', ']'], "")]
    {
        assert_eq!(read(text.as_bytes()).unwrap().packet(0).unwrap_or_default(), data, "{text}");
    }
});
