use crate::support::api_call;
use tooling_core::ast::{Kind, Node};
use tooling_core::gpu::{ExecutionSpace, Library, Role};
use tooling_core::{Check, Class, Context, Fix, Meta};

pub(crate) struct UncheckedStatus;

/// Whether the next statement takes the runtime's last error, which is the status that was dropped.
fn is_queried_next(call: Node<'_>) -> bool {
    let Some((block, statement)) = call.user().filter(|(user, _)| user.kind() == Kind::Block) else { return false };
    let Some(next) = block.children().skip_while(|other| *other != statement).nth(1) else { return false };
    let first_call = next.descendants().find_map(|node| Some((node, api_call(node)?.2)));
    first_call.is_some_and(|(query, api)| api.role == Role::QueryError && api.returns_status && !query.is_discarded())
}

impl Check for UncheckedStatus {
    fn meta(&self) -> Meta {
        Meta::new("gpu-unchecked-status", include_str!("unchecked_status.md"))
            .class(Class::Hygiene)
            .on(&[Kind::Call])
            .option("Macro")
    }

    fn visit(&self, node: Node<'_>, cx: &mut Context<'_>) {
        let Some((_, name, api)) = api_call(node).filter(|(_, _, api)| api.returns_status) else { return };
        let only_clears = api.role == Role::QueryError && name.contains("GetLastError");
        if only_clears || api.role == Role::Configure || !node.is_discarded() {
            return;
        }
        // A destructor can neither return nor throw, and has nothing left to undo.
        let releases = matches!(api.role, Role::Free(_)) || name.contains("Destroy");
        if releases && node.function().is_some_and(|function| function.kind() == Kind::Destructor) {
            return;
        }
        let is_of_runtime = matches!(api.library, Library::CUDA | Library::HIP);
        if is_of_runtime && is_queried_next(node) {
            return;
        }
        // The project's macro takes the runtime's status, in host code.
        let suits_macro = is_of_runtime
            && node.execution_space() == ExecutionSpace::Host
            && node.parent().is_some_and(|parent| parent.kind() != Kind::For);
        let wrap = cx.option("Macro").filter(|name| suits_macro && !name.is_empty()).zip(node.span());
        let fix = wrap.map(|(name, span)| {
            Fix::needs_review([span.clone().insert_before(format!("{name}(")), span.insert_after(")")])
        });
        cx.report(node, format!("the status that '{name}' returns is dropped; check it, or cast it to void")).fix(fix);
    }
}
