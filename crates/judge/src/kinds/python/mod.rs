//! Judges Python functions that take and give any values. `docs/guides/python-function.md` describes how.

mod batch;
mod build;
mod calls;
mod checker;
mod checks;
mod context;
mod coverage;
mod failure;
mod imports;
mod kind;
mod literals;
mod own_code;
mod record;
mod refusal;
mod sizes;
mod study;
mod task;
mod worker;

pub(crate) use record::record;
