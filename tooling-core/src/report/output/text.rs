//! Findings for people: clang's first line, then the source. Colours are stripped later if they are not wanted.

use crate::base::location::Location;
use crate::base::sources::Sources;
use crate::check::finding::Severity;
use crate::{Report, Status};
use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use std::collections::BTreeMap;
use std::io::{self, Write};

const BOLD: &str = "\x1b[1m";
const RESET: &str = "\x1b[0m";

pub(super) fn drives_terminal(c: char) -> bool {
    c.is_control() && c != '\t' || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The text with control characters and direction overrides made visible, so that source cannot drive a terminal.
pub(crate) fn printable(text: &str) -> String {
    text.chars().flat_map(|c| if drives_terminal(c) { c.escape_unicode().collect() } else { vec![c] }).collect()
}

fn snippet(location: &Location, level: Level<'static>, sources: &mut Sources) -> String {
    let line = sources.get(&location.file).line(location.line);
    let (before, rest) = line.split_at((location.column as usize).saturating_sub(1).min(line.len()));
    let [before, rest] = [before, rest].map(|bytes| printable(&String::from_utf8_lossy(bytes)));
    let word = rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len());
    let (text, start) = (format!("{before}{rest}"), before.len());
    if text.trim().is_empty() {
        return String::new();
    }
    let source = Snippet::source(&text)
        .line_start(location.line as usize)
        .annotation(AnnotationKind::Primary.span(start..start + word));
    let rendered = Renderer::styled().render(&[Group::with_level(level).element(source)]);
    rendered.lines().skip(1).flat_map(|line| [line, "\n"]).collect()
}

pub(crate) fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let mut sources = Sources::default();
    for finding in &report.findings {
        let (colour, level) = if finding.severity == Severity::Error {
            ("\x1b[1;31m", Level::ERROR)
        } else {
            ("\x1b[1;33m", Level::WARNING)
        };
        let (place, message) =
            (printable(&finding.location.to_string()), printable(&format!("{} [{}]", finding.message, finding.check)));
        writeln!(out, "{BOLD}{place}: {colour}{}:{RESET}{BOLD} {message}{RESET}", finding.severity)?;
        write!(out, "{}", snippet(&finding.location, level, &mut sources))?;
        for note in &finding.notes {
            writeln!(
                out,
                "{BOLD}{}: \x1b[1;36mnote:{RESET} {}",
                printable(&note.location.to_string()),
                printable(&note.message)
            )?;
            if note.location != finding.location {
                write!(out, "{}", snippet(&note.location, Level::NOTE, &mut sources))?;
            }
        }
    }
    Ok(())
}

pub(crate) fn count(number: usize, noun: &str) -> String {
    let plural = if noun.ends_with('x') { "es" } else { "s" };
    format!("{number} {noun}{}", if number == 1 { "" } else { plural })
}

/// What was not analysed and why, then the totals.
pub(crate) fn summary(report: &Report, quiet: bool) -> Vec<String> {
    let failures = report.jobs.iter().filter(|job| job.status.is_failure());
    let mut lines: Vec<_> = failures
        .map(|job| {
            format!(
                "{}: {} ({}): {}",
                printable(&job.file.to_string_lossy()),
                job.status,
                job.target,
                job.reason.as_deref().unwrap_or_default()
            )
        })
        .collect();
    if quiet {
        return lines;
    }
    let borrowed = report.jobs.iter().filter_map(|job| Some((&job.file, job.borrowed_from.as_ref()?)));
    lines.extend(borrowed.map(|(file, donor)| {
        format!("note: {} has no entry, and borrows the command of {}", file.display(), donor.display())
    }));
    let mut skipped: BTreeMap<&str, usize> = BTreeMap::new();
    for job in report.jobs.iter().filter(|job| job.status == Status::Skipped) {
        *skipped.entry(job.reason.as_deref().unwrap_or_default()).or_default() += 1;
    }
    lines.extend(skipped.iter().map(|(reason, files)| format!("note: {} skipped: {reason}", count(*files, "file"))));
    if let Some(first) = report.incomplete.first() {
        let functions = count(report.incomplete.len(), "function");
        lines.push(format!(
            "note: {functions} not fully analysed, such as '{}' at {}; --format json lists them",
            first.function, first.location
        ));
    }
    lines.extend(report.notices.iter().map(|notice| format!("note: {notice}")));
    let jobs = |wanted: &dyn Fn(&crate::JobReport) -> bool| report.jobs.iter().filter(|job| wanted(job)).count();
    let details = [
        (jobs(&|job| job.cached), "cached"),
        (jobs(&|job| job.status == Status::Errors), "with compile errors"),
        (jobs(&|job| job.status.is_failure()), "NOT analysed"),
    ];
    let details: String =
        details.iter().filter(|(number, _)| *number > 0).map(|(number, what)| format!(", {number} {what}")).collect();
    let errors = report.findings.iter().filter(|finding| finding.severity == Severity::Error).count();
    let total = count(jobs(&|job| job.status != Status::Skipped), "job");
    lines.push(format!(
        "{total}{details}: {}, {}",
        count(report.findings.len() - errors, "warning"),
        count(errors, "error")
    ));
    lines
}

/// The number of findings of each check, most first.
pub(crate) fn statistics(report: &Report) -> Vec<String> {
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    report.findings.iter().for_each(|finding| *counts.entry(&finding.check).or_default() += 1);
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|(_, number)| std::cmp::Reverse(*number));
    counts.iter().map(|(check, number)| format!("{number:>7}  {check}")).collect()
}
