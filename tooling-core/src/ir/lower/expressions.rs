//! Expressions. libclang says neither what an implicit conversion does nor what is an lvalue, so the types tell.

use super::layouts::POINTER_BYTES;
use super::{Builder, Lowered};
use crate::ir::{BinaryOp, Exit, Instruction, Sort, UnaryOp, ValueId, arithmetic};
use crate::syntax::ast::{Kind, Node, Operator, Type};
use crate::syntax::gpu::ThreadIndex;

impl<'u> Builder<'_, 'u> {
    /// The value of an expression. That of an array or a function is its address.
    pub(super) fn value(&mut self, node: Node<'u>) -> ValueId {
        let lowered = self.expression(node);
        self.read(lowered, node)
    }

    fn read(&mut self, lowered: Lowered, node: Node<'u>) -> ValueId {
        match lowered {
            Lowered::Value(value) | Lowered::Assigned { value, .. } => value,
            Lowered::Place(address) => {
                // The conversion that reads an object drops its `volatile`.
                let object = node.bare();
                let [outer, inner] = [node, object].map(|node| self.layouts.of(node.ty()));
                if outer.is_array || outer.is_function {
                    return address;
                }
                self.load(address, if inner.is_volatile { object.ty() } else { node.ty() }, object)
            }
        }
    }

    /// The address of an expression. A value that has none is put in a temporary.
    pub(super) fn place_of(&mut self, node: Node<'u>) -> ValueId {
        let lowered = self.expression(node);
        self.in_place(lowered, node)
    }

    fn in_place(&mut self, lowered: Lowered, node: Node<'u>) -> ValueId {
        match lowered {
            Lowered::Place(place) | Lowered::Assigned { place, .. } => place,
            Lowered::Value(value) => {
                let bytes = self.layouts.of(node.ty()).bytes;
                let address = self.temporary(bytes, node);
                self.store_bytes(address, bytes, value, node);
                address
            }
        }
    }

    pub(super) fn sort_of_node(&self, node: Node<'u>) -> Sort {
        self.layouts.of(node.ty()).sort
    }

    pub(super) fn unknown(&mut self, node: Node<'u>) -> Lowered {
        Lowered::Value(self.emit(Instruction::Unknown, self.sort_of_node(node), node))
    }

    pub(super) fn expression(&mut self, node: Node<'u>) -> Lowered {
        if let Some(index) = ThreadIndex::cast(node) {
            let value = self.emit(Instruction::Index(index), Sort::UNSIGNED, node);
            let sort = Some(self.sort_of_node(node)).filter(|sort| sort.is_integer()).unwrap_or(Sort::UNSIGNED);
            return Lowered::Value(self.convert(value, sort, node));
        }
        self.by_kind(node).unwrap_or_else(|| self.unsupported(node))
    }

    pub(super) fn unsupported(&mut self, node: Node<'u>) -> Lowered {
        for variable in node.descendants().filter(|name| name.kind() == Kind::DeclRef).filter_map(Node::decl) {
            self.variables.get(&variable).into_iter().for_each(|slot| self.body.slots[slot.index()].is_captured = true);
        }
        let unsupported = Instruction::Unsupported("it has an expression that cannot be followed");
        Lowered::Value(self.emit(unsupported, self.sort_of_node(node), node))
    }

    fn by_kind(&mut self, node: Node<'u>) -> Option<Lowered> {
        Some(match node.kind() {
            Kind::Unary | Kind::Binary | Kind::CompoundAssign if let Some(moved) = self.moved_parameter(node) => moved,
            Kind::Unary | Kind::Binary | Kind::CompoundAssign if let Some(new) = self.changed_bit_field(node) => new,
            Kind::IntegerLiteral | Kind::CharLiteral | Kind::BoolLiteral | Kind::FloatLiteral | Kind::SizeOf => {
                self.evaluated(node).unwrap_or_else(|| self.unknown(node))
            }
            Kind::NullPointer | Kind::GnuNull => Lowered::Value(self.constant(0, self.sort_of_node(node), node)),
            Kind::StringLiteral => Lowered::Place(self.emit(Instruction::Unknown, Sort::Pointer, node)),
            Kind::This => Lowered::Value(self.emit(Instruction::This, Sort::Pointer, node)),
            Kind::Paren => self.expression(node.inner()?),
            Kind::DeclRef => self.name(node),
            Kind::Member => self.member(node),
            Kind::Subscript => self.subscript(node)?,
            Kind::Unary => self.unary(node)?,
            Kind::Binary => self.binary(node)?,
            Kind::CompoundAssign => self.compound_assignment(node)?,
            Kind::Conditional => self.conditional(node)?,
            Kind::Call => self.call(node)?,
            Kind::Lambda => self.lambda(node),
            Kind::New => self.new_expression(node),
            Kind::Delete => {
                let operand = node.operands().next()?;
                let pointer = self.value(operand);
                operand.ty().pointee().into_iter().for_each(|class| self.note_deletion(class, node));
                Lowered::Value(self.emit(Instruction::Delete(pointer), Sort::Bytes, node))
            }
            Kind::InitList => {
                self.note_temporary(node);
                let address = self.temporary(self.layouts.of(node.ty()).bytes, node);
                self.initialize(address, node.ty(), node);
                Lowered::Place(address)
            }
            Kind::StatementExpr => {
                let mut statements: Vec<_> = node.children().next()?.children().collect();
                let last = statements.pop_if(|last| last.kind().is_expression());
                statements.into_iter().for_each(|statement| self.statement(statement));
                last.map(|last| Lowered::Value(self.value(last))).unwrap_or_else(|| self.unknown(node))
            }
            Kind::Throw => {
                self.end_block(Exit::Abort(node));
                self.unknown(node)
            }
            kind if kind == Kind::Implicit || kind.is_cast() => match node.inner() {
                Some(operand) if let Some(list) = self.initializer_list(node, operand) => list,
                Some(operand) => self.conversion(node, operand),
                None => self.unexposed(node),
            },
            _ => self.unexposed(node),
        })
    }

    /// A `std::initializer_list`, which is the address and the length of the array that it is made from.
    fn initializer_list(&mut self, node: Node<'u>, array: Node<'u>) -> Option<Lowered> {
        if self.sort_of_node(node) != Sort::Bytes || !self.layouts.of(array.ty()).is_array || !node.ty().is_record() {
            return None;
        }
        let length = self.constant(array.ty().length()? as i64, Sort::SIZE, node);
        let (start, list) = (self.place_of(array), self.temporary(2 * POINTER_BYTES, node));
        let second = self.field(list, POINTER_BYTES, node);
        self.store_bytes(list, POINTER_BYTES, start, node);
        self.store_bytes(second, POINTER_BYTES, length, node);
        Some(Lowered::Place(list))
    }

    /// The expression as a constant, if clang can evaluate it.
    pub(super) fn evaluated(&mut self, node: Node<'u>) -> Option<Lowered> {
        let sort = self.sort_of_node(node);
        let value = match sort {
            Sort::Integer { .. } => node.integer()?,
            Sort::Float => arithmetic::from_float(node.float()?),
            _ => return None,
        };
        Some(Lowered::Value(self.constant(value, sort, node)))
    }

    /// A default argument, `T()`, a type trait, or another expression that libclang does not name.
    fn unexposed(&mut self, node: Node<'u>) -> Lowered {
        // clang evaluates an expression as if its assignments were not there.
        if let Some(constant) = self.evaluated(node).filter(|_| !node.descendants().any(Node::is_assignment)) {
            return constant;
        }
        let operands: Vec<_> = node.operands().collect();
        match operands[..] {
            [] if self.sort_of_node(node) == Sort::Pointer => Lowered::Value(self.constant(0, Sort::Pointer, node)),
            [] => self.unknown(node),
            [operand] if node.cursor().kind() == clang_sys::CXCursor_BuiltinBitCastExpr => {
                self.value(operand);
                self.unknown(node)
            }
            // Which operands run, and what is done with them, is not known.
            [first, ..] => {
                self.expression(first);
                self.unsupported(node)
            }
        }
    }

    fn conversion(&mut self, node: Node<'u>, operand: Node<'u>) -> Lowered {
        let [from, to] = [operand, node].map(|node| self.layouts.of(node.ty()));
        let lowered = self.expression(operand);
        let lowered = self.between_classes(lowered, node, operand);
        let decays = (from.is_array || from.is_function) && to.sort != Sort::Bytes;
        // A cast to a value reads its operand through an implicit conversion. A cast to a reference does not.
        let keeps_place = if node.kind() == Kind::Implicit {
            (from.sort, from.bytes) == (to.sort, to.bytes)
        } else {
            operand.kind() != Kind::Implicit
        };
        if to.sort == Sort::Bytes || !decays && keeps_place && matches!(lowered, Lowered::Place(_)) {
            return lowered;
        }
        let value = self.read(lowered, operand);
        Lowered::Value(self.convert(value, to.sort, node))
    }

    /// Moves a pointer or a reference that is converted between a class and its base.
    fn between_classes(&mut self, lowered: Lowered, node: Node<'u>, operand: Node<'u>) -> Lowered {
        let (from, to) = (operand.ty(), node.ty());
        match (self.sort_of_node(operand), self.sort_of_node(node)) {
            _ if node.kind() == Kind::ReinterpretCast || from == to => lowered,
            (Sort::Pointer, Sort::Pointer) => {
                let classes = from.pointee().zip(to.pointee());
                let Some((from, to)) = classes.filter(|(from, to)| self.layouts.are_apart(*from, *to)) else {
                    return lowered;
                };
                let pointer = self.read(lowered, operand);
                Lowered::Value(self.as_class(pointer, from, to, node))
            }
            (Sort::Bytes, Sort::Bytes) if self.layouts.are_apart(from, to) => {
                let object = self.in_place(lowered, operand);
                Lowered::Place(self.as_class(object, from, to, node))
            }
            _ => lowered,
        }
    }

    fn subscript(&mut self, node: Node<'u>) -> Option<Lowered> {
        let (mut array, mut index) = node.sides()?;
        if self.sort_of_node(array).is_integer() {
            std::mem::swap(&mut array, &mut index);
        }
        let base = if self.sort_of_node(array) == Sort::Pointer { self.value(array) } else { self.place_of(array) };
        let index = self.value(index);
        let is_subscript = node.user().is_none_or(|(user, _)| user.operator() != Some(Operator::AddressOf));
        // A field of one element is often the start of a longer buffer.
        let field = Some(array.bare()).filter(|array| array.kind() == Kind::Member && is_subscript);
        let field_length = field.and_then(|field| field.ty().length()).filter(|length| *length > 1);
        let scale = self.layouts.of(node.ty()).bytes as i64;
        let element = Instruction::Element { base, index, scale, is_subscript, field_length };
        Some(Lowered::Place(self.emit(element, Sort::Pointer, node)))
    }

    fn unary(&mut self, node: Node<'u>) -> Option<Lowered> {
        let operand = node.inner()?;
        let sort = self.sort_of_node(node);
        Some(match node.operator() {
            Some(Operator::AddressOf) => Lowered::Value(self.place_of(operand)),
            Some(Operator::Deref) => Lowered::Place(self.value(operand)),
            Some(Operator::Not) => {
                let value = self.condition(operand);
                let negated = self.emit(Instruction::Unary(UnaryOp::Not, value), Sort::BOOL, node);
                Lowered::Value(self.convert(negated, sort, node))
            }
            Some(operator @ (Operator::Negate | Operator::BitNot)) => {
                let value = self.value(operand);
                let (op, left) = if operator == Operator::Negate { (BinaryOp::Sub, 0) } else { (BinaryOp::Xor, -1) };
                let left = self.constant(left, sort, node);
                Lowered::Value(self.emit(Instruction::Binary(op, left, value), sort, node))
            }
            Some(operator) if operator.is_step() => {
                let rises = matches!(operator, Operator::PreIncrement | Operator::PostIncrement);
                let place = self.place_of(operand);
                let old = self.load(place, operand.ty(), operand);
                let one = self.constant(1, Sort::INT, node);
                let value =
                    self.updated(if rises { Operator::Add } else { Operator::Sub }, old, one, operand.ty(), node)?;
                self.store(place, operand.ty(), value, true, operand);
                let is_prefix = matches!(operator, Operator::PreIncrement | Operator::PreDecrement);
                if is_prefix { Lowered::Assigned { place, value } } else { Lowered::Value(old) }
            }
            // `+a`, and `__extension__ a`.
            _ => self.expression(operand),
        })
    }

    fn binary(&mut self, node: Node<'u>) -> Option<Lowered> {
        let ((left, right), operator) = (node.sides()?, node.operator()?);
        let sort = self.sort_of_node(node);
        let value = match operator {
            Operator::Comma => {
                self.expression(left);
                return Some(self.expression(right));
            }
            Operator::Assign => {
                let value = self.value(right);
                let place = self.place_of(left);
                self.store(place, left.ty(), value, false, left);
                return Some(Lowered::Assigned { place, value });
            }
            Operator::And | Operator::Or => self.short_circuit(node, left, right, operator == Operator::Or),
            _ => {
                let (a, b) = (self.value(left), self.value(right));
                match (self.sort_of(a), self.sort_of(b)) {
                    _ if operator.is_comparison() => self.comparison(operator, a, b, node),
                    (Sort::Pointer, Sort::Pointer) => self.pointer_difference(a, b, left.ty(), node),
                    (Sort::Pointer, _) => self.pointer_step(operator, a, b, node.ty(), node),
                    (_, Sort::Pointer) => self.pointer_step(operator, b, a, node.ty(), node),
                    _ => self.emit(Instruction::Binary(arithmetic_op(operator)?, a, b), sort, node),
                }
            }
        };
        Some(Lowered::Value(self.convert(value, sort, node)))
    }

    fn comparison(&mut self, operator: Operator, a: ValueId, b: ValueId, node: Node<'u>) -> ValueId {
        let test = match operator {
            Operator::Less | Operator::GreaterEqual => Instruction::Binary(BinaryOp::Less, a, b),
            Operator::Greater | Operator::LessEqual => Instruction::Binary(BinaryOp::Less, b, a),
            _ => Instruction::Binary(BinaryOp::Equal, a, b),
        };
        let test = self.emit(test, Sort::BOOL, node);
        let is_negated = matches!(operator, Operator::GreaterEqual | Operator::LessEqual | Operator::NotEqual);
        if is_negated { self.emit(Instruction::Unary(UnaryOp::Not, test), Sort::BOOL, node) } else { test }
    }

    fn element_bytes(&self, pointer: Type<'u>) -> i64 {
        let element = pointer.pointee().or_else(|| pointer.element());
        element.map_or(1, |element| self.layouts.of(element).bytes.max(1) as i64)
    }

    pub(super) fn pointer_step(
        &mut self,
        operator: Operator,
        base: ValueId,
        index: ValueId,
        ty: Type<'u>,
        node: Node<'u>,
    ) -> ValueId {
        let scale = if operator == Operator::Sub { -self.element_bytes(ty) } else { self.element_bytes(ty) };
        self.emit(
            Instruction::Element { base, index, scale, is_subscript: false, field_length: None },
            Sort::Pointer,
            node,
        )
    }

    pub(super) fn pointer_difference(&mut self, a: ValueId, b: ValueId, ty: Type<'u>, node: Node<'u>) -> ValueId {
        let [a, b] = [a, b].map(|pointer| self.convert(pointer, Sort::LONG, node));
        let bytes = self.emit(Instruction::Binary(BinaryOp::Sub, a, b), Sort::LONG, node);
        let size = self.constant(self.element_bytes(ty), Sort::LONG, node);
        self.emit(Instruction::Binary(BinaryOp::Div, bytes, size), Sort::LONG, node)
    }

    /// `old OP operand`, computed in the wider of their types and converted back.
    pub(super) fn updated(
        &mut self,
        operator: Operator,
        old: ValueId,
        operand: ValueId,
        ty: Type<'u>,
        node: Node<'u>,
    ) -> Option<ValueId> {
        let (own, other) = (self.sort_of(old), self.sort_of(operand));
        if own == Sort::Pointer {
            return Some(self.pointer_step(operator, old, operand, ty, node));
        }
        let promoted = if own.bits() < 32 { Sort::INT } else { own };
        let keeps_own =
            matches!(operator, Operator::Shl | Operator::Shr) || own == Sort::Float || node.kind() == Kind::Unary;
        // Adding in the variable's own type gives the same bits, and keeps a counter's step easy to see.
        let is_same_width =
            matches!(operator, Operator::Add | Operator::Sub) && other.is_integer() && other.bits() == own.bits();
        let common = if keeps_own || is_same_width { promoted } else { other };
        let [a, b] = [old, operand].map(|value| self.convert(value, common, node));
        let result = self.emit(Instruction::Binary(arithmetic_op(operator)?, a, b), common, node);
        Some(self.convert(result, own, node))
    }

    fn compound_assignment(&mut self, node: Node<'u>) -> Option<Lowered> {
        let (left, right) = node.sides()?;
        let operand = self.value(right);
        let place = self.place_of(left);
        let old = self.load(place, left.ty(), left);
        let value = self.updated(node.operator()?, old, operand, left.ty(), node)?;
        self.store(place, left.ty(), value, true, left);
        Some(Lowered::Assigned { place, value })
    }

    fn short_circuit(&mut self, node: Node<'u>, left: Node<'u>, right: Node<'u>, is_or: bool) -> ValueId {
        let (result, end) = (self.temporary(1, node), self.label());
        let first = self.condition(left);
        let settled = self.constant(is_or.into(), Sort::BOOL, node);
        self.store_bytes(result, 1, settled, node);
        let goes_on = if is_or { self.emit(Instruction::Unary(UnaryOp::Not, first), Sort::BOOL, left) } else { first };
        self.branch(goes_on, end, node);
        let second = self.condition(right);
        self.store_bytes(result, 1, second, node);
        self.place(end);
        self.load_bytes(result, 1, Sort::BOOL, node)
    }

    fn conditional(&mut self, node: Node<'u>) -> Option<Lowered> {
        let mut operands = node.operands();
        let (condition, arms) = (operands.next()?, [operands.next()?, operands.next()?]);
        let layout = self.layouts.of(node.ty());
        // A choice that is only read is read in its arms, so that each keeps its own condition and place in the source.
        let is_read = node
            .ancestors()
            .find(|above| above.kind() != Kind::Paren)
            .is_some_and(|above| above.kind() == Kind::Implicit);
        let gives_place = layout.is_array || layout.is_function || !is_read && arms.into_iter().all(is_lvalue);
        let (bytes, sort) = if gives_place { (POINTER_BYTES, Sort::Pointer) } else { (layout.bytes, layout.sort) };
        let (result, otherwise, end) = (self.temporary(bytes, node), self.label(), self.label());
        let condition = self.condition(condition);
        self.branch(condition, otherwise, node);
        for (arm, next) in arms.into_iter().zip([otherwise, end]) {
            let value = if gives_place { self.place_of(arm) } else { self.value(arm) };
            self.store_bytes(result, bytes, value, node);
            self.jump(end);
            self.place(next);
        }
        let chosen = self.load_bytes(result, bytes, sort, node);
        Some(if gives_place { Lowered::Place(chosen) } else { Lowered::Value(chosen) })
    }
}

/// Whether an arm of `?:` is an object that no conversion has read.
fn is_lvalue(node: Node<'_>) -> bool {
    match node.kind() {
        Kind::Paren => node.inner().is_some_and(is_lvalue),
        Kind::DeclRef => node.variable().is_some(),
        Kind::Member | Kind::Subscript => true,
        Kind::Conditional => node.operands().skip(1).all(is_lvalue),
        _ => node.operator() == Some(Operator::Deref),
    }
}

fn arithmetic_op(operator: Operator) -> Option<BinaryOp> {
    Some(match operator {
        Operator::Add => BinaryOp::Add,
        Operator::Sub => BinaryOp::Sub,
        Operator::Mul => BinaryOp::Mul,
        Operator::Div => BinaryOp::Div,
        Operator::Rem => BinaryOp::Rem,
        Operator::Shl => BinaryOp::Shl,
        Operator::Shr => BinaryOp::Shr,
        Operator::BitAnd => BinaryOp::And,
        Operator::BitOr => BinaryOp::Or,
        Operator::BitXor => BinaryOp::Xor,
        _ => return None,
    })
}
