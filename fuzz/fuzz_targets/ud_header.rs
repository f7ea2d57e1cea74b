//! `UdHeader`'s round trip.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| ibpack_testkit::properties::packets::ud_header(data));
