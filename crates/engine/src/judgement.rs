//! A verdict as it is filled in.

use fairlap_task::Task;
use fairlap_verdict::{
    Authority, Clock, Evidence, Freshness, Machine, Options, SCHEMA, SandboxStrength, Seconds,
    Status, Verdict, Workers,
};
use indexmap::IndexMap;

use crate::kind::TaskFacts;
use crate::machine;

pub struct Judgement {
    pub verdict: Verdict,
    /// What preparing the task found, for a run to keep.
    pub prepared: Option<serde_json::Value>,
}

impl Judgement {
    pub fn new(task: &Task, options: &Options, seed: u64) -> Self {
        let verdict = Verdict {
            schema: SCHEMA,
            version: env!("CARGO_PKG_VERSION").to_owned(),
            task: task.id.clone(),
            task_hash: task.hash.clone(),
            seed: seed.to_string(),
            rules: options.rules,
            device: options.device,
            precision: options.precision.unwrap_or(task.precisions()[0]),
            size: IndexMap::new(),
            status: Status::JudgeError,
            message: String::new(),
            flags: Vec::new(),
            forbidden: None,
            weaknesses: Vec::new(),
            baseline: None,
            speed: None,
            pytorch: None,
            python: None,
            patch: None,
            failing_on_base: Vec::new(),
            restored: Vec::new(),
            benchmarks: Vec::new(),
            gpu: None,
            mpi: None,
            evidence: Evidence {
                inputs: Freshness::Fresh,
                oracle: Authority::Reference,
                clock: Clock::Judge,
                workers: Workers::Fresh,
                sandbox: SandboxStrength::None,
                steady_state: true,
                answer: None,
            },
            seconds: Seconds::default(),
            machine: Machine {
                cpu: machine::cpu_name(),
                cores: options.cores.unwrap_or_else(fairlap_sandbox::usable_core_count),
                compiler: String::new(),
            },
        };
        Self { verdict, prepared: None }
    }

    pub(crate) fn record(&mut self, facts: TaskFacts) {
        let TaskFacts { inputs, oracle, clock, workers, answer, .. } = facts;
        let verdict = &mut self.verdict;
        verdict.evidence = Evidence { inputs, oracle, clock, workers, answer, ..verdict.evidence };
        verdict.size = facts.size;
        verdict.baseline = facts.baseline;
        verdict.weaknesses = facts.weaknesses;
        verdict.flags.extend(facts.flags);
        self.prepared = Some(facts.record);
    }
}
