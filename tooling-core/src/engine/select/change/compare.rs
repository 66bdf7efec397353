//! Which findings a change brings, and which of its edits is likely to blame.

use super::Change;
use crate::base::location::Location;
use crate::base::sources::Sources;
use crate::base::tokens::words;
use crate::check::finding::{COMPILE_ERROR, Finding};
use crate::report::identity::{Identity, Pairing};
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

/// Words that are in most lines, and so say nothing of which edit matters.
const COMMON_WORDS: &str = "auto bool char const constexpr define double else float for if include inline int long return \
    size_t static template typename unsigned void while";

/// The function around a place, or its line if it is in none.
struct Surroundings {
    file: PathBuf,
    lines: RangeInclusive<u32>,
    names: BTreeSet<String>,
}

impl Surroundings {
    fn of(place: &Location, sources: &mut Sources) -> Self {
        let source = sources.get(&place.file);
        let statements = &source.outline().0;
        let position = source.outline().position(source.offset(place.line, place.column));
        let function = position.map(|position| &statements[position].function).filter(|name| !name.is_empty());
        let mut own = statements.iter().filter(|statement| Some(&statement.function) == function);
        let line_of = |offset| source.line_and_column(offset).0;
        let first = own.next().map_or(place.line, |statement| line_of(statement.bytes.start));
        let lines = first..=own.next_back().map_or(place.line, |statement| line_of(statement.bytes.end));
        let names = lines.clone().flat_map(|line| names_in(&String::from_utf8_lossy(source.line(line)))).collect();
        Self { file: place.file.clone(), lines, names }
    }
}

fn names_in(text: &str) -> Vec<String> {
    let is_name = |word: &&str| word.starts_with(|c: char| c.is_alphabetic() || c == '_');
    words(text)
        .filter(is_name)
        .filter(|word| !COMMON_WORDS.split(' ').any(|common| common == *word))
        .map(str::to_owned)
        .collect()
}

impl Change {
    /// Keeps the findings that are new or on a changed line, and returns how many old ones are gone.
    pub(crate) fn keep_brought(&self, findings: &mut Vec<Finding>, old: &[Finding]) -> usize {
        let mut sources = Sources::new(&self.after);
        let pairing = self.pair(old, findings, &mut sources);
        let removed: BTreeSet<_> =
            self.edits.values().flat_map(|edit| edit.removed_lines()).map(<[u8]>::trim_ascii).collect();
        let mut was_there = pairing.is_new_paired.into_iter();
        findings.retain_mut(|finding| {
            let (was_there, line) = (was_there.next() == Some(true), finding.location.line);
            let edit = self.edits.get(&finding.location.file).filter(|edit| edit.is_added(line));
            match edit {
                _ if finding.check == COMPILE_ERROR => true,
                // A line that was only moved is not a changed one.
                Some(edit) => !was_there || !removed.contains(edit.new.line(line).trim_ascii()),
                None if was_there => false,
                None => {
                    if let Some((place, message)) = self.likely_cause(finding, &mut sources) {
                        finding.note(place, message);
                    }
                    true
                }
            }
        });
        old.iter()
            .zip(pairing.is_old_paired)
            .filter(|(finding, is_paired)| !is_paired && finding.check != COMPILE_ERROR)
            .count()
    }

    fn pair(&self, old: &[Finding], new: &[Finding], sources: &mut Sources) -> Pairing {
        let (was, is) = (Identity::of_all(old, &mut Sources::new(&self.before)), Identity::of_all(new, sources));
        let mut pairing = Pairing::new(old.len(), new.len());
        let old_place = |index: usize| Some((&old[index].check, self.place_now(&old[index].location)?));
        let place = |at: &Location| (at.file.clone(), at.line);
        // Equal lines of different functions may be taken for each other, so the function must agree at first.
        pairing.by(
            |index| Some((old_place(index)?, &was[index].function)),
            |index| [((&new[index].check, place(&new[index].location)), &is[index].function)],
        );
        pairing.by_identity(
            |index| Some((self.path_now(&old[index].location.file), &was[index])),
            |index| (new[index].location.file.as_path(), &is[index]),
        );
        pairing.by_identity(|index| Some(((), &was[index])), |index| ((), &is[index]));
        // The function was renamed, or a finding with several places now starts at another of them.
        pairing.by(old_place, |index| {
            let places =
                std::iter::once(&new[index].location).chain(new[index].notes.iter().map(|note| &note.location));
            places.map(move |at| (&new[index].check, place(at)))
        });
        // The statement was edited, and still has its fault.
        let is_edited = |index: usize| old_place(index).is_none() && !was[index].function.is_empty();
        pairing.by(
            |index| is_edited(index).then(|| (&was[index].check, &was[index].function, &old[index].message)),
            |index| [(&is[index].check, &is[index].function, &new[index].message)],
        );
        pairing
    }

    fn path_now<'c>(&'c self, old_path: &'c Path) -> &'c Path {
        let renamed = self.edits.iter().find(|(_, edit)| edit.old_path.as_deref() == Some(old_path));
        renamed.map_or(old_path, |(file, _)| file)
    }

    /// The file and the line that an old place has now, unless its line was changed.
    fn place_now(&self, old: &Location) -> Option<(PathBuf, u32)> {
        let file = self.path_now(&old.file);
        let line = self.edits.get(file).map_or(Some(old.line), |edit| edit.line_now(old.line))?;
        Some((file.to_owned(), line))
    }

    /// An edit in one of the finding's functions comes first, then one with names that those use, then the nearest.
    fn likely_cause(&self, finding: &Finding, sources: &mut Sources) -> Option<(Location, &'static str)> {
        let places = std::iter::once(&finding.location).chain(finding.notes.iter().map(|note| &note.location));
        let around: Vec<_> = places.map(|place| Surroundings::of(place, sources)).collect();
        let hunks = self.edits.iter().flat_map(|(file, edit)| edit.hunks.iter().map(move |hunk| (file, edit, hunk)));
        let (file, _, hunk) = hunks.max_by_key(|(file, edit, hunk)| {
            let text = edit.text_of(hunk);
            let is_code = !text.trim().is_empty() && !text.trim_start().starts_with("//");
            let is_inside = around.iter().any(|each| each.file == **file && each.lines.contains(&hunk.new.start));
            let is_used = |name: &String| around.iter().any(|each| each.names.contains(name));
            let distance =
                (**file == finding.location.file).then(|| Reverse(hunk.new.start.abs_diff(finding.location.line)));
            (is_code, is_inside, names_in(&text).iter().any(is_used), distance)
        })?;
        let message = if hunk.new.is_empty() {
            "this finding is new, and the likely cause is what was deleted above this line"
        } else {
            "this finding is new, and the likely cause is this change"
        };
        Some((Location::new(file, hunk.new.start, 1), message))
    }
}
