//! One job: runs its batch into a run folder on its own node, and hands its trials back in files.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{env, mem, thread};

use fairlap_agent::locked;
use fairlap_judge::{Home, Judge, Progress, interruption_flag, is_interrupted};
use fairlap_store::{EpisodeId, RunFolder, Transfer, storage};
use fairlap_verdict::{Options, Status};

use super::batch::Batch;
use crate::executor::has_groups;
use crate::spool::{self, Spool, TrialKey};
use crate::{Bounds, Error, Event, Result, execute};

/// Slurm signals all of a job's processes, so a candidate may die before we hear of it. A failure
/// counts once we have outlived it by this long.
const FAILURE_DELAY: Duration = Duration::from_secs(1);

struct ResultSender<'a> {
    spool: Spool,
    batch: &'a Path,
    folder: RunFolder,
    /// By task and repeat, how many trials go back together. Empty where each goes by itself.
    group_sizes: HashMap<(String, u32), usize>,
    /// The group that is being stored, each trial with the moment from which it counts.
    arriving: Vec<(TrialKey, Instant)>,
    /// Whole groups, each with the moment from which it counts.
    held: Vec<(Vec<TrialKey>, Instant)>,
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
    folder.insert_episodes(&batch.unfinished)?;
    let mut group_sizes = HashMap::new();
    for (_, task, repeat) in batch.keys().filter(|_| has_groups(&plans)) {
        *group_sizes.entry((task, repeat)).or_default() += 1;
    }
    let sender = Mutex::new(ResultSender {
        spool,
        batch: file,
        folder: folder.beside()?,
        group_sizes,
        arriving: Vec::new(),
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
        let size = self.group_sizes.get(&(key.1.clone(), key.2)).copied().unwrap_or(1);
        self.arriving.push((key, counts_from));
        if self.arriving.len() < size {
            return;
        }
        let (group, moments): (Vec<_>, Vec<_>) = mem::take(&mut self.arriving).into_iter().unzip();
        match moments.into_iter().max().filter(|it| *it > Instant::now()) {
            Some(counts_from) => self.held.push((group, counts_from)),
            None => self.send_group(&group),
        }
    }

    fn send_sure(&mut self) {
        let now = Instant::now();
        for (group, _) in Vec::from_iter(self.held.extract_if(.., |it| it.1 <= now)) {
            self.send_group(&group);
        }
    }

    fn send_group(&mut self, group: &[TrialKey]) {
        let pack = |(setup, task, repeat): &TrialKey| {
            self.folder.pack_trial(setup, task, *repeat, &mut self.sent_episodes)
        };
        let transfers: fairlap_store::Result<Vec<_>> = group.iter().map(pack).collect();
        if let Err(error) = transfers.and_then(|it| self.send(&it)) {
            self.failure.get_or_insert(error.into());
            interruption_flag().store(true, std::sync::atomic::Ordering::Relaxed);
        }
    }

    fn send(&mut self, transfers: &[Transfer]) -> fairlap_store::Result<()> {
        self.sent += 1;
        spool::write_all(&self.spool.result(self.batch, self.sent), transfers)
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
            self.send(&[self.folder.pack_episodes(&rest)?])?;
        }
        self.failure.take().map_or(Ok(()), Err)
    }
}
