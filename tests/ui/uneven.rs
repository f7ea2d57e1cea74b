//~ table `Wrong`: row `sizes` has a width that its elements cannot share evenly (16 against 3)

ibpack::layout! {
    struct Wrong: 2 bytes, Network {
        sizes: [u16; 3] = 0, 16;
    }
}

fn main() {}
