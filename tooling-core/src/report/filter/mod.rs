//! Deciding which findings are shown: globs, `NOLINT`, baselines and line filters.

mod baseline;
mod coverage;
mod globs;
mod lines;
mod nolint;

pub use baseline::Fixed;
pub(crate) use baseline::{Baseline, line_fingerprints};
pub(crate) use coverage::{Coverage, Viewpoint};
pub(crate) use globs::Globs;
pub(crate) use lines::LineFilter;
pub(crate) use nolint::{Suppressions, UNUSED_NOLINT};
