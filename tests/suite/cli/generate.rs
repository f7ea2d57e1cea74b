//! `generate`.

use super::ibpack;

/// The lengths and CRCs are those of what release 0.2.0 wrote, as hex and as a capture.
#[test]
fn a_seed_gives_the_same_bytes_in_every_release() {
    for (arguments, as_hex, as_capture) in [
        (
            "rocev2-ipv4 --seed 7 --messages 40 --loss 0.03",
            (145_571, 0x6539_d422),
            (75_150, 0x8d8a_e191),
        ),
        (
            "ib-global --seed 1 --handshake --fault wrong-key --rnr 0.2",
            (13_392, 0x4f4f_f93f),
            (7224, 0xd3f5_fdb0),
        ),
        (
            "rocev2-ipv6 --seed 2 --messages 30 --mtu 256 --repeat 0.1 --reorder 0.1 --loss 0.4",
            (225_093, 0xa157_dfdd),
            (121_886, 0x50cc_fdab),
        ),
        ("ib-local --seed 3 --uc --loss 0.1", (48_690, 0xa87a_564c), (25_188, 0x27df_592f)),
        ("rocev1 --seed 4 --handshake --messages 0", (2007, 0x8d18_68fd), (1074, 0xbd1e_8590)),
    ] {
        for (output, expected) in [("", as_hex), ("-o -", as_capture)] {
            let bytes = ibpack(&format!("generate {arguments} {output}"), "").stdout;
            assert_eq!((bytes.len(), crc32fast::hash(&bytes)), expected, "{arguments} {output}");
        }
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_conversation_can_be_larger_than_the_memory() {
    const MEMORY_KIB: usize = 40 << 10;
    let script = format!(
        "ulimit -d {MEMORY_KIB}; \"$0\" generate rocev2-ipv4 --messages 1000 --mtu 4096 --loss 0.5 -o - | wc -c"
    );
    let mut shell = std::process::Command::new("sh");
    let output = shell.args(["-c", &script, env!("CARGO_BIN_EXE_ibpack")]).output().unwrap();
    let written: usize = String::from_utf8(output.stdout).unwrap().trim().parse().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    assert!(written > MEMORY_KIB << 10, "{written}");
}
