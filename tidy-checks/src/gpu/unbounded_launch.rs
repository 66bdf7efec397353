use crate::support::witness::{AXES, attach, inputs, launch_place};
use tooling_core::analysis::model::{BinaryOp, Expr, Goal, HostModel, Linear, Program, Site, Term};
use tooling_core::gpu::Launch;
use tooling_core::{Check, Class, Context, Meta};

pub(crate) struct UnboundedLaunch;

/// Whether a size is one from outside, or a sum or product of such, that no test compares with a limit. A quotient is
/// taken to be small enough.
fn follows_input<'u>(program: &Program<'u>, site: Site<'u>, size: Term) -> bool {
    let terms = &program.terms;
    let is_limit = |term: Term| {
        program.name_of(term).is_some_and(|name| ["max", "warp"].iter().any(|word| name.to_lowercase().contains(word)))
    };
    let is_compared = |input: Term| {
        let tests = program
            .tests(site.path)
            .flat_map(|path| program.below([path.test], |term| terms.sort(term) != terms.sort(path.test)));
        tests.into_iter().any(|test| match terms.expr(test) {
            Expr::Binary(BinaryOp::Less, a, b) => [(a, b), (b, a)].iter().any(|(own, other)| {
                program.inputs_of([*own]).contains(&input) && program.inputs_of([*other]).into_iter().any(is_limit)
            }),
            _ => false,
        })
    };
    Linear::of(program, size).factors().any(|factor| match terms.expr(factor) {
        Expr::Select(_, then, otherwise) => {
            [then, otherwise].into_iter().any(|arm| terms.sort(arm).is_integer() && follows_input(program, site, arm))
        }
        Expr::Unknown(_) => false,
        _ => terms.is_input(factor) && !is_limit(factor) && !is_compared(factor),
    })
}

impl Check for UnboundedLaunch {
    fn meta(&self) -> Meta {
        Meta::new("gpu-unbounded-launch", include_str!("unbounded_launch.md"))
            .class(Class::WrongAtScale)
            .on_hosts()
            .opt_in()
    }

    fn visit_host(&self, host: &HostModel<'_, '_>, cx: &mut Context<'_>) {
        let (program, limits) = (host.program, host.program.unit.limits());
        for (site, launch) in host.launches() {
            let (place, written) = (launch_place(program, site), Launch::cast(site.node));
            let sizes = [
                ("grid", "blocks", launch.grid, limits.grid, written.and_then(Launch::grid), 1..3),
                ("block", "threads", launch.block, limits.block, written.and_then(Launch::block), 0..3),
            ];
            for (name, noun, extents, limits, written, axes) in sizes {
                for axis in axes.filter(|axis| follows_input(program, site, extents[*axis])) {
                    let (extent, limit) = (extents[axis], limits[axis]);
                    let is_limited = host.ranges(site.path).of(extent).greatest <= limit.into();
                    let Some(mut evaluation) =
                        (!is_limited).then(|| host.reach(site.path, &[Goal::at_least(extent, limit + 1)])).flatten()
                    else {
                        continue;
                    };
                    let witness = host.witness(&mut evaluation, site, &[extent]);
                    let node =
                        written.and_then(|size| size.expression(axis)).filter(|_| place == site.node).unwrap_or(place);
                    let message = format!(
                        "nothing limits the {name}'s {} size: {}it is {}, and the launch fails above {limit} {noun}",
                        AXES[axis],
                        inputs(&witness),
                        evaluation.number(extent)
                    );
                    let finding = attach(cx.report(node, message), &witness);
                    // Several launches may share one `dim3`, and are one mistake.
                    if !place.contains(node) {
                        finding.note(place, "launched here");
                    }
                }
            }
        }
    }
}
