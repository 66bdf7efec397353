//! Making an edit fit its place: comments stay, lines are indented, and a lone statement gets braces.

use super::Verb;
use super::precedence::protected;
use super::stretch::Stretch;
use crate::base::location::Edit;
use crate::base::tokens::with_comments;
use crate::syntax::ast::Kind;

/// The bytes on each side of an expression that hold its neighbouring operators.
const NEIGHBOURHOOD: usize = 200;

pub(super) fn edits(verb: Verb, target: &Stretch<'_>, text: String) -> Vec<Edit> {
    let (start, end) = (target.bytes.start, target.bytes.end);
    let line_start = memchr::memrchr2(b'\n', b'\r', &target.file[..start]).map_or(0, |at| at + 1);
    let blanks = target.file[line_start..start].iter().take_while(|byte| byte.is_ascii_whitespace()).count();
    let indent = String::from_utf8_lossy(&target.file[line_start..line_start + blanks]);
    let new_line = if target.macro_use.is_some() { format!(" \\\n{indent}") } else { format!("\n{indent}") };
    let is_lone = target.is_statement
        && target
            .node
            .and_then(|node| node.parent())
            .is_some_and(|parent| parent.kind() == Kind::If || parent.kind().is_loop());
    let (open, close) = if is_lone { ("{ ", " }") } else { ("", "") };
    let gap = if !target.is_statement {
        ""
    } else if is_lone || line_start + blanks < start {
        " "
    } else {
        &new_line
    };
    let inserted = || if target.is_statement { text.trim_end().replace('\n', &new_line) } else { text.clone() };
    let insert = |at: usize, text: String| target.span(at..at).replace(text);
    let mut edits = match verb {
        Verb::InsertBefore => vec![insert(start, format!("{open}{}{gap}", inserted())), insert(end, close.to_owned())],
        Verb::InsertAfter => vec![
            insert(start, open.to_owned()),
            insert(if is_lone { end } else { past_comment(target) }, format!("{gap}{}{close}", inserted())),
        ],
        Verb::Remove if is_lone => vec![target.span(start..end).replace(lost_comments(target, "") + "{}")],
        Verb::Remove => {
            let (kept, rest) = (
                lost_comments(target, ""),
                target.file[end..].split_inclusive(|byte| *byte == b'\n').next().unwrap_or_default(),
            );
            let is_whole_line = kept.is_empty() && line_start + blanks == start && rest.trim_ascii().is_empty();
            vec![target.span(if is_whole_line { line_start..end + rest.len() } else { start..end }).replace(kept)]
        }
        Verb::Replace => {
            let is_several = is_lone && text.matches(';').count() > 1;
            let text = if is_several { format!("{open}{text}{close}") } else { as_operand(text, target) };
            // In `int *p`, nothing parts the type from the name.
            let is_word = |byte: Option<&u8>| byte.is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b'_');
            let joins =
                is_word(text.as_bytes().last()) && is_word(target.file.get(end)) && !is_word(target.file[..end].last());
            vec![target.span(start..end).replace(lost_comments(target, &text) + &text + if joins { " " } else { "" })]
        }
    };
    edits.retain(|edit| !edit.text.is_empty() || edit.span.start < edit.span.end);
    edits
}

/// A comment that ends a statement's line is about that statement.
fn past_comment(target: &Stretch<'_>) -> usize {
    let (end, next) = (target.bytes.end, with_comments(target.file, target.bytes.end).next());
    let starts_line = target.file[..target.bytes.start]
        .rsplit(|byte| *byte == b'\n')
        .next()
        .is_some_and(|before| before.trim_ascii().is_empty());
    let trailing = next.filter(|next| {
        target.is_statement && starts_line && next.is_comment() && !target.file[end..next.start].contains(&b'\n')
    });
    trailing.map_or(end, |comment| comment.end())
}

fn as_operand(text: String, target: &Stretch<'_>) -> String {
    let user = if target.is_statement { None } else { target.node.and_then(|node| node.user()) };
    if user.is_none_or(|(user, _)| !user.kind().is_expression()) {
        return text;
    }
    let before = &target.file[target.bytes.start.saturating_sub(NEIGHBOURHOOD)..target.bytes.start];
    let after = &target.file[target.bytes.end..target.file.len().min(target.bytes.end + NEIGHBOURHOOD)];
    protected(text, &String::from_utf8_lossy(before), &String::from_utf8_lossy(after))
}

/// The comments of the old text that the new one lacks, in a form that ends no line.
fn lost_comments(target: &Stretch<'_>, new_text: &str) -> String {
    let comments =
        with_comments(&target.file[..target.bytes.end], target.bytes.start).filter(|token| token.is_comment());
    let lost =
        comments.map(|comment| String::from_utf8_lossy(comment.text)).filter(|comment| !new_text.contains(&**comment));
    lost.map(|comment| {
        comment
            .strip_prefix("//")
            .map_or_else(|| format!("{comment} "), |words| format!("/*{} */ ", words.replace("*/", "* /")))
    })
    .collect()
}
