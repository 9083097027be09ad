//! Task and candidate in, verdict out. Candidate code only ever runs inside the sandbox.

mod audit;
mod baseline;
mod bound;
mod brief;
mod cache;
mod candidate;
mod case;
mod compare;
mod contest;
mod context;
mod dealer;
mod device;
pub mod doctor;
mod home;
mod inputs;
mod inspect;
mod judge;
mod machine;
mod oracle;
mod patch;
mod patience;
mod placement;
mod prepare;
mod program;
mod pytorch;
mod ranks;
mod referee;
mod rounds;
mod scaling;
mod seeds;
mod steps;
mod stop;
mod syntax;
mod toolchain;
mod translation;
mod worker;
mod workplace;

pub use audit::{Audit, AuditFinding, DEFAULT_FAULTS, Faults};
pub use brief::Brief;
pub use candidate::auto_parallelized;
pub use fairlap_sandbox::{interruption_flag, is_interrupted, keep_freed_memory, until_cancelled};
pub use fairlap_verdict::*;
pub use home::Home;
pub use inspect::Tool;
pub use judge::{Judge, Judgement, Progress};
pub use ranks::serve_ranks;
pub use referee::published_tolerance;
pub use rounds::meets;
pub use scaling::{Growth, ScalingPoint};
pub use stop::Error;
pub use translation::{
    Agreement, NoTranslation, TRANSLATED_LANGUAGES, TranslationCheck, translate,
};
pub use workplace::{Shift, Workplace};
