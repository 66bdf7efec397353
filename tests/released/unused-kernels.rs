//! Lists the kernels that no file of the project names.
//!
//!     cargo run --example unused-kernels -- -p build
//!
//! Each unit says what it defines and what it names; only the end of the run can tell what is unused. A kernel that is
//! looked up by a string, as the driver API does, counts as unused.

use tooling_core::ast::{Kind, Node};
use tooling_core::gpu::Kernel;
use tooling_core::{Check, Context, Facts, Location, Meta, Tool};

#[derive(serde::Serialize, serde::Deserialize)]
enum Sighting {
    Defined(String, Location),
    Named,
}

struct UnusedKernels;

impl Check for UnusedKernels {
    fn meta(&self) -> Meta {
        Meta::new("unused-kernel", "Every kernel is used.").on(&[Kind::Function, Kind::FunctionTemplate, Kind::DeclRef])
    }

    fn visit(&self, node: Node<'_>, cx: &mut Context<'_>) {
        for decl in node.decl().into_iter().chain(node.overloads()).filter(|decl| Kernel::cast(*decl).is_some()) {
            // The USR is the same in every unit, and a template stands for its instantiations.
            let usr = decl.pattern().usr();
            if node.kind() == Kind::DeclRef {
                cx.emit(usr, &Sighting::Named);
            } else if node.body().is_some() && !decl.is_instantiation() {
                cx.emit(usr, &Sighting::Defined(decl.qualified_name(), node.location()));
            }
        }
    }

    fn finish(&self, facts: &Facts, cx: &mut Context<'_>) {
        let is_unused = |sightings: &Vec<Sighting>| !sightings.iter().any(|seen| matches!(seen, Sighting::Named));
        for sighting in facts.by_key().into_values().filter(is_unused).flatten() {
            if let Sighting::Defined(name, place) = sighting {
                cx.report_at(place, format!("kernel '{name}' is never used"));
            }
        }
    }
}

fn main() -> std::process::ExitCode {
    Tool::new("unused-kernels").about("Lists the kernels that nothing uses").check(UnusedKernels).main()
}
