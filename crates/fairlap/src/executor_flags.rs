//! Where a run's trials are carried out, as flags.

use clap::Args;
use fairlap_run::Slurm;
use toml::Value;

use crate::failure::{Failure, Result};
use crate::setup_flags::parse_assignment;

#[derive(Args)]
pub(crate) struct ExecutorFlags {
    /// Where the trials run
    #[arg(long, default_value = "local", value_parser = ["local", "slurm"])]
    executor: String,
    /// What a job asks for, such as partition=gpu or time=2:00:00; may be repeated. Other keys:
    /// account, cores, gpus, memory, nodes, jobs, trials_per_job, sbatch
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_assignment)]
    slurm: Vec<(String, Value)>,
}

impl ExecutorFlags {
    /// `None` for this machine.
    pub(crate) fn over(&self, mut slurm: Slurm) -> Result<Option<Slurm>> {
        if self.executor == "local" && !self.slurm.is_empty() {
            return Err(Failure::bad_input("--slurm needs --executor slurm"));
        }
        for (key, value) in &self.slurm {
            slurm.set(key, value).map_err(|it| it.at("--slurm", None))?;
        }
        Ok((self.executor == "slurm").then_some(slurm))
    }
}
