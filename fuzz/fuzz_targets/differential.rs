//! ibpack against deku, nom and pnet_packet.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| ibpack_testkit::properties::differential::all_agree(
    data
));
