//! Lets a model's compilers run once, on public inputs, and keeps what they made for its workers.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use fairlap_sandbox::{Scratch, SharedMemory};
use serde::{Deserialize, Serialize};

use super::constants::Constant;
use super::fit::Fit;
use super::inputs::{Family, PUBLISHED_SEED, Source};
use super::reference::{self, Reference};
use super::worker::{Setup, Worker};
use super::{Bench, headers};
use crate::cache::Entry;
use crate::prepare::PREPARING_SEED;
use crate::stop::{Result, Stop};
use crate::{Progress, Rules, Status};

/// A source with one of these words may run a compiler, and gets the time for that.
const COMPILER_WORDS: [&str; 6] =
    ["cpp_extension", "load_inline", "compile", "triton", "numba", "subprocess"];
const PLAIN_MODULES: [&str; 4] = ["torch", "numpy", "math", "typing"];
const COMPILING_TIMEOUT: Duration = Duration::from_secs(600);
const MOST_KEPT_BYTES: u64 = 512 << 20;
const MOST_KEPT_FILES: usize = 16_384;
const KEPT_FOLDER: &str = "built";

/// What is set against the problem's own model.
#[derive(Clone, Copy, Serialize)]
pub(super) enum Program<'a> {
    Candidate(&'a str),
    /// That model under `torch.compile`.
    Compiled,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Built {
    pub(super) constants: Vec<Constant>,
    pub(super) is_interpreted: bool,
}

pub(super) struct Build<'a> {
    bench: &'a Bench<'a>,
    fit: &'a Fit,
    program: Program<'a>,
    pub(super) entry: Entry,
}

/// How a build that may ask for a precompiled header ends.
pub(super) enum Attempt {
    Done(Built),
    WantsHeader(Vec<String>),
}

impl Program<'_> {
    pub(super) fn may_compile(self) -> bool {
        match self {
            Self::Candidate(source) => COMPILER_WORDS.iter().any(|word| source.contains(word)),
            Self::Compiled => true,
        }
    }

    /// Only while it is built may a candidate say that this machine lacks something.
    pub(super) fn may_need_more(self) -> bool {
        let Self::Candidate(source) = self else { return false };
        let is_plain = |module: &str| PLAIN_MODULES.contains(&module);
        source.to_lowercase().contains("cuda") || !imported(source).all(is_plain)
    }

    fn imports_triton(self) -> bool {
        matches!(self, Self::Candidate(source) if imported(source).any(|it| it == "triton"))
    }
}

/// The top-level packages that a source imports, going by its lines.
fn imported(source: &str) -> impl Iterator<Item = &str> {
    let statements =
        source.lines().flat_map(|it| it.split('#').take(1)).flat_map(|it| it.split([';', ':']));
    let named = statements.filter_map(|it| match it.trim().split_once(' ')? {
        ("from", rest) => rest.split_whitespace().next(),
        ("import", rest) => Some(rest),
        _ => None,
    });
    named.flat_map(|it| it.split(',')).filter_map(|it| it.trim().split([' ', '.']).next())
}

impl<'a> Build<'a> {
    pub(super) fn new(bench: &'a Bench, fit: &'a Fit, program: Program<'a>) -> Self {
        let key = (fit, program, bench.precision, bench.context.options.rules, bench.context.cores);
        Self { bench, fit, program, entry: bench.entry("pytorch-builds", &key) }
    }

    /// For its workers, once it is built.
    pub(super) fn setup(&self, reference: &Setup) -> Setup {
        let module = self.bench.context.kernel;
        Setup {
            candidate: match self.program {
                Program::Candidate(source) => Some(module.candidate_at(source, &self.fit.values)),
                Program::Compiled => None,
            },
            is_compiled: matches!(self.program, Program::Compiled),
            built: self.program.may_compile().then(|| self.entry.path().join(KEPT_FOLDER)),
            ..reference.clone()
        }
    }

    /// For loading, and for a first call.
    pub(super) fn timeout(&self, usual: Duration) -> Duration {
        if self.program.may_compile() { usual.max(COMPILING_TIMEOUT) } else { usual }
    }

    /// `maker` draws the input, where one is running already.
    pub(super) fn finish(&self, maker: Option<&mut Reference>, usual: Duration) -> Result<Built> {
        if let Some(failure) = self.bench.warm.failure_of(self.entry.path()) {
            return Err(failure);
        }
        match self.attempt(maker, usual, false)? {
            Attempt::Done(built) => Ok(built),
            Attempt::WantsHeader(_) => unreachable!("it was not allowed to ask"),
        }
    }

    pub(super) fn attempt(
        &self,
        maker: Option<&mut Reference>,
        usual: Duration,
        asks_for_header: bool,
    ) -> Result<Attempt> {
        if let Some(built) = self.entry.load() {
            return Ok(Attempt::Done(built));
        }
        let (context, started) = (self.bench.context, Instant::now());
        (context.progress)(Progress::Stage("building"));
        let attempt = self.run(maker, self.timeout(usual), asks_for_header);
        context.building.update(|time| time + started.elapsed());
        attempt
    }

    /// What it keeps outlasts the verdict, so it meets neither that one's weights nor its inputs.
    fn run(
        &self,
        maker: Option<&mut Reference>,
        timeout: Duration,
        asks_for_header: bool,
    ) -> Result<Attempt> {
        let (bench, folder) = (self.bench, Scratch::new()?);
        let (seed, source) = match bench.context.options.rules {
            Rules::Strict => (PREPARING_SEED, Source::Secret(Family::OWN)),
            Rules::Published => (PUBLISHED_SEED, Source::Published(Some(0))),
        };
        let public = self.fit.setup(bench.context.kernel, seed);
        let inputs = match maker {
            Some(maker) => maker.draw(source),
            None => Reference::start(bench, public.clone(), 0)?.draw(source),
        };
        let inputs = inputs.map_err(|stop| stop.blame(reference::NAME))?;
        let setup = Setup {
            varied: public.varied.clone().filter(|_| bench.context.options.rules != Rules::Strict),
            built: Some(folder.path().to_owned()),
            is_building: true,
            is_interpreted: self.program.imports_triton() && bench.masks.is_none(),
            headers: headers::available(bench),
            asks_for_header,
            ..self.setup(&public)
        };
        let mut arena = SharedMemory::new(inputs.room())?;
        let mut worker = Worker::start_loading(bench, &setup, &arena)?;
        worker.most_bytes = 0;
        let calls_before = bench.context.calling.get();
        let outcome = worker.await_loaded(timeout).and_then(|loaded| {
            let is_interpreted = worker.call(&mut arena, &inputs, timeout)?.is_interpreted;
            Ok(Built { constants: loaded.constants, is_interpreted })
        });
        bench.context.calling.set(calls_before);
        if let Some(flags) = worker.wanted_header.take().filter(|_| asks_for_header) {
            return Ok(Attempt::WantsHeader(flags));
        }
        // Nothing of it may be running while its files are read.
        drop(worker);
        let built = outcome.map_err(|stop| match stop {
            Stop::Fault(Status::Timeout, _) if setup.is_interpreted => Stop::Unsupported(format!(
                "Triton's interpreter did not finish in {timeout:?}; try --size tiny, or a longer --timeout"
            )),
            other => without_folder(other, folder.path()),
        })?;
        let files = files_in(folder.path())?;
        let files: Vec<_> = files.iter().map(|(name, bytes)| (&name[..], &bytes[..])).collect();
        self.entry.store(&built, &files)?;
        Ok(Attempt::Done(built))
    }
}

fn without_folder(stop: Stop, folder: &Path) -> Stop {
    let Stop::Fault(status, message) = stop else { return stop };
    Stop::Fault(status, message.replace(&format!("{}/", folder.display()), ""))
}

/// Plain files only: a link could name anything that the judge can read.
fn files_in(folder: &Path) -> Result<Vec<(String, Vec<u8>)>> {
    let (mut files, mut bytes) = (Vec::new(), 0);
    let entries = walkdir::WalkDir::new(folder).into_iter().flatten();
    for entry in entries.filter(|it| it.file_type().is_file()) {
        bytes += entry.metadata().map_or(0, |it| it.len());
        if bytes > MOST_KEPT_BYTES || files.len() == MOST_KEPT_FILES {
            let limit = format!("{} MiB or {MOST_KEPT_FILES} files", MOST_KEPT_BYTES >> 20);
            return Err(Stop::Fault(
                Status::OverLimit,
                format!("its build left more than {limit}"),
            ));
        }
        let name = entry.path().strip_prefix(folder).map(|it| PathBuf::from(KEPT_FOLDER).join(it));
        let name = name.ok().and_then(|it| it.into_os_string().into_string().ok());
        files.extend(name.zip(fs::read(entry.path()).ok()));
    }
    Ok(files)
}
