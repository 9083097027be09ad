//! The judge over HTTP. `docs/serving.md` describes the routes.

mod guard;
mod hpcagent;
mod jobs;
mod openapi;
mod reply;
mod routes;
mod server;
mod table;

pub(crate) use guard::Guard;
pub(crate) use server::Server;
pub(crate) use table::router;
