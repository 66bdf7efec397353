//! One request: parse, walk the user's code once for all checks, and note what was read.

use super::models::ask_models;
use super::overlay::{Parsed, parse};
use super::{Request, Response, diagnostics};
use crate::analysis::Results;
use crate::base::files::digest;
use crate::check::finding::{COMPILE_ERROR, Finding, Incomplete};
use crate::check::record::Recorder;
use crate::engine::cache::{Inputs, Part, Search};
use crate::report::merged::Merged;
use crate::syntax::ast::{Arenas, Kind, Node, Unit};
use crate::{Check, Context, Meta};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Checks and analyses recurse over the tree, and some take time in proportion to a node's depth.
const MAX_DEPTH: usize = 25_000;

pub(crate) fn analyse(request: &Request, registered: &[Arc<dyn Check>]) -> Result<Response, String> {
    let mut checks: Vec<_> = registered
        .iter()
        .filter(|check| request.analysis.checks.iter().any(|name| name == check.meta().name()))
        .cloned()
        .collect();
    for query in &request.analysis.queries {
        checks.push(query.compile()?);
    }
    let mut times = Vec::new();
    let mut clock = Instant::now();
    let mut lap = |name: &str| {
        times.push((name.to_owned(), std::mem::replace(&mut clock, Instant::now()).elapsed().as_secs_f64()))
    };

    let Parsed { unit: raw, originals, dropped, hides_sides } = parse(request)?;
    lap(if request.save_as.is_some() { "parse prefixes" } else { "parse" });

    let (arenas, analyses) = <(Arenas<'_>, Results<'_>)>::default();
    let unit = Unit::new(&raw, &request.target, &request.arguments, &arenas, &analyses);
    analyses.effort.set(request.analysis.effort);
    analyses
        .preconditions
        .replace(request.analysis.functions.iter().flat_map(|function| function.preconditions()).collect());
    unit.hides_sides.set(hides_sides);
    unit.libraries.replace(request.libraries.clone());
    unit.prefix_files.replace(request.prefix_files.clone());
    let files = raw.files();
    for &file in &files {
        if let Some(original) = originals.get(&file.name()) {
            unit.restore(file, original);
        }
    }
    unit.declared.replace(
        request
            .analysis
            .functions
            .iter()
            .filter_map(|function| Some((function.name.clone(), function.known()?)))
            .collect(),
    );
    let (mut diagnosed, sdk_errors) = diagnostics::findings(unit, &request.file, request.analysis.warnings);
    if sdk_errors > 0 || request.prefix_has_library_errors {
        unit.invalid_names.replace(Some(diagnostics::invalid_names(unit)));
    }
    // Without one of its headers a unit has any number of errors, and its tree is not the program.
    if let Some(first) = diagnosed.iter().find(|finding| finding.missing_header().is_some()) {
        diagnosed = vec![first.clone()];
        checks.clear();
    }
    let errors = diagnosed.iter().filter(|finding| finding.check == COMPILE_ERROR);
    let has_errors = errors.clone().next().is_some();
    unit.errors.borrow_mut().extend(errors.map(|error| error.location.clone()));
    if let Some(path) = &request.save_as {
        if has_errors || !raw.save(path) {
            return Err("the prefix has errors or cannot be saved".to_owned());
        }
        lap("save prefixes");
    }
    let roots = if checks.is_empty() { Vec::new() } else { unit.roots() };
    check_roots(&roots, request)?;
    lap("copy the tree");

    let metas: Vec<_> = checks.iter().map(|check| check.meta()).collect();
    let mut contexts: Vec<_> = metas.iter().map(|meta| Context::new(meta.name(), &request.analysis.options)).collect();
    let mut spent = walk(&roots, &checks, &metas, &mut contexts, request.profile);
    if let Some(path) = request.solver.as_ref().filter(|_| metas.iter().any(|meta| meta.wants_hosts)) {
        crate::syntax::sys::z3::load(path)
            .map_err(|why| format!("cannot load the solver '{}': {why}", path.display()))?;
    }
    let mut recorder = Recorder::default();
    let mut facts = ask_models(&roots, &checks, &metas, &mut contexts, &mut spent, &mut recorder);
    for (function, reason) in analyses.abandoned.borrow().iter() {
        recorder.of(*function, None).into_iter().for_each(|record| record.gap = Some(reason.to_string()));
    }
    facts.extend(recorder.into_facts());
    checks.iter().zip(&mut contexts).for_each(|(check, context)| check.visit_unit(unit, context));
    lap("checks");

    let mut part = Part {
        sdk_errors,
        dropped,
        skipped: if request.analysis.preprocessor { unit.skipped_ranges() } else { Vec::new() },
        incomplete: analyses
            .abandoned
            .borrow()
            .iter()
            .filter(|(function, _)| !function.is_system())
            .map(|(function, reason)| Incomplete::new(*function, reason))
            .collect(),
        facts,
        missing_bodies: unit.missing_bodies.take().into_iter().collect(),
        ..Part::default()
    };
    let mut merged = Merged::default();
    for context in contexts {
        part.facts.extend(context.facts);
        part.incomplete.extend(context.incomplete);
        context
            .findings
            .into_iter()
            .filter(|finding| !finding.origin.is_in_library)
            .for_each(|finding| merged.add(finding));
    }
    part.findings = diagnosed.into_iter().chain(merged.into_parts()).collect();
    for finding in &mut part.findings {
        // A file in a prefix can be edited too, but libclang does not list it.
        let hash = |path: &std::path::Path| match files.iter().find(|file| unit.path(**file) == path) {
            Some(file) => digest(unit.contents(*file)),
            None => digest(std::fs::read(path).unwrap_or_default()),
        };
        seal_fix(finding, has_errors, hash);
    }
    let texts: Vec<_> = files.iter().map(|file| (file.name(), unit.contents(*file))).collect();
    let own: Vec<_> = unit.own_file_names().collect();
    let is_own = |file: &std::path::Path| own.iter().any(|name| name == file);
    part.inputs =
        Inputs::new(&texts, &Search { folders: &request.folders, arguments: &request.arguments, is_own: &is_own });
    lap("hash inputs");
    times.extend(metas.iter().zip(spent).map(|(meta, time)| (format!("check {}", meta.name()), time.as_secs_f64())));
    times.push(("solver (part of the checks)".to_owned(), analyses.solver_time.get().as_secs_f64()));
    Ok(Response { part, times })
}

/// Records what the edited files were. Code that did not compile may be misread, so it gets no fix.
fn seal_fix(finding: &mut Finding, has_errors: bool, hash: impl Fn(&std::path::Path) -> String) {
    finding.fix.take_if(|fix| has_errors || fix.edits.is_empty());
    if let Some(fix) = &mut finding.fix {
        for edit in &fix.edits {
            fix.hashes.entry(edit.span.file.clone()).or_insert_with(|| hash(&edit.span.file));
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
