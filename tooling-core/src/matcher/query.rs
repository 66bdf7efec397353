//! Checks that are written as text: the entries of `CustomChecks`, and the matcher of `query`.

use super::item::Item;
use super::rewrite::Rewrite;
use super::{Match, Matcher, dump};
use crate::check::finding::{Finding, Fix, Note};
use crate::syntax::ast::Node;
use crate::{Check, Context, Meta};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// What `--dump-ast` shows without a matcher.
const TOP_LEVEL: &str = "decl(unless(hasParent(decl())), unless(hasParent(stmt())))";

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
enum Level {
    #[default]
    Warning,
    Note,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
struct Diagnostic {
    bind_name: String,
    message: String,
    #[serde(default)]
    level: Level,
}

/// What the `query` subcommand shows of each match.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum Listing {
    BoundNodes,
    Tree,
}

/// One entry of `CustomChecks`, or the matcher of `query`. It travels to the workers, which compile it again.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
pub(crate) struct Query {
    name: String,
    query: String,
    #[serde(default)]
    diagnostic: Vec<Diagnostic>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    rewrite: Option<String>,
    /// Set only for the command line's query.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    listing: Option<Listing>,
}

impl Query {
    pub(crate) fn from_command_line(matcher: Option<String>, rewrite: Option<String>, dump_ast: bool) -> Self {
        Self {
            name: "query".to_owned(),
            query: matcher.unwrap_or_else(|| TOP_LEVEL.to_owned()),
            diagnostic: Vec::new(),
            rewrite,
            listing: Some(if dump_ast { Listing::Tree } else { Listing::BoundNodes }),
        }
    }

    pub(crate) fn check_name(&self) -> String {
        if self.listing.is_some() { self.name.clone() } else { format!("custom-{}", self.name) }
    }

    pub(crate) fn compile(&self) -> Result<Arc<dyn Check>, String> {
        match self.build() {
            Ok(check) => Ok(Arc::new(check)),
            Err(cause) if self.listing.is_some() => Err(cause),
            Err(cause) => Err(format!("in the custom check '{}': {cause}", self.name)),
        }
    }

    fn build(&self) -> Result<QueryCheck, String> {
        if self.name.is_empty() || !self.name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c)) {
            return Err("its Name must be made of letters, digits, '-', '_' and '.'".to_owned());
        }
        let matcher = Matcher::parse(&self.query).map_err(|error| error.to_string())?;
        self.diagnostic.iter().try_for_each(|diagnostic| matcher.require_bound(&diagnostic.bind_name))?;
        if self.listing.is_none() && self.diagnostics(Level::Warning).next().is_none() {
            return Err("it needs a Diagnostic whose Level is Warning".to_owned());
        }
        let rewrite = self.rewrite.as_ref().map(|template| Rewrite::parse(template, &matcher));
        let rewrite = rewrite.transpose().map_err(|cause| format!("in the rewrite: {cause}"))?;
        Ok(QueryCheck { query: self.clone(), matcher, rewrite })
    }

    fn diagnostics(&self, level: Level) -> impl Iterator<Item = &Diagnostic> {
        self.diagnostic.iter().filter(move |diagnostic| diagnostic.level == level)
    }
}

struct QueryCheck {
    query: Query,
    matcher: Matcher,
    rewrite: Option<Rewrite>,
}

/// Reports where clang would. A type has no place, so `root` stands in for it.
fn report<'c>(item: Item<'_>, root: Node<'_>, message: String, cx: &'c mut Context<'_>) -> &'c mut Finding {
    let finding = match item.node() {
        Some(node) => cx.report(node, message),
        None => cx.report(root, message),
    };
    if let Some(start) = item.location() {
        finding.location = start;
    }
    finding
}

fn note(finding: &mut Finding, item: Item<'_>, message: String) {
    finding.note(item.location().unwrap_or_else(|| finding.location.clone()), message);
}

impl QueryCheck {
    /// One finding for a node, however many `ways` it matched in.
    fn list(&self, listing: Listing, node: Node<'_>, ways: &[Match<'_>], cx: &mut Context<'_>) {
        let root = ways[0].root;
        let finding = report(root, node, dump::describe(root), cx);
        if listing == Listing::Tree {
            // At the finding's own place, a note is printed without a line of source.
            let location = finding.location.clone();
            finding.notes.extend(dump::tree(root).map(|message| Note { location: location.clone(), message }));
        }
        for (name, item) in ways.iter().flat_map(|found| &found.bindings.0) {
            note(finding, *item, format!("'{name}' binds {}", dump::describe(*item)));
        }
        self.add_fix(finding, ways);
    }

    fn diagnose(&self, node: Node<'_>, ways: &[Match<'_>], cx: &mut Context<'_>) {
        for found in ways {
            let bound = |level| {
                self.query
                    .diagnostics(level)
                    .filter_map(|each| Some((found.item(&each.bind_name)?, each.message.clone())))
            };
            for (item, message) in bound(Level::Warning) {
                let finding = report(item, node, message, cx);
                bound(Level::Note).for_each(|(item, message)| note(finding, item, message));
                self.add_fix(finding, ways);
            }
        }
    }

    fn add_fix(&self, finding: &mut Finding, ways: &[Match<'_>]) {
        match self.rewrite.as_ref().map(|rewrite| rewrite.edit(ways)) {
            Some(Ok(edit)) => finding.fix(Fix::safe([edit])),
            Some(Err(why)) => finding.note(finding.location.clone(), format!("not rewritten: {why}")),
            None => finding,
        };
    }
}

impl Check for QueryCheck {
    fn meta(&self) -> Meta {
        let summary = self.query.diagnostics(Level::Warning).next().map_or("A query.", |first| &first.message);
        let documentation = format!("{summary}\n\n```\n{}\n```\n", self.query.query.trim_end());
        Meta::new(self.query.check_name(), documentation).on(&self.matcher.kinds()).only_as_written()
    }

    fn visit(&self, node: Node<'_>, cx: &mut Context<'_>) {
        for ways in self.matcher.matches(node).chunk_by(|a, b| a.root == b.root) {
            match self.query.listing {
                Some(listing) => self.list(listing, node, ways, cx),
                None => self.diagnose(node, ways, cx),
            }
        }
    }
}
