//! Accesses that a library makes for device code: through Thrust's pointers, and CUB's loads and stores of a block's items.

use super::Builder;
use super::calls::Invocation;
use super::containers::{Sequence, sequence_of};
use super::groups::Group;
use crate::analysis::program::{AccessKind, Term};
use crate::ir::{BinaryOp, Sort};
use crate::syntax::ast::{Decl, Kind, Type};
use gpu_model::effects::{GroupQuery, ReferenceOp};

/// A thread with more items is not followed.
const MAX_ITEMS: u64 = 32;

impl<'u> Builder<'_, 'u> {
    pub(super) fn reference_effect(&mut self, op: ReferenceOp, call: &Invocation<'u>) -> Option<Term> {
        let result = self.use_reference(op, call);
        if result.is_none() {
            self.unmodelled_call(call.callee?, call.node);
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

    /// One thread's part of `Load(pointer, items, valid)` or `Store`. An algorithm may choose wider accesses, so this
    /// finds faults, and the pointer still counts as handed to unknown code.
    pub(super) fn transfer_items(&mut self, class: Decl<'u>, call: &Invocation<'u>) -> Option<()> {
        let kind = match (class.name(), call.callee?.name()) {
            ("BlockLoad", "Load") => AccessKind::Read,
            ("BlockStore", "Store") => AccessKind::Write,
            _ => return None,
        };
        let items = call.parameter_type(1)?.pointee().and_then(Type::length).filter(|items| *items <= MAX_ITEMS)?;
        let element_bytes = call.pointee_bytes(0).filter(|_| call.parameter_type(0).is_some_and(Type::is_pointer))?;
        let [rank, threads] = [GroupQuery::Rank, GroupQuery::Size].map(|query| {
            let answer = self.group_query(query, Group::Block, None, call.node)?;
            Some(self.program.terms.convert(answer, Sort::LONG))
        });
        // Each run of this many threads takes its items in turns: one thread alone, a warp, or the whole block.
        let algorithm = class.ty().canonical().to_string();
        let run = match ["_WARP_TRANSPOSE", "_TRANSPOSE", "_STRIPED"].iter().position(|name| algorithm.contains(name)) {
            Some(0) => self.number(self.program.unit.limits().warp_size as i64),
            Some(_) => threads?,
            None => self.number(1),
        };
        let (rank, count, size) = (rank?, self.number(items as i64), self.number(element_bytes as i64));
        let terms = &mut self.program.terms;
        let lane = terms.binary(BinaryOp::Rem, rank, run);
        let earlier_threads = terms.binary(BinaryOp::Sub, rank, lane);
        let earlier_items = terms.binary(BinaryOp::Mul, earlier_threads, count);
        let mut index = terms.binary(BinaryOp::Add, earlier_items, lane);
        let valid = call.arguments.get(2).map(|valid| terms.convert(*valid, Sort::LONG));
        for _ in 0..items {
            let terms = &mut self.program.terms;
            let offset = terms.binary(BinaryOp::Mul, index, size);
            let address = terms.binary(BinaryOp::Offset, call.arguments[0], offset);
            let is_valid = valid.map_or(Term::TRUE, |valid| terms.binary(BinaryOp::Less, index, valid));
            index = terms.binary(BinaryOp::Add, index, run);
            self.under(is_valid, |builder| builder.touch_bytes(address, size, kind, None, call.node));
        }
        Some(())
    }
}
