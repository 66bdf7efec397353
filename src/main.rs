//! clang-tidy for CUDA and HIP.

use std::process::ExitCode;
use tooling_core::Tool;

fn main() -> ExitCode {
    Tool::new("gpu-tidy")
        .about("Finds bugs in CUDA, HIP, C and C++ code, from the build's own commands")
        .checks(tidy_checks::all())
        .command(tidy_checks::audit())
        .format("html", tidy_checks::html)
        .main()
}
