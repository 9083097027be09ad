//! The trials of one or more runs, graded and lined up by task.

use std::collections::BTreeSet;

use fairlap_store::{Setup, StoredRun, StoredTrial};
use fairlap_task::{Error, Kind, Result, listed};
use fairlap_verdict::{Device, Flag, Grade, Rules};

use crate::arms::{add_arm, find_unanswered, tell_namesakes_apart};
use crate::cost::{Cache, Weights};
use crate::selection::{Condition, is_gpu_language};
use crate::series::{Place, Series, places};

#[derive(Default)]
pub struct Scoring {
    /// `None` for strict ones, unless fairlap judged every trial by published rules.
    pub rules: Option<Rules>,
    pub weights: Weights,
    /// `None` for the reported counts, where every trial has them.
    pub cache: Option<Cache>,
    /// A trial must meet one condition of each key.
    pub only: Vec<Condition>,
    /// A trial that meets one counts as failed.
    pub fail: Vec<Condition>,
}

pub struct Study<'a> {
    pub(crate) runs: &'a [StoredRun],
    pub(crate) scoring: Scoring,
    pub(crate) rules: Rules,
    /// By [`Place::task`].
    pub(crate) tasks: Vec<Task<'a>>,
    pub(crate) arms: Vec<Arm<'a>>,
    /// Those that `--only setup=` leaves out. They still make the common denominators.
    pub(crate) unshown: Vec<Arm<'a>>,
}

#[derive(Clone, Default)]
pub(crate) struct Task<'a> {
    pub(crate) id: &'a str,
    pub(crate) kind: Option<Kind>,
    /// Shown to prove nothing, and so in no strict score.
    pub(crate) is_unsound: bool,
    /// A patch task without a benchmark has no speed to win.
    pub(crate) has_speed: bool,
}

/// A set-up, with its trials.
pub(crate) struct Arm<'a> {
    /// The set-up's, with its run's where another run has a namesake.
    pub(crate) name: String,
    pub(crate) setup: &'a Setup,
    /// In the order of places.
    pub(crate) rows: Vec<Row<'a>>,
    /// The tasks that its table has no row for, in order. A run of ours lacks only what it has not run.
    pub(crate) unanswered: Vec<Place>,
}

#[derive(Clone, Copy)]
pub(crate) struct Row<'a> {
    pub(crate) place: Place,
    pub(crate) run: &'a StoredRun,
    pub(crate) stored: &'a StoredTrial,
    pub(crate) grade: Grade,
    /// Judged, and on a sound task.
    pub(crate) counts: bool,
    pub(crate) language: Option<&'a str>,
    pub(crate) category: Option<&'a str>,
    pub(crate) is_on_gpu: bool,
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
                let is_on_gpu = is_gpu_language(language)
                    || stored
                        .cell("device")
                        .map_or(setup.options.device != Device::Cpu, |it| it != "cpu");
                let counts = grade.is_judged && !tasks[place.task].is_unsound;
                Row { place, run, stored, grade, counts, language, category, is_on_gpu }
            };
            let rows = of.trials.iter().map(row).collect();
            add_arm(
                &mut arms,
                Arm { name: setup.name.clone(), setup, rows, unanswered: Vec::new() },
            );
        }
        tell_namesakes_apart(&mut arms, runs);
        find_unanswered(&mut arms, &BTreeSet::from_iter(places.into_values()));
        let mut study = Self { runs, scoring, rules, tasks, arms, unshown: Vec::new() };
        study.apply_conditions().map(|()| study)
    }

    pub(crate) fn rows(&self) -> impl Iterator<Item = &Row<'a>> + Clone {
        self.arms.iter().flat_map(|it| &it.rows)
    }

    pub(crate) fn arm(&self, name: &str) -> Result<&Arm<'a>> {
        let names = || self.arms.iter().map(|it| &it.name);
        self.arms.iter().find(|it| it.name == name).ok_or_else(|| {
            Error::new(
                format!("there is no set-up called `{name}`"),
                format!("choose from {}", listed(names())),
            )
            .suggest(name, names())
        })
    }

    pub fn setup_names(&self) -> Vec<&str> {
        self.arms.iter().map(|it| &it.name[..]).collect()
    }

    fn apply_conditions(&mut self) -> Result<()> {
        const MOST_SHOWN: usize = 30;
        let Scoring { only, fail, .. } = &self.scoring;
        for condition in only.iter().chain(fail) {
            let of_arm = |arm: &Arm| {
                Vec::from_iter(
                    arm.rows.iter().map(|it| condition.value_in(&arm.name, it).to_owned()),
                )
            };
            let known: BTreeSet<_> = self.arms.iter().flat_map(of_arm).collect();
            if !known.contains(&condition.value) {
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
        Self {
            id: &trials[0].trial.task,
            kind,
            is_unsound: rules == Rules::Strict
                && trials.iter().any(|it| Flag::UNSOUND.into_iter().any(|flag| it.has_flag(flag))),
            has_speed: has_bench.unwrap_or(kind != Some(Kind::Patch)),
        }
    }
}

impl Arm<'_> {
    pub(crate) fn is_imported(&self) -> bool {
        !self.setup.setting("imported").is_null()
    }

    pub(crate) fn is_of_a_table(&self) -> bool {
        self.setup.setting("imported") == "csv"
    }

    pub(crate) fn has(&self, place: Place) -> bool {
        self.rows.binary_search_by_key(&place, |it| it.place).is_ok()
    }

    pub(crate) fn solved(&self) -> Series {
        series(&self.rows, |it| Some(it.grade.passes.into()))
    }
}

/// Over the rows that count, and that have a value.
pub(crate) fn series<'a>(rows: &[Row<'a>], value: impl Fn(&Row<'a>) -> Option<f64>) -> Series {
    rows.iter().filter(|it| it.counts).filter_map(|it| Some((it.place, value(it)?))).collect()
}

/// Each task's repeats.
pub(crate) fn by_task<'a, 'b>(rows: &'b [Row<'a>]) -> impl Iterator<Item = &'b [Row<'a>]> {
    rows.chunk_by(|a, b| a.place == b.place)
}

/// The language is for trials without one, and only known where all the others agree.
fn language_and_category<'a>(trials: &[&'a StoredTrial]) -> (Option<&'a str>, Option<&'a str>) {
    let mut languages = trials.iter().filter_map(|it| it.language.as_deref());
    let language = languages.next().filter(|first| languages.all(|it| it == *first));
    (language, trials.iter().find_map(|it| it.category.as_deref()))
}
