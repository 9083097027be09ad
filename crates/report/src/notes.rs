//! What a reader must know before quoting a figure.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fmt;

use fairlap_store::{Outcome, Waste};
use fairlap_task::{Error, Result};
use fairlap_verdict::{Flag, Rules, Verdict};
use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;

use crate::expert::HOW_TO_TIME_EXPERTS;
use crate::rows::{Row, by_task};
use crate::selection::Condition;
use crate::study::Study;
use crate::text::count;

/// Where tasks came from.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(crate) struct Suite {
    name: String,
    repository: Option<String>,
    commit: String,
}

impl fmt::Display for Suite {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let repository = self.repository.as_deref().unwrap_or("a local repository");
        write!(formatter, "{}: {repository} at commit {}", self.name, self.commit)
    }
}

pub(crate) fn suites(study: &Study) -> BTreeSet<Suite> {
    let of_row = |Row { stored, .. }: &Row| {
        let (commit, repository) = (stored.suite_commit.clone()?, stored.suite_url.clone());
        Some(Suite { name: stored.trial.task.split('/').next()?.to_owned(), repository, commit })
    };
    study.rows().filter_map(of_row).collect()
}

pub(crate) fn on_cohorts(study: &Study) -> Option<String> {
    let mut each =
        study.cohorts.iter().map(|it| format!("{} ({})", it.judged_with, it.setups.join(", ")));
    (study.cohorts.len() > 1).then(|| {
        format!(
            "Speedups are not comparable between these, so each is ranked by itself: {}. `fairlap rejudge` can time them alike.",
            each.join("; ")
        )
    })
}

/// Of these rows, which are all of a report's or those of a comparison.
pub(crate) fn on_trials<'a>(
    study: &Study,
    rows: impl Iterator<Item = &'a Row<'a>> + Clone,
) -> Vec<String> {
    let is_strict = study.rules == Rules::Strict;
    let outcome = |row: &Row<'a>| &row.stored.trial.outcome;
    let trials = |is: &dyn Fn(&Row<'a>) -> bool, text: &str| {
        let number = rows.clone().filter(|it| is(it)).count();
        (number > 0).then(|| format!("{text}: {}.", count(number, "trial")))
    };
    let is_published =
        |row: &Row<'a>| outcome(row).verdict().is_some_and(|it| it.rules == Rules::Published);
    let has_some_tokens = |row: &Row<'a>| {
        let tokens = row.stored.trial.effort.as_ref().map(|it| it.tokens).unwrap_or_default();
        tokens.prompt().is_some() != tokens.output.is_some()
    };
    let counted = [
        trials(&has_some_tokens, "Without a cost, which takes both input and output tokens"),
        trials(&|it| !it.grade.is_judged, "Could not be judged, and so neither passed nor failed"),
        trials(
            &|it| it.grade.is_judged && !it.counts,
            "In no score, since the task proves nothing",
        ),
        trials(
            &|it| it.counts && it.stored.has_flag(Flag::OwnChoice),
            "Not solved, since the candidate chose what could not be judged there, such as a GPU",
        ),
        trials(
            &|it| it.counts && it.grade.is_forbidden,
            "Correct, but with a forbidden flag, which counts as failed",
        ),
        trials(
            &|it| it.counts && matches!(outcome(it), Outcome::Imported(_)),
            "Imported as reported, and not checked by fairlap",
        ),
        trials(
            &|it| is_strict && it.grade.speedup.is_some() && outcome(it).finding().is_none(),
            "Without an interval, and so counted by the plain ratio, in which noise can pass for a gain",
        ),
        trials(
            &|it| is_strict && is_published(it),
            "Judged by published rules, which only `fairlap rejudge` makes strict",
        ),
    ];
    let mut notes = conditions(&study.scoring.only, "Only trials with");
    notes.extend(conditions(&study.scoring.fail, "Counted as failed: every trial with"));
    notes.extend(counted.into_iter().flatten());

    let timed =
        rows.clone().filter_map(|row| outcome(row).verdict()).filter(|it| it.speed.is_some());
    let (steady, cold): (Vec<_>, Vec<_>) = timed.partition(|verdict| verdict.evidence.steady_state);
    if !steady.is_empty() && !cold.is_empty() {
        notes.push(format!(
            "These speedups are not comparable: fairlap 0.1.0 timed {} cold and against weaker \
             baselines, and a later one timed {}. `fairlap rejudge` times the older ones anew.",
            count(cold.len(), "trial"),
            steady.len()
        ));
    }

    for (caveat, number) in caveats(rows.clone().filter(|row| row.grade.passes)) {
        notes.push(format!("In {}, {caveat}.", count(number, "correct trial")));
    }

    let (mut hashes, mut changed) = (vec![None; study.tasks.len()], HashSet::new());
    for Row { place, stored, .. } in rows.filter(|it| !it.stored.task_hash.is_empty()) {
        if *hashes[place.task].get_or_insert(&stored.task_hash) != &stored.task_hash {
            changed.insert(place.task);
        }
    }
    if let Some(&first) = changed.iter().min() {
        let (tasks, id) = (count(changed.len(), "task"), study.tasks[first].id);
        notes.push(format!("Changed between trials: {tasks}, such as {id}."));
    }
    notes
}

/// How many verdicts each caveat applies to.
pub(crate) fn caveats<'a>(
    rows: impl Iterator<Item = &'a Row<'a>>,
) -> BTreeMap<&'static str, usize> {
    let verdicts = rows.filter_map(|row| row.stored.trial.verdict());
    verdicts.flat_map(Verdict::caveats).counts().into_iter().collect()
}

pub(crate) fn on_denominators(study: &Study, all_tasks: usize, has_experts: bool) -> Vec<String> {
    let timed = study.arms.iter().filter(|arm| arm.is_timed()).flat_map(|arm| &arm.rows);
    let passed = timed.filter(|row| row.counts && row.grade.passes);
    let untimed = passed.filter(|row| row.has_speed && row.grade.speedup.is_none()).count();
    let has_gaps = study.arms.iter().any(|it| by_task(&it.rows).count() < all_tasks);
    let experts = match study.rules {
        Rules::Strict => {
            "rbr and cgre have one denominator for all set-ups: the tasks whose expert beats the baseline. No answer scores 0."
        }
        Rules::Published => {
            "rbr and cgre have the paper's denominator, a set-up's own answered tasks, so not answering raises them. By device, they have a common one, and each language weighs the same."
        }
    };
    let has_imported_errors = study
        .rows()
        .any(|it| !it.grade.is_judged && matches!(it.stored.trial.outcome, Outcome::Imported(_)));
    let could_time_experts = study.rows().any(|row| {
        row.grade.speedup.is_some()
            && row.stored.candidate.is_some()
            && study.tasks[row.place.task].has_expert != Some(false)
    });
    let notes = [
        (!has_experts && could_time_experts).then(|| format!("{HOW_TO_TIME_EXPERTS}.")),
        (untimed > 0).then(|| format!("Correct, but without both times, and so not fast: {}.", count(untimed, "trial"))),
        has_gaps.then(|| "The set-ups do not all have the same tasks. Ranks go by the tasks that two have in common.".to_owned()),
        has_experts.then(|| experts.to_owned()),
        (has_experts && has_imported_errors)
            .then(|| "As in the paper, crr, fbr, rbr and cgre score 0 where the other harness could not judge a trial.".to_owned()),
    ];
    notes.into_iter().flatten().collect()
}

/// By set-up, those without a trial too.
pub(crate) fn waste(study: &Study) -> Result<IndexMap<String, Waste>> {
    let unread = |error: fairlap_store::Error| Error::new(error.to_string(), "");
    let mut all = IndexMap::<_, Waste>::new();
    for run in study.runs {
        for name in run.setup_names().map_err(unread)? {
            let own = run.waste(&name).map_err(unread)?;
            let sum = all.entry(name).or_default();
            sum.failed_calls += own.failed_calls;
            sum.unscored_work += own.unscored_work;
        }
    }
    all.retain(|_, waste| waste.total() > 0);
    Ok(all)
}

/// `None` where nothing was.
pub fn wasted(waste: Waste) -> Option<String> {
    let parts = [
        (waste.failed_calls, "calls that the provider failed"),
        (waste.unscored_work, "work that has no verdict"),
    ];
    let mut parts = parts
        .into_iter()
        .filter(|it| it.0 > 0)
        .map(|(tokens, what)| format!("{} of {what}", count(tokens as usize, "token")));
    (waste.total() > 0).then(|| parts.join(", and "))
}

fn conditions(all: &[Condition], lead: &str) -> Vec<String> {
    let words = all.iter().map(|it| format!("{}={}", it.key, it.value)).join(", ");
    Vec::from_iter((!all.is_empty()).then(|| format!("{lead} {words}.")))
}
