//! Polynomials over sizes, which are all taken to be at least 1.

use std::collections::BTreeMap;
use std::fmt;

use itertools::Itertools;

/// Coefficients by sorted factors. None is zero.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Polynomial(BTreeMap<Vec<String>, i64>);

impl Polynomial {
    pub(super) fn constant(value: i64) -> Self {
        Self::of([(Vec::new(), value)])
    }

    pub(super) fn symbol(name: &str) -> Self {
        Self::of([(vec![name.into()], 1)])
    }

    fn of(terms: impl IntoIterator<Item = (Vec<String>, i64)>) -> Self {
        let mut sum = BTreeMap::<_, i64>::new();
        for (mut factors, coefficient) in terms {
            factors.sort();
            let total = sum.entry(factors).or_default();
            *total = total.saturating_add(coefficient);
        }
        sum.retain(|_, coefficient| *coefficient != 0);
        Self(sum)
    }

    pub(super) fn plus(&self, other: &Self) -> Self {
        Self::of(self.0.clone().into_iter().chain(other.0.clone()))
    }

    pub(super) fn shifted(&self, by: i64) -> Self {
        self.plus(&Self::constant(by))
    }

    pub(super) fn minus(&self, other: &Self) -> Self {
        self.plus(&other.times(&Self::constant(-1)))
    }

    pub(super) fn times(&self, other: &Self) -> Self {
        Self::of(self.0.iter().flat_map(|(left, a)| {
            other.0.iter().map(move |(right, b)| {
                ([left.clone(), right.clone()].concat(), a.saturating_mul(*b))
            })
        }))
    }

    /// Rounded down, if only the constant term leaves a remainder.
    pub(super) fn divided(&self, by: i64) -> Option<Self> {
        let is_exact =
            by > 0 && self.0.iter().all(|(factors, it)| factors.is_empty() || it % by == 0);
        is_exact.then(|| {
            Self::of(self.0.iter().map(|(factors, it)| (factors.clone(), it.div_euclid(by))))
        })
    }

    pub(super) fn substituted(&self, replace: impl Fn(&str) -> Self) -> Self {
        self.0.iter().fold(Self::default(), |sum, (factors, coefficient)| {
            let scale = Self::constant(*coefficient);
            sum.plus(&factors.iter().fold(scale, |all, it| all.times(&replace(it))))
        })
    }

    pub(super) fn symbols(&self) -> impl Iterator<Item = &String> {
        self.0.keys().flatten()
    }

    pub(super) fn degree(&self) -> usize {
        self.0.keys().map(Vec::len).max().unwrap_or(0)
    }

    /// Keeps the cost of all that follows small.
    pub(super) fn is_manageable(&self) -> bool {
        self.degree() <= 6 && self.0.len() <= 32
    }

    pub(super) fn constant_term(&self) -> i64 {
        self.0.get(&Vec::new()).copied().unwrap_or(0)
    }

    pub(super) fn as_constant(&self) -> Option<i64> {
        (self.degree() == 0).then(|| self.constant_term())
    }

    /// The factors and coefficient of a single term.
    pub(super) fn as_product(&self) -> Option<(&[String], i64)> {
        let (factors, coefficient) = self.0.first_key_value().filter(|_| self.0.len() == 1)?;
        Some((factors, *coefficient))
    }

    /// Its value with every size large, to tell which of two is usually the smaller.
    pub(super) fn typical(&self) -> i64 {
        self.substituted(|_| Self::constant(1000)).constant_term()
    }

    /// Whether it is surely never below `other`.
    pub(super) fn covers(&self, other: &Self) -> bool {
        let from_one = self.minus(other).substituted(|name| Self::symbol(name).shifted(1));
        from_one.0.values().all(|coefficient| *coefficient >= 0)
    }

    /// The simplest that covers it: a stencil that skips its last row still has a whole grid.
    pub(super) fn rounded_up(&self) -> Self {
        let positive_from = |degree| {
            let terms = self.0.clone().into_iter();
            Self::of(terms.filter(|(factors, it)| *it > 0 && factors.len() >= degree))
        };
        let mut simplest_first = (0..=self.degree()).rev().map(positive_from);
        simplest_first.find(|it| it.covers(self)).unwrap_or_default()
    }
}

impl fmt::Display for Polynomial {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let terms = self.0.iter().sorted_by_key(|it| std::cmp::Reverse(it.0.len()));
        for (at, (factors, coefficient)) in terms.enumerate() {
            let sign = match (at, coefficient.is_negative()) {
                (0, false) => "",
                (0, true) => "-",
                (_, false) => " + ",
                (_, true) => " - ",
            };
            let mut parts = factors.clone();
            if coefficient.unsigned_abs() != 1 || factors.is_empty() {
                parts.insert(0, coefficient.unsigned_abs().to_string());
            }
            write!(formatter, "{sign}{}", parts.join(" * "))?;
        }
        if self.0.is_empty() { formatter.write_str("0") } else { Ok(()) }
    }
}
