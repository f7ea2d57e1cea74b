//! Management datagrams.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| ibpack_fuzz::properties::mads::any_mad(data));
