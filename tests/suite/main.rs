//! All the integration tests, as one program so that they link once.
//!
//! Those marked `#[ignore]` need tshark, Icarus Verilog, Verilator, compilers for C and C++, the folder
//! of public captures in `IBPACK_CAPTURES`, or Linux's `mlx5_ifc.h` in `IBPACK_MLX5_IFC`.

mod support;

#[cfg(all(feature = "cli", feature = "arbitrary"))]
mod captures;
#[cfg(feature = "cli")]
mod cli;
#[cfg(all(feature = "cli", feature = "arbitrary"))]
mod conditions;
mod defaults;
#[cfg(all(feature = "cli", feature = "golden"))]
mod dialects;
mod diff;
mod examples;
#[cfg(feature = "cli")]
mod exports;
mod field_reports;
#[cfg(all(feature = "cli", feature = "golden"))]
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
#[cfg(all(feature = "cli", feature = "golden"))]
mod schema;
#[cfg(feature = "arbitrary")]
mod seeded;
mod sending;
mod tables;
#[cfg(all(feature = "cli", feature = "arbitrary"))]
mod tshark;
#[cfg(all(feature = "cli", feature = "golden"))]
mod tunnels;
mod ud;
mod verify;
