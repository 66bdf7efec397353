//! From a tree of calls to a pattern: names are looked up, and arguments and domains are checked.

use super::Matcher;
use super::domain::Domain;
use super::item::Item;
use super::library::{self, Row, Rule};
use super::pattern::{Choice, Pattern, Test};
use super::syntax::{Fault, Form, Literal, Statement, Term};
use crate::base::suggest::suggestion;
use std::sync::Arc;

/// Each `let` may double a matcher's size.
const MAX_SIZE: usize = 10_000;

/// The matchers that may lead from written code to an instantiation, and those that may then look into its body.
const REFERENCES: &str = "callee to member hasDeclaration hasType pointsTo references thisPointerType launches forEachArgumentWithParam names";
const INTO_BODIES: &str = "hasBody hasAnyBody has forEach hasDescendant forEachDescendant isDefinition hasInitializer \
    hasAnyConstructorInitializer forEachConstructorInitializer";

/// The place that a term stands in.
#[derive(Clone, Copy)]
struct Site<'s, 't> {
    /// What the term will be applied to.
    domain: Domain,
    /// The matcher that decided that.
    owner: &'static str,
    depth: usize,
    is_past_reference: bool,
    /// The statements before this one, for their `let`s.
    earlier: &'s [Statement<'t>],
}

impl<'s, 't> Site<'s, 't> {
    /// What a name stands for, and the site to read that in.
    fn look_up(self, name: &str) -> Option<(&'s Term<'t>, Self)> {
        self.earlier.iter().enumerate().rev().find_map(|(index, statement)| match statement {
            Statement::Let(defined, term) if *defined == name => {
                Some((term, Self { earlier: &self.earlier[..index], ..self }))
            }
            _ => None,
        })
    }

    fn value(mut self, mut term: &'s Term<'t>) -> &'s Form<'t> {
        while let Form::Variable(name) = term.form
            && let Some(found) = self.look_up(name)
        {
            (term, self) = found;
        }
        &term.form
    }

    fn text(self, term: &'s Term<'t>) -> Result<&'t str, Fault> {
        if let Form::Text(text) = self.value(term) { Ok(text) } else { Err(fault(term, "expected a string")) }
    }

    fn count(self, term: &'s Term<'t>) -> Result<usize, Fault> {
        match self.value(term) {
            Form::Literal(Literal::Integer(count)) => Ok(usize::try_from(*count).unwrap_or(usize::MAX)),
            _ => Err(fault(term, "expected a whole number")),
        }
    }
}

fn fault(term: &Term<'_>, cause: impl Into<String>) -> Fault {
    Fault(term.at.clone(), cause.into())
}

fn holds(test: impl Fn(Item<'_>) -> bool + Send + Sync + 'static) -> Test {
    Test::Holds(Box::new(test))
}

fn misplaced(term: &Term<'_>, name: &str, site: Site<'_, '_>) -> Fault {
    match site.owner {
        "" => fault(
            term,
            format!(
                "'{name}' matches types or parts of nodes; use it inside a matcher that leads to them, such as hasType"
            ),
        ),
        owner => fault(term, format!("'{name}' never matches what '{owner}' applies it to")),
    }
}

pub(super) fn compile(script: &[Statement<'_>]) -> Result<Matcher, Fault> {
    let mut compiler = Compiler::default();
    let mut alternatives = Vec::new();
    for (index, statement) in script.iter().enumerate() {
        if let Statement::Match(term) = statement {
            let site = Site {
                domain: Domain::roots(),
                owner: "",
                depth: 1,
                is_past_reference: false,
                earlier: &script[..index],
            };
            compiler.unnamed = Domain::ASIDE;
            let pattern = compiler.fitting(term, site)?;
            alternatives.push(Pattern { domain: pattern.domain.without(compiler.unnamed), ..pattern });
        }
    }
    let Compiler { bound_names, asked_names, needs_instantiation, .. } = compiler;
    Ok(Matcher { alternatives, bound_names, asked_names, needs_instantiation })
}

#[derive(Default)]
struct Compiler {
    bound_names: Vec<Arc<str>>,
    asked_names: Vec<String>,
    /// What of [`Domain::ASIDE`] the current `match` has no matcher of its own for.
    unnamed: Domain,
    size: usize,
    needs_instantiation: bool,
}

impl Compiler {
    /// A pattern that can match something at its site.
    fn fitting<'s, 't>(&mut self, term: &'s Term<'t>, site: Site<'s, 't>) -> Result<Pattern, Fault> {
        let pattern = self.pattern(term, site)?;
        match term.form {
            Form::Call(name, _) | Form::Variable(name) if !pattern.domain.meets(site.domain) => {
                Err(misplaced(term, name, site))
            }
            _ => Ok(pattern),
        }
    }

    fn pattern<'s, 't>(&mut self, term: &'s Term<'t>, site: Site<'s, 't>) -> Result<Pattern, Fault> {
        self.size += 1;
        if self.size > MAX_SIZE {
            return Err(fault(term, format!("the query has more than the limit of {MAX_SIZE} matchers")));
        }
        if site.depth > Matcher::MAX_NESTING {
            return Err(Fault::too_deep(term.at.clone()));
        }
        let site = Site { depth: site.depth + 1, ..site };
        let mut pattern = match &term.form {
            Form::Text(_) | Form::Literal(_) => return Err(fault(term, "expected a matcher")),
            Form::Variable(name) => match site.look_up(name) {
                Some((defined, site)) => self.pattern(defined, site)?,
                None => {
                    library::find(name).map_err(|cause| fault(term, cause))?;
                    return Err(fault(term, format!("expected '(' after '{name}'")));
                }
            },
            Form::Call(name, arguments) => {
                let row = library::find(name).map_err(|cause| fault(term, cause))?;
                // `unless(ifStmt())` makes sense for any statement, but `unless(hasThen(...))` only for an `if`.
                let reach = if matches!(row.rule, Rule::NodeOf(_)) { row.domain.family() } else { row.domain };
                if !reach.meets(site.domain) {
                    return Err(misplaced(term, name, site));
                }
                let (counts, usage) = row.rule.signature();
                if !counts.contains(&arguments.len()) {
                    return Err(fault(term, format!("'{name}' takes {usage}")));
                }
                self.call(row, arguments, site)?
            }
        };
        if let Some(name) = term.bind.map(Arc::<str>::from) {
            pattern.binds.push(name.clone());
            self.bound_names.push(name);
        }
        Ok(pattern)
    }

    /// The number of `arguments` is one that the row's signature allows.
    fn call<'s, 't>(&mut self, row: &Row, arguments: &'s [Term<'t>], site: Site<'s, 't>) -> Result<Pattern, Fault> {
        let mut domain = row.domain;
        let is_among = |names: &str| names.split(' ').any(|name| name == row.name);
        self.needs_instantiation |= site.is_past_reference && is_among(INTO_BODIES) || library::asks_model(row.name);
        if library::is_about_text(row.name) {
            self.unnamed = self.unnamed.without(row.domain);
        }
        let is_past_reference = site.is_past_reference || is_among(REFERENCES);
        let inside = |domain| Site { domain, owner: row.name, is_past_reference, ..site };
        let test = match row.rule {
            Rule::NodeOf(guard) => Test::All(guard, self.all(arguments, inside(domain), &mut domain)?),
            Rule::AllOf | Rule::Transparent => Test::All(|_| true, self.all(arguments, site, &mut domain)?),
            Rule::AnyOf | Rule::EachOf => {
                let parts = arguments.iter().map(|part| self.pattern(part, site)).collect::<Result<Vec<_>, _>>()?;
                domain = parts.iter().fold(Domain::NONE, |union, part| union | part.domain);
                if matches!(row.rule, Rule::AnyOf) { Test::Any(parts) } else { Test::Each(parts) }
            }
            Rule::Unless => {
                let visible = self.bound_names.len();
                let inner = self.pattern(&arguments[0], site)?;
                self.bound_names.truncate(visible);
                domain = inner.domain.family();
                Test::Unless(inner.into())
            }
            Rule::Optionally => Test::Optionally(self.pattern(&arguments[0], site)?.into()),
            Rule::EqualsBound(is_same) => {
                let name = site.text(&arguments[0])?;
                let known = self.bound_names.iter().find(|bound| ***bound == *name).cloned();
                Test::IsBound(
                    known.ok_or_else(|| fault(&arguments[0], format!("nothing is bound to '{name}' yet")))?,
                    is_same,
                )
            }
            Rule::Any(target, step) => {
                Test::Follow(step, Choice::First, self.fitting(&arguments[0], inside(target))?.into())
            }
            Rule::Each(target, step) => {
                Test::Follow(step, Choice::Each, self.fitting(&arguments[0], inside(target))?.into())
            }
            Rule::Nth(target, step) => {
                let index = Choice::At(site.count(&arguments[0])?);
                Test::Follow(step, index, self.fitting(&arguments[1], inside(target))?.into())
            }
            Rule::Part(target, step) => match arguments.first() {
                Some(inner) => Test::Follow(step, Choice::First, self.fitting(inner, inside(target))?.into()),
                None => holds(move |item| step(item).next().is_some()),
            },
            Rule::Named(target, step) => match site.value(&arguments[0]) {
                Form::Text(name) => {
                    let name = (*name).to_owned();
                    self.asked_names.push(name.clone());
                    holds(move |item| step(item).any(|next| library::has_name(next, &name)))
                }
                _ => Test::Follow(step, Choice::First, self.fitting(&arguments[0], inside(target))?.into()),
            },
            Rule::OrDeclaration(target, step, to_declaration) => {
                let inner = self.fitting(&arguments[0], inside(target | Domain::declarations()))?;
                Test::Follow(
                    if inner.domain.meets(target) { step } else { to_declaration },
                    Choice::First,
                    inner.into(),
                )
            }
            Rule::Is(test) => holds(test),
            Rule::Text(allowed, test) | Rule::AnyText(allowed, test) => {
                let texts = arguments.iter().map(|term| one_of(allowed, term, site)).collect::<Result<Vec<_>, _>>()?;
                if is_among("hasName hasAnyName") {
                    self.asked_names.extend_from_slice(&texts);
                }
                holds(move |item| texts.iter().any(|text| test(item, text)))
            }
            Rule::Regex(subject) => {
                let regex = regex::Regex::new(site.text(&arguments[0])?).map_err(|error| {
                    let why = error.to_string().lines().last().unwrap_or_default().replace("error: ", "");
                    fault(&arguments[0], format!("this is not a valid regular expression: {why}"))
                })?;
                holds(move |item| subject(item).is_some_and(|text| regex.is_match(&text)))
            }
            Rule::Count(measure) => {
                let wanted = site.count(&arguments[0])?;
                holds(move |item| measure(item) == Some(wanted))
            }
            Rule::AtLeast(measure) | Rule::AtMost(measure) => {
                let (limit, is_least) = (site.count(&arguments[0])? as i128, matches!(row.rule, Rule::AtLeast(_)));
                holds(move |item| {
                    measure(item).is_some_and(|value| if is_least { value >= limit } else { value <= limit })
                })
            }
            Rule::Pairs { domains, takes_each, step } => {
                let inner = [
                    self.fitting(&arguments[0], inside(domains[0]))?,
                    self.fitting(&arguments[1], inside(domains[1]))?,
                ];
                Test::Pairs(step, if takes_each { Choice::Each } else { Choice::First }, inner.into())
            }
            Rule::Equals(test) => match *site.value(&arguments[0]) {
                Form::Literal(value) => holds(move |item| test(item, value)),
                _ => return Err(fault(&arguments[0], "expected a number, 'true' or 'false'")),
            },
        };
        Ok(Pattern { domain, test, binds: Vec::new() })
    }

    /// Patterns that must all match one item, whose `domain` each of them narrows.
    fn all<'s, 't>(
        &mut self,
        terms: &'s [Term<'t>],
        site: Site<'s, 't>,
        domain: &mut Domain,
    ) -> Result<Vec<Pattern>, Fault> {
        let narrow = |term| {
            let pattern = self.fitting(term, site)?;
            *domain = *domain & pattern.domain;
            if domain.meets(site.domain) {
                Ok(pattern)
            } else {
                Err(fault(term, "no node matches both this and what is before it"))
            }
        };
        terms.iter().map(narrow).collect()
    }
}

/// A string that is among the `allowed` ones, if any are listed.
fn one_of<'s, 't>(allowed: &[&str], term: &'s Term<'t>, site: Site<'s, 't>) -> Result<String, Fault> {
    match site.text(term)? {
        "" => Err(fault(term, "expected a string that is not empty")),
        text if allowed.is_empty() || allowed.contains(&text) => Ok(text.to_owned()),
        text => {
            let nearest = suggestion(text, allowed.iter().copied());
            Err(fault(term, format!("'{text}' is not among the supported values ({}){nearest}", allowed.join(" "))))
        }
    }
}
