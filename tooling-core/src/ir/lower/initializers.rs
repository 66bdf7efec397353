//! Variables and what initialises them: values, constructors, braces, and a constructor's member initialisers.

use super::Builder;
use super::classes::is_same_class;
use super::owners::destructor_of_variable;
use crate::ir::{Instruction, Sort, ValueId};
use crate::syntax::ast::{Call, Decl, Kind, Node, Type};
use crate::syntax::gpu::MemorySpace;
use std::iter::Peekable;

/// The elements of a longer list, which is a table of data, are left unknown.
const MAX_LIST_LENGTH: usize = 64;

fn names_something(node: Node<'_>) -> bool {
    matches!(node.kind(), Kind::DeclRef | Kind::Member | Kind::This)
}

impl<'u> Builder<'_, 'u> {
    pub(super) fn variable(&mut self, node: Node<'u>) {
        let Some(variable) = node.decl() else { return };
        if variable.memory_space() == MemorySpace::Shared || self.layouts.constant(variable).is_some() {
            return;
        }
        match variable.initializer() {
            // A static variable keeps what earlier calls left in it.
            Some(initializer) if variable.is_global() && !variable.ty().is_const() => _ = self.expression(initializer),
            Some(initializer) => self.initialized_variable(variable, initializer),
            None if variable.is_global() => {}
            None => {
                let slot = self.new_slot(Some(variable), self.layouts.of(variable.ty()).bytes);
                self.emit(Instruction::Declare(slot), Sort::Bytes, node);
            }
        }
    }

    pub(super) fn initialized_variable(&mut self, variable: Decl<'u>, initializer: Node<'u>) {
        let (ty, layout) = (variable.ty(), self.layouts.of(variable.ty()));
        let slot = self.new_slot(Some(variable), layout.bytes);
        if layout.sort == Sort::Bytes {
            self.emit(Instruction::Declare(slot), Sort::Bytes, initializer);
            let destructor = self.layouts.destructor(ty).or_else(|| destructor_of_variable(variable));
            self.to_destroy.extend(destructor.map(|destructor| (slot, destructor)));
        }
        let address = self.address_of(slot, initializer);
        self.initialize(address, ty, initializer);
    }

    /// `auto [a, b] = value`. Each name is a reference to a field or to an element of the user's tuple, or else unknown.
    pub(super) fn structured_binding(&mut self, node: Node<'u>) {
        let Some(source) = node.operands().last() else { return };
        let object = self.place_of(source);
        let names: Vec<_> = node.children().filter(|child| child.kind() == Kind::OtherDecl).collect();
        let (fields, types) = (source.ty().fields(), names.iter().map(|name| name.ty()).collect::<Vec<_>>());
        let elements = self.layouts.tuple_offsets(source.ty(), &types);
        for (index, name) in names.iter().enumerate() {
            let offset = match &elements {
                Some(offsets) => Some(offsets[index]),
                None if fields.len() == names.len() => self.layouts.offset(fields[index]),
                None => None,
            };
            let address = match offset {
                Some(offset) => self.field(object, offset, *name),
                None => self.emit(Instruction::Unknown, Sort::Pointer, *name),
            };
            name.decl().into_iter().for_each(|decl| self.bind(decl, address, *name));
        }
    }

    /// Gives the object at `address` its first value.
    pub(super) fn initialize(&mut self, address: ValueId, ty: Type<'u>, initializer: Node<'u>) {
        let layout = self.layouts.of(ty);
        if layout.sort == Sort::Bytes {
            self.note_object(ty, initializer);
        }
        let inner = if layout.sort == Sort::Bytes { initializer.uncast() } else { initializer };
        let construction = Call::cast(inner).filter(|call| call.is_construction() && self.copied_by(*call).is_none());
        let value = match construction {
            _ if layout.is_reference => self.place_of(initializer),
            // The elements of an array are constructed in a loop that libclang does not show.
            Some(_) if layout.is_array => return,
            Some(construction) => return self.construct(address, construction),
            None if inner.kind() == Kind::InitList => return self.initialize_from_list(address, ty, inner),
            None if layout.is_array => self.emit(Instruction::Unknown, Sort::Bytes, initializer),
            None => self.value(initializer),
        };
        let value = if layout.sort == Sort::Bytes { value } else { self.convert(value, layout.sort, initializer) };
        self.store(address, ty, value, false, initializer);
    }

    fn initialize_from_list(&mut self, address: ValueId, ty: Type<'u>, list: Node<'u>) {
        let layout = self.layouts.of(ty);
        if let Some(only) =
            list.operands().next().filter(|first| layout.sort != Sort::Bytes || is_same_class(first.ty(), ty))
        {
            return self.initialize(address, ty, only);
        }
        let is_table = list.operands().nth(MAX_LIST_LENGTH).is_some();
        // A vector of the compiler's has no fields.
        let is_filled = !is_table && (ty.is_array() || ty.is_record() || list.operands().next().is_none());
        let background =
            self.emit(if is_filled { Instruction::Constant(0) } else { Instruction::Unknown }, layout.sort, list);
        self.store(address, ty, background, false, list);
        let mut items = list.operands().peekable();
        if is_filled {
            self.fill(address, ty, &mut items, list);
        }
        // What is not stored is still computed.
        items.filter(|item| item.descendants().any(names_something)).for_each(|item| _ = self.value(item));
    }

    /// Takes initialisers for the parts of an array or a record. libclang shows them as written, braces left out or not.
    fn fill(
        &mut self,
        address: ValueId,
        ty: Type<'u>,
        items: &mut Peekable<impl Iterator<Item = Node<'u>>>,
        list: Node<'u>,
    ) {
        if let (Some(element), Some(length)) = (ty.element(), ty.length()) {
            for index in 0..length {
                if items.peek().is_none() {
                    break;
                }
                let part = self.field(address, index * self.layouts.of(element).bytes, list);
                self.fill_part(part, element, items, list);
            }
            return;
        }
        for &(base, offset) in self.layouts.bases(ty).unwrap_or_default().iter() {
            let part = self.field(address, offset, list);
            if items.peek().is_some() {
                self.fill_part(part, base, items, list);
            }
        }
        for field in ty.fields() {
            let designator =
                items.peek().and_then(|item| item.children().next()).filter(|first| first.kind() == Kind::FieldRef);
            let Some(offset) = self.layouts.offset(field) else {
                // A bit-field with no name is padding, and takes no item.
                let is_next = !field.name().is_empty() && designator.is_none_or(|named| named.name() == field.name());
                let item = items.next_if(|_| is_next);
                self.initialize_bits(
                    address,
                    field,
                    if designator.is_some() { item.and_then(|item| item.operands().last()) } else { item },
                );
                continue;
            };
            let part = self.field(address, offset, list);
            match designator {
                Some(designator) if designator.name() == field.name() => {
                    items
                        .next()
                        .and_then(|item| item.operands().last())
                        .into_iter()
                        .for_each(|value| self.initialize(part, field.ty(), value));
                }
                None if items.peek().is_some() => self.fill_part(part, field.ty(), items, list),
                _ => self.initialize_by_default(part, field, list),
            }
        }
    }

    fn fill_part(
        &mut self,
        address: ValueId,
        ty: Type<'u>,
        items: &mut Peekable<impl Iterator<Item = Node<'u>>>,
        list: Node<'u>,
    ) {
        let is_aggregate = self.layouts.of(ty).sort == Sort::Bytes;
        let is_whole = |item: &Node<'u>| {
            !is_aggregate
                || matches!(item.kind(), Kind::InitList | Kind::StringLiteral)
                || ty.is_record() && item.ty().is_record()
        };
        match items.next_if(is_whole) {
            Some(item) => self.initialize(address, ty, item),
            // A number given for a `dim3` is its x size.
            None if ty.is_dim3() => {
                self.set_to_ones(address, list);
                self.fill(address, ty, &mut items.next().into_iter().peekable(), list);
            }
            None => self.fill(address, ty, items, list),
        }
    }

    fn set_to_ones(&mut self, dim3: ValueId, node: Node<'u>) {
        let one = self.constant(1, Sort::UNSIGNED, node);
        for offset in [0, 4, 8] {
            let extent = self.field(dim3, offset, node);
            self.store_bytes(extent, 4, one, node);
        }
    }

    /// Gives a field that no initialiser names the value that its class has for it.
    pub(super) fn initialize_by_default(&mut self, address: ValueId, field: Decl<'u>, node: Node<'u>) {
        let has_default = !field.is_library() && !field.ty().is_array();
        let default = has_default.then(|| field.node().operands().last()).flatten();
        // What stands before the name is an argument of its type.
        match default
            .filter(|default| default.location() > field.location() && default.ty().size() == field.ty().size())
        {
            Some(default) => self.initialize(address, field.ty(), default),
            None if field.ty().is_dim3() => self.set_to_ones(address, node),
            None => {}
        }
    }

    /// The initialisers of a constructor.
    pub(super) fn initialize_members(&mut self, definition: Node<'u>) {
        let Some(class) = definition.decl().filter(|decl| decl.kind() == Kind::Constructor).and_then(Decl::parent)
        else {
            return;
        };
        let this = self.emit(Instruction::This, Sort::Pointer, definition);
        let mut written = Vec::new();
        let mut named = None;
        for child in definition.children() {
            if child.kind() == Kind::FieldRef {
                named = child.decl();
            } else if child.kind().is_expression() {
                match named.take() {
                    Some(field) => written.push((field, child)),
                    None if child.ty().is_record() => {
                        let base = self.as_class(this, class.ty(), child.ty(), child);
                        self.initialize(base, child.ty(), child);
                    }
                    None => {}
                }
            }
        }
        let delegates = definition.operands().any(|child| is_same_class(child.ty(), class.ty()));
        let own_fields = if delegates { Vec::new() } else { class.ty().fields() };
        for field in own_fields {
            let value = written.iter().find(|(named, _)| *named == field).map(|(_, value)| *value);
            let Some(offset) = self.layouts.offset(field) else {
                self.initialize_bits(this, field, value);
                continue;
            };
            let address = self.field(this, offset, definition);
            match value {
                Some(value) => self.initialize(address, field.ty(), value),
                None => self.initialize_by_default(address, field, definition),
            }
        }
    }
}
