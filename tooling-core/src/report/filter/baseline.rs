//! Accepted findings, known by their check, file and source text, so that lines may move and the checkout too.

use crate::base::files::{digest_of, real, repository_path, write_atomically};
use crate::base::location::Location;
use crate::base::sources::Sources;
use crate::check::finding::{COMPILE_ERROR, Finding};
use anyhow::{Context as _, ensure};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const VERSION: u32 = 1;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Key {
    file: PathBuf,
    check: String,
    /// The finding's line without blank space.
    code: String,
}

#[derive(Serialize, Deserialize)]
struct Accepted {
    #[serde(flatten)]
    key: Key,
    count: usize,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    accepted: Vec<Accepted>,
}

fn key_of(check: &str, location: &Location, folder: &Path, sources: &mut Sources) -> Key {
    let file = &location.file;
    let relative = repository_path(file, &[folder, &real(Path::new("."))]).or(file.file_name().map(Path::new));
    let code = String::from_utf8_lossy(sources.get(file).line(location.line)).split_whitespace().collect();
    Key { file: relative.unwrap_or(file).to_owned(), check: check.to_owned(), code }
}

/// For each finding, a name that is unique in the report and that survives moved lines.
pub(crate) fn fingerprints(findings: &[Finding], sources: &mut Sources) -> Vec<String> {
    let mut seen: BTreeMap<Key, usize> = BTreeMap::new();
    let here = real(Path::new("."));
    let fingerprint = |finding: &Finding| {
        let key = key_of(&finding.check, &finding.location, &here, sources);
        let occurrence = seen.entry(key.clone()).or_default();
        *occurrence += 1;
        digest_of(&(key, *occurrence))
    };
    findings.iter().map(fingerprint).collect()
}

pub(crate) struct Baseline {
    folder: PathBuf,
    counts: BTreeMap<Key, usize>,
}

impl Baseline {
    fn empty(path: &Path) -> Self {
        Self {
            folder: real(compile_db::absolute(Path::new("."), path).parent().unwrap_or(path)),
            counts: BTreeMap::new(),
        }
    }

    pub(crate) fn read(path: &Path) -> anyhow::Result<Self> {
        let read = || {
            let stored: Stored = serde_json::from_str(&compile_db::read_text(path, 1024)?)?;
            ensure!(stored.version <= VERSION, "it has version {}, from a later release", stored.version);
            Ok(Self {
                counts: stored.accepted.into_iter().map(|accepted| (accepted.key, accepted.count)).collect(),
                ..Self::empty(path)
            })
        };
        read().with_context(|| format!("cannot read the baseline '{}'", path.display()))
    }

    /// Writes a baseline that accepts all the findings but compile errors, and returns it.
    pub(crate) fn write(path: &Path, findings: &[Finding], sources: &mut Sources) -> anyhow::Result<Self> {
        let mut baseline = Self::empty(path);
        for finding in findings.iter().filter(|finding| finding.check != COMPILE_ERROR) {
            *baseline
                .counts
                .entry(key_of(&finding.check, &finding.location, &baseline.folder, sources))
                .or_default() += 1;
        }
        let accepted =
            baseline.counts.iter().map(|(key, count)| Accepted { key: key.clone(), count: *count }).collect();
        let text = serde_json::to_string_pretty(&Stored { version: VERSION, accepted })? + "\n";
        write_atomically(path, text.as_bytes())
            .with_context(|| format!("cannot write the baseline '{}'", path.display()))?;
        Ok(baseline)
    }

    /// Removes the accepted findings. Each entry covers one.
    pub(crate) fn hide(&mut self, findings: &mut Vec<Finding>, sources: &mut Sources) {
        findings.retain(|finding| !self.take(&finding.check, &finding.location, sources));
        // A finding with several places may have been accepted at another of them, which is now one of its notes.
        findings.retain(|finding| !finding.notes.iter().any(|note| self.take(&finding.check, &note.location, sources)));
    }

    fn take(&mut self, check: &str, location: &Location, sources: &mut Sources) -> bool {
        match self.counts.get_mut(&key_of(check, location, &self.folder, sources)) {
            Some(left) if *left > 0 => {
                *left -= 1;
                true
            }
            _ => false,
        }
    }
}
