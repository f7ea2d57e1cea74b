//! What the tests, the fuzz targets and the benchmarks share.

pub mod forms;
pub mod oracle;
pub mod properties;
pub mod releases;
pub mod spelling;

include!(concat!(env!("OUT_DIR"), "/released_examples__see_breaks_txt.rs"));
