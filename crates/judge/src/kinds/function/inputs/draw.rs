//! Makes the inputs of a call.

use std::path::Path;
use std::time::Duration;

use fairlap_engine::{Key, Result, Rng, Stop};
use fairlap_task::{Arg, Bindings, Convention, DType, Expr, Number, Role, Values};
use fairlap_verdict::{Rules, Status};
use indexmap::IndexMap;
use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::nudge::Jitter;
use super::repeats::Repeats;
use crate::arrays::{Case, Distribution, Value, permute};
use crate::kinds::function::context::Context;
use crate::kinds::function::sizes::{checked_bytes, extents, invalid, is_allowed, is_buffer};
use crate::kinds::function::worker::Hooks;

const MOST_TRIES: usize = 8;

/// How one call's values come to differ from the last one's.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Variation {
    Seeded,
    /// The initializer ignores its seed, so we change what it made.
    Jittered(Jitter),
    Fixed,
}

pub(crate) struct Inputs<'a> {
    context: &'a Context<'a>,
    hooks: Hooks<'a>,
    repeats: Repeats,
    pub(crate) variation: Variation,
    pub(crate) timeout: Duration,
}

impl<'a> Inputs<'a> {
    pub(crate) fn new(context: &'a Context, variation: Variation) -> Self {
        let (hooks, timeout) = (Hooks::new(context), context.time.for_task());
        Self { context, hooks, repeats: Repeats::default(), variation, timeout }
    }

    /// A fault means that the task has no inputs at these sizes.
    pub(crate) fn make(&mut self, sizes: &Bindings, distribution: Distribution) -> Result<Case> {
        // At sizes that are our guess, an initializer may fail for a few of its seeds.
        let mut tries = if self.scenarios() > 0 { MOST_TRIES } else { 1 };
        loop {
            tries -= 1;
            match self.make_from_seed(sizes, distribution, self.context.seeds.rng().random()) {
                Err(Stop::Fault(Status::Crashed, _)) if tries > 0 => {}
                made => return made,
            }
        }
    }

    /// Fails unless the initializer takes these sizes in each of its scenarios.
    pub(crate) fn try_scenarios(&mut self, sizes: &Bindings) -> Result<()> {
        // Seeds choose the scenarios in turn.
        (1..=self.scenarios() as u64)
            .try_for_each(|seed| self.hooks.initialize(sizes, seed, self.timeout).map(drop))
    }

    fn scenarios(&self) -> usize {
        match self.context.task.initializer.as_ref().map(|it| &it.convention) {
            Some(Convention::Tuple { helpers, .. }) => helpers.scenarios.len(),
            Some(Convention::Dict) | None => 0,
        }
    }

    /// An initializer may then go beyond the values that it gives for timing.
    pub(crate) fn make_general(
        &mut self,
        sizes: &Bindings,
        distribution: Distribution,
    ) -> Result<Case> {
        self.hooks.is_general = self.context.options.rules == Rules::Strict;
        let made = self.make(sizes, distribution);
        self.hooks.is_general = false;
        made
    }

    pub(crate) fn make_within(
        &mut self,
        sizes: &Bindings,
        distribution: Distribution,
        timeout: Duration,
    ) -> Result<Case> {
        let usual = self.timeout;
        self.timeout = usual.min(timeout);
        let made = self.make(sizes, distribution);
        self.timeout = usual;
        made
    }

    /// `seed` is the one that the task's Python code gets.
    pub(crate) fn make_from_seed(
        &mut self,
        sizes: &Bindings,
        distribution: Distribution,
        seed: u64,
    ) -> Result<Case> {
        let kernel = &self.context.task;
        let made = match &kernel.initializer {
            Some(_) if matches!(self.variation, Variation::Jittered(_)) => {
                self.repeats.get(sizes, || self.hooks.initialize(sizes, seed, self.timeout))?
            }
            Some(_) => self.hooks.initialize(sizes, seed, self.timeout)?,
            None if self.context.options.rules == Rules::Published
                && !kernel.published.streams.is_empty() =>
            {
                self.hooks.draw_streams(sizes, seed)?
            }
            None => IndexMap::new(),
        };
        let sizes = self.reconcile(sizes.clone(), &made)?;
        let case = self.complete(made, sizes, distribution)?;
        Ok(match self.variation {
            Variation::Jittered(jitter) => {
                jitter.apply(case, kernel, &mut self.context.seeds.rng())
            }
            Variation::Seeded | Variation::Fixed => case,
        })
    }

    /// A size that neither it nor the shape of one of its arrays gives is that in `usual`.
    pub(crate) fn read_case(&mut self, path: &Path, usual: &Bindings) -> Result<Case> {
        let (kernel, mut sizes) = (&self.context.task, usual.clone());
        let mut given = self.hooks.read_case(path)?;
        for (arg, value) in kernel.args.iter().filter_map(|arg| Some((arg, given.get(&arg.name)?)))
        {
            let named = arg.shape.iter().flatten().zip(value.shape.iter().flatten());
            sizes.extend(named.filter_map(|(expr, &extent)| {
                Some((expr.as_name()?.to_owned(), Number::Int(extent as i64)))
            }));
            if arg.values == Values::Symbol && value.len() == 1 {
                sizes.insert(arg.name.clone(), Number::Int(value.float(0) as i64));
            }
        }
        for arg in &kernel.args {
            let Some((declared, value)) = arg.shape.as_ref().zip(given.get(&arg.name)) else {
                continue;
            };
            let (wanted, shape) =
                (extents(&arg.name, declared, &sizes)?, value.shape.as_deref().unwrap_or_default());
            if wanted != shape {
                return Err(invalid(format!(
                    "its `{}` has the shape {shape:?}, and task.toml says {wanted:?}",
                    arg.name
                )));
            }
        }
        if !is_allowed(&sizes, &kernel.sizes.constraints) {
            return Err(invalid("its sizes do not meet the task's `constraints`".to_owned()));
        }
        given.retain(|name, _| {
            kernel.args.iter().any(|arg| {
                arg.name == *name && arg.role != Role::Out && arg.values != Values::Symbol
            })
        });
        let is_drawn_or_given = |arg: &Arg| {
            arg.role == Role::Out || arg.values == Values::Symbol || given.contains_key(&arg.name)
        };
        let mut made = IndexMap::new();
        if kernel.initializer.is_some() && !kernel.args.iter().all(is_drawn_or_given) {
            made =
                self.hooks.initialize(&sizes, self.context.seeds.rng().random(), self.timeout)?;
        }
        made.extend(given);
        self.complete(made, sizes, Distribution::Stored)
    }

    /// Draws the arguments that were not `made`.
    fn complete(
        &self,
        mut made: IndexMap<String, Value>,
        sizes: Bindings,
        distribution: Distribution,
    ) -> Result<Case> {
        let kernel = &self.context.task;
        let mut value_of = |arg: &Arg| {
            made.swap_remove(&arg.name).map_or_else(|| self.generate(arg, &sizes, distribution), Ok)
        };
        let values = kernel.args.iter().map(&mut value_of).collect::<Result<_>>()?;
        Ok(Case { sizes, distribution, values })
    }

    /// Starts Python where inputs need it, so that making the next ones can be timed.
    pub(crate) fn warm_up(&mut self) -> Result<()> {
        if self.context.task.initializer.is_some() { self.hooks.load() } else { Ok(()) }
    }

    /// Holds made arrays to their declared shapes, but for a sparse matrix, whose count of entries
    /// is only known once it is made.
    fn reconcile(&self, mut sizes: Bindings, made: &IndexMap<String, Value>) -> Result<Bindings> {
        let kernel = &self.context.task;
        let must_match =
            kernel.initializer.as_ref().is_some_and(|it| matches!(it.convention, Convention::Dict));
        // A shape may use a count that only the initializer knows.
        for (name, value) in made.iter().filter(|(_, it)| it.shape.is_none() && !must_match) {
            if let Some(count) = Number::Float(value.float(0)).as_int() {
                sizes.entry(name.clone()).or_insert(Number::Int(count));
            }
        }
        for arg in &kernel.args {
            let Some(declared) = &arg.shape else { continue };
            let Some(shape) = made.get(&arg.name).and_then(|it| it.shape.as_ref()) else {
                continue;
            };
            if is_buffer(kernel, arg) {
                let named = |(expr, &extent): (&Expr, &usize)| {
                    Some((expr.as_name()?.to_owned(), Number::Int(extent as i64)))
                };
                sizes.extend(declared.iter().zip(shape).filter_map(named));
            } else if must_match {
                let wanted = extents(&arg.name, declared, &sizes)?;
                if wanted != *shape {
                    return Err(invalid(format!(
                        "inputs() gave `{}` the shape {shape:?}, and task.toml says {wanted:?}",
                        arg.name
                    )));
                }
            }
        }
        Ok(sizes)
    }

    fn generate(&self, arg: &Arg, sizes: &Bindings, distribution: Distribution) -> Result<Value> {
        let shape = arg.shape.as_ref().map(|shape| extents(&arg.name, shape, sizes)).transpose()?;
        checked_bytes(&arg.name, arg.dtype, shape.as_deref().unwrap_or_default())?;
        let end = |expr: &Expr| {
            expr.eval(sizes)
                .map_err(|cause| invalid(format!("the range of `{}`: {cause}", arg.name)))
        };
        let whole = shape.iter().flatten().product();
        let drawn = |fill: &(dyn Fn(&mut Value, &mut Rng) + Sync)| {
            draw_in_pieces(arg.dtype, shape.clone(), &self.context.seeds.fork(), fill)
        };
        let signed = |sign| drawn(&|it, rng| distribution.fill(it, whole, sign, rng));
        Ok(match &arg.values {
            _ if arg.role == Role::Out => poison(arg.dtype, shape, &mut self.context.seeds.rng()),
            Values::Symbol if sizes.contains_key(&arg.name) => {
                drawn(&|it, _| it.set_all(sizes[&arg.name]))
            }
            Values::Symbol | Values::Initialized => {
                return Err(invalid(format!("nothing gives `{}` a value", arg.name)));
            }
            Values::Constant(number) => drawn(&|it, _| it.set_all(*number)),
            Values::Any => signed(None),
            Values::Positive => signed(Some(1.0)),
            Values::Negative => signed(Some(-1.0)),
            Values::Permutation => {
                let mut value = Value::zeroed(arg.dtype, shape);
                permute(&mut value, &mut self.context.seeds.rng());
                value
            }
            Values::Range(low, high) => {
                let (low, high) = (end(low)?, end(high)?);
                if low.as_f64() > high.as_f64() {
                    return Err(invalid(format!(
                        "the range of `{}` is [{low}, {high}], which is empty; raise [min_sizes]",
                        arg.name
                    )));
                }
                drawn(&|it, rng| distribution.fill_range(it, whole, [low, high], rng))
            }
        })
    }
}

/// What an output holds before the call. One random piece over and over hides as much as many would.
fn poison(dtype: DType, shape: Option<Vec<usize>>, rng: &mut Rng) -> Value {
    Value::repeating(dtype, shape, |piece| Distribution::Mixed.fill(piece, piece.len(), None, rng))
}

/// Each piece has a generator of its own, so the values do not depend on the number of cores.
fn draw_in_pieces(
    dtype: DType,
    shape: Option<Vec<usize>>,
    key: &Key,
    fill: &(dyn Fn(&mut Value, &mut Rng) + Sync),
) -> Value {
    let is_array = shape.is_some();
    Value::by_pieces(dtype, shape, |offset, bytes| {
        let mut piece = Value::zeroed(dtype, is_array.then(|| vec![bytes.len() / dtype.bytes()]));
        fill(&mut piece, &mut key.rng(offset as u64));
        bytes.copy_from_slice(piece.bytes());
    })
}

/// Whether the distribution decides any of the kernel's values.
pub(crate) fn has_distributions(args: &[Arg]) -> bool {
    args.iter().any(is_drawn)
}

/// Whether the distribution decides its values, each by itself.
pub(crate) fn is_drawn(arg: &Arg) -> bool {
    let is_unstructured =
        matches!(arg.values, Values::Any | Values::Range(..) | Values::Positive | Values::Negative);
    arg.role != Role::Out && is_unstructured
}
