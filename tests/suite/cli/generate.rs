//! `generate`.

use super::ibpack;

#[test]
fn a_seed_gives_the_same_bytes_and_another_gives_others() {
    let of = |seed| {
        ibpack(&format!("generate rocev1 --seed {seed} --loss 0.2 --rnr 0.2 --repeat 0.1"), "").ok()
    };
    assert!(of(1) == of(1) && of(1) != of(2));
}

#[test]
fn the_addresses_and_keys_can_be_set_and_one_direction_printed() {
    let generate = "generate rocev2-ipv4 ipv4.dst=192.0.2.9 vlan.vid=7 --messages 30 --responder-qp 0x99 --requester-qp 5 \
                    --p-key 0x8001 --r-key 0xbeef --va 0x70000 --memory 4096";
    let columns = |only: &str, fields: &str| {
        let text = ibpack(
            &format!("decode --fields {fields}"),
            ibpack(&format!("{generate} {only}"), "").ok(),
        )
        .ok();
        std::collections::BTreeSet::from_iter(text.lines().map(String::from))
    };
    let common = "dst,vlan.vid,bth.dest_qp,bth.p_key";
    assert_eq!(columns("--only requests", common), ["192.0.2.9\t7\t153\t32769".to_owned()].into());
    assert_eq!(columns("--only responses", common), ["192.0.2.1\t7\t5\t32769".to_owned()].into());
    let accesses = columns("", "reth.r_key,reth.va");
    assert!(
        accesses.len() > 5 && accesses.iter().all(|it| it == "\t" || it.starts_with("48879\t0x70")),
        "{accesses:?}"
    );
    ibpack("generate rocev1 bth.psn=1", "").fails_with("only the headers before the BTH");
}

#[test]
fn the_handshake_is_rdma_cms_and_grants_reads() {
    let frames = ibpack("generate rocev2-ipv4 --handshake --messages 0", "").ok();
    let lines = ibpack("decode", &frames).ok();
    assert!(lines.contains("CM REQ 192.0.2.1:49152 -> 192.0.2.2:7174"), "{lines}");
    let fields = "cm_req.responder_resources,cm_req.initiator_depth,cm_rep.responder_resources,cm_req.primary_local_ack_timeout";
    assert_eq!(
        ibpack(&format!("decode --fields {fields}"), frames).ok(),
        "16\t16\t\t8\n\t\t16\t\n\t\t\t"
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_conversation_can_be_larger_than_the_memory() {
    const MEMORY_KIB: usize = 40 << 10;
    let script = format!(
        "ulimit -d {MEMORY_KIB}; \"$0\" generate rocev2-ipv4 --messages 1200 --mtu 4096 --loss 0.5 -o - | wc -c"
    );
    let mut shell = std::process::Command::new("sh");
    let output = shell.args(["-c", &script, env!("CARGO_BIN_EXE_ibpack")]).output().unwrap();
    let written: usize = String::from_utf8(output.stdout).unwrap().trim().parse().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    assert!(written > MEMORY_KIB << 10, "{written}");
}

#[test]
fn a_limited_member_of_a_partition_talks_to_a_full_one() {
    ibpack("generate rocev2-ipv4 --p-key 0x8000", "")
        .fails_with("p_key: 32768 (0x8000) is not allowed");
    let file = ibpack("generate rocev2-ipv4 --messages 3 --p-key 0x7fff -o -", "").stdout;
    let keys = ibpack("decode --fields bth.dest_qp,bth.p_key", &file).ok();
    let keys = std::collections::BTreeSet::from_iter(keys.lines());
    assert_eq!(Vec::from_iter(keys), ["17\t32767", "18\t65535"]);
    assert_eq!(ibpack("flows --json", file).json()[0]["outcome"], "complete");
}
