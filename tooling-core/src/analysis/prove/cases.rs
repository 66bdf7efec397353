//! Second tries at a proof, about a simpler launch.
//!
//! `i & (size - 1)` with an unknown `size` is beyond the solver. But a size that the host doubles or halves in a loop, or
//! tests with `size & (size - 1)`, has few values, and with each of them the formulas are linear.
//!
//! The size that a buffer needs has no name if the host computes an argument from floats or by choices, and long
//! chains of choices use up the solver's budget. With that forgotten, the argument is an input like any other.

use super::Prover;
use crate::analysis::encode::Simplification;
use crate::analysis::kernel::{KernelModel, SolverUse};
use crate::analysis::program::{Expr, Program, Ranges, Term};
use crate::analysis::verdict::{Assumption, Fault, Reason};
use crate::ir::{BinaryOp, Sort, UnaryOp};
use gpu_model::logic::Formula;
use std::collections::BTreeSet;

/// The most sizes of one launch that are tried, each alone.
const MAX_SIZES: usize = 3;
/// The most terms that are followed from a size to the constants that it comes from.
const MAX_DEPTH: usize = 12;
/// Where a longer kernel uses up the budget, that is not for the host's terms.
const MAX_EVENTS_OF_SHORT_KERNEL: usize = 64;

impl<'p, 'u> KernelModel<'p, 'u> {
    /// Makes a proof for all values of the launch's sizes at once, or else for simpler launches that cover this one.
    pub(in crate::analysis) fn prove_by_cases(
        &self,
        fault: Fault,
        prove: impl Fn(&Self, &mut Prover<'_, 'p, 'u>),
    ) -> Prover<'_, 'p, 'u> {
        let mut prover = self.prover(fault);
        // A proof is worth a second try only while it may still decide the kernel.
        let is_left_open =
            self.program.unit.analyses().left_open.borrow().contains_key(&(self.kernel.pattern(), fault));
        let is_wanted = self.solver_use.get() == SolverUse::Proofs && !is_left_open && !prover.has_open();
        prove(self, &mut prover);
        if is_wanted && prover.has_open() {
            let mut sizes = self.powers_of_two().into_iter().take(MAX_SIZES);
            let mut proof = sizes.find_map(|size| self.prove_each_value(size, fault, &prove));
            let is_short = self.events().count() <= MAX_EVENTS_OF_SHORT_KERNEL;
            let host_may_be_cause =
                |reason: &Reason| *reason == Reason::UnknownSize || *reason == Reason::Budget && is_short;
            if proof.is_none() && prover.obligations.reasons().all(host_may_be_cause) {
                proof = self.prove_for_any_arguments(fault, &prove);
            }
            if let Some(assumptions) = proof {
                prover = self.prover(fault);
                assumptions.into_iter().for_each(|assumption| prover.assume(assumption));
            }
        }
        prover
    }

    /// The assumptions of all cases, if each is proved.
    fn prove_each_value(
        &self,
        size: Term,
        fault: Fault,
        prove: &impl Fn(&Self, &mut Prover<'_, 'p, 'u>),
    ) -> Option<BTreeSet<Assumption>> {
        let (sort, possible) = (self.program.terms.sort(size), Ranges::new(self.program, &[self.host_path()]).of(size));
        // A signed size that is doubled once too often is none of the values below.
        let mut assumptions = BTreeSet::from_iter(sort.is_signed().then_some(Assumption::NoOverflow));
        let values = (0..sort.bits()).rev().map(|exponent| 1 << exponent).chain([0]);
        for value in values.filter(|value| (possible.least..=possible.greatest).contains(value)) {
            let case = self.simplified(Simplification { case: Some((size, value)), forgotten: Vec::new() });
            assumptions.extend(case.assumptions_of_proof(fault, prove)?);
        }
        Some(assumptions)
    }

    /// The assumptions of a proof that forgets how the host chooses the kernel's integers and the size of its block.
    fn prove_for_any_arguments(
        &self,
        fault: Fault,
        prove: &impl Fn(&Self, &mut Prover<'_, 'p, 'u>),
    ) -> Option<BTreeSet<Assumption>> {
        let (program, terms) = (self.program, &self.program.terms);
        let is_choice = |term: Term| {
            matches!(terms.expr(term), Expr::Select(..) | Expr::Final(..) | Expr::Carried(..))
                || terms.sort(term) == Sort::Float
        };
        let unconverted = |mut term: Term| {
            while let Expr::Convert(inner) = terms.expr(term)
                && terms.sort(inner).is_integer()
            {
                term = inner;
            }
            term
        };
        let integers = self.arguments.iter().chain(&self.launch.block).filter(|term| terms.sort(**term).is_integer());
        let mut forgotten: Vec<_> = integers.map(|argument| unconverted(*argument)).collect();
        forgotten.retain(|term| program.below([*term], |term| terms.is_input(term)).into_iter().any(is_choice));
        forgotten.first()?;
        self.simplified(Simplification { case: None, forgotten }).assumptions_of_proof(fault, prove)
    }

    fn assumptions_of_proof(
        &self,
        fault: Fault,
        prove: &impl Fn(&Self, &mut Prover<'_, 'p, 'u>),
    ) -> Option<BTreeSet<Assumption>> {
        let mut prover = self.prover(fault);
        self.need_premises(&mut prover);
        let is_case = self.simplification.case.is_some();
        if !(is_case && prover.has_contradictory_premises()) {
            prove(self, &mut prover);
        }
        prover.conclude(Vec::<()>::new(), None, |input| self.name_of(input)).conclusion.into_assumptions()
    }

    /// The host's terms that the kernel's integers come from and that are powers of two or zero, the latest first.
    fn powers_of_two(&self) -> Vec<Term> {
        let (program, terms) = (self.program, &self.program.terms);
        let tests = terms.conjuncts(program.condition(self.host_path()));
        let tested: Vec<_> = tests.into_iter().filter_map(|test| tested_for_one_bit(program, test)).collect();
        // A test says nothing of a loop's other iterations.
        let steady: Vec<_> = tested.iter().copied().filter(|size| terms.within(*size).is_none()).collect();
        let is_source =
            |term| matches!(terms.expr(term), Expr::Carried(..) | Expr::Final(..)) || tested.contains(&term);
        let given = self.arguments.iter().chain(&self.launch.block).copied();
        let integers = given.filter(|term| terms.sort(*term).is_integer());
        let mut sizes = program.below(integers, |term| is_source(term) || terms.is_input(term));
        sizes.retain(|size| {
            is_source(*size) && (tested.contains(size) || has_one_bit(program, *size, &mut steady.clone(), MAX_DEPTH))
        });
        sizes.sort_by_key(|size| std::cmp::Reverse(*size));
        sizes
    }
}

impl Prover<'_, '_, '_> {
    fn has_contradictory_premises(&mut self) -> bool {
        let all = self.encoder.logic.all(self.premises.clone());
        all != Formula::TRUE && self.is_impossible(all)
    }
}

/// The `x` of a test that `x & (x - 1)` is zero.
fn tested_for_one_bit(program: &Program<'_>, test: Term) -> Option<Term> {
    let terms = &program.terms;
    let bits = match terms.expr(test) {
        Expr::Binary(BinaryOp::Equal, bits, zero) if terms.value(zero) == Some(0) => bits,
        Expr::Unary(UnaryOp::Not, truth) if let Expr::Convert(bits) = terms.expr(truth) => bits,
        _ => return None,
    };
    let Expr::Binary(BinaryOp::And, a, b) = terms.expr(bits) else { return None };
    let is_before = |(size, before): &(Term, Term)| match terms.expr(*before) {
        Expr::Binary(BinaryOp::Sub, whole, one) => whole == *size && terms.value(one) == Some(1),
        _ => false,
    };
    [(a, b), (b, a)].into_iter().find(is_before).map(|(size, _)| size)
}

/// Whether a term is always zero or a power of two, given that the `known` ones are.
fn has_one_bit(program: &Program<'_>, term: Term, known: &mut Vec<Term>, depth: usize) -> bool {
    let terms = &program.terms;
    if !terms.sort(term).is_integer() || terms.sort(term).bits() < 32 || depth == 0 {
        return false;
    }
    let parts = match terms.expr(term) {
        _ if known.contains(&term) => return true,
        Expr::Constant(value) => return value >= 0 && value.count_ones() <= 1,
        Expr::Convert(inner) | Expr::Final(_, inner) | Expr::Binary(BinaryOp::Shl | BinaryOp::Shr, inner, _) => {
            vec![inner]
        }
        Expr::Binary(BinaryOp::Add, a, b) if a == b => vec![a],
        Expr::Binary(BinaryOp::Mul | BinaryOp::Div | BinaryOp::Min | BinaryOp::Max, a, b) | Expr::Select(_, a, b) => {
            vec![a, b]
        }
        // By induction over the iterations. If it fails, so does the whole question.
        Expr::Carried(id, index) => {
            known.push(term);
            vec![program.carried(id, index).initial, program.carried(id, index).next]
        }
        _ => return false,
    };
    parts.into_iter().all(|part| has_one_bit(program, part, known, depth - 1))
}
