//! Launches, and the calls that hand a kernel to a function that may launch it.

use super::{kernels, origins, short_text, values};
use crate::audit::facts::{DirectLaunch, Fact, Handover, Origin, Settings, Site, Value};
use std::collections::BTreeSet;
use tooling_core::Context;
use tooling_core::analysis::Summary;
use tooling_core::ast::{Call, Decl, Kind, Node, Type};
use tooling_core::gpu::{Dim3, Kernel, Launch, Role};

/// The fields of `cudaLaunchConfig_t`, in the order of [`Settings`].
const CONFIG_FIELDS: [&str; 4] = ["gridDim", "blockDim", "dynamicSmemBytes", "stream"];

/// The search of one declaration.
pub(super) struct Scan<'u> {
    declaration: Node<'u>,
    is_instantiated: bool,
    last_check: std::cell::OnceCell<Option<Node<'u>>>,
}

impl<'u> Scan<'u> {
    pub(super) fn new(declaration: Node<'u>, is_instantiated: bool) -> Self {
        Self { declaration, is_instantiated, last_check: Default::default() }
    }

    pub(super) fn visit(&self, call: Call<'u>, cx: &mut Context<'_>) {
        let callee = call.likely_callee();
        let is_launcher = || role(call) == Some(Role::Launch);
        match Launch::cast(call.node()) {
            Some(launch) if launch.has_chevrons() => {
                let Some(kernel) = launch.kernel_expression() else { return };
                let written = [
                    launch.grid().map(Dim3::node),
                    launch.block().map(Dim3::node),
                    launch.shared_bytes(),
                    launch.stream(),
                ];
                let site = self.site(call, "<<<>>>", kernel, origins::of(kernel));
                Fact::Launch(Box::new(DirectLaunch { site, settings: written.map(or_zero) })).emit(cx);
            }
            // In a template the launcher may be unresolved, and is then no `Launch` yet.
            _ if is_launcher() => self.record_launcher(call, callee.map_or("", Decl::name), cx),
            _ => {
                if let Some(callee) = callee.filter(|callee| !callee.is_system() && Kernel::cast(*callee).is_none()) {
                    self.record_handovers(call, callee, cx);
                }
            }
        }
    }

    fn record_launcher(&self, call: Call<'u>, name: &str, cx: &mut Context<'_>) {
        let arguments = call.arguments();
        let takes_config = name.contains("KernelEx");
        let Some(&kernel) = arguments.get(usize::from(takes_config)) else { return };
        let written = |index: usize| arguments.get(index).copied().filter(|argument| !argument.is_default_argument());
        let settings: Settings = if takes_config {
            CONFIG_FIELDS.map(|field| values::field(arguments[0], field).map(values::value))
        } else if let [_, extents @ .., bytes, stream] = &arguments[..arguments.len().min(9)]
            && extents.len() == 6
        {
            // The driver's launchers take each extent on its own.
            let size = |axes: &[Node<'u>]| {
                let axes: Vec<_> = axes.iter().map(|axis| values::value(*axis).text).collect();
                Value { text: format!("({})", axes.join(", ")), parameter: None }
            };
            [size(&extents[..3]), size(&extents[3..]), values::value(*bytes), values::value(*stream)].map(Some)
        } else {
            [1, 2, 4, 5].map(written).map(or_zero)
        };
        let mut site = self.site(call, super::api::public_name(name), kernel, origins::of(kernel));
        site.is_checked |= is_result_used(call.node());
        Fact::Launch(Box::new(DirectLaunch { site, settings })).emit(cx);
    }

    fn record_handovers(&self, call: Call<'u>, callee: Decl<'u>, cx: &mut Context<'_>) {
        let arguments = call.arguments();
        for (index, &argument) in arguments.iter().enumerate() {
            let ty = argument.ty();
            let target = ty.pointee().unwrap_or(ty);
            if target.is_integer() || target.is_floating() || target.is_record() || target.is_array() {
                continue;
            }
            let mut origins = origins::of(argument);
            let is_typed = has_kernel_type(target);
            // Runtime calls take kernels as `const void *`.
            origins.retain(|origin| {
                is_typed || target.is_void() && target.is_const() || matches!(origin, Origin::Kernel(_))
            });
            if is_typed || !origins.is_empty() {
                let name = if callee.name() == "operator()" { call.object().map(short_text) } else { None };
                Fact::Handover(Handover {
                    site: self.site(call, name.as_deref().unwrap_or(callee.name()), argument, origins),
                    to: origins::slot(callee, index),
                    arguments: arguments.iter().copied().map(values::argument).collect(),
                })
                .emit(cx);
            }
        }
    }

    fn site(&self, call: Call<'u>, via: &str, kernel: Node<'u>, origins: BTreeSet<Origin>) -> Site {
        let last_check =
            self.last_check.get_or_init(|| self.declaration.descendants().rfind(|node| checks_errors(*node)));
        Site {
            location: call.node().location(),
            caller: self.declaration.decl().map(Decl::qualified_name).unwrap_or_default(),
            via: via.to_owned(),
            expression: short_text(kernel),
            origins,
            is_checked: last_check.is_some_and(|check| call.node().is_before(check)),
            is_instantiated: self.is_instantiated,
        }
    }
}

pub(super) fn record_address(name: Node<'_>, cx: &mut Context<'_>) {
    for kernel in origins::kernels_named(name) {
        let is_launched = name.user().is_some_and(|(user, child)| {
            Launch::cast(user).is_some_and(|launch| launch.has_chevrons() && launch.kernel_expression() == Some(child))
        });
        if !is_launched {
            Fact::Address(kernels::name_of(kernel)).emit(cx);
        }
    }
}

/// A launch that leaves out its shared bytes or its stream has 0 for them.
fn or_zero(setting: Option<Node<'_>>) -> Option<Value> {
    Some(setting.map_or_else(|| Value { text: "0".to_owned(), parameter: None }, values::value))
}

fn has_kernel_type(function: Type<'_>) -> bool {
    !function.is_pointer() && function.canonical().to_string().starts_with("void (")
}

fn role(call: Call<'_>) -> Option<Role> {
    Some(call.likely_callee()?.api()?.role)
}

fn is_result_used(call: Node<'_>) -> bool {
    call.user().is_some_and(|(user, child)| match user.kind() {
        Kind::Return | Kind::Variable => true,
        Kind::If | Kind::While | Kind::Switch => user.children().next() == Some(child),
        kind if kind.is_cast() => !user.ty().is_void(),
        kind => kind.is_expression(),
    })
}

/// Whether a node reads the last error or the status of a wait, itself or in a helper that launches nothing.
fn checks_errors(node: Node<'_>) -> bool {
    let reads_status = |call: Call<'_>| {
        matches!(role(call), Some(Role::QueryError | Role::Synchronize)) && is_result_used(call.node())
    };
    let launches = |call: Call<'_>| matches!(role(call), Some(Role::Launch | Role::Configure));
    Call::cast(node).is_some_and(|call| {
        reads_status(call)
            || call.likely_callee().and_then(Summary::of).is_some_and(|helper| {
                helper.calls().iter().copied().any(reads_status) && !helper.calls().iter().copied().any(launches)
            })
    })
}
