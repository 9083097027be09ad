//! The judge over HTTP. `docs/guides/serving.md` describes its limits.

mod connections;
mod dialogue;
mod guard;
mod hpcagent;
mod jobs;
mod listener;
mod metrics;
mod openapi;
mod peer;
mod reply;
mod routes;
mod server;
mod table;

pub(crate) use connections::Connections;
pub(crate) use guard::Guard;
pub(crate) use listener::{room_for_connections, serve};
pub(crate) use server::Server;
pub(crate) use table::router;
#[cfg(test)]
pub(crate) use {openapi::REFUSALS, table::summaries};
