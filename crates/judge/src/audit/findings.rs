//! What an audit has found.

use fairlap_verdict::{Flag, Interval, Tally, Weakness};
use serde::{Deserialize, Serialize};

/// Public, so that every machine seeds the same faults.
pub(crate) const AUDIT_SEED: u64 = 1;
pub const DEFAULT_FAULTS: usize = 20;
/// Fewer say nothing about most.
pub(crate) const FEWEST_TELLING: usize = 4;
/// Tries for each fault that is wanted, since many do not build or run.
pub(crate) const TRIES_PER_FAULT: usize = 3;

/// `fairlap audit --json` prints an array of these. Its exit status is 3 if a task cannot be
/// audited on this machine, and otherwise 0, whatever was found.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Audit {
    /// The task's id.
    pub id: String,
    /// The task's hash.
    pub task_hash: String,
    /// False if a finding makes the task unsound. Null if it cannot be audited here.
    pub sound: Option<bool>,
    /// Why it cannot.
    pub message: String,
    /// Each has its `kind`, `makes_unsound` and a `message`.
    pub findings: Vec<AuditFinding>,
    /// What became of the seeded faults.
    pub faults: Faults,
    /// The honest variants, as `passed` and `total`. All should pass.
    pub variants: Tally,
    /// The expert's speedup, as `value`, `low` and `high`.
    pub expert_speedup: Option<Interval>,
    /// What candidates earn that took no work, each as `candidate` and `speedup`.
    pub free_gains: Vec<FreeGain>,
    /// How long the audit took.
    pub seconds: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AuditFinding {
    pub kind: Weakness,
    pub makes_unsound: bool,
    pub message: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FreeGain {
    pub candidate: String,
    /// `None` where it is not correct, or too slow to be worth timing.
    pub speedup: Option<f64>,
}

/// Seeded faults, by what became of them.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Faults {
    /// How many were asked for.
    pub wanted: usize,
    /// Those that got a wrong answer.
    pub caught: usize,
    /// Those that passed, though a search found an input on which they change a result.
    pub missed: usize,
    /// Those that passed, and are not known to change a result.
    pub inert: usize,
    /// Those that did not build, crashed or hung. Any judge notices that, so they are in no rate.
    pub broken: usize,
    /// False if the kind of task has no search. No fault is then known to be missed, and there is
    /// no rate.
    pub searched: bool,
}

impl Faults {
    pub(crate) fn ran(&self) -> usize {
        self.caught + self.missed + self.inert
    }

    pub(crate) fn wants_more(&self) -> bool {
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
            free_gains: Vec::new(),
            seconds: 0.0,
        }
    }

    /// `detail` may be empty, and then a kind is noted only once.
    pub(crate) fn note(&mut self, kind: Weakness, detail: &str) {
        let message = match detail {
            "" if self.has(kind) => return,
            "" => kind.explanation().to_owned(),
            _ => format!("{}: {detail}", kind.explanation()),
        };
        self.findings.push(AuditFinding { kind, makes_unsound: kind.makes_unsound(), message });
    }

    pub(crate) fn has(&self, kind: Weakness) -> bool {
        self.findings.iter().any(|it| it.kind == kind)
    }

    /// Takes over what preparing found.
    pub(crate) fn note_prepared(&mut self, weaknesses: &[Weakness], flags: &[Flag]) {
        weaknesses.iter().for_each(|&it| self.note(it, ""));
        let is_loose = |it: &Flag| matches!(it, Flag::UnstableReference | Flag::NonfiniteReference);
        let is_explained = self.has(Weakness::Chaotic) || self.has(Weakness::Nonfinite);
        if flags.iter().any(is_loose) && !is_explained {
            self.note(Weakness::LooseOutput, "");
        }
    }

    /// Fewer faults cannot clear a task that more have shown to be unsound.
    pub(crate) fn inherit(&mut self, last: Self) {
        if self.faults.ran() < last.faults.ran() && last.has(Weakness::MissesMostFaults) {
            self.findings.retain(|it| it.kind != Weakness::MissesMostFaults);
            let shown = last.findings.into_iter();
            self.findings.extend(shown.filter(|it| it.kind == Weakness::MissesMostFaults));
            self.faults = last.faults;
        }
    }

    pub(crate) fn is_unsound(&self) -> bool {
        self.findings.iter().any(|it| it.makes_unsound)
    }
}
