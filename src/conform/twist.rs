//! Makes the frames that a device is sent.

use super::script::Twist;
use crate::Result;
use crate::header::{Bth, PayloadRule, Reth, psn};
use crate::rc::fields::Fields;
use crate::rc::{Config, Role};

/// The frame that `from` sends with these fields and this twist.
pub(super) fn frame(
    config: &Config,
    from: Role,
    fields: &Fields<'_>,
    twist: Twist,
) -> Result<Vec<u8>> {
    let mut fields = *fields;
    let mut payload = fields.payload.to_vec();
    let mut qp = config.qp_of(from.peer());
    let mut p_key = config.p_key_of(from);
    match twist {
        Twist::Shift(count) => fields.psn = psn::add(fields.psn, count as u32),
        Twist::Opcode(opcode) => {
            fields.opcode = opcode;
            if let PayloadRule::Exactly(len) = opcode.payload() {
                payload.resize(len.into(), 0);
            }
        }
        Twist::Len(len) => {
            payload.resize(len, 0xa5);
            // The length alone is to be wrong.
            if fields.opcode.ends_message() && fields.opcode.has::<Reth>() {
                fields.target.dma_length = len as u32;
            }
        }
        Twist::Total(total) => fields.target.dma_length = total,
        Twist::Va(va) => fields.target.va = va,
        Twist::Syndrome(syndrome) => fields.aeth.syndrome = syndrome,
        Twist::OtherKey(bits) => fields.target.r_key ^= bits,
        Twist::OtherData => payload.iter_mut().for_each(|byte| *byte = !*byte),
        Twist::OtherQp(bits) => qp ^= bits,
        Twist::OtherPKey(bits) => p_key ^= bits,
        Twist::None
        | Twist::BareOpcode(_)
        | Twist::Solicited
        | Twist::DirtyPad
        | Twist::BadIcrc => {}
    }
    let builder = fields.builder(&config.envelope_of(from), qp, p_key)?.allow_any_payload();
    let builder = match twist {
        Twist::BareOpcode(opcode) => builder.set(Bth::opcode, opcode)?,
        Twist::Solicited => builder.set(Bth::se, true)?.set(Bth::mig_req, true)?,
        Twist::DirtyPad => {
            builder.set_pad(&[0xff; 3][..payload.len().next_multiple_of(4) - payload.len()])?
        }
        Twist::BadIcrc => {
            let right = builder.to_vec(&payload)?;
            let packet = crate::packet::Packet::parse(config.envelope.framing().into(), &right)?;
            let [a, b, c, d] = packet.icrc().unwrap_or_default();
            builder.set_icrc([a, b, c, d ^ 1])
        }
        _ => builder,
    };
    builder.to_vec(&payload)
}
