//! Chooses the sizes to time, from the `size` option or by fitting.

use std::time::Duration;

use fairlap_engine::{Result, Seeds, Stop, Stopwatch};
use fairlap_task::{Bindings, Domain, Draw, Expr, Kernel, Number, Receiver, SizeSpace};
use fairlap_verdict::{SizeChoice, Status};

use super::fit::{Fitter, Outcome};
use super::preparer::Preparer;
use crate::arrays::Distribution;
use crate::kinds::function::context::{Context, DrawSizes};
use crate::kinds::function::sizes::{self, declared_bytes, draw_sizes};

/// What a fit aims at: whichever of the three is reached first.
const CALL_SECONDS: f64 = 0.02;
const INITIALIZER_SECONDS: f64 = 1.2;
const DATA_BYTES: f64 = (128 << 20) as f64;
/// Data beyond this multiple of the aim is not even made.
const MOST_DATA_LOAD: f64 = 4.0;
/// Each scenario of an initializer is tried at sizes where one takes less than this.
const QUICK_INITIALIZER_SECONDS: f64 = 0.1;
const PROBE_TIMEOUT: Duration = Duration::from_secs(3);
/// A first call may pay for imports, so one that is neither clearly short nor long is repeated.
const DOUBTFUL_SECONDS: std::ops::Range<f64> = 0.004..0.15;

/// The call time that the `size` option asks for. A task's own presets come first.
fn asked_seconds(context: &Context) -> Option<f64> {
    let size @ SizeChoice::Preset(name) = context.options.size.as_ref()? else { return None };
    let is_own = context.task.sizes.presets.keys().any(|own| own.eq_ignore_ascii_case(name));
    size.aimed_seconds().filter(|_| !is_own)
}

/// The points between which sizes are fitted. A declared task's are its least and its largest.
pub(super) fn fitting_ladder(kernel: &Kernel) -> Vec<Bindings> {
    match &kernel.sizes.domain {
        Domain::Ladder(ladder) => ladder.clone(),
        Domain::Declared(minimums) => {
            let most = sizes::upper_ends(&kernel.sizes.presets["full"], &Bindings::new());
            let mut least = most.clone();
            // Sizes are fitted by their ratios, and none leads away from 0.
            let above_zero =
                |(name, least): (&String, &i64)| (name.clone(), Number::Int(*least.max(&1)));
            least.extend(
                minimums
                    .iter()
                    .filter(|it| most.get(it.0) != Some(&Number::Int(0)))
                    .map(above_zero),
            );
            vec![least, most]
        }
    }
}

/// The sizes that the options ask for; `None` where they are to be fitted.
pub(crate) fn requested(context: &Context) -> Result<Option<SizeSpace>> {
    if let Some(space) = &context.task.pinned.sizes {
        return Ok(Some(space.clone()));
    }
    let sizes = &context.task.sizes;
    let default = match &sizes.domain {
        Domain::Declared(_) => sizes.presets.get("full").cloned(),
        Domain::Ladder(_) => None,
    };
    let list =
        |names: Vec<&String>| names.iter().map(|it| it.as_str()).collect::<Vec<_>>().join(", ");
    let space = match (&context.options.size, &sizes.domain) {
        (None, _) => return Ok(default),
        _ if asked_seconds(context).is_some() => return Ok(None),
        (Some(SizeChoice::Preset(name)), _) => {
            let found = sizes.presets.iter().find(|(preset, _)| preset.eq_ignore_ascii_case(name));
            found.map(|(_, space)| space.clone()).ok_or_else(|| {
                let known = list(sizes.presets.keys().collect());
                Stop::usage(format!(
                    "this task has no size `{name}`; choose from {known}, small or tiny, or write a call time such as 2ms, or NAME=N"
                ))
            })?
        }
        (Some(SizeChoice::Values(values)), domain) => {
            let (mut space, minimums) = match domain {
                Domain::Declared(minimums) => (default.unwrap_or_default(), Some(minimums)),
                Domain::Ladder(ladder) => (sizes::fixed(&ladder[0]), None),
            };
            for (name, &value) in values {
                let least = minimums.map(|it| it.get(name).copied().unwrap_or(1));
                if !space.contains_key(name) && !sizes.configurations[0].contains_key(name) {
                    let known = list(space.keys().chain(sizes.configurations[0].keys()).collect());
                    let message = format!("this task has no size `{name}`; its sizes are {known}");
                    return Err(Stop::usage(message));
                } else if context.task.passing.only_to.get(name) == Some(&Receiver::Nobody) {
                    let message =
                        format!("`{name}` is a constant of this task; leave it out of the size");
                    return Err(Stop::usage(message));
                } else if let Some(least) = least
                    && value.as_int().is_none_or(|it| it < least)
                {
                    return Err(Stop::usage(format!(
                        "`{name}` must be a whole number of at least {least}, not {value}"
                    )));
                }
                space.insert(name.clone(), Draw::Fixed(value));
            }
            space
        }
    };
    let rng = &mut Seeds::new(0).rng();
    if draw_sizes(&space, &sizes.configurations[0], &sizes.constraints, rng).is_none() {
        let constraints: Vec<_> = sizes.constraints.iter().map(ToString::to_string).collect();
        let message =
            format!("that size breaks the task's constraints: {}", constraints.join("; "));
        return Err(Stop::usage(message));
    }
    Ok(Some(space))
}

impl Preparer<'_> {
    pub(super) fn with_fitter<T>(
        &mut self,
        ladder: &[Bindings],
        work: impl FnOnce(&mut Fitter) -> Result<T>,
    ) -> Result<T> {
        let sizes = &self.context.task.sizes;
        let mut constraints = sizes.constraints.clone();
        // No size outside a declared range is known to be valid.
        if self.context.has_declared_domain() && asked_seconds(self.context).is_some() {
            let within = |(name, least): (&String, &Number)| {
                Expr::parse(&format!(
                    "{least} <= {name} and {name} <= {}",
                    ladder.last()?.get(name)?
                ))
                .ok()
            };
            constraints.extend(ladder[0].iter().filter_map(within));
        }
        let probe = &mut |space: &SizeSpace| self.probe(space);
        let (configuration, constraints) = (&sizes.configurations[0], &constraints);
        work(&mut Fitter { ladder, configuration, constraints, probe })
    }

    pub(super) fn probe(&mut self, space: &SizeSpace) -> Result<Outcome> {
        let Ok(sizes) = self.context.draw_sizes(space) else { return Ok(Outcome::Invalid) };
        if declared_bytes(&self.context.task.args, &sizes) as f64 > MOST_DATA_LOAD * DATA_BYTES {
            return Ok(Outcome::Load(f64::INFINITY));
        }
        let usual_timeout = std::mem::replace(&mut self.inputs.timeout, PROBE_TIMEOUT);
        let load = self.load_at(&sizes);
        self.inputs.timeout = usual_timeout;
        match load {
            Ok(load) => Ok(Outcome::Load(load)),
            Err(Stop::Fault(Status::Timeout | Status::OverLimit, _)) => {
                Ok(Outcome::Load(f64::INFINITY))
            }
            Err(Stop::Fault(..)) => Ok(Outcome::Invalid),
            Err(other) => Err(other),
        }
    }

    fn load_at(&mut self, sizes: &Bindings) -> Result<f64> {
        self.inputs.warm_up()?;
        if !std::mem::replace(&mut self.has_probed, true) {
            // An initializer's first call may pay for imports too.
            self.inputs.make(sizes, Distribution::Mixed)?;
        }
        let aim = asked_seconds(self.context).unwrap_or(CALL_SECONDS);
        let making_aim = INITIALIZER_SECONDS * (aim / CALL_SECONDS).min(1.0);
        let mut make = || -> Result<_> {
            let started = Stopwatch::start();
            let case = self.inputs.make(sizes, Distribution::Mixed)?;
            Ok((case, started.elapsed().as_secs_f64()))
        };
        let (case, mut making) = make()?;
        // On a busy machine, one stall would make the smallest size seem too large.
        if (making_aim..INITIALIZER_SECONDS).contains(&making) {
            making = making.min(make()?.1);
        }
        if making < QUICK_INITIALIZER_SECONDS {
            self.inputs.try_scenarios(sizes)?;
        }
        if let Some(guard) = &mut self.guard {
            guard.try_within(&case, 2 * PROBE_TIMEOUT)?;
        }
        let mut call = || {
            let answer = self.baseline.try_within(&case, PROBE_TIMEOUT)?;
            match answer.contents.overrun {
                Some(_) => Err(Stop::Fault(Status::WrongAnswer, String::new())),
                // The window would also count the waits for a busy core.
                None => Ok(answer.own_time.min(answer.time).as_secs_f64()),
            }
        };
        let mut seconds = call()?;
        if DOUBTFUL_SECONDS.contains(&seconds) || asked_seconds(self.context).is_some() {
            seconds = seconds.min(call()?);
        }
        let data_load = case.bytes() as f64 / DATA_BYTES;
        Ok((seconds / aim).max(making / making_aim).max(data_load))
    }
}
