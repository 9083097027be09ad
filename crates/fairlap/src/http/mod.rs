//! The judge over HTTP. `docs/serving.md` describes the routes.

mod guard;
pub(crate) mod hpcagent;
mod jobs;
mod openapi;
mod reply;
mod routes;
mod table;

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::http::StatusCode;
use axum::middleware::from_fn_with_state;
use fairlap_verdict::{Candidate, Verdict};
pub(crate) use guard::Guard;
use jobs::Jobs;
use tokio::time::{sleep, timeout};

use crate::service::{Case, Result, Service, Ticket};
use crate::{output, verdict_text};

const CLEANUP_INTERVAL: Duration = Duration::from_secs(10);
/// How long a stopping judge holds finished jobs for their clients.
const COLLECTING_TIME: Duration = Duration::from_secs(10);
const POLL_INTERVAL: Duration = Duration::from_millis(50);

pub(crate) struct Server {
    pub(crate) service: Arc<Service>,
    hpcagent: hpcagent::Settings,
    is_verbose: bool,
    jobs: Jobs,
}

impl Server {
    pub(crate) fn new(
        service: Arc<Service>,
        hpcagent: hpcagent::Settings,
        is_verbose: bool,
    ) -> Arc<Self> {
        Arc::new(Self { service, hpcagent, is_verbose, jobs: Jobs::default() })
    }

    pub(crate) fn router(self: Arc<Self>, guard: Guard) -> Router {
        let hint = "/openapi.json lists what there is";
        let routes = table::api()
            .finish(guard.has_token())
            .fallback(async move || {
                reply::error(StatusCode::NOT_FOUND, format!("no such route; {hint}"))
            })
            .method_not_allowed_fallback(async move || {
                reply::error(
                    StatusCode::METHOD_NOT_ALLOWED,
                    format!("this route takes another method; {hint}"),
                )
            })
            .layer(DefaultBodyLimit::disable())
            .with_state(self);
        // The guard may change the path, so it stands outside the routing.
        Router::new()
            .fallback_service(routes)
            .layer(from_fn_with_state(Arc::new(guard), guard::check))
    }

    /// Never ends.
    pub(crate) async fn forget_abandoned_jobs(self: Arc<Self>) {
        loop {
            sleep(CLEANUP_INTERVAL).await;
            self.jobs.forget_abandoned(Instant::now());
        }
    }

    /// Takes no more work, and ends once all that was taken is answered.
    pub(crate) async fn drain(&self) {
        self.service.queue.close();
        self.service.queue.emptied().await;
        let collected = async {
            while !self.jobs.are_collected() {
                sleep(POLL_INTERVAL).await;
            }
        };
        let _ = timeout(COLLECTING_TIME, collected).await;
    }

    async fn verdict(&self, ticket: Ticket, case: Case, candidate: Candidate) -> Result<Verdict> {
        let verdict = self.service.verdict(ticket, case, candidate).await?;
        if self.is_verbose {
            let headline = verdict_text::headline(&verdict).for_stderr();
            let (task, time) =
                (output::plain(&verdict.task), output::duration(verdict.seconds.total));
            output::note(&format!("{task}  {headline}, in {time}"));
        }
        Ok(verdict)
    }
}
