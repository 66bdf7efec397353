//! The wording of a divisor or a grid that is zero.

use super::witness::{AXES, attach, inputs, report, report_launch};
use tooling_core::Context;
use tooling_core::analysis::model::{Program, Zero, ZeroCause};

pub(crate) fn report_zero<'u>(program: &Program<'u>, zero: &Zero<'u>, cx: &mut Context<'_>) {
    let given = inputs(&zero.witness);
    let why = match zero.cause {
        ZeroCause::TestedLater(_) => ", before the test that is meant for that".to_owned(),
        ZeroCause::EmptyTensor => ", as it does for an empty tensor".to_owned(),
        ZeroCause::Truncated { dividend, divisor } => format!(", since {dividend} / {divisor} is rounded down to 0"),
    };
    let finding = match zero.axis {
        Some(axis) => {
            let message = format!("{given}the grid's {} size is 0 and the launch fails{why}", AXES[axis]);
            report_launch(program, zero.site, message, cx)
        }
        None => report(program, zero.site, format!("{given}this divides by zero{why}"), cx),
    };
    if let ZeroCause::TestedLater(test) = zero.cause {
        finding.note(test, "the test for zero comes here");
    }
    attach(finding, &zero.witness);
}
