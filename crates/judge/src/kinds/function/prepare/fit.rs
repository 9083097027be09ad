//! Fits a size between a suite's presets, and finds which sizes around it the task accepts.
//!
//! Presets do not say which other sizes are valid: a symbol may have to be even, a cube, or equal
//! to another. So several paths through the presets are tried, the freest first, and the
//! task's own code is asked about each point.

use std::collections::BTreeSet;

use fairlap_engine::Result;
use fairlap_task::{Bindings, Draw, Expr, Number, SizeSpace};
use indexmap::IndexMap;

use crate::kinds::function::sizes::{
    Grid, SMALLEST_GUESS, fixed, is_allowed, overlaid, scaled_symbols, with,
};

/// Loads that end the search. A load of 1 is a call of the length aimed at.
const GOOD_LOAD: std::ops::RangeInclusive<f64> = 0.6..=3.0;
const MOST_PROBES: usize = 10;
const POINTS_BETWEEN_PRESETS: i32 = 200;
/// Timed sizes vary by this share either way.
const SPREAD: f64 = 0.1;
/// Small checks are at these powers of the timed size. Powers keep `n < nnz < n * n` true.
const SMALL_POWERS: [f64; 4] = [0.2, 0.35, 0.55, 0.75];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Outcome {
    /// The cost over the cost aimed at; infinite where the probe was cut off.
    Load(f64),
    Invalid,
}

/// Calls the baseline on one draw from a space.
pub(super) type Probe<'a> = dyn FnMut(&SizeSpace) -> Result<Outcome> + 'a;

#[derive(Clone, PartialEq)]
struct Axis {
    rungs: Vec<i64>,
    grid: Grid,
}

type Axes = IndexMap<String, Axis>;

pub(super) struct Fitter<'a> {
    pub(super) ladder: &'a [Bindings],
    pub(super) configuration: &'a Bindings,
    pub(super) constraints: &'a [Expr],
    pub(super) probe: &'a mut Probe<'a>,
}

impl Axis {
    /// Position 0 is the first preset and 1 the second; towards -1 the value falls to 1.
    fn at(&self, position: f64) -> i64 {
        let rung = |index: usize| self.rungs[index.min(self.rungs.len() - 1)] as f64;
        if position < 0.0 {
            let size = self.grid.snap(rung(0).powf(1.0 + position));
            return size.max(SMALLEST_GUESS).min(self.rungs[0]);
        }
        let (below, above) = (rung(position as usize), rung(position as usize + 1));
        self.grid.snap(below * (above / below).powf(position.fract()))
    }
}

fn distance(load: f64) -> f64 {
    load.ln().abs()
}

impl Fitter<'_> {
    pub(super) fn fit(&mut self) -> Result<SizeSpace> {
        let first = &self.ladder[0];
        let Outcome::Load(first_load) = (self.probe)(&fixed(first))? else {
            return Ok(fixed(first));
        };
        let (free, patterned) = (self.axes(|_| Grid::FREE), self.axes(Grid::of));
        let mut best = (first.clone(), first_load);
        for attempt in 0..3 {
            let axes = match attempt {
                0 => free.clone(),
                1 if patterned != free => patterned.clone(),
                2 if first_load < 1.0 => self.growing_axes(&free)?,
                _ => continue,
            };
            let (point, load, is_sound) = self.search(&axes, first_load)?;
            if distance(load) < distance(best.1) || load == best.1 && point != *first {
                best = (point, load);
            }
            if is_sound {
                break;
            }
        }
        for axes in [&free, &patterned] {
            if let Some(space) = self.spread(&best.0, axes)? {
                return Ok(space);
            }
        }
        Ok(fixed(&best.0))
    }

    /// Valid sizes below `timed`, smallest first: odd ones where the task takes them.
    pub(super) fn small_sizes(&mut self, timed: &Bindings) -> Result<Vec<Bindings>> {
        let (patterned, mut found) = (self.axes(Grid::of), Vec::new());
        let shrink = |power, snap: &dyn Fn(&Axis, f64) -> i64| {
            let value = |name: &String, axis| {
                let most = timed.get(name)?.as_int()?;
                Some(snap(axis, (most as f64).powf(power)).max(SMALLEST_GUESS).min(most))
            };
            let shrunk =
                patterned.iter().filter_map(|(name, axis)| Some((name, value(name, axis)?)));
            with(timed, shrunk)
        };
        let odd = |_: &Axis, value: f64| value as i64 | 1;
        let on_grid = |axis: &Axis, value: f64| axis.grid.snap(value);
        let mut choices: Vec<_> =
            SMALL_POWERS.iter().map(|&it| vec![shrink(it, &odd), shrink(it, &on_grid)]).collect();
        let is_below = |name: &String| {
            self.ladder[0][name].as_int() <= timed.get(name).and_then(|it| it.as_int())
        };
        if patterned.keys().all(is_below) {
            let first_preset = patterned.iter().map(|(name, axis)| (name, axis.rungs[0]));
            choices.push(vec![with(timed, first_preset)]);
        }
        let mut tried = vec![timed.clone()];
        for choice in choices {
            for sizes in choice {
                if found.contains(&sizes) {
                    break;
                } else if !tried.contains(&sizes) {
                    tried.push(sizes.clone());
                    if self.accepts(&sizes)? {
                        found.push(sizes);
                        break;
                    }
                }
            }
        }
        found.sort_by(|one, other| work(one, &patterned).total_cmp(&work(other, &patterned)));
        Ok(found)
    }

    fn axes(&self, grid: impl Fn(&[i64]) -> Grid) -> Axes {
        let axis = |(name, rungs): (String, Vec<i64>)| (name, Axis { grid: grid(&rungs), rungs });
        scaled_symbols(self.ladder).into_iter().map(axis).collect()
    }

    /// For a task that only runs at its first preset: symbols that are equal there stay equal, and
    /// each such group grows if the task lets it.
    fn growing_axes(&mut self, all: &Axes) -> Result<Axes> {
        let (mut point, mut growing) = (self.ladder[0].clone(), Axes::new());
        let starts: BTreeSet<i64> = all.values().map(|axis| axis.rungs[0]).collect();
        for start in starts.into_iter().rev() {
            let group = all.iter().filter(|(_, axis)| axis.rungs[0] == start).map(|(name, _)| name);
            let doubled = with(&point, group.clone().map(|name| (name, 2 * start)));
            if self.accepts(&doubled)? {
                let rungs = vec![start, start << 6, start << 12, start << 18];
                let axis = Axis { rungs, grid: Grid::Multiples(start) };
                growing.extend(group.map(|name| (name.clone(), axis.clone())));
                point = doubled;
            }
        }
        Ok(growing)
    }

    /// The best point found along these axes, its load, and whether every probe was valid.
    fn search(&mut self, axes: &Axes, first_load: f64) -> Result<(Bindings, f64, bool)> {
        let first = &self.ladder[0];
        let steps = (self.ladder.len() as i32 - 1).max(1) * POINTS_BETWEEN_PRESETS;
        let at = |step| {
            let position = f64::from(step) / f64::from(POINTS_BETWEEN_PRESETS);
            with(first, axes.iter().map(|(name, axis)| (name, axis.at(position))))
        };
        // Below the square root of the first preset, a problem stops being the same problem.
        let range = if first_load > 1.0 { -POINTS_BETWEEN_PRESETS / 2..0 } else { 1..steps + 1 };
        let points = range.map(at).filter(|it| it != first && self.allows(it));
        let mut open: Vec<_> = points.map(|it| (work(&it, axes), it)).collect();
        let mut best = (first.clone(), first_load);
        // Until two points show how time grows with the sizes, assume the cube of their product.
        let (mut last, mut exponent) = ((work(first, axes), first_load), 3.0);
        for _ in 0..MOST_PROBES {
            open.retain(|(work, _)| if last.1 > 1.0 { *work < last.0 } else { *work > last.0 });
            let wanted = last.0 - (last.1.ln() / exponent).clamp(-2.8, 2.8);
            let miss = |work: f64| (work - wanted).abs();
            let nearest = open.iter().min_by(|one, other| miss(one.0).total_cmp(&miss(other.0)));
            let next = nearest.filter(|_| !GOOD_LOAD.contains(&best.1));
            let Some((work, point)) = next.cloned() else { break };
            let Outcome::Load(load) = (self.probe)(&fixed(&point))? else {
                return Ok((best.0, best.1, GOOD_LOAD.contains(&best.1)));
            };
            if distance(load) < distance(best.1) {
                best = (point, load);
            }
            let slope = (load / last.1).ln() / (work - last.0);
            exponent = if slope.is_finite() { slope.max(0.6) } else { 3.0 };
            // After a probe that was cut off, go back to half-way.
            let halfway = (exponent * (work - last.0).abs().max(0.2) / 2.0).exp();
            last = (work, if load.is_finite() { load } else { halfway });
        }
        Ok((best.0, best.1, true))
    }

    /// Ranges around `centre`, if the task accepts draws from them.
    fn spread(&mut self, centre: &Bindings, axes: &Axes) -> Result<Option<SizeSpace>> {
        let (mut space, mut neighbour) = (fixed(centre), centre.clone());
        let mut leaders = IndexMap::<i64, (&String, i64)>::new();
        for (name, axis) in axes {
            let (Grid::Multiples(step), Some(size)) = (axis.grid, centre[name].as_int()) else {
                continue;
            };
            let reach = (size as f64 * SPREAD) as i64 / step * step;
            if let Some(&(leader, step)) = leaders.get(&size) {
                let Ok(formula) = Expr::parse(leader) else { continue };
                space[name] = Draw::Formula { formula, locals: SizeSpace::new() };
                neighbour[name] = Number::Int(size - step);
            } else if reach > 0 {
                leaders.insert(size, (name, step));
                space[name] = Draw::Range { low: size - reach, high: size + reach, step };
                neighbour[name] = Number::Int(size - step);
            }
        }
        // The neighbour shows a need for even sizes, which random draws could miss.
        let is_valid = !leaders.is_empty()
            && (!self.allows(&neighbour) || self.accepts(&neighbour)?)
            && self.accepts_draw(&space)?
            && (leaders.len() == 1 || self.accepts_draw(&space)?);
        Ok(is_valid.then_some(space))
    }

    fn allows(&self, sizes: &Bindings) -> bool {
        is_allowed(&overlaid(self.configuration, sizes), self.constraints)
    }

    fn accepts(&mut self, sizes: &Bindings) -> Result<bool> {
        Ok(self.allows(sizes) && self.accepts_draw(&fixed(sizes))?)
    }

    fn accepts_draw(&mut self, space: &SizeSpace) -> Result<bool> {
        Ok(matches!((self.probe)(space)?, Outcome::Load(load) if load.is_finite()))
    }
}

/// The logarithm of the product of the sizes.
fn work(point: &Bindings, axes: &Axes) -> f64 {
    axes.keys().filter_map(|name| point.get(name)).map(|size| size.as_f64().ln()).sum()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kinds::function::sizes::draw_sizes;
    use fairlap_engine::Seeds;

    /// Fits `n` and `m` under a made-up cost, and gives 50 draws of the result.
    fn fitted(
        ladder: [[i64; 2]; 2],
        constraints: &[&str],
        load: impl Fn(i64, i64) -> Option<f64>,
    ) -> Vec<(i64, i64)> {
        let ladder = ladder.map(|rung| {
            ["n", "m"].map(str::to_owned).into_iter().zip(rung.map(Number::Int)).collect()
        });
        let constraints: Vec<_> = constraints.iter().map(|it| Expr::parse(it).unwrap()).collect();
        let (seeds, configuration) = (Seeds::new(1), &Bindings::new());
        let draw = |space: &SizeSpace| {
            let sizes = draw_sizes(space, configuration, &constraints, &mut seeds.rng()).unwrap();
            (sizes["n"].as_int().unwrap(), sizes["m"].as_int().unwrap())
        };
        let probe = &mut |space: &SizeSpace| {
            let (n, m) = draw(space);
            Ok(load(n, m).map_or(Outcome::Invalid, |it| {
                Outcome::Load(if it > 150.0 { f64::INFINITY } else { it })
            }))
        };
        let space = Fitter { ladder: &ladder, configuration, constraints: &constraints, probe }
            .fit()
            .unwrap();
        let draws: Vec<_> = (0..50).map(|_| draw(&space)).collect();
        for &(n, m) in &draws {
            assert!(load(n, m).is_some_and(|it| (0.4..5.0).contains(&it)), "{n} {m} in {space:?}");
        }
        draws
    }

    #[test]
    fn a_size_between_distant_presets_varies_from_draw_to_draw() {
        let draws = fitted([[512, 1], [47_000_000, 1]], &[], |n, _| Some(0.005 + n as f64 / 5e4));
        assert!(draws.iter().any(|it| it.0 % 2 == 1) && draws.iter().any(|it| it.0 % 2 == 0));
    }

    #[test]
    fn a_first_preset_that_is_too_slow_is_shrunk() {
        let draws = fitted([[1000, 900], [2000, 1800]], &[], |n, m| Some((n * n * m) as f64 / 1e6));
        assert!(draws.iter().all(|it| it.0 < 200));
    }

    #[test]
    fn constraints_hold_whether_declared_or_not() {
        let declared =
            fitted([[64, 3], [8192, 3]], &["n % 2**m == 0"], |n, _| Some((n * n) as f64 / 1e6));
        assert!(declared.iter().all(|it| it.0 % 8 == 0));
        fitted([[64, 1], [1 << 20, 1]], &[], |n, _| {
            (n.count_ones() == 1).then_some(n as f64 / 5e3)
        });
        fitted([[4, 4], [64, 900]], &[], |n, m| (n == m).then_some((n * m) as f64 / 4e3));
    }

    #[test]
    fn exponential_cost_is_bracketed() {
        let draws = fitted([[4, 1], [9, 1]], &[], |n, _| Some(30_f64.powi(n as i32 - 6)));
        assert_eq!(draws[0].0, 6);
    }
}
