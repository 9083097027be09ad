//! What the audits of all kinds share. `docs/guides/tasks.md` says how they work.

mod faults;
mod findings;
mod trials;

pub(crate) use faults::faults_in;
pub(crate) use findings::{AUDIT_SEED, FEWEST_TELLING, TRIES_PER_FAULT};
pub use findings::{Audit, AuditFinding, DEFAULT_FAULTS, Faults, FreeGain};
pub(crate) use trials::Trials;
