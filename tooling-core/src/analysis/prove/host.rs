//! The obligations of host code: no divisor or grid is zero, and no copy is longer than its buffer.
//!
//! They are decided for all sizes of at least 1, since nearly every launch fails for an empty input and callers know it.
//! So `k<<<(n + 255) / 256, 256>>>()` is proved, while `k<<<n / 256, 256>>>()` is not.

use super::Prover;
use super::launch::related_tests;
use crate::analysis::encode::{Setting, View};
use crate::analysis::host::HostModel;
use crate::analysis::program::{Site, Term};
use crate::analysis::verdict::Reason;
use gpu_model::logic::Formula;

impl<'p, 'u> HostModel<'p, 'u> {
    /// The setting in which the inputs of some terms are sizes.
    pub(in crate::analysis) fn setting_for(&self, terms: impl IntoIterator<Item = Term>) -> Setting {
        let inputs = self.program.inputs_of(terms).into_iter();
        let sizes = inputs
            .filter(|input| self.program.terms.sort(*input).is_integer() && self.program.terms.sort(*input).bits() > 8);
        Setting { first_loop: usize::MAX, sizes: sizes.map(|size| (size, 1)).collect(), ..Setting::default() }
    }

    /// The part of a site's path condition that bears on some terms.
    fn reached(&self, prover: &mut Prover<'_, 'p, 'u>, site: Site<'u>, about: &[Term]) -> Formula {
        let tests = related_tests(self.program, &Setting::default(), site.path, about.iter().copied());
        let tests: Vec<_> = tests.into_iter().map(|test| prover.encoder.truth(test, View::FIRST)).collect();
        prover.encoder.logic.all(tests)
    }

    pub(in crate::analysis) fn prove_not_zero(&self, prover: &mut Prover<'_, 'p, 'u>, site: Site<'u>, term: Term) {
        // One open obligation leaves the function undecided, and host questions search for their own witnesses.
        if prover.has_open() || prover.gives_up_at(site.node) {
            return;
        }
        let value = prover.encoder.value(term, View::FIRST);
        let is_zero = prover.encoder.logic.is_zero(value);
        if is_zero != Formula::FALSE {
            let reached = self.reached(prover, site, &[term]);
            let violation = prover.encoder.logic.all([is_zero, reached]);
            prover.rule_out(violation, &[], Reason::Unconfirmed, site.node);
        }
    }

    pub(in crate::analysis) fn prove_fits(
        &self,
        prover: &mut Prover<'_, 'p, 'u>,
        site: Site<'u>,
        pointer: Term,
        bytes: Term,
    ) {
        let program = self.program;
        if prover.gives_up_at(site.node) {
            return;
        }
        let Some(targets) = prover.encoder.targets(pointer, View::FIRST) else {
            return prover.leave_open(Reason::UnknownPointer, site.node);
        };
        for target in targets {
            let Some(size) = program.object_at(target.root).and_then(|object| program.object(object).bytes) else {
                continue;
            };
            let [length, room] = [bytes, size].map(|term| prover.encoder.value(term, View::FIRST));
            if prover.leaves(target.offset, length, room, target.when) != Formula::FALSE {
                let reached = self.reached(prover, site, &[pointer, bytes, size]);
                let given = prover.encoder.logic.all([target.when, reached]);
                let violation = prover.leaves(target.offset, length, room, given);
                prover.rule_out(violation, &[], Reason::Unconfirmed, site.node);
            }
        }
    }
}
