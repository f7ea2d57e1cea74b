ibpack::layout! {
    struct Wrong: 2 bytes, Network {
        queue: u8 = 0, 16;
    }
}

fn main() {}
