//! Bit-fields, as loads and stores of the integer that holds them.
//!
//! A store reads that whole integer and writes it back, as the compiler's does. So threads that set neighbouring fields race.

use super::{Builder, Lowered};
use crate::ir::{BinaryOp, Instruction, Sort, ValueId};
use crate::syntax::ast::{Decl, Kind, Node, Operator};

/// Where a bit-field lies: in the integer of its declared size at `offset` bytes, from bit `first` on.
#[derive(Clone, Copy)]
pub(super) struct BitField {
    offset: u64,
    bytes: u64,
    first: i64,
    width: i64,
    sort: Sort,
}

impl BitField {
    fn unit(self) -> Sort {
        Sort::Integer { bits: self.bytes as u8 * 8, is_signed: false }
    }
}

impl<'u> Builder<'_, 'u> {
    /// `None` for other fields, and for one that a packed struct lets pass the end of its integer.
    pub(super) fn bit_field(&self, field: Decl<'u>) -> Option<BitField> {
        let width = field.cursor().is_bit_field().then(|| field.cursor().bit_width())?? as i64;
        let (layout, start) = (self.layouts.of(field.ty()), field.cursor().field_offset_in_bits()?);
        let bytes = Some(layout.bytes).filter(|bytes| layout.sort.is_integer() && (1..=8).contains(bytes))?;
        let (own, first) = (start as u64 / 8 / bytes * bytes, start % (8 * bytes as i64));
        let fits = width > 0 && first + width <= 8 * bytes as i64 && own + bytes <= field.parent()?.ty().size()?;
        let offset = self.layouts.offset_of_anonymous_class(field)? + own;
        fits.then_some(BitField { offset, bytes, first, width, sort: layout.sort })
    }

    fn with_constant(&mut self, op: BinaryOp, value: ValueId, constant: i64, node: Node<'u>) -> ValueId {
        let sort = self.sort_of(value);
        let constant = self.constant(constant, sort, node);
        self.emit(Instruction::Binary(op, value, constant), sort, node)
    }

    /// The value of a field whose bits are the low ones of an integer.
    fn truncated(&mut self, bits: ValueId, field: BitField, node: Node<'u>) -> ValueId {
        let mut value = self.with_constant(BinaryOp::And, bits, (u64::MAX >> (64 - field.width)) as i64, node);
        if field.sort.is_signed() {
            let sign = 1i64 << (field.width - 1);
            value = self.with_constant(BinaryOp::Xor, value, sign, node);
            value = self.with_constant(BinaryOp::Sub, value, sign, node);
        }
        self.convert(value, field.sort, node)
    }

    pub(super) fn load_bits(&mut self, object: ValueId, field: BitField, node: Node<'u>) -> ValueId {
        let address = self.field(object, field.offset, node);
        let whole = self.load_bytes(address, field.bytes, field.unit(), node);
        let bits = self.with_constant(BinaryOp::Shr, whole, field.first, node);
        self.truncated(bits, field, node)
    }

    /// Returns the value that the field then has.
    pub(super) fn store_bits(&mut self, object: ValueId, field: BitField, value: ValueId, node: Node<'u>) -> ValueId {
        let (address, mask) = (self.field(object, field.offset, node), (u64::MAX >> (64 - field.width)) as i64);
        let value = self.convert(value, field.sort, node);
        let value = self.convert(value, field.unit(), node);
        let bits = self.with_constant(BinaryOp::And, value, mask, node);
        let placed = self.with_constant(BinaryOp::Shl, bits, field.first, node);
        let old = self.load_bytes(address, field.bytes, field.unit(), node);
        let others = self.with_constant(BinaryOp::And, old, !(mask << field.first), node);
        let whole = self.emit(Instruction::Binary(BinaryOp::Or, others, placed), field.unit(), node);
        self.store_bytes(address, field.bytes, whole, node);
        self.truncated(bits, field, node)
    }

    /// Sets a bit-field to a written value, or else to the default that its declaration has after its width.
    pub(super) fn initialize_bits(&mut self, object: ValueId, field: Decl<'u>, written: Option<Node<'u>>) {
        let Some(initializer) = written.or_else(|| field.node().operands().skip(1).last()) else { return };
        let value = self.value(initializer);
        match self.bit_field(field) {
            Some(bits) => _ = self.store_bits(object, bits, value, initializer),
            None => _ = self.unsupported(initializer),
        }
    }

    /// An assignment, `++` or `--` whose target is a bit-field.
    pub(super) fn changed_bit_field(&mut self, node: Node<'u>) -> Option<Lowered> {
        let (target, operator) = (node.operands().next()?.bare(), node.operator()?);
        let member = Some(target).filter(|target| node.is_assignment() && target.kind() == Kind::Member)?.decl()?;
        let field = self.bit_field(member)?;
        let operand = match node.sides() {
            Some((_, right)) => self.value(right),
            None => self.constant(1, Sort::INT, node),
        };
        let object = self.object_address(target.operands().next(), member, target);
        if operator == Operator::Assign {
            return Some(Lowered::Value(self.store_bits(object, field, operand, target)));
        }
        let applied = match operator {
            Operator::PreIncrement | Operator::PostIncrement => Operator::Add,
            Operator::PreDecrement | Operator::PostDecrement => Operator::Sub,
            other => other,
        };
        let old = self.load_bits(object, field, target);
        let result = self.updated(applied, old, operand, target.ty(), node)?;
        let new = self.store_bits(object, field, result, target);
        Some(Lowered::Value(if matches!(operator, Operator::PostIncrement | Operator::PostDecrement) {
            old
        } else {
            new
        }))
    }
}
