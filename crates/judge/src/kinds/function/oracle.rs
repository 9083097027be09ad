//! Says what the right outputs are: the reference where that is affordable, else its translation.

use std::time::Duration;

use fairlap_engine::{Result, Stop};
use fairlap_task::{Bindings, Domain, Kernel};
use fairlap_verdict::Status;
use serde::{Deserialize, Serialize};

use super::build::Runnable;
use super::context::{Context, DrawSizes};
use super::sizes::scaled_symbols;
use super::worker::{Runner, SharedArena};
use crate::arrays::{Answer, Case};

/// Settling a doubt takes up to a dozen calls.
const AFFORDABLE: Duration = Duration::from_secs(2);
/// A reference that refuses an input mostly does so at once.
const TIME_TO_REFUSE: Duration = Duration::from_millis(300);
/// Draws around a size that was too slow are taken to be too slow as well.
const MARGIN: f64 = 0.25;

/// The growth of a reference's time is only told from calls that took this long.
const TELLING: Duration = Duration::from_millis(5);
/// A call is not tried if it is foreseen to take this many times what is affordable.
const SURELY_TOO_SLOW: f64 = 2.0;

/// A compiled program that can answer in the reference's place.
pub(crate) trait Substitute {
    /// Compares it with the reference, unless that was done.
    fn agrees(&self, context: &Context, reference: &Runnable) -> Result<bool>;
    /// Where preparing has vetted it. It is built only if it comes to be needed.
    fn trusted(&self, context: &Context) -> Result<Option<&Runnable>>;
    fn exists(&self) -> bool;
}

/// The logarithm of the product of the sizes, from which on the reference is too slow.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Reach(f64);

pub(crate) struct Oracle<'a> {
    context: &'a Context<'a>,
    pub(crate) reference: Runner<'a>,
    stand_in: Option<&'a dyn Substitute>,
    standing_in: Option<Runner<'a>>,
    /// `None` while the reference has answered every question.
    pub(crate) reach: Option<Reach>,
    growth: Growth,
}

/// The reference's shortest time at each amount of [`work`], in rising order of that.
#[derive(Default)]
struct Growth(Vec<(f64, Duration)>);

impl Growth {
    fn note(&mut self, work: f64, time: Duration) {
        self.0.push((work, time));
        self.0.sort_by(|one, other| one.0.total_cmp(&other.0).then(one.1.cmp(&other.1)));
        self.0.dedup_by_key(|(work, _)| *work);
    }

    /// By the power law through its two largest calls. Their fixed costs make that err on the low side.
    fn foresees_timeout(&self, work: f64) -> bool {
        let [.., (less, shorter), (more, longer)] = self.0[..] else { return false };
        let exponent = longer.div_duration_f64(shorter).ln() / (more - less);
        let seconds = longer.as_secs_f64() * (exponent * (work - more)).exp();
        let is_telling = longer >= TELLING && more - less > MARGIN && work > more;
        is_telling && seconds > SURELY_TOO_SLOW * AFFORDABLE.as_secs_f64()
    }
}

impl Reach {
    pub(crate) fn covers(self, kernel: &Kernel, sizes: &Bindings) -> bool {
        work(kernel, sizes) < self.0 - MARGIN
    }
}

fn work(kernel: &Kernel, sizes: &Bindings) -> f64 {
    let varying: Vec<_> = match &kernel.sizes.domain {
        Domain::Declared(minimums) => minimums.keys().cloned().collect(),
        Domain::Ladder(ladder) => scaled_symbols(ladder).into_keys().collect(),
    };
    varying.iter().filter_map(|name| sizes.get(name)).map(|it| it.as_f64().max(1.0).ln()).sum()
}

impl<'a> Oracle<'a> {
    /// The reference, however long it takes.
    pub(crate) fn new(context: &'a Context, reference: &'a Runnable) -> Self {
        let reference = Runner::new(context, reference, "the reference");
        Self {
            context,
            reference,
            stand_in: None,
            standing_in: None,
            reach: None,
            growth: Growth::default(),
        }
    }

    pub(crate) fn sharing(self, arena: &SharedArena) -> Self {
        Self { reference: self.reference.sharing(arena), ..self }
    }

    /// A known `reach` means that preparing has vetted the stand-in.
    pub(crate) fn with_stand_in(self, stand_in: &'a dyn Substitute, reach: Option<Reach>) -> Self {
        Self { stand_in: stand_in.exists().then_some(stand_in), reach, ..self }
    }

    /// A fault means that the input is not valid.
    pub(crate) fn ask(&mut self, case: &Case) -> Result<Answer> {
        if let Some(stand_in) = self.stand_in.filter(|_| self.is_affordable(case)) {
            if !self.foresees_timeout(case) {
                match self.reference.call_within(case, AFFORDABLE) {
                    Err(Stop::Fault(Status::Timeout, _)) => {}
                    answer => {
                        let work = work(&self.context.task, &case.sizes);
                        return answer.inspect(|it| self.growth.note(work, it.own_time));
                    }
                }
            }
            if self.reach.is_some() || stand_in.agrees(self.context, self.reference.runnable)? {
                self.reach = Some(Reach(work(&self.context.task, &case.sizes)));
            } else {
                self.stand_in = None;
            }
        }
        match self.runner_for(case)?.call(case) {
            // By the author's word the input is valid, so the fault may be the translation's.
            Err(Stop::Fault(..))
                if !self.is_affordable(case) && self.context.has_declared_domain() =>
            {
                self.reference.call(case)
            }
            answer => answer,
        }
    }

    /// As [`Self::ask`], but the reference may refuse the input even where it cannot finish.
    pub(crate) fn admit(&mut self, case: &Case) -> Result<Answer> {
        if !self.is_affordable(case) || self.foresees_timeout(case) {
            match self.reference.call_within(case, TIME_TO_REFUSE) {
                Err(Stop::Fault(Status::Timeout | Status::OverLimit, _)) => {}
                answer => return answer,
            }
        }
        self.ask(case)
    }

    /// Who answers at this size.
    pub(crate) fn runner_for(&mut self, case: &Case) -> Result<&mut Runner<'a>> {
        let stand_in = self.stand_in.filter(|_| !self.is_affordable(case));
        let trusted = stand_in.map(|it| it.trusted(self.context)).transpose()?.flatten();
        let Some(runnable) = trusted else { return Ok(&mut self.reference) };
        let start = || {
            Runner::new(self.context, runnable, "the translation").sharing(&self.reference.arena)
        };
        Ok(self.standing_in.get_or_insert_with(start))
    }

    fn foresees_timeout(&self, case: &Case) -> bool {
        self.growth.foresees_timeout(work(&self.context.task, &case.sizes))
    }

    fn is_affordable(&self, case: &Case) -> bool {
        self.reach.is_none_or(|it| it.covers(&self.context.task, &case.sizes))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_timeout_is_foreseen_only_from_growth_that_was_seen() {
        let foresees = |calls: &[(f64, u64)], size: f64| {
            let mut growth = Growth::default();
            for &(size, milliseconds) in calls {
                growth.note(size.ln(), Duration::from_millis(milliseconds));
            }
            growth.foresees_timeout(size.ln())
        };
        let linear = [(1e3, 1), (1e4, 900), (1e4, 10)];
        assert!(foresees(&linear, 1e7) && !foresees(&linear, 3e6) && !foresees(&linear, 10.0));
        assert!(!foresees(&[(1e3, 900)], 1e7) && !foresees(&[(1e3, 900), (1e4, 900)], 1e7));
    }
}
