//! What fairlap has Slurm start on a node.

use std::path::Path;

use fairlap_judge::{Home, interruption_flag, serve_ranks};
use signal_hook::consts::{SIGCONT, SIGTSTP};

use crate::failure::{Exit, Result};
use crate::judging;
use crate::output::{self, plain};

pub(crate) fn job(batch: &Path) -> Result {
    enter_job();
    fairlap_run::work_on(batch, Home::from_environment()?, &|it| output::note(&plain(it)))?;
    Ok(Exit::Done)
}

pub(crate) fn node() -> Result {
    enter_job();
    serve_ranks()?;
    Ok(Exit::Done)
}

/// Slurm stops and continues all of a job's processes, frozen workers too, after which no verdict
/// holds. The job then ends, and its trials are sent again.
fn enter_job() {
    judging::enter();
    for signal in [SIGCONT, SIGTSTP] {
        let _ = signal_hook::flag::register(signal, interruption_flag());
    }
}
