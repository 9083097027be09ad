//! A confined copy of the warm Python. Between requests it is frozen.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::time::Duration;

use fairlap_engine::{Link, Result, Stop, Window};
use fairlap_sandbox::{Command, Scratch};
use fairlap_verdict::{Rules, Status};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

use super::batch::Call;
use super::context::{Context, server};
use crate::transports::replies::{BAD_RESULT, DONE, OUT_OF_MEMORY, RAISED};

const UNSUPPORTED: u8 = b'U';
const LONGEST_REPLY: usize = 128 << 10;
const MOST_PIECES: usize = 1 << 20;
const FORGERY: &str = "it wrote to the judge's channel";
pub(super) const LOADING: (Status, &str) = (Status::BuildError, "it cannot be loaded");
pub(super) const CALLING: (Status, &str) = (Status::Crashed, "it raised an exception");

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

/// Where a reply's data lies in the worker's memory: a table of addresses and lengths.
#[derive(Deserialize)]
pub(super) struct Pieces {
    table: u64,
    pieces: usize,
}

pub(super) struct Worker {
    pub(super) link: Link,
    is_checker: bool,
    most_bytes: u64,
    /// From the start of the latest request until the worker stood still again.
    pub(super) last_time: Duration,
    pub(super) has_ended: bool,
    /// What it has printed in its latest call.
    pub(super) printed: String,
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
        Ok(Self {
            link,
            is_checker: job.is_checker,
            most_bytes: limits.memory_bytes,
            last_time: Duration::ZERO,
            has_ended: false,
            printed: String::new(),
        })
    }

    /// It works on until [`Self::finish`].
    pub(super) fn begin(&mut self, request: &Json, limit: Duration) -> Result<Window> {
        self.send(format!("{request}\n").as_bytes(), limit)
    }

    fn send(&mut self, line: &[u8], limit: Duration) -> Result<Window> {
        self.has_ended = true;
        self.link.ask(line, limit)
    }

    /// One window: the worker runs only between the two readings of the clock.
    pub(super) fn ask<T: DeserializeOwned>(
        &mut self,
        request: &Json,
        limit: Duration,
    ) -> Result<T> {
        let window = self.begin(request, limit)?;
        self.finish(window, CALLING)
    }

    /// An empty line, which the worker answers at once.
    pub(super) fn ask_nothing(&mut self, limit: Duration) -> Result<u64> {
        let window = self.send(b"\n", limit)?;
        self.finish(window, CALLING)
    }

    /// `raised` is what an exception comes to.
    pub(super) fn finish<T: DeserializeOwned>(
        &mut self,
        window: Window,
        raised: (Status, &str),
    ) -> Result<T> {
        self.link.wait(window)?;
        self.last_time = self.link.freeze(window)?;
        let mut reply = vec![0; LONGEST_REPLY];
        let length = self.link.receive(&mut reply, window)?;
        let body = &reply[1..length];
        self.has_ended = reply[0] == OUT_OF_MEMORY;
        let (status, what) = match (reply[0], serde_json::from_slice::<String>(body)) {
            (DONE, _) if let Ok(value) = serde_json::from_slice(body) => return Ok(value),
            (RAISED, _) => (raised.0, raised.1.to_owned()),
            (OUT_OF_MEMORY, _) => (Status::OverLimit, "it ran out of memory".to_owned()),
            (BAD_RESULT, Ok(what)) => (Status::WrongAnswer, format!("it returned {what}")),
            (UNSUPPORTED, Ok(cause)) if self.is_checker => return Err(Stop::Unsupported(cause)),
            _ => (Status::Violation, FORGERY.to_owned()),
        };
        Err(self.link.fault(status, &what))
    }

    /// Copies a reply's data out of the frozen worker, as one piece.
    pub(super) fn read_whole(&mut self, pieces: &Pieces) -> Result<Vec<u8>> {
        let places = self.places(pieces)?;
        let (mut whole, mut done) = (vec![0; places.iter().map(|it| it.1).sum()], 0);
        for (address, length) in places {
            self.read(address, &mut whole[done..done + length])?;
            done += length;
        }
        self.link.check_frozen().map(|()| whole)
    }

    pub(super) fn read_calls(&mut self, pieces: &Pieces) -> Result<Vec<Call>> {
        let places = self.places(pieces)?;
        let read = |(address, length)| {
            let mut bytes = vec![0; length];
            self.read(address, &mut bytes).map(|()| Call::new(bytes))
        };
        places.into_iter().map(read).collect()
    }

    fn places(&mut self, &Pieces { table, pieces }: &Pieces) -> Result<Vec<(u64, usize)>> {
        let mut words = vec![[0_u64; 2]; pieces.min(MOST_PIECES)];
        self.read(table, bytemuck::cast_slice_mut(&mut words))?;
        let bytes = words.iter().fold(0, |sum: u64, [_, length]| sum.saturating_add(*length));
        if pieces > MOST_PIECES || bytes > self.most_bytes {
            return Err(self.link.fault(Status::OverLimit, "its answer is larger than its memory"));
        }
        Ok(words.into_iter().map(|[address, length]| (address, length as usize)).collect())
    }

    fn read(&mut self, address: u64, bytes: &mut [u8]) -> Result<()> {
        if bytes.is_empty() || self.link.process.read_memory(address, bytes)? {
            return Ok(());
        }
        Err(self
            .link
            .fault(Status::WrongAnswer, "it returned an array whose values are not in its memory"))
    }

    /// Puts a file where the frozen worker can read it.
    pub(super) fn lend<'a>(
        &self,
        name: &str,
        parts: impl IntoIterator<Item = &'a [u8]>,
    ) -> Result<()> {
        let path = self.link.folder.path().join(name);
        let write = || {
            // The worker may still have the last one mapped.
            let _ = fs::remove_file(&path);
            let mut file = BufWriter::new(File::create(&path)?);
            parts.into_iter().try_for_each(|part| file.write_all(part))?;
            file.flush()
        };
        write().map_err(Stop::io("write", &path))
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
