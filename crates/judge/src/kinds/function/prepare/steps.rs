//! The steps of preparing, once a baseline and its sizes are chosen.

use std::collections::BTreeSet;
use std::time::Duration;

use fairlap_engine::{Result, Stop, Stopwatch, machine, or_reason};
use fairlap_task::{Bindings, Domain, Kernel, SizeSpace};
use fairlap_verdict::{Baseline, Flag, Rules};

use super::prepared::{FORMAT, Prepared};
use super::preparer::Preparer;
use super::{fit, study};
use crate::arrays::{Distribution, Stability};
use crate::kinds::function::context::DrawSizes;
use crate::kinds::function::inputs::Variation;
use crate::kinds::function::oracle::Oracle;
use crate::kinds::function::sizes::{self, declared_bytes, other_configurations};

/// Inputs that take longer than this to make are made once for a verdict.
pub(super) const SLOW_INITIALIZER: Duration = Duration::from_millis(200);
/// At a size where its call takes longer, the baseline is compared on the timed distribution alone.
const SLOW_REFERENCE: Duration = Duration::from_millis(50);

fn ladder_of(kernel: &Kernel) -> &[Bindings] {
    match &kernel.sizes.domain {
        Domain::Ladder(ladder) => ladder,
        Domain::Declared(_) => &[],
    }
}

impl Preparer<'_> {
    pub(super) fn prepare(
        mut self,
        timed: SizeSpace,
        choice: usize,
        baseline: Baseline,
    ) -> Result<Prepared> {
        let kernel = &self.context.task;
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
            let started = Stopwatch::start();
            self.make(&sizes, Distribution::Mixed).map(|case| (case, started.elapsed()))
        };
        let ((first, first_time), (second, second_time)) = (timed_make()?, timed_make()?);
        let is_slow =
            kernel.initializer.is_some() && first_time.min(second_time) > SLOW_INITIALIZER;

        let mut studies = self.study_distributions(&sizes, &first)?;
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
            choice,
            reach: None,
            known_sizes: self.known_sizes(ladder_of(kernel), &sizes)?,
            timed,
            variation,
            one_input: is_slow || variation == Variation::Fixed,
            scratch_inputs: BTreeSet::new(),
            baseline_time: studies[0].time,
            reference_time: studies[0].time,
            bytes,
            weaknesses,
            guesses: Vec::new(),
            is_search: false,
            flags: flag.into_iter().collect(),
            distributions: studies.into_iter().map(|it| it.calibration).collect(),
        };
        self.check_baseline(&mut prepared, &sizes)?;
        if is_strict {
            prepared.guesses = self.guesses(&prepared)?;
            prepared.is_search = or_reason(self.is_search(&prepared))? == Ok(true);
        }
        prepared.scratch_inputs = self.scratch_inputs;
        Ok(prepared)
    }

    /// Where no domain is declared: small sizes, and the other configurations at one of them.
    fn known_sizes(&mut self, ladder: &[Bindings], timed: &Bindings) -> Result<Vec<Bindings>> {
        if ladder.is_empty() {
            return Ok(Vec::new());
        }
        let mut known = self.with_fitter(ladder, |fitter| fitter.small_sizes(timed))?;
        let base = known.get(known.len() / 2).unwrap_or(timed).clone();
        for sizes in other_configurations(&self.context.task, &base) {
            let outcome = self.probe(&sizes::fixed(&sizes))?;
            if matches!(outcome, fit::Outcome::Load(load) if load.is_finite()) {
                known.push(sizes);
            }
        }
        Ok(known)
    }

    /// From here on, the baseline's outputs stand for the reference's.
    fn check_baseline(&mut self, prepared: &mut Prepared, timed: &Bindings) -> Result<()> {
        let Some(mut checker) = self.checker.take() else { return Ok(()) };
        let small = prepared.small_sizes(self.context)?;
        let distributions =
            || prepared.all_distributions().filter(|&it| it != Distribution::Spikes);
        let on_small =
            small.iter().flat_map(|sizes| distributions().enumerate().map(move |it| (sizes, it)));
        let mut accepted = Vec::new();
        for (sizes, (place, distribution)) in
            on_small.chain([(timed, (0, prepared.timed_distribution()))])
        {
            // What a distribution shows, it shows at the sizes where the reference is quick.
            let has_met_all = accepted.iter().any(|other| *other != sizes);
            if place > 0 && has_met_all && checker.oracle.reference.last_time > SLOW_REFERENCE {
                continue;
            }
            let case = self.make(sizes, distribution)?;
            let is_translated_guess =
                self.guard.is_some() && sizes == timed && !self.context.has_declared_domain();
            let ask = if is_translated_guess { Oracle::admit } else { Oracle::ask };
            let expected = match ask(&mut checker.oracle, &case) {
                Err(Stop::Fault(_, refusal)) if is_translated_guess => {
                    let how = format!("the reference refuses this input\n{refusal}");
                    return Err(self.disagreement(&case, &how));
                }
                Err(Stop::Fault(..)) if !self.context.has_declared_domain() => continue,
                answer => answer.map_err(|stop| stop.blame("the reference"))?.contents,
            };
            accepted.push(sizes);
            let actual =
                self.call_baseline(&case).map_err(|stop| stop.blame("the baseline"))?.contents;
            self.scratch_inputs.extend(expected.changed_inputs);
            let noise = if sizes == timed { prepared.noise(distribution) } else { &[] };
            let objection = checker.objection(&case, &expected.outputs, &actual.outputs, noise)?;
            if let Some(objection) = objection {
                return Err(self.disagreement(&case, &objection));
            }
        }
        prepared.known_sizes.retain(|it| accepted.contains(&it));
        prepared.reach = checker.oracle.reach;
        prepared.reference_time = match (prepared.reach, checker.oracle.reference.last_time) {
            (Some(_), _) | (_, Duration::MAX) => Duration::ZERO,
            (None, time) => time,
        };
        self.checker = Some(checker);
        Ok(())
    }
}
