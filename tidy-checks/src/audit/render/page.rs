//! One self-contained web page. Its script builds all that is shown from embedded JSON, and only ever as text.

use super::tables::{self, Cell};
use super::{printable, summary};
use crate::audit::join::Audit;
use crate::audit::source::Source;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::path::Path;
use tooling_core::Report;

/// The lines that a snippet shows before and after its own.
const CONTEXT: (u32, u32) = (2, 6);

#[derive(Serialize)]
struct Page<'p> {
    title: String,
    root: String,
    complete: bool,
    verdict: String,
    notices: &'p [String],
    context: (u32, u32),
    sections: Vec<summary::Section>,
    tables: Vec<Table<'p>>,
    files: Vec<File>,
}

#[derive(Serialize)]
struct Table<'p> {
    id: &'p str,
    title: &'p str,
    columns: &'p [&'p str],
    rows: Vec<Row<'p>>,
}

/// File, line, cells, details and links. An array is much smaller than an object.
#[derive(Serialize)]
struct Row<'p>(usize, u32, &'p [Cell], Vec<&'p (&'p str, Vec<String>)>, &'p [(&'p str, usize)]);

#[derive(Serialize)]
struct File {
    path: String,
    /// Only those that a snippet shows.
    lines: BTreeMap<u32, String>,
}

/// Writes a report as a web page that works offline. For the report of an audit, the page holds the whole inventory.
pub fn html(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let audit = Audit::of(report);
    let tables = tables::of(&audit);
    let mut shown: BTreeMap<&Path, BTreeSet<u32>> = BTreeMap::new();
    for tables::Row { location, .. } in tables.iter().flat_map(|table| &table.rows) {
        let lines = location.line.saturating_sub(CONTEXT.0)..=location.line.saturating_add(CONTEXT.1);
        shown.entry(&location.file).or_default().extend(lines.filter(|_| location.line > 0));
    }
    let paths: Vec<_> = shown.keys().copied().collect();
    let project = audit.root.file_name().unwrap_or_default().to_string_lossy();
    let page = Page {
        title: format!("{} {project}", if audit.has_inventory { "Audit of" } else { "Findings in" }),
        root: audit.root.to_string_lossy().into_owned(),
        complete: audit.coverage.complete,
        verdict: summary::verdict(&audit),
        notices: &report.notices,
        context: CONTEXT,
        sections: summary::of(&audit),
        tables: tables.iter().map(|table| embed(table, &paths)).collect(),
        files: shown.iter().map(|(path, lines)| excerpt(&audit, path, lines)).collect(),
    };
    // With no `<` in it, the data can neither end its element nor open a comment.
    let data = serde_json::to_string(&page)?.replace('<', "\\u003c");
    let (style, script) = (include_str!("page.css"), include_str!("page.js"));
    write!(out, include_str!("page.html"), style = style, data = data, script = script)
}

fn embed<'p>(table: &'p tables::Table, sorted_paths: &[&Path]) -> Table<'p> {
    let rows = table.rows.iter().map(|row| {
        let file = sorted_paths.partition_point(|path| *path < row.location.file);
        let details = row.details.iter().filter(|(_, entries)| !entries.is_empty());
        Row(file, row.location.line, &row.cells, details.collect(), &row.links)
    });
    Table { id: table.id, title: table.title, columns: table.columns, rows: rows.collect() }
}

fn excerpt(audit: &Audit<'_>, path: &Path, lines: &BTreeSet<u32>) -> File {
    let source = if lines.is_empty() { None } else { Source::read(path) };
    let line = |&number: &u32| Some((number, printable(&source.as_ref()?.line(number)?.replace('\t', "    "))));
    File { path: printable(&audit.short_path(path)), lines: lines.iter().filter_map(line).collect() }
}
