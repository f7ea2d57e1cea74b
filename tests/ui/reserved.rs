//~ table `Wrong`: the reserved row at bit 9 leaves a gap after the row before it (9 against 8)

ibpack::layout! {
    struct Wrong: 2 bytes, Network {
        a: u8 = 0, 8;
        _ = 9, 7;
    }
}

fn main() {}
