//! Deciding a formula about small integers by trying all their values.
//!
//! Indices that are made of a thread's number by bit tricks are hard for a solver, and a block has few threads. So
//! `2 * t - (t & 3) < 1024` is simply computed for each `t` below 512. Parts of a formula that have a large unknown are
//! left out, which only adds solutions.
//!
//! A formula about two threads has too many pairs of values. Each thread's values are listed alone, and only those
//! pairs are tried that satisfy the equations between the two, as a database joins two tables.

use super::formula::Node;
use super::polynomial::Monomial;
use super::{Atom, Definition, Formula, Int, Interval, Logic, Polynomial};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::rc::Rc;

/// The most values of one variable, of one thread's variables together, and of the pairs that the join leaves.
const MAX_VALUES: i128 = 1024;
const MAX_ROWS: i128 = 8192;
const MAX_PAIRS: usize = 16_384;
const MAX_DEPTH: u32 = 24;
/// No sum of a polynomial's terms overflows if each stays within this.
const MAX_TERM: i128 = 1 << 55;

type Variables = Rc<BTreeSet<Atom>>;
type Column = Rc<[i64]>;
/// Products of atoms, each with its coefficient.
type Sum = Vec<(Monomial, i128)>;

/// Finds the variables that formulas are computed from.
struct Dependencies<'l> {
    logic: &'l Logic,
    /// `None` for an atom that has too many values.
    of_atoms: FxHashMap<Atom, Option<Variables>>,
}

impl Dependencies<'_> {
    fn of_atom(&mut self, atom: Atom, depth: u32) -> Option<Variables> {
        if let Some(known) = self.of_atoms.get(&atom) {
            return known.clone();
        }
        let has_few_values = count_of(self.logic, atom) <= MAX_VALUES;
        let computed = match *self.logic.definition(atom) {
            _ if depth > MAX_DEPTH || has_few_values && self.logic.is_size(atom) => None,
            Definition::Application(..) => None,
            Definition::Quotient(a, b) | Definition::Remainder(a, b) => self.of_parts(&[a, b], &[], depth + 1),
            Definition::Choice(test, a, b) => self.of_parts(&[a, b], &[test], depth + 1),
        };
        // A digit of a large number is a variable of its own.
        let variables = computed
            .filter(|variables| row_count(self.logic, variables.iter()) <= MAX_ROWS)
            .or_else(|| has_few_values.then(|| Rc::new([atom].into())));
        self.of_atoms.insert(atom, variables.clone());
        variables
    }

    fn of_parts(&mut self, integers: &[Int], formulas: &[Formula], depth: u32) -> Option<Variables> {
        let mut all = BTreeSet::new();
        for integer in integers {
            for atom in self.logic.polynomial(*integer).atoms() {
                all.extend(self.of_atom(atom, depth)?.iter());
            }
        }
        for formula in formulas {
            let of_formula = match self.logic.node(*formula) {
                _ if depth > MAX_DEPTH => None,
                Node::NotNegative(integer) | Node::Zero(integer) => self.of_parts(&[integer], &[], depth),
                Node::Not(inner) => self.of_parts(&[], &[inner], depth + 1),
                Node::All(parts) => self.of_parts(&[], &parts, depth + 1),
            };
            all.extend(of_formula?.iter());
        }
        Some(Rc::new(all))
    }
}

fn count_of(logic: &Logic, atom: Atom) -> i128 {
    let Interval { least, greatest } = logic.atoms[atom.index()].bounds.always;
    if least.abs().max(greatest.abs()) > MAX_TERM { i128::MAX } else { greatest - least + 1 }
}

fn row_count<'a>(logic: &Logic, variables: impl Iterator<Item = &'a Atom>) -> i128 {
    variables.fold(1, |rows, atom| rows.saturating_mul(count_of(logic, *atom)))
}

/// Some choices of values for variables, one in each row, and what has been computed from them.
struct Table<'l> {
    logic: &'l Logic,
    rows: usize,
    columns: FxHashMap<Atom, Column>,
    operations: u64,
}

impl<'l> Table<'l> {
    fn of_all_values(logic: &'l Logic, variables: &[Atom]) -> Self {
        let rows = row_count(logic, variables.iter()) as usize;
        let (mut columns, mut repeats) = (FxHashMap::default(), 1);
        for &atom in variables {
            let (least, count) = (logic.atoms[atom.index()].bounds.always.least, count_of(logic, atom) as usize);
            columns.insert(atom, (0..rows).map(|row| least as i64 + (row / repeats % count) as i64).collect());
            repeats *= count;
        }
        Self { logic, rows, columns, operations: 0 }
    }

    fn of_pairs([first, second]: &[Self; 2], pairs: &[[usize; 2]]) -> Self {
        let mut columns = FxHashMap::default();
        for (side, table) in [first, second].into_iter().enumerate() {
            for (atom, column) in &table.columns {
                columns.insert(*atom, pairs.iter().map(|pair| column[pair[side]]).collect());
            }
        }
        Self { logic: first.logic, rows: pairs.len(), operations: (pairs.len() * columns.len()) as u64, columns }
    }

    /// `None` if a value is not defined or too large.
    fn atom(&mut self, atom: Atom) -> Option<Column> {
        if let Some(known) = self.columns.get(&atom) {
            return Some(known.clone());
        }
        let logic = self.logic;
        let mut divided = |dividend: Int, divisor: Int, part: fn(i64, i64) -> i64| -> Option<Vec<i64>> {
            let (dividends, divisors) = (self.integer(dividend)?, self.integer(divisor)?);
            dividends.into_iter().zip(divisors).map(|(a, b)| (b > 0).then(|| part(a, b))).collect()
        };
        let values = match *logic.definition(atom) {
            Definition::Quotient(dividend, divisor) => divided(dividend, divisor, i64::div_euclid)?,
            Definition::Remainder(dividend, divisor) => divided(dividend, divisor, i64::rem_euclid)?,
            Definition::Choice(test, then, otherwise) => {
                let (tests, then, otherwise) = (self.holds(test)?, self.integer(then)?, self.integer(otherwise)?);
                (0..self.rows).map(|row| if tests[row] { then[row] } else { otherwise[row] }).collect()
            }
            Definition::Application(..) => return None,
        };
        // A row that takes an atom out of its interval cannot occur, so any value will do there.
        let Interval { least, greatest } = logic.atoms[atom.index()].bounds.always;
        let [least, greatest] = [least, greatest].map(|end| end.clamp(i64::MIN.into(), i64::MAX.into()) as i64);
        let column: Column = values.into_iter().map(|value| value.clamp(least, greatest)).collect();
        self.columns.insert(atom, column.clone());
        Some(column)
    }

    fn integer(&mut self, integer: Int) -> Option<Vec<i64>> {
        self.sum(self.logic.polynomial(integer).terms().iter())
    }

    fn sum<'a>(&mut self, terms: impl Iterator<Item = &'a (Monomial, i128)>) -> Option<Vec<i64>> {
        let mut sums = vec![0; self.rows];
        for (atoms, coefficient) in terms {
            let greatest = atoms.iter().fold(coefficient.abs(), |product, atom| {
                let Interval { least, greatest } = self.logic.atoms[atom.index()].bounds.always;
                product.saturating_mul(least.abs().max(greatest.abs()).max(1))
            });
            if greatest > MAX_TERM {
                return None;
            }
            let mut products = vec![*coefficient as i64; self.rows];
            for atom in atoms {
                products.iter_mut().zip(self.atom(*atom)?.iter()).for_each(|(product, factor)| *product *= factor);
            }
            sums.iter_mut().zip(products).for_each(|(sum, product)| *sum += product);
            self.operations += self.rows as u64;
        }
        Some(sums)
    }

    fn holds(&mut self, formula: Formula) -> Option<Vec<bool>> {
        Some(match self.logic.node(formula) {
            Node::NotNegative(integer) => self.integer(integer)?.into_iter().map(|value| value >= 0).collect(),
            Node::Zero(integer) => self.integer(integer)?.into_iter().map(|value| value == 0).collect(),
            Node::Not(inner) => self.holds(inner)?.into_iter().map(|holds| !holds).collect(),
            Node::All(parts) => self.all_hold(parts.iter().copied())?,
        })
    }

    fn all_hold(&mut self, formulas: impl Iterator<Item = Formula>) -> Option<Vec<bool>> {
        let mut all = vec![true; self.rows];
        for formula in formulas {
            all.iter_mut().zip(self.holds(formula)?).for_each(|(all, holds)| *all &= holds);
            if !all.contains(&true) {
                break;
            }
        }
        Some(all)
    }
}

/// The parts of a goal that are tried, and their variables. Those of the second thread come second.
struct Enumeration<'l> {
    dependencies: Dependencies<'l>,
    parts: Vec<(Formula, Variables)>,
    variables: [Vec<Atom>; 2],
    operations: u64,
}

impl<'l> Enumeration<'l> {
    /// `None` if the goal's first part, which is the fault itself, has too many values.
    fn new(logic: &'l Logic, goal: Formula) -> Option<Self> {
        let mut dependencies = Dependencies { logic, of_atoms: FxHashMap::default() };
        let (mut parts, mut chosen) = (Vec::new(), BTreeSet::<Atom>::new());
        let sides = |all: &BTreeSet<Atom>| -> [Vec<Atom>; 2] {
            [false, true].map(|side| all.iter().copied().filter(|atom| logic.is_of_second(*atom) == side).collect())
        };
        for &part in logic.conjuncts(goal).iter() {
            let is_equation = matches!(logic.node(part), Node::Zero(_));
            let fits = |own: &Variables| {
                (parts.is_empty() || is_equation || !own.is_disjoint(&chosen))
                    && sides(&(&chosen | own)).iter().all(|side| row_count(logic, side.iter()) <= MAX_ROWS)
            };
            match dependencies.of_parts(&[], &[part], 0).filter(fits) {
                Some(own) => {
                    chosen.extend(own.iter());
                    parts.push((part, own));
                }
                None if parts.is_empty() => return None,
                None => {}
            }
        }
        Some(Self { dependencies, parts, variables: sides(&chosen), operations: 0 })
    }

    fn is_of_side(&self, variables: &Variables, side: usize) -> bool {
        variables.iter().all(|atom| self.variables[side].contains(atom))
    }

    /// The terms of an equation that belong to each thread, if none belongs to both.
    fn separated(&mut self, equation: &Polynomial) -> Option<[Sum; 2]> {
        let mut sides = [Vec::new(), Vec::new()];
        for (atoms, coefficient) in equation.terms() {
            let all: Vec<_> = atoms.iter().map(|atom| self.dependencies.of_atom(*atom, 0)).collect::<Option<_>>()?;
            let side = (0..2).find(|side| all.iter().all(|variables| self.is_of_side(variables, *side)))?;
            sides[side].push((atoms.clone(), if side == 0 { *coefficient } else { -coefficient }));
        }
        Some(sides)
    }

    /// `None` if the values could not all be tried.
    fn has_solution(&mut self) -> Option<bool> {
        let logic = self.dependencies.logic;
        let mut tables = [0, 1].map(|side| Table::of_all_values(logic, &self.variables[side]));
        let (mut own, mut equations, mut others) = ([Vec::new(), Vec::new()], Vec::new(), Vec::new());
        for (part, variables) in self.parts.clone() {
            match ((0..2).find(|side| self.is_of_side(&variables, *side)), logic.node(part)) {
                (Some(side), _) => own[side].push(part),
                (_, Node::Zero(integer)) if let Some(sides) = self.separated(&logic.polynomial(integer)) => {
                    equations.push(sides)
                }
                _ => others.push(part),
            }
        }
        // For each thread, the rows that meet its own conditions, by a hash of its sides of the equations.
        let mut rows_by_key = [FxHashMap::<i64, Vec<usize>>::default(), FxHashMap::default()];
        for (side, table) in tables.iter_mut().enumerate() {
            let (is_kept, mut keys) = (table.all_hold(own[side].iter().copied())?, vec![0i64; table.rows]);
            for equation in &equations {
                let values = table.sum(equation[side].iter())?;
                keys.iter_mut()
                    .zip(values)
                    .for_each(|(key, value)| *key = key.wrapping_mul(1_000_003).wrapping_add(value));
            }
            self.operations += table.operations;
            if !is_kept.contains(&true) || self.variables[1].is_empty() {
                return Some(is_kept.contains(&true));
            }
            self.operations += 8 * table.rows as u64;
            for row in (0..table.rows).filter(|row| is_kept[*row]) {
                rows_by_key[side].entry(keys[row]).or_default().push(row);
            }
        }
        let mut pairs = Vec::new();
        for (key, firsts) in &rows_by_key[0] {
            let seconds = rows_by_key[1].get(key).map_or(&[][..], Vec::as_slice);
            if pairs.len() + firsts.len() * seconds.len() > MAX_PAIRS {
                return None;
            }
            pairs.extend(firsts.iter().flat_map(|first| seconds.iter().map(|second| [*first, *second])));
        }
        let mut joined = Table::of_pairs(&tables, &pairs);
        let holds = joined.all_hold(others.into_iter());
        self.operations += joined.operations;
        Some(holds?.contains(&true))
    }
}

impl Logic {
    /// Whether trying all values shows that a goal cannot hold, and the operations that it took. `false` proves nothing.
    pub(super) fn fails_for_all_values(&self, goal: Formula) -> (bool, u64) {
        let Some(mut enumeration) = Enumeration::new(self, goal) else { return (false, 0) };
        (enumeration.has_solution() == Some(false), enumeration.operations)
    }
}
