//! Which jobs one run analyses: those of the named files, of a change, of a shard, or of a file in an editor.

use super::change::{self, Change, Side};
use super::cover::Cover;
use super::options::RunOptions;
use super::prefix::Head;
use super::project::{Project, Selected};
use super::run::{Work, take_shard};
use super::scan::Scanner;
use super::toolchain::Toolchain;
use crate::Report;
use crate::base::files::{real, repository_of};
use crate::base::outline::Outline;
use crate::check::finding::COMPILE_ERROR;
use crate::report::Shard;
use crate::report::filter::Globs;
use crate::report::output::count;
use compile_db::Language;
use rayon::prelude::*;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// The jobs that one run is to analyse.
pub(crate) struct Selection {
    pub(super) selected: Selected,
    /// The checks that any job of the whole project has on.
    pub(super) enabled: BTreeSet<String>,
    pub(super) notices: BTreeSet<String>,
    pub(super) shard: Option<Shard>,
    pub(super) scanner: Scanner,
    pub(super) focus: Option<Focus>,
    pub(super) compared: Option<Compared>,
    /// The files that the run is about, if it is not about the whole project.
    pub(super) named: Option<BTreeSet<PathBuf>>,
    pub(super) has_clang_tidy_checks: bool,
    /// The kernels with code that none of the jobs sees.
    pub(super) unseen: Vec<crate::KernelRecord>,
    /// Nothing was there to select, before changes or shards narrowed it.
    pub(crate) is_empty: bool,
}

pub(super) struct Compared {
    pub(super) change: Change,
    /// The affected jobs, as they were at the revision.
    pub(super) old_works: Vec<Work>,
    pub(super) unaffected: Vec<Work>,
}

/// The headers that were named, and the other files whose findings are wanted. Jobs that only serve a header have more.
pub(super) struct Focus {
    headers: BTreeSet<PathBuf>,
    others: BTreeSet<PathBuf>,
}

impl Focus {
    pub(super) fn narrow(&self, report: &mut Report) {
        let is_wanted = |file: &Path| self.headers.contains(file) || self.others.contains(file);
        report.findings.retain(|finding| finding.check == COMPILE_ERROR || is_wanted(&finding.location.file));
        report.verdicts.retain(|entry| is_wanted(&entry.location.file));
        report.incomplete.retain(|function| is_wanted(&function.location.file));
        for header in self.headers.iter().filter(|header| !report.scope.read.contains(*header)) {
            report
                .notices
                .push(format!("no selected job checked {}; an #if or a header filter leaves it out", header.display()));
        }
    }
}

pub(crate) struct Selector<'s> {
    pub(super) project: &'s Project<'s>,
    pub(super) options: &'s RunOptions,
    pub(super) toolchain: &'s Toolchain,
    pub(super) scanner: Scanner,
}

/// The current folder's repository if it holds a job's file, since the first job may well be in a submodule.
fn repository_of_run(works: &[Work]) -> PathBuf {
    let here = real(Path::new("."));
    let files = || works.iter().map(|work| real(&work.source));
    let current = repository_of(&here).filter(|root| files().any(|file| file.starts_with(root))).map(Path::to_owned);
    let outermost = || files().filter_map(|file| repository_of(&file).map(Path::to_owned)).min();
    current.or_else(outermost).unwrap_or(here)
}

fn has_clang_tidy_checks(work: &Work) -> bool {
    let names_some = |globs: &String| Globs::new(globs).in_force().next().is_some();
    work.settings.clang_tidy.as_ref().is_some_and(names_some)
        || work.source.ancestors().any(|folder| folder.join(".clang-tidy").is_file())
}

impl Selector<'_> {
    /// The jobs that the options ask for. `command` is the subcommand's name, which the shards of one run must share.
    pub(crate) fn for_command(mut self, command: &str) -> anyhow::Result<Selection> {
        let mut selected = self.project.select(&self.project.entries, &self.scanner.overlay)?;
        let is_part = !self.project.input.paths.is_empty() || self.project.input.has_command;
        let named = is_part.then(|| selected.works.iter().map(|work| real(&work.source)).collect());
        let focus = self.through_includers(&mut selected, false)?;
        let mut selection = Selection { focus, named, ..Selection::of(selected) };
        let folder = repository_of_run(&selection.selected.works);
        if let Some((revision, side)) = self.revision(&folder)? {
            self.keep_changed(&mut selection, &revision, side, &folder)?;
        } else if let Some(files) = &self.project.input.hook_files {
            let files: BTreeSet<_> = files.iter().map(|file| real(file)).collect();
            selection.selected.works.retain(|work| !self.files_read(work).is_disjoint(&files));
            selection.named = Some(files);
        }
        // A query or a dump says nothing of coverage.
        if !self.project.resolver.exclusive || selection.selected.works.iter().any(|work| work.covers) {
            selection.unseen = Cover::new(self.toolchain, &self.scanner).complete(&mut selection.selected.works);
        }
        if let unseen @ 1.. = selection.unseen.len() {
            selection.notices.insert(format!(
                "{} code for a device that no selected job saw; --cover adds the jobs that do",
                count(unseen, "kernel") + if unseen == 1 { " has" } else { " have" }
            ));
        }
        if let Some(compared) = &mut selection.compared {
            let as_it_was = |work: &Work| {
                let now = real(&work.source);
                let was = compared.change.old_path(&now)?;
                Some(if was == now { work.clone() } else { Work { source: was.to_owned(), ..work.clone() } })
            };
            compared.old_works = selection.selected.works.iter().filter_map(as_it_was).collect();
        }
        if let Some((index, count)) = self.options.shard {
            let works = std::mem::take(&mut selection.selected.works);
            let (works, run) = take_shard(works, index, count, self.toolchain, &self.scanner);
            selection.selected.works = works;
            selection.shard =
                Some(Shard { index, count, run, command: command.to_owned(), root: folder, ..Shard::default() });
        }
        Ok(Selection { scanner: self.scanner, ..selection })
    }

    /// The jobs of one file. For a header they are those of the one file that serves it best.
    pub(crate) fn for_file(self, file: &Path) -> anyhow::Result<Selection> {
        let mut selected = self.project.select(&self.project.entries_for(file), &self.scanner.overlay)?;
        let focus = self.through_includers(&mut selected, true)?;
        let unseen = Cover::new(self.toolchain, &self.scanner).complete(&mut selected.works);
        Ok(Selection {
            focus,
            unseen,
            named: Some([file.to_owned()].into()),
            scanner: self.scanner,
            ..Selection::of(selected)
        })
    }

    /// The jobs in which an edit of some files could do harm, whether the run selected them or not: both sides of every
    /// file of the database that may read one. The run's other jobs come second.
    pub(super) fn for_trial(self, edited: &BTreeSet<PathBuf>) -> anyhow::Result<(Selection, Vec<Work>)> {
        let (project, overlay) = (self.project, &self.scanner.overlay);
        let is_affected = |work: &Work| self.may_read(work, |file| edited.contains(file));
        let mut others = project.select(&project.entries, overlay)?.works;
        others.retain(|work| !is_affected(work));

        let mut selected = project.select(project.entries.iter().chain(project.all_entries()), overlay)?;
        let mut works: Vec<_> = std::mem::take(&mut selected.works).into_par_iter().filter(is_affected).collect();
        works.iter_mut().for_each(|work| work.covers = true);
        Cover::new(self.toolchain, &self.scanner).complete(&mut works);
        // Only a device job rejects host code in a kernel, and only the host job sees all host code.
        for job in selected.all_jobs.iter().rev() {
            let mut of_file = works.iter().filter(|work| work.job.file() == job.file());
            let has_side = of_file.clone().any(|work| work.job.arch().is_some() == job.arch().is_some());
            works.extend(of_file.next().filter(|_| !has_side).map(|work| work.with_job(job.clone())));
        }
        selected.works = works;
        Ok((Selection { scanner: self.scanner, ..Selection::of(selected) }, others))
    }

    /// Whether a job may read a file whose real path is `wanted`.
    pub(super) fn may_read(&self, work: &Work, wanted: impl Fn(&Path) -> bool) -> bool {
        self.scanner.may_read(&work.source, &work.command(self.toolchain), |file| wanted(&self.scanner.real(file)))
    }

    /// The real paths of the project's files that a job may read, or would if they were there.
    fn files_read(&self, work: &Work) -> BTreeSet<PathBuf> {
        let mut files = BTreeSet::new();
        self.scanner.may_read(&work.source, &work.command(self.toolchain), |file| {
            files.insert(self.scanner.real(file).to_path_buf());
            false
        });
        files
    }

    /// Replaces each job of a file that has no entry by those of the files that include it, if any do.
    fn through_includers(&self, selected: &mut Selected, takes_one: bool) -> anyhow::Result<Option<Focus>> {
        let (guests, mut works): (Vec<_>, Vec<_>) =
            selected.works.drain(..).partition(|work| work.borrowed_from.is_some());
        if guests.is_empty() {
            selected.works = works;
            return Ok(None);
        }
        let candidates = self.project.select(self.project.all_entries(), &self.scanner.overlay)?.works;
        let read: Vec<_> = candidates.par_iter().map(|work| self.files_read(work)).collect();
        let mut focus =
            Focus { headers: BTreeSet::new(), others: works.iter().flat_map(|work| self.files_read(work)).collect() };
        let mut taken: BTreeSet<_> = works.iter().map(|work| work.source.clone()).collect();
        for guest in guests {
            let header = real(&guest.source);
            let includers = candidates.iter().zip(&read).filter(|(_, read)| read.contains(&header));
            let mut includers: Vec<_> = includers.map(|(work, _)| work).collect();
            if includers.is_empty() {
                focus.others.extend(self.files_read(&guest));
                works.push(guest);
                continue;
            }
            if takes_one {
                self.keep_best_includer(&mut includers, &header);
            }
            includers.retain(|work| !taken.contains(&work.source));
            taken.extend(includers.iter().map(|work| work.source.clone()));
            works.extend(includers.into_iter().cloned());
            focus.headers.insert(header);
        }
        selected.works = works;
        Ok((!focus.headers.is_empty()).then_some(focus))
    }

    /// Of the files that use what the header defines, the one that names most of its kernels and costs least.
    fn keep_best_includer(&self, includers: &mut Vec<&Work>, header: &Path) {
        let text = self.scanner.overlay.read(header).unwrap_or_default();
        let (mut kernels, mut names) = (BTreeSet::new(), BTreeSet::new());
        for statement in Outline::of(&text).0 {
            let name = statement.function.rsplit(':').next().unwrap_or_default().as_bytes().to_vec();
            match statement.tokens(&text).collect::<Vec<_>>()[..] {
                [b"#", b"define", name, ..] => names.insert(name.to_vec()),
                ref tokens if tokens.contains(&&b"__global__"[..]) => kernels.insert(name),
                _ => names.insert(name),
            };
        }
        let rank = |work: &&&Work| {
            let source = self.scanner.overlay.read(&work.source).unwrap_or_default();
            let words: BTreeSet<_> = source
                .split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_')
                .filter(|word| !word.is_empty())
                .collect();
            let named = |names: &BTreeSet<Vec<u8>>| names.iter().filter(|name| words.contains(&name[..])).count();
            let cost = Head::of(&work.source, &work.command(self.toolchain), &self.scanner, true, true).weight;
            (std::cmp::Reverse((work.job.language().is_gpu(), named(&kernels), named(&names) > 0)), cost)
        };
        let best = includers.iter().min_by_key(rank).map(|work| work.source.clone());
        includers.retain(|work| Some(&work.source) == best.as_ref());
    }

    /// The revision that the run is compared with, if any.
    fn revision(&self, folder: &Path) -> anyhow::Result<Option<(String, Side)>> {
        let options = self.options;
        let head = || "HEAD".to_owned();
        let Some(files) = &self.project.input.hook_files else {
            let side = if options.staged { Side::Index } else { Side::WorkTree };
            return Ok(options.changed_since.clone().or(options.staged.then(head)).map(|revision| (revision, side)));
        };
        // pre-commit tells a hook of a range by this variable, and of `--all-files` only by the files that it passes.
        if let Ok(start) = std::env::var("PRE_COMMIT_FROM_REF") {
            return Ok(Some((change::merge_base(&start, folder)?, Side::WorkTree)));
        }
        let files: Vec<_> = files.iter().map(|file| real(file)).collect();
        Ok(change::are_staged(&files, folder)?.then(|| (head(), Side::Index)))
    }

    fn keep_changed(
        &mut self,
        selection: &mut Selection,
        revision: &str,
        side: Side,
        folder: &Path,
    ) -> anyhow::Result<()> {
        let mut works = std::mem::take(&mut selection.selected.works);
        let read = works.par_iter().flat_map_iter(|work| self.files_read(work)).collect();
        let change = Change::since(revision, side, folder, read)?;
        let listed: BTreeSet<_> = self.project.entries.iter().map(|entry| real(entry.file())).collect();
        let is_unlisted =
            |file: &&Path| Language::of_source(file).is_some() && file.is_file() && !listed.contains(*file);
        if self.project.input.paths.is_empty()
            && let Some(file) = change.files().find(is_unlisted)
        {
            selection.notices.insert(format!(
                "changed sources that are not in the database have no job, such as {}",
                file.display()
            ));
        }
        if !change.after.is_empty() {
            self.scanner = Scanner::new(change.after.clone());
        }
        works.retain(|work| !change.is_unstaged(&real(&work.source)));
        let is_affected =
            |work: &Work| change.files().next().is_some() && self.may_read(work, |file| change.touches(file));
        let (affected, unaffected): (Vec<_>, Vec<_>) = works.into_par_iter().partition(is_affected);
        selection.named = Some(affected.iter().map(|work| real(&work.source)).collect());
        selection.selected.works = affected;
        selection.compared = Some(Compared { change, old_works: Vec::new(), unaffected });
        Ok(())
    }
}

impl Selection {
    fn of(selected: Selected) -> Self {
        let works = &selected.works;
        let enabled: BTreeSet<_> = works.iter().flat_map(|work| &work.settings.enabled).cloned().collect();
        let mut notices = BTreeSet::new();
        let runs_something = |work: &Work| work.settings.clang_tidy.is_some() || work.settings.analysis.warnings;
        if enabled.is_empty() && !works.is_empty() && !works.iter().any(runs_something) {
            notices.insert("no check is enabled, so only compile errors are reported".to_owned());
        }
        if works.iter().any(|work| work.settings.config.header_filter_regex.as_deref() == Some("")) {
            notices.insert("the header filter is empty, so no finding in a header is shown".to_owned());
        }
        Self {
            enabled,
            notices,
            is_empty: works.is_empty() && !selected.others.iter().any(|job| job.status.is_failure()),
            has_clang_tidy_checks: works.iter().any(has_clang_tidy_checks),
            selected,
            shard: None,
            scanner: Scanner::default(),
            focus: None,
            compared: None,
            named: None,
            unseen: Vec::new(),
        }
    }
}
