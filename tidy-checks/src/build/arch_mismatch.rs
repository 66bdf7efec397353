use super::{names, start_of};
use compile_db::{Arch, Job};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use tooling_core::{Check, Class, Context, Meta};

pub(crate) struct ArchMismatch;

/// What stands for the library or program that a job belongs to: the folder that CMake or Meson gives its objects,
/// or else the folder of the object itself.
fn target_of(job: &Job) -> PathBuf {
    let output = job.output().unwrap_or_else(|| job.directory().join("a.o"));
    let own_folder = output
        .ancestors()
        .find(|folder| folder.extension().is_some_and(|extension| extension == "dir" || extension == "p"));
    own_folder.or(output.parent()).map(Path::to_owned).unwrap_or_default()
}

impl Check for ArchMismatch {
    fn meta(&self) -> Meta {
        Meta::new("build-arch-mismatch", include_str!("arch_mismatch.md")).class(Class::Portability)
    }

    fn visit_jobs(&self, jobs: &[Job], cx: &mut Context<'_>) {
        let mut targets: BTreeMap<_, BTreeMap<Vec<Arch>, Vec<&Job>>> = BTreeMap::new();
        for job in jobs.iter().filter(|job| job.is_relocatable() && job.language().is_gpu() && job.arch().is_none()) {
            let mut archs = job.all_archs().to_vec();
            archs.sort();
            targets.entry((target_of(job), job.language().name())).or_default().entry(archs).or_default().push(job);
        }
        for sets in targets.values() {
            let Some((usual, others)) = sets.iter().max_by_key(|(archs, jobs)| (jobs.len(), archs.len())) else {
                continue;
            };
            let odd = sets
                .iter()
                .filter(|(archs, _)| *archs != usual)
                .flat_map(|(archs, jobs)| jobs.iter().map(move |job| (archs, job)));
            // One file that is built for each set in turn is meant for separate programs.
            for (archs, job) in odd.filter(|(_, job)| others.iter().all(|other| other.file() != job.file())) {
                let message = format!(
                    "relocatable device code is built for {} here, but for {} in other files of the target; they link only where both exist",
                    names(archs),
                    names(usual)
                );
                cx.report_at(start_of(job), message)
                    .note(start_of(others[0]), format!("built for {}", names(usual)))
                    .targets
                    .push(job.target());
            }
        }
    }
}
