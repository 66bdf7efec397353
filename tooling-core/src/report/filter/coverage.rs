//! What a run really checked. Only there does a missing finding show that a fault is gone.

use crate::Confidence;
use crate::base::sources::Source;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

/// How some jobs looked at their files.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Viewpoint {
    /// `host`, or an architecture.
    pub(crate) target: String,
    pub(crate) checks: Vec<String>,
    pub(crate) min_confidence: Confidence,
    pub(crate) runs_clang_tidy: bool,
    pub(crate) has_compiler_warnings: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Coverage {
    /// The project's files of which the run has every finding, by the way in which they were looked at.
    pub(crate) views: Vec<(Viewpoint, BTreeSet<PathBuf>)>,
    /// The run was not narrowed to some of the project's files.
    pub(crate) is_whole: bool,
    /// The lines that the preprocessor left out for every job, if the jobs were asked for them.
    #[serde(skip)]
    pub(crate) skipped_lines: Option<BTreeMap<PathBuf, BTreeSet<u32>>>,
}

impl Viewpoint {
    pub(super) fn runs(&self, check: &str) -> bool {
        let is_own =
            ["gpu-", "torch-", "build-", "custom-", super::UNUSED_NOLINT].iter().any(|start| check.starts_with(start));
        self.checks.iter().any(|name| name == check)
            || if check.starts_with("clang-diagnostic-") {
                self.has_compiler_warnings
            } else {
                self.runs_clang_tidy && !is_own
            }
    }
}

impl Coverage {
    pub(crate) fn files_seen_from(&mut self, viewpoint: Viewpoint) -> &mut BTreeSet<PathBuf> {
        let position = self.views.binary_search_by(|(known, _)| known.cmp(&viewpoint)).unwrap_or_else(|position| {
            self.views.insert(position, (viewpoint, BTreeSet::new()));
            position
        });
        &mut self.views[position].1
    }

    /// Leaves only some files. A header may have findings that only other files bring out.
    pub(crate) fn narrow_to(&mut self, files: &BTreeSet<PathBuf>) {
        self.is_whole = false;
        self.views.iter_mut().for_each(|(_, seen)| seen.retain(|file| files.contains(file)));
    }
}

/// Whether a line is under an `#if` that is not the file's include guard.
pub(super) fn is_conditional(source: &Source, line: u32) -> bool {
    let earlier = source.outline().0.iter().take_while(|statement| statement.bytes.start < source.offset(line, 1));
    let codes: Vec<_> = earlier.map(|statement| statement.code(&source.bytes)).collect();
    let has_guard = matches!(&codes[..], [test, definition, ..]
        if test.strip_prefix("#ifndef").is_some_and(|name| definition.starts_with(&format!("#define{name}"))));
    let count = |directive: &str| codes.iter().filter(|code| code.starts_with(directive)).count();
    count("#if") > count("#endif") + usize::from(has_guard)
}
