//! What is found out about a task once: the size to time, and how its reference behaves there.

use std::path::Path;
use std::time::Duration;

use fairlap_engine::{Result, Stop, machine};
use fairlap_verdict::{InputSource, Rules, Status};
use rand::RngExt;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::checker::Checker;
use super::context::Context;
use super::sizes::{HINTED, Ranges, Requested};
use crate::toolchain::package_hash;

/// Of what is cached, and kept in runs.
pub(super) const FORMAT: u32 = 1;
/// Inputs from type hints grow until a call takes this long, or they reach one of the limits below.
const HINTED_SECONDS: f64 = 0.002;
const MOST_HINTED_LENGTH: i64 = 1000;
const MOST_HINTED_NUMBER: i64 = 1_000_000;
const MOST_HINTED_BYTES: usize = 256 << 10;
const MOST_FITTED_BYTES: usize = 64 << 20;
/// A function may take twice as long for each step in its size.
const GROWTH: f64 = 1.3;
/// A size that is asked for as a time is at most this many times the task's own.
const MOST_SCALING: f64 = 16.0;
const PROBED_CALLS: usize = 3;
/// A size that takes this many times too long gives way to the one before it.
const MOST_OVERSHOOT: f64 = 4.0;
const PROBE_TIMEOUT: Duration = Duration::from_secs(5);
const STUDIED_CALLS: usize = 64;
/// Calls share a window until it is this long, or their inputs take too long to make or to move.
const WINDOW_SECONDS: f64 = 0.01;
const MOST_DRAWING_SECONDS: f64 = 0.05;
const MOST_WINDOW_BYTES: usize = 2 << 20;
const MOST_IN_WINDOW: usize = 1000;
/// A window holds each recorded call equally often, unless that takes longer than this.
const LONGEST_PASS_SECONDS: f64 = 1.0;
/// A window that is shorter than this times cold code, which is worse than a changed mix of calls.
const SHORTEST_PASS_SECONDS: f64 = 0.001;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Study {
    pub(super) source: InputSource,
    /// The checker's own notes.
    pub(super) of_source: Json,
    pub(super) sizes: Ranges,
    pub(super) seen: Seen,
    /// How many calls share a window.
    pub(super) in_window: usize,
}

/// What the reference has done with timed inputs.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Seen {
    pub(super) call_seconds: f64,
    draw_seconds: f64,
    input_bytes: usize,
    drawn: usize,
    pub(super) distinct_inputs: usize,
    distinct_answers: usize,
    pub(super) raised: usize,
    pub(super) has_nested_iterators: bool,
    pub(super) has_check: bool,
    /// Why the reference's own answer does not pass.
    doubt: Option<String>,
}

#[derive(Deserialize)]
struct Probe {
    seconds: f64,
    bytes: usize,
    is_too_large: bool,
}

impl Study {
    /// `files` are the reference's.
    pub(super) fn find(context: &Context, files: &Path) -> Result<Self> {
        let (setting, options) = (&context.task, context.options);
        let requested = Requested::of(setting.function, options)?;
        let tools =
            (setting.python.identity_of_packages(), package_hash(), machine::cpu_identity());
        let task = (context.task_hash, setting.source(), &requested, options.rules, context.cores);
        let learn = |public: &Context| Self::learn(public, files, &requested);
        let study = context.prepared("python-studies", &(FORMAT, task, tools), learn)?;
        Checker::provide_for(context, study.source).map(|()| study)
    }

    fn learn(context: &Context, files: &Path, requested: &Requested) -> Result<Self> {
        context.stage("studying the reference");
        let (function, mut checker) = (context.task.function, Checker::new(context, files, false));
        let source = checker.source()?;
        Checker::provide_for(context, source)?;
        if !context.task.extra_paths.borrow().is_empty() {
            checker.end();
        }
        let mut of_source: Json = checker.ask(&json!({ "do": "study_source" }))?;
        checker.studied = Some(of_source.clone());
        let sizes = timed_sizes(context, &mut checker, requested, &of_source)?;
        of_source["largest"] = json!(sizes.largest());

        let (mut rng, recorded) = (context.seeds.rng(), of_source["timed_calls"].as_u64());
        let recorded = recorded.unwrap_or_default() as usize;
        let drawn = (0..STUDIED_CALLS.max(recorded)).map(|_| sizes.draw(function, &mut rng));
        let drawn = drawn.collect::<Result<Vec<_>>>()?;
        let seed = rng.random::<u64>();
        let seen: Seen = checker
            .ask(&json!({ "do": "study", "seed": seed, "sizes": drawn, "fewest": recorded }))?;
        match &seen.doubt {
            Some(doubt) if seen.has_check => Err(Stop::Fault(
                Status::WrongAnswer,
                format!("the reference's own answer is wrong: {doubt}"),
            )),
            Some(doubt) => Err(Stop::Unsupported(format!(
                "the reference gives different answers to one input ({doubt}); define check() in a \
                 task folder, which `fairlap new` makes"
            ))),
            None => {
                let is_pass_long = seen.call_seconds * recorded as f64 >= SHORTEST_PASS_SECONDS;
                let most = if of_source["can_repeat"] == false && is_pass_long {
                    recorded
                } else {
                    MOST_IN_WINDOW
                };
                let in_window = seen.in_window(recorded).min(most);
                Ok(Self { source, of_source, sizes, seen, in_window })
            }
        }
    }

    pub(super) fn is_guessed(&self) -> bool {
        self.source != InputSource::Task
    }

    /// A table of answers could pass for the timed ones.
    pub(super) fn has_fixed_inputs(&self, context: &Context) -> bool {
        let is_published =
            context.options.rules == Rules::Published && context.task.function.is_algotune();
        is_published || self.seen.has_repeats()
    }

    /// Whether lists of other lengths make the reference raise.
    pub(super) fn needs_like_lengths(&self) -> bool {
        self.of_source["style"]["needs_like_lengths"] == true
    }

    pub(super) fn has_one_answer(&self) -> bool {
        self.seen.distinct_answers == 1 && self.seen.distinct_inputs > 1
    }

    pub(super) fn window_time(&self) -> Duration {
        Duration::from_secs_f64(self.seen.call_seconds * self.in_window as f64)
    }
}

impl Seen {
    fn has_repeats(&self) -> bool {
        2 * self.distinct_inputs <= self.drawn
    }

    fn in_window(&self, recorded: usize) -> usize {
        let affordable = (MOST_DRAWING_SECONDS / self.draw_seconds) as usize;
        let affordable = affordable.min(MOST_WINDOW_BYTES / self.input_bytes.max(1));
        let count = ((WINDOW_SECONDS / self.call_seconds) as usize).min(affordable);
        let pass = recorded.min((LONGEST_PASS_SECONDS / self.call_seconds) as usize).max(1);
        let count = count.max(1).next_multiple_of(pass).min(MOST_IN_WINDOW);
        // The other half is for warming up.
        if self.has_repeats() { count.min(self.distinct_inputs.div_ceil(2)) } else { count }
    }
}

fn timed_sizes(
    context: &Context,
    checker: &mut Checker,
    requested: &Requested,
    of_source: &Json,
) -> Result<Ranges> {
    let (source, declared) = (checker.source()?, Ranges::declared(context.task.function));
    let has_lengths = of_source["has_lengths"] == true;
    let most_hinted = if has_lengths { MOST_HINTED_LENGTH } else { MOST_HINTED_NUMBER };
    // Where a number is the whole input, a wider range gives more distinct ones.
    let least = |most: i64| if has_lengths { most - most / 5 } else { most / 2 };
    let hinted = |most: i64| Ranges([(HINTED.to_owned(), [least(most), most])].into());
    match (source, requested) {
        (InputSource::Recorded | InputSource::Docstring, Requested::Ranges(_)) => {
            Err(Stop::usage("recorded calls keep their sizes; leave out --size"))
        }
        (InputSource::Recorded | InputSource::Docstring, _) => Ok(Ranges::default()),
        (InputSource::TypeHints, _) if !declared.0.keys().all(|name| name == HINTED) => {
            Err(Stop::usage(format!(
                "inputs from type hints have the one size `{HINTED}`; rename it in [sizes], or define inputs()"
            )))
        }
        (InputSource::Task, Requested::Ranges(_)) if declared.0.is_empty() => {
            Err(Stop::usage("this task has no [sizes]; leave out --size"))
        }
        (_, Requested::Ranges(ranges)) => Ok(ranges.clone()),
        (InputSource::TypeHints, Requested::Seconds(seconds)) => {
            fit(context, checker, &hinted(MOST_HINTED_NUMBER), *seconds, 1.0)
        }
        (InputSource::TypeHints, Requested::Usual) if declared.0.is_empty() => {
            fit(context, checker, &hinted(most_hinted), HINTED_SECONDS, 1.0)
        }
        (_, Requested::Seconds(seconds)) if !declared.0.is_empty() => {
            fit(context, checker, &declared, *seconds, MOST_SCALING)
        }
        _ => Ok(declared),
    }
}

/// Grows a small part of `whole` until a call takes that long, up to `most` times the whole.
fn fit(
    context: &Context,
    checker: &mut Checker,
    whole: &Ranges,
    seconds: f64,
    most: f64,
) -> Result<Ranges> {
    let (function, mut rng) = (context.task.function, context.seeds.rng());
    let most_bytes =
        if context.options.size.is_some() { MOST_FITTED_BYTES } else { MOST_HINTED_BYTES };
    let mut factor = 2.0 / whole.largest() as f64;
    let mut fitted = whole.scaled(function, factor);
    loop {
        let tried = whole.scaled(function, factor.min(most));
        let sizes = Vec::from_iter((0..PROBED_CALLS).filter_map(|_| {
            tried.draw_from(function, &[], &mut rng).or_else(|| tried.draw(function, &mut rng).ok())
        }));
        let request =
            json!({ "do": "time", "seed": rng.random::<u64>(), "sizes": sizes, "enough": seconds });
        match checker.ask_within::<Probe>(&request, context.time.for_task_within(PROBE_TIMEOUT)) {
            Ok(probe) if probe.bytes > most_bytes || probe.is_too_large => return Ok(fitted),
            Ok(probe) if probe.seconds > MOST_OVERSHOOT * seconds => return Ok(fitted),
            Ok(probe) if probe.seconds >= seconds => return Ok(tried),
            Ok(probe) if probe.seconds > 0.0 => fitted = tried,
            Err(Stop::Fault(Status::Timeout | Status::OverLimit, _)) => return Ok(fitted),
            // A generator may refuse a small size.
            Ok(_) | Err(Stop::Fault(..)) => {}
            Err(stop) => return Err(stop),
        }
        if factor >= most {
            return Ok(fitted);
        }
        factor *= GROWTH;
    }
}
