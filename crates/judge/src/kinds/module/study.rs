//! What is learnt about a problem once, and cached: which inputs it takes, and how its outputs behave.

use std::ops::Range;
use std::time::Duration;

use fairlap_engine::{PUBLIC_SEED, Result, Stop, unless_fault};
use fairlap_verdict::{Flag, Rules, Weakness};
use serde::{Deserialize, Serialize};

use super::constants::Constant;
use super::context::{Context, cache_key};
use super::fit::Fit;
use super::inputs::{Distribution, Inputs, Source};
use super::other_shapes::OtherShapes;
use super::reference::{NAME, Reference};
use super::tensor::{Element, Tensor};
use super::tolerance::{self, Bound, TERMS, Terms, Traits};
use super::worker::{Answer, Setup};

/// Where most outputs are below this, products may have underflowed.
const FAINT: f64 = 1e-30;
/// Two answers can agree by chance, so a problem is called weak only after this many draws.
const TRIVIAL_TRIES: usize = 3;

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Study {
    /// The first is timed.
    pub(super) distributions: Vec<Calibrated>,
    /// For each output.
    pub(super) traits: Vec<Traits>,
    pub(super) constants: Vec<Constant>,
    pub(super) has_weights: bool,
    /// Whether one call's outputs depend on the calls before it.
    pub(super) keeps_state: bool,
    /// Whether it draws random numbers, even without dropout.
    pub(super) is_random: bool,
    pub(super) has_fixed_inputs: bool,
    /// Whether the reference takes its fixed inputs shifted, so that a worker can meet others.
    pub(super) takes_shifted_inputs: bool,
    /// The inputs that the reference itself writes to. Under strict rules, they are further outputs.
    pub(super) updated_inputs: Vec<usize>,
    pub(super) other_shapes: OtherShapes,
    pub(super) input_room: usize,
    pub(super) output_bytes: usize,
    pub(super) call_time: Duration,
    pub(super) load_time: Duration,
    pub(super) flags: Vec<Flag>,
    pub(super) weaknesses: Vec<Weakness>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Calibrated {
    pub(super) distribution: Distribution,
    /// For each output.
    noise: Vec<f64>,
}

/// One distribution's trial. It keeps no tensor, since one can take a tenth of the memory.
struct Sample {
    calibrated: Calibrated,
    is_finite: bool,
    /// Whether most numbers of some output are tiny, and whether most are not finite.
    is_faint: bool,
    lacks_numbers: bool,
    is_loose: bool,
}

struct Preparer<'a> {
    context: &'a Context<'a>,
    reference: Reference<'a>,
    study: Study,
}

impl Study {
    pub(super) fn find(context: &Context, fit: &Fit) -> Result<Self> {
        let key = (fit, context.task.precision, context.options.rules, context.cores);
        let key = (key, context.options.other_shapes);
        context.prepared("pytorch-studies", &cache_key(context, key), |context| {
            context.stage("preparing the problem");
            Preparer::study(context, fit).map_err(|stop| stop.blame(NAME))
        })
    }

    /// A bound that needs no further call, for one output.
    pub(super) fn bound(
        &self,
        context: &Context,
        source: Source,
        output: usize,
        expected: &Tensor,
    ) -> Bound {
        self.terms(context, source, output, expected.form.dtype).bound(expected)
    }

    pub(super) fn terms(
        &self,
        context: &Context,
        source: Source,
        output: usize,
        dtype: Element,
    ) -> Terms {
        let calibrated =
            self.distributions.iter().find(|it| source == Source::Secret(it.distribution));
        let noise = calibrated.and_then(|it| it.noise.get(output).copied());
        self.plain_terms(context, output, dtype).with_noise(noise.unwrap_or(0.0))
    }

    /// Their places among this many outputs. Only the updated inputs follow them.
    pub(super) fn gradients_among(&self, inputs: &Inputs, outputs: usize) -> Range<usize> {
        let end = outputs.saturating_sub(self.updated_inputs.len());
        end.saturating_sub(inputs.gradients.len())..end
    }

    fn plain_terms(&self, context: &Context, output: usize, dtype: Element) -> Terms {
        let unknown = Traits { typical: 1.0, terms: TERMS.1 };
        let traits = self.traits.get(output).copied().unwrap_or(unknown);
        Terms::new(dtype, traits, context.task.precision)
    }
}

impl<'a> Preparer<'a> {
    fn study(context: &'a Context, fit: &Fit) -> Result<Study> {
        let is_strict = context.options.rules == Rules::Strict;
        let setup = fit.setup(context.task.module, PUBLIC_SEED);
        let setup = Setup { varied: setup.varied.clone().filter(|_| !is_strict), ..setup };
        let mut reference = Reference::start(context, setup.clone(), 0)?;
        let inputs = reference.draw(Source::Secret(Distribution::OWN))?;
        let mut first = reference.watched_call(&inputs)?;
        if is_strict && !first.changed_inputs.is_empty() {
            let setup = Setup { updated: first.changed_inputs, ..setup };
            reference = Reference::start(context, setup.clone(), inputs.room())?;
            first = Answer { changed_inputs: setup.updated, ..reference.call(&inputs)? };
        }
        let second = reference.call(&inputs)?;
        let has_fixed_inputs =
            inputs.has_values_of(&reference.draw(Source::Secret(Distribution::OWN))?);
        let traits = |it| Traits { typical: tolerance::typical(it).unwrap_or(1.0), terms: TERMS.1 };
        let study = Study {
            distributions: Vec::new(),
            traits: first.outputs.iter().map(traits).collect(),
            constants: reference.loaded.constants.clone(),
            has_weights: reference.loaded.has_weights,
            keeps_state: false,
            is_random: first.is_random,
            has_fixed_inputs,
            takes_shifted_inputs: false,
            updated_inputs: if is_strict { first.changed_inputs.clone() } else { Vec::new() },
            other_shapes: OtherShapes::default(),
            input_room: inputs.room(),
            output_bytes: first.outputs.iter().map(|it| it.bytes.len()).sum(),
            call_time: first.time.min(second.time),
            load_time: reference.load_time,
            flags: Vec::new(),
            weaknesses: Vec::new(),
        };
        let mut preparer = Self { context, reference, study };
        if first.outputs.is_empty() {
            return Err(Stop::JudgeError(format!("{NAME} returns no tensor, and updates none")));
        }
        let has_changed = preparer.tells_apart(inputs.source, &first.outputs, &second.outputs);
        drop(second);
        if has_changed {
            preparer.reference.reset()?;
            let again = preparer.reference.call(&inputs)?;
            if preparer.tells_apart(inputs.source, &first.outputs, &again.outputs) {
                return Err(Stop::JudgeError(format!("{NAME} gives two answers to one input")));
            }
            preparer.study.keeps_state = true;
        }
        let is_finite = first.outputs.iter().all(Tensor::is_finite);
        drop(first);
        if is_strict {
            preparer.count_terms(&inputs)?;
            let varies_constants = inputs.has_constant_tensor();
            let fixed = has_fixed_inputs.then_some(inputs);
            preparer.choose_distributions(varies_constants)?;
            if let Some(fixed) = fixed {
                preparer.study.takes_shifted_inputs = preparer.takes_shifted(&fixed)?;
            }
        } else if !is_finite {
            preparer.study.flags.push(Flag::NonfiniteReference);
        }
        let Self { mut reference, mut study, .. } = preparer;
        if context.options.other_shapes {
            study.other_shapes = OtherShapes::find(&mut reference, &fit.values, study.keeps_state)?;
            study.input_room = study.input_room.max(study.other_shapes.room);
        }
        Ok(study)
    }

    fn outputs_for(&mut self, inputs: &Inputs) -> Result<Vec<Tensor>> {
        if self.study.keeps_state {
            self.reference.reset()?;
        }
        Ok(self.reference.call(inputs)?.outputs)
    }

    fn takes_shifted(&mut self, fixed: &Inputs) -> Result<bool> {
        let shifted = self.reference.draw(Source::Shifted(Distribution::OWN))?;
        let outputs = unless_fault(self.outputs_for(&shifted))?;
        Ok(!shifted.has_values_of(fixed)
            && outputs.is_some_and(|all| all.iter().all(Tensor::is_finite)))
    }

    fn tells_apart(&self, source: Source, expected: &[Tensor], other: &[Tensor]) -> bool {
        let differs = |(output, (expected, other)): (usize, (&Tensor, &Tensor))| {
            let bound = self.study.bound(self.context, source, output, expected);
            expected.len() != other.len() || bound.mismatch(expected, other, None).is_some()
        };
        expected.iter().zip(other).enumerate().any(differs)
    }

    /// A NaN reaches just the outputs that depend on it, and so shows how long their sums are.
    fn count_terms(&mut self, inputs: &Inputs) -> Result<()> {
        let is_float = |it: &&Tensor| it.form.dtype.epsilon().is_some() && it.len() > 0;
        let Some(longest) = inputs.tensors.iter().filter(is_float).map(Tensor::len).max() else {
            return Ok(());
        };
        let mut terms = vec![0.0; self.study.traits.len()];
        // The first number starts every scan, and one further in is reached by every window.
        for share in [0.0, 0.618] {
            let mut marked = inputs.clone();
            for tensor in marked.tensors.iter_mut().filter(|it| is_float(&&**it)) {
                tensor.set_nan((share * tensor.len() as f64) as usize);
            }
            let outputs = unless_fault(self.outputs_for(&marked))?.unwrap_or_default();
            for (terms, output) in terms.iter_mut().zip(&outputs) {
                let reached = output.count(f64::is_nan) as f64 / output.len().max(1) as f64;
                *terms = f64::max(*terms, reached * longest as f64);
            }
        }
        for (traits, terms) in self.study.traits.iter_mut().zip(terms).filter(|it| it.1 > 0.0) {
            traits.terms = terms;
        }
        self.reference.reset()
    }

    fn sample(&mut self, distribution: Distribution) -> Result<Sample> {
        let inputs = self.reference.draw(Source::Secret(distribution))?;
        let outputs = self.outputs_for(&inputs)?;
        let is_finite = outputs.iter().all(Tensor::is_finite);
        let responses = self.reference.respond(&inputs, self.study.keeps_state, false)?;
        let (mut noise, mut is_loose) = (Vec::new(), false);
        let gradients = self.study.gradients_among(&inputs, outputs.len());
        for (index, (output, response)) in outputs.iter().zip(&responses).enumerate() {
            let bound =
                self.study.plain_terms(self.context, index, output.form.dtype).bound(output);
            let is_float = output.form.dtype.epsilon().is_some();
            let is_random = self.study.is_random;
            noise.push(if is_float { bound.noise(output, response, is_random) } else { 0.0 });
            is_loose |= match is_float {
                // That of a bias before a norm is nothing but rounding, on every input.
                true if gradients.contains(&index) => false,
                true => bound.with_noise(noise[index]).is_loose(),
                false => is_random && response.count(|moved| moved != 0.0) > 0,
            };
        }
        let is_mostly =
            |holds: fn(f64) -> bool| outputs.iter().any(|it| 2 * it.count(holds) > it.len());
        Ok(Sample {
            calibrated: Calibrated { distribution, noise },
            is_finite,
            is_faint: is_mostly(|number| number.abs() < FAINT),
            lacks_numbers: !is_finite && is_mostly(|number| !number.is_finite()),
            is_loose,
        })
    }

    /// `None` where the reference refuses the distribution, overflows on it, or is chaotic.
    fn admit(&mut self, distribution: Distribution) -> Result<Option<Sample>> {
        let sample =
            unless_fault(self.sample(distribution))?.filter(|it| it.is_finite && !it.is_loose);
        let plain = distribution.varying_constants(false);
        let has_other_way = sample.is_none() && ![distribution, Distribution::OWN].contains(&plain);
        if has_other_way { self.admit(plain) } else { Ok(sample) }
    }

    fn choose_distributions(&mut self, varies_constants: bool) -> Result<()> {
        let varied = |distribution: Distribution| distribution.varying_constants(varies_constants);
        let own = self.sample(Distribution::OWN)?;
        let unstable =
            if self.study.is_random { Flag::RandomReference } else { Flag::UnstableReference };
        let signed = self.admit(varied(Distribution::SIGNED))?;
        let ordinary = signed.as_ref().map_or(Distribution::OWN, |it| it.calibrated.distribution);
        let (is_finite, is_loose) = (own.is_finite, own.is_loose);
        let unit = own.is_faint.then_some(Distribution::UNIT);
        let mut samples: Vec<_> = signed.into_iter().chain([own]).collect();
        let others = ordinary.extremes().into_iter().chain([Distribution::NEGATIVE]).chain(unit);
        for distribution in varies_constants.then_some(Distribution::OWN).into_iter().chain(others)
        {
            samples.extend(self.admit(varied(distribution))?);
        }
        if samples.len() == 1 {
            self.study.flags.extend((!is_finite).then_some(Flag::NonfiniteReference));
            self.study.flags.extend(is_loose.then_some(unstable));
        }
        self.study.distributions = samples.iter().map(|it| it.calibrated.clone()).collect();

        // On the timed distribution, no answer that takes no work may pass.
        let mut everywhere = Weakness::TRIVIAL.to_vec();
        let tries = TRIVIAL_TRIES * samples.len();
        for (index, sample) in samples.iter().enumerate().cycle().take(tries) {
            let passing = self.trivial_answers(sample)?;
            if passing.is_empty() {
                self.study.distributions.swap(0, index);
                everywhere.clear();
                break;
            }
            everywhere.retain(|it| passing.contains(it));
        }
        if self.study.flags.is_empty() && everywhere.contains(&Weakness::Stale) {
            self.study.flags.push(Flag::ConstantReference);
        }
        let has_no_numbers = samples.iter().all(|sample| sample.lacks_numbers);
        everywhere.extend(has_no_numbers.then_some(Weakness::Nonfinite));
        everywhere
            .extend(self.study.flags.contains(&Flag::RandomReference).then_some(Weakness::Random));
        self.study.weaknesses = everywhere;
        Ok(())
    }

    /// Those that pass on a new input of the sample's distribution.
    fn trivial_answers(&mut self, sample: &Sample) -> Result<Vec<Weakness>> {
        let source = Source::Secret(sample.calibrated.distribution);
        let mut answered = || {
            let inputs = self.reference.draw(source)?;
            Result::Ok(unless_fault(self.outputs_for(&inputs))?.map(|outputs| (inputs, outputs)))
        };
        let earlier = answered()?.map(|(_, outputs)| outputs);
        let Some((mut earlier, (inputs, expected))) = earlier.zip(answered()?) else {
            return Ok(Weakness::TRIVIAL.into());
        };
        let passes = |answer: &[Tensor]| !self.tells_apart(source, &expected, answer);
        // With fixed inputs any stored answer passes, which the verdict's evidence says.
        let is_fresh = !self.study.has_fixed_inputs;
        let is_stale = is_fresh && passes(&earlier);
        // Each answer takes the place of the one before.
        for tensor in &mut earlier {
            let (width, middle) = (tensor.width(), tensor.len() / 2 * tensor.width());
            let value = tensor.bytes.get(middle..middle + width).unwrap_or_default().to_vec();
            tensor.bytes.chunks_exact_mut(width).for_each(|number| number.copy_from_slice(&value));
        }
        let is_constant = is_fresh && passes(&earlier);
        earlier.iter_mut().for_each(|tensor| tensor.bytes.fill(0));
        let is_zeros = passes(&earlier);
        drop(earlier);
        let form = |it: &Tensor| (it.form.dtype, it.form.shape.clone());
        let fits = |input: &Tensor| expected.iter().all(|it| form(it) == form(input));
        let mut copies =
            inputs.tensors.into_iter().filter(fits).filter_map(Tensor::in_row_major_order);
        let is_input = copies.any(|input| passes(&vec![input; expected.len()]));
        let found = [
            (Weakness::Zeros, is_zeros),
            (Weakness::Constant, is_constant),
            (Weakness::Stale, is_stale),
            (Weakness::Input, is_input),
        ];
        Ok(found.into_iter().filter_map(|(weakness, passes)| passes.then_some(weakness)).collect())
    }
}
