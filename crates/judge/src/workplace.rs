//! A confined folder in which an agent works on a task, with this machine's tools and no answers.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{env, fs};

use fairlap_sandbox::{Command, Deadline, Ending, Finished, Limits, Needs, Sandbox, Scratch};
use fairlap_task::{Language, PYTHON, Task, Work};

use crate::patch::{REPOSITORY, Slot, Tenant, Workspace};
use crate::prepare::PREPARING_SEED;
use crate::steps::take_cores;
use crate::stop::Stop;
use crate::toolchain::{PYTORCH, Python, Tools};
use crate::{Error, Judge, Progress};

const LEAST_MEMORY: u64 = 8 << 30;
const MOST_ANSWER_BYTES: usize = 16 << 20;
const FILE: &str =
    r#"[ -f "$FILE" ] || { echo "there is no file $FILE"; exit 1; }; cat -- "$FILE""#;
/// With a git folder that the agent has never touched, against the base as `setup` left it.
const DIFF: &str = r#"set -e
exec 3>&2 2>"$TMPDIR/complaints"
trap '[ $? = 0 ] || cat "$TMPDIR/complaints" >&3' EXIT
export GIT_DIR=$TMPDIR/git GIT_WORK_TREE=. GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
rm -rf "$GIT_DIR" && mkdir -p "$GIT_DIR"/{info,objects/info,refs} &&
  cp "$BASE"/.git/{HEAD,config,index} "$GIT_DIR" &&
  echo "$BASE/.git/objects" >"$GIT_DIR/objects/info/alternates" &&
  git -C "$BASE" add --update && base=$(git write-tree) || exit 75
{ git -C "$BASE" -c core.quotePath=false ls-files --others --directory; printf '%s\n' "$LEFT_OUT"; } |
  sed '/^$/d; s/[][*?\\]/\\&/g; s,^,/,' >"$GIT_DIR/info/exclude"
printf '%s\n' __pycache__/ .pytest_cache/ /report.xml >>"$GIT_DIR/info/exclude"
git add --all
git diff --cached --binary --no-renames --no-ext-diff "$base""#;
/// How that ends where it fails before it has looked at the agent's files.
const OUR_FAULT: Ending = Ending::Exited(75);

pub struct Workplace {
    /// All that the agent can write to. Programs in its `bin` come first on the path.
    pub root: PathBuf,
    /// Where commands start: for a patch task, the repository.
    pub folder: PathBuf,
    pub home: PathBuf,
    /// For a patch task, the repository as it was.
    pub base: Option<PathBuf>,
    tools: Tools,
    sandbox: Sandbox,
    limits: Limits,
    held: Mutex<(Option<Scratch>, Option<Slot>)>,
}

/// One shell line of an agent's.
pub struct Shift<'a> {
    pub line: &'a str,
    pub variables: &'a [(String, OsString)],
    /// The one port that it can reach.
    pub port: u16,
    pub kept_bytes: usize,
    pub deadline: &'a dyn Deadline,
}

impl Judge {
    pub fn workplace(
        &self,
        task: &Task,
        language: &Language,
        progress: &dyn Fn(Progress),
    ) -> Result<Workplace, Error> {
        let open = || {
            let context = self.context_for(task, (), PREPARING_SEED, progress)?;
            let (tools, root, held) = if let Some(repository) = task.repository() {
                let context = self.context_for(task, repository, PREPARING_SEED, progress)?;
                let _cores = take_cores(&context)?;
                let (tools, slot) = Workspace::open(&context, Tenant::Agent)?.hand_over()?;
                (tools, slot.copy(), (None, Some(slot)))
            } else {
                let python = match &task.work {
                    Work::Module(_) => Some(Python::find_in(&PYTORCH, &self.home, progress)?),
                    Work::Function(it) if [language, it.reference.language].contains(&&PYTHON) => {
                        Some(Python::find(&self.home, progress)?)
                    }
                    _ => Python::plain().ok(),
                };
                let reference =
                    task.function().map(|it| &*it.reference.path).filter(|it| it.is_absolute());
                let answers = Vec::from_iter(reference.or(task.harness().map(|it| &*it.root)));
                let scratch = Scratch::new()?;
                (
                    Tools::find(&self.home, python, &answers),
                    scratch.path().to_owned(),
                    (Some(scratch), None),
                )
            };
            let base = held.1.as_ref().map(|it| it.base().join(REPOSITORY));
            let (folder, home) =
                (root.join(if base.is_some() { REPOSITORY } else { "task" }), root.join("home"));
            for path in [&folder, &home, &root.join("bin")] {
                fs::create_dir_all(path).map_err(Stop::io("make", path))?;
            }
            let limits = context.tool_limits();
            let limits = Limits { memory_bytes: limits.memory_bytes.max(LEAST_MEMORY), ..limits };
            Ok(Workplace {
                root,
                folder,
                home,
                base,
                tools,
                sandbox: context.sandbox,
                limits,
                held: held.into(),
            })
        };
        open().map_err(Stop::into_error)
    }
}

impl Drop for Workplace {
    fn drop(&mut self) {
        fairlap_sandbox::in_a_gap(|| self.held = Mutex::default());
    }
}

impl Workplace {
    /// No folder that holds it is lent.
    pub fn hide(&mut self, path: &Path) {
        self.tools.hide(path);
    }

    pub fn lend(&mut self, paths: &[PathBuf]) -> Result<(), Error> {
        if let Some(path) = paths.iter().find(|it| self.tools.holds_secrets(it)) {
            return Err(Error::Usage(format!(
                "{} holds the task's answers, the run or your home folder, and cannot be lent to an agent; name the parts that it needs",
                path.display()
            )));
        }
        self.tools.lend(paths.iter().cloned());
        Ok(())
    }

    /// Lends a program with all that it needs, and says where it is.
    pub fn lend_program(&mut self, name: &Path) -> Option<PathBuf> {
        self.tools.locate(name).inspect(|it| self.tools.lend_program(it))
    }

    pub fn run(&self, shift: &Shift) -> Result<Finished, Error> {
        self.run_with(shift, None)
    }

    /// A file of the folder, or why there is none. The sandbox reads it, since it may be a link.
    pub fn read(
        &self,
        file: &str,
        deadline: &dyn Deadline,
    ) -> Result<Result<String, String>, Error> {
        self.answer(FILE, ("FILE", file.into()), deadline)
    }

    /// Of the repository as it stands, or why there is none. `left_out` are paths in it.
    pub fn diff(
        &self,
        left_out: &[PathBuf],
        deadline: &dyn Deadline,
    ) -> Result<Result<String, String>, Error> {
        let left_out: Vec<_> = left_out.iter().map(|it| it.as_os_str()).collect();
        self.answer(DIFF, ("LEFT_OUT", left_out.join("\n".as_ref())), deadline)
    }

    fn answer(
        &self,
        line: &str,
        given: (&str, OsString),
        deadline: &dyn Deadline,
    ) -> Result<Result<String, String>, Error> {
        // None of the agent's own programs runs, since its time may be over.
        let path = env::join_paths(&self.tools.path).unwrap_or_default();
        let base = self.base.clone().unwrap_or_default().into();
        let variables =
            [given, ("PATH", path), ("BASE", base)].map(|(name, value)| (name.to_owned(), value));
        let shift =
            Shift { line, variables: &variables, port: 0, kept_bytes: MOST_ANSWER_BYTES, deadline };
        let Finished { ending, output } = self.run_with(&shift, self.base.as_deref())?;
        Ok(match ending {
            Ending::Exited(0) if output.len() < MOST_ANSWER_BYTES => Ok(output),
            Ending::Exited(0) => {
                Err(format!("the answer is larger than {} MiB", MOST_ANSWER_BYTES >> 20))
            }
            OUR_FAULT => return Err(Error::Unavailable(format!("cannot read the diff: {output}"))),
            Ending::Exited(_) => Err(output.trim().to_owned()),
            ending => Err(format!("reading the answer {ending}")),
        })
    }

    fn run_with(&self, shift: &Shift, also_readable: Option<&Path>) -> Result<Finished, Error> {
        let mut environment = self.tools.variables(&self.root).map_err(Stop::into_error)?;
        environment.retain(|(name, _)| !shift.variables.iter().any(|it| it.0 == *name));
        // The first process of a namespace ignores most signals, so it only waits.
        let start = r#"export HOME="$1"; cd "$2" && bash -c "$0"; exit"#;
        let words = ["/bin/sh", "-c", start, shift.line].map(OsString::from);
        let command = Command {
            arguments: [&words[..], &[self.home.clone().into(), self.folder.clone().into()]]
                .concat(),
            environment: [&environment, shift.variables].concat(),
            readable: self
                .tools
                .readable
                .iter()
                .cloned()
                .chain(also_readable.map(Path::to_owned))
                .collect(),
            writable: Some(&self.root),
            needs: Needs::Agent(shift.port),
            ..Command::default()
        };
        let limits = Limits { kept_bytes: shift.kept_bytes, ..self.limits };
        Ok(self.sandbox.run_in_gaps(&command, limits, shift.deadline)?)
    }
}
