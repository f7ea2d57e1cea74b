//! Generated conversations against what `flow` says of them.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| ibpack_testkit::properties::conversations::all(data));
