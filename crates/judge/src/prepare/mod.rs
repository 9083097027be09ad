//! Prepares a task: fits its size, learns which inputs it takes, checks the baseline against the
//! reference and calibrates the tolerance. No candidate is involved, so the result is cached.

mod fit;
mod timed_size;

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use fairlap_task::{Arg, Bindings, Convention, Domain, Role, SizeSpace, Values};
use serde::{Deserialize, Serialize};
pub(crate) use timed_size::requested;

use crate::case::{Case, Value};
use crate::compare::{Noise, Response, Scale};
use crate::context::Context;
use crate::inputs::{self, Family, Inputs, Jitter, Variation, declared_bytes};
use crate::referee::{Referee, measure_responses};
use crate::stop::{Result, Stop, unless_fault};
use crate::toolchain::Runnable;
use crate::worker::{Answer, Runner};
use crate::{Flag, Rules, machine};

/// Raised whenever preparing comes to give another result.
pub(crate) const FORMAT: u32 = 1;
/// Inputs that take longer than this to make are made once for a verdict.
const SLOW_INITIALIZER: Duration = Duration::from_millis(200);
const MOST_CONFIGURATIONS: usize = 24;
const NUDGES: usize = 2;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Prepared {
    pub(crate) format: u32,
    pub(crate) timed: SizeSpace,
    /// Smaller sizes, each with a configuration, that a task without a declared domain accepted.
    pub(crate) known_sizes: Vec<Bindings>,
    /// Those on which the reference is sound. The first is timed.
    pub(crate) families: Vec<Calibration>,
    pub(crate) variation: Variation,
    /// Whether a verdict times one input in all of its rounds.
    pub(crate) one_input: bool,
    /// Inputs that the task's own code overwrites, so that a candidate may too.
    pub(crate) scratch_inputs: BTreeSet<String>,
    /// For planning rounds and timeouts; never compared with a candidate's time.
    pub(crate) baseline_time: Duration,
    pub(crate) reference_time: Duration,
    pub(crate) bytes: usize,
    pub(crate) flags: Vec<Flag>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Calibration {
    pub(crate) family: Family,
    /// For each output, at the timed size.
    pub(crate) noise: Vec<Noise>,
}

/// From worst to best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Soundness {
    Nonfinite,
    Unstable,
    Sound,
}

/// What the baseline did on one case.
struct Study {
    calibration: Calibration,
    soundness: Soundness,
    answer: Answer,
}

pub(crate) struct Preparer<'a> {
    context: &'a Context<'a>,
    inputs: Inputs<'a>,
    baseline: Runner<'a>,
    /// `None` where the reference is the baseline.
    referee: Option<Referee<'a>>,
    scratch_inputs: BTreeSet<String>,
}

impl Prepared {
    /// Sizes below the timed ones, smallest first: drawn anew where the domain is declared.
    pub(crate) fn small_sizes(&self, context: &Context) -> Result<Vec<Bindings>> {
        let sizes = &context.kernel.sizes;
        let Domain::Declared(minimums) = &sizes.domain else { return Ok(self.known_sizes.clone()) };
        Ok(inputs::small_sizes(
            &context.draw_sizes(&self.timed)?,
            minimums,
            &sizes.constraints,
            &mut context.seeds.rng(),
        ))
    }

    pub(crate) fn noise(&self, family: Family) -> &[Noise] {
        self.families.iter().find(|it| it.family == family).map_or(&[], |it| &it.noise)
    }
}

impl Study {
    /// Whether these outputs differ from the study's by more than rounding could explain.
    fn would_reject(&self, case: &Case, outputs: &[Value]) -> bool {
        let is_sound = self.soundness == Soundness::Sound;
        self.answer.contents.outputs.iter().zip(outputs).enumerate().any(|(index, (own, other))| {
            let noise = self.calibration.noise.get(index).filter(|_| is_sound);
            noise
                .map_or(own != other, |&noise| Scale::new(case, own).tells_apart(own, other, noise))
        })
    }
}

impl<'a> Preparer<'a> {
    pub(crate) fn new(
        context: &'a Context,
        baseline: &'a Runnable,
        reference: Option<&'a Runnable>,
    ) -> Self {
        let name = if reference.is_some() { "the baseline" } else { "the reference" };
        Self {
            context,
            inputs: Inputs::new(context, Variation::Seeded),
            baseline: Runner::new(context, baseline, name),
            referee: reference.map(|it| Referee::new(context, it)),
            scratch_inputs: BTreeSet::new(),
        }
    }

    pub(crate) fn fit(&mut self, ladder: &[Bindings]) -> Result<SizeSpace> {
        self.with_fitter(ladder, |fitter| fitter.fit())
    }

    pub(crate) fn prepare(mut self) -> Result<Prepared> {
        let kernel = &self.context.kernel;
        let ladder = match &kernel.sizes.domain {
            Domain::Ladder(ladder) => &ladder[..],
            Domain::Declared(_) => &[],
        };
        let timed = match requested(self.context)? {
            Some(space) => space,
            None => self.fit(ladder)?,
        };
        let sizes = self.context.draw_sizes(&timed)?;
        let bytes = declared_bytes(&kernel.args, &sizes);
        if !machine::can_hold(bytes) {
            let message = format!(
                "{} MiB of data is too much for this machine's memory; choose a smaller --size",
                bytes >> 20
            );
            return Err(Stop::Unsupported(message));
        }
        self.inputs.warm_up().map_err(|stop| stop.blame("making inputs"))?;
        let started = Instant::now();
        let first =
            self.inputs.make(&sizes, Family::Mixed).map_err(|stop| stop.blame("making inputs"))?;
        let is_slow = kernel.initializer.is_some() && started.elapsed() > SLOW_INITIALIZER;

        let mut studies = self.study_families(&sizes, &first)?;
        let soundness = studies[0].soundness;
        self.check_repeatable(&first)?;
        let variation = self.choose_variation(&sizes, &first, &mut studies[0])?;
        self.inputs.variation = variation;
        let flags = [
            (soundness == Soundness::Nonfinite, Flag::NonfiniteReference),
            (soundness == Soundness::Unstable, Flag::UnstableReference),
        ];
        let mut prepared = Prepared {
            format: FORMAT,
            known_sizes: self.known_sizes(ladder, &sizes)?,
            timed,
            variation,
            one_input: is_slow || variation == Variation::Fixed,
            scratch_inputs: BTreeSet::new(),
            baseline_time: studies[0].answer.time,
            reference_time: studies[0].answer.time,
            bytes: first.bytes(),
            flags: flags
                .into_iter()
                .filter_map(|(applies, flag)| applies.then_some(flag))
                .collect(),
            families: studies.into_iter().map(|it| it.calibration).collect(),
        };
        self.check_baseline(&mut prepared, &sizes)?;
        prepared.scratch_inputs = self.scratch_inputs;
        Ok(prepared)
    }

    /// Keeps the families on which the baseline does best, which is normally all of them.
    fn study_families(&mut self, sizes: &Bindings, first: &Case) -> Result<Vec<Study>> {
        let is_drawn = |arg: &Arg| {
            arg.role != Role::Out
                && matches!(
                    arg.values,
                    Values::Any | Values::Range(..) | Values::Positive | Values::Negative
                )
        };
        let has_families = self.context.options.rules == Rules::Strict
            && self.context.kernel.args.iter().any(is_drawn);
        // A declared domain is the author's word, so there the ordinary values must work.
        let is_declared = matches!(self.context.kernel.sizes.domain, Domain::Declared(_));
        let (mut studies, failure) = match self.study(first) {
            Ok(study) => (vec![study], None),
            Err(fault @ Stop::Fault(..)) if !is_declared => (Vec::new(), Some(fault)),
            Err(stop) => return Err(stop.blame(self.baseline.name)),
        };
        for &family in Family::ALL[1..].iter().filter(|_| has_families) {
            let case =
                self.inputs.make(sizes, family).map_err(|stop| stop.blame("making inputs"))?;
            studies.extend(unless_fault(self.study(&case))?);
        }
        if let Some(fault) = failure.filter(|_| studies.is_empty()) {
            return Err(fault.blame(self.baseline.name));
        }
        let best = studies.iter().map(|it| it.soundness).max();
        studies.retain(|it| Some(it.soundness) == best);
        Ok(studies)
    }

    fn study(&mut self, case: &Case) -> Result<Study> {
        let mut answer = self.call_baseline(case)?;
        let outputs = &answer.contents.outputs;
        let mut study = (Soundness::Nonfinite, Vec::new());
        if outputs.iter().all(Value::is_finite) {
            let nudges = if case.family.is_checked_at_timed_size() { NUDGES } else { 1 };
            let responses =
                measure_responses(self.context, &mut self.baseline, case, outputs, nudges)?;
            let noise: Vec<_> = responses.iter().map(|it| it.noise()).collect();
            let is_swamped = |(output, &noise): (&Value, _)| {
                output.dtype.float_part().is_some() && Scale::new(case, output).is_swamped_by(noise)
            };
            let is_unstable = outputs.iter().zip(&noise).any(is_swamped);
            study = (if is_unstable { Soundness::Unstable } else { Soundness::Sound }, noise);
        }
        answer.time = answer.time.min(self.baseline.last_time);
        Ok(Study {
            calibration: Calibration { family: case.family, noise: study.1 },
            soundness: study.0,
            answer,
        })
    }

    /// A random reference would pass for a sensitive one, and so excuse any answer.
    fn check_repeatable(&mut self, case: &Case) -> Result<()> {
        let mut outputs =
            || unless_fault(self.baseline.call(case)).map(|it| it.map(|it| it.contents.outputs));
        let Some((once, again)) = outputs()?.zip(outputs()?) else { return Ok(()) };
        let differs = |(once, again): (&Value, &Value)| {
            let mut response = Response::new(once);
            response.add_nudged(once, again);
            once != again
                && (once.dtype.float_part().is_none()
                    || Scale::new(case, once).is_swamped_by(response.noise()))
        };
        if self.context.kernel.checker.is_none() && once.iter().zip(&again).any(differs) {
            let (name, call) = (self.baseline.name, case.describe(&self.context.kernel));
            return Err(Stop::JudgeError(format!(
                "{name} disagrees with itself {call}; it must not be random or read memory that it has not set"
            )));
        }
        Ok(())
    }

    fn call_baseline(&mut self, case: &Case) -> Result<Answer> {
        let answer = self.baseline.call(case)?;
        if let Some(name) = &answer.contents.overrun {
            let message =
                format!("it wrote outside `{name}`; is the shape in task.toml too small?");
            return Err(Stop::Fault(crate::Status::WrongAnswer, message)
                .during(&case.describe(&self.context.kernel)));
        }
        self.scratch_inputs.extend(answer.contents.changed_inputs.iter().cloned());
        Ok(answer)
    }

    /// Finds a way to get new inputs that change the answer and leave the baseline as sound.
    fn choose_variation(
        &mut self,
        sizes: &Bindings,
        first: &Case,
        timed: &mut Study,
    ) -> Result<Variation> {
        let (kernel, family) = (&self.context.kernel, timed.calibration.family);
        let second = self.inputs.make(sizes, family).map_err(|stop| stop.blame("making inputs"))?;
        let read = kernel
            .args
            .iter()
            .zip(first.values.iter().zip(&second.values))
            .filter(|(arg, _)| arg.role != Role::Out);
        let otherwise = if read.into_iter().any(|(_, (one, other))| one != other) {
            Variation::Seeded
        } else {
            Variation::Fixed
        };
        // Values that an author's own `inputs()` chose are not ours to change.
        let may_jitter = kernel
            .initializer
            .as_ref()
            .is_some_and(|it| !matches!(it.convention, Convention::Dict));
        let moves = |answer: &Answer| timed.would_reject(first, &answer.contents.outputs);
        if !may_jitter
            || self.context.options.rules == Rules::Published
            || otherwise == Variation::Seeded
                && unless_fault(self.call_baseline(&second))?.is_some_and(|it| moves(&it))
        {
            return Ok(otherwise);
        }
        for jitter in Jitter::ALL {
            let jittered = jitter.apply(&second, kernel, &mut self.context.seeds.rng());
            if jittered.values == second.values {
                continue;
            }
            let study = unless_fault(self.study(&jittered))?;
            if let Some(study) =
                study.filter(|it| it.soundness >= timed.soundness && moves(&it.answer))
            {
                *timed = study;
                return Ok(Variation::Jittered(jitter));
            }
        }
        Ok(otherwise)
    }

    /// Where no domain is declared: small sizes, and the other configurations at one of them.
    fn known_sizes(&mut self, ladder: &[Bindings], timed: &Bindings) -> Result<Vec<Bindings>> {
        if ladder.is_empty() {
            return Ok(Vec::new());
        }
        let mut known = self.with_fitter(ladder, |fitter| fitter.small_sizes(timed))?;
        let base = known.get(known.len() / 2).unwrap_or(timed).clone();
        let others = &self.context.kernel.sizes.configurations[1..];
        for configuration in
            others.iter().step_by(others.len().div_ceil(MOST_CONFIGURATIONS).max(1))
        {
            let sizes: Bindings = base.clone().into_iter().chain(configuration.clone()).collect();
            if matches!(self.probe(&inputs::fixed(&sizes))?, fit::Outcome::Load(load) if load.is_finite())
            {
                known.push(sizes);
            }
        }
        Ok(known)
    }

    /// From here on, the baseline's outputs stand for the reference's.
    fn check_baseline(&mut self, prepared: &mut Prepared, timed: &Bindings) -> Result<()> {
        let Some(mut referee) = self.referee.take() else { return Ok(()) };
        let small = prepared.small_sizes(self.context)?;
        let on_small = small
            .iter()
            .flat_map(|sizes| prepared.families.iter().map(move |it| (sizes, it.family)));
        for (sizes, family) in on_small.chain([(timed, prepared.families[0].family)]) {
            let case =
                self.inputs.make(sizes, family).map_err(|stop| stop.blame("making inputs"))?;
            let expected =
                referee.reference.call(&case).map_err(|stop| stop.blame("the reference"))?.contents;
            let actual =
                self.call_baseline(&case).map_err(|stop| stop.blame("the baseline"))?.contents;
            self.scratch_inputs.extend(expected.changed_inputs);
            let noise = if sizes == timed { prepared.noise(family) } else { &[] };
            if let Some(objection) =
                referee.objection(&case, &expected.outputs, &actual.outputs, noise)?
            {
                let call = case.describe(&self.context.kernel);
                return Err(Stop::JudgeError(format!(
                    "the baseline disagrees with the reference {call}: {objection}"
                )));
            }
        }
        prepared.reference_time = referee.reference.last_time;
        Ok(())
    }
}
