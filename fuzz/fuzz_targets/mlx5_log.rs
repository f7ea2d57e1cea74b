//! The log reader: a dump is whole rows, and no text before a good dump disturbs it.
#![no_main]

use ibpack_fuzz::mlx5_dumps::{Kind, find};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let noise = String::from_utf8_lossy(data);
    for dump in find(&noise) {
        let line = dump.as_ref().map_or_else(|damage| damage.line, |dump| dump.line);
        assert!((1..=noise.lines().count()).contains(&line));
        if let Ok(dump) = dump {
            assert!(if dump.kind == Kind::Cqe {
                dump.bytes.len() == 64
            } else {
                dump.bytes.len() % 16 == 0
            });
        }
    }

    let cqe: Vec<u8> = data.iter().copied().chain([7]).cycle().take(64).collect();
    let word = |word: &[u8]| format!(" {:08x}", u32::from_be_bytes(word.try_into().unwrap()));
    let rows: String = cqe
        .chunks(16)
        .map(|row| format!("[ 1.5]{}\n", row.chunks(4).map(word).collect::<String>()))
        .collect();
    let found = find(&format!("{noise}\nmlx5_0: dump error cqe\n{rows}")).pop();
    assert_eq!(found.unwrap().unwrap().bytes, cqe);
});
