//! Runs candidate, baseline and expert on the same secret draws, and compares their answers.

use std::time::Duration;

use rand::seq::SliceRandom;

use super::Context;
use super::build::{Executable, Workshop};
use super::harness::{self, Oracle};
use super::prepare::Prepared;
use super::process::{Answer, Draw, Figure, RETURNED, Run, Runner, Then};
use crate::bound::Lap;
use crate::stop::{Result, Stop, unless_fault};
use crate::toolchain::Author;
use crate::{Rules, Status};

/// The default limit for one call is the larger of these.
const CALL_TIMEOUT: Duration = Duration::from_secs(30);
const TIMEOUT_IN_BASELINES: u32 = 20;
const MOST_SHOWN_BYTES: usize = 80;

pub(super) struct Contest<'a> {
    context: &'a Context<'a>,
    shop: &'a Workshop<'a>,
    prepared: &'a Prepared,
    baseline: Executable,
    candidate: Executable,
    expert: Option<Executable>,
    timeout: Duration,
}

#[derive(Clone, Copy)]
enum Side {
    Baseline,
    Candidate,
    Expert,
}

impl<'a> Contest<'a> {
    pub(super) fn new(
        shop: &'a Workshop,
        context: &'a Context,
        prepared: &'a Prepared,
        baseline: &str,
        candidate: &str,
    ) -> Result<Self> {
        let (task, rewrite) = (context.kernel, prepared.rewrite);
        let host = shop.host(harness::copy(task, rewrite, Oracle::Removed), rewrite.gate);
        let host = host.map_err(|stop| stop.blame("building the harness"))?;
        let own = |source: &str| {
            shop.link(&host, source, Author::Task)
                .map_err(|stop| stop.blame("building the task's own code"))
        };
        Ok(Self {
            context,
            shop,
            prepared,
            candidate: shop.link(&host, candidate, Author::Candidate)?,
            baseline: own(baseline)?,
            expert: task
                .expert
                .as_deref()
                .filter(|_| !context.options.check_only)
                .map(own)
                .transpose()?,
            timeout: CALL_TIMEOUT,
        })
    }

    /// One draw that is not timed. The baseline goes first, since its time sets the candidate's limit.
    pub(super) fn check(&mut self, draw: Draw) -> Result<Lap> {
        let baseline = self.run_baseline(draw)?;
        let of_baselines = TIMEOUT_IN_BASELINES * baseline.timing.window();
        self.timeout = self.context.timeout().unwrap_or(self.timeout.max(of_baselines));
        let candidate = self.run_candidate(draw)?;
        self.compare(&baseline.answer, &candidate.answer, draw)?;
        Ok(Lap { baseline: baseline.timing, candidate: candidate.timing, expert: None })
    }

    pub(super) fn round(&mut self) -> Result<Lap> {
        let (draw, mut order) =
            (Draw::new(self.context), [Side::Baseline, Side::Candidate, Side::Expert]);
        order.shuffle(&mut self.context.seeds.rng());
        let mut runs = [None, None, None];
        for side in order {
            runs[side as usize] = match (side, &self.expert) {
                (Side::Baseline, _) => Some(self.run_baseline(draw)?),
                (Side::Candidate, _) => Some(self.run_candidate(draw)?),
                (Side::Expert, Some(it)) => {
                    unless_fault(Runner::trusted(self.context).run(it, draw, Then::Stop))?
                }
                (Side::Expert, None) => None,
            };
        }
        let [Some(baseline), Some(candidate), expert] = runs else { unreachable!("both have run") };
        self.compare(&baseline.answer, &candidate.answer, draw)?;
        let expert = expert.filter(|it| self.difference(&baseline.answer, &it.answer).is_none());
        if expert.is_none() {
            self.expert = None;
        }
        Ok(Lap {
            baseline: baseline.timing,
            candidate: candidate.timing,
            expert: expert.map(|it| it.timing),
        })
    }

    fn run_baseline(&self, draw: Draw) -> Result<Run> {
        Runner::trusted(self.context)
            .run(&self.baseline, draw, Then::Stop)
            .map_err(|stop| stop.blame("the baseline"))
    }

    fn run_candidate(&self, draw: Draw) -> Result<Run> {
        let runner =
            Runner { context: self.context, author: Author::Candidate, timeout: self.timeout };
        let run = runner.run(&self.candidate, draw, Then::Stop);
        if matches!(run, Err(Stop::Fault(Status::OverLimit, _)))
            && let Err(Stop::Fault(Status::OverLimit, cause)) =
                runner.run(&self.baseline, draw, Then::Stop)
        {
            return Err(Stop::Unsupported(format!(
                "the task's own baseline does not fit the limits; raise --memory: {cause}"
            )));
        }
        run.map_err(|stop| self.during(stop, draw))
    }

    fn during(&self, stop: Stop, draw: Draw) -> Stop {
        match stop {
            Stop::Fault(Status::BuildError, _) => stop,
            _ if self.prepared.rewrite.repeats && draw.repeats > 1 => {
                stop.during(&format!("with {} repetitions", draw.repeats))
            }
            _ => stop,
        }
    }

    /// The first exact figure that is not the baseline's.
    fn difference(&self, expected: &Answer, actual: &Answer) -> Option<&str> {
        let names =
            self.prepared.compared.iter().filter(|_| self.context.options.rules == Rules::Strict);
        let is_equal = |name: &str| {
            expected.get(name).map(|it| &it.text) == actual.get(name).map(|it| &it.text)
        };
        names.map(String::as_str).find(|name| !is_equal(name))
    }

    /// The harness's own check, in a process without the candidate, settles a doubt.
    fn compare(&self, expected: &Answer, actual: &Answer, draw: Draw) -> Result<()> {
        let is_strict = self.context.options.rules == Rules::Strict;
        if is_strict && !expected.keys().eq(actual.keys()) {
            let message = "it printed a result line that is not the harness's";
            return Err(Stop::Fault(Status::Violation, message.to_owned()));
        }
        let is_rounded = expected.get(RETURNED).is_some_and(|it| it.is_real) && expected != actual;
        let Some(name) = self.difference(expected, actual).or(is_rounded.then_some(RETURNED))
        else {
            return Ok(());
        };
        let (task, rewrite) = (self.context.kernel, self.prepared.rewrite);
        if rewrite.gate {
            let host = self.shop.host(harness::copy(task, rewrite, Oracle::Kept), true);
            let program = host.and_then(|it| self.shop.link(&it, &task.baseline, Author::Task));
            let program = program.map_err(|stop| stop.blame("building the harness"))?;
            let check =
                |other| Runner::trusted(self.context).run(&program, draw, Then::Check(other));
            let real = actual.get(RETURNED).and_then(Figure::real).filter(|_| is_rounded);
            if real.is_some() && unless_fault(check(real))?.is_some() {
                return Ok(());
            }
            check(None).map_err(|stop| stop.blame("the baseline"))?;
        }
        let message = mismatch(name, expected.get(name), actual.get(name));
        Err(self.during(Stop::Fault(Status::WrongAnswer, message), draw))
    }
}

fn mismatch(name: &str, expected: Option<&Figure>, actual: Option<&Figure>) -> String {
    let (Some(expected), Some(actual)) = (expected, actual) else {
        return format!("the result has no {name}");
    };
    let (expected, actual) = (&expected.text, &actual.text);
    let is_long = expected.len().max(actual.len()) > MOST_SHOWN_BYTES;
    let at = if is_long {
        expected.iter().zip(actual).take_while(|(one, other)| one == other).count()
    } else {
        0
    };
    let shown =
        |text: &[u8]| text[at..text.len().min(at + MOST_SHOWN_BYTES)].escape_ascii().to_string();
    let place = if is_long { format!(", from byte {at} on,") } else { String::new() };
    format!("{name}{place} is {}, and should be {}", shown(actual), shown(expected))
}
