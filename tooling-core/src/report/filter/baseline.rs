//! Accepted findings, known by their identity and their path in the repository, so that code and checkout may move.

use super::Viewpoint;
use super::coverage::is_conditional;
use crate::base::files::{digest_of, real, repository_of, repository_path, write_atomically};
use crate::base::location::Location;
use crate::base::sources::{Source, Sources};
use crate::check::finding::{COMPILE_ERROR, Finding};
use crate::report::identity::{Identity, Pairing};
use crate::{Confidence, Report, Status};
use anyhow::{Context as _, ensure};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

const VERSION: u32 = 2;
const LIMIT_MIB: u64 = 1024;
/// Version 1 has findings of each of these that are now the other's.
const OVERFLOW_CHECKS: [&str; 2] = ["gpu-index-overflow", "gpu-narrow-index"];

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(untagged)]
enum Entry {
    ByIdentity {
        file: PathBuf,
        #[serde(flatten)]
        identity: Identity,
        #[serde(flatten)]
        needs: Needs,
    },
    /// The form of version 1, which stays in a file until its part of the project is written again.
    ByLine {
        #[serde(flatten)]
        line: Line,
        count: usize,
    },
}

/// What it takes to see a finding, where a default run would not.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
struct Needs {
    /// The device jobs that have it, if the host job does not.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    targets: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    confidence: Option<Confidence>,
}

impl Needs {
    fn of(finding: &Finding) -> Self {
        let is_on_host = finding.targets.iter().any(|target| target == "host");
        Self {
            targets: if is_on_host { Vec::new() } else { finding.targets.clone() },
            confidence: Some(finding.confidence).filter(|confidence| *confidence < Confidence::Medium),
        }
    }

    fn are_met_by(&self, view: &Viewpoint) -> bool {
        view.min_confidence <= self.confidence.unwrap_or(Confidence::Medium)
            && if self.targets.is_empty() { view.target == "host" } else { self.targets.contains(&view.target) }
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Line {
    file: PathBuf,
    check: String,
    /// The finding's line without blank space.
    code: String,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    accepted: Vec<Entry>,
}

/// An entry of a baseline that no finding matches any more.
#[doc(hidden)]
#[derive(Clone, Debug, Serialize)]
#[allow(missing_docs, reason = "only the built-in page reads this")]
pub struct Fixed {
    pub file: PathBuf,
    pub check: String,
    pub function: String,
    pub code: String,
}

impl Entry {
    fn file_and_check(&self) -> (&Path, &str) {
        match self {
            Self::ByIdentity { file, identity, .. } => (file, &identity.check),
            Self::ByLine { line, .. } => (&line.file, &line.check),
        }
    }

    fn identity(&self) -> Option<(&Path, &Identity)> {
        if let Self::ByIdentity { file, identity, .. } = self { Some((file, identity)) } else { None }
    }

    /// The lines of a file that hold the entry's code.
    fn lines_in(&self, source: &Source) -> Vec<u32> {
        match self {
            Self::ByIdentity { identity, .. } => identity.lines_in(source).collect(),
            Self::ByLine { line, .. } => {
                let is_it =
                    |text: &[u8]| String::from_utf8_lossy(text).split_whitespace().collect::<String>() == line.code;
                (1..).zip(source.lines()).filter(|(_, text)| is_it(text)).map(|(number, _)| number).collect()
            }
        }
    }

    fn as_fixed(&self) -> Fixed {
        let (file, check) = self.file_and_check();
        let (function, code) = match self {
            Self::ByIdentity { identity, .. } => (identity.function.clone(), identity.code.clone()),
            Self::ByLine { line, .. } => (String::new(), line.code.clone()),
        };
        Fixed { file: file.to_owned(), check: check.to_owned(), function, code }
    }
}

fn relative(file: &Path, folder: &Path) -> PathBuf {
    let relative = repository_path(file, &[folder, &real(Path::new("."))]).or(file.file_name().map(Path::new));
    relative.unwrap_or(file).to_owned()
}

fn line_at(check: &str, location: &Location, folder: &Path, sources: &mut Sources) -> Line {
    let code = String::from_utf8_lossy(sources.get(&location.file).line(location.line)).split_whitespace().collect();
    Line { file: relative(&location.file, folder), check: check.to_owned(), code }
}

/// The fingerprints that go by the text of a line, under which stored SARIF results are known.
pub(crate) fn line_fingerprints(findings: &[Finding], sources: &mut Sources) -> Vec<String> {
    let mut seen: BTreeMap<Line, usize> = BTreeMap::new();
    let here = real(Path::new("."));
    let fingerprint = |finding: &Finding| {
        let line = line_at(&finding.check, &finding.location, &here, sources);
        let occurrence = seen.entry(line.clone()).or_default();
        *occurrence += 1;
        digest_of(&(line, *occurrence))
    };
    findings.iter().map(fingerprint).collect()
}

pub(crate) struct Baseline {
    path: PathBuf,
    folder: PathBuf,
    entries: Vec<Entry>,
}

/// How a run's findings and a baseline's entries meet.
struct Comparison {
    is_accepted: Vec<bool>,
    /// For each entry, how many of its findings are gone though the run would have seen them.
    gone: Vec<usize>,
}

impl Baseline {
    /// With `may_be_missing`, a file that is not there is an empty baseline.
    pub(crate) fn read(path: &Path, may_be_missing: bool) -> anyhow::Result<Self> {
        let read = || {
            if may_be_missing && !std::fs::metadata(path).is_ok_and(|file| file.is_file() && file.len() > 0) {
                return Ok(Vec::new());
            }
            let text = compile_db::read_text(path, LIMIT_MIB)?;
            let version = serde_json::from_str::<serde_json::Value>(&text)?["version"].as_u64().unwrap_or(0);
            ensure!(version <= VERSION.into(), "it has version {version}, from a later release");
            Ok(serde_json::from_str::<Stored>(&text)?.accepted)
        };
        Ok(Self {
            entries: read().with_context(|| format!("cannot read the baseline '{}'", path.display()))?,
            folder: real(compile_db::absolute(Path::new("."), path).parent().unwrap_or(path)),
            path: path.to_owned(),
        })
    }

    /// Accepts all of a run's findings but compile errors. Entries for what the run did not look at stay.
    pub(crate) fn accept(&mut self, report: &Report) -> anyhow::Result<()> {
        let findings: Vec<_> =
            report.findings.iter().filter(|finding| finding.check != COMPILE_ERROR).cloned().collect();
        let mut sources = report.sources();
        let (mut is_covered, used) = (self.coverage(report), self.pair(&findings, &mut sources).1);
        let is_kept = |(entry, used): &(&Entry, &usize)| **used == 0 && !is_covered(entry);
        let mut entries: Vec<_> =
            self.entries.iter().zip(&used).filter(is_kept).map(|(entry, _)| entry.clone()).collect();
        for (finding, identity) in findings.iter().zip(Identity::of_all(&findings, &mut sources)) {
            let file = relative(&finding.location.file, &self.folder);
            entries.push(Entry::ByIdentity { file, identity, needs: Needs::of(finding) });
        }
        drop(is_covered);
        self.write(entries)
    }

    /// Removes the entries whose findings are gone, and says how many.
    pub(crate) fn prune(&mut self, report: &Report) -> anyhow::Result<usize> {
        let gone = self.compare(report).gone;
        let left = self.entries.iter().zip(&gone).filter_map(|(entry, &gone)| match entry {
            Entry::ByLine { line, count } if gone < *count => {
                Some(Entry::ByLine { line: line.clone(), count: count - gone })
            }
            Entry::ByIdentity { .. } if gone == 0 => Some(entry.clone()),
            _ => None,
        });
        self.write(left.collect())?;
        Ok(gone.iter().sum())
    }

    fn write(&mut self, mut entries: Vec<Entry>) -> anyhow::Result<()> {
        entries.sort();
        let stored = Stored { version: VERSION, accepted: entries };
        write_atomically(&self.path, (serde_json::to_string_pretty(&stored)? + "\n").as_bytes())
            .with_context(|| format!("cannot write the baseline '{}'", self.path.display()))?;
        self.entries = stored.accepted;
        Ok(())
    }

    /// Moves the accepted findings aside, and lists the entries whose findings are gone.
    pub(crate) fn hide(&self, report: &mut Report) {
        let Comparison { is_accepted, gone } = self.compare(report);
        for (finding, is_accepted) in std::mem::take(&mut report.findings).into_iter().zip(is_accepted) {
            if is_accepted { report.accepted.push(finding) } else { report.findings.push(finding) }
        }
        report.fixed = Some(
            self.entries.iter().zip(gone).filter(|(_, gone)| *gone > 0).map(|(entry, _)| entry.as_fixed()).collect(),
        );
    }

    fn compare(&self, report: &Report) -> Comparison {
        let (is_accepted, used) = self.pair(&report.findings, &mut report.sources());
        let mut is_covered = self.coverage(report);
        let gone = self.entries.iter().zip(used).map(|(entry, used)| {
            let unmatched = if let Entry::ByLine { count, .. } = entry { count - used } else { 1 - used };
            if unmatched > 0 && is_covered(entry) { unmatched } else { 0 }
        });
        Comparison { is_accepted, gone: gone.collect() }
    }

    fn is_on_disk(&self, file: &Path) -> bool {
        let here = real(Path::new("."));
        [&self.folder, &here].into_iter().any(|start| repository_of(start).unwrap_or(start).join(file).exists())
    }

    /// Whether the run would have seen an entry's finding, if it were still there.
    fn coverage<'s>(&'s self, report: &'s Report) -> impl FnMut(&Entry) -> bool + 's {
        let coverage = &report.scope.coverage;
        let jobs_with = |status| report.jobs.iter().filter(move |job| job.status == status).map(|job| real(&job.file));
        let broken: BTreeSet<_> = jobs_with(Status::Errors).collect();
        let sound: BTreeSet<_> = jobs_with(Status::Ok).filter(|file| !broken.contains(file)).collect();
        let is_whole = coverage.is_whole && broken.is_empty();
        // These join what several jobs tell them.
        let needs_all_jobs: BTreeSet<_> = report.facts.iter().map(|fact| fact.check.as_str()).collect();
        let mut views_of: BTreeMap<_, (&Path, Vec<&Viewpoint>)> = BTreeMap::new();
        for (view, files) in &coverage.views {
            // A job with errors may be the one that brings out a header's findings.
            for file in files.iter().filter(|file| broken.is_empty() || sound.contains(*file)) {
                views_of.entry(relative(file, &self.folder)).or_insert((file, Vec::new())).1.push(view);
            }
        }
        let mut sources = report.sources();
        move |entry| {
            let (file, check) = entry.file_and_check();
            let Some((path, views)) = views_of.get(file) else {
                return is_whole && !self.is_on_disk(file) && coverage.views.iter().any(|(view, _)| view.runs(check));
            };
            let mut views = views.iter().filter(|view| view.runs(check));
            let source = sources.get(path);
            let lines = entry.lines_in(source);
            if lines.is_empty() {
                return views.next().is_some();
            }
            let may_be_skipped = |line: &u32| match &coverage.skipped_lines {
                Some(skipped) => skipped.get(*path).is_some_and(|lines| lines.contains(line)),
                None => is_conditional(source, *line),
            };
            let needs = if let Entry::ByIdentity { needs, .. } = entry { needs } else { &Needs::default() };
            views.any(|view| needs.are_met_by(view))
                && !lines.iter().any(may_be_skipped)
                && (is_whole || !needs_all_jobs.contains(check))
        }
    }

    /// Whether each finding is accepted, and how many findings each entry accepts.
    fn pair(&self, findings: &[Finding], sources: &mut Sources) -> (Vec<bool>, Vec<usize>) {
        let identities = Identity::of_all(findings, sources);
        let files: Vec<_> = findings.iter().map(|finding| relative(&finding.location.file, &self.folder)).collect();
        let old = |index: usize| self.entries[index].identity();
        let mut pairing = Pairing::new(self.entries.len(), findings.len());
        pairing.by_identity(old, |index| (files[index].as_path(), &identities[index]));
        // The file was renamed.
        let homeless =
            |index| old(index).filter(|(file, _)| !self.is_on_disk(file)).map(|(_, identity)| ((), identity));
        pairing.by_identity(homeless, |index| ((), &identities[index]));
        // The function was renamed.
        let mut functions = BTreeMap::new();
        for (finding, file) in findings.iter().zip(&files) {
            functions.entry(file.as_path()).or_insert_with(|| {
                let statements = &sources.get(&finding.location.file).outline().0;
                statements.iter().map(|statement| statement.function.clone()).collect::<BTreeSet<_>>()
            });
        }
        let nameless = |index| {
            let (file, identity) = old(index)?;
            (!functions.get(file)?.contains(identity.function.as_str())).then_some((
                file,
                &identity.check,
                &identity.code,
            ))
        };
        pairing.by(nameless, |index| [(files[index].as_path(), &identities[index].check, &identities[index].code)]);
        // A finding with several places may have been accepted at another of them, which is now one of its notes.
        let at_notes = |index: usize| {
            let finding = &findings[index];
            let places = finding.notes.iter().map(|note| &note.location);
            let key =
                |place: &Location| (relative(&place.file, &self.folder), Identity::at(&finding.check, place, sources));
            places.map(key).collect::<Vec<_>>()
        };
        pairing.by(|index| old(index).map(|(file, identity)| (file.to_owned(), identity.clone())), at_notes);

        let mut used: Vec<_> = pairing.is_old_paired.iter().map(|is_paired| usize::from(*is_paired)).collect();
        self.pair_by_line(findings, &mut pairing.is_new_paired, &mut used, sources);
        (pairing.is_new_paired, used)
    }

    fn pair_by_line(&self, findings: &[Finding], is_accepted: &mut [bool], used: &mut [usize], sources: &mut Sources) {
        let by_line = self.entries.iter().enumerate().filter_map(|(index, entry)| match entry {
            Entry::ByLine { line, count } => Some((line, (index, *count))),
            Entry::ByIdentity { .. } => None,
        });
        let by_line: BTreeMap<_, _> = by_line.collect();
        let mut take = |check: &str, place: &Location| {
            let kin = if OVERFLOW_CHECKS.contains(&check) { &OVERFLOW_CHECKS[..] } else { &[] };
            [check].iter().chain(kin).any(|check| match by_line.get(&line_at(check, place, &self.folder, sources)) {
                Some(&(index, count)) if used[index] < count => {
                    used[index] += 1;
                    true
                }
                _ => false,
            })
        };
        if by_line.is_empty() {
            return;
        }
        for (finding, is_accepted) in findings.iter().zip(is_accepted.iter_mut()) {
            *is_accepted = *is_accepted || take(&finding.check, &finding.location);
        }
        for (finding, is_accepted) in findings.iter().zip(is_accepted) {
            *is_accepted = *is_accepted || finding.notes.iter().any(|note| take(&finding.check, &note.location));
        }
    }
}
