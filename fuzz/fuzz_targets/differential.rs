//! ibpack against deku, nom and pnet_packet.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| ibpack_fuzz::properties::differential::all_agree(data));
