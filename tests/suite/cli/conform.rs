//! `conform` and `device`.
#![cfg(unix)]

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use super::{Run, frames_in, ibpack};

const PROGRAM: &str = env!("CARGO_BIN_EXE_ibpack");
const READY: &str = "ready qp=17 r_key=1 va=0 ops=send,write";

/// The device is a script for the shell, in which `$0` is our program.
fn conform(folder: &Path, arguments: &str, device: &str) -> Run {
    let mut command = Command::new(PROGRAM);
    command.current_dir(folder).arg("conform").args(arguments.split_whitespace());
    let output = command.args(["--", "sh", "-c", device, PROGRAM]).output().unwrap();
    Run {
        status: output.status.code().unwrap(),
        stdout: output.stdout,
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

/// It answers `start` and `end`, and does this for every other line.
fn device(otherwise: &str) -> String {
    format!(
        "while read verb rest; do case $verb in start) echo {READY}; echo ok t=0;; end) echo memory; echo ok t=0;; *) {otherwise};; esac; done"
    )
}

/// Our own responder, which is told that each buffer is 1,000 bytes larger than it is.
const OVERRUNNING: &str = r#"while read -r line; do
    case $line in receive*) line="${line%len=*}len=$((${line#*len=} + 1000))";; esac; echo "$line"; done | "$0" device"#;

#[test]
fn our_own_device_passes_in_both_roles() {
    for (role, fewest) in [("responder", 40), ("requester", 25)] {
        let run = conform(
            Path::new("."),
            &format!("{role} --json --runs 8 --framing rocev2-ipv6"),
            r#"exec "$0" device"#,
        );
        assert_eq!(run.status, 0, "{}{}", run.text(), run.stderr);
        assert!(run.json().iter().all(|line| line["verdict"] == "pass"));
        assert!(
            run.json()
                .iter()
                .filter(|line| !line["case"].as_str().unwrap().starts_with("uc-"))
                .count()
                > fewest
        );
        assert!(run.stderr.contains("rules exercised: all 2"), "{}", run.stderr);
        let listed = ibpack(&format!("conform {role} --list --json"), "").json();
        assert!(listed.iter().map(|it| &it["case"]).eq(run.json().iter().map(|it| &it["case"])));
    }
}

#[test]
fn a_failure_is_shrunk_shown_saved_and_can_be_known() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let run = conform(
        folder,
        "responder --case send --case send-too-long --save out --junit out.xml",
        OVERRUNNING,
    );
    assert_eq!(run.status, 1);
    let shown = run
        .text()
        .split_once("\n  To repeat it: ibpack conform responder --case send-too-long -- sh -c '")
        .unwrap()
        .0;
    let shown = shown.strip_prefix("pass send\n").unwrap();
    for page in ["README.md", "docs/conformance.md"] {
        assert!(
            fs::read_to_string(crate::support::testdata("..").join(page)).unwrap().contains(shown),
            "{shown}"
        );
    }
    assert_eq!(frames_in(&folder.join("out/send-too-long.pcap")).len(), 1);
    let report = fs::read_to_string(folder.join("out.xml")).unwrap();
    assert!(
        report.contains(r#"tests="2" failures="1" skipped="0""#)
            && report.contains("-&gt; RC_SEND_ONLY"),
        "{report}"
    );

    for (known, status) in [
        ("\u{feff}# ours\r\nsend-too-long invalid_request_taken # for now\r\n", 0),
        ("send-too-long", 0),
        ("send-too-long false_ack", 1),
        ("send-too-long\nsend", 1),
        ("send-to-long", 2),
    ] {
        fs::write(folder.join("known"), known).unwrap();
        let run = conform(
            folder,
            "responder --case send --case send-too-long --known known",
            OVERRUNNING,
        );
        assert_eq!(run.status, status, "{known}: {}{}", run.text(), run.stderr);
    }
}

#[test]
fn what_cannot_be_tested_is_not_passed() {
    let refusing = "while read line; do echo unsupported; echo ok t=0; done";
    let folder = tempfile::tempdir().unwrap();
    let run = conform(folder.path(), "requester --json --junit out.xml", refusing);
    assert!(fs::read_to_string(folder.path().join("out.xml")).unwrap().contains(r#"skipped="0""#));
    assert!(run.status == 1 && run.json().iter().all(|line| line["verdict"] == "unsupported"));
    let run = conform(Path::new("."), "responder --case read", &device("echo ok t=0"));
    assert_eq!(
        (run.status, run.text().lines().next()),
        (1, Some("unsupported read: it lacks read"))
    );
    conform(Path::new("."), "responder --case raed", refusing).fails_with("did you mean `read`?");
    for silent in ["exit 3", "exec sleep 30", "echo hello"] {
        conform(Path::new("."), "responder --timeout 0.2", silent)
            .fails_with("did not answer the first `start`");
    }
}

#[test]
fn a_device_that_breaks_the_protocol_fails_its_case_and_is_started_again() {
    let folder = tempfile::tempdir().unwrap();
    for (otherwise, message) in [
        (
            r"printf 'dying \033[2J\n' >&2; exit 3",
            "it exited instead of answering `receive` (exit status: 3)",
        ),
        ("exec sleep 30", "it gave no `ok` to `receive` within 2s"),
        (r"printf 'hello \033[2J<&\n'", r#"the line "hello \u{1b}[2J<&" makes no sense"#),
        ("exec yes packet t=0", "it floods: there is no `ok`"),
        ("exec cat /dev/zero", "it floods: a line has"),
        ("echo packet t=5; echo ok t=4", "its clock went back, from t=5 to t=4"),
        ("echo ok t=0", "its clock stands still"),
    ] {
        let run = conform(
            folder.path(),
            "responder --case send --case uc-no-buffer --json --junit out.xml --timeout 2",
            &device(otherwise),
        );
        assert_eq!((run.status, run.json().len()), (1, 2), "{}", run.stderr);
        let line = &run.json()[0];
        assert!(
            line["rule"] == "protocol" && line["message"].as_str().unwrap().contains(message),
            "{line}"
        );
        let report = fs::read_to_string(folder.path().join("out.xml")).unwrap();
        assert!(!(report.clone() + &run.stderr).contains('\x1b') && !report.contains("<&"));
        assert_eq!(run.stderr.contains(r"device: dying \u{1b}[2J"), otherwise.contains("dying"));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn an_interrupt_ends_the_device() {
    use std::io::{BufRead, BufReader};
    let mut command = Command::new(PROGRAM);
    command.args(["conform", "responder", "--", "sh", "-c", "echo $$ >&2; exec sleep 60"]);
    let mut ours = command.stderr(Stdio::piped()).spawn().unwrap();
    let said = BufReader::new(ours.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    assert!(
        Command::new("sh")
            .args(["-c", &format!("kill -INT {}", ours.id())])
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(ours.wait().unwrap().code(), Some(130));
    assert!(!Path::new("/proc").join(said.strip_prefix("device: ").unwrap()).exists());
}

#[test]
fn the_device_speaks_the_lines_of_the_manual() {
    let start = "start role=requester transport=rc mtu=256 psn=7 peer_qp=9 p_key=65535 rd_atomic=1 timeout_ns=1000 retry=0 \
                 rnr_retry=7 rnr_timer=1 memory=0 mac=02:00:00:00:00:01 peer_mac=02:00:00:00:00:02 ip=192.0.2.1 peer_ip=192.0.2.2";
    let frame = ibpack("build rocev2-ipv4 bth.opcode=RC_SEND_ONLY bth.psn=7 bth.dest_qp=9 bth.ack_req=1 --payload ab", "").ok();
    let said = ibpack(
        "device",
        format!("{start} more=1\r\npost id=3 op=send len=1 data=ab\nwait ns=5000\nend\n"),
    )
    .ok();
    let ready = "ready qp=18 r_key=4660 va=4096 ops=send,write,read,compare_swap,fetch_add latency_ns=100000";
    let rest = "ok t=0\ncomplete t=1000 id=3 status=12 len=0\nok t=1000\nok t=1000";
    assert_eq!(said, format!("{ready}\nok t=0\npacket t=0 data={frame}\n{rest}"));
    ibpack("device", "wait ns=1").fails_with("line 1: no connection is open");
    ibpack("device", start.replace("mtu=256", "mtu=x")).fails_with("`mtu`");
}

#[test]
#[ignore = "needs a C compiler"]
fn the_responder_in_c_passes() {
    let folder = tempfile::tempdir().unwrap();
    let mut compiler = Command::new("cc");
    compiler.args(["-std=c99", "-Wall", "-Wextra", "-Werror", "-fsanitize=address,undefined"]);
    compiler.args(["-fno-sanitize-recover", "-o"]).arg(folder.path().join("responder"));
    assert!(
        compiler
            .arg(crate::support::testdata("../examples/responder.c"))
            .status()
            .unwrap()
            .success()
    );
    let run = conform(folder.path(), "responder --json --runs 20", "exec ./responder");
    assert_eq!(run.status, 0, "{}{}", run.text(), run.stderr);
    assert!(run.json().iter().filter(|line| line["verdict"] == "pass").count() > 70);
}
