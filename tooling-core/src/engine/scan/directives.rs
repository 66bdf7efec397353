//! One file's directives, and where there is code between them.

use crate::base::files::digest;
use crate::base::sources::BYTE_ORDER_MARK;
use regex::bytes::Regex;
use std::ops::Range;
use std::sync::LazyLock;

static COMMENT_OR_LITERAL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?s-u)//(?:\\\r?\n|[^\r\n])*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'|\\\r?\n"#)
        .expect("the pattern is valid")
});

#[derive(Debug)]
pub(crate) struct Include {
    pub(crate) name: String,
    pub(crate) quoted: bool,
    /// The directive's bytes in the file, and their hash.
    pub(crate) directive: (Range<usize>, String),
}

#[derive(Debug)]
pub(crate) enum Line {
    Include(Include),
    /// An `#include` whose name a macro gives.
    ComputedInclude,
    /// Each has its condition. That of `#ifdef A` is `defined A`, and that of `#else` is `1`.
    If(String),
    Else(String),
    End,
    /// A name, and all that follows it.
    Define(String, String),
    Undefine(String),
    /// The bytes of a run of lines that are none of these.
    Code(Range<usize>),
}

#[derive(Debug, Default)]
pub(crate) struct Scan {
    /// Without those of an include guard.
    pub(crate) lines: Vec<Line>,
    /// The macro of its include guard.
    pub(crate) guard: Option<String>,
    /// Whether including the file a second time has no effect.
    pub(crate) guarded: bool,
    /// Bytes of code, without comments and blank space.
    pub(crate) size: usize,
}

impl Scan {
    pub(crate) fn of(original: &[u8]) -> Self {
        let mut text = original.to_vec();
        for found in COMMENT_OR_LITERAL.find_iter(original).filter(|found| b"/\\".contains(&found.as_bytes()[0])) {
            text[found.range()].fill(b' ');
        }
        if text.starts_with(BYTE_ORDER_MARK) {
            text[..BYTE_ORDER_MARK.len()].fill(b' ');
        }
        let (mut scan, mut depth, mut once_at) = (Self::default(), 0usize, None);
        let lines = text.split(|byte| matches!(byte, b'\n' | b'\r')).map(<[u8]>::trim_ascii);
        for line in lines.filter(|line| !line.is_empty()) {
            scan.size += line.len();
            let start = line.as_ptr() as usize - text.as_ptr() as usize;
            let Some(line) = Line::parse(line, start..start + line.len(), original) else {
                once_at = once_at.or(Some(depth));
                continue;
            };
            depth = (depth + usize::from(matches!(line, Line::If(_)))).saturating_sub(matches!(line, Line::End).into());
            match (scan.lines.last_mut(), line) {
                (Some(Line::Code(run)), Line::Code(next)) => run.end = next.end,
                (_, line) => scan.lines.push(line),
            }
        }
        scan.take_guard();
        scan.guarded = scan.guard.is_some() || once_at == Some(0);
        scan
    }

    /// An include guard holds everything in the file, and has no other arm.
    fn take_guard(&mut self) {
        let [Line::If(condition), Line::Define(name, _), inner @ .., Line::End] = &self.lines[..] else { return };
        let stays_open = inner.iter().try_fold(0usize, |depth, line| match line {
            Line::If(_) => Some(depth + 1),
            Line::Else(_) if depth == 0 => None,
            Line::End => depth.checked_sub(1),
            _ => Some(depth),
        });
        if stays_open.is_some() && condition.replace([' ', '(', ')'], "") == format!("!defined{name}") {
            self.guard = Some(name.clone());
            self.lines.pop();
            self.lines.drain(..2);
        }
    }

    /// Those under any condition.
    pub(crate) fn includes(&self) -> impl Iterator<Item = &Include> {
        self.lines.iter().filter_map(|line| if let Line::Include(include) = line { Some(include) } else { None })
    }
}

impl Line {
    /// `None` for `#pragma once`.
    fn parse(line: &[u8], bytes: Range<usize>, original: &[u8]) -> Option<Self> {
        let Some(directive) = line.strip_prefix(b"#") else { return Some(Self::Code(bytes)) };
        let directive = String::from_utf8_lossy(directive);
        let (word, rest) = first_word(&directive);
        Some(match word {
            "include" | "import" => Include::parse(rest, bytes, original).map_or(Self::ComputedInclude, Self::Include),
            "include_next" => Self::ComputedInclude,
            "if" => Self::If(rest.to_owned()),
            "ifdef" => Self::If(format!("defined {rest}")),
            "ifndef" => Self::If(format!("!defined {rest}")),
            "elif" => Self::Else(rest.to_owned()),
            "elifdef" => Self::Else(format!("defined {rest}")),
            "elifndef" => Self::Else(format!("!defined {rest}")),
            "else" => Self::Else("1".to_owned()),
            "endif" => Self::End,
            "define" => Self::Define(first_word(rest).0.to_owned(), first_word(rest).1.to_owned()),
            "undef" => Self::Undefine(rest.to_owned()),
            "pragma" if rest == "once" => return None,
            _ => Self::Code(bytes),
        })
    }
}

fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    let (word, rest) = text.split_at(text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len()));
    (word, rest.trim_start())
}

impl Include {
    fn parse(operand: &str, range: Range<usize>, original: &[u8]) -> Option<Self> {
        let quoted = operand.strip_prefix('"').and_then(|name| name.strip_suffix('"'));
        let name = quoted.or_else(|| operand.strip_prefix('<')?.strip_suffix('>'))?;
        // Blanking a directive with a comment that spans lines inside it would move the lines after it.
        let bytes = Some(&original[range.clone()]).filter(|bytes| !bytes.contains(&b'\n'))?;
        Some(Self { name: name.to_owned(), quoted: quoted.is_some(), directive: (range, digest(bytes)) })
    }
}
