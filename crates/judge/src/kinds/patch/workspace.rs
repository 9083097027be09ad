//! A base that has been set up, and a copy of it in which commands run, confined.
//!
//! The copy stays where `setup` ran, since environments and build folders hold their own paths.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, SystemTime};

use fairlap_engine::{Result, Stop, Window};
use fairlap_sandbox::{Command, Ending, Limits, Needs};
pub(super) use fairlap_task::patch::Changes;
use fairlap_task::patch::{Blob, Change};
use fairlap_verdict::Status;
use serde::Serialize;
use walkdir::WalkDir;

use super::context::{Context, TASK_TIMEOUT};
use super::mirror::{Mirror, Stamp, Stamps, discard, stamp_of};
use super::slot::{Ready, Slot, SlotUser};
use super::{runners, rust_examples};
use crate::kinds::task_kind::AgentFiles;
use crate::toolchain::{Author, Python, Recording, Tools, network_variables};

pub(super) const SEED_VARIABLE: &str = "FAIRLAP_SEED";
const MOST_REPORT_BYTES: u64 = 256 << 20;
const PYTHON_COMMANDS: [&str; 3] = ["python", "pytest", "pip"];
/// In the copy, beside the home folder and a Python environment.
pub(crate) const REPOSITORY: &str = "repository";
/// The least default limit for one of a candidate's commands.
pub(super) const LEAST_TIMEOUT: Duration = Duration::from_secs(120);

/// `setup` may write this many times as much as any other command.
const SETUP_IN_COMMANDS: u64 = 8;
/// What they hold is no part of a benchmark's memory.
const BUILD_TOOLS: [&str; 8] = ["cargo", "rustc", "rustup", "go", "compile", "link", "vet", "ld"];

/// The text files among them.
pub(super) fn texts(changes: &Changes) -> impl Iterator<Item = (&PathBuf, &str)> {
    changes.iter().filter_map(|(path, blob)| Some((path, blob.as_ref()?.text()?)))
}

pub(crate) struct Workspace<'a> {
    pub(super) context: &'a Context<'a>,
    pub(super) tools: Tools,
    ready: Rc<RefCell<Ready>>,
    /// The base's own.
    files: Rc<BTreeSet<PathBuf>>,
    slot: Rc<Slot>,
    /// What lies under every change that is laid out.
    underlay: Rc<Layer>,
}

/// Files of the whole copy that differ from the base. They keep their times, so that a build tool
/// finds nothing to do.
#[derive(Default)]
pub(super) struct Layer {
    pub(super) files: Changes,
    times: BTreeMap<PathBuf, SystemTime>,
}

/// One shell line.
pub(super) struct Job<'a> {
    pub(super) line: &'a str,
    pub(super) limit: Duration,
    pub(super) variables: Vec<(String, OsString)>,
    pub(super) needs: Needs,
    pub(super) recording: Option<&'a mut Recording>,
    /// How much of its output is kept, where that is read and not only shown.
    pub(super) kept_bytes: Option<usize>,
    pub(super) is_throttled: bool,
}

pub(super) struct Ended {
    pub(super) status: i32,
    pub(super) output: String,
    pub(super) time: Duration,
    pub(super) processor_time: Duration,
    pub(super) peak_memory: Option<u64>,
}

impl<'a> Job<'a> {
    pub(super) fn new(line: &'a str, limit: Duration) -> Self {
        Self {
            line,
            limit,
            variables: Vec::new(),
            needs: Needs::Tools,
            recording: None,
            kept_bytes: None,
            is_throttled: false,
        }
    }
}

impl Ended {
    pub(super) fn or_fault(self, status: Status, what: &str) -> Result<Self> {
        if self.status == 0 {
            return Ok(self);
        }
        let cause = format!("{what} exited with status {}\n{}", self.status, ends_of(&self.output));
        Err(Stop::Fault(status, cause))
    }
}

impl<'a> Workspace<'a> {
    pub(crate) fn open(context: &'a Context, user: SlotUser) -> Result<Self> {
        let tools = tools_for(context)?;
        let (slot, ready) = Slot::take(context, &tools, user)?;
        let is_ready = ready.is_some();
        let (ready, slot, underlay) = (ready.unwrap_or_default(), slot.into(), Rc::default());
        let (files, ready) = (ready.files.clone().into(), RefCell::new(ready).into());
        let mut place = Self { context, tools, ready, files, slot, underlay };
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
        let (files, underlay) = (self.files.clone(), self.underlay.clone());
        Workspace { context, tools, ready, files, slot, underlay }
    }

    /// The same copy, after `setup` has run once more, on the base with these changes.
    pub(super) fn set_up_again(&self, changes: &Changes) -> Result<Workspace<'a>> {
        self.lay_out(changes)?;
        // CMake would prefer the base's options, which it has kept, to the new defaults.
        let files = WalkDir::new(self.folder().join(REPOSITORY)).into_iter().flatten();
        for cache in files.filter(|it| it.file_name() == "CMakeCache.txt") {
            fs::remove_file(cache.path()).map_err(Stop::io("remove", cache.path()))?;
        }
        self.run_setup()?;
        let mut underlay = Layer::default();
        self.add_to(&mut underlay, |path, _| {
            !path.strip_prefix(REPOSITORY).is_ok_and(|it| changes.contains_key(it))
        })?;
        Ok(Workspace { underlay: underlay.into(), ..self.with_context(self.context) })
    }

    /// One of the task's own lines, as it is run.
    pub(super) fn in_project(&self, line: &str) -> String {
        let project = self.context.task.project.to_string_lossy();
        match shlex::try_quote(&project) {
            Ok(folder) if !project.is_empty() => format!("cd ./{folder} || exit\n{line}"),
            _ => line.to_owned(),
        }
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
        let files = files.iter().map(|it| it.to_string_lossy().into_owned().into());
        let mut ready =
            Ready { files: files.collect(), stamp: stamp_of(&copy), ..Ready::default() };
        self.files = ready.files.clone().into();
        if let Some(python) = &self.tools.python {
            self.add_environment(python)?;
        }
        self.run_setup()?;
        ready.build_time = self.build(Author::Task)?;
        let kept = Mirror { original: copy, copy: base, stamps: Stamps::new() }.restore();
        kept.map_err(Stop::io("write to", &self.slot.path))?;
        self.slot.store(&mut ready)?;
        self.ready.replace(ready);
        Ok(())
    }

    fn run_setup(&self) -> Result<()> {
        let Some(line) = &self.context.task.setup else { return Ok(()) };
        let line = self.in_project(line);
        let job = Job {
            variables: network_variables().collect(),
            needs: Needs::Network,
            ..Job::new(&line, self.context.time.for_build(TASK_TIMEOUT))
        };
        self.run(job)?.or_fault(Status::BuildError, "`setup`").map(drop)
    }

    /// Once for each `line`, has `run` run it on the base, and keeps there the files that it has
    /// built. Gives the time that this took.
    pub(super) fn prime(
        &self,
        line: &str,
        run: impl FnOnce() -> Result<Duration>,
        is_kept: impl Fn(&Path, &Blob) -> bool,
    ) -> Result<Duration> {
        if let Some(time) = self.ready.borrow().primed.get(line) {
            return Ok(*time);
        }
        self.lay_out_layer(&Layer::default())?;
        let (time, mut built) = (run()?, Layer::default());
        self.add_to(&mut built, |path, blob| blob.is_some_and(|blob| is_kept(path, blob)))?;
        built.write(&self.slot.base())?;
        let mut ready = self.ready.borrow_mut();
        ready.primed.insert(line.to_owned(), time);
        self.slot.store(&mut ready).map(|()| time)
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
        let stamp = self.context.task.setup.as_ref().map(|_| self.ready.borrow().stamp);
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
        self.lay_out_layer(&self.underlay)?;
        write(&self.folder().join(REPOSITORY), changes)
    }

    pub(super) fn lay_out_layer(&self, layer: &Layer) -> Result<()> {
        self.slot.laid_out.set(None);
        let restored = self.slot.mirror.borrow_mut().restore();
        restored.map_err(Stop::io("restore", &self.folder()))?;
        layer.write(&self.folder())
    }

    /// For programs that cannot write to the copy. `id` stands for the layer.
    pub(super) fn keep_laid_out(&self, id: usize, layer: &Layer) -> Result<()> {
        if self.slot.laid_out.get() != Some(id) {
            self.lay_out_layer(layer)?;
            self.slot.laid_out.set(Some(id));
        }
        Ok(())
    }

    /// Adds those of the copy's differences from the base that are wanted.
    pub(super) fn add_to(
        &self,
        layer: &mut Layer,
        is_wanted: impl Fn(&Path, Option<&Blob>) -> bool,
    ) -> Result<()> {
        let mut files = self.changes_below("")?;
        files.retain(|path, blob| is_wanted(path, blob.as_ref()));
        for (path, _) in files.iter().filter(|it| matches!(it.1, Some(Blob::File { .. }))) {
            let time = fs::symlink_metadata(self.folder().join(path)).and_then(|it| it.modified());
            layer.times.extend(time.map(|time| (path.clone(), time)));
        }
        layer.files.extend(files);
        Ok(())
    }

    /// Where `setup` has installed Python packages, as it left them.
    pub(super) fn package_folders(&self) -> Vec<PathBuf> {
        let versions = fairlap_task::text::children(&self.slot.base().join("python/lib"));
        versions.into_iter().map(|it| it.join("site-packages")).collect()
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
        &self.files
    }

    pub(super) fn base_file(&self, path: &Path) -> Option<Blob> {
        Blob::read(&self.slot.base().join(REPOSITORY).join(self.files.get(path)?)).ok()?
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
        let tests = self.files.iter().chain(changes.keys()).filter(|it| protection.covers(it));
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
            self.files.range(folder.clone()..).take_while(move |it| it.starts_with(&folder))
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
                let before = self.base_text(path)?;
                let mut restored =
                    runners::with_tests_of(path, text, &before).unwrap_or_else(|| text.to_owned());
                if self.context.task.change == Change::Performance && path.extension()? == "rs" {
                    restored = rust_examples::with_those_of(&restored, &before);
                }
                (restored != text).then_some(restored)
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
            Author::Candidate => self.limit(author, self.ready.borrow().build_time),
        };
        let ended = self.context.building(|| self.run(Job::new(&self.in_project(line), limit)));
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
        let usual = context.tool_limits();
        let allowance = if job.needs == Needs::Network { SETUP_IN_COMMANDS } else { 1 };
        let limits = Limits {
            kept_bytes: job.kept_bytes.unwrap_or(usual.kept_bytes),
            written_bytes: usual.written_bytes.saturating_mul(allowance),
            ..usual
        };
        self.slot.laid_out.set(None);
        let mut process = context.sandbox.spawn(&command, limits)?;
        let (ending, time) = match job.is_throttled {
            true => Window::open(job.limit).close_at_throttled_exit(&mut process)?,
            false => Window::open(job.limit).close_at_exit(&mut process)?,
        };
        let (processor_time, peak_memory) =
            (process.processor_time(), process.peak_memory(&BUILD_TOOLS));
        let mut output = self.without_place(&process.take_output());
        if let denied @ [_, ..] = &process.denied_calls()[..] {
            output += &format!("\n(the sandbox denied it {})", denied.join(", "));
        }
        let status = match ending {
            Ending::Exited(status) => status,
            // As a shell reports it.
            Ending::Signalled(signal) => 128 + signal,
            _ => {
                let limit = (ending == Ending::TimedOut)
                    .then(|| format!(" after {:.0?} (--timeout sets the limit)", job.limit));
                let more = format!("{}\n{}", limit.unwrap_or_default(), ends_of(&output));
                let stop = Stop::from(fairlap_sandbox::Error::Ended(ending));
                return Err(stop.reworded(|what| what + &more));
            }
        };
        Ok(Ended { status, output, time, processor_time, peak_memory })
    }
}

impl Layer {
    fn write(&self, root: &Path) -> Result<()> {
        write(root, &self.files)?;
        self.times.iter().try_for_each(|(path, time)| {
            let dated = File::open(root.join(path)).and_then(|it| it.set_modified(*time));
            dated.map_err(Stop::io("write", &root.join(path)))
        })
    }
}

fn write(root: &Path, changes: &Changes) -> Result<()> {
    changes.iter().filter(|it| it.1.is_none()).for_each(|(path, _)| Blob::remove(root, path));
    let mut written = changes.iter().filter_map(|(path, blob)| Some((path, blob.as_ref()?)));
    written.try_for_each(|(path, blob)| {
        blob.write(root, path).map_err(Stop::io("write", &root.join(path)))
    })
}

/// The start and the end of a long output.
pub(super) fn ends_of(output: &str) -> String {
    let (output, half) = (output.trim_end(), Limits::default().kept_bytes / 2);
    if output.len() <= 3 * half {
        return output.to_owned();
    }
    let [start, end] = [half, output.len() - half].map(|at| output.floor_char_boundary(at));
    format!("{}\n[…]\n{}", &output[..start], &output[end..])
}

/// A file that a command has left. It may be a link, a pipe or huge.
pub(super) fn read_within(folder: &Path, file: &Path) -> std::result::Result<Vec<u8>, String> {
    let is_plain = |it: &PathBuf| {
        it.starts_with(folder)
            && it.metadata().is_ok_and(|it| it.is_file() && it.len() <= MOST_REPORT_BYTES)
    };
    let bytes =
        folder.join(file).canonicalize().ok().filter(is_plain).and_then(|it| fs::read(it).ok());
    Ok(bytes.ok_or("no report")?)
}

fn tools_for(context: &Context) -> Result<Tools> {
    let (task, home) = (context.task, context.home);
    which::which("git")
        .map_err(|_| Stop::Unsupported("git is not installed; apt-get install git".to_owned()))?;
    let mut commands =
        [&task.setup, &task.build].into_iter().flatten().chain(&task.benches).chain([&task.test]);
    let needs_python = !task.workloads.is_empty()
        || commands.any(|line| PYTHON_COMMANDS.iter().any(|it| line.contains(it)));
    let python =
        needs_python.then(|| Python::for_repository(home, context.progress)).transpose()?;
    let answers: Vec<_> =
        [task.folder.as_deref(), task.base.folder()].into_iter().flatten().collect();
    Ok(Tools::find(home, python, &answers))
}
