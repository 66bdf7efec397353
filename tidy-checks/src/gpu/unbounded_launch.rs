use tooling_core::analysis::Assignments;
use tooling_core::ast::{Decl, Kind, Node, Operator};
use tooling_core::gpu::Launch;
use tooling_core::{Check, Context, Meta};

pub(crate) struct UnboundedLaunch;

/// Whether the function bounds a variable from above or pins it down, in a branch or an assertion before `at`.
fn is_tested<'u>(variable: Decl<'u>, at: Node<'u>) -> bool {
    let comparisons = at
        .function()
        .into_iter()
        .flat_map(Node::descendants)
        .filter(|node| node.is_before(at) && node.operator().is_some_and(Operator::is_comparison));
    let names = |side: Node<'u>| {
        side.descendants_where(|node| node.operator() != Some(Operator::Rem))
            .filter(|_| side.bare().operator() != Some(Operator::Rem))
            .any(|name| name.kind() == Kind::DeclRef && name.decl() == Some(variable))
    };
    let is_limit = |side: Node<'u>| {
        side.integer().is_some_and(|limit| limit > 0)
            || side.bare().kind() != Kind::DeclRef && side.text().to_lowercase().contains("max")
    };
    comparisons
        .filter_map(Node::sides)
        .any(|(left, right)| names(left) && is_limit(right) || names(right) && is_limit(left))
}

/// Whether an extent is a size from outside, or a sum or product of one, that nothing limits.
fn is_unbounded<'u>(extent: Node<'u>, launch: Node<'u>, depth: usize) -> bool {
    let node = extent.uncast();
    match (node.kind(), node.operator(), node.variable()) {
        _ if depth == 0 || Assignments::constant(extent).is_some() => false,
        (Kind::Binary, Some(Operator::Add | Operator::Sub | Operator::Mul), _) => {
            node.operands().any(|side| is_unbounded(side, launch, depth - 1))
        }
        (_, _, Some(variable)) if is_tested(variable, launch) => false,
        (_, _, Some(variable)) if variable.kind() == Kind::Parameter => {
            Assignments::changes_of(variable).is_some_and(|changes| changes.is_empty())
        }
        (_, _, Some(variable)) => {
            Assignments::only_value(variable).is_some_and(|value| is_unbounded(value, launch, depth - 1))
        }
        (Kind::Conditional, ..) => {
            node.operands().next().is_some_and(|test| !test.bare().operator().is_some_and(Operator::is_comparison))
                && node.operands().skip(1).any(|arm| is_unbounded(arm, launch, depth - 1))
        }
        (Kind::Member, ..) => !["max", "warp"].iter().any(|word| node.name().to_lowercase().contains(word)),
        (kind, ..) => kind == Kind::Subscript,
    }
}

impl Check for UnboundedLaunch {
    fn meta(&self) -> Meta {
        Meta::new("gpu-unbounded-launch", include_str!("unbounded_launch.md")).on(&[Kind::Call]).opt_in()
    }

    fn visit(&self, node: Node<'_>, cx: &mut Context<'_>) {
        let Some(launch) = Launch::cast(node) else { return };
        for (name, size, axes, limit) in
            [("grid", launch.grid(), 1..3, "65,535 blocks"), ("block", launch.block(), 0..3, "1,024 threads")]
        {
            for (axis, extent) in axes
                .filter_map(|axis| Some((axis, size?.expression(axis)?)))
                .filter(|(_, extent)| is_unbounded(*extent, node, 8))
            {
                let message = format!(
                    "the {name}'s {} size is '{}', which nothing limits; the launch fails above {limit}",
                    ["x", "y", "z"][axis],
                    extent.text()
                );
                let finding = cx.report(extent, message);
                // Several launches may share one `dim3`, and are one mistake.
                if !node.contains(extent) && launch.kernel().is_some() {
                    finding.note(node, "launched here");
                }
            }
        }
    }
}
