//! Large send offload.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| ibpack_testkit::properties::lso::segments_reassemble(
    data
));
