//! A source file's lines, for showing to people.

use std::path::Path;

const MAX_BYTES: u64 = 64 << 20;
/// The most characters that are kept of a line.
const MAX_WIDTH: usize = 240;

pub(super) struct Source(Vec<String>);

impl Source {
    /// `None` unless it is a regular file of a reasonable size.
    pub(super) fn read(file: &Path) -> Option<Self> {
        file.metadata().ok().filter(|metadata| metadata.is_file() && metadata.len() <= MAX_BYTES)?;
        let bytes = std::fs::read(file).ok()?;
        Some(Self(String::from_utf8_lossy(&bytes).lines().map(|line| line.chars().take(MAX_WIDTH).collect()).collect()))
    }

    /// A line, counted from 1.
    pub(super) fn line(&self, number: u32) -> Option<&str> {
        self.0.get((number as usize).checked_sub(1)?).map(String::as_str)
    }
}
