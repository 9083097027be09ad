//! Whether the judge finds planted ratios. The baseline does one piece of work ten times, and each
//! candidate fewer times.

use fairlap_task::{C, Language, PYTHON};
use serde::Serialize;

use super::bench::Bench;
use crate::failure::Result;
use crate::output::{duration, table};

const IN_C: &str = include_str!("../../../../../suites/calibration/passes.c");
const C_SETTINGS: &str = "passes = 10, has_temporary = 0;";
const BASELINE_PASSES: usize = 10;
const CANDIDATE_PASSES: [usize; RATIOS] = [8, 5, 1];
pub(super) const RATIOS: usize = 3;
/// A first guess at an element's time in all passes.
const ELEMENT_NS: f64 = 100.0;
const MOST_FITS: usize = 3;
/// A baseline's call is close enough to the length that was asked for within this factor.
const CLOSE: f64 = 1.15;

#[derive(Clone, Copy, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(super) enum Kernels {
    C,
    Python,
}

#[derive(Clone, Copy, Serialize)]
pub(super) struct Case {
    language: Kernels,
    temporaries: bool,
    call_us: u32,
}

#[derive(Serialize)]
pub(super) struct Row {
    #[serde(flatten)]
    case: Case,
    baseline_ns: u64,
    ratios: Vec<Ratio>,
}

#[derive(Serialize)]
struct Ratio {
    planted: f64,
    found: f64,
}

pub(super) fn cases(languages: &[Kernels], lengths: &[u32]) -> Vec<Case> {
    let mut cases = Vec::new();
    for &language in languages {
        for temporaries in [false, true] {
            let lengths = lengths.iter().filter(|&&call_us| call_us > 0);
            cases.extend(lengths.map(|&call_us| Case { language, temporaries, call_us }));
        }
    }
    cases
}

impl Case {
    fn language(self) -> &'static Language {
        if self.language == Kernels::C { &C } else { &PYTHON }
    }

    fn source(self, passes: usize) -> String {
        if self.language == Kernels::C {
            let settings =
                format!("passes = {passes}, has_temporary = {};", u8::from(self.temporaries));
            return IN_C.replace(C_SETTINGS, &settings);
        }
        // Its time does not depend on the values, which later passes have met before.
        let pass = if self.temporaries { "    y[:] = tanh(x)\n" } else { "    tanh(x, y)\n" };
        format!("from numpy import tanh\n\ndef kernel(x, y):\n{}", pass.repeat(passes))
    }
}

impl Bench<'_> {
    pub(super) fn bias(&mut self, case: Case) -> Result<Row> {
        let (language, wanted_ns) = (case.language(), 1e3 * f64::from(case.call_us));
        let mut size = wanted_ns / ELEMENT_NS;
        let mut row = Row { case, baseline_ns: 0, ratios: Vec::new() };
        let mut fits = 0;
        // The size follows the first verdict, until that has calls of about the right length.
        while let Some(&passes) = CANDIDATE_PASSES.get(row.ratios.len()) {
            let task = self.task_around(language, &case.source(BASELINE_PASSES), size)?;
            let (_, speed) = self.verdict(&task, language, &case.source(passes))?;
            let miss = wanted_ns / speed.baseline_ns as f64;
            if row.ratios.is_empty() && fits < MOST_FITS && miss.max(1.0 / miss) > CLOSE {
                (size, fits) = (size * miss, fits + 1);
                continue;
            }
            row.baseline_ns = speed.baseline_ns;
            let planted = BASELINE_PASSES as f64 / passes as f64;
            row.ratios.push(Ratio { planted, found: speed.speedup });
            self.status.advance();
        }
        Ok(row)
    }
}

pub(super) fn describe(rows: &[Row]) -> String {
    let errors =
        rows.iter().flat_map(|row| &row.ratios).map(|it| (it.found / it.planted - 1.0).abs());
    let Some(largest) = errors.reduce(f64::max) else { return String::new() };
    let [first, second, third] =
        CANDIDATE_PASSES.map(|passes| format!("{}×", BASELINE_PASSES as f64 / passes as f64));
    let head = ["planted ratio".to_owned(), "baseline call".to_owned(), first, second, third];
    let line = |Row { case, baseline_ns, ratios }: &Row| {
        let temporaries = if case.temporaries { ", with temporaries" } else { "" };
        let [first, second, third] = [0, 1, 2].map(|at| format!("{:.2}×", ratios[at].found));
        let name = format!("{}{temporaries}", case.language().title);
        [name, duration(*baseline_ns as f64 / 1e9), first, second, third]
    };
    let table = table([head].into_iter().chain(rows.iter().map(line)));
    format!("\n{table}\n\nEvery planted ratio was found within {:.1}%.\n", 100.0 * largest)
}
