use std::path::PathBuf;

use fairlap_store::StoredRun;
use fairlap_task::{Error, listed};
use indexmap::IndexMap;
use itertools::Itertools;

use crate::failure::Result;
use crate::log_text::{self, Entry};
use crate::output;

const MOST_LISTED: usize = 20;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The run folder; it may still be running
    run: PathBuf,
    /// List this set-up's trials
    setup: Option<String>,
    /// Show its trial on this task, by the task's id or the end of that
    task: Option<String>,
    /// Which of the task's trials, from 0
    #[arg(long, value_name = "N", default_value_t = 0, requires = "task")]
    repeat: u32,
}

pub(crate) fn run(Arguments { run, setup, task, repeat }: &Arguments) -> Result {
    let run = StoredRun::read_any(run)?;
    run.damage().into_iter().for_each(output::note);
    let episodes = run.episodes()?;
    let mut setups: IndexMap<_, IndexMap<_, Entry>> =
        run.setup_names()?.into_iter().map(|name| (name, IndexMap::new())).collect();
    for of in &run.setups {
        for stored in &of.trials {
            let key = (&stored.trial.task[..], stored.trial.repeat);
            setups[&of.setup.name].entry(key).or_default().trial = Some((&of.setup, stored));
        }
    }
    for episode in &episodes {
        let entries = setups.entry(episode.setup.clone()).or_default();
        entries.entry((&episode.task, episode.repeat)).or_default().episode = Some(episode);
    }

    let Some(setup) = setup else { return output::finish(&log_text::state(&run, &setups)?) };
    let entries = setups.get(setup).ok_or_else(|| absent("set-up", setup, setups.keys()))?;
    let Some(task) = task else { return output::finish(&log_text::trials(&run, entries)) };
    let ids = || entries.keys().map(|it| it.0).unique();
    let by_ending = || ids().filter(|id| id.ends_with(&format!("/{task}"))).exactly_one().ok();
    let id = ids()
        .find(|id| id == task)
        .or_else(by_ending)
        .ok_or_else(|| absent("task", task, ids()))?;
    let repeats = entries.keys().filter(|it| it.0 == id).map(|it| it.1.to_string());
    let entry = entries
        .get(&(id, *repeat))
        .ok_or_else(|| absent("repeat", &repeat.to_string(), repeats))?;
    output::finish(&log_text::trial(&run, entry)?)
}

fn absent(noun: &str, asked: &str, known: impl Iterator<Item: AsRef<str>>) -> Error {
    let known = Vec::from_iter(known.map(|it| it.as_ref().to_owned()));
    let remedy = match known.is_empty() {
        true => "wait until the run has begun one".to_owned(),
        false => format!("choose one such as {}", listed(known.iter().take(MOST_LISTED))),
    };
    Error::new(format!("there is no {noun} `{asked}` here"), remedy).suggest(asked, &known)
}
