//! Turns a KernelBench run into one of ours. Nothing is judged.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use fairlap_task::{Catalog, Entry, Error, Format, PYTHON, Precision, read_code, read_text};
use fairlap_verdict::{Device, Options, Rules, SizeChoice, Status};
use serde::Deserialize;
use serde_json::json;

use super::{BASELINE_TIMES, CONFIGURATION, RESULTS, candidate_key, file_of, results};
use crate::{Outcome, Planned, Reported, Result, RunFolder, Setup, Submission, refusal};

#[derive(clap::Args)]
pub struct Import {
    /// runs/NAME, or a file of results in it
    pub path: PathBuf,
    /// The run folder to write; an existing one gains a set-up
    #[arg(long, value_name = "RUN")]
    pub out: PathBuf,
    /// The problems that it was to answer [default: its level, in the checkout that it lies in or
    /// the only one that was added]
    #[arg(long, value_name = "SELECTOR")]
    pub tasks: Option<String>,
    /// Baseline times for the speedups, such as results/timing/HARDWARE/baseline_time_torch.json
    #[arg(long, value_name = "FILE")]
    pub baseline_times: Option<PathBuf>,
    /// The set-up's name [default: the folder's]
    #[arg(long)]
    pub name: Option<String>,
}

pub struct Imported {
    pub setup: Setup,

    /// Candidates and results for problems that `tasks` does not select.
    pub left_out: usize,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Configuration {
    level: Option<u32>,
    precision: Option<Precision>,
    model_name: Option<String>,
    /// The first and the last problem.
    subset: Option<(Option<u32>, Option<u32>)>,
    /// Only our own exports have these.
    size: Option<SizeChoice>,
    device: Option<Device>,
    rules: Option<Rules>,
    baseline: Option<String>,
    problem_ids: Option<Vec<u32>>,
}

/// What the folder holds, by problem and sample.
struct Contents {
    folder: PathBuf,
    level: Option<u32>,
    configuration: Configuration,
    candidates: BTreeMap<(u32, u32), PathBuf>,
    results: BTreeMap<(u32, u32), Reported>,
}

impl Import {
    /// Everything is read before anything is written.
    pub fn write(&self, catalog: &Catalog) -> Result<Imported> {
        let contents = Contents::read(&self.path)?;
        let (level, problems) = self.problems(&contents, catalog)?;
        let own_times = Some(contents.folder.join(BASELINE_TIMES)).filter(|it| it.is_file());
        let times = self.baseline_times.as_deref().or(own_times.as_deref());
        let times =
            times.map(|it| results::baseline_ns(it, level)).transpose()?.unwrap_or_default();

        let keys: BTreeSet<_> = contents.candidates.keys().chain(contents.results.keys()).collect();
        let unselected: Vec<_> = keys.iter().filter(|it| !problems.contains_key(&it.0)).collect();
        if let (Some((number, _)), None) = (unselected.first(), &self.tasks) {
            let cause = format!("it answers problem {number}, which level {level} does not have");
            return Err(refusal(&contents.folder, cause, "name its problems with --tasks"));
        }
        let samples: BTreeSet<_> = keys.iter().map(|it| it.1).collect();
        let (suites, mut rows) = (catalog.suites(), Vec::new());
        for (&number, entry) in &problems {
            let was_asked = contents.configuration.asks_for(number);
            let counts = |sample: &&u32| was_asked || keys.contains(&(number, **sample));
            let planned = Planned::load(entry, &suites)?;
            for &repeat in samples.iter().filter(counts) {
                let baseline_ns = times.get(&file_of(&entry.locator())).copied();
                let (submission, outcome) = contents.sample((number, repeat), baseline_ns)?;
                rows.push((planned.answered(repeat, submission), outcome));
            }
        }

        let setup = self.setup(&contents);
        let remedy = "choose another with --name, or another --out";
        RunFolder::import(&self.out, &[(setup.clone(), rows)], remedy)?;
        Ok(Imported { setup, left_out: unselected.len() })
    }

    fn setup(&self, Contents { folder, configuration, .. }: &Contents) -> Setup {
        let options = Options {
            rules: configuration.rules.unwrap_or(Rules::Published),
            baseline: configuration.baseline.clone(),
            precision: configuration.precision,
            size: configuration.size.clone().or(Some(SizeChoice::Preset("full".into()))),
            device: configuration.device.unwrap_or(Device::Cuda),
            ..Options::default()
        };
        let origin = json!({ "imported": "kernelbench", "model": configuration.model_name });
        let folder = folder.file_name().unwrap_or_default().to_string_lossy();
        Setup::new(self.name.as_deref().unwrap_or(&folder), &origin, options)
    }

    /// The run's level, and that level's problems by their numbers.
    fn problems(
        &self,
        contents: &Contents,
        catalog: &Catalog,
    ) -> Result<(u32, BTreeMap<u32, Entry>)> {
        let refuse = |cause: String| {
            let remedy =
                "name the level that it answers, such as --tasks KernelBench/KernelBench/level1";
            refusal(&contents.folder, cause, remedy)
        };
        let selector = self.tasks.clone().or_else(|| checkout(&contents.folder, catalog));
        let selector = selector.ok_or_else(|| refuse("its problems are not known".into()))?;
        let numbered = |entry: Entry| Some((entry.level_and_number()?, entry));
        let all: Vec<_> = catalog.select(&selector)?.into_iter().filter_map(numbered).collect();
        let levels: BTreeSet<_> = all.iter().map(|it| it.0.0).collect();
        let only_level = levels.first().copied().filter(|_| levels.len() == 1);
        let level = contents.level.or(only_level);
        let level =
            level.ok_or_else(|| refuse("nothing in it says which level it is for".into()))?;
        let mut problems = BTreeMap::new();
        for ((_, number), entry) in all.into_iter().filter(|it| it.0.0 == level) {
            if problems.insert(number, entry).is_some() {
                return Err(refuse(format!("`{selector}` has two problems numbered {number}")));
            }
        }
        if problems.is_empty() {
            let cause = format!("it is for level {level}, of which `{selector}` has nothing");
            return Err(refuse(cause));
        }
        Ok((level, problems))
    }
}

/// A selector for the checkout that the run lies in, or else for the only one that is registered.
fn checkout(folder: &Path, catalog: &Catalog) -> Option<String> {
    let mut suites = catalog.suites();
    suites.retain(|it| it.format == Format::KernelBench);
    let around = folder.ancestors().nth(2).filter(|it| it.join("KernelBench").is_dir());
    match (around, &suites[..]) {
        (Some(root), _) => {
            let is_there =
                |place: &str| [root, &root.join("KernelBench")].contains(&Path::new(place));
            let suite = suites.iter().find(|it| is_there(&it.location));
            Some(suite.map_or_else(|| root.to_string_lossy().into(), |it| it.name.clone()))
        }
        (None, [only]) => Some(only.name.clone()),
        (None, _) => None,
    }
}

impl Contents {
    fn read(path: &Path) -> Result<Self> {
        let cannot_read = |error| Error::io("read", path, &error);
        let mut folder = path.canonicalize().map_err(cannot_read)?;
        let named = folder.is_file().then(|| folder.clone());
        if named.is_some() {
            folder.pop();
        }
        let (mut candidates, mut levels) = (BTreeMap::new(), BTreeSet::new());
        for file in fs::read_dir(&folder).map_err(cannot_read)? {
            let file = file.map_err(cannot_read)?;
            let name = file.file_name();
            if let Some((level, number, sample)) = candidate_key(&name.to_string_lossy()) {
                levels.insert(level);
                candidates.insert((number, sample), file.path());
            }
        }
        if levels.len() > 1 {
            let remedy = "results are filed by number alone, so give each level its own folder";
            return Err(refusal(path, "it has candidates for several levels", remedy));
        }
        let present = |name| Some(folder.join(name)).filter(|it| it.exists());
        let results = named.or_else(|| present(RESULTS)).map(|it| results::results(&it));
        let results = results.transpose()?.unwrap_or_default();
        if candidates.is_empty() && results.is_empty() {
            let remedy = format!(
                "name a folder such as runs/NAME, with {RESULTS} or files like level_1_problem_1_sample_0_kernel.py"
            );
            return Err(refusal(path, "it has no candidate and no result", &remedy));
        }
        let configuration = present(CONFIGURATION).map(|it| Configuration::read(&it));
        let configuration = configuration.transpose()?.unwrap_or_default();
        let level = levels.pop_first().or(configuration.level);
        Ok(Self { folder, level, configuration, candidates, results })
    }

    fn sample(&self, key: (u32, u32), baseline_ns: Option<f64>) -> Result<(Submission, Outcome)> {
        let source = self.candidates.get(&key).map(|it| read_code(it)).transpose()?;
        let outcome = match (self.results.get(&key), &source) {
            // KernelBench files an absent candidate as one that does not compile.
            (Some(it), None) if it.status == Status::BuildError && !self.candidates.is_empty() => {
                Outcome::Missing(None)
            }
            (Some(it), _) => Outcome::Imported(Reported { baseline_ns, ..it.clone() }),
            (None, None) => Outcome::Missing(None),
            (None, Some(_)) => Outcome::Imported(Reported {
                baseline_ns,
                ..Reported::new(Status::Unsupported, format!("{RESULTS} has no result for it"))
            }),
        };
        Ok((Submission::of(&PYTHON, source), outcome))
    }
}

impl Configuration {
    fn asks_for(&self, number: u32) -> bool {
        let (first, last) = self.subset.unwrap_or_default();
        (first.unwrap_or(0)..=last.unwrap_or(u32::MAX)).contains(&number)
            && self.problem_ids.as_ref().is_none_or(|it| it.contains(&number))
    }

    fn read(file: &Path) -> Result<Self> {
        // PyYAML marks a tuple with a tag of its own.
        let text = read_text(file)?.replace("!!python/tuple", "");
        let parsed: Option<Self> = serde_saphyr::from_str(&text).map_err(|error| {
            refusal(file, error.to_string(), "correct it, or move it away and use --tasks")
        })?;
        Ok(parsed.unwrap_or_default())
    }
}
