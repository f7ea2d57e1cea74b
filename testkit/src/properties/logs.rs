//! Finding the errors in an mlx5 log.

use ibpack::log::{Findings, Kind};

pub fn all(data: &[u8]) {
    let noise = String::from_utf8_lossy(data);
    for finding in Findings::new(data) {
        let line = finding.as_ref().map_or_else(|damage| damage.line().unwrap(), |it| it.line);
        assert!((1..=data.len() as u64).contains(&line));
        let Ok(finding) = finding else { continue };
        match finding.kind {
            Kind::Cqe => assert_eq!(finding.bytes.len(), 64),
            Kind::Words => assert!(finding.bytes.is_empty() && finding.failure.is_some()),
            _ => assert_eq!(finding.bytes.len() % 16, 0),
        }
        assert_eq!(finding.caveat.is_some(), finding.unknown_len > 0);
        assert!(
            finding.caveat.is_none() || finding.failure.is_some(),
            "a part is never `no error`"
        );
    }

    // Whatever came before, an error is found, and every byte that is called known is right.
    let mut cqe: Vec<u8> = data.iter().copied().chain([7]).cycle().take(64).collect();
    cqe.iter_mut().skip(15).step_by(16).for_each(|last| *last &= 0x7f);
    (cqe[55], cqe[63]) = (0x13, 0xd2);
    let word = |word: &[u8]| format!(" {:08x}", u32::from_be_bytes(word.try_into().unwrap()));
    let row = |row: &[u8]| format!("[ 1.5]{}\n", row.chunks(4).map(word).collect::<String>());
    let log = format!(
        "{noise}\n-\nmlx5_0: dump error cqe\n{}",
        cqe.chunks(16).map(row).collect::<String>()
    );
    let last = Findings::new(log.as_bytes())
        .flatten()
        .filter(|it| it.kind == Kind::Cqe)
        .max_by_key(|it| it.line);
    let last = last.unwrap();
    assert_eq!(last.bytes[last.unknown_len..], cqe[last.unknown_len..]);
}
