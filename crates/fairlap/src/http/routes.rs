//! fairlap's own routes.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Json;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use fairlap_task::Entry;
use fairlap_verdict::{OptionOverrides, Verdict};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::jobs::Job;
use super::reply::{Body, Name, Parameters};
use super::{Server, hpcagent, metrics};
use crate::service::{Refusal, Result, Statement, TaskChoice, Ticket};

const LONGEST_WAIT: Duration = Duration::from_secs(60);

type Shared = State<Arc<Server>>;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(example = serde_json::json!({
    "task": "starter/ema",
    "language": "c",
    "source": "void kernel(const double *x, double *y, double alpha, long n) {}",
    "options": { "cores": 1, "check-only": true },
}))]
pub(super) struct Submission {
    task: TaskChoice,
    /// Such as `c`, `rust`, `python` or `diff`. By default, that of the task's statement.
    language: Option<String>,
    /// The candidate.
    source: String,
    options: Option<OptionOverrides>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(example = serde_json::json!({ "task": "starter/ema", "language": "rust" }))]
pub(super) struct Question {
    task: TaskChoice,
    /// It counts only where the task leaves a choice.
    language: Option<String>,
    options: Option<OptionOverrides>,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Selection {
    /// A suite, an id prefix or a glob, then any `@TAG`. By default, all tasks.
    selector: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct PollOptions {
    /// Seconds to wait for the job's end, of which 60 count at most.
    #[schemars(range(min = 0))]
    wait: Option<f64>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Health {
    /// `ok`, or `stopping` with status 503.
    status: &'static str,
    version: &'static str,
    /// How many verdicts on one core each can run at once.
    cores: usize,
    running: usize,
    queued: usize,
    #[serde(flatten)]
    for_hpcagent: hpcagent::Facts,
}

pub(super) async fn health(State(server): Shared) -> (StatusCode, Json<Health>) {
    let queue = &server.service.queue;
    let load = queue.load();
    let health = Health {
        status: if load.is_closed { "stopping" } else { "ok" },
        version: env!("CARGO_PKG_VERSION"),
        cores: queue.cores,
        running: load.running,
        queued: load.waiting,
        for_hpcagent: hpcagent::Facts::of(&server),
    };
    (if load.is_closed { StatusCode::SERVICE_UNAVAILABLE } else { StatusCode::OK }, Json(health))
}

pub(super) async fn metrics(State(server): Shared) -> impl IntoResponse {
    let text = server.metrics.text(&server.service, server.connections.counts());
    ([(header::CONTENT_TYPE, metrics::CONTENT_TYPE)], text)
}

pub(super) async fn tasks(
    State(server): Shared,
    Parameters(selection): Parameters<Selection>,
) -> Result<Json<Vec<Entry>>> {
    server.service.tasks(selection.selector).await.map(Json)
}

pub(super) async fn statement(
    State(server): Shared,
    Body(Question { task, language, options }): Body<Question>,
) -> Result<Json<Statement>> {
    let ticket = server.service.queue.admit()?;
    let case = server.service.case(task, options.unwrap_or_default()).await?;
    server.service.statement(ticket, case, language.as_deref()).await.map(Json)
}

/// What can be refused without running anything is refused here. The rest is still to be awaited.
async fn accept(
    server: Arc<Server>,
    ticket: Ticket,
    Submission { task, language, source, options }: Submission,
) -> Result<impl Future<Output = Result<Verdict>>> {
    let case = server.service.case(task, options.unwrap_or_default()).await?;
    let candidate = case.candidate(language.as_deref(), &source)?;
    Ok(async move { server.verdict(ticket, case, candidate).await })
}

pub(super) async fn judge(
    State(server): Shared,
    Body(submission): Body<Submission>,
) -> Result<Json<Verdict>> {
    let ticket = server.service.queue.admit()?;
    accept(server, ticket, submission).await?.await.map(Json)
}

pub(super) async fn start_job(
    State(server): Shared,
    Body(submission): Body<Submission>,
) -> Result<impl IntoResponse> {
    let ticket = server.service.queue.admit()?;
    let stages = ticket.stages();
    let work = accept(server.clone(), ticket, submission).await?;
    let job = server.jobs.start(stages, work, Instant::now())?;
    Ok((StatusCode::ACCEPTED, [(header::LOCATION, format!("/v1/jobs/{}", job.id))], Json(job)))
}

pub(super) async fn job(
    State(server): Shared,
    Name(id): Name,
    Parameters(PollOptions { wait }): Parameters<PollOptions>,
) -> Result<Json<Job>> {
    let seconds = wait.unwrap_or(0.0).min(LONGEST_WAIT.as_secs_f64());
    let wait = Duration::try_from_secs_f64(seconds)
        .map_err(|_| Refusal::BadInput("`wait` must be a number of seconds from 0".to_owned()))?;
    server.jobs.poll(&id, wait, Instant::now()).await.map(Json)
}

pub(super) async fn cancel_job(State(server): Shared, Name(id): Name) -> Result<StatusCode> {
    server.jobs.cancel(&id).map(|()| StatusCode::NO_CONTENT)
}
