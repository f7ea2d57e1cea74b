//! Build, parse and build again.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| ibpack_testkit::properties::packets::build_parse_build(
    data
));
