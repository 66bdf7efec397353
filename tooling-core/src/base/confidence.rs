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
    /// The fault rests on an assumed block size, on arbitrary data, or on what an unknown call returns.
    Medium,
    /// The fault rests on nothing but the source and on arguments that a caller may pass.
    #[default]
    High,
}

/// What sets apart the reason of a search that ran to its end from that of one which could not.
const IN_VAIN: &str = " was found, but ";

/// The reason why a function is undecided, if all of it was searched and that proves nothing.
pub(crate) fn searched_in_vain(fault: &str, why: &str) -> String {
    format!("no {fault}{IN_VAIN}{why}")
}

/// Whether [`searched_in_vain`] made a reason. Reports store only its text.
pub(crate) fn was_searched(reason: &str) -> bool {
    reason.contains(IN_VAIN)
}
