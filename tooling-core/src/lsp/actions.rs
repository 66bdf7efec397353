//! Code actions: a finding's fix, all safe fixes, and a `NOLINT` comment.

use super::diagnostics::of_finding;
use super::document::Document;
use super::positions::uri_of;
use crate::base::location::{Edit, conflict};
use crate::base::sources::Sources;
use crate::base::tokens::with_comments;
use crate::check::finding::COMPILE_ERROR;
use crate::report::fix::with_line_ends_of;
use crate::{Finding, Span};
use lsp_types::{CodeAction, CodeActionKind, CodeActionParams, TextEdit, WorkspaceEdit};
use std::collections::{BTreeSet, HashMap};

pub(super) const FIX_ALL: &str = "source.fixAll.gpu-tidy";
const QUICK_FIX: &str = "quickfix";

pub(super) fn offer(document: &Document, asked: &CodeActionParams) -> Vec<CodeAction> {
    let Some(report) = &document.report else { return Vec::new() };
    let (mut sources, mut actions) = (report.sources(), Vec::new());
    let lines = asked.range.start.line + 1..=asked.range.end.line.saturating_add(1);
    let findings =
        document.findings().filter(|(finding, place)| finding.check != COMPILE_ERROR && lines.contains(&place.line));
    for (finding, place) in findings {
        let diagnostics = Some(vec![of_finding(document, finding, place, &mut sources)]);
        if let Some(fix) = &finding.fix {
            let title = format!("Fix {}{}", finding.check, if fix.safe { "" } else { " (may change behaviour)" });
            let action = action(document, title, QUICK_FIX, &fix.edits, &mut sources);
            actions.push(CodeAction { diagnostics: diagnostics.clone(), is_preferred: Some(fix.safe), ..action });
        }
        if let Some(edit) = suppression(finding, &mut sources) {
            let title = format!("Suppress {} on this line", finding.check);
            actions.push(CodeAction { diagnostics, ..action(document, title, QUICK_FIX, [&edit], &mut sources) });
        }
    }
    let safe = safe_edits(document);
    if !safe.is_empty() {
        actions.push(action(document, "Apply all of gpu-tidy's safe fixes".to_owned(), FIX_ALL, safe, &mut sources));
    }
    if let Some(only) = &asked.context.only {
        let is_asked = |kind: &CodeActionKind| only.iter().any(|wanted| kind.as_str().starts_with(wanted.as_str()));
        actions.retain(|action| action.kind.as_ref().is_some_and(is_asked));
    }
    actions
}

fn safe_edits(document: &Document) -> BTreeSet<&Edit> {
    let mut taken: BTreeSet<&Edit> = BTreeSet::new();
    for fix in document.findings().filter_map(|(finding, _)| finding.fix.as_ref()).filter(|fix| fix.safe) {
        let is_free = |edit: &Edit| edit.span.file == document.path && !taken.iter().any(|other| conflict(edit, other));
        if fix.edits.iter().all(is_free) {
            taken.extend(&fix.edits);
        }
    }
    taken
}

/// A comment at the end of the finding's line, or before its code if a literal or a comment goes on past that end.
fn suppression(finding: &Finding, sources: &mut Sources) -> Option<Edit> {
    let (place, check) = (&finding.location, &finding.check);
    let source = sources.get(&place.file);
    let (line, start) = (source.line(place.line), source.offset(place.line, 1));
    let is_inside_token = |offset: usize| {
        let mut earlier = with_comments(&source.bytes, 0).take_while(|token| token.start < offset);
        earlier.any(|token| offset < token.end())
    };
    let inline = format!("/* NOLINT({check}) */ ");
    // A line comment would swallow the backslash that continues a macro, and that may continue a word too.
    let at_end = match line.trim_ascii_end().strip_suffix(b"\\") {
        Some(code) => code.last().is_none_or(u8::is_ascii_whitespace).then(|| (start + code.len(), inline.clone())),
        None => Some((start + line.len(), format!("  // NOLINT({check})"))),
    };
    let before_code = (source.offset(place.line, place.column), format!(" {inline}"));
    let (offset, text) = at_end.into_iter().chain([before_code]).find(|(offset, _)| !is_inside_token(*offset))?;
    Some(Span { file: place.file.clone(), start: offset as u32, end: offset as u32 }.replace(text))
}

fn action<'e>(
    document: &Document,
    title: String,
    kind: &'static str,
    edits: impl IntoIterator<Item = &'e Edit>,
    sources: &mut Sources,
) -> CodeAction {
    #[allow(clippy::mutable_key_type, reason = "the protocol's types ask for this map")]
    let mut changes: HashMap<_, Vec<_>> = HashMap::new();
    for Edit { span, text } in edits {
        let uri = if span.file == document.path { Some(document.uri.clone()) } else { uri_of(&span.file) };
        let source = sources.get(&span.file);
        let range = document.encoding.range(source, span.start as usize..span.end as usize);
        if let Some(uri) = uri {
            changes.entry(uri).or_default().push(TextEdit { range, new_text: with_line_ends_of(&source.bytes, text) });
        }
    }
    CodeAction {
        title,
        kind: Some(CodeActionKind::new(kind)),
        edit: Some(WorkspaceEdit::new(changes)),
        ..CodeAction::default()
    }
}
