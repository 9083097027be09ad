//! Sends trials out as Slurm job arrays, and merges what comes back. `docs/guides/cluster.md` says how.

mod batch;
mod job;
mod queue;
mod settings;

use std::collections::{HashMap, HashSet, VecDeque};
use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{env, thread};

use batch::Batch;
use fairlap_judge::{Error::Unavailable, Progress, is_interrupted};
use fairlap_store::{Outcome, Planned, RunFolder, Trial};
pub use job::work_on;
use queue::{Job, Queue};
pub use settings::Slurm;

use crate::budget::Budget;
use crate::executor::{Backlog, are_paired, has_groups, interleaved};
use crate::plan::Observer;
use crate::spool::{self, JobId, Spool, TrialKey, merge, merge_leftovers};
use crate::{Error, Event, Executed, Plan, Result};

const POLL_INTERVAL: Duration = Duration::from_millis(250);
/// Slurm is asked after a twentieth of the time so far, within these: sites dislike more.
const QUERY_INTERVALS: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(30));
/// Slurm's usual KillWait, and a little.
const CANCELLING_TIME: Duration = Duration::from_secs(40);
/// A trial is given up after so many jobs that ended without any result.
const MOST_LOST_JOBS: u8 = 3;
/// And the run, after so many in a row that failed.
const MOST_FAILURES: usize = 5;

struct Pending<'a> {
    setup: usize,
    planned: &'a Planned,
    lost_jobs: u8,
    is_done: bool,
}

struct Dispatcher<'a> {
    plans: &'a [Plan],
    folder: RunFolder,
    observe: Observer<'a>,
    queue: Queue,
    spool: Spool,
    flags: Vec<String>,
    time: Option<Duration>,
    budget: Budget,
    /// As the user asked, and as the site has lately allowed.
    wanted_jobs: usize,
    most_jobs: usize,
    trials_per_job: usize,
    pending: Vec<Pending<'a>>,
    /// These four hold places in `pending`.
    places: HashMap<TrialKey, usize>,
    /// Those that the budget has had no room for so far.
    held: VecDeque<usize>,
    unsent: VecDeque<usize>,
    out: HashMap<JobId, Vec<usize>>,
    finished: Vec<Vec<Trial>>,
    left: usize,
    tokens: u64,
    failures_in_a_row: usize,
}

/// As [`crate::execute`], on a cluster. Jobs of an earlier start that are still there are taken over.
pub fn execute_on(
    slurm: &Slurm,
    plans: &[Plan],
    mut folder: RunFolder,
    max_spend: Option<f64>,
    observe: &(dyn Fn(Event) + Sync),
) -> Result<Vec<Executed>> {
    let flags = slurm.flags(&plans[0].setup.options)?;
    let spool = Spool::of(folder.path())?;
    let mut queue = Queue::of(&spool.run).map_err(Unavailable)?;
    queue.arrays = spool.numbers();
    let jobs = queue.jobs().map_err(Unavailable)?;
    merge_leftovers(&mut folder)?;
    let Backlog { finished, pending } = Backlog::of(plans, &mut folder, observe)?;

    let wait = |(setup, planned)| Pending { setup, planned, lost_jobs: 0, is_done: false };
    let pending: Vec<_> = interleaved(&pending).into_iter().map(wait).collect();
    let key = |it: &Pending| {
        (plans[it.setup].setup.name.clone(), it.planned.task.id.clone(), it.planned.repeat)
    };
    let mut dispatcher = Dispatcher {
        plans,
        folder,
        observe,
        queue,
        spool,
        flags,
        time: slurm.time(),
        budget: Budget::new(max_spend, plans, &finished),
        wanted_jobs: slurm.most_jobs(),
        most_jobs: slurm.most_jobs(),
        trials_per_job: slurm.trials_per_job(pending.len()),
        places: pending.iter().map(key).zip(0..).collect(),
        held: (0..pending.len()).collect(),
        unsent: VecDeque::new(),
        out: HashMap::new(),
        finished,
        left: pending.len(),
        pending,
        tokens: 0,
        failures_in_a_row: 0,
    };
    dispatcher.take_over(&jobs);
    let outcome = dispatcher.run();
    let waited = dispatcher.wait_for_jobs(outcome.is_err());
    outcome.and(waited)?;
    Executed::of(plans, dispatcher.finished, &dispatcher.folder)
}

impl Dispatcher<'_> {
    fn take_over(&mut self, jobs: &HashMap<JobId, Job>) {
        let mut is_out = vec![false; self.pending.len()];
        for (id, _) in jobs.iter().filter(|it| !it.1.is_over()) {
            let Ok(batch) = spool::read::<Batch>(&self.spool.batch(id)) else { continue };
            let places: Vec<_> =
                batch.keys().filter_map(|it| self.places.get(&it).copied()).collect();
            places.iter().for_each(|&it| is_out[it] = true);
            self.out.extend((!places.is_empty()).then(|| (id.clone(), places)));
        }
        self.held.retain(|&it| !is_out[it]);
        self.out.values().flatten().for_each(|&it| self.budget.start(self.pending[it].setup));
        if !self.out.is_empty() {
            let jobs = self.out.len();
            self.note(&format!("Taking over from an earlier start: {jobs} of its jobs"));
        }
    }

    fn run(&mut self) -> Result<()> {
        let (started, mut asked) = (Instant::now(), Instant::now());
        self.submit()?;
        while self.left > self.held.len() || self.release()? {
            thread::sleep(POLL_INTERVAL);
            if is_interrupted() {
                return Err(fairlap_judge::Error::Interrupted.into());
            }
            let is_due = asked.elapsed()
                >= (started.elapsed() / 20).clamp(QUERY_INTERVALS.0, QUERY_INTERVALS.1);
            // The queue comes first, so that a job which is gone has all its results in the folder.
            let jobs = is_due.then(|| self.queue.jobs());
            self.collect()?;
            match jobs {
                Some(Ok(jobs)) => self.review(&jobs).and_then(|()| self.submit())?,
                Some(Err(cause)) => self.stage(&format!("waiting: {}", cause.replace('\n', ": "))),
                None => continue,
            }
            asked = Instant::now();
        }
        Ok(())
    }

    fn collect(&mut self) -> Result<()> {
        let Self { spool, folder, places, pending, .. } = self;
        // A trial is done only once it is stored, since a merge that fails is rolled back.
        let (mut arrived, mut seen) = (Vec::new(), HashSet::new());
        let is_new = |key: &TrialKey| {
            places.get(key).is_none_or(|&it| !pending[it].is_done && seen.insert(it))
        };
        let merged = merge(spool, folder, is_new, |key, trial| {
            arrived.extend(places.get(&key).map(|&place| (place, trial)));
        });
        arrived.into_iter().for_each(|(place, trial)| self.count(place, trial));
        Ok(merged?)
    }

    fn count(&mut self, place: usize, trial: Trial) {
        self.pending[place].is_done = true;
        let Pending { setup, planned, .. } = self.pending[place];
        match self.held.binary_search(&place) {
            Ok(at) => _ = self.held.remove(at),
            Err(_) => self.budget.end(setup, Some(&trial)),
        }
        let effort = trial.effort.as_ref().filter(|_| planned.effort.is_none());
        self.tokens += effort.and_then(|it| it.tokens.total()).unwrap_or(0);
        (self.observe)(Event::Finished(&self.plans[setup], &trial));
        (self.observe)(Event::Tokens(self.tokens));
        self.finished[setup].push(trial);
        self.left -= 1;
    }

    /// Takes back the trials of jobs that have ended without them.
    fn review(&mut self, jobs: &HashMap<JobId, Job>) -> Result<()> {
        let is_gone = |id: &JobId, _: &mut Vec<usize>| jobs.get(id).is_none_or(Job::is_over);
        for (id, mut places) in Vec::from_iter(self.out.extract_if(is_gone)) {
            if let Ok(cause) = spool::read::<String>(&Spool::refusal(&self.spool.batch(&id))) {
                return Err(Unavailable(format!("a job cannot work: {cause}")).into());
            }
            let (sent, state) = (places.len(), jobs.get(&id).map_or("gone", |it| &it.state));
            places.retain(|&it| !self.pending[it].is_done);
            if places.len() < sent {
                self.failures_in_a_row = 0;
            }
            if !places.is_empty() {
                self.take_back(&id, state, places.len() == sent && state != "PREEMPTED", places)?;
            }
            self.spool.forget(&id);
            // The limit that refused a submission may have been a passing one.
            self.most_jobs = self.wanted_jobs.min(self.most_jobs + 1);
        }
        let running = jobs.values().filter(|it| it.state == "RUNNING").count();
        let waiting = Vec::from_iter(jobs.values().filter(|it| it.state == "PENDING"));
        let reason = waiting.iter().map(|it| format!(" ({})", it.reason)).max().unwrap_or_default();
        self.stage(&format!("jobs: {running} running, {} waiting{reason}", waiting.len()));
        Ok(())
    }

    fn take_back(
        &mut self,
        id: &JobId,
        state: &str,
        is_lost_job: bool,
        places: Vec<usize>,
    ) -> Result<()> {
        let ending = state.to_lowercase().replace('_', " ");
        let log_tail = self.spool.log_tail(id).unwrap_or_else(|| {
            format!("It left no log. Do the nodes see {}?", self.spool.run.display())
        });
        // A trial that fails again speaks of itself, and not of the cluster.
        let is_first = places.iter().all(|&it| self.pending[it].lost_jobs == 0);
        self.failures_in_a_row += usize::from(is_lost_job && is_first && state == "FAILED");
        if self.failures_in_a_row >= MOST_FAILURES {
            let cause = format!("{MOST_FAILURES} jobs in a row have failed\n{log_tail}");
            return Err(Unavailable(cause).into());
        }
        self.note(&format!("A job has ended ({ending}) with {} of its trials left", places.len()));
        for place in places.into_iter().rev() {
            let pending = &mut self.pending[place];
            pending.lost_jobs += u8::from(is_lost_job);
            if pending.lost_jobs < MOST_LOST_JOBS {
                self.unsent.push_front(place);
                continue;
            }
            let trial = pending.planned.trial(Outcome::Aborted(format!(
                "{MOST_LOST_JOBS} jobs have ended before it did ({ending}); it may need more `time` \
                 or `memory` from Slurm\n{log_tail}"
            )));
            let setup = &self.plans[pending.setup].setup.name;
            self.folder.add_as_planned(setup, pending.planned, &trial)?;
            self.count(place, trial);
        }
        Ok(())
    }

    /// Lets the trials go that the budget has room for, those of one task together. Gives whether any did.
    fn release(&mut self) -> Result<bool> {
        let spent = if self.budget.has_limit() { self.folder.spend()? } else { 0.0 };
        let (pending, held_before) = (&self.pending, self.held.len());
        while let Some(&first) = self.held.front() {
            let is_paired = |it: &&usize| are_paired(pending[first].planned, pending[**it].planned);
            let group = self.held.iter().take_while(is_paired).map(|&it| pending[it].setup);
            let size = group.clone().count();
            if !self.budget.try_start(spent, group) {
                break;
            }
            self.unsent.extend(self.held.drain(..size));
        }
        Ok(self.held.len() < held_before)
    }

    fn submit(&mut self) -> Result<()> {
        self.release()?;
        self.unsent.retain(|&it| !self.pending[it].is_done);
        while !self.unsent.is_empty() && !is_interrupted() {
            let room = self.most_jobs.saturating_sub(self.out.len());
            // A few long arrays cost the scheduler less than many short ones.
            if room < (self.most_jobs / 4).clamp(1, self.unsent.len().div_ceil(self.trials_per_job))
            {
                break;
            }
            let batches: Vec<_> =
                (0..room.min(self.queue.most_in_array)).map_while(|_| self.next_batch()).collect();
            let Err(error) = self.send(&batches) else { continue };
            batches.iter().flatten().rev().for_each(|&it| self.unsent.push_front(it));
            // Sites limit how many jobs a user may have waiting.
            let is_limit = matches!(&error, Error::Judge(it) if it.to_string().contains("Limit"));
            let has_timed_out = error.to_string().contains("timed out");
            self.failures_in_a_row += usize::from(has_timed_out && self.out.is_empty());
            if has_timed_out && self.failures_in_a_row < MOST_FAILURES {
                break;
            } else if is_limit && batches.len() > 1 {
                self.most_jobs = self.out.len() + batches.len() / 2;
            } else if self.out.is_empty() || !matches!(error, Error::Judge(_)) {
                return Err(error);
            } else {
                break;
            }
        }
        Ok(())
    }

    /// A group stays in one job, which hands it back whole. One that may have ended its last job goes
    /// alone, and at the last try each of its trials does, so that one takes no other with it.
    fn next_batch(&mut self) -> Option<Vec<usize>> {
        let is_clean = |it: &&usize| self.pending[**it].lost_jobs == 0;
        let clean = self.unsent.iter().take(self.trials_per_job).take_while(is_clean).count();
        let size = clean.max(1);
        let last = &self.pending[*self.unsent.get(size - 1)?];
        let keeps_group = has_groups(self.plans) && last.lost_jobs + 1 < MOST_LOST_JOBS;
        let is_paired = |it: &&usize| are_paired(last.planned, self.pending[**it].planned);
        let rest = self.unsent.range(size..).take_while(|it| keeps_group && is_paired(it)).count();
        Some(self.unsent.drain(..size + rest).collect())
    }

    fn send(&mut self, batches: &[Vec<usize>]) -> Result<()> {
        let (array, folder, script) = self.spool.new_array()?;
        let ids = || (0..batches.len()).map(|index| (array.clone(), index));
        for (id, places) in ids().zip(batches) {
            let trials = places.iter().map(|&it| &self.pending[it]);
            let trials = Vec::from_iter(trials.map(|it| (&self.plans[it.setup], it.planned)));
            spool::write(&self.spool.batch(&id), &Batch::of(&trials, &self.folder, self.time)?)?;
        }
        let program = env::current_exe().unwrap_or_else(|_| PathBuf::from("fairlap"));
        let command = [&script, &program, &folder].map(|it| it.as_os_str());
        let submitted = self.queue.submit(&array, batches.len(), &self.flags, &command);
        if let Err(cause) = &submitted
            && !self.may_have_arrived(&array, cause)
        {
            // A job that comes after all then finds nothing to do.
            ids().for_each(|id| self.spool.forget(&id));
            return Err(Unavailable(cause.clone()).into());
        }
        self.out.extend(ids().zip(batches.iter().cloned()));
        Ok(submitted.iter().try_for_each(|number| self.spool.keep_number(&array, number))?)
    }

    /// `sbatch` can fail after Slurm has taken the array.
    fn may_have_arrived(&self, array: &str, failure: &str) -> bool {
        match self.queue.jobs() {
            Ok(jobs) => jobs.keys().any(|id| id.0 == array),
            Err(_) => failure.contains("timed out"),
        }
    }

    /// Waits for the last jobs to go, since they may still hand something back.
    fn wait_for_jobs(&mut self, cancels: bool) -> Result<()> {
        if cancels {
            self.stage("cancelling this run's jobs");
            self.queue.cancel().map_err(Unavailable)?;
        }
        let deadline = Instant::now() + CANCELLING_TIME;
        loop {
            let Ok(mut jobs) = self.queue.jobs() else { return self.collect() };
            jobs.retain(|_, it| !it.is_over());
            self.collect()?;
            if jobs.is_empty() {
                self.spool.remove();
            }
            if !jobs.keys().any(|it| self.out.contains_key(it)) || Instant::now() > deadline {
                return Ok(());
            }
            thread::sleep(QUERY_INTERVALS.0);
        }
    }

    fn note(&self, text: &str) {
        (self.observe)(Event::Progress { task: "Slurm", progress: Progress::Note(text) });
    }

    fn stage(&self, text: &str) {
        (self.observe)(Event::Progress { task: "Slurm", progress: Progress::Stage(text) });
    }
}
