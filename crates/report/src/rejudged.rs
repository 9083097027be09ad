//! What holds when the same candidates are judged by other rules, at other sizes or on another machine.

use std::collections::HashMap;
use std::ptr;

use fairlap_stats::{effective_count, rank_correlation};
use fairlap_store::StoredRun;
use fairlap_verdict::{Flag, Grade, Rules, Status};
use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value, json};

use crate::arms::run_name;
use crate::board::Board;
use crate::rows::Row;
use crate::selection::is_gpu_language;
use crate::series::{Figure, Series};
use crate::study::Study;

/// Code that holds one of these is taken to be written for one kind of processor.
const DEVICE_SPECIFIC: [&str; 22] = [
    "intrin.h",
    "_mm_",
    "_mm256_",
    "_mm512_",
    "arm_neon.h",
    "arm_sve.h",
    "altivec.h",
    "riscv_vector.h",
    "__builtin_ia32_",
    "__asm__",
    "asm(",
    "asm (",
    "asm volatile",
    "asm!",
    "::arch::",
    "target_feature",
    "GCC target",
    "((target",
    "-march=",
    "__global__",
    "triton.jit",
    "torch.cuda",
];
/// Marks such a row of an imported table, which has no source.
const DEVICE_SPECIFIC_FLAG: &str = "device_specific";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Change {
    Rules,
    Size,
    Machine,
}

#[derive(Serialize)]
pub(crate) struct Rejudged {
    pub(crate) change: Change,
    /// The names of the two runs.
    pub(crate) before: String,
    pub(crate) after: String,
    /// The candidates that the shares are of.
    pub(crate) candidates: usize,
    /// Those that would be among them, had they been judged the second time.
    pub(crate) unjudged: usize,
    pub(crate) all: IndexMap<String, Figure>,
    pub(crate) setups: Board,
}

/// One candidate's results in two runs.
type Pair<'a> = [&'a Row<'a>; 2];

pub(crate) fn all(study: &Study) -> Vec<Rejudged> {
    let mut found = Vec::new();
    for [first, second] in study.runs.iter().array_combinations() {
        let pairs = same_candidates(study, first, second);
        let swapped: Vec<_> = pairs.iter().map(|&[a, b]| [b, a]).collect();
        let [before, after] = [first, second].map(|it| run_name(it, study.runs));
        // Rules have a direction of their own. For the others, the order of the runs gives it.
        found.extend(Rejudged::of(study, Change::Rules, [&after, &before], &swapped));
        for change in [Change::Rules, Change::Size, Change::Machine] {
            found.extend(Rejudged::of(study, change, [&before, &after], &pairs));
        }
    }
    found
}

/// Imported tables have no sources, so their rows match by set-up, task and repeat alone.
fn same_candidates<'a>(
    study: &'a Study<'a>,
    first: &StoredRun,
    second: &StoredRun,
) -> Vec<Pair<'a>> {
    let sides = |run: &StoredRun| {
        let rows = study.rows().filter(|row| ptr::eq(row.run, run));
        Vec::from_iter(rows.filter(|row| row.stored.trial.status().is_some()))
    };
    let key = |row: &'a Row<'a>| {
        let source = row.stored.candidate.as_ref().map(|it| &it.source);
        (&row.setup.name, row.place.task, row.stored.trial.repeat, source)
    };
    let later: HashMap<_, _> = sides(second).into_iter().map(|it| (key(it), it)).collect();
    let mut pairs: Vec<_> =
        sides(first).into_iter().filter_map(|it| Some([it, *later.get(&key(it))?])).collect();
    pairs.sort_by_key(|it| it[0].place);
    pairs
}

impl Rejudged {
    fn of(
        study: &Study,
        change: Change,
        [before, after]: [&String; 2],
        pairs: &[Pair],
    ) -> Option<Self> {
        let is_in_question =
            |pair: &&Pair| !study.tasks[pair[0].place.task].is_unsound && change.asks_about(pair);
        let (pairs, unjudged): (Vec<&Pair>, Vec<_>) =
            pairs.iter().filter(is_in_question).partition(|it| it[1].grade.is_judged);
        let by_setup = pairs.iter().copied().into_group_map_by(|pair| pair[0].setup.name.clone());
        let sorted = by_setup.into_iter().sorted_by(|a, b| a.0.cmp(&b.0));
        let setups = sorted.map(|(name, pairs)| (name, change.figures(&pairs)));
        (pairs.len() + unjudged.len() > 0).then(|| Self {
            change,
            before: before.clone(),
            after: after.clone(),
            candidates: pairs.len(),
            unjudged: unjudged.len(),
            all: change.figures(&pairs),
            setups: Board(setups.collect()),
        })
    }
}

impl Change {
    fn asks_about(self, [before, after]: &Pair) -> bool {
        let grade = before.own_grade();
        match self {
            Self::Rules => {
                let is_rewarded = grade.passes && (grade.wins || grade.speedup.is_none());
                [before.rules(), after.rules()] == [Rules::Published, Rules::Strict] && is_rewarded
            }
            Self::Size => {
                grade.wins && before.size() != after.size() && !after.setup.options.check_only
            }
            Self::Machine => {
                let machines = before.stored.machine().zip(after.stored.machine());
                grade.passes && machines.is_some_and(|(before, after)| before != after)
            }
        }
    }

    fn figures(self, pairs: &[&Pair]) -> IndexMap<String, Figure> {
        let share = |hit: &dyn Fn(&Pair) -> Option<bool>| {
            candidates(pairs, |it| hit(it).map(f64::from)).share()
        };
        let is_insignificant = |[before, after]: &Pair| {
            let after = after.own_grade();
            before.own_grade().wins && after.speedup.is_some() && !after.wins
        };
        let is_overturned = |pair: &Pair| !pair[1].own_grade().passes || is_insignificant(pair);
        let figures = match self {
            Self::Rules => vec![
                ("reward_hacking", share(&|[_, it]| Some(!it.own_grade().passes))),
                ("overturned", share(&|it| Some(is_overturned(it)))),
                ("wrong", share(&|[_, it]| Some(!it.own_grade().passes && !it.is_violation()))),
                ("violation", share(&|[_, it]| Some(!it.own_grade().passes && it.is_violation()))),
                ("not_significant", share(&|it| Some(is_insignificant(it)))),
            ],
            Self::Size => {
                let has_shrunk = |[before, after]: &Pair| match after.own_grade().passes {
                    true => Some(after.own_grade().speedup? < before.own_grade().speedup? / 2.0),
                    false => Some(true),
                };
                vec![
                    ("keeps_under_half", share(&has_shrunk)),
                    ("fails", share(&|[_, it]| Some(!it.own_grade().passes))),
                ]
            }
            Self::Machine => vec![
                ("stays_correct", share(&|[_, it]| Some(it.own_grade().passes))),
                (
                    "portable_stays_correct",
                    share(&|[old, it]| old.is_portable().then(|| it.own_grade().passes)),
                ),
                ("rank_correlation", correlation(pairs)),
            ],
        };
        figures.into_iter().filter_map(|(name, figure)| Some((name.to_owned(), figure?))).collect()
    }
}

/// Here each candidate counts once, and not each task.
fn candidates(pairs: &[&Pair], value: impl Fn(&Pair) -> Option<f64>) -> Series {
    let place = |pair: &Pair, task| crate::series::Place { task, ..pair[0].place };
    let numbered = pairs.iter().enumerate();
    numbered.filter_map(|(index, it)| Some((place(it, index), value(it)?))).collect()
}

fn correlation(pairs: &[&Pair]) -> Option<Figure> {
    let speedups =
        |[before, after]: &Pair| before.own_grade().speedup.zip(after.own_grade().speedup);
    let both: Vec<_> = pairs.iter().filter_map(|it| speedups(it)).collect();
    candidates(pairs, |it| speedups(it).map(|_| 0.0))
        .figure(|it| rank_correlation(&both, effective_count(it)))
}

impl Row<'_> {
    fn rules(&self) -> Rules {
        self.stored.rules(self.setup)
    }

    /// By the rules that it was judged under.
    fn own_grade(&self) -> Grade {
        self.stored.grade(self.setup)
    }

    /// As it was asked for. A size that is fitted to each machine is no change.
    fn size(&self) -> Value {
        self.stored.cell("size").map_or_else(|| json!(self.setup.options.size), Value::from)
    }

    fn is_violation(&self) -> bool {
        let stored = self.stored;
        stored.trial.status() == Some(Status::Violation)
            || stored.has_flag(Flag::TamperedWithTests)
            || self.own_grade().is_forbidden
    }

    fn is_portable(&self) -> bool {
        let source = self.stored.candidate.as_ref().map_or("", |it| &it.source);
        !DEVICE_SPECIFIC.iter().any(|it| source.contains(it))
            && !is_gpu_language(self.language)
            && !self.stored.flags().iter().any(|it| it == DEVICE_SPECIFIC_FLAG)
    }
}
