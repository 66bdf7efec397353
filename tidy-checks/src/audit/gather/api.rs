//! Calls of GPU libraries.

use crate::audit::facts::{ApiCall, Fact};
use tooling_core::Context;
use tooling_core::ast::Call;
use tooling_core::gpu::{Library, Role};

/// The name as it is written, without the suffix that the SDK's macros add.
pub(super) fn public_name(name: &str) -> &str {
    ["_ptsz", "_ptds", "_v2", "_v3"].iter().fold(name, |name, suffix| name.strip_suffix(suffix).unwrap_or(name))
}

/// In instantiated device code (`is_repeat`), intrinsics are left to the template, which names them too.
pub(super) fn record(call: Call<'_>, is_repeat: bool, cx: &mut Context<'_>) {
    let Some((callee, api)) = call.likely_callee().and_then(|callee| Some((callee, callee.api()?))) else { return };
    let is_plumbing = api.role == Role::Configure || call.is_construction() || callee.name().starts_with("operator");
    let is_exit = api.role == Role::Exit;
    if is_plumbing || is_exit || api.library == Library::C || is_repeat && api.library == Library::INTRINSIC {
        return;
    }
    Fact::Call(ApiCall {
        library: api.library.name().to_owned(),
        function: public_name(callee.name()).to_owned(),
        purpose: purpose(api.role).to_owned(),
        location: call.node().location(),
    })
    .emit(cx);
}

fn purpose(role: Role) -> &'static str {
    match role {
        Role::Allocate(_) | Role::Register => "allocation",
        Role::Free(_) => "release",
        Role::Copy | Role::Fill => "copy or fill",
        Role::Launch => "launch",
        Role::Synchronize | Role::BlockBarrier | Role::GroupSync | Role::OtherSync => "synchronisation",
        Role::WarpSync | Role::Warp | Role::BlockCollective => "collective",
        Role::Atomic => "atomic",
        Role::QueryError => "error query",
        _ => "other",
    }
}
