//! What several checks have in common.

mod barrier_fix;
pub(crate) mod barriers;
pub(crate) mod conditionals;
pub(crate) mod costs;
pub(crate) mod device_code;
pub(crate) mod guard_fix;
pub(crate) mod origin;
pub(crate) mod races;
pub(crate) mod reproducer;
pub(crate) mod tensors;
pub(crate) mod witness;
pub(crate) mod zeros;

use tooling_core::ast::{Call, Kind, Node};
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
