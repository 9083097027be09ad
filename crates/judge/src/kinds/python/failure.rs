//! Narrows a failure down to one small call, and saves that.

use fairlap_engine::Result;
use fairlap_task::Bundle;
use serde_json::json;

use super::batch::{Batch, Call, Origin};
use super::build::Program;
use super::checker::Checker;
use super::context::Context;
use crate::failure_folder::FailureFolder;

/// The calls among which the latest failure lies.
pub(super) struct Failure {
    batch: Batch,
    /// How the first failure's batch was drawn.
    first_origin: Origin,
    search: Search,
}

enum Search {
    /// A crash does not say which call it was. So many halves have been tried.
    Halving(usize),
    /// The checker offers smaller calls. True if its latest has failed too.
    Shrinking(Option<bool>),
}

impl Failure {
    /// `index` is that of the failing call, where it is known.
    pub(super) fn note(last: Option<Self>, batch: &Batch, index: Option<usize>) -> Self {
        let calls = index.map_or(&batch.calls[..], |index| &batch.calls[index..=index]).to_vec();
        let (first_origin, search) = match last {
            Some(Self { first_origin, search: Search::Shrinking(_), .. }) => {
                (first_origin, Search::Shrinking(Some(true)))
            }
            Some(Self { first_origin, .. }) => (first_origin, Search::Halving(0)),
            None => (batch.origin, Search::Halving(0)),
        };
        Self { batch: Batch { calls, origin: batch.origin }, first_origin, search }
    }

    pub(super) fn simpler(&mut self, checker: &mut Checker) -> Result<Option<Batch>> {
        let calls = &self.batch.calls;
        if let Search::Halving(tried) = &mut self.search {
            if let [call] = &calls[..] {
                let drawn_as =
                    if let Origin::Awkward(drawn) = self.first_origin { Some(drawn) } else { None };
                checker.ask_about::<()>(
                    call,
                    &json!({ "do": "start_shrinking", "drawn_as": drawn_as }),
                )?;
                self.search = Search::Shrinking(None);
            } else {
                let half = calls.chunks(calls.len().div_ceil(2)).nth(*tried);
                *tried += 1;
                return Ok(
                    half.map(|calls| Batch { calls: calls.to_vec(), origin: self.batch.origin })
                );
            }
        }
        let Search::Shrinking(last_failed) = &mut self.search else { return Ok(None) };
        let calls =
            checker.draw(&json!({ "do": "smaller", "last_failed": last_failed.replace(false) }))?;
        Ok((!calls.is_empty()).then_some(Batch { calls, origin: Origin::Shrunk }))
    }

    pub(super) fn call(&self) -> Option<&Call> {
        self.batch.calls.first().filter(|_| self.batch.calls.len() == 1)
    }

    pub(super) fn save(
        &self,
        context: &Context,
        candidate: &Program,
        message: &str,
        folder: &FailureFolder,
    ) -> Result<()> {
        let (function, Some(call)) = (context.task.function, self.call()) else { return Ok(()) };
        let mut setup = candidate.job(false).described(context);
        setup["import_paths"] =
            json!(function.place.as_ref().map_or(&[][..], |place| &place.import_paths));
        folder.write("setup.json", setup.to_string())?;
        folder.write("call.pickle", &*call.bytes)?;
        folder.write("failure.txt", message)?;
        function.files.iter().try_for_each(|(name, text)| folder.write(name, text))?;
        for Bundle { main, others } in candidate.source.iter().flat_map(Bundle::split) {
            folder
                .write(if function.is_algotune() { "solver.py" } else { "candidate.py" }, main)?;
            others.iter().try_for_each(|(name, text)| folder.write(name, text))?;
        }
        folder.write_python_driver("python.repeat")
    }
}
