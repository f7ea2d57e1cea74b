ibpack::layout! {
    struct Wrong: 2 bytes, Network {
        sizes: [u16; 3] = 0, 16;
    }
}

fn main() {}
