//! A request for several units: parse them all, and analyse some functions of the first with the others' bodies.

use super::analyse::{checks_for, inputs_of, load_solver, open, seal_fixes};
use super::models::{Scope, ask_models};
use super::overlay::parse;
use super::variants::Variants;
use super::{Link, NEEDS_LIBRARY_PREFIX, Request, Response};
use crate::analysis::{Results, link};
use crate::check::finding::COMPILE_ERROR;
use crate::engine::cache::Part;
use crate::syntax::ast::Arenas;
use crate::syntax::sys::process::trim_heap;
use crate::{Check, Context};
use std::sync::Arc;
use std::time::{Duration, Instant};

pub(super) fn analyse(first: &Request, wanted: &Link, registered: &[Arc<dyn Check>]) -> Result<Response, String> {
    let began = Instant::now();
    // Each unit maps its own prefixes, which would come on top of the heap that the largest job has left.
    trim_heap();
    let requests: Vec<_> = std::iter::once(first).chain(&wanted.others).collect();
    let parsed = requests.iter().map(|request| parse(request)).collect::<Result<Vec<_>, _>>()?;
    let parse_time = began.elapsed();
    let (arenas, analyses) = <(Arenas<'_>, Results<'_>)>::default();
    let (mut units, mut part) = (Vec::new(), Part::default());
    for (request, parsed) in requests.iter().zip(&parsed) {
        let (unit, diagnosed, _) = open(request, parsed, &arenas, &analyses);
        if diagnosed.iter().any(|finding| finding.check == COMPILE_ERROR) {
            return Err(format!("'{}' has compile errors", request.file.display()));
        }
        part.inputs.absorb(inputs_of(unit, request));
        units.push(unit);
    }
    let checks = checks_for(first, registered)?;
    let metas: Vec<_> = checks.iter().map(|check| check.meta()).collect();
    let mut contexts: Vec<_> = metas.iter().map(|meta| Context::new(meta.name(), &first.analysis.options)).collect();
    load_solver(first)?;
    let (starts, has_all) = link(&units, &wanted.symbols, &wanted.starts);
    if !has_all && requests.iter().any(|request| !request.prefix_files.is_empty()) {
        return Err(NEEDS_LIBRARY_PREFIX.to_owned());
    }
    let mut spent = vec![Duration::ZERO; checks.len()];
    let variants =
        Variants::new(units.iter().zip(&requests).map(|(unit, request)| (*unit, &request.sided_macros[..])).collect());
    part.facts = ask_models(Scope::Linked(&starts), variants, &analyses, &checks, &metas, &mut contexts, &mut spent);
    part.take_from(contexts, &analyses);
    seal_fixes(&mut part.findings, &units);
    let times = [("parse linked jobs", parse_time), ("check linked jobs", began.elapsed() - parse_time)];
    Ok(Response { part, times: times.map(|(name, time)| (name.to_owned(), time.as_secs_f64())).into() })
}
