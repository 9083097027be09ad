//! Whether two set-ups solve the same tasks.

use fairlap_stats::{Outcomes, kappa};
use itertools::Itertools;
use serde::Serialize;

use crate::series::{Figure, Series};
use crate::study::Study;

#[derive(Serialize)]
pub(crate) struct Agreement {
    pub(crate) first: String,
    pub(crate) second: String,
    #[serde(flatten)]
    pub(crate) kappa: Figure,
}

/// Of each pair that has a kappa, in the order of `names`.
pub(crate) fn all_pairs<'a>(
    study: &Study,
    names: impl Iterator<Item = &'a String>,
) -> Vec<Agreement> {
    let solved: Vec<_> = names.filter_map(|it| Some((it, study.arm(it).ok()?.solved()))).collect();
    let of_pair = |[(first, one), (second, other)]: [&(&String, Series); 2]| {
        let kappa = kappa_of(one, other)?;
        Some(Agreement { first: first.to_string(), second: second.to_string(), kappa })
    };
    solved.iter().array_combinations().filter_map(of_pair).collect()
}

/// With repeats, every repeat of one is paired with every repeat of the other.
pub(crate) fn kappa_of(first: &Series, second: &Series) -> Option<Figure> {
    let (mut clusters, mut tasks) = (Vec::new(), 0);
    let (mut family, mut sums) = (None, Outcomes::default());
    for (a, b) in first.pairs(second) {
        if family.replace(a.place.family).is_some_and(|it| it != a.place.family) {
            clusters.push(std::mem::take(&mut sums));
        }
        sums.tasks += 1.0;
        sums.first += a.value;
        sums.second += b.value;
        sums.both += a.value * b.value;
        tasks += 1;
    }
    clusters.push(sums);
    kappa(&clusters).map(|it| Figure::new(it, tasks, clusters.len()))
}
