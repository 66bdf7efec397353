//! What several checks have in common.

pub(crate) mod barriers;
pub(crate) mod conditionals;
pub(crate) mod device_code;
pub(crate) mod origin;
pub(crate) mod products;

use std::rc::Rc;
use tooling_core::analysis::{Assignments, Trace};
use tooling_core::ast::{Call, If, Kind, Node};
use tooling_core::gpu::{Api, ExecutionSpace};

/// A call of a library function, with its name and what the table says of it. In a template the overload is a guess.
pub(crate) fn api_call(node: Node<'_>) -> Option<(Call<'_>, &str, Api)> {
    let call = Call::cast(node)?;
    let callee = call.likely_callee()?;
    Some((call, callee.name(), callee.api()?))
}

/// The trace of a kernel, or of a device function that can be judged without knowing its callers' template arguments.
pub(crate) fn trace_of(function: Node<'_>) -> Option<Rc<Trace<'_>>> {
    let decl = function.body().and(function.decl())?;
    let space = decl.execution_space();
    (space == ExecutionSpace::Kernel || space == ExecutionSpace::Device && function.instantiation().is_none())
        .then(|| Trace::of(decl))?
}

/// Whether a node is in the arm of an `if` or `?:` that a constant condition rules out, or follows an `if` that
/// always returns.
pub(crate) fn is_dead(node: Node<'_>) -> bool {
    let always_returns = |branch: If<'_>| {
        let last = if branch.then.kind() == Kind::Block { branch.then.children().last() } else { Some(branch.then) };
        last.is_some_and(|last| last.kind() == Kind::Return)
            && Assignments::constant(branch.condition).is_some_and(|value| value != 0)
    };
    let mut earlier = node
        .ancestors()
        .filter(|above| above.kind() == Kind::Block)
        .flat_map(Node::children)
        .filter(|statement| statement.is_before(node) && !statement.contains(node));
    earlier.any(|statement| If::cast(statement).is_some_and(always_returns))
        || node.ancestors().any(|above| {
            let mut operands = above.operands().filter(|_| above.kind() == Kind::Conditional);
            let parts = If::cast(above)
                .map(|branch| (branch.condition, branch.then))
                .or_else(|| operands.next().zip(operands.next()));
            parts.is_some_and(|(condition, then)| {
                !condition.contains(node)
                    && Assignments::constant(condition).is_some_and(|value| (value != 0) != then.contains(node))
            })
        })
}
