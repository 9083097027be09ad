//! Whether a program that we derived agrees with the reference.

mod check;
mod comparison;
mod stand_in;
mod steps;
mod vet;

pub use check::TranslationCheck;
pub(crate) use check::check_translations;
pub use comparison::Agreement;
pub(crate) use stand_in::StandIn;
pub(crate) use vet::vet;
