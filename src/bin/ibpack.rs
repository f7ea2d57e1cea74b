//! The `ibpack` program. Its code is in the library, where the Python package can reach it too.

fn main() -> std::process::ExitCode {
    ibpack::cli::run(std::env::args_os().collect()).into()
}
