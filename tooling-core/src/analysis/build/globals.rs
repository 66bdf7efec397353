//! The objects of global variables, and the values that they have when `main` starts.
//!
//! After `int count = 1024;`, `main` finds 1024 there, unless other code has changed it. So that is taken only of a variable
//! which no header declares, and which nothing but `main` itself may change: no other code of its file, and no function
//! of another file that `main` calls.

use super::Builder;
use crate::analysis::Summary;
use crate::analysis::program::{FrameId, ObjectId, ObjectKind, Term};
use crate::ir::Body;
use crate::syntax::ast::assignments::may_change;
use crate::syntax::ast::{Call, Decl, Kind, Node};
use crate::syntax::gpu::MemorySpace;
use std::rc::Rc;

impl<'u> Builder<'_, 'u> {
    pub(super) fn global(&mut self, decl: Decl<'u>) -> Term {
        let object = self.globals.get(&decl).copied().unwrap_or_else(|| self.new_global(decl));
        self.address(object)
    }

    fn new_global(&mut self, decl: Decl<'u>) -> ObjectId {
        let is_function = decl.kind().is_function();
        let bytes = if is_function { None } else { decl.ty().size().map(|bytes| self.number(bytes as i64)) };
        let is_shared = !is_function && decl.memory_space() == MemorySpace::Shared;
        let object = match self.dynamic_shared {
            _ if is_function => self.new_object(ObjectKind::Function(decl), None),
            _ if !is_shared => self.new_object(ObjectKind::Global(decl), bytes),
            _ if !decl.cursor().is_extern() => self.new_object(ObjectKind::Shared(decl), bytes),
            Some(object) => object,
            None => {
                let object = self.new_object(ObjectKind::DynamicShared(decl), self.shared_bytes);
                *self.dynamic_shared.insert(object)
            }
        };
        self.globals.insert(decl, object);
        if !is_function
            && !is_shared
            && let Some(body) = self.first_value_of(decl)
        {
            let outer = (self.path, self.state.clone());
            let contents = self.inline(decl, body, None, None, Vec::new());
            (self.path, self.state) = outer;
            self.initial_contents.insert(object, contents);
        }
        object
    }

    /// The IR of the initialiser that gives a global the value with which the program meets it.
    fn first_value_of(&self, variable: Decl<'u>) -> Option<Rc<Body<'u>>> {
        let is_known = variable.ty().is_const() && !variable.is_library() || self.is_as_main_finds_it(variable);
        is_known.then(|| self.program.unit.initializer_body(variable)).flatten()
    }

    fn is_as_main_finds_it(&self, variable: Decl<'u>) -> bool {
        let start = self.program.frame(FrameId::new(0)).function;
        let Some(main) = start.definition().filter(|_| start.name() == "main" && !self.is_device()) else {
            return false;
        };
        let is_size = variable.ty().is_integer() || variable.ty().is_dim3();
        let is_own = variable.canonical().location().file == main.location().file
            && variable.memory_space() == MemorySpace::Host
            && !variable.ty().is_volatile();
        let is_in_main = |name: Node<'u>| main.contains(name) && name.ancestors().all(|it| it.kind() != Kind::Lambda);
        let is_changed_elsewhere = || {
            let mut names = main.unit().roots().into_iter().flat_map(Node::descendants);
            names.any(|name| {
                name.kind() == Kind::DeclRef
                    && name.decl().map(Decl::canonical) == Some(variable.canonical())
                    && may_change(name)
                    && !is_in_main(name)
            })
        };
        let calls_other_file = || {
            let reached = Summary::reachable_from(start);
            let mut callees = reached.iter().flat_map(|(_, caller)| caller.calls()).filter_map(|call| call.callee());
            callees
                .any(|callee| !callee.is_system() && !callee.cursor().is_defaulted() && callee.definition().is_none())
        };
        is_size
            && is_own
            && !(variable.is_external() && calls_other_file())
            && variable.initializer().is_some_and(is_of_constants)
            && !is_changed_elsewhere()
    }
}

/// Whether an initialiser gives the same whenever it is run.
fn is_of_constants(initializer: Node<'_>) -> bool {
    initializer.descendants().all(|node| {
        Call::cast(node).is_none_or(|call| call.is_construction() && node.ty().is_dim3())
            && (node.kind() != Kind::DeclRef || node.integer().is_some() && node.ty().is_const())
    })
}
