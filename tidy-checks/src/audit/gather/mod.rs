//! The check that emits the audit's facts.

mod api;
mod build;
mod kernels;
mod launches;
mod origins;
mod portability;
mod readings;
mod values;

use tooling_core::ast::{Call, Kind, Node, Unit};
use tooling_core::compile_db::Job;
use tooling_core::{Check, Context, Meta};

/// The longest source text that a fact keeps, in characters.
const MAX_TEXT: usize = 120;

pub(super) struct Gather;

impl Check for Gather {
    fn meta(&self) -> Meta {
        Meta::new(super::NAME, "Gathers the facts of an audit.")
            .on(Kind::FUNCTIONS)
            .on(&[Kind::FunctionTemplate, Kind::Variable, Kind::Field])
            .with_preprocessor()
    }

    fn visit(&self, declaration: Node<'_>, cx: &mut Context<'_>) {
        if declaration.function().is_some() {
            return;
        }
        kernels::describe(declaration, cx);
        let is_instantiated = declaration.instantiation().is_some();
        // Nearly all nodes are in instantiated device code, which adds little to what its template says.
        let is_repeat = is_instantiated && declaration.execution_space().is_device_only();
        let launches = launches::Scan::new(declaration, is_instantiated);
        for node in declaration.descendants() {
            if let Some(call) = Call::cast(node) {
                api::record(call, is_repeat, cx);
                if !is_repeat {
                    launches.visit(call, cx);
                }
            } else if node.kind() == Kind::DeclRef && !is_repeat {
                launches::record_address(node, cx);
            }
            if !is_instantiated {
                portability::inspect(node, cx);
            }
        }
    }

    fn visit_unit<'u>(&self, unit: &'u Unit<'u>, cx: &mut Context<'_>) {
        readings::record(unit, cx);
    }

    fn visit_jobs(&self, jobs: &[Job], cx: &mut Context<'_>) {
        build::record(jobs, cx);
    }
}

fn short_text(node: Node<'_>) -> String {
    let text = node.text();
    match text.char_indices().nth(MAX_TEXT) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text,
    }
}
