//! The readers of JSON tables and of C headers.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| ibpack_testkit::properties::schemas::all(data));
