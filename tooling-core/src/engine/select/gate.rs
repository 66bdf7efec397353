//! Narrowing a run to the jobs that a change can affect.

use super::change::{self, Change, Side};
use super::{Selection, Selector};
use crate::base::files::real;
use crate::engine::run::Work;
use crate::engine::scan::Scanner;
use crate::report::output::count;
use rayon::prelude::*;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

pub(crate) struct Compared {
    pub(crate) change: Change,
    pub(crate) unaffected: Vec<Work>,
    /// The sources of the affected jobs whose old side is not known.
    without_past: BTreeSet<PathBuf>,
    /// The jobs of the sources that the change deletes.
    pub(crate) deleted: Vec<Work>,
}

impl Compared {
    /// Some jobs as they were at the revision, as far as that is known.
    pub(crate) fn old_works(&self, works: &[Work]) -> Vec<Work> {
        let as_it_was = |work: &Work| {
            let now = real(&work.source);
            let was = self.change.old_path(&now).filter(|_| !self.without_past.contains(&work.source))?;
            Some(if was == now { work.clone() } else { Work { source: was.to_owned(), ..work.clone() } })
        };
        works.iter().filter_map(as_it_was).collect()
    }
}

impl Selector<'_> {
    /// The revision that the run is compared with, if any.
    pub(super) fn revision(&self, folder: &Path) -> anyhow::Result<Option<(String, Side)>> {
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

    pub(super) fn keep_changed(
        &mut self,
        selection: &mut Selection,
        revision: &str,
        side: Side,
        folder: &Path,
    ) -> anyhow::Result<()> {
        let mut works = std::mem::take(&mut selection.selected.works);
        let read = self.files_read_by_any(&works);
        let change = Change::since(revision, side, folder, read, !self.project.is_guessed)?;
        self.scanner = Scanner::new(change.before.clone());
        let deleted: Vec<_> = change.deleted_sources().collect();
        let mut deleted = self.borrowing(&deleted)?;
        self.scanner = Scanner::new(change.after.clone());
        works.retain(|work| !change.is_unstaged(&real(&work.source)));
        deleted.retain(|_| !works.is_empty());

        let has_no_past =
            |work: &&Work| change.has_unknown_past(&work.source, &work.command(self.toolchain), &self.scanner);
        let without_past: BTreeSet<_> = works.par_iter().filter(has_no_past).map(|work| work.source.clone()).collect();
        if !without_past.is_empty() {
            let files = count(without_past.len(), "file");
            selection.notices.insert(format!(
                "a change of the build, a link or a submodule may affect {files}, so all findings there count as new"
            ));
        } else if change.has_build_files() {
            selection.notices.insert(
                "the build's files have changed, and are taken to have left each job's flags as they were".to_owned(),
            );
        }
        let is_affected = |work: &Work| {
            let is_in_library = |file: &Path| {
                work.command(self.toolchain).libraries.iter().any(|folder| file.starts_with(self.scanner.real(folder)))
            };
            without_past.contains(&work.source)
                || change.files().next().is_some() && self.may_read(work, |file| change.touches(file))
                || change.files().any(is_in_library)
        };
        let (affected, unaffected): (Vec<_>, Vec<_>) = works.into_par_iter().partition(is_affected);
        selection.named = Some(affected.iter().map(|work| real(&work.source)).collect());
        selection.written.retain(|kernel| change.touches(&kernel.location.file));
        selection.selected.works = affected;
        selection.compared = Some(Compared { change, unaffected, without_past, deleted });
        Ok(())
    }
}
