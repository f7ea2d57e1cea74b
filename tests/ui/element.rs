//~ table `Wrong`: row `sizes[0]` has a width that does not suit its type (32 against 16)

ibpack::layout! {
    struct Wrong: 8 bytes, Network {
        sizes: [u16; 2] = 0, 64;
    }
}

fn main() {}
