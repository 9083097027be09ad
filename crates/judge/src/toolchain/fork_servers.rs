//! The fork servers that a judge keeps from one verdict to the next.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use fairlap_engine::{Context, Result};
use fairlap_sandbox::ForkServer;

/// One with PyTorch takes some 500 MB.
const MOST_IDLE_SERVERS: usize = 4;

/// A Python that has imported its libraries, and what its copies need.
pub(crate) struct WarmPython {
    pub(crate) server: ForkServer,
    pub(crate) environment: Vec<(String, OsString)>,
    pub(crate) readable: Vec<PathBuf>,
}

/// By name, and by the number of cores, which libraries read as they start.
#[derive(Default)]
struct Servers(Mutex<HashMap<(String, usize), Arc<WarmPython>>>);

impl WarmPython {
    /// Starts on first need, and again if it has died.
    pub(crate) fn named<T>(
        context: &Context<T>,
        name: &str,
        start: impl FnOnce() -> Result<Self>,
    ) -> Result<Arc<Self>> {
        let servers = context.warm.get::<Servers>();
        let mut servers = servers.0.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (name.to_owned(), context.cores);
        if let Some(running) = servers.get(&key).filter(|it| it.server.is_alive()) {
            return Ok(running.clone());
        }
        if servers.len() >= MOST_IDLE_SERVERS {
            servers.retain(|_, in_use| Arc::strong_count(in_use) > 1);
        }
        let started = Arc::new(start()?);
        servers.insert(key, started.clone());
        Ok(started)
    }
}
