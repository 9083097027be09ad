//! Tries a solver's endpoint, harness and tools before any trial depends on them.

use std::collections::HashMap;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use fairlap_judge::{Candidate, Error, Tool, interruption_flag};
use fairlap_task::{Task, listed};

use crate::meter::{Meter, Upstream, is_of_few_tokens, runtime};
use crate::model::Model;
use crate::session::Session;
use crate::solver::Method;
use crate::{Attempt, Call, Journal, JudgeClient, Limits, Mistake, Ready, Solver, locked};

const PROBE_RETRIES: u32 = 3;
/// One task may fail for reasons of its own.
const MOST_TASKS_TRIED: usize = 3;

pub enum Unready {
    Mistake(Mistake),
    /// The set-up may be right, but this machine cannot run it.
    Unavailable(Mistake),
    /// The provider does not serve it now.
    Unserved(Mistake),
    Interrupted,
}

/// Keeps the last call alone.
#[derive(Default)]
struct LastCall(Mutex<Call>);

impl Journal for LastCall {
    fn add_call(&self, call: &Call) {
        *locked(&self.0) = call.clone();
    }

    fn add_attempt(&self, _: &Attempt) {}

    fn is_stopping(&self) -> bool {
        interruption_flag().load(Ordering::Relaxed)
    }
}

impl Solver {
    /// Costs nothing, so it is done for all set-ups first.
    pub fn check_key(&self) -> Result<(), Mistake> {
        self.model.iter().try_for_each(|it| it.key().map(drop))
    }

    /// Where nobody waits for the answer, the model gets all of the set-up's retries.
    pub fn preflight(
        &self,
        tasks: &[&Task],
        judge: &dyn JudgeClient,
        is_unattended: bool,
    ) -> Result<Ready<'_>, Unready> {
        let mut ready = Ready {
            solver: self,
            upstream: None,
            tools: Vec::new(),
            harness: None,
            warnings: Vec::new(),
        };
        if let Some(model) = &self.model {
            let counts_tokens = try_model(model, is_unattended)?;
            if !counts_tokens {
                ready.warnings.push(format!("{} reports no token counts, so they will be unknown, and limits go by the text's length", model.id()));
            }
            ready.upstream = Some(connect(model.clone())?);
        }
        for &tool in &self.tools {
            match (self.try_tool(tool, tasks, judge), self.tools_key) {
                (Ok(true), _) => ready.tools.push(tool),
                (Ok(false), None) => {}
                (Ok(false), Some(_)) => ready.warnings.push(format!(
                    "`{tool}` suits none of the tasks that are left, and will not be offered"
                )),
                (Err(Error::Unavailable(cause)), None) => {
                    ready.warnings.push(format!("the agent goes without `{tool}`: {cause}"))
                }
                (Err(error), key) => return Err(unready(key.unwrap_or("agent"), error)),
            }
        }
        if let Method::Outside(outside) = &self.method {
            let (upstream, journal) = (ready.upstream.clone(), Arc::new(LastCall::default()));
            let meter = Arc::new(Meter::new(upstream, journal, Limits::default(), Vec::new()));
            let tried = until_one_works(tasks, |task| {
                outside.try_out(&Session::open(&ready, task, judge, &meter)?)
            });
            let (version, warning) =
                tried.map_err(|error| unready(outside.key, error))?.unwrap_or_default();
            ready.harness = version;
            ready.warnings.extend(warning);
        }
        Ok(ready)
    }

    /// On each kind of task that it suits. Gives false where there is none.
    fn try_tool(
        &self,
        tool: Tool,
        tasks: &[&Task],
        judge: &dyn JudgeClient,
    ) -> crate::Result<bool> {
        let mut kinds = HashMap::<_, Vec<_>>::new();
        for &task in
            tasks.iter().filter(|it| tool.suits(it, self.language_for(it, judge.options())))
        {
            kinds.entry(std::mem::discriminant(&task.work)).or_default().push(task);
        }
        for tasks in kinds.values() {
            until_one_works(tasks, |task| {
                let language = self.language_for(task, judge.options());
                let source = judge.brief(task, language)?.starting_code;
                judge.inspect(task, tool, &Candidate { language, source })
            })?;
        }
        Ok(!kinds.is_empty())
    }
}

fn until_one_works<T>(
    tasks: &[&Task],
    attempt: impl Fn(&Task) -> crate::Result<T>,
) -> crate::Result<Option<T>> {
    let mut outcome = Ok(None);
    for task in tasks.iter().take(MOST_TASKS_TRIED) {
        outcome = attempt(task).map(Some);
        if !matches!(outcome, Err(Error::Unavailable(_))) {
            break;
        }
    }
    outcome
}

fn unready(key: &'static str, error: Error) -> Unready {
    match error {
        Error::Usage(cause) => Unready::Mistake(Mistake::new(key, cause, "")),
        Error::Unavailable(cause) => Unready::Unavailable(Mistake::new(key, cause, "")),
        Error::Interrupted => Unready::Interrupted,
    }
}

fn connect(model: Model) -> Result<Arc<Upstream>, Unready> {
    let key = model.key().map_err(Unready::Mistake)?;
    Upstream::new(model, key).map(Arc::new).map_err(|cause| {
        let cause = format!("no connection can be set up: {cause}");
        Unready::Unavailable(Mistake::new("model", cause, "install the system's CA certificates"))
    })
}

/// With one short call. Gives whether the server counts tokens.
fn try_model(model: &Model, is_unattended: bool) -> Result<bool, Unready> {
    let mut probe = model.clone();
    if !is_unattended {
        probe.retries = probe.retries.min(PROBE_RETRIES);
    }
    let (upstream, last_call) = (connect(probe)?, Arc::new(LastCall::default()));
    let meter =
        Meter::new(Some(upstream.clone()), last_call.clone(), Limits::default(), Vec::new());
    runtime().block_on(meter.call(upstream.probe()));
    if last_call.is_stopping() {
        return Err(Unready::Interrupted);
    }
    let Call { status, error, tokens, .. } = locked(&last_call.0).clone();
    let Some(error) = error else { return Ok(tokens.total().is_some()) };

    let cause = format!("{} does not answer at {}: {error}", model.id(), model.url());
    let (place, (variable, key_place)) =
        (if model.base_url.is_some() { "base_url" } else { "model" }, model.key_source());
    let address = format!(
        "check `base_url`, which is what the provider's own SDK takes, such as {}",
        model.provider.base_url
    );
    let mistake = |key, remedy: &str| Unready::Mistake(Mistake::new(key, &cause, remedy));
    let unavailable = |remedy: &str| Unready::Unserved(Mistake::new(place, &cause, remedy));
    Err(match status {
        Some(_) if is_of_few_tokens(&error) => return Ok(true),
        Some(400 | 404 | 422 | 500)
            if model.is_offered_tools && error.to_lowercase().contains("tool") =>
        {
            let remedy = format!(
                "this agent needs tools; for OpenAI write openai-responses/{}, and start vLLM with \
                 --enable-auto-tool-choice and --tool-call-parser, or llama.cpp with --jinja",
                model.name
            );
            mistake("model", &remedy)
        }
        Some(400 | 422) if model.is_for_built_in && error.to_lowercase().contains("stream") => {
            mistake("model", "turn streaming off with extra_body = { stream = false }")
        }
        Some(401 | 403) => mistake(key_place, &format!("check the key in {variable}")),
        Some(400 | 404 | 422) if error.to_lowercase().contains("model") => {
            let known = runtime().block_on(upstream.models());
            let remedy = match &known[..] {
                [] => "check the model's name and settings".to_owned(),
                _ if known.contains(&model.name) => "check the model's settings".to_owned(),
                _ => format!(
                    "use a model that the server lists, such as {}",
                    listed(known.iter().take(8))
                ),
            };
            let others = known.iter().filter(|it| **it != model.name);
            let error = fairlap_task::Error::new(&cause, remedy).suggest(&model.name, others);
            Unready::Mistake(Mistake { key: "model", error })
        }
        Some(400 | 422) => {
            mistake("model", "check `temperature`, `max_output_tokens` and `extra_body`")
        }
        Some(402 | 408 | 409 | 429 | 499..) => unavailable("the same command tries again"),
        Some(..300) if !error.contains("is no reply in the format") => {
            unavailable("the same command tries again")
        }
        Some(_) => mistake(place, &address),
        None => unavailable(&format!("start the server, or {address}")),
    })
}
