//! What a library's device function may reach through its arguments, though its body is not followed.

use super::Builder;
use super::calls::Invocation;
use crate::ir::Sort;
use crate::syntax::ast::{Call, Decl, Kind, Node, Operator, Type};
use gpu_model::effects::api::Library;

/// What a library's device function takes by reference counts as its argument up to this size.
pub(super) const MAX_LOADED_BYTES: u64 = 16;
/// A functor whose calls nest deeper is taken to reach memory.
const MAX_FUNCTOR_DEPTH: u32 = 4;

/// Whether an object may lead to other memory: it is or has a pointer, or is a functor that does more than compute.
fn leads_to_memory(ty: Type<'_>) -> bool {
    leads_within(ty, MAX_FUNCTOR_DEPTH)
}

/// `depth` is the number of calls that are still looked into.
fn leads_within(ty: Type<'_>, depth: u32) -> bool {
    let leads_to_memory = |part| leads_within(part, depth);
    let Some(class) = ty.decl().filter(|_| ty.is_record()) else {
        return ty.pointee().is_some() || ty.element().is_some_and(leads_to_memory);
    };
    if class.is_lambda() {
        return class.is_library() || !operators_only_compute(class, depth);
    }
    // A group holds nothing of the user's.
    if class.scopes().any(|scope| scope.name() == "cooperative_groups") {
        return false;
    }
    let bases = ty.raw.canonical().bases().unwrap_or_default();
    ty.fields().iter().any(|field| leads_to_memory(field.ty()))
        || bases.into_iter().any(|(base, _)| leads_to_memory(ty.with(base)))
        || !class.is_library() && !operators_only_compute(class, depth)
}

fn operators_only_compute(class: Decl<'_>, depth: u32) -> bool {
    let members = if class.is_lambda() { class } else { class.pattern() }.node().children();
    let mut operators = members.filter_map(Node::decl).filter(|member| member.name() == "operator()");
    operators.all(|operator| only_computes(operator, depth))
}

/// Whether a function of the user's reads and writes nothing but its parameters, its own variables and copies.
fn only_computes<'u>(function: Decl<'u>, depth: u32) -> bool {
    let Some(definition) = function.definition().filter(|_| depth > 0) else { return false };
    let is_own = |variable: Decl<'u>| variable.parent().is_some_and(|scope| scope.canonical() == function.canonical());
    let changes_other = |node: Node<'u>| {
        let mut named = node.operands().take(1).flat_map(Node::descendants).filter_map(Node::variable);
        node.is_assignment() && !named.next().is_some_and(is_own)
    };
    let reaches = |node: Node<'u>| match node.kind() {
        Kind::Subscript | Kind::Asm => true,
        Kind::Member => node.operands().any(|object| object.ty().is_pointer() && object.bare().kind() != Kind::This),
        Kind::DeclRef => node.variable().is_some_and(|variable| {
            variable.is_global() && !variable.ty().is_const() || variable.ty().is_reference() && !is_own(variable)
        }),
        Kind::Call => Call::cast(node).is_some_and(|call| match call.likely_callee() {
            Some(callee) if callee.is_library() => {
                callee.api().is_some() || call.arguments().iter().any(|argument| leads_within(argument.ty(), depth - 1))
            }
            Some(callee) => !callee.cursor().is_defaulted() && !only_computes(callee, depth - 1),
            None => true,
        }),
        Kind::Unary | Kind::Binary | Kind::CompoundAssign => {
            node.operator() == Some(Operator::Deref) || changes_other(node)
        }
        _ => false,
    };
    !definition.descendants().any(reaches)
}

impl<'u> Builder<'_, 'u> {
    /// Records what a call may read, beyond the small objects that it takes by reference.
    pub(super) fn expose_arguments(&mut self, call: &Invocation<'u>) {
        // `printf` reads only strings.
        let Some(callee) = call.callee.filter(|callee| !callee.cursor().is_variadic()) else { return };
        let is_of_groups = callee.api().is_some_and(|api| api.library == Library::GROUPS);
        let mut hides_pointer = call.this.is_some()
            && callee.effect().is_none()
            && !is_of_groups
            && call.object_type().or_else(|| Some(callee.parent()?.ty())).is_some_and(leads_to_memory);
        for (index, &argument) in call.arguments.iter().enumerate() {
            let ty = callee.ty().parameter(index);
            match (ty.pointee(), call.pointee_bytes(index)) {
                (Some(object), bytes) if ty.is_reference() => {
                    hides_pointer |= leads_to_memory(object);
                    if let Some(bytes) = bytes.filter(|bytes| object.is_const() && *bytes > MAX_LOADED_BYTES) {
                        self.load(argument, bytes, Sort::Bytes, false, call.node);
                    }
                }
                (Some(object), _) if object.is_const() && !self.is_in_followed_object(argument) => {
                    self.escape(argument, false, call.node)
                }
                (Some(_), _) => {}
                (None, _) => hides_pointer |= leads_to_memory(ty),
            }
        }
        if hides_pointer {
            self.unmodelled_call(callee, call.node);
        }
    }

    /// Reads the small objects that a call takes by constant reference.
    pub(super) fn read_small_arguments(&mut self, call: &Invocation<'u>) {
        for (index, &argument) in call.arguments.iter().enumerate() {
            let object = call.parameter_type(index).filter(|ty| ty.is_reference()).and_then(Type::pointee);
            if let Some(bytes @ 1..=MAX_LOADED_BYTES) = object.filter(|object| object.is_const()).and_then(Type::size) {
                self.load(argument, bytes, Sort::Bytes, false, call.node);
            }
        }
    }
}
