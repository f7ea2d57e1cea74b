//! Large send offload.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| ibpack_fuzz::properties::lso::segments_reassemble(data));
