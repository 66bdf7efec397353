//! Joining the results of jobs as they end. Only findings and facts are kept, so memory grows with those alone.

use super::Work;
use super::settle::Superseded;
use crate::Confidence;
use crate::analysis::Symbols;
use crate::base::files::real;
use crate::check::Fact;
use crate::check::finding::{COMPILE_ERROR, Finding, Incomplete, Severity};
use crate::check::record::{FOLLOWED, KERNEL_RECORDS, LINKED, OUTSIDE_CALLS, WRITTEN_KERNELS};
use crate::engine::cache::{Disk, Outcome, Part};
use crate::engine::finish::verdicts::proof_name;
use crate::engine::link::Member;
use crate::engine::settings::Settings;
use crate::engine::toolchain::ClangCommand;
use crate::engine::worker::Lost;
use crate::report::filter::{Coverage, Globs, Viewpoint};
use crate::report::merged::Merged;
use crate::report::{JobReport, Status};
use compile_db::Language;
use indicatif::{ProgressBar, ProgressStyle};
use regex::Regex;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

/// A line, a column, an offset or a file's hash, in a fact's JSON.
static POSITION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#""(line|column|start|end)":\d+|"[0-9a-f]{32}""#).expect("the pattern is valid"));

const PYTHON_WITH_ERRORS: &str = "a CUDA program in it does not compile here; name the file to see why";
const STRAY_WITH_ERRORS: &str = "it has no entry, and does not compile with a borrowed command";

#[derive(Default)]
pub(crate) struct Collected {
    pub(crate) jobs: Vec<JobReport>,
    pub(crate) findings: Merged,
    pub(crate) facts: BTreeSet<Fact>,
    pub(crate) incomplete: BTreeSet<Incomplete>,
    pub(crate) verdicts: Vec<crate::KernelVerdict>,
    pub(crate) notices: BTreeSet<String>,
    pub(crate) jobs_with_sdk_errors: usize,
    pub(crate) times: BTreeMap<String, f64>,
    /// The project's files that were read, each with the lines that every job left out, where those are known.
    pub(crate) files: BTreeMap<PathBuf, BTreeSet<u32>>,
    pub(crate) coverage: Coverage,
    pub(crate) reports_unused_nolint: bool,
    /// The checks that ran for the reports that were merged into this.
    pub(crate) checks_run: BTreeSet<String>,
    /// The shared parts that are in already, with the settings and the target that they were added for.
    seen: HashSet<(String, usize, String)>,
    passes_left: Vec<usize>,
    /// For each job, those of its prefixes and its own.
    symbols: Vec<Vec<Arc<Symbols>>>,
    /// The files that linked jobs read, beyond those of the selected ones.
    pub(crate) linked_files: BTreeSet<PathBuf>,
}

impl Collected {
    pub(crate) fn absorb(&mut self, other: &Self) {
        self.jobs.extend_from_slice(&other.jobs);
        other.findings.iter().for_each(|finding| self.findings.add(finding.clone()));
        self.facts.extend(other.facts.iter().cloned());
        self.incomplete.extend(other.incomplete.iter().cloned());
        self.notices.extend(other.notices.iter().cloned());
    }

    /// Whether two sets of jobs tell the other jobs the same, positions in files aside.
    pub(crate) fn has_same_facts(&self, other: &Self) -> bool {
        let told = |collected: &Self| -> BTreeSet<_> {
            let of_checks = collected.facts.iter().filter(|fact| {
                !fact.check.is_empty()
                    && ![KERNEL_RECORDS, WRITTEN_KERNELS, OUTSIDE_CALLS, LINKED].contains(&fact.check.as_str())
            });
            of_checks
                .map(|fact| (fact.check.clone(), fact.key.clone(), POSITION.replace_all(&fact.value, "").into_owned()))
                .collect()
        };
        told(self) == told(other)
    }

    /// Drops what came from models that started in a function whose callers or launches some job has seen.
    pub(crate) fn settle(&mut self) {
        let superseded = Superseded::of(&self.facts);
        let is_covered = |start: &String| superseded.has(start);
        let stands = |start: &Option<String>| !start.as_ref().is_some_and(is_covered);
        let facts = std::mem::take(&mut self.facts)
            .into_iter()
            .filter(|fact| !["", FOLLOWED, LINKED].contains(&fact.check.as_str()));
        self.facts = facts.filter(|fact| stands(&fact.start)).map(|fact| Fact { start: None, ..fact }).collect();
        let incomplete = std::mem::take(&mut self.incomplete).into_iter().filter(|function| stands(&function.start));
        self.incomplete = incomplete.map(|function| Incomplete { start: None, ..function }).collect();
        self.findings.settle(is_covered);
    }

    /// Adds a finding unless the settings hide it. Compile errors are never hidden.
    pub(crate) fn add_finding(
        &mut self,
        finding: &Finding,
        main_file: &Path,
        settings: &Settings,
        target: Option<&str>,
    ) {
        let file = &finding.location.file;
        let is_muted = finding.check.starts_with("clang-diagnostic-")
            && settings.analysis.warnings
            && Globs::new(&settings.config.checks).decide(&finding.check) != Some(true);
        let is_sure = finding.confidence >= settings.config.min_confidence.unwrap_or(Confidence::Medium);
        if finding.check == COMPILE_ERROR
            || is_sure && !is_muted && !settings.excludes(file) && (file == main_file || settings.shows_header(file))
        {
            let mut finding = finding.clone();
            finding.targets.extend(target.map(str::to_owned));
            if settings.errors.decide(&finding.check) == Some(true) || settings.requires_proof(&finding.check) {
                finding.severity = Severity::Error;
            }
            self.findings.add(finding);
        }
    }

    fn add_part(&mut self, part: &Part, work: &Work, system_folders: &[PathBuf], disk: &Disk) {
        let (main_file, target) = (real(&work.source), work.job.target());
        part.findings.iter().for_each(|finding| self.add_finding(finding, &main_file, &work.settings, Some(&target)));
        self.facts.extend(part.facts.iter().cloned());
        if !part.dropped.is_empty() {
            let dropped = part.dropped.iter().cloned().collect::<Vec<_>>().join(" ");
            self.notices.insert(format!("libclang refused some commands, which were then parsed without {dropped}"));
        }
        self.incomplete.extend(part.incomplete.iter().cloned());
        let is_own = |path: &Path| *path == main_file || !system_folders.iter().any(|folder| path.starts_with(folder));
        let read = part.inputs.files.iter().filter(|(path, _)| is_own(path)).map(|(path, _)| disk.real(path));
        let seen = self.coverage.files_seen_from(Viewpoint {
            target,
            checks: work
                .settings
                .enabled
                .iter()
                .cloned()
                .chain(work.settings.must_prove.iter().map(|check| proof_name(check)))
                .collect(),
            min_confidence: work.settings.config.min_confidence.unwrap_or(Confidence::Medium),
            runs_clang_tidy: work.runs_clang_tidy(),
            has_compiler_warnings: work.settings.analysis.warnings,
        });
        for file in read.filter(|path| is_own(path)) {
            if *file == *main_file || work.settings.shows_header(&file) && !work.settings.excludes(&file) {
                let ranges = part.skipped.iter().filter(|(first, _)| *first.file == *file);
                let skipped: BTreeSet<_> = ranges.flat_map(|(first, last)| first.line..=last.line).collect();
                let by_all = self.files.entry(file.to_path_buf()).or_insert_with(|| skipped.clone());
                by_all.retain(|line| skipped.contains(line));
                seen.insert(file.to_path_buf());
            }
        }
    }
}

pub(crate) struct Collector<'c> {
    works: &'c [Work],
    disk: &'c Disk,
    state: Mutex<Collected>,
    system_folders: Mutex<BTreeSet<PathBuf>>,
    progress: ProgressBar,
}

impl<'c> Collector<'c> {
    pub(crate) fn new(works: &'c [Work], disk: &'c Disk, shows_progress: bool) -> Self {
        let mut collected = Collected::default();
        let report = |work: &Work| JobReport {
            file: work.source.clone(),
            target: work.job.target(),
            status: Status::Ok,
            reason: None,
            cached: false,
            borrowed_from: work.borrowed_from.clone(),
        };
        collected.jobs.splice(0..0, works.iter().map(report));
        collected.symbols = vec![Vec::new(); works.len()];
        collected.passes_left = works
            .iter()
            .map(|work| usize::from(work.settings.needs_parse) + usize::from(work.runs_clang_tidy()))
            .collect();
        collected.jobs.iter_mut().zip(&collected.passes_left).for_each(|(job, passes)| job.cached = *passes > 0);
        let progress = if shows_progress { ProgressBar::new(works.len() as u64) } else { ProgressBar::hidden() };
        progress.set_style(
            ProgressStyle::with_template("{bar:30} {pos}/{len} jobs, {elapsed}")
                .unwrap_or_else(|_| ProgressStyle::default_bar()),
        );
        Self { works, disk, state: Mutex::new(collected), system_folders: Mutex::default(), progress }
    }

    fn state(&self) -> MutexGuard<'_, Collected> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn start(&self, index: usize, command: &ClangCommand) {
        let work = &self.works[index];
        let mut state = self.state();
        if command.lacks_sdk && work.settings.needs_parse {
            let sdk = if work.job.language() == Language::Hip { "ROCm" } else { "CUDA SDK" };
            state.notices.insert(format!("no {sdk} is in use, so built-in fallback headers stand in for it, and they have only its common parts; see `gpu-tidy doctor`"));
        }
        state.notices.extend(command.wrong_sdk.clone());
        let folders = command.system_folders().map(|folder| self.disk.real(folder).to_path_buf());
        self.system_folders.lock().unwrap_or_else(PoisonError::into_inner).extend(folders);
    }

    pub(super) fn add(&self, index: usize, result: Result<Outcome, Lost>, cached: bool) {
        let work = &self.works[index];
        let system_folders: Vec<_> =
            self.system_folders.lock().unwrap_or_else(PoisonError::into_inner).iter().cloned().collect();
        let mut state = self.state();
        let (status, reason) = match result {
            Ok(outcome) if work.is_stray && outcome.own.has_errors() => {
                let reason =
                    if crate::base::files::is_python(&work.source) { PYTHON_WITH_ERRORS } else { STRAY_WITH_ERRORS };
                (Status::Skipped, Some(reason.to_owned()))
            }
            Err(Lost(_, reason)) if work.is_stray => {
                (Status::Skipped, Some(format!("it has no entry, and with a borrowed command {reason}")))
            }
            Ok(outcome) => {
                for shared in &outcome.shared {
                    if state.seen.insert((shared.id.clone(), Arc::as_ptr(&work.settings) as usize, work.job.target())) {
                        state.add_part(&shared.part, work, &system_folders, self.disk);
                    }
                }
                let parts = outcome.shared.iter().map(|shared| &shared.part).chain([&outcome.own]);
                state.symbols[index].extend(parts.map(|part| part.symbols.clone()));
                state.add_part(&outcome.own, work, &system_folders, self.disk);
                state.jobs_with_sdk_errors += usize::from(
                    outcome.own.sdk_errors > 0 || outcome.shared.iter().any(|shared| shared.part.sdk_errors > 0),
                );
                (if outcome.own.has_errors() { Status::Errors } else { Status::Ok }, None)
            }
            Err(Lost(status, reason)) => (status, Some(reason)),
        };
        let job = &mut state.jobs[index];
        job.cached &= cached;
        if status > job.status {
            (job.status, job.reason) = (status, reason);
        }
        state.passes_left[index] -= 1;
        self.progress.inc(u64::from(state.passes_left[index] == 0));
    }

    /// The jobs with their symbols. One with compile errors offers no function, though its calls still count.
    pub(super) fn members(&self, works: &[Work]) -> Vec<Member> {
        let state = self.state();
        let member = |((work, symbols), job): ((&Work, &Vec<_>), &JobReport)| Member {
            work: work.clone(),
            symbols: symbols.clone(),
            is_sound: job.status == Status::Ok,
        };
        works
            .iter()
            .zip(&state.symbols)
            .zip(&state.jobs)
            .filter(|((work, _), _)| work.settings.analysis.symbols)
            .map(member)
            .collect()
    }

    /// Adds the result of jobs that were analysed together. Without one, what each gave alone stands.
    pub(super) fn add_group(&self, works: &[&Work], result: Result<Outcome, Lost>, facts: Vec<Fact>) {
        let sources: Vec<_> = works.iter().map(|work| real(&work.source)).collect();
        let mut state = self.state();
        let part = match result {
            Ok(outcome) => outcome.own,
            Err(Lost(_, why)) => {
                state.notices.insert(format!(
                    "the calls from {} into other files were not followed: {why}",
                    sources[0].display()
                ));
                return;
            }
        };
        let target = works.iter().map(|work| work.job.target()).find(|target| target != "host");
        for finding in &part.findings {
            let owner = sources.iter().position(|source| *source == finding.location.file).unwrap_or(0);
            state.add_finding(
                finding,
                &sources[owner],
                &works[owner].settings,
                Some(target.as_deref().unwrap_or("host")),
            );
        }
        state.facts.extend(part.facts.into_iter().chain(facts));
        state.incomplete.extend(part.incomplete);
        state.linked_files.extend(sources);
    }

    pub(super) fn add_facts(&self, facts: impl Iterator<Item = Fact>) {
        self.state().facts.extend(facts);
    }

    pub(super) fn add_notice(&self, notice: String) {
        self.state().notices.insert(notice);
    }

    pub(super) fn add_times(&self, times: Vec<(String, f64)>) {
        let mut state = self.state();
        times.into_iter().for_each(|(name, seconds)| *state.times.entry(name).or_default() += seconds);
    }

    pub(crate) fn finish(self) -> Collected {
        self.progress.finish_and_clear();
        let mut collected = self.state.into_inner().unwrap_or_else(PoisonError::into_inner);
        if collected.jobs_with_sdk_errors > 0 {
            let count = collected.jobs_with_sdk_errors;
            collected.notices.insert(format!(
                "{count} of the jobs had errors inside the headers of the SDK or of a library; any function that they damage is listed as not fully analysed"
            ));
        }
        collected
    }
}
