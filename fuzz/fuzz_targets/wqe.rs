//! The walk over an mlx5 WQE.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| ibpack_testkit::properties::descriptors::wqe_walk(data));
