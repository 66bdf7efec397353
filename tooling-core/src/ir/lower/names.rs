//! Names of variables, functions and fields, and the lambdas that capture them.

use super::layouts::POINTER_BYTES;
use super::{Builder, Lowered};
use crate::ir::{Instruction, Sort, ValueId};
use crate::syntax::ast::{Decl, Kind, Node, Operator};
use crate::syntax::gpu::{Builtin, MemorySpace, ThreadIndex};

impl<'u> Builder<'_, 'u> {
    pub(super) fn name(&mut self, node: Node<'u>) -> Lowered {
        match node.decl() {
            Some(decl) if matches!(decl.kind(), Kind::Variable | Kind::Parameter | Kind::OtherDecl) => {
                self.variable_use(decl, node)
            }
            Some(decl) if decl.kind().is_function() => {
                Lowered::Place(self.emit(Instruction::Global(decl), Sort::Pointer, node))
            }
            // An enumerator, or a template's parameter, which holds the argument that replaced it.
            _ => match (self.evaluated(node), node.operands().next()) {
                (Some(constant), _) => constant,
                (None, Some(argument)) => self.expression(argument),
                (None, None) => self.unknown(node),
            },
        }
    }

    fn variable_use(&mut self, variable: Decl<'u>, node: Node<'u>) -> Lowered {
        let layout = self.layouts.of(variable.ty());
        let address = if let Some(slot) = self.variables.get(&variable) {
            self.address_of(*slot, node)
        } else if let Some(constant) = self.layouts.constant(variable) {
            return Lowered::Value(self.constant(constant, layout.sort, node));
        } else if let Some(constant) = self.variable_template(variable, node) {
            return constant;
        } else if let Some(builtin) = Builtin::cast(node) {
            return Lowered::Place(self.builtin_vector(builtin, node));
        } else if variable.is_global() || variable.memory_space() == MemorySpace::Shared {
            self.emit(Instruction::Global(variable.canonical()), Sort::Pointer, node)
        } else {
            self.emit(Instruction::Captured(variable), Sort::Pointer, node)
        };
        let is_instance = variable.parent().is_none_or(|scope| !scope.kind().is_function());
        // The slot of a reference, a structured binding or an array parameter holds the address of the object.
        let is_decayed = variable.is_parameter() && layout.parameter_sort() != layout.sort;
        if layout.is_reference
            || variable.kind() == Kind::OtherDecl && !is_instance
            || is_decayed && self.layouts.of(node.ty()).sort != Sort::Pointer
        {
            return Lowered::Place(self.load_bytes(address, POINTER_BYTES, Sort::Pointer, node));
        }
        Lowered::Place(address)
    }

    /// A change of a parameter that is written as an array. It is a pointer, though libclang gives it the written type.
    pub(super) fn moved_parameter(&mut self, node: Node<'u>) -> Option<Lowered> {
        let target = node.operands().next().filter(|target| self.layouts.of(target.ty()).is_array)?;
        let operator = node.operator()?;
        let slot = *self
            .variables
            .get(&target.variable().filter(|variable| node.is_assignment() && variable.is_parameter())?)?;
        let operand = match node.sides() {
            Some((_, right)) => self.value(right),
            None => self.constant(1, Sort::INT, node),
        };
        let place = self.address_of(slot, node);
        let old = self.load_bytes(place, POINTER_BYTES, Sort::Pointer, node);
        let new = match operator {
            Operator::Assign => operand,
            Operator::Sub | Operator::PreDecrement | Operator::PostDecrement => {
                self.pointer_step(Operator::Sub, old, operand, target.ty(), node)
            }
            _ => self.pointer_step(Operator::Add, old, operand, target.ty(), node),
        };
        self.store_bytes(place, POINTER_BYTES, new, target);
        let is_postfix = matches!(operator, Operator::PostIncrement | Operator::PostDecrement);
        Some(Lowered::Place(if is_postfix { old } else { new }))
    }

    /// The value of an instance of a variable template, such as `std::is_same_v<A, B>`. libclang names no kind for it.
    fn variable_template(&mut self, variable: Decl<'u>, node: Node<'u>) -> Option<Lowered> {
        if variable.kind() == Kind::OtherDecl { self.evaluated(node) } else { None }
    }

    /// A copy of the whole of `threadIdx` or one of its kin.
    fn builtin_vector(&mut self, builtin: Builtin, node: Node<'u>) -> ValueId {
        let vector = self.temporary(12, node);
        for axis in 0..3 {
            let component = self.emit(Instruction::Index(ThreadIndex { builtin, axis }), Sort::UNSIGNED, node);
            let address = self.field(vector, 4 * axis as u64, node);
            self.store_bytes(address, 4, component, node);
        }
        vector
    }

    /// The address of the object in `object.member` or `object->member`. libclang leaves out an implicit `this`.
    pub(super) fn object_address(&mut self, object: Option<Node<'u>>, member: Decl<'u>, node: Node<'u>) -> ValueId {
        match object {
            Some(pointer) if self.sort_of_node(pointer) == Sort::Pointer => self.value(pointer),
            Some(object) => self.place_of(object),
            None => self.this_for(member, node),
        }
    }

    pub(super) fn member(&mut self, node: Node<'u>) -> Lowered {
        let Some(field) = node.decl().filter(|decl| decl.kind() == Kind::Field) else { return self.name(node) };
        let object = self.object_address(node.operands().next(), field, node);
        if let Some(bits) = self.bit_field(field) {
            return Lowered::Value(self.load_bits(object, bits, node));
        }
        let Some(offset) = self.layouts.offset(field) else {
            let unsupported = Instruction::Unsupported("it uses a packed bit-field, which is not followed");
            return Lowered::Value(self.emit(unsupported, self.sort_of_node(node), node));
        };
        let address = self.field(object, offset, node);
        if self.layouts.of(field.ty()).is_reference {
            return Lowered::Place(self.load(address, field.ty(), node));
        }
        Lowered::Place(address)
    }

    /// Every capture is taken to be by reference, which differs only if the variable changes before the call.
    pub(super) fn lambda(&mut self, node: Node<'u>) -> Lowered {
        let mut children = node.children().peekable();
        while let Some(child) = children.next() {
            if let Some(variable) =
                child.captured_variable().filter(|variable| variable.cursor().initializer().is_some())
                && variable.cursor().position().id() == child.cursor().position().id()
                && let Some(initializer) = children.next_if(|next| next.kind().is_expression())
            {
                self.initialized_variable(variable, initializer);
                self.capture(variable, node);
            }
        }
        node.descendants()
            .filter(|inner| inner.kind() == Kind::DeclRef)
            .filter_map(Node::decl)
            .for_each(|decl| self.capture(decl, node));
        Lowered::Value(self.emit(Instruction::Closure, Sort::Bytes, node))
    }

    fn capture(&mut self, variable: Decl<'u>, lambda: Node<'u>) {
        if let Some(slot) = self.variables.get(&variable) {
            self.body.slots[slot.index()].is_captured = true;
            self.note_capture(variable.ty(), lambda);
        }
    }
}
