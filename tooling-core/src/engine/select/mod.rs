//! Which jobs one run analyses: those of the named files, of a change, of a shard, or of a file in an editor.

mod account;
pub(crate) mod change;
pub(crate) mod cover;
mod gate;
mod strays;

pub(crate) use gate::Compared;

use crate::Report;
use crate::base::files::{digest, digest_of, real, repository_of};
use crate::base::outline::Outline;
use crate::check::finding::COMPILE_ERROR;
use crate::engine::link::Relatives;
use crate::engine::prefix::Head;
use crate::engine::project::options::RunOptions;
use crate::engine::project::{Project, Selected};
use crate::engine::run::{Work, take_shard};
use crate::engine::scan::Scanner;
use crate::engine::toolchain::Toolchain;
use crate::report::Shard;
use crate::report::filter::Globs;
use crate::report::output::count;
use cover::Cover;
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The jobs that one run is to analyse.
pub(crate) struct Selection {
    pub(in crate::engine) selected: Selected,
    /// The checks that any job of the whole project has on.
    pub(in crate::engine) enabled: BTreeSet<String>,
    pub(in crate::engine) notices: BTreeSet<String>,
    pub(in crate::engine) shard: Option<Shard>,
    pub(in crate::engine) scanner: Scanner,
    pub(in crate::engine) focus: Option<Focus>,
    pub(in crate::engine) compared: Option<Compared>,
    /// The files that the run is about, if it is not about the whole project.
    pub(in crate::engine) named: Option<BTreeSet<PathBuf>>,
    pub(in crate::engine) has_clang_tidy_checks: bool,
    /// The kernels with code that none of the jobs sees.
    pub(in crate::engine) unseen: Vec<crate::KernelRecord>,
    /// The kernels that the text of the selected part of the project has.
    pub(in crate::engine) written: Vec<crate::KernelRecord>,
    pub(in crate::engine) relatives: Relatives,
    /// The include folders that are the project's own.
    pub(in crate::engine) folders: BTreeSet<PathBuf>,
    /// Nothing was there to select, before changes or shards narrowed it.
    pub(crate) is_empty: bool,
}

/// The most other files that are parsed to find the callers and callees of the files that a user names.
const MAX_RELATIVES: usize = 32;

/// The headers that were named, and the other files whose findings are wanted. Jobs that only serve a header have more.
pub(in crate::engine) struct Focus {
    headers: BTreeSet<PathBuf>,
    others: BTreeSet<PathBuf>,
}

impl Focus {
    pub(in crate::engine) fn narrow(&self, report: &mut Report) {
        // A header whose name a macro gives is not among the scanned ones.
        let read = &report.scope.read;
        let is_wanted = |file: &Path| {
            self.headers.contains(file) || self.others.contains(file) || self.headers.is_empty() && read.contains(file)
        };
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
    pub(in crate::engine) project: &'s Project<'s>,
    pub(in crate::engine) options: &'s RunOptions,
    pub(in crate::engine) toolchain: &'s Toolchain,
    pub(in crate::engine) scanner: Scanner,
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
        selected.works.extend(self.project.python_works(&self.project.python_files, &self.scanner.overlay)?);
        let is_part = !self.project.input.paths.is_empty() || self.project.input.has_command;
        let named = is_part.then(|| selected.works.iter().map(|work| real(&work.source)).collect());
        let focus = self.through_includers(&mut selected, false)?;
        let mut selection = Selection { focus, named, ..Selection::of(selected) };
        let folder = repository_of_run(&selection.selected.works);
        if is_part {
            selection.relatives = Relatives {
                others: self.others_than(&selection.selected.works)?,
                includes_callers: true,
                limit: Some(MAX_RELATIVES),
            };
        }
        self.add_account(&mut selection)?;
        if is_part && !selection.relatives.others.is_empty() {
            self.focus_on_own_files(&mut selection);
        }
        if let Some((revision, side)) = self.revision(&folder)? {
            self.keep_changed(&mut selection, &revision, side, &folder)?;
        } else if let Some(files) = &self.project.input.hook_files {
            let files: BTreeSet<_> = files.iter().map(|file| real(file)).collect();
            let works = std::mem::take(&mut selection.selected.works);
            let (own, others) =
                works.into_iter().partition(|work| self.files_read(work).iter().any(|read| files.contains(&**read)));
            (selection.selected.works, selection.relatives) =
                (own, Relatives { others, includes_callers: true, limit: Some(MAX_RELATIVES) });
            selection.written.retain(|kernel| files.contains(&kernel.location.file));
            selection.named = Some(files);
        }
        // A query or a dump says nothing of coverage.
        if !self.project.resolver.exclusive || selection.selected.works.iter().any(|work| work.covers) {
            let change = selection.compared.as_ref().map(|compared| &compared.change);
            selection.unseen =
                Cover::new(self.toolchain, &self.scanner).complete(&mut selection.selected.works, change);
        }
        if let unseen @ 1.. = selection.unseen.len() {
            selection.notices.insert(format!(
                "{} code for a device that no selected job saw; --cover adds the jobs that do",
                count(unseen, "kernel") + if unseen == 1 { " has" } else { " have" }
            ));
        }
        if let Some(compared) = &mut selection.compared {
            selection.relatives.others.append(&mut compared.unaffected);
            (selection.relatives.includes_callers, selection.relatives.limit) = (true, None);
        }
        if let Some((index, count)) = self.options.shard {
            let sources = self.digest_of_sources(&selection.selected.works, &folder);
            let (mut others, run) =
                take_shard(&mut selection.selected.works, index, count, self.toolchain, &self.scanner);
            selection.relatives.others.append(&mut others);
            selection.relatives.limit = None;
            selection.shard = Some(Shard {
                index,
                count,
                run,
                sources,
                command: command.to_owned(),
                root: folder,
                ..Shard::default()
            });
        }
        selection.folders = self.include_folders(&selection.selected.works);
        Ok(Selection { scanner: self.scanner, ..selection })
    }

    /// The jobs of one file. For a header they are those of the one file that serves it best.
    pub(crate) fn for_file(self, file: &Path) -> anyhow::Result<Selection> {
        let mut selected = match crate::base::files::is_python(file) {
            true => Selected {
                works: self.project.python_works(&[file.to_owned()], &self.scanner.overlay)?,
                ..Selected::default()
            },
            false => self.project.select(&self.project.entries_for(file), &self.scanner.overlay)?,
        };
        let focus = self.through_includers(&mut selected, true)?;
        let unseen = Cover::new(self.toolchain, &self.scanner).complete(&mut selected.works, None);
        let relatives = Relatives {
            others: self.others_than(&selected.works)?,
            includes_callers: true,
            limit: Some(MAX_RELATIVES),
        };
        let (named, folders) = (Some([file.to_owned()].into()), self.include_folders(&selected.works));
        let mut selection = Selection { focus, unseen, named, relatives, folders, ..Selection::of(selected) };
        if !selection.relatives.others.is_empty() {
            self.focus_on_own_files(&mut selection);
        }
        Ok(Selection { scanner: self.scanner, ..selection })
    }

    /// Hides what linking finds in the files of callers and callees that were not asked about.
    fn focus_on_own_files(&self, selection: &mut Selection) {
        let read = || self.files_read_by_any(&selection.selected.works);
        selection.focus.get_or_insert_with(|| Focus { headers: BTreeSet::new(), others: read() });
    }

    fn include_folders(&self, works: &[Work]) -> BTreeSet<PathBuf> {
        let named = works.iter().flat_map(|work| work.job.flags()).filter_map(|flag| match flag {
            compile_db::Flag::Folder(compile_db::Search::User | compile_db::Search::Quote, folder) => Some(folder),
            _ => None,
        });
        named
            .collect::<BTreeSet<_>>()
            .into_iter()
            .map(|folder| self.scanner.real(folder.as_ref()).to_path_buf())
            .collect()
    }

    /// The jobs in which an edit of some files could do harm, whether the run selected them or not: both sides of every
    /// file of the database that may read one. The run's other jobs come second.
    pub(in crate::engine) fn for_trial(self, edited: &BTreeSet<PathBuf>) -> anyhow::Result<(Selection, Vec<Work>)> {
        let (project, overlay) = (self.project, &self.scanner.overlay);
        let is_affected = |work: &Work| self.may_read(work, |file| edited.contains(file));
        let mut others = project.select(&project.entries, overlay)?.works;
        others.retain(|work| !is_affected(work));

        let mut selected = project.select(project.entries.iter().chain(project.all_entries()), overlay)?;
        selected.works.extend(project.python_works(&project.python_files, overlay)?);
        let mut works: Vec<_> = std::mem::take(&mut selected.works).into_par_iter().filter(is_affected).collect();
        works.iter_mut().for_each(|work| work.covers = true);
        Cover::new(self.toolchain, &self.scanner).complete(&mut works, None);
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
    pub(in crate::engine) fn may_read(&self, work: &Work, wanted: impl Fn(&Path) -> bool) -> bool {
        self.scanner.may_read(&work.source, &work.command(self.toolchain), |file| wanted(&self.scanner.real(file)))
    }

    /// The real paths of the project's files that a job may read, or would if they were there.
    fn files_read(&self, work: &Work) -> FxHashSet<Arc<Path>> {
        let mut files = FxHashSet::default();
        self.scanner.may_read(&work.source, &work.command(self.toolchain), |file| {
            files.insert(self.scanner.real(file));
            false
        });
        files
    }

    fn files_read_by_any<'w>(&self, works: impl IntoParallelIterator<Item = &'w Work>) -> BTreeSet<PathBuf> {
        let files: FxHashSet<_> = works.into_par_iter().flat_map_iter(|work| self.files_read(work)).collect();
        files.into_iter().map(|file| file.to_path_buf()).collect()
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
        let mut focus = Focus { headers: BTreeSet::new(), others: self.files_read_by_any(&works) };
        let mut taken: BTreeSet<_> = works.iter().map(|work| work.source.clone()).collect();
        for guest in guests {
            let header = real(&guest.source);
            let includers = candidates.iter().zip(&read).filter(|(_, read)| read.contains(&*header));
            let mut includers: Vec<_> = includers.map(|(work, _)| work).collect();
            if includers.is_empty() {
                focus.others.extend(self.files_read(&guest).iter().map(|file| file.to_path_buf()));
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

    /// The jobs of the database that a selection leaves out.
    fn others_than(&self, works: &[Work]) -> anyhow::Result<Vec<Work>> {
        if !works.iter().any(|work| work.settings.analysis.symbols) {
            return Ok(Vec::new());
        }
        let own: BTreeSet<_> = works.iter().map(|work| &*work.source).collect();
        let entries = self.project.all_entries().filter(|entry| !own.contains(entry.file()));
        Ok(self.project.select(entries, &self.scanner.overlay)?.works)
    }

    /// Names the text of all the project's files that some jobs read. What the build generates may differ between machines.
    fn digest_of_sources(&self, works: &[Work], root: &Path) -> String {
        let is_generated = |file: &Path, work: &Work| {
            let build = self.scanner.real(work.job.directory());
            file.starts_with(&build) && !self.scanner.real(&work.source).starts_with(&build)
                || file
                    .ancestors()
                    .take_while(|folder| *folder != root)
                    .any(|folder| folder.join("CMakeCache.txt").exists())
        };
        let own_files = |work: &Work| {
            self.files_read(work)
                .into_iter()
                .filter(|file| file.starts_with(root) && !is_generated(file, work))
                .collect::<Vec<_>>()
        };
        let files: BTreeSet<_> = works.par_iter().flat_map_iter(own_files).collect();
        let texts =
            files.iter().filter_map(|file| Some((file.strip_prefix(root).ok()?, self.scanner.overlay.read(file)?)));
        // git may convert line ends.
        digest_of(
            &texts
                .map(|(name, text)| (name, digest(String::from_utf8_lossy(&text).replace('\r', ""))))
                .collect::<Vec<_>>(),
        )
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
            written: Vec::new(),
            relatives: Relatives::default(),
            folders: BTreeSet::new(),
        }
    }
}
