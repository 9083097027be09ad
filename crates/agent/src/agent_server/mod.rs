//! The server on the one port that a trial can reach. It leads to the meter and the judge.

mod mcp;
mod proxy;
mod requests;

use std::net::Ipv4Addr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;

use axum::Router;
use axum::extract::{DefaultBodyLimit, State};
use axum::routing::post;
use fairlap_judge::{Error, Tool};
use requests::ServerState;
pub(crate) use requests::{JudgeReply, JudgeRequest};
use tokio::net::TcpListener;

use crate::meter::{Meter, runtime};
use crate::{Ending, Result};

const MOST_REQUEST_BYTES: usize = 64 << 20;

pub(crate) struct AgentServer {
    pub(crate) port: u16,
    /// Starts every path, since any program on the machine can connect.
    secret: String,
}

/// Requests are answered one at a time, so that no trial can crowd the judge.
pub(crate) fn with_server<T>(
    meter: &Arc<Meter>,
    tools: &[Tool],
    answer: &(dyn Fn(JudgeRequest) -> Result<JudgeReply> + Sync),
    work: impl FnOnce(&AgentServer) -> Result<T>,
) -> Result<T> {
    let unavailable = |error: std::io::Error| {
        Error::Unavailable(format!("cannot listen on a loopback port: {error}"))
    };
    let mut secret = [0; 16];
    getrandom::fill(&mut secret).map_err(|error| Error::Unavailable(error.to_string()))?;
    let listener =
        runtime().block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))).map_err(unavailable)?;
    let server = AgentServer {
        port: listener.local_addr().map_err(unavailable)?.port(),
        secret: format!("{:032x}", u128::from_ne_bytes(secret)),
    };

    let (requests, queue) = mpsc::channel();
    let state =
        ServerState { meter: meter.clone(), tools: tools.to_vec(), requests: requests.clone() };
    let routes = Router::new()
        .route("/check", post(check))
        .route_service("/mcp", mcp::service(state.clone()))
        .fallback(proxy::forward);
    let routes = Router::new()
        .nest(&format!("/{}", server.secret), routes.with_state(state))
        .layer(DefaultBodyLimit::max(MOST_REQUEST_BYTES));
    let serving = runtime().spawn(axum::serve(listener, routes).into_future());

    let is_open = &AtomicBool::new(true);
    thread::scope(|scope| {
        let answering = scope.spawn(move || {
            while let Some((request, reply)) =
                queue.recv().ok().flatten().filter(|_| is_open.load(Ordering::Relaxed))
            {
                let answered = answer(request)
                    .inspect_err(|error| meter.end(Ending::Unavailable, Some(error.to_string())))?;
                let _ = reply.send(answered);
            }
            Ok(())
        });
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| work(&server)));
        serving.abort();
        is_open.store(false, Ordering::Relaxed);
        let _ = requests.send(None);
        let both = outcome.and_then(|outcome| Ok(answering.join()?.and(outcome)));
        both.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

impl AgentServer {
    pub(crate) fn url(&self) -> String {
        format!("http://127.0.0.1:{}/{}", self.port, self.secret)
    }

    /// The `fairlap` of the sandbox. The real one holds the starter suite's answers.
    pub(crate) fn shim(&self) -> String {
        include_str!("fairlap.sh")
            .replace("@PORT@", &self.port.to_string())
            .replace("@SECRET@", &self.secret)
    }
}

/// A command line in; its exit status, a line end and its output out.
async fn check(State(state): State<ServerState>, line: String) -> String {
    let words: Vec<_> = line.split([' ', '=']).collect();
    let request = match words[..] {
        ["check"] => Some(JudgeRequest::Check { as_json: false }),
        ["check", "--json"] => Some(JudgeRequest::Check { as_json: true }),
        ["check", "--tool", name] => JudgeRequest::named(name, &state.tools),
        _ => None,
    };
    let Some(request) = request else {
        let usage = |it: &Tool| format!("fairlap check --tool {it}\n    {}\n", it.purpose());
        let tools: String = state.tools.iter().map(usage).collect();
        let status = if words.iter().any(|it| ["--help", "-h"].contains(it)) { 0 } else { 2 };
        let purpose = JudgeRequest::Check { as_json: false }.spec().purpose;
        return format!(
            "{status}\nIn a trial, there is only:\nfairlap check [--json]\n    {purpose}\n{tools}"
        );
    };
    let JudgeReply { is_good, text } = state.ask(request).await;
    format!("{}\n{}\n", u8::from(!is_good), text.trim_end())
}
