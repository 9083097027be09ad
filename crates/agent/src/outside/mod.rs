//! Runs an outside agent: any command line, or a harness that a data file describes.

mod harness;
mod named_files;

use std::path::{Path, PathBuf};
use std::time::Duration;

use fairlap_judge::Error;
use fairlap_sandbox::{Ending as Exit, Finished};
use fairlap_task::listed;
use harness::Harness;
pub(crate) use harness::{harness_names, is_harness_file};
use named_files::NamedFiles;
use serde_json::{Value, json};

use crate::door::Door;
use crate::model::Model;
use crate::session::{Outcome, Session};
use crate::studio::{Studio, Within, put};
use crate::wire::{CHAT, GEMINI, MESSAGES, RESPONSES};
use crate::{Ending, Mistake, Result, Settings, prompts};

const STAND_IN_KEY: &str = "fairlap-stand-in-key";
const KEPT_BYTES: usize = 256 << 10;
const PREFLIGHT_TIME: Duration = Duration::from_secs(120);
/// The shell's, for a program that it cannot find or start.
const NOT_STARTED: [Exit; 2] = [Exit::Exited(126), Exit::Exited(127)];

pub(crate) struct Outside {
    pub(crate) name: String,
    harness: Harness,
    /// `None` for a bare command.
    hash: Option<String>,
    files: NamedFiles,
    /// The set-up's key that names the program.
    pub(crate) key: &'static str,
}

impl Outside {
    pub(crate) fn new(
        name: &str,
        settings: &Settings,
        model: Option<&mut Model>,
        folder: &Path,
    ) -> std::result::Result<Self, Mistake> {
        if name == "command" {
            let lack = || {
                Mistake::new(
                    "agent",
                    "the agent `command` needs a `command`",
                    "give it a shell line that writes the solution",
                )
            };
            let command =
                settings.command.clone().filter(|it| !it.trim().is_empty()).ok_or_else(lack)?;
            let files = NamedFiles::of(&command, folder);
            return Ok(Self {
                name: name.to_owned(),
                harness: Harness::bare(command),
                hash: None,
                files,
                key: "command",
            });
        }
        let (mut harness, hash) = Harness::load(name, folder).map_err(Mistake::within("agent"))?;
        if let Some(model) = model {
            let speaks = |provider: &str| harness.providers.iter().any(|it| it == provider);
            if model.provider.name == CHAT.name && !speaks(CHAT.name) && speaks(RESPONSES.name) {
                model.provider = &RESPONSES;
            } else if !speaks(model.provider.name) {
                let remedy = format!(
                    "give it a model of {}; a `base_url` may lead to any server that has that format",
                    listed(&harness.providers)
                );
                return Err(Mistake::new(
                    "model",
                    format!("`{name}` does not speak the format `{}`", model.provider.name),
                    remedy,
                ));
            }
        }
        let program = settings.program.as_ref().unwrap_or(&harness.program);
        harness.program =
            if program.components().count() > 1 { folder.join(program) } else { program.clone() };
        let name = Path::new(name).file_stem().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Self {
            name,
            harness,
            hash: Some(hash),
            files: NamedFiles::default(),
            key: if settings.program.is_some() { "program" } else { "agent" },
        })
    }

    pub(crate) fn definition(&self) -> Value {
        match &self.hash {
            Some(hash) => json!({ "harness_hash": hash }),
            None => json!({ "command": self.harness.command, "files": self.files.hashes() }),
        }
    }

    pub(crate) fn work(&self, session: &Session) -> Result<Outcome> {
        let ((studio, program), meter) = (self.enter(session)?, session.meter);
        let output = studio.with_door(|door| {
            let variables = self.configure(&studio, &program, door)?;
            let Finished { ending, output } =
                studio.run(&self.harness.command, &variables, door, KEPT_BYTES, &**meter)?;
            let never_began =
                meter.turns() == 0 && (self.hash.is_some() || NOT_STARTED.contains(&ending));
            let reason = Some(format!("it {ending}{}", last_words(&output)));
            match ending {
                Exit::TimedOut => {}
                _ if never_began && meter.ending().is_none() => {
                    meter.end(Ending::Unavailable, reason)
                }
                Exit::Exited(0) => meter.end(Ending::Finished, None),
                _ => meter.end(Ending::Failed, reason),
            }
            Ok(output)
        })?;
        Ok(Outcome { output: Some(output), ..session.hand_in(studio.current()?) })
    }

    /// Tries the door and the program where a trial would. Gives a harness's version, and a warning about it.
    pub(crate) fn try_out(&self, session: &Session) -> Result<(Option<String>, Option<String>)> {
        let (studio, program) = self.enter(session)?;
        studio.with_door(|door| {
            let variables = self.configure(&studio, &program, door)?;
            let run = |line: &str, what: &str| match studio.run(line, &variables, door, KEPT_BYTES, &Within::work(session.meter, PREFLIGHT_TIME))? {
                Finished { ending: Exit::Exited(0), output } => Ok(output),
                Finished { ending, output } => Err(Error::Unavailable(format!("{what}: it {ending}{}", last_words(&output)))),
            };
            run("fairlap check --help", "the judge cannot be reached from the sandbox")?;
            let quoted = |text| shlex::try_quote(text).unwrap_or_default();
            let usage = |error: Error| Error::Usage(error.to_string());
            run(&format!("bash -n -c {}", quoted(&self.harness.command)), "the shell cannot read the command").map_err(usage)?;
            if let Some(word) = self.first_word() {
                let missing = |_| Error::Usage(format!("the sandbox has no program `{word}`; give its whole path, and name in `readable` what else it needs"));
                run(&format!("command -v {}", quoted(word)), "").map_err(missing)?;
            }
            let Some(line) = &self.harness.version else { return Ok((None, None)) };
            let printed = run(line, &format!("`{}` does not start in the sandbox; `readable` lends it more folders", self.name))?;
            let words = printed.split(|it: char| it.is_whitespace() || ",()".contains(it)).map(|it| it.trim_end_matches('.'));
            let version = { words }.find(|it| it.starts_with(|it: char| it.is_ascii_digit()) && it.contains('.')).map(str::to_owned);
            let tested = self.harness.tested.as_ref().filter(|it| Some(*it) != version.as_ref());
            let warning = tested.map(|it| format!("`{}` is version {}, and its settings were tried with {it}", self.name, version.as_deref().unwrap_or("unknown")));
            Ok((version, warning))
        })
    }

    /// Of a bare command, where it is plain that this is a program.
    fn first_word(&self) -> Option<&str> {
        let word =
            self.harness.command.split_whitespace().next().filter(|_| self.hash.is_none())?;
        let is_function = self.harness.command.contains("()");
        (!is_function && word.chars().all(|it| it.is_alphanumeric() || "/._-".contains(it)))
            .then_some(word)
    }

    fn enter<'a>(&self, session: &'a Session) -> Result<(Studio<'a>, PathBuf)> {
        let mut studio = Studio::open(session, self.harness.skills.as_deref())?;
        studio.workplace.lend(&self.files.absolute)?;
        for program in
            self.files.absolute.iter().map(PathBuf::as_path).chain(self.first_word().map(Path::new))
        {
            studio.workplace.lend_program(program);
        }
        for (name, (content, is_program)) in
            self.files.contents.iter().filter(|it| it.0.is_relative())
        {
            studio.furnish(name, content, *is_program)?;
        }
        if self.hash.is_none() {
            return Ok((studio, PathBuf::new()));
        }
        let program = studio.workplace.lend_program(&self.harness.program).ok_or_else(|| {
            let install = self
                .harness
                .install
                .as_ref()
                .map(|it| format!("run `{it}`, or "))
                .unwrap_or_default();
            Error::Usage(format!(
                "there is no program `{}`; {install}give its path in `program`",
                self.harness.program.display()
            ))
        })?;
        Ok((studio, program))
    }

    /// Writes the harness's settings, and gives its variables.
    fn configure(
        &self,
        studio: &Studio,
        program: &Path,
        door: &Door,
    ) -> Result<Vec<(String, String)>> {
        let (url, model, home) =
            (door.url(), studio.session.solver.model.as_ref(), &studio.workplace.home);
        let (with_version, mcp_url) = (format!("{url}/v1"), format!("{url}/mcp"));
        let mut variables = vec![("FAIRLAP_MCP_URL", &*mcp_url)];
        if let Some(model) = model {
            variables.extend([("FAIRLAP_MODEL", &*model.name), ("OPENAI_API_BASE", &with_version)]);
            for (provider, url) in [(&CHAT, &with_version), (&MESSAGES, &url), (&GEMINI, &url)] {
                variables.extend([
                    (provider.url_variable, &**url),
                    (provider.key_variable, STAND_IN_KEY),
                ]);
            }
        }
        let mut variables: Vec<_> = variables
            .into_iter()
            .map(|(name, value)| (name.to_owned(), value.to_owned()))
            .collect();
        variables.extend(
            self.hash
                .is_some()
                .then(|| ("FAIRLAP_PROGRAM".to_owned(), program.to_string_lossy().into_owned())),
        );

        let facts = json!({ "model": model.map(|it| &it.name), "provider": model.map(|it| it.provider.name), "url": url, "mcp_url": mcp_url, "home": home.to_string_lossy() });
        let fill = |template| {
            prompts::render(template, &facts).map_err(|error| {
                Error::Usage(format!("the harness `{}` has a bad template: {error}", self.name))
            })
        };
        for (name, template) in &self.harness.files {
            put(&home.join(name), fill(template)?.as_bytes(), false)?;
        }
        for (name, template) in &self.harness.env {
            variables.push((name.clone(), fill(template)?));
        }
        Ok(variables)
    }
}

fn last_words(output: &str) -> String {
    const MOST_CHARACTERS: usize = 400;
    let words = output.split_whitespace().collect::<Vec<_>>().join(" ");
    let start = words.char_indices().rev().nth(MOST_CHARACTERS).map_or(0, |it| it.0);
    if words.is_empty() { words } else { format!(", after printing: {}", &words[start..]) }
}
