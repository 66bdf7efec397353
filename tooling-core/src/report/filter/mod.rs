//! Deciding which findings are shown: globs, `NOLINT`, baselines and changed lines.

mod baseline;
mod globs;
mod lines;
mod nolint;

pub(crate) use baseline::{Baseline, fingerprints};
pub(crate) use globs::Globs;
pub(crate) use lines::LineFilter;
pub(crate) use nolint::{Suppressions, UNUSED_NOLINT};
