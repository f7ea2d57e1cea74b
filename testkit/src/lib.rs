//! What the tests, the fuzz targets and the benchmarks share.

pub mod forms;
pub mod oracle;
pub mod properties;
