//! The parts of an audit that are whole verdicts.

use std::cell::Cell;
use std::time::Duration;

use fairlap_engine::{Deadline, Result, Seeds, Stop};
use fairlap_task::{Code, Language};
use fairlap_verdict::{Candidate, Freshness, Status, Verdict, Weakness};

use super::faults::faults_in;
use super::findings::{AUDIT_SEED, Audit, FEWEST_TELLING};

pub(crate) struct Trials<'a> {
    /// Checks a candidate, without timing it.
    pub(crate) judge: &'a dyn Fn(&Candidate) -> Result<Verdict>,
    pub(crate) deadline: Cell<Deadline>,
}

impl Trials<'_> {
    /// The task's own code as a candidate, whose verdict has what preparing found.
    pub(crate) fn examine_own(&self, own: Candidate, audit: &mut Audit) -> Result<()> {
        let verdict = self.check(own.language, own.source)?;
        audit.note_prepared(&verdict.weaknesses, &verdict.flags);
        if verdict.status != Status::Correct {
            let message = format!("a copy of it is {}: {}", verdict.status, verdict.message);
            return Err(Stop::JudgeError(message));
        } else if verdict.evidence.inputs == Freshness::Fixed {
            audit.note(Weakness::Stale, "");
        }
        Ok(())
    }

    /// No search can draw other inputs here, so a fault that passes counts as inert.
    pub(crate) fn seed_faults(
        &self,
        audit: &mut Audit,
        language: &'static Language,
        text: &Code,
        entry: Option<&str>,
        as_candidate: fn(&Code) -> Code,
    ) -> Result<()> {
        for fault in faults_in(text, language, entry, &mut Seeds::new(AUDIT_SEED).rng()) {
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

    pub(crate) fn check(
        &self,
        language: &'static Language,
        source: impl Into<Code>,
    ) -> Result<Verdict> {
        self.deadline.get().check()?;
        let verdict = (self.judge)(&Candidate { language, source: source.into() })?;
        let waited = Duration::from_secs_f64(verdict.seconds.waiting);
        self.deadline.update(|deadline| deadline.extended_by(waited));
        Ok(verdict)
    }
}
