ibpack::layout! {
    struct Wrong: 2 bytes, Network {
        a: u8 = 0, 8;
        _ = 9, 7;
    }
}

fn main() {}
