//! Puts NaN into the inputs of a reference that handles it by name. To any other, it is no valid input.

use fairlap_engine::Rng;
use fairlap_task::Kernel;
use rand::RngExt;

use super::draw::is_drawn;
use crate::arrays::Value;

/// One number in this many becomes NaN.
const RARITY: u32 = 6;
const TESTS: [&str; 6] =
    ["isnan", "is_nan", "ieee_is_nan", "isfinite", "is_finite", "ieee_is_finite"];
const NUMPY_SUFFIXES: [&str; 15] = [
    "sum",
    "prod",
    "mean",
    "median",
    "std",
    "var",
    "min",
    "max",
    "argmin",
    "argmax",
    "cumsum",
    "cumprod",
    "percentile",
    "quantile",
    "_to_num",
];

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_alphanumeric() && it != '_')
}

/// The lines, without their comments, that call a function which looks for NaN.
fn lines_with_nan(source: &str) -> impl Iterator<Item = &str> {
    let looks_for_nan = |name: &str| {
        let name = name.trim_start_matches("__builtin_");
        TESTS.contains(&name)
            || name.strip_prefix("nan").is_some_and(|it| NUMPY_SUFFIXES.contains(&it))
    };
    let code = source.lines().filter_map(|line| line.split('#').next()?.split("// ").next());
    code.filter(move |line| {
        line.rsplit('(')
            .skip(1)
            .filter_map(|before| words(before.trim_end()).last())
            .any(looks_for_nan)
    })
}

pub(crate) fn handles_nan(kernel: &Kernel) -> bool {
    lines_with_nan(&kernel.reference.text).next().is_some()
}

/// The places of the drawn arrays that those lines name, or of all where they name only other things.
pub(crate) fn arrays_with_nan(kernel: &Kernel) -> Vec<usize> {
    let is_float_array = |&at: &usize| {
        let arg = &kernel.args[at];
        is_drawn(arg) && arg.shape.is_some() && arg.dtype.float_part().is_some()
    };
    let arrays = Vec::from_iter(
        (0..kernel.args.len()).filter(is_float_array).filter(|_| handles_nan(kernel)),
    );
    let is_named = |at: &&usize| {
        lines_with_nan(&kernel.reference.text)
            .flat_map(words)
            .any(|word| word == kernel.args[**at].name)
    };
    let named = Vec::from_iter(arrays.iter().filter(is_named).copied());
    if named.is_empty() { arrays } else { named }
}

pub(crate) fn sprinkle_nans(value: &mut Value, rng: &mut Rng) {
    value.map_floats(|_, number| if rng.random_ratio(1, RARITY) { f64::NAN } else { number });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_call_that_looks_for_nan_counts() {
        let handling =
            ["s = np.nansum(x)", "if (!isnan (x[i])) n++;", "x[i].is_nan()", "y = nan_to_num(x)"];
        let others = [
            "y[:] = np.nan",
            "x.sum()  # not nansum(x)",
            "nanosleep(&t, 0);",
            "f(); // isnan(x)",
            "isnan = 1",
        ];
        assert_eq!(lines_with_nan(&handling.join("\n")).count(), handling.len());
        assert_eq!(lines_with_nan(&others.join("\n")).count(), 0);
    }
}
