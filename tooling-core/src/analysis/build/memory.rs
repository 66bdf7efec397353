//! Loads and stores. The contents of variables, and on the host of all memory, are followed as terms. In device code,
//! an access of anything else is an event.

use super::Builder;
use crate::analysis::program::{Access, AccessKind, Action, Expr, ObjectId, ObjectKind, Term, Usage};
use crate::analysis::verdict::Assumption;
use crate::ir::{BinaryOp, SlotId, Sort};
use crate::syntax::ast::{Decl, Node};

/// An array of at most this many elements is read at an unknown index as a choice among them.
const MAX_CHOICES: u64 = 8;
/// The most nested choices of a pointer that are followed one by one.
const MAX_CHOICE_DEPTH: u32 = 6;

/// A part of an object.
#[derive(Clone, Copy)]
pub(super) struct Cell {
    pub(super) object: ObjectId,
    pub(super) offset: u32,
    pub(super) bytes: u32,
    pub(super) sort: Sort,
}

impl Cell {
    fn whole(object: ObjectId) -> Self {
        Self { object, offset: 0, bytes: u32::MAX, sort: Sort::Bytes }
    }

    pub(super) fn is_same_place(self, other: Self) -> bool {
        (self.object, self.offset, self.bytes) == (other.object, other.offset, other.bytes)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Store {
    pub(super) bytes: u64,
    pub(super) alignment: u64,
    pub(super) value: Term,
    pub(super) is_volatile: bool,
    pub(super) is_update: bool,
}

enum Target {
    At(ObjectId, u32),
    /// At an offset that is not a constant.
    Within(ObjectId),
    /// The first address if the condition holds, and else the second.
    Choice(Term, Term, Term),
    /// Memory whose contents are not followed.
    Elsewhere,
}

/// Whether a local array is a short list of pointers, as `float *buffers[2] = {a, b}` is. Its elements are followed.
fn is_choice_of_buffers(array: Decl<'_>) -> bool {
    let (ty, list) = (array.ty(), array.initializer());
    let is_listed = |length| list.is_some_and(|list| list.operands().count() as u64 == length);
    ty.element().is_some_and(|element| element.is_pointer())
        && ty.length().is_some_and(|length| length <= MAX_CHOICES && is_listed(length))
}

fn names_unit_count(node: Node<'_>) -> bool {
    node.decl().is_some_and(|decl| decl.name() == "multiProcessorCount")
}

fn names_warp_size(node: Node<'_>) -> bool {
    node.decl().is_some_and(|decl| matches!(decl.name(), "warpSize" | "warp_size" | "WarpSize" | "WARP_SIZE"))
}

impl<'u> Builder<'_, 'u> {
    pub(super) fn slot_object(&mut self, id: SlotId) -> ObjectId {
        let frame = self.program.frame(self.frame);
        if let Some(object) = frame.objects[id.index()] {
            return object;
        }
        let slot = &frame.body.slots[id.index()];
        let kind = match slot.variable {
            Some(array) if slot.is_array && self.is_device() && !is_choice_of_buffers(array) => {
                ObjectKind::LocalArray(array)
            }
            variable => ObjectKind::Local(variable),
        };
        let bytes = slot.bytes;
        let bytes = (bytes > 0).then(|| self.number(bytes as i64));
        let object = self.new_object(kind, bytes);
        self.program.frames[self.frame.index()].objects[id.index()] = Some(object);
        object
    }

    /// A library object or a lambda, as a record whose first byte holds all that is followed of it.
    pub(super) fn tagged(&mut self, tag: Term) -> Term {
        self.program.terms.with(Term::UNSET, 0, 1, tag)
    }

    /// What an object holds before the program stores anything in it.
    pub(super) fn initial(&mut self, object: ObjectId) -> Term {
        let pointer = match self.program.object(object).kind {
            _ if let Some(contents) = self.initial_contents.get(&object) => return *contents,
            ObjectKind::Local(_) | ObjectKind::LocalArray(_) => return Term::UNSET,
            ObjectKind::Behind(pointer) => pointer,
            _ => self.address(object),
        };
        self.program.terms.intern(Expr::Pointee(pointer), Sort::Bytes)
    }

    pub(super) fn contents(&mut self, object: ObjectId) -> Term {
        self.state.get(object).unwrap_or_else(|| self.initial(object))
    }

    fn size(&self, object: ObjectId) -> Option<u64> {
        self.program.terms.value(self.program.object(object).bytes?).map(|bytes| bytes as u64)
    }

    fn is_whole(&self, cell: Cell) -> bool {
        cell.offset == 0 && (cell.bytes == u32::MAX || self.size(cell.object) == Some(cell.bytes.into()))
    }

    pub(super) fn read_cell(&mut self, cell: Cell) -> Term {
        let contents = self.contents(cell.object);
        if cell.sort == Sort::Bytes && self.is_whole(cell) {
            return contents;
        }
        self.program.terms.part(contents, cell.offset, cell.bytes, cell.sort)
    }

    pub(super) fn set_cell(&mut self, cell: Cell, value: Term) {
        self.inertness.note_store(cell.object);
        let before = self.contents(cell.object);
        let after =
            if self.is_whole(cell) { value } else { self.program.terms.with(before, cell.offset, cell.bytes, value) };
        self.state.set(cell.object, Some(after));
    }

    fn write_cell(&mut self, cell: Cell, value: Term, node: Node<'u>) {
        self.set_cell(cell, value);
        if self.within.is_none() {
            return;
        }
        self.stores.push((cell, node));
        // A loop that assigns a whole record carries each of its known fields too.
        let mut record = value;
        while let Expr::With { whole, offset, bytes, value } = self.program.terms.expr(record)
            && cell.bytes != u32::MAX
        {
            let sort = self.program.terms.sort(value);
            self.stores.push((Cell { offset: cell.offset.saturating_add(offset), bytes, sort, ..cell }, node));
            record = whole;
        }
    }

    fn is_followed(&self, object: ObjectId) -> bool {
        match self.program.object(object).kind {
            ObjectKind::Local(_) => true,
            ObjectKind::Global(_) => !self.is_device() || self.initial_contents.contains_key(&object),
            _ => !self.is_device(),
        }
    }

    /// The object whose contents stand for the memory behind a pointer.
    fn followed_object(&mut self, root: Term) -> Option<ObjectId> {
        if let Some(object) = self.program.object_at(root) {
            return self.is_followed(object).then_some(object);
        }
        if self.is_device() || self.program.terms.value(root).is_some() {
            return None;
        }
        let known = self.behind.get(&root).copied();
        let object = known.unwrap_or_else(|| self.new_object(ObjectKind::Behind(root), None));
        self.behind.insert(root, object);
        Some(object)
    }

    fn target(&mut self, address: Term, depth: u32) -> Target {
        let (base, offset) = match self.program.terms.expr(address) {
            Expr::Binary(BinaryOp::Offset, base, bytes) if let Some(bytes) = self.program.terms.value(bytes) => {
                (base, bytes)
            }
            _ => (address, 0),
        };
        let is_plain = match self.program.terms.expr(base) {
            Expr::Select(test, a, b) if depth < MAX_CHOICE_DEPTH && self.may_be_followed(base) => {
                return Target::Choice(test, self.offset(a, offset), self.offset(b, offset));
            }
            Expr::Binary(..) | Expr::Carried(..) | Expr::Final(..) | Expr::Select(..) | Expr::Convert(_) => false,
            _ => true,
        };
        let root = if is_plain { Some(base) } else { self.program.root(base) };
        match (root.and_then(|root| self.followed_object(root)), u32::try_from(offset)) {
            (Some(object), Ok(offset)) if is_plain => Target::At(object, offset),
            (Some(object), _) => Target::Within(object),
            (None, _) => Target::Elsewhere,
        }
    }

    fn may_be_followed(&self, address: Term) -> bool {
        let is_followed = |root: &Term| self.program.object_at(*root).is_some_and(|object| self.is_followed(object));
        !self.is_device() || self.program.roots(address).iter().any(is_followed)
    }

    pub(super) fn is_in_followed_object(&mut self, address: Term) -> bool {
        matches!(self.target(address, 0), Target::At(..) | Target::Within(_))
    }

    /// An access of a followed variable is no event, but in device code its bounds are still an obligation.
    fn note_element(&mut self, target: &Target, address: Term, bytes: u64, node: Node<'u>) {
        if self.is_device() && self.first_own_object > 0 {
            self.note_host_memory(address, node);
        }
        let field = self.fields.get(&address).copied();
        let is_in_field =
            |(index, length): (Term, u64)| self.program.terms.value(index).is_some_and(|index| (index as u64) < length);
        let is_inside = match *target {
            Target::At(object, offset) => {
                self.size(object).is_none_or(|size| u64::from(offset) + bytes <= size) && field.is_none_or(is_in_field)
            }
            Target::Within(_) => false,
            _ => true,
        };
        if self.is_device() && !is_inside {
            let bytes = self.number(bytes as i64);
            self.note_use(address, Usage::Element { bytes, field }, node);
        }
    }

    /// An access of device code whose length need not be a constant, as that of `memset`.
    pub(super) fn touch_bytes(
        &mut self,
        address: Term,
        bytes: Term,
        kind: AccessKind,
        value: Option<Term>,
        node: Node<'u>,
    ) {
        if matches!(self.target(address, 0), Target::Elsewhere) {
            let access = Access { bytes, value, ..self.access(address, 0, kind) };
            self.record(Action::Access(Access { field: None, ..access }), node);
            return;
        }
        self.note_use(address, Usage::Element { bytes, field: None }, node);
        if kind.writes() {
            self.clobber(address, self.program.terms.value(bytes).map(|bytes| bytes as u64), value, node);
        }
    }

    /// Reads followed memory without an event.
    pub(super) fn peek(&mut self, address: Term, bytes: u64, sort: Sort) -> Option<Term> {
        let Target::At(object, offset) = self.target(address, 0) else { return None };
        let value = self.read_cell(Cell { object, offset, bytes: bytes as u32, sort });
        Some(self.on_this_path(value))
    }

    pub(super) fn access(&mut self, address: Term, bytes: u64, kind: AccessKind) -> Access {
        let (bytes, field) = (self.number(bytes as i64), self.fields.get(&address).copied());
        Access {
            address,
            bytes,
            kind,
            value: None,
            replaces: kind == AccessKind::Write,
            is_volatile: false,
            completion: None,
            alignment: 1,
            is_for_block_only: false,
            field,
        }
    }

    /// On the host, only accesses of allocated memory matter to any question.
    fn note_host_access(&mut self, address: Term, bytes: u64, kind: AccessKind, node: Node<'u>) {
        if self.is_device()
            || matches!(self.program.terms.expr(address), Expr::Address(object) if matches!(self.program.object(object).kind, ObjectKind::Local(_)))
        {
            return;
        }
        let is_allocated = |root: Term| {
            self.program
                .object_at(root)
                .is_some_and(|object| matches!(self.program.object(object).kind, ObjectKind::Allocation(..)))
        };
        if self.program.roots(address).into_iter().any(is_allocated) {
            let access = self.access(address, bytes, kind);
            self.record(Action::Access(access), node);
        }
    }

    pub(super) fn load(&mut self, address: Term, bytes: u64, sort: Sort, is_volatile: bool, node: Node<'u>) -> Term {
        self.load_as(
            address,
            Store { bytes, alignment: 1, value: Term::UNSET, is_volatile, is_update: false },
            sort,
            node,
        )
    }

    pub(super) fn load_as(&mut self, address: Term, how: Store, sort: Sort, node: Node<'u>) -> Term {
        self.note_host_access(address, how.bytes, AccessKind::Read, node);
        let value = self.load_within(address, how, sort, 0, node);
        let value = self.on_this_path(value);
        // Programs keep the device's warp size in their own records, and no caller is free to choose it.
        if sort.is_integer() && self.program.terms.is_input(value) && names_warp_size(node) {
            self.take_for_granted(Assumption::IsWarpSize(node.name()));
            return self.program.terms.constant(self.program.unit.limits().warp_size as i64, sort);
        }
        if sort.is_integer() && self.program.terms.is_input(value) && names_unit_count(node) {
            self.program.unit_counts.insert(value);
        }
        if !self.is_device() && self.program.terms.is_input(value) && self.is_in_own_table(address) {
            self.program.own_elements.insert(value);
        }
        self.named(value, node)
    }

    fn is_in_own_table(&self, address: Term) -> bool {
        let object = self.program.root(address).and_then(|root| self.program.object_at(root));
        object.is_some_and(|object| match self.program.object(object).kind {
            ObjectKind::Local(variable) => variable.is_some_and(|variable| variable.ty().element().is_some()),
            ObjectKind::Vector { handle, .. } => !self.program.terms.is_given(handle),
            _ => false,
        })
    }

    fn load_within(&mut self, address: Term, how: Store, sort: Sort, depth: u32, node: Node<'u>) -> Term {
        let target = self.target(address, depth);
        self.note_element(&target, address, how.bytes, node);
        match target {
            Target::At(object, offset) => self.read_cell(Cell { object, offset, bytes: how.bytes as u32, sort }),
            Target::Within(object) => self.load_at_unknown_offset(object, address, how.bytes, sort),
            Target::Choice(test, a, b) => {
                let opposite = self.program.terms.not(test);
                let a = self.under(test, |builder| builder.load_within(a, how, sort, depth + 1, node));
                let b = self.under(opposite, |builder| builder.load_within(b, how, sort, depth + 1, node));
                self.program.terms.select(test, a, b)
            }
            Target::Elsewhere if self.is_device() => {
                let access = Access {
                    is_volatile: how.is_volatile,
                    alignment: how.alignment,
                    ..self.access(address, how.bytes, AccessKind::Read)
                };
                let loaded = self.outcome(Action::Access(access), sort, node);
                if sort == Sort::Pointer {
                    self.note_uploaded(address, loaded);
                }
                loaded
            }
            Target::Elsewhere => self.unknown(sort, node),
        }
    }

    fn load_at_unknown_offset(&mut self, object: ObjectId, address: Term, bytes: u64, sort: Sort) -> Term {
        let contents = self.contents(object);
        let count = self
            .size(object)
            .and_then(|size| size.checked_div(bytes))
            .filter(|count| (1..=MAX_CHOICES).contains(count));
        let is_known = matches!(self.program.terms.expr(contents), Expr::With { .. });
        let (Some(count), true) = (count, is_known && sort != Sort::Float && sort != Sort::Bytes) else {
            return self.program.terms.opaque(0, &[contents, address], sort);
        };
        let start = self.address(object);
        let mut chosen = self.read_cell(Cell { object, offset: 0, bytes: bytes as u32, sort });
        for offset in (1..count).map(|index| index * bytes) {
            let element = self.read_cell(Cell { object, offset: offset as u32, bytes: bytes as u32, sort });
            let element_address = self.offset(start, offset as i64);
            let is_chosen = self.program.terms.binary(BinaryOp::Equal, address, element_address);
            chosen = self.program.terms.select(is_chosen, element, chosen);
        }
        chosen
    }

    pub(super) fn store(&mut self, address: Term, store: Store, node: Node<'u>) {
        self.note_host_access(address, store.bytes, AccessKind::Write, node);
        self.store_within(address, store, Term::TRUE, 0, node);
    }

    pub(super) fn store_value(&mut self, address: Term, bytes: u64, value: Term, node: Node<'u>) {
        self.store(address, Store { bytes, alignment: 1, value, is_volatile: false, is_update: false }, node);
    }

    /// Stores where a condition holds.
    fn store_within(&mut self, address: Term, store: Store, condition: Term, depth: u32, node: Node<'u>) {
        let target = self.target(address, depth);
        self.under(condition, |builder| builder.note_element(&target, address, store.bytes, node));
        self.note_stored(if let Target::At(object, _) = target { Some(object) } else { None }, store.value);
        if let Target::At(object, _) | Target::Within(object) = target {
            self.forget_aliases(object, self.program.terms.sort(store.value), node);
        }
        match target {
            Target::At(object, offset) => {
                let cell =
                    Cell { object, offset, bytes: store.bytes as u32, sort: self.program.terms.sort(store.value) };
                let old = if condition == Term::TRUE { store.value } else { self.read_cell(cell) };
                let value = self.program.terms.select(condition, store.value, old);
                self.write_cell(cell, value, node);
            }
            Target::Within(object) => self.spoil(object, &[store.value, address], node),
            Target::Choice(test, a, b) => {
                let opposite = self.program.terms.not(test);
                for (test, address) in [(test, a), (opposite, b)] {
                    let condition = self.program.terms.and(condition, test);
                    self.store_within(address, store, condition, depth + 1, node);
                }
            }
            Target::Elsewhere if self.is_device() => {
                let kind = if store.is_update { AccessKind::Update } else { AccessKind::Write };
                let access = Access {
                    value: Some(store.value),
                    is_volatile: store.is_volatile,
                    alignment: store.alignment,
                    ..self.access(address, store.bytes, kind)
                };
                let changes = if store.is_update { self.changes_value(store.value) } else { Term::TRUE };
                let condition = self.program.terms.and(condition, changes);
                self.under(condition, |builder| builder.record(Action::Access(access), node));
            }
            Target::Elsewhere => {}
        }
    }

    /// When an update stores anything new. `x += test ? y : 0` does only where the test holds, and elsewhere its read is
    /// all that other threads can tell.
    fn changes_value(&mut self, updated: Term) -> Term {
        let terms = &mut self.program.terms;
        let Expr::Binary(BinaryOp::Add | BinaryOp::Or | BinaryOp::Xor, a, b) = terms.expr(updated) else {
            return Term::TRUE;
        };
        let added = match [a, b].map(|operand| terms.expr(operand)) {
            [Expr::Outcome(_), added] | [added, Expr::Outcome(_)] => added,
            _ => return Term::TRUE,
        };
        match added {
            Expr::Select(test, _, idle) if terms.value(idle) == Some(0) => test,
            Expr::Select(test, idle, _) if terms.value(idle) == Some(0) => terms.not(test),
            _ => Term::TRUE,
        }
    }

    /// Makes all of an object unknown.
    fn spoil(&mut self, object: ObjectId, causes: &[Term], node: Node<'u>) {
        let unknown = self.unknown(Sort::Bytes, node);
        let contents = if self.is_device() {
            self.program.terms.opaque(0, &[causes, &[unknown]].concat(), Sort::Bytes)
        } else {
            unknown
        };
        self.replace_contents(object, contents, node);
    }

    pub(super) fn replace_contents(&mut self, object: ObjectId, contents: Term, node: Node<'u>) {
        self.write_cell(Cell::whole(object), contents, node);
    }

    /// Code that is not followed may write through a pointer. `bytes` limits that to one object or field.
    pub(super) fn clobber(&mut self, address: Term, bytes: Option<u64>, value: Option<Term>, node: Node<'u>) {
        let target = self.target(address, 0);
        self.note_element(&target, address, bytes.unwrap_or(1), node);
        match (target, bytes) {
            (Target::At(object, offset), Some(bytes @ 1..)) => {
                let value = value.unwrap_or_else(|| self.unknown(Sort::Bytes, node));
                self.write_cell(Cell { object, offset, bytes: bytes as u32, sort: Sort::Bytes }, value, node);
            }
            (Target::At(object, _) | Target::Within(object), _) => self.spoil(object, &[], node),
            (Target::Choice(_, a, b), _) => {
                [a, b].into_iter().for_each(|address| self.clobber(address, bytes, value, node))
            }
            (Target::Elsewhere, Some(bytes @ 1..)) if self.is_device() && value.is_some() => {
                let access = Access { value, ..self.access(address, bytes, AccessKind::Write) };
                self.record(Action::Access(access), node);
            }
            (Target::Elsewhere, _) if self.is_device() => self.escape(address, true, node),
            (Target::Elsewhere, _) => {}
        }
    }
}
