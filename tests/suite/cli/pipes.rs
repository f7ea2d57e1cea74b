//! Live pipes, closed pipes, and the files that are written.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use ibpack::header::{Framing, Opcode};
use ibpack::packet::Link;

use super::{ibpack, ibpack_in, write_capture};
use crate::support::*;

/// Only a test that has failed waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

fn command(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ibpack"));
    command.args(arguments.split_whitespace()).stdin(Stdio::piped()).stderr(Stdio::piped());
    command
}

fn frame() -> Vec<u8> {
    pack(&sample(Framing::RoceV2Ipv4, Opcode::RC_SEND_ONLY), b"hello")
}

fn bad_capture(count: usize) -> Vec<u8> {
    let mut bad = frame();
    bad[56] ^= 1;
    write_capture(Link::Ethernet, &vec![bad; count])
}

/// The first line of output, which has to come while the input is still open.
fn first_line(arguments: &str, input: &[u8]) -> String {
    let mut child = command(arguments).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.as_ref().unwrap().write_all(input).unwrap();
    let (mut lines, (sender, receiver)) =
        (BufReader::new(child.stdout.take().unwrap()).lines(), mpsc::channel());
    std::thread::spawn(move || sender.send(lines.next()));
    let line = receiver.recv_timeout(PATIENCE);
    drop(child.stdin.take());
    child.wait().unwrap();
    line.unwrap().unwrap().unwrap()
}

#[test]
fn each_result_is_printed_as_its_input_arrives() {
    assert_eq!(
        first_line("decode --fields bth.psn", &write_capture(Link::Ethernet, &[frame()])),
        "7"
    );
    assert!(first_line("verify", &bad_capture(1)).starts_with("frame 1: icrc is"));
    assert_eq!(
        first_line("decode --fields bth.psn", format!("{}\n", hex(&frame())).as_bytes()),
        "7"
    );
    assert_eq!(
        first_line("decode --fields bth.psn", &fs::read(testdata("inputs/hex/dmesg.txt")).unwrap()),
        "0"
    );
    let zeros = "00000000 00000000 00000000 00000000\n".repeat(3);
    let log = format!("dump error cqe\n{zeros}00000000 12348813 0800abcd 00425ad2\n");
    assert!(first_line("mlx5-log", log.as_bytes()).starts_with("line 1: RDMA_WRITE failed"));
}

#[test]
fn a_closed_pipe_hides_no_failure() {
    let folder = tempfile::tempdir().unwrap();
    let files = [
        ("one", bad_capture(1)),
        ("many", bad_capture(5000)),
        ("good", write_capture(Link::Ethernet, &[frame()])),
        ("cut", bad_capture(2)[..150].to_vec()),
        ("late", bad_capture(5000)[..400_001].to_vec()),
        ("tables", format!("{}00", "8001000000000001\n\n".repeat(5000)).into_bytes()),
        ("log", b"dump error cqe\n00000000 00000000 00000000 00000000\n".to_vec()),
    ];
    files.iter().for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
    for (arguments, status) in [
        ("verify one", 1),
        ("verify many", 1),
        ("verify --json many", 1),
        ("verify good", 0),
        ("verify cut", 2),
        ("diff good one", 1),
        ("decode many", 0),
        ("decode cut", 2),
        ("decode late", 2),
        ("mlx5-log log", 2),
        ("unpack deth tables", 2),
        ("fix late -o -", 2),
        ("fix many -o -", 0),
        ("flows late", 2),
        ("generate rocev1 --messages 500", 0),
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = command(arguments).current_dir(folder.path()).stdout(writer).output().unwrap();
        assert_eq!(output.status.code(), Some(status), "{arguments}");
    }
}

#[test]
fn an_endless_input_ends_with_its_output_and_does_not_pass() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut child = command("decode").stdout(writer).spawn().unwrap();
    let input = child.stdin.take().unwrap();
    (&input).write_all(&write_capture(Link::Ethernet, &[frame()])).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(141));
}

#[test]
fn no_control_character_reaches_the_terminal() {
    let runs = [
        ibpack("verify \x1b]0;title\x07", ""),
        ibpack("verify a \x1b[2J", ""),
        ibpack("decode", "# ibpack golden 1\n# table: \u{9b}2J\u{202e}\n00"),
        ibpack("build rocev1 \x1b[2J=1", ""),
    ];
    for run in runs {
        assert_eq!(run.status, 2);
        assert!(
            run.stderr.chars().all(|c| c == '\n' || !(c.is_control() || c == '\u{202e}')),
            "{:?}",
            run.stderr
        );
    }
}

#[test]
fn a_payload_has_a_limit() {
    let folder = tempfile::tempdir().unwrap();
    // The file has no blocks, so it takes no room.
    fs::File::create(folder.path().join("big")).unwrap().set_len((1 << 31) + 1).unwrap();
    ibpack_in(folder.path(), "build rocev1 --mtu 256 --payload-file big", "")
        .fails_with("limited to 2 GiB");
    ibpack("build rocev1 --payload-file -", vec![0; (1 << 20) + 1])
        .fails_with("1 MiB unless --mtu");
}

#[cfg(unix)]
#[test]
fn fix_adds_to_a_log_that_is_open_as_its_output() {
    let folder = tempfile::tempdir().unwrap();
    let (input, log) = (folder.path().join("in"), folder.path().join("log"));
    fs::write(&input, hex(&frame())).unwrap();
    fs::write(&log, "earlier\n").unwrap();
    let open = || fs::File::options().append(true).open(&log).unwrap();
    assert!(
        command("fix -o /dev/stdout").arg(&input).stdout(open()).output().unwrap().status.success()
    );
    assert!(
        command("fix -o /dev/fd/2").arg(&input).stderr(open()).output().unwrap().status.success()
    );
    assert!(
        fs::read_to_string(log)
            .unwrap()
            .starts_with(&format!("earlier\n{0}\n{0}\n", hex(&frame())))
    );
}

#[cfg(unix)]
#[test]
fn fix_keeps_the_mode_and_the_owner() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.pcap");
    fs::write(&path, bad_capture(1)).unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
    // Only root can give the file away. For anyone else the owner is their own.
    let _ = chown(&path, Some(1234), Some(5678));
    let identity =
        || fs::metadata(&path).map(|file| (file.mode(), file.uid(), file.gid())).unwrap();
    let before = identity();
    ibpack_in(folder.path(), "fix a.pcap -o a.pcap", "").ok();
    assert_eq!(identity(), before);
    ibpack_in(folder.path(), "verify a.pcap", "").ok();
}

#[cfg(unix)]
#[test]
fn an_interrupted_fix_leaves_no_file() {
    let folder = tempfile::tempdir().unwrap();
    let files = || fs::read_dir(folder.path()).unwrap().count();
    let mut child: Child = command("fix -o out.pcap").current_dir(folder.path()).spawn().unwrap();
    let input = child.stdin.take().unwrap();
    (&input).write_all(&bad_capture(1)).unwrap();
    let start = std::time::Instant::now();
    while files() == 0 && start.elapsed() < PATIENCE {
        std::thread::sleep(Duration::from_millis(5));
    }
    assert_eq!(files(), 1);
    let interrupt = format!("kill -INT {}", child.id());
    assert!(Command::new("sh").args(["-c", &interrupt]).status().unwrap().success());
    assert_eq!((child.wait().unwrap().code(), files()), (Some(130), 0));
}
