//! Decides whether outputs are right. The baseline's serve as the expected ones, and the oracle
//! settles whatever they leave in doubt.

use fairlap_engine::{Result, Stop, unless_fault};
use fairlap_task::{Arg, Tolerance};
use fairlap_verdict::Rules;

use super::context::Context;
use super::inputs::{halve_a_few, nudge_by_ulps};
use super::open_answers::{comes_of_rounding, selects_by_name};
use super::oracle::Oracle;
use super::worker::{Hooks, Runner};
use crate::arrays::{
    Case, Mismatch, Noise, Response, Scale, Value, by_tolerance, find_mismatch,
    has_single_precision, published_tolerance,
};

/// Nudged calls that measure a response. A small output needs more, having no neighbours to go by.
const NUDGES: usize = 4;
const NUDGES_WHEN_SMALL: usize = 10;
const SMALL_CASE_BYTES: usize = 64 << 10;

pub(crate) struct Checker<'a> {
    context: &'a Context<'a>,
    pub(crate) oracle: Oracle<'a>,
    hooks: Hooks<'a>,
}

impl<'a> Checker<'a> {
    pub(crate) fn new(context: &'a Context, oracle: Oracle<'a>) -> Self {
        Self { context, oracle, hooks: Hooks::new(context) }
    }

    /// What is wrong with `actual`, if anything. `noise` has an entry for each output, or none.
    pub(crate) fn objection(
        &mut self,
        case: &Case,
        expected: &[Value],
        actual: &[Value],
        noise: &[Noise],
    ) -> Result<Option<String>> {
        let kernel = &self.context.task;
        if kernel.checker.is_some() {
            return self.ask_checker(case, actual);
        }
        if self.quick_mismatch(case, expected, actual, noise).is_none() {
            return Ok(None);
        }
        let mut expected = self.oracle_outputs(case)?;
        for (output, (expected, actual)) in expected.iter_mut().zip(actual).enumerate() {
            if self.is_another_valid_answer(case, output, [expected, actual])? {
                *expected = actual.clone();
            }
        }
        let mut found = self.quick_mismatch(case, &expected, actual, noise);
        let is_calibrated = |output: &Value| {
            output.dtype.float_part().is_some() && self.fixed_tolerance(output).is_none()
        };
        if found.as_ref().is_some_and(|(output, _)| is_calibrated(&expected[*output])) {
            let nudges = if case.bytes() < SMALL_CASE_BYTES { NUDGES_WHEN_SMALL } else { NUDGES };
            let runner = self.oracle.runner_for(case)?;
            let responses =
                measure_responses(self.context, runner, case, &expected, nudges, Response::new)?;
            found = (0..expected.len()).find_map(|output| {
                let scale = Scale::new(case, &expected[output]);
                Some((
                    output,
                    scale.mismatch(&expected[output], &actual[output], &responses[output])?,
                ))
            });
        }
        Ok(found.and_then(|(output, mismatch)| {
            let (arg, before) = case.outputs(kernel).nth(output)?;
            Some(describe(arg, [before, &expected[output], &actual[output]], &mismatch))
        }))
    }

    /// Without a call of the oracle, which may find a wider bound.
    pub(crate) fn accepts_at_once(
        &mut self,
        case: &Case,
        expected: &[Value],
        actual: &[Value],
        noise: &[Noise],
    ) -> Result<bool> {
        match self.context.task.checker {
            Some(_) => Ok(unless_fault(self.hooks.check(case, actual))? == Some(true)),
            None => Ok(self.quick_mismatch(case, expected, actual, noise).is_none()),
        }
    }

    fn is_another_valid_answer(
        &mut self,
        case: &Case,
        output: usize,
        values: [&Value; 2],
    ) -> Result<bool> {
        let (context, [expected, actual]) = (self.context, values);
        if expected.dtype.float_part().is_some()
            || context.options.rules != Rules::Strict
            || expected.has_bytes_of(actual)
        {
            return Ok(false);
        }
        let (arg, _) =
            case.outputs(&context.task).nth(output).expect("each output has an argument");
        if selects_by_name(&context.task)
            && unless_fault(self.hooks.check_indices(case, (arg, actual)))? == Some(true)
        {
            return Ok(true);
        }
        comes_of_rounding(context, self.oracle.runner_for(case)?, case, output, values)
    }

    fn oracle_outputs(&mut self, case: &Case) -> Result<Vec<Value>> {
        Ok(self.oracle.ask(case).map_err(|stop| stop.blame("the reference"))?.contents.outputs)
    }

    fn ask_checker(&mut self, case: &Case, actual: &[Value]) -> Result<Option<String>> {
        if unless_fault(self.hooks.check(case, actual))? == Some(true) {
            return Ok(None);
        }
        // A wrong answer may make the checker raise, but the reference's must pass.
        let own = self.oracle_outputs(case)?;
        if !self.hooks.check(case, &own).map_err(|stop| stop.blame("the task's check()"))? {
            let call = case.describe(&self.context.task);
            let message = format!("the task's check() rejects the reference {call}");
            return Err(Stop::JudgeError(message));
        }
        Ok(Some("the task's check() rejects the outputs".to_owned()))
    }

    fn fixed_tolerance(&self, output: &Value) -> Option<Tolerance> {
        let is_published = self.context.options.rules == Rules::Published;
        self.context.task.tolerance.or(is_published.then(|| published_tolerance(output.dtype)))
    }

    fn quick_mismatch(
        &self,
        case: &Case,
        expected: &[Value],
        actual: &[Value],
        noise: &[Noise],
    ) -> Option<(usize, Mismatch)> {
        let pairs = expected.iter().zip(actual).enumerate();
        let mut differing = pairs.filter(|(_, (one, other))| !one.has_bytes_of(other));
        differing.find_map(|(output, (expected, actual))| {
            let noise = noise.get(output).copied().unwrap_or_default();
            let mismatch = match self.fixed_tolerance(expected) {
                Some(tolerance) => find_mismatch(expected, actual, by_tolerance(tolerance)),
                None => find_mismatch(expected, actual, Scale::new(case, expected).by_noise(noise)),
            };
            Some((output, mismatch?))
        })
    }
}

/// One response for each output. A changed input that the program refuses teaches nothing.
pub(crate) fn measure_responses(
    context: &Context,
    runner: &mut Runner,
    case: &Case,
    expected: &[Value],
    nudges: usize,
    start: fn(&Value) -> Response,
) -> Result<Vec<Response>> {
    let mut responses: Vec<_> = expected.iter().map(start).collect();
    let mut learn = |changed: Case, note: fn(&mut Response, &Value, &Value)| {
        let outputs = runner.outputs_unless_fault(&changed)?.unwrap_or_default();
        for ((response, before), after) in responses.iter_mut().zip(expected).zip(&outputs) {
            note(response, before, after);
        }
        Ok::<_, Stop>(())
    };
    for _ in 0..nudges {
        learn(nudge_by_ulps(case, &mut context.seeds.rng()), Response::add_nudged)?;
    }
    if has_single_precision(case) {
        learn(halve_a_few(case, &mut context.seeds.rng()), Response::mark_long_sums)?;
    }
    Ok(responses)
}

fn describe(arg: &Arg, [before, expected, actual]: [&Value; 3], mismatch: &Mismatch) -> String {
    let first = mismatch.first;
    let is_untouched = before.show(first) == actual.show(first);
    let remark = if is_untouched { ", and still holds its value from before the call" } else { "" };
    let place = format!("{}{:?}", arg.name, expected.position(first));
    mismatch.describe(&place, [actual.show(first), expected.show(first)], remark, expected.len())
}
