//! Checks that are written as text: the entries of `CustomChecks`, and the matcher of `query`.

use super::item::Item;
use super::rewrite::{Rewrite, Template, WrittenStep};
use super::{Match, Matcher, dump};
use crate::base::files::digest;
use crate::check::finding::{Finding, Fix, NOT_REWRITTEN, Note};
use crate::syntax::ast::{Kind, Node};
use crate::syntax::gpu::Launch;
use crate::{Check, Context, Edit, Meta};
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

/// Code that shows what a rule means, for `test-rules`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields, default)]
pub(crate) struct Examples {
    /// A file's name, which gives the language.
    pub(crate) file: Option<String>,
    /// What stands before each example.
    pub(crate) context: String,
    pub(crate) good: Vec<String>,
    pub(crate) bad: Vec<Example>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "expected code, or Code and Fixed")]
pub(crate) enum Example {
    Code(String),
    Rewritten(Rewritten),
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
pub(crate) struct Rewritten {
    code: String,
    pub(crate) fixed: String,
}

impl Example {
    pub(crate) fn code(&self) -> &str {
        let (Self::Code(code) | Self::Rewritten(Rewritten { code, .. })) = self;
        code
    }
}

/// A rule, or the matcher of `query`. It travels to the workers, which compile it again.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
pub(crate) struct Query {
    name: String,
    query: String,
    #[serde(default)]
    diagnostic: Vec<Diagnostic>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    rewrite: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    edits: Vec<WrittenStep>,
    /// Its edits need `--unsafe-fixes`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    needs_review: bool,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    description: String,
    #[serde(default, skip_serializing)]
    pub(crate) examples: Examples,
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
            edits: Vec::new(),
            needs_review: false,
            description: String::new(),
            examples: Examples::default(),
            listing: Some(if dump_ast { Listing::Tree } else { Listing::BoundNodes }),
        }
    }

    /// The rules of a rule file.
    pub(crate) fn parse_all(yaml: &str) -> Result<Vec<Self>, String> {
        serde_saphyr::from_multiple(yaml)
            .map_err(|error| error.render_with_formatter(&serde_saphyr::UserMessageFormatter))
    }

    pub(crate) fn check_name(&self) -> String {
        if self.listing.is_some() { self.name.clone() } else { format!("custom-{}", self.name) }
    }

    pub(crate) fn compile(&self) -> Result<Arc<dyn Check>, String> {
        Ok(Arc::new(self.build()?))
    }

    pub(super) fn build(&self) -> Result<QueryCheck, String> {
        self.try_to_build().map_err(|cause| match self.listing {
            Some(_) => cause,
            None => format!("in the custom check '{}': {cause}", self.name),
        })
    }

    fn try_to_build(&self) -> Result<QueryCheck, String> {
        if self.name.is_empty() || !self.name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c)) {
            return Err("its Name must be made of letters, digits, '-', '_' and '.'".to_owned());
        }
        let matcher = Matcher::parse(&self.query).map_err(|error| error.to_string())?;
        self.diagnostic.iter().try_for_each(|diagnostic| matcher.require_bound(&diagnostic.bind_name))?;
        if self.listing.is_none() && self.diagnostics(Level::Warning).next().is_none() {
            return Err("it needs a Diagnostic whose Level is Warning".to_owned());
        }
        let steps: Vec<_> =
            self.rewrite.as_deref().map(WrittenStep::replacing_root).into_iter().chain(self.edits.clone()).collect();
        let rewrite = (!steps.is_empty()).then(|| Rewrite::parse(&steps, &matcher));
        let rewrite = rewrite.transpose().map_err(|cause| format!("in the rewrite: {cause}"))?;
        Ok(QueryCheck { query: self.clone(), matcher, rewrite })
    }

    fn diagnostics(&self, level: Level) -> impl Iterator<Item = &Diagnostic> {
        self.diagnostic.iter().filter(move |diagnostic| diagnostic.level == level)
    }
}

pub(super) struct QueryCheck {
    query: Query,
    pub(super) matcher: Matcher,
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
        self.add_fix(finding, node, ways);
    }

    pub(super) fn diagnose(
        &self,
        node: Node<'_>,
        ways: &[Match<'_>],
        cx: &mut Context<'_>,
        add_fix: impl Fn(&mut Finding),
    ) {
        for found in ways {
            let bound = |level| {
                self.query.diagnostics(level).filter_map(|each| {
                    Some((found.item(&each.bind_name)?, Template::fill_message(&each.message, &self.matcher, found)))
                })
            };
            for (item, message) in bound(Level::Warning) {
                let finding = report(item, node, message, cx);
                bound(Level::Note).for_each(|(item, message)| note(finding, item, message));
                add_fix(finding);
            }
        }
    }

    pub(super) fn first_message(&self) -> &str {
        self.query.diagnostics(Level::Warning).next().map_or("A query.", |first| &first.message)
    }

    fn fix_of(&self, edits: Vec<Edit>) -> Fix {
        if self.query.needs_review { Fix::needs_review(edits) } else { Fix::safe(edits) }
    }

    pub(super) fn fix_outside_macros(&self, ways: &[Match<'_>]) -> Option<Fix> {
        let (edits, edits_macro) = self.rewrite.as_ref()?.edits(ways).ok()?;
        (!edits_macro).then(|| self.fix_of(edits))
    }

    fn add_fix(&self, finding: &mut Finding, node: Node<'_>, ways: &[Match<'_>]) {
        let Some(rewrite) = &self.rewrite else { return };
        let (edits, code) = (rewrite.edits(ways), shared_code(node));
        let why = match edits {
            // Only the other expansions of the match itself are looked at.
            Ok((_, true)) if code.is_none() => "it is part of a macro".to_owned(),
            Ok((edits, edits_macro)) => {
                finding.fix(self.fix_of(edits)).origin.shared_code = if edits_macro { code } else { None };
                return;
            }
            Err(why) => why,
        };
        finding.note(finding.location.clone(), format!("{NOT_REWRITTEN}{why}")).origin.shared_code = code;
    }
}

/// A name for a node in the body of a macro of the user's, which is the same in all its expansions.
fn shared_code(node: Node<'_>) -> Option<String> {
    // The kernel of a launch is often a macro's parameter, where `<<<` is not.
    let anchor = Launch::cast(node)
        .filter(|launch| launch.has_chevrons())
        .and_then(|_launch| node.children().nth(1))
        .unwrap_or(node);
    let (unit, position) = (node.unit(), anchor.cursor().position());
    let place = position
        .spelled()
        .filter(|place| position.in_file() != Some(*place) && !unit.raw.is_system_header(place.file))?;
    // Unlike its path, a file's text is the same in every checkout.
    let before = unit.contents(place.file).get(..place.offset as usize)?;
    Some(format!("{} {:?} {}", digest(before), node.kind(), anchor == node))
}

impl Check for QueryCheck {
    fn meta(&self) -> Meta {
        let Query { description, query, examples, .. } = &self.query;
        let fenced = |code: &str| format!("```\n{}\n```", code.trim_end());
        let mut parts = vec![
            if description.is_empty() { self.first_message() } else { description.trim_end() }.to_owned(),
            fenced(query),
        ];
        parts.extend(examples.bad.first().map(|bad| format!("It reports this:\n\n{}", fenced(bad.code()))));
        parts.extend(examples.good.first().map(|good| format!("It accepts this:\n\n{}", fenced(good))));
        let kinds = self.matcher.kinds();
        let meta = Meta::new(self.query.check_name(), parts.join("\n\n") + "\n").on(&kinds).only_as_written();
        Meta {
            needs_no_instantiation: !self.matcher.needs_instantiation,
            preprocessor: kinds.contains(&Kind::Include),
            ..meta
        }
    }

    fn visit(&self, node: Node<'_>, cx: &mut Context<'_>) {
        let matches = self.matcher.matches(node);
        // An expansion that does not match keeps the others from editing the macro.
        if matches.is_empty()
            && self.rewrite.is_some()
            && let Some(code) = shared_code(node)
        {
            cx.emit(code, &());
        }
        for ways in matches.chunk_by(|a, b| a.root == b.root) {
            match self.query.listing {
                Some(listing) => self.list(listing, node, ways, cx),
                None => self.diagnose(node, ways, cx, |finding| self.add_fix(finding, node, ways)),
            }
        }
    }
}
