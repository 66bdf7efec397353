//! The things that matchers match, and the tree that they form, which is clang's rather than libclang's.

use super::domain::Domain;
use super::spelled;
use crate::base::location::{Location, Span};
use crate::syntax::ast::{Decl, Kind, Node, Type};
use crate::syntax::sys::{Place, Position};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Item<'u> {
    /// A statement or an expression; also a base class, an include or the name of a type.
    Code(Node<'u>),
    /// A declaration; of a template, the function or class that it declares.
    Decl(Decl<'u>),
    /// A function or class template with its parameters.
    Template(Decl<'u>),
    Type(Type<'u>),
    Part(Part<'u>),
}

/// What is a node to clang and none to libclang.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Part<'u> {
    Unit,
    /// Of a constructor: the name of a field or a class, and its value.
    Initializer {
        target: Node<'u>,
        value: Node<'u>,
    },
    /// Of a lambda: a variable, or else `this`.
    Capture(Option<Decl<'u>>),
    TypeArgument(Type<'u>),
    IntegerArgument(i64),
    OtherArgument,
}

fn is_template(kind: Kind) -> bool {
    matches!(kind, Kind::FunctionTemplate | Kind::ClassTemplate)
}

fn is_template_parameter(node: Node<'_>) -> bool {
    const TEMPLATE_TEMPLATE_PARAMETER: i32 = 29;
    matches!(node.kind(), Kind::TypeParameter | Kind::ValueParameter)
        || node.cursor().kind() == TEMPLATE_TEMPLATE_PARAMETER
}

/// The length of the white space, comments and directives that the text starts with.
fn blank_length(text: &[u8]) -> usize {
    let mut rest = text.trim_ascii_start();
    while let Some(end) = [("#", "\n"), ("//", "\n"), ("/*", "*/")].iter().find_map(|(open, close)| {
        let comment = rest.strip_prefix(open.as_bytes())?;
        Some(open.len() + memchr::memmem::find(comment, close.as_bytes())? + close.len())
    }) {
        rest = rest[end..].trim_ascii_start();
    }
    text.len() - rest.len()
}

impl<'u> Item<'u> {
    /// What a node stands for: nothing if it is implicit, and two things if it is a template.
    pub(super) fn shown_by(node: Node<'u>) -> impl Iterator<Item = Self> {
        let own = match node.kind() {
            kind if kind.is_declaration() => node.decl().map(Self::Decl),
            _ => spelled::is_visible(node).then_some(Self::Code(node)),
        };
        let template = is_template(node.kind()).then(|| node.decl().map(Self::Template)).flatten();
        template.into_iter().chain(own)
    }

    /// What a match that starts at a node can have as its root.
    pub(super) fn roots_at(node: Node<'u>) -> impl Iterator<Item = Self> {
        Self::shown_by(node).chain(Some(Self::Code(node)).filter(|own| own.is_in(Domain::ASIDE)))
    }

    /// The outermost thing that is written for a node.
    pub(super) fn written(node: Node<'u>) -> Option<Self> {
        Self::shown_by(spelled::written_part(node)).next()
    }

    pub(super) fn code(self) -> Option<Node<'u>> {
        if let Self::Code(node) = self { Some(node) } else { None }
    }

    pub(super) fn decl(self) -> Option<Decl<'u>> {
        if let Self::Decl(decl) | Self::Template(decl) = self { Some(decl) } else { None }
    }

    pub(super) fn as_type(self) -> Option<Type<'u>> {
        if let Self::Type(ty) = self { Some(ty) } else { None }
    }

    pub(super) fn node(self) -> Option<Node<'u>> {
        self.code().or_else(|| self.decl().map(Decl::node))
    }

    pub(super) fn kind(self) -> Option<Kind> {
        match self {
            Self::Code(node) => Some(node.kind()),
            Self::Decl(decl) if is_template(decl.kind()) => Some(Kind::from_raw(decl.cursor().templated_kind())),
            Self::Decl(decl) | Self::Template(decl) => Some(decl.kind()),
            Self::Type(_) | Self::Part(_) => None,
        }
    }

    pub(super) fn is_in(self, domain: Domain) -> bool {
        domain.meets(match self {
            Self::Part(Part::Unit) => Domain::UNIT,
            Self::Part(Part::Initializer { .. }) => Domain::INITIALIZERS,
            Self::Part(Part::Capture(_)) => Domain::CAPTURES,
            Self::Part(_) => Domain::ARGUMENTS,
            _ => self.kind().map_or(Domain::TYPES, |kind| Domain::of(&[kind])),
        })
    }

    /// Its name, or else its text.
    pub(super) fn describe(self) -> String {
        match self {
            Self::Code(node) | Self::Part(Part::Initializer { target: node, .. }) => node.text(),
            Self::Decl(decl) | Self::Template(decl) | Self::Part(Part::Capture(Some(decl))) => decl.name().to_owned(),
            Self::Type(ty) | Self::Part(Part::TypeArgument(ty)) => ty.to_string(),
            Self::Part(Part::IntegerArgument(value)) => value.to_string(),
            Self::Part(Part::Capture(None)) => "this".to_owned(),
            Self::Part(Part::Unit | Part::OtherArgument) => String::new(),
        }
    }

    /// The type of an expression or a value, or the one that an alias names.
    pub(super) fn ty(self) -> Option<Type<'u>> {
        match self {
            Self::Code(node) => Some(node.ty()),
            Self::Decl(decl) if matches!(decl.kind(), Kind::Typedef | Kind::TypeAlias) => Some(decl.aliased_type()),
            Self::Decl(decl) => Some(decl.ty()),
            Self::Template(_) | Self::Type(_) | Self::Part(_) => None,
        }
    }

    pub(super) fn children(self) -> Vec<Self> {
        let Some(node) = self.node() else { return Vec::new() };
        let is_outer = matches!(self, Self::Template(_));
        let is_own = |child: &Node<'u>| !is_template(node.kind()) || is_template_parameter(*child) == is_outer;
        let own = node.children().filter(is_own).filter(|child| !spelled::starts_generated_code(*child));
        let templated = if is_outer { self.decl() } else { None };
        own.filter_map(Self::written).chain(templated.map(Self::Decl)).collect()
    }

    /// All that is below the item in source order, each with its depth: 1 for a child.
    pub(super) fn descendants(self) -> impl Iterator<Item = (usize, Self)> {
        let mut open = vec![self.children().into_iter()];
        std::iter::from_fn(move || {
            loop {
                if let Some(next) = open.last_mut()?.next() {
                    open.push(next.children().into_iter());
                    return Some((open.len() - 1, next));
                }
                open.pop();
            }
        })
    }

    pub(super) fn parent(self) -> Option<Self> {
        if let Self::Decl(decl) = self
            && is_template(decl.kind())
        {
            return Some(Self::Template(decl));
        }
        let node = self.node()?;
        let pick = |outer| {
            if is_template_parameter(node) { Self::shown_by(outer).next() } else { Self::shown_by(outer).last() }
        };
        // A declaration in a prefix or a system header is copied without the nodes around it.
        node.ancestors()
            .find_map(pick)
            .or_else(|| Some(self.decl()?.lexical_parent().map_or(Self::Part(Part::Unit), Self::Decl)))
    }

    /// The item's first token, not counting `template <...>`.
    pub(super) fn position(self) -> Option<Position<'u>> {
        Some(self.code().map(Node::cursor).or(self.decl().map(Decl::cursor))?.extent().0)
    }

    /// Where the function or class of a template starts, unless a macro hides that.
    fn after_template_head(self) -> Option<Place<'u>> {
        let Self::Decl(decl) = self else { return None };
        let node = is_template(decl.kind()).then(|| decl.node())?;
        let last = node.children().filter(|child| is_template_parameter(*child)).last()?;
        let (from, name) = (last.cursor().extent().1.expanded()?, decl.cursor().position().expanded()?);
        let text = decl.unit().contents(from.file).get(from.offset as usize..name.offset as usize)?;
        let after_bracket = memchr::memchr(b'>', text)? + 1;
        let skipped = &text[..after_bracket + blank_length(&text[after_bracket..])];
        let step = |place: Place<'u>, byte: &u8| match byte {
            b'\n' => Place { line: place.line + 1, column: 1, offset: place.offset + 1, ..place },
            _ => Place { column: place.column + 1, offset: place.offset + 1, ..place },
        };
        Some(skipped.iter().fold(from, step))
    }

    /// Where clang says that the item starts. A type is nowhere.
    pub(super) fn location(self) -> Option<Location> {
        if let Self::Part(Part::Initializer { target, .. }) = self {
            return Some(target.location());
        }
        let node = self.node()?;
        // libclang starts the second variable of `int a, b;` at its name.
        let group =
            node.parent().filter(|parent| parent.kind() == Kind::DeclStatement && node.kind() == Kind::Variable);
        let start = self.after_template_head().or_else(|| group.unwrap_or(node).cursor().extent().0.in_file())?;
        Some(node.unit().location(start))
    }

    /// The bytes that the item is written as, with their text, if they can be edited.
    pub(super) fn source(self) -> Option<(Span, &'u str)> {
        let node = self.node()?;
        let (span, text) = (node.span()?, node.source()?);
        let start = self.after_template_head().map_or(span.start, |place| place.offset);
        let text = text.get(start.checked_sub(span.start)? as usize..)?;
        Some((Span { start, ..span }, text))
    }
}
