//! The summary for a terminal.

use super::{printable, summary};
use crate::audit::facts::Obstacle;
use crate::audit::join::Audit;
use std::io::{self, Write};
use tooling_core::{Location, Report};

const BOLD: &str = "\x1b[1m";
const RESET: &str = "\x1b[0m";
/// The most entries that are shown of a list.
const MAX_LISTED: usize = 10;

pub(in crate::audit) fn text(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let audit = Audit::of(report);
    writeln!(out, "{BOLD}Audit of {}{RESET}", printable(&audit.root.to_string_lossy()))?;
    writeln!(out, "{}", summary::verdict(&audit))?;
    for section in summary::of(&audit) {
        writeln!(out, "\n{BOLD}{}: {}{RESET} ({})", section.title, section.total, section.remark)?;
        if !section.bars.is_empty() {
            writeln!(out, "  {}:", section.caption)?;
        }
        for bar in &section.bars {
            writeln!(out, "  {:>8}  {}", bar.value, printable(&bar.label))?;
        }
        if section.more > 0 {
            writeln!(out, "  {:>8}  and {} more", "", section.more)?;
        }
        for (heading, entries) in lists(&audit, section.table).iter().filter(|(_, entries)| !entries.is_empty()) {
            writeln!(out, "  {heading}:")?;
            for entry in entries.iter().take(MAX_LISTED) {
                writeln!(out, "    {}", printable(entry))?;
            }
            if entries.len() > MAX_LISTED {
                writeln!(out, "    and {} more", entries.len() - MAX_LISTED)?;
            }
        }
    }
    writeln!(out, "\n--format html, json or csv lists everything.")
}

/// The entries of a table that most need a look.
fn lists(audit: &Audit<'_>, table: &str) -> Vec<(&'static str, Vec<String>)> {
    let at = |location: &Location, text: &str| match location.line {
        0 => format!("{}: {text}", audit.short_path(&location.file)),
        line => format!("{}:{line}: {text}", audit.short_path(&location.file)),
    };
    match table {
        "kernels" => {
            let unused = audit.kernels.iter().filter(|kernel| kernel.is_unused());
            vec![("Never launched", unused.map(|kernel| at(&kernel.location, &kernel.name)).collect())]
        }
        "launches" => {
            let unknown = audit.launches.iter().filter(|launch| launch.kernel.is_none() && !launch.in_wrapper);
            vec![("Of an unknown kernel", unknown.map(|launch| at(&launch.location, &launch.expression)).collect())]
        }
        "portability" => {
            let entry = |it: &Obstacle| at(&it.location, &format!("{}: {}", it.kind, it.detail));
            let kinds = audit.portability.chunk_by(|a, b| a.kind == b.kind);
            vec![("The first of each kind", kinds.map(|same| entry(&same[0])).collect())]
        }
        "build" => {
            let groups = audit.build.groups.iter().map(|group| {
                let setup = &group.setup;
                let words = [&setup.compiler].into_iter().chain(&setup.architectures).chain(&setup.flags);
                format!("{} {}: {}", group.files.len(), setup.language, words.cloned().collect::<Vec<_>>().join(" "))
            });
            let odd = audit.build.odd_ones_out.iter().map(|(file, differences)| {
                at(&Location::new(file, 0, 0), &differences.iter().cloned().collect::<Vec<_>>().join(", "))
            });
            vec![("Files by command", groups.collect()), ("Odd ones out", odd.collect())]
        }
        "coverage" => {
            let mut gaps: Vec<_> = audit.coverage.gaps.iter().collect();
            gaps.sort_by_key(|gap| std::cmp::Reverse(gap.lines.unwrap_or(usize::MAX)));
            vec![("Largest", gaps.iter().map(|gap| at(&gap.location, &gap.detail)).collect())]
        }
        "findings" => {
            let mut findings: Vec<_> = audit.report.findings.iter().collect();
            findings.sort_by_key(|it| (std::cmp::Reverse(it.severity), audit.opt_in_checks.contains(&*it.check)));
            vec![(
                "First",
                findings.iter().map(|it| at(&it.location, &format!("{} [{}]", it.message, it.check))).collect(),
            )]
        }
        _ => Vec::new(),
    }
}
