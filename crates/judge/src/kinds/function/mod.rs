//! Judges a function over arrays. `docs/concepts/verdict.md` describes how.

mod audit;
mod baseline;
mod brief;
mod build;
mod calls;
mod candidate;
mod checker;
mod context;
mod failure;
mod gpu_baseline;
mod input_plan;
mod inputs;
mod kind;
mod open_answers;
mod oracle;
mod prepare;
mod profile;
mod sizes;
mod sweep;
mod task;
mod translation;
mod vetting;
mod worker;

pub use candidate::auto_parallelized;
pub(crate) use task::{compare_translations, fit_sizes};
pub use translation::{NoTranslation, TRANSLATED_LANGUAGES, translate};
pub use vetting::{Agreement, TranslationCheck};
