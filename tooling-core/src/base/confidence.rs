//! How sure a finding is.

use serde::{Deserialize, Serialize};

/// How sure a finding is.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum Confidence {
    /// The code may well be right, for a reason that the source does not show.
    Low,
    /// The fault rests on an assumed block size, on made-up data, or on what an unknown call returns.
    Medium,
    /// The fault rests on nothing but the source and on arguments that a caller may pass.
    #[default]
    High,
}
