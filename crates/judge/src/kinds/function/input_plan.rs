//! Decides which calls a candidate meets, and makes their inputs.

use std::rc::Rc;
use std::time::Duration;

use fairlap_engine::Result;
use fairlap_task::{Bindings, Expr, Role, Values};
use fairlap_verdict::{Residency, Rules};
use rand::seq::IndexedRandom;

use super::candidate::workspace_bytes;
use super::context::{Context, DrawSizes};
use super::inputs::{Inputs, Peak, Variation, has_distributions};
use super::prepare::{Prepared, cheap_sizes};
use crate::arrays::{Case, Distribution, Layout};

const RUNS_AT_EACH_SIZE: usize = 4;
const TIES_AT_EACH_SIZE: usize = 2;
/// A task with one distribution makes up for the others in draws, unless its calls take longer than this.
const MORE_DRAWS: (usize, Duration) = (10, Duration::from_millis(100));

pub(crate) struct InputPlan<'a> {
    context: &'a Context<'a>,
    prepared: &'a Prepared,
    workspace: Option<&'a Expr>,
    inputs: Inputs<'a>,
    small_sizes: Vec<Bindings>,
    /// Shared by the checks at the timed size.
    checked_sizes: Bindings,
    /// Kept where the task gives a verdict only one input to time.
    one_input: Option<Rc<Case>>,
    /// A second such input, where there is no small one to warm up on.
    one_warm_up: Option<Rc<Case>>,
}

pub(crate) struct PlannedCheck {
    /// `None` is the timed size.
    pub(crate) small_size: Option<usize>,
    pub(crate) distribution: Distribution,
    peak: Option<Peak>,
    /// It is dropped, not drawn again, where the task's own code refuses its input.
    pub(crate) is_spare: bool,
}

impl PlannedCheck {
    fn new(small_size: Option<usize>, distribution: Distribution) -> Self {
        Self { small_size, distribution, peak: None, is_spare: false }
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
        Ok(Self {
            context,
            prepared,
            workspace,
            inputs: Inputs::new(context, prepared.variation),
            small_sizes: prepared.small_sizes(context)?,
            checked_sizes: context.draw_sizes(&prepared.timed)?,
            one_input: None,
            one_warm_up: None,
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
        if self.prepared.takes_ties {
            spares.extend([Distribution::Ties; TIES_AT_EACH_SIZE]);
        }
        let cheap = cheap_sizes(&self.context.task.args, &self.small_sizes);
        let small = (0..small_count).flat_map(|size| {
            let check =
                move |&distribution: &Distribution| PlannedCheck::new(Some(size), distribution);
            let spares = if cheap.contains(&size) { &spares[..] } else { &[] };
            let spares = spares.iter().map(move |it| PlannedCheck { is_spare: true, ..check(it) });
            distributions.iter().map(check).chain(spares)
        });
        let mut timed = vec![timed_distribution];
        if !self.prepared.one_input {
            // These are checked at the timed size, but not timed.
            let others: Vec<_> = self.prepared.all_distributions().skip(1).collect();
            let has_decoys = !self.context.options.check_only;
            let is_repeated = has_decoys || others.is_empty();
            timed.extend(if is_repeated { vec![timed_distribution] } else { others });
        }
        let kernel = &self.context.task;
        let has_peaks =
            small_count > 0 && kernel.initializer.is_none() && has_distributions(&kernel.args);
        let peaks = Peak::all().filter(|_| has_peaks).map(|peak| PlannedCheck {
            peak: Some(peak),
            ..PlannedCheck::new(Some(small_count / 2), timed_distribution)
        });
        let timed = timed.into_iter().map(|distribution| PlannedCheck::new(None, distribution));
        small.chain(peaks).chain(timed).collect()
    }

    pub(crate) fn check_call(&mut self, check: &PlannedCheck) -> Result<Call> {
        let small = check.small_size.map(|index| &self.small_sizes[index]);
        let sizes = small.unwrap_or(&self.checked_sizes).clone();
        match check.small_size {
            None if self.prepared.one_input => self.repeated_call(&sizes),
            size => {
                let mut case = self.inputs.make(&sizes, check.distribution)?;
                check.peak.into_iter().for_each(|it| it.apply(&mut case, &self.context.task));
                self.place(case.into(), size.is_none())
            }
        }
    }

    /// The calls of one round, which share their sizes.
    pub(crate) fn timed(
        &mut self,
        distribution: Distribution,
        windows: usize,
    ) -> Result<Vec<Call>> {
        let sizes = self.context.draw_sizes(&self.prepared.timed)?;
        if self.has_one_input() && distribution == self.prepared.timed_distribution() {
            return Ok(vec![self.repeated_call(&sizes)?]);
        }
        (0..windows).map(|_| self.new_call(&sizes, distribution, true)).collect()
    }

    /// A first call at a size may compile, import or connect, so some warm up at the timed size.
    pub(crate) fn warm_up(&mut self, is_at_timed_size: bool) -> Result<Option<Call>> {
        let prepared = self.prepared;
        match self.small_warm_up().filter(|_| !is_at_timed_size || prepared.one_input) {
            Some(sizes) => self.new_call(&sizes, prepared.timed_distribution(), false).map(Some),
            None if prepared.variation == Variation::Fixed => Ok(None),
            None => self.full_warm_up().map(Some),
        }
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

    fn full_warm_up(&mut self) -> Result<Call> {
        let sizes = self.context.draw_sizes(&self.prepared.timed)?;
        let case = match self.one_warm_up.take() {
            Some(case) => case,
            None => self.inputs.make(&sizes, self.prepared.timed_distribution())?.into(),
        };
        self.one_warm_up = self.prepared.one_input.then(|| Rc::clone(&case));
        self.place(case, true)
    }

    /// One of the middling small sizes, in the timed configuration.
    fn small_warm_up(&self) -> Option<Bindings> {
        let timed_configuration = &self.context.task.sizes.configurations[0];
        let is_alike = |sizes: &&Bindings| {
            timed_configuration.keys().all(|name| sizes.get(name) == self.checked_sizes.get(name))
        };
        let choices: Vec<_> = self.small_sizes.iter().filter(is_alike).collect();
        choices[choices.len() / 2..(3 * choices.len()).div_ceil(4)]
            .choose(&mut self.context.seeds.rng())
            .map(|&it| it.clone())
    }

    fn public_seed(&self) -> Option<u64> {
        self.context.task.published.seed.filter(|_| self.context.options.rules == Rules::Published)
    }

    /// The verdict's one input. No worker meets it twice, and none can tell the next about it.
    fn repeated_call(&mut self, sizes: &Bindings) -> Result<Call> {
        let distribution = self.prepared.timed_distribution();
        let case = match (&self.one_input, self.public_seed()) {
            (Some(case), _) => Rc::clone(case),
            (None, Some(seed)) => self.inputs.make_from_seed(sizes, distribution, seed)?.into(),
            (None, None) => self.inputs.make(sizes, distribution)?.into(),
        };
        self.one_input = Some(Rc::clone(&case));
        self.place(case, true)
    }

    fn new_call(
        &mut self,
        sizes: &Bindings,
        distribution: Distribution,
        is_timed_size: bool,
    ) -> Result<Call> {
        let case = self.inputs.make(sizes, distribution)?;
        self.place(case.into(), is_timed_size)
    }

    fn place(&self, case: Rc<Case>, is_timed_size: bool) -> Result<Call> {
        let workspace =
            self.workspace.map_or(Ok(0), |bytes| workspace_bytes(self.context, bytes, &case))?;
        let is_resident = self.context.options.residency == Some(Residency::Device);
        let draw = if is_resident { Layout::draw_for_device } else { Layout::draw };
        let layout = draw(&case, workspace, &mut self.context.seeds.rng());
        Ok(Call { case, layout, is_timed_size })
    }
}
