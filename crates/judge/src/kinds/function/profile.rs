//! Profiles a function on inputs of the timed size.

use std::time::Duration;

use fairlap_engine::{Result, RoundPlan, Stopwatch};
use fairlap_verdict::Candidate;

use super::build::Runnable;
use super::candidate::{candidate_program, workspace};
use super::context::Context;
use super::input_plan::InputPlan;
use super::prepare::PreparedTask;
use super::worker::Worker;
use crate::arrays::Arena;
use crate::toolchain::{Author, Form, Perf};

/// Calls go on until they have taken the first time, or the second has passed.
const ENOUGH: (Duration, Duration) = (Duration::from_millis(200), Duration::from_secs(1));
const CALL_TIMEOUT: Duration = Duration::from_secs(30);

pub(super) fn profile(
    context: &Context,
    candidate: &Candidate,
    file: &str,
    perf: &Perf,
) -> Result<String> {
    let (kernel, program) = (&context.task, candidate_program(candidate, &context.task));
    let built = Runnable::build_as(context, &program, Author::Candidate, Form::Annotated)?;
    let prepared = PreparedTask::find(context)?.prepared;
    let workspace = workspace(candidate, kernel)?;
    let mut inputs = InputPlan::new(context, &prepared, workspace.as_ref())?;
    let plan = RoundPlan::of_one_call(0, &context.seeds);
    let call = &inputs.round(plan)?.timed[0];

    let timeout = context.time.for_candidate(CALL_TIMEOUT, prepared.baseline_time);
    let (mut arena, mut recording) = (Arena::for_bytes(call.layout.bytes())?, perf.recording()?);
    let mut worker = Worker::start(context, &built, &arena, Some(&mut recording))?;
    worker.await_ready(timeout).map_err(|stop| stop.during("while loading"))?;
    let mut run = || worker.call(&mut arena, &call.case, &call.layout, timeout).map(|it| it.time);
    run()?;
    recording.begin();
    let (started, mut spent) = (Stopwatch::start(), Duration::ZERO);
    while spent < ENOUGH.0 && started.elapsed() < ENOUGH.1 {
        spent += run()?;
    }
    recording.end();
    // It ends by itself, and its files stay until it is dropped.
    worker.link.dismiss(timeout)?;
    recording.report(context, Some((file, &candidate.source)))
}
