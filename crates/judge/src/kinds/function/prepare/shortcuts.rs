//! Tries answers that take no work, at the timed size.

use fairlap_engine::{Result, or_reason, unless_fault};
use fairlap_task::{Bindings, Kernel, Role, SizeSpace};
use fairlap_verdict::Weakness;

use super::preparer::Preparer;
use super::study::Study;
use crate::arrays::{Case, Distribution, Stability, Value};
use crate::kinds::function::checker::Checker;
use crate::kinds::function::context::DrawSizes;
use crate::kinds::function::inputs::{Variation, has_distributions};
use crate::kinds::function::oracle::Oracle;

/// A guess at one bit passes as many draws only by a freak.
const MOST_DRAWS: usize = 12;

#[derive(Clone, Copy, PartialEq)]
enum Guess {
    Zeros,
    Constant,
    Untouched,
    /// The argument at this place.
    Copy(usize),
    Stale,
}

fn is_alike(one: &Value, other: &Value) -> bool {
    (one.dtype, &one.shape) == (other.dtype, &other.shape)
}

impl Guess {
    fn all(kernel: &Kernel) -> Vec<Self> {
        let is_input = |at: &usize| kernel.args[*at].role != Role::Out;
        let copies = (0..kernel.args.len()).filter(is_input).map(Self::Copy);
        let first = [Self::Zeros, Self::Constant, Self::Untouched];
        first.into_iter().chain(copies).chain([Self::Stale]).collect()
    }

    fn weakness(self) -> Weakness {
        match self {
            Self::Zeros => Weakness::Zeros,
            Self::Constant => Weakness::Constant,
            Self::Untouched | Self::Copy(_) => Weakness::Input,
            Self::Stale => Weakness::Stale,
        }
    }

    /// `earlier` is the answer to another input. `None` where the guess has the wrong form.
    fn answer(self, kernel: &Kernel, case: &Case, earlier: &[Value]) -> Option<Vec<Value>> {
        let mut outputs: Vec<_> = case.outputs(kernel).map(|(_, value)| value.clone()).collect();
        let mut pairs = outputs.iter_mut().zip(earlier);
        match self {
            Self::Zeros => pairs.for_each(|(output, _)| output.bytes_mut().fill(0)),
            Self::Constant => pairs.for_each(|(output, earlier)| {
                let width = earlier.dtype.bytes();
                if let Some(middle) = earlier.bytes().chunks(width).nth(earlier.len() / 2) {
                    output.bytes_mut().chunks_mut(width).for_each(|it| it.copy_from_slice(middle));
                }
            }),
            Self::Untouched => {}
            Self::Copy(place) => {
                let input = &case.values[place];
                pairs.any(|(output, _)| is_alike(output, input)).then_some(())?;
                let alike = outputs.iter_mut().filter(|output| is_alike(output, input));
                alike.for_each(|output| output.clone_from(input));
            }
            Self::Stale => {
                let fits = pairs.all(|(output, earlier)| is_alike(output, earlier));
                return fits.then(|| earlier.into());
            }
        }
        Some(outputs)
    }
}

impl Preparer<'_> {
    /// Where a guess passes on the timed distribution and none does on another, that one is timed instead.
    pub(super) fn weaknesses(
        &mut self,
        studies: &mut Vec<Study>,
        timed: &SizeSpace,
        sizes: &Bindings,
    ) -> Result<Vec<Weakness>> {
        let kernel = &self.context.task;
        let oracle = Oracle::new(self.context, self.baseline.runnable);
        let mut checker = Checker::new(self.context, oracle.sharing(&self.baseline.arena));
        let mut everywhere = Guess::all(kernel);
        for index in 0..studies.len() {
            let study = &studies[index];
            let passing = self.passing_guesses(&mut checker, study, timed, sizes)?;
            everywhere.retain(|it| passing.contains(it));
            if passing.is_empty() {
                let may_be_timed = study.calibration.distribution != Distribution::Spikes
                    && study.stability == studies[0].stability;
                studies[..=index].rotate_right(usize::from(may_be_timed));
                break;
            }
        }
        if !everywhere.is_empty() && has_distributions(&kernel.args) {
            let case = self.make(sizes, Distribution::Units)?;
            if let Some(study) =
                unless_fault(self.study(&case))?.filter(|it| it.stability == Stability::Stable)
                && self.passing_guesses(&mut checker, &study, timed, sizes)?.is_empty()
            {
                studies.insert(0, study);
                everywhere.clear();
            }
        }
        let mut found: Vec<_> = everywhere.into_iter().map(Guess::weakness).collect();
        found.dedup();
        let is_calibrated = kernel.checker.is_none() && kernel.tolerance.is_none();
        found.extend((studies[0].is_chaotic && is_calibrated).then_some(Weakness::Chaotic));
        found.extend(
            studies[0].outputs.iter().any(is_mostly_nonfinite).then_some(Weakness::Nonfinite),
        );
        Ok(found)
    }

    fn passing_guesses(
        &mut self,
        checker: &mut Checker,
        study: &Study,
        timed: &SizeSpace,
        sizes: &Bindings,
    ) -> Result<Vec<Guess>> {
        let (kernel, noise) = (&self.context.task, &study.calibration.noise);
        let (mut passing, mut is_tried) = (Guess::all(kernel), false);
        // Where only sizes vary, another input is one of another size. Else `evidence` tells.
        let is_fixed = self.inputs.variation == Variation::Fixed;
        let mut has_other_input = !is_fixed;
        for _ in 0..MOST_DRAWS {
            let drawn = if is_fixed { self.context.draw_sizes(timed)? } else { sizes.clone() };
            let made = self.inputs.make(&drawn, study.calibration.distribution);
            let answered = made.and_then(|case| Ok((self.call_baseline(&case)?, case)));
            let Some((answer, case)) = unless_fault(answered)? else { continue };
            let (expected, mut still) = (&answer.contents.outputs, Vec::new());
            for guess in passing {
                let Some(outputs) = guess.answer(kernel, &case, &study.outputs) else { continue };
                let passes = match study.stability {
                    Stability::Stable => checker.accepts_at_once(&case, expected, &outputs, noise),
                    _ => checker.objection(&case, expected, &outputs, noise).map(|it| it.is_none()),
                };
                still.extend((or_reason(passes)? == Ok(true)).then_some(guess));
            }
            (passing, is_tried) = (still, true);
            has_other_input |= drawn != *sizes;
            if passing.is_empty() {
                break;
            }
        }
        passing.retain(|it| {
            is_tried && (has_other_input || !matches!(it, Guess::Stale | Guess::Constant))
        });
        Ok(passing)
    }
}

/// A few infinities can be part of an answer, as for a node that no path reaches.
fn is_mostly_nonfinite(output: &Value) -> bool {
    let nonfinite = || output.floats().filter(|number| !number.is_finite());
    !output.is_finite() && 2 * nonfinite().count() > output.number_count()
}
