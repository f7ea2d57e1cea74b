//! Independent definitions of the wire formats, written from the field lists and not from ibpack's
//! tables. The tests, the fuzz targets and the benchmarks all include this module.

pub mod by_deku;
pub mod by_nom;
pub mod model;
