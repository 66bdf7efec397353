//! Prefixes on disk, and whether one is still good for a job.

use super::early::{DirectiveNames, Early};
use super::{Assumption, Candidate, Covered, Head, Item};
use crate::base::files::{digest, digest_of, matching};
use crate::base::memo::Memo;
use crate::engine::cache::{Cache, SharedPart};
use crate::engine::toolchain::ClangCommand;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

#[derive(Serialize, Deserialize)]
struct Record {
    parent: Option<String>,
    items: Vec<Item>,
    /// The flags and checks of a prefix that holds the project's headers.
    exact: Option<String>,
    part: String,
    folders: Vec<PathBuf>,
    /// Covers all that clang itself validates, and the headers that could shadow the ones it read.
    stamp: String,
}

/// A precompiled prefix that is up to date.
pub(crate) struct Prefix {
    pub(crate) name: String,
    pub(crate) pch: PathBuf,
    pub(crate) parent: Option<Arc<Prefix>>,
    pub(crate) part: Arc<SharedPart>,
    /// The headers that it adds to its parent's.
    items: Vec<Item>,
    exact: Option<String>,
    system_text: OnceLock<Vec<u8>>,
    directive_names: OnceLock<DirectiveNames>,
    assumptions: Memo<Assumption, bool>,
}

impl Prefix {
    pub(crate) fn is_exact(&self) -> bool {
        self.exact.is_some()
    }

    /// This prefix and those that it is chained on.
    pub(crate) fn chain(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |prefix| prefix.parent.as_deref())
    }

    /// The headers of the whole chain, in the order in which they are read.
    pub(crate) fn all_items(&self) -> Vec<Item> {
        let earlier = self.parent.as_ref().map(|parent| parent.all_items()).unwrap_or_default();
        [&earlier[..], &self.items].concat()
    }

    /// Whether what the job has and the prefix was built without would have changed nothing in its system headers.
    pub(crate) fn suits(&self, command: &ClangCommand, covered: &Covered, cache: &Cache) -> bool {
        // The flags of an exact prefix were tried on its ancestors when it was built, but folders can gain files.
        let own_macros = if self.is_exact() { &[] } else { command.own_macros.as_slice() };
        let of_flags: Vec<_> = own_macros.iter().cloned().map(Assumption::NeverMentioned).collect();
        self.chain().all(|prefix| {
            let is_shadowed = |folder| prefix.part.part.inputs.is_shadowed_by(folder, &cache.disk);
            of_flags.iter().chain(&covered.assumptions).all(|assumption| prefix.bears_out(assumption, command))
                && covered.early.iter().all(|early| prefix.may_precede(early, command))
                && (prefix.is_exact() || !command.own_folders(false).any(is_shadowed))
        })
    }

    /// The system headers that it reads and its parent does not.
    fn system_texts(&self, command: &ClangCommand) -> impl Iterator<Item = Vec<u8>> {
        let files = self.part.part.inputs.files.iter().map(|(path, _)| path);
        let files = files.filter(move |path| !self.is_exact() || command.is_system_file(path));
        files.map(|path| std::fs::read(path).unwrap_or_default())
    }

    fn may_precede(&self, early: &Early, command: &ClangCommand) -> bool {
        let read = || {
            let mut names = DirectiveNames::default();
            self.system_texts(command).for_each(|text| names.add(&text));
            names
        };
        !self.items.contains(&early.item) || self.directive_names.get_or_init(read).may_precede(early)
    }

    fn bears_out(&self, assumption: &Assumption, command: &ClangCommand) -> bool {
        self.assumptions.get(assumption, || {
            let text = self.system_text.get_or_init(|| self.system_texts(command).collect::<Vec<_>>().join(&b'\n'));
            let (Assumption::NeverMentioned(name) | Assumption::NeverDefined(name)) = assumption;
            let is_in_word = |byte: Option<&u8>| byte.is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b'_');
            let mut mentions = memchr::memmem::find_iter(text, name)
                .filter(|at| !is_in_word(text[..*at].last()) && !is_in_word(text.get(at + name.len())));
            match assumption {
                Assumption::NeverMentioned(_) => mentions.next().is_none(),
                Assumption::NeverDefined(_) => !mentions.any(|at| text[..at].trim_ascii_end().ends_with(b"define")),
            }
        })
    }

    fn new(name: String, pch: PathBuf, parent: Option<Arc<Self>>, part: Arc<SharedPart>, record: &Record) -> Arc<Self> {
        let (items, exact) = (record.items.clone(), record.exact.clone());
        Arc::new(Self {
            name,
            pch,
            parent,
            part,
            items,
            exact,
            system_text: OnceLock::new(),
            directive_names: OnceLock::new(),
            assumptions: Memo::default(),
        })
    }
}

struct Stored {
    name: String,
    record: Record,
    checked: OnceLock<Option<Arc<Prefix>>>,
}

/// The prefixes that have been found good, by their names, with what has been read of their headers.
pub(crate) type Opened = Memo<String, Arc<Prefix>>;

pub(crate) struct Store<'c> {
    cache: &'c Cache,
    opened: &'c Opened,
    groups: Memo<String, Arc<Vec<Stored>>>,
}

impl<'c> Store<'c> {
    pub(crate) fn new(cache: &'c Cache, opened: &'c Opened) -> Self {
        Self { cache, opened, groups: Memo::default() }
    }

    fn folder(&self, group: &str) -> PathBuf {
        self.cache.folder("prefixes").join(group)
    }

    /// The chain of stored prefixes that covers most of a job's head, each with what is left of the head after it.
    pub(crate) fn best_for(&self, job: &Candidate) -> Vec<(Arc<Prefix>, Head)> {
        let stored = self.groups.get(&job.group, || {
            let read = |path: PathBuf| {
                Some(Stored {
                    name: path.file_stem()?.to_str()?.to_owned(),
                    record: self.cache.read(&path)?,
                    checked: OnceLock::new(),
                })
            };
            Arc::new(matching(&self.folder(&job.group), "*.json").into_iter().filter_map(read).collect())
        });
        self.best_below(None, &job.head, job, &stored).1
    }

    fn best_below(
        &self,
        parent: Option<&Arc<Prefix>>,
        head: &Head,
        job: &Candidate,
        stored: &[Stored],
    ) -> (u32, Vec<(Arc<Prefix>, Head)>) {
        let fits = |candidate: &&Stored| {
            candidate.record.parent.as_ref() == parent.map(|parent| &parent.name)
                && candidate.record.exact.as_ref().is_none_or(|exact| *exact == job.exact)
        };
        let chains = stored.iter().filter(fits).filter_map(|candidate| {
            let mut head = head.clone();
            let cost: u32 = candidate.record.items.iter().map(|item| head.take(item)).sum::<Option<_>>()?;
            let prefix = candidate.checked.get_or_init(|| self.check(candidate, parent, job)).clone()?;
            let (below, mut chain) = self.best_below(Some(&prefix), &head, job, stored);
            chain.insert(0, (prefix, head));
            Some((cost + below + 1, chain))
        });
        chains.max_by_key(|(cost, _)| *cost).unwrap_or_default()
    }

    fn check(
        &self,
        Stored { name, record, .. }: &Stored,
        parent: Option<&Arc<Prefix>>,
        job: &Candidate,
    ) -> Option<Arc<Prefix>> {
        let pch = self.folder(&job.group).join(name).with_extension("pch");
        // The session forgets what it has opened when files change.
        if let Some(known) = self.opened.peek(name).filter(|_| pch.exists()) {
            return Some(known);
        }
        let part = self
            .cache
            .shared_part(&record.part, &job.roots)
            .filter(|part| self.stamp(&pch, part, &record.folders).as_ref() == Some(&record.stamp));
        let Some(part) = part else {
            // Another run may still be using the prefix itself, which eviction removes in time.
            let _ = std::fs::remove_file(pch.with_extension("json"));
            return None;
        };
        Cache::mark_used(&pch);
        Some(self.opened.get(name, || Prefix::new(name.clone(), pch, parent.cloned(), part, record)))
    }

    fn stamp(&self, pch: &Path, part: &SharedPart, folders: &[PathBuf]) -> Option<String> {
        let files = part.part.inputs.files.iter().map(|(path, _)| path.clone()).chain([pch.with_extension("h")]);
        let times = files.map(|path| std::fs::metadata(path).ok()?.modified().ok()).collect::<Option<Vec<_>>>()?;
        let present: Vec<_> = folders.iter().map(|folder| part.present_in(folder, &self.cache.disk)).collect();
        let contents = if self.cache.persists { Some(self.cache.disk.hash(pch)?) } else { None };
        Some(digest_of(&(times, present, contents)))
    }

    /// Writes the source of a new prefix under a name of its own, so that no other run's prefix is replaced.
    pub(crate) fn create_source(&self, group: &str, items: &[Item]) -> std::io::Result<PathBuf> {
        std::fs::create_dir_all(self.folder(group))?;
        let source =
            tempfile::Builder::new().prefix("p").suffix(".h").rand_bytes(12).tempfile_in(self.folder(group))?;
        std::fs::write(&source, items.iter().map(Item::directive).collect::<String>())?;
        Ok(source.keep()?.1)
    }

    /// Removes a prefix that could not be built, with whatever clang had written of it under a temporary name.
    pub(crate) fn discard(source: &Path) {
        let (Some(folder), Some(name)) = (source.parent(), source.file_stem()) else { return };
        matching(folder, &format!("{}*", name.display())).into_iter().for_each(|file| drop(std::fs::remove_file(file)));
    }

    /// Records a prefix that was saved beside `source`.
    pub(crate) fn add(
        &self,
        source: &Path,
        parent: Option<Arc<Prefix>>,
        items: &[Item],
        exact: Option<String>,
        part: Arc<SharedPart>,
        folders: Vec<PathBuf>,
    ) -> Option<Arc<Prefix>> {
        let pch = source.with_extension("pch");
        let record = Record {
            parent: parent.as_ref().map(|parent| parent.name.clone()),
            items: items.to_vec(),
            exact,
            part: part.id.clone(),
            stamp: self.stamp(&pch, &part, &folders)?,
            folders,
        };
        if self.cache.persists {
            self.cache.write(&source.with_extension("json"), &record);
        }
        let name = source.file_stem().map_or_else(|| digest(""), |stem| stem.to_string_lossy().into_owned());
        Some(Prefix::new(name, pch, parent, part, &record))
    }
}
