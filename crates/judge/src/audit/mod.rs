//! Tries a task with answers that must fail and with ones that must pass. `docs/audit.md` says how.

mod faults;
mod function;
mod search;
mod whole;

use std::fs;
use std::time::Instant;

use fairlap_task::{Task, Work};
use serde::{Deserialize, Serialize};

use crate::cache::Entry;
use crate::stop::{Result, Stop};
use crate::{
    Error, Flag, Interval, Judge, Options, Progress, Rules, Tally, Verdict, Weakness, pytorch,
};

/// Raised whenever an audit comes to give another result.
const FORMAT: u32 = 3;
/// Public, so that every machine seeds the same faults.
const SEED: u64 = 1;
pub const DEFAULT_FAULTS: usize = 20;
/// Fewer say nothing about most.
const FEWEST_TELLING: usize = 4;
/// Tries for each fault that is wanted, since many do not build or run.
const TRIES_PER_FAULT: usize = 3;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Audit {
    pub id: String,
    pub task_hash: String,
    /// `None` where the task cannot be audited here, and `message` says why.
    pub sound: Option<bool>,
    pub message: String,
    pub findings: Vec<AuditFinding>,
    pub faults: Faults,
    /// Honest ones, of which all should pass.
    pub variants: Tally,
    pub expert_speedup: Option<Interval>,
    pub seconds: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AuditFinding {
    pub kind: Weakness,
    pub makes_unsound: bool,
    pub message: String,
}

/// Seeded faults, by what became of them.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Faults {
    /// How many that build and run were asked for.
    pub wanted: usize,
    pub caught: usize,
    /// Accepted, though a search found an input on which it changes a result.
    pub missed: usize,
    /// Accepted, and not known to change a result.
    pub inert: usize,
    /// It did not build, or crashed or hung, which any judge would notice.
    pub broken: usize,
    /// Without a search none is known to be missed, so these give no rate.
    pub searched: bool,
}

/// A task's hash leaves its expert out, though the audit tries it.
#[derive(Serialize, Deserialize)]
struct Stored {
    audit: Audit,
    expert_hash: Option<String>,
}

impl Faults {
    fn ran(&self) -> usize {
        self.caught + self.missed + self.inert
    }

    fn wants_more(&self) -> bool {
        self.ran() < self.wanted && self.ran() + self.broken < TRIES_PER_FAULT * self.wanted
    }
}

impl Audit {
    /// Of a task that nothing has been tried on.
    pub fn unfinished(id: &str, message: String) -> Self {
        Self {
            id: id.to_owned(),
            task_hash: String::new(),
            sound: None,
            message,
            findings: Vec::new(),
            faults: Faults::default(),
            variants: Tally { passed: 0, total: 0 },
            expert_speedup: None,
            seconds: 0.0,
        }
    }

    /// `detail` may be empty, and then a kind is noted only once.
    fn note(&mut self, kind: Weakness, detail: &str) {
        let message = match detail {
            "" if self.has(kind) => return,
            "" => kind.explanation().to_owned(),
            _ => format!("{}: {detail}", kind.explanation()),
        };
        self.findings.push(AuditFinding { kind, makes_unsound: kind.makes_unsound(), message });
    }

    fn has(&self, kind: Weakness) -> bool {
        self.findings.iter().any(|it| it.kind == kind)
    }

    /// Takes over what preparing found.
    fn note_prepared(&mut self, weaknesses: &[Weakness], flags: &[Flag]) {
        weaknesses.iter().for_each(|&it| self.note(it, ""));
        let is_loose = |it: &Flag| matches!(it, Flag::UnstableReference | Flag::NonfiniteReference);
        if flags.iter().any(is_loose)
            && !self.has(Weakness::Chaotic)
            && !self.has(Weakness::Nonfinite)
        {
            self.note(Weakness::LooseOutput, "");
        }
    }

    /// Fewer faults cannot clear a task that more have shown to be unsound.
    fn inherit(&mut self, last: Self) {
        if self.faults.ran() < last.faults.ran() && last.has(Weakness::MissesMostFaults) {
            self.findings.retain(|it| it.kind != Weakness::MissesMostFaults);
            let shown = last.findings.into_iter();
            self.findings.extend(shown.filter(|it| it.kind == Weakness::MissesMostFaults));
            self.faults = last.faults;
        }
    }

    fn is_unsound(&self) -> bool {
        self.findings.iter().any(|it| it.makes_unsound)
    }
}

impl Judge {
    /// From the cache, unless that holds an audit with fewer faults or it is to be made `anew`.
    pub fn audit(
        &self,
        task: &Task,
        faults: usize,
        anew: bool,
        progress: &dyn Fn(Progress),
    ) -> std::result::Result<Audit, Error> {
        let entry = self.audit_entry(task);
        let last = entry.load::<Stored>();
        let expert_hash = whole::expert(task).map(|it| blake3::hash(it.1.as_bytes()).to_string());
        let serves =
            |it: &&Stored| it.audit.faults.wanted >= faults && it.expert_hash == expert_hash;
        if let Some(known) = last.as_ref().filter(|it| !anew && serves(it)) {
            return Ok(Audit { id: task.id.clone(), ..known.audit.clone() });
        }
        let (started, mut audit) = (Instant::now(), Audit::unfinished(&task.id, String::new()));
        (audit.task_hash, audit.faults.wanted) = (task.hash.clone(), faults);
        let outcome = self.examine(task, &mut audit, progress);
        if fairlap_sandbox::is_interrupted() {
            return Err(Error::Interrupted);
        }
        audit.seconds = started.elapsed().as_secs_f64();
        let may_be_cut_short = self.options.timeout.is_some()
            && (audit.has(Weakness::RejectsHonest) || !audit.message.is_empty());
        let is_finished = outcome.is_ok() && !may_be_cut_short;
        match outcome {
            Ok(()) => {}
            Err(Stop::NoVerdict(error)) => return Err(error),
            Err(Stop::Unsupported(message)) => return Ok(Audit { message, ..audit }),
            Err(stop) => audit.note(Weakness::TaskFails, &stop.into_status()?.1),
        }
        if let Some(last) = last {
            audit.inherit(last.audit);
        }
        audit.findings.sort_by_key(|it| !it.makes_unsound);
        audit.sound = Some(!audit.is_unsound());
        // A failure may be the machine's, and is found again by any verdict.
        if is_finished {
            let _ = fs::remove_dir_all(entry.path());
            let stored = Stored { audit: audit.clone(), expert_hash };
            entry.store(&stored, &[]).map_err(Stop::into_error)?;
        }
        Ok(audit)
    }

    fn examine(&self, task: &Task, audit: &mut Audit, progress: &dyn Fn(Progress)) -> Result<()> {
        let options = Options { rules: Rules::Strict, seed: Some(SEED), ..self.options.clone() };
        let timing = self.with_options(options.clone()).map_err(Stop::NoVerdict)?;
        let timing = Self { is_auditing: true, ..timing };
        let checking = timing
            .with_options(Options { check_only: true, ..options })
            .map_err(Stop::NoVerdict)?;
        let trials = whole::Trials { task, checking: &checking, timing: &timing, progress };
        match &task.work {
            Work::Function(_) => {
                function::examine(&checking.context(task, SEED, progress)?, audit)?
            }
            Work::Module(module) => trials.examine_module(module, audit)?,
            Work::Program(harness) => trials.examine_program(harness, audit)?,
            Work::Patch(repository) => trials.examine_patch(repository, audit)?,
        }
        let Faults { caught, missed, .. } = audit.faults;
        if missed > caught && missed + caught >= FEWEST_TELLING {
            audit.note(Weakness::MissesMostFaults, &format!("{missed} of {}", missed + caught));
        }
        trials.examine_expert(audit)
    }

    /// Adds what an audit has found to what preparing has.
    pub(crate) fn label(&self, task: &Task, verdict: &mut Verdict) {
        if self.options.rules != Rules::Strict {
            return;
        }
        let known = self.audit_entry(task).load::<Stored>().filter(|_| !self.is_auditing);
        let findings = known.into_iter().flat_map(|it| it.audit.findings);
        for finding in findings.filter(|it| it.makes_unsound) {
            if !verdict.weaknesses.contains(&finding.kind) {
                verdict.weaknesses.push(finding.kind);
            }
        }
        verdict.flags.extend((!verdict.weaknesses.is_empty()).then_some(Flag::UnsoundTask));
    }

    fn audit_entry(&self, task: &Task) -> Entry {
        let precision = self.options.precision.unwrap_or(task.precisions()[0]);
        // A module's default size depends on the device.
        let fitted = task.module().and_then(|it| pytorch::requested(it, &self.options).ok());
        let size = self.options.size.as_ref().filter(|_| matches!(task.work, Work::Function(_)));
        Entry::new(&self.home.cache, "audits", &(FORMAT, &task.hash, precision, size, fitted))
    }
}
