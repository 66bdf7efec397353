//! Polynomials with integer coefficients, in a normal form: equal polynomials have equal representations.
//!
//! So `(y + 1) * w - y * w` is `w`, with no help from the solver.

use super::Atom;
use crate::arithmetic::gcd;
use smallvec::SmallVec;

/// A polynomial past one of these limits is not formed.
const MAX_MONOMIALS: usize = 96;
const MAX_DEGREE: usize = 8;
const MAX_COEFFICIENT: i128 = 1 << 96;

/// A product of atoms, in order. The empty one is 1.
pub type Monomial = SmallVec<[Atom; 4]>;

/// Its monomials are in order, and no coefficient is 0.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Polynomial(Vec<(Monomial, i128)>);

/// A monomial without the factors of another, if it has them all.
fn without(monomial: &[Atom], factors: &[Atom]) -> Option<Monomial> {
    let mut rest = Monomial::from_slice(monomial);
    for factor in factors {
        rest.remove(rest.iter().position(|atom| atom == factor)?);
    }
    Some(rest)
}

impl Polynomial {
    /// The same with no room to grow, for one that is kept.
    pub(super) fn compact(mut self) -> Self {
        self.0.shrink_to_fit();
        self
    }

    pub fn constant(value: i128) -> Self {
        Self(if value == 0 { Vec::new() } else { vec![(Monomial::new(), value)] })
    }

    pub fn monomial(atoms: &[Atom]) -> Self {
        Self(vec![(Monomial::from_slice(atoms), 1)])
    }

    fn normalised(mut terms: Vec<(Monomial, i128)>) -> Self {
        terms.sort_by(|a, b| a.0.cmp(&b.0));
        terms.dedup_by(|later, earlier| {
            let is_same = later.0 == earlier.0;
            if is_same {
                earlier.1 += later.1;
            }
            is_same
        });
        terms.retain(|(_, coefficient)| *coefficient != 0);
        Self(terms)
    }

    fn within_limits(self) -> Option<Self> {
        let fits =
            |(atoms, coefficient): &(Monomial, i128)| atoms.len() <= MAX_DEGREE && coefficient.abs() <= MAX_COEFFICIENT;
        (self.0.len() <= MAX_MONOMIALS && self.0.iter().all(fits)).then_some(self)
    }

    pub fn terms(&self) -> &[(Monomial, i128)] {
        &self.0
    }

    /// Each atom, once for each place where it stands.
    pub fn atoms(&self) -> impl Iterator<Item = Atom> {
        self.0.iter().flat_map(|(atoms, _)| atoms).copied()
    }

    pub fn constant_part(&self) -> i128 {
        self.0.first().filter(|(atoms, _)| atoms.is_empty()).map_or(0, |(_, value)| *value)
    }

    pub fn as_constant(&self) -> Option<i128> {
        self.atoms().next().is_none().then(|| self.constant_part())
    }

    /// The terms other than the constant.
    pub fn variable_terms(&self) -> &[(Monomial, i128)] {
        &self.0[usize::from(self.constant_part() != 0)..]
    }

    /// The greatest common divisor of the coefficients other than the constant, or 0 if there are none.
    pub fn content(&self) -> i128 {
        self.variable_terms().iter().fold(0, |all, (_, coefficient)| gcd(all, *coefficient))
    }

    pub fn plus(&self, other: &Self) -> Option<Self> {
        let mut sum = Vec::with_capacity(self.0.len() + other.0.len());
        let mut others = other.0.iter().peekable();
        for (atoms, value) in &self.0 {
            sum.extend(std::iter::from_fn(|| others.next_if(|(earlier, _)| earlier < atoms)).cloned());
            let total = value + others.next_if(|(same, _)| same == atoms).map_or(0, |(_, added)| *added);
            if total != 0 {
                sum.push((Monomial::from_slice(atoms), total));
            }
        }
        sum.extend(others.cloned());
        Self(sum).within_limits()
    }

    pub fn times(&self, other: &Self) -> Option<Self> {
        if self.0.len() * other.0.len() > 4 * MAX_MONOMIALS {
            return None;
        }
        if let Some(factor) = other.as_constant().filter(|factor| *factor != 0) {
            let scaled = |(atoms, value): &(Monomial, i128)| Some((atoms.clone(), value.checked_mul(factor)?));
            return Self(self.0.iter().map(scaled).collect::<Option<_>>()?).within_limits();
        }
        let mut terms = Vec::with_capacity(self.0.len() * other.0.len());
        for (left, a) in &self.0 {
            for (right, b) in &other.0 {
                let mut atoms = Monomial::from_slice(left);
                atoms.extend_from_slice(right);
                atoms.sort();
                terms.push((atoms, a.checked_mul(*b).filter(|product| product.abs() <= MAX_COEFFICIENT)?));
            }
        }
        Self::normalised(terms).within_limits()
    }

    /// Divides each coefficient by a positive number, rounding down.
    pub fn floor_divided(&self, divisor: i128) -> Self {
        Self::normalised(self.0.iter().map(|(atoms, value)| (atoms.clone(), value.div_euclid(divisor))).collect())
    }

    /// The polynomials `q` and `r` with `self = q * coefficient * factors + r`, where `r` has the terms that are no
    /// multiple of that.
    pub fn split(&self, factors: &[Atom], coefficient: i128) -> (Self, Self) {
        let (mut quotient, mut rest) = (Vec::new(), Vec::new());
        for (atoms, value) in &self.0 {
            match without(atoms, factors).filter(|_| value % coefficient == 0) {
                Some(others) => quotient.push((others, value / coefficient)),
                None => rest.push((atoms.clone(), *value)),
            }
        }
        (Self::normalised(quotient), Self(rest))
    }

    /// The polynomials `q` and `r` with `self = q * divisor + r`, for a divisor such as `2 * a + 16`. `r` has less of
    /// each multiple of the divisor's last term than the divisor has of that term.
    pub fn divided_by_sum(&self, divisor: &Self) -> Option<(Self, Self)> {
        let (factors, coefficient) = divisor.variable_terms().last().filter(|(_, coefficient)| *coefficient > 0)?;
        let (mut quotient, mut rest) = (Self::default(), self.clone());
        for _ in 0..MAX_MONOMIALS {
            let multiples = rest.0.iter().filter_map(|(atoms, value)| {
                Some((without(atoms, factors)?, value.div_euclid(*coefficient))).filter(|(_, times)| *times != 0)
            });
            let Some((others, times)) = multiples.max_by_key(|(others, _)| others.len()) else {
                return Some((quotient, rest));
            };
            quotient = quotient.plus(&Self(vec![(others.clone(), times)]))?;
            rest = rest.plus(&divisor.times(&Self(vec![(others, -times)]))?)?;
        }
        None
    }

    /// The quotient by another polynomial, if that leaves no remainder.
    pub fn exactly_divided(&self, divisor: &Self) -> Option<Self> {
        let leading = |polynomial: &Self| {
            polynomial.0.iter().max_by_key(|(atoms, _)| (atoms.len(), atoms.iter().rev().collect::<Vec<_>>())).cloned()
        };
        let (factors, coefficient) = leading(divisor)?;
        let (mut quotient, mut rest) = (Self::default(), self.clone());
        while let Some((atoms, value)) = leading(&rest) {
            let others = without(&atoms, &factors).filter(|_| value % coefficient == 0)?;
            quotient = quotient.plus(&Self(vec![(others.clone(), value / coefficient)]))?;
            rest = rest.plus(&divisor.times(&Self(vec![(others, -value / coefficient)]))?)?;
        }
        Some(quotient)
    }
}
