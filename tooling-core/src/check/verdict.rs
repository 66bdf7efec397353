//! What one check says of one kernel, as jobs hand it on and as reports show it.

use crate::analysis::model::Conclusion;
use crate::base::location::Location;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// How a question about a kernel ended. Of the outcomes under several launches, the last in this order stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// No input and no schedule has the fault, under the listed assumptions.
    Proved,
    /// There is neither a proof nor a finding.
    #[serde(alias = "unknown")]
    Undecided,
    /// A witness shows the fault.
    Found,
}

/// An outcome, with its reason or its assumptions.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Verdict {
    /// How the question ended.
    #[serde(rename = "state")]
    pub status: Outcome,
    /// Why it is undecided, and what may decide it.
    #[serde(default)]
    pub reason: Option<String>,
    /// The code that the reason is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub place: Option<Location>,
    /// What the proof takes for granted.
    #[serde(default)]
    pub assumes: BTreeSet<String>,
}

impl Verdict {
    pub(crate) const FOUND: Self = Self { status: Outcome::Found, reason: None, place: None, assumes: BTreeSet::new() };

    pub(crate) fn undecided(reason: impl Into<String>) -> Self {
        Self { status: Outcome::Undecided, reason: Some(reason.into()), ..Self::FOUND }
    }

    /// A conclusion is the only source of a verdict that is proved.
    pub(crate) fn of(conclusion: &Conclusion<'_>) -> Self {
        match conclusion.in_words() {
            Ok(assumes) => Self { status: Outcome::Proved, assumes: assumes.into_iter().collect(), ..Self::FOUND },
            Err((reason, place)) => Self { place: place.map(Into::into), ..Self::undecided(reason) },
        }
    }

    /// The verdict on two launches or jobs together. It does not depend on their order.
    pub(crate) fn join(mut self, other: Self) -> Self {
        if [self.status, other.status] == [Outcome::Proved; 2] {
            self.assumes.extend(other.assumes);
            return self;
        }
        // Code that was not followed says more than a search that ended in vain.
        let is_unfollowed =
            |verdict: &Self| !verdict.reason.as_deref().is_some_and(crate::base::confidence::was_searched);
        if (self.status, is_unfollowed(&self), &self) >= (other.status, is_unfollowed(&other), &other) {
            self
        } else {
            other
        }
    }
}

/// One check's verdict on one kernel, under all the launches that the run saw.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct KernelVerdict {
    /// Where the kernel's name is.
    #[serde(flatten)]
    pub location: Location,
    /// The kernel's name, with its namespaces.
    pub function: String,
    /// The name of the check.
    pub check: String,
    /// How the question ended.
    pub status: Outcome,
    /// Why it is undecided, and what may decide it.
    pub reason: Option<String>,
    /// The code that the reason is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub place: Option<Location>,
    /// What the proof takes for granted.
    pub assumes: BTreeSet<String>,
}

impl KernelVerdict {
    pub(crate) fn new(location: Location, function: String, check: String, verdict: Verdict) -> Self {
        let Verdict { status, reason, place, assumes } = verdict;
        Self { location, function, check, status, reason, place, assumes }
    }
}
