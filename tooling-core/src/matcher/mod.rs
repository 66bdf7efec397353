//! AST matchers in clang's language, with the meaning that they have under `IgnoreUnlessSpelledInSource`.
//!
//! ```
//! use tooling_core::{Check, Context, Meta, ast::Node, matcher::Matcher, testing::Fixture};
//!
//! struct NoZeroSleep(Matcher);
//!
//! impl Check for NoZeroSleep {
//!     fn meta(&self) -> Meta {
//!         Meta::new("no-zero-sleep", "Sleeping takes time.").on(&self.0.kinds()).only_as_written()
//!     }
//!
//!     fn visit(&self, node: Node<'_>, cx: &mut Context<'_>) {
//!         for time in self.0.matches(node).iter().filter_map(|found| found.node("time")) {
//!             cx.report(time, "sleeps for no time");
//!         }
//!     }
//! }
//!
//! let matcher = Matcher::parse(
//!     r#"callExpr(callee(functionDecl(hasName("nap"))), hasArgument(0, integerLiteral(equals(0)).bind("time")))"#,
//! )?;
//! Fixture::new("a.cpp", "void nap(long);\nvoid f() { nap(1); }\nvoid g() { nap((0)); } // expect")
//!     .assert(NoZeroSleep(matcher));
//! # Ok::<(), tooling_core::matcher::MatcherError>(())
//! ```

mod compile;
mod domain;
mod dump;
mod item;
mod library;
mod pattern;
mod query;
mod reference;
mod rewrite;
mod rule;
mod spelled;
mod syntax;
mod text;

pub(crate) use query::{Example, Examples, Query};
pub use rule::Rule;
pub use syntax::MatcherError;

use crate::syntax::ast::{Kind, Node};
use item::Item;
use pattern::{Bindings, Pattern};
use std::sync::Arc;

/// The name that every match binds to its outermost node.
const ROOT: &str = "root";

/// A matcher that is ready to be applied to nodes.
pub struct Matcher {
    alternatives: Vec<Pattern>,
    bound_names: Vec<Arc<str>>,
    /// The names of declarations that it asks for.
    asked_names: Vec<String>,
    /// It may look into the body of an instantiated template.
    needs_instantiation: bool,
}

impl Matcher {
    /// How deeply matchers may be nested.
    pub const MAX_NESTING: usize = 64;

    /// Reads one matcher, or clang-query's `let NAME MATCHER` and `match MATCHER` commands.
    ///
    /// # Errors
    /// If the text is malformed, uses a matcher that is not supported, or asks for a node that cannot exist.
    pub fn parse(text: &str) -> Result<Self, MatcherError> {
        syntax::parse(text).and_then(|script| compile::compile(&script)).map_err(|fault| fault.locate(text))
    }

    /// The names of the supported matchers that clang has too.
    #[doc(hidden)]
    pub fn clang_names() -> impl Iterator<Item = &'static str> {
        library::CLANG.iter().map(|row| row.name)
    }

    /// The names of the matchers that clang lacks.
    #[doc(hidden)]
    pub fn gpu_names() -> impl Iterator<Item = &'static str> {
        library::GPU.iter().map(|row| row.name)
    }

    /// The tables of `docs/matchers.md`.
    #[doc(hidden)]
    pub fn reference() -> String {
        reference::markdown()
    }

    /// The kinds of nodes that can match, for [`Meta::on`](crate::Meta::on). If [`Kind::Include`] is among them, the check
    /// needs [`Meta::with_preprocessor`](crate::Meta::with_preprocessor) too.
    pub fn kinds(&self) -> Vec<Kind> {
        let can_match = |kind: &Kind| self.alternatives.iter().any(|pattern| pattern.domain.may_show_as(*kind));
        Kind::ALL.iter().copied().filter(can_match).collect()
    }

    /// The ways in which this very node matches. Only `forEach` and its kin give more than one.
    pub fn matches<'u>(&self, node: Node<'u>) -> Vec<Match<'u>> {
        let mut matches = Vec::new();
        for root in Item::roots_at(node) {
            let results = self.alternatives.iter().flat_map(|pattern| pattern.apply(root, &Bindings::default()));
            matches.extend(results.map(|bindings| Match { root, bindings }));
        }
        // This looks at every ancestor, so it comes last.
        if !matches.is_empty() && spelled::is_in_generated_code(node) { Vec::new() } else { matches }
    }

    fn binds(&self, name: &str) -> bool {
        name == ROOT || self.bound_names.iter().any(|bound| **bound == *name)
    }

    /// Fails, with the nearest name, unless the matcher binds `name`.
    fn require_bound(&self, name: &str) -> Result<(), String> {
        let known = self.bound_names.iter().map(|bound| &**bound).chain([ROOT]);
        if self.binds(name) {
            return Ok(());
        }
        Err(format!("the matcher binds no node to '{name}'{}", crate::base::suggest::suggestion(name, known)))
    }
}

/// One way in which a node matched.
pub struct Match<'u> {
    root: Item<'u>,
    bindings: Bindings<'u>,
}

impl<'u> Match<'u> {
    /// The declaration, statement or expression that `.bind("name")` bound. `root` is the whole match.
    pub fn node(&self, name: &str) -> Option<Node<'u>> {
        self.item(name)?.node()
    }

    fn item(&self, name: &str) -> Option<Item<'u>> {
        self.bindings.get(name).or((name == ROOT).then_some(self.root))
    }
}

/// Compiles and runs the tutorial's code.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/extending.md")]
struct Tutorial;
