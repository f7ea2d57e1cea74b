//! What the tests, the fuzz targets and the benchmarks share.

#[cfg(feature = "properties")]
pub mod forms;
#[cfg(feature = "properties")]
pub mod oracle;
#[cfg(feature = "properties")]
pub mod properties;
mod recorded;
pub mod releases;
#[cfg(feature = "properties")]
pub mod spelling;

pub use recorded::assert_recorded;

include!(concat!(env!("OUT_DIR"), "/released_examples__see_breaks_txt.rs"));
