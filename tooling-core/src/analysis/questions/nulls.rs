//! Is a pointer that may be null used without a test?

use super::buffer_name;
use crate::analysis::kernel::KernelModel;
use crate::analysis::program::{Access, EventId, Expr, Influence, Site, Term, Usage};
use crate::analysis::search::Goal;
use crate::analysis::witness::{Answer, Witness};
use crate::ir::{BinaryOp, Sort};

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

impl<'u> KernelModel<'_, 'u> {
    pub fn null_uses(&self) -> Answer<NullUse<'u>> {
        let (program, terms) = (self.program, &self.program.terms);
        let tests: Vec<_> =
            self.uses().iter().filter(|used| used.usage == Usage::NullTest && !self.is_assertion(used.term)).collect();
        let mut found: Vec<_> = tests.iter().filter_map(|test| self.moved_before(test.term, test.site)).collect();
        let mut settled = Vec::new();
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
                found.extend(self.reached_with_null(id, site, access, cause));
                settled.push((roots, site.path));
            }
        }
        Answer::new(found, || self.gap())
    }

    /// Whether the kernel stops if the pointer is null.
    fn is_assertion(&self, pointer: Term) -> bool {
        let failures =
            self.events().filter(|(_, event)| matches!(event.action, crate::analysis::program::Action::Exit));
        failures
            .into_iter()
            .any(|(_, event)| self.program.inputs_of([self.program.path(event.site.path).test]).contains(&pointer))
    }

    fn moved_before(&self, pointer: Term, test: Site<'u>) -> Option<NullUse<'u>> {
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
        let goals = [self.likely_launch(), vec![Goal::equal(base, 0)]].concat();
        let witness = self.witness(&mut self.solved(&[16], true, &goals)?, &[]);
        Some(NullUse {
            site: moved.site,
            name: buffer_name(moved.site.node)?,
            cause: NullCause::MovedBefore(test),
            witness,
        })
    }

    fn reached_with_null(
        &self,
        id: EventId,
        site: Site<'u>,
        access: &Access,
        cause: NullCause<'u>,
    ) -> Option<NullUse<'u>> {
        let (program, terms) = (self.program, &self.program.terms);
        let mut pointer = access.address;
        while let Expr::Binary(BinaryOp::Offset, base, _) = terms.expr(pointer) {
            pointer = base;
        }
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
        let mut evaluation =
            crate::analysis::search::Evaluation::new(program, crate::analysis::search::Inputs::all(16));
        let is_index = |term| matches!(terms.expr(term), Expr::Thread(_) | Expr::Block(_));
        let is_allocated = |term| terms.sort(term) == Sort::Pointer && !terms.is_given(term) && term != pointer;
        if !evaluation.solve(&goals, &|term| !is_index(term) && !is_allocated(term)) {
            return None;
        }
        // So may a flag by which the host picks the kernel, where the null is the caller's choice too.
        let is_flag = |input: &Term| terms.sort(*input) == Sort::BOOL && !of_pointer.contains(input);
        let is_picked = terms.value(pointer).is_none()
            && matches!(cause, NullCause::Passed)
            && program.inputs_of([program.condition(self.host_path())]).iter().any(is_flag);
        let is_doubtful = is_picked || terms.conjuncts(condition).into_iter().any(may_stand_for_it);
        let witness = self.witness(&mut evaluation, &self.terms_of(id)).doubted_if(is_doubtful);
        Some(NullUse { site, name: buffer_name(site.node).unwrap_or_else(|| site.node.text()), cause, witness })
    }
}
