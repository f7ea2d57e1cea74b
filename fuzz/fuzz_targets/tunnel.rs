//! The walk through tunnels: any frame, and any pile of tunnels that is cut or damaged.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| ibpack_testkit::properties::tunnels::all(data));
