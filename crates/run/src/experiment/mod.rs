//! An experiment: set-ups × tasks × repeats, from a file or from flags.

mod file;
mod matrix;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fairlap_agent::{Agent, Mistake};
use fairlap_store::{Planned, RunFolder, Setup};
use fairlap_task::{Catalog, Document, Entry, Error};
use fairlap_verdict::Options;
use serde_json::json;
use toml::Value;

use crate::keys::{Keys, Place};
use crate::{Plan, Result, Slurm};

const MOST_TRIALS: usize = 10_000_000;

pub struct Experiment {
    selectors: Vec<(String, Place)>,
    pub repeats: u32,
    /// Of the whole run.
    pub max_spend: Option<f64>,
    pub options: Options,
    pub slurm: Slurm,
    setups: Vec<(String, Keys)>,
    document: Option<Arc<Document>>,
}

/// A set-up's key, from the command line.
pub struct Given {
    pub flag: String,
    pub key: String,
    pub value: Value,
}

pub fn is_an_amount(spend: f64) -> bool {
    spend.is_finite() && spend > 0.0
}

impl Experiment {
    /// With one set-up, which is named after its agent and model unless it has a `name`.
    pub fn of_flags(given: Vec<Given>, name: Option<String>) -> Result<Self> {
        let mut keys = Keys::default();
        for Given { flag, key, value } in given {
            keys.set(&key, value, &Place::Flag(flag))?;
        }
        let agent = Path::new(keys.text("agent").unwrap_or_default());
        let agent = agent.file_stem().unwrap_or_default().to_string_lossy();
        let model = keys.text("model").map(|it| it.split_once('/').map_or(it, |it| it.1));
        let name = name
            .unwrap_or_else(|| model.map_or(agent.to_string(), |model| format!("{agent}/{model}")));
        Ok(Self {
            selectors: Vec::new(),
            repeats: 1,
            max_spend: None,
            options: Options::default(),
            slurm: Slurm::default(),
            setups: vec![(name, keys)],
            document: None,
        })
    }

    /// In place of the file's, unless there are none.
    pub fn select(&mut self, selectors: &[String]) {
        if !selectors.is_empty() {
            let place = Place::Flag("--tasks".to_owned());
            self.selectors = selectors.iter().map(|it| (it.clone(), place.clone())).collect();
        }
    }

    /// All bad input shows here, before the first trial. `limit` is on tasks.
    pub fn plans(&self, catalog: &Catalog, limit: Option<usize>) -> Result<Vec<Plan>> {
        let agents = self.setups.iter().map(|(_, keys)| keys.agent(self.folder()));
        let agents = agents.collect::<fairlap_task::Result<Vec<_>>>()?;
        let tasks = self.tasks(catalog, limit)?;
        if (tasks.len() * agents.len()).saturating_mul(self.repeats as usize) > MOST_TRIALS {
            let cause = format!("this would be more than {MOST_TRIALS} trials");
            return Err(Error::new(cause, "lower `repeats`").into());
        }
        let (mut plans, mut names) = (Vec::new(), HashSet::new());
        for ((name, keys), agent) in self.setups.iter().zip(agents) {
            if !names.insert(name) {
                let error = Error::new(format!("two set-ups are called `{name}`"), "rename one");
                return Err(keys.locate(Mistake { key: "", error }).into());
            }
            if self.max_spend.is_some()
                && matches!(&agent, Agent::Solver(it) if it.has_prices() == Some(false))
            {
                let cause =
                    format!("a limit on the run's spend needs `prices`, and `{name}` has none");
                let remedy = "give it what a million tokens cost, such as prices = { input = 3.0, output = 15.0 }";
                return Err(keys
                    .locate(Mistake { key: "", error: Error::new(cause, remedy) })
                    .into());
            }
            let mut trials = Vec::new();
            for planned in &tasks {
                let submission = agent.submission(&planned.task, &self.options)?;
                let of_repeat = |repeat| planned.answered(repeat, submission.clone());
                trials.extend((0..self.repeats).map(of_repeat));
            }
            let setup = Setup::new(name, &agent.definition(), self.options.clone());
            let (keys, folder) = (keys.clone(), self.folder().to_owned());
            plans.push(Plan { setup, trials, agent: Some(agent), keys, folder });
        }
        Ok(plans)
    }

    /// The same for the same command, so that it resumes.
    pub fn usual_folder(&self, plans: &[Plan]) -> PathBuf {
        let runs = Path::new("runs");
        if let Some(document) = &self.document {
            return runs.join(document.path.file_stem().unwrap_or_default());
        }
        let (setup, selectors) =
            (&plans[0].setup, Vec::from_iter(self.selectors.iter().map(|it| &it.0)));
        let hash = blake3::hash(json!([setup.name, setup, selectors]).to_string().as_bytes());
        let agent = setup.setting("agent");
        runs.join(format!("{}-{}", agent.as_str().unwrap_or_default(), &hash.to_hex()[..6]))
    }

    /// Keeps its file with the run, unless the run refuses a set-up.
    pub fn keep_in(&self, folder: &mut RunFolder, plans: &[Plan]) -> fairlap_store::Result<()> {
        folder.at_once(|folder| {
            plans.iter().try_for_each(|it| folder.admit(&it.setup))?;
            self.document.iter().try_for_each(|it| folder.add_experiment(&it.path, &it.text))
        })
    }

    fn folder(&self) -> &Path {
        self.document.as_ref().and_then(|it| it.path.parent()).unwrap_or(Path::new(""))
    }

    fn tasks(&self, catalog: &Catalog, limit: Option<usize>) -> fairlap_task::Result<Vec<Planned>> {
        if let Some(document) = self.document.as_ref().filter(|_| self.selectors.is_empty()) {
            let remedy = "add a first line such as tasks = [\"starter\"]";
            return Err(
                Error::new("this experiment names no tasks", remedy).at(&document.path, None)
            );
        }
        let (mut entries, mut seen) = (Vec::new(), HashSet::new());
        for (selector, place) in &self.selectors {
            let selected = match place {
                Place::Line(..) => {
                    catalog.select_from(self.folder(), selector).map_err(|it| place.locate(it))?
                }
                Place::Flag(_) => catalog.select(selector)?,
            };
            entries.extend(selected.into_iter().filter(|it| seen.insert(it.locator())));
        }
        let mut ids = HashSet::new();
        let suites = catalog.suites();
        let load = |entry: Entry| {
            let planned = Planned::load(&entry, &suites)?;
            let id = &planned.task.id;
            if !ids.insert(id.clone()) {
                let remedy = "rename one, or give each folder a name with `fairlap suite add`";
                return Err(Error::new(format!("two of the tasks are called `{id}`"), remedy));
            }
            Ok(planned)
        };
        entries.into_iter().take(limit.unwrap_or(usize::MAX)).map(load).collect()
    }
}
