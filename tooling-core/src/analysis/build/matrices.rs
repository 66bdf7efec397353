//! What the matrix operations of a warp read and write.

use super::Builder;
use super::calls::Invocation;
use super::device::template_numbers;
use crate::analysis::program::{Access, AccessKind, Action, Completion, Expr, Queue, Term};
use crate::ir::{BinaryOp, Sort};
use crate::syntax::ast::Node;
use gpu_model::effects::{Arg, Row};

/// Each row of a matrix in memory starts at a multiple of this many bytes.
pub(super) const ROW_ALIGNMENT: u64 = 16;

/// A descriptor's low bits are the start of its tile, in units of a row's alignment.
const DESCRIBED_START: i64 = (1 << 14) - 1;

/// The rows of a fragment as memory holds it, and the elements of each. `layout` is the argument that an accumulator takes.
fn shape(call: &Invocation<'_>, fragment: usize, layout: Option<i64>) -> Option<(i64, i64)> {
    let ty = call.parameter_type(fragment)?.pointee()?;
    let (spelling, [m, n, k]) = (ty.canonical().to_string(), template_numbers(ty).try_into().ok()?);
    let (rows, columns) = match spelling.split(['<', ',']).nth(1)?.rsplit("::").next()? {
        // Their elements are parts of bytes.
        _ if spelling.contains("experimental") => return None,
        "matrix_a" => (m, k),
        "matrix_b" => (k, n),
        _ => return Some(if layout? == 0 { (m, n) } else { (n, m) }),
    };
    Some(if spelling.contains("col_major") { (columns, rows) } else { (rows, columns) })
}

impl<'u> Builder<'_, 'u> {
    /// Each of the first lanes stands for one row.
    pub(super) fn matrix_transfer(&mut self, row: &'static Row, call: &Invocation<'u>) {
        let (source, target, node) = (row.position(Arg::Source), row.position(Arg::Target), call.node);
        self.record(Action::WholeWarp, node);
        if let (Some(index), Some(&pitch)) = (source.or(target), call.arguments.get(2)) {
            let layout = call.arguments.get(3).and_then(|layout| self.program.terms.value(*layout));
            match (shape(call, 1 - index, layout), call.pointee_bytes(index)) {
                (Some((rows, columns)), Some(element)) => {
                    let (lane, rows, element_bytes) =
                        (self.lane_id(node), self.number(rows), self.number(element as i64));
                    let terms = &mut self.program.terms;
                    let [lane, pitch] = [lane, pitch].map(|term| terms.convert(term, Sort::LONG));
                    let pitch = terms.binary(BinaryOp::Mul, pitch, element_bytes);
                    let bytes = terms.binary(BinaryOp::Mul, lane, pitch);
                    let (address, has_row) = (
                        terms.binary(BinaryOp::Offset, call.arguments[index], bytes),
                        terms.binary(BinaryOp::Less, lane, rows),
                    );
                    let kind = if source.is_some() { AccessKind::Read } else { AccessKind::Write };
                    self.warp_access(address, columns as u64 * element, has_row, kind, node);
                }
                _ => self.escape(call.arguments[index], target.is_some(), node),
            }
        }
        let stored = target.and_then(|index| call.arguments.get(index).copied());
        for (address, bytes) in self.writable(call).into_iter().filter(|(address, _)| Some(*address) != stored) {
            let value = self.unknown(Sort::Bytes, node);
            self.clobber(address, bytes, Some(value), node);
        }
    }

    /// The read of the first bytes of a tile, if a value is a descriptor of one. They are read in every layout.
    pub(super) fn read_described_tile(&mut self, descriptor: Term, node: Node<'u>) -> Option<()> {
        let program = &*self.program;
        let is_shared =
            |term: &Term| program.object_at(*term).is_some_and(|object| program.object(object).kind.is_shared());
        let is_loaded = |term| matches!(program.terms.expr(term), Expr::Outcome(_));
        let objects: Vec<_> = program.below([descriptor], is_loaded).into_iter().filter(is_shared).collect();
        let (&[object], Sort::Integer { bits: 64, .. }) = (&objects[..], program.terms.sort(descriptor)) else {
            return None;
        };
        let unit = ROW_ALIGNMENT as i64;
        let [field, unit, window] =
            [DESCRIBED_START, unit, (DESCRIBED_START + 1) * unit - 1].map(|number| self.number(number));
        let terms = &mut self.program.terms;
        let [descriptor, base] = [descriptor, object].map(|term| terms.convert(term, Sort::LONG));
        let (start, base) = (terms.binary(BinaryOp::And, descriptor, field), terms.binary(BinaryOp::And, base, window));
        let start = terms.binary(BinaryOp::Mul, start, unit);
        let offset = terms.binary(BinaryOp::Sub, start, base);
        let address = terms.binary(BinaryOp::Offset, object, offset);
        let completion = Some(Completion::InGroup(Queue::Matrices));
        let access = Access { completion, field: None, ..self.access(address, ROW_ALIGNMENT, AccessKind::Read) };
        self.record(Action::Access(access), node);
        Some(())
    }

    /// An access of a matrix's row by the lanes for which a condition holds. The warp waits before and after it.
    pub(super) fn warp_access(&mut self, address: Term, bytes: u64, condition: Term, kind: AccessKind, node: Node<'u>) {
        self.barrier(self.warp(), None, node);
        let access = Access { alignment: ROW_ALIGNMENT, field: None, ..self.access(address, bytes, kind) };
        self.under(condition, |builder| builder.record(Action::Access(access), node));
        self.barrier(self.warp(), None, node);
    }
}
