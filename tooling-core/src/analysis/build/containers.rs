//! The vectors of the standard library and of Thrust, the iterators into them, and smart pointers.
//!
//! A vector is known by its handle, the pointer in its first bytes. Any call that may change the vector makes that a new
//! unknown, and a call that sets its size also notes the size of the new handle. An iterator is a record whose first
//! byte holds its address, or its number if it counts. A smart pointer holds its plain one in its first bytes.

use super::Builder;
use super::calls::Invocation;
use crate::analysis::program::{Expr, ObjectKind, Property, Term};
use crate::ir::{BinaryOp, Sort};
use crate::syntax::ast::{Call, Decl, Kind, Node, Type};
use crate::syntax::sys::TemplateArgument;
use gpu_model::effects::api::Allocator;
use gpu_model::effects::{FREE_ELEMENTS, IteratorOp, OwnerOp, VectorOp};

/// The elements that a vector has, and those that it has room for.
#[derive(Clone, Copy)]
pub(super) struct VectorSize {
    length: Term,
    room: Term,
}

/// What a pointer or an iterator goes through.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sequence {
    Numbers,
    Elements { bytes: u64, is_on_device: bool },
}

/// The type that a parameter's value has, whether it is passed by reference or not.
pub(super) fn value_type(ty: Type<'_>) -> Type<'_> {
    if ty.is_reference() { ty.pointee().unwrap_or(ty) } else { ty }
}

fn type_argument(ty: Type<'_>, index: usize) -> Option<Type<'_>> {
    if let TemplateArgument::Type(raw) = ty.decl()?.template_arguments().get(index)? {
        Some(ty.with(*raw))
    } else {
        None
    }
}

pub(super) fn sequence_of(ty: Type<'_>) -> Option<Sequence> {
    let ty = value_type(ty);
    if let Some(element) = ty.pointee() {
        return Some(Sequence::Elements { bytes: element.size()?, is_on_device: false });
    }
    match ty.decl()?.name() {
        "counting_iterator" if type_argument(ty, 0)?.is_integer() => Some(Sequence::Numbers),
        "normal_iterator" | "__normal_iterator" | "iterator_facade" => sequence_of(type_argument(ty, 0)?),
        "transform_iterator" => sequence_of(type_argument(ty, 1)?),
        "device_ptr" | "pointer" => {
            Some(Sequence::Elements { bytes: type_argument(ty, 0)?.size()?, is_on_device: true })
        }
        _ => None,
    }
}

/// The types of the functors that an iterator passes its items through, the last one first.
pub(super) fn transforms_in(ty: Type<'_>) -> Vec<Type<'_>> {
    let ty = value_type(ty);
    let Some(class) = ty.decl().filter(|class| class.is_library()) else { return Vec::new() };
    let own = type_argument(ty, 0).filter(|_| class.name() == "transform_iterator");
    let inner = (0..class.template_arguments().len()).filter_map(|index| type_argument(ty, index));
    own.into_iter().chain(inner.flat_map(transforms_in)).collect()
}

impl<'u> Builder<'_, 'u> {
    /// The address or the number that an argument stands for.
    pub(super) fn position_of(&mut self, call: &Invocation<'u>, index: usize) -> Option<(Term, Sequence)> {
        let sequence = sequence_of(call.parameter_type(index)?)?;
        let value = self.argument_value(call, index)?;
        Some((self.position_in(value, sequence), sequence))
    }

    fn position_in(&mut self, iterator: Term, sequence: Sequence) -> Term {
        self.program.terms.part(iterator, 0, 1, if sequence == Sequence::Numbers { Sort::LONG } else { Sort::Pointer })
    }

    /// The number of steps from one position to another.
    pub(super) fn distance(&mut self, first: Term, end: Term, sequence: Sequence) -> Option<Term> {
        let Sequence::Elements { bytes, .. } = sequence else {
            return Some(self.program.terms.binary(BinaryOp::Sub, end, first));
        };
        let (zero, size) = (self.number(0), self.number(bytes.max(1) as i64));
        let terms = &mut self.program.terms;
        let mut steps_of = |mut address: Term| {
            let mut steps = zero;
            while let Expr::Binary(BinaryOp::Offset, base, offset) = terms.expr(address) {
                let own = match terms.expr(offset) {
                    Expr::Binary(BinaryOp::Mul, count, factor) if factor == size => count,
                    _ => terms.binary(BinaryOp::Div, offset, size),
                };
                (address, steps) = (base, terms.binary(BinaryOp::Add, steps, own));
            }
            (address, steps)
        };
        let [(start, before), (other_start, all)] = [first, end].map(&mut steps_of);
        (start == other_start).then(|| terms.binary(BinaryOp::Sub, all, before))
    }

    pub(super) fn advanced(&mut self, position: Term, steps: Term, sequence: Sequence) -> Term {
        let steps = self.program.terms.convert(steps, Sort::LONG);
        let Sequence::Elements { bytes, .. } = sequence else {
            return self.program.terms.binary(BinaryOp::Add, position, steps);
        };
        let size = self.number(bytes as i64);
        let bytes = self.program.terms.binary(BinaryOp::Mul, steps, size);
        self.program.terms.binary(BinaryOp::Offset, position, bytes)
    }

    /// A position as the call gives it: plain, or in an iterator.
    fn give_position(&mut self, call: &Invocation<'u>, position: Term) -> Term {
        let value = if call.sort == Sort::Bytes { self.tagged(position) } else { position };
        self.constructed(call, value)
    }

    pub(super) fn iterator_effect(&mut self, op: IteratorOp, call: &Invocation<'u>) -> Option<Term> {
        let (given, callee) = (sequence_of(call.node.ty())?, call.callee?);
        let (position, next) = match call.this.filter(|_| callee.kind() != Kind::Constructor) {
            Some(this) => {
                let iterator = self.load(this, 1, Sort::Bytes, false, call.node);
                (self.position_in(iterator, given), 0)
            }
            None if given == Sequence::Numbers
                && op == IteratorOp::Same
                && value_type(call.parameter_type(0)?).is_integer() =>
            {
                let number = self.argument_value(call, 0)?;
                (self.program.terms.convert(number, Sort::LONG), 1)
            }
            None => (self.position_of(call, 0)?.0, 1),
        };
        if op == IteratorOp::Transform {
            let (class, functor) = (value_type(call.parameter_type(1)?).decl()?, self.argument_value(call, 1));
            self.transforms.entry(class).or_insert(functor).take_if(|earlier| Some(*earlier) != functor);
        }
        if matches!(op, IteratorOp::Same | IteratorOp::Transform) {
            return Some(self.give_position(call, position));
        }
        let steps = self.argument_value(call, next).filter(|steps| self.program.terms.sort(*steps).is_integer())?;
        let (zero, steps) = (self.number(0), self.program.terms.convert(steps, Sort::LONG));
        let steps = if op == IteratorOp::Back { self.program.terms.binary(BinaryOp::Sub, zero, steps) } else { steps };
        let moved = self.advanced(position, steps, given);
        Some(self.give_position(call, moved))
    }

    fn length_of(&mut self, handle: Term) -> Term {
        let known = self.vector_sizes.get(&handle).map(|size| size.length);
        known.unwrap_or_else(|| {
            self.program.terms.intern(Expr::Property(Property::Length, handle, Term::FALSE), Sort::SIZE)
        })
    }

    /// The length that a constructor, an assignment or `resize` gives a vector.
    fn new_length(&mut self, call: &Invocation<'u>) -> Option<Term> {
        let Some(&first) = call.arguments.first() else { return Some(self.number(0)) };
        let ty = value_type(call.parameter_type(0)?);
        if ty.is_integer() {
            return self.argument_value(call, 0);
        }
        if ty.decl().is_some_and(|class| class.name().contains("vector")) {
            let other = self.load(first, 8, Sort::Pointer, false, call.node);
            return Some(self.length_of(other));
        }
        let ((start, sequence), (end, _)) = (self.position_of(call, 0)?, self.position_of(call, 1)?);
        self.distance(start, end, sequence)
    }

    fn set_size(&mut self, call: &Invocation<'u>, size: VectorSize) -> Option<Term> {
        let (this, handle) = (call.this?, self.unknown(Sort::Pointer, call.node));
        self.vector_sizes.insert(handle, size);
        self.store_value(this, 8, handle, call.node);
        Some(if call.sort == Sort::Pointer { this } else { Term::UNSET })
    }

    pub(super) fn vector_effect(&mut self, op: VectorOp, call: &Invocation<'u>) -> Option<Term> {
        let (this, node, class) = (call.this?, call.node, call.callee?.parent()?.ty());
        if op == VectorOp::Make {
            let length = self.new_length(call)?;
            let length = self.program.terms.convert(length, Sort::SIZE);
            return self.set_size(call, VectorSize { length, room: length });
        }
        let handle = self.load(this, 8, Sort::Pointer, false, node);
        if op == VectorOp::Destroy {
            let key = self.program.terms.intern(Expr::Property(Property::Length, handle, Term::FALSE), Sort::SIZE);
            // Two calls that are not followed may give one handle, though their vectors differ.
            let object = self.behind.get(&key).copied().filter(|_| self.vector_sizes.contains_key(&handle));
            let elements = object.map(|object| self.address(object));
            return Some(elements.map_or(Term::UNSET, |elements| self.release(&FREE_ELEMENTS, elements, node)));
        }
        let length = self.length_of(handle);
        match op {
            VectorOp::Size => return Some(self.named(length, node)),
            VectorOp::Reserve => {
                let (before, asked) = (self.vector_sizes.get(&handle)?.room, self.argument_value(call, 0)?);
                let room = self.program.terms.binary(BinaryOp::Max, before, asked);
                return self.set_size(call, VectorSize { length, room });
            }
            _ => {}
        }
        let element = type_argument(class, 0)
            .filter(|element| !element.is_bool() || class.decl().is_some_and(|own| own.name() != "vector"))?;
        // Any other allocator may give memory that both sides can reach.
        let is_on_device = match type_argument(class, 1)?.decl()?.name() {
            "allocator" => false,
            "device_allocator" => true,
            _ => return None,
        };
        let sequence = Sequence::Elements { bytes: element.size()?, is_on_device };
        let vector = Call::cast(node)?.object().map_or(node, |object| object.variable().map_or(object, Decl::node));
        let start = self.elements_of(handle, sequence, vector);
        Some(match op {
            // Thrust copies an element to or from the device, and leaves the vector as it is.
            VectorOp::Element if is_on_device => self.unknown(call.sort, node),
            VectorOp::Element => self.advanced(start, *call.arguments.first()?, sequence),
            VectorOp::End => {
                let end = self.advanced(start, length, sequence);
                self.give_position(call, end)
            }
            _ => self.give_position(call, start),
        })
    }

    pub(super) fn owner_effect(&mut self, op: OwnerOp, call: &Invocation<'u>) -> Option<Term> {
        match op {
            OwnerOp::Take => {
                let (this, pointer) = (call.this?, *call.arguments.first()?);
                call.parameter_type(0)?.is_pointer().then_some(())?;
                // Its deleter frees the memory, in ways that are not all followed.
                self.hand_over(pointer);
                self.store_value(this, 8, pointer, call.node);
                Some(Term::UNSET)
            }
            OwnerOp::Make => {
                let element_bytes = type_argument(call.node.ty(), 0)?.element()?.size()?;
                let size = self.program.terms.constant(element_bytes as i64, Sort::SIZE);
                let bytes = self.program.terms.binary(BinaryOp::Mul, *call.arguments.first()?, size);
                let pointer = self.new_expression(bytes, call.node);
                self.hand_over(pointer);
                Some(self.program.terms.with(Term::UNSET, 0, 8, pointer))
            }
            OwnerOp::Get => Some(self.load(call.this?, 8, Sort::Pointer, false, call.node)),
            OwnerOp::Destroy => Some(self.run_deleter(call).unwrap_or(Term::UNSET)),
        }
    }

    /// Calls a deleter that is a class of the user's with no data.
    fn run_deleter(&mut self, call: &Invocation<'u>) -> Option<Term> {
        let deleter = type_argument(call.node.ty(), 1).filter(|ty| self.program.unit.layouts().is_empty(*ty))?;
        let operator =
            deleter.methods().into_iter().find(|method| method.name() == "operator()" && !method.is_templated())?;
        let pointer =
            self.peek(call.this?, 8, Sort::Pointer).filter(|pointer| self.program.object_of(*pointer).is_some())?;
        Some(self.call(Invocation { callee: Some(operator), arguments: vec![pointer], ..*call }))
    }

    /// The address of a vector's elements.
    fn elements_of(&mut self, handle: Term, sequence: Sequence, node: Node<'u>) -> Term {
        let key = self.program.terms.intern(Expr::Property(Property::Length, handle, Term::FALSE), Sort::SIZE);
        let object = self.behind.get(&key).copied().unwrap_or_else(|| {
            let Sequence::Elements { bytes, is_on_device } = sequence else { unreachable!("a vector holds elements") };
            let (size, length) = (self.program.terms.constant(bytes as i64, Sort::SIZE), self.length_of(handle));
            let room = self.vector_sizes.get(&handle).map(|size| size.room);
            let bytes = room.map(|room| self.program.terms.binary(BinaryOp::Mul, room, size));
            let kind = if is_on_device {
                ObjectKind::Allocation(Allocator::Device, self.site(node))
            } else {
                ObjectKind::Vector { handle, length, node }
            };
            self.new_object(kind, bytes)
        });
        self.behind.insert(key, object);
        self.address(object)
    }
}
