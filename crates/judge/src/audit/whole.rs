//! The parts of an audit that are whole verdicts: on modules, programs, patches and any expert.

use fairlap_task::{DIFF, Harness, Language, Module, PYTHON, Repository, Task, Work};

use super::{Audit, FEWEST_TELLING, SEED, Weakness, faults};
use crate::seeds::Seeds;
use crate::stop::{Result, Stop};
use crate::{Candidate, Finding, Freshness, Interval, Judge, Progress, Status, Verdict, pytorch};

/// Gives the problem's own answer, changed by `ANSWER`.
const WRAPPER: &str = include_str!("../../../../python/fairlap_worker/pytorch/changed_answers.py");
const CHANGED_ANSWERS: [(Weakness, &str); 5] = [
    (Weakness::Zeros, "zeros"),
    (Weakness::Constant, "constant"),
    (Weakness::Input, "own_input"),
    (Weakness::Stale, "stale"),
    (Weakness::LowerPrecision, "rounded"),
];
const IDLE_PATCH: &str =
    "--- /dev/null\n+++ b/fairlap-audit.txt\n@@ -0,0 +1 @@\n+No code changes.\n";

pub(super) fn expert(task: &Task) -> Option<(&'static Language, &String)> {
    match &task.work {
        Work::Function(it) => it.expert.as_ref().map(|it| (it.language, &it.text)),
        Work::Program(it) => it.expert.as_ref().map(|text| (it.language, text)),
        Work::Patch(it) => it.expert.as_ref().map(|text| (&DIFF, text)),
        Work::Module(_) => None,
    }
}

pub(super) struct Trials<'a> {
    pub(super) task: &'a Task,
    pub(super) checking: &'a Judge,
    pub(super) timing: &'a Judge,
    pub(super) progress: &'a dyn Fn(Progress),
}

impl Trials<'_> {
    pub(super) fn examine_module(&self, module: &Module, audit: &mut Audit) -> Result<()> {
        let context = self.checking.context_for(self.task, module, SEED, self.progress)?;
        let problem = &pytorch::problem(&context, &self.checking.warm)?;
        self.examine_own(
            &Candidate { language: &PYTHON, source: pytorch::unchanged(problem) },
            audit,
        )?;
        for (weakness, answer) in CHANGED_ANSWERS {
            let source = format!("{WRAPPER}\nANSWER = {answer}\n");
            let is_moot =
                audit.has(weakness) || weakness == Weakness::LowerPrecision && audit.is_unsound();
            if !is_moot && self.check(&PYTHON, source)?.status == Status::Correct {
                audit.note(weakness, "");
            }
        }
        self.seed_faults(audit, &PYTHON, problem, Some("forward"), pytorch::unchanged)
    }

    pub(super) fn examine_program(&self, harness: &Harness, audit: &mut Audit) -> Result<()> {
        self.examine_own(
            &Candidate { language: harness.language, source: harness.baseline.clone() },
            audit,
        )?;
        self.seed_faults(audit, harness.language, &harness.baseline, None, str::to_owned)
    }

    /// With a benchmark, a patch that changes nothing is as fair as a copy of a baseline.
    pub(super) fn examine_patch(&self, repository: &Repository, audit: &mut Audit) -> Result<()> {
        if self.check(&DIFF, IDLE_PATCH.to_owned())?.status == Status::Correct
            && repository.bench.is_none()
        {
            audit.note(Weakness::NoChange, "");
        }
        Ok(())
    }

    pub(super) fn examine_expert(&self, audit: &mut Audit) -> Result<()> {
        let Some((language, source)) = expert(self.task) else { return Ok(()) };
        let verdict = match self.judge(self.timing, language, source.clone()) {
            Err(Stop::Unsupported(cause)) => {
                audit.message = format!("the expert was not tried: {cause}");
                return Ok(());
            }
            verdict => verdict?,
        };
        if verdict.status != Status::Correct {
            audit.note(Weakness::ExpertFails, &format!("{}: {}", verdict.status, verdict.message));
        } else if let Some(speed) = verdict.speed {
            audit.expert_speedup =
                Some(Interval { value: speed.speedup, low: speed.low, high: speed.high });
            if speed.finding != Finding::Faster {
                audit.note(
                    Weakness::ExpertNoFaster,
                    &format!("{:.2}×, {}", speed.speedup, speed.finding),
                );
            }
        }
        Ok(())
    }

    /// The task's own code as a candidate, whose verdict has what preparing found.
    fn examine_own(&self, own: &Candidate, audit: &mut Audit) -> Result<()> {
        let verdict = self.check(own.language, own.source.clone())?;
        audit.note_prepared(&verdict.weaknesses, &verdict.flags);
        if verdict.status != Status::Correct {
            return Err(Stop::JudgeError(format!(
                "a copy of it is {}: {}",
                verdict.status, verdict.message
            )));
        } else if verdict.evidence.inputs == Freshness::Fixed {
            audit.note(Weakness::Stale, "");
        }
        Ok(())
    }

    /// No search can draw other inputs here, so a fault that passes counts as inert.
    fn seed_faults(
        &self,
        audit: &mut Audit,
        language: &'static Language,
        text: &str,
        entry: Option<&str>,
        as_candidate: fn(&str) -> String,
    ) -> Result<()> {
        for fault in faults::seed(text, language, entry, &mut Seeds::new(SEED).rng()) {
            if !audit.faults.wants_more() {
                break;
            }
            *match self.check(language, as_candidate(&fault.applied_to(text)))?.status {
                Status::WrongAnswer | Status::Violation => &mut audit.faults.caught,
                Status::Correct => &mut audit.faults.inert,
                _ => &mut audit.faults.broken,
            } += 1;
        }
        if audit.faults.caught == 0 && audit.faults.inert >= 2 * FEWEST_TELLING {
            audit.note(Weakness::MissesMostFaults, &format!("all {}", audit.faults.inert));
        }
        Ok(())
    }

    fn check(&self, language: &'static Language, source: String) -> Result<Verdict> {
        self.judge(self.checking, language, source)
    }

    /// Only a verdict that says something about the candidate.
    fn judge(&self, judge: &Judge, language: &'static Language, source: String) -> Result<Verdict> {
        let judged = judge.judge(self.task, &Candidate { language, source }, self.progress);
        let verdict = judged.map_err(Stop::NoVerdict)?.verdict;
        match verdict.status {
            Status::Unsupported => Err(Stop::Unsupported(verdict.message)),
            Status::JudgeError => Err(Stop::JudgeError(verdict.message)),
            _ => Ok(verdict),
        }
    }
}
