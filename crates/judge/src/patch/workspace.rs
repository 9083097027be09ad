//! A base that has been set up, and a copy of it in which commands run, confined.
//!
//! The copy stays where `setup` ran, since environments and build folders hold their own paths.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};
use std::{env, thread};

use fairlap_sandbox::{Command, Ending, Limits, Needs};
use fairlap_task::patch::Blob;
use serde::{Deserialize, Serialize};

use super::Context;
use super::mirror::{Mirror, Stamp, Stamps, discard, stamp_of};
use super::runners;
use super::tools::{Tools, network_variables};
use crate::cache::Entry;
use crate::stop::{Result, Stop};
use crate::toolchain::{Author, Python};
use crate::{Error, Progress, Status};

const FORMAT: u32 = 1;
/// Each holds two copies of a base and of all that `setup` has installed.
const MOST_KEPT: usize = 32;
/// In the copy, beside the home folder and a Python environment.
pub(super) const REPOSITORY: &str = "repository";
const READY: &str = "ready.json";
const STAMPS: &str = "stamps.json";
/// For the task's own code, unless `timeout` is longer.
const TRUSTED_TIMEOUT: Duration = Duration::from_secs(4 * 3600);
/// A candidate's default limit for one command is the larger of these.
const LEAST_TIMEOUT: Duration = Duration::from_secs(120);
const TIMEOUT_IN_BASES: u32 = 10;

/// Files by their paths in the repository. `None` removes one.
pub(super) type Changes = BTreeMap<PathBuf, Option<Blob>>;

pub(super) struct Workspace<'a> {
    pub(super) context: &'a Context<'a>,
    pub(super) tools: Tools,
    ready: Ready,
    mirror: RefCell<Mirror>,
    slot: PathBuf,
    _lock: File,
}

#[derive(Default, Serialize, Deserialize)]
struct Ready {
    /// The base's own.
    files: BTreeSet<PathBuf>,
    build_time: Duration,
}

/// One shell line.
pub(super) struct Job<'a> {
    pub(super) line: &'a str,
    pub(super) author: Author,
    /// How long it takes on the base.
    pub(super) usual_time: Duration,
    pub(super) variables: Vec<(String, OsString)>,
    pub(super) needs: Needs,
}

pub(super) struct Ended {
    pub(super) status: i32,
    pub(super) output: String,
    pub(super) time: Duration,
}

impl<'a> Job<'a> {
    pub(super) fn new(line: &'a str, author: Author) -> Self {
        Self {
            line,
            author,
            usual_time: Duration::ZERO,
            variables: Vec::new(),
            needs: Needs::Tools,
        }
    }
}

impl Ended {
    pub(super) fn or_fault(self, status: Status, what: &str) -> Result<Self> {
        if self.status == 0 {
            return Ok(self);
        }
        Err(Stop::Fault(
            status,
            format!("{what} exited with status {}\n{}", self.status, self.output.trim_end()),
        ))
    }
}

impl<'a> Workspace<'a> {
    pub(super) fn open(context: &'a Context) -> Result<Self> {
        let (task, tools) = (context.kernel, Tools::find(context)?);
        let key = (FORMAT, task.base.identity(), &task.setup, &task.build, &tools.identity);
        let entry = Entry::new(&context.home.cache, "workspaces", &key);
        if entry.load::<bool>().is_none() {
            entry.store(&true, &[])?;
            entry.trim_shelf(MOST_KEPT);
        }
        let (slot, lock) = free_slot(context, entry.path())?;
        let read = |name| fs::read(slot.join(name)).unwrap_or_default();
        let ready = serde_json::from_slice(&read(READY)).ok();
        let stamps = serde_json::from_slice(&read(STAMPS)).ok().filter(|_| ready.is_some());
        let mirror = Mirror {
            original: slot.join("base"),
            copy: slot.join("copy"),
            stamps: stamps.unwrap_or_default(),
        };
        let is_ready = ready.is_some();
        let mut place = Self {
            context,
            tools,
            ready: ready.unwrap_or_default(),
            mirror: mirror.into(),
            slot,
            _lock: lock,
        };
        if !is_ready {
            (context.progress)(Progress::Stage("setting up the base"));
            place.set_up().map_err(|stop| stop.blame("setting up the base"))?;
        }
        Ok(place)
    }

    fn set_up(&mut self) -> Result<()> {
        let (task, copy, base) = (self.context.kernel, self.folder(), self.slot.join("base"));
        let emptied = [&copy, &base].into_iter().try_for_each(|it| discard(it, &self.slot));
        let made = emptied.and_then(|()| {
            [REPOSITORY, "home"].into_iter().try_for_each(|it| fs::create_dir_all(copy.join(it)))
        });
        made.map_err(Stop::io("make", &copy))?;
        let files = task.base.check_out(&copy.join(REPOSITORY), &self.context.home.clones());
        let files = files.map_err(|error| Stop::JudgeError(error.to_string()))?;
        self.ready.files =
            files.iter().map(|it| it.to_string_lossy().into_owned().into()).collect();
        if let Some(python) = &self.tools.python {
            self.add_environment(python)?;
        }
        if let Some(line) = &task.setup {
            let job = Job {
                variables: network_variables().collect(),
                needs: Needs::Network,
                ..Job::new(line, Author::Task)
            };
            self.run(job)?.or_fault(Status::BuildError, "`setup`")?;
        }
        self.ready.build_time = self.build(Author::Task)?;
        let kept = Mirror { original: copy, copy: base, stamps: Stamps::new() }.restore();
        let record = serde_json::to_vec(&self.ready).expect("records are plain data");
        kept.and_then(|()| fs::write(self.slot.join(READY), record))
            .map_err(Stop::io("write to", &self.slot))
    }

    /// One that sees the interpreter's packages, and that `setup` can install into.
    fn add_environment(&self, python: &Python) -> Result<()> {
        const SCRIPT: &str = r#"set -e
"$BASE_PYTHON" -m venv --without-pip ../python
packages=$(python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
"$BASE_PYTHON" -I -c 'import sys; print(*(it for it in sys.path if it.endswith("-packages")), sep="\n")' >"$packages/fairlap.pth"
for name in pip pip3 pytest; do
  printf '#!/bin/sh\nexec python -m %s "$@"\n' "${name%3}" >"../python/bin/$name"
  chmod +x "../python/bin/$name"
done"#;
        let variables = vec![("BASE_PYTHON".to_owned(), python.executable.clone().into())];
        self.run(Job { variables, ..Job::new(SCRIPT, Author::Task) })?
            .or_fault(Status::BuildError, "making a Python environment")
            .map(drop)
    }

    /// Stands for the base as it was set up. Another run of `setup` may install something else.
    pub(super) fn identity(&self) -> impl Serialize {
        (
            self.slot.parent().map(Path::to_string_lossy),
            self.context.kernel.setup.as_ref().map(|_| stamp_of(&self.slot.join(READY))),
        )
    }

    /// All that a command may write to.
    pub(super) fn folder(&self) -> PathBuf {
        self.slot.join("copy")
    }

    /// Paths become relative to the repository, which also keeps a test's id the same in every copy.
    pub(super) fn without_place(&self, text: &str) -> String {
        text.replace(&format!("{}/", self.folder().join(REPOSITORY).display()), "")
    }

    /// Makes the copy the base with these changes, and nothing else.
    pub(super) fn lay_out(&self, changes: &Changes) -> Result<()> {
        self.lay_out_below(&self.folder().join(REPOSITORY), changes)
    }

    pub(super) fn lay_out_below(&self, root: &Path, changes: &Changes) -> Result<()> {
        self.mirror.borrow_mut().restore().map_err(Stop::io("restore", root))?;
        changes.iter().filter(|it| it.1.is_none()).for_each(|(path, _)| Blob::remove(root, path));
        let mut written = changes.iter().filter_map(|(path, blob)| Some((path, blob.as_ref()?)));
        written.try_for_each(|(path, blob)| {
            blob.write(root, path).map_err(Stop::io("write", &root.join(path)))
        })
    }

    /// How a folder of the copy differs from the base, by paths within it.
    pub(super) fn changes_below(&self, folder: &str) -> Result<Changes> {
        let (copy, touched) = (self.folder(), self.mirror.borrow().touched(folder.as_ref()));
        let sizes = touched.keys().filter_map(|it| fs::symlink_metadata(copy.join(it)).ok());
        let most = limits(self.context).memory_bytes;
        if sizes.map(|it| it.len()).fold(0, u64::saturating_add) > most {
            return Err(Stop::Fault(
                Status::OverLimit,
                format!("it wrote more than {} MiB of files", most >> 20),
            ));
        }
        let read = |(path, exists): (PathBuf, bool)| {
            let blob = exists.then(|| Blob::read(&copy.join(&path)).ok()?).flatten();
            Some((path.strip_prefix(folder).ok()?.to_owned(), blob))
        };
        Ok(touched.into_iter().filter_map(read).collect())
    }

    pub(super) fn base_files(&self) -> &BTreeSet<PathBuf> {
        &self.ready.files
    }

    pub(super) fn base_file(&self, path: &Path) -> Option<Blob> {
        Blob::read(&self.slot.join("base").join(REPOSITORY).join(self.ready.files.get(path)?))
            .ok()?
    }

    /// The text of a file of the base, with these changes.
    pub(super) fn text(&self, changes: &Changes, path: &Path) -> Option<String> {
        changes
            .get(path)
            .cloned()
            .unwrap_or_else(|| self.base_file(path))?
            .text()
            .map(str::to_owned)
    }

    /// Of the protected files in a state that is laid out, and of any `conftest.py` above one.
    pub(super) fn stamps_of_tests(&self, changes: &Changes) -> BTreeMap<PathBuf, Option<Stamp>> {
        let (protection, root) = (&self.context.kernel.protection, self.folder().join(REPOSITORY));
        let tests =
            self.ready.files.iter().chain(changes.keys()).filter(|it| protection.covers(it));
        let with_hooks = tests.flat_map(|path| {
            path.ancestors().skip(1).map(|it| it.join("conftest.py")).chain([path.clone()])
        });
        let paths: BTreeSet<_> = with_hooks.collect();
        paths.into_iter().map(|path| (path.clone(), stamp_of(&root.join(path)))).collect()
    }

    /// Also without changes to what `setup` has made.
    pub(super) fn without_protected(&self, changes: &Changes) -> Changes {
        let (protection, base) =
            (&self.context.kernel.protection, self.slot.join("base").join(REPOSITORY));
        let below = |folder: &Path| {
            let folder = folder.to_owned();
            self.ready.files.range(folder.clone()..).take_while(move |it| it.starts_with(&folder))
        };
        let is_set_up = |path: &Path| {
            fs::symlink_metadata(base.join(path)).is_ok() && below(path).next().is_none()
        };
        let is_undone = |path: &Path| {
            below(path).any(|it| protection.covers(it))
                || protection.keeps_out(path)
                || path.ancestors().any(is_set_up)
        };
        let kept = |(path, blob): (&PathBuf, &Option<Blob>)| {
            // A link could stand for a package, which Python prefers to a module of that name.
            let is_shadow = matches!(blob, Some(Blob::Link(_))) && protection.covers(path);
            let with_old_tests = || {
                let text = blob.as_ref()?.text()?;
                runners::with_tests_of(path, text, &self.text(&Changes::new(), path)?)
                    .filter(|it| it != text)
            };
            let blob = with_old_tests().map(Blob::of_text).or_else(|| blob.clone());
            (!is_shadow && !is_undone(path)).then(|| (path.clone(), blob))
        };
        changes.iter().filter_map(kept).collect()
    }

    /// Gives the time that it took.
    pub(super) fn build(&self, author: Author) -> Result<Duration> {
        let Some(line) = &self.context.kernel.build else { return Ok(Duration::ZERO) };
        let ended = self.run(Job { usual_time: self.ready.build_time, ..Job::new(line, author) });
        let ended = ended.map_err(|stop| stop.during("building"))?;
        self.context.building.update(|time| time + ended.time);
        Ok(ended.or_fault(Status::BuildError, "`build`")?.time)
    }

    /// A fault means that it was ended, as for its time.
    pub(super) fn run(&self, job: Job) -> Result<Ended> {
        let (context, copy) = (self.context, self.folder());
        let path = [copy.join("python/bin")].into_iter().chain(self.tools.path.iter().cloned());
        let path = env::join_paths(path).map_err(|_| {
            Stop::Unsupported(format!(
                "{} has a colon in it; set FAIRLAP_HOME to a folder without one",
                copy.display()
            ))
        })?;
        let usual = [
            ("PATH", path),
            ("LANG", "C.UTF-8".into()),
            ("PYTHONHASHSEED", "0".into()),
            ("NO_COLOR", "1".into()),
            // LLVM's OpenMP would try to learn the cores by moving between them.
            ("KMP_AFFINITY", "disabled".into()),
        ];
        let mut environment = [
            &usual.map(|(name, value)| (name.to_owned(), value))[..],
            &self.tools.environment,
            &job.variables,
        ]
        .concat();
        environment.extend(
            self.tools
                .python
                .as_ref()
                .map(|_| ("VIRTUAL_ENV".to_owned(), copy.join("python").into())),
        );
        let certificates = job.variables.iter().filter(|it| {
            job.needs == Needs::Network && (it.0.contains("CERT") || it.0.contains("_CA"))
        });
        let start = format!(r#"export HOME="$PWD/home"; cd {REPOSITORY} && exec /bin/sh -c "$0""#);
        let command = Command {
            arguments: ["/bin/sh", "-c", &start, job.line].map(OsString::from).into(),
            environment,
            readable: self
                .tools
                .readable
                .iter()
                .cloned()
                .chain(certificates.map(|it| PathBuf::from(&it.1)).filter(|it| it.is_absolute()))
                .collect(),
            writable: Some(&copy),
            needs: job.needs,
            ..Command::default()
        };
        let timeout = match job.author {
            Author::Task => context.timeout().unwrap_or_default().max(TRUSTED_TIMEOUT),
            Author::Candidate => {
                context.timeout().unwrap_or(LEAST_TIMEOUT.max(TIMEOUT_IN_BASES * job.usual_time))
            }
        };
        let mut process = context.sandbox.spawn(&command, limits(context))?;
        let started = Instant::now();
        let ending = process.wait_for_end(started + timeout)?;
        let time = started.elapsed();
        let mut output = self.without_place(&process.take_output());
        if let denied @ [_, ..] = &process.denied_calls()[..] {
            output += &format!("\n(the sandbox denied it {})", denied.join(", "));
        }
        match ending {
            Ending::Exited(status) => Ok(Ended { status, output, time }),
            // As a shell reports it.
            Ending::Signalled(signal) => Ok(Ended { status: 128 + signal, output, time }),
            _ => Err(match Stop::from(fairlap_sandbox::Error::Ended(ending)) {
                Stop::Fault(Status::Timeout, what) => Stop::Fault(
                    Status::Timeout,
                    format!("{what} after {timeout:.0?} (--timeout sets the limit)\n{output}"),
                ),
                Stop::Fault(status, what) => Stop::Fault(status, format!("{what}\n{output}")),
                other => other,
            }),
        }
    }
}

impl Drop for Workspace<'_> {
    /// Nothing that a patch wrote stays. Should this fail, the next verdict only has more to do.
    fn drop(&mut self) {
        if self.slot.join(READY).exists() {
            let _ = self.mirror.get_mut().restore();
        }
        let stamps = serde_json::to_vec(&self.mirror.get_mut().stamps).unwrap_or_default();
        let _ = fs::write(self.slot.join(STAMPS), stamps);
    }
}

/// The same for base and patch, so that no patch fails for what the base needs.
fn limits(context: &Context) -> Limits {
    let usual = context.limits(context.options.memory.is_none());
    Limits {
        processes: 8 * usual.processes,
        threads: 8 * usual.threads,
        output_bytes: 1 << 30,
        file_bytes: 8 << 30,
        ..usual
    }
}

/// Verdicts side by side get a copy each, unless that would mean running `setup` again.
fn free_slot(context: &Context, folder: &Path) -> Result<(PathBuf, File)> {
    let mut number = 0;
    loop {
        let slot = folder.join(number.to_string());
        let opened = fs::create_dir_all(&slot)
            .and_then(|()| Ok((slot.canonicalize()?, File::create(slot.join("lock"))?)));
        let (slot, lock) = opened.map_err(Stop::io("write to", &slot))?;
        match lock.try_lock() {
            Ok(()) => return Ok((slot, lock)),
            Err(fs::TryLockError::Error(error)) => return Err(Stop::io("lock", &slot)(error)),
            Err(_) if crate::interruption_flag().load(Ordering::Relaxed) => {
                return Err(Stop::NoVerdict(Error::Interrupted));
            }
            Err(_) if context.kernel.setup.is_none() => number += 1,
            Err(_) => {
                (context.progress)(Progress::Stage("waiting for another verdict on this base"));
                thread::sleep(Duration::from_millis(100));
            }
        }
    }
}
