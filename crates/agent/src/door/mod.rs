//! The one port that a trial can reach. Behind it are the meter and the judge.

mod mcp;
mod proxy;

use std::net::Ipv4Addr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;

use axum::Router;
use axum::extract::{DefaultBodyLimit, State};
use axum::routing::post;
use fairlap_judge::{Error, Tool};
use tokio::net::TcpListener;
use tokio::sync::oneshot;

use crate::meter::{Meter, runtime};
use crate::studio::{Granted, Wish};
use crate::{Ending, Result};

const MOST_REQUEST_BYTES: usize = 64 << 20;

pub(crate) struct Door {
    pub(crate) port: u16,
    /// Starts every path, since any program on the machine can knock.
    secret: String,
}

/// What the server's handlers share.
#[derive(Clone)]
struct Hall {
    meter: Arc<Meter>,
    tools: Vec<Tool>,
    /// `None` closes the door.
    wishes: mpsc::Sender<Option<(Wish, oneshot::Sender<Granted>)>>,
}

/// Wishes are granted one at a time, so that no trial can crowd the judge.
pub(crate) fn with_door<T>(
    meter: &Arc<Meter>,
    tools: &[Tool],
    grant: &(dyn Fn(Wish) -> Result<Granted> + Sync),
    work: impl FnOnce(&Door) -> Result<T>,
) -> Result<T> {
    let unavailable = |error: std::io::Error| {
        Error::Unavailable(format!("cannot listen on a loopback port: {error}"))
    };
    let mut secret = [0; 16];
    getrandom::fill(&mut secret).map_err(|error| Error::Unavailable(error.to_string()))?;
    let listener =
        runtime().block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))).map_err(unavailable)?;
    let door = Door {
        port: listener.local_addr().map_err(unavailable)?.port(),
        secret: format!("{:032x}", u128::from_ne_bytes(secret)),
    };

    let (wishes, queue) = mpsc::channel();
    let hall = Hall { meter: meter.clone(), tools: tools.to_vec(), wishes: wishes.clone() };
    let routes = Router::new()
        .route("/check", post(check))
        .route_service("/mcp", mcp::service(hall.clone()))
        .fallback(proxy::forward);
    let routes = Router::new()
        .nest(&format!("/{}", door.secret), routes.with_state(hall))
        .layer(DefaultBodyLimit::max(MOST_REQUEST_BYTES));
    let server = runtime().spawn(axum::serve(listener, routes).into_future());

    let is_open = &AtomicBool::new(true);
    thread::scope(|scope| {
        let clerk = scope.spawn(move || {
            while let Some((wish, reply)) =
                queue.recv().ok().flatten().filter(|_| is_open.load(Ordering::Relaxed))
            {
                let granted = grant(wish)
                    .inspect_err(|error| meter.end(Ending::Unavailable, Some(error.to_string())))?;
                let _ = reply.send(granted);
            }
            Ok(())
        });
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| work(&door)));
        server.abort();
        is_open.store(false, Ordering::Relaxed);
        let _ = wishes.send(None);
        let both = outcome.and_then(|outcome| Ok(clerk.join()?.and(outcome)));
        both.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

impl Door {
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

impl Hall {
    async fn ask(&self, wish: Wish) -> Granted {
        let (reply, granted) = oneshot::channel();
        let _ = self.wishes.send(Some((wish, reply)));
        granted
            .await
            .unwrap_or_else(|_| Granted { is_good: false, text: "The trial is over.".to_owned() })
    }
}

/// A command line in; its exit status, a line end and its output out.
async fn check(State(hall): State<Hall>, line: String) -> String {
    let words: Vec<_> = line.split([' ', '=']).collect();
    let wish = match words[..] {
        ["check"] => Some(Wish::Check { as_json: false }),
        ["check", "--json"] => Some(Wish::Check { as_json: true }),
        ["check", "--tool", name] => Wish::named(name, &hall.tools),
        _ => None,
    };
    let Some(wish) = wish else {
        let tools = hall
            .tools
            .iter()
            .map(|it| format!("fairlap check --tool {it}\n    {}\n", it.purpose()));
        let status = if words.iter().any(|it| ["--help", "-h"].contains(it)) { 0 } else { 2 };
        let purpose = Wish::Check { as_json: false }.spec().purpose;
        return format!(
            "{status}\nIn a trial, there is only:\nfairlap check [--json]\n    {purpose}\n{}",
            String::from_iter(tools)
        );
    };
    let Granted { is_good, text } = hall.ask(wish).await;
    format!("{}\n{}\n", u8::from(!is_good), text.trim_end())
}
