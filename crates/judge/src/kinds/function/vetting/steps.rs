//! The small sizes at which a translation is compared with its reference.

use fairlap_engine::Result;
use fairlap_task::{Bindings, Domain, Kernel};
use indexmap::IndexMap;

use crate::kinds::function::context::{Context, DrawSizes};
use crate::kinds::function::sizes::{
    Grid, SMALLEST_GUESS, declared_bytes, is_allowed, overlaid, scaled_symbols, small_sizes, with,
};

/// Of the first preset.
const POWERS: [f64; 3] = [0.2, 0.4, 0.6];
/// Where the first preset is tiny, or the smallest that the task takes.
const GROWTHS: [i64; 2] = [2, 3];
/// Calls on more data than this are slow. Fixed extents can make even the smallest so.
const HEAVY_BYTES: usize = 1 << 20;

/// Steps from small to large. Each lists alternatives, since a task may refuse sizes.
pub(super) fn of(context: &Context) -> Result<Vec<Vec<Bindings>>> {
    let sizes = &context.task.sizes;
    let steps = match &sizes.domain {
        Domain::Declared(minimums) => {
            let timed = context.draw_sizes(&sizes.presets["full"])?;
            let small = small_sizes(&timed, minimums, &sizes.constraints, &mut context.seeds.rng());
            let all = if small.is_empty() { vec![timed] } else { small };
            all.into_iter().map(|it| vec![it]).collect()
        }
        Domain::Ladder(ladder) => {
            let first = overlaid(&sizes.configurations[0], &ladder[0]);
            around(&first, &scaled_symbols(ladder), |it| is_heavy(&context.task, it))
        }
    };
    let allowed = |step: Vec<Bindings>| {
        step.into_iter().filter(|it| is_allowed(it, &sizes.constraints)).collect()
    };
    Ok(steps.into_iter().map(allowed).collect())
}

pub(super) fn is_heavy(kernel: &Kernel, sizes: &Bindings) -> bool {
    declared_bytes(&kernel.args, sizes) > HEAVY_BYTES
}

fn around(
    first: &Bindings,
    scaled: &IndexMap<String, Vec<i64>>,
    is_heavy: impl Fn(&Bindings) -> bool,
) -> Vec<Vec<Bindings>> {
    let each = |size: &dyn Fn(&[i64]) -> i64| {
        with(first, scaled.iter().map(|(name, rungs)| (name, size(rungs))))
    };
    // Equal extents would hide a mix-up of axes. Ranks keep the symbols in their order.
    let mut ranked: Vec<_> = scaled.values().collect();
    ranked.sort();
    ranked.dedup();
    let rank = |rungs: &[i64]| ranked.iter().take_while(|it| it[..] < *rungs).count() as i64;

    let mut steps = Vec::new();
    if is_heavy(&each(&|rungs| rungs[0].min(SMALLEST_GUESS))) {
        steps.extend((1..SMALLEST_GUESS).map(|size| vec![each(&|rungs| rungs[0].min(size))]));
    }
    for (power, floor) in POWERS.into_iter().zip(SMALLEST_GUESS..) {
        let aim = |rungs: &[i64]| ((rungs[0] as f64).powf(power) as i64).max(floor);
        steps.push(vec![
            each(&|rungs| (aim(rungs) + rank(rungs)).min(rungs[0])),
            each(&|rungs| aim(rungs).min(rungs[0])),
            each(&|rungs| {
                Grid::of(rungs).snap(aim(rungs) as f64).max(SMALLEST_GUESS).min(rungs[0])
            }),
        ]);
    }
    steps.push(vec![first.clone()]);
    for growth in GROWTHS {
        let grown = |rungs: &[i64]| rungs[0].saturating_mul(growth);
        let mut step = vec![
            each(&|rungs| rungs.iter().copied().fold(0, i64::max).min(rungs[0] + growth - 1)),
            each(&|rungs| Grid::of(rungs).snap(grown(rungs) as f64)),
            each(&grown),
        ];
        step.extend(
            scaled.iter().map(|(name, rungs)| with(first, [(name, grown(rungs))].into_iter())),
        );
        steps.push(step);
    }
    steps
}
