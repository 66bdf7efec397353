//! An address as an offset into one of some buffers.
//!
//! `(flag ? a : b) + i` has two targets: `a` at `4 * i` if `flag` holds, and `b` at `4 * i` if it does not. An address
//! that is not derived from a known pointer, such as one that is loaded from memory, has none, and whoever asks must
//! leave its obligations open.

use super::{Encoder, View};
use crate::analysis::program::{Expr, Term};
use crate::ir::{BinaryOp, Sort};
use gpu_model::logic::{Formula, Int};

const MAX_TARGETS: usize = 16;

#[derive(Clone, Copy)]
pub struct Target {
    /// The conditions of an address's targets exclude each other.
    pub when: Formula,
    /// The address of an object, a pointer from the host, or null.
    pub root: Term,
    /// In bytes.
    pub offset: Int,
}

impl Encoder<'_, '_, '_> {
    pub fn targets(&mut self, address: Term, view: View) -> Option<Vec<Target>> {
        self.deeper(|encoder| encoder.find_targets(address, view))
    }

    fn find_targets(&mut self, address: Term, view: View) -> Option<Vec<Target>> {
        let (program, terms) = (self.program, &self.program.terms);
        match terms.expr(address) {
            _ if terms.sort(address) == Sort::Float => None,
            Expr::Binary(BinaryOp::Offset, base, bytes) => {
                let bytes = self.value(bytes, view);
                self.moved(base, bytes, view)
            }
            // Assembly takes the address of shared memory as a 32-bit integer.
            Expr::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), a, b) => {
                let is_swapped = op == BinaryOp::Add && program.is_from_pointer(b) && !program.is_from_pointer(a);
                let (base, amount) = if is_swapped { (b, a) } else { (a, b) };
                if program.is_from_pointer(amount) {
                    return None;
                }
                let bytes = self.ideal(amount, view);
                let bytes = self.as_sort(bytes, Sort::Integer { bits: terms.sort(address).bits(), is_signed: true });
                let bytes = if op == BinaryOp::Sub { self.logic.scale(bytes, -1) } else { bytes };
                self.moved(base, bytes, view)
            }
            Expr::Convert(inner) if terms.sort(inner).bits() >= 32 => self.targets(inner, view),
            Expr::Select(test, then, otherwise) => {
                let test = self.truth(test, view);
                self.among(&[(test, then, view), (Formula::TRUE, otherwise, view)])
            }
            Expr::Carried(id, index) => {
                let (variable, iteration) = (program.carried(id, index), self.iteration(id, view));
                if variable.next == address || iteration == Int::ZERO {
                    return self.targets(variable.initial, view);
                }
                if let Some(step) = self.step_of(id, address, view) {
                    let bytes = self.logic.multiply(iteration, step);
                    return self.moved(variable.initial, bytes, view);
                }
                if let Some(before) = self.previous_view(id, view) {
                    return self.targets(variable.next, before);
                }
                let cases = self.iteration_cases(id, address, view)?;
                self.among(&cases.into_iter().map(|(when, view)| (when, address, view)).collect::<Vec<_>>())
            }
            Expr::Final(id, inner) if let Some(endings) = self.endings(id, view) => {
                self.among(&endings.into_iter().map(|(when, view)| (when, inner, view)).collect::<Vec<_>>())
            }
            Expr::Undefined => None,
            // A pointer of the host that is not followed is a buffer of its own, unless it is derived from another.
            _ if !terms.varies(address) && program.roots(address) == [address] && terms.sort(address).bits() == 64 => {
                Some(vec![Target { when: Formula::TRUE, root: address, offset: Int::ZERO }])
            }
            _ => None,
        }
    }

    fn moved(&mut self, base: Term, bytes: Int, view: View) -> Option<Vec<Target>> {
        let mut targets = self.targets(base, view)?;
        targets.iter_mut().for_each(|target| target.offset = self.logic.add(target.offset, bytes));
        Some(targets)
    }

    /// The targets of the first address whose condition holds, or of the last if none does.
    fn among(&mut self, cases: &[(Formula, Term, View)]) -> Option<Vec<Target>> {
        let (mut found, mut remaining) = (Vec::<Target>::new(), Formula::TRUE);
        for (position, &(condition, address, view)) in cases.iter().enumerate() {
            let condition = if position + 1 == cases.len() { Formula::TRUE } else { condition };
            let (taken, denied) = (self.logic.all([remaining, condition]), self.logic.not(condition));
            remaining = self.logic.all([remaining, denied]);
            if taken == Formula::FALSE {
                continue;
            }
            for target in self.targets(address, view)? {
                let when = self.logic.all([taken, target.when]);
                match found.iter_mut().find(|known| (known.root, known.offset) == (target.root, target.offset)) {
                    Some(known) => known.when = self.logic.any([known.when, when]),
                    None => found.push(Target { when, ..target }),
                }
            }
        }
        (found.len() <= MAX_TARGETS).then_some(found)
    }
}
