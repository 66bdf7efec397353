//! What the audit did not see.

use crate::audit::common::overlap;
use crate::audit::facts::Facts;
use crate::audit::source::Source;
use regex::bytes::Regex;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::LazyLock;
use tooling_core::{KernelRecord, Location, Report, Status};

#[derive(Serialize)]
pub(in crate::audit) struct Coverage {
    pub(in crate::audit) complete: bool,
    pub(in crate::audit) gaps: Vec<Gap>,
}

#[derive(Serialize)]
pub(in crate::audit) struct Gap {
    pub(in crate::audit) kind: &'static str,
    /// The line is 0 where the gap is a whole file.
    #[serde(flatten)]
    pub(in crate::audit) location: Location,
    /// The lines of code in an `#if` region.
    pub(in crate::audit) lines: Option<usize>,
    pub(in crate::audit) detail: String,
    /// Those that its text defines.
    #[serde(skip)]
    pub(in crate::audit) kernels: Vec<KernelRecord>,
}

/// The start of a kernel's definition, up to its body.
static KERNEL_HEAD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"__global__[^;{}]*?\b([A-Za-z]\w*)\s*\([^;{}]*\)\s*\{").expect("the pattern is valid")
});

/// The kernels that some lines define, as far as their text shows.
fn kernels_in(file: &Path, source: &Source, lines: RangeInclusive<u32>, reason: &str) -> Vec<KernelRecord> {
    let (start, text) = source.bytes_of(lines).unwrap_or_default();
    let record = |name: regex::bytes::Match<'_>| KernelRecord {
        name: String::from_utf8_lossy(name.as_bytes()).into_owned(),
        location: Location::new(file, source.line_at(start + name.start()), 0),
        unseen: Some(reason.to_owned()),
        ..KernelRecord::default()
    };
    KERNEL_HEAD.captures_iter(text).filter_map(|head| head.get(1)).map(record).collect()
}

impl Gap {
    fn whole(kind: &'static str, file: &Path, detail: String) -> Self {
        Self { kind, location: Location::new(file, 0, 0), lines: None, detail, kernels: Vec::new() }
    }

    /// A file of which nothing was seen.
    fn unread(kind: &'static str, file: &Path, detail: String) -> Self {
        let reason = format!("its file was not analysed: {detail}");
        let kernels = Source::read(file).map(|source| kernels_in(file, &source, 1..=source.line_count(), &reason));
        Self { kernels: kernels.unwrap_or_default(), ..Self::whole(kind, file, detail) }
    }
}

impl Coverage {
    pub(super) fn of(report: &Report, facts: &Facts) -> Self {
        let mut gaps = Vec::new();
        for job in &report.jobs {
            let kind = match job.status {
                Status::Ok => continue,
                Status::Errors => "job with compile errors",
                Status::Skipped => "skipped file",
                _ => "job not analysed",
            };
            let reason = job.reason.as_deref().unwrap_or("code near the errors may be missing");
            gaps.push(Gap::unread(kind, &job.file, format!("{} ({}): {reason}", job.status, job.target)));
        }
        // Code that no job saw has a gap of its own below.
        let unseen: BTreeSet<_> = report.kernels().into_iter().filter_map(|kernel| kernel.unseen).collect();
        gaps.extend(
            report
                .incomplete
                .iter()
                .filter(|function| !function.was_searched() && !unseen.contains(&function.reason))
                .map(|function| Gap {
                    kind: "function not fully analysed",
                    location: function.location.clone(),
                    lines: None,
                    detail: format!("{}: {}", function.function, function.reason),
                    kernels: Vec::new(),
                }),
        );
        let mut readings: BTreeMap<&Path, Vec<_>> = BTreeMap::new();
        facts.readings.iter().for_each(|reading| readings.entry(&reading.file).or_default().push(&reading.skipped[..]));
        if let Some(tree) = &facts.tree {
            let has_job = |file: &Path| report.jobs.iter().any(|job| job.file == file);
            for file in
                tree.without_entry.iter().filter(|file| !readings.contains_key(file.as_path()) && !has_job(file))
            {
                gaps.push(Gap::unread(
                    "GPU source not compiled",
                    file,
                    "no selected entry compiles or includes it".to_owned(),
                ));
            }
            if tree.is_partial {
                gaps.push(Gap::whole(
                    "folder not fully searched",
                    &tree.root,
                    "it is too large, or partly unreadable".to_owned(),
                ));
            }
        }
        for (file, skipped) in readings {
            gaps.extend(unseen_regions(file, &overlap(&skipped.concat(), skipped.len())));
        }
        Self { complete: gaps.is_empty() && !report.jobs.is_empty(), gaps }
    }
}

/// The regions that hold code. One of only comments and directives hides nothing that the audit lists.
fn unseen_regions(file: &Path, runs: &[(u32, u32)]) -> Vec<Gap> {
    let source = if runs.is_empty() { None } else { Source::read(file) };
    let is_code =
        |text: &str| !text.is_empty() && !["#", "//", "/*", "* ", "*/"].iter().any(|start| text.starts_with(start));
    let region = |&(first, last): &(u32, u32)| {
        let directive = first.saturating_sub(1);
        // Without the source, as after a merge on another machine, every line counts.
        let (lines, detail) =
            source.as_ref().map_or((last.saturating_sub(directive) as usize, String::new()), |source| {
                let texts = (first..=last).map_while(|line| source.line(line));
                (
                    texts.filter(|text| is_code(text.trim())).count(),
                    source.line(directive).unwrap_or_default().trim().to_owned(),
                )
            });
        let location = Location::new(file, directive, 1);
        let reason = format!("every selected job skipped the code under `{detail}`");
        let kernels = source.iter().flat_map(|source| kernels_in(file, source, first..=last, &reason)).collect();
        (lines > 0).then_some(Gap { kind: "#if region not seen", location, lines: Some(lines), detail, kernels })
    };
    runs.iter().filter_map(region).collect()
}
