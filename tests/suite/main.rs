//! All the integration tests, as one program so that they link once.
//!
//! Those marked `#[ignore]` need tshark, Icarus Verilog, Verilator, compilers for C and C++, the folder
//! of public captures in `IBPACK_CAPTURES`, or Linux's `mlx5_ifc.h` in `IBPACK_MLX5_IFC`.

mod support;

// `testkit/Cargo.toml` says why these come by their path.
#[cfg(all(feature = "cli", feature = "arbitrary"))]
#[path = "../../testkit/src/forms.rs"]
mod forms;
#[allow(dead_code, reason = "some of it serves the benchmarks")]
#[path = "../../testkit/src/oracle/mod.rs"]
mod oracle;
#[cfg(all(feature = "cli", feature = "arbitrary"))]
#[allow(dead_code, reason = "some of it serves the fuzz targets")]
#[path = "../../testkit/src/properties/mod.rs"]
mod properties;
#[cfg(all(feature = "cli", feature = "arbitrary"))]
#[path = "../../testkit/src/spelling.rs"]
mod spelling;

#[cfg(all(feature = "cli", feature = "arbitrary"))]
mod captures;
#[cfg(feature = "cli")]
mod cli;
mod compile_errors;
#[cfg(all(feature = "cli", feature = "arbitrary"))]
mod conditions;
mod defaults;
#[cfg(feature = "cli")]
mod dialects;
mod diff;
mod examples;
#[cfg(feature = "cli")]
mod exports;
mod field_reports;
#[cfg(feature = "cli")]
mod flow_captures;
#[cfg(feature = "cli")]
mod flow_events;
#[cfg(feature = "cli")]
mod flows;
#[cfg(feature = "golden")]
mod golden;
mod headers;
mod interop;
mod lso;
mod mad;
#[cfg(all(feature = "cli", feature = "arbitrary"))]
mod mrc;
#[cfg(feature = "named")]
mod named;
mod nic;
#[cfg(feature = "schema")]
mod owned;
mod packets;
#[cfg(feature = "cli")]
mod rc;
#[cfg(feature = "cli")]
mod schema;
#[cfg(all(feature = "cli", feature = "arbitrary"))]
mod seeded;
mod sending;
#[cfg(feature = "text")]
mod spellings;
mod tables;
#[cfg(all(feature = "cli", feature = "arbitrary"))]
mod tshark;
#[cfg(all(feature = "cli", feature = "arbitrary"))]
mod tunnels;
mod ud;
mod verify;
