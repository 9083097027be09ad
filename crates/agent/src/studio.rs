//! The sandboxed folder of an agent that has a shell, and what it may ask of the judge from there.

use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use fairlap_judge::{Candidate, Error, Shift, Tool, Workplace};
use fairlap_sandbox::{Ending as Exit, Finished, Minder};

use crate::door::{self, Door};
use crate::meter::Meter;
use crate::prompts::{Template, Variables};
use crate::session::Session;
use crate::wire::ToolSpec;
use crate::{Result, feedback, skills};

/// The second is for a repository that has the first.
const TASK_FILES: [&str; 2] = ["TASK.md", "FAIRLAP_TASK.md"];
const READING_TIME: Duration = Duration::from_secs(120);
/// Linux takes no longer argument.
const LONGEST_LINE: usize = 128 * 1024 - 1;

pub(crate) struct Studio<'a> {
    pub(crate) session: &'a Session<'a>,
    pub(crate) workplace: Workplace,
    pub(crate) variables: Variables,
    /// What we put in the folder, the statement first. None is part of a diff.
    furniture: Vec<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Wish {
    Check { as_json: bool },
    Report(Tool),
}

pub(crate) struct Granted {
    pub(crate) is_good: bool,
    pub(crate) text: String,
}

/// A deadline on the agent's own clock.
pub(crate) struct Within<'a> {
    meter: &'a Meter,
    until: Duration,
    ends_with_episode: bool,
}

impl Wish {
    pub(crate) fn offered(tools: &[Tool]) -> impl Iterator<Item = Self> {
        [Self::Check { as_json: false }].into_iter().chain(tools.iter().copied().map(Self::Report))
    }

    pub(crate) fn named(name: &str, tools: &[Tool]) -> Option<Self> {
        Self::offered(tools).find(|it| it.spec().name == name)
    }

    pub(crate) fn spec(self) -> ToolSpec {
        let (name, purpose) = match self {
            Self::Check { .. } => (
                "check".to_owned(),
                "Asks the judge whether your work, as it stands, is right, and how fast it is.",
            ),
            Self::Report(tool) => (tool.to_string(), tool.purpose()),
        };
        ToolSpec { name, purpose, parameter: None }
    }
}

impl<'a> Studio<'a> {
    /// `skills_folder` is where a harness looks for skills, within the home folder.
    pub(crate) fn open(session: &'a Session, skills_folder: Option<&Path>) -> Result<Self> {
        let (mut workplace, mut variables) = (session.workplace()?, session.variables());
        workplace.lend(&session.solver.readable)?;
        for (skill, facts) in session.solver.skills.iter().zip(&mut variables.skills) {
            let folder =
                workplace.home.join(skills_folder.unwrap_or("skills".as_ref())).join(&skill.name);
            skill.files.iter().try_for_each(|(name, (content, is_program))| {
                put(&folder.join(name), content, *is_program)
            })?;
            facts.path = folder.join(skills::FILE).to_string_lossy().into_owned();
        }
        if !session.is_patch() {
            put(
                &workplace.folder.join(&variables.file),
                session.brief.starting_code.as_bytes(),
                false,
            )?;
        }
        let statement = session.solver.prompts.render(Template::Work, &variables)? + "\n";
        let mut studio = Self { session, workplace, variables, furniture: Vec::new() };
        for name in TASK_FILES {
            if studio.furnish(name.as_ref(), statement.as_bytes(), false)? {
                return Ok(studio);
            }
        }
        Err(Error::Unavailable(format!(
            "the repository has files called {}",
            fairlap_task::listed(TASK_FILES)
        )))
    }

    /// Before the agent starts. Gives false where the name is taken, or leads through a link.
    pub(crate) fn furnish(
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
            self.furniture.push(name.to_owned());
        }
        Ok(is_free)
    }

    /// The door is open, and its wishes are granted, while `work` lasts.
    pub(crate) fn with_door<T>(&self, work: impl FnOnce(&Door) -> Result<T>) -> Result<T> {
        door::with_door(self.session.meter, &self.session.tools, &|wish| self.grant(wish), |door| {
            put(&self.workplace.root.join("bin/fairlap"), door.shim().as_bytes(), true)?;
            work(door)
        })
    }

    pub(crate) fn run(
        &self,
        line: &str,
        more: &[(String, String)],
        door: &Door,
        kept_bytes: usize,
        minder: &dyn Minder,
    ) -> Result<Finished> {
        if line.len() > LONGEST_LINE {
            return Ok(Finished {
                ending: Exit::OverLimit("is longer than 128 KiB".to_owned()),
                output: String::new(),
            });
        }
        let statement = (
            "FAIRLAP_TASK".to_owned(),
            self.workplace.folder.join(&self.furniture[0]).into_os_string(),
        );
        let given = more
            .iter()
            .cloned()
            .chain(self.session.solver.env.clone())
            .map(|(name, value)| (name, OsString::from(value)));
        let variables: std::collections::BTreeMap<_, _> =
            [statement].into_iter().chain(given).collect();
        self.workplace.run(&Shift {
            line,
            variables: &Vec::from_iter(variables),
            port: door.port,
            kept_bytes,
            minder,
        })
    }

    /// The work as it stands, or why there is none.
    pub(crate) fn current(&self) -> Result<std::result::Result<Candidate, String>> {
        let (session, file) = (self.session, &self.variables.file);
        let minder =
            Within { ends_with_episode: false, ..Within::work(session.meter, READING_TIME) };
        let (text, lack) = match session.is_patch() {
            true => (
                self.workplace.diff(&self.furniture, &minder)?,
                "the repository is unchanged".to_owned(),
            ),
            false => (self.workplace.read(file, &minder)?, format!("{file} is empty")),
        };
        Ok(text.and_then(
            |it| if it.trim().is_empty() { Err(lack) } else { Ok(session.candidate(it)) },
        ))
    }

    pub(crate) fn grant(&self, wish: Wish) -> Result<Granted> {
        let (session, options) = (self.session, self.session.coach.options());
        let current = if session.meter.is_over() {
            Err("the trial is over".to_owned())
        } else {
            self.current()?
        };
        Ok(match (current, wish) {
            (Err(lack), _) => {
                Granted { is_good: false, text: format!("Nothing could be judged: {lack}.") }
            }
            (Ok(candidate), Wish::Report(tool)) => {
                Granted { is_good: true, text: session.inspect(tool, &candidate)? }
            }
            (Ok(candidate), Wish::Check { as_json }) => {
                let verdict = session.check(&candidate)?;
                let text = if as_json {
                    serde_json::json!(verdict).to_string()
                } else {
                    feedback::describe(&verdict, options)
                };
                Granted { is_good: feedback::passes(&verdict, options), text }
            }
        })
    }
}

pub(crate) fn put(file: &Path, content: &[u8], is_program: bool) -> Result<()> {
    let write = || {
        file.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::write(file, content)?;
        fs::set_permissions(
            file,
            fs::Permissions::from_mode(if is_program { 0o755 } else { 0o644 }),
        )
    };
    write().map_err(|error| Error::Unavailable(format!("cannot write {}: {error}", file.display())))
}

impl<'a> Within<'a> {
    pub(crate) fn work(meter: &'a Meter, time: Duration) -> Self {
        Self { meter, until: meter.working() + time, ends_with_episode: true }
    }
}

impl Minder for Within<'_> {
    fn is_over(&self) -> bool {
        self.meter.working() > self.until
            || if self.ends_with_episode {
                self.meter.is_over()
            } else {
                self.meter.journal.is_stopping()
            }
    }

    fn set_waiting(&self, is_waiting: bool) {
        self.meter.set_waiting(is_waiting);
    }
}
