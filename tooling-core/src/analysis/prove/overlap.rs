//! Whether two ranges of bytes overlap, in terms of rows and columns.
//!
//! `y1 * w + x1` and `y2 * w + x2` are equal exactly if `y1 = y2` and `x1 = x2`, provided that both `x` lie in `[0, w)`.
//! That proviso is about one thread, and is easy to prove. The formula about two threads then has no product, which is
//! what the solver needs to decide it reliably. Where the proviso is not proved, the products stay.

use super::Prover;
use gpu_model::arithmetic::gcd;
use gpu_model::logic::{Atom, Formula, Int, Logic, Polynomial};

/// The most strides that are tried for one pair of offsets.
const MAX_STRIDES: usize = 4;

/// Some units from a start, and what is known whenever they are touched.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Span {
    pub(super) start: Int,
    pub(super) length: Int,
    pub(super) given: Formula,
}

impl Prover<'_, '_, '_> {
    /// A formula that holds whenever two spans are both touched and have a unit in common.
    pub(super) fn overlap(&mut self, spans: [Span; 2]) -> Formula {
        let spans = self.without_common_slice(spans);
        let polynomials = spans.map(|span| self.encoder.logic.polynomial(span.start));
        let separating = self.separating_strides.keys().copied().find(|stride| {
            let [first, second] = polynomials.each_ref().map(|polynomial| polynomial.split(&[*stride], 1).0);
            // Rows of two lengths do not line up.
            !first.terms().is_empty() && !second.terms().is_empty() && first.content() == second.content()
        });
        let factors = match separating {
            Some(stride) => vec![vec![stride]],
            None => strides(&self.encoder.logic, [&polynomials[0], &polynomials[1]]),
        };
        for factor in factors {
            let multiples = polynomials.each_ref().map(|polynomial| polynomial.split(&factor, 1).0);
            let scale =
                multiples.iter().flat_map(Polynomial::terms).fold(0, |all, (_, coefficient)| gcd(all, *coefficient));
            let logic = &mut self.encoder.logic;
            let stride = logic.integer(Polynomial::monomial(&factor));
            let stride = logic.scale(stride, scale);
            let parts = polynomials.each_ref().map(|polynomial| polynomial.split(&factor, scale));
            let [rows, columns] = rows_and_columns(logic, spans, parts);
            if separating.is_some() || columns.iter().all(|column| self.is_within_row(*column, stride)) {
                let parts = [self.overlap(rows), self.overlap(columns)];
                return self.encoder.logic.all(parts);
            }
        }
        if let Some(overlap) = self.overlap_in_padded_rows(spans) {
            return overlap;
        }
        let logic = &mut self.encoder.logic;
        // Whole elements of one size overlap only if they are the same element.
        let distance = logic.subtract(spans[0].start, spans[1].start);
        if let Some(length @ 1..) = logic.value(spans[0].length).filter(|_| spans[0].length == spans[1].length)
            && logic.polynomial(distance).split(&[], length).1.terms().is_empty()
        {
            return logic.has_only_zero_digits(distance);
        }
        let starts_before_end = [(spans[0], spans[1]), (spans[1], spans[0])].map(|(one, other)| {
            let end = logic.add(other.start, other.length);
            logic.less(one.start, end)
        });
        logic.all(starts_before_end)
    }

    /// The same for rows whose length is a sum, as that of a tile with a halo is: `width + 2 * radius`.
    fn overlap_in_padded_rows(&mut self, spans: [Span; 2]) -> Option<Formula> {
        let logic = &mut self.encoder.logic;
        let [first, second] = spans.map(|span| logic.polynomial(span.start));
        let lengths = first.atoms().filter(|atom| !logic.is_size(*atom)).map(|index| first.split(&[index], 1).0);
        let length =
            lengths.into_iter().find(|sum| sum.terms().len() > 1 && sum.atoms().all(|it| logic.is_size(it)))?;
        let parts = [first.divided_by_sum(&length)?, second.divided_by_sum(&length)?];
        let stride = logic.integer(length);
        let [rows, columns] = rows_and_columns(logic, spans, parts);
        columns.iter().all(|column| self.is_within_row(*column, stride)).then(|| {
            let parts = [self.overlap(rows), self.overlap(columns)];
            self.encoder.logic.all(parts)
        })
    }

    /// The spans without the values of the host that both start with, as when the host loops over slices.
    fn without_common_slice(&mut self, mut spans: [Span; 2]) -> [Span; 2] {
        let logic = &mut self.encoder.logic;
        let [first, second] = spans.map(|span| logic.polynomial(span.start));
        for term @ (atoms, coefficient) in first.terms() {
            let is_of_host = !atoms.is_empty() && atoms.iter().all(|atom| logic.is_size(*atom));
            if is_of_host && *coefficient > 0 && second.terms().contains(term) {
                let product = logic.integer(Polynomial::monomial(atoms));
                let slice = logic.scale(product, *coefficient);
                spans.iter_mut().for_each(|span| span.start = logic.subtract(span.start, slice));
            }
        }
        spans
    }

    fn is_within_row(&mut self, column: Span, stride: Int) -> bool {
        if let Some(known) = self.rows.get(&(column, stride)) {
            return *known;
        }
        let leaves = self.leaves(column.start, column.length, stride, column.given);
        let is_within = self.is_impossible(leaves);
        self.rows.insert((column, stride), is_within);
        is_within
    }
}

/// Two spans as their rows and as their places within a row, given each start's quotient and remainder.
fn rows_and_columns(logic: &mut Logic, spans: [Span; 2], parts: [(Polynomial, Polynomial); 2]) -> [[Span; 2]; 2] {
    let rows = [0, 1].map(|side| Span { start: logic.integer(parts[side].0.clone()), length: Int::ONE, ..spans[side] });
    [rows, [0, 1].map(|side| Span { start: logic.integer(parts[side].1.clone()), ..spans[side] })]
}

/// The products of atoms that may be the length of a row. They are those that both
/// polynomials multiply by something else, and a size that only one has, as when the other is in the first row.
fn strides(logic: &Logic, polynomials: [&Polynomial; 2]) -> Vec<Vec<Atom>> {
    let is_common = |atom: &Atom| polynomials.iter().all(|polynomial| polynomial.atoms().any(|other| other == *atom));
    let monomials = || polynomials.into_iter().flat_map(Polynomial::terms).map(|(atoms, _)| atoms);
    let mut factors = Vec::new();
    for atoms in monomials() {
        let factor: Vec<_> = atoms.iter().copied().filter(is_common).collect();
        if !factor.is_empty() && factor.len() < atoms.len() && !factors.contains(&factor) {
            factors.push(factor);
        }
    }
    factors.sort_by_key(|factor| std::cmp::Reverse(factor.len()));
    let in_products = monomials().filter(|atoms| atoms.len() > 1).flatten();
    let lone = in_products.filter(|atom| logic.is_size(**atom) && !is_common(atom)).min();
    factors.splice(0..0, lone.map(|atom| vec![*atom]));
    factors.truncate(MAX_STRIDES);
    factors
}
