//! The values that the suite's generator gives a declared array.

use itertools::Itertools;

use super::entries::{Entry, WeightInit};
use super::manifest::Array;
use super::sizes::number;
use crate::{DType, Expr, Number, Values};

pub(super) fn drawn(array: &Array, dtype: DType, shape: &[Expr]) -> Result<Values, String> {
    let between = |low, high| Values::Range(Expr::from(low), Expr::from(high));
    if dtype.integer_limits().is_some() && dtype != DType::Bool {
        if shape.len() == 1 {
            return Ok(Values::Permutation);
        }
        let high = Expr::parse(&format!("max(2, min({})) - 1", shape.iter().join(", ")))?;
        return Ok(Values::Range(Number::Int(0).into(), high));
    }
    if let Some((low, high)) = number(&array.domain[0]).zip(number(&array.domain[1])) {
        return Ok(between(low, high));
    }
    Ok(match (array.domain.as_str(), array.dist.as_deref()) {
        (Some("negative" | "nonpos"), _) => Values::Negative,
        (Some("positive" | "nonneg"), _) | (_, Some("lognormal" | "exponential" | "gamma")) => {
            Values::Positive
        }
        (_, Some("beta")) => between(Number::Float(0.0), Number::Float(1.0)),
        _ => Values::Any,
    })
}

/// For a float array of the machine-learning track that has no `domain`: as a network's input or
/// weight starts out, so that no layer's output grows or vanishes.
pub(super) fn in_network(entry: &Entry, shape: &[Expr], is_input: bool) -> Result<Values, String> {
    let product = |extents: Vec<&Expr>| extents.iter().map(|it| format!(" * ({it})")).join("");
    let bound = match entry.weight_init {
        Some(rule) => {
            let [outputs, inputs] = entry.fan_axes.unwrap_or([0, 1]);
            let fan = |axis: usize| {
                let extent = shape.get(axis).ok_or("`fan_axes` names an axis that it lacks")?;
                let window = shape.iter().skip(outputs.max(inputs) + 1).collect();
                Ok::<_, &str>(format!("({extent}){}", product(window)))
            };
            match rule {
                WeightInit::He => format!("(6 / ({})) ** 0.5", fan(inputs)?),
                WeightInit::Xavier => {
                    format!("(6 / ({} + {})) ** 0.5", fan(inputs)?, fan(outputs)?)
                }
            }
        }
        None if is_input || shape.len() < 2 => "1.0".to_owned(),
        None => format!("({}) ** -0.5", &product(shape[1..].iter().collect())[3..]),
    };
    Ok(Values::Range(Expr::parse(&format!("-({bound})"))?, Expr::parse(&bound)?))
}
