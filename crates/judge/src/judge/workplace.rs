//! A confined folder in which an agent works on a task, with this machine's tools and no answers.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{env, fs};

use fairlap_engine::{Error, PUBLIC_SEED, Progress, Stop};
use fairlap_sandbox::{Command, Deadline, Ending, Finished, Limits, Needs, Sandbox};
use fairlap_task::{Code, Language, Task};

use super::Judge;
use crate::kinds::{AgentFiles, kind_of};
use crate::toolchain::Tools;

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
    owner: Mutex<Option<Box<dyn Send>>>,
}

/// One shell line of an agent's.
pub struct AgentCommand<'a> {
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
            let request = self.request(task, PUBLIC_SEED, progress);
            let context = request.context(())?;
            let AgentFiles { tools, root, folder, base, owner } =
                kind_of(task).agent_files(&request, language)?;
            let home = root.join("home");
            for path in [&folder, &home, &root.join("bin")] {
                fs::create_dir_all(path).map_err(Stop::io("make", path))?;
            }
            let limits = context.tool_limits();
            let limits = Limits { memory_bytes: limits.memory_bytes.max(LEAST_MEMORY), ..limits };
            let (sandbox, owner) = (context.sandbox, Some(owner).into());
            Ok(Workplace { root, folder, home, base, tools, sandbox, limits, owner })
        };
        open().map_err(Stop::into_error)
    }
}

impl Drop for Workplace {
    fn drop(&mut self) {
        fairlap_sandbox::in_a_gap(|| self.owner = Mutex::default());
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

    pub fn run(&self, agent_command: &AgentCommand) -> Result<Finished, Error> {
        self.run_with(agent_command, None)
    }

    /// A file of the folder, or why there is none. The sandbox reads it, since it may be a link.
    pub fn read(&self, file: &str, deadline: &dyn Deadline) -> Result<Result<Code, String>, Error> {
        self.answer(FILE, ("FILE", file.into()), deadline)
    }

    /// Of the repository as it stands, or why there is none. `left_out` are paths in it.
    pub fn diff(
        &self,
        left_out: &[PathBuf],
        deadline: &dyn Deadline,
    ) -> Result<Result<Code, String>, Error> {
        let left_out: Vec<_> = left_out.iter().map(|it| it.as_os_str()).collect();
        self.answer(DIFF, ("LEFT_OUT", left_out.join("\n".as_ref())), deadline)
    }

    fn answer(
        &self,
        line: &str,
        given: (&str, OsString),
        deadline: &dyn Deadline,
    ) -> Result<Result<Code, String>, Error> {
        // None of the agent's own programs runs, since its time may be over.
        let path = env::join_paths(&self.tools.path).unwrap_or_default();
        let base = self.base.clone().unwrap_or_default().into();
        let variables =
            [given, ("PATH", path), ("BASE", base)].map(|(name, value)| (name.to_owned(), value));
        let kept_bytes = MOST_ANSWER_BYTES;
        let command = AgentCommand { line, variables: &variables, port: 0, kept_bytes, deadline };
        let Finished { ending, output } = self.run_with(&command, self.base.as_deref())?;
        let output = Code::from(output);
        Ok(match ending {
            Ending::Exited(0) if output.len() < MOST_ANSWER_BYTES => Ok(output),
            Ending::Exited(0) => {
                Err(format!("the answer is larger than {} MiB", MOST_ANSWER_BYTES >> 20))
            }
            OUR_FAULT => {
                return Err(Error::Unavailable(format!("cannot read the diff: {}", &*output)));
            }
            Ending::Exited(_) => Err(output.trim().to_owned()),
            ending => Err(format!("reading the answer {ending}")),
        })
    }

    fn run_with(
        &self,
        agent_command: &AgentCommand,
        also_readable: Option<&Path>,
    ) -> Result<Finished, Error> {
        let mut environment = self.tools.variables(&self.root).map_err(Stop::into_error)?;
        environment.retain(|(name, _)| !agent_command.variables.iter().any(|it| it.0 == *name));
        // The first process of a namespace ignores most signals, so it only waits.
        let start = r#"export HOME="$1"; cd "$2" && bash -c "$0"; exit"#;
        let words = ["/bin/sh", "-c", start, agent_command.line].map(OsString::from);
        let folders = [&self.home, &self.folder].map(OsString::from);
        let mut readable = self.tools.readable.clone();
        readable.extend(also_readable.map(Path::to_owned));
        let command = Command {
            arguments: [&words[..], &folders].concat(),
            environment: [&environment, agent_command.variables].concat(),
            readable,
            writable: Some(&self.root),
            needs: Needs::Agent(agent_command.port),
            ..Command::default()
        };
        let limits = Limits { kept_bytes: agent_command.kept_bytes, ..self.limits };
        Ok(self.sandbox.run_in_gaps(&command, limits, agent_command.deadline)?)
    }
}
