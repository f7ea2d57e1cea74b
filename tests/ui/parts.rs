//~ table `Wrong`: row `addr` has a width that does not suit its type (40 against 32)
//~ table `Thrice`: row `addr` has more than two parts
//~ table `Clash`: row `addr_lo` needs a name of its own that is not `reserved_<number>` (16 against 16)

ibpack::layout! {
    struct Wrong: 5 bytes, Network {
        addr: u32 = 0, 8;
        ..addr.lo = 8, 32;
    }
    struct Thrice: 3 bytes, Network {
        addr: u32 = 0, 8;
        ..addr.lo = 8, 8;
        ..addr.hi = 16, 8;
    }
    struct Clash: 3 bytes, Network {
        addr: u16 = 0, 8;
        ..addr.lo = 8, 8;
        addr_lo: u8 = 16, 8;
    }
}

fn main() {}
