//! Starts a confined copy of the warm Python, and hands it calls.

use std::fs;
use std::path::Path;

use fairlap_engine::{Link, Result, Stop};
use fairlap_sandbox::{Command, Scratch};
use fairlap_verdict::Rules;
use serde_json::{Value as Json, json};

use super::batch::Call;
use super::context::{Context, server};
pub(super) use crate::transports::objects::{LOADING, Pieces, Worker};

/// What a worker is to load.
#[derive(Clone, Copy)]
pub(super) struct Job<'a> {
    /// The folder with a side's files.
    pub(super) files: &'a Path,
    pub(super) is_checker: bool,
    pub(super) has_candidate: bool,
    /// Whether it may write to that folder.
    pub(super) is_building: bool,
    pub(super) keeps_compiled_code: bool,
    pub(super) drains_deeply: bool,
}

impl<'a> Job<'a> {
    pub(super) fn of_reference(files: &'a Path) -> Self {
        Self {
            files,
            is_checker: false,
            has_candidate: false,
            is_building: false,
            keeps_compiled_code: false,
            drains_deeply: false,
        }
    }

    pub(super) fn described(&self, context: &Context) -> Json {
        let (function, own_code) = (context.task.function, context.task.own_code.as_ref());
        json!({
            "files": self.files,
            "is_checker": self.is_checker,
            "has_candidate": self.has_candidate,
            "is_building": self.is_building,
            "keeps_compiled_code": self.keeps_compiled_code,
            "drains_deeply": self.drains_deeply,
            "symbol": function.symbol,
            "module": function.place.as_ref().map(|place| &place.module),
            "import_paths": Vec::from_iter(own_code.map(|own| own.folder.path())),
            "own_package": own_code.and_then(|own| own.package.as_ref()),
            "extra_paths": *context.task.extra_paths.borrow(),
            "is_algotune": function.is_algotune(),
            "is_published": context.options.rules == Rules::Published,
            // AlgoTune lets a solver overwrite its problem.
            "compares_arguments": !function.is_algotune(),
            "tolerance": function.tolerance.map(|bound| [bound.rtol, bound.atol]),
        })
    }
}

impl Worker {
    pub(super) fn start(context: &Context, job: Job) -> Result<Self> {
        let ((warm, modules), folder) = (server(context)?, Scratch::new()?);
        let mut setup = job.described(context);
        setup["folder"] = json!(folder.path());
        let file = folder.path().join("setup.json");
        fs::write(&file, setup.to_string()).map_err(Stop::io("write", &file))?;
        let mut readable = context.task.readable();
        readable.extend([folder.path(), job.files].map(Path::to_owned));
        readable.extend(context.task.extra_paths.borrow().iter().cloned());
        let command = Command {
            arguments: [file.into()]
                .into_iter()
                .chain(modules.into_iter().map(Into::into))
                .collect(),
            environment: [warm.environment.clone(), context.steady_conditions()].concat(),
            readable,
            writable: job.is_building.then_some(job.files),
            ..Command::default()
        };
        let limits = context.limits(!job.has_candidate);
        let link =
            Link::open(command, folder, |it| context.sandbox.fork(&warm.server, it, limits))?;
        Ok(Self::over(link, job.is_checker, limits))
    }

    pub(super) fn read_calls(&mut self, pieces: &Pieces) -> Result<Vec<Call>> {
        Ok(self.read_each(pieces)?.into_iter().map(Call::new).collect())
    }

    pub(super) fn lend_calls(&self, calls: &[Call]) -> Result<()> {
        let lengths =
            Vec::from_iter(calls.iter().map(|call| (call.bytes.len() as u64).to_le_bytes()));
        self.lend(
            "input",
            lengths.iter().zip(calls).flat_map(|(length, call)| [length, &call.bytes[..]]),
        )
    }
}
