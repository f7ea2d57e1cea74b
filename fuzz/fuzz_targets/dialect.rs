//! A dialect whose headers depend on fields, and packets in it.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| ibpack_testkit::properties::dialects::round_trip(data));
