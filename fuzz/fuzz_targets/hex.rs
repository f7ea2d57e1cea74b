//! The text reader: any text is read or refused by its line, and a corrupt packet never passes.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| ibpack_testkit::properties::text::all(data));
