//! Parse, verify, compare and repair raw bytes.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| ibpack_testkit::properties::packets::raw_bytes(data));
