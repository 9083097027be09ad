//! Decides which calls a candidate meets, and makes their inputs.

use std::rc::Rc;
use std::time::Duration;

use fairlap_task::{Bindings, Expr, Role, Values};
use rand::seq::IndexedRandom;

use crate::candidate::workspace_bytes;
use crate::case::Case;
use crate::context::Context;
use crate::inputs::{Family, Inputs, Peak, Variation, has_families};
use crate::prepare::{Prepared, cheap_sizes};
use crate::stop::Result;
use crate::worker::Layout;
use crate::{Residency, Rules};

/// A round sums enough windows for the baseline to run about this long.
const ROUND_TIME: Duration = Duration::from_millis(10);
const MOST_WINDOWS: f64 = 8.0;
const RUNS_AT_EACH_SIZE: usize = 4;
const TIES_AT_EACH_SIZE: usize = 2;
/// A task with one family makes up for the others in draws, unless its calls take longer than this.
const MORE_DRAWS: (usize, Duration) = (10, Duration::from_millis(100));

pub(crate) struct Dealer<'a> {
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

pub(crate) struct Check {
    /// `None` is the timed size.
    small_size: Option<usize>,
    pub(crate) family: Family,
    peak: Option<Peak>,
    /// It is dropped, not drawn again, where the task's own code refuses its input.
    pub(crate) is_spare: bool,
}

impl Check {
    fn new(small_size: Option<usize>, family: Family) -> Self {
        Self { small_size, family, peak: None, is_spare: false }
    }
}

/// A case with its place in the arena.
pub(crate) struct Call {
    pub(crate) case: Rc<Case>,
    pub(crate) layout: Layout,
    pub(crate) is_timed_size: bool,
}

pub(crate) struct RoundPlan {
    /// Missing where the task has no input but the timed one.
    pub(crate) warm_up: Option<Call>,
    pub(crate) timed: Vec<Call>,
}

impl<'a> Dealer<'a> {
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
    pub(crate) fn checks(&self) -> Vec<Check> {
        let mut families: Vec<_> = self.prepared.families.iter().map(|it| it.family).collect();
        let timed_family = families[0];
        families.retain(|&it| it != Family::Spikes);
        // Only at small sizes, since runs make many honest algorithms quadratic.
        let has_runs = self.context.kernel.args.iter().any(|arg| {
            let is_drawn =
                arg.role != Role::Out && matches!(arg.values, Values::Any | Values::Range(..));
            is_drawn && arg.shape.is_some() && arg.dtype.float_part().is_none()
        });
        families.extend([Family::Runs; RUNS_AT_EACH_SIZE].into_iter().filter(|_| has_runs));
        // Two calls in a row at one size show an answer that is replayed by shape.
        let is_alone = families.len() == 1 && self.prepared.variation != Variation::Fixed;
        families.extend(is_alone.then_some(timed_family));
        let draws_more =
            is_alone && !self.prepared.one_input && self.prepared.baseline_time < MORE_DRAWS.1;
        let small_count =
            if self.context.options.rules == Rules::Strict { self.small_sizes.len() } else { 0 };
        let mut spares = Vec::new();
        spares.extend([timed_family; MORE_DRAWS.0].into_iter().filter(|_| draws_more));
        spares.extend(
            [Family::Ties; TIES_AT_EACH_SIZE].into_iter().filter(|_| self.prepared.takes_ties),
        );
        let cheap = cheap_sizes(&self.context.kernel.args, &self.small_sizes);
        let small = (0..small_count).flat_map(|size| {
            let check = move |&family: &Family| Check::new(Some(size), family);
            let spares = if cheap.contains(&size) { &spares[..] } else { &[] };
            let spares = spares.iter().map(move |it| Check { is_spare: true, ..check(it) });
            families.iter().map(check).chain(spares)
        });
        let mut timed = vec![timed_family];
        if !self.prepared.one_input {
            let others: Vec<_> = self.other_families().collect();
            let has_decoys = !self.context.options.check_only;
            timed.extend(if has_decoys || others.is_empty() { vec![timed_family] } else { others });
        }
        let kernel = &self.context.kernel;
        let has_peaks =
            small_count > 0 && kernel.initializer.is_none() && has_families(&kernel.args);
        let peaks = Peak::all().filter(|_| has_peaks).map(|peak| Check {
            peak: Some(peak),
            ..Check::new(Some(small_count / 2), timed_family)
        });
        let timed = timed.into_iter().map(|family| Check::new(None, family));
        small.chain(peaks).chain(timed).collect()
    }

    /// The families that are checked at the timed size, but not timed.
    pub(crate) fn other_families(&self) -> impl Iterator<Item = Family> + use<'a> {
        self.prepared.families[1..].iter().map(|it| it.family)
    }

    pub(crate) fn sizes_of(&self, check: &Check) -> &Bindings {
        check.small_size.map_or(&self.checked_sizes, |index| &self.small_sizes[index])
    }

    pub(crate) fn check_call(&mut self, check: &Check) -> Result<Call> {
        let sizes = self.sizes_of(check).clone();
        match check.small_size {
            None if self.prepared.one_input => self.repeated_call(&sizes),
            size => {
                let mut case = self.inputs.make(&sizes, check.family)?;
                check.peak.into_iter().for_each(|it| it.apply(&mut case, &self.context.kernel));
                self.place(case.into(), size.is_none())
            }
        }
    }

    /// A first call at a size may compile, import or connect, so some warm up at the timed size.
    pub(crate) fn round(&mut self, family: Family, warms_in_full: bool) -> Result<RoundPlan> {
        let (context, prepared) = (self.context, self.prepared);
        let usual = prepared.families[0].family;
        let warm_up = match self.small_warm_up().filter(|_| !warms_in_full || prepared.one_input) {
            Some(sizes) => Some(self.new_call(&sizes, usual, false)?),
            None if prepared.variation == Variation::Fixed => None,
            None => Some(self.full_warm_up()?),
        };
        let sizes = context.draw_sizes(&prepared.timed)?;
        let timed = if prepared.one_input || self.public_seed().is_some() {
            vec![if family == usual {
                self.repeated_call(&sizes)?
            } else {
                self.new_call(&sizes, family, true)?
            }]
        } else {
            let windows = ROUND_TIME
                .div_duration_f64(prepared.baseline_time)
                .round()
                .clamp(1.0, MOST_WINDOWS);
            (0..windows as usize)
                .map(|_| self.new_call(&sizes, family, true))
                .collect::<Result<_>>()?
        };
        Ok(RoundPlan { warm_up, timed })
    }

    /// After the task's own code has refused an input.
    pub(crate) fn draw_again(&mut self) -> Result<()> {
        (self.one_input, self.one_warm_up) = (None, None);
        self.checked_sizes = self.context.draw_sizes(&self.prepared.timed)?;
        Ok(())
    }

    fn full_warm_up(&mut self) -> Result<Call> {
        let (sizes, family) =
            (self.context.draw_sizes(&self.prepared.timed)?, self.prepared.families[0].family);
        let case = match self.one_warm_up.take() {
            Some(case) => case,
            None => self.inputs.make(&sizes, family)?.into(),
        };
        self.one_warm_up = self.prepared.one_input.then(|| Rc::clone(&case));
        self.place(case, true)
    }

    /// One of the middling small sizes, in the timed configuration.
    fn small_warm_up(&self) -> Option<Bindings> {
        let timed_configuration = &self.context.kernel.sizes.configurations[0];
        let is_alike = |sizes: &&Bindings| {
            timed_configuration.keys().all(|name| sizes.get(name) == self.checked_sizes.get(name))
        };
        let choices: Vec<_> = self.small_sizes.iter().filter(is_alike).collect();
        choices[choices.len() / 2..(3 * choices.len()).div_ceil(4)]
            .choose(&mut self.context.seeds.rng())
            .map(|&it| it.clone())
    }

    fn public_seed(&self) -> Option<u64> {
        self.context
            .kernel
            .published
            .seed
            .filter(|_| self.context.options.rules == Rules::Published)
    }

    /// The verdict's one input. No worker meets it twice, and none can tell the next about it.
    fn repeated_call(&mut self, sizes: &Bindings) -> Result<Call> {
        let family = self.prepared.families[0].family;
        let case = match (&self.one_input, self.public_seed()) {
            (Some(case), _) => Rc::clone(case),
            (None, Some(seed)) => self.inputs.make_from_seed(sizes, family, seed)?.into(),
            (None, None) => self.inputs.make(sizes, family)?.into(),
        };
        self.one_input = Some(Rc::clone(&case));
        self.place(case, true)
    }

    fn new_call(&mut self, sizes: &Bindings, family: Family, is_timed_size: bool) -> Result<Call> {
        let case = self.inputs.make(sizes, family)?;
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
