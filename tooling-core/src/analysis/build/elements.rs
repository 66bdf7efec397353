//! Accesses that a library makes for device code: through Thrust's pointers, and CUB's loads and stores of a block's items.

use super::Builder;
use super::calls::Invocation;
use super::containers::{Sequence, sequence_of};
use super::groups::Group;
use crate::analysis::program::{AccessKind, Term};
use crate::ir::{BinaryOp, Sort};
use crate::syntax::ast::{Kind, Type};
use gpu_model::effects::{GroupQuery, ReferenceOp};

impl<'u> Builder<'_, 'u> {
    pub(super) fn reference_effect(&mut self, op: ReferenceOp, call: &Invocation<'u>) -> Option<Term> {
        let result = self.use_reference(op, call);
        if result.is_none() {
            self.gap(format!("it calls '{}', whose use of memory is not modelled", call.callee?.name()), call.node);
        }
        result
    }

    /// A `device_reference` holds its element's address in its first byte, as an iterator does.
    fn use_reference(&mut self, op: ReferenceOp, call: &Invocation<'u>) -> Option<Term> {
        let object = self.peek(call.this?, 1, Sort::Bytes)?;
        let address = self.program.terms.part(object, 0, 1, Sort::Pointer);
        if op == ReferenceOp::Make {
            let sequence @ Sequence::Elements { is_on_device: true, .. } = sequence_of(call.object_type()?)? else {
                return None;
            };
            let is_plain = call.node.ty().decl()?.name() == "device_reference";
            let element = call.arguments.first().map_or(address, |index| self.advanced(address, *index, sequence));
            return is_plain.then(|| self.tagged(element));
        }
        call.object_type()?.decl().filter(|class| class.name() == "device_reference")?;
        if op == ReferenceOp::Read {
            let bytes =
                call.node.ty().size().filter(|_| call.callee.is_some_and(|own| own.kind() == Kind::Conversion))?;
            return Some(self.load(address, bytes, call.sort, false, call.node));
        }
        // Another reference may be assigned too, which is not followed.
        let ty = call.parameter_type(0)?.pointee().filter(|ty| ty.is_integer() || ty.is_floating())?;
        let value = self.argument_value(call, 0)?;
        self.store_value(address, ty.size()?, value, call.node);
        call.this
    }

    /// One thread's part of `Load(pointer, items, valid)` or `Store`. Its items are taken to lie side by side, which
    /// only some algorithms promise. So this finds faults, and the pointer still counts as handed to unknown code.
    pub(super) fn transfer_items(&mut self, class: &str, call: &Invocation<'u>) -> Option<()> {
        let kind = match (class, call.callee?.name()) {
            ("BlockLoad", "Load") => AccessKind::Read,
            ("BlockStore", "Store") => AccessKind::Write,
            _ => return None,
        };
        let items = call.parameter_type(1)?.pointee().and_then(Type::length)?;
        let element_bytes = call.pointee_bytes(0).filter(|_| call.parameter_type(0).is_some_and(Type::is_pointer))?;
        let rank = self.group_query(GroupQuery::Rank, Group::Block, None, call.node)?;
        let [zero, items, size] = [0, items, element_bytes].map(|number| self.number(number as i64));
        let terms = &mut self.program.terms;
        let rank = terms.convert(rank, Sort::LONG);
        let first = terms.binary(BinaryOp::Mul, rank, items);
        let count = call.arguments.get(2).map_or(items, |valid| {
            let valid = terms.convert(*valid, Sort::LONG);
            let left = terms.binary(BinaryOp::Sub, valid, first);
            terms.binary(BinaryOp::Min, left, items)
        });
        let [offset, bytes] = [first, count].map(|number| terms.binary(BinaryOp::Mul, number, size));
        let (address, has_items) =
            (terms.binary(BinaryOp::Offset, call.arguments[0], offset), terms.binary(BinaryOp::Less, zero, count));
        self.under(has_items, |builder| builder.touch_bytes(address, bytes, kind, None, call.node));
        Some(())
    }
}
