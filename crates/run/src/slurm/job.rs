//! One job: runs its batch into a run folder on its own node, and hands each trial back as a file.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{env, thread};

use fairlap_agent::locked;
use fairlap_judge::{Home, Judge, Progress, interruption_flag, is_interrupted};
use fairlap_store::{EpisodeId, RunFolder, Transfer, storage};
use fairlap_verdict::{Options, Status};

use super::batch::Batch;
use crate::spool::{self, Spool, TrialKey};
use crate::{Bounds, Error, Event, Result, execute};

/// Slurm signals all of a job's processes, so a candidate may die before we hear of it. A failure
/// counts once we have outlived it by this long.
const FAILURE_DELAY: Duration = Duration::from_secs(1);

struct ResultSender<'a> {
    spool: Spool,
    batch: &'a Path,
    folder: RunFolder,
    /// Each with the moment from which it counts.
    held: Vec<(TrialKey, Instant)>,
    /// Those that the run has, or will get.
    sent_episodes: HashSet<EpisodeId>,
    sent: usize,
    failure: Option<Error>,
}

/// Carries out the batch in this file. `note` is for the job's log.
pub fn work_on(batch: &Path, home: Home, note: &(dyn Fn(&str) + Sync)) -> Result<()> {
    let outcome = work(batch, home, note);
    // A busy provider is no reason for other jobs to stop.
    if let Err(error @ (Error::Input(_) | Error::Judge(_))) = &outcome
        && !is_interrupted()
    {
        spool::write(&Spool::refusal(batch), &error.to_string())?;
    }
    outcome
}

fn work(file: &Path, home: Home, note: &(dyn Fn(&str) + Sync)) -> Result<()> {
    let batch: Batch =
        spool::read(file).map_err(|error| fairlap_task::Error::io("read", file, &error))?;
    let bounds = Bounds { spend: None, deadline: batch.time.map(|it| Instant::now() + it) };
    let (plans, spool) = (batch.plans(&home.catalog()?)?, Spool::around(file)?);
    let judge = Judge::new(home, plans[0].setup.options.clone())?;
    // Not every site binds a job to its cores.
    let granted = env::var("SLURM_CPUS_PER_TASK").ok().and_then(|it| it.parse().ok());
    let cores = Some(judge.cores().min(granted.unwrap_or(usize::MAX)));
    let judge = judge.with_options(Options { cores, ..judge.options().clone() })?;

    let scratch = tempfile::tempdir().map_err(storage(&env::temp_dir()))?;
    let mut folder = RunFolder::open(scratch.path())?;
    folder.part_of = Some(spool.run.clone());
    plans.iter().try_for_each(|it| folder.admit(&it.setup))?;
    plans
        .iter()
        .filter_map(|it| it.agent.as_ref())
        .for_each(|it| folder.hide_secrets_of(&it.definition()));
    let sent_episodes = folder.insert_episodes(&batch.episodes)?;
    let sender = Mutex::new(ResultSender {
        spool,
        batch: file,
        folder: folder.beside()?,
        held: Vec::new(),
        sent_episodes,
        sent: 0,
        failure: None,
    });
    let outcome = execute(&plans, &judge, folder, bounds, &|event| match event {
        Event::Progress { task, progress: Progress::Note(text) } => {
            note(&format!("{task}: {text}"))
        }
        Event::Finished(plan, trial) => {
            note(&format!("{}: {}", trial.task, trial.status_name()));
            let is_sure = trial.status() == Some(Status::Correct);
            let key = (plan.setup.name.clone(), trial.task.clone(), trial.repeat);
            let counts_from = Instant::now() + if is_sure { Duration::ZERO } else { FAILURE_DELAY };
            locked(&sender).hold(key, counts_from);
        }
        Event::Tokens(_) if !is_interrupted() => locked(&sender).send_sure(),
        _ => {}
    });
    locked(&sender).finish().and(outcome.map(drop))
}

impl ResultSender<'_> {
    fn hold(&mut self, key: TrialKey, counts_from: Instant) {
        let is_sure = counts_from <= Instant::now();
        if is_sure {
            self.send_trial(&key);
        } else {
            self.held.push((key, counts_from));
        }
    }

    fn send_sure(&mut self) {
        let now = Instant::now();
        for (key, _) in Vec::from_iter(self.held.extract_if(.., |it| it.1 <= now)) {
            self.send_trial(&key);
        }
    }

    fn send_trial(&mut self, (setup, task, repeat): &TrialKey) {
        let transfer = self.folder.pack_trial(setup, task, *repeat, &mut self.sent_episodes);
        if let Err(error) = transfer.and_then(|it| self.send(&it)) {
            self.failure.get_or_insert(error.into());
            interruption_flag().store(true, std::sync::atomic::Ordering::Relaxed);
        }
    }

    fn send(&mut self, transfer: &Transfer) -> fairlap_store::Result<()> {
        self.sent += 1;
        spool::write(&self.spool.result(self.batch, self.sent), transfer)
    }

    /// Work that led to no trial goes back too: its tokens are spent, and it may only lack a verdict.
    fn finish(&mut self) -> Result<()> {
        if let Some((_, last)) = self.held.last() {
            thread::sleep(last.saturating_duration_since(Instant::now()));
        }
        if !is_interrupted() {
            self.send_sure();
        }
        let mut rest = self.folder.episode_ids()?;
        rest.retain(|it| !self.sent_episodes.contains(it));
        if !rest.is_empty() {
            self.send(&self.folder.pack_episodes(&rest)?)?;
        }
        self.failure.take().map_or(Ok(()), Err)
    }
}
