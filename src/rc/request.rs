//! Cuts a work request into packets.

use super::fields::{Fields, opcode_at, target};
use super::psn::{Psn, span};
use super::work::{ATOMIC_SIZE, Work};
use crate::header::{Opcode, Reth, Transport};

impl Work {
    /// How many PSNs it takes.
    #[inline]
    pub(crate) fn span(&self, mtu: u32) -> i64 {
        match self {
            Self::Read { len, .. } => span(*len, mtu),
            _ => span(self.data().len() as u32, mtu),
        }
    }

    /// Its packet with this index and PSN. A READ then asks for the responses from that index on.
    #[inline]
    pub(crate) fn request(
        &self,
        transport: Transport,
        index: i64,
        psn: Psn,
        mtu: u32,
    ) -> Fields<'_> {
        let data = self.data();
        let skipped = index as usize * mtu as usize;
        let mut whole = Fields::new(Opcode::RC_SEND_ONLY, psn.on_wire());
        whole.opcode = match *self {
            Self::Send { immediate, .. } => {
                whole.immediate = immediate;
                if immediate.is_some() {
                    Opcode::RC_SEND_ONLY_WITH_IMMEDIATE
                } else {
                    Opcode::RC_SEND_ONLY
                }
            }
            Self::SendWithInvalidate { r_key, .. } => {
                whole.invalidate = Some(r_key);
                Opcode::RC_SEND_ONLY_WITH_INVALIDATE
            }
            Self::Write { va, r_key, immediate, .. } => {
                whole.target = target(va, r_key, data.len() as u32);
                whole.immediate = immediate;
                match immediate {
                    Some(_) => Opcode::RC_RDMA_WRITE_ONLY_WITH_IMMEDIATE,
                    None => Opcode::RC_RDMA_WRITE_ONLY,
                }
            }
            Self::Read { va, r_key, len } => {
                let rest = target(va.wrapping_add(skipped as u64), r_key, len - skipped as u32);
                return Fields { opcode: Opcode::RC_RDMA_READ_REQUEST, target: rest, ..whole };
            }
            Self::CompareSwap { va, r_key, compare, swap } => {
                whole = Fields {
                    target: target(va, r_key, ATOMIC_SIZE),
                    swap_or_add: swap,
                    compare,
                    ..whole
                };
                Opcode::RC_COMPARE_SWAP
            }
            Self::FetchAdd { va, r_key, add } => {
                whole =
                    Fields { target: target(va, r_key, ATOMIC_SIZE), swap_or_add: add, ..whole };
                Opcode::RC_FETCH_ADD
            }
            Self::Flush { va, r_key, len } => {
                whole.target = target(va, r_key, len);
                Opcode::RC_FLUSH
            }
            Self::AtomicWrite { va, r_key, .. } => {
                whole.target = target(va, r_key, ATOMIC_SIZE);
                Opcode::RC_ATOMIC_WRITE
            }
        };
        let end = data.len().min(skipped + mtu as usize);
        let is_last = end == data.len();
        Fields {
            opcode: opcode_at(transport.opcode(whole.opcode), index == 0, is_last),
            target: if index == 0 { whole.target } else { Reth::default() },
            immediate: if is_last { whole.immediate } else { None },
            invalidate: if is_last { whole.invalidate } else { None },
            payload: &data[skipped..end],
            ..whole
        }
    }
}
