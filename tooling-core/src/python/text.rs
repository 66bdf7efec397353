//! Text whose every byte knows where in a file it comes from.

use std::ops::Range;

pub(super) const MAX_TEXT_BYTES: usize = 1 << 20;

/// Tells the `#include` that stands for a read file from one that the text has itself.
const END_OF_INCLUSION: &str = "\" // read by Python\n";
const START_OF_INCLUSION: &str = "\n#include \"";

/// Which other text could stand in a byte's place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Room {
    /// It is computed, or is part of an escape.
    None,
    OneLine,
    Lines,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Letter {
    pub(crate) byte: u8,
    pub(crate) offset: u32,
    pub(crate) room: Room,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Text(pub(crate) Vec<Letter>);

impl Text {
    pub(super) fn of_file(bytes: &[u8]) -> Self {
        Self((0..).zip(bytes).map(|(offset, &byte)| Letter { byte, offset, room: Room::Lines }).collect())
    }

    /// Text that the file does not spell, and that is shown at one place.
    pub(super) fn made(text: &str, offset: u32) -> Self {
        Self(text.bytes().map(|byte| Letter { byte, offset, room: Room::None }).collect())
    }

    /// What stands for the text of a file that the Python reads.
    pub(super) fn of_inclusion(name: &str, offset: u32) -> Self {
        Self::made(&format!("{START_OF_INCLUSION}{name}{END_OF_INCLUSION}"), offset)
    }

    /// The name of each file that an inclusion stands for, with the bytes of that inclusion.
    pub(crate) fn inclusions(&self) -> Vec<(Range<usize>, String)> {
        let (bytes, mut done) = (self.bytes(), 0);
        let inclusion = |end: usize| {
            let start = done + memchr::memmem::rfind(&bytes[done..end], START_OF_INCLUSION.as_bytes())?;
            done = end + END_OF_INCLUSION.len();
            Some((start..done, self.part(start + START_OF_INCLUSION.len()..end).string()))
        };
        memchr::memmem::find_iter(&bytes, END_OF_INCLUSION).filter_map(inclusion).collect()
    }

    pub(crate) fn bytes(&self) -> Vec<u8> {
        self.0.iter().map(|letter| letter.byte).collect()
    }

    /// Whether both have the same bytes, and the file spells those in the same places.
    pub(super) fn spells_as(&self, other: &Self) -> bool {
        let spelling = |letter: &Letter| (letter.byte, (letter.room != Room::None).then_some(letter.offset));
        self.0.iter().map(spelling).eq(other.0.iter().map(spelling))
    }

    pub(super) fn string(&self) -> String {
        String::from_utf8_lossy(&self.bytes()).into_owned()
    }

    pub(super) fn part(&self, range: Range<usize>) -> Self {
        Self(self.0.get(range).unwrap_or_default().to_vec())
    }

    pub(super) fn push(&mut self, other: &Self) {
        self.0.extend_from_slice(&other.0);
    }

    pub(super) fn within(mut self, room: Room) -> Self {
        self.0.iter_mut().for_each(|letter| letter.room = letter.room.min(room));
        self
    }

    /// The place in the file of a byte, or of the end.
    pub(crate) fn offset_of(&self, index: usize) -> u32 {
        self.0.get(index).or(self.0.last()).map_or(0, |letter| letter.offset)
    }

    /// The bytes of the file that an edit of this text must replace, if the new text means the same inside their string.
    pub(crate) fn editable(&self, range: Range<usize>, new: &str) -> Option<Range<u32>> {
        let letters = self.0.get(range.start..range.end.max(range.start + 1))?;
        let needed = if new.contains('\n') { Room::Lines } else { Room::OneLine };
        let is_plain = !new.contains(['\\', '"', '\'', '{', '}', '%', '$']);
        let is_whole = letters.iter().all(|letter| letter.room >= needed)
            && letters.windows(2).all(|pair| pair[0].offset + 1 == pair[1].offset);
        (is_plain && is_whole).then(|| letters[0].offset..letters[0].offset + range.len() as u32)
    }

    /// The value of a literal's inside. JSON's escapes are among Python's, but for `\/`.
    pub(super) fn unescaped(&self, is_json: bool) -> Self {
        let (mut value, mut index) = (Self::default(), 0);
        while let Some(&letter) = self.0.get(index) {
            let next = self.0.get(index + 1).map(|next| next.byte).filter(|_| letter.byte == b'\\');
            let code = |digits: usize| u32::from_str_radix(&self.part(index + 2..index + 2 + digits).string(), 16).ok();
            let (meant, length) = match next {
                Some(b'\r') if self.0.get(index + 2).is_some_and(|last| last.byte == b'\n') => (String::new(), 3),
                Some(b'\n' | b'\r') => (String::new(), 2),
                Some(b'n') => ("\n".to_owned(), 2),
                Some(b't') => ("\t".to_owned(), 2),
                Some(b'r') => ("\r".to_owned(), 2),
                Some(quoted @ (b'\\' | b'\'' | b'"')) => (char::from(quoted).to_string(), 2),
                Some(b'/') if is_json => ("/".to_owned(), 2),
                Some(b'x') if let Some(code) = code(2) => (char::from_u32(code).unwrap_or('?').to_string(), 4),
                Some(b'u') if let Some(code) = code(4) => (char::from_u32(code).unwrap_or('?').to_string(), 6),
                _ => {
                    value.0.push(letter);
                    index += 1;
                    continue;
                }
            };
            value.push(&Self::made(&meant, letter.offset));
            index += length;
        }
        value
    }

    pub(super) fn lines(&self) -> impl Iterator<Item = Self> {
        self.0.split_inclusive(|letter| letter.byte == b'\n').map(|line| Self(line.to_vec()))
    }

    /// Without the blank bytes at its start, at its end or at both.
    pub(super) fn trimmed(&self, at_start: bool, at_end: bool, is_blank: impl Fn(u8) -> bool) -> Self {
        let start = self.0.iter().take_while(|letter| at_start && is_blank(letter.byte)).count();
        let cut = self.0[start..].iter().rev().take_while(|letter| at_end && is_blank(letter.byte)).count();
        self.part(start..self.0.len() - cut)
    }

    /// With other texts in place of some stretches, which come in order. `None` if one is not known, or it grows too long.
    pub(super) fn spliced(&self, changes: impl Iterator<Item = Option<(Range<usize>, Self)>>) -> Option<Self> {
        let (mut result, mut done) = (Self::default(), 0);
        for change in changes {
            let (stretch, new) = change.filter(|_| result.0.len() <= MAX_TEXT_BYTES)?;
            result.push(&self.part(done..stretch.start));
            result.push(&new);
            done = stretch.end;
        }
        result.push(&self.part(done..self.0.len()));
        Some(result)
    }
}
