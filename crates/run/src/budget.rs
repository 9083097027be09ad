//! The limit on what a whole run spends.
//!
//! No work is cut off, since that would waste it. A task is started only if there is room for it,
//! and for all that is under way, at the dearest price so far.

use fairlap_store::Trial;

use crate::Plan;

pub(crate) struct Budget {
    limit: Option<f64>,
    /// By set-up, of one trial. `None` until that is known.
    dearest: Vec<Option<f64>>,
    /// By set-up, what a trial is taken to cost until then.
    assumed: Vec<Option<f64>>,
    /// By set-up.
    under_way: Vec<usize>,
}

impl Budget {
    pub(crate) fn new(limit: Option<f64>, plans: &[Plan], finished: &[Vec<Trial>]) -> Self {
        let assumed = |plan: &Plan| match plan.solver().filter(|it| it.has_prices().is_some()) {
            Some(solver) => solver.limits().spend,
            None => Some(0.0),
        };
        let dearest =
            finished.iter().map(|trials| trials.iter().filter_map(price).reduce(f64::max));
        let (assumed, under_way) = (plans.iter().map(assumed).collect(), vec![0; plans.len()]);
        Self { limit, dearest: dearest.collect(), assumed, under_way }
    }

    pub(crate) fn has_limit(&self) -> bool {
        self.limit.is_some()
    }

    /// Counts one trial of each of `setups` as under way, if there is room for them.
    pub(crate) fn try_start(
        &mut self,
        spent: f64,
        setups: impl Iterator<Item = usize> + Clone,
    ) -> bool {
        let has_room = self.limit.is_none_or(|limit| {
            let each = |setup: usize| self.dearest[setup].or(self.assumed[setup]);
            let started = self.under_way.iter().copied().enumerate().filter(|it| it.1 > 0);
            let all = started.chain(setups.clone().map(|setup| (setup, 1)));
            match all.map(|(setup, trials)| Some(each(setup)? * trials as f64)).sum::<Option<f64>>()
            {
                Some(to_come) => spent + to_come <= limit,
                None => spent < limit && self.under_way.iter().all(|it| *it == 0),
            }
        });
        setups.filter(|_| has_room).for_each(|setup| self.start(setup));
        has_room
    }

    pub(crate) fn start(&mut self, setup: usize) {
        self.under_way[setup] += 1;
    }

    pub(crate) fn end(&mut self, setup: usize, trial: Option<&Trial>) {
        self.under_way[setup] = self.under_way[setup].saturating_sub(1);
        let known = self.dearest[setup].into_iter().chain(trial.and_then(price));
        self.dearest[setup] = known.reduce(f64::max);
    }
}

fn price(trial: &Trial) -> Option<f64> {
    trial.effort.as_ref().filter(|it| !it.ending.is_void() && it.turns > Some(0))?.spend
}
