use ibpack::header::{ImmDt, Reth};
use ibpack::packet::Dialect;

ibpack::dialect! {
    static ACME: Dialect::STANDARD;
    WRITE = 0xc0, [ImmDt if "reth.r_key", Reth];
}

fn main() {}
