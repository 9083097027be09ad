//! A Python task, as the engine judges it.

use std::time::Duration;

use fairlap_engine::{Kind, Result, Side, Stop, TaskFacts, unless_fault};
use fairlap_task::Code;
use fairlap_verdict::{
    self as verdict, Authority, Baseline, Clock, Flag, Freshness, Verdict, Weakness, Workers,
};
use serde_json::json;

use super::batch::Call;
use super::build::{COMPILING_TIMEOUT, Program};
use super::calls::PythonCalls;
use super::checker::Checker;
use super::checks::Step;
use super::context::Context;
use super::study::{FORMAT, Study};
use super::worker::{Job, LOADING, Worker};

const PROFILE_TIMEOUT: Duration = Duration::from_secs(120);

pub(super) struct PythonKind<'a> {
    pub(super) context: &'a Context<'a>,
    pub(super) source: &'a Code,
}

pub(super) struct Prepared {
    pub(super) study: Study,
    /// The checker loads its files from here.
    reference: Program,
}

impl Prepared {
    pub(super) fn find(context: &Context) -> Result<Self> {
        let reference = Program::reference(context)?;
        Ok(Self { study: Study::find(context, reference.folder.path())?, reference })
    }

    /// Timed inputs that no verdict uses.
    fn spare_calls(&self, context: &Context) -> Result<Vec<Call>> {
        let mut checker = Checker::new(context, self.reference.folder.path(), false);
        checker.studied = Some(self.study.of_source.clone());
        let drawn =
            Step::Timed.draw((context, &self.study), &mut checker, &mut context.seeds.rng());
        Ok(drawn.map_err(|stop| stop.blame("the task's own code"))?.0)
    }
}

impl PythonKind<'_> {
    /// The table of Python's profiler, in place of a verdict.
    pub(super) fn profile(&self) -> Result<String> {
        let (context, prepared) = (self.context, Prepared::find(self.context)?);
        let candidate = Program::candidate(context, self.source)?;
        let limit = context.time.for_candidate(PROFILE_TIMEOUT, prepared.study.window_time());
        let mut worker =
            warmed_up(context, candidate.job(false), &prepared.spare_calls(context)?, limit)?;
        worker.lend_calls(&prepared.spare_calls(context)?)?;
        worker.ask(&json!({ "do": "profile" }), limit)
    }

    /// Has Numba compile once, where each worker would otherwise do it again.
    fn keep_compiled_code(&self, prepared: &Prepared, program: &mut Program) -> Result<()> {
        let (context, calls) = (self.context, prepared.spare_calls(self.context)?);
        program.keeps_compiled_code = true;
        let (job, limit) = (program.job(false), context.time.for_build(COMPILING_TIMEOUT));
        // Some code cannot be kept, or not be loaded again. The checks show any other failure.
        let built =
            unless_fault(warmed_up(context, Job { is_building: true, ..job }, &calls, limit))?;
        let works = built.is_some_and(|worker| {
            worker.link.process.end();
            warmed_up(context, job, &calls, limit).is_ok()
        });
        program.keeps_compiled_code = works;
        Ok(())
    }
}

/// A worker that has made these calls.
fn warmed_up(context: &Context, job: Job, calls: &[Call], limit: Duration) -> Result<Worker> {
    let mut worker = Worker::start(context, job)?;
    let window = worker.begin(&json!({ "do": "load" }), limit)?;
    worker.finish::<()>(window, LOADING)?;
    worker.lend_calls(calls)?;
    worker.ask::<()>(&json!({ "do": "warm_up" }), limit).map(|()| worker)
}

impl Kind for PythonKind<'_> {
    type Prepared = Prepared;
    type Program = Program;
    type Calls<'a>
        = PythonCalls<'a>
    where
        Self: 'a;

    fn prepare(&self, verdict: &mut Verdict) -> Result<(Prepared, TaskFacts)> {
        let prepared = Prepared::find(self.context)?;
        let study = &prepared.study;
        verdict.python = Some(verdict::PythonCalls {
            inputs: study.source,
            in_window: study.in_window,
            checked: 0,
            untried: serde_json::from_value(study.of_source["untried"].clone()).unwrap_or_default(),
        });
        let facts = TaskFacts {
            record: json!({ "format": FORMAT, "python": { "sizes": study.sizes, "seen": study.seen } }),
            size: study.sizes.extents(),
            baseline: Some(Baseline::of_task("reference")),
            flags: Vec::from_iter(study.has_one_answer().then_some(Flag::ConstantReference)),
            weaknesses: Vec::from_iter(
                (study.seen.distinct_inputs == 1).then_some(Weakness::Stale),
            ),
            inputs: if study.has_fixed_inputs(self.context) {
                Freshness::Fixed
            } else {
                Freshness::Fresh
            },
            oracle: Authority::Reference,
            clock: Clock::Judge,
            workers: Workers::Forked,
            answer: None,
        };
        Ok((prepared, facts))
    }

    fn build(&self, prepared: &Prepared, side: Side, _: &mut Verdict) -> Result<Option<Program>> {
        let (context, setting) = (self.context, &self.context.task);
        let mut program = match (side, &setting.function.expert) {
            (Side::Baseline, _) => Program::reference(context)?,
            (Side::Candidate, _) => {
                Program::candidate(context, self.source).map_err(Stop::by_own_choice)?
            }
            (Side::Expert, Some(expert)) => Program::candidate(context, expert)?,
            (Side::Expert, None) => return Ok(None),
        };
        let has_numba =
            program.source.iter().chain([setting.source()]).any(|it| it.contains("numba"));
        if has_numba && setting.imports.has("numba") {
            context.building(|| self.keep_compiled_code(prepared, &mut program))?;
        }
        Ok(Some(program))
    }

    fn calls<'a>(
        &'a self,
        prepared: &'a Prepared,
        candidate: &'a Program,
    ) -> Result<Vec<PythonCalls<'a>>> {
        Ok(vec![PythonCalls::new(self.context, &prepared.study, &prepared.reference, candidate)])
    }
}
