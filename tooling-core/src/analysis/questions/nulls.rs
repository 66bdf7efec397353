//! Is a pointer that may be null used without a test?
//!
//! A pointer may be null if the launch passes null, or if the kernel tests it somewhere. All others are assumed not to be.
//! In `if (bias) x += bias[i]; y = bias[0];` the first access is proved, and the second is found with `bias` null.

use super::buffer_name;
use crate::analysis::encode::{ThreadId, View};
use crate::analysis::kernel::KernelModel;
use crate::analysis::program::{Access, EventId, Expr, Influence, Program, Site, Term, Usage};
use crate::analysis::prove::Prover;
use crate::analysis::search::{Evaluation, Goal, Inputs};
use crate::analysis::verdict::{Answer, Assumption, Fault, Reason};
use crate::analysis::witness::{Witness, witnessed};
use crate::ir::{BinaryOp, Sort, UnaryOp};
use rustc_hash::FxHashMap;

/// The most accesses through one pointer for which a launch with null is sought.
const MAX_SEARCHES: u32 = 4;

pub enum NullCause<'u> {
    /// The launch passes null.
    Passed,
    /// The kernel tests the pointer elsewhere.
    Tested(Site<'u>),
    /// The pointer is moved here and tested later, when it is no longer null.
    MovedBefore(Site<'u>),
}

pub struct NullUse<'u> {
    pub site: Site<'u>,
    pub name: String,
    pub cause: NullCause<'u>,
    pub witness: Witness<'u>,
}

witnessed!(NullUse, site.node);

fn pointer_of(program: &Program<'_>, access: &Access) -> Term {
    let mut pointer = access.address;
    while let Expr::Binary(BinaryOp::Offset, base, _) = program.terms.expr(pointer) {
        pointer = base;
    }
    pointer
}

/// The conditions by which a pointer is chosen among others.
fn choices_in(program: &Program<'_>, pointer: Term) -> Vec<Term> {
    let below = program.below([pointer], |term| program.terms.sort(term) != Sort::Pointer);
    let condition_of = |term| if let Expr::Select(test, ..) = program.terms.expr(term) { Some(test) } else { None };
    below.into_iter().filter_map(condition_of).collect()
}

/// Whether the way to an access tests its very pointer, so that a search would be in vain.
fn is_guarded(program: &Program<'_>, site: Site<'_>, access: &Access) -> bool {
    let (terms, pointer) = (&program.terms, pointer_of(program, access));
    let is_null_test = |test| matches!(terms.expr(test), Expr::Binary(BinaryOp::Equal, own, null) if own == pointer && terms.value(null) == Some(0));
    terms.conjuncts(program.condition(site.path)).into_iter().any(|test| match terms.expr(test) {
        Expr::Convert(own) => own == pointer,
        Expr::Unary(UnaryOp::Not, denied) => is_null_test(denied),
        _ => false,
    })
}

impl<'p, 'u> KernelModel<'p, 'u> {
    pub fn null_uses(&self) -> Answer<'u, NullUse<'u>> {
        let mut prover = self.prover(Fault::NullUse);
        if self.accesses().any(|(.., access)| self.program.object_of(access.address).is_none()) {
            prover.assume(Assumption::NotNull);
        }
        let (program, terms) = (self.program, &self.program.terms);
        let tests: Vec<_> =
            self.uses().iter().filter(|used| used.usage == Usage::NullTest && !self.is_assertion(used.term)).collect();
        let mut found: Vec<_> =
            tests.iter().filter_map(|test| self.moved_before(&mut prover, test.term, test.site)).collect();
        let (mut settled, mut searches) = (Vec::new(), FxHashMap::default());
        for (id, site, access) in self.accesses() {
            let roots = program.roots(access.address);
            let tested = tests.iter().find(|test| roots == [test.term] && self.arguments.contains(&test.term));
            let cause = match tested {
                Some(test) => NullCause::Tested(test.site),
                None if roots
                    .iter()
                    .any(|root| terms.value(*root) == Some(0) && terms.sort(*root) == Sort::Pointer) =>
                {
                    NullCause::Passed
                }
                None => continue,
            };
            if !settled.contains(&(roots.clone(), site.path)) && found.iter().all(|known| known.site.node != site.node)
            {
                if !self.prove_not_null(&mut prover, id, access, tested.map(|test| test.term))
                    && !is_guarded(program, site, access)
                    && let count @ ..MAX_SEARCHES = searches.entry(roots.clone()).or_insert(0)
                {
                    *count += 1;
                    let search = || self.reached_with_null(id, site, access, cause).into_iter().collect();
                    found.extend(self.search_unless_settled((Fault::NullUse, site.node.position().id()), search));
                }
                settled.push((roots, site.path));
            }
        }
        self.conclude(prover, found)
    }

    /// The obligation that an access is not through null, nor through a tested pointer while that is null.
    fn prove_not_null(
        &self,
        prover: &mut Prover<'_, 'p, 'u>,
        id: EventId,
        access: &Access,
        tested: Option<Term>,
    ) -> bool {
        let (site, open_before) = (self.program.event(id).site, prover.open_count());
        if self.gives_up_at(prover, site.node) {
            return false;
        }
        for instance in prover.encoder.instances(site, ThreadId::FIRST) {
            let Some(targets) = prover.encoder.targets(access.address, instance.view) else {
                prover.leave_open(Reason::UnknownPointer, site.node);
                break;
            };
            for target in targets
                .iter()
                .filter(|target| Some(target.root) == tested || self.program.terms.value(target.root) == Some(0))
            {
                let pointer = prover.encoder.value(target.root, View::FIRST);
                let is_null = prover.encoder.logic.is_zero(pointer);
                let violation = prover.encoder.logic.all([is_null, target.when, instance.reached]);
                prover.rule_out(violation, &[instance.view], self.blame(&[id]), site.node);
            }
        }
        prover.open_count() == open_before
    }

    /// Whether the kernel stops if the pointer is null.
    fn is_assertion(&self, pointer: Term) -> bool {
        let failures =
            self.events().filter(|(_, event)| matches!(event.action, crate::analysis::program::Action::Exit));
        failures
            .into_iter()
            .any(|(_, event)| self.program.inputs_of([self.program.path(event.site.path).test]).contains(&pointer))
    }

    fn moved_before(&self, prover: &mut Prover<'_, 'p, 'u>, pointer: Term, test: Site<'u>) -> Option<NullUse<'u>> {
        let terms = &self.program.terms;
        let Expr::Binary(BinaryOp::Offset, base, _) = terms.expr(pointer) else { return None };
        let is_offset = |usage| matches!(usage, Usage::Offset { address, .. } if address == pointer);
        let moved = self
            .uses()
            .iter()
            .find(|used| is_offset(used.usage) && self.arguments.contains(&base) && terms.is_input(base))?;
        // A helper that takes an optional pointer may be given one that its caller knows to be there.
        let is_tested_before = self.program.inputs_of([self.program.condition(moved.site.path)]).contains(&base);
        if moved.site.frame != test.frame || is_tested_before {
            return None;
        }
        prover.leave_open(Reason::Unconfirmed, moved.site.node);
        let goals = [self.likely_launch(), vec![Goal::equal(base, 0)]].concat();
        let search = || {
            let launch = self.solved(Inputs::ordinary(), &self.likely_launch())?;
            let witness = self.witness(&mut self.solved(launch.inputs().clone(), &goals)?, &[]);
            let (name, cause) = (buffer_name(moved.site.node)?, NullCause::MovedBefore(test));
            Some(NullUse { site: moved.site, name, cause, witness })
        };
        self.search_unless_settled(moved.site.node.position().id(), || search().into_iter().collect()).pop()
    }

    fn reached_with_null(
        &self,
        id: EventId,
        site: Site<'u>,
        access: &Access,
        cause: NullCause<'u>,
    ) -> Option<NullUse<'u>> {
        let (program, terms) = (self.program, &self.program.terms);
        let pointer = pointer_of(program, access);
        let condition = program.condition(site.path);
        // A flag, a count or another pointer may say whether this one is there, by an agreement with the caller.
        let of_pointer = program.inputs_of([pointer]);
        let may_stand_for_it = |test: Term| {
            let is_uniform = !self.influence(test).has(Influence::THREAD | Influence::BLOCK);
            let others = program.inputs_of([test]).into_iter().filter(|input| !of_pointer.contains(input));
            let is_passed = matches!(cause, NullCause::Passed);
            let mut flags =
                others.filter(|input| !(is_passed && terms.sort(*input) == Sort::Pointer && terms.is_given(*input)));
            self.influence(test).has(Influence::LOST)
                || is_uniform && (flags.next().is_some() || self.influence(test).has(Influence::DATA))
        };
        // The kernel's own choice of null, as in `p ? p + i : nullptr`, shows that it expects none there.
        if terms.varies(pointer) && !matches!(terms.expr(pointer), Expr::Select(..)) {
            return None;
        }
        let goals = [self.likely_launch(), vec![Goal::equal(pointer, 0)], Goal::of_path(program, site.path)].concat();
        let launch = self.solved(Inputs::ordinary(), &self.likely_launch())?;
        let mut evaluation = Evaluation::starting_for(program, launch.inputs().clone(), &goals);
        let is_index = |term| matches!(terms.expr(term), Expr::Thread(_) | Expr::Block(_));
        let is_allocated = |term| terms.sort(term) == Sort::Pointer && !terms.is_given(term) && term != pointer;
        // Of `flag ? nullptr : p + i`, the null in question is the written one. `p` is never tested, and so is there.
        let roots = if matches!(cause, NullCause::Passed) { program.roots(pointer) } else { Vec::new() };
        let tested = program.inputs_of(choices_in(program, pointer));
        let is_there = |term| roots.contains(&term) && !tested.contains(&term);
        if !evaluation.solve(&goals, &|term| !is_index(term) && !is_allocated(term) && !is_there(term)) {
            return None;
        }
        // So may a flag by which the host picks the kernel, where the null is the caller's choice too.
        let is_flag = |input: &Term| terms.sort(*input) == Sort::BOOL && !of_pointer.contains(input);
        let is_picked = terms.value(pointer).is_none()
            && matches!(cause, NullCause::Passed)
            && program.inputs_of([program.condition(self.host_path())]).iter().any(is_flag);
        let is_unsure = is_picked || terms.conjuncts(condition).into_iter().any(may_stand_for_it);
        let witness = self.witness(&mut evaluation, &self.terms_of(id)).low_confidence_if(is_unsure);
        Some(NullUse { site, name: buffer_name(site.node).unwrap_or_else(|| site.node.text()), cause, witness })
    }
}
