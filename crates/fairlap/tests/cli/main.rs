//! Drives the binary as a user would.

mod agents;
mod algotune;
mod audit;
mod bad_input;
mod baselines;
mod branches;
mod checks;
mod confinement;
mod devices;
mod encodings;
mod failures;
mod halves;
mod hpcagent;
mod hpcagent_current;
mod judging;
mod machine;
mod own_function;
mod patches;
mod programs;
mod python_functions;
mod pytorch;
mod ranks;
mod reports;
mod runs;
mod slurm;
mod stand_in;
mod statements;
#[path = "../support/mod.rs"]
mod support;
mod translating;
mod wrappers;
