//! Running a check on source held in memory, for tests. It needs libclang, and uses an SDK if there is one.
//!
//! ```
//! # use tooling_core::{Check, Confidence, Context, Meta, ast::{Kind, Node}, testing::Fixture};
//! struct NoGoto;
//! impl Check for NoGoto {
//!     fn meta(&self) -> Meta { Meta::new("no-goto", "No goto.").on(&[Kind::Goto]) }
//!     fn visit(&self, node: Node<'_>, cx: &mut Context<'_>) { cx.report(node, "goto"); }
//! }
//!
//! Fixture::new("a.cpp", "void f() {\n  again: goto again; // expect: goto\n}").assert(NoGoto);
//! ```

use crate::check::finding::COMPILE_ERROR;
use crate::engine::toolchain::{Sdks, Toolchain};
use crate::engine::worker::{Analysis, Request, analyse};
use crate::report::merged::Merged;
use crate::syntax::ast::Target;
use crate::{Check, Confidence, Context, Facts, Finding};
use anyhow::Context as _;
use compile_db::{Adjustments, Entry, Interpreter, Language, Selection};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

const MARKER: &str = "// expect";

/// One source file, with the command to parse it by.
#[derive(Clone, Debug)]
pub struct Fixture {
    name: String,
    text: String,
    command: String,
    selection: Selection,
    options: BTreeMap<String, String>,
    without_sdk: bool,
    min_confidence: Confidence,
}

impl Fixture {
    /// A file whose name gives its language. A `.cu` file is built by `nvcc -arch=sm_80`, a `.hip` file for gfx90a.
    pub fn new(name: &str, text: &str) -> Self {
        let command = match Language::of_source(Path::new(name)) {
            Some(Language::Cuda) => "nvcc -std=c++17 -arch=sm_80 --extended-lambda",
            Some(Language::Hip) => "hipcc -std=c++17 --offload-arch=gfx90a",
            _ => "clang",
        };
        Self {
            name: name.to_owned(),
            text: text.to_owned(),
            command: command.to_owned(),
            selection: Selection::Host,
            options: BTreeMap::new(),
            without_sdk: false,
            min_confidence: Confidence::Medium,
        }
    }

    /// Sets the compiler and its flags.
    #[must_use]
    pub fn command(self, command: &str) -> Self {
        Self { command: command.to_owned(), ..self }
    }

    /// Sets which jobs are analysed; by default the host job.
    #[must_use]
    pub fn selection(self, selection: Selection) -> Self {
        Self { selection, ..self }
    }

    /// Sets a value for [`Context::option`].
    #[must_use]
    pub fn option(mut self, name: &str, value: &str) -> Self {
        self.options.insert(name.to_owned(), value.to_owned());
        self
    }

    /// Uses the built-in stand-in headers even if an SDK is installed.
    #[must_use]
    pub fn without_sdk(self) -> Self {
        Self { without_sdk: true, ..self }
    }

    /// Sets how sure a finding must be to count; by default `medium`, as on the command line.
    #[must_use]
    pub fn min_confidence(self, min_confidence: Confidence) -> Self {
        Self { min_confidence, ..self }
    }

    /// The check's findings.
    ///
    /// # Panics
    /// If libclang is missing or the source does not compile.
    pub fn findings(&self, check: impl Check) -> Vec<Finding> {
        self.verdicts(check).0
    }

    /// Asserts that the findings are on exactly the lines that end in `// expect`, or in `// expect: part of the message`.
    pub fn assert(&self, check: impl Check) {
        let findings = self.findings(check);
        let marked: BTreeMap<u32, &str> = (1..)
            .zip(self.text.lines())
            .filter_map(|(number, line)| Some((number, line.split_once(MARKER)?.1.trim_start_matches(':').trim())))
            .collect();
        let missed = marked.iter().filter(|(line, part)| {
            !findings.iter().any(|finding| finding.location.line == **line && finding.message.contains(**part))
        });
        let unexpected = findings.iter().filter(|finding| !marked.contains_key(&finding.location.line));
        let faults: Vec<_> = (missed.map(|(line, part)| format!("line {line}: no finding '{part}'")))
            .chain(unexpected.map(|finding| format!("line {}: unexpected: {}", finding.location.line, finding.message)))
            .collect();
        assert!(faults.is_empty(), "{} ({}, {:?}):\n{}", self.name, self.command, self.selection, faults.join("\n"));
    }

    /// The check's findings, and its verdict on each kernel by the kernel's line.
    #[doc(hidden)]
    pub fn verdicts(&self, check: impl Check) -> (Vec<Finding>, BTreeMap<u32, crate::Verdict>) {
        let (name, gives_verdicts) = (check.meta().name().to_owned(), check.meta().gives_verdicts);
        let (findings, facts) =
            self.analyse(&[Arc::new(check)]).unwrap_or_else(|error| panic!("{}: {error:#}", self.name));
        self.assert_compiles(&findings);
        let kernels = crate::report::kernels::kernels(facts.iter(), &[&name]).into_iter().filter(|_| gives_verdicts);
        (
            findings,
            kernels.filter_map(|mut kernel| Some((kernel.location.line, kernel.verdicts.remove(&name)?))).collect(),
        )
    }

    /// The findings of several checks, from one parse.
    #[doc(hidden)]
    pub fn findings_of_all(&self, checks: Vec<Box<dyn Check>>) -> Vec<Finding> {
        let checks: Vec<Arc<dyn Check>> = checks.into_iter().map(Arc::from).collect();
        let (findings, _) = self.analyse(&checks).unwrap_or_else(|error| panic!("{}: {error:#}", self.name));
        self.assert_compiles(&findings);
        findings
    }

    fn assert_compiles(&self, findings: &[Finding]) {
        let errors = findings.iter().filter(|finding| finding.check == COMPILE_ERROR);
        let errors: Vec<_> = errors.map(|error| format!("{}: {}", error.location, error.message)).collect();
        assert!(errors.is_empty(), "{} does not compile:\n{}", self.name, errors.join("\n"));
    }

    /// The source with all of the check's fixes applied.
    pub fn fixed(&self, check: impl Check) -> String {
        self.with_fixes(self.findings(check))
    }

    pub(crate) fn with_fixes(&self, findings: Vec<Finding>) -> String {
        let edits: BTreeSet<_> = findings
            .into_iter()
            .filter_map(|finding| finding.fix)
            .flat_map(|fix| fix.edits)
            .filter(|edit| edit.span.file.ends_with(&self.name))
            .collect();
        String::from_utf8_lossy(&crate::report::fix::apply_edits(self.text.as_bytes(), &edits)).into_owned()
    }

    pub(crate) fn run(&self, check: Arc<dyn Check>) -> anyhow::Result<Vec<Finding>> {
        Ok(self.analyse(&[check])?.0)
    }

    fn analyse(&self, checks: &[Arc<dyn Check>]) -> anyhow::Result<(Vec<Finding>, BTreeSet<crate::check::Fact>)> {
        let folder = tempfile::tempdir()?;
        let toolchain = Toolchain::new(Arc::new(Sdks::new(None, None, self.without_sdk)?), folder.path())?;
        let entry = Entry::from_command(crate::base::files::real(folder.path()), &self.name, &self.command);
        let jobs = Interpreter::new().interpret(&entry, &Adjustments::default())?.jobs();
        let metas: Vec<_> = checks.iter().map(|check| check.meta()).collect();
        if metas.iter().any(|meta| meta.wants_hosts) {
            toolchain.solver.clone().map_err(anyhow::Error::msg)?;
        }
        let mut merged = Merged::default();
        let mut facts = BTreeSet::new();
        for job in self.selection.pick(&jobs).map_err(anyhow::Error::msg)? {
            let command = toolchain.command(&job, &Default::default());
            let mut arguments = command.for_other_tools();
            arguments.extend(
                ["-w", "-resource-dir", toolchain.libclang.resources.to_str().context("libclang's path is not UTF-8")?]
                    .map(str::to_owned),
            );
            arguments.extend(toolchain.analysis_headers(&job));
            let analysis = Analysis {
                checks: metas.iter().map(|meta| meta.name().to_owned()).collect(),
                options: self.options.clone(),
                preprocessor: metas.iter().any(|meta| meta.preprocessor),
                ..Analysis::default()
            };
            let request = Request {
                file: job.file().to_owned(),
                overlay: vec![(job.file().to_owned(), self.text.clone().into_bytes())],
                solver: toolchain.solver.as_ref().ok().map(|solver| solver.path.clone()),
                libraries: command.libraries,
                arguments,
                target: Target::of(&job),
                analysis,
                ..Request::default()
            };
            let part = analyse(&request, checks).map_err(anyhow::Error::msg)?.part;
            facts.extend(part.facts);
            part.findings
                .into_iter()
                .for_each(|finding| merged.add(Finding { targets: vec![job.target()], ..finding }));
        }
        merged.settle(|_| false);
        for (check, meta) in checks.iter().zip(&metas) {
            let mut context = Context::new(meta.name(), &self.options);
            check.visit_jobs(&jobs, &mut context);
            facts.append(&mut context.facts);
            check.finish(&Facts(facts.iter().filter(|fact| fact.check == meta.name()).collect()), &mut context);
            context.findings.into_iter().for_each(|finding| merged.add(finding));
        }
        let mut findings = merged.finish();
        crate::report::fix::withdraw_disputed(&mut findings, |_check, code| facts.iter().any(|fact| fact.key == code));
        findings.retain(|finding| finding.confidence >= self.min_confidence);
        Ok((findings, facts))
    }
}
