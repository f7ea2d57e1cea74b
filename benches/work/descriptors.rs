//! NIC descriptors.

use ibpack::nic::bnxt_re::SqSendHdr;
use ibpack::nic::mlx5::Cqe64;

use super::baseline::{Cqe, SendHeader};
use super::{HARDER_CALLER, Work, frames};

fn agree(c: Cqe64, plain: Cqe) -> bool {
    let small = [
        c.tls_offload,
        c.lro_tcppsh_abort_dupack,
        c.lro_min_ttl,
        c.rss_hash_type,
        c.ml_path,
        c.grh,
        c.sl,
        c.l4_hdr_type,
        c.l3_hdr_type,
        c.lro_num_seg,
        c.sop_drop,
        c.signature,
        c.opcode.0,
        c.cqe_format,
    ];
    small == plain.small
        && [c.tunneled, c.l4_ok, c.l3_ok, c.l2_ok, c.has_vlan, c.se, c.owner] == plain.flags
        && [c.wqe_id, c.lro_tcp_win, c.check_sum, c.slid, c.vlan_info, c.wqe_counter]
            == plain.halves[..6]
        && [
            c.lro_ack_seq_num,
            c.rss_hash_result,
            c.rqpn,
            c.srqn,
            c.imm_inval_pkey,
            c.byte_cnt,
            c.qpn,
        ] == plain.words[..7]
        && c.timestamp == plain.timestamp
}

pub fn work() -> Vec<Work> {
    let cqes = frames(|random| random.bytes(Cqe64::SIZE));
    assert!(cqes.iter().all(|cqe| agree(Cqe64::unpack(cqe).unwrap(), Cqe::unpack(cqe).unwrap())));
    let unpack = Work::new("unpack an mlx5 CQE").reading("baseline", cqes, Cqe::unpack).reading(
        "tables",
        cqes,
        Cqe64::unpack,
    );

    let headers = frames(|random| random.bytes(SqSendHdr::SIZE));
    let pack = Work::new("pack a bnxt_re send header")
        .writing(
            "baseline",
            headers,
            SendHeader::unpack,
            #[inline(always)]
            |header, buf| header.pack(buf),
        )
        .writing(
            "tables",
            headers,
            |bytes| SqSendHdr::unpack(bytes).unwrap(),
            #[inline(always)]
            |header, buf| header.pack(buf),
        );
    [unpack, pack]
        .map(|work| {
            work.compare("tables", "baseline", Some(1.2), Some(1.05))
                .compare_at_size("tables", Some(HARDER_CALLER))
        })
        .into()
}
