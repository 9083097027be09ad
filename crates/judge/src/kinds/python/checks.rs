//! Which inputs a candidate is checked on, and how each batch of them is drawn.

use fairlap_engine::{Check, Result, Rng};
use fairlap_task::{Bindings, Number};
use fairlap_verdict::InputSource;
use itertools::Itertools;
use rand::RngExt;
use serde_json::json;

use super::batch::{AwkwardDraw, Call, Origin};
use super::checker::Checker;
use super::context::Context;
use super::sizes::{HINTED, Ranges};
use super::study::Study;

/// Around the sizes at which code tends to change its method.
const POOLS: [&[i64]; 3] = [
    &[0, 1, 1, 2, 2, 3, 4],
    &[3, 5, 6, 7, 8, 9, 12, 15, 16, 17],
    &[23, 31, 32, 33, 63, 64, 65, 100, 127, 128, 129, 255, 256, 257],
];
/// The pools hold all sizes below this, or one near it.
const MOST_POOLED: i64 = 10;
/// The timed size is divided by each.
const FRACTIONS: [i64; 3] = [30, 10, 3];
/// A task's own generator may be slow, and ours are quick.
const MOST_IN_CHECK: usize = 40;
const MOST_IN_GUESSED_CHECK: usize = 400;
/// Inputs from type hints are tried up to this many times the timed size, where a literal asks for that.
const MOST_BEYOND_TIMED: i64 = 100;
const MOST_LITERAL_SIZES: usize = 8;
/// The calls of one check are meant to take this long at most.
const CHECK_SECONDS: f64 = 0.1;
const HYPOTHESIS_EXAMPLES: [usize; 3] = [120, 30, 30];
/// A whole number may say how much work there is, so the first examples keep theirs below this.
const MODERATE: i64 = 100;
const EDITED_BATCHES: usize = 12;
/// AlgoTune tries 100 problems, and the other checks and the rounds have at least the rest.
const FURTHER_PROBLEMS: usize = 90;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Step {
    Empty,
    /// An index into [`POOLS`].
    Small(usize),
    Fractions,
    /// Just beyond the larger numbers in the candidate, from the smallest on.
    Literal(usize),
    Recorded,
    Edited,
    /// An index into [`HYPOTHESIS_EXAMPLES`].
    Examples(usize),
    /// Inputs like the timed ones, for a fault that few of them show.
    Further,
    Timed,
}

/// Small inputs come first, so that a failure is easy to read.
pub(super) fn steps(context: &Context, study: &Study) -> Vec<Step> {
    let smaller = (0..POOLS.len()).map(Step::Small).chain([Step::Fractions]);
    let smaller = smaller.chain((0..MOST_LITERAL_SIZES).map(Step::Literal));
    let mut steps = match study.source {
        // Its solvers are written for one size.
        InputSource::Task if context.task.function.is_algotune() => {
            let further = vec![Step::Further; FURTHER_PROBLEMS.div_ceil(study.in_window)];
            [vec![Step::Timed; 2], further].concat()
        }
        InputSource::Task => [Step::Empty].into_iter().chain(smaller).collect(),
        InputSource::TypeHints => {
            (0..HYPOTHESIS_EXAMPLES.len()).map(Step::Examples).chain(smaller).collect()
        }
        InputSource::Recorded | InputSource::Docstring => {
            [Step::Recorded].into_iter().chain([Step::Edited; EDITED_BATCHES]).collect()
        }
    };
    steps.extend([Step::Timed; 2]);
    steps
}

impl Step {
    pub(super) fn check(self) -> Check {
        let is_timed_size = self == Self::Timed;
        Check {
            is_optional: !is_timed_size && self != Self::Recorded,
            is_timed_size,
            distribution: 0,
        }
    }

    /// `sizes_rng` decides the timed sizes alone.
    pub(super) fn draw(
        self,
        (context, study): (&Context, &Study),
        checker: &mut Checker,
        sizes_rng: &mut Rng,
    ) -> Result<(Vec<Call>, Origin)> {
        let (function, ranges, mut rng) =
            (context.task.function, &study.sizes, context.seeds.rng());
        let seed = rng.random::<u64>();
        let most = if study.is_guessed() { MOST_IN_GUESSED_CHECK } else { MOST_IN_CHECK };
        let affordable = (CHECK_SECONDS / study.seen.call_seconds) as usize;
        let affordable = affordable.clamp(2, most / 4);
        let mut from_pool = |pool: &[i64], count: usize| {
            // Each comes once for all sizes alike, and then they are mixed.
            let pools = pool.chunks(1).chain(std::iter::repeat(pool)).take(count);
            Vec::from_iter(pools.filter_map(|pool| ranges.draw_from(function, pool, &mut rng)))
        };
        let mut awkward = |count, most| {
            let drawn = AwkwardDraw { seed, count, most };
            let mut request = json!(drawn);
            request["do"] = json!("awkward");
            Ok((checker.draw(&request)?, Origin::Awkward(drawn)))
        };
        let (sizes, origin): (Vec<Bindings>, _) = match self {
            Self::Recorded => {
                return Ok((checker.draw(&json!({ "do": "recorded" }))?, Origin::Recorded));
            }
            Self::Edited => return awkward(affordable.max(MOST_IN_CHECK / 4), None),
            Self::Examples(index) => {
                let most = (index == 0).then(|| MODERATE.min(ranges.largest()));
                return awkward(HYPOTHESIS_EXAMPLES[index], most);
            }
            Self::Timed | Self::Further => {
                let sizes = (0..study.in_window).map(|_| ranges.draw(function, sizes_rng));
                (sizes.collect::<Result<_>>()?, Origin::Timed)
            }
            Self::Empty => {
                let draws = function.may_be_empty.iter().flat_map(|name| [name; 3]);
                (
                    draws.filter_map(|name| ranges.draw_empty(function, name, &mut rng)).collect(),
                    Origin::Empty,
                )
            }
            Self::Small(index) => {
                let mut sizes = from_pool(POOLS[index], most);
                // A pool may come near the timed size, where calls are slow.
                let is_large = |size: &Number| 4.0 * size.as_f64() >= ranges.largest() as f64;
                if sizes.iter().flat_map(Bindings::values).any(is_large) {
                    sizes.truncate(affordable);
                }
                (sizes, Origin::Small)
            }
            Self::Literal(index) => {
                let largest =
                    ranges.largest() * if study.is_guessed() { MOST_BEYOND_TIMED } else { 1 };
                let sizes = checker
                    .literals
                    .numbers
                    .iter()
                    .filter(|it| (MOST_POOLED..largest).contains(it));
                let Some(&size) = sizes.sorted().nth(index) else {
                    return Ok((Vec::new(), Origin::Small));
                };
                let ranges = if study.is_guessed() {
                    Ranges([(HINTED.to_owned(), [0, largest])].into())
                } else {
                    ranges.clone()
                };
                let draws =
                    [size, size + 1].map(|size| ranges.draw_from(function, &[size], &mut rng));
                (draws.into_iter().flatten().collect(), Origin::Small)
            }
            Self::Fractions => {
                let scaled = FRACTIONS.map(|part| ranges.scaled(function, 1.0 / part as f64));
                (
                    scaled.iter().filter_map(|it| it.draw(function, &mut rng).ok()).collect(),
                    Origin::Small,
                )
            }
        };
        let is_timed = origin == Origin::Timed;
        let screens = is_timed && study.is_guessed() && study.seen.raised > 0;
        let request = json!({ "do": "typical", "seed": seed, "sizes": sizes, "is_timed": is_timed, "screens": screens });
        Ok((checker.draw(&request)?, origin))
    }
}
