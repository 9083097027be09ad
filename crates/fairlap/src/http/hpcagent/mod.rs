//! The routes of HPCAgent-Bench's judge, so that its agents need another URL and nothing else.

mod delivery;
mod score;

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use delivery::Delivery;
use fairlap_judge::{Tool, published_tolerance};
use fairlap_task::{Catalog, Format, Task, signature};
use fairlap_verdict::{Candidate, OptionOverrides, SizeChoice, Verdict};
use schemars::JsonSchema;
use score::{ORACLE, Receipt};
pub(super) use score::{Score, Submitted};
use serde::{Deserialize, Serialize};

use super::Server;
use super::jobs::new_id;
use super::reply::{Body, Name, Parameters};
use crate::service::{self, Case, Refusal, Subject, language_named, run_blocking};

/// Its name for sizes that the judge draws.
const DRAWN: &str = "fuzzed";
const INPUT_MODE: &str = "source";
const BASELINE_ROUNDS: usize = 3;
const GOAL: &str = "Make it as fast as you can while it stays correct. POST /score gives feedback, \
                    and POST /submit hands it in.";

type Shared = State<Arc<Server>>;
type Result<T> = service::Result<Json<T>>;

#[derive(Serialize, JsonSchema)]
pub(super) struct Facts {
    /// This and the next three are for HPCAgent-Bench's agents.
    rank: u64,
    oracle: &'static str,
    baseline: String,
    input_mode: &'static str,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Asked {
    /// By default, `c`.
    language: Option<String>,
    preset: Option<String>,
    /// It must be the judge's `--rank`, if that was given.
    rank: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "KernelSubmission")]
#[schemars(example = serde_json::json!({ "kernel": "ema", "source": "void kernel() {}" }))]
pub(super) struct Submission {
    /// A kernel's key or name, or a task's id.
    kernel: String,
    #[serde(flatten)]
    asked: Asked,
    #[serde(flatten)]
    delivery: Delivery,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Specification {
    kernel: String,
    language: &'static str,
    signature: String,
    symbol: String,
    reference_numpy: String,
    /// With `atol`, the suite's own bound. Strict rules calibrate theirs.
    rtol: f64,
    atol: f64,
    preset: String,
    #[serde(flatten)]
    facts: Facts,
    /// The whole statement.
    abi_doc: String,
    shared: SharedFolder,
    goal: &'static str,
}

#[derive(Serialize, JsonSchema)]
struct SharedFolder {
    dir: Option<PathBuf>,
    libraries: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Baselines {
    kernel: String,
    preset: String,
    /// Nanoseconds, by name.
    baselines: BTreeMap<String, u64>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Profile {
    kernel: String,
    language: &'static str,
    text: String,
}

impl Facts {
    pub(super) fn of(server: &Server) -> Self {
        Self {
            rank: server.rank.unwrap_or(0),
            oracle: ORACLE,
            baseline: server.service.options().baseline.clone().unwrap_or_else(|| "auto".into()),
            input_mode: INPUT_MODE,
        }
    }
}

pub(super) async fn task(
    State(server): Shared,
    Name(name): Name,
    Parameters(asked): Parameters<Asked>,
) -> Result<Specification> {
    let asked = Asked { preset: None, ..asked };
    let case = case(&server, &name, &asked, None).await?;
    let (language, options) = (language_named(asked.language())?, case.judge.options().clone());
    let precision = options.precision.unwrap_or(case.task().precisions()[0]);
    let kernel = case.task().function().expect("only functions are found").at_precision(precision);
    let (preset, ticket) = (preset(&case), server.service.queue.admit()?);
    let abi_doc = server.service.statement(ticket, case, Some(language.name)).await?.text;
    let tolerance = kernel.tolerance.unwrap_or(published_tolerance(precision.float()));
    Ok(Json(Specification {
        kernel: name,
        language: language.name,
        signature: signature(&kernel, language),
        symbol: kernel.symbol,
        reference_numpy: kernel.reference.text.to_string(),
        rtol: tolerance.rtol,
        atol: tolerance.atol,
        preset,
        facts: Facts::of(&server),
        abi_doc,
        shared: SharedFolder { dir: server.shared.clone(), libraries: options.libraries },
        goal: GOAL,
    }))
}

/// No time is stored, so the baseline is timed now.
pub(super) async fn baseline(
    State(server): Shared,
    Name(name): Name,
    Parameters(asked): Parameters<Asked>,
) -> Result<Baselines> {
    let ticket = server.service.queue.admit()?;
    let case = case(&server, &name, &asked, Some(BASELINE_ROUNDS)).await?;
    let preset = preset(&case);
    let timing = server.service.run(ticket, case, |case, progress| {
        case.verdict(&case.judge.default_baseline(case.task(), progress)?, progress)
    });
    let Verdict { speed, message, .. } = timing.await?;
    let failed = || Refusal::Unavailable(format!("the baseline was not timed: {message}"));
    let speed = speed.ok_or_else(failed)?;
    let baselines = [(speed.baseline, speed.baseline_ns)].into();
    Ok(Json(Baselines { kernel: name, preset, baselines }))
}

pub(super) async fn score(
    State(server): Shared,
    Body(submission): Body<Submission>,
) -> Result<Score> {
    let (ticket, kernel) = (server.service.queue.admit()?, submission.kernel.clone());
    let (case, candidate) = submission.read(&server).await?;
    let (preset, language) = (preset(&case), candidate.language.name);
    let verdict = server.verdict(ticket, case, candidate).await?;
    Ok(Json(Score::new(kernel, language, preset, verdict, server.service.options())))
}

/// The size that settles a result is not the agent's to choose.
pub(super) async fn submit(
    server: Shared,
    Body(mut submission): Body<Submission>,
) -> Result<Submitted> {
    submission.asked.preset = None;
    let gives_receipts = server.gives_receipts;
    let Json(score) = score(server, Body(submission)).await?;
    if !gives_receipts {
        return Ok(Json(Submitted::Score(score.into())));
    }
    let receipt = Receipt::new(&score, new_id()?);
    let mut record = serde_json::json!(score);
    record["request_id"] = receipt.request_id.as_str().into();
    // A score that is lost must not pass for one that was handed in.
    let printed = writeln!(std::io::stdout().lock(), "{record}");
    printed
        .map_err(|error| Refusal::Unavailable(format!("the score cannot be written: {error}")))?;
    Ok(Json(Submitted::Receipt(receipt)))
}

pub(super) async fn profile(
    State(server): Shared,
    Body(submission): Body<Submission>,
) -> Result<Profile> {
    let (ticket, kernel) = (server.service.queue.admit()?, submission.kernel.clone());
    let (case, candidate) = submission.read(&server).await?;
    let language = candidate.language.name;
    let text = server.service.report(ticket, case, Tool::Profile, candidate).await?;
    Ok(Json(Profile { kernel, language, text }))
}

impl Asked {
    fn language(&self) -> &str {
        self.language.as_deref().unwrap_or("c")
    }
}

impl Submission {
    async fn read(self, server: &Server) -> service::Result<(Case, Candidate)> {
        let format = self.delivery.sparse_format()?.map(|name| format!("[{name}]"));
        let case =
            case(server, &(self.kernel + &format.unwrap_or_default()), &self.asked, None).await;
        let case = case.map_err(|refusal| match refusal {
            Refusal::Unknown(cause) if cause.contains("sparse format") => Refusal::BadInput(cause),
            other => other,
        })?;
        let (language, shared) = (language_named(self.asked.language())?, server.shared.clone());
        let source =
            run_blocking(move || self.delivery.source(language, shared.as_deref())).await?;
        Ok((case, Candidate { language, source }))
    }
}

async fn case(
    server: &Server,
    name: &str,
    asked: &Asked,
    rounds: Option<usize>,
) -> service::Result<Case> {
    if let Some(ours) = server.rank.filter(|ours| asked.rank.is_some_and(|it| it != *ours)) {
        return Err(Refusal::WrongRank(ours));
    }
    let (catalog, name) = (server.service.catalog()?, name.to_owned());
    let task = run_blocking(move || find(&catalog, &name)).await?;
    // The agents' client names a preset whether or not the task has any.
    let has_presets = task.function().is_some_and(|it| it.sizes.presets.len() > 1);
    let size = asked.preset.clone().filter(|it| has_presets && it != DRAWN);
    let size = size.map(|text| text.parse().map_err(Refusal::BadInput)).transpose()?;
    let check_only = rounds.map(|_| false);
    let asked = OptionOverrides { size, rounds, check_only, ..OptionOverrides::default() };
    server.service.case_of(Subject::Registered(task), asked)
}

/// HPCAgent-Bench's own suites come first.
fn find(catalog: &Catalog, name: &str) -> service::Result<Task> {
    let mut suites: Vec<_> = catalog.formats().collect();
    suites.sort_by_key(|(_, format)| *format != Format::HpcAgentBench);
    let ids = suites.iter().map(|(suite, _)| format!("{suite}/{name}")).chain([name.to_owned()]);
    let mut first_error = None;
    for id in ids {
        match catalog.task(&id) {
            Ok(task) if task.function().is_some() => return Ok(task),
            Ok(_) => {}
            Err(error) => drop(first_error.get_or_insert(error.to_string())),
        }
    }
    Err(Refusal::Unknown(first_error.unwrap_or_else(|| format!("`{name}` is no kernel"))))
}

fn preset(case: &Case) -> String {
    match &case.judge.options().size {
        Some(SizeChoice::Preset(name)) => name.clone(),
        _ => DRAWN.to_owned(),
    }
}
