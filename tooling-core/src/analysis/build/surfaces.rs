//! Surfaces, as buffers in which each position has an address of its own.
//!
//! `surf2Dwrite(v, s, 4 * x, y)` writes at `4 * x + ROW * y`, where `ROW` is longer than any surface's row. So two threads
//! race exactly if their coordinates meet. The size of a surface is not followed, and is an assumption of each proof.

use super::Builder;
use super::calls::Invocation;
use crate::analysis::program::{Access, AccessKind, Action, ObjectKind, Term};
use crate::analysis::verdict::Assumption;
use crate::ir::{BinaryOp, Sort};

/// No surface has a coordinate with more bits. The first counts bytes, and the last a layer, a face or a depth.
const COORDINATE_BITS: [u32; 3] = [21, 17, 15];

impl<'u> Builder<'_, 'u> {
    /// The arguments are the value or a pointer for it, unless it is returned, then the surface and the coordinates.
    pub(super) fn surface_access(&mut self, is_write: bool, call: &Invocation<'u>) -> Option<Term> {
        let first = call.parameter_type(0)?;
        let (element, position) = match first.pointee() {
            _ if is_write => (first, 1),
            Some(element) => (element, 1),
            None => (call.node.ty(), 0),
        };
        let handle = *call.arguments.get(position)?;
        if self.program.terms.varies(handle) {
            self.gap("it uses a surface whose handle is loaded from memory".to_owned(), call.node);
        }
        let is_coordinate = |index: &usize| call.parameter_type(*index).is_some_and(|ty| !ty.is_enum());
        let coordinates = (position + 1..call.arguments.len()).take_while(is_coordinate);
        let (mut address, mut is_inside, mut stride) = (self.surface(handle), Term::TRUE, 1);
        for (index, bits) in coordinates.zip(COORDINATE_BITS) {
            let [step, last, end] = [stride, -1, 1 << bits].map(|number| self.number(number));
            let terms = &mut self.program.terms;
            let coordinate = terms.convert(call.arguments[index], Sort::LONG);
            let bytes = terms.binary(BinaryOp::Mul, coordinate, step);
            for (low, high) in [(last, coordinate), (coordinate, end)] {
                let is_below = terms.binary(BinaryOp::Less, low, high);
                is_inside = terms.and(is_inside, is_below);
            }
            (address, stride) = (terms.binary(BinaryOp::Offset, address, bytes), stride << bits);
        }
        self.take_for_granted(Assumption::WithinSurfaces);
        let (kind, value) =
            if is_write { (AccessKind::Write, Some(call.arguments[0])) } else { (AccessKind::Read, None) };
        let access = Access { value, ..self.access(address, element.size()?, kind) };
        let sort = self.program.unit.layouts().of(element).sort;
        let loaded = self.under(is_inside, |builder| builder.outcome(Action::Access(access), sort, call.node));
        if !is_write && position == 1 {
            self.store_value(call.arguments[0], element.size()?, loaded, call.node);
        }
        Some(loaded)
    }

    fn surface(&mut self, handle: Term) -> Term {
        let known = self.behind.get(&handle).copied();
        let object = known.unwrap_or_else(|| {
            let bytes = self.number(2 << COORDINATE_BITS.iter().sum::<u32>());
            self.new_object(ObjectKind::Behind(handle), Some(bytes))
        });
        self.behind.insert(handle, object);
        self.address(object)
    }
}
