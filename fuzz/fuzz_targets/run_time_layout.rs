//! Run-time layouts against a bit-by-bit model.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| ibpack_testkit::properties::tables::run_time_layout(
    data
));
