//! A command for a file that has no entry.

use crate::paths::absolute;
use crate::{Database, Entry, Language};
use std::cmp::Reverse;
use std::path::Path;

impl Database {
    /// An entry for `file` with the command of the closest file of a fitting language: one of the same name if there
    /// is one, and otherwise the nearest in the tree. `None` if the database is empty.
    pub fn borrow_for(&self, file: impl AsRef<Path>) -> Option<Entry> {
        let file = absolute(Path::new("."), file);
        let wanted = Language::of_source(&file).or_else(|| Language::of_header(&file));
        let closeness = |entry: &Entry| {
            let language = Language::of_source(entry.file());
            let fits = match (wanted, language) {
                (Some(Language::Cxx), Some(theirs)) if Language::is_header(&file) => theirs != Language::C,
                (Some(wanted), _) => Some(wanted) == language,
                (None, _) => language.is_some(),
            };
            let shared = entry.file().components().zip(file.components()).take_while(|(a, b)| a == b).count();
            let depth = entry.file().components().count();
            (fits, entry.file().file_stem() == file.file_stem(), shared, Reverse(depth))
        };
        let donor = self.entries().iter().min_by_key(|entry| Reverse(closeness(entry)))?;
        Some(Entry { borrowed_from: Some(donor.file().into()), file, ..donor.clone() })
    }
}
