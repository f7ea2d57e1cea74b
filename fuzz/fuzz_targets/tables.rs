//! Every table's round trip.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| ibpack_testkit::properties::tables::any_table(data));
