//! What several checks have in common.

pub(crate) mod barriers;
pub(crate) mod conditionals;
pub(crate) mod device_code;
pub(crate) mod origin;
pub(crate) mod races;
pub(crate) mod tensors;
pub(crate) mod witness;
pub(crate) mod zeros;

use tooling_core::ast::{Call, If, Kind, Loop, Node, Operator};
use tooling_core::gpu::Api;

/// A call of a library function, with its name and what the table says of it. In a template the overload is a guess.
pub(crate) fn api_call(node: Node<'_>) -> Option<(Call<'_>, &str, Api)> {
    let call = Call::cast(node)?;
    let callee = call.likely_callee()?;
    Some((call, callee.name(), callee.api()?))
}

/// Whether an expression is written as a null pointer.
pub(crate) fn is_null(value: Node<'_>) -> bool {
    let value = value.uncast();
    matches!(value.kind(), Kind::NullPointer | Kind::GnuNull)
        || value.kind() == Kind::InitList && value.operands().all(is_null)
        || value.kind() == Kind::IntegerLiteral && value.integer() == Some(0)
}

/// Whether nothing takes the value of an expression.
pub(crate) fn is_discarded(node: Node<'_>) -> bool {
    let Some((user, value)) = node.user() else { return false };
    let is_last = user.children().last() == Some(value);
    match user.kind() {
        Kind::Block => !(is_last && user.parent().is_some_and(|above| above.kind() == Kind::StatementExpr)),
        Kind::If => If::cast(user).is_some_and(|branch| branch.condition != value),
        Kind::For | Kind::While | Kind::Do => Loop::cast(user).is_some_and(|repeat| repeat.condition != Some(value)),
        Kind::RangeFor | Kind::Case | Kind::Default | Kind::Label | Kind::Switch => is_last,
        Kind::Binary if user.operator() == Some(Operator::Comma) => !is_last || is_discarded(user),
        Kind::Conditional => user.children().next() != Some(value) && is_discarded(user),
        _ => false,
    }
}
