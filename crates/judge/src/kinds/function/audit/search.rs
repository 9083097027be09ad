//! Looks for an input on which an accepted fault changes a result. It goes by other sizes, more draws
//! and another tolerance than the judge does, so that it can show what the judge lacks.

use std::time::Duration;

use fairlap_engine::{Result, Stopwatch, unless_fault};
use fairlap_task::{Bindings, Domain, Number};
use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::arrays::{Case, Distribution, Value, by_tolerance, find_mismatch, published_tolerance};
use crate::kinds::function::build::Runnable;
use crate::kinds::function::context::{Context, DrawSizes};
use crate::kinds::function::inputs::{Inputs, is_drawn};
use crate::kinds::function::prepare::Prepared;
use crate::kinds::function::sizes::is_allowed;
use crate::kinds::function::worker::{Hooks, Runner};

const MOST_DRAWS: usize = 600;
const MOST_TIME: Duration = Duration::from_secs(1);
/// How far above its minimum a declared size may be.
const REACHES: [i64; 3] = [4, 16, 70];
/// One draw in this many has its arrays sorted.
const SORTED: u32 = 8;

pub(super) struct Search<'a> {
    context: &'a Context<'a>,
    prepared: &'a Prepared,
    inputs: Inputs<'a>,
    hooks: Hooks<'a>,
    intact: Runner<'a>,
}

impl<'a> Search<'a> {
    /// `intact` is built as the faults are, so that nothing else tells them apart.
    pub(super) fn new(context: &'a Context, prepared: &'a Prepared, intact: &'a Runnable) -> Self {
        let (inputs, hooks) = (Inputs::new(context, prepared.variation), Hooks::new(context));
        let intact = Runner::new(context, intact, "the reference");
        Self { context, prepared, inputs, hooks, intact }
    }

    /// Describes such an input.
    pub(super) fn difference(
        &mut self,
        faulty: &Runnable,
        timeout: Duration,
    ) -> Result<Option<String>> {
        let mut faulty = Runner::new(self.context, faulty, "a seeded fault");
        let mut started = None;
        for draw in 0..MOST_DRAWS {
            if let Some(case) = self.draw(draw == 0)?
                && self.differs(&mut faulty, &case, timeout)?
            {
                return Ok(Some(case.describe(&self.context.task)));
            } else if started.get_or_insert_with(Stopwatch::start).elapsed() > MOST_TIME {
                break;
            }
        }
        Ok(None)
    }

    fn differs(&mut self, faulty: &mut Runner, case: &Case, timeout: Duration) -> Result<bool> {
        let expected =
            unless_fault(self.intact.call_within(case, timeout))?.map(|it| it.contents.outputs);
        let Some(expected) = expected.filter(|it| it.iter().all(Value::is_finite)) else {
            return Ok(false);
        };
        let Some(actual) = unless_fault(faulty.call_within(case, timeout))? else {
            return Ok(true);
        };
        let actual = actual.contents.outputs;
        if self.context.task.checker.is_some() && actual != expected {
            return Ok(unless_fault(self.hooks.check(case, &actual))? != Some(true));
        }
        Ok(expected.iter().zip(&actual).any(|(expected, actual)| {
            find_mismatch(expected, actual, by_tolerance(published_tolerance(expected.dtype)))
                .is_some()
        }))
    }

    /// `None` where the task has no such input.
    fn draw(&mut self, is_timed_size: bool) -> Result<Option<Case>> {
        let (kernel, rng) = (&self.context.task, &mut self.context.seeds.rng());
        let mut sizes = self.context.draw_sizes(&self.prepared.timed)?;
        let mut distributions: Vec<_> = self.prepared.all_distributions().collect();
        if is_timed_size {
            return unless_fault(self.inputs.make(&sizes, distributions[0]));
        }
        match &kernel.sizes.domain {
            Domain::Declared(minimums) => {
                let reach = REACHES[rng.random_range(0..REACHES.len())];
                let small = minimums.iter().filter_map(|(name, &least)| {
                    let most = sizes.get(name)?.as_int()?.clamp(least, least + reach);
                    Some((name.clone(), Number::Int(rng.random_range(least..=most))))
                });
                sizes.extend(small.collect::<Bindings>());
            }
            Domain::Ladder(_) => {
                sizes = self.prepared.known_sizes.choose(rng).unwrap_or(&sizes).clone()
            }
        }
        if !is_allowed(&sizes, &kernel.sizes.constraints) {
            return Ok(None);
        }
        distributions.extend([Distribution::Runs, Distribution::Ties]);
        let distribution = distributions[rng.random_range(0..distributions.len())];
        let mut case = unless_fault(self.inputs.make(&sizes, distribution))?;
        let is_sorted = kernel.initializer.is_none() && rng.random_ratio(1, SORTED);
        if is_sorted && let Some(case) = &mut case {
            for (_, value) in kernel.args.iter().zip(&mut case.values).filter(|it| is_drawn(it.0)) {
                let mut numbers: Vec<_> = value.floats().collect();
                numbers.sort_by(f64::total_cmp);
                value.map_floats(|at, _| numbers[at]);
            }
        }
        Ok(case)
    }
}
