//! The guard that keeps the threads past the last item away from memory.

use tooling_core::Fix;
use tooling_core::analysis::Assignments;
use tooling_core::analysis::model::{Action, KernelModel, Limit, StrayAccess};
use tooling_core::ast::{Decl, Kind, Node, Operator};
use tooling_core::gpu::{Builtin, ThreadIndex};

/// Whether an expression is `blockIdx.x * blockDim.x + threadIdx.x` along an axis, in any order and with any casts.
fn is_number_in_grid(value: Node<'_>, axis: usize) -> bool {
    fn parts(node: Node<'_>, operator: Operator) -> Option<[(Node<'_>, Node<'_>); 2]> {
        let (a, b) = node.uncast().sides().filter(|_| node.uncast().operator() == Some(operator))?;
        Some([(a, b), (b, a)])
    }
    let is = |node: Node<'_>, builtin| {
        ThreadIndex::cast(node.uncast()).is_some_and(|index| (index.builtin, index.axis) == (builtin, axis))
    };
    let is_start_of_block = |node| {
        let mut factors = parts(node, Operator::Mul).into_iter().flatten();
        factors.any(|(block, size)| is(block, Builtin::BlockIdx) && is(size, Builtin::BlockDim))
    };
    let mut terms = parts(value, Operator::Add).into_iter().flatten();
    terms.any(|(start, thread)| is_start_of_block(start) && is(thread, Builtin::ThreadIdx))
}

/// Returns early, before the first statement after the thread's number is computed. Threads that wait for each other
/// must all go on, so a kernel that has them gets no fix.
pub(crate) fn guard_for<'u>(kernel: &KernelModel<'_, 'u>, fault: &StrayAccess<'u>) -> Option<Fix> {
    let count =
        fault.count.filter(|count| Assignments::changes_of(*count).is_some_and(|changes| changes.is_empty()))?;
    let (block, index) = (fault.thread.block, fault.thread.index);
    let threads = fault.witness.extents?.1;
    let axis = if let Limit::Items { axis } = fault.limit { axis } else { 0 };
    let works_alone =
        kernel.events().all(|(_, event)| matches!(event.action, Action::Access(_) | Action::Loop(_) | Action::Exit));
    let is_first_past_end = block[axis] * threads[axis] + index[axis] == fault.length && fault.index == fault.length;
    if !works_alone || !is_first_past_end || kernel.launch.functor.is_some() {
        return None;
    }
    let is_number =
        |variable: &Decl<'u>| Assignments::only_value(*variable).is_some_and(|value| is_number_in_grid(value, axis));
    let access = kernel.program.trail(fault.site)[0].node;
    let mut statements = kernel.kernel.definition()?.body()?.children();
    let number = statements.by_ref().take_while(|statement| !statement.contains(access)).find_map(|statement| {
        statement.children().filter(|child| child.kind() == Kind::Variable).filter_map(Node::decl).find(is_number)
    })?;
    let guard = format!("if ({} >= {}) return;", number.name(), count.name());
    Some(Fix::needs_review([super::barrier_fix::statement_before(statements.next()?, &guard)?]))
}
