//! What every proof about a kernel may rely on: the launch happens, and it succeeds.
//!
//! For `if (n > 0) k<<<(n + 255) / 256, 256>>>(v, n)` the premises are `n > 0` and `1 <= (n + 255) / 256 < 2^31`. Tests of
//! the host that say nothing about the kernel's inputs are left out, which only makes proofs harder.

use super::Prover;
use crate::analysis::encode::{Setting, Snapshot, View};
use crate::analysis::kernel::{KernelModel, SolverUse};
use crate::analysis::program::{Action, EventId, Expr, Influence, PathId, Program, Ranges, Term, Terms, interval_of};
use crate::analysis::verdict::{Assumption, Fault, Reason};
use crate::ir::{BinaryOp, UnaryOp};
use crate::syntax::ast::Node;
use gpu_model::logic::{Formula, Int, Interval};
use rustc_hash::FxHashSet;
use std::cell::OnceCell;

/// A test of the host that has more terms than this is left out.
const MAX_TEST_TERMS: usize = 200;
/// Once this many launches of a kernel have left a question open, the others are only searched for its faults.
const MAX_OPEN_LAUNCHES: u64 = 2;
const AXES: [&str; 3] = ["x", "y", "z"];

pub(in crate::analysis) struct Premises {
    setting: Setting,
    /// The tests on the way to the launch that bear on the kernel, outermost first.
    tests: Vec<Term>,
    /// What is false in every launch that gets past the assertions at the top of the kernel.
    failures: Vec<Term>,
    /// What the host has divided by to get the sizes of the launch and its buffers. A zero would have stopped it.
    divisors: Vec<Term>,
    /// The names of the extents that are assumed to be 1.
    unused_axes: Vec<String>,
    /// The premises as formulas, with the encoder that made them.
    encoded: OnceCell<(Snapshot, Vec<Formula>)>,
}

impl<'p, 'u> KernelModel<'p, 'u> {
    fn premises(&self) -> &Premises {
        self.premises[0].get_or_init(|| self.find_premises(self.opening_assertions()))
    }

    /// The question about preconditions cannot rely on what the kernel itself asserts or requires.
    fn premises_for(&self, fault: Fault) -> &Premises {
        let has_own = self.program.requirements.len() > self.start.requirements;
        if fault == Fault::BrokenPrecondition && has_own {
            self.premises[1].get_or_init(|| self.find_premises(Vec::new()))
        } else {
            self.premises()
        }
    }

    /// The conditions under which all threads stop before any has done anything.
    fn opening_assertions(&self) -> Vec<Term> {
        let stops = self.events().take_while(|(_, event)| matches!(event.action, Action::Exit));
        let failures = stops.map(|(_, event)| self.program.condition(event.site.path));
        failures.filter(|failure| !self.program.terms.varies(*failure) && *failure != Term::TRUE).collect()
    }

    /// The host's tests that proofs rely on. The same kernel under other tests needs proofs of its own.
    pub(in crate::analysis) fn assumed_tests(&self) -> &[Term] {
        &self.premises().tests
    }

    pub(in crate::analysis) fn prover(&self, fault: Fault) -> Prover<'_, 'p, 'u> {
        let premises = self.premises_for(fault);
        let mut prover = Prover::new(self.program, &premises.setting, fault);
        let unit = self.program.unit;
        if let Some(earlier) = unit.analyses().left_open.borrow().get(&(self.kernel.pattern(), fault))
            && earlier.len() as u64 >= unit.effort().scale(MAX_OPEN_LAUNCHES)
        {
            prover.give_up(earlier[0].clone());
        }
        let has_counterexamples = matches!(fault, Fault::OutOfBounds | Fault::SharedRace | Fault::GlobalRace);
        if self.solver_use.get() == SolverUse::None
            || self.solver_use.get() == SolverUse::Counterexamples && !has_counterexamples
        {
            prover.do_without_solver();
        }
        let assumed = if fault == Fault::BrokenPrecondition { self.start.requirements } else { usize::MAX };
        for requirement in self.program.requirements.iter().take(assumed) {
            prover.assume(Assumption::Required(requirement.text.clone()));
        }
        prover
    }

    /// Whether to stop before the next obligation. Before the first it adds the premises, which many questions never need.
    pub(in crate::analysis) fn gives_up_at(&self, prover: &mut Prover<'_, 'p, 'u>, place: Node<'u>) -> bool {
        let gives_up = prover.gives_up_at(place);
        if !gives_up {
            self.need_premises(prover);
        }
        gives_up
    }

    pub(in crate::analysis) fn need_premises(&self, prover: &mut Prover<'_, 'p, 'u>) {
        if !std::mem::replace(&mut prover.has_premises, true) {
            self.add_premises(prover);
        }
    }

    fn add_premises(&self, prover: &mut Prover<'_, 'p, 'u>) {
        let premises = self.premises_for(prover.obligations.fault);
        self.program.assumptions.iter().for_each(|assumption| prover.assume(assumption.clone()));
        if !premises.unused_axes.is_empty() {
            prover.assume(Assumption::UnusedAxes(premises.unused_axes.clone()));
        }
        // A simplified launch serves one proof, so its premises are not kept.
        let is_simplified = self.simplification.case.is_some() || !self.simplification.forgotten.is_empty();
        if is_simplified || !prover.encoder.is_blank() {
            return self.encode_premises(premises, prover);
        }
        let (snapshot, formulas) = premises.encoded.get_or_init(|| {
            let mut first = Prover::new(self.program, &premises.setting, prover.obligations.fault);
            self.encode_premises(premises, &mut first);
            (first.encoder.into_snapshot(), first.premises)
        });
        prover.encoder.restore(snapshot);
        prover.premises.clone_from(formulas);
    }

    fn encode_premises(&self, premises: &Premises, prover: &mut Prover<'_, 'p, 'u>) {
        for test in &premises.tests {
            let holds = prover.encoder.truth(*test, View::FIRST);
            prover.add_premise(holds);
        }
        for failure in &premises.failures {
            let fails = prover.encoder.truth(*failure, View::FIRST);
            let passes = prover.encoder.logic.not(fails);
            prover.add_premise(passes);
        }
        for id in self.site.into_iter().flat_map(|site| self.program.loops_around(site)) {
            if self.launch_terms().any(|term| self.program.terms.within(term) >= Some(id)) {
                let iteration = prover.encoder.iteration(id, View::FIRST);
                let started = prover.encoder.has_started(id, iteration, View::FIRST);
                prover.add_premise(started);
            }
        }
        for divisor in &premises.divisors {
            let value = prover.encoder.value(*divisor, View::FIRST);
            let is_not_zero = if prover.encoder.logic.interval(value).least >= 0 {
                prover.encoder.logic.less(Int::ZERO, value)
            } else {
                prover.encoder.logic.differ([(value, Int::ZERO)])
            };
            prover.add_premise(is_not_zero);
        }
        let limits = self.program.unit.limits();
        // The block comes first, since the grid often divides by it.
        let extents =
            self.launch.block.into_iter().zip(limits.block).chain(self.launch.grid.into_iter().zip(limits.grid));
        for (extent, limit) in extents {
            let (extent, allowed) =
                (prover.encoder.extent(extent), Interval::new(1, limit.min(i32::MAX.into()).into()));
            let is_valid = prover.encoder.logic.is_within(extent, allowed);
            prover.add_premise(is_valid);
            prover.encoder.logic.narrow(extent, allowed);
        }
        let threads = self.launch.block.iter().fold(Int::ONE, |product, extent| {
            let extent = prover.encoder.extent(*extent);
            prover.encoder.logic.multiply(product, extent)
        });
        let fits = prover.encoder.logic.is_within(threads, Interval::at_most(self.max_threads.into()));
        prover.add_premise(fits);
    }

    /// Adds that the signed arithmetic which gives the launch its sizes and its arguments does not overflow.
    pub(in crate::analysis) fn assume_host_fits(&self, prover: &mut Prover<'_, 'p, 'u>) {
        let terms = &self.program.terms;
        let is_arithmetic = |term| matches!(terms.expr(term), Expr::Binary(op, ..) if op != BinaryOp::And);
        let is_always_computed = |term| is_arithmetic(term) || matches!(terms.expr(term), Expr::Convert(_));
        for term in self.program.below(self.launch_terms(), |term| !is_always_computed(term)) {
            if is_arithmetic(term) && terms.sort(term).is_signed() {
                let ideal = prover.encoder.ideal(term, View::FIRST);
                let fits = prover.encoder.logic.is_within(ideal, interval_of(terms.sort(term)));
                prover.add_premise(fits);
            }
        }
    }

    fn launch_terms(&self) -> impl Iterator<Item = Term> {
        let extents = self.launch.grid.into_iter().chain(self.launch.block);
        extents.chain([self.launch.shared_bytes]).chain(self.arguments.iter().copied())
    }

    /// Why the solver's way to break an obligation about some events may not be a real one.
    pub(in crate::analysis) fn blame(&self, events: &[EventId]) -> Reason {
        let influence = events.iter().fold(Influence::default(), |all, id| {
            let terms = self.terms_of(*id).into_iter();
            terms.fold(all | self.control(self.program.event(*id).site), |all, term| all | self.influence(term))
        });
        match self.site {
            _ if influence.has(Influence::LOST) => Reason::UnknownValue,
            _ if influence.has(Influence::DATA) => Reason::DependsOnData,
            None => Reason::NoLaunch,
            Some(_) => Reason::Unconfirmed,
        }
    }

    fn find_premises(&self, failures: Vec<Term>) -> Premises {
        let (program, terms) = (self.program, &self.program.terms);
        let sizes = self.accesses().flat_map(|(.., access)| program.roots(access.address));
        let sizes: Vec<_> = sizes.filter_map(|root| program.object(program.object_at(root)?).bytes).collect();
        let extents = self.launch.grid.into_iter().chain(self.launch.block);
        let divisors = divisors_in(program, sizes.iter().copied().chain(extents.clone()));
        let used: FxHashSet<_> =
            self.events().flat_map(|(id, _)| self.terms_of(id)).chain(sizes).chain(extents).collect();
        let mut used: Vec<_> = used.into_iter().collect();
        used.sort();
        let mut setting = Setting {
            extents: Some((self.launch.grid, self.launch.block)),
            influences: Some(self.influences.clone()),
            first_loop: self.start.loops,
            simplification: self.simplification.clone(),
            read_only: self.read_only_roots(),
            ..Setting::default()
        };
        let mut ranges = Ranges::new(program, &[self.host_path()]);
        for size in Setting::sizes_in(program, used.iter().copied()) {
            // A host that sets a negative lower bound expects negative values.
            if !((terms.sort(size).least() / 2)..0).contains(&ranges.of(size).least) {
                setting.sizes.insert(size, 0);
            }
        }
        // A block whose size is asserted is as good as a constant one, and keeps the formulas linear.
        let mut passed = Vec::new();
        for failure in &failures {
            let mut tests = terms.conjuncts(*failure);
            tests.retain(|test| !passed.contains(test));
            if let [only] = tests[..]
                && let Expr::Unary(UnaryOp::Not, asserted) = terms.expr(only)
            {
                passed.extend(terms.conjuncts(asserted));
            }
        }
        setting.fixed.extend(passed.into_iter().filter_map(|test| fixed_input(terms, test)));
        let mut unused_axes = Vec::new();
        let vectors = [
            ("gridDim", self.launch.grid, Influence::block as fn(_) -> _),
            ("blockDim", self.launch.block, Influence::thread),
        ];
        for (name, extents, of_axis) in vectors {
            for axis in [1, 2] {
                let is_open = self.site.is_none() || matches!(terms.expr(extents[axis]), Expr::Part { .. });
                if is_open
                    && terms.is_input(extents[axis])
                    && !setting.fixed.contains_key(&extents[axis])
                    && !self.is_axis_used(axis, of_axis)
                {
                    setting.fixed.insert(extents[axis], 1);
                    unused_axes.push(format!("{name}.{}", AXES[axis]));
                }
            }
        }
        let tests = related_tests(program, &setting, self.host_path(), used.into_iter().chain(self.launch_terms()));
        setting.equals.extend(tests.iter().filter_map(|test| equated(terms, *test)));
        let equal_sizes = setting.equals.iter().filter_map(|(size, equal)| Some((*equal, *setting.sizes.get(size)?)));
        setting.sizes.extend(equal_sizes.collect::<Vec<_>>());
        Premises { setting, tests, failures, divisors, unused_axes, encoded: OnceCell::new() }
    }

    fn read_only_roots(&self) -> FxHashSet<Term> {
        let program = self.program;
        let (mut read, mut written) = (FxHashSet::default(), FxHashSet::default());
        for (_, event) in self.events() {
            match event.action {
                Action::Access(access) if !access.kind.writes() => read.extend(program.roots(access.address)),
                Action::Access(access) if program.roots(access.address).is_empty() => return FxHashSet::default(),
                Action::Access(access) => written.extend(program.roots(access.address)),
                Action::Escape { address, may_write: true } => written.extend(program.roots(address)),
                _ => {}
            }
        }
        // A pointer that is loaded or not followed may be to any buffer.
        if written.iter().any(|root| program.terms.varies(*root)) {
            return FxHashSet::default();
        }
        read.retain(|root| !written.contains(root) && program.is_global_memory(*root));
        read
    }
}

/// The divisors of the integer divisions that are made whenever some terms are computed.
fn divisors_in(program: &Program<'_>, computed: impl IntoIterator<Item = Term>) -> Vec<Term> {
    let terms = &program.terms;
    let is_always_computed = |term| match terms.expr(term) {
        Expr::Binary(op, ..) => op != BinaryOp::And,
        other => matches!(other, Expr::Convert(_)),
    };
    let divisor = |term| match terms.expr(term) {
        Expr::Binary(BinaryOp::Div | BinaryOp::Rem, _, divisor) if terms.sort(divisor).is_integer() => Some(divisor),
        _ => None,
    };
    let all = program.below(computed, |term| !is_always_computed(term)).into_iter().filter_map(divisor);
    all.filter(|divisor| terms.value(*divisor).is_none() && !terms.varies(*divisor)).collect()
}

/// A value that a test says is a constant or an earlier value, and that one. Using one for both keeps products alike.
fn equated(terms: &Terms, test: Term) -> Option<(Term, Term)> {
    let Expr::Binary(BinaryOp::Equal, a, b) = terms.expr(test) else { return None };
    let is_whole = |term| terms.is_input(term) || matches!(terms.expr(term), Expr::Select(..));
    let (replaced, kept) = if terms.value(b).is_some() { (a, b) } else { (a.max(b), a.min(b)) };
    let is_plain = terms.sort(a).is_integer() && terms.sort(a) == terms.sort(b) && terms.sort(a).bits() >= 32;
    (is_plain && is_whole(replaced) && (is_whole(kept) || terms.value(kept).is_some())).then_some((replaced, kept))
}

/// The input that a test compares with a small constant, and that constant.
fn fixed_input(terms: &Terms, test: Term) -> Option<(Term, i128)> {
    let Expr::Binary(BinaryOp::Equal, mut input, constant) = terms.expr(test) else { return None };
    while let Expr::Convert(inner) = terms.expr(input)
        && terms.sort(inner).bits() <= terms.sort(input).bits()
    {
        input = inner;
    }
    let value = terms.value(constant).filter(|value| (0..=i32::MAX.into()).contains(value))?;
    (terms.is_input(input) && terms.sort(input).is_integer() && terms.sort(input).holds(value.into()))
        .then_some((input, value.into()))
}

/// The tests of a path that share an input with some terms, directly or through another test.
pub(super) fn related_tests(
    program: &Program<'_>,
    setting: &Setting,
    path: PathId,
    about: impl IntoIterator<Item = Term>,
) -> Vec<Term> {
    let terms = &program.terms;
    let is_input = |term| terms.is_input(term) || setting.simplification.forgotten.contains(&term);
    let is_hosts_counter = |term| matches!(terms.expr(term), Expr::Carried(..)) && !terms.varies(term);
    let is_leaf = |term| is_input(term) || is_hosts_counter(term);
    let used = program.below(about, is_input);
    let mut wanted: FxHashSet<_> = used.iter().copied().filter(|term| is_leaf(*term)).collect();
    if wanted.is_empty() {
        return Vec::new();
    }
    let leaves_of = |test| {
        let count = std::cell::Cell::new(0);
        let mut below = program.below([test], |term| count.replace(count.get() + 1) > MAX_TEST_TERMS || is_leaf(term));
        below.retain(|term| is_leaf(*term));
        // An equation costs nothing however long it is, since one side then stands for the other.
        (count.get() <= MAX_TEST_TERMS || equated(terms, test).is_some()).then_some((test, below))
    };
    let tests: Vec<_> = terms.conjuncts(program.condition(path)).into_iter().filter_map(leaves_of).collect();
    let is_related = |leaves: &[Term], wanted: &FxHashSet<Term>| leaves.iter().any(|leaf| wanted.contains(leaf));
    let direct = tests.iter().filter(|(_, leaves)| is_related(leaves, &wanted));
    wanted.extend(direct.flat_map(|(_, leaves)| leaves).copied().collect::<Vec<_>>());
    let is_kept = |(test, leaves): &(Term, Vec<Term>)| {
        is_related(leaves, &wanted) || equated(terms, *test).is_some_and(|(replaced, _)| used.contains(&replaced))
    };
    tests.into_iter().filter(is_kept).map(|(test, _)| test).collect()
}
