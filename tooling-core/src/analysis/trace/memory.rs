//! The values of a run's variables, and loads and stores through them.

use super::terms::{Op, Source, Term, ZERO};
use super::{Access, AccessKind, Event, Run};
use crate::syntax::ast::{Decl, Node, Type};
use crate::syntax::gpu::{Builtin, ThreadIndex};
use rustc_hash::FxHashSet;

pub(super) type Cell = usize;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Place<'u> {
    Local(Cell),
    /// Some element of a local array, whose cell holds what any element depends on.
    Element(Cell),
    Shared(Decl<'u>, Term),
    /// Other memory, with what its address depends on.
    Memory(Term),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Value<'u> {
    /// An integer, or for other types just what the value depends on.
    Scalar(Term),
    Pointer(Place<'u>),
    /// An object whose fields are those of a cell.
    Record(Cell),
    Vector(Builtin),
    Function(Decl<'u>),
}

struct Slot<'u> {
    value: Value<'u>,
    /// The number of open loops that the value is current for.
    depth: usize,
    is_const: bool,
    fields: Vec<(Decl<'u>, Cell)>,
}

#[derive(Default)]
pub(super) struct Cells<'u> {
    slots: Vec<Slot<'u>>,
    /// Each write with the value before it, so that a branch can be undone.
    log: Vec<(Cell, Value<'u>)>,
}

/// A point to undo writes to.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    writes: usize,
    cells: usize,
}

impl<'u> Cells<'u> {
    pub(super) fn mark(&self) -> Mark {
        Mark { writes: self.log.len(), cells: self.slots.len() }
    }

    /// Undoes the writes since `mark`, and returns the last value of each cell that was written.
    pub(super) fn undo(&mut self, mark: Mark) -> Vec<(Cell, Value<'u>)> {
        let mut seen = FxHashSet::default();
        let mut written = Vec::new();
        for (cell, before) in self.log.drain(mark.writes..).rev() {
            let last = std::mem::replace(&mut self.slots[cell].value, before);
            // A cell for a field is made at its first use, so a new one may belong to an old object.
            if (cell < mark.cells || !self.slots[cell].is_const) && seen.insert(cell) {
                written.push((cell, last));
            }
        }
        written
    }

    pub(super) fn current(&self, cell: Cell) -> Value<'u> {
        self.slots[cell].value
    }

    /// Takes a cell out of the innermost loop, back to the value that it had before.
    pub(super) fn leave_loop(&mut self, cell: Cell, before: Value<'u>) {
        self.slots[cell].value = before;
        self.slots[cell].depth -= 1;
    }
}

impl<'u> Value<'u> {
    /// The term of a value that a loop or a branch can change, and the value with another term in its place.
    pub(super) fn term(self) -> Option<Term> {
        match self {
            Self::Scalar(term) | Self::Pointer(Place::Shared(_, term) | Place::Memory(term)) => Some(term),
            _ => None,
        }
    }

    pub(super) fn with_term(self, term: Term) -> Self {
        match self {
            Self::Scalar(_) => Self::Scalar(term),
            Self::Pointer(Place::Shared(object, _)) => Self::Pointer(Place::Shared(object, term)),
            Self::Pointer(Place::Memory(_)) => Self::Pointer(Place::Memory(term)),
            other => other,
        }
    }

    pub(super) fn is_like(self, other: Self) -> bool {
        self.with_term(ZERO) == other.with_term(ZERO)
    }
}

impl<'u> Run<'u> {
    pub(super) fn new_cell(&mut self, value: Value<'u>, is_const: bool) -> Cell {
        self.cells.slots.push(Slot {
            value: Value::Scalar(ZERO),
            depth: self.open_loops.len(),
            is_const,
            fields: Vec::new(),
        });
        let cell = self.cells.slots.len() - 1;
        let mark = self.cells.log.len();
        self.write(cell, value);
        self.cells.log.truncate(mark);
        cell
    }

    /// The value of a cell. Its first use in a loop makes it a variable of that loop, in case the loop changes it.
    pub(super) fn read(&mut self, cell: Cell) -> Value<'u> {
        let Slot { mut value, depth, is_const, .. } = self.cells.slots[cell];
        if !is_const && depth < self.open_loops.len() {
            for depth in depth..self.open_loops.len() {
                let before = value;
                value = value.term().map_or(value, |first| value.with_term(self.trace.terms.carry(depth, first)));
                self.open_loops[depth].carried.push((cell, before, value));
            }
            (self.cells.slots[cell].value, self.cells.slots[cell].depth) = (value, self.open_loops.len());
        }
        value
    }

    pub(super) fn set(&mut self, cell: Cell, value: Value<'u>) {
        let before = self.read(cell);
        self.cells.log.push((cell, before));
        self.cells.slots[cell].value = value;
    }

    /// Sets a cell and its fields.
    fn write(&mut self, cell: Cell, value: Value<'u>) {
        let Value::Record(source) = value else {
            self.set(cell, value);
            for (field, inner) in self.cells.slots[cell].fields.clone() {
                let part = self.part_of(value, field);
                self.write(inner, part);
            }
            return;
        };
        if source != cell && self.step() {
            let (whole, fields) = (self.read(source), self.cells.slots[source].fields.clone());
            self.write(cell, whole);
            for (field, inner) in fields {
                let target = self.field_cell(cell, field);
                self.write(target, Value::Record(inner));
            }
        }
    }

    /// A field of an object whose fields are not known one by one.
    fn part_of(&mut self, whole: Value<'u>, field: Decl<'u>) -> Value<'u> {
        if let (Value::Vector(builtin), Some(axis)) =
            (whole, ["x", "y", "z"].iter().position(|name| *name == field.name()))
        {
            return Value::Scalar(self.thread_index(ThreadIndex { builtin, axis }));
        }
        let from = self.dependence(whole);
        self.unknown(field.ty(), Source::Derived, from)
    }

    fn field_cell(&mut self, cell: Cell, field: Decl<'u>) -> Cell {
        if let Some(&(_, inner)) = self.cells.slots[cell].fields.iter().find(|(known, _)| *known == field) {
            return inner;
        }
        let Slot { value, depth, is_const, .. } = self.cells.slots[cell];
        let value = self.part_of(value, field);
        self.cells.slots.push(Slot { value, depth, is_const, fields: Vec::new() });
        let inner = self.cells.slots.len() - 1;
        // A field that first shows up inside a loop leaves that loop with its object.
        for open in &mut self.open_loops[..depth] {
            if open.carried.iter().any(|(carried, ..)| *carried == cell) {
                open.carried.push((inner, value, value));
            }
        }
        self.cells.slots[cell].fields.push((field, inner));
        inner
    }

    pub(super) fn field(&mut self, object: Place<'u>, field: Decl<'u>) -> Place<'u> {
        match object {
            Place::Local(cell) => Place::Local(self.field_cell(cell, field)),
            Place::Shared(variable, offset) => {
                let bytes = match field.cursor().field_offset_in_bits() {
                    Some(bits) => self.terms().constant(bits / 8),
                    None => self.terms().unknown(Source::Untracked, ZERO),
                };
                Place::Shared(variable, self.terms().binary(Op::Add, offset, bytes))
            }
            other => other,
        }
    }

    /// A value of which only its type and what it depends on are known.
    pub(super) fn unknown(&mut self, ty: Type<'u>, source: Source, from: Term) -> Value<'u> {
        let is_exact = ty.is_integer()
            || matches!(source, Source::Untracked | Source::Shared | Source::Exchange)
            || source == Source::Input && !self.trace.terms.traits(from).data;
        let term = if is_exact { self.terms().unknown(source, from) } else { from };
        if ty.is_pointer() { Value::Pointer(Place::Memory(term)) } else { Value::Scalar(term) }
    }

    /// A term that depends on all that a value does.
    pub(super) fn dependence(&mut self, value: Value<'u>) -> Term {
        match value {
            Value::Vector(builtin) => self.thread_index(ThreadIndex { builtin, axis: 0 }),
            Value::Record(cell) if self.step() => {
                let own = self.read(cell);
                let own = self.dependence(own);
                self.cells.slots[cell]
                    .fields
                    .clone()
                    .into_iter()
                    .fold(own, |all, (_, inner)| self.join(all, Value::Record(inner)))
            }
            other => other.term().unwrap_or(ZERO),
        }
    }

    pub(super) fn join(&mut self, term: Term, value: Value<'u>) -> Term {
        let other = self.dependence(value);
        self.terms().binary(Op::Join, term, other)
    }

    /// Whether shared memory can be reached through a value.
    pub(super) fn holds_shared(&self, value: Value<'u>, depth: usize) -> bool {
        match value {
            Value::Pointer(Place::Shared(..)) => true,
            Value::Record(cell) | Value::Pointer(Place::Local(cell)) if depth > 0 => {
                let slot = &self.cells.slots[cell];
                self.holds_shared(slot.value, depth - 1)
                    || slot.fields.iter().any(|(_, inner)| self.holds_shared(Value::Record(*inner), depth - 1))
            }
            _ => false,
        }
    }

    /// One of two values, by a condition.
    pub(super) fn choose(&mut self, condition: Term, a: Value<'u>, b: Value<'u>) -> Value<'u> {
        match (a.term(), b.term()) {
            _ if a == b => a,
            (Some(x), Some(y)) if a.is_like(b) => a.with_term(self.terms().select(condition, x, y)),
            // A pointer that is only sometimes into shared memory is not followed.
            _ => {
                let both = self.join(condition, a);
                let both = self.join(both, b);
                Value::Scalar(self.terms().unknown(Source::Derived, both))
            }
        }
    }

    pub(super) fn access(&mut self, node: Node<'u>, ty: Type<'u>, place: Place<'u>, kind: AccessKind, value: Term) {
        let Place::Shared(object, offset) = place else { return };
        let Some(size) = ty.size() else { return };
        if let Some(event) = self.event(Event::Access(self.trace.accesses.len())) {
            self.trace.accesses.push(Access {
                site: self.site(node),
                object,
                offset,
                size,
                kind,
                is_volatile: ty.is_volatile(),
                value,
                event,
            });
        }
    }

    /// The value at a place that `node` names. An array gives a pointer to itself.
    pub(super) fn load(&mut self, node: Node<'u>, place: Place<'u>) -> Value<'u> {
        let ty = node.ty();
        match place {
            Place::Local(cell) if ty.is_array() => Value::Pointer(Place::Element(cell)),
            _ if ty.is_array() => Value::Pointer(place),
            Place::Local(cell) if ty.is_record() => Value::Record(cell),
            Place::Local(cell) => self.read(cell),
            Place::Element(cell) => {
                let from = self.dependence(Value::Record(cell));
                self.unknown(ty, Source::Derived, from)
            }
            Place::Shared(_, address) | Place::Memory(address) => {
                self.access(node, ty, place, AccessKind::Read, ZERO);
                self.unknown(
                    ty,
                    if matches!(place, Place::Shared(..)) { Source::Shared } else { Source::Input },
                    address,
                )
            }
        }
    }

    pub(super) fn store(&mut self, node: Node<'u>, place: Place<'u>, value: Value<'u>, kind: AccessKind) {
        match place {
            Place::Shared(..) => {
                let stored = self.dependence(value);
                self.access(node, node.ty(), place, kind, stored);
            }
            _ => self.assign(place, value),
        }
    }

    /// Sets a local place.
    pub(super) fn assign(&mut self, place: Place<'u>, value: Value<'u>) {
        match place {
            Place::Local(cell) => self.write(cell, value),
            Place::Element(cell) => {
                let before = self.dependence(Value::Record(cell));
                let after = self.join(before, value);
                if after != before {
                    self.set(cell, Value::Scalar(after));
                }
            }
            Place::Shared(..) | Place::Memory(_) => {}
        }
    }
}
