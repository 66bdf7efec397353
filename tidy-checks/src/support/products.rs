//! 32-bit products of the block index, and what becomes of them.

use tooling_core::analysis::{Assignments, Dependence, Summary};
use tooling_core::ast::{Call, Decl, Kind, Node, Operator};
use tooling_core::gpu::{Builtin, ExecutionSpace, MemorySpace, ThreadIndex};

/// The largest value of an unknown `int`.
const UNKNOWN: f64 = i32::MAX as f64;
const MAX_CALL_DEPTH: usize = 2;

/// What is done with a 32-bit value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Use {
    Widened,
    PointerOffset,
    Subscript,
    Divided,
}

/// A product that can pass 32 bits.
pub(crate) struct Product<'u> {
    pub(crate) node: Node<'u>,
    /// The whole 32-bit sum that it is part of.
    pub(crate) sum: Node<'u>,
    pub(crate) usage: Use,
    /// Where it is used, if that is through a variable.
    pub(crate) later: Option<Node<'u>>,
    /// The call that passes the block index to the function.
    pub(crate) passed_by: Option<Node<'u>>,
}

fn is_narrow(node: Node<'_>) -> bool {
    node.ty().is_integer() && node.ty().size() == Some(4)
}

fn is_wide(node: Node<'_>) -> bool {
    node.ty().is_integer() && node.ty().size() == Some(8)
}

/// Whether a sum is wide only because one of its terms is, and ends in 32 bits all the same.
fn is_narrowed_again(wide: Node<'_>) -> bool {
    let end = wide.ancestors().find(|above| above.kind() != Kind::Paren && !is_arithmetic(*above));
    end.is_some_and(|end| (end.kind() == Kind::Implicit || end.kind().is_cast()) && is_narrow(end))
}

fn is_arithmetic(node: Node<'_>) -> bool {
    node.kind() == Kind::Binary && matches!(node.operator(), Some(Operator::Add | Operator::Sub | Operator::Mul))
}

/// The 32-bit products in a sum or product, outermost first.
pub(crate) fn products_in(sum: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let is_part = |node: Node<'_>| matches!(node.kind(), Kind::Implicit | Kind::Paren) || is_arithmetic(node);
    sum.descendants_where(is_part).filter(|node| node.kind() == Kind::Binary && node.operator() == Some(Operator::Mul))
}

/// The largest 32-bit sum or product around a node, with its parentheses.
fn sum_around(node: Node<'_>) -> Node<'_> {
    node.ancestors()
        .take_while(|above| {
            (matches!(above.kind(), Kind::Implicit | Kind::Paren) || is_arithmetic(*above)) && is_narrow(*above)
        })
        .last()
        .unwrap_or(node)
}

fn is_global_pointer(pointer: Node<'_>, depth: usize) -> bool {
    let root = pointer.descendants().find(|node| node.kind() == Kind::DeclRef).and_then(Node::variable);
    root.is_none_or(|variable| {
        let aliased = || {
            variable
                .initializer()
                .filter(|_| depth > 0 && variable.ty().is_pointer())
                .is_none_or(|value| is_global_pointer(value, depth - 1))
        };
        variable.memory_space() != MemorySpace::Shared && !variable.ty().is_array() && aliased()
    })
}

fn use_of(sum: Node<'_>) -> Option<Use> {
    let user = sum.parent()?;
    let pointer =
        || user.operands().find(|side| side.ty().is_pointer()).filter(|pointer| is_global_pointer(*pointer, 4));
    match (user.kind(), user.operator()) {
        (kind, _) if kind == Kind::Implicit || kind.is_cast() => {
            (is_wide(user) && !is_narrowed_again(user)).then_some(Use::Widened)
        }
        (Kind::Binary | Kind::CompoundAssign, Some(Operator::Add | Operator::Sub)) if user.ty().is_pointer() => {
            pointer().map(|_| Use::PointerOffset)
        }
        (Kind::Subscript, _) => pointer().map(|_| {
            if user.user().is_some_and(|(above, _)| above.operator() == Some(Operator::AddressOf)) {
                Use::PointerOffset
            } else {
                Use::Subscript
            }
        }),
        (Kind::Binary, Some(Operator::Div | Operator::Rem)) => {
            (user.children().next() == Some(sum)).then_some(Use::Divided)
        }
        _ => None,
    }
}

/// Whether the value is left to the instantiations, which are judged with it.
fn is_template_argument(node: Node<'_>) -> bool {
    node.kind() == Kind::DeclRef && node.decl().is_some_and(|decl| decl.kind() == Kind::ValueParameter)
}

/// An upper bound of an expression's magnitude, from the hardware's limits on the indices.
fn magnitude(expression: Node<'_>, steps_left: &mut u32) -> f64 {
    let node = expression.uncast();
    *steps_left = steps_left.saturating_sub(1);
    if let Some(value) = expression.integer() {
        return (value as f64).abs();
    }
    match (ThreadIndex::cast(node), node.sides(), node.operator()) {
        (Some(ThreadIndex { builtin: Builtin::ThreadIdx | Builtin::BlockDim, .. }), ..) => 1024.0,
        (Some(ThreadIndex { axis: 1.., .. }), ..) => 65535.0,
        _ if is_template_argument(node) => 1024.0,
        _ if node.ty().size() == Some(1) => 255.0,
        _ if *steps_left == 0 => UNKNOWN,
        (_, Some((left, right)), Some(operator)) => {
            let (a, b, constant) =
                (magnitude(left, steps_left), magnitude(right, steps_left), right.integer().map(|value| value as f64));
            match operator {
                Operator::Mul => a * b,
                Operator::Add => a + b,
                Operator::Sub => a,
                Operator::Div => a / constant.unwrap_or(1.0).max(1.0),
                Operator::Shr => a / constant.unwrap_or(0.0).exp2(),
                Operator::Rem | Operator::BitAnd => a.min(b),
                _ => UNKNOWN,
            }
        }
        _ => node
            .variable()
            .and_then(Assignments::only_value)
            .map_or(UNKNOWN, |value| magnitude(value, steps_left).min(UNKNOWN)),
    }
}

/// Whether a factor is neither a constant nor the size of the block or the grid.
fn is_run_time(factor: Node<'_>, depth: usize) -> bool {
    let node = factor.uncast();
    match (ThreadIndex::cast(node), node.sides()) {
        _ if factor.integer().is_some() || is_template_argument(node) => false,
        (Some(_), _) => false,
        (_, Some((left, right))) if node.kind() == Kind::Binary => {
            is_run_time(left, depth) || is_run_time(right, depth)
        }
        _ => node
            .variable()
            .and_then(Assignments::only_value)
            .filter(|_| depth > 0)
            .is_none_or(|value| is_run_time(value, depth - 1)),
    }
}

/// The first product in a sum that has the block index on one side and can pass 32 bits, and whether one of them
/// has a run-time stride on the other.
fn risky_product<'u>(sum: Node<'u>, is_index: &impl Fn(Node<'u>) -> bool) -> Option<(Node<'u>, bool)> {
    // In `index - quotient * size` the product is no larger than the index.
    let is_remainder = |product: Node<'u>| {
        let mut sums = product.ancestors().take_while(|above| sum.contains(*above));
        sums.any(|above| {
            above.operator() == Some(Operator::Sub)
                && above.sides().is_some_and(|(left, right)| right.contains(product) && is_index(left))
        })
    };
    // In `end - start` the block index cancels.
    let is_extent = |factor: Node<'u>| {
        let ends = Some(factor.uncast()).filter(|node| node.operator() == Some(Operator::Sub)).and_then(Node::sides);
        ends.is_some_and(|(end, start)| is_index(end) && is_index(start) && start.variable().is_some())
    };
    let risky = products_in(sum).filter(|product| {
        product.operands().any(|factor| is_index(factor) && !is_extent(factor))
            && !is_remainder(*product)
            && magnitude(*product, &mut 64) > if product.ty().is_unsigned() { 2.0 * UNKNOWN + 1.0 } else { UNKNOWN }
    });
    let has_stride = |product: Node<'u>| {
        product.sides().is_some_and(|(a, b)| is_index(a) && is_run_time(b, 3) || is_index(b) && is_run_time(a, 3))
    };
    risky.map(|product| (product, has_stride(product))).min_by_key(|(_, has_stride)| !has_stride)
}

fn find_in<'u>(
    function: Node<'u>,
    passed: &[usize],
    passed_by: Option<Node<'u>>,
    depth: usize,
    found: &mut Vec<Product<'u>>,
) {
    let is_index = |node: Node<'u>| {
        let dependence = Dependence::of(node);
        if passed_by.is_some() {
            passed.iter().any(|&index| dependence.on_parameter(index))
        } else {
            dependence.on_block()
        }
    };
    let mut last_sum: Option<Node<'u>> = None;
    for node in function.descendants() {
        if let Some(call) = Call::cast(node).filter(|_| depth < MAX_CALL_DEPTH) {
            let Some(callee) =
                call.callee().filter(|callee| callee.execution_space() != ExecutionSpace::Kernel).and_then(Summary::of)
            else {
                continue;
            };
            let arguments = call
                .arguments()
                .into_iter()
                .enumerate()
                .filter(|(_, argument)| is_narrow(*argument) && is_index(*argument));
            let passed: Vec<_> = arguments.map(|(index, _)| index).collect();
            if !passed.is_empty() {
                find_in(callee.definition(), &passed, passed_by.or(Some(node)), depth + 1, found);
            }
        }
        if node.kind() != Kind::Binary
            || node.operator() != Some(Operator::Mul)
            || !is_narrow(node)
            || last_sum.is_some_and(|sum| products_in(sum).any(|product| product == node))
        {
            continue;
        }
        let sum = *last_sum.insert(sum_around(node));
        let stored = sum.parent().filter(|parent| parent.kind() == Kind::Variable).and_then(Node::decl);
        let direct = use_of(sum);
        let Some((product, has_stride)) =
            (direct.is_some() || stored.is_some()).then(|| risky_product(sum, &is_index)).flatten()
        else {
            continue;
        };
        let later = |variable: Decl<'u>| {
            let names =
                function.descendants().filter(|name| name.kind() == Kind::DeclRef && name.decl() == Some(variable));
            // A use with a risky product of its own is reported there.
            let is_reported =
                |name: &Node<'u>| risky_product(sum_around(*name), &is_index).is_some_and(|(_, has_stride)| has_stride);
            let names = names.filter(|name| !is_reported(name));
            names.filter_map(|name| Some((use_of(sum_around(name))?, Some(name)))).min_by_key(|(usage, _)| *usage as u8)
        };
        let usage = direct.map(|usage| (usage, None)).or_else(|| later(stored?));
        if let Some((usage, later)) =
            usage.filter(|(usage, later)| has_stride || *usage == Use::Widened && later.is_none())
        {
            found.push(Product { node: product, sum, usage, later, passed_by });
        }
    }
}

/// The risky products of a function's own device code, and of the functions that it passes the block index to.
pub(crate) fn of_function(function: Node<'_>) -> Vec<Product<'_>> {
    let mut found = Vec::new();
    let summary = function.body().and(function.decl()).filter(|_| function.unit().is_gpu()).and_then(Summary::of);
    if summary.is_some_and(|summary| summary.may_read_block_index()) {
        find_in(function, &[], None, 0, &mut found);
    }
    found
}

impl Product<'_> {
    pub(crate) fn explain(&self, finding: &mut tooling_core::Finding) {
        self.later.map(|later| finding.note(later, "the value is used here"));
        self.passed_by.map(|call| finding.note(call, "the block index is passed here"));
    }
}
