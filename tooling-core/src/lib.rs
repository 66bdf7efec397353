//! Write checks and refactoring tools for CUDA, HIP, C and C++ code bases.
//!
//! A [`Check`] is given the [nodes](ast::Node) of the user's code. A [`Tool`] turns checks into a program with
//! gpu-tidy's whole command line: databases, job selection, isolated workers, caches, fixes and reports.
//!
//! ```no_run
//! use tooling_core::{Check, Context, Meta, Tool, ast::{Kind, Node}, gpu::Launch};
//!
//! struct NeedsStream;
//!
//! impl Check for NeedsStream {
//!     fn meta(&self) -> Meta {
//!         Meta::new("team-needs-stream", "Every launch names its stream.").on(&[Kind::Call])
//!     }
//!
//!     fn visit(&self, node: Node<'_>, cx: &mut Context<'_>) {
//!         if Launch::cast(node).is_some_and(|launch| launch.stream().is_none()) {
//!             cx.report(node, "launch without a stream");
//!         }
//!     }
//! }
//!
//! fn main() -> std::process::ExitCode {
//!     Tool::new("team-tidy").check(NeedsStream).main()
//! }
//! ```

#[macro_use]
mod syntax;

pub mod analysis;
mod base;
mod check;
mod cli;
mod engine;
mod ir;
mod lsp;
pub mod matcher;
mod python;
mod report;

pub use base::confidence::Confidence;
pub use base::location::{Edit, Location, Span};
pub use check::finding::{Finding, Fix, Incomplete, Note, Reach, Severity};
pub use check::verdict::{KernelVerdict, Outcome, Verdict};
pub use check::{Check, Class, Context, Facts, Meta};
pub use compile_db;
pub use engine::project::tool::{Command, Tool};
pub use engine::session::testing;
pub use report::output::Render;
pub use report::{JobReport, Report, Status};
pub use syntax::{ast, gpu};
#[doc(hidden)]
pub use {
    check::finding::{Picture, Reproducer, Touch},
    check::record::{KernelRecord, SeenLaunch},
    engine::select::cover::is_device_macro,
    report::filter::Fixed,
    report::output::printable,
};
