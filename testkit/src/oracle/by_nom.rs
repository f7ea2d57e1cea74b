//! The headers a third time, with nom's bit parsers. They fill the structs of the second.

use nom::IResult;
use nom::bits::bits;
use nom::bits::complete::{bool as flag, take};

use super::by_deku::{Aeth, Bth, Deth, Grh, Lrh, Reth};

type Bits<'a> = (&'a [u8], usize);

macro_rules! parsers {
    ($($name:ident -> $Header:ident { $($field:ident: $parser:expr),* })*) => {$(
        pub fn $name(input: &[u8]) -> IResult<&[u8], $Header> {
            fn fields(input: Bits<'_>) -> IResult<Bits<'_>, $Header> {
                $(let (input, $field) = $parser(input)?;)*
                Ok((input, $Header { $($field),* }))
            }
            bits(fields)(input)
        }
    )*};
}

parsers! {
    lrh -> Lrh {
        vl: take(4_u8), lver: take(4_u8), sl: take(4_u8), reserved_a: take(2_u8), lnh: take(2_u8),
        dlid: take(16_u8), reserved_b: take(5_u8), pkt_len: take(11_u8), slid: take(16_u8)
    }
    grh -> Grh {
        ip_version: take(4_u8), traffic_class: take(8_u8), flow_label: take(20_u8),
        pay_len: take(16_u8), next_header: take(8_u8), hop_limit: take(8_u8),
        sgid: take(128_u8), dgid: take(128_u8)
    }
    bth -> Bth {
        opcode: take(8_u8), se: flag, mig_req: flag, pad_count: take(2_u8), tver: take(4_u8),
        p_key: take(16_u8), fecn: flag, becn: flag, reserved_a: take(6_u8), dest_qp: take(24_u8),
        ack_req: flag, reserved_b: take(7_u8), psn: take(24_u8)
    }
    deth -> Deth { q_key: take(32_u8), reserved: take(8_u8), src_qp: take(24_u8) }
    reth -> Reth { va: take(64_u8), r_key: take(32_u8), dma_length: take(32_u8) }
    aeth -> Aeth { syndrome: take(8_u8), msn: take(24_u8) }
}
