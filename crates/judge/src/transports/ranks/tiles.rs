//! Scatters a call's arrays over the ranks, and gathers their outputs.

use std::ops::Range;

use fairlap_task::{Distribution, Kernel, Number, Values};

use crate::arrays::{Case, Contents, Value};

/// The part of one array that one rank holds.
struct Tile {
    shape: Vec<usize>,
    /// Its bytes in the whole array, in order.
    runs: Vec<Range<usize>>,
}

fn shape_for(distribution: &Distribution, name: &str, whole: &[usize], rank: usize) -> Vec<usize> {
    let extent =
        |(axis, &length)| distribution.owned(name, axis, length, rank).iter().map(Range::len).sum();
    whole.iter().enumerate().map(extent).collect()
}

impl Tile {
    fn of(distribution: &Distribution, name: &str, whole: &Value, rank: usize) -> Option<Self> {
        let extents = whole.shape.as_ref()?;
        let shape = shape_for(distribution, name, extents, rank);
        // Axes after the last that is split lie together.
        let split = (0..shape.len()).rfind(|&it| shape[it] != extents[it]).map_or(0, |it| it + 1);
        let mut runs = Vec::from_iter(std::iter::once(0..1));
        for (axis, &length) in extents[..split].iter().enumerate() {
            let owned = distribution.owned(name, axis, length, rank);
            let within = |outer: usize| {
                owned.iter().map(move |it| outer * length + it.start..outer * length + it.end)
            };
            runs = runs.into_iter().flatten().flat_map(within).collect();
        }
        let unit = extents[split..].iter().product::<usize>() * whole.dtype.bytes();
        let runs = runs.into_iter().map(|it| it.start * unit..it.end * unit).collect();
        Some(Self { shape, runs })
    }

    /// Each run, with its place in the tile.
    fn pairs(&self) -> impl Iterator<Item = (Range<usize>, Range<usize>)> {
        self.runs.iter().scan(0, |end, run| {
            *end += run.len();
            Some((run.clone(), *end - run.len()..*end))
        })
    }
}

/// Whether every rank has something of every array that has anything.
pub(super) fn reaches_all(distribution: &Distribution, kernel: &Kernel, case: &Case) -> bool {
    kernel.args.iter().zip(&case.values).filter(|it| it.1.len() > 0).all(|(arg, value)| {
        let whole = value.shape.as_deref().unwrap_or_default();
        (0..distribution.ranks())
            .all(|rank| !shape_for(distribution, &arg.name, whole, rank).contains(&0))
    })
}

pub(super) fn scatter(
    distribution: &Distribution,
    kernel: &Kernel,
    case: &Case,
    rank: usize,
) -> Case {
    let part = |(arg, whole): (&fairlap_task::Arg, &Value)| {
        let Some(tile) = Tile::of(distribution, &arg.name, whole, rank) else {
            let mut own = whole.clone();
            if arg.values == Values::Symbol && distribution.is_local(kernel, &arg.name) {
                let size =
                    distribution.local_size(kernel, &arg.name, whole.float(0) as usize, rank);
                own.set_all(Number::Int(size as i64));
            }
            return own;
        };
        let mut own = Value::zeroed(whole.dtype, Some(tile.shape.clone()));
        tile.pairs()
            .for_each(|(from, to)| own.bytes_mut()[to].copy_from_slice(&whole.bytes()[from]));
        own
    };
    let values = kernel.args.iter().zip(&case.values).map(part).collect();
    Case { sizes: case.sizes.clone(), distribution: case.distribution, values }
}

/// Of an element that several ranks have, the first one's counts.
pub(super) fn gather(
    distribution: &Distribution,
    kernel: &Kernel,
    case: &Case,
    parts: Vec<Contents>,
) -> Contents {
    let written = || kernel.args.iter().zip(&case.values).filter(|it| it.0.is_output());
    let outputs = written().map(|(_, it)| Value::zeroed(it.dtype, it.shape.clone())).collect();
    let mut all = Contents { outputs, changed_inputs: Vec::new(), overrun: None };
    for (rank, part) in parts.into_iter().enumerate().rev() {
        for (((arg, _), whole), own) in written().zip(&mut all.outputs).zip(&part.outputs) {
            match Tile::of(distribution, &arg.name, whole, rank) {
                Some(tile) => tile.pairs().for_each(|(to, from)| {
                    whole.bytes_mut()[to].copy_from_slice(&own.bytes()[from])
                }),
                None => whole.clone_from(own),
            }
        }
        all.changed_inputs.extend(part.changed_inputs);
        all.overrun = part.overrun.or(all.overrun);
    }
    all
}
