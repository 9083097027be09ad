//! Takes in a results table. Everything is read and checked before anything is written.

use std::collections::HashMap;
use std::path::PathBuf;

use fairlap_task::{Error, read_data};
use fairlap_verdict::{Options, Rules, Status, best};
use indexmap::IndexMap;
use serde_json::json;

use super::columns::is_ours;
use super::record::{Reader, Record};
use super::sheet::Sheet;
use super::{Decimal, Fault};
use crate::folder::TrialDetails;
use crate::{Effort, Result, RunFolder, Setup, Step, Tokens, Trial};

const MOST_FAULTS_SHOWN: usize = 10;
/// Of our columns, those that describe a set-up where all its rows agree. Any other column may too.
const SETTINGS: [&str; 4] = ["model", "provider", "language", "device"];
/// Rows that differ in one of these are a result and its rejudging, not two trials.
const CONDITIONS: [&str; 3] = ["rules", "size", "machine"];

#[derive(clap::Args)]
pub struct Import {
    /// As any spreadsheet saves it; docs/guides/reports.md lists the columns
    pub path: PathBuf,
    /// The run folder to write; an existing one gains the set-ups
    #[arg(long, value_name = "RUN")]
    pub out: PathBuf,
    /// The decimal mark, where a number such as 1,234 leaves it open [default: as the file shows]
    #[arg(long)]
    pub decimal: Option<Decimal>,
}

pub struct Imported {
    pub setups: Vec<(Setup, Vec<Trial>)>,
    /// Those that are not ours. They are kept, and count in no score.
    pub other_columns: Vec<String>,
    /// The trials that have a row for each of several turns.
    pub by_turn: usize,
    /// The lines whose speedup is far from the ratio of their times.
    pub inconsistent: Vec<usize>,
}

/// By task and repeat, the rows of each trial.
type Trials<'a> = IndexMap<(String, u32), Vec<Record<'a>>>;

impl Import {
    pub fn write(&self) -> Result<Imported> {
        super::room::check(&self.path)?;
        let sheet = Sheet::read(&read_data(&self.path)?).map_err(|it| self.refusal(vec![it]))?;
        let (reader, mut faults) = (Reader::new(&sheet, self.decimal), Vec::new());
        let read = |line| reader.record(line).map_err(|it| faults.push(it)).ok();
        let mut records: Vec<_> = sheet.lines.iter().filter_map(read).collect();
        share_task_facts(&mut records, &mut faults);
        let inconsistent =
            records.iter().filter(|it| is_inconsistent(it)).map(|it| it.line).collect();
        let mut setups = grouped(records, &mut faults);
        count_turns_from_one(&mut setups);
        if !faults.is_empty() {
            return Err(self.refusal(faults).into());
        }

        let other_columns: Vec<_> =
            sheet.columns.iter().filter(|it| !it.is_empty() && !is_ours(it)).cloned().collect();
        let by_turn = setups.values().flat_map(Trials::values).filter(|it| it.len() > 1).count();
        let setups = RunFolder::open(&self.out)?.at_once(|folder| {
            let add = |(name, trials): (&str, Trials)| {
                let setup = setup(name, &trials, &other_columns);
                folder.admit_new(&setup, "choose another --out")?;
                let add = |rows| {
                    let (Record { trial, category, language, cells, .. }, steps) = best_turn(rows);
                    let details =
                        TrialDetails { language, cells, steps, ..TrialDetails::default() };
                    folder.add_row(name, category.as_deref(), &trial, details).map(|()| trial)
                };
                Ok((setup, trials.into_values().map(add).collect::<Result<_>>()?))
            };
            setups.into_iter().map(add).collect()
        })?;
        Ok(Imported { setups, other_columns, by_turn, inconsistent })
    }

    fn refusal(&self, mut faults: Vec<Fault>) -> Error {
        faults.sort_by_key(|it| it.line);
        let more = faults.len().saturating_sub(MOST_FAULTS_SHOWN);
        let located = |Fault { line, error }| error.at(&self.path, line).to_string();
        let mut lines: Vec<_> = faults.into_iter().take(MOST_FAULTS_SHOWN).map(located).collect();
        lines.extend((more > 0).then(|| format!("There are {more} more faults.")));
        Error::new(lines.join("\n") + "\nNothing was imported.", "")
    }
}

/// A task's family and category may stand in any of its rows, but must not differ.
fn share_task_facts(records: &mut [Record], faults: &mut Vec<Fault>) {
    let mut known = HashMap::<String, [Option<(usize, String)>; 2]>::new();
    for Record { line, trial, category, .. } in &*records {
        let facts = known.entry(trial.task.clone()).or_default();
        let own = [("family", trial.family.as_deref()), ("category", category.as_deref())];
        for (fact, (name, value)) in facts.iter_mut().zip(own) {
            let Some(value) = value else { continue };
            let (first, earlier) = fact.get_or_insert_with(|| (*line, value.to_owned()));
            if earlier != value {
                let cause = format!(
                    "the {name} of `{}` is `{value}` here, and `{earlier}` on line {first}",
                    trial.task
                );
                faults.push(Fault::new(*line, cause, format!("give a task one {name}")));
            }
        }
    }
    for record in records {
        let [family, category] = known[&record.trial.task].clone().map(|it| it.map(|it| it.1));
        (record.trial.family, record.category) = (family, category);
    }
}

fn grouped<'a>(records: Vec<Record<'a>>, faults: &mut Vec<Fault>) -> IndexMap<&'a str, Trials<'a>> {
    let mut setups = IndexMap::<_, Trials>::new();
    for record in records {
        let key = (record.trial.task.clone(), record.trial.repeat);
        let trials = setups.entry(record.setup).or_default();
        let rows = trials.entry(key).or_insert_with(|| Vec::with_capacity(1));
        let is_other_turn = |it: &Record| {
            it.turn.zip(record.turn).is_some_and(|(one, other)| one != other)
                && other_condition(it, &record).is_none()
        };
        match rows.iter().find(|it| !is_other_turn(it)) {
            Some(earlier) => faults.push(duplicate(earlier, &record)),
            None => rows.push(record),
        }
    }
    setups
}

fn other_condition(one: &Record, other: &Record) -> Option<&'static str> {
    let differs =
        |it: &&str| one.cells.get(*it).zip(other.cells.get(*it)).is_some_and(|(a, b)| a != b);
    CONDITIONS.into_iter().find(differs)
}

/// Where a set-up has a row for each turn, and such turns count from 0, they are moved to count from 1.
fn count_turns_from_one(setups: &mut IndexMap<&str, Trials>) {
    let by_turn = setups.values_mut().filter(|it| it.values().any(|rows| rows.len() > 1));
    let mut records: Vec<_> = by_turn.flat_map(|it| it.values_mut().flatten()).collect();
    // An agent that never replied has no turn at all.
    if records.iter().any(|it| it.turn == Some(0) && it.trial.status().is_some()) {
        for record in &mut records {
            record.turn = record.turn.map(|it| it + 1);
            record.trial.effort.iter_mut().for_each(|it| it.turns = record.turn);
        }
    }
}

/// Such a speedup is likely to be inverted. Medians of rounds never differ so much.
fn is_inconsistent(record: &Record) -> bool {
    let ([baseline, _, candidate], speedup) =
        (record.trial.outcome.times(), record.trial.speedup());
    let excess = || Some(speedup? * candidate? / baseline?);
    excess().is_some_and(|it| !(0.5..=2.0).contains(&it))
}

fn duplicate(earlier: &Record, later: &Record) -> Fault {
    let cause =
        format!("`{}` on `{}` is on line {} already", later.setup, later.trial.task, earlier.line);
    let remedy = match other_condition(earlier, later) {
        Some(column) => format!(
            "import each value of `{column}` into a run of its own; `fairlap report RUN RUN2` then compares them"
        ),
        None => "remove one, or tell them apart with a `repeat` or `turn` column".to_owned(),
    };
    Fault::new(later.line, cause, remedy)
}

fn setup(name: &str, trials: &Trials, other_columns: &[String]) -> Setup {
    let shared = |column: &str| {
        let mut cells = trials.values().flatten().map(|it| match column {
            "language" => it.language.as_ref(),
            _ => it.cells.get(column),
        });
        cells.next()?.filter(|first| cells.all(|it| it == Some(first)))
    };
    let mut origin = json!({ "imported": "csv" });
    let columns = SETTINGS.into_iter().chain(other_columns.iter().map(String::as_str));
    for column in columns.filter(|it| !["imported", "judge"].contains(it)) {
        shared(column).into_iter().for_each(|value| origin[column] = json!(value));
    }
    let is_strict = shared("rules").is_some_and(|it| it == "strict");
    let rules = if is_strict { Rules::Strict } else { Rules::Published };
    Setup::new(name, &origin, Options { rules, ..Options::default() })
}

/// A trial with a row for each turn counts by its best one, and costs what all of them did.
fn best_turn(mut rows: Vec<Record>) -> (Record, Option<Vec<Step>>) {
    if rows.len() == 1 {
        return (rows.remove(0), None);
    }
    rows.sort_by_key(|it| it.turn);
    let step = |it: &Record| Step {
        turn: it.turn.unwrap_or(0),
        code: None,
        feedback: it.trial.outcome.clone(),
        rejudged: None,
    };
    let steps: Vec<_> = rows.iter().map(step).collect();
    let efforts: Vec<_> = rows.iter().filter_map(|it| it.trial.effort.as_ref()).collect();
    let effort = Effort {
        turns: steps.last().map(|it| it.turn),
        tokens: Tokens::sum(&Vec::from_iter(efforts.iter().map(|it| it.tokens))),
        ideally_cached: efforts.iter().map(|it| it.ideally_cached).sum(),
        spend: efforts.iter().map(|it| it.spend).sum(),
        seconds: efforts.iter().map(|it| it.seconds).sum(),
        ..Effort::default()
    };
    // A turn without a candidate loses a tie with one that failed.
    rows.sort_by_key(|row| row.trial.status().is_some_and(Status::is_judged));
    let mut best =
        best(rows, |row| row.trial.grade(&Options::default())).expect("a trial has a row");
    best.trial.effort = Some(effort);
    (best, Some(steps))
}
