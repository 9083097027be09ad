//! A task's baseline and calibration: from the cache, or prepared now.

use std::cell::Cell;
use std::time::{Duration, Instant};

use super::{FORMAT, Prepared, Selection};
use crate::baseline::{self, Contender, Lineup};
use crate::cache::Entry;
use crate::context::Context;
use crate::oracle::StandIn;
use crate::seeds::Seeds;
use crate::stop::Result;
use crate::toolchain::{self, Runnable};
use crate::{Options, machine};

/// Preparing draws from its own seed, so that a verdict's inputs do not depend on the cache.
pub(crate) const PREPARING_SEED: u64 = 0;
const TIME_LIMIT: Duration = Duration::from_secs(900);
const TIME_LIMIT_IN_TIMEOUTS: u32 = 10;

pub(crate) fn prepared(
    context: &Context,
    lineup: &Lineup,
    reference: &Runnable,
    stand_in: &StandIn,
) -> Result<Prepared> {
    let Options { rules, precision, size, libraries, baseline: asked, .. } = context.options;
    let identity = |language, form| toolchain::identity(context.home, language, form).ok();
    let describe = |it: &Contender| {
        (it.record(), it.program.text.clone(), identity(it.program.language, it.form))
    };
    let checked = stand_in.program.as_ref().ok();
    let key = (
        (FORMAT, context.task_hash),
        lineup.contenders.iter().map(describe).collect::<Vec<_>>(),
        (&lineup.absent, baseline::is_default(asked.as_deref())),
        checked.map(|it| (&it.text, identity(it.language, toolchain::Form::Plain))),
        identity(context.kernel.reference.language, toolchain::Form::Plain),
        (rules, precision, size, libraries),
        // More time may bring a translation through its build or its comparison.
        context.timeout().filter(|it| *it > toolchain::BUILD_TIMEOUT),
        (context.cores, machine::cpu_identity()),
    );
    let entry = Entry::new(&context.home.cache, "prepared", &key);
    if let Some(prepared) = entry.load() {
        return Ok(prepared);
    }
    let limit = TIME_LIMIT.max(context.timeout().unwrap_or_default() * TIME_LIMIT_IN_TIMEOUTS);
    let own = Context {
        kernel: context.kernel.clone(),
        sandbox: context.sandbox.clone(),
        seeds: Seeds::new(PREPARING_SEED),
        building: Cell::default(),
        calling: Cell::default(),
        waiting: Cell::default(),
        gpu: Default::default(),
        deadline: Some((Instant::now() + limit, limit)),
        ..*context
    };
    let prepared = Selection::new(&own, lineup, reference, stand_in).and_then(Selection::prepare);
    context.building.update(|time| time + own.building.get());
    context.calling.update(|time| time + own.calling.get());
    context.waiting.update(|time| time + own.waiting.get());
    let prepared = prepared.map_err(|stop| stop.blame("preparing the task"))?;
    entry.store(&prepared, &[])?;
    // Another machine may have come first, and all are to time the same problem.
    Ok(entry.load().unwrap_or(prepared))
}
