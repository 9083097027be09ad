//! Learns how a task responds to its inputs: which distributions it takes, and how they can be varied.

use std::cmp::Reverse;
use std::time::Duration;

use fairlap_engine::{Result, Stop, unless_fault};
use fairlap_task::{Bindings, Role};
use fairlap_verdict::Rules;

use super::prepared::Calibration;
use super::preparer::Preparer;
use crate::arrays::{Case, Distribution, Response, Scale, Stability, Value};
use crate::kinds::function::checker::measure_responses;
use crate::kinds::function::context::DrawSizes;
use crate::kinds::function::inputs::{Jitter, Variation, has_distributions, may_jitter};

const NUDGES: usize = 2;

/// What the baseline did on one case.
pub(super) struct Study {
    pub(super) calibration: Calibration,
    pub(super) stability: Stability,
    pub(super) time: Duration,
    /// Whether its largest output is.
    pub(super) is_chaotic: bool,
    pub(super) outputs: Vec<Value>,
}

impl Study {
    /// Whether these outputs differ from the study's by more than rounding could explain.
    fn would_reject(&self, case: &Case, outputs: &[Value]) -> bool {
        self.outputs.iter().zip(outputs).enumerate().any(|(index, (own, other))| {
            let noise =
                self.calibration.noise.get(index).filter(|_| self.stability == Stability::Stable);
            noise
                .map_or(own != other, |&noise| Scale::new(case, own).tells_apart(own, other, noise))
        })
    }
}

/// Whether every distribution gave the same outputs.
pub(super) fn is_constant(studies: &[Study]) -> bool {
    studies.len() > 1 && studies.iter().all(|it| it.outputs == studies[0].outputs)
}

/// Integers are exact, however they respond.
fn stability(case: &Case, outputs: &[Value], responses: &[Response]) -> Stability {
    let pairs = outputs.iter().zip(responses);
    let floats = pairs.filter(|(output, _)| output.dtype.float_part().is_some());
    let each = floats.map(|(output, response)| Scale::new(case, output).stability(response));
    each.min().unwrap_or(Stability::Stable)
}

impl Preparer<'_> {
    /// The most stable comes first. Those that prove nothing are left out, unless all are so.
    pub(super) fn study_distributions(
        &mut self,
        sizes: &Bindings,
        first: &Case,
    ) -> Result<Vec<Study>> {
        let kernel = &self.context.task;
        // A declared domain is the author's word, so there the ordinary values must work.
        let is_declared = self.context.has_declared_domain();
        let (mut studies, failure) = match self.study(first) {
            Ok(study) => (vec![study], None),
            Err(fault @ Stop::Fault(..)) if !is_declared => (Vec::new(), Some(fault)),
            Err(stop) => return Err(stop.blame(self.baseline.name)),
        };
        self.check_excuse(first, studies.first())?;
        if self.context.options.rules == Rules::Strict && has_distributions(&kernel.args) {
            let outputs = studies.iter().flat_map(|it| &it.outputs);
            let mut floats = outputs.filter(|it| it.dtype.float_part().is_some());
            let needs_spikes = floats.any(|output| Scale::new(first, output).excuses_sampling());
            let spikes = needs_spikes.then_some(Distribution::Spikes);
            for distribution in Distribution::ALL.into_iter().skip(1).chain(spikes) {
                let case = self.make(sizes, distribution)?;
                let study = unless_fault(self.study(&case))?;
                self.check_excuse(&case, study.as_ref())?;
                studies.extend(study);
            }
        }
        if let Some(fault) = failure.filter(|_| studies.is_empty()) {
            return Err(fault.blame(self.baseline.name));
        }
        studies.sort_by_key(|it| {
            (it.calibration.distribution == Distribution::Spikes, Reverse(it.stability))
        });
        let least = studies[0].stability.min(Stability::Loose);
        studies.retain(|it| it.stability >= least);
        Ok(studies)
    }

    /// Only the reference can rule a distribution out, or the baseline would decide what is correct.
    fn check_excuse(&mut self, case: &Case, study: Option<&Study>) -> Result<()> {
        let has_failed = study.is_none_or(|it| it.stability == Stability::Nonfinite);
        let Some(checker) = self.checker.as_mut().filter(|_| has_failed) else { return Ok(()) };
        let answer = unless_fault(checker.oracle.ask(case))?;
        if answer.is_some_and(|it| it.contents.outputs.iter().all(Value::is_finite)) {
            let how = "it fails or overflows there; mend it, or give the arguments a `range`";
            return Err(self.disagreement(case, how));
        }
        Ok(())
    }

    pub(super) fn study(&mut self, case: &Case) -> Result<Study> {
        let answer = self.call_baseline(case)?;
        let (outputs, mut responses) = (answer.contents.outputs, Vec::new());
        let mut overall = Stability::Nonfinite;
        if outputs.iter().all(Value::is_finite) {
            responses = measure_responses(
                self.context,
                &mut self.baseline,
                case,
                &outputs,
                NUDGES,
                Response::of_a_sample,
            )?;
            overall = stability(case, &outputs, &responses);
        }
        let largest = (0..responses.len()).max_by_key(|&at| outputs[at].len());
        Ok(Study {
            is_chaotic: largest.is_some_and(|at| {
                stability(case, &outputs[at..=at], &responses[at..=at]) == Stability::Chaotic
            }),
            calibration: Calibration {
                distribution: case.distribution,
                noise: responses.iter().map(Response::noise).collect(),
            },
            stability: overall,
            time: answer.own_time.min(self.baseline.last_time),
            outputs,
        })
    }

    /// A random reference would pass for a sensitive one, and so excuse any answer.
    pub(super) fn check_repeatable(&mut self, case: &Case) -> Result<()> {
        let mut outputs = || self.baseline.outputs_unless_fault(case);
        let Some((once, again)) = outputs()?.zip(outputs()?) else { return Ok(()) };
        let differs = |(once, again): (&Value, &Value)| {
            let mut response = Response::of_a_sample(once);
            response.add_nudged(once, again);
            once != again
                && (once.dtype.float_part().is_none()
                    || Scale::new(case, once).stability(&response) == Stability::Chaotic)
        };
        if self.context.task.checker.is_none() && once.iter().zip(&again).any(differs) {
            let (name, call) = (self.baseline.name, case.describe(&self.context.task));
            let remedy = "it must not be random, or read memory that it has not set";
            return Err(Stop::JudgeError(format!("{name} disagrees with itself {call}; {remedy}")));
        }
        Ok(())
    }

    /// Finds a way to get new inputs that change the answer and leave the baseline as stable.
    /// The two cases differ in their seed alone.
    pub(super) fn choose_variation(
        &mut self,
        first: &Case,
        second: &Case,
        timed: &mut Study,
    ) -> Result<Variation> {
        let kernel = &self.context.task;
        let mut pairs = kernel.args.iter().zip(first.values.iter().zip(&second.values));
        let is_seeded = pairs.any(|(arg, (one, other))| arg.role != Role::Out && one != other);
        let otherwise = if is_seeded { Variation::Seeded } else { Variation::Fixed };
        let is_strict = self.context.options.rules == Rules::Strict;
        let mut seed_moves = || -> Result<bool> {
            let answer = unless_fault(self.call_baseline(second))?;
            Ok(answer.is_some_and(|it| timed.would_reject(first, &it.contents.outputs)))
        };
        if !is_strict || !may_jitter(kernel) || is_seeded && seed_moves()? {
            return Ok(otherwise);
        }
        for jitter in Jitter::ALL {
            let jittered = jitter.apply(second.clone(), kernel, &mut self.context.seeds.rng());
            if jittered.values == second.values {
                continue;
            }
            let Some(study) = unless_fault(self.study(&jittered))? else { continue };
            if study.stability >= timed.stability && timed.would_reject(first, &study.outputs) {
                *timed = study;
                return Ok(Variation::Jittered(jitter));
            }
        }
        Ok(otherwise)
    }
}
