//! The sizes of a Python task's inputs: those that are timed, and those that are only checked.

use fairlap_engine::{Result, Rng, Stop};
use fairlap_task::{Bindings, Domain, Draw, Number, PythonFunction, SizeSpace};
use fairlap_verdict::{Extent, Options, SizeChoice};
use indexmap::IndexMap;
use rand::RngExt;
use rand::seq::IndexedRandom;
use serde::{Deserialize, Serialize};

/// The one size of inputs that are made from type hints.
pub(super) const HINTED: &str = "n";
const TRIES: usize = 200;

/// Each size's least and greatest value.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Ranges(pub(super) IndexMap<String, [i64; 2]>);

/// What the options ask to have timed.
#[derive(Serialize)]
pub(super) enum Requested {
    Usual,
    Ranges(Ranges),
    /// For one call of the reference.
    Seconds(f64),
}

impl Requested {
    pub(super) fn of(function: &PythonFunction, options: &Options) -> Result<Self> {
        if let Some(space) = &function.pinned.sizes {
            return Ok(Self::Ranges(Ranges::of(space)));
        }
        let values = match &options.size {
            None => return Ok(Self::Usual),
            Some(SizeChoice::Values(values)) => values,
            Some(SizeChoice::Preset(name)) if name.eq_ignore_ascii_case("full") => {
                return Ok(Self::Usual);
            }
            Some(size @ SizeChoice::Preset(name)) => {
                return size.aimed_seconds().map(Self::Seconds).ok_or_else(|| {
                    Stop::usage(format!(
                        "this task has no size `{name}`; choose from full, small or tiny, or write a call time such as 2ms, or NAME=N"
                    ))
                });
            }
        };
        let mut ranges = Ranges::declared(function);
        if ranges.0.is_empty() {
            ranges.0.insert(HINTED.to_owned(), [0, 0]);
        }
        for (name, value) in values {
            let known = Vec::from_iter(ranges.0.keys().map(String::as_str)).join(", ");
            let Some(range) = ranges.0.get_mut(name) else {
                return Err(Stop::usage(format!(
                    "this task has no size `{name}`; choose from {known}"
                )));
            };
            match *value {
                Number::Int(size) if size >= least(function, name) => *range = [size; 2],
                _ => {
                    let least = least(function, name);
                    return Err(Stop::usage(format!(
                        "`{name}` must be a whole number from {least} on"
                    )));
                }
            }
        }
        Ok(Self::Ranges(ranges))
    }
}

impl Ranges {
    pub(super) fn declared(function: &PythonFunction) -> Self {
        Self::of(&function.sizes.presets["full"])
    }

    fn of(space: &SizeSpace) -> Self {
        let range = |(name, draw): (&String, &Draw)| match *draw {
            Draw::Range { low, high, .. } => Some((name.clone(), [low, high])),
            Draw::Fixed(Number::Int(size)) => Some((name.clone(), [size; 2])),
            _ => None,
        };
        Self(space.iter().filter_map(range).collect())
    }

    pub(super) fn largest(&self) -> i64 {
        self.0.values().map(|[_, high]| *high).max().unwrap_or(1)
    }

    /// A size that the task has fixed stays, unless it is the only one.
    pub(super) fn scaled(&self, function: &PythonFunction, factor: f64) -> Self {
        let scale = |(name, range): (&String, &[i64; 2])| {
            let scaled = range
                .map(|size| ((size as f64 * factor).round() as i64).max(least(function, name)));
            (
                name.clone(),
                if is_fixed(function, name) && self.0.len() > 1 { *range } else { scaled },
            )
        };
        Self(self.0.iter().map(scale).collect())
    }

    pub(super) fn extents(&self) -> IndexMap<String, Extent> {
        let extent = |&[low, high]: &[i64; 2]| match low == high {
            true => Extent::Fixed(Number::Int(low)),
            false => Extent::Range([low, high].map(Number::Int)),
        };
        self.0.iter().map(|(name, range)| (name.clone(), extent(range))).collect()
    }

    pub(super) fn draw(&self, function: &PythonFunction, rng: &mut Rng) -> Result<Bindings> {
        self.draw_with(function, |_, [low, high]| rng.random_range(low..=high)).ok_or_else(|| {
            Stop::usage("no timed size meets the task's `constraints`; choose another --size")
        })
    }

    /// Each size is one of `pool`, as far as its range allows. Without a pool it is the greatest.
    pub(super) fn draw_from(
        &self,
        function: &PythonFunction,
        pool: &[i64],
        rng: &mut Rng,
    ) -> Option<Bindings> {
        self.draw_with(function, |name, [_, high]| match is_fixed(function, name) {
            true => high,
            false => (*pool.choose(rng).unwrap_or(&high)).max(least(function, name)).min(high),
        })
    }

    /// One size is 0, and the others are small.
    pub(super) fn draw_empty(
        &self,
        function: &PythonFunction,
        empty: &str,
        rng: &mut Rng,
    ) -> Option<Bindings> {
        self.draw_with(function, |name, [_, high]| match is_fixed(function, name) {
            true => high,
            false if name == empty => 0,
            false => rng.random_range(1..=4).max(least(function, name)).min(high),
        })
    }

    fn draw_with(
        &self,
        function: &PythonFunction,
        mut choose: impl FnMut(&str, [i64; 2]) -> i64,
    ) -> Option<Bindings> {
        let mut draw = || -> Bindings {
            self.0
                .iter()
                .map(|(name, range)| (name.clone(), Number::Int(choose(name, *range))))
                .collect()
        };
        let holds = |sizes: &Bindings| {
            let constraints = &function.sizes.constraints;
            constraints.iter().all(|it| it.eval(sizes).is_ok_and(|value| value.as_f64() != 0.0))
        };
        (0..TRIES).map(|_| draw()).find(holds)
    }
}

fn is_fixed(function: &PythonFunction, name: &str) -> bool {
    matches!(function.sizes.presets["full"].get(name), Some(Draw::Fixed(_)))
}

fn least(function: &PythonFunction, name: &str) -> i64 {
    let Domain::Declared(minimums) = &function.sizes.domain else { return 1 };
    minimums.get(name).copied().unwrap_or(function.is_algotune().into())
}
