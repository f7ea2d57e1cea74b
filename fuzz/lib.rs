//! What the fuzz targets share with the tests and with the command line, which keeps it private.

#[path = "../src/bin/ibpack/capture/mod.rs"]
pub mod capture;
#[path = "../src/hex/mod.rs"]
pub mod hex;
#[path = "../src/bin/ibpack/mlx5_dumps.rs"]
pub mod mlx5_dumps;
#[path = "../tests/oracle/mod.rs"]
mod oracle;
#[path = "../tests/properties/mod.rs"]
pub mod properties;
