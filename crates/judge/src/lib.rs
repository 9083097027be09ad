//! Task and candidate in, verdict out. Candidate code only ever runs inside the sandbox.

mod arrays;
mod audit;
pub mod doctor;
mod failure_folder;
mod judge;
mod kinds;
mod syntax;
mod toolchain;
mod transports;

pub use arrays::published_tolerance;
pub use audit::{Audit, AuditFinding, DEFAULT_FAULTS, Faults, FreeGain};
pub use fairlap_engine::{Cache, Error, Gate, Home, Judgement, Progress, Section, meets};
pub use fairlap_sandbox::{interruption_flag, is_interrupted, keep_freed_memory, until_cancelled};
pub use fairlap_verdict::*;
pub use judge::{AgentCommand, Growth, Judge, ScalingPoint, Workplace};
pub use kinds::function::{
    Agreement, NoTranslation, TRANSLATED_LANGUAGES, TranslationCheck, auto_parallelized, translate,
};
pub use kinds::{Brief, Site, Tool};
pub use toolchain::python_with_matplotlib;
pub use transports::ranks::serve_ranks;
