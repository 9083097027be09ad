//! What the page shows for all tasks, and again for each group of them.

use std::collections::BTreeSet;

use fairlap_task::Result;
use indexmap::IndexMap;
use serde_json::{Value, json};

use crate::compare::Applies;
use crate::failures::{self, Tally};
use crate::sections::{change_blocks, tally_table};
use crate::{FactorStudy, Report, Study, agreement, rejudged, turns};

/// Keys whose effect is the usual question, so that the page opens with their pairs.
const INTERVENTIONS: [&str; 5] = ["skills", "skill", "instructions", "hints", "tools"];
/// Of comparisons beyond those that the page opens with, so that it is made in seconds.
const MOST_COMPARISONS: usize = 600;
/// A comparison on this many tasks takes as long as two on a few.
const MANY_TASKS: usize = 200;

#[derive(Default, clap::Args)]
pub struct Forest {
    /// Open the page's forest plot with the pairs of set-ups that differ in KEY alone
    #[arg(long, value_name = "KEY", requires = "html")]
    factor: Option<String>,
    /// Open it with every set-up against this one
    #[arg(long, value_name = "SETUP", requires = "html", conflicts_with = "factor")]
    reference: Option<String>,
}

#[derive(PartialEq)]
enum Pairing {
    Factor(String),
    Against(String),
}

/// The names of the pairings, of which the first is the usual one. Then each scope's figures, by its
/// name, which is empty for all tasks.
pub(super) fn all(
    study: &Study,
    report: &Report,
    forest: &Forest,
    applies: Applies,
) -> Result<(Value, Value)> {
    let order = Vec::from_iter(report.setups.0.keys());
    let (pairings, is_complete) = pairings(study, report, forest, applies)?;
    let figures = |study: &Study| {
        let compare = |pairing: &Pairing| match pairing {
            Pairing::Factor(key) => FactorStudy::of(study, key, applies).ok(),
            Pairing::Against(name) => FactorStudy::against(study, name, &order).ok(),
        };
        let arms = Vec::from_iter(order.iter().filter_map(|name| study.arm(name).ok()));
        let tasks = BTreeSet::from_iter(study.rows().map(|row| row.place)).len();
        let tallies = arms.iter().map(|it| (it.name.clone(), Tally::of(it, tasks))).collect();
        let by_turn =
            arms.iter().map(|it| (&it.name, turns::by_turn(study, it, &report.thresholds)));
        json!({
            "comparisons": Vec::from_iter(pairings.iter().map(compare)),
            "kappa": agreement::all_pairs(study, arms.iter().map(|it| &it.name)),
            "failures": failures::breakdown(study),
            "tally": tally_table(&tallies),
            "trials": tallies,
            "by_turn": IndexMap::<_, _>::from_iter(by_turn),
            "rejudged": Vec::from_iter(rejudged::all(study).iter().flat_map(change_blocks)),
        })
    };
    let mut scopes = json!({ "": figures(study) });
    for (&grouping, groups) in &report.by {
        for group in groups.keys() {
            scopes[format!("{}: {group}", grouping.name())] =
                figures(&study.within(grouping, group));
        }
    }
    let name = |pairing: &Pairing| match pairing {
        Pairing::Factor(key) => format!("that differ in {key} alone"),
        Pairing::Against(name) => format!("against {name}"),
    };
    Ok((
        json!({ "names": Vec::from_iter(pairings.iter().map(name)), "is_complete": is_complete }),
        scopes,
    ))
}

/// With whether there was room for all.
fn pairings(
    study: &Study,
    report: &Report,
    forest: &Forest,
    applies: Applies,
) -> Result<(Vec<Pairing>, bool)> {
    let factors = FactorStudy::factors(study, applies);
    let intervention = INTERVENTIONS.into_iter().find(|key| factors.iter().any(|it| it.0 == *key));
    let usual = match (&forest.factor, &forest.reference, intervention) {
        (Some(key), ..) => {
            FactorStudy::of(study, key, applies).map(|_| Pairing::Factor(key.clone()))?
        }
        (_, Some(name), _) => Pairing::Against(study.arm(name)?.name.clone()),
        (.., Some(key)) => Pairing::Factor(key.to_owned()),
        _ => Pairing::Against(usual_reference(study, report).clone()),
    };
    let scopes = 1 + report.by.values().map(IndexMap::len).sum::<usize>();
    let weight = scopes + (1 + report.by.len()) * report.tasks / MANY_TASKS;
    let references =
        report.setups.0.keys().map(|it| (Pairing::Against(it.clone()), study.arms.len() - 1));
    let others =
        factors.into_iter().map(|(key, pairs)| (Pairing::Factor(key), pairs)).chain(references);
    let (mut all, mut room, mut is_complete) = (vec![usual], MOST_COMPARISONS, true);
    for (pairing, pairs) in others {
        match room.checked_sub(pairs * weight) {
            _ if pairing == all[0] => {}
            Some(left) => {
                room = left;
                all.push(pairing);
            }
            None => is_complete = false,
        }
    }
    Ok((all, is_complete))
}

/// The first of an experiment, or the leader of imported results.
fn usual_reference<'a>(study: &'a Study, report: &'a Report) -> &'a String {
    let most = report.trials.values().map(|it| it.total).max().unwrap_or(0);
    // One that leads on a handful of tasks would make every comparison inconclusive.
    let leader = report.trials.iter().find(|it| 2 * it.1.total >= most).map(|it| it.0);
    leader.filter(|_| study.arms[0].is_imported()).unwrap_or(&study.arms[0].name)
}
