//! The matchers of what is written beside the code: includes, the names of types, `__restrict__` and assembly.

use super::narrowing::type_is;
use super::traversal::declarations;
use super::{Items, Row, Rule, items, row};
use crate::matcher::{domain::Domain, item::Item, text};
use crate::syntax::ast::Kind;

/// What a name refers to. In a template, that is each overload which it may turn out to mean.
fn named(item: Item<'_>) -> Items<'_> {
    declarations(
        item.code().map(|node| node.decl().map_or_else(|| node.overloads(), |decl| vec![decl])).unwrap_or_default(),
    )
}

fn written_types(item: Item<'_>) -> Items<'_> {
    let children = item.node().into_iter().flat_map(|node| node.children());
    items(children.map(Item::Code).filter(|child| child.is_in(Domain::WRITTEN_TYPES)))
}

fn header(item: Item<'_>) -> Option<String> {
    Some(item.code()?.name())
}

pub(super) fn rows() -> Vec<Row> {
    use Rule::{Any, AnyText, Is, Named, NodeOf, Regex};
    let (includes, types) = (Domain::INCLUDES, Domain::WRITTEN_TYPES);
    vec![
        row("includeDirective", includes, NodeOf(|_| true)),
        row("hasHeader", includes, AnyText(&[], |item, name| header(item).is_some_and(|own| own == name))),
        row("matchesHeader", includes, Regex(header)),
        row("writtenType", types, NodeOf(|_| true)),
        row("hasWrittenType", Domain::nodes() | Domain::BASES, Any(types, written_types)),
        row("names", types | Domain::of(&[Kind::DeclRef, Kind::Member]), Named(Domain::declarations(), named)),
        row("isRestrictQualified", Domain::TYPES, Is(|item| type_is(item, |ty| ty.raw.canonical().is_restrict()))),
        row(
            "matchesAssembly",
            Domain::of(&[Kind::Asm]),
            Regex(|item| text::instructions(item.code()?.spelled_onward())),
        ),
    ]
}
