//! Makes smaller and rounder inputs from one that fails, within the task's domain.

use fairlap_engine::{Result, unless_fault};
use fairlap_task::{Arg, Domain, Kernel, Number, Values};

use crate::arrays::{Case, Value, position_in};
use crate::kinds::function::inputs::{Inputs, is_drawn};
use crate::kinds::function::sizes::is_allowed;

/// Up to here, a size is also lowered by one.
const SMALL: i64 = 24;

pub(super) enum Step {
    /// Keeps the first elements along this size, or the last.
    Cut { size: String, to: i64, keeps_end: bool },
    /// To two digits.
    Round,
}

/// Last first. Where a suite declares no domain, the checks have tried the smaller sizes that are known.
pub(super) fn steps(kernel: &Kernel, case: &Case, is_printable: bool) -> Vec<Step> {
    let Domain::Declared(minimums) = &kernel.sizes.domain else { return Vec::new() };
    let mut steps = Vec::new();
    for (size, &least) in minimums {
        let Some(now) = case.sizes.get(size).and_then(|it| it.as_int()) else { continue };
        let mut smaller = vec![least, now / 2, now - now / 4];
        smaller.extend((now <= SMALL).then_some(now - 1));
        smaller.retain(|it| (least..now).contains(it));
        smaller.dedup();
        let both_ends = smaller.into_iter().flat_map(|to| [(to, false), (to, true)]);
        steps.extend(both_ends.map(|(to, keeps_end)| Step::Cut {
            size: size.clone(),
            to,
            keeps_end,
        }));
    }
    if is_printable && rounded(kernel, case).values != case.values {
        steps.push(Step::Round);
    }
    steps.reverse();
    steps
}

/// Takes the next of the `steps` that the task allows.
pub(super) fn next_case(
    steps: &mut Vec<Step>,
    failing: &Case,
    kernel: &Kernel,
    inputs: &mut Inputs,
) -> Result<Option<Case>> {
    while let Some(step) = steps.pop() {
        let Step::Cut { size, to, keeps_end } = step else {
            return Ok(Some(rounded(kernel, failing)));
        };
        let mut sizes = failing.sizes.clone();
        sizes.insert(size, Number::Int(to));
        if !is_allowed(&sizes, &kernel.sizes.constraints) {
            continue;
        }
        let Some(mut case) = unless_fault(inputs.make(&sizes, failing.distribution))? else {
            continue;
        };
        for ((arg, value), before) in kernel.args.iter().zip(&mut case.values).zip(&failing.values)
        {
            if has_free_elements(kernel, arg) {
                copy_part(before, value, keeps_end);
            }
        }
        return Ok(Some(case));
    }
    Ok(None)
}

/// Whether any of its elements would be valid in any place, and at any size.
fn has_free_elements(kernel: &Kernel, arg: &Arg) -> bool {
    let follows_a_size = matches!(&arg.values, Values::Range(low, high) if !low.names().is_empty() || !high.names().is_empty());
    kernel.initializer.is_none() && is_drawn(arg) && !follows_a_size
}

fn copy_part(whole: &Value, part: &mut Value, keeps_end: bool) {
    let [from, to] = [whole, part].map(|it| it.shape.clone().unwrap_or_default());
    if from.iter().zip(&to).any(|(from, to)| from < to) {
        return;
    }
    let width = part.dtype.bytes();
    for (index, element) in part.bytes_mut().chunks_exact_mut(width).enumerate() {
        let axes = position_in(&to, index).into_iter().zip(from.iter().zip(&to));
        let source = axes.fold(0, |source, (at, (from, to))| {
            source * from + at + if keeps_end { from - to } else { 0 }
        });
        element.copy_from_slice(whole.element(source));
    }
}

fn rounded(kernel: &Kernel, case: &Case) -> Case {
    let mut rounded = case.clone();
    for (arg, value) in
        kernel.args.iter().zip(&mut rounded.values).filter(|it| has_free_elements(kernel, it.0))
    {
        let end =
            |expr: &fairlap_task::Expr| expr.eval(&case.sizes).map_or(f64::NAN, Number::as_f64);
        let range = match &arg.values {
            Values::Range(low, high) => end(low)..=end(high),
            _ => f64::MIN..=f64::MAX,
        };
        value.map_floats(|_, number| {
            format!("{number:.1e}").parse().ok().filter(|it| range.contains(it)).unwrap_or(number)
        });
    }
    rounded
}
