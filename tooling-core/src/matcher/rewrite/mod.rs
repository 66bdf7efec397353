//! Turning a match into edits: which text each step changes, and what it puts there.

mod layout;
mod precedence;
mod stretch;
mod template;

pub(super) use template::Template;

use super::{Match, Matcher, ROOT};
use crate::base::location::Edit;
use crate::base::location::conflict;
use regex::bytes::Regex;
use serde::{Deserialize, Serialize};
use stretch::Selector;

/// One entry of a rule's `Edits`, as it is written.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields, default)]
pub(super) struct WrittenStep {
    #[serde(skip_serializing_if = "Option::is_none")]
    replace: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    remove: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    insert_before: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    insert_after: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    include: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    matching: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
}

impl WrittenStep {
    pub(super) fn replacing_root(text: &str) -> Self {
        Self { replace: Some(ROOT.to_owned()), text: Some(text.to_owned()), ..Self::default() }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Verb {
    Replace,
    Remove,
    InsertBefore,
    InsertAfter,
}

enum Step {
    /// With a pattern, it changes each part of the place that matches.
    Change(Verb, Selector, Option<Regex>, Template),
    /// A header's name, with its quotes or angle brackets.
    Include(String),
}

impl Step {
    fn parse(written: &WrittenStep, matcher: &Matcher) -> Result<Self, String> {
        let WrittenStep { replace, remove, insert_before, insert_after, include, matching, text } = written;
        let pattern = matching.as_deref().map(Regex::new).transpose();
        let pattern = pattern.map_err(|error| format!("Matching is not a valid regular expression: {error}"))?;
        let verbs = [
            (Verb::Replace, replace),
            (Verb::Remove, remove),
            (Verb::InsertBefore, insert_before),
            (Verb::InsertAfter, insert_after),
        ];
        let given: Vec<_> = verbs.into_iter().filter_map(|(verb, target)| Some((verb, target.as_ref()?))).collect();
        match (&given[..], include, text) {
            ([], Some(_), _) if pattern.is_some() => {
                Err("an Include has no place that Matching could narrow".to_owned())
            }
            ([], Some(header), None) if header.starts_with(['<', '"']) => Ok(Self::Include(header.clone())),
            ([], Some(header), None) => Ok(Self::Include(format!("\"{header}\""))),
            (&[(verb, target)], None, text) if text.is_none() == (verb == Verb::Remove) => Ok(Self::Change(
                verb,
                Selector::parse(target, matcher)?,
                pattern,
                Template::parse(text.as_deref().unwrap_or_default(), matcher)?,
            )),
            _ => Err("an edit is Remove or Include alone, or one of Replace, InsertBefore and InsertAfter with a Text"
                .to_owned()),
        }
    }

    /// Sets `edits_macro` if it changes a macro's body.
    fn edits(&self, found: &Match<'_>, edits_macro: &mut bool) -> Result<Vec<Edit>, String> {
        match self {
            Self::Include(header) => {
                Ok(found.root.node().and_then(|node| node.include_as(header)).into_iter().collect())
            }
            Self::Change(verb, selector, pattern, template) => {
                let mut target = selector.find(found)?;
                // A node that is all of a macro's expansion can be edited at the use, unless its parts are needed.
                if template.fill(found, &target).is_err()
                    && !target.is_statement
                    && let Some(in_definition) = target.node.and_then(stretch::in_macro_body)
                {
                    target = in_definition;
                }
                *edits_macro |= target.macro_use.is_some();
                let parts = match pattern {
                    Some(pattern) => target.parts_matching(pattern)?,
                    None => vec![target],
                };
                let edits = parts.iter().map(|part| Ok(layout::edits(*verb, part, template.fill(found, part)?)));
                Ok(edits.collect::<Result<Vec<_>, String>>()?.concat())
            }
        }
    }
}

pub(super) struct Rewrite(Vec<Step>);

impl Rewrite {
    pub(super) fn parse(steps: &[WrittenStep], matcher: &Matcher) -> Result<Self, String> {
        steps.iter().map(|step| Step::parse(step, matcher)).collect::<Result<_, _>>().map(Self)
    }

    /// The edits of all the ways in which one node matched, and whether they change a macro's body; or why there are none.
    pub(super) fn edits(&self, ways: &[Match<'_>]) -> Result<(Vec<Edit>, bool), String> {
        let (mut all, mut edits_macro) = (Vec::new(), false);
        for found in ways {
            let mut edits =
                self.0.iter().map(|step| step.edits(found, &mut edits_macro)).collect::<Result<Vec<_>, _>>()?.concat();
            // Insertions at one place keep the order of their steps.
            edits.sort_by(|a, b| a.span.cmp(&b.span));
            edits.dedup_by(|later, earlier| {
                let joins = later.span == earlier.span && later.span.start == later.span.end;
                earlier.text.push_str(if joins { &later.text } else { "" });
                joins
            });
            all.append(&mut edits);
        }
        all.sort();
        all.dedup();
        if all.windows(2).any(|pair| pair[0].span.file == pair[1].span.file && conflict(&pair[0], &pair[1])) {
            return Err(if ways.len() > 1 {
                "it matches in ways that give different texts"
            } else {
                "its edits overlap"
            }
            .to_owned());
        }
        Ok((all, edits_macro))
    }
}
