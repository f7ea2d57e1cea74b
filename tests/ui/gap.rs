//~ table `Wrong`: row `late` leaves a gap after the row before it (8 against 4)

ibpack::layout! {
    struct Wrong: 2 bytes, Network {
        a: u8 = 0, 4;
        late: u8 = 8, 8;
    }
}

fn main() {}
