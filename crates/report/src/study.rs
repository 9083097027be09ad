//! The trials of one or more runs, graded and lined up by task.

use std::collections::BTreeSet;

use fairlap_store::{StoredRun, StoredTrial};
use fairlap_task::{Error, Kind, Result, listed};
use fairlap_verdict::{Device, Flag, Rules, one_of};
use itertools::Itertools;

use crate::arms::{add_arm, disambiguate_names, find_unanswered};
use crate::cohorts::{self, Cohort};
use crate::cost::{Cache, Weights};
use crate::rows::{Arm, Row};
use crate::selection::{Condition, Grouping, is_gpu_language};
use crate::series::places;

#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Scoring")]
pub struct Scoring {
    /// How to score [default: strict, unless fairlap judged all trials by published rules]
    #[arg(long, value_parser = one_of::<Rules>(&["strict", "published"]))]
    pub(crate) rules: Option<Rules>,
    /// Of input, cached and output tokens; or billed, effective, api-priced or total
    #[arg(long, value_name = "INPUT,CACHED,OUTPUT", default_value_t)]
    pub(crate) weights: Weights,
    /// Cached tokens as the provider reported them, or as prompt lengths allow [default: reported,
    /// where every trial has them]
    #[arg(long)]
    pub(crate) cache: Option<Cache>,
    /// Only trials with this setup, task, family, category, language or device; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    pub(crate) only: Vec<Condition>,
    /// Count such trials as failed; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    pub(crate) fail: Vec<Condition>,
}

pub struct Study<'a> {
    pub(crate) runs: &'a [StoredRun],
    pub(crate) scoring: Scoring,
    pub(crate) rules: Rules,
    /// By the `task` of a place.
    pub(crate) tasks: Vec<Task<'a>>,
    pub(crate) arms: Vec<Arm<'a>>,
    /// Those that `--only setup=` leaves out. They still make the common denominators.
    pub(crate) unshown: Vec<Arm<'a>>,
    /// Of `arms`. Ranks hold within one.
    pub(crate) cohorts: Vec<Cohort>,
}

#[derive(Clone, Default)]
pub(crate) struct Task<'a> {
    pub(crate) id: &'a str,
    pub(crate) kind: Option<Kind>,
    /// Shown to prove nothing, and so in no strict score.
    pub(crate) is_unsound: bool,
    has_speed: bool,
    /// `None` where that is not known.
    pub(crate) has_expert: Option<bool>,
    /// For a patch task that asks for speed.
    pub(crate) expert_speedup: Option<f64>,
}

impl<'a> Study<'a> {
    pub fn new(runs: &'a [StoredRun], scoring: Scoring) -> Result<Self> {
        let trials = || runs.iter().flat_map(|it| &it.setups).flat_map(|it| &it.trials);
        let verdicts = || trials().filter_map(|it| it.trial.verdict());
        let are_published =
            verdicts().next().is_some() && verdicts().all(|it| it.rules == Rules::Published);
        let rules =
            scoring.rules.unwrap_or(if are_published { Rules::Published } else { Rules::Strict });
        let places = places(trials().map(|it| &it.trial));
        let mut by_task = vec![Vec::new(); places.len()];
        trials().for_each(|it| by_task[places[&it.trial.task[..]].task].push(it));
        let tasks: Vec<_> = by_task.iter().map(|it| Task::of(it, rules)).collect();
        let shared: Vec<_> = by_task.iter().map(|it| language_and_category(it)).collect();

        let mut arms = Vec::new();
        for (run, of) in runs.iter().flat_map(|run| run.setups.iter().map(move |it| (run, it))) {
            let (setup, own_language) = (&of.setup, of.setup.setting("language").as_str());
            let row = |stored: &'a StoredTrial| {
                let place = places[&stored.trial.task[..]];
                let (language, category) = shared[place.task];
                let language = stored.language.as_deref().or(own_language).or(language);
                let grade = stored.trial.outcome.grade_under(rules, &setup.options);
                let device = stored.cell("device");
                let is_on_gpu = is_gpu_language(language)
                    || device.map_or(setup.options.device != Device::Cpu, |it| it != "cpu");
                let counts = grade.is_judged && !tasks[place.task].is_unsound;
                let has_speed = tasks[place.task].has_speed;
                Row {
                    place,
                    run,
                    setup,
                    stored,
                    grade,
                    counts,
                    has_speed,
                    language,
                    category,
                    is_on_gpu,
                }
            };
            let rows = of.trials.iter().map(row).collect();
            let arm = Arm { name: setup.name.clone(), setup, rows, unanswered: Vec::new() };
            add_arm(&mut arms, arm);
        }
        disambiguate_names(&mut arms, runs);
        find_unanswered(&mut arms, &BTreeSet::from_iter(places.into_values()));
        let mut study =
            Self { runs, scoring, rules, tasks, arms, unshown: Vec::new(), cohorts: Vec::new() };
        study.apply_conditions()?;
        Ok(Self { cohorts: cohorts::form(&study.arms), ..study })
    }

    /// The trials of one group alone.
    pub(crate) fn within(&self, grouping: Grouping, group: &str) -> Self {
        let part = |arm: &Arm<'a>| {
            let rows =
                Vec::from_iter(arm.rows.iter().copied().filter(|row| grouping.group(row) == group));
            let (name, setup) = (arm.name.clone(), arm.setup);
            (!rows.is_empty()).then_some(Arm { name, setup, rows, unanswered: Vec::new() })
        };
        Self {
            scoring: self.scoring.clone(),
            tasks: self.tasks.clone(),
            arms: self.arms.iter().filter_map(part).collect(),
            unshown: Vec::new(),
            cohorts: self.cohorts.clone(),
            ..*self
        }
    }

    pub(crate) fn cohort_of(&self, setup: &str) -> usize {
        let has_it =
            |cohort: &Cohort| self.cohorts.len() == 1 || cohort.setups.iter().any(|it| it == setup);
        self.cohorts.iter().position(has_it).unwrap_or(0)
    }

    pub(crate) fn rows(&self) -> impl Iterator<Item = &Row<'a>> + Clone {
        self.arms.iter().flat_map(|it| &it.rows)
    }

    pub(crate) fn arm(&self, name: &str) -> Result<&Arm<'a>> {
        let names = || self.arms.iter().map(|it| &it.name);
        self.arms.iter().find(|it| it.name == name).ok_or_else(|| {
            let remedy = format!("choose from {}", listed(names()));
            Error::new(format!("there is no set-up called `{name}`"), remedy).suggest(name, names())
        })
    }

    pub fn setup_names(&self) -> Vec<&str> {
        self.arms.iter().map(|it| &it.name[..]).collect()
    }

    fn apply_conditions(&mut self) -> Result<()> {
        const MOST_SHOWN: usize = 30;
        let Scoring { only, fail, .. } = &self.scoring;
        for condition in only.iter().chain(fail) {
            let rows = self.arms.iter().flat_map(|arm| arm.rows.iter().map(move |row| (arm, row)));
            let known: BTreeSet<_> =
                rows.map(|(arm, row)| condition.value_in(&arm.name, row)).collect();
            if !known.contains(&*condition.value) {
                let Condition { key, value } = condition;
                let remedy =
                    format!("choose one such as {}", listed(known.iter().take(MOST_SHOWN)));
                return Err(Error::new(format!("no trial has the {key} `{value}`"), remedy)
                    .suggest(value, &known));
            }
        }
        for Arm { name, rows, .. } in &mut self.arms {
            let meets = |row: &Row, key| only.iter().any(|it| it.key == key && it.holds(name, row));
            rows.retain(|row| only.iter().all(|it| it.is_on_setups() || meets(row, it.key)));
            for row in rows.iter_mut().filter(|row| fail.iter().any(|it| it.holds(name, row))) {
                row.grade = row.grade.failed();
            }
        }
        self.arms.retain(|it| !it.rows.is_empty());
        let named = Vec::from_iter(only.iter().filter(|it| it.is_on_setups()).map(|it| &it.value));
        let is_unshown = |it: &mut Arm| !named.is_empty() && !named.contains(&&it.name);
        self.unshown = self.arms.extract_if(.., is_unshown).collect();
        match self.arms.is_empty() {
            true => Err(Error::new("no trial meets all that --only asks", "leave a condition out")),
            false => Ok(()),
        }
    }
}

impl<'a> Task<'a> {
    fn of(trials: &[&'a StoredTrial], rules: Rules) -> Self {
        let verdicts = || trials.iter().filter_map(|it| it.trial.verdict());
        let kind = trials.iter().find_map(|it| it.kind);
        let has_bench = verdicts().find_map(|it| Some(it.patch?.has_bench));
        let has_speed = has_bench.or_else(|| trials.iter().find_map(|stored| stored.has_speed));
        let has_expert_time = trials.iter().any(|stored| stored.trial.outcome.times()[1].is_some());
        let has_expert = trials.iter().map(|stored| stored.has_expert).max().flatten();
        let timed = verdicts().filter_map(|it| Some(it.speed.as_ref()?.expert_speedup?.value));
        let rough = fairlap_stats::median(verdicts().filter_map(|it| it.patch?.expert_speedup));
        Self {
            expert_speedup: rough.map(|rough| fairlap_stats::median(timed).unwrap_or(rough)),
            id: &trials[0].trial.task,
            kind,
            is_unsound: rules == Rules::Strict
                && trials.iter().any(|it| Flag::UNSOUND.into_iter().any(|flag| it.has_flag(flag))),
            has_speed: has_speed.unwrap_or(kind != Some(Kind::Patch)),
            has_expert: if has_expert_time { Some(true) } else { has_expert },
        }
    }
}

/// The language is for trials without one, and only known where all the others agree.
fn language_and_category<'a>(trials: &[&'a StoredTrial]) -> (Option<&'a str>, Option<&'a str>) {
    let language = trials.iter().filter_map(|it| it.language.as_deref()).all_equal_value().ok();
    (language, trials.iter().find_map(|it| it.category.as_deref()))
}
