//~ table `Wrong`: row `last` does not end where the table does (12 against 16)

ibpack::layout! {
    struct Wrong: 2 bytes, Network {
        a: u8 = 0, 8;
        last: u8 = 8, 4;
    }
}

fn main() {}
