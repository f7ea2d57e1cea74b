//~ table `Wrong`: row `queue` has a width that does not suit its type (16 against 8)

ibpack::layout! {
    struct Wrong: 2 bytes, Network {
        queue: u8 = 0, 16;
    }
}

fn main() {}
