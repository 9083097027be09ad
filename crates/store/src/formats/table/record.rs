//! Makes a trial of one row.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Display;

use fairlap_stats::MARGIN;
use fairlap_task::{Error, Language, listed};
use fairlap_verdict::{Finding, Interval, Status};

use super::Fault;
use super::columns::{COUNTS, MEASURES, TEXTS, is_ours, is_spelling_of};
use super::numbers::{Decimal, Readings, is_unknown};
use super::sheet::{Line, Sheet};
use crate::{Effort, Outcome, Reported, Tokens, Trial};

const FINDINGS: [Finding; 4] =
    [Finding::Faster, Finding::Slower, Finding::Same, Finding::Inconclusive];
const DEVICES: [&str; 5] = ["cpu", "gpu", "cuda", "hip", "opencl"];
const MOST_TURNS: f64 = 100_000.0;

type Result<T> = std::result::Result<T, Error>;

pub(super) struct Record<'a> {
    pub(super) line: usize,
    pub(super) setup: &'a str,
    pub(super) trial: Trial,
    pub(super) turn: Option<u32>,
    pub(super) category: Option<String>,
    pub(super) language: Option<String>,
    pub(super) cells: BTreeMap<String, String>,
}

pub(super) struct Reader<'a> {
    sheet: &'a Sheet,
    places: HashMap<&'a str, usize>,
    statuses: Vec<String>,
    /// The columns that are kept as they are.
    texts: Vec<&'a str>,
    /// With the line that shows it, unless the user gave it.
    decimal: Option<(Decimal, Option<usize>)>,
}

struct Cells<'a, 'b> {
    reader: &'b Reader<'a>,
    line: &'a Line,
}

impl<'a> Reader<'a> {
    pub(super) fn new(sheet: &'a Sheet, given: Option<Decimal>) -> Self {
        let numeric: Vec<_> =
            MEASURES.iter().chain(&COUNTS).filter_map(|it| sheet.index(it)).collect();
        let shown = |line: &Line| {
            let decimal = numeric.iter().find_map(|&it| Readings::of(line.cell(it)).proven())?;
            Some((decimal, Some(line.number)))
        };
        let names = || sheet.columns.iter().map(String::as_str);
        let texts = names().filter(|it| TEXTS.contains(it) || !it.is_empty() && !is_ours(it));
        Self {
            sheet,
            places: names().zip(0..).collect(),
            statuses: Status::ALL.iter().map(Status::to_string).chain(["missing".into()]).collect(),
            texts: texts.collect(),
            decimal: given.map(|it| (it, None)).or_else(|| sheet.lines.iter().find_map(shown)),
        }
    }

    pub(super) fn record(&self, line: &'a Line) -> std::result::Result<Record<'a>, Fault> {
        Cells { reader: self, line }.record().map_err(|error| Fault { line: line.number, error })
    }
}

impl<'a> Cells<'a, '_> {
    fn record(&self) -> Result<Record<'a>> {
        self.check_shape()?;
        let (setup, task) = (self.required("setup")?, self.required("task")?);
        let status = self.required("status")?;
        // `missing` comes after the statuses.
        let status = Status::ALL.get(choice("status", status, &self.reader.statuses)?).copied();
        let (turn, message) =
            (self.count("turn", MOST_TURNS)?.map(|it| it as u32), self.text("message"));
        let mut cells = self.kept()?;
        let outcome = match status {
            Some(status) => Outcome::Imported(self.reported(status, message.unwrap_or_default())?),
            None => {
                let times = MEASURES.into_iter().filter(|it| it.ends_with("_ns"));
                let known =
                    times.filter_map(|it| Some((it.to_owned(), self.known(it)?.to_owned())));
                cells.extend(known);
                Outcome::Missing(message.map(str::to_owned))
            }
        };
        let trial = Trial {
            task: task.to_owned(),
            family: self.known("family").map(str::to_owned),
            repeat: self.count("repeat", u32::MAX.into())?.unwrap_or(0) as u32,
            outcome,
            effort: self.effort(turn)?,
        };
        let spelling = |it| Language::named(it).map_or(it, |it| it.name).to_lowercase();
        let language = self.known("language").map(spelling);
        let category = self.known("category").map(str::to_owned);
        Ok(Record { line: self.line.number, setup, trial, turn, category, language, cells })
    }

    fn check_shape(&self) -> Result<()> {
        let columns = &self.reader.sheet.columns;
        if self.line.cells().skip(columns.len()).any(|it| !it.is_empty()) {
            let remedy =
                "put quotes around a cell that holds the delimiter, such as a decimal comma";
            let cause = format!("this row has more than the header's {} cells", columns.len());
            return Err(Error::new(cause, remedy));
        }
        // A quote that is never closed swallows the rows after it.
        let delimiter = char::from(self.reader.sheet.delimiter);
        let is_row = |text: &str| {
            let is_status =
                |cell| self.reader.statuses.iter().any(|name| is_spelling_of(cell, name));
            text.split(delimiter).count() >= columns.len() && text.split(delimiter).any(is_status)
        };
        if self.line.cells().any(|it| it.lines().skip(1).any(is_row)) {
            let cause = "a quote opens in this row, and runs on into the next";
            return Err(Error::new(cause, "close or remove it"));
        }
        Ok(())
    }

    fn kept(&self) -> Result<BTreeMap<String, String>> {
        let text = |name: &&str| {
            let cell = if is_ours(name) { self.known(name) } else { self.text(name) };
            Some((name.to_string(), cell?.to_owned()))
        };
        let mut cells: BTreeMap<_, _> = self.reader.texts.iter().filter_map(text).collect();
        for (name, words) in [("device", &DEVICES[..]), ("rules", &["strict", "published"])] {
            cells.extend(self.word(name, words)?.map(|it| (name.to_owned(), it.to_owned())));
        }
        let flags = self.known("flags").map(|it| it.to_lowercase().replace([',', ';', '|'], " "));
        cells.extend(flags.map(|it| ("flags".to_owned(), it)));
        Ok(cells)
    }

    fn reported(&self, status: Status, message: &str) -> Result<Reported> {
        // Harnesses give a failure the time 0 or -1.
        let positive = |name| match self.number(name)? {
            Some(value) if value <= 0.0 && status == Status::Correct => Err(Error::new(
                format!("`{name}` is {value}, though the row is correct"),
                "give a number above 0, or leave the cell empty if it is unknown",
            )),
            value => Ok(value.filter(|it| *it > 0.0)),
        };
        let (baseline_ns, candidate_ns) = (positive("baseline_ns")?, positive("candidate_ns")?);
        let (given, low, high) = (positive("speedup")?, positive("low")?, positive("high")?);
        let value = given.or_else(|| Some(baseline_ns? / candidate_ns?));
        let of_interval = match (low, value, high) {
            (None, _, None) => None,
            (Some(low), Some(value), Some(high)) if low <= value && value <= high => {
                Some(finding(low, high))
            }
            _ if status != Status::Correct => None,
            _ => {
                let cause = "the speedup does not lie between `low` and `high`";
                return Err(Error::new(cause, "give both ends of its interval, or neither"));
            }
        };
        let finding = self.word("finding", &FINDINGS)?.or(of_interval).filter(|_| value.is_some());
        if let (Some(it @ Finding::Faster), Some(..1.0))
        | (Some(it @ Finding::Slower), Some(1.0..)) = (finding, value)
        {
            return Err(Error::new(
                format!("the finding is `{it}`, but the speedup says otherwise"),
                "a speedup is the baseline's time over the candidate's; correct one of them",
            ));
        }
        let expert_ns = positive("expert_ns")?;
        let speedup =
            value.filter(|_| given.or(low).is_some()).map(|value| Interval { value, low, high });
        let reported = Reported::new(status, message);
        Ok(Reported { baseline_ns, expert_ns, candidate_ns, speedup, finding, ..reported })
    }

    fn effort(&self, turns: Option<u32>) -> Result<Option<Effort>> {
        let tokens = |name| self.count(name, 1e15);
        let amount = |name| match self.number(name)? {
            Some(value) if value < 0.0 => {
                Err(Error::new(format!("`{name}` is below 0"), "correct it, or leave it empty"))
            }
            value => Ok(value),
        };
        let effort = Effort {
            turns,
            tokens: Tokens {
                input: tokens("tokens_input")?,
                cache_read: tokens("tokens_cache_read")?,
                cache_write: tokens("tokens_cache_write")?,
                output: tokens("tokens_output")?,
                reasoning: None,
            },
            ideally_cached: tokens("tokens_ideally_cached")?,
            spend: amount("spend")?,
            seconds: amount("agent_seconds")?,
            ..Effort::default()
        };
        Ok((effort != Effort::default()).then_some(effort))
    }

    fn text(&self, name: &str) -> Option<&'a str> {
        Some(self.line.cell(*self.reader.places.get(name)?)).filter(|it| !it.is_empty())
    }

    fn known(&self, name: &str) -> Option<&'a str> {
        self.text(name).filter(|it| !is_unknown(it))
    }

    fn required(&self, name: &str) -> Result<&'a str> {
        let remedy = "fill it in, or remove the row if it is a note or a total";
        self.text(name).ok_or_else(|| Error::new(format!("this row has no `{name}`"), remedy))
    }

    fn word<T: Copy + Display>(&self, name: &str, words: &[T]) -> Result<Option<T>> {
        let spelt = |cell| choice(name, cell, &Vec::from_iter(words.iter().map(T::to_string)));
        self.known(name).map(|it| spelt(it).map(|index| words[index])).transpose()
    }

    fn count(&self, name: &str, most: f64) -> Result<Option<u64>> {
        match self.number(name)? {
            Some(value) if value.fract() != 0.0 || !(0.0..=most).contains(&value) => {
                let remedy =
                    format!("give a whole number from 0 to {most}, or leave the cell empty");
                Err(Error::new(format!("`{name}` is {value}"), remedy))
            }
            value => Ok(value.map(|it| it as u64)),
        }
    }

    fn number(&self, name: &str) -> Result<Option<f64>> {
        let Some(cell) = self.known(name) else { return Ok(None) };
        let readings = Readings::of(cell);
        let usual =
            if self.reader.sheet.delimiter == b';' { Decimal::Comma } else { Decimal::Point };
        let (decimal, shown_on) = self.reader.decimal.unwrap_or((usual, None));
        // With the delimiter's usual mark, a measure may have a fraction, and a count may have thousands.
        let has_usual_mark = cell.contains(if usual == Decimal::Point { '.' } else { ',' });
        let is_doubtful = readings.is_ambiguous() && has_usual_mark == COUNTS.contains(&name);
        let fault = |what: &str, remedy: &str| {
            Err(Error::new(format!("`{name}` is `{cell}`, {what}"), remedy))
        };
        match (readings.with(decimal), readings.proven(), shown_on) {
            (Some(_), ..) if self.reader.decimal.is_none() && is_doubtful => fault(
                "which could be a fraction or thousands",
                "pass --decimal point or --decimal comma",
            ),
            (Some(value), ..) => Ok(Some(value)),
            (None, Some(_), Some(line)) => fault(
                &format!("but line {line} has the other decimal mark"),
                "use one mark in the whole file",
            ),
            (None, Some(_), None) => fault("which does not fit --decimal", "correct one of them"),
            (None, None, _) => {
                fault("which is no number", "write it without a unit, or leave the cell empty")
            }
        }
    }
}

/// The index of the word that the cell spells.
fn choice(name: &str, cell: &str, words: &[impl AsRef<str>]) -> Result<usize> {
    words.iter().position(|it| is_spelling_of(cell, it.as_ref())).ok_or_else(|| {
        Error::new(format!("unknown {name} `{cell}`"), format!("write one of {}", listed(words)))
            .suggest(cell, words)
    })
}

/// As the judge would have called it.
fn finding(low: f64, high: f64) -> Finding {
    let (below, above) = (1.0 / (1.0 + MARGIN), 1.0 + MARGIN);
    match (low, high) {
        _ if low > above => Finding::Faster,
        _ if high < below => Finding::Slower,
        _ if low >= below && high <= above => Finding::Same,
        _ => Finding::Inconclusive,
    }
}
