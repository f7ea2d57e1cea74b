//! The module `ibpack._native`. It converts values, and leaves every rule of the protocol to the library.
#![forbid(unsafe_code)]

mod build;
mod compare;
mod config;
mod conform;
mod convert;
mod dialect;
mod error;
mod flows;
mod frames;
mod generate;
mod header;
mod packet;
mod rc;
mod read;
mod table;
mod work;
mod write;

#[pyo3::pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        build::{Prepared, Segments, build, icrc, large_send, prepare, segments},
        compare::{changes, check_golden},
        config::{complete_config, sample_packet},
        conform::{Engine, chosen_cases},
        convert::{bytes, try_int},
        dialect::{Dialect, dialect_from_json},
        flows::follow,
        generate::{RandomPackets, converse, faulty_packets, random_packets},
        header::Header,
        packet::{Packet, parse, restore_packet},
        rc::{End, Judge},
        read::{Reader, read},
        table::{Table, load_layouts, table, tables},
        write::write_frames,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Runs the `ibpack` command, and gives its exit status.
    #[pyfunction]
    fn run_command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
        py.detach(|| ibpack::cli::run(arguments))
    }
}
