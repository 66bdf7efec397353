//! `gpu-tidy audit`: an inventory of a GPU code base.
//!
//! `gather` emits [`facts`] from each unit, `join` makes one audit of them, and `render` writes it. Units may be
//! cached, or analysed on another machine, so nothing is joined before the end.

mod common;
mod facts;
mod gather;
mod join;
mod render;
mod source;

pub use render::html;
use tooling_core::Command;

/// The name of the check that emits the audit's facts.
const NAME: &str = "audit";

/// The `audit` subcommand, for [`Tool::command`](tooling_core::Tool::command).
pub fn audit() -> Command {
    let about = "List a project's kernels, launches, API use, portability, build, coverage and findings";
    Command::new(NAME, about, gather::Gather)
        .checks("gpu-*,build-*")
        .format("text", render::text)
        .format("json", render::json)
        .format("csv", render::csv)
        .format("html", html)
}
