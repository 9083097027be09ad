//! The judge as a run uses it: for the verdicts that count, and for agents' feedback.

use std::collections::HashMap;
use std::sync::Mutex;

use fairlap_agent::{JudgeClient, locked};
use fairlap_judge::{Brief, Error, Judge, Progress, Tool, Workplace};
use fairlap_task::{Language, Task};
use fairlap_verdict::{Candidate, Options, Verdict};

use super::state::RunState;
use crate::JobError;
use crate::plan::{Event, Observer};

type Result<T> = std::result::Result<T, Error>;

pub(super) struct Judges<'a> {
    pub(super) scoring: &'a Judge,
    feedback: Judge,
    state: &'a RunState,
    observe: Observer<'a>,
    /// By task and language.
    briefs: Mutex<HashMap<(String, &'static str), Brief>>,
}

impl<'a> Judges<'a> {
    pub(super) fn new(scoring: &'a Judge, state: &'a RunState, observe: Observer<'a>) -> Self {
        Self { scoring, feedback: scoring.for_feedback(), state, observe, briefs: Mutex::default() }
    }

    /// Waits for a free slot, and then for the work.
    pub(super) fn schedule<T: Send>(
        &self,
        task: &Task,
        work: impl FnOnce(&dyn Fn(Progress)) -> Result<T> + Send,
    ) -> std::result::Result<Result<T>, JobError> {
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
        let brief =
            self.schedule(task, |progress| self.feedback.brief(task, Some(language), progress))??;
        Ok(locked(&self.briefs).entry(key).or_insert(brief).clone())
    }

    fn workplace(&self, task: &Task, language: &'static Language) -> Result<Workplace> {
        let folder = self.state.folder();
        let secrets = Vec::from_iter(folder.part_of.iter().chain([&folder.file]).cloned());
        drop(folder);
        self.schedule(task, |progress| {
            let mut workplace = self.feedback.workplace(task, language, progress)?;
            secrets.iter().for_each(|it| workplace.hide(it));
            Ok(workplace)
        })?
    }

    fn check(&self, task: &Task, candidate: &Candidate) -> Result<Verdict> {
        self.schedule(task, |progress| Ok(self.feedback.judge(task, candidate, progress)?.verdict))?
    }

    fn inspect(&self, task: &Task, tool: Tool, candidate: &Candidate) -> Result<String> {
        self.schedule(task, |progress| self.feedback.inspect(tool, task, candidate, progress))?
    }
}
