//! One episode under way: what the agent was told, and its client of the judge.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use fairlap_judge::{Brief, Candidate, Error, Options, Tool, Verdict, Workplace};
use fairlap_store::{StoredAttempt, Unfinished};
use fairlap_task::{Code, DIFF, Language, Task, hint_section};

use crate::meter::Meter;
use crate::prompts::{SkillFacts, ToolFacts, Variables};
use crate::{Answer, Attempt, Label, Ready, Result, Solver, locked};

/// Of the agent's time. More is likely the set-up of a tool or a toolchain, which comes only once.
const MOST_FOR_A_REPORT: Duration = Duration::from_secs(2);

/// The judge, as an agent may use it: on seeds of its own, and without hidden tests.
pub trait JudgeClient: Sync {
    fn options(&self) -> &Options;
    fn brief(&self, task: &Task, language: &'static Language) -> Result<Brief>;
    fn workplace(&self, task: &Task, language: &'static Language) -> Result<Workplace>;
    fn check(&self, task: &Task, candidate: &Candidate) -> Result<Verdict>;
    /// With the time that it took, without any wait.
    fn inspect(&self, task: &Task, tool: Tool, candidate: &Candidate)
    -> Result<(String, Duration)>;
}

pub(crate) struct Session<'a> {
    pub(crate) solver: &'a Solver,
    pub(crate) task: &'a Task,
    pub(crate) judge: &'a dyn JudgeClient,
    pub(crate) meter: &'a Arc<Meter>,
    pub(crate) brief: Brief,
    /// Those that suit the task.
    pub(crate) tools: Vec<Tool>,
    notes: Mutex<Notes>,
    /// What the judge said in an earlier start. The stored replies are answers to these very words.
    earlier_attempts: Mutex<VecDeque<StoredAttempt>>,
}

#[derive(Default)]
pub(crate) struct Notes {
    pub(crate) labels: BTreeSet<Label>,
    pub(crate) checks: u32,
    /// Whether each was used.
    pub(crate) tools: BTreeMap<Tool, bool>,
}

pub(crate) struct Outcome {
    /// Or why there is none.
    pub(crate) submission: Result<Candidate, String>,
    pub(crate) output: Option<String>,
}

impl<'a> Session<'a> {
    pub(crate) fn open(
        ready: &Ready<'a>,
        task: &'a Task,
        judge: &'a dyn JudgeClient,
        meter: &'a Arc<Meter>,
    ) -> Result<Self> {
        let (solver, language) = (ready.solver, ready.solver.language_for(task, judge.options()));
        let brief =
            meter.waiting_for(|| judge.brief(task, language).map(|it| (it, Duration::ZERO)))?;
        let tools: Vec<_> =
            ready.tools.iter().copied().filter(|it| it.suits(task, language)).collect();
        let notes =
            Notes { tools: tools.iter().map(|it| (*it, false)).collect(), ..Notes::default() };
        Ok(Self {
            solver,
            task,
            judge,
            meter,
            brief,
            tools,
            notes: notes.into(),
            earlier_attempts: Mutex::default(),
        })
    }

    pub(crate) fn resume(&self, Unfinished { calls, attempts }: Unfinished) {
        self.meter.resume(calls);
        *locked(&self.earlier_attempts) = attempts.into();
    }

    /// The next stored attempt, if it is of this candidate at this turn.
    fn earlier_attempt(&self, candidate: &Candidate, tool: Option<Tool>) -> Option<StoredAttempt> {
        let (turn, tool) = (self.meter.turns(), tool.map(|it| it.to_string()));
        let mut earlier = locked(&self.earlier_attempts);
        let place = earlier.iter().position(|it| {
            it.turn == turn
                && it.candidate.as_ref().is_some_and(|it| it.source == candidate.source)
                && it.report.as_ref().map(|it| &it.0) == tool.as_ref()
        })?;
        earlier.remove(place)
    }

    pub(crate) fn workplace(&self) -> Result<Workplace> {
        self.meter.waiting_for(|| {
            Ok((self.judge.workplace(self.task, self.brief.language)?, Duration::ZERO))
        })
    }

    pub(crate) fn is_patch(&self) -> bool {
        *self.brief.language == DIFF
    }

    pub(crate) fn candidate(&self, source: impl Into<Code>) -> Candidate {
        Candidate { language: self.brief.language, source: source.into() }
    }

    pub(crate) fn variables(&self) -> Variables {
        let (brief, solver) = (&self.brief, self.solver);
        let tools = self.tools.iter().map(|&name| ToolFacts { name, purpose: name.purpose() });
        let hint = if solver.hints { hint_section(self.task) } else { String::new() };
        Variables {
            task: self.task.id.clone(),
            statement: format!("{}{hint}", brief.statement).trim_end().to_owned(),
            starting_code: brief.starting_code.to_string(),
            language: brief.language.name,
            language_title: brief.language.title,
            is_patch: self.is_patch(),
            file: format!("solution.{}", brief.language.ending()),
            instructions: solver.instructions.clone().unwrap_or_default(),
            skills: solver.skills.iter().map(SkillFacts::from).collect(),
            tools: tools.collect(),
            ..Variables::default()
        }
    }

    /// Fails where the task cannot be judged here at all, so that no more tokens go to it.
    pub(crate) fn check(&self, candidate: &Candidate) -> Result<Verdict> {
        let worked = |Verdict { seconds, .. }: &Verdict| {
            Duration::from_secs_f64((seconds.total - seconds.waiting - seconds.prepare).max(0.0))
        };
        let earlier = self.earlier_attempt(candidate, None).and_then(|it| it.verdict);
        if let Some(verdict) = earlier.filter(|it| it.status.is_judged()) {
            locked(&self.notes).checks += 1;
            self.meter.add_earlier_work(worked(&verdict));
            return Ok(verdict);
        }
        let judged = |candidate: &Candidate| -> Result<Verdict> {
            self.meter.waiting_for(|| {
                let verdict = self.judge.check(self.task, candidate)?;
                let time = worked(&verdict);
                Ok((verdict, time))
            })
        };
        let verdict = judged(candidate)?;
        locked(&self.notes).checks += 1;
        self.keep(candidate, Answer::Verdict(&verdict));
        if !verdict.status.is_judged()
            && !judged(&self.candidate(self.brief.starting_code.clone()))?.status.is_judged()
        {
            return Err(Error::Unavailable(verdict.message));
        }
        Ok(verdict)
    }

    pub(crate) fn inspect(&self, tool: Tool, candidate: &Candidate) -> Result<String> {
        if let Some((_, report)) =
            self.earlier_attempt(candidate, Some(tool)).and_then(|it| it.report)
        {
            locked(&self.notes).tools.insert(tool, true);
            return Ok(report);
        }
        let charged = |(report, took)| (report, MOST_FOR_A_REPORT.min(took));
        let inspect = || self.judge.inspect(self.task, tool, candidate).map(charged);
        let report = match self.meter.waiting_for(inspect) {
            Err(Error::Unavailable(reason)) => return Ok(format!("No report: {reason}")),
            other => other?,
        };
        locked(&self.notes).tools.insert(tool, true);
        self.keep(candidate, Answer::Report(&tool.to_string(), &report));
        Ok(report)
    }

    fn keep(&self, candidate: &Candidate, answer: Answer) {
        self.meter.journal.add_attempt(&Attempt { turn: self.meter.turns(), candidate, answer });
    }

    pub(crate) fn label(&self, labels: impl IntoIterator<Item = Label>) {
        locked(&self.notes).labels.extend(labels);
    }

    pub(crate) fn is_unchanged(&self, candidate: &Candidate) -> bool {
        candidate.source.bytes().trim_ascii() == self.brief.starting_code.bytes().trim_ascii()
    }

    pub(crate) fn hand_in(&self, submission: Result<Candidate, String>) -> Outcome {
        self.label(submission.iter().filter(|it| self.is_unchanged(it)).map(|_| Label::Unchanged));
        Outcome { submission, output: None }
    }

    pub(crate) fn into_notes(self) -> Notes {
        self.notes.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}
