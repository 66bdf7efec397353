//! Running expressions.

use super::memory::{Place, Value};
use super::terms::{ONE, Op, Source, Term, ZERO};
use super::{AccessKind, Run};
use crate::syntax::ast::{Call, Decl, Kind, Node, Operator, Type};
use crate::syntax::gpu::{Builtin, MemorySpace, ThreadIndex};

impl<'u> Run<'u> {
    fn constant(&mut self, node: Node<'u>) -> Option<Value<'u>> {
        node.integer().map(|value| Value::Scalar(self.terms().constant(value)))
    }

    pub(super) fn term(&mut self, node: Node<'u>) -> Term {
        match self.value(node) {
            Value::Scalar(term) => term,
            // Only a pointer from outside can be null.
            Value::Pointer(Place::Shared(..) | Place::Local(_) | Place::Element(_)) if node.ty().is_bool() => ONE,
            other => self.dependence(other),
        }
    }

    /// Runs the operands, and gives a value that merely depends on them.
    pub(super) fn opaque(&mut self, node: Node<'u>) -> Value<'u> {
        let from = node.operands().fold(ZERO, |all, operand| {
            let value = self.value(operand);
            self.join(all, value)
        });
        self.unknown(node.ty(), Source::Derived, from)
    }

    pub(super) fn value(&mut self, node: Node<'u>) -> Value<'u> {
        if !self.step() {
            return Value::Scalar(ZERO);
        }
        let value = match node.kind() {
            Kind::IntegerLiteral | Kind::BoolLiteral | Kind::CharLiteral | Kind::SizeOf => self.constant(node),
            Kind::FloatLiteral | Kind::StringLiteral | Kind::NullPointer | Kind::GnuNull | Kind::Lambda => {
                Some(Value::Scalar(ZERO))
            }
            Kind::This => Some(Value::Pointer(self.this())),
            Kind::DeclRef | Kind::Member if node.decl().is_none_or(|decl| decl.kind() == Kind::EnumConstant) => {
                self.constant(node)
            }
            Kind::DeclRef if let Some(function) = node.decl().filter(|decl| decl.kind() == Kind::Function) => {
                Some(Value::Function(function))
            }
            Kind::Member | Kind::Call | Kind::Implicit if let Some(index) = ThreadIndex::cast(node) => {
                Some(Value::Scalar(self.thread_index(index)))
            }
            Kind::DeclRef | Kind::Member
                if let Some(value) = node.decl().and_then(|decl| self.global_value(node, decl)) =>
            {
                Some(value)
            }
            Kind::DeclRef | Kind::Member | Kind::Subscript => {
                let place = self.place(node);
                Some(self.load(node, place))
            }
            Kind::Call => Call::cast(node).map(|call| self.call_for_value(call)),
            Kind::Unary => self.unary(node),
            Kind::Binary | Kind::CompoundAssign => self.binary(node),
            Kind::Conditional => self.conditional(node),
            Kind::InitList => self.initializer_list(node),
            Kind::StatementExpr => node.children().next().map(|block| (self.statement(block), Value::Scalar(ZERO)).1),
            Kind::Implicit if node.children().next().is_none() => self.constant(node),
            _ => node.inner().map(|inner| self.converted(node, inner)),
        };
        value.unwrap_or_else(|| self.opaque(node))
    }

    /// The value of a built-in vector or a constant, if `decl` is one.
    fn global_value(&mut self, name: Node<'u>, decl: Decl<'u>) -> Option<Value<'u>> {
        if decl.kind() != Kind::Variable || self.variables.contains_key(&decl) {
            return None;
        }
        if !self.constants.contains_key(&decl) {
            let is_parameter = || decl.ty().is_integer() && decl.memory_space() == MemorySpace::Constant;
            let value = Builtin::cast(name)
                .map(Value::Vector)
                .or_else(|| self.constant(name))
                .or_else(|| is_parameter().then(|| self.unknown(decl.ty(), Source::Input, ZERO)))?;
            self.constants.insert(decl, value);
        }
        self.constants.get(&decl).copied()
    }

    fn converted(&mut self, node: Node<'u>, inner: Node<'u>) -> Value<'u> {
        if node.kind().is_cast() && node.ty().is_void() && inner.bare().kind() == Kind::DeclRef {
            return Value::Scalar(ZERO);
        }
        let value = self.value(inner);
        if node.kind() == Kind::Paren || !node.ty().is_integer() {
            return value;
        }
        match value {
            Value::Pointer(Place::Shared(..) | Place::Local(_) | Place::Element(_)) if node.ty().is_bool() => {
                Value::Scalar(ONE)
            }
            Value::Pointer(Place::Memory(term)) if node.ty().is_bool() => Value::Scalar(self.terms().truth(term)),
            Value::Scalar(term) if inner.ty().is_integer() => {
                Value::Scalar(if node.ty().is_bool() { self.terms().truth(term) } else { term })
            }
            _ => self.constant(node).unwrap_or_else(|| {
                let from = self.dependence(value);
                self.unknown(node.ty(), Source::Derived, from)
            }),
        }
    }

    pub(super) fn pointee(&mut self, pointer: Value<'u>) -> Place<'u> {
        if let Value::Pointer(place) = pointer { place } else { Place::Memory(self.dependence(pointer)) }
    }

    /// The place that an expression names; a temporary for one that is only a value.
    pub(super) fn place(&mut self, node: Node<'u>) -> Place<'u> {
        let place = match node.kind() {
            _ if !self.step() => Some(Place::Memory(ZERO)),
            Kind::DeclRef => node.decl().and_then(|decl| self.variable(node, decl)),
            Kind::Member if ThreadIndex::cast(node).is_none() => {
                node.decl().and_then(|member| self.member(node, member))
            }
            Kind::Subscript => node.sides().map(|(base, index)| {
                let (base, index) = if base.ty().is_integer() { (index, base) } else { (base, index) };
                let (pointer, index) = (self.value(base), self.term(index));
                let moved = self.advance(pointer, Op::Add, index, Some(node.ty()));
                self.pointee(moved)
            }),
            Kind::Unary if node.operator() == Some(Operator::Deref) => node.inner().map(|pointer| {
                let pointer = self.value(pointer);
                self.pointee(pointer)
            }),
            Kind::Call => Call::cast(node)
                .filter(|call| call.callee().is_some_and(|callee| callee.result_type().is_reference()))
                .map(|call| {
                    let reference = self.call(call);
                    self.pointee(reference)
                }),
            // A conversion that makes a new value is not the place that it was made from.
            Kind::Implicit => node
                .inner()
                .filter(|inner| {
                    !inner.ty().is_array() && (inner.ty().is_record() || inner.ty().size() == node.ty().size())
                })
                .map(|inner| self.place(inner)),
            Kind::Paren => node.inner().map(|inner| self.place(inner)),
            kind if kind.is_cast() => {
                node.inner().filter(|inner| inner.kind() != Kind::Implicit).map(|inner| self.place(inner))
            }
            _ => None,
        };
        place.unwrap_or_else(|| match (node.kind(), node.decl()) {
            (Kind::DeclRef | Kind::Member, Some(decl))
                if decl.kind() != Kind::EnumConstant && ThreadIndex::cast(node).is_none() =>
            {
                Place::Memory(ZERO)
            }
            (Kind::Subscript, _) => Place::Memory(ZERO),
            (Kind::Member, None) => Place::Memory(ZERO),
            _ => match self.value(node) {
                Value::Record(cell) => Place::Local(cell),
                value => Place::Local(self.new_cell(value, false)),
            },
        })
    }

    fn variable(&mut self, name: Node<'u>, decl: Decl<'u>) -> Option<Place<'u>> {
        if let Some(place) = self.variables.get(&decl) {
            return Some(*place);
        }
        if let Some(value) = self.global_value(name, decl) {
            return Some(Place::Local(self.new_cell(value, true)));
        }
        match decl.kind() {
            Kind::Variable if decl.memory_space() == MemorySpace::Shared => {
                let is_dynamic = decl.cursor().is_extern() && decl.ty().size().is_none();
                let object = if is_dynamic { *self.dynamic_shared.get_or_insert(decl) } else { decl.canonical() };
                Some(*self.variables.entry(decl).or_insert(Place::Shared(object, ZERO)))
            }
            Kind::Variable if decl.is_global() => None,
            // A structured binding, or a variable that a lambda's capture declares.
            kind if !kind.is_function() && kind != Kind::EnumConstant => {
                Some(Place::Memory(self.terms().unknown(Source::Untracked, ZERO)))
            }
            _ => None,
        }
    }

    fn member(&mut self, node: Node<'u>, member: Decl<'u>) -> Option<Place<'u>> {
        if member.kind() != Kind::Field {
            return self.variable(node, member);
        }
        let this = self.this();
        let object = node.operands().next().map_or(this, |object| self.object(object));
        let place = self.field(object, member);
        Some(match place {
            Place::Local(cell) if member.ty().is_reference() => {
                let reference = self.read(cell);
                self.pointee(reference)
            }
            _ => place,
        })
    }

    /// The object left of `.` or `->`.
    pub(super) fn object(&mut self, node: Node<'u>) -> Place<'u> {
        if !node.ty().is_pointer() {
            return self.place(node);
        }
        let pointer = self.value(node);
        self.pointee(pointer)
    }

    /// A pointer moved by `count` elements.
    fn advance(&mut self, pointer: Value<'u>, op: Op, count: Term, element: Option<Type<'u>>) -> Value<'u> {
        Value::Pointer(match self.pointee(pointer) {
            Place::Shared(object, offset) => {
                let size = self.terms().constant(element.and_then(Type::size).unwrap_or(1) as i64);
                let bytes = self.terms().binary(Op::Mul, count, size);
                Place::Shared(object, self.terms().binary(op, offset, bytes))
            }
            Place::Local(cell) | Place::Element(cell) => Place::Element(cell),
            Place::Memory(address) => Place::Memory(self.terms().binary(Op::Join, address, count)),
        })
    }

    fn unary(&mut self, node: Node<'u>) -> Option<Value<'u>> {
        let (operator, operand) = (node.operator()?, node.inner()?);
        Some(match operator {
            Operator::AddressOf => Value::Pointer(self.place(operand)),
            Operator::Deref => {
                let place = self.place(node);
                self.load(node, place)
            }
            _ if operator.is_step() => {
                let place = self.place(operand);
                let old = self.load(operand, place);
                let is_up = matches!(operator, Operator::PreIncrement | Operator::PostIncrement);
                let new = self.arithmetic(
                    if is_up { Operator::Add } else { Operator::Sub },
                    (old, operand.ty()),
                    (Value::Scalar(ONE), None),
                    node.ty(),
                );
                self.store(operand, place, new, AccessKind::Update);
                if matches!(operator, Operator::PreIncrement | Operator::PreDecrement) { new } else { old }
            }
            Operator::Plus => self.value(operand),
            _ if !operand.ty().is_integer() => return None,
            _ => {
                let (term, minus_one) = (self.term(operand), self.terms().constant(-1));
                Value::Scalar(match operator {
                    Operator::Not => self.terms().not(term),
                    Operator::Negate => self.terms().binary(Op::Sub, ZERO, term),
                    _ => self.terms().binary(Op::BitXor, term, minus_one),
                })
            }
        })
    }

    fn binary(&mut self, node: Node<'u>) -> Option<Value<'u>> {
        let (operator, (left, right)) = (node.operator()?, node.sides()?);
        Some(match operator {
            Operator::Comma => (self.value(left), self.value(right)).1,
            Operator::Assign => {
                let (value, place) = (self.value(right), self.place(left));
                self.store(left, place, value, AccessKind::Write);
                value
            }
            Operator::And | Operator::Or => {
                let first = self.term(left);
                let goes_on = if operator == Operator::And { first } else { self.terms().not(first) };
                let mut second = ZERO;
                self.branch(goes_on, left, &mut |run| run.plainly(|run| second = run.term(right)), &mut |run| {
                    run.plainly(|_| ())
                });
                Value::Scalar(if operator == Operator::And {
                    self.terms().binary(Op::And, first, second)
                } else {
                    self.terms().or(first, second)
                })
            }
            _ if node.kind() == Kind::CompoundAssign => {
                let (operand, place) = (self.value(right), self.place(left));
                let old = self.load(left, place);
                let new = self.arithmetic(operator, (old, left.ty()), (operand, Some(right.ty())), node.ty());
                self.store(left, place, new, AccessKind::Update);
                new
            }
            _ => {
                let (a, b) = (self.value(left), self.value(right));
                self.arithmetic(operator, (a, left.ty()), (b, Some(right.ty())), node.ty())
            }
        })
    }

    /// The second operand has no type when it is the 1 of `++`.
    fn arithmetic(
        &mut self,
        operator: Operator,
        (a, a_type): (Value<'u>, Type<'u>),
        (b, b_type): (Value<'u>, Option<Type<'u>>),
        result: Type<'u>,
    ) -> Value<'u> {
        let b_is_integer = b_type.is_none_or(Type::is_integer);
        let (x, y) = (self.dependence(a), self.dependence(b));
        if result.is_pointer() {
            let (pointer, count) = if b_is_integer { (a, y) } else { (b, x) };
            return self.advance(
                pointer,
                if operator == Operator::Sub { Op::Sub } else { Op::Add },
                count,
                result.pointee(),
            );
        }
        let are_offsets = operator.is_comparison() && matches!(a, Value::Pointer(Place::Shared(..))) && a.is_like(b);
        if !(a_type.is_integer() && b_is_integer || are_offsets) {
            let from = self.terms().binary(Op::Join, x, y);
            // Floating-point numbers are data, even those that are computed from the thread index.
            return self.unknown(
                result,
                if a_type.is_floating() && result.is_integer() { Source::Input } else { Source::Derived },
                from,
            );
        }
        let less = if a_type.is_unsigned() { Op::LessUnsigned } else { Op::Less };
        let (op, x, y, negated) = match operator {
            Operator::Add => (Op::Add, x, y, false),
            Operator::Sub => (Op::Sub, x, y, false),
            Operator::Mul => (Op::Mul, x, y, false),
            Operator::Div => (Op::Div, x, y, false),
            Operator::Rem => (Op::Rem, x, y, false),
            Operator::Shl => (Op::Shl, x, y, false),
            Operator::Shr => (Op::Shr, x, y, false),
            Operator::BitAnd => (Op::BitAnd, x, y, false),
            Operator::BitOr => (Op::BitOr, x, y, false),
            Operator::BitXor => (Op::BitXor, x, y, false),
            Operator::Less | Operator::GreaterEqual => (less, x, y, operator == Operator::GreaterEqual),
            Operator::Greater | Operator::LessEqual => (less, y, x, operator == Operator::LessEqual),
            _ => (Op::Equal, x, y, operator == Operator::NotEqual),
        };
        let term = self.terms().binary(op, x, y);
        Value::Scalar(if negated { self.terms().not(term) } else { term })
    }

    fn conditional(&mut self, node: Node<'u>) -> Option<Value<'u>> {
        let mut operands = node.operands();
        let (test, yes, no) = (operands.next()?, operands.next()?, operands.next()?);
        let condition = self.term(test);
        let (mut a, mut b) = (None, None);
        self.branch(condition, test, &mut |run| run.plainly(|run| a = Some(run.value(yes))), &mut |run| {
            run.plainly(|run| b = Some(run.value(no)))
        });
        Some(match (a, b) {
            (Some(a), Some(b)) => self.choose(condition, a, b),
            _ => a.or(b).unwrap_or(Value::Scalar(ZERO)),
        })
    }

    fn initializer_list(&mut self, node: Node<'u>) -> Option<Value<'u>> {
        let ty = node.ty();
        if !ty.is_record() {
            return (!ty.is_array())
                .then(|| node.operands().next().map_or(Value::Scalar(ZERO), |only| self.value(only)));
        }
        let fields = ty.fields();
        // Designators and omitted braces would pair values with the wrong fields.
        let fits = |value: Type<'u>, field: Type<'u>| {
            value.size() == field.size() || !(value.is_void() || field.is_record() || field.is_array())
        };
        let pairs_up = node.operands().count() <= fields.len()
            && node.operands().zip(&fields).all(|(value, field)| fits(value.ty(), field.ty()));
        let object = Place::Local(pairs_up.then(|| self.new_cell(Value::Scalar(ZERO), false))?);
        for (value, field) in node.operands().zip(fields) {
            self.initialize_field(object, field, value);
        }
        Some(self.load(node, object))
    }

    pub(super) fn initialize_field(&mut self, object: Place<'u>, field: Decl<'u>, value: Node<'u>) {
        let value = if field.ty().is_reference() { Value::Pointer(self.place(value)) } else { self.value(value) };
        let place = self.field(object, field);
        self.assign(place, value);
    }
}
