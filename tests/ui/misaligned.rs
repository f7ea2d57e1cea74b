ibpack::layout! {
    struct Wrong: 2 bytes, Network {
        a: u8 = 0, 4;
        bytes: [u8; 1] = 4, 8;
        _ = 12, 4;
    }
}

fn main() {}
