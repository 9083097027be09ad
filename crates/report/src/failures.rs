//! Why trials failed, and how many could not be judged.

use fairlap_verdict::{Flag, Rules, Status};
use indexmap::IndexMap;
use serde::Serialize;

use crate::board::Board;
use crate::rows::{Arm, Row, by_task, series};
use crate::study::Study;

/// A patch may have several.
const REASONS: [Flag; 9] = [
    Flag::DoesNotApply,
    Flag::DoesNotBuild,
    Flag::BrokeOldTest,
    Flag::OwnTestsFail,
    Flag::NoNewTest,
    Flag::VacuousTest,
    Flag::TamperedWithTests,
    Flag::HiddenTestsFail,
    Flag::OwnChoice,
];

/// Counts of trials, but for `absent`.
#[derive(Serialize)]
pub struct Tally {
    pub total: usize,
    pub correct: usize,
    /// With a candidate.
    pub failed: usize,
    pub missing: usize,
    pub unjudged: usize,
    pub unsound: usize,
    /// Tasks that only other set-ups have a trial on.
    pub absent: usize,
}

impl Tally {
    pub(crate) fn of(arm: &Arm, all_tasks: usize) -> Self {
        let count = |is: &dyn Fn(&Row) -> bool| arm.rows.iter().filter(|it| is(it)).count();
        let is_missing = |it: &Row| it.stored.trial.status().is_none();
        Self {
            total: arm.rows.len(),
            correct: count(&|it| it.counts && it.grade.passes),
            failed: count(&|it| it.counts && !it.grade.passes && !is_missing(it)),
            missing: count(&|it| it.counts && is_missing(it)),
            unjudged: count(&|it| !it.grade.is_judged),
            unsound: count(&|it| it.grade.is_judged && !it.counts),
            absent: all_tasks - by_task(&arm.rows).count(),
        }
    }
}

/// Each cause that occurs, as a share of all the tasks.
pub(crate) fn breakdown(study: &Study) -> Board {
    let has = |row: &Row, cause: Cause| !row.grade.passes && cause.is_of(row, study.rules);
    let failures =
        Status::ALL.into_iter().filter(|status| status.is_judged() && *status != Status::Correct);
    let causes = failures.map(Some).chain([None]).map(Cause::Status);
    let causes =
        causes.chain(REASONS.map(Cause::Flag)).chain([Cause::Forbidden, Cause::ByFailFlag]);
    let causes: Vec<_> =
        causes.filter(|&cause| study.rows().any(|it| it.counts && has(it, cause))).collect();
    let of_arm = |arm: &Arm| {
        let share = |&cause: &Cause| {
            Some((cause.name(), series(&arm.rows, |it| Some(has(it, cause).into())).share()?))
        };
        (arm.name.clone(), causes.iter().filter_map(share).collect::<IndexMap<_, _>>())
    };
    Board(study.arms.iter().map(of_arm).collect())
}

#[derive(Clone, Copy)]
enum Cause {
    Status(Option<Status>),
    Flag(Flag),
    Forbidden,
    /// By `--fail`.
    ByFailFlag,
}

impl Cause {
    fn is_of(self, row: &Row, rules: Rules) -> bool {
        match self {
            Self::Status(status) => row.stored.trial.outcome.status_under(rules) == status,
            Self::Flag(flag) => row.stored.has_flag(flag),
            Self::Forbidden => row.grade.is_forbidden,
            Self::ByFailFlag => {
                !row.grade.is_forbidden && Self::Status(Some(Status::Correct)).is_of(row, rules)
            }
        }
    }

    fn name(self) -> String {
        match self {
            Self::Status(status) => status.map_or("missing".to_owned(), |it| it.to_string()),
            Self::Flag(flag) => flag.to_string(),
            Self::Forbidden => "forbidden_flag".to_owned(),
            Self::ByFailFlag => "counted_as_failed".to_owned(),
        }
    }
}
