//! Who else may know of an object: code that is not followed, or the device.
//!
//! An allocation whose address stays in the pointer variables of followed calls is used only in ways that the events show.
//! Once the address is stored anywhere else, or is passed to unknown code, the object is *handed over*.

use super::Builder;
use super::calls::Invocation;
use crate::analysis::program::{Expr, ObjectId, ObjectKind, Term, Usage};
use crate::ir::{BinaryOp, Sort};
use crate::syntax::ast::{Kind, Node};

/// The most parts of some values that are looked through for addresses.
const MAX_PARTS: usize = 400;

impl<'u> Builder<'_, 'u> {
    /// The wanted objects whose addresses some values hold, and those that their contents lead to.
    pub(super) fn objects_behind(
        &self,
        mut open: Vec<Term>,
        holds_address: fn(Sort) -> bool,
        is_wanted: impl Fn(ObjectId) -> bool,
    ) -> Vec<ObjectId> {
        let mut reached = Vec::new();
        for _ in 0..MAX_PARTS {
            let Some(part) = open.pop() else { break };
            match self.program.terms.expr(part) {
                Expr::With { whole, value, .. } => open.extend([whole, value]),
                Expr::Select(_, a, b) => open.extend([a, b]),
                _ if holds_address(self.program.terms.sort(part)) => {
                    for object in self.program.roots(part).into_iter().filter_map(|root| self.program.object_at(root)) {
                        if is_wanted(object) && !reached.contains(&object) {
                            reached.push(object);
                            open.extend(self.state.get(object));
                        }
                    }
                }
                _ => {}
            }
        }
        reached
    }

    /// Hands over the objects behind a value, also if their addresses are kept as integers.
    pub(super) fn hand_over(&mut self, value: Term) {
        if !self.is_device() {
            let is_new = |object| !self.program.handed_over.contains_key(&object);
            let (objects, now) =
                (self.objects_behind(vec![value], |sort| sort.bits() == 64, is_new), self.program.events.len());
            self.program.handed_over.extend(objects.into_iter().map(|object| (object, now)));
        }
    }

    /// Hands over what the variables hold that some code names, for code that is not run here.
    pub(super) fn hand_over_named(&mut self, code: Node<'u>) {
        let names =
            code.descendants().take_while(|_| self.extents.is_none()).filter(|inner| inner.kind() == Kind::DeclRef);
        let values: Vec<_> =
            names.filter_map(|name| self.state.get(self.variable_in(self.frame, name.decl()?)?)).collect();
        values.into_iter().for_each(|value| self.hand_over(value));
    }

    /// Hands over a value that is stored anywhere but in a plain variable that nobody else knows.
    pub(super) fn note_stored(&mut self, place: Option<ObjectId>, value: Term) {
        let is_plain_variable = |object: ObjectId| {
            let is_plain =
                |variable: crate::syntax::ast::Decl<'u>| !variable.ty().is_record() && !variable.ty().is_array();
            !self.program.handed_over.contains_key(&object)
                && matches!(self.program.object(object).kind, ObjectKind::Local(Some(variable)) if is_plain(variable))
        };
        if !self.is_device() && self.program.terms.value(value).is_none() && !place.is_some_and(is_plain_variable) {
            self.hand_over(value);
        }
    }

    /// Hands over all that a call which is not followed is given. A tensor among it may then have been written.
    pub(super) fn hand_over_arguments(&mut self, call: &Invocation<'u>) {
        if self.is_device() {
            return;
        }
        let is_tensor = |index| call.parameter_type(index).is_some_and(|ty| ty.is_tensor());
        let tensors: Vec<_> = (0..call.arguments.len())
            .filter(|index| is_tensor(*index))
            .filter_map(|index| self.argument_value(call, index))
            .collect();
        // These only describe a tensor.
        let is_question = |name: &str| {
            name.starts_with("is_") || ["device", "defined", "element_size", "~Tensor", "~TensorBase"].contains(&name)
        };
        let is_of_tensor = call.callee.is_some_and(|method| {
            !is_question(method.name()) && method.parent().is_some_and(|class| class.ty().is_tensor())
        });
        let own = call.this.filter(|_| is_of_tensor).and_then(|this| self.peek(this, 8, Sort::Bytes));
        for tensor in tensors.into_iter().chain(own) {
            let handle = self.program.terms.part(tensor, 0, 8, Sort::Pointer);
            self.use_tensor(handle);
        }
        call.this.iter().chain(&call.arguments).for_each(|argument| self.hand_over(*argument));
    }

    pub(super) fn use_tensor(&mut self, handle: Term) {
        let now = self.program.events.len();
        for handle in self.program.roots(handle) {
            self.program.tensors.entry(handle).and_modify(|tensor| tensor.blank_until = tensor.blank_until.min(now));
        }
    }

    /// Remembers the host's pointer that a kernel loads from a record which was copied to the device.
    pub(super) fn note_uploaded(&mut self, address: Term, loaded: Term) -> Option<()> {
        let (base, offset) = match self.program.terms.expr(address) {
            Expr::Binary(BinaryOp::Offset, base, offset) => {
                (base, u32::try_from(self.program.terms.value(offset)?).ok()?)
            }
            _ => (address, 0),
        };
        let object = self
            .program
            .object_at(base)
            .filter(|object| matches!(self.program.object(*object).kind, ObjectKind::Allocation(..)))?;
        let pointer = self.program.terms.part(self.state.get(object)?, offset, 8, Sort::Pointer);
        self.uploaded.insert(loaded, pointer);
        Some(())
    }

    /// Notes an access by device code of plain memory that the host made.
    pub(super) fn note_host_memory(&mut self, address: Term, node: Node<'u>) -> Option<()> {
        let root = self.program.root(address)?;
        let root = self.uploaded.get(&root).and_then(|pointer| self.program.root(*pointer)).unwrap_or(root);
        let object = self
            .program
            .object_at(root)
            .filter(|object| object.index() < self.first_own_object && !self.captured_objects.contains(object))?;
        if self.program.object(object).kind.is_plain_host() {
            self.note_use(root, Usage::HostMemory, node);
        }
        Some(())
    }
}
