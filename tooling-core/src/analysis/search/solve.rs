//! Moves inputs until conditions hold. Each failing condition pushes the values that it needs down to an input, and
//! where that fails, boundary values are tried. It is a search with a fixed budget: failing proves nothing.

use super::Evaluation;
use crate::analysis::program::{Expr, Interval, PathId, Program, Term};
use crate::ir::{BinaryOp, Sort, UnaryOp};

const MAX_ROUNDS: usize = 5;
/// The most steps down a term for one goal.
const MAX_PUSHES: u32 = 120;
/// The most inputs of one goal that boundary values are tried for.
const MAX_TRIED_INPUTS: usize = 4;
const BOUNDARY_VALUES: [i64; 9] = [1, 2, 0, 4, 32, 64, 256, 1024, 4096];
const UNLIMITED: i128 = 1 << 100;

/// A term, and the values that it should have.
#[derive(Clone, Copy, Debug)]
pub struct Goal {
    pub term: Term,
    pub wanted: Interval,
}

impl Goal {
    pub fn equal(term: Term, value: i64) -> Self {
        Self::between(term, value, value)
    }

    pub fn between(term: Term, least: i64, greatest: i64) -> Self {
        Self { term, wanted: Interval::new(least.into(), greatest.into()) }
    }

    pub fn at_least(term: Term, least: i64) -> Self {
        Self { term, wanted: at_least(least.into()) }
    }

    /// The goals that take a path, outermost first.
    pub fn of_path(program: &Program<'_>, path: PathId) -> Vec<Self> {
        program.terms.conjuncts(program.condition(path)).into_iter().map(|test| Self::equal(test, 1)).collect()
    }
}

fn at_least(least: i128) -> Interval {
    Interval::new(least, UNLIMITED)
}

fn at_most(greatest: i128) -> Interval {
    Interval::new(-UNLIMITED, greatest)
}

fn exactly(value: i128) -> Interval {
    Interval::new(value, value)
}

impl Evaluation<'_, '_> {
    pub fn meets(&mut self, goal: Goal) -> bool {
        self.exact(goal.term).is_some_and(|value| exactly(value).is_within(goal.wanted))
    }

    /// Changes the values that `may_change` until all goals are met, and says whether they are.
    pub fn solve(&mut self, goals: &[Goal], may_change: &dyn Fn(Term) -> bool) -> bool {
        self.refuel();
        let is_solved = self.search(goals, may_change);
        self.refuel();
        is_solved
    }

    fn search(&mut self, goals: &[Goal], may_change: &dyn Fn(Term) -> bool) -> bool {
        let mut search = Search {
            evaluation: self,
            may_change,
            changed: Vec::new(),
            keeps_changed: true,
            rounds_up: true,
            pushes_left: 0,
        };
        for round in 0..MAX_ROUNDS {
            search.rounds_up = round % 2 == 0;
            let mut is_solved = true;
            for goal in goals {
                if !search.evaluation.meets(*goal) {
                    is_solved = false;
                    if !search.mend(*goal) {
                        return false;
                    }
                }
            }
            if is_solved {
                return true;
            }
        }
        goals.iter().all(|goal| self.meets(*goal))
    }
}

struct Search<'s, 'p, 'u> {
    evaluation: &'s mut Evaluation<'p, 'u>,
    may_change: &'s dyn Fn(Term) -> bool,
    /// Each change so far, with the value that was chosen before it.
    changed: Vec<(Term, Option<i64>)>,
    /// What an earlier goal has set is left alone if anything else will do.
    keeps_changed: bool,
    rounds_up: bool,
    pushes_left: u32,
}

impl Search<'_, '_, '_> {
    fn mend(&mut self, goal: Goal) -> bool {
        [true, false].into_iter().any(|keeps_changed| {
            (self.keeps_changed, self.pushes_left) = (keeps_changed, MAX_PUSHES);
            self.push(goal.term, goal.wanted)
        }) || self.try_boundaries(goal)
    }

    fn is_variable(&self, term: Term) -> bool {
        let terms = &self.evaluation.program.terms;
        let is_leaf = matches!(
            terms.expr(term),
            Expr::Thread(_) | Expr::Block(_) | Expr::Outcome(_) | Expr::Opaque(..) | Expr::Part { .. }
        );
        (terms.is_input(term) || is_leaf) && terms.sort(term) != Sort::Bytes
    }

    fn try_boundaries(&mut self, goal: Goal) -> bool {
        let program = self.evaluation.program;
        let mut variables = program.below([goal.term], |term| self.is_variable(term));
        variables.retain(|term| {
            self.is_variable(*term) && (self.may_change)(*term) && program.terms.sort(*term) != Sort::Pointer
        });
        variables.into_iter().take(MAX_TRIED_INPUTS).any(|variable| {
            let sort = program.terms.sort(variable);
            let floats = if sort == Sort::Float { &[-1][..] } else { &[] };
            BOUNDARY_VALUES.iter().chain(floats).any(|value| {
                let value = crate::ir::arithmetic::convert(*value, Sort::LONG, sort);
                self.attempt(goal, |search| search.assign(variable, value))
            })
        })
    }

    fn assign(&mut self, variable: Term, value: i64) -> bool {
        self.changed.push((variable, self.evaluation.inputs().values.get(&variable).copied()));
        self.evaluation.set(variable, Some(value));
        true
    }

    /// Makes a change, and takes it back unless the goal is then met.
    fn attempt(&mut self, goal: Goal, change: impl FnOnce(&mut Self) -> bool) -> bool {
        let changes = self.changed.len();
        if change(self) && self.evaluation.meets(goal) {
            return true;
        }
        for (variable, before) in self.changed.drain(changes..).rev() {
            self.evaluation.set(variable, before);
        }
        false
    }

    fn current(&mut self, term: Term) -> i128 {
        self.evaluation.program.terms.sort(term).exact(self.evaluation.number(term))
    }

    /// Tries to bring a term into an interval, and changes nothing if that fails.
    fn push(&mut self, term: Term, wanted: Interval) -> bool {
        let goal = Goal { term, wanted };
        if self.evaluation.meets(goal) {
            return true;
        }
        let terms = &self.evaluation.program.terms;
        let sort = terms.sort(term);
        let wanted = Interval::new(wanted.least.max(sort.least()), wanted.greatest.min(sort.greatest()));
        if wanted.least > wanted.greatest
            || self.pushes_left == 0
            || self.evaluation.is_exhausted()
            || sort == Sort::Float
            || terms.value(term).is_some()
        {
            return false;
        }
        self.pushes_left -= 1;
        let choices = self.choices(term, wanted);
        choices.into_iter().any(|steps| {
            self.attempt(goal, |search| steps.into_iter().all(|(operand, wanted)| search.push(operand, wanted)))
        }) || self.is_variable(term) && self.move_variable(term, wanted)
    }

    fn move_variable(&mut self, variable: Term, wanted: Interval) -> bool {
        if !(self.may_change)(variable)
            || self.keeps_changed && self.changed.iter().any(|(changed, _)| *changed == variable)
        {
            return false;
        }
        let nearest = self.current(variable).clamp(wanted.least, wanted.greatest);
        self.attempt(Goal { term: variable, wanted }, |search| search.assign(variable, nearest as i64))
    }

    /// The ways to bring a term into an interval. Each is a list of operands, with what they should be.
    fn choices(&mut self, term: Term, wanted: Interval) -> Vec<Vec<(Term, Interval)>> {
        let program = self.evaluation.program;
        let (yes, no) = (exactly(1), exactly(0));
        match program.terms.expr(term) {
            Expr::Unary(UnaryOp::Not, operand) => vec![vec![(operand, exactly(1 - wanted.least))]],
            Expr::Convert(operand) | Expr::Unary(UnaryOp::Abs, operand) => vec![vec![(operand, wanted)]],
            Expr::Carried(id, index) => vec![vec![(program.carried(id, index).initial, wanted)]],
            Expr::Select(test, a, b) => {
                let mut arms = vec![vec![(test, yes), (a, wanted)], vec![(test, no), (b, wanted)]];
                if !self.evaluation.holds(test) {
                    arms.reverse();
                }
                arms
            }
            Expr::Binary(BinaryOp::And, a, b) if program.terms.sort(a) == Sort::BOOL => {
                if wanted == yes {
                    vec![vec![(a, yes), (b, yes)]]
                } else {
                    vec![vec![(b, no)], vec![(a, no)]]
                }
            }
            Expr::Binary(op, a, b) if program.terms.sort(a) != Sort::Float => {
                let mut choices = self.binary_choices(op, [a, b], wanted);
                // A lower bound of 0 or less is no reason to make a size negative if the other side can move.
                choices.sort_by_key(|steps| steps.iter().any(|(_, wanted)| wanted.greatest <= 0));
                choices
            }
            // A tensor's length follows its sizes, where the code asks for any.
            Expr::Property(crate::analysis::program::Property::Length, tensor, _)
                if let Some(sizes) = program.dimensions.get(&tensor) =>
            {
                let length = self.current(term);
                sizes
                    .iter()
                    .map(|size| vec![(*size, divided(wanted, (length / self.current(*size).max(1)).max(1)))])
                    .collect()
            }
            _ => Vec::new(),
        }
    }

    fn binary_choices(&mut self, op: BinaryOp, [a, b]: [Term; 2], wanted: Interval) -> Vec<Vec<(Term, Interval)>> {
        let (left, right) = (self.current(a), self.current(b));
        let shifted = |by: i128| Interval::new(wanted.least + by, wanted.greatest + by);
        let multiplied = |by: i128| Interval::new(wanted.least * by, wanted.greatest * by + by - 1);
        let holds = wanted.least == 1;
        let either = |first, second| vec![vec![(a, first)], vec![(b, second)]];
        let one = exactly(1);
        match op {
            BinaryOp::Less if holds => either(at_most(right - 1), at_least(left + 1)),
            BinaryOp::Less => either(at_least(right), at_most(left)),
            BinaryOp::Equal if holds => either(exactly(right), exactly(left)),
            BinaryOp::Equal => {
                [either(at_least(right + 1), at_least(left + 1)), either(at_most(right - 1), at_most(left - 1))]
                    .concat()
            }
            BinaryOp::Add | BinaryOp::Offset => either(shifted(-right), shifted(-left)),
            BinaryOp::Sub => either(shifted(right), Interval::new(left - wanted.greatest, left - wanted.least)),
            BinaryOp::Mul => {
                let from_one = vec![vec![(b, one), (a, wanted)], vec![(a, one), (b, wanted)]];
                [either(divided(wanted, right), divided(wanted, left)), from_one].concat()
            }
            BinaryOp::Div if (1..1 << 40).contains(&right) => {
                let divisors = Interval::new(
                    left / (wanted.greatest + 1).max(1) + 1,
                    if wanted.least > 0 { left / wanted.least } else { UNLIMITED },
                );
                either(multiplied(right), divisors)
            }
            BinaryOp::Div => vec![vec![(b, one), (a, wanted)]],
            BinaryOp::Shr if (0..40).contains(&right) => vec![vec![(a, multiplied(1 << right))]],
            BinaryOp::Shl if (0..40).contains(&right) => {
                either(divided(wanted, 1 << right), exactly((wanted.greatest / left.max(1)).max(1).ilog2().into()))
            }
            BinaryOp::Rem if right > 0 => {
                [self.remainders(a, right, wanted.least), vec![vec![(b, exactly(left))], vec![(b, one)]]].concat()
            }
            BinaryOp::And if right > 0 && (right + 1) & right == 0 => self.remainders(a, right + 1, wanted.least),
            // `n & (n - 1)` is 0 for a power of two.
            BinaryOp::And if wanted.least == 0 => {
                let power = exactly(1 << left.max(right).max(1).ilog2());
                [either(power, power), vec![vec![(a, exactly(left & !right))]]].concat()
            }
            BinaryOp::And => vec![vec![(a, exactly(left | right))]],
            BinaryOp::Min | BinaryOp::Max => {
                let beyond = if op == BinaryOp::Min { at_least(wanted.least) } else { at_most(wanted.greatest) };
                vec![vec![(a, wanted), (b, beyond)], vec![(b, wanted), (a, beyond)]]
            }
            _ => Vec::new(),
        }
    }

    /// The ways to give a term a remainder: move it, or for none make one of its factors a multiple.
    fn remainders(&mut self, term: Term, modulus: i128, remainder: i128) -> Vec<Vec<(Term, Interval)>> {
        let terms = &self.evaluation.program.terms;
        let factors = match terms.expr(terms.bare(term)) {
            Expr::Binary(BinaryOp::Mul, a, b) if remainder == 0 => vec![term, a, b],
            _ => vec![term],
        };
        let nearest = |factor: Term| {
            let below = self.current(factor) / modulus * modulus + remainder;
            vec![(
                factor,
                exactly(if self.rounds_up && remainder == 0 || below <= 0 { below + modulus } else { below }),
            )]
        };
        factors.into_iter().map(nearest).collect()
    }
}

/// The numbers whose product with a factor is in an interval.
fn divided(wanted: Interval, factor: i128) -> Interval {
    if factor <= 0 {
        return Interval::new(1, 0);
    }
    Interval::new(-(-wanted.least).div_euclid(factor), wanted.greatest.div_euclid(factor))
}
