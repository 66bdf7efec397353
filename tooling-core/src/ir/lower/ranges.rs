//! `for (x : range)`. libclang shows only the variable, the range and the body, so the other calls are looked up here.
//!
//! The variable's initialiser names the hidden iterator, whose own initialiser is the call of `begin`.

use super::classes::is_same_class;
use super::{Builder, Label};
use crate::ir::{BinaryOp, Callee, Instruction, Sort, UnaryOp, ValueId};
use crate::syntax::ast::{Call, Decl, Kind, Loop, Node, Operator, Type};

const UNKNOWN_RANGE: &str = "it loops over a range whose iterators are not followed";
/// No buffer has more.
const MAX_ITEMS: i64 = 1 << 48;

/// A loop as it is written.
#[derive(Clone, Copy)]
struct Written<'u> {
    node: Node<'u>,
    /// A variable, or a structured binding.
    item: Option<Node<'u>>,
    range: Node<'u>,
    body: Node<'u>,
}

/// What the compiler adds for a class with the methods `begin` and `end`.
#[derive(Clone, Copy)]
struct Hidden<'u> {
    range: Decl<'u>,
    iterator: Decl<'u>,
    /// The iterator's initialiser, which holds the call of `begin`.
    first: Node<'u>,
    begin: Call<'u>,
    end: Decl<'u>,
}

/// The methods that move an iterator of a class, and that compare it with the end.
#[derive(Clone, Copy)]
struct Stepping<'u> {
    advance: Decl<'u>,
    compare: Decl<'u>,
}

/// The only method of a class that has a name and a number of parameters, and is otherwise fit.
fn only_method<'u>(class: Type<'u>, name: &str, arity: usize, fits: impl Fn(Decl<'u>) -> bool) -> Option<Decl<'u>> {
    let mut methods = class.methods();
    methods.retain(|method| method.name() == name && method.parameters().count() == arity && fits(*method));
    <[_; 1]>::try_from(methods).ok().map(|[only]| only).filter(|only| !only.is_templated())
}

fn variable_in(expression: Node<'_>) -> Option<Decl<'_>> {
    expression.descendants().filter(|node| node.kind() == Kind::DeclRef).find_map(Node::variable)
}

impl<'u> Hidden<'u> {
    fn of(item: Node<'u>) -> Option<Self> {
        let iterator = variable_in(item.operands().last()?)?;
        let first = iterator.initializer()?;
        let begin = first.descendants().filter_map(Call::cast).find(|call| !call.is_construction())?;
        let method = begin.callee().filter(|callee| callee.kind() == Kind::Method)?;
        let is_as_const = |end: Decl<'u>| end.cursor().is_const_method() == method.cursor().is_const_method();
        let (class, own) = (method.parent()?.ty(), begin.object()?.bare().ty());
        let hides_end = !is_same_class(own, class) && own.methods().iter().any(|method| method.name() == "end");
        let end = only_method(class, "end", 0, is_as_const).filter(|_| !hides_end)?;
        Some(Self { range: variable_in(first)?, iterator, first, begin, end })
    }

    fn has_pointers(self) -> bool {
        self.iterator.ty().is_pointer() && self.end.result_type().is_pointer()
    }

    fn stepping(self) -> Option<Stepping<'u>> {
        let (class, end) = (self.iterator.ty(), self.end.result_type());
        class.decl().filter(|declared| class.is_record() && !declared.is_library() && !end.is_reference())?;
        let takes_end = |method: Decl<'u>| {
            let ty = method.ty().parameter(0);
            is_same_class(if ty.is_reference() { ty.pointee().unwrap_or(ty) } else { ty }, end)
        };
        let compare = ["operator!=", "operator=="].into_iter().find_map(|name| only_method(class, name, 1, takes_end));
        Some(Stepping { advance: only_method(class, "operator++", 0, |_| true)?, compare: compare? })
    }
}

impl<'u> Builder<'_, 'u> {
    pub(super) fn range_loop(&mut self, node: Node<'u>) {
        let Some(Loop { init: Some(range), body, .. }) = Loop::cast(node) else { return };
        let item = node.children().find(|child| matches!(child.kind(), Kind::Variable | Kind::OtherDecl));
        let written = Written { node, item, range, body };
        let mut wrappers =
            std::iter::successors(Some(range), |node| if node.kind() == Kind::Implicit { node.inner() } else { None });
        if let Some(array) = wrappers.find(|node| node.ty().length().is_some()) {
            return self.array_loop(written, array);
        }
        match item.and_then(Hidden::of) {
            Some(hidden) if hidden.has_pointers() => self.pointer_loop(written, hidden),
            Some(hidden) if let Some(stepping) = hidden.stepping() => self.iterator_loop(written, hidden, stepping),
            hidden => self.unknown_loop(written, hidden),
        }
    }

    /// An array or a braced list.
    fn array_loop(&mut self, written: Written<'u>, array: Node<'u>) {
        let (Some(length), Some(element)) = (array.ty().length(), array.ty().element()) else { return };
        let (first, count) = (self.place_of(array), self.constant(length as i64, Sort::LONG, written.node));
        self.counted_loop(written, count, |builder, item, index| {
            let scale = builder.layouts.of(element).bytes as i64;
            let step = Instruction::Element { base: first, index, scale, is_subscript: true, field_length: None };
            let address = builder.emit(step, Sort::Pointer, written.range);
            builder.take_element(item, address);
        });
    }

    fn pointer_loop(&mut self, written: Written<'u>, hidden: Hidden<'u>) {
        let (pointer, range) = (hidden.iterator.ty(), written.range);
        self.initialized_variable(hidden.range, range);
        let (first, end) = (self.value(hidden.begin.node()), self.call_end(hidden));
        // The loop ends only where the pointers are equal, so one that starts after its end goes on and on.
        let distance = self.pointer_difference(end, first, pointer, range);
        let (unsigned, most) = (self.convert(distance, Sort::SIZE, range), self.constant(MAX_ITEMS, Sort::SIZE, range));
        let count = self.emit(Instruction::Binary(BinaryOp::Min, unsigned, most), Sort::SIZE, range);
        let count = self.convert(count, Sort::LONG, range);
        self.counted_loop(written, count, |builder, item, index| {
            let address = builder.pointer_step(Operator::Add, first, index, pointer, range);
            builder.take_element(item, address);
        });
    }

    /// Any number of unknown items.
    fn unknown_loop(&mut self, written: Written<'u>, hidden: Option<Hidden<'u>>) {
        let changes_items =
            |item: &Node<'u>| item.ty().is_reference() && !item.ty().pointee().is_some_and(Type::is_const);
        match (hidden, written.item.filter(changes_items).and_then(|item| item.operands().last())) {
            // The use of one iterator tells the analysis that the items may change.
            (Some(hidden), Some(first_item)) => {
                self.start_iterator(written, hidden);
                self.expression(first_item);
            }
            _ => _ = self.place_of(written.range),
        }
        let count = self.emit(Instruction::Unsupported(UNKNOWN_RANGE), Sort::LONG, written.range);
        self.counted_loop(written, count, |builder, item, _| {
            if let Some(variable) = item.decl().filter(|_| item.kind() == Kind::Variable) {
                let value = builder.emit(Instruction::Unknown, builder.layouts.of(variable.ty()).sort, item);
                builder.bind(variable, value, written.node);
            }
        });
    }

    /// Sets a loop's item, whose initialiser reads through the hidden pointer.
    fn take_element(&mut self, item: Node<'u>, address: ValueId) {
        if let Some(iterator) = item.operands().last().and_then(variable_in) {
            self.bind(iterator, address, item);
        }
        self.statement(item);
    }

    fn counted_loop(&mut self, written: Written<'u>, count: ValueId, take: impl Fn(&mut Self, Node<'u>, ValueId)) {
        let Written { node, range, .. } = written;
        let (counter, zero) = (self.temporary(8, node), self.constant(0, Sort::LONG, node));
        self.store_bytes(counter, 8, zero, node);

        let (start, end) = (self.label(), self.label());
        self.place(start);
        let index = self.load_bytes(counter, 8, Sort::LONG, node);
        let has_more = self.emit(Instruction::Binary(BinaryOp::Less, index, count), Sort::BOOL, range);
        self.branch(has_more, end, node);
        self.iteration(written, end, |builder, item| take(builder, item, index));
        let one = self.constant(1, Sort::LONG, node);
        let following = self.emit(Instruction::Binary(BinaryOp::Add, index, one), Sort::LONG, node);
        self.store_bytes(counter, 8, following, node);
        self.jump(start);
        self.place(end);
    }

    fn iterator_loop(&mut self, written: Written<'u>, hidden: Hidden<'u>, stepping: Stepping<'u>) {
        let (Written { node, range, .. }, end_type) = (written, hidden.end.result_type());
        let iterator = self.start_iterator(written, hidden);
        let (last, last_place) = (self.call_end(hidden), self.temporary(self.layouts.of(end_type).bytes, range));
        self.store(last_place, end_type, last, false, range);

        let (start, end) = (self.label(), self.label());
        self.place(start);
        let by_reference = stepping.compare.ty().parameter(0).is_reference();
        let other = if by_reference { last_place } else { self.load(last_place, end_type, range) };
        let compared = self.call_method(stepping.compare, iterator, &[other], range);
        let mut has_more = self.convert(compared, Sort::BOOL, range);
        if stepping.compare.name() == "operator==" {
            has_more = self.emit(Instruction::Unary(UnaryOp::Not, has_more), Sort::BOOL, range);
        }
        self.branch(has_more, end, node);
        self.iteration(written, end, Self::statement);
        self.call_method(stepping.advance, iterator, &[], range);
        self.jump(start);
        self.place(end);
    }

    /// Returns the address of the hidden iterator.
    fn start_iterator(&mut self, written: Written<'u>, hidden: Hidden<'u>) -> ValueId {
        self.initialized_variable(hidden.range, written.range);
        self.initialized_variable(hidden.iterator, hidden.first);
        self.address_of(self.variables[&hidden.iterator], written.range)
    }

    /// The item and the body. An item with a destructor lives for one iteration.
    fn iteration(&mut self, written: Written<'u>, end: Label, take: impl FnOnce(&mut Self, Node<'u>)) {
        let (alive, next) = (self.to_destroy.len(), self.label());
        if let Some(item) = written.item {
            take(self, item);
        }
        if self.to_destroy.len() > alive {
            self.note_temporary(written.item.unwrap_or(written.range));
            self.to_destroy.truncate(alive);
        }
        self.loop_body(written.body, next, end);
    }

    fn call_end(&mut self, hidden: Hidden<'u>) -> ValueId {
        let node = hidden.begin.node();
        let this = self.object_address(hidden.begin.object(), hidden.end, node);
        self.call_method(hidden.end, this, &[], node)
    }

    fn call_method(&mut self, method: Decl<'u>, this: ValueId, arguments: &[ValueId], node: Node<'u>) -> ValueId {
        let call = Instruction::Call { callee: Callee::Direct(method), this: Some(this), arguments: arguments.into() };
        self.emit(call, self.layouts.of(method.result_type()).sort, node)
    }
}
