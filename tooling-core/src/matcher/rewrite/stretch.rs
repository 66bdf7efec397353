//! Finding the text of a bound node, or of a part of it such as `call.arguments`.

use crate::base::location::Span;
use crate::base::suggest::suggestion;
use crate::base::tokens::{List, list_at, scope_start, template_arguments_end, tokens};
use crate::matcher::{Match, Matcher, domain::Domain, item::Item, text};
use crate::syntax::ast::{Call, Kind, Node};
use crate::syntax::gpu::Launch;
use crate::syntax::sys::Place;
use regex::bytes::Regex;
use std::ops::Range;
use std::path::PathBuf;

const SETTINGS: [&str; 4] = ["grid", "block", "sharedBytes", "stream"];
const PIECES: [(&str, Piece); 7] = [
    ("name", Piece::Name),
    ("qualifiedName", Piece::QualifiedName),
    ("type", Piece::Type),
    ("assembly", Piece::Assembly),
    ("arguments", Piece::Arguments(None)),
    ("configuration", Piece::Configuration),
    ("statement", Piece::Statement),
];
const IN_MACRO: &str = "it is part of a macro";

#[derive(Clone, PartialEq)]
pub(super) enum Piece {
    Whole,
    Name,
    QualifiedName,
    Type,
    Assembly,
    /// `None` is all that lies between the parentheses.
    Arguments(Option<Range<usize>>),
    Configuration,
    Setting(usize),
    Statement,
}

#[derive(Clone)]
pub(super) struct Selector {
    pub(super) bound: String,
    pub(super) piece: Piece,
}

/// Some bytes of a file.
#[derive(Clone)]
pub(super) struct Stretch<'u> {
    pub(super) path: PathBuf,
    pub(super) file: &'u [u8],
    pub(super) bytes: Range<usize>,
    /// The node that these bytes are all of.
    pub(super) node: Option<Node<'u>>,
    pub(super) is_statement: bool,
    /// Where the macro whose body holds these bytes is used.
    pub(super) macro_use: Option<Place<'u>>,
}

impl<'u> Stretch<'u> {
    /// `anchor` is a token among the bytes or beside them.
    fn near(node: Node<'u>, anchor: crate::syntax::sys::Position<'u>) -> Option<Self> {
        let (place, unit) = (anchor.spelled()?, node.unit());
        if unit.raw.is_system_header(place.file) || place.file.name().as_os_str().is_empty() {
            return None;
        }
        let (offset, macro_use) = (place.offset as usize, anchor.in_file().filter(|used| *used != place));
        Some(Self {
            path: unit.path(place.file),
            file: unit.contents(place.file),
            bytes: offset..offset,
            node: None,
            is_statement: false,
            macro_use,
        })
    }

    pub(super) fn text(&self) -> String {
        String::from_utf8_lossy(&self.file[self.bytes.clone()]).into_owned()
    }

    pub(super) fn span(&self, bytes: Range<usize>) -> Span {
        Span { file: self.path.clone(), start: bytes.start as u32, end: bytes.end as u32 }
    }

    pub(super) fn parts_matching(&self, pattern: &Regex) -> Result<Vec<Self>, String> {
        let part = |found: regex::bytes::Match<'_>| {
            let bytes = self.bytes.start + found.start()..self.bytes.start + found.end();
            Self { bytes, node: None, is_statement: false, ..self.clone() }
        };
        let parts: Vec<_> = pattern.find_iter(&self.file[self.bytes.clone()]).map(part).collect();
        if parts.is_empty() { Err(format!("its text has nothing that matches '{pattern}'")) } else { Ok(parts) }
    }

    fn with(self, bytes: Range<usize>) -> Self {
        Self { bytes, ..self }
    }
}

fn argument_range(text: &str) -> Option<Range<usize>> {
    let inside = text.strip_prefix("arguments[")?.strip_suffix(']')?;
    let number = |digits: &str, usual| if digits.is_empty() { Some(usual) } else { digits.parse().ok() };
    match inside.split_once("..") {
        Some((first, end)) => {
            Some(number(first, 0)?..number(end, usize::MAX)?).filter(|range| range.start <= range.end)
        }
        None => inside.parse::<u32>().ok().map(|index| index as usize..index as usize + 1),
    }
}

impl Selector {
    pub(super) fn parse(text: &str, matcher: &Matcher) -> Result<Self, String> {
        let (bound, piece) = if matcher.binds(text) { (text, "") } else { text.split_once('.').unwrap_or((text, "")) };
        matcher.require_bound(bound)?;
        let piece = match piece {
            "" => Piece::Whole,
            _ if let Some((_, named)) = PIECES.into_iter().find(|(name, _)| *name == piece) => named,
            _ if let Some(position) = SETTINGS.iter().position(|name| *name == piece) => Piece::Setting(position),
            _ if let Some(range) = argument_range(piece) => Piece::Arguments(Some(range)),
            _ => {
                let known = PIECES.into_iter().map(|(name, _)| name).chain(["arguments[1..]"]).chain(SETTINGS);
                return Err(format!("a node has no part '{piece}'{}", suggestion(piece, known)));
            }
        };
        Ok(Self { bound: bound.to_owned(), piece })
    }

    pub(super) fn item<'u>(&self, found: &Match<'u>) -> Result<Item<'u>, String> {
        found.item(&self.bound).ok_or_else(|| format!("this match does not bind '{}'", self.bound))
    }

    pub(super) fn find<'u>(&self, found: &Match<'u>) -> Result<Stretch<'u>, String> {
        let item = self.item(found)?;
        let node = item.node().ok_or_else(|| format!("'{}' has no place in the source", self.bound))?;
        let lacks = |what: &str| format!("'{}' has no {what}", self.bound);
        let stretch = match &self.piece {
            Piece::Whole if item.is_in(Domain::WRITTEN_TYPES) => written_type(node),
            Piece::Whole => whole(item),
            Piece::Name | Piece::QualifiedName if node.kind() == Kind::Include => header(node),
            Piece::Name => name(node),
            Piece::QualifiedName => qualified_name(node),
            Piece::Type if node.kind().is_cast() => {
                Some(cast_type(node).ok_or_else(|| lacks("type that can be edited"))?)
            }
            Piece::Type => Some(declared_type(item).ok_or_else(|| lacks("type of its own in one piece"))?),
            Piece::Assembly if node.kind() != Kind::Asm => return Err(lacks("assembly")),
            Piece::Assembly => assembly(node),
            Piece::Statement => statement(node),
            Piece::Arguments(_) if node.kind() != Kind::Call && !node.kind().is_function() => {
                return Err(lacks("arguments"));
            }
            Piece::Arguments(None) => arguments(node).map(|(near, list)| near.with(list.inside)),
            Piece::Arguments(Some(range)) => {
                let (near, list) = arguments(node).ok_or(IN_MACRO)?;
                let chosen =
                    list.items.get(range.start..range.end.min(list.items.len())).filter(|chosen| !chosen.is_empty());
                match chosen {
                    Some(chosen) => Some(near.with(chosen[0].start..chosen[chosen.len() - 1].end)),
                    None if range.len() == 1 => return Err(lacks("such argument")),
                    None => Some(near.with(list.inside.end..list.inside.end)),
                }
            }
            _ if !Launch::cast(node).is_some_and(Launch::has_chevrons) => return Err(lacks("<<<...>>>")),
            Piece::Configuration => configuration(node).map(|(near, list)| near.with(list.inside)),
            Piece::Setting(position) => configuration(node).map(|(near, list)| {
                near.with(list.items.get(*position).cloned().unwrap_or(list.inside.end..list.inside.end))
            }),
        };
        stretch.ok_or_else(|| IN_MACRO.to_owned())
    }
}

fn whole(item: Item<'_>) -> Option<Stretch<'_>> {
    let node = item.node()?;
    let Some((span, _)) = item.source() else { return in_macro_body(node) };
    let file = node.unit().contents(node.cursor().extent().0.in_file()?.file);
    let bytes = span.start as usize..span.end as usize;
    Some(Stretch { path: span.file, file, bytes, node: Some(node), is_statement: false, macro_use: None })
}

/// libclang does not say where a node ends in a macro's body, so only those are found whose text shows it.
pub(super) fn in_macro_body(node: Node<'_>) -> Option<Stretch<'_>> {
    let start = Stretch::near(node, node.cursor().extent().0).filter(|start| start.macro_use.is_some())?;
    let end = match node.kind() {
        Kind::Call => {
            arguments(node).filter(|(near, _)| near.macro_use == start.macro_use).map(|(_, list)| list.end)?
        }
        Kind::DeclRef | Kind::Member => name(node).filter(|name| name.macro_use == start.macro_use)?.bytes.end,
        Kind::IntegerLiteral | Kind::FloatLiteral | Kind::BoolLiteral => {
            tokens(start.file, start.bytes.start).next()?.end()
        }
        _ => return None,
    };
    let bytes = start.bytes.start..end;
    // The two ends may come from different macros, or from one's definition and another's argument.
    let is_one_line = start
        .file
        .get(bytes.clone())?
        .split(|byte| *byte == b'\n')
        .rev()
        .skip(1)
        .all(|line| line.trim_ascii_end().ends_with(b"\\"));
    is_one_line.then(|| Stretch { node: Some(node), ..start.with(bytes) })
}

/// A node's text as the macro's body has it, where an argument of a call may be one of the macro's parameters.
pub(super) fn as_written_in<'u>(node: Node<'u>, macro_use: Place<'u>) -> Option<Stretch<'u>> {
    let as_argument = || {
        let (user, child) = node.user()?;
        let written: Vec<_> =
            Call::cast(user)?.arguments().into_iter().filter(|argument| !argument.is_default_argument()).collect();
        let (near, list) = arguments(user).filter(|(_, list)| list.items.len() == written.len())?;
        Some(near.with(list.items[written.iter().position(|argument| *argument == child)?].clone()))
    };
    as_argument().into_iter().chain(in_macro_body(node)).find(|stretch| stretch.macro_use == Some(macro_use))
}

fn name(node: Node<'_>) -> Option<Stretch<'_>> {
    let named = Call::cast(node).and_then(Call::callee_expression).map_or(node, Node::bare);
    let set = named.children().find(|child| child.kind() == Kind::OverloadedRef);
    let near = Stretch::near(node, set.unwrap_or(named).cursor().position())?;
    let word = tokens(near.file, near.bytes.start).next().filter(|token| token.is_word())?;
    Some(near.with(word.start..word.end()))
}

fn qualified_name(node: Node<'_>) -> Option<Stretch<'_>> {
    let name = name(node)?;
    let bytes = scope_start(name.file, name.bytes.start)..name.bytes.end;
    Some(name.with(bytes))
}

/// The name of a type with its scope and its template arguments.
fn written_type(node: Node<'_>) -> Option<Stretch<'_>> {
    let name = qualified_name(node)?;
    let bytes = name.bytes.start..text::past_template_arguments(name.file, name.bytes.end)?;
    Some(name.with(bytes))
}

/// What stands between the quotes or the angle brackets of an include.
fn header(include: Node<'_>) -> Option<Stretch<'_>> {
    let line = whole(Item::Code(include))?;
    let start = line.bytes.start + memchr::memchr2(b'<', b'"', &line.file[line.bytes.clone()])? + 1;
    let bytes = start..start + include.name().len();
    (bytes.end < line.bytes.end).then(|| Stretch { node: None, ..line.with(bytes) })
}

fn declared_type(item: Item<'_>) -> Option<Stretch<'_>> {
    let node = item.decl()?.node();
    let has_one = matches!(node.kind(), Kind::Variable | Kind::Parameter | Kind::Field | Kind::Typedef)
        || node.kind().is_function();
    let all = whole(item).filter(|all| has_one && all.macro_use.is_none())?;
    // The type of `int a, b;` is not that of one alone.
    if node.kind() != Kind::Parameter && tokens(all.file, all.bytes.end).next().is_some_and(|next| next.text == b",") {
        return None;
    }
    let end = if item.describe().is_empty() {
        all.bytes.end
    } else {
        qualified_name(node).filter(|name| name.macro_use.is_none())?.bytes.start
    };
    let bytes = text::declared_type(all.file, all.bytes.start..end)?;
    Some(Stretch { node: None, ..all.with(bytes) })
}

fn cast_type(cast: Node<'_>) -> Option<Stretch<'_>> {
    let near = Stretch::near(cast, cast.cursor().extent().0)?;
    let bytes = match cast.kind() {
        Kind::CStyleCast => list_at(near.file, near.bytes.start)?.inside,
        Kind::FunctionalCast => {
            near.bytes.start..tokens(near.file, near.bytes.start).find(|token| token.nesting() > 0)?.start
        }
        _ => {
            let open = tokens(near.file, near.bytes.start).nth(1).filter(|open| open.text == b"<")?;
            open.end()..text::past_template_arguments(near.file, open.start)? - 1
        }
    };
    Some(near.with(bytes))
}

fn assembly(statement: Node<'_>) -> Option<Stretch<'_>> {
    let near = Stretch::near(statement, statement.cursor().extent().0)?;
    let bytes = text::assembly(near.file, near.bytes.start)?;
    Some(near.with(bytes))
}

fn configuration(launch: Node<'_>) -> Option<(Stretch<'_>, List)> {
    let near = Stretch::near(launch, launch.children().nth(1)?.cursor().extent().0)?;
    let list = list_at(near.file, near.bytes.start)?;
    if !near.file[near.bytes.start..].starts_with(b"<<<") {
        return None;
    }
    Some((near, list))
}

fn arguments<'u>(node: Node<'u>) -> Option<(Stretch<'u>, List)> {
    let (near, from) = if Launch::cast(node).is_some_and(Launch::has_chevrons) {
        configuration(node).map(|(near, list)| (near, list.end))?
    } else {
        // A macro that only renames the function leaves the parentheses where it is used.
        let renamed =
            |name: Stretch<'u>| if list_at(name.file, name.bytes.end).is_none() { name.macro_use } else { None };
        let near = match renamed(name(node)?) {
            Some(_) => whole(Item::Code(node)).filter(|call| call.macro_use.is_none()).map(|call| {
                let end = tokens(call.file, call.bytes.start).next().map_or(call.bytes.start, |word| word.end());
                Stretch { node: None, ..call.with(end..end) }
            }),
            None => name(node),
        }?;
        let from = template_arguments_end(near.file, near.bytes.end).unwrap_or(near.bytes.end);
        (near, from)
    };
    let list = list_at(near.file, from)?;
    Some((near, list))
}

/// The innermost statement around a node, with its semicolon.
fn statement(node: Node<'_>) -> Option<Stretch<'_>> {
    let is_own_statement = |inner: &Node<'_>| {
        inner.parent().is_some_and(|parent| match parent.kind() {
            Kind::Block => true,
            Kind::If => crate::syntax::ast::If::cast(parent)
                .is_some_and(|branch| branch.then == *inner || branch.otherwise == Some(*inner)),
            Kind::Case | Kind::Default | Kind::Label => parent.children().last() == Some(*inner),
            _ => crate::syntax::ast::Loop::cast(parent).is_some_and(|repeat| repeat.body == *inner),
        })
    };
    let own = [node].into_iter().chain(node.ancestors()).find(is_own_statement)?;
    let stretch = whole(Item::Code(own)).filter(|stretch| stretch.macro_use.is_none())?;
    let is_closed = matches!(stretch.file[stretch.bytes.end - 1], b';')
        || !own.kind().is_expression() && stretch.file[stretch.bytes.end - 1] == b'}';
    let end = if is_closed {
        stretch.bytes.end
    } else {
        tokens(stretch.file, stretch.bytes.end).next().filter(|next| next.text == b";")?.end()
    };
    let bytes = stretch.bytes.start..end;
    Some(Stretch { is_statement: true, ..stretch.with(bytes) })
}
