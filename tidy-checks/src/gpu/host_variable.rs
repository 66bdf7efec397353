use crate::support::device_code::reached_from;
use tooling_core::ast::{Decl, Kind, Node};
use tooling_core::gpu::MemorySpace;
use tooling_core::{Check, Class, Context, Meta};

pub(crate) struct HostVariable;

/// Whether the compiler knows the value, and so gives the device a copy.
fn is_constant(variable: Decl<'_>, name: Node<'_>) -> bool {
    let ty = variable.ty();
    let is_scalar = ty.is_integer() || ty.is_floating();
    let has_value = || {
        if is_scalar {
            name.integer().is_some() || name.float().is_some() || name.is_in_template()
        } else {
            variable.definition().and_then(Node::decl).and_then(Decl::initializer).is_some()
        }
    };
    ty.is_const() && (has_value() || variable.is_constexpr())
}

impl Check for HostVariable {
    fn meta(&self) -> Meta {
        Meta::new("gpu-host-variable", include_str!("host_variable.md"))
            .class(Class::WrongResult)
            .on(Kind::FUNCTIONS)
            .on(&[Kind::FunctionTemplate])
    }

    fn visit(&self, function: Node<'_>, cx: &mut Context<'_>) {
        for reached in reached_from(function) {
            for name in reached.summary.globals() {
                let Some(variable) = name.decl().filter(|variable| variable.memory_space() == MemorySpace::Host) else {
                    continue;
                };
                // A macro may expand to something else for the device, and a template's member may yet be a constant.
                let is_unsure = || {
                    name.is_from_macro() && (variable.is_system() || !reached.is_start())
                        || variable.ty().size().is_none() && name.is_in_template()
                };
                if !is_constant(variable, name)
                    && !variable.ty().is_texture_or_surface()
                    && !is_unsure()
                    && reached.runs_on_device(name)
                {
                    let finding = cx.report(name, format!("device code uses the host variable '{}'", variable.name()));
                    reached.explain(
                        finding.note(variable, "it is declared without __device__, __constant__ or __managed__"),
                    );
                }
            }
        }
    }
}
