//! Prepares a task: picks its baseline, fits its size, learns which inputs it takes and calibrates
//! the tolerance. No candidate is involved, so the result is cached.

mod fit;
mod race;
mod selection;
mod shortcuts;
mod stored;
mod study;
mod ties;
mod timed_size;

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use fairlap_task::{Bindings, Domain, Kernel, SizeSpace};
pub(crate) use selection::Selection;
use serde::{Deserialize, Serialize};
pub(crate) use stored::{PREPARING_SEED, prepared};
pub(crate) use ties::cheap_sizes;
pub(crate) use timed_size::requested;

use crate::case::Case;
use crate::compare::{Noise, Stability};
use crate::context::Context;
use crate::inputs::{self, Family, Inputs, Variation, declared_bytes};
use crate::oracle::{Oracle, Reach};
use crate::referee::Referee;
use crate::stop::{Result, Stop};
use crate::toolchain::Runnable;
use crate::worker::{Answer, Runner};
use crate::{Baseline, Extent, Flag, Rules, Status, Weakness, machine};

/// Raised whenever preparing comes to give another result.
const FORMAT: u32 = 3;
/// Inputs that take longer than this to make are made once for a verdict.
const SLOW_INITIALIZER: Duration = Duration::from_millis(200);
const MOST_CONFIGURATIONS: usize = 24;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Prepared {
    pub(crate) format: u32,
    pub(crate) baseline: Baseline,
    /// Its place in the lineup.
    pub(crate) contender: usize,
    /// Where the translation stands in for the reference.
    pub(crate) reach: Option<Reach>,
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
    /// Zero where the timed size is beyond its reach.
    pub(crate) reference_time: Duration,
    pub(crate) bytes: usize,
    pub(crate) flags: Vec<Flag>,
    pub(crate) weaknesses: Vec<Weakness>,
    pub(crate) takes_ties: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Calibration {
    pub(crate) family: Family,
    /// For each output, at the timed size.
    pub(crate) noise: Vec<Noise>,
}

struct Preparer<'a> {
    context: &'a Context<'a>,
    inputs: Inputs<'a>,
    baseline: Runner<'a>,
    /// `None` where the reference is the baseline.
    referee: Option<Referee<'a>>,
    /// Meets each input before a translated baseline, which would not notice an invalid one.
    guard: Option<Runner<'a>>,
    has_probed: bool,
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

    /// At the upper ends of the timed sizes, as far as their shapes tell.
    pub(crate) fn most_bytes(&self, kernel: &Kernel) -> usize {
        let mut sizes = kernel.sizes.configurations[0].clone();
        for (name, extent) in inputs::bounds(&self.timed, &kernel.sizes.configurations[0]) {
            let (Extent::Fixed(most) | Extent::Range([_, most])) = extent;
            sizes.insert(name, most);
        }
        // Constraints may keep the ends from meeting.
        declared_bytes(&kernel.args, &sizes).clamp(self.bytes, 2 * self.bytes)
    }

    pub(crate) fn noise(&self, family: Family) -> &[Noise] {
        self.families.iter().find(|it| it.family == family).map_or(&[], |it| &it.noise)
    }
}

fn ladder(kernel: &Kernel) -> &[Bindings] {
    match &kernel.sizes.domain {
        Domain::Ladder(ladder) => ladder,
        Domain::Declared(_) => &[],
    }
}

impl<'a> Preparer<'a> {
    fn new(
        context: &'a Context,
        baseline: &'a Runnable,
        oracle: Option<Oracle<'a>>,
        guard: Option<&'a Runnable>,
    ) -> Self {
        let name = if oracle.is_some() { "the baseline" } else { "the reference" };
        Self {
            context,
            inputs: Inputs::new(context, Variation::Seeded),
            baseline: Runner::new(context, baseline, name),
            referee: oracle.map(|it| Referee::new(context, it)),
            guard: guard.map(|it| Runner::new(context, it, "the translation")),
            has_probed: false,
            scratch_inputs: BTreeSet::new(),
        }
    }

    fn fit(&mut self, ladder: &[Bindings]) -> Result<SizeSpace> {
        self.with_fitter(ladder, |fitter| fitter.fit())
    }

    fn prepare(
        mut self,
        timed: SizeSpace,
        contender: usize,
        baseline: Baseline,
    ) -> Result<Prepared> {
        let kernel = &self.context.kernel;
        let sizes = self.context.draw_sizes(&timed)?;
        let bytes = declared_bytes(&kernel.args, &sizes);
        self.context.check_data(bytes)?;
        if !machine::can_hold(bytes) {
            let message = format!(
                "{} MiB of data is too much for this machine's memory; choose a smaller --size",
                bytes >> 20
            );
            return Err(Stop::Unsupported(message));
        }
        self.inputs.warm_up().map_err(|stop| stop.blame("making inputs"))?;
        let mut timed_make = || {
            let started = Instant::now();
            self.make(&sizes, Family::Mixed).map(|case| (case, started.elapsed()))
        };
        let ((first, first_time), (second, second_time)) = (timed_make()?, timed_make()?);
        let is_slow =
            kernel.initializer.is_some() && first_time.min(second_time) > SLOW_INITIALIZER;

        let mut studies = self.study_families(&sizes, &first)?;
        self.check_repeatable(&first)?;
        let variation = self.choose_variation(&first, &second, &mut studies[0])?;
        self.inputs.variation = variation;
        let (bytes, is_strict) = (first.bytes(), self.context.options.rules == Rules::Strict);
        drop((first, second));
        let weaknesses =
            if is_strict { self.weaknesses(&mut studies, &timed, &sizes)? } else { Vec::new() };
        let flag = match studies[0].stability {
            Stability::Nonfinite => Some(Flag::NonfiniteReference),
            Stability::Chaotic | Stability::Loose => Some(Flag::UnstableReference),
            Stability::Stable => study::is_constant(&studies).then_some(Flag::ConstantReference),
        };
        let mut prepared = Prepared {
            format: FORMAT,
            baseline,
            contender,
            reach: None,
            known_sizes: self.known_sizes(ladder(kernel), &sizes)?,
            timed,
            variation,
            one_input: is_slow || variation == Variation::Fixed,
            scratch_inputs: BTreeSet::new(),
            baseline_time: studies[0].time,
            reference_time: studies[0].time,
            bytes,
            weaknesses,
            takes_ties: false,
            flags: flag.into_iter().collect(),
            families: studies.into_iter().map(|it| it.calibration).collect(),
        };
        self.check_baseline(&mut prepared, &sizes)?;
        prepared.takes_ties = is_strict && self.takes_ties(&prepared)?;
        prepared.scratch_inputs = self.scratch_inputs;
        Ok(prepared)
    }

    fn make(&mut self, sizes: &Bindings, family: Family) -> Result<Case> {
        self.inputs.make(sizes, family).map_err(|stop| stop.blame("making inputs"))
    }

    fn call_baseline(&mut self, case: &Case) -> Result<Answer> {
        if let Some(guard) = &mut self.guard {
            guard.call(case)?;
        }
        let answer = self.baseline.call(case)?;
        let contents = &answer.contents;
        let wrote = contents.overrun.as_ref().map(|name| format!("wrote outside `{name}`"));
        if let Some(what) = wrote
            .or_else(|| contents.has_read_a_guard().then(|| "read outside an array".to_owned()))
        {
            let message = format!("it {what}; is a shape in task.toml too small?");
            return Err(Stop::Fault(Status::WrongAnswer, message)
                .during(&case.describe(&self.context.kernel)));
        }
        self.scratch_inputs.extend(answer.contents.changed_inputs.iter().cloned());
        Ok(answer)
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
        let families =
            || prepared.families.iter().map(|it| it.family).filter(|&it| it != Family::Spikes);
        let on_small = small.iter().flat_map(|sizes| families().map(move |family| (sizes, family)));
        let mut accepted = Vec::new();
        for (sizes, family) in on_small.chain([(timed, prepared.families[0].family)]) {
            let case = self.make(sizes, family)?;
            let is_translated_guess =
                self.guard.is_some() && sizes == timed && !self.context.has_declared_domain();
            if is_translated_guess && let Err(Stop::Fault(_, refusal)) = referee.oracle.admit(&case)
            {
                return Err(self
                    .disagreement(&case, &format!("the reference refuses this input\n{refusal}")));
            }
            let expected = match referee.oracle.ask(&case) {
                Err(Stop::Fault(..)) if !self.context.has_declared_domain() => continue,
                answer => answer.map_err(|stop| stop.blame("the reference"))?.contents,
            };
            accepted.push(sizes);
            let actual =
                self.call_baseline(&case).map_err(|stop| stop.blame("the baseline"))?.contents;
            self.scratch_inputs.extend(expected.changed_inputs);
            let noise = if sizes == timed { prepared.noise(family) } else { &[] };
            if let Some(objection) =
                referee.objection(&case, &expected.outputs, &actual.outputs, noise)?
            {
                return Err(self.disagreement(&case, &objection));
            }
        }
        prepared.known_sizes.retain(|it| accepted.contains(&it));
        prepared.reach = referee.oracle.reach;
        prepared.reference_time = match (prepared.reach, referee.oracle.reference.last_time) {
            (Some(_), _) | (_, Duration::MAX) => Duration::ZERO,
            (None, time) => time,
        };
        self.referee = Some(referee);
        Ok(())
    }

    fn disagreement(&self, case: &Case, how: &str) -> Stop {
        let call = case.describe(&self.context.kernel);
        Stop::JudgeError(format!("the baseline disagrees with the reference {call}: {how}"))
    }
}
