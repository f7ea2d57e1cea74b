//~ table `Wrong`: row `early` overlaps the row before it (8 against 9)

ibpack::layout! {
    struct Wrong: 2 bytes, Network {
        a: u16 = 0, 9;
        early: u8 = 8, 8;
    }
}

fn main() {}
