//! Decides which calls a candidate meets, and makes their inputs.

use std::rc::Rc;
use std::time::Duration;

use fairlap_engine::{Key, Result, RoundInputs, RoundPlan, Stopwatch};
use fairlap_task::{Bindings, Expr, Role, Values};
use fairlap_verdict::{Residency, Rules};
use itertools::Itertools;

use super::candidate::workspace_bytes;
use super::context::{Context, DrawSizes, sizes_from};
use super::inputs::{Inputs, Peak, Variation, arrays_with_nan, has_distributions, sprinkle_nans};
use super::prepare::{Prepared, cheap_sizes};
use super::sizes::{declared_bytes, spread_sizes};
use super::sweep::Sweep;
use crate::arrays::{Case, Distribution, Layout};

const RUNS_AT_EACH_SIZE: usize = 4;
/// Large values overflow a faulty formula mostly where they are few and far apart. So the first sizes get
/// this many more draws of them, if they have at most this many bytes.
const OVERFLOW_DRAWS: (usize, usize) = (16, 2048);
const OVERFLOW_SIZES: usize = 3;
const GUESSES_AT_EACH_SIZE: usize = 2;
/// An initializer may never end at a size that it was not written for.
const TIME_TO_MAKE_A_GUESS: Duration = Duration::from_secs(3);
const TRIES_FOR_ANOTHER_SIZE: usize = 8;
/// A task with one distribution makes up for the others in draws, unless its calls take longer than this.
const MORE_DRAWS: (usize, Duration) = (10, Duration::from_millis(100));

pub(crate) struct InputPlan<'a> {
    context: &'a Context<'a>,
    prepared: &'a Prepared,
    workspace: Option<&'a Expr>,
    pub(crate) inputs: Inputs<'a>,
    small_sizes: Vec<Bindings>,
    pub(crate) sweep: Sweep,
    /// Shared by the checks at the timed size.
    checked_sizes: Bindings,
    /// Kept where the task gives a verdict only one input to time.
    one_input: Option<Rc<Case>>,
    /// A second such input, to warm up on.
    one_warm_up: Option<Rc<Case>>,
    /// For the sizes of all timed rounds.
    spread: Key,
}

pub(crate) struct PlannedCheck {
    pub(crate) size: CheckedSize,
    pub(crate) distribution: Distribution,
    change: Option<Change>,
    /// It is dropped, not drawn again, where the task's own code refuses its input.
    pub(crate) is_spare: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum CheckedSize {
    Small(usize),
    Swept(usize),
    /// That of one of the task's stored cases.
    Stored(usize),
    Timed,
}

/// What is done to the drawn values.
#[derive(Clone, Copy)]
enum Change {
    Peak(Peak),
    /// In the argument at this place.
    Nans(usize),
}

impl PlannedCheck {
    fn new(size: CheckedSize, distribution: Distribution) -> Self {
        Self { size, distribution, change: None, is_spare: false }
    }
}

/// A case with its place in the arena.
pub(crate) struct Call {
    pub(crate) case: Rc<Case>,
    pub(crate) layout: Layout,
    pub(crate) is_timed_size: bool,
}

impl<'a> InputPlan<'a> {
    pub(crate) fn new(
        context: &'a Context,
        prepared: &'a Prepared,
        workspace: Option<&'a Expr>,
    ) -> Result<Self> {
        let small_sizes = prepared.small_sizes(context)?;
        let checked_sizes = context.draw_sizes(&prepared.timed)?;
        let is_strict = context.options.rules == Rules::Strict;
        let mut boundaries =
            if is_strict { prepared.boundaries(&context.task) } else { Vec::new() };
        // Where values are fixed, that would be the same input again.
        boundaries.retain(|it| it.sizes != checked_sizes && !small_sizes.contains(&it.sizes));
        Ok(Self {
            context,
            prepared,
            workspace,
            inputs: Inputs::new(context, prepared.variation),
            small_sizes,
            sweep: Sweep::new(boundaries),
            checked_sizes,
            one_input: None,
            one_warm_up: None,
            spread: context.seeds.fork(),
        })
    }

    /// Small sizes come first, for the smallest counterexample.
    pub(crate) fn checks(&self) -> Vec<PlannedCheck> {
        let mut distributions: Vec<_> = self.prepared.all_distributions().collect();
        let timed_distribution = distributions[0];
        distributions.retain(|&it| it != Distribution::Spikes);
        // Only at small sizes, since runs make many honest algorithms quadratic.
        let has_runs = self.context.task.args.iter().any(|arg| {
            let is_drawn =
                arg.role != Role::Out && matches!(arg.values, Values::Any | Values::Range(..));
            is_drawn && arg.shape.is_some() && arg.dtype.float_part().is_none()
        });
        distributions
            .extend([Distribution::Runs; RUNS_AT_EACH_SIZE].into_iter().filter(|_| has_runs));
        // Two calls in a row at one size show an answer that is replayed by shape.
        let is_alone = distributions.len() == 1 && self.prepared.variation != Variation::Fixed;
        distributions.extend(is_alone.then_some(timed_distribution));
        let draws_more =
            is_alone && !self.prepared.one_input && self.prepared.baseline_time < MORE_DRAWS.1;
        let small_count =
            if self.context.options.rules == Rules::Strict { self.small_sizes.len() } else { 0 };
        let mut spares = Vec::new();
        spares.extend([timed_distribution; MORE_DRAWS.0].into_iter().filter(|_| draws_more));
        spares.extend(self.prepared.guesses.repeat(GUESSES_AT_EACH_SIZE));
        let cheap = cheap_sizes(&self.context.task.args, &self.small_sizes);
        let small = (0..small_count).flat_map(|size| {
            let check = move |&distribution: &Distribution| {
                PlannedCheck::new(CheckedSize::Small(size), distribution)
            };
            let spares = if cheap.contains(&size) { &spares[..] } else { &[] };
            let spares = spares.iter().map(move |it| PlannedCheck { is_spare: true, ..check(it) });
            distributions.iter().map(check).chain(spares)
        });
        let mut timed = vec![timed_distribution];
        if !self.prepared.one_input {
            // These are checked at the timed size, but not timed.
            let others = self.prepared.all_distributions().skip(1);
            let has_decoys = !self.context.options.check_only;
            timed.extend(others.take(if has_decoys { 1 } else { usize::MAX }));
            timed.resize(timed.len().max(2), timed_distribution);
        }
        let kernel = &self.context.task;
        let has_peaks =
            small_count > 0 && kernel.initializer.is_none() && has_distributions(&kernel.args);
        let peaks = Peak::all().filter(|_| has_peaks).map(|peak| PlannedCheck {
            change: Some(Change::Peak(peak)),
            ..PlannedCheck::new(CheckedSize::Small(small_count / 2), timed_distribution)
        });
        let with_nans = |argument| {
            (0..small_count).map(move |size| PlannedCheck {
                change: Some(Change::Nans(argument)),
                is_spare: true,
                ..PlannedCheck::new(CheckedSize::Small(size), Distribution::Nans)
            })
        };
        let nans = arrays_with_nan(kernel).into_iter().flat_map(with_nans);
        let at_the_end = match self.prepared.is_search {
            true => Peak::LAST.map(|peak| Some(Change::Peak(peak))).to_vec(),
            false => vec![None],
        };
        let swept = (0..self.sweep.len()).cartesian_product(at_the_end).map(|(index, change)| {
            PlannedCheck {
                is_spare: true,
                change,
                ..PlannedCheck::new(CheckedSize::Swept(index), timed_distribution)
            }
        });
        let timed = timed.into_iter().map(|it| PlannedCheck::new(CheckedSize::Timed, it));
        let is_minute = |sizes: &Bindings| declared_bytes(&kernel.args, sizes) <= OVERFLOW_DRAWS.1;
        let minute =
            self.small_sizes[..small_count].iter().positions(is_minute).take(OVERFLOW_SIZES);
        let has_large = has_peaks && distributions.contains(&Distribution::Large);
        let overflows =
            minute.filter(|_| has_large).cartesian_product(0..OVERFLOW_DRAWS.0).map(|(size, _)| {
                PlannedCheck {
                    is_spare: true,
                    ..PlannedCheck::new(CheckedSize::Small(size), Distribution::Large)
                }
            });
        let stored = (0..kernel.cases.len())
            .map(|index| PlannedCheck::new(CheckedSize::Stored(index), Distribution::Stored));
        small
            .chain(overflows)
            .chain(peaks)
            .chain(nans)
            .chain(stored)
            .chain(swept)
            .chain(timed)
            .collect()
    }

    /// `None` where the check is passed over.
    pub(crate) fn check_call(&mut self, check: &PlannedCheck) -> Result<Option<Call>> {
        let layout = self.context.seeds.fork();
        let mut case = match check.size {
            CheckedSize::Timed if self.prepared.one_input => {
                let case = self.repeated_case(&self.checked_sizes.clone())?;
                return self.place(case, true, layout).map(Some);
            }
            CheckedSize::Timed => self.inputs.make(&self.checked_sizes, check.distribution)?,
            CheckedSize::Small(index) => {
                self.inputs.make_general(&self.small_sizes[index], check.distribution)?
            }
            CheckedSize::Stored(index) => {
                let path = &self.context.task.cases[index];
                let read = self.inputs.read_case(path, &self.checked_sizes);
                read.map_err(|stop| stop.blame(&format!("reading {}", path.display())))?
            }
            CheckedSize::Swept(index) => {
                let Some(sizes) = self.sweep.open(index) else { return Ok(None) };
                let started = Stopwatch::start();
                let made = self.inputs.make_within(sizes, check.distribution, TIME_TO_MAKE_A_GUESS);
                if self.context.task.initializer.is_some() {
                    self.sweep.spend(started.elapsed());
                }
                made?
            }
        };
        match check.change {
            Some(Change::Peak(peak)) => peak.apply(&mut case, &self.context.task),
            Some(Change::Nans(argument)) => {
                sprinkle_nans(&mut case.values[argument], &mut self.context.seeds.rng())
            }
            None => {}
        }
        self.place(case.into(), check.size == CheckedSize::Timed, layout).map(Some)
    }

    /// The calls of one round share their sizes and their place in the arena, as those of a
    /// program that has run for a while would.
    pub(crate) fn round(&mut self, plan: RoundPlan) -> Result<RoundInputs<Call>> {
        let (context, prepared) = (self.context, self.prepared);
        let distribution = prepared.distributions[plan.distribution].distribution;
        let spread = |turn| spread_sizes(&prepared.timed, &context.task.sizes, self.spread, turn);
        let sizes = match plan.turn.and_then(spread) {
            _ if prepared.one_input => self.checked_sizes.clone(),
            Some(sizes) => sizes,
            None => sizes_from(context, &prepared.timed, &mut plan.form.rng(1))?,
        };
        let layout = plan.form;
        let mut inputs = RoundInputs { warm_ups: Vec::new(), timed: Vec::new() };
        for _ in 0..plan.windows {
            let case = match self.has_one_input() && plan.distribution == 0 {
                true => self.repeated_case(&sizes)?,
                false => self.inputs.make(&sizes, distribution)?.into(),
            };
            inputs.timed.push(self.place(case, true, layout)?);
        }
        let timed = &inputs.timed[0].case;
        for _ in 0..plan.warm_ups {
            let Some(case) = self.warm_up(timed)? else { break };
            let is_timed_size =
                !self.small_sizes.contains(&case.sizes) || case.sizes == timed.sizes;
            inputs.warm_ups.push(self.place(case, is_timed_size, layout)?);
        }
        Ok(inputs)
    }

    /// Another input, as close in size to the timed one as the task has.
    fn warm_up(&mut self, timed: &Case) -> Result<Option<Rc<Case>>> {
        if self.one_warm_up.is_some() {
            return Ok(self.one_warm_up.clone());
        }
        let (context, prepared) = (self.context, self.prepared);
        let same = (prepared.variation != Variation::Fixed).then(|| timed.sizes.clone());
        let draws = (0..TRIES_FOR_ANOTHER_SIZE).map(|_| context.draw_sizes(&prepared.timed));
        let near = draws.flatten().find(|sizes| *sizes != timed.sizes);
        for sizes in [same, near, self.small_warm_up()].into_iter().flatten() {
            let case = Rc::new(self.inputs.make(&sizes, prepared.timed_distribution())?);
            if !case.has_inputs_of(timed, &context.task) {
                self.one_warm_up = prepared.one_input.then(|| Rc::clone(&case));
                return Ok(Some(case));
            }
        }
        Ok(None)
    }

    pub(crate) fn has_one_input(&self) -> bool {
        self.prepared.one_input || self.public_seed().is_some()
    }

    /// After the task's own code has refused an input.
    pub(crate) fn draw_again(&mut self) -> Result<()> {
        (self.one_input, self.one_warm_up) = (None, None);
        self.checked_sizes = self.context.draw_sizes(&self.prepared.timed)?;
        Ok(())
    }

    /// The largest small size in the timed configuration.
    fn small_warm_up(&self) -> Option<Bindings> {
        let timed_configuration = &self.context.task.sizes.configurations[0];
        let is_alike = |sizes: &&Bindings| {
            timed_configuration.keys().all(|name| sizes.get(name) == self.checked_sizes.get(name))
        };
        self.small_sizes.iter().rfind(is_alike).cloned()
    }

    fn public_seed(&self) -> Option<u64> {
        self.context.task.published.seed.filter(|_| self.context.options.rules == Rules::Published)
    }

    /// The verdict's one input. No worker meets it twice, and none can tell the next about it.
    fn repeated_case(&mut self, sizes: &Bindings) -> Result<Rc<Case>> {
        let distribution = self.prepared.timed_distribution();
        let case = match (&self.one_input, self.public_seed()) {
            (Some(case), _) => Rc::clone(case),
            (None, Some(seed)) => self.inputs.make_from_seed(sizes, distribution, seed)?.into(),
            (None, None) => self.inputs.make(sizes, distribution)?.into(),
        };
        self.one_input = Some(Rc::clone(&case));
        Ok(case)
    }

    /// Cases of the same shapes get the same layout from the same key.
    pub(crate) fn place(&self, case: Rc<Case>, is_timed_size: bool, key: Key) -> Result<Call> {
        let workspace =
            self.workspace.map_or(Ok(0), |bytes| workspace_bytes(self.context, bytes, &case))?;
        let is_resident = self.context.options.residency == Some(Residency::Device);
        let draw = if is_resident { Layout::draw_for_device } else { Layout::draw };
        let layout = draw(&case, workspace, &mut key.rng(0));
        Ok(Call { case, layout, is_timed_size })
    }
}
