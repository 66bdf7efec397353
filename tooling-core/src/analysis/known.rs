//! What the model knows of an expression or a call, for checks and queries that others write.

use super::program::{Action, Expr, Program, Ranges, Term, Usage};
use super::{Assignments, Summary};
use crate::syntax::ast::{Call, Decl, Node};
use crate::syntax::gpu::Kernel;
use gpu_model::effects::{Arg, Effect};
use rustc_hash::FxHashMap;
use std::ops::RangeInclusive;
use std::rc::Rc;

/// A launch that a call makes, itself or through wrappers. A size is `None` unless it is a constant there.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct KnownLaunch<'u> {
    /// The kernel, unless it is chosen in a way that the model does not follow.
    pub kernel: Option<Kernel<'u>>,
    /// The grid's size along x, y and z.
    pub grid: [Option<i64>; 3],
    /// The block's size along x, y and z.
    pub block: [Option<i64>; 3],
    /// The bytes of dynamic shared memory.
    pub shared_bytes: Option<i64>,
}

/// What one function does for any arguments.
#[derive(Default)]
pub(super) struct Knowledge<'u> {
    ranges: FxHashMap<Node<'u>, (i128, i128)>,
    launches: FxHashMap<Node<'u>, Vec<KnownLaunch<'u>>>,
}

impl<'u> Knowledge<'u> {
    fn around(node: Node<'u>) -> Option<Rc<Self>> {
        // A lambda is followed from the function that it is written in.
        let function = node.ancestors().filter(|above| above.kind().is_function()).last()?.decl()?;
        Some(node.unit().analyses().knowledge.get(function, || Rc::new(Self::of(function))))
    }

    fn of(function: Decl<'u>) -> Self {
        let (mut knowledge, mut program) = (Self::default(), Program::new(function.unit()));
        if function.is_templated() {
            return knowledge;
        }
        program.notes_values = true;
        let launch = function.execution_space().is_device_only().then(|| program.unknown_launch(function));
        match &launch {
            Some(launch) => _ = program.add_kernel(function, launch),
            None => program.add_host(function),
        }
        for used in program.uses.iter().filter(|used| used.usage == Usage::Value) {
            let (node, written) = (used.site.node, used.site.node.bare());
            // A conversion has a node of its own above the written one, and another value.
            let is_converted =
                (node.ty().size(), node.ty().is_unsigned()) != (written.ty().size(), written.ty().is_unsigned());
            if is_converted
                || !written.ty().is_integer()
                || function.definition().is_none_or(|body| !body.contains(node))
            {
                continue;
            }
            let mut ranges = Ranges::new(&program, &[used.site.path]);
            if let Some(launch) = &launch {
                ranges = ranges.in_kernel(launch.grid, launch.block);
            }
            let found = ranges.of(used.term);
            let (least, greatest) = knowledge.ranges.entry(written).or_insert((found.least, found.greatest));
            (*least, *greatest) = (found.least.min(*least), found.greatest.max(*greatest));
        }
        let value = |term: Term| if let Expr::Constant(value) = program.terms.expr(term) { Some(value) } else { None };
        for event in &program.events {
            let Action::Launch(launch) = &event.action else { continue };
            let (kernel, shared_bytes) = (launch.kernel.and_then(Kernel::cast), value(launch.shared_bytes));
            let known =
                KnownLaunch { kernel, grid: launch.grid.map(value), block: launch.block.map(value), shared_bytes };
            for site in program.trail(event.site) {
                knowledge.launches.entry(site.node).or_default().push(known);
            }
        }
        knowledge
    }
}

/// Bounds on an integer expression, for any arguments of its function and under the conditions around it. A constant
/// has equal bounds. `None` where the model has no value, as in a template that is not instantiated.
pub fn range_of(expression: Node<'_>) -> Option<RangeInclusive<i128>> {
    let written = expression.bare();
    let modelled = || Knowledge::around(written)?.ranges.get(&written).copied();
    let constant = || Assignments::constant(written).map(|value| (value.into(), value.into()));
    modelled().or_else(constant).map(|(least, greatest)| least..=greatest)
}

/// The launches that a call makes, with the sizes that this call gives them.
pub fn launches_of(call: Call<'_>) -> Vec<KnownLaunch<'_>> {
    Knowledge::around(call.node()).and_then(|known| known.launches.get(&call.node()).cloned()).unwrap_or_default()
}

/// Whether a call waits for all the work of a device, itself or in the functions that it calls.
pub fn waits_for_device(call: Call<'_>) -> bool {
    let waits = |function: Decl<'_>| {
        let is_for_part = |argument: &Arg| matches!(argument, Arg::Stream | Arg::Event);
        function.effect().is_some_and(|row| row.effect == Effect::Synchronize && !row.arguments.iter().any(is_for_part))
    };
    let calls_one = |summary: &Summary<'_>| summary.calls().iter().filter_map(|call| call.likely_callee()).any(waits);
    call.likely_callee().is_some_and(|callee| {
        waits(callee) || Summary::reachable_from(callee).iter().any(|(_, summary)| calls_one(summary))
    })
}
