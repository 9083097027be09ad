//! The sandboxed folder of an agent that has a shell, and what it may ask of the judge from there.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use fairlap_judge::{AgentCommand, Candidate, Error, Workplace};
use fairlap_sandbox::{Deadline, Ending as Exit, Finished};

use crate::agent_server::{self, AgentServer, JudgeReply, JudgeRequest};
use crate::meter::Meter;
use crate::prompts::{Template, Variables};
use crate::session::Session;
use crate::{Result, feedback, skills};

/// The second is for a repository that has the first.
const TASK_FILES: [&str; 2] = ["TASK.md", "FAIRLAP_TASK.md"];
const READING_TIME: Duration = Duration::from_secs(120);
/// Linux takes no longer argument.
const LONGEST_LINE: usize = 128 * 1024 - 1;

pub(crate) struct AgentSandbox<'a> {
    pub(crate) session: &'a Session<'a>,
    pub(crate) workplace: Workplace,
    pub(crate) variables: Variables,
    /// What we put in the folder, the statement first. None is part of a diff.
    own_files: Vec<PathBuf>,
}

/// A limit on the agent's own working time.
pub(crate) struct TimeLimit<'a> {
    meter: &'a Meter,
    until: Duration,
    ends_with_episode: bool,
}

impl<'a> AgentSandbox<'a> {
    /// `skills_folder` is where a harness looks for skills, within the home folder.
    pub(crate) fn open(session: &'a Session, skills_folder: Option<&Path>) -> Result<Self> {
        let (mut workplace, mut variables) = (session.workplace()?, session.variables());
        workplace.lend(&session.solver.readable)?;
        for (skill, facts) in session.solver.skills.iter().zip(&mut variables.skills) {
            let folder =
                workplace.home.join(skills_folder.unwrap_or("skills".as_ref())).join(&skill.name);
            for (name, (content, is_program)) in &skill.files {
                put(&folder.join(name), content, *is_program)?;
            }
            facts.path = folder.join(skills::FILE).to_string_lossy().into_owned();
        }
        if !session.is_patch() {
            let file = workplace.folder.join(&variables.file);
            put(&file, session.brief.starting_code.bytes(), false)?;
        }
        let statement = session.solver.prompts.render(Template::Work, &variables)? + "\n";
        let mut sandbox = Self { session, workplace, variables, own_files: Vec::new() };
        for name in TASK_FILES {
            if sandbox.add_file(name.as_ref(), statement.as_bytes(), false)? {
                return Ok(sandbox);
            }
        }
        let names = fairlap_task::listed(TASK_FILES);
        Err(Error::Unavailable(format!("the repository has files called {names}")))
    }

    /// Before the agent starts. Gives false where the name is taken, or leads through a link.
    pub(crate) fn add_file(
        &mut self,
        name: &Path,
        content: &[u8],
        is_program: bool,
    ) -> Result<bool> {
        let folder = &self.workplace.folder;
        let is_free =
            !folder.join(name).exists() && !name.ancestors().any(|it| folder.join(it).is_symlink());
        if is_free {
            put(&folder.join(name), content, is_program)?;
            self.own_files.push(name.to_owned());
        }
        Ok(is_free)
    }

    /// The server listens, and answers requests, while `work` lasts.
    pub(crate) fn with_server<T>(&self, work: impl FnOnce(&AgentServer) -> Result<T>) -> Result<T> {
        let answer = |request| self.answer(request);
        agent_server::with_server(self.session.meter, &self.session.tools, &answer, |server| {
            put(&self.workplace.root.join("bin/fairlap"), server.shim().as_bytes(), true)?;
            work(server)
        })
    }

    pub(crate) fn run(
        &self,
        line: &str,
        more: &[(String, String)],
        server: &AgentServer,
        kept_bytes: usize,
        deadline: &dyn Deadline,
    ) -> Result<Finished> {
        if line.len() > LONGEST_LINE {
            let ending = Exit::OverLimit("is longer than 128 KiB".to_owned());
            return Ok(Finished { ending, output: Vec::new() });
        }
        let statement = self.workplace.folder.join(&self.own_files[0]).into_os_string();
        let mut variables = BTreeMap::from([("FAIRLAP_TASK".to_owned(), statement)]);
        let given = more.iter().cloned().chain(self.session.solver.env.clone());
        variables.extend(given.map(|(name, value)| (name, OsString::from(value))));
        self.workplace.run(&AgentCommand {
            line,
            variables: &Vec::from_iter(variables),
            port: server.port,
            kept_bytes,
            deadline,
        })
    }

    /// The work as it stands, or why there is none.
    pub(crate) fn current(&self) -> Result<Result<Candidate, String>> {
        let (session, file) = (self.session, &self.variables.file);
        let deadline =
            TimeLimit { ends_with_episode: false, ..TimeLimit::work(session.meter, READING_TIME) };
        let (text, lack) = match session.is_patch() {
            true => (
                self.workplace.diff(&self.own_files, &deadline)?,
                "the repository is unchanged".to_owned(),
            ),
            false => (self.workplace.read(file, &deadline)?, format!("{file} is empty")),
        };
        let written = text.and_then(|it| if it.trim().is_empty() { Err(lack) } else { Ok(it) });
        Ok(written.map(|it| session.candidate(it)))
    }

    pub(crate) fn answer(&self, request: JudgeRequest) -> Result<JudgeReply> {
        let (session, options) = (self.session, self.session.judge.options());
        let current = if session.meter.is_over() {
            Err("the trial is over".to_owned())
        } else {
            self.current()?
        };
        Ok(match (current, request) {
            (Err(lack), _) => {
                JudgeReply { is_good: false, text: format!("Nothing could be judged: {lack}.") }
            }
            (Ok(candidate), JudgeRequest::Report(tool)) => {
                JudgeReply { is_good: true, text: session.inspect(tool, &candidate)? }
            }
            (Ok(candidate), JudgeRequest::Check { as_json }) => {
                let verdict = session.check(&candidate)?;
                let text = if as_json {
                    serde_json::json!(verdict).to_string()
                } else {
                    feedback::describe(&verdict, options)
                };
                JudgeReply { is_good: verdict.grade(options).passes, text }
            }
        })
    }
}

pub(crate) fn put(file: &Path, content: &[u8], is_program: bool) -> Result<()> {
    let write = || {
        file.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::write(file, content)?;
        let mode = if is_program { 0o755 } else { 0o644 };
        fs::set_permissions(file, fs::Permissions::from_mode(mode))
    };
    write().map_err(|error| Error::Unavailable(format!("cannot write {}: {error}", file.display())))
}

impl<'a> TimeLimit<'a> {
    pub(crate) fn work(meter: &'a Meter, time: Duration) -> Self {
        Self { meter, until: meter.working() + time, ends_with_episode: true }
    }
}

impl Deadline for TimeLimit<'_> {
    fn is_over(&self) -> bool {
        let meter = self.meter;
        meter.working() > self.until
            || if self.ends_with_episode { meter.is_over() } else { meter.journal.is_stopping() }
    }

    fn set_waiting(&self, is_waiting: bool) {
        self.meter.set_waiting(is_waiting);
    }
}
