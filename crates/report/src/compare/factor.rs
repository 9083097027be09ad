//! Several comparisons at once, with the false discovery rate held over all of them.

use std::collections::BTreeSet;

use fairlap_stats::benjamini_hochberg;
use fairlap_task::{Error, Result, listed};
use itertools::Itertools;
use serde::Serialize;
use serde_json::Value;

use super::differences::{Keys, keys};
use super::{Comparison, Ratio};
use crate::SCHEMA;
use crate::cost::Weights;
use crate::rows::Arm;
use crate::study::Study;

/// For a key, those that cannot but change with it.
const DEPENDENT_KEYS: [(&str, &[&str]); 5] = [
    ("model", &["provider", "base_url", "prices", "max_output_tokens"]),
    ("provider", &["base_url", "prices"]),
    ("agent", &["prompts", "limits.turns", "tools", "harness", "harness_hash"]),
    ("feedback", &["tools"]),
    ("turns", &["limits.turns"]),
];
/// A factor with such a value is switched off.
const OFF: [&str; 6] = ["none", "off", "no", "false", "0", "without"];

#[derive(Serialize)]
pub struct FactorStudy {
    schema: u32,
    /// `None` where every set-up is held against one.
    pub(super) factor: Option<String>,
    pub(super) comparisons: Vec<Comparison>,
    pub(super) conclusion: String,
    /// Which values of the factor are held against which.
    #[serde(skip)]
    pub(super) direction: String,
}

/// Given a set-up's key and an agent's name, true if that agent reads the key.
pub(crate) type Applies = fn(&str, &str) -> bool;

impl FactorStudy {
    /// Every pair of set-ups that differ in `factor` alone.
    pub fn of(study: &Study, factor: &str, applies: Applies) -> Result<Self> {
        let keys: Vec<_> = study.arms.iter().map(keys).collect();
        let pairs = matched(&study.arms, &keys, factor, applies);
        if pairs.is_empty() {
            let usable = Vec::from_iter(Self::factors(study, applies).into_iter().map(|it| it.0));
            let remedy = match usable.is_empty() {
                true => "name two set-ups instead: fairlap compare RUN BEFORE AFTER".to_owned(),
                false => format!("choose from {}, or name two set-ups", listed(&usable)),
            };
            return Err(Error::new(format!("no two set-ups differ in `{factor}` alone"), remedy)
                .suggest(factor, &usable));
        }
        let found = Self::of_pairs(study, Some(factor), &pairs)?;
        if found.comparisons.is_empty() {
            let cause = format!("the set-ups that differ in `{factor}` have no task in common");
            return Err(Error::new(cause, "run them on the same tasks"));
        }
        Ok(found)
    }

    /// The keys in which some two set-ups alone differ, each with the number of such pairs.
    pub(crate) fn factors(study: &Study, applies: Applies) -> Vec<(String, usize)> {
        let keys: Vec<_> = study.arms.iter().map(keys).collect();
        let known: BTreeSet<_> = keys.iter().flat_map(Keys::keys).collect();
        let counted = known
            .into_iter()
            .map(|key| (key.clone(), matched(&study.arms, &keys, key, applies).len()));
        counted.filter(|it| it.1 > 0).collect()
    }

    /// Every other set-up of its cohort against this one.
    pub(crate) fn against(study: &Study, reference: &str, order: &[&String]) -> Result<Self> {
        let before = study.arm(reference)?;
        let is_other = |name: &&&String| {
            **name != reference && study.cohort_of(name) == study.cohort_of(reference)
        };
        let others =
            order.iter().filter(is_other).filter_map(|it| Some((before, study.arm(it).ok()?)));
        Self::of_pairs(study, None, &Vec::from_iter(others))
    }

    fn of_pairs(study: &Study, factor: Option<&str>, pairs: &[(&Arm, &Arm)]) -> Result<Self> {
        let each = pairs.iter().filter_map(|(before, after)| {
            Comparison::unconcluded(study, before, after).transpose()
        });
        let mut all = each.collect::<Result<Vec<_>>>()?;
        adjust(all.iter_mut().map(|it| &mut it.solve_ratio));
        adjust(all.iter_mut().filter_map(|it| it.speed_ratio.as_mut()));
        let others = Weights::NAMED.map(|it| it.1);
        for weights in [study.scoring.weights].into_iter().chain(others) {
            let costs = all.iter_mut().flat_map(|it| &mut it.cost_by_weights);
            adjust(costs.filter(|it| it.weights == weights).map(|it| &mut it.ratio));
        }
        let tests = all.len();
        all.iter_mut().for_each(|it| it.conclude(tests));
        let mut found = Self {
            schema: SCHEMA,
            factor: factor.map(str::to_owned),
            comparisons: all,
            conclusion: String::new(),
            direction: factor.map(|it| direction(pairs, it)).unwrap_or_default(),
        };
        found.conclusion = found.sentence();
        Ok(found)
    }
}

fn adjust<'a>(ratios: impl Iterator<Item = &'a mut Ratio>) {
    let ratios: Vec<_> = ratios.collect();
    let q_values = benjamini_hochberg(&Vec::from_iter(ratios.iter().map(|it| it.p)));
    ratios.into_iter().zip(q_values).for_each(|(ratio, q)| ratio.q = Some(q));
}

fn is_part_of(key: &str, factor: &str) -> bool {
    key.strip_prefix(factor).is_some_and(|it| it.is_empty() || it.starts_with('.'))
}

fn is_off(value: &Value) -> bool {
    OFF.iter().any(|it| words(value).eq_ignore_ascii_case(it))
}

fn words(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(words).join("+"),
        Value::Object(named) => named.keys().join("+"),
        other => other.to_string(),
    }
}

/// Such as "tiling against none".
fn direction(pairs: &[(&Arm, &Arm)], factor: &str) -> String {
    const MOST_NAMED: usize = 3;
    let level = |arm: &Arm| {
        let own = keys(arm).into_iter().filter(|it| is_part_of(&it.0, factor));
        let values: Vec<_> = own.map(|it| words(&it.1)).collect();
        if values.is_empty() { OFF[0].to_owned() } else { values.join("+") }
    };
    let named =
        pairs.iter().map(|(before, after)| format!("{} against {}", level(after), level(before)));
    let all: Vec<_> = named.unique().collect();
    let rest = (all.len() > MOST_NAMED).then(|| "and so on".to_owned());
    all.into_iter().take(MOST_NAMED).chain(rest).join(", ")
}

/// BEFORE is the one without a value, or else the earlier.
fn matched<'a>(
    arms: &'a [Arm<'a>],
    keys: &[Keys],
    factor: &str,
    applies: Applies,
) -> Vec<(&'a Arm<'a>, &'a Arm<'a>)> {
    let is_of_factor = |key: &str| is_part_of(key, factor);
    let dependent_keys =
        DEPENDENT_KEYS.into_iter().find(|it| it.0 == factor).map_or(&[][..], |it| it.1);
    let is_matched = |a: &Keys, b: &Keys| {
        let is_of_one_agent = |key: &str| {
            let applies = |keys: &Keys| {
                keys.get("agent").and_then(Value::as_str).is_none_or(|it| applies(key, it))
            };
            factor == "agent" && !(applies(a) && applies(b))
        };
        let differing: Vec<_> =
            a.keys().chain(b.keys()).filter(|it| a.get(*it) != b.get(*it)).collect();
        let is_excused = |key: &&String| {
            is_of_factor(key) || dependent_keys.contains(&&key[..]) || is_of_one_agent(key)
        };
        differing.iter().any(|it| is_of_factor(it)) && differing.iter().all(is_excused)
    };
    let has_value =
        |keys: &Keys| keys.iter().any(|(key, value)| is_of_factor(key) && !is_off(value));
    let pairs =
        (0..arms.len()).array_combinations().filter(|&[a, b]| is_matched(&keys[a], &keys[b]));
    let ordered = |[a, b]: [usize; 2]| match has_value(&keys[a]) && !has_value(&keys[b]) {
        true => (&arms[b], &arms[a]),
        false => (&arms[a], &arms[b]),
    };
    pairs.map(ordered).collect()
}
