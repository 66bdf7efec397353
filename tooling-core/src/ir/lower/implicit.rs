//! Code that the compiler calls and libclang does not show: the special members of an object's parts, the destructors of
//! temporaries, and default arguments.
//!
//! Where such code could touch other memory or wait at a barrier, the body gets an unsupported instruction, so that no
//! proof overlooks it. `struct Outer { Lock lock; }; Outer outer;` is such a case if `Lock()` calls a function.

use super::{Builder, Layouts};
use crate::ir::{Instruction, Sort};
use crate::syntax::ast::{Call, Decl, Kind, Node, Operator, Type};

const IMPLICIT_CALL: &str =
    "the compiler calls a constructor, a destructor or an assignment for it that is not followed";
const DEFAULT_ARGUMENT: &str = "it has a default argument that is not followed";

/// Which special members of a class have code that matters.
#[derive(Clone, Copy, Default)]
pub(super) struct ImplicitCode {
    constructs: bool,
    destroys: bool,
    copies: bool,
    /// A field or a base has any of these.
    in_parts: bool,
    has_virtual_destructor: bool,
}

fn default_of(parameter: Decl<'_>) -> Option<Node<'_>> {
    let id = parameter.cursor().initializer()?.id();
    let mut written = parameter.node().operands();
    written.clone().find(|value| value.cursor().id() == id).or_else(|| written.by_ref().last())
}

fn calls_users_code(node: Node<'_>) -> bool {
    Call::cast(node)
        .is_some_and(|call| call.callee().is_none_or(|callee| !callee.is_library() && !callee.cursor().is_defaulted()))
}

/// Whether a member may do more than set the fields of its own object.
fn reaches_out(member: Decl<'_>) -> bool {
    let is_own_array = |node: Node<'_>| {
        node.operands().next().is_some_and(|base| base.bare().ty().is_array() && base.bare().kind() == Kind::Member)
    };
    let reaches = |node: Node<'_>| match node.kind() {
        Kind::Call => {
            calls_users_code(node)
                || Call::cast(node).and_then(Call::callee).is_some_and(|callee| callee.api().is_some())
        }
        Kind::Subscript => !is_own_array(node),
        Kind::Asm => true,
        Kind::DeclRef => node.variable().is_some_and(|variable| variable.is_global() && !variable.ty().is_const()),
        _ => {
            node.operator() == Some(Operator::Deref)
                && node.inner().is_some_and(|pointer| pointer.bare().kind() != Kind::This)
        }
    };
    let Some(definition) = member.definition() else {
        return !member.cursor().is_defaulted() && !member.is_instantiation();
    };
    let has_statements = definition.body().is_some_and(|body| body.children().next().is_some());
    member.kind() == Kind::Destructor && has_statements || definition.descendants().any(reaches)
}

impl<'u> Layouts<'u> {
    /// Whether a class or a base may have an `operator new`, as one that lives in managed memory does.
    pub(super) fn allocates_itself(&self, ty: Type<'u>) -> bool {
        ty.methods().iter().any(|member| member.name() == "operator new")
            || self.bases(ty).is_none_or(|bases| bases.iter().any(|(base, _)| self.allocates_itself(*base)))
    }

    fn implicit_code(&self, ty: Type<'u>) -> ImplicitCode {
        if let Some(element) = ty.element() {
            return self.implicit_code(element);
        }
        self.implicit.get(ty.raw.id(), || {
            let Some(class) =
                ty.canonical().decl().filter(|class| ty.is_record() && !class.is_library() && !class.is_system())
            else {
                return ImplicitCode::default();
            };
            let mut code = ImplicitCode::default();
            let mut parts: Vec<_> = ty.fields().iter().map(|field| field.ty()).collect();
            match self.bases(ty) {
                Some(bases) => parts.extend(bases.iter().map(|(base, _)| *base)),
                None => parts
                    .extend(class.node().children().filter(|child| child.kind() == Kind::BaseSpecifier).map(Node::ty)),
            }
            let is_virtual_destructor =
                |member: &Decl<'u>| member.kind() == Kind::Destructor && member.cursor().is_virtual();
            code.has_virtual_destructor = ty.methods().iter().any(is_virtual_destructor);
            for member in ty.methods().into_iter().filter(|member| !member.cursor().is_defaulted()) {
                let needs_no_argument = || member.parameters().all(|parameter| default_of(parameter).is_some());
                match member.kind() {
                    Kind::Destructor => code.destroys |= reaches_out(member),
                    _ if member.cursor().copies_or_moves() => code.copies |= reaches_out(member),
                    // With no argument, a `constexpr` constructor has nothing to reach.
                    Kind::Constructor if needs_no_argument() && !member.is_constexpr() => {
                        code.constructs |= reaches_out(member);
                    }
                    _ => {}
                }
            }
            for part in parts.into_iter().filter(|part| *part != ty).map(|part| self.implicit_code(part)) {
                code.in_parts |= part.constructs || part.destroys || part.copies || part.in_parts;
                code.has_virtual_destructor |= part.has_virtual_destructor;
            }
            code
        })
    }
}

impl<'u> Builder<'_, 'u> {
    fn unsupported_if(&mut self, is_unsupported: bool, why: &'static str, node: Node<'u>) {
        if is_unsupported {
            self.emit(Instruction::Unsupported(why), Sort::Bytes, node);
        }
    }

    /// An object of a type is made or assigned. The elements of an array are parts of it.
    pub(super) fn note_object(&mut self, ty: Type<'u>, node: Node<'u>) {
        let code = self.layouts.implicit_code(ty);
        self.unsupported_if(code.in_parts || ty.is_array() && (code.constructs || code.destroys), IMPLICIT_CALL, node);
    }

    pub(super) fn note_temporary(&mut self, node: Node<'u>) {
        self.unsupported_if(self.layouts.implicit_code(node.ty()).destroys, IMPLICIT_CALL, node);
    }

    /// An object is deleted. A virtual destructor may be that of any derived class.
    pub(super) fn note_deletion(&mut self, ty: Type<'u>, node: Node<'u>) {
        let code = self.layouts.implicit_code(ty);
        self.unsupported_if(code.destroys || code.in_parts || code.has_virtual_destructor, IMPLICIT_CALL, node);
    }

    /// A lambda may hold a copy of a variable that it names.
    pub(super) fn note_capture(&mut self, ty: Type<'u>, lambda: Node<'u>) {
        let may_copy = || !lambda.text().starts_with("[&]");
        self.unsupported_if(self.layouts.implicit_code(ty).copies && may_copy(), IMPLICIT_CALL, lambda);
    }

    /// An argument, or for one that the call leaves out, the expression that the user's function declares for it.
    pub(super) fn with_default(&mut self, call: Call<'u>, index: usize, argument: Node<'u>) -> Node<'u> {
        let is_left_out = argument.is_default_argument() && argument.integer().is_none();
        let Some(callee) = call.callee().filter(|callee| is_left_out && !callee.is_library()) else { return argument };
        let default = callee.parameters().nth(index).and_then(default_of);
        self.unsupported_if(default.is_none() && !self.layouts.is_empty(argument.ty()), DEFAULT_ARGUMENT, call.node());
        default.unwrap_or(argument)
    }
}
