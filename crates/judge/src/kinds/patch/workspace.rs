//! A base that has been set up, and a copy of it in which commands run, confined.
//!
//! The copy stays where `setup` ran, since environments and build folders hold their own paths.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use fairlap_engine::{Result, Stop, Window};
use fairlap_sandbox::{Command, Ending, Needs};
use fairlap_task::patch::Blob;
use fairlap_verdict::Status;
use serde::Serialize;

use super::context::{Context, TASK_TIMEOUT};
use super::mirror::{Mirror, Stamp, Stamps, discard, fingerprint, stamp_of};
use super::runners;
use super::slot::{READY, Ready, Slot, SlotUser};
use crate::kinds::task_kind::AgentFiles;
use crate::toolchain::{Author, Python, Recording, Tools, network_variables};

const PYTHON_COMMANDS: [&str; 3] = ["python", "pytest", "pip"];
/// In the copy, beside the home folder and a Python environment.
pub(crate) const REPOSITORY: &str = "repository";
/// The least default limit for one of a candidate's commands.
pub(super) const LEAST_TIMEOUT: Duration = Duration::from_secs(120);

/// Files by their paths in the repository. `None` removes one.
pub(super) type Changes = BTreeMap<PathBuf, Option<Blob>>;

/// The text files among them.
pub(super) fn texts(changes: &Changes) -> impl Iterator<Item = (&PathBuf, &str)> {
    changes.iter().filter_map(|(path, blob)| Some((path, blob.as_ref()?.text()?)))
}

pub(crate) struct Workspace<'a> {
    pub(super) context: &'a Context<'a>,
    pub(super) tools: Tools,
    ready: Ready,
    slot: Rc<Slot>,
}

/// One shell line.
pub(super) struct Job<'a> {
    pub(super) line: &'a str,
    pub(super) limit: Duration,
    pub(super) variables: Vec<(String, OsString)>,
    pub(super) needs: Needs,
    pub(super) recording: Option<&'a mut Recording>,
}

pub(super) struct Ended {
    pub(super) status: i32,
    pub(super) output: String,
    pub(super) time: Duration,
}

impl<'a> Job<'a> {
    pub(super) fn new(line: &'a str, limit: Duration) -> Self {
        Self { line, limit, variables: Vec::new(), needs: Needs::Tools, recording: None }
    }
}

impl Ended {
    pub(super) fn or_fault(self, status: Status, what: &str) -> Result<Self> {
        if self.status == 0 {
            return Ok(self);
        }
        let cause =
            format!("{what} exited with status {}\n{}", self.status, self.output.trim_end());
        Err(Stop::Fault(status, cause))
    }
}

impl<'a> Workspace<'a> {
    pub(crate) fn open(context: &'a Context, user: SlotUser) -> Result<Self> {
        let tools = tools_for(context)?;
        let (slot, ready) = Slot::take(context, &tools, user)?;
        let is_ready = ready.is_some();
        let mut place =
            Self { context, tools, ready: ready.unwrap_or_default(), slot: slot.into() };
        if !is_ready {
            context.stage("setting up the base");
            place.set_up().map_err(|stop| stop.blame("setting up the base"))?;
        }
        Ok(place)
    }

    /// For an agent to work in, as `setup` left it.
    pub(super) fn hand_over(self) -> Result<AgentFiles> {
        self.lay_out(&Changes::new())?;
        let slot = Rc::into_inner(self.slot).expect("nothing has been prepared here");
        let (root, base) = (slot.copy(), Some(slot.base().join(REPOSITORY)));
        let folder = root.join(REPOSITORY);
        Ok(AgentFiles { tools: self.tools, root, folder, base, owner: Box::new(slot) })
    }

    /// The same copy, under other seeds and limits.
    pub(super) fn with_context<'b>(&self, context: &'b Context) -> Workspace<'b> {
        let (tools, ready, slot) = (self.tools.clone(), self.ready.clone(), self.slot.clone());
        Workspace { context, tools, ready, slot }
    }

    /// For one command. `usual` is how long it takes on the base.
    pub(super) fn limit(&self, author: Author, usual: Duration) -> Duration {
        match author {
            Author::Task => self.context.time.for_task(),
            Author::Candidate => self.context.time.for_candidate(LEAST_TIMEOUT, usual),
        }
    }

    fn set_up(&mut self) -> Result<()> {
        let (task, copy, base) = (self.context.task, self.folder(), self.slot.base());
        let emptied = [&copy, &base].into_iter().try_for_each(|it| discard(it, &self.slot.path));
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
                ..Job::new(line, self.context.time.for_build(TASK_TIMEOUT))
            };
            self.run(job)?.or_fault(Status::BuildError, "`setup`")?;
        }
        self.ready.build_time = self.build(Author::Task)?;
        let kept = Mirror { original: copy, copy: base.clone(), stamps: Stamps::new() }.restore();
        self.ready.fingerprint = fingerprint(&base);
        let record = serde_json::to_vec(&self.ready).expect("records are plain data");
        kept.and_then(|()| fs::write(self.slot.path.join(READY), record))
            .map_err(Stop::io("write to", &self.slot.path))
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
        self.run(Job { variables, ..Job::new(SCRIPT, self.context.time.for_build(TASK_TIMEOUT)) })?
            .or_fault(Status::BuildError, "making a Python environment")
            .map(drop)
    }

    /// Stands for the base as it was set up. Another run of `setup` may install something else.
    pub(super) fn identity(&self) -> impl Serialize {
        let stamp = self.context.task.setup.as_ref().map(|_| stamp_of(&self.slot.path.join(READY)));
        (self.slot.path.parent().map(Path::to_string_lossy), stamp)
    }

    /// All that a command may write to.
    pub(super) fn folder(&self) -> PathBuf {
        self.slot.copy()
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
        self.slot.mirror.borrow_mut().restore().map_err(Stop::io("restore", root))?;
        changes.iter().filter(|it| it.1.is_none()).for_each(|(path, _)| Blob::remove(root, path));
        let mut written = changes.iter().filter_map(|(path, blob)| Some((path, blob.as_ref()?)));
        written.try_for_each(|(path, blob)| {
            blob.write(root, path).map_err(Stop::io("write", &root.join(path)))
        })
    }

    /// How a folder of the copy differs from the base, by paths within it.
    pub(super) fn changes_below(&self, folder: &str) -> Result<Changes> {
        let (copy, touched) = (self.folder(), self.slot.mirror.borrow().touched(folder.as_ref()));
        let sizes = touched.keys().filter_map(|it| fs::symlink_metadata(copy.join(it)).ok());
        let most = self.context.tool_limits().memory_bytes;
        if sizes.map(|it| it.len()).fold(0, u64::saturating_add) > most {
            let cause = format!("it wrote more than {} MiB of files", most >> 20);
            return Err(Stop::Fault(Status::OverLimit, cause));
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
        Blob::read(&self.slot.base().join(REPOSITORY).join(self.ready.files.get(path)?)).ok()?
    }

    pub(super) fn base_text(&self, path: &Path) -> Option<String> {
        self.base_file(path)?.text().map(str::to_owned)
    }

    /// A file of the base, with these changes.
    pub(super) fn file(&self, changes: &Changes, path: &Path) -> Option<Blob> {
        changes.get(path).cloned().unwrap_or_else(|| self.base_file(path))
    }

    pub(super) fn text(&self, changes: &Changes, path: &Path) -> Option<String> {
        self.file(changes, path)?.text().map(str::to_owned)
    }

    /// Of the protected files in a state that is laid out, and of any `conftest.py` above one.
    pub(super) fn stamps_of_tests(&self, changes: &Changes) -> BTreeMap<PathBuf, Option<Stamp>> {
        let (protection, root) = (&self.context.task.protection, self.folder().join(REPOSITORY));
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
        let (protection, base) = (&self.context.task.protection, self.slot.base().join(REPOSITORY));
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
                runners::with_tests_of(path, text, &self.base_text(path)?).filter(|it| it != text)
            };
            let blob = with_old_tests().map(Blob::of_text).or_else(|| blob.clone());
            (!is_shadow && !is_undone(path)).then(|| (path.clone(), blob))
        };
        changes.iter().filter_map(kept).collect()
    }

    /// Gives the time that it took.
    pub(super) fn build(&self, author: Author) -> Result<Duration> {
        let Some(line) = &self.context.task.build else { return Ok(Duration::ZERO) };
        let limit = match author {
            Author::Task => self.context.time.for_build(TASK_TIMEOUT),
            Author::Candidate => self.limit(author, self.ready.build_time),
        };
        let ended = self.context.building(|| self.run(Job::new(line, limit)));
        let ended = ended.map_err(|stop| stop.during("building"))?;
        Ok(ended.or_fault(Status::BuildError, "`build`")?.time)
    }

    /// A fault means that it was ended, as for its time.
    pub(super) fn run(&self, job: Job) -> Result<Ended> {
        let (context, copy) = (self.context, self.folder());
        let environment = [self.tools.variables(&copy)?, job.variables.clone()].concat();
        let certificates = job.variables.iter().filter(|it| {
            job.needs == Needs::Network && (it.0.contains("CERT") || it.0.contains("_CA"))
        });
        let certificates =
            certificates.map(|it| PathBuf::from(&it.1)).filter(|it| it.is_absolute());
        let start = format!(r#"export HOME="$PWD/home"; cd {REPOSITORY} && exec /bin/sh -c "$0""#);
        let command = Command {
            arguments: ["/bin/sh", "-c", &start, job.line].map(OsString::from).into(),
            environment,
            readable: self.tools.readable.iter().cloned().chain(certificates).collect(),
            writable: Some(&copy),
            needs: job.needs,
            has_loopback: job.needs == Needs::Tools && context.sandbox.offers_loopback(),
            ..Command::default()
        };
        let command = Recording::around_if_any(job.recording, command);
        let mut process = context.sandbox.spawn(&command, context.tool_limits())?;
        let (ending, time) = Window::open(job.limit).close_at_exit(&mut process)?;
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
                    format!("{what} after {:.0?} (--timeout sets the limit)\n{output}", job.limit),
                ),
                Stop::Fault(status, what) => Stop::Fault(status, format!("{what}\n{output}")),
                other => other,
            }),
        }
    }
}

fn tools_for(context: &Context) -> Result<Tools> {
    let (task, home) = (context.task, context.home);
    which::which("git")
        .map_err(|_| Stop::Unsupported("git is not installed; apt-get install git".to_owned()))?;
    let mut commands =
        [&task.setup, &task.build, &task.bench].into_iter().flatten().chain([&task.test]);
    let needs_python = commands.any(|line| PYTHON_COMMANDS.iter().any(|it| line.contains(it)));
    let python =
        needs_python.then(|| Python::for_repository(home, context.progress)).transpose()?;
    let answers: Vec<_> =
        [task.folder.as_deref(), task.base.folder()].into_iter().flatten().collect();
    Ok(Tools::find(home, python, &answers))
}
