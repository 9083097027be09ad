//! The judge as a run uses it: for the verdicts that count, and for agents' feedback.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::Duration;

use fairlap_agent::{JudgeClient, locked};
use fairlap_judge::{Brief, Error, Judge, Progress, Site, Tool, Workplace};
use fairlap_task::{Language, Task};
use fairlap_verdict::{Candidate, Options, Verdict};

use super::state::RunState;
use crate::JobError;
use crate::plan::{Event, Observer};

type Result<T> = std::result::Result<T, Error>;

/// By then an agent has its statement and its folder, for which it must not wait behind preparing.
const HEAD_START: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(super) struct Judges<'a> {
    pub(super) scoring: &'a Judge,
    feedback: Arc<Judge>,
    state: &'a RunState,
    observe: Observer<'a>,
    /// By task and language.
    briefs: Arc<Mutex<HashMap<(String, &'static str), Brief>>>,
    /// The ids of the tasks that have been prepared ahead.
    prepared: Arc<Mutex<HashSet<String>>>,
    /// In the queue for the judge.
    rank: usize,
}

impl<'a> Judges<'a> {
    pub(super) fn new(scoring: &'a Judge, state: &'a RunState, observe: Observer<'a>) -> Self {
        let (briefs, prepared) = Default::default();
        Self {
            scoring,
            feedback: scoring.for_feedback().into(),
            state,
            observe,
            briefs,
            prepared,
            rank: 0,
        }
    }

    /// The same, for a trial with that rank. Rank 0 is for what an agent needs before it can begin.
    pub(super) fn ranked(&self, rank: usize) -> Self {
        Self { rank, ..self.clone() }
    }

    /// Prepares the task while an agent works on it.
    pub(super) fn preparing<T>(&self, task: &Task, work: impl FnOnce() -> T) -> T {
        let (working, ended) = mpsc::channel::<()>();
        let prepare = move || {
            let is_working = ended.recv_timeout(HEAD_START) == Err(mpsc::RecvTimeoutError::Timeout);
            if is_working && locked(&self.prepared).insert(task.id.clone()) {
                let _ = self.schedule(task, |progress| {
                    self.scoring.prepare(task, progress);
                    Ok(())
                });
            }
        };
        thread::scope(|scope| {
            // Without the thread, the first verdict prepares the task.
            let _ = thread::Builder::new().spawn_scoped(scope, prepare);
            let outcome = work();
            drop(working);
            outcome
        })
    }

    /// Waits for a free slot, and then for the work.
    pub(super) fn schedule<T: Send>(
        &self,
        task: &Task,
        work: impl FnOnce(&dyn Fn(Progress)) -> Result<T> + Send,
    ) -> std::result::Result<Result<T>, JobError> {
        let _slot = self.state.queue.wait(self.rank);
        self.state.scheduler.run_blocking(|| {
            if self.state.is_stopping() {
                return Err(Error::Interrupted);
            }
            work(&|progress| (self.observe)(Event::Progress { task: &task.id, progress }))
        })
    }
}

impl JudgeClient for Judges<'_> {
    fn options(&self) -> &Options {
        self.scoring.options()
    }

    fn brief(&self, task: &Task, language: &'static Language) -> Result<Brief> {
        let key = (task.id.clone(), language.name);
        if let Some(known) = locked(&self.briefs).get(&key) {
            return Ok(known.clone());
        }
        let brief = self.ranked(0).schedule(task, |progress| {
            self.feedback.brief(task, Some(language), Site::Here, progress)
        })??;
        Ok(locked(&self.briefs).entry(key).or_insert(brief).clone())
    }

    fn workplace(&self, task: &Task, language: &'static Language) -> Result<Workplace> {
        let folder = self.state.folder();
        let secrets = Vec::from_iter(folder.part_of.iter().chain([&folder.file]).cloned());
        drop(folder);
        self.ranked(0).schedule(task, |progress| {
            let mut workplace = self.feedback.workplace(task, language, progress)?;
            secrets.iter().for_each(|it| workplace.hide(it));
            Ok(workplace)
        })?
    }

    fn check(&self, task: &Task, candidate: &Candidate) -> Result<Verdict> {
        self.schedule(task, |progress| Ok(self.feedback.judge(task, candidate, progress)?.verdict))?
    }

    fn inspect(
        &self,
        task: &Task,
        tool: Tool,
        candidate: &Candidate,
    ) -> Result<(String, Duration)> {
        self.schedule(task, |progress| self.feedback.inspect(tool, task, candidate, progress))?
    }
}
