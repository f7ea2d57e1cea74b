//! All the integration tests, as one program so that they link once.
//!
//! Those marked `#[ignore]` need tshark, or the folder of public captures in `IBPACK_CAPTURES`.

mod support;

#[cfg(all(feature = "cli", feature = "arbitrary"))]
mod captures;
#[cfg(feature = "cli")]
mod cli;
mod diff;
mod field_reports;
#[cfg(feature = "golden")]
mod golden;
mod headers;
mod interop;
mod lso;
mod mad;
mod nic;
mod packets;
#[cfg(feature = "arbitrary")]
mod seeded;
mod sending;
mod tables;
#[cfg(all(feature = "cli", feature = "arbitrary"))]
mod tshark;
mod ud;
mod verify;
