//! The translation that answers where the reference would take too long.

use std::cell::OnceCell;

use fairlap_engine::{Result, or_reason};
use fairlap_task::Program;

use super::vet::vet;
use crate::kinds::function::baseline::Baselines;
use crate::kinds::function::build::Runnable;
use crate::kinds::function::context::Context;
use crate::kinds::function::oracle::Substitute;
use crate::kinds::function::translation;
use crate::toolchain::Author;

/// The C translation with run-time checks, which aborts where NumPy would raise.
pub(crate) struct StandIn {
    /// Or why there is none.
    pub(crate) program: std::result::Result<Program, String>,
    /// Set once it has been compared with the reference.
    vetted: OnceCell<std::result::Result<Runnable, String>>,
}

impl StandIn {
    pub(crate) fn new(context: &Context, baselines: &Baselines) -> Self {
        let program = match baselines.choices.iter().all(|it| it.is_reference) {
            true => Err("the reference is the baseline".to_owned()),
            false => translation::checked(context),
        };
        Self { program, vetted: OnceCell::new() }
    }

    /// Compares it with the reference, unless that was done, and `others` in the same go.
    /// Gives the objection to each of those.
    pub(crate) fn vet(
        &self,
        context: &Context,
        reference: &Runnable,
        others: &[&Runnable],
    ) -> Result<Vec<Option<String>>> {
        if self.vetted.get().is_some() {
            return vet(context, reference, others);
        }
        let built = match &self.program {
            Ok(program) => or_reason(Runnable::build(context, program, Author::Task))?,
            Err(reason) => Err(reason.clone()),
        };
        let programs: Vec<_> = others.iter().copied().chain(&built).collect();
        let mut objections = vet(context, reference, &programs)?;
        let own = objections.split_off(others.len()).pop().flatten();
        let _ = self.vetted.set(own.map_or(built, Err));
        Ok(objections)
    }

    /// Or why it cannot be trusted.
    pub(crate) fn get(
        &self,
        context: &Context,
        reference: &Runnable,
    ) -> Result<std::result::Result<&Runnable, &String>> {
        self.vet(context, reference, &[])?;
        Ok(self.vetted.get().expect("it has just been vetted").as_ref())
    }
}

impl Substitute for StandIn {
    fn exists(&self) -> bool {
        self.program.is_ok()
    }

    fn agrees(&self, context: &Context, reference: &Runnable) -> Result<bool> {
        Ok(self.get(context, reference)?.is_ok())
    }

    fn trusted(&self, context: &Context) -> Result<Option<&Runnable>> {
        if let (None, Ok(program)) = (self.vetted.get(), &self.program) {
            let built = Runnable::build(context, program, Author::Task);
            let _ =
                self.vetted.set(Ok(built.map_err(|stop| stop.blame("building the translation"))?));
        }
        Ok(self.vetted.get().and_then(|it| it.as_ref().ok()))
    }
}
