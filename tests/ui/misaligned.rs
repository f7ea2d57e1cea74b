//~ table `Wrong`: row `bytes` must start and end on a byte, or on a dword in `DwordLsbFirst` order (4 against 8)

ibpack::layout! {
    struct Wrong: 2 bytes, Network {
        a: u8 = 0, 4;
        bytes: [u8; 1] = 4, 8;
        _ = 12, 4;
    }
}

fn main() {}
