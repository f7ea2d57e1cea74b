use super::*;

const HEADING: &str = "mlx5: n1: got completion with error:";
const ZEROS: &str = "00000000 00000000 00000000 00000000";
const PROTECTION: &str = "00000000 92005204 0a00082f 0000c5d2";
const ACCESS: &str = "00000000 00008813 10012abe 0dd0c1d3";

/// One line for each finding: its line, its kind, and the status, vendor syndrome and queue.
fn found(log: &str) -> Vec<String> {
    let show = |finding: Result<Finding, Error>| match finding {
        Err(error) => error.to_string(),
        Ok(Finding { line, kind, failure, unknown_len, .. }) => {
            let Failure { status, vendor_syndrome, qpn, .. } = failure.unwrap_or_default();
            let codes = [status.map(u32::from), vendor_syndrome, qpn];
            let codes = codes.map(|code| code.map_or("-".into(), |code| format!("{code:x}")));
            let part = if unknown_len > 0 { " last row" } else { "" };
            format!("{line} {kind:?} {}{part}", codes.join(" "))
        }
    };
    Findings::new(log.as_bytes()).map(show).collect()
}

fn dump(last: &str) -> Vec<String> {
    [HEADING, ZEROS, ZEROS, "00000009 00000000 00000000 00000000", last].map(String::from).into()
}

#[test]
fn each_tool_is_read_in_its_own_number_base() {
    for (line, expected) in [
        (
            "NCCL WARN NET/IB : Got completion with error 12, opcode 1, len 0, vendor err 129",
            "c 81 -",
        ),
        (
            "NET/IB: Got completion from peer 192.0.2.1<4> with status=IBV_WC_RETRY_EXC_ERR(12) opcode=IBV_WC_SEND(0) reqSize=0 vendor_err=129 req_type=Send",
            "c 81 -",
        ),
        (" Failed status 12: wr_id 0 syndrom 0x81", "c 81 -"),
        ("Failed status transport retry counter exceeded (12) for wr_id 2", "c - -"),
        ("got bad completion with status: 0xc, vendor syndrome: 0x81", "c 81 -"),
        (
            "with status RETRY EXCEEDED ERROR status number 12 for wr_id 1 opcode 0  vendor error 129 qp_idx 0",
            "c 81 -",
        ),
        ("Got completion with error 12, vendor code=0x81, dest rank=3", "c 81 -"),
        ("got completion with error: 12", "c - -"),
        ("isert: send failure: transport retry counter exceeded (12) vend_err 81", "c 81 -"),
        ("nvme nvme0: RECV for CQE 0x00000000c2a1 failed with status WR flushed (5)", "5 - -"),
        ("infiniband mlx5_0: WC error: 10, Message: remote access error", "a - -"),
        (
            "send completion with error: Work Request Flushed Error qpn 0x1a wrid 0x0 vendor_err 0xf9",
            "5 f9 1a",
        ),
        (" Failed status-remote access error (10): wr_id 0 syndrom 0x88", "a 88 -"),
        (" Failed status-general error (21): wr_id 0 syndrom 0x0", "15 0 -"),
        (
            "Fatal: receive completion[0] with error on mlx5_0/0x55d0c0: local length error, vendor_err 0xd7 wr_id 0x7f00",
            "1 d7 -",
        ),
        (
            "ib_iface.c:12 Fatal error: send completion[3] with error on rxe0/0x55d0c0: general error, vendor_err 0x0 wr_id 0x1",
            "15 0 -",
        ),
        (
            "send completion with error: remote access error [qpn 0x1a wrid 0x0 vendor_err 0x88]",
            "a 88 1a",
        ),
        ("task status 1: transport retry counter exceeded", "c - -"),
        ("task status 1: wr_id 7: remote access error", "a - -"),
        ("wr_id=7 status=12, exit status 1", "c - -"),
        ("cqe status 12 vendor_err 129", "c 81 -"),
        ("wc.status=10 wc.vendor_err=136 wc.qp_num=291", "a 88 123"),
        (r#"{"status": 13, "vendor_err": 135, "qp_num": 17}"#, "d 87 11"),
        ("ERROR: poll: IBV_WC_REM_ACCESS_ERR", "a - -"),
        ("status=19 vendor_err=8a", "13 8a -"),
        ("task status 1: wr_id=7 wc.status=IBV_WC_RETRY_EXC_ERR", "c - -"),
        ("conn status=0 wr_id=7 wc.status=12 vendor_err=129 loop_mode=1 exit status=1", "c 81 -"),
        ("wr_id=1 status=12 vendor syndrome (0x81)", "c 81 -"),
        ("svcrdma: send: remote access error (10/0x88)", "a 88 -"),
        ("PyverbsRDMAError: Completion status is Remote access error", "a - -"),
        ("post failed, vendor_err=0x32", "- 32 -"),
        ("Unexpected CQE error syndrome 0x04 CQN = 31 RQN = 20 wqe_counter = 0", "4 - 14"),
        (
            "Error cqe on cqn 0x3, ci 0x1, sqn 0x22, opcode 0xd, syndrome 0x33, vendor syndrome 0x1",
            "15 1 22",
        ),
    ] {
        assert_eq!(
            found(&format!("start\n{line}\nend\n")),
            [format!("2 Words {expected}")],
            "{line}"
        );
    }
}

#[test]
fn other_errors_and_other_hex_give_no_finding() {
    let lines = [
        "mlx5_cmd_out_err:808:(pid 1): CREATE_QP(0x500) op_mod(0x0) failed, status bad parameter(0x3), syndrome (0x13), err(-22)",
        "print_health_info:431:(pid 0): synd 0x1: firmware internal error",
        "print_health_info:433:(pid 0): ext_synd 0x0004",
        "mlx5_core 0000:03:00.0: CQ error on CQN 0x4a, syndrome 0x1",
        "mlx5dv_devx_obj_create(QP) failed, syndrome 0x15: Remote I/O error",
        "created qp_num=17",
        "worker exited with error 12, status=1",
        "ib_write_bw exited with status=1 qp_num=17",
        "rdma_cm event status=8 qp_num=17",
        "payment failed: status=4 vendor error 12",
        "pci 0000:00:01.0: status 0x10 vendor 0x15b3",
        "wr_id=7 status=0 vendor_err=0 opcode=IBV_WC_SEND",
        "wr_id=8 status=IBV_WC_SUCCESS",
        "got completion for wr_id 9",
        "exit status 1",
        "EDAC MC0: 1 CE memory read error (page:0x1 offset:0x0 grain:32 syndrome:0x4)",
        "wr_id=7 status=-110",
        "wr_id=7 status-5",
        "scheduler: Job completion status: 1",
        "scheduler: Job completion status: failed (1)",
        "build completion status: fatal error",
        "network completion status 2",
        "task completion with error 1",
        "ticket status number 3",
        "usb 1-1: bad completion status 4",
        "nvme0: got completion, status 2",
        "io_uring: waiting for cqe gave status 4",
        "upload status 1: retry counter exceeded",
        "hns3 0000:bd:00.0 hns_0: error cqe status 0x15:",
        "hns_0: error cqe status 0x12: substatus 0x1",
        "ocrdma: invalid status 3",
        "wr_id 5: unexpected cqe_status 0x12",
        "wr_id 5: cqe->status=4 hw_status=2",
        "bnxt_en 0000:01:00.0: QPLIB: FP: CQ Processed Req wr_id[5] = 0x1 with status 0xa",
        "ibv_post_send failed wr_id=5 status=12 (Cannot allocate memory)",
        "RDMA_CM_EVENT_REJECTED qp_num=17 status=8",
        "case IBV_WC_RETRY_EXC_ERR:",
        "if (wc.status != IBV_WC_WR_FLUSH_ERR) {",
        "deadbeef 12345678 9abcdef0 00001111",
        "00000000: 7f 45 4c 46 02 01 01 00 00 00 00 00 00 00 00 00",
        ACCESS,
    ];
    assert_eq!(found(&lines.join("\n")), [""; 0]);
}

#[test]
fn a_syndrome_and_a_status_imply_each_other_only_on_mlx5() {
    for (line, status, syndrome) in [
        ("NCCL WARN NET/IB : Got completion with error 12, vendor err 129", Some(12), None),
        ("Got completion from peer x with status=12 vendor err 10 hca bnxt_re0", Some(12), None),
        (
            "Got completion from peer x with status=12 vendor err 129 hca mlx5_1",
            Some(12),
            Some(0x15),
        ),
        ("got bad completion with status: 0xc, vendor syndrome: 0x81", Some(12), None),
        ("app: WC error: 10", Some(10), None),
        ("infiniband mlx5_0: WC error: 10", Some(10), Some(0x13)),
        ("infiniband rocep4s0: WC error: 10, Message: remote access error", Some(10), Some(0x13)),
        ("syndrome 0x15, vendor syndrome 0x81", Some(12), Some(0x15)),
        (
            "Remote access on rocep4s0:1/RoCE (synd 0x13 vend 0x88 hw_synd 0/0)",
            Some(10),
            Some(0x13),
        ),
        ("Unexpected CQE error syndrome 0x04 CQN = 31", Some(4), Some(4)),
        ("erdma_0: cqe error, syndrome 0x5 vendor_err 0x1", None, Some(5)),
    ] {
        let failure = Findings::new(line.as_bytes()).next().unwrap().unwrap().failure.unwrap();
        assert_eq!((failure.status, failure.syndrome.map(|it| it.0)), (status, syndrome), "{line}");
        assert_eq!(failure.explanation().is_some(), status.is_some(), "{line}");
        assert_eq!(failure.description() == "failed completion", status.is_none(), "{line}");
        assert!(!failure.is_flush(), "{line}");
    }
}

/// Fills lines with words, as a mailer does.
fn wrap<'a>(words: impl Iterator<Item = &'a str>, width: usize) -> String {
    let mut lines = vec![String::from(">")];
    for word in words {
        if lines[lines.len() - 1].len() + word.len() >= width {
            lines.push(">".into());
        }
        *lines.last_mut().unwrap() += &format!(" {word}");
    }
    lines.join("\n")
}

#[test]
fn a_wrapped_report_is_one_finding_at_any_width() {
    for (report, expected) in [
        (
            "mlx5_core 0000:3b:00.1 eth1: Error cqe on cqn 0x3b1, ci 0x11, qn 0x2207, opcode 0xd, syndrome 0x1, vendor syndrome 0x68",
            "1 68 2207",
        ),
        (
            "h:1:2 [4] transport/net_ib.cc:1295 NCCL WARN NET/IB : Got completion from peer 192.0.2.236<54862> with status=12 opcode=0 len=0 vendor err 129 (Recv) localGid fd00::1",
            "c 81 -",
        ),
        (
            "[n1:100:0:100] ib_mlx5_log.c:139 Transport retry count exceeded on mlx5_0:1/IB (synd 0x15 vend 0x81 hw_synd 0/0)",
            "c 81 -",
        ),
        (
            "[n1:100:0:100] rc_verbs_impl.h:104 Fatal: receive completion[0] with error on mlx5_0/0x55d0c0: local length error, vendor_err 0xd7 wr_id 0x7f00",
            "1 d7 -",
        ),
        (
            "[ 1234.567890] nvme nvme0: SEND for CQE 0x00000000a1b2c3d4 failed with status remote access error (10)",
            "a - -",
        ),
    ] {
        for width in 60..110 {
            let log = wrap(report.split(' '), width);
            let findings = Vec::from_iter(found(&log).into_iter().map(|it| it[2..].to_owned()));
            assert_eq!(findings, [format!("Words {expected}")], "{log}");
        }
    }
}

#[test]
fn reports_do_not_borrow_from_each_other() {
    let ranks = "[rank0] the poll of the send queue gave wc status 12\n[rank7] vendor_err=249";
    assert_eq!(found(ranks), ["1 Words c - -", "2 Words - f9 -"]);
    let health =
        "Requestor error cqe on cqn 0x406:\nprint_health_info: synd 0x1: firmware internal error";
    assert_eq!(found(health), ["line 1: no row follows this heading"]);
    for between in ["", "\\n"] {
        let log = format!(
            "Got completion with error 5, vendor err 249 (Recv){between}Got completion with error 12"
        );
        assert_eq!(found(&log), ["1 Words 5 f9 -", "1 Words c - -"]);
    }
    let two = "wr_id 1 status=12\nwr_id 2 status=5 vendor_err=249\nqp_num=3 closed";
    assert_eq!(found(two), ["1 Words c - -", "2 Words 5 f9 -"]);
}

#[test]
fn ucx_takes_its_queue_only_from_its_own_next_line() {
    let log = |pid| {
        format!(
            "Jan 2 n1 app: [h:1:0:1] log.c:1 Remote access (synd 0x13 vend 0x88 hw_synd 0/4)\nJan 2 n1 app: [h:{pid}:0:1] log.c:1 RC QP 0x7d1 wqe[19]: RDMA_READ"
        )
    };
    assert_eq!(found(&log(1)), ["1 Words a 88 7d1"]);
    assert_eq!(found(&log(2)), ["1 Words a 88 -"]);
}

#[test]
fn a_dump_survives_being_filled_to_any_width() {
    let words = [ZEROS, ZEROS, ZEROS, PROTECTION];
    for rows in [words.map(String::from).into(), with_offsets(&words)] {
        for (prefix, width) in
            ["", "[7.21] "].into_iter().flat_map(|it| (45..100).map(move |width| (it, width)))
        {
            let words = rows.iter().flat_map(|row| prefix.split_whitespace().chain(row.split(' ')));
            let log = format!("> {HEADING}\n{}", wrap(words, width));
            assert_eq!(found(&log), ["1 Cqe 4 52 82f"], "{log}");
        }
    }
}

#[test]
fn mixed_dumps_are_sorted_by_their_prefixes() {
    let (first, second) = (dump(PROTECTION), dump(ACCESS));
    for prefix in ["[1,#]<stderr>:", " #: ", "12:00:0%,12% node-# | "] {
        let line = |rank: &str, at: usize, text| {
            prefix.replace('#', rank).replace('%', &at.to_string()) + text
        };
        let lines = (0..5).flat_map(|at| [line("1", at, &first[at]), line("12", at, &second[at])]);
        let log = lines.collect::<Vec<_>>().join("\n");
        assert_eq!(found(&log), ["1 Cqe 4 52 82f", "2 Cqe a 88 12abe"], "{log}");
    }
}

#[test]
fn however_two_dumps_are_mixed_both_errors_are_found_and_no_byte_is_wrong() {
    for order in (0_u32..1 << 10).filter(|order| order.count_ones() == 5) {
        let mut second = dump(ACCESS);
        second[3] = ZEROS.into();
        let mut dumps = [dump(PROTECTION).into_iter(), second.into_iter()];
        let lines = (0..10).map(|at| dumps[order as usize >> at & 1].next().unwrap());
        let log = lines.collect::<Vec<_>>().join("\n");
        let mut findings: Vec<_> =
            Findings::new(log.as_bytes()).map(|it| it.expect(&log)).collect();
        findings.sort_by_key(|it| it.failure.expect(&log).qpn);
        assert_eq!(findings.len(), 2, "{log}");
        for (finding, (qpn, srqn)) in findings.iter().zip([(0x82f, 9), (0x12abe, 0)]) {
            assert_eq!(finding.failure.unwrap().qpn, Some(qpn));
            assert!(finding.unknown_len == 48 || finding.bytes[35] == srqn, "{log}");
        }
    }
}

#[test]
fn the_last_row_is_enough_and_nothing_else_is() {
    let log =
        |rows: &[&str]| format!("{HEADING}\n{}\n{}", rows.join("\n"), dump(ACCESS).join("\n"));
    assert_eq!(found(&log(&[ZEROS, PROTECTION])), ["1 Cqe 4 52 82f last row", "4 Cqe a 88 12abe"]);
    assert_eq!(
        found(&log(&[ZEROS, ZEROS])),
        [
            "8 Cqe a 88 12abe last row",
            "line 1: this dump is cut short, or its rows are mixed with another's"
        ]
    );
    assert_eq!(found(HEADING), ["line 1: no row follows this heading"]);
}

#[test]
fn a_heading_that_disagrees_with_its_rows_is_a_finding_of_its_own() {
    let log = |status| format!("WC error: {status}, Message: x\n{}", dump(ACCESS).join("\n"));
    assert_eq!(found(&log(10)), ["2 Cqe a 88 12abe"]);
    assert_eq!(found(&log(12)), ["1 Words c - -", "2 Cqe a 88 12abe"]);
}

#[test]
fn lines_are_counted_through_all_that_is_skipped() {
    for end in ["\n", "\r\n", "\r", "\r1%\r2%\n"] {
        let unrelated = format!("step 1: loss 0.25, error 0x10{end}").repeat(5000);
        let log = format!(
            "{unrelated}wr_id 1 status=12 vendor_err=129{end}{unrelated}{}",
            dump(ACCESS)[1..].join("\n")
        );
        let each = if end.len() > 2 { 3 } else { 1 };
        let expected = [
            format!("{} Words c 81 -", 5000 * each + 1),
            format!("{} Cqe a 88 12abe", 10001 * each + 1),
        ];
        assert_eq!(found(&log), expected);
    }
}

#[test]
fn a_wqe_that_lost_a_row_does_not_borrow_one() {
    let log = format!(
        "dump wqe at 0x1\n00000508 00012303 00000008 00000000\n{ZEROS}\nother\n{ZEROS}\n{ZEROS}"
    );
    assert_eq!(found(&log), ["line 6: this row is one too many for the dump at line 1"]);
}

/// The rows of words as single bytes with offsets.
fn with_offsets(rows: &[&str]) -> Vec<String> {
    let row = |(index, row): (usize, &&str)| {
        let digits = row.replace(' ', "");
        let pairs = (0..ROW).map(|at| format!(" {}", &digits[2 * at..2 * at + 2]));
        format!("{:08x}:{}", index * ROW, pairs.collect::<String>())
    };
    rows.iter().enumerate().map(row).collect()
}

#[test]
fn a_heading_can_give_the_size_of_its_dump() {
    let long = with_offsets(&[ZEROS, ZEROS, ZEROS, ZEROS, ZEROS, ZEROS, ZEROS, ACCESS]).join("\n");
    assert_eq!(found(&format!("MLX5 Error CQE: at [0x1], len=128\n{long}")), ["1 Cqe a 88 12abe"]);
    assert_eq!(
        found(&format!("WQE DUMP: WQE index 0x1, len: 128\n{long}")),
        ["1 EthernetWqe - - -"]
    );
    let short = with_offsets(&[ZEROS, ZEROS, ZEROS, ACCESS]).join("\n");
    for heading in ["MLX5 Error CQE: at [0x1], len=32", "dump error cqe, len 128"] {
        assert_eq!(found(&format!("{heading}\n{short}")), ["1 Cqe a 88 12abe"]);
    }
    assert_eq!(found(&format!("WQE DUMP: len: 0\n{short}")), ["1 EthernetWqe - - -"]);
}

#[test]
fn offsets_tell_dumps_apart_until_two_expect_the_same_one() {
    let [a, b] = [PROTECTION, ACCESS].map(|last| with_offsets(&[ZEROS, ZEROS, ZEROS, last]));
    let log = |lines: &[&str]| found(&lines.join("\n"));
    assert_eq!(
        log(&[HEADING, &a[0], &a[1], HEADING, &b[0], &a[2], &b[1], &a[3], &b[2], &b[3]]),
        ["1 Cqe 4 52 82f", "4 Cqe a 88 12abe"]
    );
    assert_eq!(
        log(&[HEADING, HEADING, &a[0], &b[0], &a[1], &b[1], &a[2], &b[2], &a[3], &b[3]]),
        ["9 Cqe 4 52 82f last row", "10 Cqe a 88 12abe last row"]
    );
    let early = with_offsets(&[ZEROS, ACCESS]);
    assert!(log(&[HEADING, &early[0], &early[1]])[0].ends_with("has 2 of its 4 rows"));
    assert!(log(&[HEADING, HEADING, &early[0], &early[1]]).iter().all(|it| it.contains("mixed")));
}

#[test]
fn rows_without_a_heading_must_be_close_and_make_a_known_error() {
    let rows = |last: &str, between: usize| {
        found(&[ZEROS, ZEROS, ZEROS, last].join(&("\nx".repeat(between) + "\n")))
    };
    assert_eq!(rows(ACCESS, 15), ["1 Cqe a 88 12abe"]);
    for (last, between) in [
        (ACCESS, 16),
        ("00000001 00008813 10012abe 0dd0c1d3", 0),
        ("00000000 00008877 10012abe 0dd0c1d3", 0),
        ("00000000 00008813 10012abe 0dd0c103", 0),
    ] {
        assert_eq!(rows(last, between), [""; 0], "{last}");
    }
    let two = [ACCESS, PROTECTION]
        .map(|last| with_offsets(&[ZEROS, ZEROS, ZEROS, last]).join("\n"))
        .join("\n");
    assert_eq!(found(&format!("{HEADING}\n{two}")), ["1 Cqe a 88 12abe", "6 Cqe 4 52 82f"]);
}

#[test]
fn a_writer_without_a_heading_does_not_complete_the_dump_of_another() {
    let log = format!(
        "[r0] {HEADING}\n[r0] {ZEROS}\n[r1] {ZEROS}\n[r1] {ZEROS}\n[r1] {ACCESS}\n[r0] {PROTECTION}"
    );
    assert_eq!(found(&log), ["5 Cqe a 88 12abe last row", "6 Cqe 4 52 82f last row"]);
}

#[test]
fn findings_come_in_the_order_of_their_lines() {
    let log = format!(
        "WC error: 4\nwr_id 1 status=12 vendor_err=129\nWC error: 5\nWC error: 10\n{}",
        dump(ACCESS)[1..].join("\n")
    );
    assert_eq!(
        found(&log),
        ["1 Words 4 - -", "2 Words c 81 -", "3 Words 5 - -", "4 Cqe a 88 12abe"]
    );
}

#[test]
fn only_a_receive_that_names_no_queue_takes_that_of_its_heading() {
    let log = |last: &str| {
        found(&format!(
            "Error cqe on cqn 0x1, qn 0x77, syndrome 0x4, vendor syndrome 0x33\n{}",
            dump(last)[1..].join("\n")
        ))
    };
    assert_eq!(log("00000000 00003304 00000000 000000e2"), ["1 Cqe 4 33 77"]);
    assert_eq!(log("00000000 00003304 00000005 000000e2"), ["1 Cqe 4 33 5"]);
    assert_eq!(log("00000000 00003304 00000000 000000d2"), ["1 Cqe 4 33 0"]);
    assert_eq!(log("00000000 00003305 00000000 000000e2"), ["1 Words 4 33 77", "1 Cqe 5 33 0"]);
}

#[test]
fn a_number_is_whole_and_in_range() {
    for (line, expected) in [
        ("got completion with error: IBV_WC_RETRY_EXC_ERR", "c - -"),
        ("wr_id 1 status=23 status=24", "17 - -"),
        ("wr_id 1 status=12 status_code=5 vendor_err=f9 qp_num=bad", "c f9 -"),
        ("wr_id 1 status=12 vendor_err=0081 qp_num=16777216", "c 81 -"),
    ] {
        assert_eq!(found(line), [format!("1 Words {expected}")], "{line}");
    }
    assert_eq!(found("rpcrdma: send: odd (24/0x0)"), [""; 0]);
    let docker = r#"{"log":"error cqe on cqn 0x5:\n","stream":"stderr"}
{"log":"syndrome 0x15, vendor syndrome 0x81\n","stream":"stderr"}"#;
    assert_eq!(found(docker), ["1 Words c 81 -"]);
}

#[test]
fn the_skimmer_wants_three_whole_words_of_hex() {
    let mut skimmer = Skimmer::default();
    let words = *b"0123abcd 9F9F9F9F ffffffff";
    assert!(skimmer.may_matter(&words));
    for (at, byte) in (0..words.len()).flat_map(|at| [(at, b'g'), (at, b':')]) {
        let mut other = words;
        other[at] = byte;
        assert!(!skimmer.may_matter(&other), "{at}");
    }
}

#[test]
fn a_row_of_bytes_is_read_behind_words_without_an_offset() {
    let spaced = |row: &str| {
        let digits = row.replace(' ', "");
        (0..16).map(|at| format!(" {}", &digits[2 * at..][..2])).collect::<String>()
    };
    let rows =
        [ZEROS, ZEROS, ZEROS, PROTECTION].map(|row| format!("worker says:{}\n", spaced(row)));
    assert_eq!(
        found(&format!("{HEADING}\n{}", rows.concat())),
        found(&dump(PROTECTION).join("\n"))
    );
}
