//~ dialect `ACME`: immdt?reth.r_key: the field must come before the header that depends on it

use ibpack::header::{ImmDt, Reth};
use ibpack::packet::Dialect;

ibpack::dialect! {
    static ACME: Dialect::STANDARD;
    WRITE = 0xc0, [ImmDt if "reth.r_key", Reth];
}

fn main() {}
