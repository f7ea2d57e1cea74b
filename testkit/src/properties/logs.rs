//! Finding the dumps in an mlx5 log.

use ibpack::text::mlx5::{Dumps, Kind};

pub fn all(data: &[u8]) {
    for dump in Dumps::new(data) {
        let line = dump.as_ref().map_or_else(|damage| damage.line().unwrap(), |dump| dump.line);
        assert!((1..=data.len() as u64).contains(&line));
        if let Ok(dump) = dump {
            assert!(
                dump.bytes.len() % 16 == 0 && (dump.kind != Kind::Cqe || dump.bytes.len() == 64)
            );
        }
    }

    let cqe: Vec<u8> = data.iter().copied().chain([7]).cycle().take(64).collect();
    let word = |word: &[u8]| format!(" {:08x}", u32::from_be_bytes(word.try_into().unwrap()));
    let row = |row: &[u8]| format!("[ 1.5]{}\n", row.chunks(4).map(word).collect::<String>());
    let (noise, rows) =
        (String::from_utf8_lossy(data), cqe.chunks(16).map(row).collect::<String>());
    let log = format!("{noise}\nmlx5_0: dump error cqe\n{rows}");
    assert_eq!(Dumps::new(log.as_bytes()).last().unwrap().unwrap().bytes, cqe);
}
