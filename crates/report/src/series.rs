//! One value for each task, and the figure that sums them up.

use std::collections::{BTreeSet, HashMap};

use fairlap_stats::{Cluster, Estimate};
use fairlap_store::Trial;
use serde::Serialize;

/// In this order, the tasks of a family are neighbours.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place {
    pub(crate) family: usize,
    pub(crate) task: usize,
}

/// By task id. It does not depend on the order of the trials.
pub(crate) fn places<'a>(trials: impl Iterator<Item = &'a Trial>) -> HashMap<&'a str, Place> {
    let mut families = HashMap::<&str, Option<&str>>::new();
    for trial in trials {
        let family = families.entry(&trial.task).or_default();
        *family = trial.family.as_deref().max(*family);
    }
    let order: BTreeSet<_> =
        families.into_iter().map(|(id, family)| (family.unwrap_or(id), id)).collect();
    let order = Vec::from_iter(order);
    let by_family = order.chunk_by(|a, b| a.0 == b.0).enumerate();
    let ids = by_family.flat_map(|(family, of)| of.iter().map(move |it| (family, it.1)));
    ids.enumerate().map(|(task, (family, id))| (id, Place { family, task })).collect()
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Point {
    pub(crate) place: Place,
    pub(crate) value: f64,
    pub(crate) weight: f64,
}

/// In the order of places.
#[derive(Clone, Debug, Default)]
pub(crate) struct Series(pub(crate) Vec<Point>);

/// A value with its 95% interval. A metric that cannot be known is absent.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Figure {
    /// A share is from 0 to 1.
    pub value: f64,
    /// The low end of the interval. Null if it cannot be known.
    pub low: Option<f64>,
    /// The high end. Null if it cannot be known.
    pub high: Option<f64>,
    /// How many tasks it rests on.
    pub(crate) tasks: usize,
    /// How many independent task families those are.
    pub(crate) families: usize,
    /// On a leaderboard, the set-up's rank.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) rank: Option<usize>,
}

impl FromIterator<(Place, f64)> for Series {
    /// The values of one task must be neighbours. They are averaged, so that each task counts once.
    fn from_iter<I: IntoIterator<Item = (Place, f64)>>(values: I) -> Self {
        let values = values.into_iter();
        let mut points = Vec::<Point>::with_capacity(values.size_hint().1.unwrap_or(0));
        for (place, value) in values {
            match points.last_mut() {
                Some(last) if last.place == place => {
                    (last.value, last.weight) = (last.value + value, last.weight + 1.0);
                }
                _ => points.push(Point { place, value, weight: 1.0 }),
            }
        }
        points.iter_mut().for_each(|it| (it.value, it.weight) = (it.value / it.weight, 1.0));
        Self(points)
    }
}

impl Series {
    pub(crate) fn clusters(&self) -> Vec<Cluster> {
        let cluster = |points: &[Point]| Cluster {
            sum: points.iter().map(|it| it.value * it.weight).sum(),
            weight: points.iter().map(|it| it.weight).sum(),
        };
        self.0.chunk_by(|a, b| a.place.family == b.place.family).map(cluster).collect()
    }

    pub(crate) fn figure(
        &self,
        estimate: impl Fn(&[Cluster]) -> Option<Estimate>,
    ) -> Option<Figure> {
        let clusters = self.clusters();
        estimate(&clusters).map(|it| Figure::new(it, self.0.len(), clusters.len()))
    }

    pub(crate) fn share(&self) -> Option<Figure> {
        self.figure(fairlap_stats::clustered_share)
    }

    /// The tasks that both have.
    pub(crate) fn pairs<'a>(
        &'a self,
        other: &'a Self,
    ) -> impl Iterator<Item = (&'a Point, &'a Point)> {
        let mut others = other.0.iter().peekable();
        self.0.iter().filter_map(move |own| {
            while others.next_if(|it| it.place < own.place).is_some() {}
            Some((own, others.next_if(|it| it.place == own.place)?))
        })
    }

    pub(crate) fn combined(&self, other: &Self, combine: impl Fn(f64, f64) -> f64) -> Self {
        let point = |(own, other): (&Point, &Point)| Point {
            value: combine(own.value, other.value),
            ..*own
        };
        Self(self.pairs(other).map(point).collect())
    }

    pub(crate) fn minus(&self, other: &Self) -> Self {
        self.combined(other, |own, other| own - other)
    }
}

impl Figure {
    pub(crate) fn new(estimate: Estimate, tasks: usize, families: usize) -> Self {
        let (low, high) = estimate.interval.unzip();
        Self { value: estimate.value, low, high, tasks, families, rank: None }
    }
}
