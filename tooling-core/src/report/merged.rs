//! Joining the findings of jobs, headers and instantiations that are about the same code.

use crate::{Finding, Location};
use std::collections::BTreeMap;

/// Findings without repeats. The result does not depend on the order in which they are added.
#[derive(Default)]
pub(crate) struct Merged(BTreeMap<(Location, String, Vec<Location>, Option<String>), Finding>);

impl Merged {
    pub(crate) fn add(&mut self, mut finding: Finding) {
        let distinct = (!finding.origin.instantiated).then(|| finding.message.clone());
        let key = (finding.location.clone(), finding.check.clone(), finding.origin.macros.clone(), distinct);
        if let Some(earlier) = self.0.remove(&key) {
            let (kept, other) = if (&earlier.message, &earlier.notes) <= (&finding.message, &finding.notes) {
                (earlier, finding)
            } else {
                (finding, earlier)
            };
            finding = kept;
            finding.absorb(&other);
        }
        self.0.insert(key, finding);
    }

    /// The findings as they were added, for merging again later.
    pub(crate) fn into_parts(self) -> Vec<Finding> {
        self.0.into_values().collect()
    }

    /// The findings in order. One that a template has as written stands for those of its instantiations.
    pub(crate) fn finish(self) -> Vec<Finding> {
        let mut findings: Vec<Finding> = Vec::new();
        for mut finding in self.0.into_values() {
            let same_code = |last: &mut Finding| {
                last.origin.instantiated
                    && (&last.location, &last.check, &last.origin.macros)
                        == (&finding.location, &finding.check, &finding.origin.macros)
            };
            if let Some(instantiated) = findings.pop_if(same_code) {
                finding.absorb(&instantiated);
            }
            findings.push(finding);
        }
        findings
    }
}

impl Finding {
    fn absorb(&mut self, other: &Self) {
        self.severity = self.severity.max(other.severity);
        self.targets.extend_from_slice(&other.targets);
        self.targets.sort_by(|a, b| (a != "host", a.len(), a).cmp(&(b != "host", b.len(), b)));
        self.targets.dedup();
        // One edit must suit every instantiation and job that shares the text.
        if self.fix != other.fix {
            self.fix = None;
        }
    }
}
