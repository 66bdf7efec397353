//! The table of matchers: each row has a name, what it applies to, and a rule.

mod classes;
mod declarations;
mod expressions;
mod gpu;
mod macros;
mod model;
mod narrowing;
mod nodes;
mod refused;
mod templates;
mod traversal;
mod types;
mod written;

pub(super) use narrowing::has_name;
pub(super) use refused::{REFUSED, pairs as refused_pairs};

use super::domain::Domain;
use super::item::Item;
use super::syntax::Literal;
use crate::base::suggest::suggestion;
use crate::syntax::ast::{Decl, Node};
use std::ops::RangeInclusive;
use std::sync::LazyLock;

pub(super) type Items<'u> = Box<dyn Iterator<Item = Item<'u>> + 'u>;
pub(super) type Predicate = fn(Item<'_>) -> bool;
/// From an item to those that an inner matcher is applied to.
pub(super) type Step = for<'u> fn(Item<'u>) -> Items<'u>;
pub(super) type PairStep = for<'u> fn(Item<'u>) -> Vec<(Item<'u>, Item<'u>)>;
pub(super) type Comparison = for<'u> fn(Item<'u>, Item<'u>) -> bool;

/// What a matcher does with its arguments. The [`Domain`] in a rule is what its step may reach.
#[derive(Clone, Copy)]
pub(super) enum Rule {
    /// A node matcher: its arguments must all match what the predicate lets through.
    NodeOf(Predicate),
    AllOf,
    AnyOf,
    EachOf,
    Unless,
    Optionally,
    /// Skips implicit nodes, which are skipped anyway.
    Transparent,
    EqualsBound(Comparison),
    Is(Predicate),
    /// Takes one of the listed strings, or any string if none is listed.
    Text(&'static [&'static str], fn(Item<'_>, &str) -> bool),
    AnyText(&'static [&'static str], fn(Item<'_>, &str) -> bool),
    Regex(fn(Item<'_>) -> Option<String>),
    Count(fn(Item<'_>) -> Option<usize>),
    AtLeast(fn(Item<'_>) -> Option<i128>),
    AtMost(fn(Item<'_>) -> Option<i128>),
    Equals(fn(Item<'_>, Literal) -> bool),
    Any(Domain, Step),
    Each(Domain, Step),
    Nth(Domain, Step),
    /// As `Any`; without an inner matcher it asks whether the step reaches anything.
    Part(Domain, Step),
    /// As `Any`; a string stands for `hasName`.
    Named(Domain, Step),
    /// As `Any`; a matcher of declarations takes the second step.
    OrDeclaration(Domain, Step, Step),
    /// As `Any` or `Each`, with one matcher for each half of a pair.
    Pairs {
        domains: [Domain; 2],
        takes_each: bool,
        step: PairStep,
    },
}

impl Rule {
    /// How many arguments it takes, and their description.
    pub(super) fn signature(self) -> (RangeInclusive<usize>, &'static str) {
        match self {
            Self::NodeOf(_) => (0..=usize::MAX, "matchers"),
            Self::AllOf | Self::AnyOf | Self::EachOf => (1..=usize::MAX, "one or more matchers"),
            Self::Unless | Self::Optionally | Self::Transparent => (1..=1, "one matcher"),
            Self::Any(..) | Self::Each(..) | Self::OrDeclaration(..) => (1..=1, "one matcher"),
            Self::Is(_) => (0..=0, "no arguments"),
            Self::EqualsBound(_) | Self::Text(..) | Self::Regex(_) => (1..=1, "one string"),
            Self::AnyText(..) => (1..=usize::MAX, "one or more strings"),
            Self::Count(_) | Self::AtLeast(_) | Self::AtMost(_) | Self::Equals(_) => (1..=1, "one number"),
            Self::Pairs { .. } => (2..=2, "two matchers"),
            Self::Nth(..) => (2..=2, "an index and a matcher"),
            Self::Part(..) => (0..=1, "one matcher or none"),
            Self::Named(..) => (1..=1, "one matcher or a name"),
        }
    }
}

pub(super) struct Row {
    pub(super) name: &'static str,
    pub(super) domain: Domain,
    pub(super) rule: Rule,
}

fn row(name: &'static str, domain: Domain, rule: Rule) -> Row {
    Row { name, domain, rule }
}

fn items<'u>(found: impl IntoIterator<Item = Item<'u>, IntoIter: 'u>) -> Items<'u> {
    Box::new(found.into_iter())
}

/// What is written for each of the nodes that `parts` finds in a statement or an expression.
fn parts_of<'u, P>(item: Item<'u>, parts: impl FnOnce(Node<'u>) -> P) -> Items<'u>
where
    P: IntoIterator<Item = Node<'u>> + 'u,
{
    items(item.code().map(parts).into_iter().flatten().filter_map(Item::written))
}

fn combinators() -> Vec<Row> {
    let (everything, expressions) = (Domain::everything(), Domain::expressions());
    vec![
        row("allOf", everything, Rule::AllOf),
        row("anyOf", everything, Rule::AnyOf),
        row("eachOf", everything, Rule::EachOf),
        row("unless", everything, Rule::Unless),
        row("optionally", everything, Rule::Optionally),
        row("anything", everything, Rule::Is(|_| true)),
        row("equalsBoundNode", everything, Rule::EqualsBound(|item, other| item == other)),
        row(
            "declaresSameEntityAsBoundNode",
            Domain::declarations(),
            Rule::EqualsBound(|item, other| item.decl().map(Decl::canonical) == other.decl().map(Decl::canonical)),
        ),
        row("ignoringElidableConstructorCall", expressions, Rule::Transparent),
        row("ignoringImplicit", expressions, Rule::Transparent),
        row("ignoringImpCasts", expressions, Rule::Transparent),
        row("ignoringParens", expressions, Rule::Transparent),
        row("ignoringParenImpCasts", expressions, Rule::Transparent),
    ]
}

pub(super) static CLANG: LazyLock<Vec<Row>> = LazyLock::new(|| {
    // A narrower node matcher comes after the wider, so that the last to match names a node.
    let nodes = [
        nodes::wide_rows(),
        expressions::nodes(),
        types::wide_nodes(),
        declarations::nodes(),
        classes::nodes(),
        nodes::rows(),
        expressions::narrow_nodes(),
        templates::nodes(),
        types::nodes(),
    ];
    let others = [
        combinators(),
        narrowing::rows(),
        traversal::rows(),
        declarations::rows(),
        classes::rows(),
        templates::rows(),
        expressions::rows(),
        types::rows(),
    ];
    nodes.into_iter().chain(others).flatten().collect()
});

pub(super) static GPU: LazyLock<Vec<Row>> =
    LazyLock::new(|| [gpu::rows(), model::rows(), written::rows()].into_iter().flatten().collect());

/// The model follows calls into instantiations.
pub(super) fn asks_model(name: &str) -> bool {
    name.starts_with("dependsOn") || model::rows().iter().any(|row| row.name == name)
}

pub(super) fn is_about_text(name: &str) -> bool {
    written::rows().iter().any(|row| row.name == name)
}

/// The matcher of that name, or why there is none.
pub(super) fn find(name: &str) -> Result<&'static Row, String> {
    let rows = || CLANG.iter().chain(GPU.iter());
    rows().find(|row| row.name == name).ok_or_else(|| {
        refused::explain(name).unwrap_or_else(|| {
            format!("'{name}' is not a supported matcher{}", suggestion(name, rows().map(|row| row.name)))
        })
    })
}

/// The narrowest of clang's node matchers that matches the item, or else one of those that clang lacks.
pub(super) fn name_of(item: Item<'_>) -> &'static str {
    let matches = |row: &&Row| matches!(row.rule, Rule::NodeOf(guard) if item.is_in(row.domain) && guard(item));
    CLANG.iter().rfind(matches).or_else(|| GPU.iter().find(matches)).map_or("node", |row| row.name)
}
