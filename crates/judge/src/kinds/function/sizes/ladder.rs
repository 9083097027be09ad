//! What a suite's presets suggest about the sizes between them.

use fairlap_task::{Bindings, Number};
use indexmap::IndexMap;

/// Below this, Python's negative indices can make a size look valid that is not.
pub(crate) const SMALLEST_GUESS: i64 = 3;

/// The values that a symbol may take.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Grid {
    Multiples(i64),
    PowersOfTwo,
    /// Squares or cubes.
    Powers(u32),
}

impl Grid {
    pub(crate) const FREE: Self = Self::Multiples(1);

    /// The strictest pattern that all presets share.
    pub(crate) fn of(rungs: &[i64]) -> Self {
        let patterns = [Self::PowersOfTwo, Self::Powers(3), Self::Powers(2)];
        let shared =
            patterns.into_iter().find(|grid| rungs.iter().all(|&it| grid.snap(it as f64) == it));
        shared.unwrap_or(Self::Multiples(rungs.iter().copied().fold(0, gcd)))
    }

    pub(crate) fn snap(self, value: f64) -> i64 {
        let nearest = |value: f64| (value.round() as i64).max(1);
        match self {
            Self::Multiples(step) => step * nearest(value / step as f64),
            Self::PowersOfTwo => 1 << value.log2().round().clamp(0.0, 62.0) as u32,
            Self::Powers(power) => {
                nearest(value.powf(1.0 / f64::from(power))).saturating_pow(power)
            }
        }
    }
}

fn gcd(one: i64, other: i64) -> i64 {
    if other == 0 { one } else { gcd(other, one % other) }
}

/// The symbols that differ between presets and are positive integers in all, with those values.
pub(crate) fn scaled_symbols(ladder: &[Bindings]) -> IndexMap<String, Vec<i64>> {
    let scaled = |name: &String| {
        let size = |rung: &Bindings| match rung.get(name)? {
            Number::Int(size @ 1..) => Some(*size),
            _ => None,
        };
        let rungs: Vec<i64> = ladder.iter().map(size).collect::<Option<_>>()?;
        rungs.iter().any(|&it| it != rungs[0]).then(|| (name.clone(), rungs))
    };
    ladder.iter().take(1).flat_map(Bindings::keys).filter_map(scaled).collect()
}

pub(crate) fn with<'a>(
    base: &Bindings,
    changes: impl Iterator<Item = (&'a String, i64)>,
) -> Bindings {
    let changes = changes.map(|(name, size)| (name.clone(), Number::Int(size)));
    base.clone().into_iter().chain(changes).collect()
}
