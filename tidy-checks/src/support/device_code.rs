//! The code that runs on the device when a function does, as far as this job can see it.

use super::conditionals::{Open, directives, identifiers};
use rustc_hash::FxHashSet;
use std::rc::Rc;
use tooling_core::Finding;
use tooling_core::analysis::Summary;
use tooling_core::ast::{Call, Kind, Node};
use tooling_core::gpu::ExecutionSpace;
use tooling_core::is_device_macro;

/// A function, and the calls from device code that lead to it; none for the one that the search starts at.
pub(crate) struct Reached<'u> {
    pub(crate) summary: Rc<Summary<'u>>,
    chain: Vec<Call<'u>>,
}

/// The function itself, and the `__host__ __device__` functions that its device code reaches through their like.
pub(crate) fn reached_from(function: Node<'_>) -> Vec<Reached<'_>> {
    let has_device_code = || {
        function.execution_space().is_device_only() || function.descendants().any(|node| node.kind() == Kind::Lambda)
    };
    if function.body().is_none() || !function.unit().is_gpu() || !has_device_code() {
        return Vec::new();
    }
    let mut reached: Vec<_> = function
        .decl()
        .and_then(Summary::of)
        .map(|summary| Reached { summary, chain: Vec::new() })
        .into_iter()
        .collect();
    let mut seen: FxHashSet<_> = reached.iter().map(|start| start.summary.definition()).collect();
    let mut next = 0;
    while next < reached.len() {
        let caller = reached[next].summary.clone();
        for &call in caller.calls() {
            let callee =
                call.callee().filter(|callee| callee.execution_space() == ExecutionSpace::Both).and_then(Summary::of);
            if let Some(summary) = callee.filter(|callee| !seen.contains(&callee.definition()))
                && reached[next].is_device_code(call.node())
            {
                seen.insert(summary.definition());
                reached.push(Reached { summary, chain: [&reached[next].chain[..], &[call]].concat() });
            }
        }
        next += 1;
    }
    reached
}

impl<'u> Reached<'u> {
    fn is_device_code(&self, node: Node<'u>) -> bool {
        (!self.is_start() || node.execution_space().is_device_only()) && !node.is_unevaluated()
    }

    /// Whether a node of this function is sure to be compiled for the device.
    pub(crate) fn runs_on_device(&self, node: Node<'u>) -> bool {
        let mut path = self.chain.iter().map(|call| call.node()).chain([node]);
        self.is_device_code(node) && (node.unit().arch().is_some() || !path.any(may_be_host_only))
    }

    pub(crate) fn is_start(&self) -> bool {
        self.chain.is_empty()
    }

    /// Notes each call on the way back to device code.
    pub(crate) fn explain(&self, finding: &mut Finding) {
        for (index, call) in self.chain.iter().enumerate().rev() {
            let caller =
                call.node().ancestors().find(|node| node.kind().is_function()).map(Node::name).unwrap_or_default();
            finding.note(
                call.node(),
                format!("reached from {}'{caller}' here", if index == 0 { "device code in " } else { "" }),
            );
        }
    }
}

/// On the host job, code under an `#if` in its function, or under one about the side, may be what the device lacks.
/// So may code in a macro that picks a side, such as `NV_IF_TARGET` or `KOKKOS_IF_ON_HOST`, and code under any `#if`
/// of a library, which has its own names for the sides.
fn may_be_host_only(node: Node<'_>) -> bool {
    if node.outer_macro_name().is_some_and(|name| ["HOST", "DEVICE", "TARGET"].iter().any(|word| name.contains(word))) {
        return true;
    }
    let Some((text, lines)) =
        node.ancestors().filter(|above| above.kind().is_function()).last().and_then(Node::file_text)
    else {
        return false;
    };
    let directives = directives(text);
    let is_for_one_side =
        |name: &str| is_device_macro(name) || name.contains("DEVICE") && !name.trim_end_matches('_').ends_with('H');
    let guard = directives.first().map(|first| first.line);
    Open::at(&directives, node.location().line).conditions().any(|condition| {
        lines.contains(&condition.line)
            || node.is_system() && Some(condition.line) != guard
            || identifiers(&condition.text).any(is_for_one_side)
    })
}
