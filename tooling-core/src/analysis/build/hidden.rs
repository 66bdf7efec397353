//! What the host no longer knows of its memory once a kernel has run, or a call that is not followed.
//!
//! After `*count = 0; kernel<<<1, 32>>>(count);` in managed memory, or after `std::for_each(a, b, [&](int) { count++; })`,
//! the count is unknown. Pointers are taken to stay as they were.

use super::Builder;
use super::calls::Invocation;
use crate::analysis::program::{Expr, Launch, ObjectId, ObjectKind, Term};
use crate::analysis::verdict::Assumption;
use crate::ir::Sort;
use crate::syntax::ast::assignments::may_change;
use crate::syntax::ast::{Decl, Kind, Node, Type};
use crate::syntax::gpu::MemorySpace;
use gpu_model::effects::api::Allocator;

impl<'u> Builder<'_, 'u> {
    /// The objects that some values point to, and those that their contents lead to.
    fn reached_from(&self, values: Vec<Term>) -> Vec<ObjectId> {
        self.objects_behind(values, |sort| sort == Sort::Pointer, |_| true)
    }

    /// Makes an object unknown, but for the pointers that were stored in it.
    fn forget_numbers(&mut self, object: ObjectId, node: Node<'u>) {
        let has_ended =
            matches!(self.program.object(object).kind, ObjectKind::Local(_)) && self.state.get(object).is_none();
        let (mut contents, mut pointers) = (self.contents(object), Vec::new());
        if has_ended || self.program.terms.sort(contents) == Sort::Pointer {
            return;
        }
        let whole = contents;
        while let Expr::With { whole, offset, bytes, value } = self.program.terms.expr(contents) {
            pointers.extend((self.program.terms.sort(value) == Sort::Pointer).then_some((offset, bytes)));
            contents = whole;
        }
        let mut forgotten = self.unknown(Sort::Bytes, node);
        for (offset, bytes) in pointers {
            let pointer = self.program.terms.part(whole, offset, bytes, Sort::Pointer);
            forgotten = self.program.terms.with(forgotten, offset, bytes, pointer);
        }
        self.replace_contents(object, forgotten, node);
    }

    /// What a store of an integer may change besides the memory that the model has behind its pointer.
    pub(super) fn forget_aliases(&mut self, target: ObjectId, sort: Sort, node: Node<'u>) {
        let ObjectKind::Behind(pointer) = self.program.object(target).kind else { return };
        if !sort.is_integer() {
            return;
        }
        let terms = &self.program.terms;
        let is_loaded = matches!(terms.expr(pointer), Expr::Part { .. }) && !terms.is_given(pointer);
        let holds_such = |object: &ObjectId| self.state.get(*object).is_some_and(|value| terms.sort(value) == sort);
        let mut known: Vec<_> = self.program.handed_over.keys().copied().filter(holds_such).collect();
        known.sort();
        let has_neighbour = self.behind.values().any(|other| *other != target && self.state.get(*other).is_some());
        if has_neighbour || !is_loaded && !known.is_empty() {
            self.take_for_granted(Assumption::NoAliases);
        }
        // A pointer from a container may be to any variable whose address was put away.
        known.into_iter().filter(|_| is_loaded).for_each(|variable| self.forget_numbers(variable, node));
    }

    pub(super) fn is_on_both_sides(&self, object: ObjectId) -> bool {
        matches!(self.program.object(object).kind, ObjectKind::Allocation(Allocator::Managed | Allocator::Pinned, _))
    }

    pub(super) fn forget_what_is_filled(&mut self, target: Option<Term>, node: Node<'u>) {
        let object = target.and_then(|target| self.program.object_of(target));
        if let Some(object) = object.filter(|object| self.is_on_both_sides(*object)) {
            self.forget_numbers(object, node);
        }
    }

    pub(super) fn forget_what_kernel_writes(&mut self, launch: &Launch<'u>, node: Node<'u>) {
        let is_read_only = |index: usize| {
            let parameter = launch.kernel.map(|kernel| kernel.ty().parameter(index));
            parameter
                .and_then(Type::pointee)
                .is_some_and(|target| target.is_const() && !target.is_record() && !target.is_pointer())
        };
        let given = launch.arguments.iter().enumerate().filter(|(index, _)| !is_read_only(*index));
        self.forget_what_device_reaches(given.map(|(_, argument)| *argument).collect(), node);
    }

    /// A graph may run any kernel on any memory.
    pub(super) fn forget_what_graph_writes(&mut self, node: Node<'u>) {
        let all = (0..self.program.objects.len()).map(ObjectId::new);
        let shared: Vec<_> = all.filter(|object| self.is_on_both_sides(*object)).collect();
        let addresses = shared.into_iter().map(|object| self.address(object)).collect();
        self.forget_what_device_reaches(addresses, node);
    }

    fn forget_what_device_reaches(&mut self, mut given: Vec<Term>, node: Node<'u>) {
        let managed = self.globals.iter().filter(|(decl, _)| decl.memory_space() == MemorySpace::Managed);
        let mut written: Vec<_> = managed.map(|(_, object)| *object).collect();
        written.sort();
        given.extend(written.iter().filter_map(|object| self.state.get(*object)));
        written.extend(self.reached_from(given).into_iter().filter(|object| self.is_on_both_sides(*object)));
        written.into_iter().for_each(|object| self.forget_numbers(object, node));
    }

    /// What a call may write beyond the objects that it is given the address of.
    pub(super) fn forget_indirect_writes(&mut self, call: &Invocation<'u>) {
        let given: Vec<_> = call.this.iter().chain(&call.arguments).copied().collect();
        let is_library = call.callee.is_some_and(|callee| callee.is_library() || callee.is_system());
        let mut runs_closures = !is_library || call.callee.is_some_and(|callee| callee.name() == "operator()");
        for object in self.reached_from(given.clone()) {
            let is_given = given.iter().any(|argument| self.program.object_of(*argument) == Some(object));
            match self.program.object(object).kind {
                ObjectKind::Closure(..) => {
                    runs_closures = true;
                    let changed = self.changed_by_closure(object);
                    self.changed_by_closures.extend(changed);
                }
                // Its iterators lead to a vector's elements.
                ObjectKind::Vector { .. } if !is_given => self.forget_numbers(object, call.node),
                ObjectKind::Local(_) if !is_given && !is_library => self.forget_numbers(object, call.node),
                _ => {}
            }
        }
        if runs_closures {
            self.changed_by_closures.clone().into_iter().for_each(|object| self.forget_numbers(object, call.node));
        }
    }

    /// What the lambdas that an algorithm is given may change.
    pub(super) fn forget_what_functors_change(&mut self, call: &Invocation<'u>) {
        let closures = self.reached_from(call.arguments.clone());
        let changed: Vec<_> = closures.into_iter().flat_map(|closure| self.changed_by_closure(closure)).collect();
        changed.into_iter().for_each(|object| self.forget_numbers(object, call.node));
    }

    /// The variables that some code may change, though it is not run here.
    pub(super) fn forget_changed_in(&mut self, code: Node<'u>) {
        let changed: Vec<_> = changed_in(code).filter_map(|variable| self.variable_in(self.frame, variable)).collect();
        changed.into_iter().for_each(|object| self.forget_numbers(object, code));
    }

    /// What a lambda captures by reference and may change.
    fn changed_by_closure(&self, closure: ObjectId) -> Vec<ObjectId> {
        let Some((frame, lambda)) = self.lambda_of(closure) else { return Vec::new() };
        let is_copied = |variable| self.program.copied_captures[&closure].iter().any(|(copied, _)| *copied == variable);
        let object_of = |variable: Decl<'u>| {
            let own = self.variable_in(frame, variable)?;
            if variable.ty().is_reference() { self.program.object_of(self.state.get(own)?) } else { Some(own) }
        };
        changed_in(lambda).filter(|variable| !is_copied(*variable)).filter_map(object_of).collect()
    }
}

/// The numbers and records of the user's that some code may change.
fn changed_in(code: Node<'_>) -> impl Iterator<Item = Decl<'_>> {
    let names = code.descendants().filter(|name| name.kind() == Kind::DeclRef && may_change(*name));
    names.filter(|name| name.ty().decl().is_none_or(|class| !class.is_library())).filter_map(Node::variable)
}
