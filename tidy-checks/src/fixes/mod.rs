//! The fixes that must work out whether they keep the code's meaning. Simpler ones are in their checks' files.

pub(crate) mod current_stream;
pub(crate) mod device_guard;
pub(crate) mod widen;

use tooling_core::analysis::model::{Effect, HostModel, TensorOp};

/// Whether the operator is written against ATen. A source of PyTorch's stable ABI must not use c10.
fn uses_aten(host: &HostModel<'_, '_>) -> bool {
    let takes_memory = |effect| matches!(effect, Some(Effect::Tensor(TensorOp::Data | TensorOp::Accessor)));
    let mut methods = host.calls().filter(|(_, call)| takes_memory(call.effect())).filter_map(|(_, call)| call.callee);
    methods.all(|method| method.qualified_name().starts_with("at::"))
}
