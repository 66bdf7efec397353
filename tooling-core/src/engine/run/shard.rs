//! Splitting a run across machines, and joining the reports again.

use super::{Collected, Work};
use crate::base::files::digest_of;
use crate::engine::prefix::{Head, Scanner};
use crate::engine::toolchain::Toolchain;
use crate::report::{Report, VERSION};
use anyhow::{Context as _, bail, ensure};
use std::path::PathBuf;

/// The works of shard `index` of `count`, counted from 1, and a name for the whole run.
///
/// Sorting by flags and leading headers puts jobs that share a prefix side by side, and each shard takes an equal run.
pub(crate) fn take_shard(
    mut works: Vec<Work>,
    index: usize,
    count: usize,
    toolchain: &Toolchain,
    scanner: &Scanner,
) -> (Vec<Work>, String) {
    works.sort_by_cached_key(|work| {
        let headers = Head::of(work.job.file(), &toolchain.command(&work.job), scanner, true, true).items();
        (work.job.target_arguments(None), headers, work.job.file().to_owned(), work.job.arguments())
    });
    let run = digest_of(
        &works
            .iter()
            .map(|work| {
                (
                    work.job.file().file_name().map(|name| name.to_string_lossy()),
                    work.job.target(),
                    &work.settings.enabled,
                )
            })
            .collect::<Vec<_>>(),
    );
    let boundary = |shard: usize| (shard as u128 * works.len() as u128).div_ceil(count as u128) as usize;
    let (start, end) = (boundary(index - 1), boundary(index));
    (works.drain(start..end).collect(), run)
}

/// Reads JSON reports into one result, and returns the subcommand that made them if they are shards.
pub(crate) fn merge_reports(paths: &[PathBuf]) -> anyhow::Result<(Collected, Option<String>)> {
    let mut collected = Collected::default();
    let mut shards = Vec::new();
    for path in paths {
        let read = || {
            let report: Report = serde_json::from_str(&compile_db::read_text(path, 4096)?)?;
            ensure!(report.version <= VERSION, "it has version {}, from a later release", report.version);
            Ok(report)
        };
        let report = read().with_context(|| format!("'{}' is not a JSON report", path.display()))?;
        collected.jobs.extend(report.jobs);
        collected.incomplete.extend(report.incomplete);
        collected.notices.extend(report.notices);
        report.findings.into_iter().for_each(|finding| collected.findings.add(finding));
        shards.extend(report.shard.map(|shard| (shard, path)));
    }
    let Some((first, first_path)) = shards.first().cloned() else { return Ok((collected, None)) };
    ensure!(shards.len() == paths.len(), "'{}' is a shard, but not all the other reports are", first_path.display());
    shards.sort_by_key(|(shard, _)| shard.index);
    if let Some((_, path)) = shards
        .iter()
        .find(|(shard, _)| (shard.count, &shard.run, &shard.command) != (first.count, &first.run, &first.command))
    {
        bail!("'{}' and '{}' are shards of different runs", first_path.display(), path.display());
    }
    if let Some(pair) = shards.windows(2).find(|pair| pair[0].0.index == pair[1].0.index) {
        bail!(
            "shard {}/{} is repeated: '{}' and '{}'",
            pair[0].0.index,
            first.count,
            pair[0].1.display(),
            pair[1].1.display()
        );
    }
    if let Some(missing) =
        (1..=first.count).find(|index| shards.get(index - 1).is_none_or(|(shard, _)| shard.index != *index))
    {
        bail!("shard {missing}/{} is missing", first.count);
    }
    collected.facts.extend(shards.into_iter().flat_map(|(shard, _)| shard.facts));
    Ok((collected, Some(first.command)))
}
