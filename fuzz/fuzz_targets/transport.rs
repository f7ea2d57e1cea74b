//! Both ends and the rules, with any sequence of packets.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| ibpack_testkit::properties::transport::all(data));
