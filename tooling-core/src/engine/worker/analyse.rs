//! One request: parse, walk the user's code once for all checks, and note what was read.

use super::models::{Scope, ask_models};
use super::overlay::{Parsed, parse};
use super::variants::Variants;
use super::{Request, Response, diagnostics};
use crate::analysis::{Results, Symbols};
use crate::base::files::digest;
use crate::check::finding::{COMPILE_ERROR, Finding, Incomplete};
use crate::engine::cache::{Inputs, Part, Search};
use crate::report::merged::Merged;
use crate::syntax::ast::{Arenas, Kind, Node, Unit};
use crate::{Check, Context, Meta};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Checks and analyses recurse over the tree, and some take time in proportion to a node's depth.
const MAX_DEPTH: usize = 25_000;

pub(crate) fn analyse(request: &Request, registered: &[Arc<dyn Check>]) -> Result<Response, String> {
    if let Some(link) = &request.link {
        return super::together::analyse(request, link, registered);
    }
    if crate::base::files::is_python(&request.file) {
        return super::embedded::analyse(request, |request| analyse_unit(request, registered));
    }
    analyse_unit(request, registered)
}

fn analyse_unit(request: &Request, registered: &[Arc<dyn Check>]) -> Result<Response, String> {
    let mut checks = checks_for(request, registered)?;
    let mut times = Vec::new();
    let mut clock = Instant::now();
    let mut lap = |name: &str| {
        times.push((name.to_owned(), std::mem::replace(&mut clock, Instant::now()).elapsed().as_secs_f64()))
    };
    let parsed = parse(request)?;
    lap(if request.save_as.is_some() { "parse prefixes" } else { "parse" });

    let (arenas, analyses) = <(Arenas<'_>, Results<'_>)>::default();
    let (unit, mut diagnosed, sdk_errors) = open(request, &parsed, &arenas, &analyses);
    // Without one of its headers a unit has any number of errors, and its tree is not the program.
    if let Some(first) = diagnosed.iter().find(|finding| finding.missing_header().is_some()) {
        diagnosed = vec![first.clone()];
        checks.clear();
    }
    let has_errors = diagnosed.iter().any(|finding| finding.check == COMPILE_ERROR);
    if let Some(path) = &request.save_as {
        if has_errors || !parsed.unit.save(path) {
            return Err("the prefix has errors or cannot be saved".to_owned());
        }
        lap("save prefixes");
    }

    let lists_symbols = request.analysis.symbols && !has_errors;
    let roots = if checks.is_empty() && !lists_symbols { Vec::new() } else { unit.roots() };
    check_roots(&roots, request)?;
    lap("copy the tree");
    let symbols = if request.analysis.symbols { Symbols::of(&roots) } else { Symbols::default() };
    lap("list symbols");
    let metas: Vec<_> = checks.iter().map(|check| check.meta()).collect();
    let mut contexts: Vec<_> = metas.iter().map(|meta| Context::new(meta.name(), &request.analysis.options)).collect();
    let mut spent = walk(&roots, &checks, &metas, &mut contexts, request.profile);
    if metas.iter().any(|meta| meta.wants_hosts) {
        load_solver(request)?;
    }
    let variants = Variants::new(vec![(unit, &request.sided_macros)]);
    let facts = ask_models(Scope::Unit(&roots), variants, &analyses, &checks, &metas, &mut contexts, &mut spent);
    checks.iter().zip(&mut contexts).for_each(|(check, context)| check.visit_unit(unit, context));
    lap("checks");

    let mut part = Part {
        sdk_errors,
        dropped: parsed.dropped.clone(),
        skipped: if request.analysis.preprocessor { unit.skipped_ranges() } else { Vec::new() },
        findings: diagnosed,
        facts,
        symbols: Arc::new(symbols),
        missing_bodies: unit.missing_bodies.take().into_iter().collect(),
        inputs: inputs_of(unit, request),
        ..Part::default()
    };
    part.take_from(contexts, &analyses);
    // Code that did not compile may be misread, so it gets no fix.
    part.findings.iter_mut().filter(|_| has_errors).for_each(|finding| finding.fix = None);
    seal_fixes(&mut part.findings, &[unit]);
    lap("hash inputs");
    times.extend(metas.iter().zip(spent).map(|(meta, time)| (format!("check {}", meta.name()), time.as_secs_f64())));
    times.push(("solver (part of the checks)".to_owned(), analyses.solver_time.get().as_secs_f64()));
    Ok(Response { part, times })
}

pub(super) fn checks_for(request: &Request, registered: &[Arc<dyn Check>]) -> Result<Vec<Arc<dyn Check>>, String> {
    let is_wanted = |check: &&Arc<dyn Check>| request.analysis.checks.iter().any(|name| name == check.meta().name());
    let queries = request.analysis.queries.iter().map(|query| query.compile());
    registered.iter().filter(is_wanted).cloned().map(Ok).chain(queries).collect()
}

pub(super) fn load_solver(request: &Request) -> Result<(), String> {
    let Some(path) = &request.solver else { return Ok(()) };
    gpu_model::logic::load_solver(path)
        .map(drop)
        .map_err(|why| format!("cannot load the solver '{}': {why}", path.display()))
}

/// The unit of a parse, with clang's findings in it and the number of errors that lie wholly in system headers.
pub(super) fn open<'u>(
    request: &'u Request,
    parsed: &'u Parsed,
    arenas: &'u Arenas<'u>,
    analyses: &'u Results<'u>,
) -> (&'u Unit<'u>, Vec<Finding>, usize) {
    let functions = &request.analysis.functions;
    let unit = Unit::new(&parsed.unit, &request.target, &request.arguments, arenas, analyses);
    analyses.effort.set(request.analysis.effort);
    analyses.preconditions.replace(functions.iter().flat_map(|function| function.preconditions()).collect());
    unit.hides_sides.set(parsed.hides_sides);
    unit.libraries.replace(request.libraries.clone());
    unit.prefix_files.replace(request.prefix_files.clone());
    unit.declared
        .replace(functions.iter().filter_map(|function| Some((function.name.clone(), function.known()?))).collect());
    for file in parsed.unit.files() {
        if let Some(original) = parsed.originals.get(&file.name()) {
            unit.restore(file, original);
        }
    }
    let (diagnosed, sdk_errors) = diagnostics::findings(unit, &request.file, request.analysis.warnings);
    if sdk_errors > 0 || request.prefix_has_library_errors {
        unit.invalid_names.replace(Some(diagnostics::invalid_names(unit)));
    }
    let errors = diagnosed.iter().filter(|finding| finding.check == COMPILE_ERROR);
    unit.errors.borrow_mut().extend(errors.map(|error| error.location.clone()));
    (unit, diagnosed, sdk_errors)
}

pub(super) fn inputs_of<'u>(unit: &'u Unit<'u>, request: &Request) -> Inputs {
    let texts: Vec<_> = unit.raw.files().into_iter().map(|file| (file.name(), unit.contents(file))).collect();
    let own: Vec<_> = unit.own_file_names().collect();
    let is_own = |file: &std::path::Path| own.iter().any(|name| name == file);
    Inputs::new(&texts, &Search { folders: &request.folders, arguments: &request.arguments, is_own: &is_own })
}

impl Part {
    /// Adds what the checks reported, and the functions that the analyses gave up on.
    pub(super) fn take_from(&mut self, contexts: Vec<Context<'_>>, analyses: &Results<'_>) {
        let abandoned = analyses.abandoned.take().into_iter().filter(|(function, _)| !function.is_system());
        self.incomplete.extend(abandoned.map(|(function, reason)| Incomplete::new(function, reason)));
        let mut merged = Merged::default();
        for context in contexts {
            self.facts.extend(context.facts);
            self.incomplete.extend(context.incomplete);
            context
                .findings
                .into_iter()
                .filter(|finding| !finding.origin.is_in_library)
                .for_each(|finding| merged.add(finding));
        }
        self.findings.extend(merged.into_parts());
    }
}

/// Records what the edited files were.
pub(super) fn seal_fixes<'u>(findings: &mut [Finding], units: &[&'u Unit<'u>]) {
    let hash = |path: &std::path::Path| {
        let parsed = |unit: &&'u Unit<'u>| {
            Some(unit.contents(unit.raw.files().into_iter().find(|file| unit.path(*file) == path)?))
        };
        // A file in a prefix can be edited too, but libclang does not list it.
        units.iter().find_map(parsed).map_or_else(|| digest(std::fs::read(path).unwrap_or_default()), digest)
    };
    for finding in findings {
        finding.fix.take_if(|fix| fix.edits.is_empty());
        if let Some(fix) = &mut finding.fix {
            for edit in &fix.edits {
                fix.hashes.entry(edit.span.file.clone()).or_insert_with(|| hash(&edit.span.file));
            }
        }
    }
}

fn check_roots(roots: &[Node<'_>], request: &Request) -> Result<(), String> {
    for root in roots.iter().filter(|root| root.descendants().len() > MAX_DEPTH) {
        let mut open: Vec<Node<'_>> = Vec::new();
        for node in root.descendants() {
            while open.pop_if(|last| !last.contains(node)).is_some() {}
            open.push(node);
            if open.len() > MAX_DEPTH {
                return Err(format!(
                    "the code at {} nests deeper than the limit of {MAX_DEPTH} levels",
                    root.location()
                ));
            }
        }
    }
    let declarations = roots.iter().flat_map(|root| {
        root.descendants_where(|node| node.kind().is_declaration()).take_while(|_| !request.missing_bodies.is_empty())
    });
    let mut defined = declarations.filter(|node| node.body().is_some()).filter_map(Node::decl);
    if defined.any(|function| request.missing_bodies.contains(&function.usr())) {
        return Err("it defines a function that its prefix was analysed without".to_owned());
    }
    Ok(())
}

fn walk(
    roots: &[Node<'_>],
    checks: &[Arc<dyn Check>],
    metas: &[Meta],
    contexts: &mut [Context<'_>],
    profile: bool,
) -> Vec<Duration> {
    let interested = |instantiated: bool| -> Vec<Vec<usize>> {
        let wants = |kind: &Kind, meta: &Meta| meta.kinds.contains(kind) && !(instantiated && meta.only_as_written);
        Kind::ALL.iter().map(|kind| (0..metas.len()).filter(|&index| wants(kind, &metas[index])).collect()).collect()
    };
    let tables = [interested(false), interested(true)];
    let mut spent = vec![Duration::ZERO; checks.len()];
    for root in roots {
        let table = &tables[usize::from(root.instantiation().is_some())];
        for node in root.descendants() {
            for &index in &table[node.kind() as usize] {
                let start = profile.then(Instant::now);
                checks[index].visit(node, &mut contexts[index]);
                spent[index] += start.map_or(Duration::ZERO, |start| start.elapsed());
            }
        }
    }
    spent
}
