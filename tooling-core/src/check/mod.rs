//! The `Check` trait, and what a check is given to report with.

pub(crate) mod finding;
pub(crate) mod record;
pub(crate) mod verdict;

use crate::analysis::model::{Answer, HostModel, KernelModel};
use crate::analysis::{Breach, LaunchedKernel};
use crate::base::location::Location;
use crate::check::finding::{Finding, Incomplete};
use crate::syntax::ast::{Decl, Kind, Node, Unit};
use compile_db::Job;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use verdict::Verdict;

/// A rule to apply to every translation unit, or to the build's commands.
///
/// Checks keep no state: a header may be checked once for many files, in another process, or not at all when its
/// result is cached. To join what several units saw, [emit facts](Context::emit) and implement [`Check::finish`].
pub trait Check: Send + Sync + 'static {
    /// The check's name, its documentation, and what it wants to see.
    fn meta(&self) -> Meta;

    /// Called for each node of the user's code whose kind is in [`Meta::on`], in templates and their instantiations.
    fn visit(&self, _node: Node<'_>, _cx: &mut Context<'_>) {}

    /// Called once for each unit, after its nodes, if the check has any [`Meta::on`] or [`Meta::with_preprocessor`].
    fn visit_unit<'u>(&self, _unit: &'u Unit<'u>, _cx: &mut Context<'_>) {}

    /// Called for each host function that a model starts in, if the check has [`Meta::on_hosts`].
    #[doc(hidden)]
    fn visit_host(&self, _host: &HostModel<'_, '_>, _cx: &mut Context<'_>) {}

    /// Called for each kernel under each of its launches, if the check has [`Meta::on_kernels`].
    fn visit_launch(&self, _kernel: LaunchedKernel<'_, '_>, _cx: &mut Context<'_>) {}

    /// As [`Check::visit_launch`], with the whole model.
    #[doc(hidden)]
    fn visit_kernel(&self, kernel: &KernelModel<'_, '_>, cx: &mut Context<'_>) {
        self.visit_launch(LaunchedKernel(kernel), cx);
    }

    /// Called once with the host and device jobs of every file, selected or not. Nothing is parsed for it.
    fn visit_jobs(&self, _jobs: &[Job], _cx: &mut Context<'_>) {}

    /// Called once at the end, with the facts that this check emitted in all units.
    fn finish(&self, _facts: &Facts, _cx: &mut Context<'_>) {}
}

/// What kind of harm a check's findings do, worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Class {
    /// The program computes a wrong result, crashes or hangs.
    WrongResult,
    /// It does so only for very large inputs.
    WrongAtScale,
    /// It may fail on another GPU or with another toolkit.
    Portability,
    /// It works, but more slowly than it could.
    Performance,
    /// It works, but hides errors or wastes time.
    Hygiene,
}

impl std::fmt::Display for Class {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::WrongResult => "wrong result",
            Self::WrongAtScale => "wrong at scale",
            Self::Portability => "portability",
            Self::Performance => "performance",
            Self::Hygiene => "hygiene",
        })
    }
}

/// What the framework needs to know about a check.
#[derive(Clone, Debug)]
pub struct Meta {
    pub(crate) name: Cow<'static, str>,
    pub(crate) documentation: Cow<'static, str>,
    pub(crate) kinds: Vec<Kind>,
    pub(crate) is_default: bool,
    pub(crate) preprocessor: bool,
    pub(crate) only_as_written: bool,
    /// It never looks into an instantiation's body, so none need be made.
    pub(crate) needs_no_instantiation: bool,
    pub(crate) options: Vec<&'static str>,
    pub(crate) class: Option<Class>,
    pub(crate) wants_hosts: bool,
    pub(crate) wants_kernels: bool,
    pub(crate) gives_verdicts: bool,
}

impl Meta {
    /// A check that is on by default. The first line of its Markdown `documentation` is its summary.
    pub fn new(name: impl Into<Cow<'static, str>>, documentation: impl Into<Cow<'static, str>>) -> Self {
        Self {
            name: name.into(),
            documentation: documentation.into(),
            kinds: Vec::new(),
            is_default: true,
            preprocessor: false,
            only_as_written: false,
            needs_no_instantiation: false,
            options: Vec::new(),
            class: None,
            wants_hosts: false,
            wants_kernels: false,
            gives_verdicts: false,
        }
    }

    /// Adds kinds of nodes for [`Check::visit`].
    #[must_use]
    pub fn on(mut self, kinds: &[Kind]) -> Self {
        self.kinds.extend_from_slice(kinds);
        self
    }

    /// Asks for [`Check::visit_host`].
    #[doc(hidden)]
    #[must_use]
    pub fn on_hosts(mut self) -> Self {
        self.wants_hosts = true;
        self
    }

    /// Asks for [`Check::visit_launch`].
    #[must_use]
    pub fn on_kernels(mut self) -> Self {
        self.wants_kernels = true;
        self.on_hosts()
    }

    /// As [`Meta::on_kernels`], for a check that proves each kernel or says why it cannot.
    #[must_use]
    pub fn with_verdicts(mut self) -> Self {
        self.gives_verdicts = true;
        self.on_kernels()
    }

    /// Says what harm the findings do. The summary counts findings by it.
    #[must_use]
    pub fn class(mut self, class: Class) -> Self {
        self.class = Some(class);
        self
    }

    /// Turns the check off unless `--checks` or the settings name it.
    #[must_use]
    pub fn opt_in(mut self) -> Self {
        self.is_default = false;
        self
    }

    /// Leaves template instantiations out of the walk, which is much faster where the text alone matters.
    #[must_use]
    pub fn only_as_written(mut self) -> Self {
        self.only_as_written = true;
        self
    }

    /// Records includes, macro definitions and uses, and skipped ranges. Parsing is slower with it.
    #[must_use]
    pub fn with_preprocessor(mut self) -> Self {
        self.preprocessor = true;
        self
    }

    /// Declares an option that `CheckOptions` may set as `NAME.OPTION`.
    #[must_use]
    pub fn option(mut self, name: &'static str) -> Self {
        self.options.push(name);
        self
    }

    /// The check's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The first line of the documentation.
    pub fn summary(&self) -> &str {
        self.documentation.lines().next().unwrap_or_default()
    }

    /// The whole page, in Markdown.
    #[doc(hidden)]
    pub fn page(&self) -> &str {
        &self.documentation
    }

    /// What harm its findings do.
    #[doc(hidden)]
    pub fn harm(&self) -> Option<Class> {
        self.class
    }

    /// Whether the check runs unless it is turned off.
    pub fn is_default(&self) -> bool {
        self.is_default
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Fact {
    pub(crate) check: String,
    pub(crate) key: String,
    /// JSON, kept as text so that facts can be ordered and their repeats dropped.
    pub(crate) value: String,
    /// As [`Origin::start`](finding::Origin::start).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) start: Option<String>,
}

impl Fact {
    /// The fact that a function was seen from a caller or a launch. It belongs to no check.
    pub(crate) fn covered(function: String) -> Self {
        Self { check: String::new(), key: function, value: String::new(), start: None }
    }

    pub(crate) fn followed(function: String, symbol: &str) -> Self {
        Self { check: record::FOLLOWED.to_owned(), value: format!("\"{symbol}\""), ..Self::covered(function) }
    }

    pub(crate) fn linked(function: &str) -> Self {
        Self { check: record::LINKED.to_owned(), ..Self::covered(function.to_owned()) }
    }

    pub(crate) fn outside_call(symbol: &str, start: Option<String>) -> Self {
        Self { check: record::OUTSIDE_CALLS.to_owned(), start, ..Self::covered(symbol.to_owned()) }
    }

    /// The start of a model that was built with other jobs linked in.
    pub(crate) fn start_when_linked(function: &str) -> String {
        format!("{} {function}", record::LINKED)
    }

    pub(crate) fn key_of_linked_start(start: &str) -> Option<&str> {
        start.strip_prefix(record::LINKED)?.strip_prefix(' ')
    }
}

/// The facts that one check emitted across the project, without repeats and in a fixed order.
#[derive(Debug, Default)]
pub struct Facts<'r>(pub(crate) Vec<&'r Fact>);

impl Facts<'_> {
    /// The facts that can be read as a `T`, grouped by key.
    pub fn by_key<T: DeserializeOwned>(&self) -> BTreeMap<&str, Vec<T>> {
        let mut groups: BTreeMap<_, Vec<T>> = BTreeMap::new();
        for fact in &self.0 {
            if let Ok(value) = serde_json::from_str(&fact.value) {
                groups.entry(fact.key.as_str()).or_default().push(value);
            }
        }
        groups
    }
}

/// Collects what a check reports.
pub struct Context<'c> {
    pub(crate) check: &'c str,
    pub(crate) options: &'c BTreeMap<String, String>,
    pub(crate) findings: Vec<Finding>,
    pub(crate) facts: BTreeSet<Fact>,
    pub(crate) incomplete: BTreeSet<Incomplete>,
    /// The function that the model being checked starts in.
    pub(crate) start: Option<String>,
    /// What the check's questions said of the model that it was last shown.
    pub(crate) verdict: Option<Verdict>,
    /// Whether one of them was about the order of threads.
    pub(crate) depends_on_barriers: bool,
}

impl<'c> Context<'c> {
    pub(crate) fn new(check: &'c str, options: &'c BTreeMap<String, String>) -> Self {
        Self {
            check,
            options,
            findings: Vec::new(),
            facts: BTreeSet::new(),
            incomplete: BTreeSet::new(),
            start: None,
            verdict: None,
            depends_on_barriers: false,
        }
    }

    /// Reports a finding at a node, with notes for the macro and the instantiation that it is in.
    pub fn report(&mut self, node: Node<'_>, message: impl Into<String>) -> &mut Finding {
        let finding = self.report_at(node.location(), message);
        let (unit, position) = (node.unit(), node.position());
        let others = [position.spelled(), position.expanded()]
            .into_iter()
            .flatten()
            .filter(|place| Some(*place) != position.in_file());
        finding.origin.is_in_library = node.is_system() && finding.origin.start.is_some();
        finding.origin.macros = others.map(|place| unit.location(place)).collect();
        finding.origin.macros.extend(unit.inner_macro_uses(position).into_iter().map(|inner| inner.location));
        if let Some(instantiation) = node.instantiation() {
            finding.origin.instantiated = true;
            finding.note(instantiation, format!("in the instantiation '{}'", instantiation.display_name()));
        }
        finding
    }

    /// Reports a finding at a location.
    pub fn report_at(&mut self, location: Location, message: impl Into<String>) -> &mut Finding {
        let mut finding = Finding::new(self.check, location, message.into());
        // The models of several launches may find one fault, each with a witness of its own.
        (finding.origin.instantiated, finding.origin.start) = (self.start.is_some(), self.start.clone());
        self.findings.push(finding);
        let last = self.findings.len() - 1;
        &mut self.findings[last]
    }

    /// Lists a function in the report as one for which the check has neither a finding nor a proof.
    #[doc(hidden)]
    pub fn leave_unknown(&mut self, function: Decl<'_>, reason: &str) {
        if function.is_system() {
            return;
        }
        self.incomplete.insert(Incomplete { start: self.start.clone(), ..Incomplete::new(function, reason) });
    }

    /// The faults that a question found. Its conclusion becomes the check's verdict if none is reported.
    pub fn faults<T>(&mut self, answer: Answer<'_, T>) -> Vec<T> {
        self.depends_on_barriers |= answer.conclusion.depends_on_barriers();
        let verdict = Verdict::of(&answer.conclusion);
        self.verdict = Some(self.verdict.take().into_iter().fold(verdict, Verdict::join));
        answer.faults
    }

    /// Reports a breach at its access, with its values as the witness.
    pub fn report_breach(&mut self, breach: &Breach<'_>, message: impl Into<String>) -> &mut Finding {
        let finding = self.report(breach.node, message);
        finding.confidence = breach.confidence();
        finding.witness.extend(breach.values.clone());
        finding
    }

    /// Records a fact for [`Check::finish`]. The key is usually a [USR](crate::ast::Decl::usr).
    pub fn emit(&mut self, key: impl Into<String>, value: &impl Serialize) {
        if let Ok(value) = serde_json::to_string(value) {
            self.facts.insert(Fact { check: self.check.to_owned(), key: key.into(), value, start: self.start.clone() });
        }
    }

    /// The value of one of the check's `CheckOptions`, or of a flag added with [`Tool::flag`](crate::Tool::flag).
    pub fn option(&self, name: &str) -> Option<&'c str> {
        self.options.get(&format!("{}.{name}", self.check)).or_else(|| self.options.get(name)).map(String::as_str)
    }
}

impl Check for Box<dyn Check> {
    fn meta(&self) -> Meta {
        (**self).meta()
    }

    fn visit(&self, node: Node<'_>, cx: &mut Context<'_>) {
        (**self).visit(node, cx);
    }

    fn visit_unit<'u>(&self, unit: &'u Unit<'u>, cx: &mut Context<'_>) {
        (**self).visit_unit(unit, cx);
    }

    fn visit_host(&self, host: &HostModel<'_, '_>, cx: &mut Context<'_>) {
        (**self).visit_host(host, cx);
    }

    fn visit_kernel(&self, kernel: &KernelModel<'_, '_>, cx: &mut Context<'_>) {
        (**self).visit_kernel(kernel, cx);
    }

    fn visit_jobs(&self, jobs: &[Job], cx: &mut Context<'_>) {
        (**self).visit_jobs(jobs, cx);
    }

    fn finish(&self, facts: &Facts, cx: &mut Context<'_>) {
        (**self).finish(facts, cx);
    }
}
