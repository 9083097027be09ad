//! The trusted worker that draws inputs and compares answers.

use std::path::Path;
use std::slice;
use std::time::Duration;

use fairlap_engine::{Result, Stop};
use fairlap_verdict::InputSource;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

use super::batch::Call;
use super::context::Context;
use super::literals::Literals;
use super::worker::{Job, LOADING, Pieces, Worker};
use crate::toolchain::python_packages;

/// The first call that an answer gets wrong.
#[derive(Deserialize)]
pub(super) struct Objection {
    pub(super) index: usize,
    pub(super) call: String,
    pub(super) what: String,
    /// Where the reference has returned.
    pub(super) has_raised: bool,
}

/// Its process starts on first need, and again after a call has ended it.
pub(super) struct Checker<'a> {
    context: &'a Context<'a>,
    job: Job<'a>,
    /// What an earlier checker found out about the source of the inputs.
    pub(super) studied: Option<Json>,
    pub(super) literals: Literals,
    running: Option<(Worker, InputSource)>,
}

impl<'a> Checker<'a> {
    pub(super) fn new(context: &'a Context, files: &'a Path, drains_deeply: bool) -> Self {
        let job = Job { is_checker: true, drains_deeply, ..Job::of_reference(files) };
        Self { context, job, studied: None, literals: Literals::default(), running: None }
    }

    pub(super) fn source(&mut self) -> Result<InputSource> {
        Ok(self.running()?.1)
    }

    /// Installs what that source needs. Workers that start later can import it.
    pub(super) fn provide_for(context: &Context, source: InputSource) -> Result<()> {
        let packages = match source {
            InputSource::TypeHints => &["hypothesis"][..],
            InputSource::Task => &["numpy"],
            InputSource::Recorded | InputSource::Docstring => &[],
        };
        let setting = &context.task;
        let paths =
            python_packages::beside(&setting.python, packages, context.home, context.progress)?;
        setting.extra_paths.replace(paths);
        Ok(())
    }

    pub(super) fn end(&mut self) {
        self.running = None;
    }

    fn running(&mut self) -> Result<&mut (Worker, InputSource)> {
        self.running.take_if(|(worker, _)| worker.has_ended);
        if self.running.is_none() {
            let mut worker = Worker::start(self.context, self.job)?;
            let request = json!({ "do": "load", "studied": self.studied, "literals": self.literals.listed() });
            let window = worker.begin(&request, self.context.time.for_task())?;
            let source = worker.finish(window, LOADING).map_err(|stop| self.while_loading(stop))?;
            self.running = Some((worker, source));
        }
        Ok(self.running.as_mut().expect("it has been started"))
    }

    fn while_loading(&self, stop: Stop) -> Stop {
        match stop {
            Stop::Fault(_, message) if message.contains("ModuleNotFoundError") => {
                let python = self.context.task.python.executable.display();
                Stop::Unsupported(format!(
                    "the reference needs a package that {python} lacks; name a Python that has it in \
                     FAIRLAP_PYTHON\n{}",
                    message.lines().last().unwrap_or_default()
                ))
            }
            stop => stop.blame("the reference"),
        }
    }

    pub(super) fn ask_within<T: DeserializeOwned>(
        &mut self,
        request: &Json,
        limit: Duration,
    ) -> Result<T> {
        self.running()?.0.ask(request, limit)
    }

    pub(super) fn ask<T: DeserializeOwned>(&mut self, request: &Json) -> Result<T> {
        self.ask_within(request, self.context.time.for_task())
    }

    pub(super) fn ask_about<T: DeserializeOwned>(
        &mut self,
        call: &Call,
        request: &Json,
    ) -> Result<T> {
        self.running()?.0.lend_calls(slice::from_ref(call))?;
        self.ask(request)
    }

    pub(super) fn draw(&mut self, request: &Json) -> Result<Vec<Call>> {
        let pieces: Pieces = self.ask(request)?;
        let calls = self.running()?.0.read_calls(&pieces)?;
        self.context.check_data(calls.iter().map(|call| call.bytes.len()).sum())?;
        Ok(calls)
    }

    /// A fault means that `actual` cannot be read, or has ended the checker.
    pub(super) fn compare(
        &mut self,
        calls: &[Call],
        [expected, actual]: [&[u8]; 2],
        skipped: &[usize],
    ) -> Result<Option<Objection>> {
        // AlgoTune's checkers solve a problem themselves.
        let needs_expected = !self.context.task.function.is_algotune();
        let worker = &self.running()?.0;
        worker.lend_calls(calls)?;
        worker.lend("expected", needs_expected.then_some(expected))?;
        worker.lend("actual", [actual])?;
        self.ask(&json!({ "do": "compare", "skipped": skipped }))
            .map_err(Worker::as_unreadable_answer)
    }
}
