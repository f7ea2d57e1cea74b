//! One module for each command.

pub mod build;
pub mod completions;
pub mod conform;
pub mod decode;
pub mod device;
pub mod diff;
pub mod fix;
pub mod flows;
pub mod generate;
pub mod layouts;
pub mod mlx5_log;
pub mod pack;
pub mod unpack;
pub mod verify;
