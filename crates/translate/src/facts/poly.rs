//! Polynomials with integer coefficients over numbered atoms.

use std::ops::{Add, Mul, Neg, Sub};

pub(super) type Atom = usize;
/// Highest first, with repeats for powers.
type Monomial = Vec<Atom>;

/// Terms are sorted by monomial and none is zero, so that equal polynomials are equal values.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Poly(Vec<(Monomial, i128)>);

impl Poly {
    const MOST_TERMS: usize = 48;
    const MOST_DEGREE: usize = 12;

    pub(super) fn constant(value: i128) -> Self {
        Self::of(vec![(Vec::new(), value)])
    }

    pub(super) fn atom(atom: Atom) -> Self {
        Self(vec![(vec![atom], 1)])
    }

    fn of(mut terms: Vec<(Monomial, i128)>) -> Self {
        terms.sort_unstable();
        terms.dedup_by(|next, kept| {
            let is_like = next.0 == kept.0;
            kept.1 += if is_like { next.1 } else { 0 };
            is_like
        });
        terms.retain(|term| term.1 != 0);
        Self(terms)
    }

    pub(super) fn terms(&self) -> &[(Monomial, i128)] {
        &self.0
    }

    pub(super) fn as_constant(&self) -> Option<i128> {
        match &self.0[..] {
            [] => Some(0),
            [(atoms, value)] if atoms.is_empty() => Some(*value),
            _ => None,
        }
    }

    /// Whether a product of two such cannot overflow, and is quick.
    pub(super) fn is_small(&self) -> bool {
        let is_small = |(atoms, value): &(Monomial, i128)| {
            value.abs() < 1 << 56 && atoms.len() <= Self::MOST_DEGREE
        };
        self.0.len() <= Self::MOST_TERMS && self.0.iter().all(is_small)
    }

    pub(super) fn highest(&self) -> Option<Atom> {
        self.0.last()?.0.first().copied()
    }

    /// `(a, b)` such that this is `a * atom + b`, and `b` is free of the atom.
    pub(super) fn split(&self, atom: Atom) -> (Self, Self) {
        self.divide(&Self::atom(atom)).unwrap_or_default()
    }

    /// The terms that a single term divides, divided by it, and the rest.
    pub(super) fn divide(&self, divisor: &Self) -> Option<(Self, Self)> {
        let [(factors, scale)] = &divisor.0[..] else { return None };
        let divide = |(atoms, value): &(Monomial, i128)| {
            let mut atoms = atoms.clone();
            for factor in factors {
                atoms.remove(atoms.iter().position(|it| it == factor)?);
            }
            (value % scale == 0).then_some((atoms, value / scale))
        };
        let (mut quotient, mut rest) = (Vec::new(), Vec::new());
        for term in &self.0 {
            match divide(term) {
                Some(divided) => quotient.push(divided),
                None => rest.push(term.clone()),
            }
        }
        Some((Self::of(quotient), Self(rest)))
    }
}

impl Add<&Poly> for Poly {
    type Output = Self;

    fn add(mut self, other: &Self) -> Self {
        self.0.extend_from_slice(&other.0);
        Self::of(self.0)
    }
}

impl Add<i128> for Poly {
    type Output = Self;

    fn add(self, value: i128) -> Self {
        self + &Self::constant(value)
    }
}

impl Neg for Poly {
    type Output = Self;

    fn neg(mut self) -> Self {
        self.0.iter_mut().for_each(|term| term.1 = -term.1);
        self
    }
}

impl Sub<&Poly> for Poly {
    type Output = Self;

    fn sub(self, other: &Self) -> Self {
        -(-self + other)
    }
}

impl Mul for &Poly {
    type Output = Poly;

    fn mul(self, other: Self) -> Poly {
        let pairs = self.0.iter().flat_map(|one| other.0.iter().map(move |two| (one, two)));
        let products = pairs.map(|(one, two)| {
            let mut atoms = [&one.0[..], &two.0[..]].concat();
            atoms.sort_unstable_by(|one, two| two.cmp(one));
            (atoms, one.1 * two.1)
        });
        Poly::of(products.collect())
    }
}
