//! The capture reader: it copies a file exactly, however the bytes arrive, and it reads our own.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| ibpack_testkit::properties::captures::all(data));
