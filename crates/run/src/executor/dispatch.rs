//! Starts trials, and stores them as they end.
//!
//! The trials of one task and repeat form a group. Where agents work, a group starts together and is
//! stored together, so that a run that is cut short has whole pairs.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use fairlap_store::{Planned, Trial, TrialDetails};

use super::runner::SetupRunner;
use super::state::RunState;
use crate::budget::Budget;
use crate::plan::{Event, Observer};

const POLL_INTERVAL: Duration = Duration::from_millis(500);

/// Each trial with its set-up.
pub(super) type Group<'a> = [(usize, &'a Planned)];
type Ended<'a> = (usize, &'a Planned, Trial, TrialDetails);

pub(super) struct Dispatcher<'a> {
    pub(super) runners: &'a [SetupRunner<'a>],
    pub(super) state: &'a RunState,
    pub(super) observe: Observer<'a>,
    pub(super) budget: Budget,
    /// By set-up, how many more trials it may have under way.
    pub(super) free: Vec<usize>,
    /// When the job that this is will be stopped.
    pub(super) deadline: Option<Instant>,
    /// By set-up.
    pub(super) stored: Vec<Vec<Trial>>,
}

impl<'a> Dispatcher<'a> {
    /// In order, each trial on a thread of its own. It ends early where there is no money or time left.
    pub(super) fn run(&mut self, groups: &[&Group<'a>]) {
        let (runners, state, (report, reports)) = (self.runners, self.state, mpsc::channel());
        let (mut started, mut running, mut has_had_result) = (0, 0, false);
        let mut ended = HashMap::<usize, Vec<Ended>>::new();
        thread::scope(|scope| {
            loop {
                while groups
                    .get(started)
                    .is_some_and(|it| self.try_start(it, running, has_had_result))
                {
                    for &(setup, planned) in groups[started] {
                        let (report, group) = (report.clone(), started);
                        let work =
                            move || state.stop_on(runners[setup].carry_out(planned, group + 1));
                        scope.spawn(move || {
                            report
                                .send((group, setup, planned, catch_unwind(AssertUnwindSafe(work))))
                                .ok()
                        });
                    }
                    (running, started) = (running + groups[started].len(), started + 1);
                }
                if running == 0 {
                    break;
                }
                let report = reports.recv_timeout(POLL_INTERVAL);
                (self.observe)(Event::Tokens(state.tokens()));
                let Ok((group, setup, planned, result)) = report else { continue };
                let result = result.unwrap_or_else(|panic| resume_unwind(panic));
                (self.free[setup], running, has_had_result) =
                    (self.free[setup] + 1, running - 1, true);
                self.budget.end(setup, result.as_ref().map(|it| &it.0));
                let members = ended.entry(group).or_default();
                members.extend(result.map(|(trial, details)| (setup, planned, trial, details)));
                if members.len() == groups[group].len() {
                    self.store(ended.remove(&group).unwrap_or_default());
                }
            }
        });
    }

    fn try_start(&mut self, group: &Group, running: usize, has_had_result: bool) -> bool {
        let setups = group.iter().map(|it| it.0);
        // A job's first trials go in any case, or one with little time would do nothing.
        let has_time = |setup: usize| match (self.deadline, self.runners[setup].plan.solver()) {
            (Some(end), Some(it)) if has_had_result => Instant::now() + it.limits().time() <= end,
            _ => true,
        };
        let may_start = setups.clone().all(|setup| self.free[setup] > 0 && has_time(setup))
            && !self.state.is_stopping()
            && (running == 0 || !self.state.queue.is_backed_up())
            && self.budget.try_start(self.state.spend(), setups.clone());
        setups.filter(|_| may_start).for_each(|setup| self.free[setup] -= 1);
        may_start
    }

    fn store(&mut self, group: Vec<Ended>) {
        let stored = self.state.folder().at_once(|folder| {
            let add = |(setup, planned, trial, details): Ended| {
                let name = &self.runners[setup].plan.setup.name;
                folder.add(name, planned, &trial, details).map(|()| (setup, trial))
            };
            group.into_iter().map(add).collect::<Result<Vec<_>, _>>()
        });
        for (setup, trial) in self.state.stop_on(stored).into_iter().flatten() {
            (self.observe)(Event::Finished(self.runners[setup].plan, &trial));
            self.stored[setup].push(trial);
        }
    }
}
