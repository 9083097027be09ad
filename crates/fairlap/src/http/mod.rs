//! The judge over HTTP. `docs/serving.md` describes the routes.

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
