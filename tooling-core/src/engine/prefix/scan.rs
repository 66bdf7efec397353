//! A quick look at a file's `#include` lines, without a preprocessor.

use crate::base::files::digest;
use crate::base::memo::Memo;
use crate::base::sources::BYTE_ORDER_MARK;
use crate::engine::toolchain::ClangCommand;
use regex::bytes::Regex;
use rustc_hash::FxHashSet;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

static COMMENT_OR_LITERAL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?s-u)//(?:\\\r?\n|[^\n])*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'"#)
        .expect("the pattern is valid")
});

#[derive(Debug)]
pub(crate) struct Include {
    pub(crate) name: String,
    pub(crate) quoted: bool,
    /// The directive's bytes in the file, and their hash.
    pub(crate) directive: (Range<usize>, String),
}

#[derive(Debug, Default)]
pub(crate) struct Scan {
    pub(crate) includes: Vec<Include>,
    /// How many of them come before anything else in the file.
    pub(crate) leading: usize,
    /// Whether including the file a second time has no effect.
    pub(crate) guarded: bool,
    /// Whether a macro gives the name of some header.
    has_computed_include: bool,
    /// Bytes of code, without comments and blank space.
    pub(crate) size: usize,
}

impl Scan {
    fn of(original: &[u8]) -> Self {
        let mut text = original.to_vec();
        for comment in COMMENT_OR_LITERAL.find_iter(original).filter(|found| found.as_bytes().starts_with(b"/")) {
            text[comment.range()].fill(b' ');
        }
        if text.starts_with(BYTE_ORDER_MARK) {
            text[..3].fill(b' ');
        }
        let mut scan = Self::default();
        let (mut at_start, mut depth, mut once) = (true, 0usize, false);
        let mut guard: Option<&[u8]> = None;
        let lines = text.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii).filter(|line| !line.is_empty());
        for (index, line) in lines.enumerate() {
            scan.size += line.len();
            let directive = line.strip_prefix(b"#").unwrap_or_default().trim_ascii_start();
            let (word, rest) =
                directive.split_at(directive.iter().take_while(|byte| byte.is_ascii_alphabetic()).count());
            let rest = rest.trim_ascii_start();
            // An include guard holds everything in the file, with no other arm.
            let is_outside = index > 0 && (depth == 0 || depth == 1 && word.starts_with(b"el"));
            let is_not_its_define =
                index == 1 && (word != b"define" || rest.split(u8::is_ascii_whitespace).next() != guard);
            if (is_outside || is_not_its_define) && guard.take().is_some() {
                (scan.leading, at_start) = (0, false);
            }
            match word {
                b"include" | b"import" => {
                    match Include::parse(rest, line.as_ptr() as usize - text.as_ptr() as usize, line.len(), original) {
                        Some(include) => {
                            scan.includes.push(include);
                            at_start &= word == b"include";
                            scan.leading += usize::from(at_start);
                        }
                        None => (scan.has_computed_include, at_start) = (true, false),
                    }
                }
                b"pragma" if rest == b"once" => once |= depth <= usize::from(guard.is_some()),
                b"ifndef" if index == 0 => (guard, depth) = (Some(rest), 1),
                b"define" if index == 1 && guard.is_some() => {}
                _ => {
                    depth = if word.starts_with(b"if") {
                        depth + 1
                    } else {
                        depth.saturating_sub(usize::from(word == b"endif"))
                    };
                    at_start = false;
                }
            }
        }
        scan.guarded = once || guard.is_some();
        scan
    }
}

impl Include {
    fn parse(operand: &[u8], start: usize, length: usize, original: &[u8]) -> Option<Self> {
        let quoted = operand.strip_prefix(b"\"").and_then(|name| name.strip_suffix(b"\""));
        let name = quoted.or_else(|| operand.strip_prefix(b"<")?.strip_suffix(b">"))?;
        let range = start..start + length;
        // Blanking a directive with a comment that spans lines inside it would move the lines after it.
        let bytes = Some(&original[range.clone()]).filter(|bytes| !bytes.contains(&b'\n'))?;
        Some(Self {
            name: std::str::from_utf8(name).ok()?.to_owned(),
            quoted: quoted.is_some(),
            directive: (range, digest(bytes)),
        })
    }
}

/// Scans each file once.
#[derive(Default)]
pub(crate) struct Scanner {
    scans: Memo<PathBuf, Arc<Scan>>,
    existing: Memo<PathBuf, Option<Arc<Path>>>,
}

impl Scanner {
    pub(crate) fn scan(&self, file: &Path) -> Arc<Scan> {
        self.scans.get(file, || Arc::new(Scan::of(&std::fs::read(file).unwrap_or_default())))
    }

    /// The project's header that an `#include` finds; `None` if it is left to the system folders.
    pub(crate) fn resolve(&self, include: &Include, includer: &Path, command: &ClangCommand) -> Option<Arc<Path>> {
        let beside = includer.parent().filter(|_| include.quoted);
        beside
            .into_iter()
            .chain(command.own_folders(include.quoted))
            .find_map(|folder| self.find_in(folder, &include.name))
    }

    pub(crate) fn find_in(&self, folder: &Path, name: &str) -> Option<Arc<Path>> {
        let path = folder.join(name);
        self.existing.get(path.as_path(), || path.is_file().then(|| compile_db::absolute(folder, name).into()))
    }

    /// Whether the file or any header that it may include, under any `#if`, is `wanted`.
    pub(crate) fn may_read(&self, file: &Path, command: &ClangCommand, wanted: impl Fn(&Path) -> bool) -> bool {
        let mut open: Vec<Arc<Path>> =
            command.forced_headers.iter().map(PathBuf::as_path).chain([file]).map(Arc::from).collect();
        let mut seen = FxHashSet::default();
        while let Some(file) = open.pop() {
            if !seen.insert(file.clone()) {
                continue;
            }
            let scan = self.scan(&file);
            if wanted(&file) || scan.has_computed_include {
                return true;
            }
            for include in &scan.includes {
                let mut folders = file.parent().into_iter().chain(command.own_folders(include.quoted));
                match self.resolve(include, &file, command) {
                    Some(header) => open.push(header),
                    // It may be a header that was deleted.
                    None if folders.any(|folder| wanted(&folder.join(&include.name))) => return true,
                    None => {}
                }
            }
        }
        false
    }
}
