//! All of the judge's work, first come first served, on as many threads as there are cores for.
//!
//! The threads last as long as the run, since a warm worker dies with the thread that started it.

use std::collections::HashMap;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::thread::Scope;

use fairlap_agent::{JudgeClient, locked};
use fairlap_judge::{Brief, Error, Judge, Judgement, Progress, Tool, Workplace};
use fairlap_task::{Language, Task};
use fairlap_verdict::{Candidate, Options, Verdict};

use super::ledger::Ledger;
use super::{Event, Observer};

type Result<T> = std::result::Result<T, Error>;
type Job = Box<dyn FnOnce(&Judges, Observer) + Send>;

pub(super) struct Judges<'a> {
    /// Gives the verdicts that count.
    scoring: &'a Judge,
    feedback: Judge,
}

/// The lanes end when it is dropped.
pub(super) struct Lanes<'a> {
    jobs: Sender<Job>,
    options: &'a Options,
    ledger: Arc<Ledger>,
    /// By task and language.
    briefs: Mutex<HashMap<(String, &'static str), Brief>>,
}

impl<'a> Lanes<'a> {
    pub(super) fn start<'scope>(
        scope: &'scope Scope<'scope, 'a>,
        judge: &'a Judge,
        ledger: &Arc<Ledger>,
        observe: Observer<'a>,
    ) -> Self {
        let (jobs, queue) = mpsc::channel::<Job>();
        let queue = Arc::new(Mutex::new(queue));
        for _ in 0..judge.verdicts_at_once() {
            let (queue, judges) =
                (queue.clone(), Judges { scoring: judge, feedback: judge.for_feedback() });
            scope.spawn(move || {
                while let Some(job) = next(&queue) {
                    job(&judges, observe);
                }
            });
        }
        Self { jobs, options: judge.options(), ledger: ledger.clone(), briefs: Mutex::default() }
    }

    pub(super) fn judge(&self, task: &Task, candidate: &Candidate) -> Result<Judgement> {
        let candidate = candidate.clone();
        self.ask(task, move |judges, task, progress| {
            judges.scoring.judge(task, &candidate, progress)
        })
    }

    pub(super) fn default_baseline(&self, task: &Task) -> Result<Candidate> {
        self.ask(task, |judges, task, progress| judges.scoring.default_baseline(task, progress))
    }

    fn ask<T: Send + 'static>(
        &self,
        task: &Task,
        work: impl FnOnce(&Judges, &Task, &dyn Fn(Progress)) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (task, ledger, (reply, answer)) = (task.clone(), self.ledger.clone(), mpsc::channel());
        let _ = self.jobs.send(Box::new(move |judges, observe| {
            if !ledger.is_stopping() {
                let _ = reply.send(work(judges, &task, &|progress| {
                    observe(Event::Progress { task: &task.id, progress })
                }));
            }
        }));
        answer.recv().unwrap_or(Err(Error::Interrupted))
    }
}

fn next(queue: &Mutex<Receiver<Job>>) -> Option<Job> {
    locked(queue).recv().ok()
}

impl JudgeClient for Lanes<'_> {
    fn options(&self) -> &Options {
        self.options
    }

    fn brief(&self, task: &Task, language: &'static Language) -> Result<Brief> {
        let key = (task.id.clone(), language.name);
        if let Some(known) = locked(&self.briefs).get(&key) {
            return Ok(known.clone());
        }
        let brief = self.ask(task, move |judges, task, progress| {
            judges.feedback.brief(task, Some(language), progress)
        })?;
        Ok(locked(&self.briefs).entry(key).or_insert(brief).clone())
    }

    fn workplace(&self, task: &Task, language: &'static Language) -> Result<Workplace> {
        let folder = self.ledger.folder();
        let secrets = Vec::from_iter(folder.part_of.iter().chain([&folder.file]).cloned());
        drop(folder);
        self.ask(task, move |judges, task, progress| {
            let mut workplace = judges.feedback.workplace(task, language, progress)?;
            secrets.iter().for_each(|it| workplace.hide(it));
            Ok(workplace)
        })
    }

    fn check(&self, task: &Task, candidate: &Candidate) -> Result<Verdict> {
        let candidate = candidate.clone();
        self.ask(task, move |judges, task, progress| {
            Ok(judges.feedback.judge(task, &candidate, progress)?.verdict)
        })
    }

    fn inspect(&self, task: &Task, tool: Tool, candidate: &Candidate) -> Result<String> {
        let candidate = candidate.clone();
        self.ask(task, move |judges, task, progress| {
            judges.feedback.inspect(tool, task, &candidate, progress)
        })
    }
}
