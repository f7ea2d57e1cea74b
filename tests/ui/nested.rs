//~ table `Wrong`: row `inner` holds a table that has another bit order
//~ table `Narrow`: row `inner` has a width that does not suit its type (8 against 16)

ibpack::layout! {
    struct Inner: 2 bytes, LittleEndian {
        size: u16 = 0, 16;
    }
    struct Wrong: 2 bytes, Network {
        inner: Inner = 0, 16;
    }
    struct Narrow: 1 bytes, LittleEndian {
        inner: Inner = 0, 8;
    }
}

fn main() {}
