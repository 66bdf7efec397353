//! What a result from a shared store may be used for. Whoever can write to the store can put anything in it.

use super::{Disk, Outcome, Part};
use serde_json::Value;
use std::collections::BTreeSet;

/// How a run uses the remote cache.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Sharing {
    /// A job with edits is analysed again, so that all edits are computed on this machine.
    #[default]
    WithoutEdits,
    /// For a run that neither applies nor shows an edit.
    All,
    Off,
}

impl Sharing {
    pub(super) fn accepts(self, outcome: &Outcome, disk: &Disk) -> bool {
        let parts: Vec<_> = outcome.shared.iter().map(|shared| &shared.part).chain([&outcome.own]).collect();
        (self == Self::All || !parts.iter().any(|part| has_edits(part))) && points_only_at_inputs(&parts, disk)
    }
}

fn has_edits(part: &Part) -> bool {
    part.findings.iter().any(|finding| finding.fix.is_some())
        || part.facts.iter().any(|fact| {
            !fact.value.is_empty() && serde_json::from_str(&fact.value).map_or(true, |value| has_span(&value))
        })
}

/// A check can make an edit of a fact only if that holds a span, which serde reads from an object or from a list.
fn has_span(value: &Value) -> bool {
    match value {
        Value::Object(fields) => {
            ["file", "start", "end"].iter().all(|name| fields.contains_key(*name)) || fields.values().any(has_span)
        }
        Value::Array(items) => {
            matches!(items[..], [Value::String(_), Value::Number(_), Value::Number(_)]) || items.iter().any(has_span)
        }
        _ => false,
    }
}

/// A report quotes the line of each finding, and must not be made to quote some other file of this machine.
fn points_only_at_inputs(parts: &[&Part], disk: &Disk) -> bool {
    let findings = parts.iter().flat_map(|part| &part.findings);
    let places =
        findings.flat_map(|finding| finding.notes.iter().map(|note| &note.location).chain([&finding.location]));
    let mut files: BTreeSet<_> = places.map(|place| &*place.file).filter(|file| file.is_file()).collect();
    for (input, _) in parts.iter().flat_map(|part| &part.inputs.files) {
        if !files.is_empty() {
            files.remove(&*disk.real(input));
        }
    }
    files.is_empty()
}
