//! `mlx5-log`.

use serde_json::{Value as Json, json};

use super::ibpack;
use crate::support::*;

const CQE: [&str; 4] = [
    "00000000 11111111 22222222 33333333",
    "44444444 55555555 66666666 77777777",
    "00000009 00000000 00000000 00000000",
    "00000000 12348813 0800abcd 00425ad2",
];

fn words(prefix: &str) -> Vec<String> {
    CQE.iter().map(|row| format!("{prefix}{row}")).collect()
}

fn bytes(prefix: &str) -> Vec<String> {
    let row = |(index, row): (usize, &&str)| {
        format!(
            "{prefix}{:08x}:{}",
            index * 16,
            unhex(row).iter().map(|byte| format!(" {byte:02x}")).collect::<String>()
        )
    };
    CQE.iter().enumerate().map(row).collect()
}

fn log(heading: &str, rows: &[String]) -> String {
    format!("{heading}\n{}\n", rows.join("\n"))
}

const LIBMLX5: &str = "mlx5: node7: got completion with error:";
const KERNEL: &str = "infiniband mlx5_1: dump_cqe:272:(pid 9): dump error cqe";
const WC_ERROR: &str = "infiniband mlx5_1: WC error: 10, Message: remote access error";

#[test]
fn every_style_and_hazard_gives_the_same_cqe() {
    let expected = ibpack("unpack mlx5.err_cqe --json", CQE.concat()).json();
    let dpdk: Vec<String> =
        bytes("").iter().map(|row| format!("{} | ab cd deadbeef..", row.to_uppercase())).collect();
    let mut interrupted = words("");
    interrupted.insert(2, "nvme nvme0: status 00000001, queue 12 34".into());
    let logs = [
        log(LIBMLX5, &words("")),
        log(KERNEL, &words("[12345678.000001] ")),
        log(KERNEL, &bytes("Dec 25 12:00:00 node7 kernel: [ 5.100000] ")),
        log(&format!("{WC_ERROR}\n{KERNEL}"), &bytes(">> ")),
        log(WC_ERROR, &bytes("cqe_dump: ")),
        log(
            "mlx5_core eth1: Error cqe on cqn 0x1, ci 0x2, sqn 0xabcd, opcode 0xd, syndrome 0x13, vendor syndrome 0x88",
            &bytes(""),
        ),
        log("MLX5 Error CQE: at [0x7f0000001000], len=64", &dpdk),
        log(&format!("{LIBMLX5}\nrank 3 is waiting\n"), &interrupted).replace('\n', "\r\n"),
        format!("{}deadline passed\n", log(LIBMLX5, &words(">")).trim_end()),
        format!("{}[node7:1234] abort\n", log(LIBMLX5, &words("")).trim_end()),
        format!("{WC_ERROR}\n{}", log(LIBMLX5, &words(""))),
        words("").join("\n"),
    ];
    for log in logs {
        let run = ibpack("mlx5-log --json", &log);
        assert_eq!((run.json(), run.status), (expected.clone(), 0), "{log}{}", run.stderr);
    }
    let joined = format!("{0}{0}", log(LIBMLX5, &words("")).trim_end());
    assert_eq!(ibpack("mlx5-log --json", &joined).json().len(), 2);
    assert!(ibpack("mlx5-log", joined).ok().starts_with(
        "line 1: RDMA_WRITE failed on QP 0xabcd, WQE index 0x42: remote access error\n"
    ));
}

#[test]
fn a_damaged_dump_is_reported_with_its_line_and_never_shifted() {
    let edit = |mut rows: Vec<String>, at: usize, change: &dyn Fn(&str) -> String| {
        rows[at] = change(&rows[at]);
        log(KERNEL, &rows)
    };
    let cases = [
        (edit(bytes(""), 1, &|row| format!("{row} 00")), "line 3: this row has 17 bytes"),
        (edit(words(""), 3, &|row| format!("{row}00")), "line 5: this row has 17 bytes"),
        (edit(words(""), 1, &|row| format!("{row} 00000000")), "line 3: this row has 20 bytes"),
        (
            edit(bytes(""), 2, &|row| row.replace("00000020", "00000010")),
            "line 4: this row repeats offset 0x10",
        ),
        (edit(words(""), 1, &|row| format!("{row}\n{row}")), "line 6: this row is one too many"),
    ];
    for (damaged, message) in cases {
        let run = ibpack("mlx5-log --json", format!("{damaged}{}", log(LIBMLX5, &words(""))));
        run.fails_with(message);
        assert_eq!(run.json().len(), 1, "only the good dump after it is decoded");
    }
    for (last, message) in [
        (String::from("other"), "line 1: a row is missing: this dump has 3 of its 4 rows"),
        (CQE[3][..26].into(), "line 5: this row has 12 bytes"),
    ] {
        ibpack("mlx5-log", edit(words(""), 3, &|_| last.clone())).fails_with(message);
    }
    ibpack("mlx5-log", "error 12").fails_with("no mlx5 CQE or WQE dump");
}

#[test]
fn what_a_lost_row_held_is_left_out() {
    for mut rows in [words(""), bytes("")] {
        rows.remove(1);
        let run = ibpack("mlx5-log --json", log(KERNEL, &rows));
        let fields = &run.json()[0]["fields"];
        assert_eq!((run.status, &fields["qpn"], &fields["srqn"]), (0, &json!(0xabcd), &Json::Null));
        assert!(run.stderr.contains("line 1: a row of this dump is missing"));
    }
}

#[test]
fn a_job_ends_with_a_count_of_each_error_and_flushes_apart() {
    let rank = |rank| {
        let status = if rank % 100 == 1 { "12 vendor_err=129" } else { "5 vendor_err=249" };
        format!("[rank{rank}] mlx5_0 qp_num={rank} status={status}\n")
    };
    let job: String = (0..300).map(rank).collect();
    let text = ibpack("mlx5-log", &job).ok();
    let summary = "\nErrors:
  3 reports of transport retries exceeded, first on line 2: syndrome 0x15 (TRANSPORT_RETRY_EXC_ERR), vendor syndrome 0x81, verbs status 12
Flushes, which are consequences and not causes:
  297 reports of work request flushed, first on line 1: syndrome 0x05 (WR_FLUSH_ERR), vendor syndrome 0xf9, verbs status 5
";
    assert!(text.trim_end().ends_with(summary.trim_end()), "{}", &text[text.len() - 500..]);
    assert_eq!(text.matches("the path drops packets").count(), 1);
    let run = ibpack("mlx5-log --json", &job);
    assert_eq!(
        run.json()[1]["fields"],
        json!({"syndrome": 0x15, "vendor_err_synd": 129, "status": 12, "qpn": 1})
    );
    assert!(run.json().len() == 300 && run.stderr.contains("297 reports"));
}

#[test]
fn another_makers_codes_are_shown_as_given() {
    let log =
        "bnxt_re0: wr_id=1 status=5 vendor_err=11\nerdma_0: cqe error, syndrome 0x4 vendor_err 0x1";
    let fields =
        ibpack("mlx5-log --json", log).json().into_iter().map(|mut it| it["fields"].take());
    assert_eq!(
        Vec::from_iter(fields),
        [json!({"status": 5, "vendor_err_synd": 11}), json!({"syndrome": 4, "vendor_err_synd": 1})]
    );
    let text = ibpack("mlx5-log", log).ok();
    assert!(text.contains("not causes:\n  1 report of work request flushed"), "{text}");
    assert!(!text.contains("_ERR") && !text.contains("protection"), "{text}");
}

#[test]
fn guesses_are_named_and_a_receive_takes_its_queue_from_the_heading() {
    let run = |flag: &str, name: &str| {
        ibpack(
            &format!("mlx5-log {flag}"),
            std::fs::read(testdata("inputs/logs").join(name)).unwrap(),
        )
    };
    assert!(
        run("", "rq-error-queue-zero.log")
            .ok()
            .starts_with("line 2: receive failed on queue 0x2c41,")
    );
    assert!(run("", "wqe-xrc-write.log").stderr.contains("give --queue xrc"));
    assert_eq!(run("--queue xrc", "wqe-xrc-write.log").stderr, "");
    assert_eq!(run("", "wqe-xrc-write.log").ok(), run("--queue xrc", "wqe-xrc-write.log").ok());
    let umr = run("", "umr-wqe-not-decoded.log");
    assert!(
        umr.stderr.contains("MTTs or KLMs") && umr.text().contains("not decoded, from byte 176")
    );
    assert_eq!(umr.text().matches("mlx5.mtt.ptag").count(), 6);
}

#[test]
fn an_rc_write_without_a_key_is_not_taken_for_xrc() {
    for data in ["00000040 00001234 00007f00 00002000", "80000008 11111111 22222222 00000000"] {
        let rows =
            ["00000708 00abcd03 00000008 00000000", "00000000 00000000 00000000 00000000", data];
        let run = ibpack("mlx5-log --json", log("dump wqe at 0x1000", &rows.map(String::from)));
        assert_eq!(run.json()[1]["layout"], "mlx5.wqe_raddr_seg", "{data}");
    }
}

#[test]
fn a_wqe_takes_its_queue_from_the_flag() {
    let rows = ["0000070a 00abcd05 00000008 00000000"]
        .into_iter()
        .chain([CQE[2]; 4])
        .map(String::from)
        .collect::<Vec<_>>();
    let layouts = |flag: &str| {
        let run =
            ibpack(&format!("mlx5-log --json {flag}"), log("dump wqe at 0x7f0000002000", &rows));
        (
            run.json()
                .iter()
                .map(|object| object["layout"].as_str().unwrap()[5..].to_owned())
                .collect::<Vec<_>>()
                .join(" "),
            run.stderr.contains("--queue"),
        )
    };
    assert_eq!(layouts("--queue ud"), ("wqe_ctrl_seg av wqe_data_seg".into(), false));
    assert_eq!(layouts(""), ("wqe_ctrl_seg opaque".into(), true));
}

#[test]
fn published_reports_decode_as_listed() {
    let run = ibpack("mlx5-log --json", std::fs::read(testdata("logs/reports.log")).unwrap());
    let (cqes, wqes): (Vec<Json>, _) =
        run.json().into_iter().partition(|object| object["layout"] == "mlx5.err_cqe");
    assert_eq!((run.status, cqes.len()), (0, 8));
    for (cqe, row) in cqes.iter().zip(tsv(testdata("logs/reports.tsv"))) {
        for (name, value) in row.iter().filter(|(name, _)| *name != "dump") {
            assert_eq!(cqe["fields"][name], number(value), "{name} of dump {}", row["dump"]);
        }
    }
    let not_zero = |mut object: Json| {
        object["fields"].as_object_mut().unwrap().retain(|_, value| *value != 0 && *value != "0x");
        object["fields"].take()
    };
    let expected = [
        json!({"wqe_index": 0xf, "opcode": 0x0a, "qpn": 0x1dbb, "ds": 3, "ce": 2}),
        json!({}),
        json!({"byte_count": 43, "lkey": 0x80000, "addr": "0x59ee30800"}),
        json!({"opcode": 0x1e, "qpn": 0xe, "ds": 4, "ce": 2}),
        json!({"inline_hdr_sz": 18, "inline_hdr": "0x33330000001652540000000186dd60000000"}),
        json!({"byte_count": 72, "addr": "0x66ba5814"}),
    ];
    assert_eq!(wqes.into_iter().map(not_zero).collect::<Vec<_>>(), expected);
}

#[test]
fn wqes_made_through_the_drivers_structs_decode_to_what_was_put_in() {
    for case in jsonl("wqes.jsonl") {
        let word = |word: &[u8]| hex(word) + " ";
        let rows = Vec::from_iter(
            hex_in(&case, "hex").chunks(16).map(|row| row.chunks(4).map(word).collect()),
        );
        let command = format!("mlx5-log --json --queue {}", case["queue"].as_str().unwrap());
        let ours = ibpack(&command, log("dump wqe at 0x1000", &rows)).json();
        for (at, segment) in case["segments"].as_array().unwrap().iter().enumerate() {
            assert_eq!(ours[at]["layout"], segment["layout"]);
            for (name, value) in segment["fields"].as_object().unwrap() {
                let found = &ours[at]["fields"][name];
                assert_eq!(found.as_str().map(number).or(found.as_u64()), value.as_u64(), "{name}");
            }
        }
    }
}
