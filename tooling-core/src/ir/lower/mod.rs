//! From the syntax tree of a function to its [`Body`].

mod bit_fields;
mod calls;
mod classes;
mod expressions;
mod implicit;
mod initializers;
mod layouts;
mod names;
mod owners;
mod ranges;
mod statements;

pub(crate) use layouts::Layouts;

use super::{Block, BlockId, Body, Exit, Instruction, Reference, Slot, SlotId, Sort, Value, ValueId};
use crate::syntax::ast::{Decl, Kind, Node, Type};
use rustc_hash::FxHashMap;

/// What an expression gives.
#[derive(Clone, Copy)]
enum Lowered {
    /// The address of an object, which has not been read.
    Place(ValueId),
    Value(ValueId),
    /// An assignment: the place, and the value that it now holds.
    Assigned {
        place: ValueId,
        value: ValueId,
    },
}

/// A block that is jumped to, and that may not have been placed yet.
#[derive(Clone, Copy)]
struct Label(usize);

/// Where `break` or `continue` goes.
#[derive(Clone, Copy)]
struct Destination {
    label: Label,
    /// How many of the objects with destructors stay alive there.
    alive: usize,
}

struct Builder<'b, 'u> {
    layouts: &'b Layouts<'u>,
    /// The class of `this`.
    class: Option<Decl<'u>>,
    body: Body<'u>,
    /// The block of each label. Until the end, the exits of blocks name labels.
    labels: Vec<Option<BlockId>>,
    block_start: u32,
    variables: FxHashMap<Decl<'u>, SlotId>,
    named_labels: FxHashMap<String, Label>,
    cases: FxHashMap<Node<'u>, Label>,
    on_break: Option<Destination>,
    on_continue: Option<Destination>,
    on_return: Label,
    /// The slot of the result, and the type that the function returns.
    result: Option<(SlotId, Type<'u>)>,
    /// The objects in scope that have a destructor, with it.
    to_destroy: Vec<(SlotId, Decl<'u>)>,
    /// The address, the destructor and the making of each temporary that frees memory when its statement ends.
    temporary_owners: Vec<(ValueId, Decl<'u>, Node<'u>)>,
}

impl<'u> Body<'u> {
    /// Lowers the definition of a function that is not a template.
    pub(crate) fn of_function(definition: Node<'u>, layouts: &Layouts<'u>) -> Option<Self> {
        let (function, statements) = (definition.decl()?, definition.body()?);
        let mut builder = Builder::new(layouts);
        builder.class = function.scopes().find(|scope| scope.ty().is_record() && !scope.is_lambda());
        for (index, parameter) in function.parameters().enumerate() {
            let sort = layouts.of(parameter.ty()).parameter_sort();
            let value = builder.emit(Instruction::Parameter(index), sort, definition);
            builder.bind(parameter, value, definition);
        }
        builder.start_result(function.result_type(), definition);
        builder.initialize_members(definition);
        builder.statement(statements);
        Some(builder.finish(definition))
    }

    /// Lowers the initialiser of a constant, as a function that returns it.
    pub(crate) fn of_constant(variable: Decl<'u>, layouts: &Layouts<'u>) -> Option<Self> {
        let initializer = variable.initializer()?;
        let mut builder = Builder::new(layouts);
        builder.start_result(variable.ty(), initializer);
        builder.set_result(initializer);
        Some(builder.finish(initializer))
    }
}

impl<'b, 'u> Builder<'b, 'u> {
    fn new(layouts: &'b Layouts<'u>) -> Self {
        Self {
            layouts,
            class: None,
            body: Body { values: Vec::new(), blocks: Vec::new(), slots: Vec::new(), result: None, unsupported: None },
            labels: vec![None],
            block_start: 0,
            variables: FxHashMap::default(),
            named_labels: FxHashMap::default(),
            cases: FxHashMap::default(),
            on_break: None,
            on_continue: None,
            on_return: Label(0),
            result: None,
            to_destroy: Vec::new(),
            temporary_owners: Vec::new(),
        }
    }

    fn start_result(&mut self, ty: Type<'u>, node: Node<'u>) {
        if !ty.is_void() {
            let slot = self.new_slot(None, self.layouts.of(ty).bytes);
            self.emit(Instruction::Declare(slot), Sort::Bytes, node);
            self.result = Some((slot, ty));
        }
    }

    fn set_result(&mut self, value: Node<'u>) {
        match self.result {
            Some((slot, ty)) => {
                let address = self.address_of(slot, value);
                self.initialize(address, ty, value);
            }
            None => _ = self.expression(value),
        }
    }

    fn finish(mut self, node: Node<'u>) -> Body<'u> {
        self.place(self.on_return);
        if let Some((slot, ty)) = self.result {
            let address = self.address_of(slot, node);
            self.body.result = Some(self.load(address, ty, node));
        }
        self.end_block(Exit::Return);
        let exit = BlockId::new(self.body.blocks.len() - 1);
        let resolve = |label: &mut BlockId| *label = self.labels[label.index()].unwrap_or(exit);
        for block in &mut self.body.blocks {
            match &mut block.exit {
                Exit::Jump(target) => resolve(target),
                Exit::Branch { then, otherwise, .. } => [then, otherwise].into_iter().for_each(resolve),
                Exit::Abort(_) | Exit::Return => {}
            }
        }
        super::loops::mark(&mut self.body);
        super::promote::promote(&mut self.body);
        self.body
    }

    fn emit(&mut self, instruction: Instruction<'u>, sort: Sort, node: Node<'u>) -> ValueId {
        self.body.values.push(Value { instruction, sort, node });
        ValueId::new(self.body.values.len() - 1)
    }

    fn constant(&mut self, value: i64, sort: Sort, node: Node<'u>) -> ValueId {
        self.emit(Instruction::Constant(sort.wrap(value)), sort, node)
    }

    fn sort_of(&self, value: ValueId) -> Sort {
        self.body.value(value).sort
    }

    fn convert(&mut self, value: ValueId, sort: Sort, node: Node<'u>) -> ValueId {
        if self.sort_of(value) == sort { value } else { self.emit(Instruction::Convert(value), sort, node) }
    }

    fn new_slot(&mut self, variable: Option<Decl<'u>>, bytes: u64) -> SlotId {
        let is_array =
            variable.is_some_and(|variable| self.layouts.of(variable.ty()).is_array && !variable.is_parameter());
        self.body.slots.push(Slot { variable, bytes, is_array, is_captured: false });
        let slot = SlotId::new(self.body.slots.len() - 1);
        self.variables.extend(variable.map(|variable| (variable, slot)));
        slot
    }

    fn address_of(&mut self, slot: SlotId, node: Node<'u>) -> ValueId {
        self.emit(Instruction::Slot(slot), Sort::Pointer, node)
    }

    /// The address of a new temporary, which has no value yet.
    fn temporary(&mut self, bytes: u64, node: Node<'u>) -> ValueId {
        let slot = self.new_slot(None, bytes);
        self.emit(Instruction::Declare(slot), Sort::Bytes, node);
        self.address_of(slot, node)
    }

    /// Gives a variable a slot that holds a value.
    fn bind(&mut self, variable: Decl<'u>, value: ValueId, node: Node<'u>) {
        let bytes = if self.sort_of(value) == Sort::Pointer {
            layouts::POINTER_BYTES
        } else {
            self.layouts.of(variable.ty()).bytes
        };
        let slot = self.new_slot(Some(variable), bytes);
        let address = self.address_of(slot, node);
        self.store_bytes(address, bytes, value, node);
    }

    fn load(&mut self, address: ValueId, ty: Type<'u>, node: Node<'u>) -> ValueId {
        let layout = self.layouts.of(ty);
        if layout.sort == Sort::Bytes && self.layouts.is_empty(ty) {
            return self.constant(0, Sort::Bytes, node);
        }
        let source = Reference {
            address,
            bytes: layout.bytes,
            alignment: self.alignment(ty, node),
            is_volatile: layout.is_volatile,
        };
        self.emit(Instruction::Load(source), layout.sort, node)
    }

    /// A field of a packed struct has less alignment than its type.
    fn alignment(&self, ty: Type<'u>, node: Node<'u>) -> u64 {
        let mut parts = std::iter::successors(Some(node), |part| match part.kind() {
            Kind::Member | Kind::Subscript => part.operands().next().map(Node::bare),
            _ => None,
        });
        let own = self.layouts.of(ty).alignment;
        let class = parts
            .find(|part| part.kind() == Kind::Member)
            .and_then(|field| field.decl()?.parent())
            .filter(|class| own > 1 && class.ty().is_record());
        class
            .filter(|_| {
                node.kind() == Kind::Member || node.operands().next().is_some_and(|array| array.bare().ty().is_array())
            })
            .map_or(own, |class| own.min(self.layouts.of(class.ty()).alignment))
    }

    fn load_bytes(&mut self, address: ValueId, bytes: u64, sort: Sort, node: Node<'u>) -> ValueId {
        self.emit(Instruction::Load(Reference { address, bytes, alignment: 1, is_volatile: false }), sort, node)
    }

    fn store(&mut self, address: ValueId, ty: Type<'u>, value: ValueId, is_update: bool, node: Node<'u>) {
        let layout = self.layouts.of(ty);
        if layout.sort == Sort::Bytes && self.layouts.is_empty(ty) {
            return;
        }
        let target = Reference {
            address,
            bytes: layout.bytes,
            alignment: self.alignment(ty, node),
            is_volatile: layout.is_volatile,
        };
        self.emit(Instruction::Store { target, value, is_update }, Sort::Bytes, node);
    }

    fn store_bytes(&mut self, address: ValueId, bytes: u64, value: ValueId, node: Node<'u>) {
        let target = Reference { address, bytes, alignment: 1, is_volatile: false };
        self.emit(Instruction::Store { target, value, is_update: false }, Sort::Bytes, node);
    }

    fn field(&mut self, base: ValueId, offset: u64, node: Node<'u>) -> ValueId {
        self.emit(Instruction::Field { base, offset }, Sort::Pointer, node)
    }

    fn label(&mut self) -> Label {
        self.labels.push(None);
        Label(self.labels.len() - 1)
    }

    fn end_block(&mut self, exit: Exit<'u>) {
        let end = self.body.values.len() as u32;
        let values = std::mem::replace(&mut self.block_start, end)..end;
        self.body.blocks.push(Block { values, exit, loop_end: None });
    }

    fn jump(&mut self, label: Label) {
        self.end_block(Exit::Jump(BlockId::new(label.0)));
    }

    /// Starts the label's block here. The code before falls into it.
    fn place(&mut self, label: Label) {
        self.jump(label);
        self.labels[label.0] = Some(BlockId::new(self.body.blocks.len()));
    }

    /// Goes on here if the condition holds, and else at `otherwise`.
    fn branch(&mut self, condition: ValueId, otherwise: Label, statement: Node<'u>) {
        let then = self.label();
        let [then_id, otherwise] = [then, otherwise].map(|label| BlockId::new(label.0));
        self.end_block(Exit::Branch { condition, then: then_id, otherwise, statement });
        self.labels[then.0] = Some(BlockId::new(self.body.blocks.len()));
    }
}
