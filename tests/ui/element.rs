ibpack::layout! {
    struct Wrong: 8 bytes, Network {
        sizes: [u16; 2] = 0, 64;
    }
}

fn main() {}
