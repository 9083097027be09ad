//! Every route, with what the OpenAPI document says of it.

use std::sync::Arc;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::http::{Method, StatusCode};
use axum::middleware::{from_fn_with_state, map_response};
use axum::response::Response;
use fairlap_task::Entry;
use fairlap_verdict::Verdict;

use super::jobs::Job;
use super::openapi::Api;
use super::{Guard, Server, dialogue, guard, hpcagent, metrics, reply, routes};
use crate::service::Statement;

pub(crate) fn router(server: Arc<Server>, guard: Guard) -> Router {
    let refuse = |status, cause: &'static str| {
        async move || reply::error(status, format!("{cause}; /openapi.json lists what there is"))
    };
    let other_method = refuse(StatusCode::METHOD_NOT_ALLOWED, "this route takes another method");
    let routes = api()
        .finish(guard.has_token())
        .fallback(refuse(StatusCode::NOT_FOUND, "no such route"))
        .method_not_allowed_fallback(other_method)
        .layer(DefaultBodyLimit::disable())
        .with_state(server.clone());
    let count = move |response: Response| {
        server.metrics.count_answer(response.status());
        std::future::ready(response)
    };
    // The guard may change the path, so it stands outside the routing.
    Router::new()
        .fallback_service(routes)
        .layer(from_fn_with_state(Arc::new(guard), guard::check))
        .layer(map_response(count))
}

#[cfg(test)]
pub(crate) fn summaries() -> Vec<(String, String)> {
    api().summaries()
}

fn api() -> Api {
    let mut api = Api::new();
    api.route(Method::POST, "/v1/judge", routes::judge, "Judge a candidate. Hanging up cancels it")
        .body::<routes::Submission>()
        .gives::<Verdict>(200);
    api.route(Method::POST, "/v1/jobs", routes::start_job, "Start a verdict, to poll for")
        .body::<routes::Submission>()
        .gives::<Job>(202);
    api.route(
        Method::GET,
        "/v1/jobs/{id}",
        routes::job,
        "Ask about a job; `wait=SECONDS` waits up to a minute for its end",
    )
    .query::<routes::PollOptions>()
    .gives::<Job>(200);
    api.route(
        Method::DELETE,
        "/v1/jobs/{id}",
        routes::cancel_job,
        "Cancel and forget a job, as ten minutes without a question do",
    )
    .gives_nothing();
    api.route(Method::GET, "/v1/tasks", routes::tasks, "List the registered tasks")
        .query::<routes::Selection>()
        .gives::<Vec<Entry>>(200);
    api.route(Method::POST, "/v1/statement", routes::statement, "Get what an agent is told")
        .body::<routes::Question>()
        .gives::<Statement>(200);
    api.route(Method::POST, "/v1/extract", dialogue::extract, "Find the code in a model's reply")
        .body::<dialogue::ModelReply>()
        .gives::<dialogue::Extracted>(200);
    api.route(
        Method::POST,
        "/v1/feedback",
        dialogue::feedback,
        "Put a verdict into words for a model",
    )
    .body::<dialogue::Judged>()
    .gives::<dialogue::Feedback>(200);
    api.route(Method::GET, "/metrics", routes::metrics, "Get counts and times, for Prometheus")
        .gives_text(metrics::CONTENT_TYPE);
    api.route(Method::GET, "/health", routes::health, "See whether the judge takes work")
        .gives::<routes::Health>(200)
        .gives::<routes::Health>(503);

    api.tag = "HPCAgent-Bench";
    api.route(Method::GET, "/task/{*kernel}", hpcagent::task, "Get a kernel's signature")
        .query::<hpcagent::Asked>()
        .gives::<hpcagent::Specification>(200);
    api.route(Method::GET, "/baseline/{*kernel}", hpcagent::baseline, "Time a kernel's baseline")
        .query::<hpcagent::Asked>()
        .gives::<hpcagent::Baselines>(200);
    api.route(Method::POST, "/score", hpcagent::score, "Judge a kernel, at any preset")
        .body::<hpcagent::Submission>()
        .gives::<hpcagent::Score>(200);
    for path in ["/submit", "/oracle"] {
        api.route(Method::POST, path, hpcagent::submit, "Judge a kernel, at the judge's own size")
            .body::<hpcagent::Submission>()
            .gives::<hpcagent::Submitted>(200);
    }
    api.route(Method::POST, "/profile", hpcagent::profile, "See where a kernel spends its time")
        .body::<hpcagent::Submission>()
        .gives::<hpcagent::Profile>(200);
    api
}
