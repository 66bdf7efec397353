//! Where nodes are in the source, and their text, with macros taken into account.

use super::{Decl, Kind, Node, Unit};
use crate::base::location::{Location, Span};
use crate::base::sources::BYTE_ORDER_MARK;
use crate::syntax::sys::{Cursor, File, Place, Position};
use std::path::PathBuf;

impl<'u> Unit<'u> {
    /// A file's text. libclang searches the whole unit, prefixes included, for each file that it is asked about, so it is
    /// asked only for the project's files that this parse read; they are the ones that may be edited meanwhile.
    pub(crate) fn contents(&self, file: File<'u>) -> &'u [u8] {
        let read = || {
            if self.own_files.contains(&file) {
                self.raw.contents(file)
            } else {
                &self.arenas.texts.alloc(std::fs::read(file.name()).unwrap_or_default())[..]
            }
        };
        self.texts.borrow_mut().entry(file).or_insert_with(read)
    }

    /// Has a file that libclang was shown edited read as it really is.
    pub(crate) fn restore(&self, file: File<'u>, text: &'u [u8]) {
        self.texts.borrow_mut().insert(file, text);
    }

    /// The real path, so that a header reached through a link is still one file.
    pub(crate) fn path(&self, file: File<'u>) -> PathBuf {
        let resolve = || {
            let name = file.name();
            name.canonicalize().unwrap_or(name)
        };
        self.paths.borrow_mut().entry(file).or_insert_with(resolve).clone()
    }

    pub(crate) fn location(&self, place: Place<'u>) -> Location {
        let has_mark = place.line == 1 && self.contents(place.file).starts_with(BYTE_ORDER_MARK);
        Location::new(
            self.path(place.file),
            place.line,
            if has_mark { place.column.saturating_sub(3).max(1) } else { place.column },
        )
    }

    /// The regions that `#if` and its kin left out, as their first and last lines, outside system headers. Needs
    /// [`Meta::with_preprocessor`](crate::Meta::with_preprocessor).
    pub fn skipped_ranges(&self) -> Vec<(Location, Location)> {
        let ranges = self.raw.skipped_ranges().into_iter().filter(|(start, _)| !start.is_in_system_header());
        let own = self.raw.files();
        let places = ranges.filter_map(|(start, end)| Some((start.in_file()?, end.in_file()?)));
        places
            .filter(|(start, _)| own.contains(&start.file))
            .map(|(start, end)| (self.location(start), self.location(end)))
            .collect()
    }

    /// The real path of every file that was read, system headers included.
    pub fn files(&self) -> Vec<PathBuf> {
        self.raw.files().into_iter().map(|file| self.path(file)).collect()
    }

    /// The real path of each file outside system headers, once for each time that it was read.
    pub fn inclusions(&self) -> Vec<PathBuf> {
        let own = self
            .raw
            .inclusions()
            .into_iter()
            .filter(|file| self.own_files.contains(file) && !self.raw.is_system_header(*file));
        own.map(|file| self.path(file)).collect()
    }

    /// The real path and the text of each file that was read, without system headers.
    pub fn sources(&self) -> Vec<(PathBuf, &'u [u8])> {
        let own = self.own_files.iter().copied().filter(|file| !self.raw.is_system_header(*file));
        own.map(|file| (self.path(file), self.contents(file))).collect()
    }

    fn between(&self, start: Place<'u>, end: Place<'u>) -> Option<&'u [u8]> {
        if start.file != end.file {
            return None;
        }
        self.contents(start.file).get(start.offset as usize..end.offset as usize)
    }

    pub(super) fn word_at(&self, place: Place<'u>) -> Option<String> {
        let text = self.contents(place.file).get(place.offset as usize..)?;
        let word = text.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_');
        Some(word.copied().map(char::from).collect())
    }

    /// Where the name is written, unless that is in a macro's body or a system header.
    fn name_span(&self, cursor: Cursor<'u>, name: &str) -> Option<Span> {
        if cursor.position().is_in_system_header() {
            return None;
        }
        let place = written(cursor.position())?;
        let text = self.contents(place.file).get(place.offset as usize..)?;
        text.starts_with(name.as_bytes()).then(|| Span {
            file: self.path(place.file),
            start: place.offset,
            end: place.offset + name.len() as u32,
        })
    }
}

/// The place of a token that is not from a macro's body.
fn written(position: Position<'_>) -> Option<Place<'_>> {
    position.in_file().filter(|place| position.spelled() == Some(*place))
}

/// Whether the text could be one argument of a macro.
fn is_one_argument(text: &[u8]) -> bool {
    let depth = text.iter().try_fold(0u32, |depth, byte| match byte {
        b'(' => Some(depth + 1),
        b')' => depth.checked_sub(1),
        b',' if depth == 0 => None,
        _ => Some(depth),
    });
    depth == Some(0)
}

impl<'u> Node<'u> {
    /// A declaration's name, or the start of anything else. Text from a macro's body counts as at the macro's use.
    pub(crate) fn position(self) -> Position<'u> {
        let own = if self.kind().is_declaration() { self.cursor().position() } else { self.cursor().extent().0 };
        match self.parent() {
            Some(parent) if own.id() == 0 => parent.position(),
            _ => own,
        }
    }

    /// Where a finding about the node points.
    pub fn location(self) -> Location {
        self.position().in_file().map_or_else(Location::default, |place| self.unit().location(place))
    }

    /// Whether the node is in a system or SDK header.
    pub fn is_system(self) -> bool {
        self.position().is_in_system_header()
    }

    /// Whether the node starts in the body of a macro.
    pub fn is_from_macro(self) -> bool {
        written(self.position()).is_none()
    }

    /// Where a macro of the project spells the start of the node, if it starts in the body of one.
    pub fn macro_text(self) -> Option<Location> {
        let (unit, spelled) = (self.unit(), self.position().spelled().filter(|_| self.is_from_macro())?);
        let is_own =
            unit.own_files.contains(&spelled.file) || unit.prefix_files.borrow().contains(&unit.path(spelled.file));
        is_own.then(|| unit.location(spelled))
    }

    /// The name of the macro whose use, as written in the file, the node starts in the body of.
    pub fn macro_name(self) -> Option<String> {
        if !self.is_from_macro() {
            return None;
        }
        self.unit().word_at(self.position().in_file()?)
    }

    /// The name of the outermost macro that the node starts in, in its body or in an argument.
    pub fn outer_macro_name(self) -> Option<String> {
        let position = self.position();
        self.unit().word_at(position.expanded().filter(|place| Some(*place) != position.spelled())?)
    }

    /// The node's text for people to read, on one line. For a node from a macro's body it is the macro's use.
    pub fn text(self) -> String {
        let (start, end) = self.cursor().extent();
        let between = |start: Option<Place<'u>>, end: Option<Place<'u>>| {
            self.unit().between(start?, end?).filter(|text| !text.is_empty())
        };
        let text = between(start.in_file(), end.in_file()).or_else(|| between(start.expanded(), end.expanded()));
        text.map_or_else(
            || self.macro_name().unwrap_or_default(),
            |text| String::from_utf8_lossy(text).split_whitespace().collect::<Vec<_>>().join(" "),
        )
    }

    /// The bytes that the node, and nothing else, is written as. `None` if they cannot be edited safely: in a macro's
    /// body, across a macro's arguments, or in a system header.
    pub fn span(self) -> Option<Span> {
        let (start, end) = self.cursor().extent();
        let (from, to) = (start.in_file()?, end.in_file()?);
        if from == to && start.expanded() != Some(from) {
            return self.span_of_inner_macro(from);
        }
        let text = self.unit().between(from, to).filter(|text| !text.is_empty() && !start.is_in_system_header())?;
        // A node may start with a macro, as in `N * x`, if the macro's expansion is no more than a part of it.
        let ends_within = |node: Self| node.cursor().extent().1.in_file().is_some_and(|place| place.offset > to.offset);
        let is_whole = written(start).is_some() || self.is_all_of_its_macro(from, ends_within);
        let (in_argument, ends_in_argument) = (start.expanded() != Some(from), end.expanded() != Some(to));
        let is_sound = is_whole && in_argument == ends_in_argument && (!in_argument || is_one_argument(text));
        // With `#define SQUARE(x) x * x`, the product starts and ends in one argument, but is more than its text.
        let is_repeat = |other: Position<'u>| other.id() != start.id() && written(other) == Some(from);
        let repeats = in_argument && self.descendants().any(|node| is_repeat(node.cursor().extent().0));
        (is_sound && !repeats).then(|| Span { file: self.unit().path(from.file), start: from.offset, end: to.offset })
    }

    /// A macro that is used in another's argument has no extent in libclang. One without parameters is just its name.
    fn span_of_inner_macro(self, from: Place<'u>) -> Option<Span> {
        let rest = self.unit().contents(from.file).get(from.offset as usize..)?;
        let length = rest.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count();
        let is_plain_name = length > 0 && !rest[length..].trim_ascii_start().starts_with(b"(");
        let span = Span { file: self.unit().path(from.file), start: from.offset, end: from.offset + length as u32 };
        (is_plain_name && !self.is_system() && self.is_all_of_its_macro(from, |_| false)).then_some(span)
    }

    /// Whether nothing outside the node comes from the macro use at `from`.
    fn is_all_of_its_macro(self, from: Place<'u>, goes_further: impl Fn(Self) -> bool) -> bool {
        let from_same_use = |node: Self| node.cursor().extent().0.in_file() == Some(from);
        let Some((parent, child)) = std::iter::successors(Some(self), |node| node.parent())
            .zip(self.ancestors())
            .map(|(child, parent)| (parent, child))
            .find(|(parent, _)| parent.kind() != Kind::Implicit)
        else {
            // A top-level declaration that starts with a macro such as `__global__`, and goes on outside it.
            return written(self.position()).is_some();
        };
        let starts_here = parent.cursor().extent().0.id() == self.cursor().extent().0.id();
        let shares = parent.children().any(|sibling| sibling != child && from_same_use(sibling));
        !shares && (!from_same_use(parent) || starts_here && goes_further(parent))
    }

    /// The empty span before the node, or before the macro use that it starts in.
    #[doc(hidden)]
    pub fn start(self) -> Option<Span> {
        if self.is_system() {
            return None;
        }
        let place = self.cursor().extent().0.expanded()?;
        Some(Span { file: self.unit().path(place.file), start: place.offset, end: place.offset })
    }

    /// The edit that makes a statement the first of a block. It goes right after the brace, and so before any directive
    /// or comment that belongs to what was first.
    #[doc(hidden)]
    pub fn prepend_statement(self, statement: &str) -> Option<crate::base::location::Edit> {
        let (brace, first) = (self.start()?, self.children().next()?);
        let text = self.unit().contents(self.cursor().extent().0.expanded()?.file);
        let before_first = text.get(brace.start as usize..first.start()?.start as usize)?.strip_prefix(b"{")?;
        let lead = match before_first.iter().rposition(|byte| *byte == b'\n') {
            Some(line_end) => before_first[line_end..].iter().take_while(|byte| byte.is_ascii_whitespace()).collect(),
            None => vec![&b' '],
        };
        let lead: String = lead.into_iter().map(|byte| char::from(*byte)).collect();
        Some(Span { start: brace.start + 1, end: brace.start + 1, ..brace }.replace(format!("{lead}{statement}")))
    }

    /// The edit that includes a header in the node's file, or `None` if that names it already. It goes before the
    /// first `#include` that is in the fewest conditionals.
    #[doc(hidden)]
    pub fn include(self, header: &str) -> Option<crate::base::location::Edit> {
        self.include_as(&format!("<{header}>"))
    }

    /// As [`Node::include`], for a name with its quotes or angle brackets.
    pub(crate) fn include_as(self, delimited: &str) -> Option<crate::base::location::Edit> {
        let header = delimited.trim_matches(['<', '>', '"']);
        let place = self.cursor().extent().0.expanded()?;
        let before = self.unit().contents(place.file).get(..place.offset as usize)?;
        let (mut offset, mut depth, mut candidates) = (0, 0, Vec::new());
        for line in before.split_inclusive(|byte| *byte == b'\n') {
            let text = String::from_utf8_lossy(line);
            let mark = if text.starts_with('\u{feff}') { 3 } else { 0 };
            match text[mark..].trim_start().strip_prefix('#').map(str::trim_start) {
                Some(directive)
                    if directive.starts_with("include") && directive.split(['<', '>', '"']).nth(1) == Some(header) =>
                {
                    return None;
                }
                Some(directive) if directive.starts_with("include") => candidates.push((depth, offset + mark)),
                Some(directive) if directive.starts_with("if") => depth += 1,
                Some(directive) if directive.starts_with("endif") => depth -= 1,
                _ => {}
            }
            offset += line.len();
        }
        let top = if before.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
        let at = candidates.into_iter().min().map_or(top, |(_, offset)| offset) as u32;
        Some(Span { file: self.unit().path(place.file), start: at, end: at }.replace(format!("#include {delimited}\n")))
    }

    /// The edit that puts some directives before the includes of the node's file. The text must start with an `#include`.
    #[doc(hidden)]
    pub fn preamble(self, text: &str) -> Option<crate::base::location::Edit> {
        Some(self.include_as("<>")?.span.replace(text))
    }

    /// As [`Node::name_span`], with the scopes that are written before the name.
    #[doc(hidden)]
    pub fn qualified_name_span(self) -> Option<Span> {
        let span = self.unit().name_span(self.cursor(), self.decl()?.name())?;
        let text = self.unit().contents(self.cursor().position().in_file()?.file);
        Some(Span { start: crate::base::tokens::scope_start(text, span.start as usize) as u32, ..span })
    }

    /// A base class with its colon, if the class has no other.
    #[doc(hidden)]
    pub fn only_base_span(self) -> Option<Span> {
        let (span, start) = (self.span()?, self.cursor().extent().0.in_file()?);
        let text = self.unit().contents(start.file);
        let before =
            text[..span.start as usize].trim_ascii_end().strip_suffix(b":").filter(|before| !before.ends_with(b":"))?;
        text[span.end as usize..]
            .trim_ascii_start()
            .starts_with(b"{")
            .then(|| Span { start: before.trim_ascii_end().len() as u32, ..span })
    }

    /// The exact text of [`Node::span`], if it is UTF-8.
    pub fn source(self) -> Option<&'u str> {
        let (start, end) = self.cursor().extent();
        self.span()?;
        std::str::from_utf8(self.unit().between(start.in_file()?, end.in_file()?)?).ok()
    }

    /// The span of the name that the node declares or refers to, without its scope or template arguments.
    pub fn name_span(self) -> Option<Span> {
        let named = self
            .children()
            .find(|child| child.kind() == Kind::OverloadedRef && self.kind() == Kind::DeclRef)
            .unwrap_or(self);
        self.unit().name_span(named.cursor(), &self.name())
    }

    /// The file that a [`Kind::Include`] node includes.
    pub fn included_file(self) -> Option<PathBuf> {
        self.cursor().included_file().map(|file| self.unit().path(file))
    }

    /// The text from the start of this node to the start of one below it, if neither is from a macro.
    pub(crate) fn text_before(self, part: Self) -> Option<&'u [u8]> {
        self.unit().between(written(self.cursor().extent().0)?, part.cursor().extent().0.expanded()?)
    }

    /// The file that holds the node, from its first byte, and the node's first and last line in it.
    pub fn file_text(self) -> Option<(&'u [u8], std::ops::RangeInclusive<u32>)> {
        let (start, end) = self.cursor().extent();
        let (start, end) = (start.expanded()?, end.expanded()?);
        Some((self.unit().contents(start.file), start.line..=end.line))
    }

    /// The text from where the node is spelled, which may be in a macro's body, to the end of that file.
    pub(crate) fn spelled_onward(self) -> &'u [u8] {
        let place = self.cursor().extent().0.spelled();
        place.and_then(|place| self.unit().contents(place.file).get(place.offset as usize..)).unwrap_or_default()
    }
}

impl Decl<'_> {
    /// Where the declaration's name is.
    pub fn location(self) -> Location {
        self.cursor().position().in_file().map_or_else(Location::default, |place| self.unit().location(place))
    }
}

impl From<Node<'_>> for Location {
    fn from(node: Node<'_>) -> Self {
        node.location()
    }
}

impl From<Decl<'_>> for Location {
    fn from(decl: Decl<'_>) -> Self {
        decl.location()
    }
}
