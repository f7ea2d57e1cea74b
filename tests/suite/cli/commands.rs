//! Each command's contract.

use std::fs;

use ibpack::header::*;
use ibpack::mad::*;
use serde_json::{Value as Json, json};

use super::{ibpack, ibpack_in};
use crate::support::*;

fn assignments(fields: &Json) -> String {
    let spell = |value: &Json| value.as_str().map_or_else(|| value.to_string(), String::from);
    fields
        .as_object()
        .unwrap()
        .iter()
        .map(|(name, value)| format!(" {name}={}", spell(value)))
        .collect()
}

#[test]
fn build_gives_the_linux_vectors() {
    for vector in jsonl("ud-linux.jsonl").iter().filter(|vector| vector["payload_len"] == 1) {
        let built = ibpack(
            &format!(
                "build {} --payload 00{}",
                vector["framing"].as_str().unwrap(),
                assignments(&vector["set"])
            ),
            "",
        );
        assert_eq!(
            built.ok(),
            format!(
                "{}00{}",
                vector["header"].as_str().unwrap(),
                vector["trailer"].as_str().unwrap()
            )
        );
    }
}

#[test]
fn decoded_fields_build_the_same_packet() {
    for framing in Framing::ALL {
        let tags = if framing.is_native() { "" } else { "vlan2.vid=7 vlan.vid=0" };
        let line = ibpack(&format!("build {framing} {tags} bth.opcode=rc_compare_swap bth.reserved_65=3 atomiceth.va=18446744073709551615"), "").ok();
        let decoded = &ibpack("decode --json", &line).json()[0];
        assert_eq!(
            (&decoded["fields"]["atomiceth.va"], &decoded["fields"]["bth.reserved_65"]),
            (&json!("0xffffffffffffffff"), &json!(3))
        );
        assert_eq!(
            (&decoded["icrc"], &decoded["problems"], decoded.get("vcrc").is_some()),
            (&json!("good"), &json!([]), framing.is_native())
        );
        assert_eq!(
            ibpack(&format!("build {framing}{}", assignments(&decoded["fields"])), "").ok(),
            line
        );
    }
}

#[test]
fn build_writes_assigned_values_even_when_wrong() {
    let line =
        ibpack("build ib-local pad=0xa1a2a3 icrc=0x01020304 vcrc=0x0506 --payload 68", "").ok();
    assert!(line.ends_with("68a1a2a3010203040506"));
    let run = ibpack("verify", ibpack("build rocev2-ipv4 udp.length=9", "").ok());
    assert_eq!(
        (run.status, run.text().lines().next()),
        (1, Some("frame 1: udp.length is 9, expected 32 from the length before it"))
    );
    let cnp = ibpack("build rocev2-ipv4 bth.opcode=0x81", "").ok();
    assert_eq!(
        ibpack("decode --fields bth.becn,payload,deth.q_key,ipv4.flags", cnp).ok(),
        format!("1\t{}\t\t2", "0".repeat(32))
    );
    assert_eq!(
        ibpack(
            "verify",
            ibpack("build rocev1 bth.opcode=0x11 --payload 00 --any-payload", "").ok()
        )
        .status,
        1
    );
}

#[test]
fn build_splits_messages_and_large_sends() {
    let write = ibpack(
        "build rocev1 bth.opcode=0x0a bth.psn=16777215 --mtu 256 --payload-file -",
        [7; 600],
    )
    .ok();
    assert_eq!(
        ibpack("decode --fields bth.opcode,bth.psn,reth.dma_length,icrc", write).ok(),
        "6\t16777215\t600\tgood\n7\t0\t\tgood\n8\t1\t\tgood"
    );
    let lso = format!(
        "build ib-global --payload-file - --lso-header {}",
        crate::lso::TEMPLATE.replace(' ', "")
    );
    assert_eq!(
        ibpack("decode --fields grh.pay_len", ibpack(&format!("{lso} --mss 2004"), [7; 5000]).ok())
            .ok(),
        "2072\n2072\n1060"
    );
    ibpack(&format!("{lso} --mss 2004 --mtu 1024"), "x").fails_with("more than the MTU of 1024");
    ibpack(&format!("{lso} --mss 0"), "x").fails_with("lso.mss");
}

#[test]
fn a_wrong_call_says_why() {
    let cases = [
        ("build rocev1 bth.pns=1", "did you mean `bth.psn`?"),
        ("build rocev1 dest_qp=1", "did you mean `bth.dest_qp`?"),
        ("build rocev1 bth.psn=0x1000000", "bth.psn: 16777216 (0x1000000) does not fit in 24 bits"),
        ("build rocev1 bth.psn=-1", "`-1` is not a number"),
        ("build rocev1 bth.opcode=RC_SEND_OLNY", "did you mean `RC_SEND_ONLY`?"),
        ("build rocev1 eth.dmac=0x01020304050607", "takes exactly 6 bytes"),
        ("build rocev1 udp.length=1", "has no udp header"),
        ("build rocev1 reth.va=1", "has no reth header"),
        ("build ib-local vlan.vid=1", "has no vlan header"),
        ("build rocev1 vcrc=1", "vcrc"),
        ("build rocev1 --payload 123", "odd number"),
        ("build rocev1 --payload hello", "not hex"),
        ("build rocev1 bth.opcode=0x11 --payload 00", "--any-payload"),
        ("build rocev1 --mtu 1500", "an MTU is"),
        ("decode --fields bth.dest_pq", "did you mean `bth.dest_qp`?"),
        ("decode no-such-file", "cannot read no-such-file"),
        ("decode", "standard input: this is empty"),
        ("layouts btj", "did you mean `bth`?"),
        ("pack deth qkey=1", "did you mean `q_key`?"),
    ];
    for (arguments, message) in cases {
        let run = ibpack(arguments, "");
        run.fails_with(message);
        assert_eq!(run.text(), "");
    }
}

#[test]
fn decode_reads_like_tcpdump() {
    let write = hex(&pack(&sample(Framing::RoceV2Ipv4, Opcode::RC_RDMA_WRITE_ONLY), b"hello"));
    let line = "1 rocev2-ipv4 192.0.2.1 > 192.0.2.2 RC_RDMA_WRITE_ONLY qp 0x11 psn 7 va 0x102030405060708 r_key 0x1234 dma_length 5 len 5 good";
    assert_eq!(ibpack("decode", &write).ok(), line);
    assert!(
        ibpack("decode -v", &write)
            .ok()
            .contains("\n  003e  00 00 12 34              reth.r_key = 0x1234\n")
    );
    assert!(ibpack("decode", &write[..144]).ok().ends_with("len 2 (72 of 82 bytes) cut"));
    assert_eq!(
        ibpack("verify --json --allow-unknown", &write[..144]).ok(),
        r#"{"frames":1,"packets":1,"good":0,"bad":0,"unknown":1}"#
    );

    let rd = hex(&pack(&sample(Framing::RoceV1, Opcode::RD_SEND_ONLY), b""));
    assert_eq!(ibpack("decode", format!("{rd}\n{rd}")).stderr.matches("Mellanox DC").count(), 1);
}

#[test]
fn colour_is_for_terminals_and_obeys_no_color() {
    let run = |variables: &[(&str, &str)]| {
        let mut command = assert_cmd::Command::new(env!("CARGO_BIN_EXE_ibpack"));
        let output = command
            .env_clear()
            .envs(variables.iter().copied())
            .args(["decode", "-v"])
            .arg(testdata("hex/packet.txt"))
            .output();
        output.unwrap().stdout.contains(&0x1b)
    };
    assert_eq!(
        [
            run(&[]),
            run(&[("CLICOLOR_FORCE", "1")]),
            run(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")])
        ],
        [false, true, false]
    );
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = std::process::Command::new(env!("CARGO_BIN_EXE_ibpack"))
        .arg("layouts")
        .stdout(writer)
        .output()
        .unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn decode_names_management_datagrams() {
    let line = |mad: Mad| {
        hex(&pack(
            &mad.ud_header(&envelope(Framing::IbLocal)).unwrap().builder().unwrap(),
            mad.as_bytes(),
        ))
    };
    let mut request = CmReq { service_id: 0x0106_1c06, local_qpn: 0x11, ..Default::default() };
    RdmaCm::new("192.0.2.1:53139".parse().unwrap(), [192, 0, 2, 2].into())
        .unwrap()
        .pack(&mut request.private_data)
        .unwrap();
    let request = line(Mad::new(Method::SEND, 1, &request).unwrap());
    assert!(
        ibpack("decode", &request)
            .ok()
            .ends_with("CM REQ 192.0.2.1:53139 -> 192.0.2.2:7174 qp 0x11 good")
    );
    assert_eq!(
        ibpack("decode --fields mad.attribute_id,cm_req.local_qpn,rdma_cm.source_port", &request)
            .ok(),
        "16\t17\t53139"
    );
    assert_eq!(ibpack("decode --json", &request).json()[0]["payload"].as_str().unwrap().len(), 512);
    let fixed = ibpack("fix -o - --set cm_req.local_qpn=5", &request).ok();
    assert_eq!(ibpack("decode --fields cm_req.local_qpn,icrc,vcrc", fixed).ok(), "5\tgood\tgood");

    let node = line(
        Mad::new(Method::GET_RESP, 1, &NodeDescription::new("a\x1b[2J\r\x07\u{9b}").unwrap())
            .unwrap(),
    );
    for form in ["", "-v", "--json", "--fields node_description.text"] {
        assert!(
            !ibpack(&format!("decode {form}"), &node)
                .ok()
                .contains(|c: char| c.is_control() && c != '\n')
        );
    }
    assert!(
        ibpack("decode", ibpack("build rocev1 bth.dest_qp=1 --payload 0107", "").ok())
            .ok()
            .contains("short MAD (2 of 256 bytes)")
    );
}

#[test]
fn diff_names_fields_and_counts() {
    let folder = tempfile::tempdir().unwrap();
    let write = |more: &str| {
        ibpack(&format!("build rocev2-ipv4 bth.opcode=0x0a reth.r_key=0x1234 {more}"), "").ok()
    };
    fs::write(folder.path().join("good"), write("")).unwrap();
    let diff = |options: &str, actual: String| {
        ibpack_in(folder.path(), &format!("diff good - {options}"), actual)
    };
    assert_eq!(diff("--ignore ipv4.id,udp.src_port", write("ipv4.id=9 udp.src_port=1")).ok(), "");
    let run = diff("--ignore ipv4.id", write("ipv4.id=9 reth.r_key=0x1235"));
    assert_eq!(
        (run.status, run.text()),
        (1, "packet 1 (frames 1 and 1):\n  reth.r_key: 0x1234 -> 0x1235\n")
    );
    let run = diff("", format!("{0}\n{0}", write("")));
    assert_eq!(
        (run.status, run.text()),
        (
            1,
            "packet 2 (frame 2) is added: RC_RDMA_WRITE_ONLY qp 0x11 psn 0\npacket count: 1 -> 2\n"
        )
    );
    diff("--ignore ipv4.di", write("")).fails_with("did you mean `ipv4.id`?");
    diff("", "ffffffffffff0200000000010806".into()).fails_with("no RDMA packet");
}

#[test]
fn golden_files_decode() {
    assert_eq!(
        ibpack("verify --json", fs::read(testdata("opcodes/ib-global.hex")).unwrap()).json()[0]["good"],
        86
    );
    let table = fs::read(testdata("format-1/table.hex")).unwrap();
    assert_eq!(
        ibpack("decode --json", table).json(),
        [json!({"layout": "deth", "fields": {"q_key": 0x1122_3344, "src_qp": 0x12}})]
    );
}

#[test]
fn every_nic_layout_packs_and_unpacks() {
    for vector in jsonl("nic.jsonl").iter().step_by(3) {
        let (layout, bytes) = (vector["layout"].as_str().unwrap(), vector["hex"].as_str().unwrap());
        assert_eq!(
            ibpack(
                &format!("pack {layout}{}", assignments(&vector["fields"]).replace('.', "_")),
                ""
            )
            .ok(),
            bytes
        );
        // With junk in the reserved bits and the padding, it must still come back whole.
        let dirty = format!("{}ff", &bytes[..bytes.len() - 2]);
        let unpacked = &ibpack(&format!("unpack {layout} --json"), &dirty).json()[0];
        assert_eq!(
            ibpack(&format!("pack {layout}{}", assignments(&unpacked["fields"])), "").ok(),
            dirty
        );
    }
}

#[test]
fn tables_alone() {
    assert_eq!(
        ibpack("unpack aeth", "62000009 1f00000a").ok(),
        "aeth.syndrome = NAK_REMOTE_ACCESS_ERROR\naeth.msn = 9\n\naeth.syndrome = ACK\naeth.msn = 10"
    );
    assert_eq!(
        ibpack("pack mlx5.wqe_inline_seg inline=1 data=0x6869", "").ok(),
        "80000002686900000000000000000000"
    );
    assert_eq!(&ibpack("pack bnxt_re.sq_send_hdr flags=SIGNAL_COMP|SE", "").ok()[..4], "0009");
    ibpack("unpack aeth", "620000").fails_with("needs 4 bytes, but there are only 3");
    ibpack("unpack aeth", "6200000900").fails_with("5 bytes are not a whole number of tables");
    ibpack("unpack mlx4.lso_seg", "00010020 0000").fails_with("mlx4.lso_seg.hlen: needs 32 bytes");
    assert!(
        ibpack("layouts bth", "").ok().contains(
            "\n    0 |    opcode     |s|m|pad| tver  |             p_key             |\n"
        )
    );
    assert_eq!(ibpack("layouts", "").ok().lines().count(), ibpack::inspect::layouts().count());
}

#[test]
fn fix_leaves_a_checksum_that_was_asked_for() {
    let folder = tempfile::tempdir().unwrap();
    let packet = ibpack("build rocev2-ipv4", "").ok();
    for (field, value) in [("ipv4.checksum", 4660), ("udp.checksum", 22136)] {
        ibpack_in(folder.path(), &format!("fix - -o out --set {field}={value}"), &packet).ok();
        let decoded = ibpack_in(folder.path(), &format!("decode out --fields {field},icrc"), "");
        assert_eq!(decoded.ok(), format!("{value}\tgood"));
    }
}

#[test]
fn every_syndrome_is_shown_as_what_it_is() {
    let decode = |syndrome, flags| {
        let build = format!("build ib-local bth.opcode=RC_ACKNOWLEDGE aeth.syndrome={syndrome}");
        ibpack(&format!("decode {flags}"), ibpack(&build, "").ok()).ok()
    };
    assert!(decode("0x2e", "-v").contains("aeth.syndrome = RNR_NAK_1280_US"));
    assert!(decode("0x2e", "").contains(" RNR NAK 1.28ms "));
    assert!(decode("0x9f", "").contains(" syndrome 0x9f "));
}

#[test]
fn an_error_names_the_field_as_it_was_typed() {
    ibpack("build ib-local vlan2.vid=1", "").fails_with("has no vlan2 header");
    ibpack("build rocev1 vlan2.vid=5000", "").fails_with("vlan2.vid: 5000 (0x1388) does not fit");
    ibpack("fix - -o unused --set vlan2.vid=x", "").fails_with("vlan2.vid: `x` is not a number");
    ibpack("fix - -o unused --set path_record[1].sl=16", "").fails_with("path_record[1].sl: 16");
}
