//! Run-time layouts against a bit-by-bit model.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| ibpack_fuzz::properties::tables::run_time_layout(data));
