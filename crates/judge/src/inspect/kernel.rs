//! Profiles a function on inputs of the timed size.

use std::time::{Duration, Instant};

use super::perf::Perf;
use crate::context::Context;
use crate::dealer::{Dealer, RoundPlan};
use crate::oracle::StandIn;
use crate::steps::build_own;
use crate::stop::Result;
use crate::toolchain::{Author, Form, Runnable};
use crate::worker::{Arena, Worker};
use crate::{Candidate, baseline, prepare};

/// Calls go on until they have taken the first time, or the second has passed.
const ENOUGH: (Duration, Duration) = (Duration::from_millis(200), Duration::from_secs(1));
const CALL_TIMEOUT: Duration = Duration::from_secs(30);

pub(super) fn profile(
    context: &Context,
    candidate: &Candidate,
    file: &str,
    perf: &Perf,
) -> Result<String> {
    let kernel = &context.kernel;
    let built = Runnable::build_as(
        context,
        &crate::candidate::program(candidate, kernel),
        Author::Candidate,
        Form::Annotated,
    )?;
    let lineup = baseline::lineup(context, context.options.baseline.as_deref())?;
    let reference = build_own(context, &kernel.reference, "the reference")?;
    let prepared =
        prepare::prepared(context, &lineup, &reference, &StandIn::new(context, &lineup))?;
    let workspace = crate::candidate::workspace(candidate, kernel)?;
    let mut dealer = Dealer::new(context, &prepared, workspace.as_ref())?;
    let RoundPlan { timed, .. } = dealer.round(prepared.families[0].family, false)?;

    let (call, timeout) = (&timed[0], context.timeout().unwrap_or(CALL_TIMEOUT));
    let (mut arena, mut recording) = (Arena::for_bytes(call.layout.bytes())?, perf.recording()?);
    let mut worker = Worker::start_under(context, &built, &arena, Some(&mut recording))?;
    worker.await_ready(timeout)?;
    let mut run = || worker.call(&mut arena, &call.case, &call.layout, timeout).map(|it| it.time);
    run()?;
    recording.begin();
    let (started, mut spent) = (Instant::now(), Duration::ZERO);
    while spent < ENOUGH.0 && started.elapsed() < ENOUGH.1 {
        spent += run()?;
    }
    recording.end();
    worker.dismiss(timeout)?;
    recording.report(context, Some((file, &candidate.source)))
}
