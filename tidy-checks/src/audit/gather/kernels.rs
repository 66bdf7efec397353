//! Kernels, and what each one does.

use crate::audit::facts::{Body, Definition, Fact, Features, KernelName, Resources};
use std::hash::BuildHasher;
use tooling_core::Context;
use tooling_core::analysis::Summary;
use tooling_core::ast::{Decl, Kind, Node};
use tooling_core::gpu::{Kernel, Role};

pub(super) fn name_of(kernel: Kernel<'_>) -> KernelName {
    let written = if kernel.decl().is_instantiation() { kernel.decl().pattern() } else { kernel.decl() };
    let is_specialization = written.pattern() != written;
    let name = if is_specialization { written.display_name() } else { written.qualified_name() };
    KernelName { declared: written.location(), name, usr: written.usr() }
}

pub(super) fn describe(node: Node<'_>, cx: &mut Context<'_>) {
    let Some(kernel) = node.body().and(node.decl()).and_then(Kernel::cast) else { return };
    let (decl, is_template) = (kernel.decl(), node.kind() == Kind::FunctionTemplate);
    let instantiation =
        decl.is_instantiation().then(|| (decl.display_name(), rustc_hash::FxBuildHasher.hash_one(decl.usr())));
    if instantiation.is_none() {
        let parameters = node.children().filter(|child| child.kind() == Kind::Parameter);
        Fact::Definition(Definition {
            kernel: name_of(kernel),
            last_line: node.file_text().map_or(0, |(_, lines)| *lines.end()),
            parameters: parameters.map(|child| format!("{} {}", child.ty(), child.name()).trim().to_owned()).collect(),
            written_bounds: written_bounds(node),
            is_template,
        })
        .emit(cx);
    }
    let resources = Resources {
        static_shared_bytes: (!is_template).then(|| kernel.static_shared_bytes()),
        launch_bounds: kernel.max_threads(),
    };
    Fact::Body(Body { kernel: name_of(kernel), instantiation, resources, features: features(kernel) }).emit(cx);
}

/// The arguments of `__launch_bounds__`, which in a template need not be constants.
fn written_bounds(kernel: Node<'_>) -> Option<String> {
    let mut attributes = kernel.children().filter(|child| child.kind() == Kind::Attribute).map(Node::text);
    attributes.find_map(|text| {
        Some(
            text.strip_prefix("__launch_bounds__")?
                .trim_start()
                .strip_prefix('(')?
                .strip_suffix(')')?
                .trim()
                .to_owned(),
        )
    })
}

fn features(kernel: Kernel<'_>) -> Features {
    let is_unsized = |variable: &Decl<'_>| variable.is_external() && variable.ty().size().is_none();
    let mut features =
        Features { dynamic_shared: kernel.shared_variables().iter().any(is_unsized), ..Features::default() };
    for (_, summary) in Summary::reachable_from(kernel.decl()) {
        for callee in summary.calls().iter().filter_map(|call| call.likely_callee()) {
            match callee.api().map(|api| api.role) {
                Some(Role::BlockBarrier | Role::GroupSync) => features.barriers += 1,
                Some(Role::Atomic) => features.atomics.extend([callee.name().to_owned()]),
                Some(Role::Warp | Role::WarpSync) => features.warp_intrinsics.extend([callee.name().to_owned()]),
                _ => {}
            }
        }
        for node in summary.definition().descendants() {
            match node.kind() {
                Kind::Asm => features.inline_assembly += 1,
                // Constant arithmetic is done by the compiler.
                Kind::Binary | Kind::CompoundAssign | Kind::Call if !features.uses_double => {
                    features.uses_double = node.ty().is_double() && node.float().is_none();
                }
                _ => {}
            }
        }
    }
    features
}
