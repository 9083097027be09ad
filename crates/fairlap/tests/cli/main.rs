//! Drives the binary as a user would.

mod agents;
mod audit;
mod bad_input;
mod baselines;
mod checks;
mod confinement;
mod devices;
mod encodings;
mod failures;
mod hpcagent;
mod judging;
mod machine;
mod own_function;
mod patches;
mod programs;
mod pytorch;
mod ranks;
mod reports;
mod runs;
mod slurm;
#[path = "../support/mod.rs"]
mod support;
mod translating;
