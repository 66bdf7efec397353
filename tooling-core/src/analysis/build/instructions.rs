//! The term that each instruction of the IR gives, and the uses of values that it notes.

use super::{Activation, Builder, calls, memory};
use crate::analysis::program::{Influence, Term, Usage, Use};
use crate::analysis::verdict::Assumption;
use crate::ir::{BinaryOp, Callee, Instruction, Sort, Value, ValueId};
use crate::syntax::ast::{Kind, Node};

impl<'u> Builder<'_, 'u> {
    pub(super) fn instruction(&mut self, value: &Value<'u>, call: &mut Activation) -> Term {
        let term = self.compute(value, call);
        if self.program.notes_values && value.sort.is_integer() {
            self.program.uses.push(Use { site: self.site(value.node), term, usage: Usage::Value });
        }
        term
    }

    fn compute(&mut self, value: &Value<'u>, call: &mut Activation) -> Term {
        let (sort, node) = (value.sort, value.node);
        let of = |id: &ValueId| call.values[id.index()];
        match &value.instruction {
            Instruction::Constant(constant) => self.program.terms.constant(*constant, sort),
            Instruction::Unknown => {
                self.hand_over_named(node);
                let unknown = self.unknown(sort, node);
                if is_item_of_local_range(node) {
                    self.program.own_elements.insert(unknown);
                }
                unknown
            }
            Instruction::Unsupported(why) => {
                self.hand_over_named(node);
                if self.is_device() {
                    self.gap((*why).to_owned(), node);
                } else if node.kind() == Kind::Try {
                    self.take_for_granted(Assumption::NoException);
                } else if node.kind().is_expression() {
                    self.forget_changed_in(node);
                }
                self.unknown(sort, node)
            }
            Instruction::Parameter(index) => {
                call.arguments.get(*index).copied().unwrap_or_else(|| self.unknown(sort, node))
            }
            Instruction::This => self.program.frame(self.frame).this.unwrap_or_else(|| self.unknown(sort, node)),
            Instruction::Index(index) => {
                self.named_axes = self.named_axes | Influence::thread(index.axis) | Influence::block(index.axis);
                self.index(*index, node)
            }
            Instruction::Slot(slot) => {
                let object = self.slot_object(*slot);
                self.address(object)
            }
            Instruction::Global(decl) => {
                self.lookups.note_global();
                self.global(decl.linked())
            }
            Instruction::Captured(variable) => self.captured(*variable, node),
            Instruction::Closure => {
                call.has_closure = true;
                self.closure(node)
            }
            Instruction::Declare(slot) => {
                let object = self.slot_object(*slot);
                self.state.set(object, Some(Term::UNSET));
                Term::UNSET
            }
            Instruction::Same(other) => self.on_this_path(of(other)),
            Instruction::Unary(op, operand) => self.program.terms.unary(*op, of(operand)),
            Instruction::Binary(op, a, b) => self.binary(*op, of(a), of(b), sort, node),
            Instruction::Convert(operand) => self.convert(of(operand), sort, node),
            Instruction::Element { base, index, scale, is_subscript, field_length } => {
                let (wide, factor) = (self.program.terms.convert(of(index), Sort::LONG), self.number(*scale));
                let bytes = self.program.terms.binary(BinaryOp::Mul, wide, factor);
                let address = self.program.terms.binary(BinaryOp::Offset, of(base), bytes);
                self.note_use(of(index), Usage::Offset { address, scale: *scale, is_subscript: *is_subscript }, node);
                self.fields.extend(field_length.map(|length| (address, (of(index), length))));
                address
            }
            Instruction::Field { base, offset } => self.offset(of(base), *offset as i64),
            Instruction::Load(source) => {
                let how = memory::Store {
                    bytes: source.bytes,
                    alignment: source.alignment,
                    value: Term::UNSET,
                    is_volatile: source.is_volatile,
                    is_update: false,
                };
                self.load_as(of(&source.address), how, sort, node)
            }
            Instruction::Store { target, value, is_update } => {
                let store = memory::Store {
                    bytes: target.bytes,
                    alignment: target.alignment,
                    value: of(value),
                    is_volatile: target.is_volatile,
                    is_update: *is_update,
                };
                self.store(of(&target.address), store, node);
                Term::UNSET
            }
            Instruction::Call { callee, this, arguments } => {
                let (callee, is_direct) = match callee {
                    Callee::Direct(callee) => (Some(callee.linked()), true),
                    Callee::Pointer(pointer) => (self.function_at(of(pointer)), false),
                };
                let arguments = arguments.iter().map(of).collect();
                self.call(calls::Invocation { callee, is_direct, this: this.as_ref().map(of), arguments, sort, node })
            }
            Instruction::Launch { kernel, configuration, arguments } => {
                self.chevron_launch(
                    of(kernel),
                    configuration.each_ref().map(of),
                    arguments.iter().map(of).collect(),
                    node,
                );
                Term::UNSET
            }
            Instruction::Assembly(assembly, operands) => {
                let operands: Vec<_> = operands.iter().map(|operand| (of(&operand.value), *operand)).collect();
                self.assembly(assembly, &operands, node);
                Term::UNSET
            }
            Instruction::New { bytes } => self.new_expression(of(bytes), node),
            Instruction::Delete(pointer) => self.release(&gpu_model::effects::DELETE, of(pointer), node),
        }
    }

    fn binary(&mut self, op: BinaryOp, a: Term, b: Term, sort: Sort, node: Node<'u>) -> Term {
        if op == BinaryOp::Shr
            && let Some(quotient) = self.quotient_by_reciprocal(a, b)
        {
            return quotient;
        }
        let terms = &mut self.program.terms;
        let operand_sort = terms.sort(a);
        if operand_sort == Sort::Bytes || terms.sort(b) == Sort::Bytes {
            return terms.opaque(op as u32, &[a, b], sort);
        }
        let result = terms.binary(op, a, b);
        if let (BinaryOp::Shl | BinaryOp::Shr, Some(id)) = (op, terms.within(b))
            && let Some(the_loop) = self.program.loops.get_mut(id.index())
        {
            the_loop.shift_amounts.push(b);
        }
        if op == BinaryOp::Shl && self.is_device() {
            self.note_use(b, Usage::ShiftAmount { result }, node);
        }
        match op {
            BinaryOp::Mul | BinaryOp::Shl if sort.is_integer() && sort.bits() == 32 && result != a && result != b => {
                self.note_use(result, Usage::Product, node);
            }
            BinaryOp::Div | BinaryOp::Rem if sort.is_integer() => {
                self.program.note_division(a, b);
                self.note_use(a, Usage::Dividend, node);
                self.note_use(b, Usage::Divisor, node);
            }
            BinaryOp::Equal if operand_sort == Sort::Pointer => {
                let tested = if self.program.terms.value(a) == Some(0) {
                    Some(b)
                } else {
                    (self.program.terms.value(b) == Some(0)).then_some(a)
                };
                tested.into_iter().for_each(|pointer| self.note_use(pointer, Usage::NullTest, node));
            }
            BinaryOp::Equal if a == b && operand_sort.is_integer() => self.note_use(a, Usage::ComparedWithItself, node),
            _ => {}
        }
        result
    }

    fn convert(&mut self, operand: Term, sort: Sort, node: Node<'u>) -> Term {
        let from = self.program.terms.sort(operand);
        match (from, sort) {
            (Sort::Integer { bits: 32, .. }, Sort::Integer { bits: 64, .. }) => {
                self.note_use(operand, Usage::Widened, node);
            }
            (Sort::Integer { bits: 64, .. }, Sort::Integer { bits: 32, .. }) => {
                self.note_use(operand, Usage::Narrowed, node)
            }
            (Sort::Pointer, Sort::BOOL) => self.note_use(operand, Usage::NullTest, node),
            _ => {}
        }
        self.program.terms.convert(operand, sort)
    }
}

/// Whether a node is the variable of a `for` loop over a container that the function declares itself.
fn is_item_of_local_range(node: Node<'_>) -> bool {
    let repeat = node.parent().filter(|outer| node.kind() == Kind::Variable && outer.kind() == Kind::RangeFor);
    let range = repeat.and_then(crate::syntax::ast::Loop::cast).and_then(|repeat| repeat.init?.variable());
    range.is_some_and(|range| range.kind() == Kind::Variable && !range.ty().is_reference())
}
