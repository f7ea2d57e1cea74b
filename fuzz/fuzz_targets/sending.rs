//! Every way of sending or updating a packet gives the same bytes.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| ibpack_testkit::properties::sending::all(data));
