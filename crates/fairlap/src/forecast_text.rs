//! Words what a study will take, and what it can show, for a dry run.

use std::collections::HashSet;

use fairlap_report::{Detectable, Figure, Pilot};
use fairlap_run::Plan;
use fairlap_stats::{FEWEST_CLUSTERS, fewest_clusters, planned_share};
use fairlap_store::StoredRun;
use serde_json::Value;

use crate::failure::{Failure, Result};
use crate::output::{count, grouped, plain, price, rounded, table, times};

pub(crate) struct Design<'a> {
    pub(crate) plans: &'a [Plan],
    pub(crate) repeats: u32,
    pub(crate) verdicts_at_once: usize,
    pub(crate) max_spend: Option<f64>,
}

impl Design<'_> {
    /// Its tasks that count as independent.
    fn families(&self) -> usize {
        let tasks = self.plans[0].trials.iter().map(|it| &it.task);
        HashSet::<_>::from_iter(tasks.map(|it| it.family.as_ref().unwrap_or(&it.id))).len()
    }

    /// Each set-up against the first.
    fn tests(&self) -> usize {
        self.plans.len() - 1
    }

    pub(crate) fn warning(&self) -> Option<String> {
        let (families, tests) = (self.families(), self.tests());
        let (tasks, fewest) = (count(families, "independent task"), fewest_clusters(tests));
        let remedy = "Repeats do not help; add tasks of other families";
        match families {
            _ if tests == 0 || families >= fewest => None,
            ..FEWEST_CLUSTERS => Some(format!(
                "with {tasks}, no effect can be significant: that takes {FEWEST_CLUSTERS}. {remedy}"
            )),
            _ => Some(format!(
                "with {tasks}, an effect in only one of {tests} comparisons cannot be significant: that takes {fewest}. {remedy}"
            )),
        }
    }

    /// From the set-ups' limits alone.
    pub(crate) fn bounds(&self) -> String {
        let with_models = self.plans.iter().filter_map(|it| {
            Some((it.trials.len() as f64, it.solver().filter(|it| it.has_prices().is_some())?))
        });
        let mut lines = Vec::new();
        if with_models.clone().next().is_some() {
            let tokens = with_models
                .clone()
                .map(|(trials, it)| Some(trials * it.limits().tokens? as f64))
                .sum::<Option<f64>>();
            let spend = with_models
                .clone()
                .map(|(trials, it)| Some(trials * it.limits().spend?))
                .sum::<Option<f64>>();
            let spend = spend.into_iter().chain(self.max_spend).reduce(f64::min);
            let seconds = with_models.map(|(trials, it)| {
                (trials / it.concurrency as f64).ceil() * it.limits().time().as_secs_f64()
            });
            lines.push(format!(
                "The limits allow {}, {}, and {} of the agents' work.",
                tokens.map_or("any number of tokens".to_owned(), |it| format!(
                    "about {} tokens",
                    grouped(it)
                )),
                spend
                    .map_or("any spend".to_owned(), |it| format!("a spend of about {}", price(it))),
                long_duration(seconds.fold(0.0, f64::max))
            ));
        }
        if let Some(least) =
            planned_share(&[], self.families(), self.tests()).filter(|_| self.tests() > 0)
        {
            lines.push(format!(
                "With these tasks, solve rates must differ by at least {:.1} percentage points for it to show.",
                100.0 * least
            ));
        }
        if !lines.is_empty() {
            lines.push("For estimates, run a few of the tasks into another folder, and name that with --pilot.".to_owned());
        }
        lines.join("\n")
    }

    pub(crate) fn forecast(&self, run: &StoredRun) -> Result<String> {
        let pilot = Pilot::new(run)?;
        let head = ["", "pilot's tasks", "trials", "tokens (95%)", "spend (95%)"];
        let (mut rows, mut notes) = (vec![head.map(str::to_owned)], Vec::new());
        let (mut tokens, mut spend, mut agents, mut judging) = (Some(0.0), Some(0.0), 0.0_f64, 0.0);
        for plan in self.plans {
            let (name, trials) = (&plan.setup.name, plan.trials.len() as f64);
            let Some(cost) = pilot.trial(name) else {
                notes.push(format!("`{name}` has no trial in the pilot, and is in no estimate."));
                continue;
            };
            let tried = run.setups.iter().map(|it| &it.setup).find(|it| it.name == *name);
            let origin = Value::from(plan.setup.origin.clone());
            if tried.is_some_and(|it| !it.has_origin(&origin) || it.options != plan.setup.options) {
                notes.push(format!("`{name}` had other settings in the pilot."));
            }
            let cell = |figure: Option<Figure>, show: fn(f64) -> String| match figure {
                Some(Figure { value, low: Some(low), high: Some(high), .. }) => {
                    format!(
                        "{} ({}–{})",
                        show(value * trials),
                        show(low * trials),
                        show(high * trials)
                    )
                }
                _ => figure.map_or("-".to_owned(), |it| show(it.value * trials)),
            };
            rows.push([
                name.clone(),
                cost.tasks.to_string(),
                grouped(trials),
                cell(cost.tokens, grouped),
                cell(cost.spend, rounded),
            ]);
            if plan.solver().is_some_and(|it| it.has_prices().is_some()) {
                tokens = tokens.zip(cost.tokens).map(|(sum, it)| sum + it.value * trials);
                spend = spend.zip(cost.spend).map(|(sum, it)| sum + it.value * trials);
            }
            let at_once = plan.solver().map_or(1, |it| it.concurrency) as f64;
            agents = agents.max((trials / at_once).ceil() * cost.agent_seconds);
            judging += trials * cost.judge_seconds / self.verdicts_at_once as f64;
        }
        if rows.len() == 1 {
            let cause = format!("the pilot {} has none of these set-ups", run.path.display());
            return Err(Failure::bad_input(format!(
                "{cause}\n  help: run the same file on a few tasks, with --limit N --out PILOT"
            )));
        }
        if let Some(limit) = self.max_spend.filter(|limit| spend > Some(*limit)) {
            notes.push(format!("The limit of {} is likely to stop it early.", rounded(limit)));
        }
        Ok(format!(
            "{}\n\nIn all: {} tokens, {}, and at least {} on one machine.\n{}{}",
            table(rows),
            tokens.map_or("unknown".to_owned(), |it| format!("about {}", grouped(it))),
            spend.map_or("an unknown spend without `prices`".to_owned(), |it| format!(
                "a spend of {}",
                price(it)
            )),
            long_duration(agents.max(judging)),
            String::from_iter(notes.iter().map(|it| plain(it) + "\n")),
            self.effects(&pilot)
        ))
    }

    fn effects(&self, pilot: &Pilot) -> String {
        let (first, families) = (&self.plans[0].setup.name, self.families());
        let row = |plan: &Plan| {
            let Detectable { speed_ratio, solve_difference, cost_ratio } = pilot.detectable(
                [first, &plan.setup.name],
                families,
                self.repeats,
                self.tests(),
            )?;
            let points = solve_difference.map(|it| format!("{:.1} points", 100.0 * it));
            let cells = [
                Some(plan.setup.name.clone()),
                speed_ratio.map(times),
                points,
                cost_ratio.map(times),
            ];
            Some(cells.map(|it| it.unwrap_or_else(|| "-".to_owned())))
        };
        let rows = Vec::from_iter(self.plans[1..].iter().filter_map(row));
        if rows.is_empty() {
            return String::new();
        }
        let head = [format!("against {first}"), "speed".into(), "solve rate".into(), "cost".into()];
        format!(
            "\nOn {}, with {}, it finds these effects four times in five:\n\n{}\n\nA dash means too few tasks, in the pilot or in the study.",
            count(families, "independent task"),
            count(self.tests(), "comparison"),
            table([head].into_iter().chain(rows))
        )
    }
}

fn long_duration(seconds: f64) -> String {
    let units = [(86_400.0, "days"), (3600.0, "hours"), (60.0, "minutes")];
    let (scale, unit) = units.into_iter().find(|it| seconds >= 2.0 * it.0).unwrap_or((1.0, "s"));
    format!("{} {unit}", rounded(seconds / scale))
}
