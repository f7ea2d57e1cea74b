//! The log reader: a dump is whole rows, and no text before a good dump disturbs it.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| ibpack_testkit::properties::logs::all(data));
