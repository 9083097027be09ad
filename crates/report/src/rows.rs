//! A study's trials: one row for each, grouped by set-up.

use fairlap_store::{Setup, StoredRun, StoredTrial};
use fairlap_verdict::Grade;

use crate::series::{Place, Series};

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
    pub(crate) setup: &'a Setup,
    pub(crate) stored: &'a StoredTrial,
    pub(crate) grade: Grade,
    /// Judged, and on a sound task.
    pub(crate) counts: bool,
    /// False on a patch task without a benchmark, which has no speed to win.
    pub(crate) has_speed: bool,
    pub(crate) language: Option<&'a str>,
    pub(crate) category: Option<&'a str>,
    pub(crate) is_on_gpu: bool,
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

    /// A set-up that never passes has no time, but a share of fast answers all the same.
    pub(crate) fn is_timed(&self) -> bool {
        let is_never_right =
            !self.setup.options.check_only && self.rows.iter().all(|row| !row.grade.passes);
        is_never_right || self.rows.iter().any(|row| row.grade.speedup.is_some())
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
