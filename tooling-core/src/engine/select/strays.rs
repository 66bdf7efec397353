//! The GPU code that no entry of the database reaches. It is checked with the command of its nearest neighbour.

use super::account::{GpuFile, gpu_files};
use super::{Selection, Selector};
use crate::base::files::real;
use crate::engine::project::folders::project_folder;
use crate::engine::run::Work;
use compile_db::{Database, Language};
use rayon::prelude::*;
use std::collections::BTreeSet;

/// The most files without an entry that one run checks. The kernels of the others are listed as undecided.
const MAX_STRAYS: usize = 64;

impl Selector<'_> {
    /// Adds the kernels that the text of the run's part of the project has, and jobs for the files that no other job reads.
    pub(super) fn add_account(&self, selection: &mut Selection) -> anyhow::Result<()> {
        let (project, input) = (self.project, self.project.input);
        if !selection.selected.works.iter().any(|work| work.settings.analysis.symbols) || project.resolver.exclusive {
            return Ok(());
        }
        let all_works = || selection.selected.works.par_iter().chain(&selection.relatives.others);
        let sources: Vec<_> = all_works().map(|work| real(&work.source)).collect();
        let named: Vec<_> = input.paths.iter().map(|path| real(path.as_ref())).collect();
        let mut folders: Vec<_> = named.iter().filter(|path| path.is_dir()).cloned().collect();
        if input.paths.is_empty() && !input.has_command {
            let database = project.database_files().next();
            folders.extend(project_folder(
                &sources,
                database.as_ref().and_then(|file| file.parent()).unwrap_or(&input.start()),
            ));
        }
        let mut files: Vec<_> =
            named.iter().filter(|path| path.is_file()).filter_map(|file| GpuFile::read(file, &self.scanner)).collect();
        for folder in folders {
            let (found, is_cut) = gpu_files(&folder, &self.scanner);
            selection.notices.extend(
                is_cut.then(|| format!("{} has too many files to search all of it for kernels", folder.display())),
            );
            files.extend(found);
        }
        let is_shown = |file: &GpuFile| {
            let is_source = Language::of_source(&file.path).is_some();
            project.resolver.for_file(&file.path).is_ok_and(|settings| {
                !settings.excludes(&file.path) && (is_source || settings.shows_header(&file.path))
            })
        };
        files.retain(is_shown);
        let listed: BTreeSet<_> = project.all_entries().map(|entry| real(entry.file())).chain(sources).collect();
        let mut strays: BTreeSet<_> =
            files.iter().map(|file| &file.path).filter(|file| !listed.contains(*file)).collect();
        if !strays.is_empty() && !input.has_command {
            let read = self.files_read_by_any(all_works());
            strays.retain(|file| !read.contains(*file));
            let (sources, headers): (Vec<_>, Vec<_>) =
                strays.into_iter().partition(|file| Language::of_source(file).is_some());
            let mut works = self.borrowing(&sources[..sources.len().min(MAX_STRAYS)])?;
            let read = self.files_read_by_any(&works);
            let headers: Vec<_> = headers
                .into_iter()
                .filter(|file| !read.contains(*file))
                .take(MAX_STRAYS.saturating_sub(sources.len()))
                .collect();
            works.extend(self.borrowing(&headers)?);
            selection.selected.works.extend(works);
        }
        selection.written = files.into_iter().flat_map(|file| file.kernels).collect();
        Ok(())
    }

    /// Jobs with borrowed commands. The build does not make these files, so it is no error if one does not compile.
    pub(super) fn borrowing(&self, files: &[&std::path::PathBuf]) -> anyhow::Result<Vec<Work>> {
        let database: Database = self.project.all_entries().take_while(|_| !files.is_empty()).cloned().collect();
        let entries: Vec<_> = files.iter().filter_map(|file| database.borrow_for(file)).collect();
        let mut works = self.project.select(&entries, &self.scanner.overlay)?.works;
        works.iter_mut().for_each(|work| work.is_stray = true);
        Ok(works)
    }
}
