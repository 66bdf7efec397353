//! The files whose text the Python reads.
//!
//! A text that is only joined to others stands in its program as an `#include`. One that is edited is spelled out, and its
//! letters get offsets beyond the end of the Python file: each file that is read has a stretch of its own there.

use super::text::{MAX_TEXT_BYTES, Text};
use crate::base::files::real;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The endings of the files that may hold a program or a template of one.
const EXTENSIONS: [&str; 14] =
    ["cu", "cuh", "h", "hpp", "cpp", "inc", "in", "j2", "jinja", "jinja2", "mako", "tpl", "tmpl", "template"];
const MAX_FILES: usize = 256;

/// Gives the text of a file where that is not the one on disk, as in an editor.
pub(crate) type Unsaved<'u> = &'u dyn Fn(&Path) -> Option<Vec<u8>>;

#[derive(Clone)]
pub(crate) struct ReadFile {
    pub(crate) path: PathBuf,
    pub(crate) bytes: Arc<[u8]>,
    /// The offset of its first letter.
    pub(crate) start: u32,
}

impl ReadFile {
    pub(crate) fn holds(&self, offset: u32) -> bool {
        offset.checked_sub(self.start).is_some_and(|within| within as usize <= self.bytes.len())
    }
}

pub(super) struct Files<'u> {
    python: &'u Path,
    unsaved: Unsaved<'u>,
    /// The first offset that no file has.
    next_start: usize,
    pub(super) read: Vec<ReadFile>,
}

pub(super) fn read_small(path: &Path, most_bytes: usize, unsaved: Unsaved<'_>) -> Option<Vec<u8>> {
    let is_small = || path.metadata().is_ok_and(|found| found.is_file() && found.len() <= most_bytes as u64);
    unsaved(path).or_else(|| is_small().then(|| std::fs::read(path).ok())?)
}

/// What stands for the text of a file until it is edited.
pub(super) fn inclusion(file: &Path, offset: u32) -> Option<Text> {
    let is_source = EXTENSIONS.contains(&file.extension()?.to_str()?);
    let name = file.to_str().filter(|name| is_source && !name.contains(['"', '\\', '\n', '\r']))?;
    Some(Text::of_inclusion(name, offset))
}

impl<'u> Files<'u> {
    pub(super) fn beside(python: &'u Path, length: usize, unsaved: Unsaved<'u>) -> Self {
        Self { python, unsaved, next_start: length + 1, read: Vec::new() }
    }

    /// For code that may read no file.
    pub(super) fn none() -> Self {
        Self::beside(Path::new(""), u32::MAX as usize, &|_| None)
    }

    /// The text with the letters of each file in place of its inclusion.
    pub(super) fn spelled_out(&mut self, text: &Text) -> Option<Text> {
        text.spliced(text.inclusions().into_iter().map(|(stretch, name)| Some((stretch, self.letters_of(&name)?))))
    }

    fn letters_of(&mut self, name: &str) -> Option<Text> {
        let path = real(&self.python.with_file_name(name));
        if !self.read.iter().any(|file| file.path == path) {
            let bytes = read_small(&path, MAX_TEXT_BYTES, self.unsaved)?;
            let end = u32::try_from(self.next_start + bytes.len()).ok().filter(|_| self.read.len() < MAX_FILES)?;
            self.read.push(ReadFile { path: path.clone(), bytes: bytes.into(), start: self.next_start as u32 });
            self.next_start = end as usize + 1;
        }
        let file = self.read.iter().find(|file| file.path == path)?;
        let mut letters = Text::of_file(&file.bytes);
        letters.0.iter_mut().for_each(|letter| letter.offset += file.start);
        let mark = crate::base::sources::BYTE_ORDER_MARK;
        Some(if file.bytes.starts_with(mark) { letters.part(mark.len()..letters.0.len()) } else { letters })
    }
}
